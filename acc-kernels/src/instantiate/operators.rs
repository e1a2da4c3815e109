//! Rust's operators, with the panics that they have.

use super::builder::message;
use super::number::{Num, unsigned};
use super::value::Val;
use super::{Eval, Evaluator};
use crate::ir::{self, Expr, ExprKind, Slot, UnaryOp};
use crate::typed::{Answer, BinaryOp, RoutineId, Scalar};

/// The machine operation of an arithmetic or bitwise operator.
pub fn machine_operation(op: ir::BinaryOp) -> Option<BinaryOp> {
    Some(match op {
        ir::BinaryOp::Add => BinaryOp::Add,
        ir::BinaryOp::Sub => BinaryOp::Sub,
        ir::BinaryOp::Mul => BinaryOp::Mul,
        ir::BinaryOp::Div => BinaryOp::Div,
        ir::BinaryOp::Rem => BinaryOp::Rem,
        ir::BinaryOp::BitAnd => BinaryOp::BitAnd,
        ir::BinaryOp::BitOr => BinaryOp::BitOr,
        ir::BinaryOp::BitXor => BinaryOp::BitXor,
        ir::BinaryOp::Shl => BinaryOp::Shl,
        ir::BinaryOp::Shr => BinaryOp::Shr,
        _ => return None,
    })
}

impl<'p> Evaluator<'p> {
    fn operator_routine(&self, callee: Option<Slot>) -> Eval<Option<RoutineId>> {
        match callee.map(|slot| self.answer(slot)).transpose()? {
            Some(Answer::Routine(routine)) => Ok(Some(*routine)),
            Some(Answer::Unresolved) => self.or_no_operator(None).map(|_| None),
            _ => Ok(None),
        }
    }

    pub fn unary_expr(&self, op: UnaryOp, operand: &'p Expr, callee: Option<Slot>) -> Eval<Val> {
        let value = self.eval(operand)?;
        if let Some(routine) = self.operator_routine(callee)? {
            return self.call_routine(routine, vec![value]);
        }
        match op {
            // `-128i8` is a literal, although its digits alone are out of range.
            UnaryOp::Neg if matches!(operand.kind, ExprKind::Literal(_)) => {
                Ok(self.neg(self.scalar(value)?).into())
            }
            UnaryOp::Neg => self.negate(value),
            UnaryOp::Not => self.complement(value),
        }
    }

    fn or_no_operator(&self, value: Option<Val>) -> Eval<Val> {
        let problem = "this operator is no routine: put `#[acc::routine]` on its `impl`";
        value.ok_or_else(|| self.refusal(problem))
    }

    pub fn negate(&self, value: Val) -> Eval<Val> {
        match self.plain(value)? {
            Val::Scalar(value) => self.negate_scalar(value).map(Val::from),
            value => self.or_no_operator(self.call_stand_in("neg", &[value], None, None)?),
        }
    }

    pub fn negate_scalar(&self, value: Num) -> Eval<Num> {
        if value.ty.is_integer() && self.overflow_checks() {
            let fits = self.ne(value, Num::least(value.ty));
            self.check(fits, message!["attempt to negate with overflow"])?;
        }
        Ok(self.neg(value))
    }

    pub fn complement(&self, value: Val) -> Eval<Val> {
        match self.plain(value)? {
            Val::Scalar(value) => Ok(self.not(value).into()),
            value => self.or_no_operator(self.call_stand_in("not", &[value], None, None)?),
        }
    }

    pub fn binary_expr(
        &self,
        op: ir::BinaryOp,
        left: &'p Expr,
        right: &'p Expr,
        callee: Option<Slot>,
    ) -> Eval<Val> {
        let right_side = || self.eval_scalar(right);
        match op {
            ir::BinaryOp::And => {
                return Ok(self.and_then(self.eval_scalar(left)?, right_side)?.into());
            }
            ir::BinaryOp::Or => {
                return Ok(self.or_else(self.eval_scalar(left)?, right_side)?.into());
            }
            _ => {}
        }
        let (left, right) = (self.eval(left)?, self.eval(right)?);
        match (machine_operation(op), self.operator_routine(callee)?) {
            (Some(_), Some(routine)) => self.call_routine(routine, vec![left, right]),
            (Some(op), None) => self.arithmetic(op, left, right),
            (None, Some(routine)) => self.compare_by(routine, op, left, right).map(Val::from),
            (None, None) => self.compare(op, left, right).map(Val::from),
        }
    }

