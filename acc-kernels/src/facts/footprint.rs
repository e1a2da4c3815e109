//! The bytes of a buffer that a launch uses.

use super::Footprint;
use crate::dependence::{Access, AccessKind, Interval, Term, Terms};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The accesses to one buffer. Each interval holds the offsets of bytes.
#[derive(Default)]
pub(super) struct Usage {
    read: Option<Interval>,
    written: Option<Interval>,
    /// The writes that happen at every value of the counters that make up their offset: for each
    /// sum of counters, the bytes relative to it.
    sure: FxHashMap<Term, Vec<Interval>>,
}

fn include(hull: &mut Option<Interval>, more: Interval) {
    *hull = Some(hull.map_or(more, |hull| hull.hull(more)));
}

impl Usage {
    pub(super) fn add(&mut self, terms: &mut Terms, access: &Access, is_sure: bool) {
        let end = terms.add(access.offset, access.length);
        let last = terms.bounds(access.path, end).plus(Interval::point(-1));
        let bytes = Interval::new(terms.bounds(access.path, access.offset).low, last.high);
        if bytes.is_empty() {
            return;
        }
        if access.kind != AccessKind::Write {
            include(&mut self.read, bytes);
        }
        if access.kind.writes() {
            include(&mut self.written, bytes);
        }
        if is_sure {
            let (varying, start) = access.offset.split_constant();
            let own = Interval::new(start, end.split_constant().1 - 1);
            self.sure.entry(varying).or_default().push(own);
        }
    }

    pub(super) fn footprint(&self, terms: &Terms, bytes: usize, cannot_fail: bool) -> Footprint {
        let within = |hull: Option<Interval>| -> Range<usize> {
            let inside = hull.map(|hull| hull.meet(Interval::new(0, bytes as i128 - 1)));
            let inside = inside.filter(|inside| !inside.is_empty());
            inside.map_or(0..0, |inside| inside.low as usize..inside.high as usize + 1)
        };
        let filled = self.sure.iter().flat_map(|(&varying, pieces)| {
            let runs = join(pieces.clone()).into_iter();
            runs.filter_map(move |run| sweep(terms, varying, run))
        });
        let unread = |run: &Interval| self.read.is_none_or(|read| read.meet(*run).is_empty());
        let overwritten = join(filled.collect()).into_iter().filter(unread);
        let overwritten = overwritten.max_by_key(|run| run.width());
        Footprint {
            touched: within(
                self.read
                    .into_iter()
                    .chain(self.written)
                    .reduce(Interval::hull),
            ),
            written: within(self.written),
            overwritten: within(overwritten.filter(|_| cannot_fail)),
        }
    }
}

/// Merges the pieces that overlap or adjoin.
fn join(mut pieces: Vec<Interval>) -> Vec<Interval> {
    pieces.sort_unstable_by_key(|piece| piece.low);
    pieces.dedup_by(|later, kept| {
        let adjoins = later.low <= kept.high.saturating_add(1);
        if adjoins {
            *kept = kept.hull(*later);
        }
        adjoins
    });
    pieces
}

/// What `run` covers as it is shifted by every value of `counters`, if that has no gap.
fn sweep(terms: &Terms, counters: Term, mut run: Interval) -> Option<Interval> {
    let mut digits = terms.summands(counters);
    digits.sort_unstable_by_key(|digit| digit.1.abs());
    for (counter, stride) in digits {
        let range = terms.range(counter);
        if range.width() > 0 && stride.abs() - 1 > run.width() {
            return None;
        }
        run = run.plus(range.scaled(stride));
    }
    Some(run)
}
