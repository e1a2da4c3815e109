//! The decisions that a kernel's code depends on.

use crate::typed::{AtomicOp, Location, Reg, Rounding, Scalar};
use std::ops::Range;

/// Everything that a kernel's code depends on. Launches with equal variants share their code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// What the code takes for granted.
    pub assumptions: Assumptions,
    /// How it runs.
    pub schedule: Schedule,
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

/// The facts that a variant relies on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions {
    /// For each parameter, its bits if they are compiled in.
    pub(crate) constants: Vec<Option<u128>>,
    /// For each fault, whether its check is left out.
    pub(crate) proven: Vec<bool>,
    /// For each register, whether it is [narrow](super::module::Note::is_narrow).
    pub(crate) narrow: Vec<bool>,
    /// The inner parallel loops that have failed the launch test.
    pub(crate) in_order: Vec<Location>,
    /// For each local, whether it is small enough for registers.
    pub(crate) small_locals: Vec<bool>,
    pub(crate) buffers: Vec<Arrival>,
    pub(crate) rounding: Rounding,
    /// The user has not asked for particular sizes, so loops may join the nest.
    pub(crate) may_reshape: bool,
}

/// How the iterations of a nest are dealt out to threads, and where their data goes.
///
/// A block runs a *tile* of the nest at a time, which is a box with a side along each axis. Each of
/// its teams takes several iterations of the tile, its *copies*, and runs them in lockstep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Neighbouring teams lie along the first.
    pub(crate) axes: Vec<Axis>,
    pub(crate) team: Team,
    /// With more tiles than this, a block takes several.
    pub(crate) most_blocks: Option<u64>,
    /// The launch's `num_gangs` limits the blocks too.
    pub(crate) has_gangs: bool,
    /// The nest changes from launch to launch, and a replayed launch is cheaper if its grid does not.
    pub(crate) rounds_grid: bool,
    /// The nest has at most 2^30 iterations.
    pub(crate) is_small: bool,
    /// How many trips of a sequential loop have their loads made together.
    pub(crate) batch: u32,
    pub(crate) staging: Option<Staging>,
    /// Where each local lives, unless it is never made.
    pub(crate) locals: Vec<Option<Placement>>,
    /// How each buffer is reached.
    pub(crate) routes: Vec<Route>,
    /// Updates of one address by neighbouring iterations are combined first.
    pub(crate) merges_atomics: bool,
    /// The blocks that one multiprocessor should have the registers for.
    pub(crate) resident_blocks: u32,
    /// For a whole region, in place of all the rest.
    pub(crate) grid: Option<Grid>,
}

/// The threads that run a whole region, all at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub(crate) threads: u32,
    /// A launch may have fewer.
    pub(crate) blocks: u32,
    /// The points of every loop can be numbered in narrow registers.
    pub(crate) is_small: bool,
    /// The size of each local.
    pub(crate) local_bytes: Vec<u64>,
}

/// A side of a tile. Its teams take `rounds` runs of `run` consecutive iterations each, and in each
/// round their runs adjoin. All the sizes are powers of two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    /// The depths of the loops whose iterations it numbers, the slowest first.
    pub(crate) loops: Vec<usize>,
    pub(crate) teams: u32,
    pub(crate) run: u32,
    pub(crate) rounds: u32,
    /// How many idle places come before the first iteration, so that runs are aligned in memory.
    pub(crate) skew: u32,
}

impl Axis {
    pub(crate) fn new(loops: Vec<usize>, teams: u32, run: u32, rounds: u32) -> Self {
        Self {
            loops,
            teams,
            run,
            rounds,
            skew: 0,
        }
    }

    pub(crate) fn copies(&self) -> u32 {
        self.run * self.rounds
    }

    pub(crate) fn extent(&self) -> u32 {
        self.teams * self.copies()
    }
}

