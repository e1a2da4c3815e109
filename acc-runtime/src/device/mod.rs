//! The devices, behind one trait.
#![cfg_attr(
    not(any(feature = "cuda", feature = "emulator")),
    expect(dead_code, reason = "the CPU devices read only part of a job")
)]

#[cfg(feature = "emulator")]
mod emulator;
#[cfg(any(feature = "cuda", feature = "emulator"))]
mod gpu;
mod host;
mod kind;
#[cfg(feature = "cuda")]
mod nvidia;
mod select;
pub(crate) mod settings;

use acc_kernels::facts::{Facts, Summary};
use acc_kernels::typed::Kernel;
use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

pub use kind::{DeviceError, DeviceKind, DeviceProperties};
pub(crate) use select::current;
pub use select::{
    device_num, device_properties, device_type, num_cores, num_devices, set_device_num,
    set_device_type,
};

/// Something that runs kernels. Devices live until the process ends.
pub(crate) trait Device: Send + Sync {
    fn kind(&self) -> DeviceKind;

    /// Its number among the devices of its kind.
    fn number(&self) -> usize;

    fn properties(&self) -> DeviceProperties;

    /// Lines for `ACC_INFO`: how a launch of `job` maps its loops to threads, and where its
    /// private arrays live.
    fn describe(&self, job: &Job<'_>) -> Vec<String>;

    /// Whether kernels work on the host's own memory. Such a device's allocations hold nothing,
    /// its transfers do nothing, and its queues run [`Job::on_cpu`] at once.
    fn shares_host_memory(&self) -> bool {
        self.cpu_threads().is_some()
    }

    /// How it runs the user's own Rust, if that is what it does.
    fn cpu_threads(&self) -> Option<CpuThreads<'static>> {
        None
    }

    /// Memory aligned to 256 bytes, from the pool. The pool is emptied before this fails.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Allocation>, OutOfMemory>;

    /// A new queue, unordered with respect to all others.
    fn new_queue(&self) -> Arc<dyn Queue>;
}

/// Device memory. Dropping it returns it to the pool, so no queued work may still use it.
pub(crate) trait Allocation: Send + Sync {
    fn address(&self) -> u64;
}

pub(crate) struct OutOfMemory {
    pub(crate) free_bytes: usize,
}

/// The message of a kernel's panic, with the user's file and line.
pub(crate) struct KernelPanic(pub(crate) String);

/// Work that a device does in order. Any thread may use a queue.
pub(crate) trait Queue: Any + Send + Sync {
    /// Queues a copy to the device. `from` has been read when this returns.
    ///
    /// # Safety
    /// `from` is readable for `bytes`, and `to` lies in a live allocation with room for them.
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize);

    /// Copies from the device after the queued work, and waits for that.
    ///
    /// # Safety
    /// `to` is writable for `bytes`, and `from` lies in a live allocation that holds them.
    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize);

    /// Queues a copy from the device into a staging buffer, without waiting.
    ///
    /// # Safety
    /// `from` lies in an allocation that holds `bytes`, and outlives the copy.
    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload>;

    /// Queues a kernel. If it has results, waits and fills [`Job::results`].
    ///
    /// # Safety
    /// Each buffer covers its footprint in the plan's facts and outlives the kernel, and those
    /// facts were established for these parameters.
    unsafe fn launch(&self, job: &mut Job<'_>) -> Result<(), KernelPanic>;

    /// Makes later work on this queue wait for the work now on `other`, of the same device.
    fn wait_for(&self, other: &dyn Queue);

    /// Waits for all queued work, and takes the first panic since the last call.
    fn finish(&self) -> Result<(), KernelPanic>;

    fn is_idle(&self) -> bool;

    /// The CUDA stream's handle, or 0 on any other device.
    fn stream(&self) -> usize;
}

/// A copy on its way from the device.
pub(crate) trait StagedDownload: Send {
    /// Waits for the copy, and delivers it.
    ///
    /// # Safety
    /// `to` is writable for as many bytes as were asked for.
    unsafe fn deliver(self: Box<Self>, to: *mut u8);
}

/// One instantiation of a region.
pub(crate) struct Instance {
    pub(crate) kernel: Kernel,
    pub(crate) summary: Summary,
    /// The region says `fma`.
    pub(crate) contract: bool,
    /// The devices' compiled variants.
    pub(crate) variants: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// An instance at one set of steering values, on one device, with its buffers placed one way.
/// Launches reuse it while those stay the same.
pub(crate) struct Plan {
    pub(crate) instance: Arc<Instance>,
    pub(crate) facts: Facts,
    pub(crate) sizes: LaunchSizes,
    /// The device's schedule and code for this plan.
    pub(crate) prepared: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// The values of `num_gangs`, `num_workers` and `vector_length`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSizes {
    /// `num_gangs`.
    pub gangs: Option<usize>,
    /// `num_workers`.
    pub workers: Option<usize>,
    /// `vector_length`.
    pub vector: Option<usize>,
}

/// Where a kernel finds a buffer. One plan's launches agree on the variant, on an inline buffer's
/// length, and on whether an address is a multiple of 16.
#[derive(Clone, Copy)]
pub(crate) enum BufferArgument<'a> {
    /// The address of its byte 0, which itself need not be allocated.
    Device(u64),
    /// A small read-only value that travels with the parameters: at most 2 KiB for one kernel.
    Inline(&'a [u8]),
}

/// One launch. A nest has at least one iteration.
pub(crate) struct Job<'a> {
    pub(crate) plan: &'a Plan,
    /// The bits of each of the kernel's parameters.
    pub(crate) params: &'a [u128],
    pub(crate) buffers: &'a [BufferArgument<'a>],
    /// Receives the bits of each of the kernel's results.
    pub(crate) results: &'a mut [u128],
    /// Runs the user's own Rust.
    pub(crate) on_cpu: &'a mut dyn FnMut(CpuThreads<'_>),
}

/// How a CPU device runs a loop.
#[derive(Clone, Copy)]
pub(crate) enum CpuThreads<'a> {
    InOrder,
    /// On rayon: this pool, or else the caller's current one.
    Parallel(Option<&'a rayon::ThreadPool>),
}

/// Whether two handles are one device.
pub(crate) fn same(a: &dyn Device, b: &dyn Device) -> bool {
    std::ptr::eq(a, b) || (a.kind(), a.number()) == (b.kind(), b.number())
}

/// The `host` device, which also runs what no other may.
pub(crate) fn in_order() -> &'static dyn Device {
    &host::IN_ORDER
}
