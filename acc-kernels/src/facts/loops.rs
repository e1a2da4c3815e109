//! Loops: unrolled where a few iterations compute addresses, else walked once for all iterations.

use super::effects::Effects;
use super::induction::Carried;
use super::symbolic::Symbolic;
use super::walk::{Diverges, Reached, Walk};
use crate::dependence::{Age, Condition, Interval, Term};
use crate::ir::Mode;
use crate::typed::{Block, Counter, Parallel, Reduction, Reg, Space};

const MOST_UNROLLED_TRIPS: u64 = 66;
const MOST_UNROLLED_STATEMENTS: u64 = 4000;

/// One counted loop. A header is a list of them, outermost first; that of a `Loop` is empty.
#[derive(Clone, Copy)]
pub(super) struct Range {
    register: Reg,
    trips: Term,
}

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
        self.trial_depth += 1;
        let outcome = pass(self);
        self.trial_depth -= 1;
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
        let header = counters.iter().map(|counter| Range {
            register: counter.register,
            trips: self.integer(counter.trips),
        });
        let header: Vec<_> = header.collect();
        let reductions = parallel.map_or(&[][..], |parallel| &parallel.reductions);
        if header.iter().any(|range| self.runs(range) == Some(false)) {
            self.combine(reductions);
            return Ok(());
        }
        let effects = self.effects(body);
        let (None, &[Range { register, trips }]) = (parallel, &header[..]) else {
            let carried = match parallel.is_some_and(|it| self.is_nest(it)) {
                true => self.study_scans(&header, body, &effects),
                false => self.carried(&effects),
            };
            self.every_iteration(&header, body, &effects, &carried, parallel);
            self.combine(reductions);
            return Ok(());
        };
        let mut carried = self.study(&header, body, &effects);
        let count = trips.as_constant().and_then(|at| u64::try_from(at).ok());
        if let Some(count) = count.filter(|&count| count <= self.most_unrolled(&effects, &carried))
            && self.spend(count * effects.statements)
        {
            return (0..count).try_for_each(|done| {
                self.assign(register, Symbolic::Integer(Term::constant(done.into())));
                self.block(body)
            });
        }
        self.find_limits(&header, body, &effects, &mut carried);
        self.every_iteration(&header, body, &effects, &carried, None);
        Ok(())
    }

    /// Whether the loop has an iteration, if that is sure either way.
    fn runs(&mut self, range: &Range) -> Option<bool> {
        let runs = self.terms.le(Term::ONE, range.trips);
        self.decide(runs)
    }

    /// Walks the body once for all iterations, and goes on to the end of the loop.
    fn every_iteration(
        &mut self,
        header: &[Range],
        body: &'a Block,
        effects: &Effects,
        carried: &Carried,
        parallel: Option<&Parallel>,
    ) {
        let inputs = self.age_of_inputs(effects, header);
        let arrivals = self.arrival_counts();
        let touches = self.touches.as_ref().map_or(0, Vec::len);
        let (mark, path) = (self.state.mark(), self.path);
        let outer = self.full_counters.take();

        let counters = self.begin(header, effects, carried);
        if !effects.escapes
            && (header.iter())
                .all(|it| self.terms.is_known(it.trips) && self.runs(it) == Some(true))
        {
            self.full_counters = outer.as_ref().map(|outer| [&outer[..], &counters].concat());
        }
        let reductions = parallel.iter().flat_map(|parallel| &parallel.reductions);
        for &register in reductions.flat_map(|it| it.accumulators.iter().chain(&it.incoming)) {
            if !self.flow.scanned.contains(&register) {
                self.scramble(register);
            }
        }
        if parallel.is_some_and(|it| self.is_nest(it)) && !self.flow.scanned.is_empty() {
            let number = self.iteration_number(header, &counters);
            self.open_spans(number);
        }
        let blind_reads = self.blind_reads;
        // The loop ends whether or not this iteration reaches the end of the body.
        let _ = self.block(body);
        let inputs = inputs.filter(|_| self.blind_reads == blind_reads);
        if let Some(parallel) = parallel.filter(|at| self.records && at.mode != Mode::Trusted) {
            self.test(parallel, &counters, effects, touches);
        }

        self.state.undo(mark);
        (self.path, self.full_counters) = (path, outer);
        self.part_from_early_exits(&arrivals);
        self.forget(effects);
        let done = header.first().map_or(Term::ZERO, |range| range.trips);
        self.advance(carried, done, inputs.unwrap_or(self.terms.now()));
    }

    /// Gives the counters of any one iteration.
    pub(super) fn open(&mut self, header: &[Range]) -> Vec<Term> {
        let opened = header.iter().map(|range| {
            let counter = self.terms.counter(&mut self.path, range.trips);
            self.assign(range.register, Symbolic::Integer(counter));
            counter
        });
        opened.collect()
    }

    /// As [`open`](Self::open), and sets what the loop carries into that iteration.
    pub(super) fn begin(
        &mut self,
        header: &[Range],
        effects: &Effects,
        carried: &Carried,
    ) -> Vec<Term> {
        let counters = self.open(header);
        let done = match header {
            [] => self.terms.unknown(Interval::new(0, carried.last_iteration)),
            _ => self.iteration_number(header, &counters),
        };
        self.forget(effects);
        self.advance(carried, done, self.terms.now());
        counters
    }

    /// In row-major order.
    fn iteration_number(&mut self, header: &[Range], counters: &[Term]) -> Term {
        (header.iter().zip(counters)).fold(Term::ZERO, |outer, (range, &counter)| {
            let row = self.terms.mul(outer, range.trips);
            self.terms.add(row, counter)
        })
    }

    /// How many iterations are worth unrolling: none, unless an address hangs on what the loop
    /// carries, keeps in a local array or looks up in a table.
    fn most_unrolled(&self, effects: &Effects, carried: &Carried) -> u64 {
        let holds_addresses = |space| match space {
            Space::Local(_) => {
                effects.shares(space) && self.flow.addresses_from(self.kernel, space)
            }
            _ => self.contents(space).is_some() && self.flow.shapes_from(self.kernel, space),
        };
        // A row's bounds confine a cursor in it, and each copy of an access is one more to compare.
        let has_rows = self.offsets.iter().any(|it| it.ascends);
        let is_worth_it = effects.touched().any(holds_addresses)
            || !has_rows && carried.irregular().any(|at| self.flow.addresses_with(at));
        let most = MOST_UNROLLED_TRIPS.min(MOST_UNROLLED_STATEMENTS / effects.statements.max(1));
        if is_worth_it { most } else { 0 }
    }

    /// The age of all that a loop's results are computed from, unless it reads changing memory.
    fn age_of_inputs(&self, effects: &Effects, header: &[Range]) -> Option<Age> {
        if !effects.touched().all(|space| self.is_constant(space)) {
            return None;
        }
        let registers = effects.used.union(&effects.assigned);
        let bindings = registers.filter_map(|&register| self.state.binding(register));
        let ages = bindings.map(|binding| binding.value.age(&self.terms));
        ages.chain(header.iter().map(|range| self.terms.age(range.trips)))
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
        let mut carried = self.study(&[], body, &effects);
        let most = self.most_unrolled(&effects, &carried);
        if let Some(trips) = self.trial(|walk| walk.sure_trips(body, &effects, most)) {
            if (0..trips).any(|_| self.block(body).is_err()) {
                return Diverges;
            }
            // A budget ran out after the trial, and with it what told that the loop ends here.
            carried = self.carried(&effects);
        }
        self.find_limits(&[], body, &effects, &mut carried);
        let outer = self.full_counters.take();
        self.begin(&[], &effects, &carried);
        let _ = self.block(body);
        self.full_counters = outer;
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
