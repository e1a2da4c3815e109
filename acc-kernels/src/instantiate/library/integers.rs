//! The methods of integers.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::number::{Num, unsigned};
use crate::instantiate::value::Val;
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{BinaryOp, Scalar, UnaryOp};

/// The wrapped result of an operation.
struct Wrapped {
    value: Num,
    overflows: Num,
    /// Whether the exact result is below 0.
    is_negative: Num,
}

fn u32(value: u32) -> Num {
    Num::of(Scalar::U32, value.into())
}

/// The operator whose panics `operation` has, if it divides.
fn division(operation: &str) -> Option<BinaryOp> {
    match operation {
        "div" | "div_euclid" => Some(BinaryOp::Div),
        "rem" | "rem_euclid" => Some(BinaryOp::Rem),
        _ => None,
    }
}

impl Evaluator<'_> {
    pub(super) fn integer_method(&self, call: &Call<'_>, x: Num, args: &[Val]) -> Eval<Val> {
        let numbers = self.scalars(args)?;
        if let Some((family, operation)) = call.name.split_once('_')
            && let Some(value) = self.family_method(family, operation, x, &numbers)?
        {
            return Ok(value);
        }
        let found = match self.arithmetic_method(call.name, x, &numbers)? {
            None => self.bit_method(call.name, x, &numbers),
            found => found,
        };
        match found {
            Some(number) => Ok(number.into()),
            None => self.character_method(call, x, args),
        }
    }

    /// `wrapping_*`, `checked_*`, `overflowing_*` and `saturating_*`.
    fn family_method(
        &self,
        family: &str,
        operation: &str,
        x: Num,
        args: &[Num],
    ) -> Eval<Option<Val>> {
        if !matches!(
            family,
            "wrapping" | "checked" | "overflowing" | "saturating"
        ) {
            return Ok(None);
        }
        let divisor = division(operation).zip(args.first().copied());
        if let Some((op, divisor)) = divisor.filter(|_| family != "checked") {
            self.check_divisor(op, divisor)?;
        }
        let Some(Wrapped {
            value,
            overflows,
            is_negative,
        }) = self.wrapped(operation, x, args)?
        else {
            return Ok(None);
        };
        Ok(Some(match family {
            "wrapping" => value.into(),
            "overflowing" => Val::pair(value, overflows),
            "checked" => {
                let is_defined = divisor.map_or(true.into(), |(_, y)| self.ne(y, y.like(0)));
                Val::optional(self.and(is_defined, self.not(overflows)), value)
            }
            _ if operation == "sub" && !x.ty.is_signed() => self.excess(x, args[0]).into(),
            _ => {
                let limit = self.select(is_negative, Num::least(x.ty), Num::greatest(x.ty));
                self.select(overflows, limit, value).into()
            }
        }))
    }

    fn is_negative(&self, x: Num) -> Num {
        self.lt(x, x.like(0))
    }

    fn wrapping_abs(&self, x: Num) -> Num {
        self.select(self.is_negative(x), self.neg(x), x)
    }

    /// `x.unsigned_abs()`.
    pub(super) fn magnitude(&self, x: Num) -> Num {
        self.cast(self.wrapping_abs(x), unsigned(x.ty))
    }

    fn wrapped(&self, operation: &str, x: Num, args: &[Num]) -> Eval<Option<Wrapped>> {
        use BinaryOp::*;
        let no = Num::from(false);
        let exact =
            |op, y, is_negative| (self.binary(op, x, y), self.overflows(op, x, y), is_negative);
        let shift = |op, by| {
            (
                self.wrapping_shift(op, x, by),
                self.not(self.shift_fits(x, by)),
                no,
            )
        };
        let (value, overflows, is_negative) = match (operation, args) {
            ("add", &[y]) => exact(Add, y, self.is_negative(y)),
            ("sub", &[y]) => exact(Sub, y, self.lt(x, y)),
            ("mul", &[y]) => exact(Mul, y, self.xor(self.is_negative(x), self.is_negative(y))),
            ("add_signed", &[y]) => {
                let (sum, carries, is_negative) =
                    exact(Add, self.cast(y, x.ty), self.is_negative(y));
                (sum, self.xor(carries, is_negative), is_negative)
            }
            ("neg", []) => (self.neg(x), self.overflows(Sub, x.like(0), x), no),
            ("abs", []) => (self.wrapping_abs(x), self.eq(x, Num::least(x.ty)), no),
            ("shl", &[by]) => shift(Shl, by),
            ("shr", &[by]) => shift(Shr, by),
            ("ilog2", []) => (self.ilog2(x), self.le(x, x.like(0)), no),
            ("pow", &[exponent]) => {
                let (value, overflows) = self.overflowing_pow(x, exponent)?;
                let is_odd = self.ne(self.and(exponent, u32(1)), u32(0));
                (value, overflows, self.and(self.is_negative(x), is_odd))
            }
            (_, &[y]) if division(operation).is_some() => {
                let value = self.divide(operation, x, self.safe_divisor(x, y));
                (value, self.quotient_overflows(x, y), no)
            }
            _ => return Ok(None),
        };
        Ok(Some(Wrapped {
            value,
            overflows,
            is_negative,
        }))
    }

    /// Any of the four divisions, where it is defined.
    fn divide(&self, operation: &str, x: Num, y: Num) -> Num {
        let (quotient, rest) = (self.div(x, y), self.rem(x, y));
        match operation {
            "div" => quotient,
            "rem" => rest,
            "div_euclid" => {
                let moved = self.sub(
                    quotient,
                    self.select(self.is_negative(y), y.like(-1), y.like(1)),
                );
                self.select(self.is_negative(rest), moved, quotient)
            }
            _ => self.select(
                self.is_negative(rest),
                self.add(rest, self.wrapping_abs(y)),
                rest,
            ),
        }
    }

    fn overflowing_pow(&self, x: Num, exponent: Num) -> Eval<(Num, Num)> {
        let exact = |value: Num| Val::pair(value, Num::from(false));
        let power = self.power(exact(x), exponent, exact(x.like(1)), |left, right| {
            let (left, right) = (left.leaves(), right.leaves());
            let overflows = self.overflows(BinaryOp::Mul, left[0], right[0]);
            let any_overflow = self.or(overflows, self.or(left[1], right[1]));
            Ok(Val::pair(self.mul(left[0], right[0]), any_overflow))
        })?;
        let parts = power.leaves();
        Ok((parts[0], parts[1]))
    }

    fn ilog2(&self, x: Num) -> Num {
        self.sub(u32(x.ty.bits() - 1), self.unary(UnaryOp::LeadingZeros, x))
    }

    fn arithmetic_method(&self, name: &str, x: Num, args: &[Num]) -> Eval<Option<Num>> {
        let (zero, one) = (x.like(0), x.like(1));
        let check_overflow = |overflows: Num, verb: &str| match self.overflow_checks() {
            true => self.check(
                self.not(overflows),
                message!["attempt to ", verb, " with overflow"],
            ),
            false => Ok(()),
        };
        let check_positive = || {
            self.check(
                self.lt(zero, x),
                message!["argument of integer logarithm must be positive"],
            )
        };
        Ok(Some(match (name, args) {
            ("min", &[y]) => self.min(x, y),
            ("max", &[y]) => self.max(x, y),
            ("abs", []) => {
                check_overflow(self.eq(x, Num::least(x.ty)), "negate")?;
                self.wrapping_abs(x)
            }
            ("unsigned_abs", []) => self.magnitude(x),
            ("abs_diff", &[y]) => {
                self.cast(self.sub(self.max(x, y), self.min(x, y)), unsigned(x.ty))
            }
            ("signum", []) => self.max(self.min(x, one), x.like(-1)),
            ("is_positive", []) => self.lt(zero, x),
            ("is_negative", []) => self.is_negative(x),
            ("is_zero", []) => self.eq(x, zero),
            ("is_one", []) => self.eq(x, one),
            ("pow", &[exponent]) => {
                let (power, overflows) = self.overflowing_pow(x, exponent)?;
                check_overflow(overflows, "multiply")?;
                power
            }
            ("isqrt", []) => self.isqrt(x)?,
            ("ilog2", []) => check_positive().map(|()| self.ilog2(x))?,
            ("ilog10", []) => check_positive().and_then(|()| self.ilog(x, x.like(10)))?,
            ("ilog", &[base]) => {
                let message = message!["base of integer logarithm must be at least 2"];
                self.check(self.lt(one, base), message)?;
                check_positive().and_then(|()| self.ilog(x, base))?
            }
            ("div_euclid" | "rem_euclid", &[y]) if let Some(op) = division(name) => {
                self.check_division(op, x, y)?;
                self.divide(name, x, y)
            }
            ("div_ceil", &[y]) => self
                .check_divisor(BinaryOp::Div, y)
                .map(|()| self.groups(x, y))?,
            ("next_multiple_of", &[y]) => {
                let rest = self.operate(BinaryOp::Rem, x, y)?;
                let missing = self.select(self.eq(rest, zero), zero, self.sub(y, rest));
                self.operate(BinaryOp::Add, x, missing)?
            }
            ("is_multiple_of", &[y]) => {
                let rest = self.rem(x, self.safe_divisor(x, y));
                self.eq(self.select(self.eq(y, zero), x, rest), zero)
            }
            ("midpoint", &[y]) => {
                let differing = self.xor(x, y);
                let floor = self.add(self.shr(differing, u32(1)), self.and(x, y));
                self.add(
                    floor,
                    self.and(self.cast(self.is_negative(floor), x.ty), differing),
                )
            }
            ("next_power_of_two", []) => {
                let spare = self.unary(UnaryOp::LeadingZeros, self.sub(x, one));
                let ones = self.wrapping_shift(BinaryOp::Shr, Num::greatest(x.ty), spare);
                self.operate(BinaryOp::Add, self.select(self.le(x, one), zero, ones), one)?
            }
            _ => return Ok(None),
        }))
    }

    fn bit_method(&self, name: &str, x: Num, args: &[Num]) -> Option<Num> {
        use UnaryOp::*;
        let rotate_left = |by: Num| {
            let bits = self.cast(x, unsigned(x.ty));
            let high = self.wrapping_shift(BinaryOp::Shl, bits, by);
            let low = self.wrapping_shift(BinaryOp::Shr, bits, self.neg(by));
            self.cast(self.or(high, low), x.ty)
        };
        Some(match (name, args) {
            ("count_ones", []) => self.unary(CountOnes, x),
            ("count_zeros", []) => self.unary(CountOnes, self.not(x)),
            ("leading_zeros", []) => self.unary(LeadingZeros, x),
            ("leading_ones", []) => self.unary(LeadingZeros, self.not(x)),
            ("trailing_zeros", []) => self.unary(TrailingZeros, x),
            ("trailing_ones", []) => self.unary(TrailingZeros, self.not(x)),
            ("reverse_bits", []) => self.unary(ReverseBits, x),
            ("is_power_of_two", []) => self.eq(self.unary(CountOnes, x), u32(1)),
            ("rotate_left", &[by]) => rotate_left(by),
            ("rotate_right", &[by]) => rotate_left(self.neg(by)),
            ("to_le", []) => x,
            ("swap_bytes" | "to_be", []) => self.join_bytes(self.bytes(x).into_iter().rev(), x.ty),
            _ => return None,
        })
    }

    /// Finds the root bit by bit, from the top.
    fn isqrt(&self, x: Num) -> Eval<Num> {
        let message = message!["argument of integer square root cannot be negative"];
        self.check(self.le(x.like(0), x), message)?;
        let square = self.cast(x, unsigned(x.ty));
        let root = self.state_cell(square.like(0).into())?;
        let bits = x.ty.bits() / 2;
        self.repeat(Num::size(bits as usize), |done| {
            let bit = self.shl(
                square.like(1),
                self.sub(u32(bits - 1), self.cast(done, Scalar::U32)),
            );
            let so_far = self.read_scalar(&root)?;
            let guess = self.or(so_far, bit);
            let fits = self.le(self.mul(guess, guess), square);
            self.write(&root, &self.select(fits, guess, so_far).into())
        })?;
        Ok(self.cast(self.read_scalar(&root)?, x.ty))
    }

    fn ilog(&self, x: Num, base: Num) -> Eval<Num> {
        let (rest, count) = (self.state_cell(x.into())?, self.state_cell(u32(0).into())?);
        self.repeat_while(
            || Ok(self.le(base, self.read_scalar(&rest)?)),
            || {
                self.write(&rest, &self.div(self.read_scalar(&rest)?, base).into())?;
                self.bump(&count, 1).map(drop)
            },
        )?;
        self.read_scalar(&count)
    }
}
