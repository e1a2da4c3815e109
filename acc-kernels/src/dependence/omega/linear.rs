//! The linear forms of the Omega test, with arithmetic that gives up rather than overflow.

use super::{GaveUp, Interval};

/// Larger numbers are treated as overflow, so that negating or adding two is safe.
const LIMIT: u128 = 1 << 125;

/// Variables in increasing order, each with a coefficient that is not 0.
pub(super) type Sum = Vec<(usize, i128)>;

/// A sum that must lie in a range.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) sum: Sum,
    pub(super) range: Interval,
}

/// `sum + constant`.
#[derive(Clone)]
pub(super) struct Affine {
    pub(super) sum: Sum,
    pub(super) constant: i128,
}

/// `factor * x >= limit` for a lower limit on `x`, and `factor * x <= limit` for an upper one.
pub(super) struct Limit {
    pub(super) factor: i128,
    pub(super) limit: Affine,
}

/// How to find a variable that left the problem, from those that stayed.
pub(super) enum Removed {
    /// It is this, where the variable itself stands for its replacement.
    Substituted(usize, Affine),
    /// It is anything within these lower and upper limits.
    Projected(usize, Vec<Limit>, Vec<Limit>),
}

pub(super) fn multiply_add(a: i128, b: i128, c: i128) -> Result<i128, GaveUp> {
    let result = a.checked_mul(b).and_then(|product| product.checked_add(c));
    result
        .filter(|result| result.unsigned_abs() < LIMIT)
        .ok_or(GaveUp)
}

/// `a * a_factor + b * b_factor`.
pub(super) fn combine(a: &Sum, a_factor: i128, b: &Sum, b_factor: i128) -> Result<Sum, GaveUp> {
    let mut sum = Vec::with_capacity(a.len() + b.len());
    for &(variable, coefficient) in a {
        sum.push((variable, multiply_add(coefficient, a_factor, 0)?));
    }
    for &(variable, coefficient) in b {
        match sum.binary_search_by_key(&variable, |part| part.0) {
            Ok(at) => sum[at].1 = multiply_add(coefficient, b_factor, sum[at].1)?,
            Err(at) => sum.insert(at, (variable, multiply_add(coefficient, b_factor, 0)?)),
        }
    }
    sum.retain(|part| part.1 != 0);
    Ok(sum)
}

impl Affine {
    pub(super) fn at(&self, values: &[i128]) -> Result<i128, GaveUp> {
        let mut parts = self.sum.iter();
        parts.try_fold(self.constant, |sum, &(variable, by)| {
            multiply_add(values[variable], by, sum)
        })
    }
}

impl Row {
    /// From distinct variables in any order.
    pub(super) fn new(mut sum: Sum, range: Interval) -> Self {
        sum.sort_unstable();
        Self { sum, range }
    }

    /// Takes `variable` out of the sum, and gives its coefficient.
    pub(super) fn take(&mut self, variable: usize) -> Option<i128> {
        let at = self.sum.iter().position(|part| part.0 == variable)?;
        Some(self.sum.remove(at).1)
    }

    /// Subtracts `amount` from both ends of the range.
    pub(super) fn lower_by(&mut self, amount: i128) -> Result<(), GaveUp> {
        for (end, open) in [
            (&mut self.range.low, i128::MIN),
            (&mut self.range.high, i128::MAX),
        ] {
            if *end != open {
                *end = multiply_add(amount, -1, *end)?;
            }
        }
        Ok(())
    }
}

impl Removed {
    /// Sets the variable. False if its limits leave no integer.
    pub(super) fn restore(&self, values: &mut [i128]) -> Result<bool, GaveUp> {
        match self {
            Self::Substituted(variable, value) => values[*variable] = value.at(values)?,
            Self::Projected(variable, lower, upper) => {
                let mut range = Interval::ALL;
                for Limit { factor, limit } in lower {
                    range = range.meet(Interval::at_least(limit.at(values)?).unscaled(*factor));
                }
                for Limit { factor, limit } in upper {
                    range = range.meet(Interval::at_most(limit.at(values)?).unscaled(*factor));
                }
                if range.is_empty() {
                    return Ok(false);
                }
                values[*variable] = 0.clamp(range.low, range.high);
            }
        }
        Ok(true)
    }
}
