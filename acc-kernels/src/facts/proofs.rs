//! Keeps what was proved about a kernel's launches, so that few launches need a proof.
//!
//! The first few sets of values get facts of their own, which let a GPU compile the sizes in. After
//! that, the parameters that have differed are left open, and the facts hold under a guard.

use super::flow::Flow;
use super::spread::{self, Spread};
use super::{Facts, LaunchValues, Summary, prove};
use crate::dependence::Formula;
use crate::typed::Kernel;
use rustc_hash::FxHasher;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

/// Enough for the levels of a multigrid cycle, or the stages of a transform.
const EXACT_FIRST: u32 = 16;
const MOST_EXACT: usize = 128;
const MOST_RANGES: usize = 48;
/// How many of the latest new launches show which parameters vary.
const WITNESSES: usize = 12;
/// After ranges that were of no use, up to this many launches pass before the next try.
const LONGEST_PAUSE: u32 = 256;
/// Ranges that serve this many launches have repaid their proof.
const USEFUL_HITS: u32 = 4;
/// The launches of one range differ in work by at most this power of two, so one schedule suits all.
const WORK_CLASS_BITS: u32 = 3;

/// A bounded cache of something that is made from a kernel's [`Facts`].
pub struct Proofs<T> {
    /// The digest of each of `exact`.
    digests: VecDeque<u64>,
    exact: VecDeque<(Launch, T)>,
    /// Oldest first, so that equal launches keep finding the same one.
    ranges: VecDeque<(Range, T)>,
    /// The latest launches that needed a proof, newest first.
    recent: VecDeque<Launch>,
    /// How many more proofs are made before a range is tried, and how many the next time.
    pause: (u32, u32),
    hits: u32,
}

/// The values of a launch, kept.
#[derive(Clone)]
struct Launch {
    params: Box<[u128]>,
    buffer_bytes: Box<[usize]>,
    contents: Box<[Option<Box<[u8]>>]>,
}

/// Some launches.
struct Range {
    first: Launch,
    work_class: u32,
    fixed: Box<[bool]>,
    steady: Box<[bool]>,
    guards: Vec<Formula>,
}

impl<T> Default for Proofs<T> {
    fn default() -> Self {
        Self {
            digests: VecDeque::new(),
            exact: VecDeque::new(),
            ranges: VecDeque::new(),
            recent: VecDeque::new(),
            pause: (EXACT_FIRST, 0),
            hits: 0,
        }
    }
}

impl<T> Proofs<T> {
    /// What was made for facts that hold at `values`.
    pub fn find(&mut self, summary: &Summary, values: LaunchValues<'_>) -> Option<&T> {
        let is_it = |(launch, _): &&(Launch, T)| {
            launch.agrees(values, &summary.key_params)
                && *launch.buffer_bytes == *values.buffer_bytes
        };
        if let Some((_, made)) = self.exact.back().filter(is_it) {
            return Some(made);
        }
        let digest = digest(summary, values);
        let alike = (0..).zip(&self.digests).filter(|it| *it.1 == digest);
        if let Some((_, made)) = alike.map(|it| &self.exact[it.0]).find(is_it) {
            return Some(made);
        }
        let class = work_class(summary, values);
        let mut ranges = self.ranges.iter();
        let (_, made) = ranges.find(|(it, _)| it.work_class == class && it.holds(values))?;
        self.hits = self.hits.saturating_add(1);
        Some(made)
    }

    /// Finds facts that hold at `values`, and keeps what `make` makes of them.
    pub fn prove(
        &mut self,
        kernel: &Kernel,
        summary: &Summary,
        values: LaunchValues<'_>,
        make: impl FnOnce(Facts) -> T,
    ) -> &T {
        let (flow, launch) = (Flow::new(kernel), Launch::new(values));
        self.recent.truncate(WITNESSES - 1);
        self.recent.push_front(launch.clone());
        let (exact, _) = prove(kernel, &flow, values, &spread::none(summary));
        if self.is_time_to_widen()
            && let Some((facts, guards)) = self.widen(kernel, &flow, values, &exact)
        {
            let range = Range {
                first: launch,
                work_class: work_class(summary, values),
                fixed: facts.fixed.clone().into(),
                steady: facts.steady.clone().into(),
                guards,
            };
            return keep(&mut self.ranges, MOST_RANGES, (range, make(facts)));
        }
        let made = make(exact);
        if self.digests.len() == MOST_EXACT {
            self.digests.pop_front();
        }
        self.digests.push_back(digest(summary, values));
        keep(&mut self.exact, MOST_EXACT, (launch, made))
    }

