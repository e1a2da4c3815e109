//! Puts private arrays where the schedule wants them.

use super::atomics::updated;
use crate::gpu::WARP;
use crate::gpu::analysis::Spaces;
use crate::gpu::builder::Builder;
use crate::gpu::module::{Input, Module, Storage};
use crate::gpu::schedule::{Placement, Schedule};
use crate::typed::{Intrinsic, LocalId, Operand, Scalar, Space, Stmt, Value};
use rustc_hash::FxHashSet;

/// Gives the spaces that several lanes have in common.
pub(super) fn place(module: &mut Module, schedule: &Schedule) -> FxHashSet<Space> {
    let mut common = FxHashSet::default();
    for (local, placement) in (0..).map(LocalId).zip(&schedule.locals) {
        let (lanes, factor) = match *placement {
            None => continue,
            Some(Placement::Thread(bytes)) => {
                module.storage[local.index()] = Storage::Thread(bytes);
                continue;
            }
            Some(Placement::Shared { lanes, .. } | Placement::Scratch { lanes, .. }) => (lanes, 1),
            Some(Placement::Interleaved { .. }) => (1, WARP),
        };
        module.storage[local.index()] = Storage::Workspace;
        let new = Space::Local(LocalId(module.storage.len() as u32));
        common.extend((lanes > 1).then_some(new));
        relocate(module, Space::Local(local), factor, |b| {
            own_copy(b, placement.unwrap_or(Placement::Thread(0)))
        });
    }
    plain_updates(module);
    common
}

/// The address of this thread's copy, in a new array.
fn own_copy(b: &mut Builder<'_>, placement: Placement) -> Operand {
    let (thread, threads) = (b.thread(), b.threads);
    let (bytes, lanes) = match placement {
        Placement::Shared { bytes, lanes } => {
            let (array, team) = (
                b.shared_array(bytes * (threads / lanes)),
                b.div(thread, lanes),
            );
            return b.offset(array, team, bytes.into());
        }
        Placement::Scratch { bytes, lanes } => (bytes, lanes),
        Placement::Interleaved { bytes, .. } | Placement::Thread(bytes) => {
            (bytes * u64::from(WARP), WARP)
        }
    };
    let in_block = bytes * u64::from(threads.div_ceil(lanes));
    let (all, block, team) = (
        b.blocks.times(in_block),
        b.input(Input::Block),
        b.div(thread, lanes),
    );
    let array = b.workspace_array(all);
    let start = b.offset(array, block, in_block);
    let start = b.offset(start, team, bytes);
    match placement {
        Placement::Interleaved { word, .. } => {
            let lane = b.rem(thread, WARP);
            b.offset(start, lane, word.into())
        }
        _ => start,
    }
}

/// Moves `space` to the address that `start` gives, with its words `factor` times as far apart.
pub(super) fn relocate(
    module: &mut Module,
    space: Space,
    factor: u32,
    start: impl FnOnce(&mut Builder<'_>) -> Operand,
) {
    let spaces = Spaces::new(&module.kernel);
    let pointer = module.register(Scalar::Pointer);
    module.rewrite_all(&mut |b, mut statement| {
        match &mut statement {
            Stmt::Allocate { local, .. } if Space::Local(*local) == space => return,
            Stmt::Assign { value, .. } => match value {
                Value::Address(own) if *own == space => *value = Value::Copy(pointer.into()),
                Value::Offset { base, stride, .. } if spaces.only(*base) == Some(space) => {
                    *stride = stride.wrapping_mul(factor.into());
                }
                _ => {}
            },
            _ => {}
        }
        b.push(statement);
    });
    let setup = module.build(|b| {
        let start = start(b);
        b.set(pointer, start);
    });
    module.kernel.prologue.splice(..0, setup);
}

/// The atomic instructions cannot reach a thread's own stack, where nothing needs them.
pub(super) fn plain_updates(module: &mut Module) {
    let spaces = Spaces::new(&module.kernel);
    module.rewrite_all(&mut |b, statement| {
        let Stmt::Atomic { op, address, operand, old, .. } = statement else {
            return b.push(statement);
        };
        let is_on_stack = |it: &&Space| matches!(it, Space::Local(it) if matches!(b.storage[it.index()], Storage::Thread(_)));
        let on_stack = spaces.of(address).iter().filter(is_on_stack).count();
        let plain = |b: &mut Builder<'_>| {
            let before = b.load(b.ty(operand), address);
            let after = updated(b, op, before, operand);
            b.store(address, after);
            old.into_iter().for_each(|it| b.set(it, before));
        };
        if on_stack == 0 {
            b.push(statement);
        } else if on_stack == spaces.of(address).len() {
            plain(b);
        } else {
            let is_own = b.intrinsic(Scalar::Bool, Intrinsic::IsOnStack, vec![address]);
            b.either(is_own, plain, |b| b.push(statement));
        }
    });
}
