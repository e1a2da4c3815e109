//! Makes the loads of several trips of a sequential loop together, before their work, which keeps
//! its order.
//!
//! An index that comes from data is checked among those loads. Such a check only branches: where
//! it fails nothing has been done yet, so the plain loop takes over and finds the first panic.

use super::faults::can_fail;
use super::jam::{Jam, Parts};
use crate::gpu::analysis::{
    AccessKind, Forms, MemoryOp, Registers, Spaces, assigned, carried, escapes, spread,
    total_weight,
};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, Storage, number};
use crate::typed::{Block, Counter, Operand, Reg, Space, Stmt, Value, contains, walk};
use rustc_hash::FxHashMap;

/// The most [`total_weight`] of a batch.
const MOST_WEIGHT: u64 = 4096;

/// The most bytes that a batch loads ahead, which all need registers.
const MOST_BYTES: u64 = 320;

/// Says whether it has batched any loop. The branch on `cold` is left alone.
pub(super) fn batch(module: &mut Module, size: u32, cold: Option<Reg>) -> bool {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let mut pass = Batcher {
        reads: count_reads(&module.kernel.body),
        forms,
        spaces,
        size,
        cold,
        has_changed: false,
    };
    module.rebuild(|b, body| pass.block(b, body));
    pass.has_changed
}

fn count_reads(block: &[Stmt]) -> FxHashMap<Reg, usize> {
    let mut counts = FxHashMap::default();
    walk(block, &mut |it| {
        it.reads()
            .for_each(|it| *counts.entry(it).or_default() += 1)
    });
    counts
}

struct Batcher {
    forms: Forms,
    spaces: Spaces,
    reads: FxHashMap<Reg, usize>,
    size: u32,
    cold: Option<Reg>,
    has_changed: bool,
}

impl Batcher {
    fn block(&mut self, b: &mut Builder<'_>, block: Block) {
        for mut statement in block {
            match &statement {
                Stmt::If { condition, .. } if self.cold.map(Operand::from) == Some(*condition) => {}
                Stmt::For {
                    counter,
                    body,
                    parallel: None,
                } if let Some((parts, size)) = self.plan(b, *counter, body) => {
                    self.has_changed = true;
                    write(b, (*counter, body), &parts, size);
                    continue;
                }
                _ => {
                    for inner in statement.blocks_mut() {
                        *inner = b.build(|b| self.block(b, std::mem::take(inner)));
                    }
                }
            }
            b.push(statement);
        }
    }

    fn plan(&self, module: &Module, counter: Counter, body: &Block) -> Option<(Parts, u32)> {
        let is_compound = |it: &Stmt| match it {
            Stmt::Intrinsic { op, .. } => !op.is_pure(),
            _ => matches!(
                it,
                Stmt::For { .. } | Stmt::Loop(_) | Stmt::Allocate { .. } | Stmt::Call { .. }
            ),
        };
        (!escapes(body) && !contains(body, &is_compound)).then_some(())?;
        let kernel = &module.kernel;
        let mut changing = self.spaces.written(kernel, body);
        let own_loop = (counter.register, &body[..]);
        changing.retain(|&it| {
            self.spaces
                .own_records((module, &self.forms), own_loop, it)
                .is_none()
        });
        let must_wait = |statement: &Stmt| match statement {
            Stmt::Assign {
                value: Value::Load(address),
                ..
            } => self
                .spaces
                .of(*address)
                .iter()
                .any(|it| changing.contains(it)),
            _ => matches!(
                statement,
                Stmt::Store { .. } | Stmt::Atomic { .. } | Stmt::Exclusive { .. }
            ),
        };
        let may_lead = |it: &Stmt| !contains(std::slice::from_ref(it), &must_wait);
        let mut parts = Parts::new(
            (module, &self.spaces),
            body,
            self.outliving(module, body),
            may_lead,
        );
        let bytes = self.bytes_ahead(module, counter, &parts.head);
        let room = MOST_WEIGHT / total_weight(kernel, body).max(1);
        let (room, ahead) = (room.min(self.size.into()), MOST_BYTES.checked_div(bytes)?);
        let size = match counter.trips.bits().map(|it| it as u64) {
            // With every trip written out, the compiler moves the loads as far as registers allow.
            Some(trips) if trips <= room && !can_fail(body) => {
                if trips > ahead {
                    parts = Parts::new(
                        (module, &self.spaces),
                        body,
                        self.outliving(module, body),
                        |_| false,
                    );
                }
                trips
            }
            trips => {
                1 << room
                    .min(ahead.max(2))
                    .min(trips.unwrap_or(u64::MAX))
                    .max(1)
                    .ilog2()
            }
        };
        (size > 1).then_some((parts, size as u32))
    }

