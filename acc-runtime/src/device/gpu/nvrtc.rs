//! NVIDIA's run-time compiler. The library is loaded only when the cache misses.

use super::toolkit::{self, Found};
use super::{cache, kernels};
use crate::device::DeviceError;
use acc_kernels::cuda::Source;
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

type Program = *mut c_void;
type Status = c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> Status;
type Strings = *const *const c_char;

const SUCCESS: Status = 0;

pub(in crate::device) struct Nvrtc {
    found: Found,
    identity: String,
    api: OnceLock<Result<Api, DeviceError>>,
}

struct Api {
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    error_name: unsafe extern "C" fn(Status) -> *const c_char,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    ptx: (GetSize, GetBytes),
    /// The compute capabilities that it can compile for, as 90 for 9.0.
    architectures: Vec<c_int>,
    /// Major and minor.
    version: (c_int, c_int),
    /// Keeps the functions above in memory.
    _libraries: Vec<Library>,
}

impl Nvrtc {
    /// One for a GPU of this compute capability, and a driver for this major version of CUDA.
    pub(in crate::device) fn find(
        driver: Option<u32>,
        architecture: u32,
    ) -> Result<Self, DeviceError> {
        let found = toolkit::find(driver, architecture)?;
        Ok(Self {
            identity: cache::identity(&found.path),
            found,
            api: OnceLock::new(),
        })
    }

    pub(in crate::device) fn description(&self) -> String {
        let Found { path, version } = &self.found;
        format!("NVRTC {version} at {}", path.display())
    }

    /// A module for a GPU of this compute capability, as the driver loads it.
    pub(in crate::device) fn compile(
        &self,
        source: &Source,
        architecture: u32,
        contract: bool,
    ) -> Result<Vec<u8>, DeviceError> {
        let fmad = format!("--fmad={contract}");
        let options = [
            "--std=c++17",
            "--device-int128",
            "--generate-line-info",
            "-w",
            &fmad,
        ];
        let text = source.for_compiler();
        let key = format!("{}\n{architecture} {options:?}\n{text}", self.identity);
        let code = cache::get_or_compile(&key, || {
            let api = self.api.get_or_init(|| self.load());
            let api = api.as_ref().map_err(DeviceError::clone)?;
            if api.version < (12, 1) {
                let compiler = self.description();
                require_few_parameters(source, &format!("{compiler} is from CUDA 12.0"))?;
            }
            api.compile(&text, architecture as c_int, &options)
        })?;
        let is_cubin = code.starts_with(b"\x7fELF");
        kernels::dump(source, if is_cubin { "cubin" } else { "ptx" }, || {
            code.clone()
        })?;
        Ok(code)
    }

    fn load(&self) -> Result<Api, DeviceError> {
        // NVRTC opens its built-ins by name, which works in any folder once they are loaded.
        let folder = self.found.path.parent().unwrap_or(&self.found.path);
        let builtins = ["libnvrtc-builtins.so.*", "nvrtc-builtins64_*"];
        let builtins = builtins.iter().flat_map(|it| toolkit::expand(folder, it));
        // SAFETY: these are NVIDIA's libraries, whose initialisers ask nothing of the caller, and
        // the types of the functions are those in nvrtc.h.
        let load = || unsafe {
            let mut libraries: Vec<Library> = builtins.flat_map(|it| Library::new(&it)).collect();
            let it = Library::new(&self.found.path)?;
            let output = |name: &str| -> Result<_, libloading::Error> {
                let (size, bytes) = (format!("nvrtcGet{name}Size"), format!("nvrtcGet{name}"));
                Ok((*it.get::<GetSize>(&size)?, *it.get::<GetBytes>(&bytes)?))
            };
            type GetNumbers = unsafe extern "C" fn(*mut c_int) -> Status;
            let mut count = 0;
            it.get::<GetNumbers>("nvrtcGetNumSupportedArchs")?(&raw mut count);
            let mut architectures = vec![0; count as usize];
            it.get::<GetNumbers>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status;
            let mut version = (0, 0);
            it.get::<GetVersion>("nvrtcVersion")?(&raw mut version.0, &raw mut version.1);
            Ok(Api {
                version,
                create: *it.get("nvrtcCreateProgram")?,
                compile: *it.get("nvrtcCompileProgram")?,
                destroy: *it.get("nvrtcDestroyProgram")?,
                error_name: *it.get("nvrtcGetErrorString")?,
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
                architectures,
                _libraries: {
                    libraries.push(it);
                    libraries
                },
            })
        };
        load().map_err(|error: libloading::Error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            DeviceError(format!(
                "{} could not be loaded ({cause}): reinstall it, or set ACC_NVRTC to another",
                self.description()
            ))
        })
    }
}

