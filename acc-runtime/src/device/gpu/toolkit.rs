//! Finds the NVRTC library, by the names of files alone.

use crate::device::{DeviceError, settings};
use std::path::{Path, PathBuf};

const OLDEST_VERSION: u32 = 12;

/// Where an installation keeps its libraries. A `*` stands for the rest of a folder's name.
const LIBRARY_FOLDERS: [&str; 14] = [
    "",
    "lib64",
    "lib",
    "lib/*",
    "targets/*/lib",
    "lib/python3*/site-packages/nvidia/cu*/lib",
    "lib/python3*/dist-packages/nvidia/cu*/lib",
    "nvidia/cu*/lib",
    "bin",
    "bin/x64",
    "Library/bin",
    "Library/bin/x64",
    "Lib/site-packages/nvidia/cu*/bin",
    "Lib/site-packages/nvidia/cu*/bin/*",
];

/// The variables that name installations, in the order in which they count.
const VARIABLES: [&str; 8] = [
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
    "LD_LIBRARY_PATH",
    "CUDA_LIBRARY_PATH",
    "PYTHONPATH",
];

const SYSTEM_FOLDERS: [&str; 5] = [
    "usr/local/cuda",
    "usr/local/cuda-*",
    "opt/cuda",
    "usr/local",
    "usr",
];

/// An NVRTC library on disk.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    /// CUDA's major version.
    pub(super) version: u32,
}

/// The compute capability of the oldest GPU that an NVRTC of this major version compiles for.
fn oldest_architecture(version: u32) -> u32 {
    if version <= 12 { 50 } else { 75 }
}

/// The first library that compiles for a GPU of compute capability `architecture`, and whose code
/// a driver for the major version `driver` of CUDA can load.
pub(super) fn find(driver: Option<u32>, architecture: u32) -> Result<Found, DeviceError> {
    if let Some(version @ ..OLDEST_VERSION) = driver {
        return Err(DeviceError(format!(
            "the NVIDIA driver supports CUDA {version}, and acc needs CUDA {OLDEST_VERSION} or \
             later: update the driver to release 525 or later"
        )));
    }
    let fits_driver = |version| driver.is_none_or(|driver| version <= driver);
    let fits = |version| fits_driver(version) && oldest_architecture(version) <= architecture;
    let chosen = settings::path("ACC_NVRTC");
    let roots = chosen.clone().map_or_else(usual_roots, |path| vec![path]);
    let mut unfit = None;
    for found in roots.iter().flat_map(|root| libraries(root)) {
        if fits(found.version) {
            return Ok(found);
        }
        unfit.get_or_insert(found);
    }
    let cause = match (unfit, &chosen) {
        (Some(Found { path, version }), _) if fits_driver(version) => format!(
            "{} is from CUDA {version}, which has dropped GPUs of compute capability {}.{}",
            path.display(),
            architecture / 10,
            architecture % 10
        ),
        (Some(Found { path, version }), _) => format!(
            "{} is from CUDA {version}, which is too new for the NVIDIA driver",
            path.display()
        ),
        (None, Some(path)) => format!(
            "ACC_NVRTC={}: no NVRTC library from CUDA {OLDEST_VERSION} or later is there",
            path.display()
        ),
        (None, None) => "NVRTC, which compiles kernels for the GPU, was not found".to_owned(),
    };
    let (version, wheel) = match fits(13) {
        true => (13, "'nvidia-cuda-nvrtc==13.*'"),
        false => (12, "nvidia-cuda-nvrtc-cu12"),
    };
    let unset = chosen.map_or("", |_| "unset ACC_NVRTC and ");
    Err(DeviceError(format!(
        "{cause}: set ACC_NVRTC to an NVRTC from CUDA {version}, or {unset}install one, with a CUDA \
         {version} toolkit, `pip install {wheel}` or `conda install -c conda-forge cuda-nvrtc \
         cuda-version={version}`"
    )))
}

