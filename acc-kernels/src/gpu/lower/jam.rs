//! Runs several iterations of a body in one thread, in lockstep: unroll-and-jam.
//!
//! Their loads are then in flight together, and lie side by side to be shared or widened. What is
//! the same for all of them, an inner loop above all, is written once. What must see them in order,
//! such as the update of an accumulator, goes into a *tail* that each runs in turn.

use crate::gpu::analysis::{
    AccessKind, MemoryOp, Registers, Spaces, assigned, escapes, spread, used,
};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, truth};
use crate::typed::{
    BinaryOp, Block, BlockId, Intrinsic, LocalId, Operand, Reg, Scalar, Space, Stmt, Value,
    contains, walk, walk_mut,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::slice::from_ref;

/// A body in two parts. Running `head` and then `tail` is the same as running the body.
pub(super) struct Parts {
    pub(super) head: Block,
    pub(super) tail: Block,
    /// The registers that pass from each iteration to the next. Only `tail` names them.
    pub(super) carried: Registers,
    /// The conditions of the head's [guards](Jam::is_guard).
    pub(super) guards: Registers,
}

impl Parts {
    /// The head gets what `may_lead` allows, and does not depend on the tail or on `carried`.
    pub(super) fn new(
        (module, spaces): (&Module, &Spaces),
        body: &[Stmt],
        carried: Registers,
        may_lead: impl Fn(&Stmt) -> bool,
    ) -> Self {
        let (mut head, mut tail) = (Block::new(), Block::new());
        let (mut tail_sets, mut tail_reads) = (carried.clone(), Registers::default());
        let (mut tail_writes, mut tail_touches) = (FxHashSet::default(), FxHashSet::default());
        let (mut is_closed, mut has_atomics) = (false, false);
        for statement in body {
            if matches!(statement, Stmt::Line(_)) {
                [&mut head, &mut tail]
                    .into_iter()
                    .for_each(|it| it.push(statement.clone()));
                continue;
            }
            let (own, kernel) = (from_ref(statement), &module.kernel);
            let (sets, reads) = (assigned(own), used(own));
            let (writes, touches) = (spaces.written(kernel, own), spaces.touched(kernel, own));
            let is_atomic = contains(own, &|it| {
                matches!(it, Stmt::Atomic { .. } | Stmt::Exclusive { .. })
            });
            let is_free = [
                (&reads, &tail_sets),
                (&sets, &tail_sets),
                (&sets, &tail_reads),
            ]
            .iter()
            .all(|(own, tail)| own.is_disjoint(tail))
                && writes.is_disjoint(&tail_touches)
                && touches.is_disjoint(&tail_writes);
            if is_free && !is_closed && !(is_atomic && has_atomics) && may_lead(statement) {
                head.push(statement.clone());
                continue;
            }
            is_closed |= escapes(own) || super::faults::can_fail(own);
            has_atomics |= is_atomic;
            tail_sets.extend(sets);
            tail_reads.extend(reads);
            tail_writes.extend(writes);
            tail_touches.extend(touches);
            tail.push(statement.clone());
        }
        Self {
            guards: guards(module, spaces, &head),
            head,
            tail,
            carried,
        }
    }
}

/// The names that one iteration uses.
#[derive(Default)]
struct Names {
    registers: FxHashMap<Reg, Reg>,
    locals: FxHashMap<LocalId, LocalId>,
}

impl Names {
    fn register(&self, register: Reg) -> Reg {
        self.registers.get(&register).copied().unwrap_or(register)
    }

    fn operand(&self, operand: Operand) -> Operand {
        operand
            .register()
            .map_or(operand, |it| self.register(it).into())
    }

    fn apply(&self, statements: &[Stmt]) -> Block {
        let mut block = statements.to_vec();
        walk_mut(&mut block, &mut |statement| {
            statement
                .operands_mut()
                .into_iter()
                .for_each(|it| *it = self.operand(*it));
            statement
                .targets_mut()
                .iter_mut()
                .for_each(|it| *it = self.register(*it));
            match statement {
                Stmt::Allocate { local, .. }
                | Stmt::Assign {
                    value: Value::Address(Space::Local(local)),
                    ..
                } => *local = self.locals.get(local).copied().unwrap_or(*local),
                Stmt::For {
                    parallel: Some(parallel),
                    ..
                } => {
                    for it in &mut parallel.reductions {
                        let partials = it.accumulators.iter_mut().chain(&mut it.incoming);
                        partials.for_each(|it| *it = self.register(*it));
                        it.identity
                            .iter_mut()
                            .for_each(|it| *it = self.operand(*it));
                    }
                }
                _ => {}
            }
        });
        block
    }
}

/// Several copies of a body, with registers of their own.
pub(super) struct Jam<'a> {
    parts: &'a Parts,
    copies: Vec<Names>,
    /// The registers whose values may differ between the copies.
    varying: Registers,
}

