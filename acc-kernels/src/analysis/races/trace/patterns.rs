//! Binds patterns, and tells when they match.

use super::Tracer;
use super::value::{Int, Step, Truth, Value};
use crate::analysis::{uses, walk};
use crate::ir::{BinaryOp, BindingMode, Expr, ExprKind, Pat};

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Subject<'a> {
    pub value: Value<'a>,
    /// `value` refers to the matched place, so that a binding copies its part.
    pub is_place: bool,
    pub expr: &'a Expr,
}

impl<'a> Subject<'a> {
    pub fn of(value: Value<'a>, expr: &'a Expr) -> Self {
        Self {
            value,
            is_place: false,
            expr,
        }
    }
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn subject(&mut self, expr: &'a Expr) -> Subject<'a> {
        if uses::root(expr).is_none() {
            return Subject::of(self.eval(expr), expr);
        }
        let value = self.locate(expr);
        let is_reborrowed = matches!(expr.kind, ExprKind::Var(_))
            && matches!(&value, Value::Ref(location) if location.exclusive);
        Subject {
            value,
            is_place: !is_reborrowed,
            expr,
        }
    }

    pub(super) fn matches(&mut self, pat: &'a Pat, value: &'a Expr) -> Truth {
        let subject = self.subject(value);
        self.bind(pat, subject)
    }

    pub(super) fn bind(&mut self, pat: &'a Pat, subject: Subject<'a>) -> Truth {
        let Subject { expr, is_place, .. } = subject;
        let mut fits = Truth::constant(true);
        match pat {
            Pat::Wild | Pat::Rest => {}
            Pat::Bind { var, mode, inner } => {
                if let Some(inner) = inner {
                    fits = self.bind(inner, subject.clone());
                }
                let value = match is_place && *mode == BindingMode::Default {
                    true => self.copy(subject.value, expr),
                    false => subject.value,
                };
                self.declare(*var, value);
            }
            Pat::Reference(inner) => {
                let mut target = self.peel(subject);
                target.is_place = true;
                fits = self.bind(inner, target);
            }
            Pat::Tuple(pats) | Pat::TupleStruct(pats) | Pat::Slice(pats) => {
                let whole = self.peel(subject);
                let known = pats.iter().take_while(|pat| !walk::is_rest(pat)).count();
                for (position, part) in pats[..known].iter().enumerate() {
                    let step = match pat {
                        Pat::Slice(_) => Step::Index(Int::constant(position as i128)),
                        _ => Step::Field(position.to_string().into()),
                    };
                    fits = self.bind_part(fits, part, &whole, step);
                }
                for part in &pats[known..] {
                    walk::bindings(part, &mut |var| self.declare(var, self.anything(expr.site)));
                }
            }
            Pat::Struct(fields) => {
                let whole = self.peel(subject);
                for field in fields {
                    let step = Step::Field(field.name.as_str().into());
                    fits = self.bind_part(fits, &field.pat, &whole, step);
                }
            }
            Pat::Present(inner) | Pat::Variant { fields: inner, .. } => {
                let present = self.is_present(&subject);
                let inside = self.bind(inner, subject);
                fits = self.both(present, inside);
            }
            Pat::Absent => fits = self.is_present(&subject).negated(),
            Pat::Equals(constant) => fits = self.is(BinaryOp::Eq, &subject, constant),
            Pat::Range {
                start,
                end,
                inclusive,
            } => {
                let below = if *inclusive {
                    BinaryOp::Le
                } else {
                    BinaryOp::Lt
                };
                for (op, bound) in [(BinaryOp::Ge, start), (below, end)] {
                    if let Some(bound) = bound {
                        let within = self.is(op, &subject, bound);
                        fits = self.both(fits, within);
                    }
                }
            }
            Pat::Or(alternatives) => {
                fits = Truth::constant(false);
                for alternative in alternatives {
                    let this = self.bind(alternative, subject.clone());
                    fits = self.either(fits, this);
                }
                walk::bindings(pat, &mut |var| self.declare(var, self.anything(expr.site)));
            }
        }
        fits
    }

    /// Looks through a reference that the matched place holds, as default binding modes do.
    fn peel(&mut self, subject: Subject<'a>) -> Subject<'a> {
        let value = self.follow(subject.value.clone(), subject.expr.site);
        let is_place = subject.is_place
            && matches!((&value, &subject.value), (Value::Ref(a), Value::Ref(b)) if a == b);
        Subject {
            value,
            is_place,
            expr: subject.expr,
        }
    }

    fn bind_part(&mut self, fits: Truth, pat: &'a Pat, whole: &Subject<'a>, step: Step) -> Truth {
        let value = self.part(whole.value.clone(), step, whole.expr.site);
        let value = match value {
            // The parts of one unknown value differ.
            Value::Unknown(taint, site) if !taint.data => Value::Unknown(taint.obscured(), site),
            value => value,
        };
        let part = self.bind(pat, Subject { value, ..*whole });
        match part == Truth::constant(true) {
            true => fits,
            false => self.both(fits, part),
        }
    }

    fn is_present(&mut self, subject: &Subject<'a>) -> Truth {
        let taint = self.taint(&subject.value);
        self.truth(&Value::Unknown(taint, subject.expr.site))
    }

    fn is(&mut self, op: BinaryOp, subject: &Subject<'a>, constant: &'a Expr) -> Truth {
        let value = self.copy(subject.value.clone(), subject.expr);
        let bound = self.operand(constant);
        let holds = match (&value, &bound) {
            (_, Value::Truth(wanted)) => {
                let truth = self.truth(&value);
                let wants_true = *wanted == Truth::constant(true);
                return if wants_true { truth } else { truth.negated() };
            }
            _ => self.apply(op, &value, &bound, constant.site),
        };
        self.truth(&holds)
    }
}
