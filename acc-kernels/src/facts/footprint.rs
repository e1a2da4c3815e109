//! The bytes of a buffer that a launch uses.

use super::Footprint;
use super::walk::Walk;
use crate::dependence::{Access, AccessKind, Formula, Interval, Path, Quantity, Term, Terms};
use crate::ir::Mode;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// No buffer is this large.
const FAR: i128 = 1 << 56;

/// The accesses to one buffer. Each interval holds the offsets of bytes.
#[derive(Default)]
pub(super) struct Usage {
    read: Option<Interval>,
    written: Option<Interval>,
    /// The writes that happen at every value of the counters that make up their offset: for each
    /// sum of counters, the bytes relative to it.
    sure: FxHashMap<Term, Vec<Interval>>,
    /// In terms of the parameters: the least start and the least negated end, of the reads and then
    /// of the writes.
    edges: [Option<Quantity>; 4],
    /// An edge could not be stated.
    is_lost: bool,
}

/// The footprint of a buffer at any launch of a plan.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    /// The [`Usage::edges`], and how many different bytes are surely written.
    formula: Formula,
    is_written: bool,
}

impl Reach {
    pub(super) fn at(&self, params: &[u128], bytes: usize) -> Footprint {
        let whole = [
            0,
            -(FAR as i64),
            0,
            -(FAR as i64) * i64::from(self.is_written),
            0,
        ];
        let [read @ .., start, end, sure] = self.formula.evaluate(params).unwrap_or(whole);
        let [read, written] = [read, [start, end]].map(|[start, negated_end]| {
            let [start, end] =
                [start, negated_end.saturating_neg()].map(|it| it.clamp(0, bytes as i64) as usize);
            if start < end { start..end } else { 0..0 }
        });
        let is_unread = read.end <= written.start || written.end <= read.start;
        Footprint {
            touched: match (read.is_empty(), written.is_empty()) {
                (true, _) => written.clone(),
                (_, true) => read,
                _ => read.start.min(written.start)..read.end.max(written.end),
            },
            overwritten: match is_unread && sure == written.len() as i64 {
                true => written.clone(),
                false => 0..0,
            },
            written,
        }
    }
}

impl Walk<'_> {
    /// Fails if those of the plan's other launches cannot be stated.
    pub(super) fn find_footprints(&mut self) -> Option<()> {
        let cannot_fail = self.facts.proven.iter().all(|&proven| proven);
        let sizes = self.values.buffer_bytes;
        let usages = std::mem::take(&mut self.usages);
        let each = usages.iter().zip(sizes);
        // `sweep` needs numbers for strides and trip counts.
        let can_sweep = cannot_fail && !self.terms.is_parametric();
        self.facts.footprints = each
            .map(|(usage, &bytes)| usage.footprint(&self.terms, bytes, can_sweep))
            .collect();
        if self.facts.fixed == self.flow.summary.key_params {
            self.facts.steady = vec![true; usages.len()];
            return Some(());
        }
        let iterations = self.independent_iterations().filter(|_| cannot_fail);
        for (buffer, usage) in usages.iter().enumerate() {
            let reach = usage.reach(&mut self.terms, iterations.unwrap_or(Term::ZERO))?;
            self.facts.footprints[buffer] = reach.at(self.values.params, sizes[buffer]);
            self.facts.steady.push(reach.formula.is_constant());
            self.facts.reaches.push(reach);
        }
        Some(())
    }

    /// How many iterations the nest has, if no two write the same byte.
    fn independent_iterations(&self) -> Option<Term> {
        let nest = self.kernel.nest.as_ref()?;
        (nest.parallel.mode != Mode::Trusted && self.facts.dependent.is_empty()).then_some(())?;
        self.iterations
    }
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
        let edges = [
            (access.offset, bytes.low),
            (terms.scale(end, -1), !bytes.high),
        ];
        for (side, (edge, least)) in edges.into_iter().enumerate() {
            let edge = least_of(terms, access.path, edge, least);
            let uses = [access.kind != AccessKind::Write, access.kind.writes()];
            for (kept, _) in (self.edges[side..].iter_mut().step_by(2).zip(uses)).filter(|it| it.1)
            {
                *kept = match (&*kept, &edge) {
                    (Some(kept), Some(edge)) => terms.lesser(kept, edge),
                    _ => edge.clone(),
                };
                self.is_lost |= kept.is_none();
            }
        }
        if is_sure {
            let (varying, start) = access.offset.split_constant();
            let own = Interval::new(start, end.split_constant().1 - 1);
            self.sure.entry(varying).or_default().push(own);
        }
    }

    fn reach(&self, terms: &mut Terms, iterations: Term) -> Option<Reach> {
        let widths = self.sure.values().map(|pieces| {
            let runs = join(pieces.clone()).into_iter();
            runs.map(|run| run.width() + 1).sum::<i128>()
        });
        let sure = terms.scale(iterations, widths.max().unwrap_or(0));
        let nothing = terms.quantity(Term::ZERO).filter(|_| !self.is_lost)?;
        let mut outputs = self
            .edges
            .clone()
            .map(|it| it.unwrap_or(nothing.clone()))
            .to_vec();
        outputs.push(terms.quantity(sure).unwrap_or(nothing));
        Some(Reach {
            formula: terms.formula(&outputs)?,
            is_written: self.written.is_some(),
        })
    }

    fn footprint(&self, terms: &Terms, bytes: usize, cannot_fail: bool) -> Footprint {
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

/// A bound from below on `edge`, of which `least` is one at every launch.
fn least_of(terms: &mut Terms, path: Path, edge: Term, least: i128) -> Option<Quantity> {
    let tight = terms
        .is_parametric()
        .then(|| terms.least(path, edge))
        .flatten();
    let tight = tight.filter(|it| {
        terms
            .sample(it)
            .is_some_and(|it| it >= least && it.abs() < FAR)
    });
    tight.or_else(|| terms.quantity(Term::constant(least.clamp(-FAR, FAR))))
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
