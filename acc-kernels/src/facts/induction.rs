//! How the registers that a loop carries change from one iteration to the next.
//!
//! A trial pass starts with an unknown in each, and compares it with the value at the end.

use super::effects::Effects;
use super::limits::Limit;
use super::loops::Range;
use super::symbolic::{Pointer, Symbolic};
use super::walk::Walk;
use crate::dependence::{Age, Condition, Interval, Term};
use crate::typed::{Block, Operand, Reg};

/// A value that is one of more terms than this is not looked into.
const MOST_ALTERNATIVES: usize = 16;

/// What one iteration does to an integer, or to the offset of a pointer.
#[derive(Clone, Copy)]
enum Evolution {
    /// It adds this, which is the same in all iterations, and never wraps.
    Steps(Term),
    /// It adds this, modulo the size of the type.
    Wraps(Term),
    /// It leaves the value alone or puts it within `bounds`, which adds a number in `drift`, modulo
    /// the size of the type.
    Varies {
        bounds: Interval,
        drift: Option<Interval>,
    },
    /// It always equals the variable at this position.
    Follows(usize),
    Unknown,
}

/// A register that has a value before the loop, and is assigned in it.
pub(super) struct Variable {
    pub(super) register: Reg,
    pub(super) start: Symbolic,
    evolution: Evolution,
    /// The values that the loop compares it with, if it is irregular and addresses hang on it.
    pub(super) thresholds: Vec<Term>,
    /// What holds for it in every iteration, and after the last.
    pub(super) limits: Vec<Limit>,
}

/// All that a loop carries.
pub(super) struct Carried {
    pub(super) variables: Vec<Variable>,
    /// No iteration has a greater number, counting from 0.
    pub(super) last_iteration: i128,
}

impl Carried {
    /// The registers whose value in a given iteration is not known exactly.
    pub(super) fn irregular(&self) -> impl Iterator<Item = Reg> {
        let is_exact = |at: &&Variable| {
            matches!(
                at.evolution,
                Evolution::Steps(_) | Evolution::Wraps(_) | Evolution::Follows(_)
            )
        };
        let irregular = self.variables.iter().filter(move |at| !is_exact(at));
        irregular.map(|variable| variable.register)
    }
}

/// The part of `value` that a loop can step.
pub(super) fn position(value: Symbolic) -> Option<Term> {
    match value {
        Symbolic::Integer(term) => Some(term),
        Symbolic::Pointer(pointer) => Some(pointer.offset),
        Symbolic::Bool(_) | Symbolic::Float(_) => None,
    }
}

/// `value` with another [`position`].
fn moved(value: Symbolic, offset: Term) -> Symbolic {
    match value {
        Symbolic::Pointer(pointer) => Symbolic::Pointer(Pointer { offset, ..pointer }),
        _ => Symbolic::Integer(offset),
    }
}

impl<'a> Walk<'a> {
    /// Forgets all that a loop with these effects may change.
    pub(super) fn forget(&mut self, effects: &Effects) {
        for &register in &effects.assigned {
            self.state.forget(register);
        }
        for space in effects.written() {
            self.state.forget_cells(space);
        }
    }

    /// What a loop carries, with nothing known of how it changes.
    pub(super) fn carried(&self, effects: &Effects) -> Carried {
        let variables = effects.assigned.iter().filter_map(|&register| {
            let binding = self.state.binding(register)?;
            (binding.set == Condition::TRUE).then_some(Variable {
                register,
                start: binding.value,
                evolution: Evolution::Unknown,
                thresholds: Vec::new(),
                limits: Vec::new(),
            })
        });
        Carried {
            variables: variables.collect(),
            last_iteration: i128::MAX,
        }
    }

