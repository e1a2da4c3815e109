//! Sums of products of variables. An operation gives nothing if its result would be too large.

use super::Slot;
use crate::dependence::atom::AtomId;

const MOST_MONOMIALS: usize = 48;
const MOST_DEGREE: usize = 6;

/// In the order in which they come into being: a variable's bounds are made of earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    /// The same throughout a launch, and computed before it.
    Known(Slot),
    Free {
        is_primed: bool,
        original: AtomId,
        id: AtomId,
    },
}

/// Monomials in increasing order, none with the coefficient 0. So are the factors of each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Polynomial(Vec<(Vec<Variable>, i128)>);

impl Polynomial {
    pub(super) fn constant(value: i128) -> Self {
        Self(Vec::from_iter((value != 0).then_some((Vec::new(), value))))
    }

    pub(super) fn variable(variable: Variable) -> Self {
        Self(vec![(vec![variable], 1)])
    }

    pub(super) fn monomials(&self) -> impl Iterator<Item = (&[Variable], i128)> {
        self.0.iter().map(|(factors, by)| (&factors[..], *by))
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The free variables that end a monomial.
    pub(super) fn free(&self) -> impl Iterator<Item = Variable> {
        let last = self.0.iter().filter_map(|it| it.0.last().copied());
        last.filter(|it| matches!(it, Variable::Free { .. }))
    }

    /// Its latest free variable.
    pub(super) fn latest(&self) -> Option<Variable> {
        self.free().max()
    }

    fn add_monomial(&mut self, factors: &[Variable], by: i128) -> Option<()> {
        match self.0.binary_search_by(|it| it.0[..].cmp(factors)) {
            Ok(at) if self.0[at].1.checked_add(by)? == 0 => drop(self.0.remove(at)),
            Ok(at) => self.0[at].1 += by,
            Err(at) if by != 0 => self.0.insert(at, (factors.to_vec(), by)),
            Err(_) => {}
        }
        (self.0.len() <= MOST_MONOMIALS && factors.len() <= MOST_DEGREE).then_some(())
    }

    pub(super) fn plus_multiple(mut self, other: &Self, factor: i128) -> Option<Self> {
        for (factors, by) in other.monomials() {
            self.add_monomial(factors, by.checked_mul(factor)?)?;
        }
        Some(self)
    }

    pub(super) fn minus(self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, -1)
    }

    pub(super) fn offset(mut self, amount: i128) -> Option<Self> {
        self.add_monomial(&[], amount)?;
        Some(self)
    }

    pub(super) fn scaled(&self, factor: i128) -> Option<Self> {
        Self::default().plus_multiple(self, factor)
    }

    pub(super) fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (ours, by) in self.monomials() {
            for (theirs, and_by) in other.monomials() {
                let mut factors = [ours, theirs].concat();
                factors.sort_unstable();
                product.add_monomial(&factors, by.checked_mul(and_by)?)?;
            }
        }
        Some(product)
    }

    /// `(a, b)` such that it is `a * variable + b`, and `b` lacks the variable.
    pub(super) fn split(&self, variable: Variable) -> Option<(Self, Self)> {
        let (mut with, mut without) = (Self::default(), Self::default());
        for (factors, by) in self.monomials() {
            match remove_all(factors, &[variable]) {
                Some(others) => with.add_monomial(&others, by)?,
                None => without.add_monomial(factors, by)?,
            }
        }
        Some((with, without))
    }

    /// A quotient by the leading monomial of `divisor`, with its coefficients rounded to the
    /// nearest, and what is left after so many times `divisor`.
    pub(super) fn divide(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (leading, size) = divisor.monomials().max_by_key(|it| it.0.len())?;
        let mut quotient = Self::default();
        for (factors, by) in self.monomials() {
            if let Some(others) = remove_all(factors, leading) {
                let nearest = by.checked_add(size.checked_abs()? / 2)?.div_euclid(size);
                quotient.add_monomial(&others, nearest)?;
            }
        }
        let rest = self.clone().minus(&quotient.times(divisor)?)?;
        Some((quotient, rest))
    }
}

/// `factors` without one of each of `unwanted`, if it has them all.
fn remove_all(factors: &[Variable], unwanted: &[Variable]) -> Option<Vec<Variable>> {
    let mut others = factors.to_vec();
    for variable in unwanted {
        others.remove(others.iter().position(|it| it == variable)?);
    }
    Some(others)
}
