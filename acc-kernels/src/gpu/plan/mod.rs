//! Chooses how a launch runs.
//!
//! A few generators propose schedules, each for a way in which loops use memory, and one cost model
//! ranks them all. The model errs, so the plan keeps the runners-up: a hot kernel tries those that
//! give the same bits on its real launches. Whatever decides the order of a sum of floats is left to
//! the model alone, so that it is the same on every run.

mod assumptions;
mod cost;
mod describe;
mod locals;
mod region;
mod routes;
mod scans;
mod table;
mod teams;
mod tiles;

use super::analysis::AccessKind;
use super::lower::{self, GROUP, Observer};
use super::schedule::{Arrival, Assumptions, Route, Schedule, Team, Variant};
use super::{Formula, Module, TICKETS, Target};
use crate::facts::{Facts, Summary};
use crate::typed::{
    BinaryOp, Kernel, Location, Reduction, Rounding, Space, Stmt, Value, contains, walk,
};
use cost::Cost;
use std::ops::RangeInclusive;
use table::AccessTable;

/// How many times over a grid fills the GPU when each block has a fixed cost. With more than one
/// wave, the blocks that do not fit at first do not leave the GPU half empty at the end.
const WAVES: u64 = 4;

/// The same, for a kernel that writes arrays as well. Blocks that live long drift apart, and then
/// no longer meet their neighbours' data in the cache.
const WAVES_WHEN_WRITING: u64 = 16;

/// Up to this many statements for each of the GPU's threads, a launch is all latency.
const SHORT_WORK: u64 = 16;

/// The most candidates that a plan keeps, and the most of one family.
const MOST_CANDIDATES: usize = 12;
const MOST_ALIKE: usize = 5;

/// The most of one family that have the same tile.
const MOST_OF_A_TILE: usize = 2;

/// The most candidates that are worth timing, besides the literal schedule.
const MOST_TRIALS: usize = 8;

/// A launch of fewer cycles is too short to time, or to repay more compilations. One of a series
/// needs a quarter of that.
const CYCLES_FOR_TRIALS: f64 = 40_000.0;

/// The most iterations that are numbered in 32 bits.
const SMALL_NEST: u64 = 1 << 30;

/// What to plan for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// What holds for it always.
    pub summary: &'a Summary,
    /// What holds for it at the launches that the plan will serve.
    pub facts: &'a Facts,
    /// The bits of its parameters at one of those. Only the keys are looked at.
    pub params: &'a [u128],
    /// One for each of its buffers.
    pub buffers: &'a [Arrival],
    /// What its clauses allow.
    pub rounding: Rounding,
    /// The value of `num_gangs`.
    pub gangs: Option<usize>,
    /// The value of `num_workers`.
    pub workers: Option<usize>,
    /// The value of `vector_length`.
    pub vector: Option<usize>,
    /// The GPU.
    pub target: Target,
    /// Proposes every schedule that is legal, however short the launch.
    pub is_exhaustive: bool,
    /// A schedule of the same nest, whose order of reduction this one should follow.
    pub like: Option<&'a Schedule>,
}

impl Request<'_> {
    /// Whether its facts leave a bound or an offset open, which shows that many launches have come.
    fn is_in_a_series(&self) -> bool {
        let mut params = self.summary.key_params.iter().zip(&self.facts.fixed);
        params.any(|(is_key, is_fixed)| *is_key && !is_fixed)
    }
}

/// Why a kernel cannot run on a GPU.
#[derive(Clone, Debug)]
pub struct Unschedulable {
    /// The place at fault.
    pub location: Location,
    /// A clause for the user.
    pub reason: String,
}

/// The generator that a schedule comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// One thread for each iteration, in the user's order.
    Literal,
    /// The nest is numbered as one loop, and a thread may take several iterations.
    Flat,
    /// A thread takes a box of iterations.
    Tiled,
    /// Tiles of the arrays pass through shared memory.
    Staged,
    /// Each iteration's record does.
    Records,
    /// Neighbours' atomics are combined.
    Merged,
    /// Lanes share the inner parallel loops.
    Teams,
}

