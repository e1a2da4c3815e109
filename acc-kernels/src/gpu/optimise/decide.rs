//! Settles comparisons, clamps and remainders from bounds on their operands.
//!
//! That is also how edges are peeled. A clamp, a wrap-around or a guard that goes the same way for
//! all but the outermost iterations is taken to go that way, and what that assumes is noted. The
//! caller tests those assumptions once, and runs the general code where they fail.

use super::simplify::speculate;
use super::unroll_constant;
use crate::gpu::analysis::{Forms, Poly};
use crate::gpu::module::{Interval, Module, truth};
use crate::typed::{BinaryOp, Operand, Reg, Scalar, Value};
use rustc_hash::FxHashMap;

/// A sum is taken to avoid one value if it is likely to range over this many.
const MANY_VALUES: i64 = 16;

/// What may be assumed, where, and what has been.
#[derive(Default)]
pub(crate) struct Speculation {
    /// The condition of the branch in which it holds. With none it holds in all of the body.
    pub(crate) branch: Option<Reg>,
    /// The likely values of registers that are set before that.
    pub(crate) likely: FxHashMap<Reg, Interval>,
    /// Sums of those registers that have been taken not to be negative.
    pub(crate) assumed: Vec<Poly>,
    /// Sums that have been taken to lie outside an interval, as a row does that is not the pivot's.
    pub(crate) avoided: Vec<(Poly, Interval)>,
}

impl Speculation {
    /// In which the parameters have the values that were planned for.
    pub(crate) fn new(module: &Module, branch: Option<Reg>) -> Self {
        let params = module.kernel.params.iter().map(|it| it.register);
        let likely = params.filter(|&it| module.is_narrow(it));
        let likely = likely.filter_map(|it| Some((it, module.notes[it.index()].usual?)));
        Self {
            branch,
            likely: likely.collect(),
            ..Self::default()
        }
    }

    /// Makes it likely that `register`, which counts to about `count`, is far from both ends.
    pub(crate) fn expect_interior(&mut self, register: Reg, count: u64) {
        let (count, margin) = (count.min(1 << 30) as i64, (count / 10).clamp(1, 64) as i64);
        if count > 2 * margin {
            self.likely.insert(register, (margin, count - 1 - margin));
        }
    }

    /// Simplifies `module` under it. A window that is clipped at the edges has a constant size in
    /// the interior, and is then written out.
    pub(crate) fn apply(&mut self, module: &mut Module) {
        speculate(module, self);
        while unroll_constant(module) {
            speculate(module, self);
        }
    }

    pub(super) fn covers_body(&self) -> bool {
        self.branch.is_none() && !self.likely.is_empty()
    }

    pub(super) fn covers_branch(&self, condition: Operand) -> bool {
        self.branch.is_some() && self.branch == condition.register()
    }

    fn assume(&mut self, sum: Poly) {
        match self.assumed.iter_mut().find(|it| it.terms == sum.terms) {
            Some(known) => known.constant = known.constant.min(sum.constant),
            None => self.assumed.push(sum),
        }
    }

    /// Takes `sum` not to be zero, if it varies widely and with more than one register. A counter
    /// against a constant is better taken to stay on one side.
    fn avoid(&mut self, sum: &Poly) -> Option<()> {
        let (least, most) = sum.bounds(|atom| self.likely.get(&atom).copied())?;
        (sum.terms.len() > 1 && most.checked_sub(least)? >= MANY_VALUES).then_some(())?;
        let (terms, value) = (
            sum.clone().shifted(sum.constant.checked_neg()?),
            -sum.constant,
        );
        let is_near = |(low, high): Interval| value.abs_diff(low).min(value.abs_diff(high)) <= 1;
        match self
            .avoided
            .iter_mut()
            .find(|it| it.0 == terms && (is_near(it.1) || (it.1.0..=it.1.1).contains(&value)))
        {
            Some((_, known)) => *known = (known.0.min(value), known.1.max(value)),
            None => self.avoided.push((terms, (value, value))),
        }
        Some(())
    }
}

pub(super) enum Outcome {
    Is(Operand),
    Equals(Poly),
}

pub(super) struct Decider<'a> {
    pub(super) module: &'a Module,
    pub(super) forms: &'a Forms,
    pub(super) speculation: Option<&'a mut Speculation>,
}

/// An operand as an integer.
struct Exact {
    form: Poly,
    /// It equals `form` only if that is not negative.
    needs_sign: bool,
}

