//! Which inner loops are shared out, and among how many lanes.

use super::survey::{AccessKind, Survey, any, spread};
use super::{Jam, SharedLoop, Variant, WARP};
use crate::facts::effects::{children, visit};
use crate::ir::Levels;
use crate::typed::{Block, Counter, Operand, Space, Stmt, Value};
use rustc_hash::FxHashSet;

const LARGEST_BLOCK: u32 = 1024;

/// The lanes of a team that is a whole block, unless the user says otherwise.
const BLOCK_TEAM: u32 = 128;

/// From this many trips on, a loop keeps a whole block busy for long enough to repay its barriers.
const TRIPS_FOR_BLOCK: u64 = 2048;

/// The iterations of a shared loop that a lane should have, to repay combining the lanes' results.
const TRIPS_PER_LANE: u64 = 8;

/// An inner loop that is worth sharing.
struct Candidate {
    counter: Counter,
    trips: u64,
    /// The vector loops in a worker loop.
    nested: Vec<Candidate>,
}

pub(super) fn form(survey: &Survey<'_>, variant: &mut Variant) {
    let request = survey.request;
    let nest = survey.kernel.nest.as_ref();
    let taken = nest.map_or_else(Levels::default, |nest| nest.parallel.levels);
    let candidates = match taken.vector {
        true => Vec::new(),
        false => candidates(survey, &survey.kernel.body, !taken.worker),
    };
    let (workers, vector) = (request.workers.map(lanes), request.vector.map(lanes));
    let block_of = |workers: u32, vector: u32| (workers * vector).min(LARGEST_BLOCK);
    let Some(trips) = candidates.iter().map(|it| it.trips).max() else {
        variant.block = match (workers, vector) {
            _ if nest.is_none() => 1,
            (None, None) => variant.block,
            _ => block_of(workers.unwrap_or(1), vector.unwrap_or(WARP)).max(WARP),
        };
        return;
    };
    let nested = candidates.iter().flat_map(|it| &it.nested);
    let inner_lanes = nested.map(|it| it.trips).max().map(|trips| {
        let fitting = || lanes_for(trips.div_ceil(TRIPS_PER_LANE)).max(4);
        vector.unwrap_or_else(fitting).min(WARP)
    });
    variant.team = match (inner_lanes, workers, vector) {
        (Some(lanes), Some(workers), _) => block_of(workers, lanes),
        (Some(lanes), None, _) => (lanes_for(trips) * lanes).min(variant.block),
        (None, Some(workers), _) if !taken.worker => block_of(workers, vector.unwrap_or(1)),
        (None, _, Some(vector)) if taken.worker => vector.min(WARP),
        (None, _, Some(vector)) => vector,
        (None, _, None) => fitting_team(survey, trips),
    };
    variant.block = match workers {
        _ if variant.team > WARP => variant.team,
        Some(workers) if taken.worker => block_of(workers, variant.team).max(WARP),
        _ => variant.block,
    };
    if variant.team > 1 {
        record(&candidates, inner_lanes.unwrap_or(1), variant);
    }
    if variant.team > WARP && request.gangs.is_none() {
        let long = |it: &&Candidate| it.trips >= 4 * TRIPS_PER_LANE * u64::from(variant.team);
        let mut splittable = candidates.iter().filter(long);
        let split = splittable.find(|it| can_split(survey, it.counter));
        variant.split = split.map(|it| it.counter.register);
    }
}

/// A size that the user asked for, as a number of lanes.
fn lanes(requested: usize) -> u32 {
    lanes_for(requested as u64)
}

fn lanes_for(iterations: u64) -> u32 {
    (iterations.min(LARGEST_BLOCK.into()) as u32).next_power_of_two()
}

/// Few lanes to a short loop, so that none idles; more where the nest alone cannot fill the GPU.
fn fitting_team(survey: &Survey<'_>, trips: u64) -> u32 {
    let to_fill = survey.request.machine.threads / survey.iterations.max(1);
    let wanted = (trips / TRIPS_PER_LANE).max(4).max(to_fill).min(trips);
    let local_bytes = survey.request.facts.local_bytes.iter().flatten();
    // A block has room for one large gang-private array, but not for one for each warp.
    let has_large_local = local_bytes.max().is_some_and(|&bytes| bytes > 2048);
    let needs_block = to_fill > 2 * u64::from(WARP) || has_large_local;
    if trips >= TRIPS_FOR_BLOCK || needs_block && trips >= BLOCK_TEAM.into() {
        BLOCK_TEAM
    } else {
        lanes_for(wanted).min(WARP)
    }
}

fn record(candidates: &[Candidate], inner_lanes: u32, variant: &mut Variant) {
    for candidate in candidates {
        let is_leaf = candidate.nested.is_empty() || inner_lanes == 1;
        variant.shared_loops.push(SharedLoop {
            counter: candidate.counter.register,
            lanes: if is_leaf { 1 } else { inner_lanes },
            rounds: 1,
            jam: Jam::default(),
        });
        if !is_leaf {
            record(&candidate.nested, 1, variant);
        }
    }
}

