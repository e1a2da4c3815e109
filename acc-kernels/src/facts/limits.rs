//! Bounds on a variable that a loop changes irregularly, such as a count of the items kept so far.
//!
//! Every guess that holds before the loop is assumed, and those that an iteration may break are
//! dropped, until the rest uphold each other.

use super::effects::Effects;
use super::induction::{Carried, position};
use super::loops::Range;
use super::walk::{FUEL, Walk};
use crate::dependence::{Condition, Term, Terms};
use crate::typed::{Block, Operand};

const MOST_ROUNDS: usize = 5;
/// For one variable.
const MOST_THRESHOLDS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limit {
    AtLeast(Term),
    AtMost(Term),
}

impl Limit {
    pub(super) fn on(self, terms: &mut Terms, value: Term) -> Condition {
        match self {
            Self::AtLeast(least) => terms.le(least, value),
            Self::AtMost(most) => terms.le(value, most),
        }
    }
}

impl<'a> Walk<'a> {
    pub(super) fn find_limits(
        &mut self,
        header: &[Range],
        body: &'a Block,
        effects: &Effects,
        carried: &mut Carried,
    ) {
        // Half of the fuel is kept for the steps of regular variables, which matter more.
        let can_afford = |walk: &mut Self| walk.fuel > FUEL / 2 && walk.spend(effects.statements);
        if carried.variables.iter().all(|at| at.thresholds.is_empty()) || !can_afford(self) {
            return;
        }
        self.guess_limits(carried);
        for _ in 0..MOST_ROUNDS {
            let are_upheld = self.trial(|walk| {
                walk.begin(header, effects, carried);
                walk.block(body).is_err() || walk.keep_limits(carried)
            });
            if are_upheld {
                return;
            }
            if !can_afford(self) {
                break;
            }
        }
        carried
            .variables
            .iter_mut()
            .for_each(|at| at.limits.clear());
    }

    fn guess_limits(&mut self, carried: &mut Carried) {
        let irregular = carried
            .variables
            .iter()
            .filter(|at| !at.thresholds.is_empty());
        let starts: Vec<_> = irregular.filter_map(|at| position(at.start)).collect();
        for variable in &mut carried.variables {
            let (Some(start), false) = (position(variable.start), variable.thresholds.is_empty())
            else {
                continue;
            };
            let candidates = [start]
                .into_iter()
                .chain(variable.thresholds.clone())
                .chain(starts.clone());
            for threshold in candidates.take(MOST_THRESHOLDS) {
                // A comparison divides the values just below its threshold.
                for bound in [self.terms.offset(threshold, -1), threshold] {
                    for limit in [Limit::AtLeast(bound), Limit::AtMost(bound)] {
                        if !variable.limits.contains(&limit) && self.upholds(limit, start) {
                            variable.limits.push(limit);
                        }
                    }
                }
            }
        }
    }

    fn upholds(&mut self, limit: Limit, value: Term) -> bool {
        let condition = limit.on(&mut self.terms, value);
        (self.decide(condition)).unwrap_or_else(|| self.terms.proves(self.path, condition))
    }

    /// At the end of an iteration, drops the limits that may not hold. True if there are none.
    fn keep_limits(&mut self, carried: &mut Carried) -> bool {
        let mut are_upheld = true;
        for variable in carried
            .variables
            .iter_mut()
            .filter(|at| !at.limits.is_empty())
        {
            let (next, before) = (
                self.integer(Operand::Reg(variable.register)),
                variable.limits.len(),
            );
            variable.limits.retain(|&limit| self.upholds(limit, next));
            are_upheld &= variable.limits.len() == before;
        }
        are_upheld
    }
}