impl Decider<'_> {
    pub(super) fn decide(mut self, value: &Value) -> Option<Outcome> {
        use BinaryOp::{BitAnd, Div, Eq, Le, Lt, Max, Min, Ne, Rem, Shr, Sub};
        let (op, a, b) = match *value {
            Value::Binary(
                op @ (Eq | Ne | Lt | Le | Min | Max | Div | Rem | BitAnd | Shr),
                a,
                b,
            ) => (op, a, b),
            Value::Overflows(Sub, a, b) if !self.module.ty(a).is_signed() => (Lt, a, b),
            _ => return None,
        };
        // Arithmetic that saturates compares with numbers that nothing narrow comes near.
        if self.module.ty(b) == Scalar::U64 && b.bits() >= Some(1 << 62) && self.module.is_narrow(a)
        {
            return match op {
                Min => Some(Outcome::Is(a)),
                Lt | Le | Ne | Eq => Some(Outcome::Is(truth(op != Eq))),
                _ => None,
            };
        }
        let (x, y) = (self.exact(a)?, self.exact(b)?);
        if matches!(op, Eq | Ne) && self.is_avoided(&x, &y) {
            return Some(Outcome::Is(truth(op == Ne)));
        }
        let mut is_below = |x: &Exact, y: &Exact, by: i64| {
            let gap = y.form.clone().plus(-1, &x.form).shifted(-by);
            self.all_hold(signs([x, y]).chain([gap]))
        };
        let is = |holds: bool| Some(Outcome::Is(truth(holds)));
        match op {
            Lt | Le if is_below(&x, &y, (op == Lt).into()) => is(true),
            Lt | Le if is_below(&y, &x, (op == Le).into()) => is(false),
            Eq | Ne if is_below(&x, &y, 1) || is_below(&y, &x, 1) => is(op == Ne),
            Min | Max if is_below(&x, &y, 0) => Some(Outcome::Is(if op == Min { a } else { b })),
            Min | Max if is_below(&y, &x, 0) => Some(Outcome::Is(if op == Min { b } else { a })),
            Div | Rem => self.divide(&x.form, y.form.as_constant()?, op == Div),
            BitAnd => {
                let modulus = y.form.as_constant()? + 1;
                self.divide(
                    &x.form,
                    (modulus.count_ones() == 1).then_some(modulus)?,
                    false,
                )
            }
            Shr => self.divide(&x.form, 1 << y.form.as_constant()?.min(62), true),
            _ => None,
        }
    }

    /// Whether they are taken to differ, where no bound shows that they do.
    fn is_avoided(&mut self, x: &Exact, y: &Exact) -> bool {
        let gap = x.form.clone().plus(-1, &y.form);
        let bounds = self.forms.bounds(self.module, &gap);
        bounds.is_some_and(|it| (it.0..=it.1).contains(&0))
            && (self.speculation.as_mut()).is_some_and(|it| it.avoid(&gap).is_some())
    }

    fn exact(&self, operand: Operand) -> Option<Exact> {
        let (ty, form) = (
            self.module.ty(operand),
            self.forms.of(self.module, operand)?,
        );
        self.forms.bounds(self.module, &form)?;
        let needs_sign = ty.size() == 8 && !ty.is_signed() && !self.module.is_narrow(operand);
        Some(Exact { form, needs_sign })
    }

    /// Splits `x` into a multiple of `by`, and a rest that stays between two multiples.
    fn divide(&mut self, x: &Poly, by: i64, wants_quotient: bool) -> Option<Outcome> {
        (by > 0).then_some(())?;
        let rest = x.filtered(|_, coefficient| coefficient % by != 0);
        let bounds = |atom| {
            let likely = self
                .speculation
                .as_ref()
                .and_then(|it| it.likely.get(&atom));
            likely
                .copied()
                .or(self.forms.atom_bounds(self.module, atom))
        };
        let whole = rest.bounds(bounds)?.0.div_euclid(by);
        let rest = rest.shifted(-whole * by);
        let room = Poly::from(by - 1).plus(-1, &rest);
        self.all_hold([x.clone(), rest.clone(), room])
            .then_some(())?;
        let mut quotient = x.clone().plus(-1, &rest);
        quotient.constant = whole;
        quotient.terms.iter_mut().for_each(|term| term.1 /= by);
        Some(Outcome::Equals(if wants_quotient {
            quotient
        } else {
            rest
        }))
    }

    /// Whether none of `sums` is negative, at least under new assumptions.
    fn all_hold(&mut self, sums: impl IntoIterator<Item = Poly>) -> bool {
        let least = |sum: &Poly| Some(self.forms.bounds(self.module, sum)?.0);
        let open = sums
            .into_iter()
            .filter(|sum| least(sum).is_none_or(|it| it < 0));
        let needed = open.map(|sum| {
            let likely = &self.speculation.as_ref()?.likely;
            let outer = sum.filtered(|term, _| term.registers().all(|it| likely.contains_key(&it)));
            let inner = sum.plus(-1, &outer);
            let outer = outer.shifted(least(&inner)?);
            let holds = outer.bounds(|atom| likely.get(&atom).copied())?.0 >= 0;
            (holds && least(&outer).is_some()).then_some(outer)
        });
        let Some(needed) = needed.collect::<Option<Vec<Poly>>>() else {
            return false;
        };
        if let Some(speculation) = &mut self.speculation {
            needed.into_iter().for_each(|sum| speculation.assume(sum));
        }
        true
    }
}

fn signs(operands: [&Exact; 2]) -> impl Iterator<Item = Poly> {
    let unsigned = operands.into_iter().filter(|it| it.needs_sign);
    unsigned.map(|it| it.form.clone())
}
