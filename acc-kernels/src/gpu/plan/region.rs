//! The grid for a region that runs wholly on the device.

use super::{Candidate, Family, Plan, Request, SMALL_NEST};
use crate::facts::whole::{Spanning, spanning_loops};
use crate::gpu::schedule::{Assumptions, Grid, Schedule, Variant};
use crate::gpu::{LARGEST_BLOCK, Module, WARP};
use crate::typed::Operand;

/// Larger blocks gain little, and leave a thread too few registers.
const THREADS: u64 = 512;

/// A block runs about this many statements for each of its threads in the time that the blocks of
/// a grid take to meet.
const BARRIER_WORK: u64 = 250;

/// An iteration this short fits the registers of the largest block.
const SHORT_ITERATION: u64 = 100;

impl Plan {
    /// There is one way to run a region.
    pub(super) fn of_region(normal: Module, assumptions: Assumptions, schedule: Schedule) -> Self {
        let only = Candidate {
            variant: Variant {
                assumptions,
                schedule,
            },
            is_worth_a_trial: false,
            family: Family::Literal,
            cost: Default::default(),
        };
        Self {
            candidates: vec![only],
            normal,
            iterations: 1.into(),
            admitted: 0..=u64::MAX,
        }
    }
}

/// Nothing for any other kernel.
pub(super) fn grid(request: &Request<'_>) -> Option<Grid> {
    let (facts, target) = (request.facts, request.target);
    (request.kernel.nest.is_none() && facts.against_spanning.is_none()).then_some(())?;
    let loops = spanning_loops(request.kernel, facts).ok()?;
    let most = |of: &dyn Fn(&Spanning<'_>) -> u64| loops.iter().map(of).fold(1, u64::max);
    let points = most(&|it| it.points(facts));
    let largest = (target.threads / target.processors).min(LARGEST_BLOCK.into());
    let (mut threads, mut blocks) = (largest.min(THREADS), 1);
    if most(&|it| it.work(facts)) > BARRIER_WORK * threads {
        // Every multiprocessor gets some of a few long iterations.
        threads = threads.min(points.div_ceil(target.processors));
        blocks = target.processors;
    } else if most(&|it| it.work(facts) / it.points(facts).max(1)) <= SHORT_ITERATION {
        threads = largest;
    }
    let threads = threads.min(points).next_power_of_two().max(WARP.into());
    let gangs = request.gangs.map_or(u64::MAX, |it| it as u64);
    let sure_points = |nest: &Spanning<'_>| {
        let trips = nest.counters.iter().map(|it| match it.trips {
            Operand::Constant(it) => u64::try_from(it.bits).ok(),
            Operand::Reg(it) => (*facts.ranges[it.index()].as_ref()?.end()).try_into().ok(),
        });
        trips.fold(1u64, |all, it| {
            all.saturating_mul(it.unwrap_or(u64::MAX).max(1))
        })
    };
    Some(Grid {
        threads: threads as u32,
        blocks: blocks.min(points.div_ceil(threads)).min(gangs) as u32,
        is_small: most(&sure_points) < SMALL_NEST / 2,
        local_bytes: facts.local_bytes.iter().map(|it| it.unwrap_or(0)).collect(),
    })
}
