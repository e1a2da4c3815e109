//! Builds a kernel into a shared library with the system's C++ compiler, and loads it.

use super::fibers::Entry;
use crate::device::gpu::cache;
use crate::device::{DeviceError, settings};
use acc_kernels::cuda::Source;
use libloading::Library;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const OPTIONS: [&str; 10] = [
    "-std=c++17",
    "-O1",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    // The compiler would fold functions more exactly than the library that Rust calls.
    "-fno-builtin",
    "-fno-exceptions",
    "-w",
    "-pipe",
    "-fPIC",
    "-shared",
];

/// Linking the C++ library as well would take longer than compiling.
const LIBRARIES: &[&str] = match cfg!(target_os = "linux") {
    true => &["-nodefaultlibs", "-lm", "-lgcc"],
    false => &[],
};

/// Unpacks the parameters, which are a struct and then addresses.
const ENTRY: &str = r#"
template <class... Rest> static void acc_call(void (*kernel)(arguments, Rest...), const char* params) {
    struct Call {
        Call(void (*kernel)(arguments, Rest...), const arguments& a, Rest... rest) { kernel(a, rest...); }
    };
    const ptr* next = (const ptr*)(params + sizeof(arguments));
    Call{kernel, *(const arguments*)params, (Rest)*next++...};
}

extern "C" void acc_entry(acc_thread* thread, const char* params) {
    acc_running = thread;
    acc_call(ACC_KERNEL, params);
}
"#;

pub(super) struct Compiler {
    program: PathBuf,
    identity: String,
}

/// A folder that is removed when this is dropped.
struct Temporary(PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Compiler {
    pub(super) fn find() -> Result<Self, DeviceError> {
        let chosen = settings::path("ACC_CXX");
        let usual = || ["c++", "g++", "clang++"].map(PathBuf::from).to_vec();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let names = chosen.clone().map_or_else(usual, |name| vec![name]);
        let mut places = names
            .iter()
            .flat_map(|name| match name.components().count() {
                1 => std::env::split_paths(&path)
                    .map(|it| it.join(name))
                    .collect(),
                _ => vec![name.clone()],
            });
        let program = places.find(|it| it.is_file()).ok_or_else(|| {
            DeviceError(match chosen {
                Some(name) => format!(
                    "ACC_CXX={}: there is no such program: set it to a C++ compiler, or unset it",
                    name.display()
                ),
                None => {
                    "the emulator needs a C++ compiler: install g++ or clang++, or set ACC_CXX \
                         to one"
                        .to_owned()
                }
            })
        })?;
        let identity = cache::identity(&program);
        Ok(Self { program, identity })
    }

    pub(super) fn description(&self) -> String {
        format!("C++ at {}", self.program.display())
    }

    pub(super) fn load(&self, source: &Source) -> Result<Entry, DeviceError> {
        let entry = ENTRY.replace("ACC_KERNEL", &source.entry);
        let text = [include_str!("cuda.h"), &source.for_compiler(), &entry].concat();
        let key = format!("{}\n{OPTIONS:?}\n{text}", self.identity);
        let folder = std::env::temp_dir().join(cache::unique_name());
        let unusable = |error: &dyn Error| {
            DeviceError(format!(
                "the emulator could not use {} ({}): set TMPDIR to a folder in which programs can \
                 be written and run",
                folder.display(),
                error.source().unwrap_or(error)
            ))
        };
        (cache::private_folders().create(&folder)).map_err(|it| unusable(&it))?;
        let _temporary = Temporary(folder.clone());
        let (input, output) = (folder.join("kernel.cpp"), folder.join("kernel.so"));
        let code = cache::get_or_compile(&key, || {
            fs::write(&input, &text).map_err(|it| unusable(&it))?;
            self.run(&input, &output)?;
            fs::read(&output).map_err(|it| unusable(&it))
        })?;
        fs::write(&output, code).map_err(|it| unusable(&it))?;
        // SAFETY: the library was built from the text above, has no initialisers, defines the
        // function with this type, and is never unloaded.
        unsafe {
            let library = Library::new(&output).map_err(|it| unusable(&it))?;
            let entry = Box::leak(Box::new(library)).get::<Entry>("acc_entry");
            Ok(*entry.map_err(|it| unusable(&it))?)
        }
    }

    fn run(&self, input: &Path, output: &Path) -> Result<(), DeviceError> {
        let mut command = Command::new(&self.program);
        command.args(OPTIONS).arg(input).arg("-o").arg(output);
        let complaint = match command.args(LIBRARIES).output() {
            Ok(result) if result.status.success() => return Ok(()),
            Ok(result) => String::from_utf8_lossy(&result.stderr).into_owned(),
            Err(error) => error.to_string(),
        };
        Err(DeviceError(format!(
            "{} could not compile this loop. If it is a working C++17 compiler, that is a bug in \
             acc: please report it with the source that ACC_DUMP_CUDA=folder writes\n{complaint}",
            self.program.display()
        )))
    }
}
