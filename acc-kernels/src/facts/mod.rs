//! What holds for a kernel at one launch's values: the launch test, value ranges and footprints.
//!
//! The kernel is run once on the terms of [`dependence`](crate::dependence), with the key
//! values as numbers and each loop's counter as an unknown. Whatever is not understood becomes an
//! unknown too, and every search has a budget, so the answer errs only towards caution.

mod arithmetic;
mod checked;
pub(crate) mod effects;
mod flow;
mod footprint;
mod induction;
mod limits;
mod loops;
mod memory;
mod offsets;
pub(crate) mod origins;
mod proofs;
mod races;
mod reach;
mod scans;
mod spread;
mod state;
mod symbolic;
mod walk;
pub(crate) mod whole;
mod work;

use crate::dependence::Formula;
use crate::typed::{Kernel, Location};
use flow::Flow;
use footprint::Reach;
use spread::Spread;
use std::ops::{Range, RangeInclusive};
use walk::Walk;

pub use checked::CheckedInputs;
pub use offsets::Offsets;
pub use proofs::Proofs;
pub use reach::reached_inputs;
pub use work::Work;

/// How many arrays are tried alone as offsets, before all together.
const MOST_SUSPECTS: usize = 4;

/// The values of one launch.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValues<'a> {
    /// The bits of each of [`Kernel::params`], zero-extended.
    pub params: &'a [u128],
    /// The size in bytes of each of [`Kernel::buffers`].
    pub buffer_bytes: &'a [usize],
    /// For each buffer that [`Summary::buffers`] marks `is_key`, its bytes where the host has them.
    pub contents: &'a [Option<&'a [u8]>],
}

/// What holds for a kernel at every launch.
#[derive(Clone, Debug)]
pub struct Summary {
    /// For each parameter, whether [`Facts`] can depend on it. Floats never do.
    pub key_params: Vec<bool>,
    /// How each buffer is used.
    pub buffers: Vec<BufferUse>,
    /// About how many statements a launch executes.
    pub work: Work,
}

/// How a kernel uses a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferUse {
    /// Some statement may write it.
    pub written: bool,
    /// It is never written, and an integer in it at a launch-invariant address reaches the index
    /// of a written array, a trip count or the size of a local.
    pub is_key: bool,
}

/// What holds for a kernel at all the launches of one plan, up to the first panic of each.
///
/// `footprints`, `usual_ranges` and `work` are those of the plan's first launch.
#[derive(Clone, Debug)]
pub struct Facts {
    /// The parallel loops, at any depth, whose iterations could not be shown independent.
    pub dependent: Vec<Dependence>,
    /// Arrays that each launch must test. If one fails, `dependent` lacks some loops.
    pub offsets: Vec<Offsets>,
    /// For each fault, whether it is ruled out.
    pub proven: Vec<bool>,
    /// For each integer register, bounds on every value that it is given, where they are known.
    pub ranges: Vec<Option<RangeInclusive<i128>>>,
    /// As `ranges`, but tight enough to tell costs.
    pub usual_ranges: Vec<Option<RangeInclusive<i128>>>,
    /// For each parameter, whether it is the same at all the launches.
    pub fixed: Vec<bool>,
    /// For each buffer, whether its footprint is the same at all the launches.
    pub steady: Vec<bool>,
    /// For each buffer, the bytes that the launch uses.
    pub footprints: Vec<Footprint>,
    /// For each local, an upper bound on its size in bytes, if there is a launch-invariant one.
    pub local_bytes: Vec<Option<u64>>,
    /// A rough count of the statements that the whole launch executes.
    pub work: u64,
    /// Why a kernel with no nest should not spread its loops over a whole GPU, for the user.
    pub against_spanning: Option<String>,
    /// For each buffer, its footprint at any launch, if the plan has several.
    reaches: Vec<Reach>,
}

impl Facts {
    /// What a launch with `params` uses of buffer number `buffer`, which has `bytes`.
    #[inline]
    pub fn footprint(&self, buffer: usize, params: &[u128], bytes: usize) -> Footprint {
        match self.steady[buffer] {
            true => self.footprints[buffer].clone(),
            false => self.reaches[buffer].at(params, bytes),
        }
    }
}

/// A failed launch test.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// The loop: its [`Parallel::location`](crate::typed::Parallel::location).
    pub location: Location,
    /// A clause for the user that names the variable, the line and what collides.
    pub reason: String,
}

/// The bytes of a buffer that a launch uses. Each range lies within the buffer, and may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Covers every byte that may be read or written.
    pub touched: Range<usize>,
    /// Covers every byte that may be written.
    pub written: Range<usize>,
    /// Bytes that are surely all written and never read before: none if any fault is possible.
    pub overwritten: Range<usize>,
}

/// Finds what holds for `kernel` at every launch.
pub fn summarize(kernel: &Kernel) -> Summary {
    Flow::new(kernel).summary
}

/// Finds what holds for `kernel` at `values`, whatever the parameters that are not keys are.
pub fn establish(kernel: &Kernel, values: LaunchValues<'_>) -> Facts {
    let flow = Flow::new(kernel);
    prove(kernel, &flow, values, &spread::none(&flow.summary)).0
}

/// Facts that hold at `values`, and at all within `spreads` that pass the guards, if it gives any.
fn prove(
    kernel: &Kernel,
    flow: &Flow,
    values: LaunchValues<'_>,
    spreads: &[Spread],
) -> (Facts, Option<Vec<Formula>>) {
    let walk = |offsets: &[Offsets]| Walk::run(kernel, flow, values, spreads, offsets, true);
    let stays_in_order = |facts: &Facts| {
        let nest = kernel.nest.as_ref().map(|nest| nest.parallel.location);
        (facts.dependent.iter()).any(|it| nest.is_none_or(|nest| nest == it.location))
    };
    let mut plain = walk(&[]);
    let mut guards = vec![plain.guard];
    if stays_in_order(&plain.facts) {
        let suspects = &plain.suspects[..];
        let alike = [false, true].map(|ascends| {
            Vec::from_iter(suspects.iter().filter(|it| it.ascends == ascends).cloned())
        });
        let together = alike.iter().map(Vec::as_slice).filter(|it| it.len() > 1);
        let tries = suspects.chunks(1).take(MOST_SUSPECTS).chain(together);
        let mut tries = tries.map(|it| (it, walk(it)));
        // The other facts must hold also where the offsets fail their test.
        if let Some((offsets, trusting)) = tries.find(|it| !stays_in_order(&it.1.facts)) {
            (plain.facts.dependent, plain.facts.offsets) =
                (trusting.facts.dependent, offsets.into());
            guards.push(trusting.guard);
        }
    }
    // Iterations after one that panics still run, with counters that no sequential run reaches.
    if !flow.scanned.is_empty() && plain.facts.proven.contains(&false) {
        let wary = Walk::run(kernel, flow, values, spreads, &[], false);
        let Facts {
            dependent, offsets, ..
        } = plain.facts;
        plain.facts = Facts {
            dependent,
            offsets,
            ..wary.facts
        };
        guards.push(wary.guard);
    }
    if kernel.nest.is_none() {
        plain.facts.against_spanning = whole::spanning_loops(kernel, &plain.facts).err();
    }
    (plain.facts, guards.into_iter().collect())
}
