//! What the devices that run generated CUDA have in common. A [`Driver`] supplies the rest.

mod backlog;
mod batch;
pub(super) mod cache;
mod clock;
mod driver;
mod fusion;
mod graphs;
mod kernels;
mod mailbox;
pub(super) mod nvrtc;
pub(super) mod pool;
mod precedents;
mod queue;
mod race;
mod toolkit;
mod watcher;

use super::{
    Allocation, Command, Device, DeviceError, DeviceKind, DeviceProperties, Instance, Job,
    OutOfMemory, Queue, settings,
};
use std::sync::{Arc, Mutex};

pub(super) use driver::{Driver, Graph, Grid, Launch, Stamp, Stream};

pub(super) struct Gpu<D: Driver>(&'static Shared<D>);

/// What a device's queues share.
struct Shared<D> {
    driver: D,
    /// The kernel behind each number in a fault record, less one.
    instances: Mutex<Vec<Arc<Instance>>>,
    joints: fusion::Joints,
    precedents: precedents::Precedents,
}

impl<D: Driver> Gpu<D> {
    pub(super) fn open(driver: D) -> &'static dyn Device {
        watcher::close_queues_at_exit();
        let shared = Box::leak(Box::new(Shared {
            driver,
            instances: Mutex::default(),
            joints: fusion::Joints::default(),
            precedents: precedents::Precedents::default(),
        }));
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
        match self.0.ready(job, None) {
            Ok(ready) => ready.describe(),
            Err(_) => Vec::new(),
        }
    }

    fn has_passed(&self, command: &Command) -> bool {
        self.0.precedents.cover(command)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Allocation>, OutOfMemory> {
        Ok(Box::new(self.0.driver.memory().take(bytes)?))
    }

    fn new_queue(&self, label: String) -> Arc<dyn Queue> {
        Arc::new(queue::GpuQueue::new(self.0, label))
    }
}

/// The value of `ACC_STACK_BYTES`, or else `default`.
pub(super) fn stack_bytes(default: usize) -> Result<u64, DeviceError> {
    let meaning = "the bytes of stack that a thread may use for recursion";
    Ok(settings::number("ACC_STACK_BYTES", 1024, meaning)?.unwrap_or(default) as u64)
}
