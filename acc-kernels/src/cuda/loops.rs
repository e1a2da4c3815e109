//! Inner loops: in order, or shared among lanes.

use super::emitter::{Copies, Emitter, ONE, Pending};
use crate::facts::effects::{Effects, children};
use crate::schedule::{Route, SharedLoop};
use crate::typed::{Block, Counter, Operand, Reduction, Space, Stmt};

/// The most statements that unrolling a loop may make.
const UNROLLED_STATEMENTS: u128 = 8192;

impl<'a> Emitter<'a> {
    pub(super) fn for_loop(&mut self, statement: &Stmt, copies: Copies) {
        let Stmt::For {
            counter,
            body,
            parallel,
        } = statement
        else {
            return;
        };
        if let (Some(shared), Some(parallel)) =
            (self.variant.shared_loop(counter.register), parallel)
        {
            return self.shared_loop(shared, *counter, body, &parallel.reductions, copies);
        }
        let (ty, step, trips) = self.stepper(*counter, copies.start);
        // One barrier before a loop that only fills memory saves one in each iteration.
        if self.hazard(body) == Pending::FirstLaneWrites {
            self.order(Pending::FirstLaneWrites);
        }
        if self.should_unroll(statement, *counter, body) {
            self.line("#pragma unroll");
        }
        let head = format!("for ({ty} {step} = 0; {step} < {trips}; {step}++)");
        self.iterations(&head, &step, *counter, body, copies);
    }

    /// The type and the name of a variable that steps through a loop, and its end.
    fn stepper(&mut self, counter: Counter, copy: u32) -> (&'static str, String, String) {
        let step = format!("step{}", self.fresh());
        match self.get_narrow(counter.trips, copy) {
            Some(trips) => ("i32", step, trips),
            None => ("u64", step, self.get(counter.trips, copy)),
        }
    }

    fn iterations(
        &mut self,
        head: &str,
        step: &str,
        counter: Counter,
        body: &Block,
        copies: Copies,
    ) {
        self.repeated(head, body, |it| {
            for copy in copies.clone() {
                it.set(counter.register, copy, step);
            }
            it.statements(body, copies);
        });
    }

    /// Only with constant indices can a private array stay in registers, and a table be folded.
    fn should_unroll(&self, statement: &Stmt, counter: Counter, body: &Block) -> bool {
        let gains = |space| match space {
            Space::Buffer(it) => matches!(self.variant.buffers[it.index()], Route::Inline(_)),
            _ => !self.is_common(space),
        };
        matches!(counter.trips, Operand::Constant(trips) if trips.bits <= 64)
            && unrolled_size(statement) <= UNROLLED_STATEMENTS
            && (Effects::of(self.kernel, &self.origins, body).touched()).any(gains)
    }

    fn shared_loop(
        &mut self,
        shared: &'a SharedLoop,
        counter: Counter,
        body: &Block,
        reductions: &[Reduction],
        copies: Copies,
    ) {
        let is_split = self.variant.split == Some(counter.register);
        let members = self.lanes / shared.lanes;
        let mut first = self.team_call("acc_lane", "");
        let mut stride = members.to_string();
        if shared.lanes > 1 {
            first += &format!(" / {}", shared.lanes);
        }
        if is_split {
            first += &format!(" + part * {members}");
            stride = format!("(i32)a.parts * {members}");
        }
        // Here every lane writes for itself.
        self.order(match self.hazard(body) {
            Pending::FirstLaneWrites => Pending::Anything,
            hazard => hazard,
        });
        self.start_partials(&format!("{first} != 0"), reductions, copies.clone());
        let (ty, step, trips) = self.stepper(counter, copies.start);
        let rounds = shared.rounds;
        let head =
            format!("for ({ty} {step} = {first}; {step} < {trips}; {step} += {rounds} * {stride})");
        // A round past the end repeats the first one's loads, so that the loop needs no tail.
        let number = |round| format!("{step} + {round} * {stride}");
        let exists = |round| (round > 0).then(|| format!("{} < {trips}", number(round)));
        let start = |it: &mut Self| {
            for round in 0..rounds {
                let later = exists(round).map(|it| format!("{it} ? {} : {step}", number(round)));
                it.set(counter.register, round, later.as_ref().unwrap_or(&step));
            }
        };
        let mut can_fail = self.guarded(|it| {
            if rounds > 1 || copies != ONE {
                it.line("#pragma unroll 1");
            }
            it.with_lanes(shared.lanes, |it| match rounds {
                1 => it.iterations(&head, &step, counter, body, copies.clone()),
                _ => it.braces(&head, |it| {
                    let jam = (body, &shared.jam, rounds);
                    it.jammed(jam, &[counter.register], reductions, exists, start);
                }),
            });
        });
        can_fail |= self.fold(shared.lanes, reductions, copies.clone());
        if is_split {
            can_fail |= self.gather_parts(can_fail, reductions, copies.clone());
            self.pending = Pending::Nothing;
        }
        if can_fail {
            self.fail_together();
        }
        for copy in copies {
            for reduction in reductions {
                self.broadcast(&reduction.accumulators, copy);
            }
        }
    }
}

/// The size of `statement` once every loop with a constant trip count is unrolled.
fn unrolled_size(statement: &Stmt) -> u128 {
    let inner = children(statement).into_iter().flatten().map(unrolled_size);
    let inner = inner.fold(0, u128::saturating_add);
    match statement {
        Stmt::Line(_) => 0,
        Stmt::For { counter, .. } => match counter.trips {
            Operand::Constant(trips) => inner.saturating_mul(trips.bits),
            Operand::Reg(_) => inner,
        },
        _ => inner.saturating_add(1),
    }
}
