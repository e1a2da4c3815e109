//! Pugh's Omega test: an exact search for integers that meet linear inequalities.

mod linear;
mod simplify;

use super::Interval;
use linear::{Affine, Limit, Removed, Row, combine, multiply_add};

/// A band no wider than this is enumerated at once.
const FEW_VALUES: i128 = 3;

/// The effort ran out, or a number grew too large.
#[derive(Clone, Copy, Debug)]
pub(super) struct GaveUp;

/// The steps that a search may still take.
pub(super) struct Effort(pub(super) u64);

impl Effort {
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), GaveUp> {
        self.0 = self.0.saturating_sub(steps as u64);
        if self.0 == 0 { Err(GaveUp) } else { Ok(()) }
    }

    /// Parts with at most `steps`.
    pub(super) fn lend(&mut self, steps: u64) -> Self {
        let lent = self.0.min(steps);
        self.0 -= lent;
        Self(lent)
    }

    pub(super) fn take_back(&mut self, unspent: Self) {
        self.0 += unspent.0;
    }
}

type Outcome = Result<Option<Vec<i128>>, GaveUp>;

/// Constraints on integer variables.
#[derive(Clone)]
pub(super) struct Problem {
    bounds: Vec<Interval>,
    rows: Vec<Row>,
}

/// Which points of the other variables a projection keeps.
#[derive(Clone, Copy, PartialEq)]
enum Shadow {
    /// Those with a real number between the variable's limits: too many, unless it is exact.
    Real,
    /// Those whose limits are so far apart that an integer must lie between: too few.
    Dark,
}

/// How a variable is limited.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// From below and from above.
    count: [usize; 2],
    /// The greatest coefficient on each side.
    factor: [i128; 2],
}

impl Usage {
    fn is_exact(self) -> bool {
        self.factor[0] <= 1 || self.factor[1] <= 1
    }
}

impl Problem {
    pub(super) fn new(bounds: Vec<Interval>) -> Self {
        let rows = Vec::new();
        Self { bounds, rows }
    }

    /// Demands that a sum of distinct variables lie in `range`.
    pub(super) fn require(&mut self, sum: impl Iterator<Item = (usize, i128)>, range: Interval) {
        let sum: Vec<_> = sum.collect();
        if let [(variable, 1)] = sum[..] {
            self.bounds[variable] = self.bounds[variable].meet(range);
        } else {
            self.rows.push(Row::new(sum, range));
        }
    }

    /// A solution, if there is one.
    pub(super) fn solve(mut self, effort: &mut Effort) -> Outcome {
        let mut removed = Vec::new();
        let mut values = loop {
            if !self.simplify(effort)? {
                return Ok(None);
            }
            if self.eliminate_equality(&mut removed)? {
                continue;
            }
            match self.easiest_variable() {
                None => {
                    break self
                        .bounds
                        .iter()
                        .map(|at| 0.clamp(at.low, at.high))
                        .collect();
                }
                Some((variable, usage)) if usage.is_exact() => {
                    removed.push(self.project(variable, Shadow::Real, effort)?);
                }
                Some((variable, usage)) => match self.solve_inexact(variable, usage, effort)? {
                    Some(values) => break values,
                    None => return Ok(None),
                },
            }
        };
        for step in removed.iter().rev() {
            if !step.restore(&mut values)? {
                return Err(GaveUp);
            }
        }
        Ok(Some(values))
    }

    /// The variable of a row whose projection is exact, if any is, and makes the fewest rows.
    fn easiest_variable(&self) -> Option<(usize, Usage)> {
        let mut usages = vec![Usage::default(); self.bounds.len()];
        for row in &self.rows {
            for &(variable, coefficient) in &row.sum {
                let mut sides = [row.range.low != i128::MIN, row.range.high != i128::MAX];
                if coefficient < 0 {
                    sides.reverse();
                }
                let usage = &mut usages[variable];
                for side in (0..2).filter(|&side| sides[side]) {
                    usage.count[side] += 1;
                    usage.factor[side] = usage.factor[side].max(coefficient.abs());
                }
            }
        }
        let used = usages.into_iter().enumerate();
        used.filter(|(_, usage)| usage.count != [0, 0])
            .min_by_key(|(_, usage)| {
                let coarseness = usage.factor[0].min(usage.factor[1]).max(1);
                (coarseness, (usage.count[0] + 1) * (usage.count[1] + 1))
            })
    }

