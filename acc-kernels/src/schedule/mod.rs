//! Maps a kernel's iterations to the threads of a GPU, and its private data to memory.
//!
//! A *team* of lanes runs each iteration of the nest; most teams have one lane. The lanes of a
//! larger team all run the iteration's statements, with equal registers, and only the first one
//! stores. They share out the iterations of its inner parallel loops.
//!
//! Whatever decides the order of a reduction depends on the request alone, never on earlier
//! launches, so that a reduction gives the same bits on every run.

mod assumptions;
mod describe;
mod geometry;
mod jam;
mod linear;
mod locals;
mod routes;
pub(crate) mod survey;
mod teams;
mod variant;

use crate::facts::{Facts, Summary};
use crate::typed::{Kernel, Location};
use survey::Survey;

pub use describe::describe;
pub use geometry::slot_bytes;
pub use variant::*;

/// The threads that execute one instruction together.
pub const WARP: u32 = 32;

/// The shared memory that a block may have on every supported GPU without asking for more.
pub const SHARED_BYTES: u32 = 48 * 1024;

/// How many blocks combine their partial results at a time.
pub const GROUP: u64 = 128;

/// How many groups of blocks, or split loops, one launch can count the finished blocks of.
pub const TICKETS: u64 = 4096;

/// The size of a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Its multiprocessors.
    pub processors: u64,
    /// The threads that it can hold at once.
    pub threads: u64,
    /// The most memory that one launch's private arrays should take.
    pub scratch_bytes: u64,
}

/// How a buffer reaches the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// In device memory.
    Device {
        /// Its address is a multiple of 16.
        aligned: bool,
    },
    /// As this many bytes among the parameters.
    Inline(usize),
}

/// What to schedule.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// What holds for it always.
    pub summary: &'a Summary,
    /// What holds for it at this launch.
    pub facts: &'a Facts,
    /// The bits of its parameters. Only those that steer are looked at.
    pub params: &'a [u128],
    /// One for each of its buffers.
    pub buffers: &'a [Arrival],
    /// The value of `num_gangs`.
    pub gangs: Option<usize>,
    /// The value of `num_workers`.
    pub workers: Option<usize>,
    /// The value of `vector_length`.
    pub vector: Option<usize>,
    /// The GPU.
    pub machine: Machine,
}

/// How to run one launch.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The code to run.
    pub variant: Variant,
    /// The number of blocks.
    pub blocks: u32,
    /// The value of each of [`Variant::settings`].
    pub settings: Vec<u64>,
    /// The device memory that partial results and private arrays need.
    pub workspace_bytes: u64,
}

/// Why a kernel cannot run on a GPU.
#[derive(Clone, Debug)]
pub struct Unschedulable {
    /// The place at fault.
    pub location: Location,
    /// A clause for the user.
    pub reason: String,
}

/// Schedules a launch. `earlier` are the variants of this kernel that are compiled already: the
/// more there are, the less the new one assumes, so that their number stays small.
pub fn schedule(request: &Request<'_>, earlier: &[&Variant]) -> Result<Schedule, Unschedulable> {
    let survey = Survey::new(request);
    let mut variant = Variant::plain(&survey, assumptions::choose(&survey, earlier));
    teams::form(&survey, &mut variant);
    let scratch = locals::place(&survey, &mut variant)?;
    let records = routes::choose(&survey, &mut variant);
    jam::choose(&survey, &mut variant);
    Ok(geometry::complete(&survey, variant, &scratch, &records))
}
