//! Bounds a polynomial from below by a known one, as in Blume and Eigenmann's range test.
//!
//! The latest free variable goes first: subtracting a multiple of a fact about it leaves only
//! earlier ones. Each step holds under conditions on known values, which are collected.

use super::formula::Operation;
use super::polynomial::{Polynomial, Variable};
use crate::dependence::atom::{AtomId, Kind};
use crate::dependence::condition::Node;
use crate::dependence::{Condition, Term, Terms};
use std::rc::Rc;

/// The eliminations that one question may try.
const QUESTION_EFFORT: u32 = 1500;
/// How many nested `&&` and `||` are looked into.
const MOST_NESTING: u32 = 12;

/// The polynomial is not negative, or with `differs`, not zero.
#[derive(Clone)]
pub(super) struct Fact {
    polynomial: Rc<Polynomial>,
    latest: Option<Variable>,
    differs: bool,
}

impl Fact {
    fn new(polynomial: Polynomial, differs: bool) -> Self {
        Self {
            latest: polynomial.latest(),
            polynomial: Rc::new(polynomial),
            differs,
        }
    }
}

/// How good a bound is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    /// Any that shows the polynomial not negative.
    Natural,
    Tightest,
}

/// What is found out about a polynomial.
enum Bound {
    AtLeast(Polynomial),
    /// The facts contradict each other.
    Unreached,
}

/// A way to be rid of a variable.
enum Elimination {
    /// By a fact that bounds it.
    Bounded(Rc<Polynomial>),
    /// By the cases that this is negative, and that it is positive.
    Differs(Rc<Polynomial>),
    /// By its two values.
    Choice(Condition, Term, Term),
}

pub(super) struct Prover<'a> {
    pub(super) terms: &'a mut Terms,
    facts: Vec<Fact>,
    /// The known values that must not be negative for the answers so far to hold.
    needs: Vec<Polynomial>,
    effort: u32,
}

impl Terms {
    fn facts_in(&mut self, condition: Condition) -> Rc<[Fact]> {
        if let Some(known) = self.parameters.facts.get(&condition) {
            return known.clone();
        }
        let mut facts = Vec::new();
        self.add_facts(condition, MOST_NESTING, &mut facts);
        let entry = self.parameters.facts.entry(condition);
        entry.or_insert(facts.into()).clone()
    }

