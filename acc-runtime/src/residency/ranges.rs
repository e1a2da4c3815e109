//! Runs of bytes, and sets of them.

use std::ops::Range;

/// A run of host addresses.
pub(crate) type Addresses = Range<usize>;

/// A run of bytes, counted from the start of a device copy.
pub(super) type Offsets = Range<usize>;

pub(crate) const EVERYTHING: Addresses = 0..usize::MAX;

pub(super) fn overlap(a: &Addresses, b: &Addresses) -> bool {
    !common(a, b).is_empty()
}

pub(super) fn common(a: &Addresses, b: &Addresses) -> Addresses {
    a.start.max(b.start)..a.end.min(b.end)
}

pub(super) fn covers(outer: &Addresses, inner: &Addresses) -> bool {
    inner.is_empty() || outer.start <= inner.start && inner.end <= outer.end
}

/// The shortest run that covers both.
pub(super) fn hull(a: &Addresses, b: &Addresses) -> Addresses {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

pub(super) fn shifted(run: &Addresses, by: usize) -> Addresses {
    match run.is_empty() {
        true => 0..0,
        false => run.start.wrapping_add(by)..run.end.wrapping_add(by),
    }
}

pub(super) fn are_disjoint(runs: &[Addresses]) -> bool {
    let mut filled = Vec::from_iter(runs.iter().filter(|run| !run.is_empty()));
    filled.sort_unstable_by_key(|run| run.start);
    filled.windows(2).all(|pair| pair[0].end <= pair[1].start)
}

/// Runs in ascending order, none empty and no two touching.
#[derive(Clone, Default)]
pub(super) struct RangeSet(Vec<Addresses>);

impl RangeSet {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the set is one run that covers `run`, as it is in a program's steady state.
    #[inline]
    pub(super) fn simply_covers(&self, run: &Addresses) -> bool {
        matches!(&self.0[..], [only] if covers(only, run))
    }

    pub(super) fn insert(&mut self, run: &Addresses) {
        if run.is_empty() || self.simply_covers(run) {
            return;
        }
        let first = self.0.partition_point(|held| held.end < run.start);
        let end = self.0.partition_point(|held| held.start <= run.end);
        let touching = self.0[first..end].iter();
        let merged = touching.fold(run.clone(), |merged, held| hull(&merged, held));
        if end == first + 1 {
            self.0[first] = merged;
        } else {
            self.0.splice(first..end, [merged]);
        }
    }

    pub(super) fn remove(&mut self, run: &Addresses) {
        let positions = self.overlapping(run);
        if positions.is_empty() {
            return;
        }
        let before = self.0[positions.start].start..run.start;
        let after = run.end..self.0[positions.end - 1].end;
        let rest = [before, after].into_iter().filter(|run| !run.is_empty());
        self.0.splice(positions, rest);
    }

    /// The parts of `run` that are in the set.
    pub(super) fn within(&self, run: &Addresses) -> impl Iterator<Item = Addresses> {
        let held = self.0[self.overlapping(run)].iter();
        held.map(move |held| common(held, run))
    }

    /// The parts of `run` that are not in the set.
    pub(super) fn missing(&self, run: &Addresses) -> impl Iterator<Item = Addresses> {
        let held = self.within(run).chain(std::iter::once(run.end..run.end));
        held.scan(run.start, |next, held| {
            Some(std::mem::replace(next, held.end)..held.start)
        })
        .filter(|gap| !gap.is_empty())
    }

    /// Removes `runs`, which ascend, in one pass however many they are.
    pub(super) fn remove_all(&mut self, runs: &[Addresses]) {
        if let [only] = runs {
            return self.remove(only);
        }
        let mut removed = Self::default();
        runs.iter().for_each(|run| removed.insert(run));
        self.0 = self
            .0
            .iter()
            .flat_map(|held| removed.missing(held))
            .collect();
    }

    pub(super) fn hull(&self) -> Option<Addresses> {
        Some(self.0.first()?.start..self.0.last()?.end)
    }

    fn overlapping(&self, run: &Addresses) -> Range<usize> {
        if run.is_empty() {
            return 0..0;
        }
        self.0.partition_point(|held| held.end <= run.start)
            ..self.0.partition_point(|held| held.start < run.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every sequence of three edits to six addresses, against a bit mask.
    #[test]
    fn agrees_with_a_mask() {
        let runs: Vec<Addresses> = (0..=6).flat_map(|a| (a..=6).map(move |b| a..b)).collect();
        let mask = |run: Addresses| run.map(|bit| 1u32 << bit).sum::<u32>();
        for code in 0..runs.len().pow(3) * 2 {
            let (mut set, mut want) = (RangeSet::default(), 0);
            let pick = |digit| &runs[code / 2 / runs.len().pow(digit) % runs.len()];
            for (digit, inserts) in [(0, true), (1, code % 2 == 0), (2, code % 2 == 1)] {
                if inserts {
                    set.insert(pick(digit));
                    want |= mask(pick(digit).clone());
                } else {
                    set.remove_all(&[0..0, pick(digit).clone()][digit as usize % 2..]);
                    want &= !mask(pick(digit).clone());
                }
            }
            assert!(set.0.windows(2).all(|pair| pair[0].end < pair[1].start));
            assert_eq!(set.within(&EVERYTHING).map(mask).sum::<u32>(), want);
            assert_eq!(set.missing(&(1..5)).map(mask).sum::<u32>(), !want & 0b11110);
        }
    }
}
