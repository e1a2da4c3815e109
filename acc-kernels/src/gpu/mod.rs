//! The loop optimiser for GPUs: from a kernel and a launch's facts to the program of one thread.
//!
//! | part | does |
//! |---|---|
//! | `analysis` | reads forms of addresses, dependences and streams off the IR |
//! | `optimise` | passes that keep the sequential meaning: value numbering, unrolling, wide accesses |
//! | `plan` | proposes [`Schedule`]s, and ranks them by a cost model |
//! | `lower` | passes that carry a schedule out, in the typed IR and its intrinsics |
//!
//! Lowering depends on the kernel and the [`Variant`] alone, and each pass checks for itself what it
//! relies on. So a wrong guess of the cost model costs time, and never a value.

mod analysis;
mod builder;
mod formula;
mod lower;
mod module;
mod optimise;
mod plan;
mod schedule;
mod target;
#[cfg(test)]
mod tests;

pub use formula::Formula;
pub use lower::{Observer, scan_obstacle};
pub use module::Module;
pub(crate) use module::{Input, Storage};
pub use plan::{Candidate, Family, Plan, Request, Unschedulable, plan};
pub use schedule::{Arrival, Assumptions, Schedule, Variant};
pub use target::*;

/// The numbers of one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// The blocks of the grid.
    pub blocks: u32,
    /// The threads of a block.
    pub threads: u32,
    /// The blocks wait for each other, so they must all run at once. Fewer will do.
    pub is_cooperative: bool,
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The device memory that partial results and private arrays need.
    pub workspace_bytes: u64,
    /// How many of its first bytes must be zero.
    pub cleared_bytes: u64,
    /// The values that the code takes from the launch.
    pub settings: Vec<u64>,
}