fn usual_roots() -> Vec<PathBuf> {
    let listed = |variable| {
        let list = std::env::var_os(variable).unwrap_or_default();
        let paths = std::env::split_paths(&list).filter(|it| it.is_absolute());
        paths.collect::<Vec<_>>()
    };
    let mut roots: Vec<PathBuf> = VARIABLES.into_iter().flat_map(listed).collect();
    let (toolkits, system) = SYSTEM_FOLDERS.split_at(3);
    let root = Path::new("/");
    roots.extend(toolkits.iter().flat_map(|it| expand(root, it)));
    // Whatever has put `nvcc` or `python` on the path may have NVRTC beside it.
    roots.extend(
        listed("PATH")
            .iter()
            .filter_map(|it| it.parent().map(Path::to_owned)),
    );
    roots.extend(settings::path("HOME").map(|home| home.join(".local")));
    roots.extend(system.iter().flat_map(|it| expand(root, it)));
    roots
}

/// The libraries in an installation, or the one that `root` is.
fn libraries(root: &Path) -> impl Iterator<Item = Found> {
    let folders = LIBRARY_FOLDERS.iter().flat_map(|it| expand(root, it));
    let files = folders.flat_map(|it| [expand(&it, "libnvrtc.so*"), expand(&it, "nvrtc64_*")]);
    let files = [root.to_owned()].into_iter().chain(files.flatten());
    files.filter(|path| path.is_file()).filter_map(|path| {
        let version = version_of(&path).or_else(|| version_of(&path.canonicalize().ok()?))?;
        (version >= OLDEST_VERSION).then_some(Found { path, version })
    })
}

/// From a name such as `libnvrtc.so.13.0.88` or `nvrtc64_130_0.dll`.
fn version_of(library: &Path) -> Option<u32> {
    let name = library.file_name()?.to_str()?;
    match name.strip_prefix("nvrtc64_") {
        Some(rest) => Some(rest.strip_suffix("_0.dll")?.parse::<u32>().ok()? / 10),
        None => name
            .strip_prefix("libnvrtc.so.")?
            .split('.')
            .next()?
            .parse()
            .ok(),
    }
}

/// The paths under `root` that may match `pattern`, with the highest version first.
pub(super) fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern
        .split('/')
        .fold(vec![root.to_owned()], |paths, part| {
            let Some(start) = part.strip_suffix('*') else {
                return paths.iter().map(|path| path.join(part)).collect();
            };
            let entries = paths.iter().flat_map(std::fs::read_dir).flatten().flatten();
            let matching = entries.filter(|it| it.file_name().to_string_lossy().starts_with(start));
            let mut paths: Vec<PathBuf> = matching.map(|it| it.path()).collect();
            paths.sort_unstable_by(|a, b| b.cmp(a));
            paths
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::gpu::cache::unique_name;

    #[test]
    fn each_kind_of_installation_is_recognised() {
        let installations = [
            ("lib64/libnvrtc.so.12", Some(12)),
            ("targets/x86_64-linux/lib/libnvrtc.so.13.0.88", Some(13)),
            ("lib/x86_64-linux-gnu/libnvrtc.so.12", Some(12)),
            (
                "lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
                Some(13),
            ),
            (
                "lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
                Some(12),
            ),
            ("bin/nvrtc64_120_0.dll", Some(12)),
            ("lib64/libnvrtc.so.11.2", None),
            ("lib64/libnvrtc-builtins.so.13.0", None),
            ("lib/stubs/libnvrtc.so", None),
        ];
        for (file, version) in installations {
            let root = std::env::temp_dir().join(unique_name());
            let path = root.join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            let found = [&root, &path].map(|it| libraries(it).next().map(|it| it.version));
            std::fs::remove_dir_all(&root).unwrap();
            assert_eq!(found, [version; 2], "{file}");
        }
    }
}
