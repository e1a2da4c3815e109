//! The methods of floats. Those that C lacks round as std's do.

use super::Call;
use crate::instantiate::number::{Num, signed, unsigned};
use crate::instantiate::value::Val;
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{Math, Scalar};

fn math_function(name: &str) -> Option<Math> {
    Some(match name {
        "abs" => Math::Fabs,
        "copysign" => Math::Copysign,
        "floor" => Math::Floor,
        "ceil" => Math::Ceil,
        "round" => Math::Round,
        "round_ties_even" => Math::Rint,
        "trunc" => Math::Trunc,
        "sqrt" => Math::Sqrt,
        "cbrt" => Math::Cbrt,
        "hypot" => Math::Hypot,
        "mul_add" => Math::Fma,
        "exp" => Math::Exp,
        "exp2" => Math::Exp2,
        "exp_m1" => Math::Expm1,
        "ln" => Math::Log,
        "log2" => Math::Log2,
        "log10" => Math::Log10,
        "ln_1p" => Math::Log1p,
        "powf" => Math::Pow,
        "sin" => Math::Sin,
        "cos" => Math::Cos,
        "tan" => Math::Tan,
        "asin" => Math::Asin,
        "acos" => Math::Acos,
        "atan" => Math::Atan,
        "atan2" => Math::Atan2,
        "sinh" => Math::Sinh,
        "cosh" => Math::Cosh,
        "tanh" => Math::Tanh,
        "asinh" => Math::Asinh,
        "acosh" => Math::Acosh,
        "atanh" => Math::Atanh,
        _ => return None,
    })
}

/// The constant that is `single` as an `f32` and `double` as an `f64`, in the type of `x`.
fn by_width(x: Num, single: f32, double: f64) -> Num {
    Num::float(
        x.ty,
        if x.ty == Scalar::F32 {
            single.into()
        } else {
            double
        },
    )
}

