//! Where the bytes of one device buffer lie on the host.

use super::ranges::{self, Addresses, Offsets};
use smallvec::{SmallVec, smallvec};

/// One array, or the rows of a list that lie end to end on the device.
pub(super) struct Placement {
    /// Each run, none empty, with its offset.
    runs: SmallVec<[(Addresses, usize); 1]>,
}

impl Placement {
    pub(super) fn of_array(array: Addresses) -> Self {
        Self {
            runs: smallvec![(array, 0)],
        }
    }

    pub(super) fn of_rows(rows: &[Addresses]) -> Self {
        let filled = rows.iter().filter(|row| !row.is_empty());
        let runs = filled.scan(0, |next, row| {
            Some((row.clone(), std::mem::replace(next, *next + row.len())))
        });
        Self {
            runs: runs.collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        (self.runs.last()).map_or(0, |(run, offset)| offset + run.len())
    }

    pub(super) fn runs(&self) -> &[(Addresses, usize)] {
        &self.runs
    }

    /// The addresses of one array, if that is what this is.
    pub(super) fn array(&self) -> Option<&Addresses> {
        match &self.runs[..] {
            [(array, _)] => Some(array),
            _ => None,
        }
    }

    /// Whether `rows` are consecutive runs, the first of them at `offset`.
    pub(super) fn has_rows(&self, offset: usize, rows: &[Addresses]) -> bool {
        let mut own = self.runs[self.runs.partition_point(|it| it.1 < offset)..].iter();
        let mut filled = rows.iter().filter(|row| !row.is_empty());
        filled.all(|row| own.next().is_some_and(|(run, _)| run == row))
    }

    /// The host's addresses of `offsets`, in order.
    pub(super) fn addresses(&self, offsets: &Offsets) -> impl Iterator<Item = Addresses> {
        let is_before = |(run, offset): &(Addresses, usize)| offset + run.len() <= offsets.start;
        let runs = self.runs[self.runs.partition_point(is_before)..].iter();
        let reached = runs.take_while(|(_, offset)| *offset < offsets.end);
        reached.map(|(run, offset)| {
            let part = ranges::common(offsets, &(*offset..offset + run.len()));
            ranges::shifted(&part, run.start.wrapping_sub(*offset))
        })
    }
}
