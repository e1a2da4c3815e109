//! The `nvidia` device: the CUDA driver, on each GPU's primary context.
//!
//! Contexts, modules and pooled memory are never released. The driver takes them back when the
//! process ends, and may be gone before any destructor of ours could run.

mod driver;
mod failure;
mod kernel;
mod memory;
mod stream;
mod sys;
mod transfer;

use super::gpu::nvrtc::{self, Nvrtc};
use super::gpu::pool::Pool;
use super::gpu::{self, Driver, Gpu};
use super::{Device, DeviceError, DeviceKind, DeviceProperties, Instance};
use crate::mutex::lock;
use acc_kernels::cuda::Source;
use acc_kernels::gpu::{STATIC_SHARED_BYTES, Target};
use failure::output;
use kernel::Loaded;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::{LazyLock, Mutex};
use sys::{Attribute, Context, Status};

/// Generated code relies on the threads of a warp making progress independently.
const OLDEST_ARCHITECTURE: u32 = 70;

/// The part of a thread's stack that the kernel's own frame may take.
const KERNEL_FRAME_BYTES: u64 = 4096;

/// What the driver says of a GPU that has no context yet.
struct Card {
    handle: i32,
    name: String,
    target: Target,
    total_bytes: usize,
    nvrtc: Result<Nvrtc, DeviceError>,
}

struct Nvidia {
    number: usize,
    card: Card,
    context: Context,
    stack_bytes: u64,
    memory: Pool,
    pinned: Pool,
}

/// The number of GPUs, at least 1, once the driver has started.
static STARTED: LazyLock<Result<usize, Status>> = LazyLock::new(|| {
    // SAFETY: the flags must be 0, and the count goes to a valid place.
    let count = unsafe {
        sys::cuInit(0).check()?;
        output(|it| sys::cuDeviceGetCount(it))?
    };
    failure::watch_for_fork();
    (count > 0)
        .then_some(count as usize)
        .ok_or(Status::NO_DEVICE)
});

/// At least 1, or why there is no GPU.
pub(super) fn count() -> Result<usize, DeviceError> {
    failure::refuse_after_fork()?;
    STARTED.map_err(|status| {
        let cure = match status {
            Status::SYSTEM_DRIVER_MISMATCH | Status::COMPAT_NOT_SUPPORTED => {
                "the driver's library and its kernel module differ in version, so restart the \
                 machine, or reinstall the driver"
            }
            Status::SYSTEM_NOT_READY => "start the driver's services, such as the fabric manager",
            _ => "check that `nvidia-smi` lists one and that CUDA_VISIBLE_DEVICES does not hide it",
        };
        DeviceError(format!("no NVIDIA GPU answers ({status}): {cure}"))
    })
}

