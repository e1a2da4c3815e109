//! Boolean combinations of comparisons between terms.

use super::term::Shape;
use super::{Age, Interval, Term, Terms};
use std::ops::Not;

/// A statement about terms; `!` negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    True,
    AtLeast(Shape, i128),
    Equal(Shape, i128),
    And(Condition, Condition),
}

/// A point in the order in which comparisons were first made.
#[derive(Clone, Copy, Debug)]
pub struct Comparisons(usize);

impl Condition {
    /// Always holds.
    pub const TRUE: Self = Self(0);
    /// Never holds.
    pub const FALSE: Self = Self(1);

    /// [`TRUE`](Self::TRUE) or [`FALSE`](Self::FALSE).
    pub fn constant(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }

    /// Whether it states its node, and not the opposite.
    pub(super) fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    pub(super) fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    pub(super) fn negated_unless(self, keep: bool) -> Self {
        if keep { self } else { !self }
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Terms {
    pub(super) fn node(&self, condition: Condition) -> Node {
        self.nodes[condition.0 as usize / 2].0
    }

    /// The [`Atom::newest`](super::atom::Atom::newest) of its atoms.
    pub(super) fn newest_in(&self, condition: Condition) -> u32 {
        self.nodes[condition.0 as usize / 2].1
    }

    fn condition(&mut self, node: Node) -> Condition {
        if let Some(&known) = self.node_ids.get(&node) {
            return known;
        }
        let newest = match node {
            Node::True => 0,
            Node::AtLeast(shape, _) | Node::Equal(shape, _) => self.newest(shape),
            Node::And(a, b) => self.newest_in(a).max(self.newest_in(b)),
        };
        let condition = Condition(2 * self.nodes.len() as u32);
        self.nodes.push((node, newest));
        self.node_ids.insert(node, condition);
        condition
    }

    /// The bounds that a single comparison puts on a shape.
    pub(super) fn as_bound(&self, condition: Condition) -> Option<(Shape, Interval)> {
        match (self.node(condition), condition.is_positive()) {
            (Node::AtLeast(shape, low), true) => Some((shape, Interval::at_least(low))),
            (Node::AtLeast(shape, low), false) => Some((shape, Interval::at_most(low - 1))),
            (Node::Equal(shape, value), true) => Some((shape, Interval::point(value))),
            _ => None,
        }
    }

    fn at_least(&mut self, shape: Shape, low: i128) -> Condition {
        let range = self.shape_range(shape);
        if range.low >= low || range.high < low {
            return Condition::constant(range.low >= low);
        }
        self.condition(Node::AtLeast(shape, low))
    }

    /// `a <= b`.
    pub fn le(&mut self, a: Term, b: Term) -> Condition {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            return Condition::constant(a <= b);
        }
        let gap = self.sub(b, a);
        match gap.scale {
            0 => Condition::constant(gap.constant >= 0),
            1.. => self.at_least(gap.shape, -gap.constant.div_euclid(gap.scale)),
            _ => !self.at_least(gap.shape, gap.constant.div_euclid(-gap.scale) + 1),
        }
    }

    /// `a < b`.
    pub fn lt(&mut self, a: Term, b: Term) -> Condition {
        !self.le(b, a)
    }

    /// `a == b`.
    pub fn eq(&mut self, a: Term, b: Term) -> Condition {
        let gap = self.sub(b, a);
        if gap.scale == 0 || gap.constant % gap.scale != 0 {
            return Condition::constant(gap.constant == 0);
        }
        let (value, range) = (-gap.constant / gap.scale, self.shape_range(gap.shape));
        // At an end of the range one inequality says it, and its negation is no disjunction.
        if value <= range.low {
            let reached = Condition::constant(value == range.low);
            let above = self.at_least(gap.shape, value + 1);
            self.and(reached, !above)
        } else if value >= range.high {
            self.at_least(gap.shape, value)
        } else {
            self.condition(Node::Equal(gap.shape, value))
        }
    }

    /// `term` lies in `range`.
    pub fn within(&mut self, term: Term, range: Interval) -> Condition {
        let (mut above, mut below) = (Condition::TRUE, Condition::TRUE);
        let known = self.range(term);
        if known.low < range.low {
            above = self.le(Term::constant(range.low), term);
        }
        if known.high > range.high {
            below = self.le(term, Term::constant(range.high));
        }
        self.and(above, below)
    }

    /// `a && b`.
    pub fn and(&mut self, a: Condition, b: Condition) -> Condition {
        if a == Condition::FALSE || b == Condition::FALSE || a == !b {
            Condition::FALSE
        } else if a == Condition::TRUE || a == b {
            b
        } else if b == Condition::TRUE {
            a
        } else {
            self.condition(Node::And(a, b))
        }
    }

    /// `a || b`.
    pub fn or(&mut self, a: Condition, b: Condition) -> Condition {
        !self.and(!a, !b)
    }

    /// Every one holds.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Condition>) -> Condition {
        let conditions = conditions.into_iter();
        conditions.fold(Condition::TRUE, |all, next| self.and(all, next))
    }

    /// `if condition { then } else { otherwise }`.
    pub fn either(
        &mut self,
        condition: Condition,
        then: Condition,
        otherwise: Condition,
    ) -> Condition {
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Condition::TRUE, _) => self.or(condition, otherwise),
            (_, Condition::TRUE) => self.or(!condition, then),
            _ => {
                let (then, otherwise) =
                    (self.and(condition, then), self.and(!condition, otherwise));
                self.or(then, otherwise)
            }
        }
    }

    /// The present point, for [`thresholds`](Self::thresholds).
    pub fn comparisons(&self) -> Comparisons {
        Comparisons(self.nodes.len())
    }

    /// The terms, no more recent than `age`, with which the unknown `variable` of `bits` bits was
    /// compared after `since`.
    pub fn thresholds(
        &mut self,
        since: Comparisons,
        variable: Term,
        bits: u32,
        age: Age,
    ) -> Vec<Term> {
        let mut thresholds = Vec::new();
        for at in since.0..self.nodes.len() {
            let (Node::AtLeast(shape, value) | Node::Equal(shape, value)) = self.nodes[at].0 else {
                continue;
            };
            let gap = Term {
                shape,
                scale: 1,
                constant: -value,
            };
            let gap = self.reduce(gap, bits);
            for sign in [1, -1] {
                let threshold = self.add_multiple(variable, gap, sign);
                if self.age(threshold) <= age && !thresholds.contains(&threshold) {
                    thresholds.push(threshold);
                }
            }
        }
        thresholds
    }

    /// A condition that may hold or not, as an [`unknown`](Self::unknown) may have any value.
    pub fn unknown_condition(&mut self) -> Condition {
        let bit = self.unknown(Interval::new(0, 1));
        self.le(Term::ONE, bit)
    }
}
