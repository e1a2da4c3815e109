//! Which buffers go through shared memory.

use super::linear::Linear;
use super::survey::{Access, AccessKind, Survey, any};
use super::{Partial, Route, Staged, Variant, WARP};
use crate::facts::effects::{roots, visit};
use crate::typed::{AtomicOp, BinaryOp, BufferId, Scalar, Space, Stmt};
use std::ops::RangeInclusive;

/// Smaller records share their cache lines well enough, and larger ones leave too few threads.
const RECORD_BYTES: RangeInclusive<i64> = 40..=320;

/// The most shared memory that one buffer's partial results take for the sake of replicas.
const REPLICA_BYTES: u64 = 32 * 1024;

/// Where each iteration's record lies in a staged buffer.
pub(super) struct Records {
    pub(super) buffer: BufferId,
    pub(super) start: i64,
    /// One for each loop of the nest.
    pub(super) steps: Vec<i64>,
}

pub(super) fn choose(survey: &Survey<'_>, variant: &mut Variant) -> Vec<Records> {
    let kernel = survey.kernel;
    let accesses = survey.accesses(&kernel.body);
    let in_prologue = survey.effects(&kernel.prologue);
    let mut is_exclusive = |it: &Stmt| matches!(it, Stmt::Exclusive { .. });
    let has_locks = (roots(kernel).flatten()).any(|it| any(it, &mut is_exclusive));
    let is_simple = kernel.functions.is_empty() && !has_locks;
    let has_atomics = accesses.iter().any(|it| it.kind == AccessKind::Atomic);
    let works_alone = is_simple && !has_atomics && variant.team == 1;
    // A user's block size stands, and so does one that other data is laid out for.
    let request = survey.request;
    let mut may_resize = variant.shared_bytes == 0
        && variant.block == 256
        && variant.team <= WARP
        && (request.vector, request.workers) == (None, None);
    let is_large = survey.iterations >= request.machine.threads / 8;
    let mut records = Vec::new();
    for (index, used) in request.summary.buffers.iter().enumerate() {
        if matches!(variant.buffers[index], Route::Inline(_)) {
            continue;
        }
        let buffer = BufferId(index as u32);
        let space = Space::Buffer(buffer);
        let reaches = |it: &&Access| survey.origins.of(it.address).contains(&space);
        let own: Vec<Access> = accesses.iter().filter(reaches).copied().collect();
        let can_move = is_simple
            && is_large
            && !own.is_empty()
            && own
                .iter()
                .all(|it| survey.origins.of(it.address) == [space])
            && in_prologue.uses_of(space).next().is_none();
        variant.buffers[index] = Route::Device {
            unaliased: works_alone || !used.written,
        };
        if !can_move {
            continue;
        }
        if let Some(partial) = partial(survey, variant, buffer, &own, may_resize) {
            variant.buffers[index] = Route::Partial(partial);
        } else if let Some((staged, at)) = staged(survey, variant, buffer, &own, may_resize) {
            variant.buffers[index] = Route::Staged(staged);
            records.push(at);
        }
        may_resize &= variant.shared_bytes == 0;
    }
    records
}