    /// Takes the lower and the upper limits of `variable` out of the problem.
    fn take_limits(&mut self, variable: usize) -> Result<[Vec<Limit>; 2], GaveUp> {
        self.release_bounds(variable);
        let mut limits = [Vec::new(), Vec::new()];
        for mut row in std::mem::take(&mut self.rows) {
            let Some(coefficient) = row.take(variable) else {
                self.rows.push(row);
                continue;
            };
            let sign = coefficient.signum();
            let range = row.range.scaled(sign);
            let sum = combine(&row.sum, -sign, &Vec::new(), 0)?;
            for (side, constant, open) in [(0, range.low, i128::MIN), (1, range.high, i128::MAX)] {
                if constant != open {
                    let (factor, sum) = (coefficient.abs(), sum.clone());
                    let limit = Affine { sum, constant };
                    limits[side].push(Limit { factor, limit });
                }
            }
        }
        Ok(limits)
    }

    /// Fourier-Motzkin elimination.
    fn project(
        &mut self,
        variable: usize,
        shadow: Shadow,
        effort: &mut Effort,
    ) -> Result<Removed, GaveUp> {
        let [lower, upper] = self.take_limits(variable)?;
        effort.spend(4 * lower.len() * upper.len())?;
        for (low, high) in lower
            .iter()
            .flat_map(|low| upper.iter().map(move |high| (low, high)))
        {
            let mut least = match shadow {
                Shadow::Real => 0,
                Shadow::Dark => multiply_add(low.factor - 1, high.factor - 1, 0)?,
            };
            least = multiply_add(low.limit.constant, high.factor, least)?;
            least = multiply_add(high.limit.constant, -low.factor, least)?;
            self.rows.push(Row {
                sum: combine(&high.limit.sum, low.factor, &low.limit.sum, -high.factor)?,
                range: Interval::at_least(least),
            });
        }
        Ok(Removed::Projected(variable, lower, upper))
    }

    /// A solution of a shadow, and whether it extends to `variable`.
    fn solve_shadow(
        &self,
        variable: usize,
        shadow: Shadow,
        effort: &mut Effort,
    ) -> Result<Option<(Vec<i128>, bool)>, GaveUp> {
        let mut projected = self.clone();
        let removed = projected.project(variable, shadow, effort)?;
        let Some(mut values) = projected.solve(effort)? else {
            return Ok(None);
        };
        let extends = removed.restore(&mut values)?;
        Ok(Some((values, extends)))
    }

    fn solve_inexact(&self, variable: usize, usage: Usage, effort: &mut Effort) -> Outcome {
        let band = self.thinnest_band();
        if band.range.width() <= FEW_VALUES {
            return self.solve_planes(&[band], effort);
        }
        match self.solve_shadow(variable, Shadow::Real, effort) {
            Ok(None) => return Ok(None),
            Ok(Some((values, true))) => return Ok(Some(values)),
            Ok(Some(_)) | Err(GaveUp) => {}
        }
        match self.solve_shadow(variable, Shadow::Dark, effort) {
            Ok(Some((values, true))) => return Ok(Some(values)),
            Ok(None) => {}
            Ok(Some(_)) | Err(GaveUp) => return self.solve_planes(&[band], effort),
        }
        // A solution outside the dark shadow lies close above one of the lower limits.
        let [lower, _] = self.clone().take_limits(variable)?;
        let (mut splinters, mut planes, most) = (Vec::new(), 0i128, usage.factor[1]);
        for Limit { factor, limit } in lower {
            let reach = multiply_add(factor, most - 1, -most)?.div_euclid(most);
            planes = planes.saturating_add(reach + 1);
            splinters.push(Row {
                sum: combine(&vec![(variable, factor)], 1, &limit.sum, -1)?,
                range: Interval::new(limit.constant, multiply_add(reach, 1, limit.constant)?),
            });
        }
        if band.range.width() < planes {
            splinters = vec![band];
        }
        self.solve_planes(&splinters, effort)
    }

    /// The row, or the bounds of a variable in a row, with the fewest values.
    fn thinnest_band(&self) -> Row {
        let mut thinnest = Row {
            sum: Vec::new(),
            range: Interval::ALL,
        };
        for row in &self.rows {
            if row.range.width() < thinnest.range.width() {
                thinnest = row.clone();
            }
            for &(variable, _) in &row.sum {
                if self.bounds[variable].width() < thinnest.range.width() {
                    (thinnest.sum, thinnest.range) = (vec![(variable, 1)], self.bounds[variable]);
                }
            }
        }
        thinnest
    }

    /// Tries each value of each band.
    fn solve_planes(&self, bands: &[Row], effort: &mut Effort) -> Outcome {
        for band in bands {
            if !band.range.is_finite() {
                return Err(GaveUp);
            }
            for value in band.range.low..=band.range.high {
                let mut plane = self.clone();
                plane.require(band.sum.iter().copied(), Interval::point(value));
                if let Some(values) = plane.solve(effort)? {
                    return Ok(Some(values));
                }
            }
        }
        Ok(None)
    }
}