impl<'a> Jam<'a> {
    /// Starts a copy for each item of `bindings`, which gives values to the same registers.
    pub(super) fn new(
        b: &mut Builder<'_>,
        parts: &'a Parts,
        bindings: &[Vec<(Reg, Operand)>],
    ) -> Self {
        let mut varying = assigned(&parts.tail);
        varying.extend(bindings.iter().flatten().map(|it| it.0));
        let mut locals = Vec::new();
        for part in [&parts.head, &parts.tail] {
            walk(part, &mut |statement| match statement {
                Stmt::Allocate { local, .. } if !locals.contains(local) => locals.push(*local),
                Stmt::Assign {
                    to,
                    value: Value::Address(Space::Local(local)),
                } if locals.contains(local) => _ = varying.insert(*to),
                Stmt::For { .. } => {
                    varying.extend(statement.reductions().iter().flat_map(|it| it.partials()))
                }
                _ if has_effect_each_time(statement) => {
                    varying.extend(assigned(from_ref(statement)))
                }
                _ => {}
            });
        }
        spread(&parts.head, &mut varying);
        let mut own: Vec<Reg> = assigned(&parts.head).union(&varying).copied().collect();
        own.retain(|it| !parts.carried.contains(it));
        own.sort_unstable();
        let mut copies: Vec<Names> = Vec::new();
        for binding in bindings {
            let mut names = Names::default();
            for &register in &own {
                let common = copies.first().filter(|_| !varying.contains(&register));
                let name = common.map_or_else(|| b.like(register), |it| it.register(register));
                names.registers.insert(register, name);
            }
            for &local in &locals {
                let storage = b.storage[local.index()];
                names.locals.insert(local, b.local(storage));
            }
            binding
                .iter()
                .for_each(|&(to, value)| b.set(names.register(to), value));
            copies.push(names);
        }
        Self {
            parts,
            copies,
            varying,
        }
    }

    /// The heads of all the copies, in lockstep.
    pub(super) fn head(&self, module: &mut Module) -> Block {
        self.together(module, &self.parts.head)
    }

    pub(super) fn tail(&self, copy: usize) -> Block {
        self.copies[copy].apply(&self.parts.tail)
    }

    pub(super) fn tails(&self) -> Block {
        (0..self.copies.len())
            .flat_map(|it| self.tail(it))
            .collect()
    }

    fn varies(&self, statement: &Stmt) -> bool {
        statement.reads().any(|it| self.varying.contains(&it))
    }

    /// Whether some copies may leave `block` early, and others not.
    fn parts_company(&self, block: &[Stmt], is_apart: bool, inside: &mut Vec<BlockId>) -> bool {
        block.iter().any(|statement| {
            let depth = inside.len();
            match statement {
                Stmt::Leave(id) => return is_apart && !inside.contains(id),
                Stmt::Block { id, .. } => inside.push(*id),
                _ => {}
            }
            let is_apart = is_apart || self.varies(statement);
            let parts =
                (statement.blocks().iter()).any(|it| self.parts_company(it, is_apart, inside));
            inside.truncate(depth);
            parts
        })
    }

