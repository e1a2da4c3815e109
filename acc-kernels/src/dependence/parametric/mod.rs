//! Proofs that hold for many values of a launch's parameters.
//!
//! A [`parameter`](Terms::parameter) is an unknown with a sample, its value at the launch in hand.
//! What is computed from parameters alone is *known*: it has a sample too, and a step in a
//! [`Formula`] that computes it at any launch. To [`suppose`](Terms::suppose) a condition is to find
//! bounds on known values that imply it and that the samples meet. All such bounds together are
//! the [`guard`](Terms::guard), and whatever was proved holds at each launch that passes it.
//!
//! The samples only choose among sound steps, so a poor choice costs a narrower guard.

mod apart;
mod bound;
mod formula;
mod polynomial;

use super::atom::{AtomId, Kind};
use super::condition::Node;
use super::machine::Opaque;
use super::{Condition, Interval, Path, Term, Terms};
use crate::ir::Scalar;
use bound::{Fact, Prover};
use formula::{Operation, Program, Step};
use polynomial::{Polynomial, Variable};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(super) use apart::Pair;
pub use formula::Formula;
pub(super) use formula::Slot;

/// The eliminations that one analysis may try, which bounds its time.
const EFFORT: u32 = 60_000;

/// A known value.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity(Polynomial);

/// What an arena keeps once it has parameters.
#[derive(Default)]
pub(super) struct Parameters {
    program: Program,
    terms: FxHashMap<Slot, Term>,
    facts: FxHashMap<Condition, Rc<[Fact]>>,
    /// The parts of the guard that are linear in the parameters, for searches to rely on.
    pub(super) supposed: Vec<Condition>,
    effort: u32,
}

impl Terms {
    /// Parameter number `position` of a launch, which is now `sample` and must stay in `range`.
    pub fn parameter(&mut self, position: usize, ty: Scalar, sample: i64, range: Interval) -> Term {
        let term = self.unknown_aged(range, Default::default());
        let slot = self
            .parameters
            .program
            .parameter(position, ty, sample, range);
        self.parameters.effort = EFFORT;
        if let Some(id) = self.sole_atom(term) {
            self.atoms[id.0 as usize].slot = Some(slot);
            self.parameters.terms.insert(slot, term);
        }
        term
    }

    /// Demands of later launches that parameter number `position` equal the known `term`, as it
    /// does now. False if that cannot be stated.
    pub fn tie(&mut self, position: usize, ty: Scalar, sample: i64, term: Term) -> bool {
        let own = (self.parameters.program).parameter(position, ty, sample, Interval::ALL);
        let own = Polynomial::variable(Variable::Known(own));
        let gap = self.polynomial(term).and_then(|it| it.minus(&own));
        gap.is_some_and(|gap| self.parameters.program.require(&gap, Interval::point(0)))
    }

    /// Whether there is any parameter.
    pub fn is_parametric(&self) -> bool {
        !self.parameters.terms.is_empty()
    }

    /// Whether `term` is computed from parameters alone.
    pub fn is_known(&self, term: Term) -> bool {
        let mut parts = self.parts(term.shape).iter();
        parts.all(|part| self.atom(part.0).slot.is_some())
    }

    /// Narrows the guard so that `condition` holds wherever `path` does, if a way is found.
    pub fn suppose(&mut self, path: Path, condition: Condition) -> bool {
        if !self.is_parametric() {
            return false;
        }
        let facts: Vec<_> = self.facts(path).collect();
        let mut prover = Prover::new(self, &facts);
        let holds = prover.shows(condition);
        prover.conclude(holds)
    }

    /// As [`decide`](Self::decide), and narrows the guard where the samples decide.
    pub fn settle(&mut self, path: Path, condition: Condition) -> Option<bool> {
        self.decide(path, condition).or_else(|| {
            let mut outcomes = [true, false].into_iter();
            outcomes.find(|&holds| self.suppose(path, condition.negated_unless(holds)))
        })
    }

    /// A bound from below on `term` where `path` holds, as tight as is found.
    pub fn least(&mut self, path: Path, term: Term) -> Option<Quantity> {
        let (facts, goal): (Vec<_>, _) = (self.facts(path).collect(), self.polynomial(term)?);
        let mut prover = Prover::new(self, &facts);
        let least = prover.least(&goal);
        least.filter(|_| prover.conclude(true)).map(Quantity)
    }

    /// `term`, if it is known.
    pub fn quantity(&mut self, term: Term) -> Option<Quantity> {
        let polynomial = self.polynomial(term)?;
        polynomial
            .latest()
            .is_none()
            .then_some(Quantity(polynomial))
    }

    /// What `quantity` is at the launch in hand.
    pub fn sample(&self, quantity: &Quantity) -> Option<i128> {
        self.parameters.program.sample(&quantity.0)
    }

    /// The lesser.
    pub fn lesser(&mut self, a: &Quantity, b: &Quantity) -> Option<Quantity> {
        self.parameters.program.lesser(&a.0, &b.0).map(Quantity)
    }

    /// Computes `quantities` at any launch, unless that would take too long.
    pub fn formula(&mut self, quantities: &[Quantity]) -> Option<Formula> {
        let program = &mut self.parameters.program;
        let slots = quantities.iter().map(|it| program.slot(&it.0));
        let slots = slots.collect::<Option<Vec<_>>>()?;
        program.formula(&slots)
    }

