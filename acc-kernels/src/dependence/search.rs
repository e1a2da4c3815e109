//! Looks for integers that meet a set of conditions.
//!
//! The comparisons that must hold go to the Omega test. A disjunction is split only when the
//! solution so far breaks it, so the many that do not matter cost nothing.

use super::atom::{AtomId, Kind};
use super::condition::Node;
use super::omega::{Effort, GaveUp, Problem};
use super::term::Shape;
use super::{Condition, Path, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

/// The effort for a proof, whose failure only leaves a check in the kernel.
const PROOF_EFFORT: u64 = 20_000;
/// Deeper case splits are given up, to spare the stack.
const DEEPEST_SPLIT: usize = 200;
/// Nested disjunctions are split at once, up to this many cases.
const MOST_CASES: usize = 16;
/// How many values of a product's factor are tried in turn.
const MOST_FACTORS: u32 = 48;

/// The effort that is left for all the searches of one [`Terms`], which bounds their time.
pub(super) struct Budget {
    proofs: Effort,
    pub(super) conflicts: Effort,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            proofs: Effort(1_000_000),
            conflicts: Effort(3_000_000),
        }
    }
}

/// The atoms that a search decides, numbered as the Omega test's variables.
#[derive(Default)]
struct Scope {
    variables: FxHashMap<AtomId, usize>,
    atoms: Vec<AtomId>,
    seen: FxHashSet<Condition>,
    /// What must hold, with what is nearest to the goal first.
    conditions: Vec<Condition>,
}

/// A value for each atom of a search.
pub(super) struct Model {
    variables: FxHashMap<AtomId, usize>,
    values: Vec<i128>,
}

impl Model {
    pub(super) fn value(&self, terms: &Terms, term: Term) -> Option<i128> {
        value(terms, &self.variables, &self.values, term)
    }
}

fn value(
    terms: &Terms,
    variables: &FxHashMap<AtomId, usize>,
    values: &[i128],
    term: Term,
) -> Option<i128> {
    let mut sum = 0i128;
    for (id, coefficient) in terms.parts(term.shape).iter() {
        sum = sum.checked_add(values[*variables.get(id)?].checked_mul(*coefficient)?)?;
    }
    sum.checked_mul(term.scale)?.checked_add(term.constant)
}

impl Scope {
    fn require(&mut self, terms: &mut Terms, condition: Condition) {
        let first = self.atoms.len();
        self.conditions.push(condition);
        self.enter(terms, condition);
        self.define_from(terms, first);
    }

    fn define_from(&mut self, terms: &mut Terms, mut next: usize) {
        while let Some(&id) = self.atoms.get(next) {
            if let Kind::Product(a, b) = terms.atom(id).kind {
                self.enter_shape(terms, a.shape);
                self.enter_shape(terms, b.shape);
            }
            let definition = terms.definition(id);
            if definition != Condition::TRUE {
                self.conditions.push(definition);
                self.enter(terms, definition);
            }
            next += 1;
        }
    }

    fn enter(&mut self, terms: &Terms, condition: Condition) {
        match terms.node(condition) {
            Node::True => {}
            Node::AtLeast(shape, _) | Node::Equal(shape, _) => self.enter_shape(terms, shape),
            Node::And(a, b) => {
                if self.seen.insert(condition.positive()) {
                    self.enter(terms, a);
                    self.enter(terms, b);
                }
            }
        }
    }

    fn enter_shape(&mut self, terms: &Terms, shape: Shape) {
        for &(id, _) in terms.parts(shape).iter() {
            self.variables.entry(id).or_insert_with(|| {
                self.atoms.push(id);
                self.atoms.len() - 1
            });
        }
    }

    /// Whether `condition` is about an atom of the scope, as far as `depth` levels show.
    fn concerns(&self, terms: &Terms, condition: Condition, depth: u32) -> bool {
        match terms.node(condition) {
            Node::True => true,
            Node::AtLeast(shape, _) | Node::Equal(shape, _) => {
                self.concerns_shape(terms, shape, depth)
            }
            Node::And(a, b) => {
                depth > 0
                    && [a, b]
                        .iter()
                        .any(|&side| self.concerns(terms, side, depth - 1))
            }
        }
    }

