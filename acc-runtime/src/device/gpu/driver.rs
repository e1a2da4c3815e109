//! What a GPU, or something that acts as one, supplies.

use super::pool::Pool;
use crate::device::{
    DeviceError, DeviceKind, DeviceProperties, Instance, KernelPanic, Rows, StagedDownload,
};
use acc_kernels::cuda::Source;
use acc_kernels::gpu::Target;
use std::hash::Hash;
use std::time::Duration;

pub(in crate::device) trait Driver: Send + Sync + Sized + 'static {
    const KIND: DeviceKind;

    /// A loaded kernel. It lives until the process ends.
    type Function: Copy + Send + Sync;
    type Stream: Stream<Self>;
    type Graph: Graph<Self>;
    type Stamp: Stamp;

    fn number(&self) -> usize;
    fn properties(&self) -> DeviceProperties;
    fn machine(&self) -> Target;

    /// The bytes of a thread's stack that recursion may use.
    fn stack_bytes(&self) -> u64;

    /// The device's own memory.
    fn memory(&self) -> &Pool;

    /// Host memory that kernels can reach at the same address.
    fn host_memory(&self) -> &Pool;

    fn compile(&self, source: &Source, instance: &Instance) -> Result<Self::Function, DeviceError>;
    fn new_stream(&'static self) -> Self::Stream;

    /// Why this process cannot use a device that it has inherited.
    fn is_usable() -> Result<(), DeviceError> {
        Ok(())
    }
}

/// The threads of a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::device) struct Grid {
    pub(in crate::device) blocks: u32,
    /// Of each block.
    pub(in crate::device) threads: u32,
    /// The dynamic shared memory of each block.
    pub(in crate::device) shared_bytes: u32,
    /// The blocks wait for each other, so they must all run at once. The driver starts only as many
    /// as can, and the code is right for any number. No graph holds such a launch.
    pub(in crate::device) is_cooperative: bool,
}

/// A kernel, as a driver takes it.
pub(in crate::device) struct Launch<'a, D: Driver> {
    pub(in crate::device) function: D::Function,
    pub(in crate::device) grid: Grid,
    /// A struct, and then the addresses.
    pub(in crate::device) params: &'a [u8],
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(in crate::device) addresses: usize,
}

/// Work that a driver does in order. Dropping it waits for that work. The copies have the contracts
/// of [`Queue`](crate::device::Queue)'s.
pub(in crate::device) trait Stream<D: Driver>: Send + Sync {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize);
    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize);
    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload>;

    unsafe fn upload_rows(&self, from: *const u8, to: u64, rows: Rows) {
        for start in rows.starts() {
            // SAFETY: the caller vouches for each row.
            unsafe { self.upload(from.add(start), to + start as u64, rows.width) };
        }
    }

    unsafe fn download_rows(&self, from: u64, to: *mut u8, rows: Rows) {
        for start in rows.starts() {
            // SAFETY: the caller vouches for each row.
            unsafe { self.download(from + start as u64, to.add(start), rows.width) };
        }
    }

    /// `from` lies on the device of `source`, which may be this stream.
    unsafe fn copy(&self, source: &Self, from: u64, to: u64, bytes: usize);

    /// Says whether the driver has taken the copy.
    unsafe fn copy_rows_at_once(
        &self,
        _from: u64,
        _rows: Rows,
        _to: u64,
        _to_pitch: usize,
    ) -> bool {
        false
    }

    /// # Safety
    /// The bytes lie in an allocation that outlives the work.
    unsafe fn set_bytes(&self, at: u64, bytes: usize, value: u8);

    /// # Safety
    /// The parameters suit the function, and all the memory that it will use outlives the work.
    unsafe fn launch(&self, launch: Launch<'_, D>) -> Result<(), KernelPanic>;

    /// Queues the launches that `graph` holds now.
    ///
    /// # Safety
    /// As for [`Self::launch`], for each of them.
    unsafe fn replay(&self, graph: &D::Graph) -> Result<(), KernelPanic>;

    /// Notes the time at which the work that is queued now ends.
    fn stamp(&self) -> D::Stamp;

    fn wait_for(&self, other: &Self);

    /// Makes later work wait for what is now on the default streams.
    fn wait_for_default_streams(&self);

    /// Waits for the queued work. An error means that the device has failed.
    fn synchronize(&self) -> Result<(), KernelPanic>;

    /// Spins for a short while, and says whether the queued work has made `arrived` true by then.
    fn poll(&self, arrived: impl Fn() -> bool) -> bool;

    fn is_idle(&self) -> bool;
    fn handle(&self) -> usize;
}

/// Launches, one after another, that go to a stream in one call.
pub(in crate::device) trait Graph<D: Driver>: Send + Sized {
    /// Gives nothing if the driver has no room.
    fn new<'a>(driver: &D, launches: impl Iterator<Item = Launch<'a, D>>) -> Option<Self>;

    /// Gives one launch another grid and other parameters, for later replays. Says whether the
    /// driver has agreed.
    fn update(&mut self, position: usize, launch: Launch<'_, D>) -> bool;
}

/// A time on the device's clock.
pub(in crate::device) trait Stamp: Send {
    /// Gives nothing until the stream has reached this stamp.
    fn since(&self, earlier: &Self) -> Option<Duration>;
}