    /// Fails at the launches for which the proofs so far may not hold.
    pub fn guard(&self) -> Option<Formula> {
        self.parameters.program.guard()
    }

    /// `term` with its products multiplied out.
    fn polynomial(&self, term: Term) -> Option<Polynomial> {
        let mut sum = Polynomial::constant(term.constant);
        for &(id, coefficient) in self.parts(term.shape).iter() {
            let part = match self.atom(id).kind {
                Kind::Product(a, b) => self.polynomial(a)?.times(&self.polynomial(b)?)?,
                _ => Polynomial::variable(self.variable(id)),
            };
            sum = sum.plus_multiple(&part, coefficient.checked_mul(term.scale)?)?;
        }
        Some(sum)
    }

    fn variable(&self, id: AtomId) -> Variable {
        let atom = self.atom(id);
        let free = Variable::Free {
            is_primed: atom.original.is_some(),
            original: atom.original.unwrap_or(id),
            id,
        };
        atom.slot.map_or(free, Variable::Known)
    }

    /// `polynomial` as a term, if it is linear in atoms.
    fn linear_term(&mut self, polynomial: &Polynomial) -> Option<Term> {
        let mut sum = Term::ZERO;
        for (factors, coefficient) in polynomial.monomials() {
            let atom = match *factors {
                [] => Term::ONE,
                [Variable::Known(slot)] => *self.parameters.terms.get(&slot)?,
                [Variable::Free { id, .. }] => self.atom(id).term,
                _ => return None,
            };
            sum = self.add_multiple(sum, atom, coefficient);
        }
        Some(sum)
    }

    /// Adds to the guard that the known `polynomial` is not negative.
    fn require(&mut self, polynomial: &Polynomial) -> bool {
        if !(self.parameters.program).require(polynomial, Interval::at_least(0)) {
            return false;
        }
        if let Some(term) = self.linear_term(polynomial) {
            let fact = self.le(Term::ZERO, term);
            if fact != Condition::TRUE && !self.parameters.supposed.contains(&fact) {
                self.parameters.supposed.push(fact);
            }
        }
        true
    }

    fn slot_of(&mut self, term: Term) -> Option<Slot> {
        let polynomial = self.is_known(term).then(|| self.polynomial(term))??;
        self.parameters.program.slot(&polynomial)
    }

    fn combined(&mut self, operation: Operation, a: Term, b: Term) -> Option<Slot> {
        (self.is_known(a) && self.is_known(b)).then_some(())?;
        let step = Step::Binary(operation, self.slot_of(a)?, self.slot_of(b)?);
        self.parameters.program.push(step)
    }

    /// 1 where `condition` holds, else 0.
    fn slot_of_condition(&mut self, condition: Condition) -> Option<Slot> {
        let holds = match self.node(condition) {
            Node::True => self.slot_of(Term::ONE)?,
            Node::AtLeast(shape, low) => {
                self.combined(Operation::AtLeast, shape.whole(), Term::constant(low))?
            }
            Node::Equal(shape, value) => {
                self.combined(Operation::Equal, shape.whole(), Term::constant(value))?
            }
            Node::And(a, b) => {
                let (a, b) = (self.slot_of_condition(a)?, self.slot_of_condition(b)?);
                (self.parameters.program).push(Step::Binary(Operation::And, a, b))?
            }
        };
        match condition.is_positive() {
            true => Some(holds),
            false => (self.parameters.program).push(Step::Sum(1, [(holds, -1)].into())),
        }
    }

    /// The step that computes an atom of this kind, if it is known.
    pub(super) fn slot_for(&mut self, kind: &Kind) -> Option<Slot> {
        match *kind {
            Kind::Unknown => None,
            Kind::Quotient(a, by) => self.combined(Operation::Floor, a, Term::constant(by)),
            Kind::Remainder(a, by) => self.combined(Operation::Modulo, a, Term::constant(by)),
            Kind::Product(a, b) => self.combined(Operation::Multiply, a, b),
            Kind::Ratio(a, b) => self.combined(Operation::Floor, a, b),
            Kind::Choice(condition, then, otherwise) => {
                let arms = [self.slot_of(otherwise)?, self.slot_of(then)?];
                let step = Step::Lookup(self.slot_of_condition(condition)?, arms.into());
                self.parameters.program.push(step)
            }
            Kind::Lookup(index, ref entries) => {
                let index = self.slot_of(index)?;
                let entries: Option<_> = entries.iter().map(|&it| self.slot_of(it)).collect();
                self.parameters.program.push(Step::Lookup(index, entries?))
            }
            Kind::Function(name, ref inputs, _) => {
                let operations = [
                    (Opaque::And, Operation::And),
                    (Opaque::Or, Operation::Or),
                    (Opaque::Xor, Operation::Xor),
                    (Opaque::Quotient, Operation::Divide),
                    (Opaque::Remainder, Operation::Remainder),
                ];
                let (_, operation) = operations.into_iter().find(|it| it.0 as u64 == name)?;
                self.combined(operation, *inputs.first()?, *inputs.get(1)?)
            }
        }
    }
}
