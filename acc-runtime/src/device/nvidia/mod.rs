//! The `nvidia` device: the CUDA driver, on each GPU's primary context.
//!
//! Contexts, modules and pooled memory are never released. The driver takes them back when the
//! process ends, and may be gone before any destructor of ours could run.

mod driver;
mod memory;
mod stream;
mod transfer;

use super::gpu::nvrtc::Nvrtc;
use super::gpu::pool::Pool;
use super::gpu::{self, Driver, Gpu};
use super::{Device, DeviceError, DeviceKind, DeviceProperties, Instance};
use crate::mutex::lock;
use acc_kernels::cuda::Source;
use acc_kernels::schedule::Machine;
use cust::sys::{self, CUdevice_attribute as Attribute, CUlimit};
use driver::{Context, check, output};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::{LazyLock, Mutex};

/// Generated code relies on the threads of a warp making progress independently.
const OLDEST_ARCHITECTURE: i32 = 70;

/// The part of a thread's stack that the kernel's own frame may take.
const KERNEL_FRAME_BYTES: u64 = 4096;

struct Nvidia {
    number: usize,
    name: String,
    context: Context,
    /// The compute capability, as 90 for 9.0.
    architecture: i32,
    machine: Machine,
    total_bytes: usize,
    stack_bytes: u64,
    memory: Pool,
    pinned: Pool,
}

#[derive(Clone, Copy)]
struct Function(sys::CUfunction);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// At least 1, or why there is no GPU.
pub(super) fn count() -> Result<usize, DeviceError> {
    static COUNT: LazyLock<Result<usize, DeviceError>> = LazyLock::new(|| {
        // SAFETY: the flags must be 0, and the count goes to a valid place.
        let count =
            unsafe { check(sys::cuInit(0)).and_then(|()| output(|it| sys::cuDeviceGetCount(it))) };
        let why = match count {
            Ok(count @ 1..) => return Ok(count as usize),
            Ok(_) => "the driver lists none".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(DeviceError(format!(
            "no NVIDIA GPU answers ({why}): check that `nvidia-smi` lists one and that \
             CUDA_VISIBLE_DEVICES does not hide it, or choose `multicore`"
        )))
    });
    COUNT.clone()
}

/// `number` is below [`count`].
pub(super) fn open(number: usize) -> Result<&'static dyn Device, DeviceError> {
    static OPENED: Mutex<BTreeMap<usize, &'static dyn Device>> = Mutex::new(BTreeMap::new());
    let mut opened = lock(&OPENED);
    if let Some(&device) = opened.get(&number) {
        return Ok(device);
    }
    let device = Gpu::open(Nvidia::new(number)?);
    opened.insert(number, device);
    Ok(device)
}

fn nvrtc() -> Result<&'static Nvrtc, DeviceError> {
    static NVRTC: LazyLock<Result<Nvrtc, DeviceError>> = LazyLock::new(|| {
        // SAFETY: the version goes to a valid place.
        let version = unsafe { output(|it| sys::cuDriverGetVersion(it)) };
        Nvrtc::find(version.map_or(u32::MAX, |version| version as u32 / 1000))
    });
    NVRTC.as_ref().map_err(DeviceError::clone)
}

