//! The test itself: can two iterations touch the same place?

use super::interval::gcd;
use super::omega::GaveUp;
use super::parametric::Pair;
use super::search::{Facts, Model};
use super::{Condition, Interval, Path, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

/// The effort for one search about a pair of accesses.
const PAIR_EFFORT: u64 = 400_000;
/// What it costs to set up a pair, whether or not it comes to a search.
const PAIR_SETUP: usize = 10;
/// The effort for a first try that ignores the paths, or their disjunctions.
const GLANCE_EFFORT: u64 = 3_000;
/// The effort for a search that has parameters among its unknowns.
const SHORT_EFFORT: u64 = 40_000;

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// An atomic read.
    AtomicRead,
    /// An atomic write or update.
    AtomicWrite,
}

impl AccessKind {
    /// Whether it changes memory.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    /// Whether the two race if different iterations make them at one place.
    pub fn races_with(self, other: Self) -> bool {
        let is_plain = |kind| matches!(kind, Self::Read | Self::Write);
        (self.writes() || other.writes()) && (is_plain(self) || is_plain(other))
    }
}

/// A use of `offset..offset + length` of some memory, in bytes, elements or any other unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Where it starts.
    pub offset: Term,
    /// How far it goes; it touches nothing if this is not positive.
    pub length: Term,
    /// What holds when it happens, the bounds of all its loops included.
    pub path: Path,
}

impl Access {
    /// An access of length 1.
    pub fn element(kind: AccessKind, offset: Term, path: Path) -> Self {
        Self {
            kind,
            offset,
            length: Term::ONE,
            path,
        }
    }
}

/// The answer of the test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No two iterations collide.
    Independent,
    /// These two do, for some values of the unknowns.
    Conflict(Witness),
    /// The test gave up.
    Unknown,
}

/// Two iterations that collide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The counters of the iteration that makes the first access.
    pub first: Vec<i128>,
    /// The counters of the iteration that makes the second.
    pub second: Vec<i128>,
    /// The least offset that both touch.
    pub offset: i128,
    /// The value of each term that the caller asked about: in the first iteration, and in the second.
    pub probes: Vec<[i128; 2]>,
}

/// Two accesses of a list that were not shown independent.
#[derive(Clone, Debug)]
pub struct Collision {
    /// The position of one that writes.
    pub first: usize,
    /// The position of the other, which may be the same.
    pub second: usize,
    /// Absent if the test gave up.
    pub witness: Option<Witness>,
}

impl Terms {
    /// Whether `first` in one iteration can race with `second` in another, in the same memory.
    /// `counters` are the [`counter`](Self::counter)s of the parallel loop, or of a collapsed nest.
    pub fn conflict(&mut self, counters: &[Term], first: &Access, second: &Access) -> Verdict {
        self.conflict_with(counters, first, second, &[], &[])
    }

