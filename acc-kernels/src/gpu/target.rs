//! What the optimiser may know about a GPU.

/// The threads that execute one instruction together.
pub const WARP: u32 = 32;

/// The most threads in a block.
pub const LARGEST_BLOCK: u32 = 1024;

/// The bytes of the widest load or store.
pub const WIDE_BYTES: u32 = 16;

/// The shared memory that a block may have on every supported GPU without asking for more.
pub const STATIC_SHARED_BYTES: u32 = 48 * 1024;

/// The size and the limits of a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Its compute capability, as 90 for 9.0.
    pub architecture: u32,
    /// Its multiprocessors.
    pub processors: u64,
    /// The threads that it can hold at once.
    pub threads: u64,
    /// The most shared memory that a block can ask for.
    pub shared_bytes: u32,
    /// The most memory that one launch's private arrays should take.
    pub scratch_bytes: u64,
}

/// How many groups of blocks, or split loops, one launch can count the finished blocks of.
pub const TICKETS: u64 = 4096;

/// The 32-bit registers of a multiprocessor.
pub(crate) const REGISTERS: u32 = 64 * 1024;

/// The bytes that memory moves at a time.
pub(crate) const SECTOR_BYTES: i64 = 32;

/// The bytes of a cache line, and across the banks of shared memory.
pub(crate) const LINE_BYTES: u32 = 128;
