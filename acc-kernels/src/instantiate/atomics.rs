//! `#[acc::atomic]`, and the updates of array reductions.

use super::expr::scalar_type;
use super::layout::{size, zeroed};
use super::number::Num;
use super::reductions::Partial;
use super::value::{Home, Memory, Place, Val};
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
    /// This, unless `e` is a NaN, which replaces `x`.
    OrNan(AtomicOp),
    /// Only the user's operator says.
    Merge,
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
            ShlOf => Self::Reversed(BinaryOp::Shl),
            ShrOf => Self::Reversed(BinaryOp::Shr),
            RaiseOrNan => Self::OrNan(AtomicOp::Raise),
            LowerOrNan => Self::OrNan(AtomicOp::Lower),
            Merge | Push => Self::Merge,
        }
    }
}

impl<'p> Evaluator<'p> {
    pub fn atomic_expr(&self, atomic: &'p Atomic) -> Eval<Val> {
        let written = self.eval_optional(atomic.operand.as_ref())?;
        if atomic.op == ir::AtomicOp::Push {
            return self.push_expr(atomic, &written);
        }
        let operand = self.plain(written.clone())?;
        let place = self.target(&self.place(&atomic.place, true)?)?.place;
        let is_number = match &place {
            Place::Cell(id, path) => self.inspect(*id, path, |it| matches!(it, Val::Scalar(_)))?,
            Place::Memory(memory) => matches!(memory.ty, Ty::Scalar(_)),
            Place::View(_) => false,
        };
        let operator = self.own_operator(atomic, is_number && matches!(operand, Val::Scalar(_)))?;
        let update = Update::from(atomic.op);
        let updated = |old| match &operator {
            Some(operator) => self.apply_operator(operator, old, written.clone()),
            None => self.updated(update, old, operand.clone()),
        };
        let old = if self.is_shared(&place) {
            let memory = self.memory_of(&place)?;
            let old = match &operator {
                Some(operator) => self.exchange_by(&memory, operator, written.clone(), atomic)?,
                None if atomic.reduces => {
                    self.reduce_element(&memory, update, operand.clone(), atomic)?;
                    None
                }
                None => Some(self.exchange(&memory, update, &operand, atomic)?),
            };
            let Some(old) = old else { return Ok(Val::UNIT) };
            old
        } else {
            let mut accumulator = place.clone();
            if let Some(Partial::Running(total)) = self.partial_at(&place) {
                self.write(&place, &updated(self.read(&place)?)?)?;
                accumulator = Place::Cell(total, Vec::new());
            }
            if let (Some(Partial::Seeded(seed)), Some(operator)) =
                (self.partial_at(&accumulator), &atomic.operator)
            {
                self.update_seeded(&accumulator, &seed, self.eval(operator)?, written)?;
                return Ok(Val::UNIT);
            }
            let old = self.read(&accumulator)?;
            let new = updated(old.clone())?;
            if atomic.op != ir::AtomicOp::Read {
                self.write(&accumulator, &new)?;
            }
            return Ok(yielded(atomic.yields, old, new));
        };
        // This repeats the arithmetic, for its value and its panics.
        let new = updated(old.clone())?;
        Ok(yielded(atomic.yields, old, new))
    }

    /// Whether other iterations can reach `place`.
    fn is_shared(&self, place: &Place) -> bool {
        let made_in = match place {
            Place::Cell(id, _) => self.cell(*id).level.parallel,
            Place::Memory(Memory {
                home: Home::Private(depth),
                ..
            }) => *depth,
            _ => 0,
        };
        made_in < self.parallel_depth.get()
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
            Update::OrNan(op) => {
                let is_nan = self.holds_nan(&operand)?;
                let contested = self.updated(Update::Native(op), old, operand.clone())?;
                self.choose(is_nan, operand, contested)
            }
            Update::Merge => self.unexpected(),
        }
    }

    pub fn holds_nan(&self, value: &Val) -> Eval<Num> {
        let value = self.scalar(value.clone())?;
        Ok(self.ne(value, value))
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

    /// The hardware operation that does `update` to `memory`, if there is one.
    fn native_step(&self, memory: &Memory, update: Update, operand: &Val) -> Option<Step> {
        let op = match update {
            Update::Native(op) => op,
            Update::Operator(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)) => {
                AtomicOp::Binary(op)
            }
            _ => return None,
        };
        let operand = match (scalar_type(&memory.ty)?, operand) {
            (_, Val::Scalar(operand) | Val::Enum(operand, _)) => *operand,
            (ty, _) => Num::of(ty, 0),
        };
        (operand.ty.size() <= MOST_ATOMIC_BYTES).then_some(Step {
            op,
            address: memory.address,
            operand,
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
        if let Update::OrNan(op) = update {
            // `op` keeps a NaN that is there already.
            let step = |op, reduces| {
                let steps = self.native_step(memory, Update::Native(op), &operand);
                steps
                    .into_iter()
                    .for_each(|it| self.push_step(it, None, reduces));
                Ok(Val::UNIT)
            };
            let nan = || step(AtomicOp::Write, false);
            return self
                .branch(self.holds_nan(&operand)?, nan, || step(op, true))
                .map(drop);
        }
        let may_overflow = self.may_overflow(memory, update);
        match self
            .native_step(memory, update, &operand)
            .filter(|_| !may_overflow)
        {
            Some(step) => self.push_step(step, None, true),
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
        if let Some(step) = self.native_step(memory, update, operand)
            && let Some(shape) = zeroed(&memory.ty)
        {
            let old = self.fresh(step.operand.ty, None);
            self.push_step(step, Some(old), atomic.reduces);
            return Ok(shape.map_leaves(|_| old));
        }
        if scalar_type(&memory.ty).is_none() {
            self.forgo_native_sums();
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

fn yielded(yields: Yields, old: Val, new: Val) -> Val {
    match yields {
        Yields::Nothing => Val::UNIT,
        Yields::Old => old,
        Yields::New => new,
    }
}

/// One hardware operation.
#[derive(Clone, Copy)]
struct Step {
    op: AtomicOp,
    address: Num,
    operand: Num,
}
