//! The devices, behind one trait.
#![cfg_attr(
    not(any(feature = "cuda", feature = "emulator")),
    expect(dead_code, reason = "the CPU devices read only part of a job")
)]

mod command;
#[cfg(feature = "emulator")]
mod emulator;
#[cfg(any(feature = "cuda", feature = "emulator"))]
mod gpu;
mod host;
#[cfg(feature = "cuda")]
mod nvidia;
mod plan;
mod plans;
mod select;

use std::any::Any;
use std::sync::Arc;

pub use crate::kind::{DeviceKind, DeviceProperties};
pub(crate) use crate::settings;
pub(crate) use command::{Binding, BufferArgument, Command, Job, Placement};
pub use plan::LaunchSizes;
pub(crate) use plan::{Edition, Instance, Plan};
pub(crate) use plans::{PlanRequest, Plans};
pub(crate) use select::{current, select_kind};
pub use select::{
    device_num, device_properties, device_type, num_cores, num_devices, set_device_num,
    set_device_type,
};
pub use settings::DeviceError;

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
    /// its transfers do nothing, and its queues are given no commands.
    fn shares_host_memory(&self) -> bool {
        self.cpu_threads().is_some()
    }

    /// How it runs the user's own Rust, if that is what it does.
    fn cpu_threads(&self) -> Option<CpuThreads<'static>> {
        None
    }

    /// Whether a launch whose checks saw what those of `command` will see has passed them.
    fn has_passed(&self, _command: &Command) -> bool {
        false
    }

    /// Memory aligned to 256 bytes, from the pool. The pool is emptied before this fails.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Allocation>, OutOfMemory>;

    /// A new queue, unordered with respect to all others. `label` ends its lines in the trace.
    fn new_queue(&self, label: String) -> Arc<dyn Queue>;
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

/// Raises a kernel's panic on the host, unless another is already unwinding.
#[inline]
pub(crate) fn raise(panic: Option<KernelPanic>) {
    if let Some(KernelPanic(message)) = panic.filter(|_| !std::thread::panicking()) {
        panic!("{message}");
    }
}

/// Work that a device does in order. Any thread may use a queue.
///
/// It may put commands off. Every other method first hands them to the device, so only time and
/// the trace show that.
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

    /// Queues a copy of rows to the device. They have been read when this returns.
    ///
    /// # Safety
    /// As for [`Self::upload`], for each row.
    unsafe fn upload_rows(&self, from: *const u8, to: u64, rows: Rows);

    /// Copies rows from the device after the queued work, and waits for that.
    ///
    /// # Safety
    /// As for [`Self::download`], for each row.
    unsafe fn download_rows(&self, from: u64, to: *mut u8, rows: Rows);

    /// Queues a copy within the device.
    ///
    /// # Safety
    /// Both runs lie in allocations that outlive the copy, and they do not overlap.
    unsafe fn copy(&self, from: u64, to: u64, bytes: usize);

    /// Queues a copy of `rows` within the device, to rows that lie `to_pitch` apart.
    ///
    /// # Safety
    /// As for [`Self::copy`], for each row.
    unsafe fn copy_rows(&self, from: u64, rows: Rows, to: u64, to_pitch: usize);

    /// Queues the writing of `count` copies of `element`.
    ///
    /// # Safety
    /// They lie in an allocation that outlives the work.
    unsafe fn fill(&self, at: u64, count: usize, element: &[u8]);

    /// Copies from another device, after the work of both queues, and waits for that. Says whether
    /// the two devices have a way to do so.
    ///
    /// # Safety
    /// `from` lies in a live allocation of `source`'s device and `to` in one of this device, each
    /// with `bytes` after it.
    unsafe fn copy_from_peer(&self, source: &dyn Queue, from: u64, to: u64, bytes: usize) -> bool;

    /// Queues a kernel. If it has results, waits and puts the bits of each in `results`.
    ///
    /// # Safety
    /// Each buffer covers the launch's footprint and outlives the kernel, and the plan holds for
    /// the command's values.
    unsafe fn submit(&self, command: Box<Command>, results: &mut [u128])
    -> Result<(), KernelPanic>;

    /// Makes later work on this queue wait for the work now on `other`, of the same device.
    fn wait_for(&self, other: &dyn Queue);

    /// Waits for all queued work, and takes the first panic since the last call.
    fn finish(&self) -> Result<(), KernelPanic>;

    fn is_idle(&self) -> bool;

    /// Lends the CUDA stream's handle, which is 0 on any other device, to code that acc did not
    /// compile. No command is put off until each loan has had its [`Self::follow_foreign_work`].
    fn stream(&self) -> usize;

    /// Ends a loan of the stream. Later work also waits for what is now on the default streams.
    fn follow_foreign_work(&self);
}

/// Runs of bytes at even distances, which are the same on both sides of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    /// The bytes of each.
    pub(crate) width: usize,
    /// From the start of one to that of the next; at least `width`.
    pub(crate) pitch: usize,
    pub(crate) count: usize,
}

impl Rows {
    /// One run.
    #[inline]
    pub(crate) fn one(bytes: usize) -> Self {
        Self {
            width: bytes,
            pitch: bytes,
            count: 1,
        }
    }

    /// From the start of the first to the end of the last.
    pub(crate) fn span(self) -> usize {
        self.count.saturating_sub(1) * self.pitch + self.width
    }

    pub(crate) fn starts(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |row| row * self.pitch)
    }
}

/// A copy on its way from the device.
pub(crate) trait StagedDownload: Send {
    /// Waits for the copy, and delivers it.
    ///
    /// # Safety
    /// `to` is writable for as many bytes as were asked for.
    unsafe fn deliver(self: Box<Self>, to: *mut u8);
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
