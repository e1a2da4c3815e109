//! The loop optimiser for GPUs.

mod target;

pub use target::*;

impl From<Target> for crate::schedule::Machine {
    fn from(target: Target) -> Self {
        Self {
            processors: target.processors,
            threads: target.threads,
            scratch_bytes: target.scratch_bytes,
        }
    }
}

/// The numbers of one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// The blocks of the grid.
    pub blocks: u32,
    /// The threads of a block.
    pub threads: u32,
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The device memory that partial results and private arrays need.
    pub workspace_bytes: u64,
    /// The values that the code takes from the launch.
    pub settings: Vec<u64>,
}
