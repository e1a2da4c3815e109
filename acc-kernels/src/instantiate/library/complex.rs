//! `num_complex::Complex`, by formulas that round as that crate's do.

use super::Call;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Sort, Val};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::BinaryOp::{self, Add, Div, Mul, Sub};
use crate::typed::Math::{self, Cos, Cosh, Sin, Sinh};

#[derive(Clone, Copy)]
struct Complex {
    re: Num,
    im: Num,
}

impl From<Complex> for Val {
    fn from(z: Complex) -> Self {
        Self::Compound(Sort::Complex, vec![z.re.into(), z.im.into()])
    }
}

fn complex(re: Num, im: Num) -> Complex {
    Complex { re, im }
}

impl Evaluator<'_> {
    fn parts(&self, value: Val) -> Eval<Complex> {
        match self.plain(value)?.children() {
            [Val::Scalar(re), Val::Scalar(im)] => Ok(complex(*re, *im)),
            _ => self.unexpected(),
        }
    }

    pub(super) fn complex_function(&self, call: &Call<'_>, args: &[Num]) -> Eval<Val> {
        Ok(Val::from(match (call.name, args) {
            ("new", &[re, im]) => complex(re, im),
            ("cis", &[angle]) => complex(self.math(Cos, [angle]), self.math(Sin, [angle])),
            ("from_polar", &[radius, angle]) => self.polar(radius, angle),
            _ => return self.unknown(call),
        }))
    }

    /// An operator with a complex number on one side at least.
    pub fn complex_arithmetic(&self, op: BinaryOp, left: Val, right: Val) -> Eval<Val> {
        let at = |op, left, right| self.operate(op, left, right);
        Ok(Val::from(match (left, right) {
            (left, Val::Scalar(y)) => {
                let z = self.parts(left)?;
                complex(
                    at(op, z.re, y)?,
                    if matches!(op, Add | Sub) {
                        z.im
                    } else {
                        at(op, z.im, y)?
                    },
                )
            }
            (Val::Scalar(x), right) => {
                let z = self.parts(right)?;
                match op {
                    Add => complex(at(Add, x, z.re)?, z.im),
                    Sub => complex(at(Sub, x, z.re)?, at(Sub, x.like(0), z.im)?),
                    Mul => complex(at(Mul, x, z.re)?, at(Mul, x, z.im)?),
                    Div => {
                        let norm = self.norm_sqr(z)?;
                        let scaled = |part| at(Div, at(Mul, x, part)?, norm);
                        complex(scaled(z.re)?, at(Sub, x.like(0), scaled(z.im)?)?)
                    }
                    _ => return self.unexpected(),
                }
            }
            (left, right) => self.both_complex(op, self.parts(left)?, self.parts(right)?)?,
        }))
    }

    /// `a * b op c * d`.
    fn products(&self, op: BinaryOp, [a, b, c, d]: [Num; 4]) -> Eval<Num> {
        self.operate(op, self.operate(Mul, a, b)?, self.operate(Mul, c, d)?)
    }

    fn both_complex(&self, op: BinaryOp, z: Complex, w: Complex) -> Eval<Complex> {
        Ok(match op {
            Add | Sub => complex(self.operate(op, z.re, w.re)?, self.operate(op, z.im, w.im)?),
            Mul => complex(
                self.products(Sub, [z.re, w.re, z.im, w.im])?,
                self.products(Add, [z.re, w.im, z.im, w.re])?,
            ),
            Div => {
                let re = self.products(Add, [z.re, w.re, z.im, w.im])?;
                let im = self.products(Sub, [z.im, w.re, z.re, w.im])?;
                self.unscale(complex(re, im), self.norm_sqr(w)?)?
            }
            _ => return self.unexpected(),
        })
    }

    fn norm_sqr(&self, z: Complex) -> Eval<Num> {
        self.products(Add, [z.re, z.re, z.im, z.im])
    }

    fn unscale(&self, z: Complex, by: Num) -> Eval<Complex> {
        Ok(complex(
            self.operate(Div, z.re, by)?,
            self.operate(Div, z.im, by)?,
        ))
    }

    fn conj(&self, z: Complex) -> Eval<Complex> {
        Ok(complex(z.re, self.negate_scalar(z.im)?))
    }

    fn inverse(&self, z: Complex) -> Eval<Complex> {
        self.unscale(self.conj(z)?, self.norm_sqr(z)?)
    }

    fn norm(&self, z: Complex) -> Num {
        self.math(Math::Hypot, [z.re, z.im])
    }

    fn arg(&self, z: Complex) -> Num {
        self.math(Math::Atan2, [z.im, z.re])
    }

    fn polar(&self, radius: Num, angle: Num) -> Complex {
        complex(
            self.mul(radius, self.math(Cos, [angle])),
            self.mul(radius, self.math(Sin, [angle])),
        )
    }

    fn select_complex(&self, condition: Num, then: Complex, otherwise: Complex) -> Complex {
        complex(
            self.select(condition, then.re, otherwise.re),
            self.select(condition, then.im, otherwise.im),
        )
    }

    pub(super) fn complex_method(&self, call: &Call<'_>, value: Val, args: &[Val]) -> Eval<Val> {
        let z = self.parts(value.clone())?;
        let either = |test: fn(&Self, Num) -> Num| self.or(test(self, z.re), test(self, z.im));
        Ok(match (call.name, args) {
            ("norm", []) => self.norm(z).into(),
            ("norm_sqr", []) => self.norm_sqr(z)?.into(),
            ("l1_norm", []) => {
                let abs = |x: Num| {
                    if x.ty.is_float() {
                        self.abs(x)
                    } else {
                        self.max(x, self.neg(x))
                    }
                };
                self.operate(Add, abs(z.re), abs(z.im))?.into()
            }
            ("arg", []) => self.arg(z).into(),
            ("to_polar", []) => Val::pair(self.norm(z), self.arg(z)),
            ("scale", [by]) => self.arithmetic(Mul, value, by.clone())?,
            ("unscale", [by]) => self.arithmetic(Div, value, by.clone())?,
            ("is_nan", []) => either(Self::is_nan).into(),
            ("is_finite", []) => self.and(self.is_finite(z.re), self.is_finite(z.im)).into(),
            ("is_infinite", []) => self
                .and(self.not(either(Self::is_nan)), either(Self::is_infinite))
                .into(),
            ("is_zero", []) => self.is_number(&value, 0),
            ("is_one", []) => self.is_number(&value, 1),
            _ => match self.complex_valued(call.name, z, args)? {
                Some(result) => result.into(),
                None => self.common_method(call, value, args)?,
            },
        })
    }

    fn complex_valued(&self, name: &str, z: Complex, args: &[Val]) -> Eval<Option<Complex>> {
        let one = complex(z.re.like(1), z.re.like(0));
        let number = |arg: &Val| self.scalar(arg.clone());
        let mixed = |of_re, of_im| self.mul(self.math(of_re, [z.re]), self.math(of_im, [z.im]));
        let tangent = |[odd_re, odd_im, even_re, even_im]: [Math; 4]| {
            let (re, im) = (self.add(z.re, z.re), self.add(z.im, z.im));
            let scale = self.add(self.math(even_re, [re]), self.math(even_im, [im]));
            self.unscale(
                complex(self.math(odd_re, [re]), self.math(odd_im, [im])),
                scale,
            )
        };
        let power = |base: Val, exponent| {
            self.parts(self.power(base, exponent, one.into(), |a, b| {
                self.arithmetic(Mul, a, b)
            })?)
        };
        let logarithm = || complex(self.math(Math::Log, [self.norm(z)]), self.arg(z));
        Ok(Some(match (name, args) {
            ("conj", []) => self.conj(z)?,
            ("inv", []) => self.inverse(z)?,
            ("finv", []) => {
                self.unscale(self.unscale(self.conj(z)?, self.norm(z))?, self.norm(z))?
            }
            ("exp", []) => self.complex_exp(z),
            ("ln", []) => logarithm(),
            ("sqrt", []) => self.complex_sqrt(z),
            ("sin", []) => complex(mixed(Sin, Cosh), mixed(Cos, Sinh)),
            ("cos", []) => complex(mixed(Cos, Cosh), self.neg(mixed(Sin, Sinh))),
            ("sinh", []) => complex(mixed(Sinh, Cos), mixed(Cosh, Sin)),
            ("cosh", []) => complex(mixed(Cosh, Cos), mixed(Sinh, Sin)),
            ("tan", []) => tangent([Sin, Sinh, Cos, Cosh])?,
            ("tanh", []) => tangent([Sinh, Sin, Cosh, Cos])?,
            ("powu" | "powi", [exponent]) => {
                let exponent = number(exponent)?;
                let is_negative = self.lt(exponent, exponent.like(0));
                let base = self.branch(
                    is_negative,
                    || self.inverse(z).map(Val::from),
                    || Ok(z.into()),
                )?;
                power(base, self.magnitude(exponent))?
            }
            ("powf", [exponent]) => {
                let exponent = number(exponent)?;
                let radius = self.math(Math::Pow, [self.norm(z), exponent]);
                let power = self.polar(radius, self.mul(self.arg(z), exponent));
                self.select_complex(self.eq(exponent, one.im), one, power)
            }
            ("powc", [exponent]) => {
                let exponent = self.parts(exponent.clone())?;
                let power = self.complex_exp(self.both_complex(Mul, exponent, logarithm())?);
                self.select_complex(
                    self.scalar(self.is_number(&exponent.into(), 0))?,
                    one,
                    power,
                )
            }
            _ => return Ok(None),
        }))
    }

    /// An infinite or NaN real part must not spoil a zero imaginary one.
    fn complex_exp(&self, z: Complex) -> Complex {
        let zero = z.re.like(0);
        let infinity = Num::float(zero.ty, f64::INFINITY);
        let has_no_angle = self.not(self.is_finite(z.im));
        let vanishes = self.and(self.eq(z.re, self.neg(infinity)), has_no_angle);
        let stays_real = self.and(self.not(self.lt(z.re, infinity)), self.eq(z.im, zero));
        let stays_infinite = self.and(self.eq(z.re, infinity), has_no_angle);
        let regular = self.polar(self.math(Math::Exp, [z.re]), z.im);
        let limit = complex(
            z.re,
            self.select(has_no_angle, Num::float(zero.ty, f64::NAN), z.im),
        );
        let unbounded = self.select_complex(self.or(stays_real, stays_infinite), limit, regular);
        self.select_complex(vanishes, complex(zero, zero), unbounded)
    }

    /// Exact on both axes.
    fn complex_sqrt(&self, z: Complex) -> Complex {
        let zero = z.re.like(0);
        let sqrt = |x| self.math(Math::Sqrt, [x]);
        let half = |x| self.div(x, z.re.like(2));
        let signed = |x| self.math(Math::Copysign, [x, z.im]);
        let root = sqrt(self.abs(z.re));
        let real = self.select_complex(
            self.is_sign_negative(z.re),
            complex(zero, signed(root)),
            complex(root, z.im),
        );
        let diagonal = sqrt(half(self.abs(z.im)));
        let off_axis = self.polar(sqrt(self.norm(z)), half(self.arg(z)));
        let not_real = self.select_complex(
            self.eq(z.re, zero),
            complex(diagonal, signed(diagonal)),
            off_axis,
        );
        self.select_complex(self.eq(z.im, zero), real, not_real)
    }
}