fn partial(
    survey: &Survey<'_>,
    variant: &mut Variant,
    buffer: BufferId,
    accesses: &[Access],
    may_resize: bool,
) -> Option<Partial> {
    let ty = accesses[0].ty;
    let is_update = |it: &Access| it.kind == AccessKind::Atomic && it.ty == ty;
    (accesses.iter().all(is_update) && ty != Scalar::Bool).then_some(())?;
    let mut ops = Vec::new();
    visit(&survey.kernel.body, &mut |statement| {
        if let Stmt::Atomic {
            op, address, old, ..
        } = *statement
            && survey.origins.of(address) == [Space::Buffer(buffer)]
        {
            ops.push(match (op, old) {
                (AtomicOp::Read | AtomicOp::Write, _) | (_, Some(_)) => None,
                (AtomicOp::Binary(BinaryOp::Sub), None) => Some(AtomicOp::Binary(BinaryOp::Add)),
                (op, None) => Some(op),
            });
        }
    });
    let op = ops[0].filter(|_| ops.iter().all(|op| *op == ops[0]))?;
    survey.request.facts.steady[buffer.index()].then_some(())?;
    let end = survey.request.facts.footprints[buffer.index()].touched.end as u64;
    let elements = end.div_ceil(ty.size() as u64).next_power_of_two();
    let bytes = elements * ty.size() as u64;
    // Each block clears and flushes every element, which the updates must outweigh.
    let flushes = elements * survey.request.machine.processors;
    let room = variant.spare_shared().saturating_sub(8 * 1024);
    (bytes <= room && flushes * 64 <= survey.request.facts.work).then_some(())?;
    let replicas = 1
        << (room.min(REPLICA_BYTES) / bytes)
            .clamp(1, WARP.into())
            .ilog2();
    if may_resize && bytes * replicas > REPLICA_BYTES / 2 {
        // Large blocks share the copies among more threads, but leave each fewer registers.
        let is_small = survey.effects(&survey.kernel.body).statements <= 64;
        variant.block *= if is_small { 4 } else { 2 };
    }
    Some(Partial {
        offset: variant.take_shared((bytes * replicas) as u32),
        elements: elements as u32,
        replicas: replicas as u32,
        ty,
        op,
    })
}

fn staged(
    survey: &Survey<'_>,
    variant: &mut Variant,
    buffer: BufferId,
    accesses: &[Access],
    may_resize: bool,
) -> Option<(Staged, Records)> {
    let is_tiled = (survey.kernel.nest.as_ref()).is_some_and(|nest| !nest.tile.is_empty());
    let word = accesses[0].ty.size() as i64;
    let is_plain = |it: &Access| it.kind != AccessKind::Atomic && it.ty.size() as i64 == word;
    let fits = variant.team == 1 && variant.block >= WARP && !is_tiled && matches!(word, 4 | 8);
    (fits && accesses.iter().all(is_plain)).then_some(())?;
    let steps_of = |offset: &Linear| -> Vec<i64> {
        let loops = survey.loops.iter();
        loops.map(|it| offset.coefficient(it.register)).collect()
    };
    let steps = steps_of(&survey.forms.of(accesses[0].address)?);
    let size = *steps.last().filter(|size| RECORD_BYTES.contains(size))?;
    let (mut start, mut end) = (i128::MAX, i128::MIN);
    for access in accesses {
        let mut within = survey.forms.of(access.address)?;
        (steps_of(&within) == steps).then_some(())?;
        within.terms.retain(|it| !survey.is_nest_counter(it.0));
        let bounds = survey.forms.bounds(&within)?;
        start = start.min(*bounds.start());
        end = end.max(bounds.end().checked_add(word.into())?);
    }
    // Records must not overlap, and all of each must be there to copy.
    let used = end.checked_sub(start)?;
    let mut span = used;
    for (&step, &trips) in steps.iter().zip(&survey.trips).rev() {
        (trips == 1 || i128::from(step) >= span).then_some(())?;
        span = span.checked_add(i128::from(step).checked_mul(i128::from(trips) - 1)?)?;
    }
    survey.request.facts.steady[buffer.index()].then_some(())?;
    let footprint = &survey.request.facts.footprints[buffer.index()];
    let covers = |range: &std::ops::Range<usize>| {
        range.start as i128 <= start && start.saturating_add(span) <= range.end as i128
    };
    let is_dense = (i128::from(size) / 2..=size.into()).contains(&used);
    (covers(&footprint.touched) && is_dense).then_some(())?;
    let mut staged = Staged {
        offset: 0,
        word: word as u32,
        words: (used / i128::from(word)) as u32,
        fetch: !covers(&footprint.overwritten) || variant.assumptions.proven.contains(&false),
        write_back: accesses.iter().any(|it| it.kind == AccessKind::Store),
    };
    let block = if may_resize { 128 } else { variant.block };
    let bytes = block * staged.pitch() * staged.word;
    (u64::from(bytes) <= variant.spare_shared()).then_some(())?;
    variant.block = block;
    staged.offset = variant.take_shared(bytes);
    let start = start as i64;
    let records = Records {
        buffer,
        start,
        steps,
    };
    Some((staged, records))
}