    fn concerns_shape(&self, terms: &Terms, shape: Shape, depth: u32) -> bool {
        let inner = |term: Term| depth > 1 && self.concerns_shape(terms, term.shape, depth - 2);
        terms.parts(shape).iter().any(|&(id, _)| {
            self.variables.contains_key(&id)
                || match terms.atom(id).kind {
                    Kind::Quotient(a, _) | Kind::Remainder(a, _) | Kind::Lookup(a, _) => inner(a),
                    Kind::Product(a, b) | Kind::Ratio(a, b) => inner(a) || inner(b),
                    Kind::Choice(condition, a, b) => {
                        inner(a)
                            || inner(b)
                            || depth > 1 && self.concerns(terms, condition, depth - 2)
                    }
                    Kind::Unknown | Kind::Function(..) => false,
                }
        })
    }
}

/// Which of the known facts a search takes into account. Fewer can only add solutions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Facts {
    /// Those that are linked to the goal through shared atoms.
    Related,
    All,
}

struct Search<'a> {
    terms: &'a mut Terms,
    scope: Scope,
    effort: &'a mut Effort,
    factors_left: u32,
}

type Outcome = Result<Option<Vec<i128>>, GaveUp>;

impl Search<'_> {
    /// Adds what `condition` surely demands to `problem`, and its disjunctions to `open`.
    fn demand(&mut self, condition: Condition, problem: &mut Problem, open: &mut Vec<Condition>) {
        match (self.terms.node(condition), self.terms.as_bound(condition)) {
            (_, Some((shape, range))) => {
                let parts = self.terms.parts(shape).iter();
                problem.require(parts.map(|(id, by)| (self.scope.variables[id], *by)), range);
            }
            (Node::True, _) if condition.is_positive() => {}
            (Node::And(a, b), _) if condition.is_positive() => {
                if self.effort.spend(1).is_ok() {
                    self.demand(a, problem, open);
                    self.demand(b, problem, open);
                }
            }
            _ => open.push(condition),
        }
    }

    fn value(&self, values: &[i128], term: Term) -> Result<i128, GaveUp> {
        value(self.terms, &self.scope.variables, values, term).ok_or(GaveUp)
    }

    fn holds(&mut self, values: &[i128], condition: Condition) -> Result<bool, GaveUp> {
        self.effort.spend(1)?;
        let holds = match self.terms.node(condition) {
            Node::True => true,
            Node::AtLeast(shape, low) => self.value(values, shape.whole())? >= low,
            Node::Equal(shape, value) => self.value(values, shape.whole())? == value,
            Node::And(a, b) => self.holds(values, a)? && self.holds(values, b)?,
        };
        Ok(holds == condition.is_positive())
    }

    /// Conditions of which one must hold if the disjunction does.
    fn cases(&mut self, disjunction: Condition) -> Vec<Condition> {
        match self.terms.node(disjunction) {
            Node::And(a, b) => {
                let (mut pending, mut cases) = (vec![!b, !a], Vec::new());
                while let Some(case) = pending.pop() {
                    match self.terms.node(case) {
                        Node::And(a, b)
                            if !case.is_positive() && cases.len() + pending.len() < MOST_CASES =>
                        {
                            pending.extend([!b, !a]);
                        }
                        _ => cases.push(case),
                    }
                }
                cases
            }
            Node::Equal(shape, value) => {
                let (term, value) = (shape.whole(), Term::constant(value));
                vec![self.terms.lt(term, value), self.terms.lt(value, term)]
            }
            Node::True | Node::AtLeast(..) => Vec::new(),
        }
    }

    /// Cases that exclude `values`, if they get a product wrong.
    fn product_cases(&mut self, values: &[i128]) -> Result<Option<Vec<Condition>>, GaveUp> {
        for (&id, &product) in self.scope.atoms.iter().zip(values) {
            let Kind::Product(mut a, mut b) = self.terms.atom(id).kind else {
                continue;
            };
            if self.terms.range(b).width() < self.terms.range(a).width() {
                (a, b) = (b, a);
            }
            let factor = self.value(values, a)?;
            if factor.checked_mul(self.value(values, b)?) != Some(product) {
                self.factors_left = self.factors_left.checked_sub(1).ok_or(GaveUp)?;
                let terms = &mut *self.terms;
                let (at, linear) = (Term::constant(factor), terms.scale(b, factor));
                let exact = [terms.eq(a, at), terms.eq(terms.atom(id).term, linear)];
                return Ok(Some(vec![
                    terms.all(exact),
                    terms.lt(a, at),
                    terms.lt(at, a),
                ]));
            }
        }
        Ok(None)
    }

    fn run(&mut self, problem: Problem, mut open: Vec<Condition>, depth: usize) -> Outcome {
        self.effort.spend(1)?;
        if open.contains(&Condition::FALSE) {
            return Ok(None);
        }
        let Some(values) = problem.clone().solve(self.effort)? else {
            return Ok(None);
        };
        let mut cases = None;
        for at in 0..open.len() {
            if !self.holds(&values, open[at])? {
                cases = Some(self.cases(open.remove(at)));
                break;
            }
        }
        if cases.is_none() {
            cases = self.product_cases(&values)?;
        }
        let Some(cases) = cases else {
            return Ok(Some(values));
        };
        if depth == DEEPEST_SPLIT {
            return Err(GaveUp);
        }
        let mut outcome = Ok(None);
        for case in cases {
            // Arithmetic that overflows makes an atom that the scope lacks.
            let known = self.scope.atoms.len();
            self.scope.enter(self.terms, case);
            if self.scope.atoms.len() > known {
                *self.effort = Effort(0);
                return Err(GaveUp);
            }
            let (mut problem, mut first) = (problem.clone(), Vec::new());
            self.demand(case, &mut problem, &mut first);
            first.extend(&open);
            match self.run(problem, first, depth + 1) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(GaveUp) => outcome = Err(GaveUp),
            }
            self.effort.spend(1)?;
        }
        outcome
    }
}

