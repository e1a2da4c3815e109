//! Where private arrays live.

use super::survey::{AccessKind, Survey};
use super::{Placement, Unschedulable, Variant};
use crate::facts::effects::{children, visit};
use crate::typed::{Block, LocalId, Space, Stmt};

/// The driver reserves a kernel's stack frame for every thread that the GPU can hold, so anything
/// larger goes to the workspace, whose size is bounded.
const THREAD_BYTES: u64 = 2048;

/// Up to this size, lanes that only read a local do better with a copy each than with barriers.
const REPLICATED_BYTES: u64 = 256;

/// A local in the workspace.
pub(super) struct Scratch {
    pub(super) local: LocalId,
    pub(super) pitch: u64,
    pub(super) lanes: u32,
}

/// Who makes a local, and who writes it.
#[derive(Clone, Copy, Default)]
struct Use {
    /// The lanes that make it together.
    lanes: Option<u32>,
    /// Not every one of those lanes makes every write.
    written_apart: bool,
}

pub(super) fn place(
    survey: &Survey<'_>,
    variant: &mut Variant,
) -> Result<Vec<Scratch>, Unschedulable> {
    let kernel = survey.kernel;
    let mut uses = vec![Use::default(); kernel.locals.len()];
    note(survey, variant, &kernel.prologue, 1, &mut uses);
    note(survey, variant, &kernel.body, variant.team, &mut uses);
    let mut sized = Vec::new();
    for (local, used) in (0..).map(LocalId).zip(&uses) {
        if let Some(lanes) = used.lanes {
            let bytes = bytes_of(survey, local)?;
            let is_own = !used.written_apart && bytes <= REPLICATED_BYTES;
            sized.push((bytes, local, if is_own { 1 } else { lanes }));
        }
    }
    sized.sort_unstable();
    let (mut thread_bytes, mut scratch) = (0, Vec::new());
    for (bytes, local, lanes) in sized {
        // Rounding lets launches with similar sizes share a variant.
        let rounded = bytes.next_multiple_of(1 << bytes.ilog2().saturating_sub(2));
        let in_block = rounded.saturating_mul((variant.block / lanes).into());
        variant.locals[local.index()] = Some(match lanes {
            1 if thread_bytes + rounded <= THREAD_BYTES => {
                thread_bytes += rounded;
                Placement::Thread(rounded)
            }
            2.. if in_block <= variant.spare_shared() => Placement::Shared {
                offset: variant.take_shared(in_block as u32),
                pitch: rounded as u32,
                lanes,
            },
            _ => {
                scratch.push(Scratch {
                    local,
                    pitch: bytes,
                    lanes,
                });
                Placement::Scratch { lanes }
            }
        });
    }
    let mut in_frames = Vec::new();
    for function in &kernel.functions {
        visit(&function.body, &mut |statement| {
            if let Stmt::Allocate { local, .. } = statement {
                in_frames.push(*local);
            }
        });
    }
    for local in in_frames {
        variant.locals[local.index()] = Some(Placement::Thread(bytes_of(survey, local)?));
    }
    let budget = survey.request.machine.scratch_bytes;
    while variant.block > variant.team && bytes_per_block(&scratch, variant.block) > budget {
        variant.block /= 2;
    }
    Ok(scratch)
}

pub(super) fn bytes_per_block(scratch: &[Scratch], block: u32) -> u64 {
    let each = scratch.iter();
    each.map(|it| it.pitch.saturating_mul((block / it.lanes).into()))
        .fold(0, u64::saturating_add)
}

/// A positive multiple of 16.
fn bytes_of(survey: &Survey<'_>, local: LocalId) -> Result<u64, Unschedulable> {
    const MOST: u64 = 1 << 40;
    let known = survey.request.facts.local_bytes[local.index()];
    let bytes = known.filter(|&bytes| bytes <= MOST).ok_or_else(|| {
        let local = &survey.kernel.locals[local.index()];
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
fn note(survey: &Survey<'_>, variant: &Variant, block: &Block, lanes: u32, uses: &mut [Use]) {
    for statement in block {
        let mut inner_lanes = lanes;
        let mut apart = Vec::new();
        match statement {
            Stmt::Allocate { local, .. } => uses[local.index()].lanes = Some(lanes),
            Stmt::For { counter, .. } => {
                let shared = variant.shared_loop(counter.register);
                inner_lanes = shared.map_or(lanes, |shared| shared.lanes);
            }
            Stmt::Exclusive { address, .. } => apart.extend(survey.origins.of(*address)),
            Stmt::Call { function, .. } => {
                let body = &survey.kernel.functions[function.index()].body;
                apart.extend(survey.effects(body).written());
            }
            _ => {}
        }
        if let Some(access) = survey.access(statement) {
            match (access.kind, survey.origins.of(access.address)) {
                (AccessKind::Load, _) => {}
                (AccessKind::Store, [Space::Local(local)])
                    if uses[local.index()].lanes == Some(lanes) => {}
                (_, spaces) => apart.extend(spaces),
            }
        }
        for space in apart {
            if let Space::Local(local) = space {
                uses[local.index()].written_apart = true;
            }
        }
        for child in children(statement) {
            note(survey, variant, child, inner_lanes, uses);
        }
    }
}