    /// As [`conflict`](Self::conflict), for an array of several dimensions: the two collide only
    /// where each pair of `equal` (the first's outer index, the second's) is equal too. The
    /// witness tells the values of `probes`, such as the user's loop variables.
    pub fn conflict_with(
        &mut self,
        counters: &[Term],
        first: &Access,
        second: &Access,
        equal: &[(Term, Term)],
        probes: &[Term],
    ) -> Verdict {
        let Some(first_varying) = counters.iter().map(|c| self.newest(c.shape)).min() else {
            return Verdict::Independent;
        };
        if !first.kind.races_with(second.kind) {
            return Verdict::Independent;
        }
        if self.budget.conflicts.spend(PAIR_SETUP).is_err() {
            return Verdict::Unknown;
        }
        if self.plainly_apart(counters, first, second) {
            return Verdict::Independent;
        }
        self.prime_from(first_varying);
        let (offset, length) = (self.prime(second.offset), self.prime(second.length));
        let ends = [
            self.add(first.offset, first.length),
            self.add(offset, length),
        ];
        let mut goals = Vec::new();
        for start in [first.offset, offset] {
            goals.extend(ends.map(|end| self.lt(start, end)));
        }
        for &(ours, theirs) in equal {
            let theirs = self.prime(theirs);
            goals.push(self.eq(ours, theirs));
        }
        let primes: Vec<_> = counters.iter().map(|&it| [it, self.prime(it)]).collect();
        let mut same = Condition::TRUE;
        for &[counter, primed] in &primes {
            let equal = self.eq(counter, primed);
            same = self.and(same, equal);
        }
        goals.push(!same);

        let mut facts: Vec<_> = self.facts(second.path).collect();
        for fact in &mut facts {
            *fact = self.prime_condition(*fact);
        }
        facts.extend(self.facts(first.path));
        let mut wanted = vec![first.offset, offset];
        for &term in counters.iter().chain(probes) {
            wanted.extend([term, self.prime(term)]);
        }
        if !facts.is_empty()
            && let Ok(None) = self.search_pair(&goals, (Vec::new(), Facts::All), &[], GLANCE_EFFORT)
        {
            return Verdict::Independent;
        }
        // Where many branches have met, which of them was taken seldom matters, and is costly to try.
        let mut bounds = facts.clone();
        bounds.retain(|&fact| self.as_bound(fact).is_some());
        if (1..facts.len()).contains(&bounds.len())
            && let Ok(None) = self.search_pair(&goals, (bounds, Facts::Related), &[], GLANCE_EFFORT)
        {
            return Verdict::Independent;
        }
        let pair = Pair {
            offsets: [first.offset, offset],
            lengths: [first.length, length],
            counters: &primes,
            facts: &[&facts, &goals[2 * ends.len()..]].concat(),
        };
        if self.suppose_apart(&pair) {
            return Verdict::Independent;
        }
        if let Ok(None) =
            self.search_pair(&goals, (facts.clone(), Facts::Related), &[], PAIR_EFFORT)
        {
            return Verdict::Independent;
        }
        if self.is_parametric() {
            // A witness would be one at some other launch's values.
            return Verdict::Unknown;
        }
        let model = match self.search_pair(&goals, (facts, Facts::All), &wanted, PAIR_EFFORT) {
            Ok(Some(model)) => model,
            Ok(None) => return Verdict::Independent,
            Err(_) => return Verdict::Unknown,
        };
        let values = wanted.iter().map(|&term| model.value(self, term));
        let Some(values) = values.collect::<Option<Vec<_>>>() else {
            return Verdict::Unknown;
        };
        let (iterations, probes) = values.as_chunks::<2>().0[1..].split_at(counters.len());
        Verdict::Conflict(Witness {
            first: iterations.iter().map(|pair| pair[0]).collect(),
            second: iterations.iter().map(|pair| pair[1]).collect(),
            offset: values[0].max(values[1]),
            probes: probes.to_vec(),
        })
    }

    /// Whether a short search shows that `goals` and `facts` never all hold.
    pub(super) fn refutes(&mut self, goals: &[Condition], facts: &[Condition]) -> bool {
        let facts = (facts.to_vec(), Facts::Related);
        matches!(self.search_pair(goals, facts, &[], SHORT_EFFORT), Ok(None))
    }

    fn search_pair(
        &mut self,
        goals: &[Condition],
        facts: (Vec<Condition>, Facts),
        wanted: &[Term],
        most: u64,
    ) -> Result<Option<Model>, GaveUp> {
        // Where a wider plan is hard to prove, one for each launch is cheaper.
        let most = if self.is_parametric() {
            most.min(SHORT_EFFORT)
        } else {
            most
        };
        let mut effort = self.budget.conflicts.lend(most);
        let outcome = self.satisfy(goals, facts, wanted, &mut effort);
        self.budget.conflicts.take_back(effort);
        outcome
    }

