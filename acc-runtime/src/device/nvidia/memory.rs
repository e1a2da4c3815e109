//! The two kinds of memory that the driver allocates. Both are aligned to at least 256 bytes.

use super::driver::{Context, Error, output, require};
use crate::device::gpu::pool::Memory;
use cust::sys::{self, CUresult};

/// The GPU's own memory.
pub(super) struct OnDevice(pub(super) Context);

/// Host memory that the GPU reaches directly, and with unified addressing at the same address.
pub(super) struct Pinned(pub(super) Context);

/// Any failure but a lack of memory means that the context is lost.
fn unless_full<T>(allocated: Result<T, Error>) -> Option<T> {
    if let Err(Error(result)) = allocated
        && result != CUresult::CUDA_ERROR_OUT_OF_MEMORY
    {
        require("allocate memory", result);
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
        // SAFETY: the caller vouches for the block.
        require("free memory", unsafe { sys::cuMemFree_v2(address) });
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
        let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the call writes the address.
        let allocated = unsafe { output(|it| sys::cuMemHostAlloc(it, bytes, flags)) };
        unless_full(allocated).map(|address| address as u64)
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        self.0.enter();
        // SAFETY: the caller vouches for the block.
        require("free memory", unsafe {
            sys::cuMemFreeHost(address as *mut _)
        });
    }

    /// The system does not say.
    fn free_bytes(&self) -> usize {
        0
    }
}
