//! What every scheduling decision needs to know about a kernel.

use super::Request;
use super::linear::{Forms, Linear};
use crate::facts::effects::{Effects, children, operands, visit};
use crate::facts::origins::Origins;
use crate::typed::{Block, Counter, Kernel, Operand, Reduction, Reg, Scalar, Space, Stmt, Value};
use rustc_hash::FxHashSet;

pub(super) struct Survey<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) kernel: &'a Kernel,
    pub(super) origins: Origins,
    pub(super) forms: Forms,
    /// The nest's loops, outermost first.
    pub(super) loops: &'a [Counter],
    /// Their trip counts.
    pub(super) trips: Vec<u64>,
    pub(super) iterations: u64,
    pub(super) reductions: &'a [Reduction],
}

/// A load, a store or an atomic.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) address: Operand,
    pub(super) ty: Scalar,
    pub(super) kind: AccessKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Load,
    Store,
    Atomic,
}

impl<'a> Survey<'a> {
    pub(super) fn new(request: &'a Request<'a>) -> Self {
        let kernel = request.kernel;
        let forms = Forms::new(request);
        let nest = kernel.nest.as_ref();
        let loops = nest.map_or(&[][..], |nest| &nest.loops);
        let trips = loops.iter().map(|counter| {
            let trips = forms.of(counter.trips).and_then(|form| form.as_constant());
            trips.expect("a nest's trip counts are steering parameters") as u64
        });
        let trips: Vec<u64> = trips.collect();
        Self {
            request,
            kernel,
            origins: Origins::new(kernel),
            forms,
            loops,
            iterations: trips.iter().fold(1, |all, &one| all.saturating_mul(one)),
            trips,
            reductions: nest.map_or(&[], |nest| &nest.parallel.reductions),
        }
    }

    pub(super) fn effects(&self, block: &Block) -> Effects {
        Effects::of(self.kernel, &self.origins, block)
    }

    /// The access that `statement` itself makes.
    pub(super) fn access(&self, statement: &Stmt) -> Option<Access> {
        let (address, value, kind) = match *statement {
            Stmt::Assign {
                to,
                value: Value::Load(address),
            } => (address, Operand::Reg(to), AccessKind::Load),
            Stmt::Store { address, value } => (address, value, AccessKind::Store),
            Stmt::Atomic {
                address, operand, ..
            } => (address, operand, AccessKind::Atomic),
            _ => return None,
        };
        let ty = type_of(self.kernel, value);
        Some(Access { address, ty, kind })
    }

    /// The accesses in `block`, at any depth.
    pub(super) fn accesses(&self, block: &Block) -> Vec<Access> {
        let mut accesses = Vec::new();
        visit(block, &mut |it| accesses.extend(self.access(it)));
        accesses
    }

    /// The buffer that `access` is sure to be in, and its offset there.
    pub(super) fn in_buffer(&self, access: Access) -> Option<(usize, Linear)> {
        match *self.origins.of(access.address) {
            [Space::Buffer(buffer)] => Some((buffer.index(), self.forms.of(access.address)?)),
            _ => None,
        }
    }

    /// How far `offset` moves from each iteration of the nest to the next, if that is constant.
    pub(super) fn flat_step(&self, offset: &Linear) -> Option<i64> {
        let moving = self.loops.iter().zip(&self.trips).rev();
        let mut moving = moving.filter(|&(_, &trips)| trips > 1).peekable();
        let step = offset.coefficient(moving.peek()?.0.register);
        let mut expected = step;
        for (counter, &trips) in moving {
            if offset.coefficient(counter.register) != expected {
                return None;
            }
            expected = expected.wrapping_mul(trips as i64);
        }
        Some(step)
    }

    pub(super) fn is_nest_counter(&self, register: Reg) -> bool {
        self.loops.iter().any(|it| it.register == register)
    }
}

pub(crate) fn type_of(kernel: &Kernel, operand: Operand) -> Scalar {
    match operand {
        Operand::Reg(register) => kernel.registers[register.index()].ty,
        Operand::Constant(constant) => constant.ty,
    }
}

/// The registers among `operands`.
pub(crate) fn registers(operands: impl IntoIterator<Item = Operand>) -> impl Iterator<Item = Reg> {
    operands.into_iter().filter_map(|operand| match operand {
        Operand::Reg(register) => Some(register),
        Operand::Constant(_) => None,
    })
}

/// The registers that `statement` itself reads.
pub(crate) fn reads(statement: &Stmt) -> impl Iterator<Item = Reg> {
    registers(match statement {
        Stmt::Line(_) | Stmt::Block { .. } | Stmt::Leave(_) | Stmt::Loop(_) => Vec::new(),
        Stmt::Assign { value, .. } => operands(value),
        Stmt::Store { address, value } => vec![*address, *value],
        Stmt::Allocate { bytes, .. } => vec![*bytes],
        Stmt::Check { holds, values, .. } => [&[*holds], &values[..]].concat(),
        Stmt::If { condition, .. } => vec![*condition],
        Stmt::For { counter, .. } => vec![counter.trips],
        Stmt::Atomic {
            address, operand, ..
        } => vec![*address, *operand],
        Stmt::Exclusive { address, .. } => vec![*address],
        Stmt::Call { args, .. } | Stmt::Intrinsic { args, .. } => args.clone(),
    })
}

/// The registers that `statement` itself sets.
pub(crate) fn writes(statement: &Stmt) -> Vec<Reg> {
    match statement {
        Stmt::Assign { to, .. } => vec![*to],
        Stmt::Atomic { old, .. } => old.iter().copied().collect(),
        Stmt::Call { results, .. } => results.clone(),
        Stmt::For {
            counter, parallel, ..
        } => {
            let reductions = parallel.iter().flat_map(|it| &it.reductions);
            let partials = reductions.flat_map(|it| it.accumulators.iter().chain(&it.incoming));
            partials.copied().chain([counter.register]).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `test` holds for `statement` or any inside it.
pub(crate) fn any(statement: &Stmt, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
    let mut inner = children(statement).into_iter().flatten();
    test(statement) || inner.any(|statement| any(statement, test))
}

/// Adds to `marked` every register of `block` whose value can depend on one that is in it, by
/// computation or by a branch.
pub(super) fn spread(block: &Block, marked: &mut FxHashSet<Reg>) {
    fn pass(block: &Block, controlled: bool, marked: &mut FxHashSet<Reg>) {
        for statement in block {
            let depends = controlled || reads(statement).any(|it| marked.contains(&it));
            if depends {
                marked.extend(writes(statement));
            }
            for child in children(statement) {
                pass(child, depends, marked);
            }
        }
    }
    let mut before = 0;
    while marked.len() > before {
        before = marked.len();
        pass(block, false, marked);
    }
}
