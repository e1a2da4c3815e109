//! The evenly spaced elements that one access of a nest reaches.

use crate::gpu::analysis::Poly;

/// The most points that are tried one by one. That covers the boundary of a small grid.
const MOST_POINTS: i64 = 4096;

/// Each point of a nest with these trip counts has the bytes from `start + point . steps` on.
#[derive(Clone, PartialEq)]
pub(super) struct Elements {
    pub(super) trips: Vec<Poly>,
    pub(super) steps: Vec<Poly>,
    pub(super) start: Poly,
    pub(super) bytes: i64,
}

/// The same in numbers, with ascending steps. Each level is a step and a count, outermost first.
struct Lattice {
    start: i64,
    levels: Vec<(i64, i64)>,
    bytes: i64,
}

impl Elements {
    /// Whether no two points share a byte, so that an element has one thread in any loop.
    pub(super) fn are_distinct(&self) -> bool {
        let mut digits = self.steps.iter().zip(&self.trips).rev();
        let span = digits.try_fold(Some(self.bytes), |below, (step, trips)| {
            let step = step.as_constant()?.checked_abs()?;
            (step >= below?).then(|| step.checked_mul(trips.as_constant()?))
        });
        span.is_some()
    }

    /// Whether they surely share no byte, as a boundary and the interior do not. Both are distinct.
    pub(super) fn are_apart_from(&self, others: &Self) -> bool {
        let gap = others.start.clone().plus(-1, &self.start).as_constant();
        let Some((own, others)) = self.lattice(0).zip(gap.and_then(|it| others.lattice(it))) else {
            return false;
        };
        let (few, many) = match own.points() <= others.points() {
            true => (own, others),
            false => (others, own),
        };
        few.points() <= MOST_POINTS
            && (0..few.points()).all(|point| {
                let first = few.start_of(point);
                !(first..first + few.bytes).any(|byte| many.has(byte))
            })
    }

    /// Nothing unless all its numbers are known, and far from overflowing.
    fn lattice(&self, mut start: i64) -> Option<Lattice> {
        let mut levels = Vec::new();
        i32::try_from(start).ok()?;
        for (step, trips) in self.steps.iter().zip(&self.trips) {
            let (step, count) = (
                step.as_constant()?,
                trips.as_constant().filter(|&it| it > 0)?,
            );
            i32::try_from(step.checked_mul(count)?).ok()?;
            start += step.min(0) * (count - 1);
            levels.push((step.abs(), count));
        }
        Some(Lattice {
            start,
            levels,
            bytes: self.bytes,
        })
    }
}

impl Lattice {
    fn points(&self) -> i64 {
        self.levels.iter().map(|it| it.1).product()
    }

    fn start_of(&self, mut point: i64) -> i64 {
        self.levels
            .iter()
            .fold(self.start, |start, &(step, count)| {
                let digit = point % count;
                point /= count;
                start + digit * step
            })
    }

    /// A step is at least the span of the levels inside it, so division finds each digit.
    fn has(&self, byte: i64) -> bool {
        let within =
            |rest: i64, &(step, count): &(i64, i64)| (rest / step < count).then_some(rest % step);
        byte >= self.start
            && self
                .levels
                .iter()
                .try_fold(byte - self.start, within)
                .is_some_and(|it| it < self.bytes)
    }
}
