//! Operators, casts and the integer methods that indices are made of.

use super::symbols::Meaning;
use super::value::{Int, Known, Taint, Truth, Value};
use super::{Tracer, loop_at};
use crate::dependence::{Condition, Interval, Term};
use crate::ir::{BinaryOp, Expr, ExprKind, Site, UnaryOp};

/// The [`Known::size`] beyond which a value is forgotten.
const LARGEST: u32 = 48;
/// An array's element. An index is not negative, and neither is most that goes into one.
pub const ELEMENT: Interval = Interval::new(0, 1 << 62);
/// A value that is computed from data in an unknown way. It may be as narrow as a `bool`.
const NARROWEST: Interval = Interval::new(0, 1);
/// The solver's arithmetic is exact well beyond this.
const EXACT: Interval = Interval::new(-(1 << 100), 1 << 100);

impl<'a> Tracer<'a, '_> {
    pub(super) fn symbol(
        &mut self,
        meaning: Meaning<'a>,
        name: impl FnOnce() -> Option<String>,
    ) -> Int {
        let Some(number) = self.symbols.number(meaning, name) else {
            return Int::new(Term::ZERO, self.lost());
        };
        let taint = Taint {
            rising: 1 << number,
            ..Taint::default()
        };
        Int::new(Term::constant(self.sample.value(number)), taint)
    }

    pub(super) fn int(&mut self, value: &Value<'a>) -> Int {
        match *value {
            Value::Int(int) => int,
            Value::Truth(Known { form, taint, size }) => Known {
                form: self.trace.terms.indicator(form),
                taint,
                size,
            },
            Value::Unknown(taint, site) => self.guess(taint, site),
            _ => Int::new(Term::ZERO, self.taint(value).obscured()),
        }
    }

    /// The result at `site` of an operation that is not modelled.
    pub(super) fn guess(&mut self, taint: Taint, site: Site) -> Int {
        if taint.is_invariant() {
            self.symbol(Meaning::Result(site), || None)
        } else if taint.data && taint.counted == 0 && !taint.opaque {
            let counters = self.counters.iter().enumerate();
            let inputs: Vec<Term> = counters
                .filter_map(|(depth, it)| (taint.loops & loop_at(depth) != 0).then_some(*it))
                .collect();
            let term = (self.trace.terms).function(site.0.into(), &inputs, NARROWEST);
            Int::new(term, taint.looked_up())
        } else {
            Int::new(Term::ZERO, taint.obscured())
        }
    }

    pub(super) fn truth(&mut self, value: &Value<'a>) -> Truth {
        let taint = self.taint(value);
        match value {
            Value::Truth(truth) => *truth,
            _ if taint.data => self.undecided(taint),
            _ => {
                let int = self.int(value);
                self.compare(BinaryOp::Ne, int, Int::constant(0))
            }
        }
    }

    /// A condition that data decides.
    pub(super) fn undecided(&mut self, taint: Taint) -> Truth {
        Truth::new(self.trace.terms.unknown_condition(), taint.looked_up())
    }

    pub(super) fn compare(&mut self, op: BinaryOp, a: Int, b: Int) -> Truth {
        let terms = &mut self.trace.terms;
        let form = match op {
            BinaryOp::Lt => terms.lt(a.form, b.form),
            BinaryOp::Le => terms.le(a.form, b.form),
            BinaryOp::Gt => terms.lt(b.form, a.form),
            BinaryOp::Ge => terms.le(b.form, a.form),
            BinaryOp::Eq => terms.eq(a.form, b.form),
            _ => !terms.eq(a.form, b.form),
        };
        let (taint, size) = (a.taint | b.taint, a.size + b.size + 1);
        if [a, b].iter().all(|it| it.taint.data && it.taint.loops != 0) {
            self.trace.offsets.extend([a.form, b.form]);
        }
        // The range of data is a guess, and must not rule a branch out.
        let decided = form == Condition::TRUE || form == Condition::FALSE;
        match taint.data {
            true if decided || taint.opaque => self.undecided(taint),
            true => Truth::new(form, taint.looked_up()),
            false => Known { form, taint, size },
        }
    }

    pub(super) fn both(&mut self, a: Truth, b: Truth) -> Truth {
        let (taint, size) = (a.taint | b.taint, a.size + b.size + 1);
        if size > LARGEST {
            return Truth::new(Condition::TRUE, taint.obscured());
        }
        let form = self.trace.terms.and(a.form, b.form);
        Known { form, taint, size }
    }

    pub(super) fn either(&mut self, a: Truth, b: Truth) -> Truth {
        self.both(a.negated(), b.negated()).negated()
    }

    pub(super) fn select(&mut self, condition: Truth, a: Int, b: Int) -> Int {
        if a == b {
            return a;
        }
        let taint = condition.taint | a.taint | b.taint;
        let size = condition.size + a.size + b.size + 1;
        if size > LARGEST || taint.opaque {
            return Int::new(Term::ZERO, taint.obscured());
        }
        let form = self.trace.terms.select(condition.form, a.form, b.form);
        Known { form, taint, size }
    }

    pub(super) fn least(&mut self, a: Int, b: Int) -> Int {
        let first = Truth::new(self.trace.terms.le(a.form, b.form), Taint::default());
        self.select(first, a, b)
    }

    fn greatest(&mut self, a: Int, b: Int) -> Int {
        let first = Truth::new(self.trace.terms.le(b.form, a.form), Taint::default());
        self.select(first, a, b)
    }

    /// `a op b`, for an operator that gives a number.
    pub(super) fn compute(&mut self, op: BinaryOp, a: Int, b: Int) -> Int {
        let taint = a.taint | b.taint;
        (self.try_compute(op, a, b)).unwrap_or(Int::new(Term::ZERO, taint.obscured()))
    }

    /// `a / b`, rounded up.
    pub(super) fn div_ceil(&mut self, a: Int, b: Int) -> Int {
        let before = self.compute(BinaryOp::Sub, a, Int::constant(1));
        let whole = self.floored(BinaryOp::Div, before, b);
        self.compute(BinaryOp::Add, whole, Int::constant(1))
    }

    /// `div_euclid` or `rem_euclid`.
    fn floored(&mut self, op: BinaryOp, a: Int, b: Int) -> Int {
        let taint = a.taint | b.taint.inverted();
        let Some(divisor) = b.form.as_constant().map(|it| it.max(1)) else {
            return Int::new(Term::ZERO, taint.obscured());
        };
        let form = match op {
            BinaryOp::Div => self.trace.terms.div_floor(a.form, divisor),
            _ => self.trace.terms.mod_floor(a.form, divisor),
        };
        let size = a.size + 1;
        Known { form, taint, size }
    }

    fn try_compute(&mut self, op: BinaryOp, a: Int, b: Int) -> Option<Int> {
        let mut taint = a.taint | b.taint;
        let (left, right) = (a.form.as_constant(), b.form.as_constant());
        let is_linear = left.is_some() || right.is_some();
        let size = a.size + b.size + u32::from(!is_linear);
        if taint.opaque || size > LARGEST {
            return None;
        }
        let terms = &mut self.trace.terms;
        let power = |amount: i128| (0..63).contains(&amount).then(|| 1 << amount);
        let form = match op {
            BinaryOp::Add => terms.add(a.form, b.form),
            BinaryOp::Sub => {
                taint = a.taint | b.taint.inverted();
                terms.sub(a.form, b.form)
            }
            BinaryOp::Mul if is_linear || !taint.data => terms.mul(a.form, b.form),
            BinaryOp::Div | BinaryOp::Rem => {
                let divisor = right.filter(|it| *it >= 0)?.max(1);
                if taint.data || terms.bounds(self.point.path, a.form).low >= 0 {
                    return Some(self.floored(op, a, b));
                }
                // Rust rounds towards zero.
                let negative = terms.lt(a.form, Term::ZERO);
                let lift = terms.select(negative, Term::constant(divisor - 1), Term::ZERO);
                let lifted = terms.add(a.form, lift);
                let quotient = terms.div_floor(lifted, divisor);
                let form = match op {
                    BinaryOp::Div => quotient,
                    _ => terms.add_multiple(a.form, quotient, -divisor),
                };
                let (taint, size) = (a.taint | b.taint.inverted(), size + 4);
                return Some(Known { form, taint, size });
            }
            BinaryOp::Shl => terms.scale(a.form, power(right?)?),
            BinaryOp::Shr => {
                let divisor = Int::new(Term::constant(power(right?)?), b.taint);
                return Some(self.floored(BinaryOp::Div, a, divisor));
            }
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => {
                let (value, mask) = right.map(|it| (a, it)).or(left.map(|it| (b, it)))?;
                let form = self.masked(op, value.form, mask)?;
                let size = size + 1;
                return Some(Known { form, taint, size });
            }
            _ => return None,
        };
        (EXACT.covers(terms.range(form))).then_some(Known { form, taint, size })
    }

    /// `value op mask`, where the mask is a run of low bits or all but such a run.
    fn masked(&mut self, op: BinaryOp, value: Term, mask: i128) -> Option<Term> {
        let low = if mask < 0 { !mask } else { mask };
        if low & (low + 1) != 0 {
            return None;
        }
        let terms = &mut self.trace.terms;
        let bits = terms.mod_floor(value, low + 1);
        let rest = terms.sub(value, bits);
        Some(match (op, mask < 0) {
            (BinaryOp::BitAnd, false) => bits,
            (BinaryOp::BitAnd, true) => rest,
            (BinaryOp::BitOr, false) => terms.offset(rest, low),
            (BinaryOp::BitXor, false) => {
                let ones = terms.offset(rest, low);
                terms.sub(ones, bits)
            }
            _ => return None,
        })
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr, site: Site) -> Value<'a> {
        let value = self.operand(operand);
        match (op, &value) {
            (UnaryOp::Neg, _) => {
                self.apply(BinaryOp::Sub, &Value::Int(Int::constant(0)), &value, site)
            }
            (UnaryOp::Not, Value::Int(int)) if let Some(bits) = int.as_literal() => {
                Value::Int(Int::constant(!bits))
            }
            (UnaryOp::Not, Value::Int(int)) if int.taint.counted != 0 => {
                Value::Unknown(int.taint, site)
            }
            (UnaryOp::Not, _) => Value::Truth(self.truth(&value).negated()),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &'a Expr,
        right: &'a Expr,
        site: Site,
    ) -> Value<'a> {
        if let BinaryOp::And | BinaryOp::Or = op {
            let (first, before) = (self.test(left), self.point);
            let conjoins = op == BinaryOp::And;
            self.assume(if conjoins { first } else { first.negated() });
            let second = self.test(right);
            self.point = before;
            return Value::Truth(match conjoins {
                true => self.both(first, second),
                false => self.either(first, second),
            });
        }
        let (a, b) = (self.operand(left), self.operand(right));
        let is_cast = |side: &Expr| matches!(side.kind, ExprKind::Cast { .. });
        // `i as f64 / n as f64` does not round.
        if op == BinaryOp::Div && is_cast(left) && is_cast(right) {
            return Value::Unknown(self.taint(&a) | self.taint(&b), site);
        }
        self.apply(op, &a, &b, site)
    }

    pub(super) fn apply(
        &mut self,
        op: BinaryOp,
        a: &Value<'a>,
        b: &Value<'a>,
        site: Site,
    ) -> Value<'a> {
        use BinaryOp::*;
        let unknown = Value::Unknown(self.taint(a) | self.taint(b), site);
        let is_index = |side: &Value<'_>| matches!(side, Value::Int(it) if it.taint.counted != 0);
        let (a, b) = match (a, b) {
            (Value::Truth(a), Value::Truth(b)) if op == BitAnd => {
                return Value::Truth(self.both(*a, *b));
            }
            (Value::Truth(a), Value::Truth(b)) if op == BitOr => {
                return Value::Truth(self.either(*a, *b));
            }
            (Value::Int(a), Value::Int(b)) => (*a, *b),
            // A float has no place in an index, but a routine's result has.
            _ if matches!(op, Add | Sub | Mul) && (is_index(a) || is_index(b)) => {
                (self.int(a), self.int(b))
            }
            (Value::Int(stride), Value::Unknown(taint, _))
            | (Value::Unknown(taint, _), Value::Int(stride))
                if op == Mul && taint.data && stride.taint.is_invariant() =>
            {
                (self.int(a), self.int(b))
            }
            _ => return unknown,
        };
        match op {
            Eq | Ne | Lt | Le | Gt | Ge => Value::Truth(self.compare(op, a, b)),
            _ => self.try_compute(op, a, b).map_or(unknown, Value::Int),
        }
    }

    /// A cast that changes an index is left to the launch test, which knows the types.
    pub(super) fn cast(&mut self, operand: &'a Expr, site: Site) -> Value<'a> {
        match self.operand(operand) {
            Value::Int(int) if self.trace.terms.range(int.form) == ELEMENT => {
                Value::Unknown(int.taint, site)
            }
            value @ Value::Truth(_) => Value::Int(self.int(&value)),
            value => value,
        }
    }

    /// A method or function of the integers, with the receiver first.
    pub(super) fn numeric(&mut self, name: &str, args: &[Value<'a>]) -> Option<Value<'a>> {
        use BinaryOp::*;
        let ints = args.iter().map(|arg| match arg {
            Value::Int(int) => Some(*int),
            _ => None,
        });
        let zero = Int::constant(0);
        Some(Value::Int(
            match (name, ints.collect::<Option<Vec<_>>>()?.as_slice()) {
                ("min", &[a, b]) => self.least(a, b),
                ("max", &[a, b]) => self.greatest(a, b),
                ("clamp", &[a, low, high]) => {
                    let raised = self.greatest(a, low);
                    self.least(raised, high)
                }
                ("saturating_sub", &[a, b]) => {
                    let gap = self.compute(Sub, a, b);
                    self.greatest(gap, zero)
                }
                ("abs_diff", &[a, b]) => self.distance(a, b),
                ("abs" | "unsigned_abs", &[a]) => self.distance(a, zero),
                ("saturating_add", &[a, b]) => self.compute(Add, a, b),
                ("wrapping_add" | "wrapping_add_signed" | "wrapping_sub", &[a, b]) => {
                    let exact = self.compute(if name == "wrapping_sub" { Sub } else { Add }, a, b);
                    let bounds = self.trace.terms.bounds(self.point.path, exact.form);
                    (bounds.low >= 0).then_some(exact)?
                }
                ("div_ceil", &[a, b]) => self.div_ceil(a, b),
                ("div_euclid", &[a, b]) => self.floored(Div, a, b),
                ("rem_euclid", &[a, b]) => self.floored(Rem, a, b),
                ("clone" | "unwrap" | "from" | "into" | "try_from" | "try_into", &[a])
                    if !a.taint.data =>
                {
                    a
                }
                _ => return None,
            },
        ))
    }

    fn distance(&mut self, a: Int, b: Int) -> Int {
        let up = self.compute(BinaryOp::Sub, a, b);
        let down = self.compute(BinaryOp::Sub, b, a);
        self.greatest(up, down)
    }
}
