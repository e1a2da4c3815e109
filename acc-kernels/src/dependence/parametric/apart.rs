//! Shows two accesses apart when their strides and offsets are parameters.
//!
//! The distance between them is read as a number in a mixed radix, from its largest stride down.
//! Where a digit is not 0, the lower ones must be too small to make up for it. What is left is that
//! every digit is 0, which is linear.

use super::bound::Prover;
use super::polynomial::Polynomial;
use crate::dependence::{Condition, Term, Terms};

/// The same access, or loop counter, in two iterations.
pub(in crate::dependence) struct Pair<'a> {
    pub(in crate::dependence) offsets: [Term; 2],
    pub(in crate::dependence) lengths: [Term; 2],
    pub(in crate::dependence) counters: &'a [[Term; 2]],
    /// All that holds in the two, and that they differ.
    pub(in crate::dependence) facts: &'a [Condition],
}

impl Terms {
    /// Narrows the guard so that the two never overlap, if a way is found.
    pub(in crate::dependence) fn suppose_apart(&mut self, pair: &Pair<'_>) -> bool {
        if !self.is_parametric() {
            return false;
        }
        let distance = self.sub(pair.offsets[1], pair.offsets[0]);
        let Some(distance) = self.polynomial(distance) else {
            return false;
        };
        let mut prover = Prover::new(self, pair.facts);
        let shown = prover
            .attempt(|it| it.separate(pair, &distance, &mut Vec::new()))
            .or_else(|| prover.attempt(|it| it.separate_in_each_order(pair, &distance)));
        prover.conclude(shown.is_some())
    }
}

impl Prover<'_> {
    /// Takes in turn each counter as the first in which the iterations differ.
    fn separate_in_each_order(&mut self, pair: &Pair<'_>, distance: &Polynomial) -> Option<()> {
        for &[ours, theirs] in pair.counters {
            let gap = self.terms.sub(theirs, ours);
            let gap = self.terms.polynomial(gap)?;
            if !self.unless_zero(&gap, |it| it.separate(pair, distance, &mut Vec::new()))? {
                break;
            }
        }
        Some(())
    }

    /// Has `show` deal with `value` being positive and being negative, and then assumes that it
    /// is 0. False if it never is.
    fn unless_zero(
        &mut self,
        value: &Polynomial,
        mut show: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<bool> {
        for sign in [1, -1] {
            self.attempt(|it| match it.assume(value.scaled(sign)?.offset(-1)?) {
                true => show(it),
                false => Some(()),
            })?;
        }
        Some(self.assume(value.clone()) && self.assume(value.scaled(-1)?))
    }

    /// Whether one of the two always ends before the other starts.
    fn is_beyond(&mut self, pair: &Pair<'_>, distance: &Polynomial) -> Option<()> {
        let mut sides = [1, -1].into_iter().zip(pair.lengths);
        sides.find_map(|(sign, length)| {
            let room = distance
                .scaled(sign)?
                .minus(&self.terms.polynomial(length)?)?;
            self.is_natural(&room).then_some(())
        })
    }

    /// `zeros` are the higher digits, which `distance` lacks.
    fn separate(
        &mut self,
        pair: &Pair<'_>,
        distance: &Polynomial,
        zeros: &mut Vec<Polynomial>,
    ) -> Option<()> {
        if self.is_beyond(pair, distance).is_some() {
            return Some(());
        }
        let strides = distance.free().filter_map(|variable| {
            let (stride, _) = distance.split(variable)?;
            let sample = self.sample(&stride)?;
            Some((sample.abs(), stride.scaled(sample.signum())?))
        });
        let Some((1.., stride)) = strides.max_by_key(|it| it.0) else {
            return self.refute(pair, zeros);
        };
        let (digit, rest) = distance.divide(&stride)?;
        if digit.is_zero() || zeros.len() > 2 * pair.counters.len() + 4 {
            return self.refute(pair, zeros);
        }
        if !self.unless_zero(&digit, |it| it.is_beyond(pair, distance))? {
            return Some(());
        }
        zeros.push(digit);
        self.separate(pair, &rest, zeros)
    }

    /// Has the Omega test show that `zeros` cannot all be 0.
    fn refute(&mut self, pair: &Pair<'_>, zeros: &[Polynomial]) -> Option<()> {
        let mut goals = Vec::new();
        for zero in zeros {
            if let Some(term) = self.terms.linear_term(zero) {
                goals.push(self.terms.eq(term, Term::ZERO));
            }
        }
        self.terms.refutes(&goals, pair.facts).then_some(())
    }
}
