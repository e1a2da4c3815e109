//! The `emulator` device, which runs the generated CUDA on the CPU.
//!
//! It is built to show mistakes that a GPU would hide. Its memory is separate and poisoned, a
//! thread runs as far ahead of the others as barriers let it, and queued work waits until something
//! needs it.

mod compiler;
mod fibers;
mod memory;
mod stream;

use super::gpu::nvrtc::Nvrtc;
use super::gpu::pool::Pool;
use super::gpu::{self, Driver, Gpu};
use super::{Device, DeviceError, DeviceKind, DeviceProperties, Instance, settings};
use acc_kernels::cuda::Source;
use acc_kernels::gpu::{STATIC_SHARED_BYTES, Target};
use compiler::Compiler;
use memory::Heap;
use std::sync::{LazyLock, OnceLock};

const MOST_IDLE_BYTES: usize = 64 << 20;
const MOST_DEVICES: usize = 64;

/// The compute capability that it acts as, unless `ACC_EMULATOR_NVRTC` names one.
const ARCHITECTURE: u32 = 90;

struct Emulator {
    number: usize,
    compiler: Result<Compiler, DeviceError>,
    /// The real compiler, and the compute capability for which it checks every kernel.
    nvrtc: Option<(Nvrtc, u32)>,
    most_bytes: Option<usize>,
    stack_bytes: u64,
    memory: Pool,
    host_memory: Pool,
}

/// At least 1.
pub(super) fn count() -> Result<usize, DeviceError> {
    static COUNT: LazyLock<Result<usize, DeviceError>> =
        LazyLock::new(|| {
            match settings::number("ACC_EMULATOR_DEVICES", 1, "the number of devices")? {
                Some(count) if count > MOST_DEVICES => Err(DeviceError(format!(
                    "ACC_EMULATOR_DEVICES={count}: at most {MOST_DEVICES} are supported: lower it"
                ))),
                count => Ok(count.unwrap_or(1)),
            }
        });
    COUNT.clone()
}

/// `number` is below [`count`].
pub(super) fn open(number: usize) -> Result<&'static dyn Device, DeviceError> {
    static OPENED: [OnceLock<Result<&'static dyn Device, DeviceError>>; MOST_DEVICES] =
        [const { OnceLock::new() }; MOST_DEVICES];
    (OPENED[number].get_or_init(|| Emulator::new(number).map(Gpu::open))).clone()
}

impl Emulator {
    fn new(number: usize) -> Result<Self, DeviceError> {
        let most_bytes = settings::number("ACC_EMULATOR_MEMORY", 0, "its memory in bytes")?;
        let meaning = "a compute capability such as 90";
        let architecture = settings::number("ACC_EMULATOR_NVRTC", 70, meaning)?;
        let nvrtc = architecture.map(|it| {
            let architecture = it.min(10_000) as u32;
            Ok((Nvrtc::find(None, architecture)?, architecture))
        });
        Ok(Self {
            number,
            compiler: Compiler::find(),
            nvrtc: nvrtc.transpose()?,
            most_bytes,
            stack_bytes: gpu::stack_bytes(256 << 10)?,
            memory: Pool::new(Heap::new(most_bytes), MOST_IDLE_BYTES),
            host_memory: Pool::new(Heap::new(None), MOST_IDLE_BYTES),
        })
    }
}

impl Driver for Emulator {
    const KIND: DeviceKind = DeviceKind::Emulator;
    type Function = fibers::Function;
    type Stream = stream::LazyStream;
    type Graph = stream::Recording;
    type Stamp = stream::Moment;

    fn number(&self) -> usize {
        self.number
    }

    fn properties(&self) -> DeviceProperties {
        let compiler = self.compiler.as_ref().map_err(DeviceError::clone);
        let checker = self.nvrtc.iter();
        let checker: String = checker
            .map(|it| format!(", and {}", it.0.description()))
            .collect();
        DeviceProperties {
            name: "generated CUDA on the CPU".to_owned(),
            processors: self.machine().processors as usize,
            memory: self.most_bytes,
            free_memory: self.most_bytes.map(|_| self.memory.free_bytes()),
            compiler: Some(compiler.map(|it| it.description() + &checker)),
        }
    }

    /// So small that short loops get the schedules that long ones have on a GPU.
    fn machine(&self) -> Target {
        let scratch = self.most_bytes.map_or(usize::MAX, |bytes| bytes / 4);
        Target {
            architecture: self.nvrtc.as_ref().map_or(ARCHITECTURE, |it| it.1),
            shared_bytes: STATIC_SHARED_BYTES,
            processors: 2,
            threads: 512,
            scratch_bytes: scratch.min(16 << 20) as u64,
        }
    }

    fn stack_bytes(&self) -> u64 {
        self.stack_bytes
    }

    fn memory(&self) -> &Pool {
        &self.memory
    }

    fn host_memory(&self) -> &Pool {
        &self.host_memory
    }

    fn compile(&self, source: &Source, instance: &Instance) -> Result<Self::Function, DeviceError> {
        if let Some((nvrtc, architecture)) = &self.nvrtc {
            nvrtc.compile(source, *architecture, instance.rounding.fuses())?;
        }
        let compiler = self.compiler.as_ref().map_err(DeviceError::clone)?;
        let recursion = if instance.kernel.functions.is_empty() {
            0
        } else {
            self.stack_bytes
        };
        Ok(fibers::Function {
            entry: compiler.load(source)?,
            synchronizes: source.synchronizes(),
            recursion_bytes: recursion as usize,
        })
    }

    fn new_stream(&'static self) -> Self::Stream {
        stream::LazyStream::default()
    }
}
