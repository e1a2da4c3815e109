//! Loops: unrolled where a few iterations compute addresses, else walked once for all iterations.

use super::effects::Effects;
use super::induction::Carried;
use super::symbolic::Symbolic;
use super::walk::{Diverges, Reached, Walk};
use crate::dependence::{Age, Condition, Interval, Term};
use crate::ir::Mode;
use crate::typed::{Block, Counter, Parallel, Reduction, Scalar, Space};

/// The guess for a loop whose trip count is data.
pub(super) const USUAL_TRIPS: u64 = 100;
/// A bound on a varying trip count that is greater than this says more of its type than of it.
const MOST_PLAUSIBLE_TRIPS: i128 = 1 << 24;
const MOST_UNROLLED_TRIPS: u64 = 66;
const MOST_UNROLLED_STATEMENTS: u64 = 4000;

impl<'a> Walk<'a> {
    /// Takes fuel for `statements` more, if there is enough.
    pub(super) fn spend(&mut self, statements: u64) -> bool {
        let left = self.fuel.checked_sub(statements);
        self.fuel = left.unwrap_or(self.fuel);
        left.is_some()
    }

    /// Runs `pass`, and takes back all that it did.
    pub(super) fn trial<T>(&mut self, pass: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, path, location) = (self.state.mark(), self.path, self.location);
        // With no block to arrive at, a `Leave` only ends its path.
        let frames = std::mem::take(&mut self.frames);
        let records = std::mem::replace(&mut self.records, false);
        let outcome = pass(self);
        self.state.undo(mark);
        (self.path, self.location) = (path, location);
        (self.frames, self.records) = (frames, records);
        outcome
    }

    /// A `For`, or the nest.
    pub(super) fn counted(
        &mut self,
        counters: &[Counter],
        body: &'a Block,
        parallel: Option<&'a Parallel>,
    ) -> Reached {
        let trips: Vec<_> = counters.iter().map(|at| self.integer(at.trips)).collect();
        let reductions = parallel.map_or(&[][..], |parallel| &parallel.reductions);
        if trips.iter().any(|&trips| self.bounds(trips).high <= 0) {
            self.combine(reductions);
            return Ok(());
        }
        let effects = self.effects(body);
        let carried = match (parallel, counters) {
            (None, [counter]) => {
                let carried = self.study(body, &effects, |walk| drop(walk.open(counters, &trips)));
                let count = trips[0].as_constant().and_then(|at| u64::try_from(at).ok());
                if let Some(count) =
                    count.filter(|&count| count <= self.most_unrolled(&effects, &carried))
                    && self.spend(count * effects.statements)
                {
                    return (0..count).try_for_each(|done| {
                        self.assign(
                            counter.register,
                            Symbolic::Integer(Term::constant(done.into())),
                        );
                        self.block(body)
                    });
                }
                carried
            }
            _ => self.carried(&effects),
        };
        let inputs = self.age_of_inputs(&effects, &trips);
        let arrivals = self.arrival_counts();
        let (mark, path, weight) = (self.state.mark(), self.path, self.weight);
        let (outer, touches) = (
            self.full_counters.clone(),
            self.touches.as_ref().map_or(0, Vec::len),
        );

        for &trips in &trips {
            self.weight = self.weight.saturating_mul(self.usual(trips));
        }
        let terms = self.open(counters, &trips);
        let is_full = !effects.escapes && trips.iter().all(|trips| trips.as_constant().is_some());
        self.full_counters = outer
            .as_ref()
            .filter(|_| is_full)
            .map(|outer| [&outer[..], &terms].concat());
        self.forget(&effects);
        self.advance(
            &carried,
            terms.first().copied().unwrap_or(Term::ZERO),
            self.terms.now(),
        );
        self.scramble_accumulators(reductions);
        let blind_reads = self.blind_reads;
        // The loop ends whether or not this iteration reaches the end of the body.
        let _ = self.block(body);
        let inputs = inputs.filter(|_| self.blind_reads == blind_reads);
        if let Some(parallel) = parallel.filter(|at| self.records && at.mode != Mode::Trusted) {
            self.test(parallel, &terms, &effects, touches);
        }

        self.state.undo(mark);
        (self.path, self.weight, self.full_counters) = (path, weight, outer);
        self.part_from_early_exits(&arrivals);
        self.forget(&effects);
        let done = trips.first().copied().unwrap_or(Term::ZERO);
        self.advance(&carried, done, inputs.unwrap_or(self.terms.now()));
        self.combine(reductions);
        Ok(())
    }

    /// Starts any one iteration, and gives its counters.
    fn open(&mut self, counters: &[Counter], trips: &[Term]) -> Vec<Term> {
        let opened = counters.iter().zip(trips).map(|(counter, &trips)| {
            let term = self.terms.counter(&mut self.path, trips);
            self.assign(counter.register, Symbolic::Integer(term));
            term
        });
        opened.collect()
    }

    fn usual(&self, trips: Term) -> u64 {
        let bounds = self.bounds(trips).meet(Interval::of(Scalar::U64));
        match bounds.width() <= MOST_PLAUSIBLE_TRIPS {
            true => (bounds.low + (bounds.width() + 1) / 2) as u64,
            false => (bounds.low as u64).max(USUAL_TRIPS),
        }
    }

    /// How many iterations are worth unrolling: none, unless an address hangs on what the loop
    /// carries or keeps in a local array.
    fn most_unrolled(&self, effects: &Effects, carried: &Carried) -> u64 {
        let holds_addresses = |space| {
            matches!(space, Space::Local(_))
                && effects.shares(space)
                && self.flow.addresses_from(self.kernel, space)
        };
        let is_worth_it = effects.touched().any(holds_addresses)
            || carried.irregular().any(|at| self.flow.addresses_with(at));
        let most = MOST_UNROLLED_TRIPS.min(MOST_UNROLLED_STATEMENTS / effects.statements.max(1));
        if is_worth_it { most } else { 0 }
    }

    /// The age of all that a loop's results are computed from, unless it reads changing memory.
    fn age_of_inputs(&self, effects: &Effects, trips: &[Term]) -> Option<Age> {
        if !effects.touched().all(|space| self.is_constant(space)) {
            return None;
        }
        let registers = effects.used.union(&effects.assigned);
        let bindings = registers.filter_map(|&register| self.state.binding(register));
        let ages = bindings.map(|binding| binding.value.age(&self.terms));
        ages.chain(trips.iter().map(|&trips| self.terms.age(trips)))
            .max()
    }

    fn arrival_counts(&self) -> Vec<usize> {
        self.frames
            .iter()
            .map(|frame| frame.arrivals.len())
            .collect()
    }

    /// Tells the paths that left a loop early from the present one, which saw it end.
    fn part_from_early_exits(&mut self, counts: &[usize]) {
        if self.arrival_counts() == counts {
            return;
        }
        let left_early = self.terms.unknown_condition();
        for (frame, &count) in self.frames.iter_mut().zip(counts) {
            for arrival in &mut frame.arrivals[count..] {
                arrival.path = self.terms.assume(arrival.path, left_early);
            }
        }
        self.path = self.terms.assume(self.path, !left_early);
    }

    /// A partial result may be anything, whatever the loop would compute in order.
    fn scramble_accumulators(&mut self, reductions: &[Reduction]) {
        for reduction in reductions {
            for &register in reduction.accumulators.iter().chain(&reduction.incoming) {
                self.scramble(register);
            }
        }
    }

    fn combine(&mut self, reductions: &'a [Reduction]) {
        for reduction in reductions {
            let (mark, path) = (self.state.mark(), self.path);
            self.scramble_accumulators(reductions);
            let _ = self.block(&reduction.combine);
            self.state.undo(mark);
            self.path = path;
        }
        self.scramble_accumulators(reductions);
    }

    /// A `Loop`, which only a `Leave` ends.
    pub(super) fn endless(&mut self, body: &'a Block) -> Diverges {
        let effects = self.effects(body);
        let mut carried = self.study(body, &effects, |_| {});
        let most = self.most_unrolled(&effects, &carried);
        if let Some(trips) = self.trial(|walk| walk.sure_trips(body, &effects, most)) {
            if (0..trips).any(|_| self.block(body).is_err()) {
                return Diverges;
            }
            // A budget ran out after the trial, and with it what told that the loop ends here.
            carried = self.carried(&effects);
        }
        let (weight, outer) = (self.weight, self.full_counters.take());
        let done = self.terms.unknown(Interval::new(0, carried.last_iteration));
        self.weight = weight.saturating_mul(self.usual(done));
        self.forget(&effects);
        self.advance(&carried, done, self.terms.now());
        let _ = self.block(body);
        (self.weight, self.full_counters) = (weight, outer);
        Diverges
    }

    /// How many iterations a `Loop` starts, if no more than `most`, and none but the last can end it.
    fn sure_trips(&mut self, body: &'a Block, effects: &Effects, most: u64) -> Option<u64> {
        let start = self.path;
        for trips in 1..=most {
            if !self.spend(2 * effects.statements) {
                break;
            }
            if self.block(body).is_err() {
                return Some(trips);
            }
            if self.terms.guards_since(start, self.path) != Condition::TRUE {
                break;
            }
        }
        None
    }
}