impl Api {
    fn compile(
        &self,
        text: &str,
        architecture: c_int,
        options: &[&str],
    ) -> Result<Vec<u8>, DeviceError> {
        // For a GPU that is newer than NVRTC, the driver finishes the job from PTX.
        let known = self.architectures.iter().filter(|&&it| it <= architecture);
        let (target, output) = match known.max() {
            Some(&it) if it == architecture => (format!("-arch=sm_{it}"), self.cubin),
            Some(it) => (format!("-arch=compute_{it}"), self.ptx),
            None => {
                return Err(DeviceError(format!(
                    "this NVRTC no longer supports GPUs of compute capability {}.{}: \
                     set ACC_NVRTC to one from CUDA 12",
                    architecture / 10,
                    architecture % 10
                )));
            }
        };
        let to_c = |text: &str| CString::new(text).expect("generated text holds no NUL");
        let options: Vec<CString> = options
            .iter()
            .copied()
            .chain([&*target])
            .map(to_c)
            .collect();
        let options: Vec<*const c_char> = options.iter().map(|it| it.as_ptr()).collect();
        let (text, mut program) = (to_c(text), null_mut());
        // SAFETY: the strings outlive the calls, each buffer has the size that NVRTC asked for, and
        // the program is used only between its creation and its destruction.
        unsafe {
            let read = |program, (size_of, fill): (GetSize, GetBytes)| {
                let mut size = 0;
                check(size_of(program, &raw mut size))?;
                let mut bytes = vec![0; size];
                check(fill(program, bytes.as_mut_ptr())).map(|()| bytes)
            };
            let failed = |status, log: &[u8]| {
                DeviceError(format!(
                    "NVRTC could not compile this loop ({}), which is a bug in acc: please report \
                     it with the source that ACC_DUMP_CUDA=folder writes\n{}",
                    CStr::from_ptr((self.error_name)(status)).to_string_lossy(),
                    String::from_utf8_lossy(log).trim_end_matches('\0')
                ))
            };
            let name = c"acc.cu".as_ptr();
            let created = (self.create)(&raw mut program, text.as_ptr(), name, 0, null(), null());
            check(created).map_err(|status| failed(status, &[]))?;
            let code = check((self.compile)(
                program,
                options.len() as c_int,
                options.as_ptr(),
            ))
            .and_then(|()| read(program, output))
            .map_err(|status| failed(status, &read(program, self.log).unwrap_or_default()));
            (self.destroy)(&raw mut program);
            code
        }
    }
}

/// Refuses a kernel whose parameters need CUDA 12.1. `too_old` says what is older than that.
pub(in crate::device) fn require_few_parameters(
    source: &Source,
    too_old: &str,
) -> Result<(), DeviceError> {
    const MOST_BYTES: usize = 4096;
    match source.layout.bytes {
        ..=MOST_BYTES => Ok(()),
        bytes => Err(DeviceError(format!(
            "this loop's scalars take {bytes} bytes, and more than {MOST_BYTES} need CUDA 12.1, \
             but {too_old}: update it, or put some of the scalars in arrays"
        ))),
    }
}

fn check(status: Status) -> Result<(), Status> {
    if status == SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}
