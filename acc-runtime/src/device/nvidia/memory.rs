//! The two kinds of memory that the driver allocates. Both are aligned to at least 256 bytes.

use super::failure::output;
use super::sys::{self, Context, Status};
use crate::device::gpu::pool::Memory;

/// The GPU's own memory.
pub(super) struct OnDevice(pub(super) Context);

/// Host memory that the GPU reaches directly, and with unified addressing at the same address.
pub(super) struct Pinned(pub(super) Context);

/// Any failure but a lack of memory means that the context is lost.
fn unless_full<T>(allocated: Result<T, Status>) -> Option<T> {
    if let Err(status) = allocated
        && status != Status::OUT_OF_MEMORY
    {
        status.require("allocate memory");
    }
    allocated.ok()
}

impl Memory for OnDevice {
    fn allocate(&self, bytes: usize) -> Option<u64> {
        self.0.enter();
        // SAFETY: the call writes the address.
        unless_full(unsafe { output(|it| sys::cuMemAlloc_v2(it, bytes)) })
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        self.0.enter();
        // SAFETY: the caller vouches for the block. A lost context shows at the next wait.
        unsafe { sys::cuMemFree_v2(address) };
    }

    fn free_bytes(&self) -> usize {
        self.0.enter();
        let mut total = 0;
        // SAFETY: the call writes both numbers.
        unsafe { output(|it| sys::cuMemGetInfo_v2(it, &raw mut total)) }.unwrap_or(0)
    }
}

impl Memory for Pinned {
    fn allocate(&self, bytes: usize) -> Option<u64> {
        self.0.enter();
        let flags = sys::MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the call writes the address.
        let allocated = unsafe { output(|it| sys::cuMemHostAlloc(it, bytes, flags)) };
        unless_full(allocated).map(|address| address as u64)
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        self.0.enter();
        // SAFETY: the caller vouches for the block.
        unsafe { sys::cuMemFreeHost(address as *mut _) };
    }

    /// The system does not say.
    fn free_bytes(&self) -> usize {
        0
    }
}