impl Family {
    /// All of them.
    pub const ALL: [Self; 7] = [
        Self::Literal,
        Self::Flat,
        Self::Tiled,
        Self::Staged,
        Self::Records,
        Self::Merged,
        Self::Teams,
    ];
}

/// A way to run a launch.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its code.
    pub variant: Variant,
    /// It gives the same bits as the first candidate, and may well be faster.
    pub is_worth_a_trial: bool,
    family: Family,
    cost: Cost,
}

/// The ways to run the launches that one set of facts holds for.
#[derive(Debug)]
pub struct Plan {
    /// The most promising first.
    pub candidates: Vec<Candidate>,
    normal: Module,
    iterations: Formula,
    admitted: RangeInclusive<u64>,
}

impl Plan {
    /// Whether it is right for a launch with these parameters, for which its facts hold.
    pub fn admits(&self, params: &[u128]) -> bool {
        self.admitted.contains(&self.iterations.at(params, 0))
    }

    /// The position of the best candidate of this family, or else of the best of all.
    pub fn best_of(&self, family: Family) -> usize {
        self.candidates
            .iter()
            .position(|it| it.family == family)
            .unwrap_or(0)
    }

    /// Whether other data may well make another candidate the fastest.
    pub fn depends_on_data(&self) -> bool {
        self.candidates
            .iter()
            .any(|it| it.family == Family::Merged && it.is_worth_a_trial)
    }

    /// The program of a thread, for the candidate at this position.
    pub fn lower(&self, position: usize, observe: Observer<'_>) -> Module {
        lower::lower(
            self.normal.clone(),
            &self.candidates[position].variant.schedule,
            observe,
        )
    }
}

/// Plans a launch. `earlier` is what the kernel's compiled variants assume: the more there are, the
/// less the new ones do, so that their number stays small.
pub fn plan(
    request: &Request<'_>,
    earlier: &[&Assumptions],
    observe: Observer<'_>,
) -> Result<Plan, Unschedulable> {
    let assumptions = assumptions::choose(request, earlier);
    let usual = |register: usize| assumptions::usual(request, register);
    let normal = lower::normalise(request.kernel, &assumptions, usual, observe);
    let settle = |team: &Team| {
        AccessTable::new(
            request,
            lower::settle_loops(normal.clone(), team, &mut |_, _| {}),
        )
    };
    let alone = settle(&Team::ALONE);
    let mut proposals = Proposals {
        assumptions: &assumptions,
        candidates: Vec::new(),
    };
    let literal = tiles::literal(&alone);
    if literal.grid.is_some() {
        return Ok(Plan::of_region(normal, assumptions, literal));
    }
    let is_ordered = request.kernel.is_ordered();
    if !is_ordered {
        proposals.add(&alone, Family::Literal, literal.clone())?;
    }
    let is_parallel = |it: &Stmt| {
        matches!(
            it,
            Stmt::For {
                parallel: Some(_),
                ..
            }
        )
    };
    let teams = match contains(&normal.kernel.body, &is_parallel) {
        true => teams::propose(&AccessTable::new(request, normal.clone())),
        false => Vec::new(),
    };
    let mut lanes_round = false;
    if is_ordered {
        for schedule in scans::propose(&alone, &literal) {
            let family = if schedule.copies() == 1 {
                Family::Literal
            } else {
                Family::Flat
            };
            proposals.add(&alone, family, schedule)?;
        }
    } else if let Some(first) = teams.first() {
        let table = settle(&first.team);
        walk(&table.module.kernel.body, &mut |it| {
            lanes_round |= it
                .reductions()
                .iter()
                .any(|it| rounds(&table.module.kernel, it))
        });
        for schedule in teams {
            proposals.add(&table, Family::Teams, schedule)?;
        }
        // Their order is the generator's own, and the literal schedule comes last.
        proposals.candidates.rotate_left(1);
    } else {
        for (family, schedule) in tiles::propose(&alone, &literal) {
            proposals.add(&alone, family, schedule)?;
        }
        match request.like {
            Some(_) => proposals.candidates.rotate_left(1),
            None => proposals.rank(),
        }
    }
    let mut candidates = proposals.candidates;
    let nest_rounds = normal
        .kernel
        .reductions()
        .iter()
        .any(|it| rounds(&normal.kernel, it));
    choose_trials(request, &mut candidates, nest_rounds, lanes_round);
    let iterations = alone.iterations;
    let admitted = match candidates
        .iter()
        .any(|it| it.variant.schedule.team.split.is_some())
    {
        _ if nest_rounds || lanes_round => {
            iterations.next_power_of_two() / 2 + 1..=iterations.next_power_of_two()
        }
        true => 0..=iterations.next_power_of_two(),
        false if iterations <= SMALL_NEST => 0..=SMALL_NEST,
        false => 0..=u64::MAX,
    };
    Ok(Plan {
        candidates,
        iterations: Formula::product((0..normal.loops().len()).map(|it| normal.trips(it))),
        admitted,
        normal,
    })
}

