//! Keeps freed memory for reuse, since a driver takes long to allocate and stalls to free.

use crate::device::{Allocation, OutOfMemory};
use crate::mutex::lock;
use std::collections::BTreeSet;
use std::sync::Mutex;

/// The alignment of every block, and the unit of its size.
pub(in crate::device) const ALIGNMENT: usize = 256;

/// Where a pool's memory comes from.
pub(in crate::device) trait Memory: Send + Sync {
    /// `bytes` is a positive multiple of [`ALIGNMENT`].
    fn allocate(&self, bytes: usize) -> Option<u64>;

    /// # Safety
    /// The block came from `allocate` with this size, and nothing uses it any more.
    unsafe fn free(&self, address: u64, bytes: usize);

    fn free_bytes(&self) -> usize;

    /// Called when a block changes hands.
    ///
    /// # Safety
    /// As for `free`.
    unsafe fn scrub(&self, _address: u64, _bytes: usize) {}
}

pub(in crate::device) struct Pool {
    memory: Box<dyn Memory>,
    most_idle_bytes: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each block's size and address.
    blocks: BTreeSet<(usize, u64)>,
    bytes: usize,
}

/// Memory that goes back to its pool when dropped.
pub(in crate::device) struct Block {
    pool: &'static Pool,
    pub(in crate::device) address: u64,
    pub(in crate::device) bytes: usize,
}

impl Pool {
    pub(in crate::device) fn new(memory: impl Memory + 'static, most_idle_bytes: usize) -> Self {
        Self {
            memory: Box::new(memory),
            most_idle_bytes,
            idle: Mutex::default(),
        }
    }

    /// The bytes that new blocks can have.
    pub(in crate::device) fn free_bytes(&self) -> usize {
        let idle = lock(&self.idle).bytes;
        self.memory.free_bytes().saturating_add(idle)
    }

    pub(in crate::device) fn take(&'static self, bytes: usize) -> Result<Block, OutOfMemory> {
        let wanted = bytes.max(1).checked_next_multiple_of(ALIGNMENT);
        let found = wanted.and_then(|wanted| self.reuse(wanted).or_else(|| self.allocate(wanted)));
        let (bytes, address) = found.ok_or_else(|| OutOfMemory {
            free_bytes: self.free_bytes(),
        })?;
        Ok(Block {
            pool: self,
            address,
            bytes,
        })
    }

    fn reuse(&self, bytes: usize) -> Option<(usize, u64)> {
        let mut idle = lock(&self.idle);
        let fitting = (bytes, 0)..=(bytes.saturating_add(bytes / 4), u64::MAX);
        let block = *idle.blocks.range(fitting).next()?;
        idle.blocks.remove(&block);
        idle.bytes -= block.0;
        Some(block)
    }

    fn allocate(&self, bytes: usize) -> Option<(usize, u64)> {
        let address = self.memory.allocate(bytes).or_else(|| {
            self.shrink(0);
            self.memory.allocate(bytes)
        })?;
        Some((bytes, address))
    }

    /// Frees idle blocks, the largest first, until at most `bytes` are left.
    pub(in crate::device) fn shrink(&self, bytes: usize) {
        let mut idle = lock(&self.idle);
        while idle.bytes > bytes
            && let Some((size, address)) = idle.blocks.pop_last()
        {
            idle.bytes -= size;
            // SAFETY: an idle block came from this memory and has no user.
            unsafe { self.memory.free(address, size) };
        }
    }
}

impl Allocation for Block {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: a block's owner drops it only once no queued work uses it.
        unsafe { self.pool.memory.scrub(self.address, self.bytes) };
        let mut idle = lock(&self.pool.idle);
        idle.blocks.insert((self.bytes, self.address));
        idle.bytes += self.bytes;
        drop(idle);
        self.pool.shrink(self.pool.most_idle_bytes);
    }
}
