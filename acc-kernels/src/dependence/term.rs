//! Linear combinations of atoms, and the arena that holds them.

use super::atom::{Atom, AtomId, Kind};
use super::condition::Node;
use super::interval::gcd;
use super::parametric::Parameters;
use super::path::Step;
use super::primed::Primed;
use super::search::Budget;
use super::{Condition, Interval};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// No coefficient or constant is larger, so a few of them add up without overflow.
const LIMIT: i128 = 1 << 120;

/// Atoms in increasing order, each with a coefficient that is not 0.
pub(super) type Parts = [(AtomId, i128)];

/// Interned [`Parts`] with no common factor and a positive first coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape(u32);

impl Shape {
    pub(super) const EMPTY: Self = Self(0);

    /// As a term; it must not be empty.
    pub(super) fn whole(self) -> Term {
        Term {
            shape: self,
            scale: 1,
            constant: 0,
        }
    }
}

/// An integer of unlimited size. Equal linear forms compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub(super) shape: Shape,
    pub(super) scale: i128,
    pub(super) constant: i128,
}

impl Term {
    /// 0.
    pub const ZERO: Self = Self::constant(0);
    /// 1.
    pub const ONE: Self = Self::constant(1);

    /// A number.
    pub const fn constant(value: i128) -> Self {
        Self {
            shape: Shape::EMPTY,
            scale: 0,
            constant: value,
        }
    }

    /// Its value, if it is a number.
    pub fn as_constant(self) -> Option<i128> {
        (self.shape == Shape::EMPTY).then_some(self.constant)
    }

    /// It as a term with no constant, and that constant.
    pub fn split_constant(self) -> (Self, i128) {
        let varying = Self {
            constant: 0,
            ..self
        };
        (varying, self.constant)
    }

    /// It only changes by multiples of this, which is 0 for a number.
    pub fn granularity(self) -> i128 {
        self.scale.abs()
    }
}

struct ShapeData {
    parts: Rc<Parts>,
    range: Interval,
    newest: u32,
    /// The size of its largest coefficient.
    steepest: i128,
}

/// How recent the latest [`unknown`](Terms::unknown) is that a value depends on, and so in which
/// loops it can vary. The default varies in none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(pub(super) u32);

/// Holds the terms, conditions and paths of one analysis.
pub struct Terms {
    shapes: Vec<ShapeData>,
    shape_ids: FxHashMap<Rc<Parts>, Shape>,
    pub(super) atoms: Vec<Atom>,
    pub(super) atom_terms: FxHashMap<Kind, Term>,
    pub(super) nodes: Vec<(Node, u32)>,
    pub(super) node_ids: FxHashMap<Node, Condition>,
    pub(super) steps: Vec<Step>,
    pub(super) primed: Primed,
    pub(super) budget: Budget,
    pub(super) parameters: Parameters,
    /// For each function that never decreases, its input and its value wherever it is applied.
    pub(super) ascending: FxHashMap<u64, Vec<[Term; 2]>>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            shapes: vec![ShapeData {
                parts: Rc::new([]),
                range: Interval::point(0),
                newest: 0,
                steepest: 0,
            }],
            shape_ids: FxHashMap::default(),
            atoms: Vec::new(),
            atom_terms: FxHashMap::default(),
            nodes: vec![(Node::True, 0)],
            node_ids: FxHashMap::default(),
            steps: Vec::new(),
            primed: Primed::default(),
            budget: Budget::default(),
            parameters: Parameters::default(),
            ascending: FxHashMap::default(),
        }
    }
}

/// The number, unless it is missing or too large to keep.
fn modest(value: Option<i128>) -> Option<i128> {
    value.filter(|value| (-LIMIT..=LIMIT).contains(value))
}

