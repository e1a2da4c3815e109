//! Which buffers go through shared memory as a whole: as partial results, or record by record.

use super::survey::Survey;
use crate::gpu::analysis::{Access, AccessKind, Poly};
use crate::gpu::lower::record_part;
use crate::gpu::schedule::{Partial, Placement, Records, Route, Schedule};
use crate::gpu::{Arrival, LARGEST_BLOCK, STATIC_SHARED_BYTES, WARP, WIDE_BYTES};
use crate::typed::{AtomicOp, BinaryOp, BufferId, Reg, Scalar, Space, Stmt, Value, contains, walk};
use std::ops::RangeInclusive;

/// Smaller records share their cache lines well enough, and larger ones leave too few threads.
const RECORD_BYTES: RangeInclusive<i64> = 40..=320;

/// The shared memory that partial results take for the sake of replicas, in blocks of usual size.
const REPLICA_BYTES: u32 = 32 * 1024;

/// An array up to this many times the size of shared memory has its start privatised.
const MOST_SHARE: u64 = 3;

/// The shared memory that is left for values that cross between warps.
const EXCHANGE_BYTES: u32 = 8 * 1024;

/// The shared memory of a block's partial results, records and private arrays.
pub(super) fn shared_bytes(schedule: &Schedule) -> u32 {
    let threads = schedule.threads();
    let routes = schedule.routes.iter().map(|route| match *route {
        Route::Direct => 0,
        Route::Partial(it) => it.elements * it.replicas * it.ty.size() as u32,
        Route::Records(it) => threads * it.pitch() * it.word,
    });
    let locals = schedule.locals.iter().map(|placement| match *placement {
        Some(Placement::Shared { bytes, lanes }) => bytes * (threads / lanes),
        _ => 0,
    });
    routes.chain(locals).map(|it| it.next_multiple_of(16)).sum()
}

/// The shared memory that a block can still have.
pub(super) fn spare_bytes(survey: &Survey<'_>, schedule: &Schedule) -> u32 {
    let meets = schedule.team.lanes > 1
        || !survey.module.kernel.reductions().is_empty()
        || survey.request.kernel.nest.is_none();
    let exchange = if meets { EXCHANGE_BYTES } else { 0 };
    let staged = if schedule.staging.is_some() {
        STATIC_SHARED_BYTES
    } else {
        0
    };
    (survey.request.target.shared_bytes).saturating_sub(shared_bytes(schedule) + staged + exchange)
}

/// Whether every pointer that may lead into `space` does, and only to load, store or update a word.
pub(super) fn can_relocate(survey: &Survey<'_>, space: Space) -> bool {
    let (kernel, spaces) = (&survey.module.kernel, &survey.spaces);
    let is_odd = |statement: &Stmt| {
        let pointers = statement
            .operands()
            .into_iter()
            .filter(|&it| kernel.type_of(it) == Scalar::Pointer);
        let mut own = pointers.filter(|&it| spaces.of(it).contains(&space));
        let is_plain = match statement {
            Stmt::Assign { to, value } => {
                matches!(value, Value::Load(_)) || spaces.only((*to).into()) == Some(space)
            }
            _ => matches!(statement, Stmt::Store { .. } | Stmt::Atomic { .. }),
        };
        own.any(|it| !is_plain || spaces.only(it).is_none())
    };
    !kernel.roots().any(|it| contains(it, &is_odd))
}

/// The buffers that only the body uses, and the same part of at every launch, with their accesses.
fn movable<'a>(survey: &'a Survey<'_>) -> impl Iterator<Item = (BufferId, Vec<Access>)> + 'a {
    let (request, kernel) = (survey.request, &survey.module.kernel);
    let is_large = survey
        .iterations
        .saturating_mul(request.facts.work / survey.iterations.max(1) / 64 + 1)
        >= request.target.threads / 8;
    (0..kernel.buffers.len() as u32)
        .map(BufferId)
        .filter_map(move |buffer| {
            let (space, index) = (Space::Buffer(buffer), buffer.index());
            let is_there = matches!(request.buffers[index], Arrival::Device { .. })
                && !request.facts.footprints[index].touched.is_empty();
            (is_there && is_large && request.facts.steady[index] && kernel.functions.is_empty())
                .then_some(())?;
            let accesses = survey.spaces.accesses(kernel, &kernel.body, space);
            let is_own = !survey
                .spaces
                .touched(kernel, &kernel.prologue)
                .contains(&space);
            (!accesses.is_empty() && is_own && can_relocate(survey, space))
                .then_some((buffer, accesses))
        })
}