impl Evaluator<'_> {
    pub(super) fn abs(&self, x: Num) -> Num {
        self.math(Math::Fabs, [x])
    }

    pub(super) fn is_nan(&self, x: Num) -> Num {
        self.ne(x, x)
    }

    pub(super) fn is_finite(&self, x: Num) -> Num {
        self.lt(self.abs(x), Num::float(x.ty, f64::INFINITY))
    }

    pub(super) fn is_infinite(&self, x: Num) -> Num {
        self.eq(self.abs(x), Num::float(x.ty, f64::INFINITY))
    }

    pub(super) fn is_sign_negative(&self, x: Num) -> Num {
        let bits = self.bitcast(x, signed(x.ty));
        self.lt(bits, bits.like(0))
    }

    pub(super) fn float_method(&self, call: &Call<'_>, x: Num, args: &[Val]) -> Eval<Val> {
        use std::{f32::consts::PI as PI_32, f64::consts::PI};
        let (zero, one) = (x.like(0), x.like(1));
        let least_normal = by_width(x, f32::MIN_POSITIVE, f64::MIN_POSITIVE);
        let number = match (
            call.name,
            &self.scalars(args)?[..],
            math_function(call.name),
        ) {
            (_, [], Some(function)) => self.math(function, [x]),
            (_, &[y], Some(function)) => self.math(function, [x, y]),
            (_, &[y, z], Some(function)) => self.math(function, [x, y, z]),
            ("min", &[y], _) => self.min(x, y),
            ("max", &[y], _) => self.max(x, y),
            ("signum", [], _) => {
                self.select(self.is_nan(x), x, self.math(Math::Copysign, [one, x]))
            }
            ("fract", [], _) => self.sub(x, self.math(Math::Trunc, [x])),
            ("recip", [], _) => self.div(one, x),
            ("powi", &[exponent], _) => self.powi(x, exponent)?,
            ("log", &[base], _) => {
                self.div(self.math(Math::Log, [x]), self.math(Math::Log, [base]))
            }
            ("to_degrees", [], _) => self.mul(x, by_width(x, 1f32.to_degrees(), 180.0 / PI)),
            ("to_radians", [], _) => self.mul(x, by_width(x, PI_32 / 180.0, PI / 180.0)),
            ("is_nan", [], _) => self.is_nan(x),
            ("is_finite", [], _) => self.is_finite(x),
            ("is_infinite", [], _) => self.is_infinite(x),
            ("is_normal", [], _) => self.and(self.is_finite(x), self.le(least_normal, self.abs(x))),
            ("is_subnormal", [], _) => {
                self.and(self.ne(x, zero), self.lt(self.abs(x), least_normal))
            }
            ("is_sign_negative", [], _) => self.is_sign_negative(x),
            ("is_sign_positive", [], _) => self.not(self.is_sign_negative(x)),
            ("is_zero", [], _) => self.eq(x, zero),
            ("is_one", [], _) => self.eq(x, one),
            ("rem_euclid", &[y], _) => {
                let rest = self.rem(x, y);
                self.select(self.lt(rest, zero), self.add(rest, self.abs(y)), rest)
            }
            ("div_euclid", &[y], _) => {
                let quotient = self.math(Math::Trunc, [self.div(x, y)]);
                let moved = self.sub(quotient, self.select(self.lt(zero, y), one, x.like(-1)));
                self.select(self.lt(self.rem(x, y), zero), moved, quotient)
            }
            ("midpoint", &[y], _) => self.float_midpoint(x, y),
            ("next_up", [], _) => self.next_up(x),
            ("next_down", [], _) => self.neg(self.next_up(self.neg(x))),
            ("sin_cos", [], _) => {
                return Ok(Val::pair(
                    self.math(Math::Sin, [x]),
                    self.math(Math::Cos, [x]),
                ));
            }
            ("total_cmp", &[y], _) => {
                return Ok(Val::ordering(
                    self.scalar_order(self.total_key(x), self.total_key(y)),
                ));
            }
            _ => return self.common_method(call, x.into(), args),
        };
        Ok(number.into())
    }

    fn powi(&self, x: Num, exponent: Num) -> Eval<Num> {
        let multiply = |a, b| Ok(self.mul(self.scalar(a)?, self.scalar(b)?).into());
        let power = self.power(
            x.into(),
            self.magnitude(exponent),
            x.like(1).into(),
            multiply,
        )?;
        let inverse = || Ok(self.div(x.like(1), self.scalar(power.clone())?).into());
        self.scalar(
            self.branch(self.lt(exponent, exponent.like(0)), inverse, || {
                Ok(power.clone())
            })?,
        )
    }

    /// Halves the sum, or each term where the sum could overflow.
    fn float_midpoint(&self, x: Num, y: Num) -> Num {
        let half = |value: Num| self.mul(value, Num::float(value.ty, 0.5));
        let limit = by_width(x, f32::MAX / 2.0, f64::MAX / 2.0);
        let is_small = self.and(self.le(self.abs(x), limit), self.le(self.abs(y), limit));
        self.select(is_small, half(self.add(x, y)), self.add(half(x), half(y)))
    }

    fn next_up(&self, x: Num) -> Num {
        let bits = self.bitcast(x, unsigned(x.ty));
        let step = self.select(self.is_sign_negative(x), bits.like(-1), bits.like(1));
        let next = self.select(self.eq(x, x.like(0)), bits.like(1), self.add(bits, step));
        self.select(
            self.lt(x, Num::float(x.ty, f64::INFINITY)),
            self.bitcast(next, x.ty),
            x,
        )
    }

    /// An integer that orders floats as `total_cmp` does.
    fn total_key(&self, x: Num) -> Num {
        let bits = self.bitcast(x, signed(x.ty));
        self.select(
            self.is_sign_negative(x),
            self.xor(bits, Num::greatest(bits.ty)),
            bits,
        )
    }
}
