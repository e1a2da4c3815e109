//! The decisions that a kernel's code depends on.

use super::survey::Survey;
use super::{Arrival, SHARED_BYTES};
use crate::typed::{AtomicOp, BufferId, LocalId, Reg, Scalar};

/// Everything that a kernel's code depends on. Launches with equal variants share their code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// What the code takes for granted.
    pub assumptions: Assumptions,
    /// The threads in a block: a power of two.
    pub block: u32,
    /// The lanes that run one iteration of the nest: a power of two up to a warp, or the block.
    pub team: u32,
    /// The inner loops whose iterations are shared out.
    pub shared_loops: Vec<SharedLoop>,
    /// The counter of a shared loop, directly in the body, that [`Setting::Parts`] blocks share.
    /// They all run the statements before it, and the last to finish runs those after it.
    pub split: Option<Reg>,
    /// Which iterations make up a unit, the work that a team takes at a time.
    pub mapping: Mapping,
    /// How the iterations of a unit are interleaved.
    pub jam: Jam,
    /// There may be more units than teams.
    pub strides: bool,
    /// Units and iterations can be numbered in 31 bits.
    pub small_nest: bool,
    /// Where each local lives, unless it is never made.
    pub locals: Vec<Option<Placement>>,
    /// How each buffer is reached.
    pub buffers: Vec<Route>,
    /// Where in shared memory each thread has 8 bytes for values that cross between warps.
    pub exchange: Option<u32>,
    /// The shared memory of a block.
    pub shared_bytes: u32,
    /// The numbers that the code takes from each launch.
    pub settings: Vec<Setting>,
}

/// The facts that a variant relies on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions {
    /// For each parameter, its bits if they are compiled in.
    pub constants: Vec<Option<u128>>,
    /// For each fault, whether its check is left out.
    pub proven: Vec<bool>,
    /// For each register, whether it has 64 bits but all its values fit an `i32`.
    pub narrow: Vec<bool>,
}

/// An inner loop whose iterations are shared among the lanes that reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedLoop {
    /// Its counter.
    pub counter: Reg,
    /// The lanes that run one of its iterations: more than 1 if it holds shared loops itself.
    pub lanes: u32,
    /// The iterations that a lane takes at a time.
    pub rounds: u32,
    /// How those are interleaved. The statements in lockstep write no memory.
    pub jam: Jam,
}

/// Which iterations of the nest make up a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// `rounds` runs of `width` consecutive iterations. In each round, the runs of a warp adjoin.
    Flat {
        /// The iterations in a run.
        width: u32,
        /// The runs in a unit.
        rounds: u32,
    },
    /// This many neighbours along the second loop from the inside.
    Rows(u32),
    /// One iteration; units go tile by tile. The sizes are outermost first, one for each loop.
    Tiled(Vec<u32>),
}

impl Mapping {
    /// One iteration to a unit, in order.
    pub const PLAIN: Self = Self::Flat {
        width: 1,
        rounds: 1,
    };

    /// The iterations in a unit.
    pub fn copies(&self) -> u32 {
        match *self {
            Self::Flat { width, rounds } => width * rounds,
            Self::Rows(rows) => rows,
            Self::Tiled(_) => 1,
        }
    }
}

/// How one thread runs several iterations of a body, so that their loads overlap and are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Jam {
    /// This many leading statements are each run for all the iterations before the next. The rest
    /// follow iteration by iteration, so a reduction still sees them in order.
    pub lockstep: usize,
    /// The counters of the inner loops that the iterations go through together.
    pub loops: Vec<Reg>,
    /// The addresses at which a whole run of a [`Mapping::Flat`] is loaded or stored at once.
    pub wide: Vec<(Reg, Scalar)>,
}

/// Where a local lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In each thread's registers or on its stack, with this many bytes.
    Thread(u64),
    /// In shared memory.
    Shared {
        /// Where the first copy starts.
        offset: u32,
        /// The distance between copies.
        pitch: u32,
        /// The lanes that share a copy.
        lanes: u32,
    },
    /// In the workspace, at [`Setting::ScratchStart`] and [`Setting::ScratchPitch`].
    Scratch {
        /// The lanes that share a copy.
        lanes: u32,
    },
}