fn candidates(survey: &Survey<'_>, block: &Block, has_workers: bool) -> Vec<Candidate> {
    let mut found = Vec::new();
    for statement in block {
        let dependent = &survey.request.facts.dependent;
        match statement {
            Stmt::For {
                counter,
                body,
                parallel: Some(parallel),
            } if dependent.iter().all(|it| it.location != parallel.location) => {
                let levels = parallel.levels;
                let is_worker = has_workers && (levels.worker || levels.gang);
                let nested = match levels.vector {
                    true => Vec::new(),
                    false => candidates(survey, body, has_workers && !is_worker),
                };
                let trips = trips(survey, *counter, body);
                let is_wanted = match nested.is_empty() {
                    true => levels != Levels::default() || pays(survey, *counter, body, trips),
                    false => is_worker,
                };
                match is_wanted {
                    true => found.push(Candidate {
                        counter: *counter,
                        trips,
                        nested,
                    }),
                    false => found.extend(nested),
                }
            }
            _ => {
                let inner = children(statement).into_iter();
                found.extend(inner.flat_map(|block| candidates(survey, block, has_workers)));
            }
        }
    }
    found
}

/// Whether to share a loop for which the user named no level.
fn pays(survey: &Survey<'_>, counter: Counter, body: &Block, trips: u64) -> bool {
    let nest_is_short = survey.iterations < survey.request.machine.threads / 4;
    let mut own_rows = streams(survey, counter, body).filter(|stream| !stream.is_common);
    trips >= 2 * TRIPS_PER_LANE && (nest_is_short || own_rows.next().is_some())
}

/// A buffer that a loop goes through element by element.
struct Stream {
    elements: u64,
    /// Every iteration of the nest goes through the same elements.
    is_common: bool,
}

fn streams(survey: &Survey<'_>, counter: Counter, body: &Block) -> impl Iterator<Item = Stream> {
    survey.accesses(body).into_iter().filter_map(move |access| {
        let (buffer, offset) = survey.in_buffer(access)?;
        let step = offset.coefficient(counter.register).unsigned_abs();
        let touched = survey.request.facts.footprints[buffer].touched.len() as u64;
        (step != 0 && step <= 2 * access.ty.size() as u64).then(|| Stream {
            elements: touched / step,
            is_common: offset.terms.len() == 1,
        })
    })
}

/// The typical trip count of an inner loop.
pub(super) fn trips(survey: &Survey<'_>, counter: Counter, body: &Block) -> u64 {
    let form = survey.forms.of(counter.trips);
    if let Some(trips) = form.and_then(|form| form.as_constant()) {
        return trips as u64;
    }
    let mut loaded = FxHashSet::default();
    visit(&survey.kernel.body, &mut |statement| {
        if let Stmt::Assign { to, value } = statement
            && matches!(value, Value::Load(_))
        {
            loaded.insert(*to);
        }
    });
    spread(&survey.kernel.body, &mut loaded);
    let bound = match counter.trips {
        Operand::Reg(trips) if !loaded.contains(&trips) => {
            survey.request.facts.ranges[trips.index()].as_ref()
        }
        _ => None,
    };
    let bound = bound.and_then(|range| u32::try_from(*range.end()).ok());
    // Where the data decides, as with the rows of a sparse matrix, the rows share out a buffer.
    let share = |stream: Stream| match stream.is_common {
        true => stream.elements,
        false => stream.elements / survey.iterations.max(1),
    };
    let average = || streams(survey, counter, body).map(share).max();
    let guess = WARP.into();
    bound
        .map(u64::from)
        .or_else(average)
        .unwrap_or(guess)
        .max(2)
}

/// Whether several blocks can each run the statements before the loop without that showing.
fn can_split(survey: &Survey<'_>, counter: Counter) -> bool {
    let body = &survey.kernel.body;
    let position = body.iter().position(
        |it| matches!(it, Stmt::For { counter: own, .. } if own.register == counter.register),
    );
    let Some(Stmt::For { body: inner, .. }) = position.map(|at| &body[at]) else {
        return false;
    };
    let effects = survey.effects(inner);
    let written: Vec<Space> = effects.written().filter(|&it| effects.shares(it)).collect();
    let mut interferes = |statement: &Stmt| match (survey.access(statement), statement) {
        (Some(access), _) => {
            let mut spaces = survey.origins.of(access.address).iter();
            spaces.any(|space| match access.kind {
                AccessKind::Load => written.contains(space),
                _ => matches!(space, Space::Buffer(_)),
            })
        }
        (None, statement) => matches!(statement, Stmt::Call { .. }),
    };
    let mut before = body.iter().take(position.unwrap_or(0));
    survey.reductions.is_empty()
        && written.iter().all(|it| matches!(it, Space::Buffer(_)))
        && !before.any(|statement| any(statement, &mut interferes))
}