/// `schedule` with each way of privatising the arrays that are only accumulated into.
pub(super) fn with_partials(survey: &Survey<'_>, schedule: Schedule) -> Vec<Schedule> {
    let (request, room) = (survey.request, spare_bytes(survey, &schedule));
    let has_atomics = survey
        .rows
        .iter()
        .any(|it| it.access.kind == AccessKind::Atomic);
    let found = has_atomics.then(|| {
        movable(survey).filter_map(|(buffer, it)| Some((buffer, partial(survey, buffer, &it)?)))
    });
    let mut found: Vec<(BufferId, Partial)> = found.into_iter().flatten().collect();
    let bytes = |it: &Partial| u64::from(it.elements) * it.ty.size() as u64;
    found.sort_by_key(|it| bytes(&it.1));
    if let [(_, only)] = &mut found[..]
        && (u64::from(room) + 1..=MOST_SHARE * u64::from(room)).contains(&bytes(only))
    {
        (only.elements, only.has_more) =
            (room / WIDE_BYTES * WIDE_BYTES / only.ty.size() as u32, true);
    }
    let mut total = 0;
    found.retain(|it| {
        total += bytes(&it.1).next_multiple_of(16);
        total <= room.into()
    });
    let total: u64 = found.iter().map(|it| bytes(&it.1)).sum();
    if found.is_empty() {
        return vec![schedule];
    }
    let may_resize = schedule.axes.len() == 1
        && schedule.team.lanes <= WARP
        && !schedule.team.is_interleaved
        && schedule.staging.is_none()
        && !schedule.has_records()
        && (request.vector, request.workers) == (None, None)
        && request.like.is_none();
    let with = |budget: u32| {
        let mut schedule = schedule.clone();
        let replicas = 1
            << (u64::from(budget.min(room)) / total)
                .clamp(1, WARP.into())
                .ilog2();
        for &(buffer, partial) in &found {
            schedule.routes[buffer.index()] = Route::Partial(Partial {
                replicas,
                ..partial
            });
        }
        if may_resize && shared_bytes(&schedule) > REPLICA_BYTES / 2 {
            // Large blocks share the copies among more threads, but leave each fewer registers.
            let is_light = survey.weight * u64::from(schedule.copies()) <= 160;
            schedule.axes[0].teams =
                LARGEST_BLOCK / if is_light { 1 } else { 2 } / schedule.team.lanes;
        }
        schedule
    };
    let mut all = vec![with(REPLICA_BYTES), with(room / 2), with(room)];
    all.extend((total > u64::from(REPLICA_BYTES) / 2).then(|| schedule.clone()));
    all
}

fn partial(survey: &Survey<'_>, buffer: BufferId, accesses: &[Access]) -> Option<Partial> {
    let (ty, space) = (accesses[0].ty, Some(Space::Buffer(buffer)));
    let is_update = |it: &Access| it.kind == AccessKind::Atomic && it.ty == ty;
    (accesses.iter().all(is_update) && ty != Scalar::Bool).then_some(())?;
    let mut ops = Vec::new();
    walk(&survey.module.kernel.body, &mut |statement| {
        if let Stmt::Atomic {
            op, address, old, ..
        } = *statement
            && survey.spaces.only(address) == space
        {
            ops.push(match (op, old) {
                (AtomicOp::Read | AtomicOp::Write, _) | (_, Some(_)) => None,
                (AtomicOp::Binary(BinaryOp::Sub), None) => Some(AtomicOp::Binary(BinaryOp::Add)),
                (op, None) => Some(op),
            });
        }
    });
    let op = ops[0].filter(|_| ops.iter().all(|op| *op == ops[0]))?;
    let end = survey.request.facts.footprints[buffer.index()].touched.end as u64;
    // Rounding lets launches with similar sizes share a variant.
    let elements = end.div_ceil(ty.size() as u64).max(4);
    let elements = elements.next_multiple_of(1 << elements.ilog2().saturating_sub(4));
    // Each block clears and flushes every element, which the updates must outweigh.
    let updates: f64 = survey
        .rows
        .iter()
        .filter(|it| it.space == space)
        .map(|it| it.times)
        .sum();
    let flushes = elements.saturating_mul(survey.request.target.processors);
    (flushes as f64 * 4.0 <= updates * survey.iterations as f64).then_some(())?;
    Some(Partial {
        elements: elements.try_into().ok()?,
        has_more: false,
        replicas: 1,
        ty,
        op,
    })
}

