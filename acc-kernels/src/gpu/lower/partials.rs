//! Privatises a small array that is only accumulated into: each block does that in shared memory.

use super::atomics::{identity, updated};
use super::faults::unsigned_bits;
use super::locals::relocate;
use crate::gpu::builder::Builder;
use crate::gpu::module::Module;
use crate::gpu::schedule::{Partial, Route, Schedule};
use crate::typed::{BufferId, LocalId, Operand, Space, Stmt};

/// A buffer, and a block's partial results for it.
pub(super) struct Private {
    buffer: BufferId,
    local: LocalId,
    partial: Partial,
}

pub(super) fn privatise(module: &mut Module, schedule: &Schedule) -> Vec<Private> {
    let mut all = Vec::new();
    for (buffer, route) in (0..).map(BufferId).zip(&schedule.routes) {
        let Route::Partial(partial) = *route else {
            continue;
        };
        let size = partial.ty.size() as u32;
        let storage = module.shared(partial.elements * partial.replicas * size);
        let local = module.local(storage);
        relocate(module, Space::Buffer(buffer), partial.replicas, |b| {
            let (start, thread) = (b.address(Space::Local(local)), b.thread());
            let replica = b.rem(thread, partial.replicas);
            b.offset(start, replica, size.into())
        });
        all.push(Private {
            buffer,
            local,
            partial,
        });
    }
    all
}

impl Private {
    fn each(&self, b: &mut Builder<'_>, count: u32, body: impl FnOnce(&mut Builder<'_>, Operand)) {
        let (thread, threads) = (b.thread(), b.threads);
        b.stride((thread, count, threads), body);
    }

    fn element(&self, b: &mut Builder<'_>, space: Space, index: Operand) -> Operand {
        let start = b.address(space);
        b.offset(start, index, self.partial.ty.size() as u64)
    }
}

fn meet(b: &mut Builder<'_>, all: &[Private]) {
    if !all.is_empty() {
        b.barrier(b.threads);
    }
}

pub(super) fn clear(b: &mut Builder<'_>, all: &[Private]) {
    for it in all {
        it.each(b, it.partial.elements * it.partial.replicas, |b, index| {
            let address = it.element(b, Space::Local(it.local), index);
            b.store(address, identity(it.partial.op, it.partial.ty));
        });
    }
    meet(b, all);
}

/// An element that no iteration updated is not touched, and so need not exist.
pub(super) fn flush(b: &mut Builder<'_>, all: &[Private]) {
    meet(b, all);
    for it in all {
        let Partial {
            elements,
            replicas,
            ty,
            op,
        } = it.partial;
        it.each(b, elements, |b, element| {
            let total = b.variable(identity(op, ty), false);
            b.each(replicas, |b, turn| {
                // Neighbouring threads start in different banks.
                let replica = b.add(turn, element);
                let replica = b.rem(replica, replicas);
                let index = b.mul_add(element, replicas, replica);
                let address = it.element(b, Space::Local(it.local), index);
                let one = b.load(ty, address);
                let sum = updated(b, op, total.into(), one);
                b.set(total, sum);
            });
            let [bits, nothing] = [total.into(), identity(op, ty)].map(|it| unsigned_bits(b, it));
            let has_changed = b.ne(bits, nothing);
            b.when(has_changed, |b| {
                let address = it.element(b, Space::Buffer(it.buffer), element);
                b.push(Stmt::Atomic {
                    op,
                    address,
                    operand: total.into(),
                    old: None,
                    reduces: true,
                });
            });
        });
    }
}
