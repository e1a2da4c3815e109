//! The terms that are not linear. Each is a variable with a condition that defines it.
//!
//! A definition can be met whatever the other variables are, so it holds on every path.

use super::parametric::Slot;
use super::{Age, Condition, Interval, Path, Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AtomId(pub(super) u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Unknown,
    Quotient(Term, i128),
    Remainder(Term, i128),
    Product(Term, Term),
    /// The quotient of a dividend that is not negative by a positive divisor; else anything.
    Ratio(Term, Term),
    Choice(Condition, Term, Term),
    Lookup(Term, Vec<Term>),
    Function(u64, Vec<Term>, Interval),
}

pub(super) struct Atom {
    pub(super) kind: Kind,
    pub(super) range: Interval,
    /// One more than the id of the latest unknown that it depends on, or 0 if there is none.
    pub(super) newest: u32,
    pub(super) term: Term,
    /// Made when a search first needs it.
    pub(super) definition: Option<Condition>,
    /// The atom of which this is the value in another iteration.
    pub(super) original: Option<AtomId>,
    /// What computes it, if it follows from the parameters of a launch.
    pub(super) slot: Option<Slot>,
}

/// Planes around a product with larger factors would overflow the solver.
pub(super) const ENVELOPE_RANGE: Interval = Interval::new(-(1 << 32), 1 << 32);

/// How many nested choices are searched for a simpler congruent term.
const CONGRUENCE_DEPTH: u32 = 2;

/// With how many others a value of an ascending function is compared.
const MOST_APPLICATIONS: usize = 24;

impl Terms {
    pub(super) fn atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id.0 as usize]
    }

    /// The atom that `term` is a multiple of, but for a constant.
    pub(super) fn sole_atom(&self, term: Term) -> Option<AtomId> {
        match **self.parts(term.shape) {
            [(id, _)] => Some(id),
            _ => None,
        }
    }

    fn push_atom(&mut self, kind: Kind, range: Interval, newest: u32) -> Term {
        let id = AtomId(self.atoms.len() as u32);
        let is_invariant = newest == 0 && self.is_parametric();
        let slot = is_invariant.then(|| self.slot_for(&kind)).flatten();
        self.atoms.push(Atom {
            kind,
            range,
            newest,
            term: Term::ZERO,
            definition: None,
            original: None,
            slot,
        });
        let term = self.linear(vec![(id, 1)], 0);
        self.atoms[id.0 as usize].term = term;
        term
    }

    pub(super) fn derived(&mut self, kind: Kind, range: Interval) -> Term {
        if let Some(value) = range.as_point() {
            return Term::constant(value);
        }
        if let Some(&term) = self.atom_terms.get(&kind) {
            return term;
        }
        let of = |term: &Term| self.newest(term.shape);
        let newest = match &kind {
            Kind::Unknown => 0,
            Kind::Quotient(a, _) | Kind::Remainder(a, _) => of(a),
            Kind::Product(a, b) | Kind::Ratio(a, b) => of(a).max(of(b)),
            Kind::Choice(condition, a, b) => self.newest_in(*condition).max(of(a)).max(of(b)),
            Kind::Lookup(index, entries) => entries.iter().map(of).fold(of(index), u32::max),
            Kind::Function(_, inputs, _) => inputs.iter().map(of).fold(0, u32::max),
        };
        let term = self.push_atom(kind.clone(), range, newest);
        if let Kind::Function(name, inputs, _) = &kind
            && let Some(applications) = self.ascending.get_mut(name)
        {
            applications.push([inputs[0], term]);
        }
        self.atom_terms.insert(kind, term);
        term
    }

    /// Any value in `range`. It may differ between the iterations of the loops that are open.
    pub fn unknown(&mut self, range: Interval) -> Term {
        self.unknown_aged(range, Age(self.now().0 + 1))
    }

    /// Any value in `range`, computed from values no more recent than `age`.
    pub fn unknown_aged(&mut self, range: Interval, age: Age) -> Term {
        let range = Interval::new(range.low, range.high.max(range.low));
        self.push_atom(Kind::Unknown, range, age.0)
    }

    /// Opens a loop: gives its counter, which runs from 0 to below `trips`, and adds that to `path`.
    pub fn counter(&mut self, path: &mut Path, trips: Term) -> Term {
        let trips = self.positive_arm(path, trips);
        let most = self.bounds(*path, trips).plus(Interval::point(-1)).high;
        let counter = self.unknown(Interval::new(0, most));
        let running = self.lt(counter, trips);
        // A loop that surely runs tells no path from another.
        *path = match self.is_known(trips) && self.settle_runs(*path, trips) {
            true => self.learn(*path, running),
            false => self.assume(*path, running),
        };
        counter
    }

    fn settle_runs(&mut self, path: Path, trips: Term) -> bool {
        let runs = self.le(Term::ONE, trips);
        self.settle(path, runs) == Some(true)
    }

    /// What `term` is wherever it is positive: the trip count of `a..b` is `b - a` inside the loop.
    fn positive_arm(&mut self, path: &mut Path, mut term: Term) -> Term {
        while let Some((condition, arms)) = self.alternatives(term) {
            let Some(empty) = arms.iter().position(|&arm| self.range(arm).high <= 0) else {
                break;
            };
            *path = self.assume(*path, condition.negated_unless(empty == 1));
            term = arms[1 - empty];
        }
        term
    }

    /// A value in `range` of which all that is known is that equal `inputs` give equal values.
    pub fn function(&mut self, name: u64, inputs: &[Term], range: Interval) -> Term {
        let range = Interval::new(range.low, range.high.max(range.low));
        self.derived(Kind::Function(name, inputs.to_vec(), range), range)
    }

    /// As [`function`](Self::function), for one that never decreases as `input` grows.
    pub fn ascending_function(&mut self, name: u64, input: Term, range: Interval) -> Term {
        self.ascending.entry(name).or_default();
        self.function(name, &[input], range)
    }

    /// How `value` lies against the earlier values of its function, if that never decreases.
    fn ascent(&mut self, name: u64, input: Term, value: Term) -> Condition {
        let applications = self.ascending.get(&name).cloned().unwrap_or_default();
        let earlier = applications.iter().take_while(|it| it[1] != value);
        let mut order = Condition::TRUE;
        for &other in earlier.take(MOST_APPLICATIONS) {
            for [low, high] in [[other, [input, value]], [[input, value], other]] {
                let (inputs, values) = (self.le(low[0], high[0]), self.le(low[1], high[1]));
                let follows = self.or(!inputs, values);
                order = self.and(order, follows);
            }
        }
        order
    }

    /// `a * b`.
    pub fn mul(&mut self, a: Term, b: Term) -> Term {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => self.scale(b, factor),
            (_, Some(factor)) => self.scale(a, factor),
            _ => {
                // `(k x + c) b = k x b + c b`, so that equal polynomials are equal terms.
                let (x, y) = (a.shape.whole(), b.shape.whole());
                let product = self.product(x, y);
                let product = self.scale(product, b.scale);
                let x_times_b = self.add_multiple(product, x, b.constant);
                let c_times_b = self.scale(b, a.constant);
                self.add_multiple(c_times_b, x_times_b, a.scale)
            }
        }
    }

    fn product(&mut self, a: Term, b: Term) -> Term {
        let swapped = self.atom_terms.get(&Kind::Product(b, a)).copied();
        let mut range = self.range(a).times(self.range(b));
        if a == b {
            range.low = range.low.max(0);
        }
        swapped.unwrap_or_else(|| self.derived(Kind::Product(a, b), range))
    }

    /// `a / divisor` rounded down, for a positive `divisor`.
    pub fn div_floor(&mut self, a: Term, divisor: i128) -> Term {
        if a.scale % divisor == 0 {
            return Term {
                scale: a.scale / divisor,
                constant: a.constant.div_euclid(divisor),
                ..a
            };
        }
        if let Some(id) = self.sole_atom(a).filter(|&id| self.atom(id).term == a)
            && let Kind::Quotient(dividend, first) = self.atom(id).kind
            && let Some(both) = first.checked_mul(divisor).filter(|&both| both < 1 << 100)
        {
            return self.div_floor(dividend, both);
        }
        self.derived(Kind::Quotient(a, divisor), self.range(a).divided(divisor))
    }

    /// What [`div_floor`](Self::div_floor) leaves: from 0 to below `divisor`.
    pub fn mod_floor(&mut self, a: Term, divisor: i128) -> Term {
        if a.scale % divisor == 0 {
            return Term::constant(a.constant.rem_euclid(divisor));
        }
        match self.range(a).divided(divisor).as_point() {
            Some(quotient) => self.add_multiple(a, Term::constant(quotient), -divisor),
            None => self.derived(Kind::Remainder(a, divisor), Interval::new(0, divisor - 1)),
        }
    }

    /// `term`, with `a % d` for any `a - a / d * d` in it: that has the tighter bounds.
    pub fn fold_remainder(&mut self, term: Term) -> Term {
        let parts = self.parts(term.shape).clone();
        for &(id, coefficient) in parts.iter().rev() {
            let Kind::Quotient(dividend, divisor) = self.atom(id).kind else {
                continue;
            };
            let factor = -coefficient * term.scale / divisor;
            let leftover = self.add_multiple(dividend, self.atom(id).term, -divisor);
            let rest = self.add_multiple(term, leftover, -factor);
            if self.parts(rest.shape).len() + 1 < parts.len() {
                let remainder = self.mod_floor(dividend, divisor);
                return self.add_multiple(rest, remainder, factor);
            }
        }
        term
    }

    /// `a / b` where `a >= 0` and `b > 0`; anything elsewhere.
    pub(super) fn ratio(&mut self, a: Term, b: Term) -> Term {
        let most = self.range(a).divided(self.range(b).low.max(1)).high;
        self.derived(Kind::Ratio(a, b), Interval::new(0, most.max(0)))
    }

    /// `if condition { then } else { otherwise }`.
    pub fn select(&mut self, condition: Condition, then: Term, otherwise: Term) -> Term {
        if condition == Condition::TRUE || then == otherwise {
            return then;
        }
        if condition == Condition::FALSE {
            return otherwise;
        }
        let range = self.choice_bounds(Path::default(), condition, then, otherwise);
        self.derived(Kind::Choice(condition, then, otherwise), range)
    }

    /// As [`select`](Self::select), with what the arms share kept outside the choice, so that a
    /// cursor which sometimes steps still shows its row. Adds the result's bounds to `path`.
    pub fn select_on(
        &mut self,
        path: &mut Path,
        condition: Condition,
        then: Term,
        otherwise: Term,
    ) -> Term {
        if then == otherwise {
            return then;
        }
        let bounds = self.choice_bounds(*path, condition, then, otherwise);
        // `rem_euclid`, or `if x < n { x } else { x - n }`: a remainder needs no case split.
        if let Some(gap @ 2..) = self.sub(then, otherwise).as_constant().map(i128::abs)
            && Interval::new(0, gap - 1).covers(bounds)
        {
            let dividend = self.congruent(then, gap, CONGRUENCE_DEPTH);
            let remainder = self.mod_floor(dividend, gap);
            self.learn_bounds(path, remainder, bounds);
            return remainder;
        }
        let shared = self.shared_part(then, otherwise);
        let [own_then, own_otherwise] = [then, otherwise].map(|arm| self.sub(arm, shared));
        let choice = self.select(condition, own_then, own_otherwise);
        let chosen = self.add(shared, choice);
        self.learn_bounds(path, chosen, bounds);
        chosen
    }

    /// `term` modulo `modulus`, without the remainders and choices that make no difference to that.
    fn congruent(&mut self, term: Term, modulus: i128, depth: u32) -> Term {
        let mut sum = Term::constant(term.constant);
        for &(id, coefficient) in self.parts(term.shape).clone().iter() {
            let this = self.atom(id).term;
            let simpler = match self.atom(id).kind {
                _ if depth == 0 => this,
                Kind::Remainder(dividend, divisor) if divisor % modulus == 0 => dividend,
                Kind::Choice(_, then, otherwise) => {
                    let [a, b] =
                        [then, otherwise].map(|arm| self.congruent(arm, modulus, depth - 1));
                    match self.sub(a, b).as_constant() {
                        Some(gap) if gap % modulus == 0 => a,
                        _ => this,
                    }
                }
                _ => this,
            };
            sum = self.add_multiple(sum, simpler, coefficient * term.scale);
        }
        sum
    }

    /// The lesser.
    pub fn min(&mut self, a: Term, b: Term) -> Term {
        let first = self.le(a, b);
        self.select(first, a, b)
    }

    /// The greater.
    pub fn max(&mut self, a: Term, b: Term) -> Term {
        let first = self.le(b, a);
        self.select(first, a, b)
    }

    /// 1 if `condition` holds, else 0.
    pub fn indicator(&mut self, condition: Condition) -> Term {
        self.select(condition, Term::ONE, Term::ZERO)
    }

    /// `entries[index]`, with the index clamped.
    pub fn lookup(&mut self, index: Term, entries: &[Term]) -> Term {
        let ranges = entries.iter().map(|&entry| self.range(entry));
        let Some(range) = ranges.reduce(Interval::hull) else {
            return self.unknown(Interval::ALL);
        };
        match index.as_constant() {
            Some(at) => entries[at.clamp(0, entries.len() as i128 - 1) as usize],
            None => self.derived(Kind::Lookup(index, entries.to_vec()), range),
        }
    }

    /// If `term` holds a choice: its condition, and what `term` is when that holds and when not.
    pub fn alternatives(&mut self, term: Term) -> Option<(Condition, [Term; 2])> {
        let parts = self.parts(term.shape).clone();
        parts.iter().rev().find_map(|&(id, coefficient)| {
            let Kind::Choice(condition, then, otherwise) = self.atom(id).kind else {
                return None;
            };
            let factor = coefficient * term.scale;
            let rest = self.add_multiple(term, self.atom(id).term, -factor);
            let arms = [then, otherwise].map(|arm| self.add_multiple(rest, arm, factor));
            Some((condition, arms))
        })
    }

    /// What ties the atom to the terms that it is made of.
    pub(super) fn definition(&mut self, id: AtomId) -> Condition {
        if let Some(definition) = self.atom(id).definition {
            return definition;
        }
        let this = self.atom(id).term;
        let own = match self.atom(id).kind.clone() {
            Kind::Function(name, inputs, _) if inputs.len() == 1 => {
                self.ascent(name, inputs[0], this)
            }
            Kind::Unknown | Kind::Function(..) => Condition::TRUE,
            Kind::Quotient(a, divisor) => {
                let rest = self.add_multiple(a, this, -divisor);
                self.within(rest, Interval::new(0, divisor - 1))
            }
            Kind::Remainder(a, divisor) => {
                let quotient = self.div_floor(a, divisor);
                let whole = self.add_multiple(this, quotient, divisor);
                self.eq(whole, a)
            }
            Kind::Product(a, b) => self.envelope(this, a, b),
            Kind::Ratio(a, b) => {
                let whole = self.mul(this, b);
                let rest = self.sub(a, whole);
                let applies = [self.le(Term::ZERO, a), self.lt(Term::ZERO, b)];
                let divides = [self.le(Term::ZERO, rest), self.lt(rest, b)];
                let (applies, divides) = (self.all(applies), self.all(divides));
                self.or(!applies, divides)
            }
            Kind::Choice(condition, then, otherwise) => {
                let (then, otherwise) = (self.eq(this, then), self.eq(this, otherwise));
                self.either(condition, then, otherwise)
            }
            Kind::Lookup(index, entries) => self.is_entry(this, index, 0, &entries),
        };
        let kinship = self.kinship(id);
        let definition = self.and(kinship, own);
        self.atoms[id.0 as usize].definition = Some(definition);
        definition
    }

    fn is_entry(&mut self, value: Term, index: Term, first: usize, entries: &[Term]) -> Condition {
        if entries.iter().all(|entry| *entry == entries[0]) {
            return self.eq(value, entries[0]);
        }
        let (left, right) = entries.split_at(entries.len() / 2);
        let middle = first + left.len();
        let is_left = self.lt(index, Term::constant(middle as i128));
        let left = self.is_entry(value, index, first, left);
        let right = self.is_entry(value, index, middle, right);
        self.either(is_left, left, right)
    }

    /// McCormick's planes: `(a - x) * (b - y)` has a known sign at each corner `(x, y)`.
    fn envelope(&mut self, product: Term, a: Term, b: Term) -> Condition {
        let (a_range, b_range) = (self.range(a), self.range(b));
        let mut planes = Condition::TRUE;
        for (x, x_sign) in [(a_range.low, 1), (a_range.high, -1)] {
            for (y, y_sign) in [(b_range.low, 1), (b_range.high, -1)] {
                if ENVELOPE_RANGE.covers(Interval::new(x.min(y), x.max(y))) {
                    let term = self.add_multiple(product, a, -y);
                    let term = self.add_multiple(term, b, -x);
                    let term = self.offset(term, x * y);
                    let term = self.scale(term, x_sign * y_sign);
                    let plane = self.le(Term::ZERO, term);
                    planes = self.and(planes, plane);
                }
            }
        }
        planes
    }
}
