//! `#[acc::atomic]`, and the updates of array reductions.

use super::expr::scalar_type;
use super::layout::{size, zeroed};
use super::number::Num;
use super::value::{Home, Memory, Place, Sort, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, Atomic, Yields};
use crate::typed::{AtomicOp, BinaryOp, Stmt, Ty};

/// The widest value that hardware updates in one step.
const MOST_ATOMIC_BYTES: usize = 8;

/// What an update makes of the old value `x` and the operand `e`.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    /// Hardware has it, and it cannot panic.
    Native(AtomicOp),
    /// The operator `x op e`.
    Operator(BinaryOp),
    /// The operator `e op x`.
    Reversed(BinaryOp),
}

impl From<ir::AtomicOp> for Update {
    fn from(op: ir::AtomicOp) -> Self {
        use ir::AtomicOp::*;
        let native = |op| Self::Native(AtomicOp::Binary(op));
        match op {
            Read => Self::Native(AtomicOp::Read),
            Write => Self::Native(AtomicOp::Write),
            Raise => Self::Native(AtomicOp::Raise),
            Lower => Self::Native(AtomicOp::Lower),
            Max => native(BinaryOp::Max),
            Min => native(BinaryOp::Min),
            BitAnd => native(BinaryOp::BitAnd),
            BitOr => native(BinaryOp::BitOr),
            BitXor => native(BinaryOp::BitXor),
            WrappingAdd => native(BinaryOp::Add),
            WrappingSub => native(BinaryOp::Sub),
            WrappingMul => native(BinaryOp::Mul),
            Add => Self::Operator(BinaryOp::Add),
            Sub => Self::Operator(BinaryOp::Sub),
            Mul => Self::Operator(BinaryOp::Mul),
            Div => Self::Operator(BinaryOp::Div),
            Rem => Self::Operator(BinaryOp::Rem),
            Shl => Self::Operator(BinaryOp::Shl),
            Shr => Self::Operator(BinaryOp::Shr),
            SubFrom => Self::Reversed(BinaryOp::Sub),
            DivInto => Self::Reversed(BinaryOp::Div),
        }
    }
}

impl<'p> Evaluator<'p> {
    pub fn atomic_expr(&self, atomic: &'p Atomic) -> Eval<Val> {
        let operand = self.plain(self.eval_optional(atomic.operand.as_ref())?)?;
        let place = self.target(&self.place(&atomic.place, true)?)?.place;
        let update = Update::from(atomic.op);
        let is_shared = match &place {
            Place::Cell(id, _) => self.cell(*id).level.parallel < self.parallel_depth.get(),
            Place::Memory(Memory {
                home: Home::Private(depth),
                ..
            }) => *depth < self.parallel_depth.get(),
            _ => self.parallel_depth.get() > 0,
        };
        if is_shared && atomic.reduces {
            return self
                .reduce_element(&self.memory_of(&place)?, update, operand, atomic)
                .map(|()| Val::UNIT);
        }
        let old = match is_shared {
            true => self.exchange(&self.memory_of(&place)?, update, &operand, atomic)?,
            false => self.read(&place)?,
        };
        // For a shared place this repeats the arithmetic, for its value and its panics.
        let new = self.updated(update, old.clone(), operand)?;
        if !is_shared && atomic.op != ir::AtomicOp::Read {
            self.write(&place, &new)?;
        }
        Ok(match atomic.yields {
            Yields::Nothing => Val::UNIT,
            Yields::Old => old,
            Yields::New => new,
        })
    }

    fn updated(&self, update: Update, old: Val, operand: Val) -> Eval<Val> {
        let replace_if = |op| {
            let holds = self.compare(op, operand.clone(), old.clone())?;
            self.choose(holds, operand.clone(), old.clone())
        };
        match update {
            Update::Native(AtomicOp::Read) => Ok(old),
            Update::Native(AtomicOp::Write) => Ok(operand),
            Update::Native(AtomicOp::Raise) => replace_if(ir::BinaryOp::Gt),
            Update::Native(AtomicOp::Lower) => replace_if(ir::BinaryOp::Lt),
            Update::Native(AtomicOp::Binary(op)) => match (old, operand) {
                (Val::Scalar(old), Val::Scalar(operand)) => {
                    Ok(self.binary(op, old, operand).into())
                }
                _ => self.unexpected(),
            },
            Update::Operator(op) => self.arithmetic(op, old, operand),
            Update::Reversed(op) => self.arithmetic(op, operand, old),
        }
    }

    /// As [`Self::updated`], but with some defined value wherever that would panic.
    fn updated_quietly(&self, update: Update, old: Val, operand: Val) -> Eval<Val> {
        let (op, left, right) = match (update, &old, &operand) {
            (Update::Operator(op), Val::Scalar(left), Val::Scalar(right))
            | (Update::Reversed(op), Val::Scalar(right), Val::Scalar(left))
                if left.ty.is_integer() =>
            {
                (op, *left, *right)
            }
            _ => return self.updated(update, old, operand),
        };
        Ok(Val::Scalar(match op {
            BinaryOp::Shl | BinaryOp::Shr => self.wrapping_shift(op, left, right),
            BinaryOp::Div | BinaryOp::Rem => self.binary(op, left, self.safe_divisor(left, right)),
            _ => self.binary(op, left, right),
        }))
    }