    /// What a sequential loop carries, and how that changes.
    pub(super) fn study(
        &mut self,
        header: &[Range],
        body: &'a Block,
        effects: &Effects,
    ) -> Carried {
        // What the body reads of a scanned counter is a copy, which each update keeps equal.
        let mut carried = self.carried(effects);
        let variables = &mut carried.variables;
        variables.sort_by_key(|it| !self.flow.scanned.contains(&it.register));
        let counters = variables.partition_point(|it| self.flow.scanned.contains(&it.register));
        for at in counters..variables.len() {
            let kind = |it: &Variable| (it.start, self.ty(it.register));
            if let Some(leader) =
                (0..counters).find(|&it| kind(&variables[it]) == kind(&variables[at]))
            {
                variables[at].evolution = Evolution::Follows(leader);
            }
        }
        while !self.try_to_study(header, body, effects, &mut carried) {}
        carried
    }

    /// False if a variable was wrongly taken to follow another.
    fn try_to_study(
        &mut self,
        header: &[Range],
        body: &'a Block,
        effects: &Effects,
        carried: &mut Carried,
    ) -> bool {
        let can_step = |variable: &Variable| position(variable.start).is_some();
        if !carried.variables.iter().any(can_step) || !self.spend(effects.statements) {
            (carried.variables.iter_mut()).for_each(|it| it.evolution = Evolution::Unknown);
            return true;
        }
        self.trial(|walk| {
            let (before, comparisons) = (walk.terms.now(), walk.terms.comparisons());
            // Whatever is made from here on is more recent than `before`.
            walk.terms.unknown(Interval::ALL);
            walk.open(header);
            walk.forget(effects);
            let heads = carried.variables.iter().map(|variable| {
                match variable.evolution {
                    Evolution::Follows(leader) => walk.follow(variable, &carried.variables[leader]),
                    _ => walk.scramble(variable.register),
                }
                walk.read(Operand::Reg(variable.register))
            });
            let heads: Vec<_> = heads.collect();
            if walk.block(body).is_err() {
                carried.last_iteration = 0;
                for variable in carried.variables.iter_mut().filter(|at| can_step(at)) {
                    variable.evolution = Evolution::Steps(Term::ZERO);
                }
                return true;
            }
            let ends = carried
                .variables
                .iter()
                .map(|it| walk.read(Operand::Reg(it.register)));
            let (ends, mut all_follow): (Vec<_>, _) = (ends.collect(), true);
            for (variable, end) in carried.variables.iter_mut().zip(&ends) {
                if matches!(variable.evolution, Evolution::Follows(leader) if ends[leader] != *end)
                {
                    (variable.evolution, all_follow) = (Evolution::Unknown, false);
                }
            }
            for (variable, head) in carried.variables.iter_mut().zip(heads) {
                if !all_follow || matches!(variable.evolution, Evolution::Follows(_)) {
                    continue;
                }
                variable.evolution = walk.evolution(variable, head, before);
                if let (Evolution::Varies { .. }, Symbolic::Integer(head)) =
                    (variable.evolution, head)
                    && walk.flow.addresses_with(variable.register)
                {
                    let bits = walk.ty(variable.register).bits();
                    variable.thresholds = walk.terms.thresholds(comparisons, head, bits, before);
                    variable.thresholds.extend(position(variable.start));
                }
                let last = walk.last_iteration(variable, head);
                carried.last_iteration = carried.last_iteration.min(last.unwrap_or(i128::MAX));
            }
            all_follow
        })
    }

    fn follow(&mut self, variable: &Variable, leader: &Variable) {
        let value = self.read(Operand::Reg(leader.register));
        self.state.set(variable.register, value);
    }

    /// At the end of the trial pass that began with `head` in the variable.
    fn evolution(&mut self, variable: &Variable, head: Symbolic, before: Age) -> Evolution {
        let ty = self.ty(variable.register);
        let (head, next) = match (head, self.read(Operand::Reg(variable.register))) {
            (Symbolic::Integer(head), Symbolic::Integer(next)) => (head, next),
            (Symbolic::Pointer(a), Symbolic::Pointer(b)) if a.space == b.space => {
                (a.offset, b.offset)
            }
            _ => return Evolution::Unknown,
        };
        let step = self.terms.sub(next, head);
        if self.terms.age(step) <= before {
            return Evolution::Steps(step);
        }
        if !ty.is_integer() || ty.bits() > 64 {
            return Evolution::Unknown;
        }
        let step = self.terms.reduce(step, ty.bits());
        if self.terms.age(step) <= before {
            return Evolution::Wraps(step);
        }
        let (mut bounds, mut drift) = (Interval::EMPTY, Interval::point(0));
        for outcome in self.outcomes(next).into_iter().filter(|&at| at != head) {
            bounds = bounds.hull(self.bounds(outcome));
            let step = self.terms.sub(outcome, head);
            let step = self.terms.reduce(step, ty.bits());
            drift = drift.hull(self.bounds(step));
        }
        Evolution::Varies {
            bounds,
            drift: (drift.width() < Interval::of(ty).width()).then_some(drift),
        }
    }