/// The literal schedule with records passed through shared memory, if any gain from that.
pub(super) fn with_records(
    survey: &Survey<'_>,
    literal: &Schedule,
    is_sized: bool,
) -> Option<Schedule> {
    let mut schedule = literal.clone();
    if !is_sized {
        schedule.axes.first_mut()?.teams = 4 * WARP;
    }
    for (buffer, accesses) in movable(survey) {
        let spare = spare_bytes(survey, &schedule)
            .min(STATIC_SHARED_BYTES.saturating_sub(shared_bytes(&schedule)));
        let fits = |it: &Records| schedule.threads() * it.pitch() * it.word <= spare;
        if let Some(records) = records(survey, buffer, &accesses).filter(fits) {
            schedule.routes[buffer.index()] = Route::Records(records);
        }
    }
    schedule.has_records().then_some(schedule)
}

fn records(survey: &Survey<'_>, buffer: BufferId, accesses: &[Access]) -> Option<Records> {
    let (module, request, word) = (&survey.module, survey.request, accesses[0].size());
    let is_plain = |it: &Access| it.kind != AccessKind::Atomic && it.size() == word;
    (matches!(word, 4 | 8) && accesses.iter().all(is_plain)).then_some(())?;
    // What follows reasons from this launch's values, so they must be those of all the plan's.
    let mut params = request
        .summary
        .steering_params
        .iter()
        .zip(&request.facts.fixed);
    params
        .all(|(steers, is_fixed)| !steers || *is_fixed)
        .then_some(())?;
    let usual = |atom: Reg| module.notes[atom.index()].usual;
    let part = record_part(module, &survey.forms.offset(accesses[0].address)?);
    let (mut start, mut end) = (i64::MAX, i64::MIN);
    for access in accesses {
        let offset = survey.forms.offset(access.address)?;
        (record_part(module, &offset) == part).then_some(())?;
        let (least, most) = offset.plus(-1, &part).bounds(usual)?;
        (start, end) = (start.min(least), end.max(most + word));
    }
    let is_counter = |atom: Reg| module.loops().iter().any(|it| it.register == atom);
    let part: Poly =
        part.substituted(|atom| usual(atom).filter(|_| !is_counter(atom)).map(|it| it.0));
    part.registers().all(is_counter).then_some(())?;
    let steps: Vec<i64> = module
        .loops()
        .iter()
        .map(|it| part.step(it.register))
        .collect::<Option<_>>()?;
    let (size, used) = (
        *steps.last().filter(|size| RECORD_BYTES.contains(size))?,
        end - start,
    );
    // Records must not overlap, and all of each must be there to copy.
    let mut span = used;
    for (&step, &trips) in steps.iter().zip(&survey.trips).rev() {
        (trips == 1 || step >= span).then_some(())?;
        span = span.checked_add(step.checked_mul(trips as i64 - 1)?)?;
    }
    let (first, footprint) = (
        start.checked_add(part.constant)?,
        &request.facts.footprints[buffer.index()],
    );
    let covers = |range: &std::ops::Range<usize>| {
        range.start as i64 <= first && first.saturating_add(span) <= range.end as i64
    };
    let can_fail = contains(&module.kernel.body, &|it| matches!(it, Stmt::Check { .. }));
    (covers(&footprint.touched) && (size / 2..=size).contains(&used)).then_some(Records {
        start,
        word: word as u32,
        words: (used / word) as u32,
        fetch: !covers(&footprint.overwritten) || can_fail,
        write_back: accesses.iter().any(|it| it.kind == AccessKind::Store),
    })
}