impl Terms {
    /// Values that meet `goals` and `facts`, and tell the value of each term of `wanted`.
    pub(super) fn satisfy(
        &mut self,
        goals: &[Condition],
        (mut facts, which): (Vec<Condition>, Facts),
        wanted: &[Term],
        effort: &mut Effort,
    ) -> Result<Option<Model>, GaveUp> {
        effort.spend(goals.len())?;
        facts.extend(&self.parameters.supposed);
        let mut scope = Scope::default();
        for &goal in goals {
            scope.require(self, goal);
        }
        let first = scope.atoms.len();
        for term in wanted {
            scope.enter_shape(self, term.shape);
        }
        scope.define_from(self, first);
        loop {
            let before = facts.len();
            effort.spend(before)?;
            facts.retain(|&fact| {
                let matters = which == Facts::All || scope.concerns(self, fact, 6);
                if matters {
                    scope.require(self, fact);
                }
                !matters
            });
            if facts.len() == before {
                break;
            }
        }
        let mut problem = Problem::new(scope.atoms.iter().map(|&id| self.atom(id).range).collect());
        let conditions = std::mem::take(&mut scope.conditions);
        let mut search = Search {
            terms: self,
            scope,
            effort,
            factors_left: MOST_FACTORS,
        };
        let mut open = Vec::new();
        for condition in conditions {
            search.demand(condition, &mut problem, &mut open);
        }
        let values = search.run(problem, open, 0)?;
        let variables = search.scope.variables;
        Ok(values.map(|values| Model { variables, values }))
    }

    /// Whether `condition` is shown to hold wherever `path` does.
    pub fn proves(&mut self, path: Path, condition: Condition) -> bool {
        if self.decide(path, condition) == Some(true) || self.suppose(path, condition) {
            return true;
        }
        let facts: Vec<_> = self.facts(path).collect();
        // What never holds, holds on a path that is never taken.
        let (goal, which) = match condition {
            Condition::FALSE => (Condition::TRUE, Facts::All),
            _ => (!condition, Facts::Related),
        };
        let mut effort = self.budget.proofs.lend(PROOF_EFFORT);
        let outcome = self.satisfy(&[goal], (facts, which), &[], &mut effort);
        self.budget.proofs.take_back(effort);
        matches!(outcome, Ok(None))
    }
}