    fn is_time_to_widen(&mut self) -> bool {
        let (left, next) = &mut self.pause;
        if std::mem::take(&mut self.hits) >= USEFUL_HITS {
            (*left, *next) = (0, 0);
        }
        if *left > 0 {
            *left -= 1;
            return false;
        }
        // The first few tries cost no pause, since a guard often misses a case or two.
        (*left, *next) = (*next / 8, (2 * *next + 1).min(8 * LONGEST_PAUSE));
        true
    }

    /// Facts as good as `exact`, with their guards, for the values that the recent launches suggest.
    fn widen(
        &self,
        kernel: &Kernel,
        flow: &Flow,
        values: LaunchValues<'_>,
        exact: &Facts,
    ) -> Option<(Facts, Vec<Formula>)> {
        let launches: Vec<_> = self.recent.iter().map(|it| &*it.params).collect();
        let mut tries = [WITNESSES, 3, 2]
            .map(|count| {
                spread::among(
                    kernel,
                    &flow.summary,
                    &launches[..count.min(launches.len())],
                )
            })
            .to_vec();
        tries.dedup_by(|a, b| {
            a.iter()
                .zip(b)
                .all(|(a, b)| (*a == Spread::Fixed) == (*b == Spread::Fixed))
        });
        tries.iter().find_map(|spreads| {
            let (mut facts, guards) = prove(kernel, flow, values, spreads);
            let guards = guards.filter(|_| facts.is_as_good_as(exact))?;
            facts.usual_ranges.clone_from(&exact.usual_ranges);
            facts.against_spanning.clone_from(&exact.against_spanning);
            for (buffer, steady) in facts.steady.iter_mut().enumerate() {
                let mut sizes = self.recent.iter().map(|it| it.buffer_bytes[buffer]);
                *steady &= sizes.all(|bytes| bytes == values.buffer_bytes[buffer]);
            }
            Some((facts, guards))
        })
    }
}

impl Facts {
    /// Whether a launch loses nothing by taking these facts for its own, `exact`.
    fn is_as_good_as(&self, exact: &Self) -> bool {
        let inside = |ours: &std::ops::Range<usize>, theirs: &std::ops::Range<usize>| {
            ours.is_empty() || theirs.start <= ours.start && ours.end <= theirs.end
        };
        let mut footprints = self.footprints.iter().zip(&exact.footprints);
        let mut locals = self.local_bytes.iter().zip(&exact.local_bytes);
        self.dependent.is_empty()
            && self.offsets.len() <= exact.offsets.len()
            && (self.proven.iter().zip(&exact.proven)).all(|(ours, theirs)| ours >= theirs)
            && footprints
                .all(|(a, b)| inside(&a.touched, &b.touched) && inside(&a.written, &b.written))
            && locals.all(|sizes| {
                matches!(sizes, (&Some(ours), &Some(theirs)) if ours / 2 <= theirs)
                    || sizes.1.is_none()
            })
    }
}

fn keep<K, T>(entries: &mut VecDeque<(K, T)>, most: usize, entry: (K, T)) -> &T {
    if entries.len() == most {
        entries.pop_front();
    }
    entries.push_back(entry);
    &entries[entries.len() - 1].1
}

fn digest(summary: &Summary, values: LaunchValues<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    for (&bits, &is_key) in values.params.iter().zip(&summary.key_params) {
        hasher.write_u64(if is_key { bits as u64 } else { 0 });
    }
    values.buffer_bytes.hash(&mut hasher);
    hasher.finish()
}

fn work_class(summary: &Summary, values: LaunchValues<'_>) -> u32 {
    summary.work.at(values.params).max(1).ilog2() / WORK_CLASS_BITS
}

impl Launch {
    fn new(values: LaunchValues<'_>) -> Self {
        Self {
            params: values.params.into(),
            buffer_bytes: values.buffer_bytes.into(),
            contents: values.contents.iter().map(|it| it.map(Box::from)).collect(),
        }
    }

    /// Whether `values` have its contents, and those of its parameters that `matter`.
    #[inline]
    fn agrees(&self, values: LaunchValues<'_>, matter: &[bool]) -> bool {
        let contents = self.contents.iter().map(Option::as_deref);
        agree(&self.params, values.params, matter) && contents.eq(values.contents.iter().copied())
    }
}

impl Range {
    fn holds(&self, values: LaunchValues<'_>) -> bool {
        self.first.agrees(values, &self.fixed)
            && agree(&self.first.buffer_bytes, values.buffer_bytes, &self.steady)
            && (self.guards.iter()).all(|it| it.evaluate::<0>(values.params).is_some())
    }
}

#[inline]
fn agree<T: PartialEq>(ours: &[T], theirs: &[T], matter: &[bool]) -> bool {
    let mut triples = ours.iter().zip(theirs).zip(matter);
    triples.all(|((ours, theirs), matters)| !matters || ours == theirs)
}