    /// Terms of which `term` always equals one.
    fn outcomes(&mut self, term: Term) -> Vec<Term> {
        let (mut pending, mut outcomes) = (vec![term], Vec::new());
        for _ in 0..MOST_ALTERNATIVES {
            let Some(term) = pending.pop() else { break };
            match self.terms.alternatives(term) {
                Some((_, arms)) => pending.extend(arms),
                None => outcomes.push(term),
            }
        }
        outcomes.extend(pending);
        outcomes
    }

    /// A bound on the iterations, from the values with which a stepping variable goes on.
    fn last_iteration(&mut self, variable: &Variable, head: Symbolic) -> Option<i128> {
        let Evolution::Steps(step) = variable.evolution else {
            return None;
        };
        let step = step.as_constant().filter(|&step| step != 0)?;
        let start = self.terms.range(position(variable.start)?);
        let travelled = self.bounds(position(head)?).plus(start.scaled(-1));
        let steps = travelled.scaled(step.signum()).divided(step.abs());
        Some(steps.plus(Interval::point(1)).high.max(0))
    }

    /// Sets the carried registers to what they are after `done` iterations. What is not known
    /// exactly is computed from values no more recent than `age`.
    pub(super) fn advance(&mut self, carried: &Carried, done: Term, age: Age) {
        for variable in &carried.variables {
            if let Evolution::Follows(leader) = variable.evolution {
                self.follow(variable, &carried.variables[leader]);
                continue;
            }
            let ty = self.ty(variable.register);
            let value = match self.position_after(variable, done, age) {
                Some(term) => moved(variable.start, term),
                None => Symbolic::unknown(&mut self.terms, ty, age),
            };
            self.claim(variable.register, value);
            self.state.set(variable.register, value);
        }
    }

    fn position_after(&mut self, variable: &Variable, done: Term, age: Age) -> Option<Term> {
        let (ty, start) = (self.ty(variable.register), position(variable.start)?);
        let (terms, path) = (&mut self.terms, &mut self.path);
        match variable.evolution {
            Evolution::Steps(step) | Evolution::Wraps(step) => {
                let travelled = terms.mul(done, step);
                let sum = terms.add(start, travelled);
                if let Evolution::Wraps(_) = variable.evolution {
                    return Some(terms.wrap(path, sum, ty));
                }
                if ty.is_integer() {
                    terms.learn_bounds(path, sum, Interval::of(ty));
                }
                Some(sum)
            }
            Evolution::Varies { bounds, drift } => {
                let bounds = bounds
                    .hull(terms.bounds(*path, start))
                    .meet(Interval::of(ty));
                let reach = drift.map(|drift| (drift, drift.times(terms.bounds(*path, done))));
                let value = match reach.filter(|(_, reach)| reach.width() < bounds.width()) {
                    Some((drift, reach)) => {
                        let travelled = terms.unknown_aged(reach, age);
                        let [least, most] = [drift.low, drift.high].map(|by| terms.scale(done, by));
                        for fact in [terms.le(least, travelled), terms.le(travelled, most)] {
                            *path = terms.learn(*path, fact);
                        }
                        let sum = terms.add(start, travelled);
                        terms.wrap(path, sum, ty)
                    }
                    None => terms.unknown_aged(bounds, age),
                };
                for limit in &variable.limits {
                    let fact = limit.on(terms, value);
                    *path = terms.learn(*path, fact);
                }
                Some(value)
            }
            Evolution::Follows(_) | Evolution::Unknown => None,
        }
    }
}