    /// The hardware operations, one for each scalar of `memory`, that make up `update`.
    fn native_steps(
        &self,
        memory: &Memory,
        update: Update,
        operand: &Val,
    ) -> Eval<Option<Vec<Step>>> {
        let op = match update {
            Update::Native(op) => op,
            Update::Operator(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)) => {
                AtomicOp::Binary(op)
            }
            _ => return Ok(None),
        };
        let step = |memory: &Memory, operand: Num| {
            let fits = operand.ty.size() <= MOST_ATOMIC_BYTES;
            fits.then_some(Step {
                op,
                address: memory.address,
                operand,
            })
        };
        Ok(match (scalar_type(&memory.ty), operand) {
            (Some(_), Val::Scalar(operand) | Val::Enum(operand, _)) => {
                step(memory, *operand).map(|step| vec![step])
            }
            (Some(ty), _) => step(memory, Num::of(ty, 0)).map(|step| vec![step]),
            // Sums of complex numbers go part by part.
            (None, Val::Scalar(_) | Val::Compound(Sort::Complex, _))
                if matches!(op, AtomicOp::Binary(BinaryOp::Add | BinaryOp::Sub)) =>
            {
                let parts = operand.leaves().into_iter().enumerate();
                let steps =
                    parts.map(|(child, part)| Ok(step(&self.memory_child(memory, child)?, part)));
                steps.collect::<Eval<_>>()?
            }
            _ => None,
        })
    }

    fn push_step(&self, step: Step, old: Option<Num>, reduces: bool) {
        self.push(Stmt::Atomic {
            op: step.op,
            address: step.address.operand,
            operand: step.operand.operand,
            old: old.and_then(Num::register),
            reduces,
        });
    }

    /// Whether a reduction's update is checked, which takes the old value of the real element.
    fn may_overflow(&self, memory: &Memory, update: Update) -> bool {
        matches!(update, Update::Operator(_))
            && matches!(memory.ty, Ty::Scalar(ty) if ty.is_integer())
            && self.overflow_checks()
            && memory.home != (Home::Reduced { wraps: true })
    }

    fn reduce_element(
        &self,
        memory: &Memory,
        update: Update,
        operand: Val,
        atomic: &Atomic,
    ) -> Eval<()> {
        self.expect_writable(memory)?;
        let may_overflow = self.may_overflow(memory, update);
        match self
            .native_steps(memory, update, &operand)?
            .filter(|_| !may_overflow)
        {
            Some(steps) => {
                steps
                    .into_iter()
                    .for_each(|step| self.push_step(step, None, true));
            }
            None => {
                let old = self.exchange(memory, update, &operand, atomic)?;
                if may_overflow {
                    self.updated(update, old, operand)?;
                }
            }
        }
        Ok(())
    }

    /// Updates `memory` indivisibly, and gives its old value.
    fn exchange(
        &self,
        memory: &Memory,
        update: Update,
        operand: &Val,
        atomic: &Atomic,
    ) -> Eval<Val> {
        let is_read = update == Update::Native(AtomicOp::Read);
        if !is_read {
            self.expect_writable(memory)?;
        }
        let is_one_scalar = scalar_type(&memory.ty).is_some();
        if let Some(steps) = self.native_steps(memory, update, operand)?
            && (is_one_scalar || atomic.yields == Yields::Nothing)
            && let Some(shape) = zeroed(&memory.ty)
        {
            let mut steps = steps.into_iter();
            return Ok(shape.map_leaves(|zero| match steps.next() {
                Some(step) => {
                    let old = self.fresh(zero.ty, None);
                    self.push_step(step, Some(old), atomic.reduces);
                    old
                }
                None => zero,
            }));
        }
        let (body, old) = self.block(|| {
            let old = self.load(memory)?;
            if !is_read {
                self.store(
                    memory,
                    &self.updated_quietly(update, old.clone(), operand.clone())?,
                )?;
            }
            Ok(old)
        })?;
        let is_straight = |stmt: &Stmt| {
            matches!(
                stmt,
                Stmt::Line(_) | Stmt::Assign { .. } | Stmt::Store { .. }
            )
        };
        let Some(old) = old.filter(|_| body.iter().all(is_straight)) else {
            return self.refuse("a value of this type cannot be updated atomically");
        };
        let (address, bytes) = (memory.address.operand, size(&memory.ty));
        self.push(Stmt::Exclusive {
            address,
            bytes,
            reduces: atomic.reduces,
            body,
        });
        Ok(old)
    }
}

/// One hardware operation.
#[derive(Clone, Copy)]
struct Step {
    op: AtomicOp,
    address: Num,
    operand: Num,
}
