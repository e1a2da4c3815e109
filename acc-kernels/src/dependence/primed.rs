//! Primed terms and conditions: those of a second iteration `i'` of a loop.

use super::atom::{AtomId, ENVELOPE_RANGE, Kind};
use super::condition::Node;
use super::term::Shape;
use super::{Condition, Interval, Term, Terms};
use rustc_hash::FxHashMap;

/// The primed copies made for one loop.
#[derive(Default)]
pub(super) struct Primed {
    /// An atom whose `newest` is below this is the same in both iterations.
    first_varying: u32,
    atoms: FxHashMap<AtomId, Term>,
    shapes: FxHashMap<Shape, Term>,
    conditions: FxHashMap<Condition, Condition>,
}

impl Terms {
    /// Makes later primed copies those of the loop whose earliest counter has this `newest`.
    pub(super) fn prime_from(&mut self, first_varying: u32) {
        if self.primed.first_varying != first_varying {
            self.primed = Primed {
                first_varying,
                ..Primed::default()
            };
        }
    }

    pub(super) fn prime(&mut self, term: Term) -> Term {
        let shape = self.prime_shape(term.shape);
        self.add_multiple(Term::constant(term.constant), shape, term.scale)
    }

    fn prime_shape(&mut self, shape: Shape) -> Term {
        if let Some(&primed) = self.primed.shapes.get(&shape) {
            return primed;
        }
        let mut sum = Term::ZERO;
        for &(id, coefficient) in self.parts(shape).clone().iter() {
            let primed = self.prime_atom(id);
            sum = self.add_multiple(sum, primed, coefficient);
        }
        self.primed.shapes.insert(shape, sum);
        sum
    }

    fn prime_all(&mut self, terms: &[Term]) -> Vec<Term> {
        terms.iter().map(|&term| self.prime(term)).collect()
    }

    fn prime_atom(&mut self, id: AtomId) -> Term {
        let atom = self.atom(id);
        if atom.newest < self.primed.first_varying {
            return atom.term;
        }
        if let Some(&primed) = self.primed.atoms.get(&id) {
            return primed;
        }
        let (range, kind) = (atom.range, atom.kind.clone());
        let kind = match kind {
            Kind::Unknown => Kind::Unknown,
            Kind::Quotient(a, divisor) => Kind::Quotient(self.prime(a), divisor),
            Kind::Remainder(a, divisor) => Kind::Remainder(self.prime(a), divisor),
            Kind::Product(a, b) => Kind::Product(self.prime(a), self.prime(b)),
            Kind::Ratio(a, b) => Kind::Ratio(self.prime(a), self.prime(b)),
            Kind::Choice(condition, a, b) => Kind::Choice(
                self.prime_condition(condition),
                self.prime(a),
                self.prime(b),
            ),
            Kind::Lookup(index, entries) => {
                Kind::Lookup(self.prime(index), self.prime_all(&entries))
            }
            Kind::Function(name, inputs, range) => {
                Kind::Function(name, self.prime_all(&inputs), range)
            }
        };
        let primed = match kind {
            Kind::Unknown => self.unknown(range),
            kind => self.derived(kind, range),
        };
        if let Some(primed_id) = self.sole_atom(primed).filter(|&primed_id| primed_id != id) {
            self.atoms[primed_id.0 as usize].original = Some(id);
        }
        self.primed.atoms.insert(id, primed);
        primed
    }

    pub(super) fn prime_condition(&mut self, condition: Condition) -> Condition {
        if self.newest_in(condition) < self.primed.first_varying {
            return condition;
        }
        let known = self.primed.conditions.get(&condition.positive()).copied();
        let primed = known.unwrap_or_else(|| match self.node(condition) {
            Node::True => Condition::TRUE,
            Node::AtLeast(shape, low) => {
                let primed = self.prime_shape(shape);
                self.le(Term::constant(low), primed)
            }
            Node::Equal(shape, value) => {
                let primed = self.prime_shape(shape);
                self.eq(Term::constant(value), primed)
            }
            Node::And(a, b) => {
                let (a, b) = (self.prime_condition(a), self.prime_condition(b));
                self.and(a, b)
            }
        });
        self.primed.conditions.insert(condition.positive(), primed);
        primed.negated_unless(condition.is_positive())
    }

