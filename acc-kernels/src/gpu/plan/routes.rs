//! Which buffers go through shared memory as a whole: as partial results, or record by record.

use super::table::AccessTable;
use crate::gpu::analysis::{AccessKind, MemoryOp, Poly};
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
pub(super) fn spare_bytes(table: &AccessTable<'_>, schedule: &Schedule) -> u32 {
    let meets = schedule.team.lanes > 1
        || !table.module.kernel.reductions().is_empty()
        || table.request.kernel.nest.is_none();
    let exchange = if meets { EXCHANGE_BYTES } else { 0 };
    let staged = if schedule.staging.is_some() {
        STATIC_SHARED_BYTES
    } else {
        0
    };
    (table.request.target.shared_bytes).saturating_sub(shared_bytes(schedule) + staged + exchange)
}

/// Whether every pointer that may lead into `space` does, and only to load, store or update a word.
pub(super) fn can_relocate(table: &AccessTable<'_>, space: Space) -> bool {
    let (kernel, spaces) = (&table.module.kernel, &table.spaces);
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
fn movable<'a>(table: &'a AccessTable<'_>) -> impl Iterator<Item = (BufferId, Vec<MemoryOp>)> + 'a {
    let (request, kernel) = (table.request, &table.module.kernel);
    let is_large = table
        .iterations
        .saturating_mul(request.facts.work / table.iterations.max(1) / 64 + 1)
        >= request.target.threads / 8;
    (0..kernel.buffers.len() as u32)
        .map(BufferId)
        .filter_map(move |buffer| {
            let (space, index) = (Space::Buffer(buffer), buffer.index());
            let is_there = matches!(request.buffers[index], Arrival::Device { .. })
                && !request.facts.footprints[index].touched.is_empty();
            (is_there && is_large && request.facts.steady[index] && kernel.functions.is_empty())
                .then_some(())?;
            let accesses = table.spaces.accesses(kernel, &kernel.body, space);
            let is_own = !table
                .spaces
                .touched(kernel, &kernel.prologue)
                .contains(&space);
            (!accesses.is_empty() && is_own && can_relocate(table, space))
                .then_some((buffer, accesses))
        })
}

/// `schedule` with each way of privatising the arrays that are only accumulated into.
pub(super) fn with_partials(table: &AccessTable<'_>, schedule: Schedule) -> Vec<Schedule> {
    let (request, room) = (table.request, spare_bytes(table, &schedule));
    let has_atomics = table
        .rows
        .iter()
        .any(|it| it.access.kind == AccessKind::Atomic);
    let found = has_atomics.then(|| {
        movable(table).filter_map(|(buffer, it)| Some((buffer, partial(table, buffer, &it)?)))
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
            let is_light = table.weight * u64::from(schedule.copies()) <= 160;
            schedule.axes[0].teams =
                LARGEST_BLOCK / if is_light { 1 } else { 2 } / schedule.team.lanes;
        }
        schedule
    };
    let mut all = vec![with(REPLICA_BYTES), with(room / 2), with(room)];
    all.extend((total > u64::from(REPLICA_BYTES) / 2).then(|| schedule.clone()));
    all
}

fn partial(table: &AccessTable<'_>, buffer: BufferId, accesses: &[MemoryOp]) -> Option<Partial> {
    let (ty, space) = (accesses[0].ty, Some(Space::Buffer(buffer)));
    let is_update = |it: &MemoryOp| it.kind == AccessKind::Atomic && it.ty == ty;
    (accesses.iter().all(is_update) && ty != Scalar::Bool).then_some(())?;
    let mut ops = Vec::new();
    walk(&table.module.kernel.body, &mut |statement| {
        if let Stmt::Atomic {
            op, address, old, ..
        } = *statement
            && table.spaces.only(address) == space
        {
            ops.push(match (op, old) {
                (AtomicOp::Read | AtomicOp::Write, _) | (_, Some(_)) => None,
                (AtomicOp::Binary(BinaryOp::Sub), None) => Some(AtomicOp::Binary(BinaryOp::Add)),
                (op, None) => Some(op),
            });
        }
    });
    let op = ops[0].filter(|_| ops.iter().all(|op| *op == ops[0]))?;
    let end = table.request.facts.footprints[buffer.index()].touched.end as u64;
    // Rounding lets launches with similar sizes share a variant.
    let elements = end.div_ceil(ty.size() as u64).max(4);
    let elements = elements.next_multiple_of(1 << elements.ilog2().saturating_sub(4));
    // Each block clears and flushes every element, which the updates must outweigh.
    let updates: f64 = table
        .rows
        .iter()
        .filter(|it| it.space == space)
        .map(|it| it.times)
        .sum();
    let flushes = elements.saturating_mul(table.request.target.processors);
    (flushes as f64 * 4.0 <= updates * table.iterations as f64).then_some(())?;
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
    table: &AccessTable<'_>,
    literal: &Schedule,
    is_sized: bool,
) -> Option<Schedule> {
    let mut schedule = literal.clone();
    if !is_sized {
        schedule.axes.first_mut()?.teams = 4 * WARP;
    }
    for (buffer, accesses) in movable(table) {
        let spare = spare_bytes(table, &schedule)
            .min(STATIC_SHARED_BYTES.saturating_sub(shared_bytes(&schedule)));
        let fits = |it: &Records| schedule.threads() * it.pitch() * it.word <= spare;
        if let Some(records) = records(table, buffer, &accesses).filter(fits) {
            schedule.routes[buffer.index()] = Route::Records(records);
        }
    }
    schedule.has_records().then_some(schedule)
}

fn records(table: &AccessTable<'_>, buffer: BufferId, accesses: &[MemoryOp]) -> Option<Records> {
    let (module, request, word) = (&table.module, table.request, accesses[0].size());
    let is_plain = |it: &MemoryOp| it.kind != AccessKind::Atomic && it.size() == word;
    (matches!(word, 4 | 8) && accesses.iter().all(is_plain)).then_some(())?;
    // What follows reasons from this launch's values, so they must be those of all the plan's.
    let mut params = request.summary.key_params.iter().zip(&request.facts.fixed);
    params
        .all(|(is_key, is_fixed)| !is_key || *is_fixed)
        .then_some(())?;
    let usual = |atom: Reg| module.notes[atom.index()].usual;
    let part = record_part(module, &table.forms.offset(accesses[0].address)?);
    let (mut start, mut end) = (i64::MAX, i64::MIN);
    for access in accesses {
        let offset = table.forms.offset(access.address)?;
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
    for (&step, &trips) in steps.iter().zip(&table.trips).rev() {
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
