//! Where private arrays live.

use super::table::AccessTable;
use super::{Unschedulable, routes};
use crate::gpu::WARP;
use crate::gpu::analysis::{AccessKind, MemoryOp};
use crate::gpu::schedule::{Placement, Schedule};
use crate::typed::{LocalId, Space, Stmt, walk};
use std::slice::from_ref;

/// The driver reserves a kernel's stack frame for every thread that the GPU can hold, so anything
/// larger goes to the workspace, whose size is bounded.
const THREAD_BYTES: u64 = 2048;

/// Up to this size, lanes that only read a local do better with a copy each than with barriers. The
/// copies of an iteration may take as much together.
const REPLICATED_BYTES: u64 = 256;

/// Who makes a local, and who writes it.
#[derive(Clone, Copy, Default)]
struct Use {
    /// The lanes that make it together.
    lanes: Option<u32>,
    /// Not every one of those lanes makes every write.
    written_apart: bool,
}

/// Gives nothing if the schedule cannot have them, and else the most blocks that the workspace has
/// room for.
pub(super) fn place(
    table: &AccessTable<'_>,
    schedule: &mut Schedule,
) -> Result<Option<Option<u64>>, Unschedulable> {
    let kernel = &table.module.kernel;
    let mut uses = vec![Use::default(); kernel.locals.len()];
    note(table, schedule, &kernel.prologue, 1, &mut uses);
    note(
        table,
        schedule,
        &kernel.body,
        schedule.team.lanes,
        &mut uses,
    );
    let mut sized = Vec::new();
    for (local, used) in (0..).map(LocalId).zip(&uses) {
        if let Some(lanes) = used.lanes {
            let bytes = bytes_of(table, local)?;
            let is_own = !used.written_apart && bytes <= REPLICATED_BYTES;
            sized.push((bytes, local, if is_own { 1 } else { lanes }));
        }
    }
    sized.sort_unstable();
    let (mut thread_bytes, mut is_copyable) = (0, true);
    for (bytes, local, lanes) in sized {
        // Rounding lets launches with similar sizes share a variant.
        let bytes = bytes.next_multiple_of(1 << bytes.ilog2().saturating_sub(2));
        let in_block = bytes.saturating_mul((schedule.threads() / lanes).into());
        let placement = match lanes {
            1 if thread_bytes + bytes <= THREAD_BYTES => {
                thread_bytes += bytes;
                Placement::Thread(bytes)
            }
            2.. if in_block <= routes::spare_bytes(table, schedule).into() => Placement::Shared {
                bytes: bytes as u32,
                lanes,
            },
            _ => word(table, local, lanes, bytes)
                .map_or(Placement::Scratch { bytes, lanes }, |word| {
                    Placement::Interleaved { bytes, word }
                }),
        };
        is_copyable &= matches!(placement, Placement::Thread(_))
            && thread_bytes * u64::from(schedule.copies()) <= REPLICATED_BYTES;
        schedule.locals[local.index()] = Some(placement);
    }
    let mut in_frames = Vec::new();
    for function in &kernel.functions {
        walk(&function.body, &mut |statement| {
            if let Stmt::Allocate { local, .. } = statement {
                in_frames.push(*local);
            }
        });
    }
    for local in in_frames {
        schedule.locals[local.index()] = Some(Placement::Thread(bytes_of(table, local)?));
    }
    let target = table.request.target;
    let is_plain =
        schedule.staging.is_none() && !schedule.has_records() && schedule.axes.len() == 1;
    while is_plain && schedule.teams() > 1 && scratch_bytes(schedule) > target.scratch_bytes {
        schedule.axes[0].teams /= 2;
    }
    let wave = target.threads.div_ceil(schedule.threads().into());
    let blocks = target.scratch_bytes.checked_div(scratch_bytes(schedule));
    let fits = (is_copyable || schedule.copies() == 1)
        && (is_plain || schedule.axes.is_empty() || blocks != Some(0));
    Ok(fits.then_some(blocks.map(|it| it.clamp(1, wave))))
}

/// The workspace that a block takes.
fn scratch_bytes(schedule: &Schedule) -> u64 {
    let each = schedule.locals.iter().map(|placement| match *placement {
        Some(Placement::Scratch { bytes, lanes }) => {
            bytes.saturating_mul((schedule.threads() / lanes).into())
        }
        Some(Placement::Interleaved { bytes, .. }) => {
            bytes.saturating_mul(schedule.threads().max(WARP).into())
        }
        _ => 0,
    });
    each.fold(0, u64::saturating_add)
}

/// The size of every access to a thread's own `local`, if its copies can alternate word by word.
fn word(table: &AccessTable<'_>, local: LocalId, lanes: u32, bytes: u64) -> Option<u32> {
    let (kernel, space) = (&table.module.kernel, Space::Local(local));
    let accesses: Vec<MemoryOp> = kernel
        .roots()
        .flat_map(|it| table.spaces.accesses(kernel, it, space))
        .collect();
    let word = accesses.first()?.size();
    let fits = bytes * u64::from(WARP) <= table.request.target.scratch_bytes / 8;
    let is_alike = accesses
        .iter()
        .all(|it| it.size() == word && it.kind != AccessKind::Atomic);
    (lanes == 1 && fits && is_alike && routes::can_relocate(table, space)).then_some(word as u32)
}

/// A positive multiple of 16.
fn bytes_of(table: &AccessTable<'_>, local: LocalId) -> Result<u64, Unschedulable> {
    const MOST: u64 = 1 << 40;
    let known = table.request.facts.local_bytes[local.index()];
    let bytes = known.filter(|&bytes| bytes <= MOST).ok_or_else(|| {
        let local = &table.module.kernel.locals[local.index()];
        let name = (local.name.as_ref()).map_or("this array".to_owned(), |it| format!("`{it}`"));
        Unschedulable {
            location: local.location,
            reason: match known {
                Some(bytes) => format!("{name} needs {bytes} bytes in each iteration"),
                None => format!("the size of {name} is not known before the launch"),
            },
        }
    })?;
    Ok(bytes.max(1).next_multiple_of(16))
}

/// `lanes` run `block` together.
fn note(
    table: &AccessTable<'_>,
    schedule: &Schedule,
    block: &[Stmt],
    lanes: u32,
    uses: &mut [Use],
) {
    let kernel = &table.module.kernel;
    for statement in block {
        let (mut inner_lanes, mut apart) = (lanes, Vec::new());
        match statement {
            Stmt::Allocate { local, .. } => uses[local.index()].lanes = Some(lanes),
            Stmt::For {
                parallel: Some(parallel),
                ..
            } => {
                inner_lanes = if parallel.levels.worker {
                    schedule.team.worker_lanes
                } else {
                    1
                };
            }
            Stmt::Store { address, .. } => match table.spaces.of(*address) {
                [Space::Local(local)] if uses[local.index()].lanes == Some(lanes) => {}
                spaces => apart.extend(spaces),
            },
            Stmt::Atomic { .. } | Stmt::Exclusive { .. } | Stmt::Call { .. } => {
                apart.extend(table.spaces.written(kernel, from_ref(statement)));
            }
            _ => {}
        }
        for space in apart {
            if let Space::Local(local) = space {
                uses[local.index()].written_apart = true;
            }
        }
        (statement.blocks().into_iter())
            .for_each(|it| note(table, schedule, it, inner_lanes, uses));
    }
}
