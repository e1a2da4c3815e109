//! Integers as sums of products of registers, modulo 2^64.

use crate::gpu::module::Interval;
use crate::typed::Reg;

const DEGREE: usize = 4;
const ABSENT: u32 = u32::MAX;

/// A product of registers, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Monomial([u32; DEGREE]);

impl Monomial {
    fn of(register: Reg) -> Self {
        let mut factors = [ABSENT; DEGREE];
        factors[0] = register.0;
        Self(factors)
    }

    pub(crate) fn registers(self) -> impl Iterator<Item = Reg> {
        self.0.into_iter().take_while(|&it| it != ABSENT).map(Reg)
    }

    /// Its register, if it has only one.
    pub(crate) fn single(self) -> Option<Reg> {
        (self.0[1] == ABSENT).then_some(Reg(self.0[0]))
    }

    fn times(self, other: Self) -> Option<Self> {
        let mut all: Vec<u32> = [self.0, other.0].concat();
        all.sort_unstable();
        (all[DEGREE] == ABSENT).then(|| Self(std::array::from_fn(|k| all[k])))
    }
}

/// The part of a [`Poly`] that is not constant: in order, and with no zero.
pub(crate) type Terms = Vec<(Monomial, i64)>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Poly {
    pub(crate) terms: Terms,
    pub(crate) constant: i64,
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Self {
        let terms = Vec::new();
        Self { terms, constant }
    }
}

impl From<Reg> for Poly {
    fn from(register: Reg) -> Self {
        let terms = vec![(Monomial::of(register), 1)];
        Self { terms, constant: 0 }
    }
}

impl Poly {
    /// Longer sums help no decision, and would make the analysis quadratic.
    pub(crate) const MOST_TERMS: usize = 16;

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn add_term(&mut self, monomial: Monomial, coefficient: i64) {
        match self.terms.binary_search_by_key(&monomial, |term| term.0) {
            Ok(at) if self.terms[at].1.wrapping_add(coefficient) == 0 => {
                self.terms.remove(at);
            }
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(coefficient),
            Err(_) if coefficient == 0 => {}
            Err(at) => self.terms.insert(at, (monomial, coefficient)),
        }
    }

    /// `self + factor * other`.
    pub(crate) fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.constant = (self.constant).wrapping_add(factor.wrapping_mul(other.constant));
        for &(monomial, coefficient) in &other.terms {
            self.add_term(monomial, factor.wrapping_mul(coefficient));
        }
        self
    }

    pub(crate) fn shifted(mut self, by: i64) -> Self {
        self.constant = self.constant.wrapping_add(by);
        self
    }

    pub(crate) fn scaled(&self, factor: i64) -> Self {
        Self::default().plus(factor, self)
    }

    pub(crate) fn times(&self, other: &Self) -> Option<Self> {
        let mut product = other.scaled(self.constant);
        for &(monomial, coefficient) in &self.terms {
            product.add_term(monomial, coefficient.wrapping_mul(other.constant));
            for &(second, factor) in &other.terms {
                product.add_term(monomial.times(second)?, coefficient.wrapping_mul(factor));
            }
        }
        Some(product)
    }

    /// The registers that it is made of, some more than once.
    pub(crate) fn registers(&self) -> impl Iterator<Item = Reg> {
        self.terms.iter().flat_map(|term| term.0.registers())
    }

    /// How far it moves for each step of `register`, if that is a constant.
    pub(crate) fn step(&self, register: Reg) -> Option<i64> {
        let mut own =
            (self.terms.iter()).filter(|term| term.0.registers().any(|it| it == register));
        own.try_fold(0, |_, term| term.0.single().map(|_| term.1))
    }

    /// Its constant, and the terms for which `keep` holds.
    pub(crate) fn filtered(&self, keep: impl Fn(Monomial, i64) -> bool) -> Self {
        let mut kept = self.clone();
        kept.terms.retain(|term| keep(term.0, term.1));
        kept
    }

    /// The same with numbers for the registers that `value` knows.
    pub(crate) fn substituted(&self, value: impl Fn(Reg) -> Option<i64>) -> Self {
        self.terms
            .iter()
            .fold(self.constant.into(), |sum: Self, term| {
                let factors =
                    (term.0.registers()).map(|it| value(it).map_or(it.into(), Self::from));
                let product =
                    factors.fold(Self::from(1), |all, one| all.times(&one).unwrap_or(all));
                sum.plus(term.1, &product)
            })
    }

    /// The largest power of two, up to `most`, that divides all the terms.
    pub(crate) fn alignment(&self, most: i64) -> i64 {
        let bits = self.terms.iter().fold(most, |all, term| all | term.1);
        1 << bits.trailing_zeros()
    }

    /// Bounds on the sum itself, from bounds on its registers. They leave room to subtract.
    pub(crate) fn bounds(&self, of: impl Fn(Reg) -> Option<Interval>) -> Option<Interval> {
        let (mut low, mut high) = (self.constant, self.constant);
        for &(monomial, coefficient) in &self.terms {
            let mut term = (coefficient, coefficient);
            for register in monomial.registers() {
                let factor = of(register)?;
                let ends = [
                    term.0.checked_mul(factor.0)?,
                    term.0.checked_mul(factor.1)?,
                    term.1.checked_mul(factor.0)?,
                    term.1.checked_mul(factor.1)?,
                ];
                term = (ends.into_iter().min()?, ends.into_iter().max()?);
            }
            (low, high) = (low.checked_add(term.0)?, high.checked_add(term.1)?);
        }
        (low > -1 << 61 && high < 1 << 61).then_some((low, high))
    }
}