    pub fn compound_assign(
        &self,
        op: ir::BinaryOp,
        place: &'p Expr,
        value: &'p Expr,
        callee: Option<Slot>,
    ) -> Eval<Val> {
        if let Some(routine) = self.operator_routine(callee)? {
            let place = Val::Ref(self.place(place, true)?);
            return self.call_routine(routine, vec![place, self.eval(value)?]);
        }
        let Some(op) = machine_operation(op) else {
            return self.unexpected();
        };
        let value = self.eval(value)?;
        let place = self.target(&self.place(place, true)?)?.place;
        if let Some(done) = self.stand_in_assignment(op, &place, &value)? {
            return Ok(done);
        }
        self.write(&place, &self.arithmetic(op, self.read(&place)?, value)?)?;
        Ok(Val::UNIT)
    }

    /// An arithmetic or bitwise operator on numbers, foreign records or references to them.
    pub fn arithmetic(&self, op: BinaryOp, left: Val, right: Val) -> Eval<Val> {
        match (self.plain(left)?, self.plain(right)?) {
            (Val::Scalar(left), Val::Scalar(right)) => self.operate(op, left, right).map(Val::from),
            (left, right) => self.or_no_operator(self.stand_in_operator(op, &left, &right)?),
        }
    }

    /// An operator on numbers, which panics on overflow if the user's crate does.
    pub fn operate(&self, op: BinaryOp, left: Num, right: Num) -> Eval<Num> {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        if left.ty != right.ty && !is_shift {
            return self.unexpected();
        }
        let is_partial = self.is_wrapping(left) || self.is_wrapping(right);
        if self.overflow_checks() && !is_partial {
            self.check_overflow(op, left, right)?;
        }
        self.check_division(op, left, right)?;
        let result = match is_shift {
            true => self.wrapping_shift(op, left, right),
            false => self.binary(op, left, right),
        };
        if is_partial {
            self.mark_wrapping(result);
        }
        Ok(result)
    }

    /// Panics where the operator does in a crate with overflow checks, but not in others.
    pub fn check_overflow(&self, op: BinaryOp, left: Num, right: Num) -> Eval<()> {
        let (verb, fits) = match op {
            _ if !left.ty.is_integer() => return Ok(()),
            BinaryOp::Add => ("add", self.not(self.overflows(op, left, right))),
            BinaryOp::Sub => ("subtract", self.not(self.overflows(op, left, right))),
            BinaryOp::Mul => ("multiply", self.not(self.overflows(op, left, right))),
            BinaryOp::Shl => ("shift left", self.shift_fits(left, right)),
            BinaryOp::Shr => ("shift right", self.shift_fits(left, right)),
            _ => return Ok(()),
        };
        self.check(fits, message!["attempt to ", verb, " with overflow"])
    }

    pub fn shift_fits(&self, value: Num, amount: Num) -> Num {
        let amount = self.cast(amount, unsigned(amount.ty));
        self.lt(amount, amount.like(value.ty.bits().into()))
    }

    pub fn wrapping_shift(&self, op: BinaryOp, value: Num, amount: Num) -> Num {
        let amount = self.cast(amount, Scalar::U32);
        let last_bit = amount.like((value.ty.bits() - 1).into());
        self.binary(op, value, self.and(amount, last_bit))
    }

    /// Panics where a division or remainder does.
    pub fn check_division(&self, op: BinaryOp, left: Num, right: Num) -> Eval<()> {
        self.check_divisor(op, right)?;
        let verb = match op {
            _ if !left.ty.is_signed() => return Ok(()),
            BinaryOp::Div => "divide",
            BinaryOp::Rem => "calculate the remainder",
            _ => return Ok(()),
        };
        let fits = self.not(self.quotient_overflows(left, right));
        self.check(fits, message!["attempt to ", verb, " with overflow"])
    }

    pub fn check_divisor(&self, op: BinaryOp, divisor: Num) -> Eval<()> {
        let message = match op {
            _ if !divisor.ty.is_integer() => return Ok(()),
            BinaryOp::Div => "attempt to divide by zero",
            BinaryOp::Rem => "attempt to calculate the remainder with a divisor of zero",
            _ => return Ok(()),
        };
        self.check(self.ne(divisor, divisor.like(0)), message![message])
    }

    pub fn quotient_overflows(&self, left: Num, right: Num) -> Num {
        match left.ty.is_signed() {
            true => self.and(
                self.eq(right, right.like(-1)),
                self.eq(left, Num::least(left.ty)),
            ),
            false => false.into(),
        }
    }

    /// A divisor that gives the wrapped quotient and remainder, and is always defined.
    pub fn safe_divisor(&self, left: Num, right: Num) -> Num {
        let is_unsafe = self.or(
            self.eq(right, right.like(0)),
            self.quotient_overflows(left, right),
        );
        self.select(is_unsafe, right.like(1), right)
    }
}