    /// What relates an atom to its original, beyond their definitions.
    pub(super) fn kinship(&mut self, id: AtomId) -> Condition {
        let Some(original) = self.atom(id).original else {
            return Condition::TRUE;
        };
        let (this, that) = (self.atom(id).term, self.atom(original).term);
        let inputs = match (self.atom(original).kind.clone(), self.atom(id).kind.clone()) {
            (Kind::Product(a, b), Kind::Product(c, _)) if a == b => {
                return self.square_growth([a, that], [c, this]);
            }
            (Kind::Product(a, b), Kind::Product(c, d)) => {
                return self.product_growth([a, b, that], [c, d, this]);
            }
            (Kind::Function(_, theirs, _), Kind::Function(_, ours, _)) => {
                theirs.into_iter().zip(ours).collect()
            }
            (Kind::Lookup(a, theirs), Kind::Lookup(b, ours)) if theirs == ours => vec![(a, b)],
            _ => return Condition::TRUE,
        };
        let mut same_inputs = Condition::TRUE;
        for (theirs, ours) in inputs {
            let same = self.eq(theirs, ours);
            same_inputs = self.and(same_inputs, same);
        }
        let same_value = self.eq(this, that);
        self.or(!same_inputs, same_value)
    }

    /// How two squares lie against each other, which is what separates the rows of a packed
    /// triangle. For `x < y`, `y * y - x * x - (x + y) = (y - x - 1)(x + y)`, whose second factor
    /// has known bounds.
    fn square_growth(&mut self, first: [Term; 2], second: [Term; 2]) -> Condition {
        let same = [self.eq(first[0], second[0]), self.eq(first[1], second[1])];
        let mut cases = self.all(same);
        for [[x, small], [y, large]] in [[first, second], [second, first]] {
            let (sum, gap, growth) = (self.add(x, y), self.sub(y, x), self.sub(large, small));
            let (excess, beyond) = (self.sub(growth, sum), self.offset(gap, -1));
            let mut case = self.lt(x, y);
            let range = self.range(sum);
            if ENVELOPE_RANGE.covers(range) {
                let [least, most] =
                    [range.low + 1, range.high - 1].map(|by| self.scale(beyond, by));
                let facts = [case, self.le(least, excess), self.le(excess, most)];
                case = self.all(facts);
            }
            cases = self.or(cases, case);
        }
        cases
    }

    /// How `q = c * d` lies against `p = a * b`. With `s` and `t` the signs of `c - a` and `d - b`,
    /// `q - (a + s)(b + t) = (c - a - s) d + (d - b - t)(a + s)`, where the left side is linear, and
    /// each product on the right has one factor of known sign and one with known bounds.
    fn product_growth(&mut self, [a, b, p]: [Term; 3], [c, d, q]: [Term; 3]) -> Condition {
        let (first_gap, second_gap) = (self.sub(c, a), self.sub(d, b));
        let mut cases = Condition::FALSE;
        for (s, t) in (-1..=1).flat_map(|s| (-1..=1).map(move |t| (s, t))) {
            let mut facts = vec![self.has_sign(first_gap, s), self.has_sign(second_gap, t)];
            let mut excess = self.sub(q, p);
            excess = self.add_multiple(excess, b, -s);
            excess = self.add_multiple(excess, a, -t);
            excess = self.offset(excess, -s * t);
            // `a + s` lies between `a` and `c`.
            let products = [
                (self.offset(first_gap, -s), s, self.range(d)),
                (
                    self.offset(second_gap, -t),
                    t,
                    self.range(a).hull(self.range(c)),
                ),
            ];
            for side in [1, -1] {
                let slack = products
                    .iter()
                    .try_fold(excess, |slack, &(gap, sign, range)| {
                        let end = if sign * side > 0 {
                            range.low
                        } else {
                            range.high
                        };
                        match sign {
                            0 => Some(slack),
                            _ if end.unsigned_abs() >> 40 != 0 => None,
                            _ => Some(self.add_multiple(slack, gap, -end)),
                        }
                    });
                if let Some(slack) = slack {
                    let slack = self.scale(slack, side);
                    facts.push(self.le(Term::ZERO, slack));
                }
            }
            let case = self.all(facts);
            cases = self.or(cases, case);
        }
        cases
    }

    fn has_sign(&mut self, term: Term, sign: i128) -> Condition {
        match sign {
            0 => self.eq(term, Term::ZERO),
            1 => self.within(term, Interval::at_least(1)),
            _ => self.within(term, Interval::at_most(-1)),
        }
    }
}