/// How a kernel reaches a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Directly.
    Device {
        /// No other thread writes what one reads, so the compiler may reorder accesses freely.
        unaliased: bool,
    },
    /// Among the parameters, with this many bytes.
    Inline(usize),
    /// Through a block's partial results.
    Partial(Partial),
    /// Through a copy of each iteration's record.
    Staged(Staged),
}

/// A buffer that is only accumulated into. Each block does that in shared memory, and adds its
/// totals to the buffer when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partial {
    /// Where the partial results start in shared memory.
    pub offset: u32,
    /// How many elements they cover.
    pub elements: u32,
    /// The copies of each element. They adjoin, so that a warp's lanes use different banks.
    pub replicas: u32,
    /// The elements' type.
    pub ty: Scalar,
    /// What combines two partial results.
    pub op: AtomicOp,
}

/// A buffer in which each iteration uses a record of its own. A warp moves its records to shared
/// memory and back together, since it would otherwise touch a cache line for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Staged {
    /// Where the copies start in shared memory.
    pub offset: u32,
    /// The bytes that a lane moves at a time.
    pub word: u32,
    /// The words in a record.
    pub words: u32,
    /// The records must be fetched.
    pub fetch: bool,
    /// The records must be written back.
    pub write_back: bool,
}

impl Staged {
    /// The distance between copies, in words: odd, so that a warp's lanes use different banks.
    pub fn pitch(self) -> u32 {
        self.words | 1
    }
}

/// A number that the code takes from each launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// The number of units.
    Units,
    /// The number of iterations of the nest.
    Iterations,
    /// The number of blocks that share the loop of [`Variant::split`].
    Parts,
    /// How many idle units come before the first iteration of each row of a [`Mapping::Rows`].
    Skew,
    /// How many values this loop of the nest takes in the numbering of units.
    Radix(usize),
    /// With `Shift`, divides by that radix: `x / radix == x * magic >> shift` for a 31-bit `x`.
    Magic(usize),
    /// See `Magic`.
    Shift(usize),
    /// Where in the workspace the first copy of a local starts.
    ScratchStart(LocalId),
    /// The distance between the copies of a local.
    ScratchPitch(LocalId),
    /// Where the first iteration's record starts in a staged buffer.
    RecordStart(BufferId),
    /// How far that record moves with each step of this loop of the nest.
    RecordStep(BufferId, usize),
}

impl Variant {
    /// One thread for each iteration.
    pub(super) fn plain(survey: &Survey<'_>, assumptions: Assumptions) -> Self {
        let route = |arrival: &Arrival| match *arrival {
            Arrival::Device { .. } => Route::Device { unaliased: false },
            Arrival::Inline(bytes) => Route::Inline(bytes),
        };
        Self {
            assumptions,
            block: 256,
            team: 1,
            shared_loops: Vec::new(),
            split: None,
            mapping: Mapping::PLAIN,
            jam: Jam::default(),
            strides: false,
            small_nest: false,
            locals: vec![None; survey.kernel.locals.len()],
            buffers: survey.request.buffers.iter().map(route).collect(),
            exchange: None,
            shared_bytes: 0,
            settings: Vec::new(),
        }
    }

    /// The loop with this counter, if it is shared.
    pub fn shared_loop(&self, counter: Reg) -> Option<&SharedLoop> {
        self.shared_loops.iter().find(|it| it.counter == counter)
    }

    /// The shared memory that is left once the exchange has had its part.
    pub(super) fn spare_shared(&self) -> u64 {
        u64::from(SHARED_BYTES - self.shared_bytes).saturating_sub(8 * u64::from(self.block))
    }

    /// Takes shared memory, and gives its offset.
    pub(super) fn take_shared(&mut self, bytes: u32) -> u32 {
        let offset = self.shared_bytes;
        self.shared_bytes += bytes.next_multiple_of(16);
        offset
    }
}