/// Whether the order in which `reduction` is combined can show in its result.
fn rounds(kernel: &Kernel, reduction: &Reduction) -> bool {
    let is_float = |&register: &_| kernel.type_of(register).is_float();
    let computes = |statement: &Stmt| match statement {
        Stmt::Assign { to, value } if is_float(to) => match value {
            Value::Binary(op, ..) => !matches!(op, BinaryOp::Min | BinaryOp::Max),
            Value::Copy(_) | Value::Select { .. } => reduction.accumulators.len() == 1,
            _ => true,
        },
        _ => false,
    };
    let compares = |it: &Stmt| {
        matches!(
            it,
            Stmt::If { .. }
                | Stmt::Assign {
                    value: Value::Select { .. },
                    ..
                }
        )
    };
    let is_extreme = |it: &Stmt| {
        matches!(
            it,
            Stmt::Assign {
                value: Value::Binary(BinaryOp::Min | BinaryOp::Max, ..),
                ..
            }
        )
    };
    let is_plain_extreme =
        contains(&reduction.combine, &is_extreme) && !contains(&reduction.combine, &compares);
    reduction.is_own || contains(&reduction.combine, &computes) && !is_plain_extreme
}

fn choose_trials(
    request: &Request<'_>,
    candidates: &mut [Candidate],
    nest_rounds: bool,
    lanes_round: bool,
) {
    let (first, cycles) = (
        candidates[0].variant.schedule.clone(),
        candidates[0].cost.cycles(),
    );
    let order = |it: &Team| (it.lanes, it.worker_lanes, it.run, it.parts(), it.longest);
    let least = CYCLES_FOR_TRIALS / if request.is_in_a_series() { 4.0 } else { 1.0 };
    let mut room = MOST_TRIALS;
    for candidate in candidates {
        let schedule = &candidate.variant.schedule;
        let keeps_bits = (!nest_rounds || schedule.reduces_like(&first))
            && (!lanes_round || order(&schedule.team) == order(&first.team));
        let is_literal = candidate.family == Family::Literal;
        let has_a_chance = candidate.cost.cycles() <= cycles * if is_literal { 8.0 } else { 4.0 };
        candidate.is_worth_a_trial =
            cycles >= least && keeps_bits && has_a_chance && (room > 0 || is_literal);
        room -= usize::from(candidate.is_worth_a_trial && !is_literal);
    }
}

struct Proposals<'a> {
    assumptions: &'a Assumptions,
    candidates: Vec<Candidate>,
}