impl Nvidia {
    fn new(number: usize) -> Result<Self, DeviceError> {
        let unusable = |error: driver::Error| {
            DeviceError(format!(
                "GPU {number} cannot be used ({error}): choose another with ACC_DEVICE_NUM, or \
                 choose `multicore`"
            ))
        };
        // SAFETY: `count` has initialised the driver, and the handle goes to a valid place.
        let device =
            unsafe { output(|it| sys::cuDeviceGet(it, number as i32)) }.map_err(unusable)?;
        let attribute = |which| {
            // SAFETY: the device is valid, and the value goes to a valid place.
            unsafe { output(|it| sys::cuDeviceGetAttribute(it, which, device)) }.map_err(unusable)
        };
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let architecture = 10 * major + minor;
        if architecture < OLDEST_ARCHITECTURE {
            return Err(DeviceError(format!(
                "GPU {number} has compute capability {major}.{minor}, and acc needs 7.0 or later: \
                 set ACC_DEVICE_TYPE=multicore"
            )));
        }
        let processors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u64;
        let each = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        let threads = processors * each as u64;
        let mut name = [0u8; 256];
        // SAFETY: the device is valid, and each answer has the room that the call is told of.
        let total_bytes = unsafe {
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))
                .and_then(|()| output(|it| sys::cuDeviceTotalMem_v2(it, device)))
        };
        let total_bytes = total_bytes.map_err(unusable)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let context = Context::primary(device).map_err(unusable)?;
        // The driver reserves a stack for every thread that the GPU can hold.
        let affordable_stack = (total_bytes / 16 / threads as usize).clamp(4 << 10, 16 << 10);
        Ok(Self {
            number,
            name: format!(
                "{}, compute capability {major}.{minor}",
                name.to_string_lossy()
            ),
            context,
            architecture,
            machine: Machine {
                processors,
                threads,
                scratch_bytes: (total_bytes as u64 / 16).min(2 << 30),
            },
            total_bytes,
            stack_bytes: gpu::stack_bytes(affordable_stack)?,
            memory: Pool::new(memory::OnDevice(context), total_bytes / 4),
            pinned: Pool::new(memory::Pinned(context), 256 << 20),
        })
    }

    /// The driver cannot know how much stack recursion takes.
    fn make_room_for_recursion(&self) -> Result<(), DeviceError> {
        let limit = CUlimit::CU_LIMIT_STACK_SIZE;
        let bytes = self.stack_bytes.saturating_add(KERNEL_FRAME_BYTES) as usize;
        // SAFETY: the context is current, and the value goes to a valid place.
        let suffices =
            || unsafe { output(|it| sys::cuCtxGetLimit(it, limit)).map(|it| it >= bytes) };
        let raise = || {
            if !suffices()? {
                // SAFETY: the context is current.
                check(unsafe { sys::cuCtxSetLimit(limit, bytes) })?;
            }
            // The driver may lower a limit that it is given, and not say so.
            let too_large = driver::Error(sys::CUresult::CUDA_ERROR_INVALID_VALUE);
            suffices()?.then_some(()).ok_or(too_large)
        };
        let raised = raise().or_else(|_| {
            self.memory.shrink(0);
            raise()
        });
        raised.map_err(|error| {
            DeviceError(format!(
                "the GPU has no room for a stack of {} bytes in each thread ({error}), which \
                 recursion needs: set ACC_STACK_BYTES lower",
                self.stack_bytes
            ))
        })
    }
}

impl Driver for Nvidia {
    const KIND: DeviceKind = DeviceKind::Nvidia;
    type Function = Function;
    type Stream = stream::CudaStream;

    fn number(&self) -> usize {
        self.number
    }

    fn properties(&self) -> DeviceProperties {
        DeviceProperties {
            name: self.name.clone(),
            processors: self.machine.processors as usize,
            memory: Some(self.total_bytes),
            free_memory: Some(self.memory.free_bytes()),
            compiler: Some(nvrtc().map(Nvrtc::description)),
        }
    }

    fn machine(&self) -> Machine {
        self.machine
    }

    fn stack_bytes(&self) -> u64 {
        self.stack_bytes
    }

    fn memory(&self) -> &Pool {
        &self.memory
    }

    fn host_memory(&self) -> &Pool {
        &self.pinned
    }

    fn compile(&self, source: &Source, instance: &Instance) -> Result<Function, DeviceError> {
        let code = nvrtc()?.compile(source, self.architecture, instance.contract)?;
        let entry = CString::new(source.entry.as_str()).expect("an identifier holds no NUL");
        self.context.enter();
        if !instance.kernel.functions.is_empty() {
            self.make_room_for_recursion()?;
        }
        // SAFETY: the code is a whole cubin, or PTX with its NUL, and the context is current.
        let load = || unsafe {
            let module = output(|it| sys::cuModuleLoadData(it, code.as_ptr().cast()))?;
            output(|it| sys::cuModuleGetFunction(it, module, entry.as_ptr()))
        };
        let function = load().or_else(|_| {
            self.memory.shrink(0);
            load()
        });
        function.map(Function).map_err(|error| {
            DeviceError(format!(
                "the NVIDIA driver could not load this loop's kernel ({error})"
            ))
        })
    }

    fn new_stream(&'static self) -> Self::Stream {
        stream::CudaStream::new(self)
    }
}
