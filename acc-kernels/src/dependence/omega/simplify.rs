//! The steps of the Omega test that need no case split.

use super::linear::{Affine, Removed, Row, combine, multiply_add};
use super::{Effort, GaveUp, Interval, Problem};
use crate::dependence::interval::gcd;

/// Rounds of deriving each variable's bounds from the others'.
const PROPAGATION_ROUNDS: usize = 3;

impl Problem {
    /// Tightens and drops rows, keeping the same solutions. False if there are plainly none.
    pub(super) fn simplify(&mut self, effort: &mut Effort) -> Result<bool, GaveUp> {
        effort.spend(1 + self.bounds.len() / 8)?;
        for round in 0.. {
            effort.spend(self.rows.iter().map(|row| row.sum.len()).sum())?;
            if self.bounds.iter().any(|bounds| bounds.is_empty()) || !self.normalize()? {
                return Ok(false);
            }
            if !self.split_digits()? && (round >= PROPAGATION_ROUNDS || !self.propagate()) {
                break;
            }
        }
        Ok(true)
    }

    /// Splits the rows in which small digits cannot carry into large ones, as `100 a + b = 7` with
    /// `b` below 100 gives `a = 0` and `b = 7`. Tells whether there were any.
    fn split_digits(&mut self) -> Result<bool, GaveUp> {
        let (count, mut next) = (self.rows.len(), 0);
        while let Some(row) = self.rows.get_mut(next) {
            next += 1;
            if !row.range.is_finite() {
                continue;
            }
            let mut digits = row.sum.clone();
            digits.sort_unstable_by_key(|digit| -digit.1.abs());
            let mut radix = 0;
            for at in 1..digits.len() {
                radix = gcd(radix, digits[at - 1].1);
                if radix == 1 {
                    break;
                }
                let room = row
                    .range
                    .plus_multiple(reach(&self.bounds, &digits[at..]), -1);
                if let Some(value) = room.unscaled(radix).as_point() {
                    let value = multiply_add(value, radix, 0)?;
                    let low_digits = digits.split_off(at);
                    let mut rest = std::mem::replace(row, Row::new(digits, Interval::point(value)));
                    rest.lower_by(value)?;
                    self.rows.push(Row::new(low_digits, rest.range));
                    break;
                }
            }
        }
        Ok(self.rows.len() > count)
    }

    /// Removes fixed variables and common factors, and merges parallel rows.
    fn normalize(&mut self) -> Result<bool, GaveUp> {
        for row in &mut self.rows {
            let mut fixed = 0;
            for &(variable, coefficient) in &row.sum {
                if let Some(value) = self.bounds[variable].as_point() {
                    fixed = multiply_add(value, coefficient, fixed)?;
                }
            }
            row.sum
                .retain(|part| self.bounds[part.0].as_point().is_none());
            row.lower_by(fixed)?;
            if let Some(&(_, first)) = row.sum.first() {
                let common = first.signum() * row.sum.iter().fold(0, |all, part| gcd(all, part.1));
                if common != 1 {
                    row.sum.iter_mut().for_each(|part| part.1 /= common);
                    row.range = row.range.unscaled(common);
                }
            }
        }
        self.rows.sort_unstable_by(|a, b| a.sum.cmp(&b.sum));
        self.rows.dedup_by(|later, kept| {
            let parallel = later.sum == kept.sum;
            if parallel {
                kept.range = kept.range.meet(later.range);
            }
            parallel
        });
        let mut possible = true;
        self.rows.retain_mut(|row| {
            let reach = reach(&self.bounds, &row.sum);
            let left = reach.meet(row.range);
            possible &= !left.is_empty();
            if let [(variable, _)] = row.sum[..] {
                self.bounds[variable] = left;
                return false;
            }
            if left.as_point().is_some() {
                row.range = left;
            } else {
                if row.range.low <= reach.low {
                    row.range.low = i128::MIN;
                }
                if row.range.high >= reach.high {
                    row.range.high = i128::MAX;
                }
            }
            !row.range.covers(reach)
        });
        Ok(possible)
    }

    /// Narrows each variable by what its rows leave for it, and tells whether any changed.
    fn propagate(&mut self) -> bool {
        let mut changed = false;
        for row in &self.rows {
            // What the variables from each position on can add.
            let mut rests = vec![Interval::point(0); row.sum.len() + 1];
            for (at, &(variable, coefficient)) in row.sum.iter().enumerate().rev() {
                rests[at] = rests[at + 1].plus_multiple(self.bounds[variable], coefficient);
            }
            let mut left = row.range;
            for (at, &(variable, coefficient)) in row.sum.iter().enumerate() {
                let room = left.plus_multiple(rests[at + 1], -1).unscaled(coefficient);
                left = left.plus_multiple(self.bounds[variable], -coefficient);
                let bounds = &mut self.bounds[variable];
                if !room.covers(*bounds) {
                    *bounds = bounds.meet(room);
                    changed = true;
                    if bounds.is_empty() {
                        return true;
                    }
                }
            }
        }
        changed
    }

    /// Turns the bounds of `variable` into a row.
    pub(super) fn release_bounds(&mut self, variable: usize) {
        let range = std::mem::replace(&mut self.bounds[variable], Interval::ALL);
        let sum = vec![(variable, 1)];
        self.rows.push(Row { sum, range });
    }

    /// Solves one equality for a variable, if there is an equality.
    pub(super) fn eliminate_equality(
        &mut self,
        removed: &mut Vec<Removed>,
    ) -> Result<bool, GaveUp> {
        let smallest = |row: &Row| row.sum.iter().map(|part| part.1.abs()).min();
        let equalities = self.rows.iter().enumerate();
        let Some((at, _)) = equalities
            .filter(|(_, row)| row.range.as_point().is_some())
            .min_by_key(|(_, row)| smallest(row))
        else {
            return Ok(false);
        };
        // Euclid's algorithm on the coefficients, by changes of variable, until one of them is 1.
        loop {
            let row = &self.rows[at];
            let order = |part: &&(usize, i128)| (part.1.abs(), -self.bounds[part.0].width());
            let &(variable, pivot) = row.sum.iter().min_by_key(order).ok_or(GaveUp)?;
            let is_unit = pivot.abs() == 1;
            if !is_unit && row.sum.len() == 1 {
                return Ok(true);
            }
            let nearest =
                |value: i128| (value + pivot.abs() / 2).div_euclid(pivot.abs()) * pivot.signum();
            let sum = row
                .sum
                .iter()
                .map(|&(other, coefficient)| match other == variable {
                    true => (variable, i128::from(!is_unit)),
                    false => (other, -nearest(coefficient)),
                });
            let value = Affine {
                sum: sum.filter(|part| part.1 != 0).collect(),
                constant: nearest(row.range.low),
            };
            self.release_bounds(variable);
            for row in &mut self.rows {
                if let Some(coefficient) = row.take(variable) {
                    row.sum = combine(&row.sum, 1, &value.sum, coefficient)?;
                    row.lower_by(multiply_add(value.constant, coefficient, 0)?)?;
                }
            }
            removed.push(Removed::Substituted(variable, value));
            if is_unit {
                return Ok(true);
            }
        }
    }
}

/// The values that a sum can take within the variables' bounds.
fn reach(bounds: &[Interval], sum: &[(usize, i128)]) -> Interval {
    let mut reach = Interval::point(0);
    for &(variable, coefficient) in sum {
        reach = reach.plus_multiple(bounds[variable], coefficient);
    }
    reach
}