/// The lanes that run one iteration of the nest. They all run its statements, with equal registers,
/// and only the first one stores. They share out the iterations of its inner parallel loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Team {
    /// A power of two. More than a warp of neighbours are the whole block.
    pub(crate) lanes: u32,
    /// Neighbouring threads belong to neighbouring teams, as when each sums a column.
    pub(crate) is_interleaved: bool,
    /// The counters of the loops that are shared out.
    pub(crate) loops: Vec<Reg>,
    /// The lanes that run one iteration of a shared loop that holds others.
    pub(crate) worker_lanes: u32,
    /// A lane takes `rounds` runs of `run` consecutive iterations at a time.
    pub(crate) run: u32,
    pub(crate) rounds: u32,
    /// A shared loop, directly in the body, and how many blocks share it. They all run the
    /// statements before it, and the last to finish runs those after it.
    pub(crate) split: Option<(Reg, u32)>,
    /// An iteration whose shared loop has more trips than this is left to the whole block.
    pub(crate) longest: Option<u32>,
}

impl Team {
    pub(crate) const ALONE: Self = Self {
        lanes: 1,
        is_interleaved: false,
        loops: Vec::new(),
        worker_lanes: 1,
        run: 1,
        rounds: 1,
        split: None,
        longest: None,
    };

    pub(crate) fn parts(&self) -> u32 {
        self.split.map_or(1, |it| it.1)
    }
}

/// A block's threads fetch together what they would each fetch again, or fetch from far apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Staging {
    /// The trips of an inner loop that are fetched at a time.
    pub(crate) depth: u32,
    /// For each buffer, bytes that may be read, if it is read where no iteration would.
    pub(crate) readable: Vec<Option<Range<u64>>>,
}

/// Where a local lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// In each thread's registers or on its stack, with this many bytes.
    Thread(u64),
    /// In shared memory, with a copy for each `lanes` threads.
    Shared { bytes: u32, lanes: u32 },
    /// In the workspace, likewise.
    Scratch { bytes: u64, lanes: u32 },
    /// In the workspace, where the copies of a warp's threads alternate word by word.
    Interleaved { bytes: u64, word: u32 },
}

/// How a kernel reaches a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Where it is.
    Direct,
    /// Through a block's partial results.
    Partial(Partial),
    /// Through a copy of each iteration's record.
    Records(Records),
}

/// A buffer that is only accumulated into. Each block does that in shared memory, and adds its
/// totals to the buffer when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Partial {
    /// How many elements the partial results cover.
    pub(crate) elements: u32,
    /// The buffer has more, which are updated where they are.
    pub(crate) has_more: bool,
    /// The copies of each element. They adjoin, so that a warp's lanes use different banks.
    pub(crate) replicas: u32,
    pub(crate) ty: Scalar,
    /// What combines two partial results.
    pub(crate) op: AtomicOp,
}

/// A buffer in which each iteration uses a record of its own. A warp moves its records to shared
/// memory and back together, since it would otherwise touch a cache line for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Records {
    /// Where a record starts, beyond the part of its address that the nest's counters give.
    pub(crate) start: i64,
    /// The bytes that a lane moves at a time.
    pub(crate) word: u32,
    pub(crate) words: u32,
    pub(crate) fetch: bool,
    pub(crate) write_back: bool,
}

impl Records {
    /// The distance between copies, in words: odd, so that a warp's lanes use different banks.
    pub(crate) fn pitch(self) -> u32 {
        self.words | 1
    }
}

impl Schedule {
    pub(crate) fn teams(&self) -> u32 {
        self.axes.iter().map(|it| it.teams).product()
    }

    pub(crate) fn threads(&self) -> u32 {
        self.teams() * self.team.lanes
    }

    pub(crate) fn copies(&self) -> u32 {
        self.axes.iter().map(Axis::copies).product()
    }

    pub(crate) fn has_records(&self) -> bool {
        self.routes.iter().any(|it| matches!(it, Route::Records(_)))
    }

    /// Whether a place beyond the nest's edge runs a duplicate of an iteration, with its effects
    /// masked, because its threads must meet the others.
    pub(crate) fn duplicates(&self) -> bool {
        let is_team = self.team.lanes > 1;
        self.staging.is_some() || is_team && (self.team.is_interleaved || self.copies() > 1)
    }

    /// Whether both deal out iterations, and combine partial results, in the same order.
    pub fn reduces_like(&self, other: &Self) -> bool {
        let grid = |it: &Self| (it.most_blocks, it.has_gangs, it.team.lanes, it.team.run);
        self.axes == other.axes && grid(self) == grid(other)
    }
}