    fn add_facts(&self, condition: Condition, depth: u32, facts: &mut Vec<Fact>) -> Option<()> {
        match (self.node(condition), condition.is_positive()) {
            (Node::AtLeast(..), _) => facts.push(Fact::new(self.excess(condition)?, false)),
            (Node::Equal(shape, value), holds) => {
                let gap = self.polynomial(shape.whole())?.offset(-value)?;
                facts.extend(
                    gap.scaled(-1)
                        .filter(|_| holds)
                        .map(|it| Fact::new(it, false)),
                );
                facts.push(Fact::new(gap, !holds));
            }
            (Node::And(a, b), true) if depth > 0 => {
                for side in [a, b] {
                    self.add_facts(side, depth - 1, facts);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// What is not negative exactly when an inequality holds.
    fn excess(&self, inequality: Condition) -> Option<Polynomial> {
        let Node::AtLeast(shape, low) = self.node(inequality) else {
            return None;
        };
        let excess = self.polynomial(shape.whole())?.offset(-low)?;
        match inequality.is_positive() {
            true => Some(excess),
            false => excess.scaled(-1)?.offset(-1),
        }
    }
}

impl<'a> Prover<'a> {
    /// `facts` are latest first.
    pub(super) fn new(terms: &'a mut Terms, facts: &[Condition]) -> Self {
        let effort = terms.parameters.effort.min(QUESTION_EFFORT);
        terms.parameters.effort -= effort;
        let mut prover = Self {
            terms,
            facts: Vec::new(),
            needs: Vec::new(),
            effort,
        };
        facts.iter().rev().for_each(|&fact| prover.learn(fact));
        prover
    }

    /// If the answers are `wanted`, adds what they need to the guard. Whether they then hold.
    pub(super) fn conclude(self, wanted: bool) -> bool {
        self.terms.parameters.effort += self.effort;
        wanted && self.needs.iter().all(|need| self.terms.require(need))
    }

    fn learn(&mut self, fact: Condition) {
        self.facts.extend_from_slice(&self.terms.facts_in(fact));
    }

    pub(super) fn sample(&self, known: &Polynomial) -> Option<i128> {
        self.terms.parameters.program.sample(known)
    }

    /// Runs `find`, and takes back its facts, and also its needs if it fails.
    pub(super) fn attempt<T>(&mut self, find: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (facts, needs) = (self.facts.len(), self.needs.len());
        let found = find(self);
        self.facts.truncate(facts);
        if found.is_none() {
            self.needs.truncate(needs);
        }
        found
    }

    /// Takes `natural` as not negative until the attempt ends. False if it never is.
    pub(super) fn assume(&mut self, natural: Polynomial) -> bool {
        let opposite = natural.scaled(-1).and_then(|it| it.offset(-1));
        let is_possible = !opposite.is_some_and(|it| self.is_natural(&it));
        self.facts.push(Fact::new(natural, false));
        is_possible
    }

    /// Whether `goal` is shown not to be negative.
    pub(super) fn is_natural(&mut self, goal: &Polynomial) -> bool {
        self.attempt(|it| it.bound(goal, Aim::Natural)).is_some()
    }

    pub(super) fn least(&mut self, goal: &Polynomial) -> Option<Polynomial> {
        match self.attempt(|it| it.bound(goal, Aim::Tightest))? {
            Bound::AtLeast(least) => Some(least),
            Bound::Unreached => None,
        }
    }

    pub(super) fn shows(&mut self, condition: Condition) -> bool {
        self.attempt(|it| it.show(condition, MOST_NESTING))
            .is_some()
    }

    fn show(&mut self, condition: Condition, depth: u32) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let holds = match (self.terms.node(condition), condition.is_positive()) {
            (Node::True, holds) => holds,
            (Node::AtLeast(..), _) => self.is_natural(&self.terms.excess(condition)?),
            (Node::Equal(shape, value), is_equal) => {
                let above = self.terms.polynomial(shape.whole())?.offset(-value)?;
                let below = above.scaled(-1)?;
                match is_equal {
                    true => self.is_natural(&above) && self.is_natural(&below),
                    false => {
                        self.is_natural(&above.offset(-1)?) || self.is_natural(&below.offset(-1)?)
                    }
                }
            }
            (Node::And(a, b), true) => self
                .show(a, depth)
                .and_then(|()| self.show(b, depth))
                .is_some(),
            (Node::And(a, b), false) => [(a, b), (b, a)].into_iter().any(|(given, refuted)| {
                let shown = self.attempt(|it| {
                    it.learn(given);
                    it.show(!refuted, depth)
                });
                shown.is_some()
            }),
        };
        holds.then_some(())
    }

    fn bound(&mut self, goal: &Polynomial, aim: Aim) -> Option<Bound> {
        let Some(variable @ Variable::Free { id, .. }) = goal.latest() else {
            if aim == Aim::Natural {
                (self.sample(goal)? >= 0).then_some(())?;
                self.needs.push(goal.clone());
            }
            return Some(Bound::AtLeast(goal.clone()));
        };
        self.effort = self.effort.checked_sub(1)?;
        let (slope, _) = goal.split(variable)?;
        let (first_need, mut best) = (self.needs.len(), None);
        for way in self.eliminations(variable, id) {
            let found = self.attempt(|it| it.eliminate(goal, (variable, &slope), &way, aim));
            let least = match found {
                None => continue,
                Some(Bound::AtLeast(least)) if aim == Aim::Tightest => least,
                enough => return enough,
            };
            let (sample, needs) = (self.sample(&least), self.needs.split_off(first_need));
            if best.as_ref().is_none_or(|(best, _, _)| sample > *best) {
                best = Some((sample, least, needs));
            }
        }
        let (_, least, needs) = best?;
        self.needs.extend(needs);
        Some(Bound::AtLeast(least))
    }

    /// The earliest facts come first: a loop's own bounds hold more widely than a check's.
    fn eliminations(&self, variable: Variable, id: AtomId) -> Vec<Elimination> {
        let about = self.facts.iter().filter(|it| it.latest == Some(variable));
        let (differences, bounds): (Vec<_>, Vec<_>) = about.partition(|it| it.differs);
        let mut bounds: Vec<_> = bounds.iter().map(|it| it.polynomial.clone()).collect();
        let (atom, this) = (self.terms.atom(id), Polynomial::variable(variable));
        let division = match atom.kind {
            Kind::Quotient(dividend, divisor) => Some((dividend, Term::constant(divisor))),
            Kind::Ratio(dividend, divisor) => Some((dividend, divisor)),
            _ => None,
        };
        let remainder = division.and_then(|(dividend, divisor)| {
            let divisor = self.terms.polynomial(divisor)?;
            let rest = (self.terms.polynomial(dividend)?).minus(&this.times(&divisor)?)?;
            Some([divisor.minus(&rest)?.offset(-1)?, rest])
        });
        bounds.extend(remainder.into_iter().flatten().map(Rc::new));
        for (end, sign) in [(atom.range.low, 1), (atom.range.high, -1)] {
            if ![i128::MIN, i128::MAX].contains(&end) {
                let margin = this.clone().offset(-end).and_then(|it| it.scaled(sign));
                bounds.extend(margin.map(Rc::new));
            }
        }
        let mut ways = Vec::new();
        if let Kind::Choice(condition, then, otherwise) = atom.kind {
            ways.push(Elimination::Choice(condition, then, otherwise));
        }
        ways.extend(bounds.into_iter().map(Elimination::Bounded));
        ways.extend((differences.iter()).map(|it| Elimination::Differs(it.polynomial.clone())));
        ways
    }

    /// `goal` holds `variable` times `slope`.
    fn eliminate(
        &mut self,
        goal: &Polynomial,
        (variable, slope): (Variable, &Polynomial),
        way: &Elimination,
        aim: Aim,
    ) -> Option<Bound> {
        let cases = match way {
            Elimination::Bounded(fact) => {
                let (own_slope, _) = fact.split(variable)?;
                let (multiple, rest) = slope.divide(&own_slope)?;
                if !rest.is_zero() {
                    let unit = Elimination::Bounded(self.solve(fact, variable)?.into());
                    return self.eliminate(goal, (variable, slope), &unit, aim);
                }
                self.is_natural(&multiple).then_some(())?;
                return self.bound(&goal.clone().minus(&multiple.times(fact)?)?, aim);
            }
            Elimination::Differs(gap) => {
                let at = (self.facts.iter()).position(|it| Rc::ptr_eq(&it.polynomial, gap))?;
                let latest = self.facts[at].latest.take();
                let cases = [1, -1].map(|sign| {
                    self.attempt(|it| match it.assume(gap.scaled(sign)?.offset(-1)?) {
                        true => it.bound(goal, aim),
                        false => Some(Bound::Unreached),
                    })
                });
                self.facts[at].latest = latest;
                cases
            }
            &Elimination::Choice(condition, then, otherwise) => {
                [(condition, then), (!condition, otherwise)].map(|(guard, arm)| {
                    let change =
                        (self.terms.polynomial(arm)?).minus(&Polynomial::variable(variable))?;
                    let goal = goal.clone().plus_multiple(&change.times(slope)?, 1)?;
                    let found = self.attempt(|it| {
                        it.learn(guard);
                        it.bound(&goal, aim)
                    });
                    found.or_else(|| self.shows(!guard).then_some(Bound::Unreached))
                })
            }
        };
        match cases {
            [Some(Bound::AtLeast(a)), Some(Bound::AtLeast(b))] if aim == Aim::Tightest => {
                (self.terms.parameters.program.lesser(&a, &b)).map(Bound::AtLeast)
            }
            [Some(Bound::Unreached), other] | [other, Some(_)] => other,
            _ => None,
        }
    }

    /// From `c * variable + rest >= 0` with a known `c`, a fact in which `c` is 1 or -1.
    fn solve(&mut self, fact: &Polynomial, variable: Variable) -> Option<Polynomial> {
        let (slope, rest) = fact.split(variable)?;
        let sign = self.sample(&slope)?.signum();
        let size = slope.scaled(sign)?;
        self.is_natural(&size.clone().offset(-1)?).then_some(())?;
        let most = self.least(&rest.scaled(-1)?)?.scaled(-1)?;
        let limit = (self.terms.parameters.program).apply(Operation::Floor, &most, &size)?;
        limit.plus_multiple(&Polynomial::variable(variable), sign)
    }
}
