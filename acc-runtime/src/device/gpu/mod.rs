//! What the devices that run generated CUDA have in common. A [`Driver`] supplies the rest.

pub(super) mod cache;
mod kernels;
pub(super) mod nvrtc;
pub(super) mod pool;
mod queue;
mod toolkit;

use super::{
    Allocation, Device, DeviceError, DeviceKind, DeviceProperties, Instance, Job, OutOfMemory,
    Queue, StagedDownload, settings,
};
use acc_kernels::cuda::Source;
use acc_kernels::schedule::{Machine, describe};
use pool::Pool;
use std::sync::{Arc, Mutex};

/// A GPU, or something that acts as one.
pub(super) trait Driver: Send + Sync + Sized + 'static {
    const KIND: DeviceKind;

    /// A loaded kernel. It lives until the process ends.
    type Function: Copy + Send + Sync;
    type Stream: Stream<Self>;

    fn number(&self) -> usize;
    fn properties(&self) -> DeviceProperties;
    fn machine(&self) -> Machine;

    /// The bytes of a thread's stack that recursion may use.
    fn stack_bytes(&self) -> u64;

    /// The device's own memory.
    fn memory(&self) -> &Pool;

    /// Host memory that kernels can reach at the same address.
    fn host_memory(&self) -> &Pool;

    fn compile(&self, source: &Source, instance: &Instance) -> Result<Self::Function, DeviceError>;
    fn new_stream(&'static self) -> Self::Stream;
}

/// Work that a driver does in order. Dropping it waits for that work. The copies have the contracts
/// of [`Queue`]'s.
pub(super) trait Stream<D: Driver>: Send + Sync {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize);
    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize);
    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload>;

    /// # Safety
    /// The bytes lie in an allocation that outlives the work.
    unsafe fn zero(&self, at: u64, bytes: usize);

    /// # Safety
    /// `params` suit `function`, and all the memory that it will use outlives the work.
    unsafe fn launch(&self, function: D::Function, blocks: u32, threads: u32, params: &[u8]);

    fn wait_for(&self, other: &Self);
    fn synchronize(&self);
    fn is_idle(&self) -> bool;
    fn handle(&self) -> usize;
}

pub(super) struct Gpu<D: Driver>(&'static Shared<D>);

/// What a device's queues share.
struct Shared<D> {
    driver: D,
    /// The kernel behind each number in a fault record, less one.
    instances: Mutex<Vec<Arc<Instance>>>,
}

impl<D: Driver> Gpu<D> {
    pub(super) fn open(driver: D) -> &'static dyn Device {
        let instances = Mutex::default();
        let shared = Box::leak(Box::new(Shared { driver, instances }));
        Box::leak(Box::new(Self(shared)))
    }
}

impl<D: Driver> Device for Gpu<D> {
    fn kind(&self) -> DeviceKind {
        D::KIND
    }

    fn number(&self) -> usize {
        self.0.driver.number()
    }

    fn properties(&self) -> DeviceProperties {
        self.0.driver.properties()
    }

    fn describe(&self, job: &Job<'_>) -> Vec<String> {
        match self.0.prepare(job) {
            Ok(prepared) => describe(&job.plan.instance.kernel, &prepared.schedule),
            Err(_) => Vec::new(),
        }
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Allocation>, OutOfMemory> {
        Ok(Box::new(self.0.driver.memory().take(bytes)?))
    }

    fn new_queue(&self) -> Arc<dyn Queue> {
        Arc::new(queue::GpuQueue::new(self.0))
    }
}

/// The value of `ACC_STACK_BYTES`, or else `default`.
pub(super) fn stack_bytes(default: usize) -> Result<u64, DeviceError> {
    let meaning = "the bytes of stack that a thread may use for recursion";
    Ok(settings::number("ACC_STACK_BYTES", 1024, meaning)?.unwrap_or(default) as u64)
}
