//! Follows each arm of an `if` or a `match`, and joins what they leave.

use super::value::{Truth, Value};
use super::{Point, Tracer};
use crate::dependence::Condition;
use crate::ir::{Expr, ExprKind, Site, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// Accesses under more conditions than this are left to the launch test.
const MOST_CONDITIONS: u32 = 32;

/// An arm that reaches its end.
struct Outcome<'a> {
    taken: Truth,
    end: Point,
    /// It has a jump that is sometimes taken.
    leaks: bool,
    value: Value<'a>,
    assigned: BTreeMap<VarId, Option<Value<'a>>>,
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn assume(&mut self, truth: Truth) {
        let point = &mut self.point;
        point.guard |= truth.taint;
        point.conditions += 1;
        point.guard.opaque |= point.conditions > MOST_CONDITIONS;
        if !point.guard.opaque {
            point.path = self.trace.terms.assume(point.path, truth.form);
        }
    }

    /// Follows the `else` of a `let`, which does not come back.
    pub(super) fn divert(&mut self, when: Truth, otherwise: &'a Expr) {
        self.arm(when, Some(otherwise), true);
        self.assume(when.negated());
    }

    pub(super) fn choose(&mut self, expr: &'a Expr, discarded: bool) -> Value<'a> {
        let mut outcomes = Vec::new();
        let mut arm_count = 2;
        match &expr.kind {
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = self.test(condition);
                outcomes.extend(self.arm(holds, Some(then), discarded || otherwise.is_none()));
                outcomes.extend(self.arm(holds.negated(), otherwise.as_deref(), discarded));
            }
            ExprKind::Match { value, arms } => {
                let subject = self.subject(value);
                let mut remains = Truth::constant(true);
                arm_count = arms.len();
                for arm in arms {
                    let mut fits = self.bind(&arm.pat, subject.clone());
                    if let Some(guard) = &arm.guard {
                        let before = self.point;
                        self.assume(remains);
                        self.assume(fits);
                        let holds = self.test(guard);
                        self.point = before;
                        fits = self.both(fits, holds);
                    }
                    let taken = self.both(remains, fits);
                    outcomes.extend(self.arm(taken, Some(&arm.body), discarded));
                    remains = self.both(remains, fits.negated());
                }
            }
            _ => {}
        }
        if outcomes.len() < arm_count || outcomes.iter().any(|outcome| outcome.leaks) {
            self.continue_after(&outcomes);
        }
        self.join(outcomes, expr.site)
    }

    /// Follows one arm, and undoes it.
    fn arm(
        &mut self,
        taken: Truth,
        body: Option<&'a Expr>,
        discarded: bool,
    ) -> Option<Outcome<'a>> {
        let (before, mark) = (self.point, self.trail.len());
        self.assume(taken);
        let value = body.map_or(Value::Items([].into()), |body| self.run(body, discarded));
        let end = std::mem::replace(&mut self.point, before);
        let mut assigned = BTreeMap::new();
        for (var, old) in self.trail.drain(mark..).rev() {
            let new = std::mem::replace(&mut self.values[var.index()], old);
            assigned.entry(var).or_insert(new);
        }
        (!end.dead || before.dead).then_some(Outcome {
            taken,
            end,
            leaks: end.conditions > before.conditions + 1,
            value,
            assigned,
        })
    }

    /// Notes that only these arms lead on.
    fn continue_after(&mut self, outcomes: &[Outcome<'a>]) {
        match outcomes {
            [] => self.point.dead = true,
            [only] => self.point = only.end,
            _ => {
                let mut reached = Truth::new(Condition::FALSE, self.point.guard);
                for Outcome { end, .. } in outcomes {
                    let guards = self.trace.terms.guards_since(self.point.path, end.path);
                    reached = self.either(reached, Truth::new(guards, end.guard));
                }
                self.assume(reached);
            }
        }
    }

    fn join(&mut self, outcomes: Vec<Outcome<'a>>, site: Site) -> Value<'a> {
        let changed: BTreeSet<VarId> = (outcomes.iter())
            .flat_map(|outcome| outcome.assigned.keys().copied())
            .collect();
        for var in changed {
            let old = self.values[var.index()].clone();
            let lost = self.anything(site);
            let new = self.merge(&outcomes, site, |outcome| {
                let value = outcome.assigned.get(&var).unwrap_or(&old);
                value.clone().unwrap_or(lost.clone())
            });
            self.set(var, Some(new));
        }
        self.merge(&outcomes, site, |outcome| outcome.value.clone())
    }

    fn merge(
        &mut self,
        outcomes: &[Outcome<'a>],
        site: Site,
        pick: impl Fn(&Outcome<'a>) -> Value<'a>,
    ) -> Value<'a> {
        match outcomes.split_last() {
            Some((last, others)) if others.len() < MOST_CONDITIONS as usize => {
                others.iter().rfold(pick(last), |rest, outcome| {
                    self.blend(outcome.taken, &pick(outcome), &rest, site)
                })
            }
            _ => self.anything(site),
        }
    }

    pub(super) fn blend(
        &mut self,
        taken: Truth,
        a: &Value<'a>,
        b: &Value<'a>,
        site: Site,
    ) -> Value<'a> {
        match (a, b) {
            (Value::Int(a), Value::Int(b)) => Value::Int(self.select(taken, *a, *b)),
            (Value::Items(a), Value::Items(b)) if a.len() == b.len() && is_flat(a) => {
                let pairs = a.iter().zip(b.iter());
                Value::Items(pairs.map(|(a, b)| self.blend(taken, a, b, site)).collect())
            }
            _ => Value::Unknown(taken.taint | self.taint(a) | self.taint(b), site),
        }
    }
}

fn is_flat(items: &[Value<'_>]) -> bool {
    !items.iter().any(|item| matches!(item, Value::Items(_)))
}