    fn together(&self, module: &mut Module, block: &[Stmt]) -> Block {
        module.build(|b| {
            for statement in block {
                let inner = statement.blocks();
                let is_common = !self.varies(statement)
                    && !has_effect_each_time(statement)
                    && match inner.is_empty() {
                        true => statement
                            .writes()
                            .iter()
                            .all(|it| !self.varying.contains(it)),
                        false => !inner
                            .iter()
                            .any(|it| self.parts_company(it, false, &mut Vec::new())),
                    };
                match statement {
                    Stmt::Intrinsic {
                        op: op @ Intrinsic::Any { .. },
                        args,
                        results,
                    } => {
                        let votes = self.copies.iter().map(|it| it.operand(args[0]));
                        let vote = votes.reduce(|all, one| b.or(all, one));
                        let answer = b.intrinsic(Scalar::Bool, *op, vote.into_iter().collect());
                        b.set(self.copies[0].register(results[0]), answer);
                    }
                    _ if is_common => self.once(b, statement),
                    Stmt::If {
                        condition,
                        then,
                        otherwise,
                    } if self.is_guard(statement) => {
                        let (arm, is_taken) = match otherwise.is_empty() {
                            true => (then, true),
                            false => (otherwise, false),
                        };
                        let each = self
                            .copies
                            .iter()
                            .map(|it| b.eq(it.operand(*condition), truth(is_taken)));
                        let each: Vec<_> = each.collect();
                        let (all, arm) = (b.all(each), self.together(b, arm));
                        b.either(all, |b| b.extend(arm), |b| self.apart(b, statement));
                    }
                    _ => self.apart(b, statement),
                }
            }
        })
    }

    fn apart(&self, b: &mut Builder<'_>, statement: &Stmt) {
        (self.copies.iter()).for_each(|it| b.extend(it.apply(from_ref(statement))));
    }

    /// Whether it is a branch that all the copies are likely to take, around an update in place.
    /// One after another, each copy's loads would wait for the stores before them.
    fn is_guard(&self, statement: &Stmt) -> bool {
        matches!(statement, Stmt::If { condition: Operand::Reg(it), .. } if self.parts.guards.contains(it))
            && statement.blocks().iter().any(|it| it.is_empty())
            && !escapes(from_ref(statement))
    }

    fn once(&self, b: &mut Builder<'_>, statement: &Stmt) {
        let mut shell = statement.clone();
        let count = if matches!(shell, Stmt::If { .. }) {
            2
        } else {
            1
        };
        let inner: Vec<Block> = (shell
            .blocks_mut()
            .into_iter()
            .take(count)
            .map(std::mem::take))
        .collect();
        let mut shells = self.copies.iter().flat_map(|it| it.apply(from_ref(&shell)));
        let Some(mut first) = shells.next() else {
            return;
        };
        for (place, block) in first.blocks_mut().into_iter().zip(inner) {
            *place = self.together(b, &block);
        }
        if let Stmt::For {
            parallel: Some(parallel),
            ..
        } = &mut first
        {
            (parallel.reductions).extend(shells.flat_map(|it| it.reductions().to_vec()));
        }
        b.push(first);
    }
}

/// The conditions in `body` that only compare sums of counters, and guard loads and stores of one
/// array. Peeling the edges usually settles them.
fn guards(module: &Module, spaces: &Spaces, body: &[Stmt]) -> Registers {
    let (mut irregular, mut guards) = (Registers::default(), Registers::default());
    walk(body, &mut |statement| match statement {
        Stmt::Assign {
            to,
            value: Value::Binary(BinaryOp::BitAnd, ..),
        } if module.ty(*to) == Scalar::Bool => {}
        Stmt::Assign {
            to,
            value: Value::Load(_) | Value::Binary(BinaryOp::Rem | BinaryOp::BitAnd, ..),
        } => _ = irregular.insert(*to),
        Stmt::Atomic { .. } | Stmt::Call { .. } => irregular.extend(statement.writes()),
        _ => {}
    });
    spread(body, &mut irregular);
    walk(body, &mut |statement| {
        if let Stmt::If {
            condition: Operand::Reg(condition),
            ..
        } = *statement
            && !irregular.contains(&condition)
        {
            let (own, kernel) = (from_ref(statement), &module.kernel);
            let written = spaces.written(kernel, own);
            let reads_it = |it: &Stmt| {
                let load = MemoryOp::of(kernel, it).filter(|it| it.kind == AccessKind::Load);
                let space = load.and_then(|it| spaces.only(it.address));
                space.is_some_and(|it| matches!(it, Space::Buffer(_)) && written.contains(&it))
            };
            guards.extend(contains(own, &reads_it).then_some(condition));
        }
    });
    guards
}

/// Whether it must run for each copy, even with the same operands.
fn has_effect_each_time(statement: &Stmt) -> bool {
    matches!(
        statement,
        Stmt::Atomic { .. } | Stmt::Call { .. } | Stmt::Exclusive { .. } | Stmt::Allocate { .. }
    )
}
