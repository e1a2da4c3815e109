//! The emulator's memory: the host's heap, poisoned whenever it holds nothing.

use crate::device::gpu::pool::{ALIGNMENT, Memory};
use std::alloc::{Layout, alloc, dealloc};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Makes a NaN of any float, and an absurd index of any integer.
pub(super) const POISON: u8 = 0xFF;

pub(super) struct Heap {
    free_bytes: AtomicUsize,
}

impl Heap {
    pub(super) fn new(most_bytes: Option<usize>) -> Self {
        let free_bytes = most_bytes.unwrap_or(isize::MAX as usize).into();
        Self { free_bytes }
    }
}

impl Memory for Heap {
    fn allocate(&self, bytes: usize) -> Option<u64> {
        let layout = Layout::from_size_align(bytes, ALIGNMENT).ok()?;
        let take = |free: usize| free.checked_sub(bytes);
        self.free_bytes.fetch_update(Relaxed, Relaxed, take).ok()?;
        // SAFETY: a pool never asks for 0 bytes.
        let address = unsafe { alloc(layout) } as u64;
        if address == 0 {
            self.free_bytes.fetch_add(bytes, Relaxed);
            return None;
        }
        // SAFETY: the block was just made with this size.
        unsafe { self.scrub(address, bytes) };
        Some(address)
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        self.free_bytes.fetch_add(bytes, Relaxed);
        // SAFETY: `allocate` made the block with this layout.
        unsafe {
            dealloc(
                address as *mut u8,
                Layout::from_size_align_unchecked(bytes, ALIGNMENT),
            )
        }
    }

    fn free_bytes(&self) -> usize {
        self.free_bytes.load(Relaxed)
    }

    unsafe fn scrub(&self, address: u64, bytes: usize) {
        // SAFETY: the block has this size, and nothing else uses it.
        unsafe { (address as *mut u8).write_bytes(POISON, bytes) }
    }
}