/// Why a GPU that the machine seems to have cannot run kernels.
pub(super) fn obstacle(number: usize) -> Option<DeviceError> {
    match count() {
        Ok(count) if number >= count => None,
        // A GPU with no compiler gets no context, which would take memory and time.
        Ok(_) => (Card::new(number)
            .and_then(|it| it.nvrtc)
            .and_then(|_| open(number)))
        .err(),
        Err(_) if matches!(*STARTED, Err(Status::NO_DEVICE | Status::STUB_LIBRARY)) => None,
        Err(why) => Some(why),
    }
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

/// The version of CUDA that the driver supports, as 12010 for 12.1.
fn driver_version() -> Option<u32> {
    // SAFETY: the version goes to a valid place.
    let version = unsafe { output(|it| sys::cuDriverGetVersion(it)) };
    version.ok().map(|it| it as u32)
}

fn unusable(number: usize, status: Status) -> DeviceError {
    let cure = match status {
        Status::OUT_OF_MEMORY => {
            "it has no memory left for a context, so end a program that uses it, or "
        }
        Status::DEVICE_UNAVAILABLE | Status::INVALID_DEVICE => {
            "it is in exclusive or prohibited mode, so wait for the program that holds it, or "
        }
        _ => "",
    };
    DeviceError(format!(
        "GPU {number} cannot be used ({status}): {cure}choose another with ACC_DEVICE_NUM"
    ))
}

impl Card {
    fn new(number: usize) -> Result<Self, DeviceError> {
        let unusable = |status| unusable(number, status);
        // SAFETY: `count` has started the driver, and the handle goes to a valid place.
        let handle =
            unsafe { output(|it| sys::cuDeviceGet(it, number as i32)) }.map_err(unusable)?;
        let attribute = |which| {
            // SAFETY: the device is valid, and the value goes to a valid place.
            let value = unsafe { output(|it| sys::cuDeviceGetAttribute(it, which, handle)) };
            value.map(|it| it as u32).map_err(unusable)
        };
        let major = attribute(Attribute::CapabilityMajor)?;
        let minor = attribute(Attribute::CapabilityMinor)?;
        let architecture = 10 * major + minor;
        if architecture < OLDEST_ARCHITECTURE {
            return Err(DeviceError(format!(
                "GPU {number} has compute capability {major}.{minor}, and acc needs 7.0 or later: \
                 use a newer GPU"
            )));
        }
        let mut name = [0u8; 256];
        // SAFETY: the device is valid, and each answer has the room that the call is told of.
        let total_bytes = unsafe {
            (sys::cuDeviceGetName(name.as_mut_ptr(), 255, handle).check())
                .and_then(|()| output(|it| sys::cuDeviceTotalMem_v2(it, handle)))
        };
        let total_bytes = total_bytes.map_err(unusable)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let processors = u64::from(attribute(Attribute::Multiprocessors)?);
        Ok(Self {
            handle,
            name: format!(
                "{}, compute capability {major}.{minor}",
                name.to_string_lossy()
            ),
            target: Target {
                architecture,
                processors,
                threads: processors * u64::from(attribute(Attribute::ThreadsPerMultiprocessor)?),
                shared_bytes: attribute(Attribute::SharedBytesPerBlockOptIn)?
                    .max(STATIC_SHARED_BYTES),
                scratch_bytes: (total_bytes as u64 / 16).min(2 << 30),
            },
            total_bytes,
            nvrtc: Nvrtc::find(driver_version().map(|it| it / 1000), architecture),
        })
    }
}

impl Nvidia {
    fn new(number: usize) -> Result<Self, DeviceError> {
        let card = Card::new(number)?;
        let context = Context::primary(card.handle).map_err(|it| unusable(number, it))?;
        // The driver reserves a stack for every thread that the GPU can hold.
        let affordable_stack = card.total_bytes / 16 / card.target.threads.max(1) as usize;
        Ok(Self {
            number,
            context,
            stack_bytes: gpu::stack_bytes(affordable_stack.clamp(4 << 10, 16 << 10))?,
            memory: Pool::new(memory::OnDevice(context), card.total_bytes / 4),
            pinned: Pool::new(memory::Pinned(context), 256 << 20),
            card,
        })
    }

    fn nvrtc(&self) -> Result<&Nvrtc, DeviceError> {
        self.card.nvrtc.as_ref().map_err(DeviceError::clone)
    }

    /// The driver cannot know how much stack recursion takes.
    fn make_room_for_recursion(&self) -> Result<(), DeviceError> {
        let limit = sys::LIMIT_STACK_SIZE;
        let bytes = self.stack_bytes.saturating_add(KERNEL_FRAME_BYTES) as usize;
        // SAFETY: the context is current, and the value goes to a valid place.
        let suffices =
            || unsafe { output(|it| sys::cuCtxGetLimit(it, limit)).map(|it| it >= bytes) };
        let raise = || {
            if !suffices()? {
                // SAFETY: the context is current.
                unsafe { sys::cuCtxSetLimit(limit, bytes) }.check()?;
            }
            // The driver may lower a limit that it is given, and not say so.
            suffices()?.then_some(()).ok_or(Status::INVALID_VALUE)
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
    type Function = &'static Loaded;
    type Stream = stream::CudaStream;
    type Graph = kernel::CudaGraph;
    type Stamp = Option<driver::Event>;

    fn number(&self) -> usize {
        self.number
    }

    fn properties(&self) -> DeviceProperties {
        DeviceProperties {
            name: self.card.name.clone(),
            processors: self.card.target.processors as usize,
            memory: Some(self.card.total_bytes),
            free_memory: Some(self.memory.free_bytes()),
            compiler: Some(self.nvrtc().map(Nvrtc::description)),
        }
    }

    fn machine(&self) -> Target {
        self.card.target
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

    fn compile(&self, source: &Source, instance: &Instance) -> Result<Self::Function, DeviceError> {
        Self::is_usable()?;
        if driver_version().is_some_and(|it| it / 10 == 1200) {
            nvrtc::require_few_parameters(source, "the NVIDIA driver supports only CUDA 12.0")?;
        }
        let architecture = self.card.target.architecture;
        let code = self
            .nvrtc()?
            .compile(source, architecture, instance.rounding.fuses())?;
        let entry = CString::new(source.entry.as_str()).expect("an identifier holds no NUL");
        self.context.enter();
        if !instance.kernel.functions.is_empty() {
            self.make_room_for_recursion()?;
        }
        // SAFETY: the code is a whole cubin, or PTX with its NUL, and the context is current.
        let load = || unsafe { Loaded::new(&code, &entry, instance.kernel.location) };
        let function = load().or_else(|_| {
            self.memory.shrink(0);
            load()
        });
        function
            .map(|it| &*Box::leak(Box::new(it)))
            .map_err(|error| {
                if error.is_sticky() {
                    error.require("load a kernel");
                }
                DeviceError(format!(
                    "the NVIDIA driver could not load this loop's kernel ({error})"
                ))
            })
    }

    fn new_stream(&'static self) -> Self::Stream {
        stream::CudaStream::new(self)
    }

    #[inline]
    fn is_usable() -> Result<(), DeviceError> {
        failure::refuse_after_fork()
    }
}