    /// The first pair of `accesses`, all to one memory, that is not shown independent. Two whose
    /// `items` have a bit in common are apart wherever the first counter differs.
    pub fn first_collision(
        &mut self,
        counters: &[Term],
        accesses: &[Access],
        items: &[u64],
    ) -> Option<Collision> {
        let mut seen = FxHashSet::default();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut group_of = FxHashMap::default();
        for (at, access) in accesses.iter().enumerate() {
            if seen.insert((access, items[at])) {
                let key = (access.offset.split_constant().0, access.kind);
                let group = *group_of.entry(key).or_insert(groups.len());
                groups.resize(groups.len().max(group + 1), Vec::new());
                groups[group].push(at);
            }
        }
        // The fields of an element, or an unrolled row, are first tried as one wide access.
        let hulls: Vec<_> = groups
            .iter()
            .map(|group| self.hull(accesses, group))
            .collect();
        for (a, b) in pairs(groups.len()) {
            let (ours, theirs) = (&groups[a], &groups[b]);
            let are_apart = !accesses[ours[0]].kind.races_with(accesses[theirs[0]].kind)
                || matches!((&hulls[a], &hulls[b]), (Some(x), Some(y)) if self.budget.conflicts.spend(PAIR_SETUP).is_ok() && self.plainly_apart(counters, x, y));
            if are_apart {
                continue;
            }
            for &one in ours {
                for &other in theirs.iter().filter(|&&other| a != b || other >= one) {
                    let (first, second) = match accesses[one].kind.writes() {
                        true => (one, other),
                        false => (other, one),
                    };
                    let counters = &counters[usize::from(items[one] & items[other] != 0)..];
                    let witness = match self.conflict(counters, &accesses[first], &accesses[second])
                    {
                        Verdict::Independent => continue,
                        Verdict::Conflict(witness) => Some(witness),
                        Verdict::Unknown => None,
                    };
                    return Some(Collision {
                        first,
                        second,
                        witness,
                    });
                }
            }
        }
        None
    }

    /// One access that covers a group whose offsets differ by constants.
    fn hull(&self, accesses: &[Access], group: &[usize]) -> Option<Access> {
        let mut hull = accesses[group[0]];
        let mut end = i128::MIN;
        for access in group.iter().map(|&at| &accesses[at]) {
            hull.offset.constant = hull.offset.constant.min(access.offset.constant);
            end = end.max(
                access
                    .offset
                    .constant
                    .checked_add(access.length.as_constant()?)?,
            );
            hull.path = self.common_path(hull.path, access.path);
        }
        hull.length = Term::constant(end.checked_sub(hull.offset.constant)?);
        Some(hull)
    }

    /// The cases that need no search: ranges apart, different fields, and row-major layouts.
    fn plainly_apart(&mut self, counters: &[Term], a: &Access, b: &Access) -> bool {
        let (a_length, b_length) = (self.range(a.length).high, self.range(b.length).high);
        if a_length <= 0 || b_length <= 0 {
            return true;
        }
        // They overlap when the varying part of `a`, less that of `b`, lies in this window.
        let window = Interval::new(1 - a_length, b_length - 1)
            .plus(Interval::point(b.offset.constant))
            .plus(Interval::point(a.offset.constant).scaled(-1));
        if a_length == i128::MAX || b_length == i128::MAX || !window.is_finite() {
            return false;
        }
        let [a_part, b_part] = [a, b].map(|access| access.offset.split_constant().0);
        let reach = self.range(a_part).plus(self.range(b_part).scaled(-1));
        let step = gcd(a_part.scale, b_part.scale).max(1);
        if reach.meet(window).unscaled(step).is_empty() {
            return true;
        }
        let shared = self.shared_part(a_part, b_part);
        let [a_own, b_own] = [a_part, b_part].map(|part| self.sub(part, shared));
        let window = window
            .plus(self.range(b_own))
            .plus_multiple(self.range(a_own), -1);
        window.is_finite() && self.is_positional(counters, shared, window)
    }

    /// Whether `offset` is a number in a mixed radix with every counter as a digit, so that two
    /// iterations' offsets never differ by a value in `window`.
    fn is_positional(&self, counters: &[Term], offset: Term, window: Interval) -> bool {
        let is_varying = |term: Term| {
            counters
                .iter()
                .any(|&counter| !self.is_invariant(term, counter))
        };
        let mut digits = self.summands(offset);
        digits.retain(|digit| is_varying(digit.0));
        digits.sort_unstable_by_key(|digit| digit.1.abs());
        let mut unseen = counters
            .iter()
            .filter(|&&c| self.range(c).width() > 0)
            .count();
        let mut below = window.high.max(-window.low);
        let mut has_counter = false;
        for (digit, coefficient) in digits {
            let width = self.range(digit).width();
            if width > 0 && counters.contains(&digit) {
                (unseen, has_counter) = (unseen.saturating_sub(1), true);
            }
            if has_counter && width > 0 && coefficient.abs() <= below {
                return false;
            }
            below = below.saturating_add(width.saturating_mul(coefficient.abs()));
        }
        unseen == 0
    }
}

/// Every `(a, b)` with `a <= b < count`.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (a..count).map(move |b| (a, b)))
}
