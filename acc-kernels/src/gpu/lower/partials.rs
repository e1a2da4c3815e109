//! Privatises a small array that is only accumulated into: each block does that in shared memory.

use super::atomics::{identity, updated};
use super::faults::unsigned_bits;
use super::locals::relocate;
use crate::gpu::analysis::Spaces;
use crate::gpu::builder::Builder;
use crate::gpu::module::Module;
use crate::gpu::schedule::{Partial, Route, Schedule};
use crate::typed::{BufferId, LocalId, Operand, Scalar, Space, Stmt, Value};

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
        let private = Private {
            buffer,
            local,
            partial,
        };
        if partial.has_more {
            private.divert(module);
            all.push(private);
            continue;
        }
        relocate(module, Space::Buffer(buffer), partial.replicas, |b| {
            let (start, thread) = (b.address(Space::Local(local)), b.thread());
            let replica = b.rem(thread, partial.replicas);
            b.offset(start, replica, size.into())
        });
        all.push(private);
    }
    all
}

impl Private {
    /// Turns those updates to shared memory whose elements it has room for.
    fn divert(&self, module: &mut Module) {
        let (spaces, buffer) = (Spaces::new(&module.kernel), Space::Buffer(self.buffer));
        module.rewrite_all(&mut |b, statement| match statement {
            Stmt::Atomic { address, .. } if spaces.only(address) == Some(buffer) => {
                let start = b.address(buffer);
                let [own, start] =
                    [address, start].map(|it| b.value(Scalar::U64, Value::Bitcast(it)));
                let offset = b.sub(own, start);
                let is_near = b.lt(
                    offset,
                    self.partial.elements * self.partial.ty.size() as u32,
                );
                let (mut near, start) = (statement.clone(), b.address(Space::Local(self.local)));
                *near.operands_mut()[0] = b.offset(start, offset, 1);
                b.either(is_near, |b| b.push(near), |b| b.push(statement));
            }
            other => b.push(other),
        });
    }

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
            ..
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