impl Proposals<'_> {
    /// Completes `schedule` in each way that its data can be placed.
    fn add(
        &mut self,
        table: &AccessTable<'_>,
        family: Family,
        schedule: Schedule,
    ) -> Result<(), Unschedulable> {
        let options = match family {
            _ if table.module.kernel.is_ordered() => vec![schedule],
            Family::Literal => vec![schedule],
            _ => routes::with_partials(table, schedule),
        };
        // What each block accumulates for itself needs no merging.
        let updates_memory = |schedule: &Schedule| {
            let mut updates = table
                .rows
                .iter()
                .filter(|it| it.access.kind == AccessKind::Atomic);
            updates.any(|it| matches!(it.space, Some(Space::Buffer(it)) if schedule.routes[it.index()] == Route::Direct))
        };
        for mut schedule in options
            .into_iter()
            .filter(|it| family != Family::Merged || updates_memory(it))
        {
            let Some(scratch_blocks) = locals::place(table, &mut schedule)? else {
                continue;
            };
            schedule.most_blocks = [most_blocks(table, &schedule), scratch_blocks]
                .into_iter()
                .flatten()
                .min();
            if schedule.most_blocks.is_some() || schedule.has_gangs {
                schedule.team.split = None;
            }
            if self
                .candidates
                .iter()
                .all(|it| it.variant.schedule != schedule)
            {
                let (cost, assumptions) = (Cost::of(table, &schedule), self.assumptions.clone());
                self.candidates.push(Candidate {
                    variant: Variant {
                        assumptions,
                        schedule,
                    },
                    is_worth_a_trial: false,
                    family,
                    cost,
                });
            }
        }
        Ok(())
    }

    /// Orders them by cost, but lets the best of each family come before the third of any.
    fn rank(&mut self) {
        self.candidates
            .sort_by(|a, b| a.cost.cycles().total_cmp(&b.cost.cycles()));
        let mut seen = Vec::new();
        let mut ranked: Vec<(usize, Candidate)> = Vec::new();
        for candidate in self.candidates.drain(..) {
            let has_same_tile = |it: &&(usize, Candidate)| {
                it.1.family == candidate.family
                    && it.1.variant.schedule.axes == candidate.variant.schedule.axes
            };
            if ranked.iter().filter(has_same_tile).count()
                >= MOST_OF_A_TILE + usize::from(candidate.variant.schedule.copies() == 1)
            {
                continue;
            }
            let before = seen.iter().filter(|&&it| it == candidate.family).count();
            let is_leading = seen.first().is_none_or(|&it| it == candidate.family);
            seen.push(candidate.family);
            if before < MOST_ALIKE + usize::from(is_leading) * 2 {
                ranked.push((if is_leading { before / 4 } else { before }, candidate));
            }
        }
        ranked.sort_by_key(|it| it.0);
        self.candidates = ranked
            .into_iter()
            .take(MOST_CANDIDATES)
            .map(|it| it.1)
            .collect();
    }
}

/// The blocks beyond which their fixed costs outweigh the balance that more of them bring.
fn most_blocks(table: &AccessTable<'_>, schedule: &Schedule) -> Option<u64> {
    let (request, threads) = (table.request, u64::from(schedule.threads()));
    if let Some(like) = request.like.filter(|it| it.axes == schedule.axes) {
        return like.most_blocks;
    }
    let wave = request.target.threads.div_ceil(threads);
    let writes = request.summary.buffers.iter().any(|it| it.written);
    let waves = if writes { WAVES_WHEN_WRITING } else { WAVES };
    // The result of a short launch comes soonest if the blocks meet only once.
    let is_short = request.facts.work <= SHORT_WORK * request.target.threads
        && request.target.processors <= 2 * u64::from(GROUP);
    let groups = if is_short { 1 } else { TICKETS / 2 };
    let for_reductions = (waves * wave).min(groups * u64::from(GROUP));
    let has_partials = schedule
        .routes
        .iter()
        .any(|it| matches!(it, Route::Partial(_)));
    let resident = request.target.shared_bytes / routes::shared_bytes(schedule).max(1);
    let limits = [
        (!table.module.kernel.reductions().is_empty()).then_some(for_reductions),
        has_partials.then_some(wave.min(u64::from(resident.max(1)) * request.target.processors)),
    ];
    limits.into_iter().flatten().min()
}