impl Terms {
    /// `a + b`.
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.add_multiple(a, b, 1)
    }

    /// `a - b`.
    pub fn sub(&mut self, a: Term, b: Term) -> Term {
        self.add_multiple(a, b, -1)
    }

    /// `a + amount`.
    pub fn offset(&mut self, a: Term, amount: i128) -> Term {
        self.add(a, Term::constant(amount))
    }

    /// `a * factor`.
    pub fn scale(&mut self, a: Term, factor: i128) -> Term {
        self.add_multiple(Term::ZERO, a, factor)
    }

    /// `a + b * factor`.
    pub fn add_multiple(&mut self, a: Term, b: Term, factor: i128) -> Term {
        self.try_add_multiple(a, b, factor)
            .unwrap_or_else(|| self.unknown(Interval::ALL))
    }

    fn try_add_multiple(&mut self, a: Term, b: Term, factor: i128) -> Option<Term> {
        let constant = modest(b.constant.checked_mul(factor)?.checked_add(a.constant))?;
        let b_scale = modest(b.scale.checked_mul(factor))?;
        if b_scale == 0 {
            return Some(Term { constant, ..a });
        }
        if a.shape == b.shape || a.shape == Shape::EMPTY {
            let scale = a.scale + b_scale;
            modest(scale.checked_mul(self.shapes[b.shape.0 as usize].steepest))?;
            let shape = if scale == 0 { Shape::EMPTY } else { b.shape };
            return Some(Term {
                shape,
                scale,
                constant,
            });
        }
        let (left, right) = (self.parts(a.shape), self.parts(b.shape));
        let mut parts = Vec::with_capacity(left.len() + right.len());
        for &(atom, coefficient) in left.iter() {
            parts.push((atom, modest(coefficient.checked_mul(a.scale))?));
        }
        for &(atom, coefficient) in right.iter() {
            let more = modest(coefficient.checked_mul(b_scale))?;
            match parts.binary_search_by_key(&atom, |part| part.0) {
                Ok(at) => parts[at].1 = modest(Some(parts[at].1 + more))?,
                Err(at) => parts.insert(at, (atom, more)),
            }
        }
        parts.retain(|part| part.1 != 0);
        Some(self.linear(parts, constant))
    }

    /// The term with these [`Parts`].
    pub(super) fn linear(&mut self, mut parts: Vec<(AtomId, i128)>, constant: i128) -> Term {
        let Some(&(_, first)) = parts.first() else {
            return Term::constant(constant);
        };
        let scale = first.signum() * parts.iter().fold(0, |common, part| gcd(common, part.1));
        if scale != 1 {
            parts.iter_mut().for_each(|part| part.1 /= scale);
        }
        Term {
            shape: self.intern(parts),
            scale,
            constant,
        }
    }

    fn intern(&mut self, parts: Vec<(AtomId, i128)>) -> Shape {
        if let Some(&shape) = self.shape_ids.get(&parts[..]) {
            return shape;
        }
        let (mut range, mut newest) = (Interval::point(0), 0);
        for &(id, coefficient) in &parts {
            let atom = self.atom(id);
            range = range.plus_multiple(atom.range, coefficient);
            newest = newest.max(atom.newest);
        }
        let shape = Shape(self.shapes.len() as u32);
        let steepest = parts.iter().fold(0, |most, part| part.1.abs().max(most));
        let parts: Rc<Parts> = parts.into();
        self.shape_ids.insert(parts.clone(), shape);
        self.shapes.push(ShapeData {
            parts,
            range,
            newest,
            steepest,
        });
        shape
    }

    pub(super) fn parts(&self, shape: Shape) -> &Rc<Parts> {
        &self.shapes[shape.0 as usize].parts
    }

    pub(super) fn shape_range(&self, shape: Shape) -> Interval {
        self.shapes[shape.0 as usize].range
    }

    /// The [`Atom::newest`] of its atoms.
    pub(super) fn newest(&self, shape: Shape) -> u32 {
        self.shapes[shape.0 as usize].newest
    }

    /// Bounds on `term` that hold on every path.
    pub fn range(&self, term: Term) -> Interval {
        Interval::point(term.constant).plus_multiple(self.shape_range(term.shape), term.scale)
    }

    /// The indivisible terms that `term` adds up, each with its coefficient.
    pub fn summands(&self, term: Term) -> Vec<(Term, i128)> {
        let parts = self.parts(term.shape).iter();
        parts
            .map(|&(id, coefficient)| (self.atom(id).term, coefficient * term.scale))
            .collect()
    }

    /// The sum of the summands that `a` and `b` both have.
    pub(super) fn shared_part(&mut self, a: Term, b: Term) -> Term {
        if (a.shape, a.scale) == (b.shape, b.scale) {
            return a.split_constant().0;
        }
        let theirs = self.parts(b.shape);
        let parts = self
            .parts(a.shape)
            .iter()
            .map(|&(id, by)| (id, by * a.scale));
        let shared = parts.filter(|&(id, by)| {
            let at = theirs.binary_search_by_key(&id, |part| part.0);
            at.is_ok_and(|at| theirs[at].1 * b.scale == by)
        });
        self.linear(shared.collect(), 0)
    }

    /// The age of `term`.
    pub fn age(&self, term: Term) -> Age {
        Age(self.newest(term.shape))
    }

    /// The age of `condition`.
    pub fn condition_age(&self, condition: Condition) -> Age {
        Age(self.newest_in(condition))
    }

    /// The age of a value that may vary in every loop that is open.
    pub fn now(&self) -> Age {
        Age(self.atoms.len() as u32)
    }

    /// Whether `term` is the same in all iterations of the loop with this counter.
    pub fn is_invariant(&self, term: Term, counter: Term) -> bool {
        self.newest(term.shape) < self.newest(counter.shape)
    }
}