    /// The bytes that each further trip loads in `head`. A window that slides has most of them.
    fn bytes_ahead(&self, module: &Module, counter: Counter, head: &Block) -> u64 {
        let is_far = |space: &Space| !matches!(space, Space::Local(it) if matches!(module.storage[it.index()], Storage::Thread(..=256)));
        let mut loads = MemoryOp::all(&module.kernel, head);
        loads.retain(|it| {
            it.kind == AccessKind::Load && self.spaces.of(it.address).iter().any(is_far)
        });
        let mut moving = Registers::from_iter([counter.register]);
        spread(head, &mut moving);
        loads.retain(|it| it.address.register().is_some_and(|it| moving.contains(&it)));
        let place = |load: &MemoryOp| {
            Some((
                self.spaces.only(load.address)?,
                self.forms.offset(load.address)?,
            ))
        };
        let places: Vec<_> = loads.iter().filter_map(place).collect();
        let is_new = |load: &&MemoryOp| {
            let next = place(load).and_then(|(space, offset)| {
                let step = offset.step(counter.register).filter(|&it| it != 0)?;
                Some((space, offset.shifted(step)))
            });
            next.is_none_or(|it| !places.contains(&it))
        };
        loads
            .iter()
            .filter(is_new)
            .map(|it| it.size().max(4) as u64)
            .sum()
    }

    /// The registers that `body` sets for a later trip, or for what follows the loop.
    fn outliving(&self, module: &Module, body: &Block) -> Registers {
        let (own, mut all) = (count_reads(body), carried(body));
        let mut accumulators: Registers = module
            .kernel
            .reductions()
            .iter()
            .flat_map(|it| it.partials())
            .collect();
        accumulators.extend(module.kernel.results.iter().map(|it| it.register));
        let is_read_outside = |it: &Reg| self.reads.get(it) != own.get(it);
        all.extend(assigned(body).into_iter().filter(|it| {
            accumulators.contains(it) || !self.forms.is_stable(*it) && is_read_outside(it)
        }));
        all
    }
}

fn write(b: &mut Builder<'_>, (counter, body): (Counter, &Block), parts: &Parts, size: u32) {
    let is_narrow = b.is_narrow(counter.trips);
    let (done, batches) = (b.variable(0, is_narrow), b.div(counter.trips, size));
    let known = counter
        .trips
        .bits()
        .map(|it| (it as u64 / u64::from(size), (it % u128::from(size)) as u32));
    b.scope(|b, plain| {
        let one_batch = |b: &mut Builder<'_>, batch: Operand, trips: u32| {
            let binding = |trip| vec![(counter.register, b.mul_add(batch, size, trip))];
            let bindings: Vec<_> = (0..trips).map(binding).collect();
            let jam = Jam::new(b, parts, &bindings);
            let head = jam.head(b);
            let head = b.rewrite(head, &mut |b, statement| match statement {
                Stmt::Check { holds, .. } => b.leave_unless(holds, plain),
                other => b.push(other),
            });
            b.extend(head);
            b.extend(jam.tails());
            let end = b.mul_add(batch, size, trips);
            b.set(done, end);
        };
        match known {
            Some((1, _)) => one_batch(b, number(0u32), size),
            _ => b.stride((0, batches, 1), |b, batch| one_batch(b, batch, size)),
        }
        if let Some((whole, rest @ 1..)) = known {
            one_batch(b, number(whole), rest);
        }
    });
    if known.is_none() || can_fail(&parts.head) {
        b.stride((done, counter.trips, 1), |b, trip| {
            b.set(counter.register, trip);
            b.extend(body.iter().cloned());
        });
    }
}
