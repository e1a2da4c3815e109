//! Which threads may have touched which memory, and so where a region needs a barrier.

use super::each_own;
use super::lattice::Elements;
use crate::facts::whole::Spanning;
use crate::gpu::analysis::{AccessKind, Forms, MemoryOp, Poly, Registers, Spaces, assigned};
use crate::gpu::module::Module;
use crate::typed::{Space, Stmt, Value};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// Who makes an access.
#[derive(Clone, PartialEq)]
enum Toucher {
    /// The first thread of the grid.
    First,
    /// The iteration of a loop whose own element it is.
    Owner(Elements),
    Anyone,
}

#[derive(Clone, PartialEq)]
struct Hazard {
    space: Space,
    writes: bool,
    by: Toucher,
}

/// Some accesses to memory that the threads share.
#[derive(Clone, Default)]
pub(super) struct Hazards(Vec<Hazard>);

impl Hazards {
    fn add(&mut self, hazard: Hazard) {
        if !self.0.contains(&hazard) {
            self.0.push(hazard);
        }
    }

    pub(super) fn include(&mut self, others: &Self) {
        others.0.iter().for_each(|it| self.add(it.clone()));
    }

    pub(super) fn covers(&self, others: &Self) -> bool {
        others.0.iter().all(|it| self.0.contains(it))
    }

    pub(super) fn race_with(&self, others: &Self) -> bool {
        let races = |a: &Hazard, b: &Hazard| {
            a.space == b.space
                && (a.writes || b.writes)
                && match (&a.by, &b.by) {
                    (Toucher::Owner(one), Toucher::Owner(other)) => {
                        one != other && !one.are_apart_from(other)
                    }
                    (one, other) => (one, other) != (&Toucher::First, &Toucher::First),
                }
        };
        self.0.iter().any(|a| others.0.iter().any(|b| races(a, b)))
    }

    /// The same accesses, once the registers that `statement` sets may mean something else.
    pub(super) fn after_changes_in(self, statement: &Stmt) -> Self {
        let (changed, mut later) = (assigned(from_ref(statement)), Self::default());
        for mut hazard in self.0 {
            if let Toucher::Owner(it) = &hazard.by {
                let forms = it.trips.iter().chain(&it.steps).chain([&it.start]);
                if forms
                    .flat_map(Poly::registers)
                    .any(|it| changed.contains(&it))
                {
                    hazard.by = Toucher::Anyone;
                }
            }
            later.add(hazard);
        }
        later
    }
}

/// What is known of a region before it is lowered.
pub(super) struct HazardFinder {
    pub(super) forms: Forms,
    pub(super) spaces: Spaces,
    /// The locals of which each thread has its own.
    pub(super) private: FxHashSet<Space>,
    /// The registers that all threads need.
    pub(super) needed: Registers,
}

impl HazardFinder {
    /// Whether the other threads skip `statement`, which is one of the region's own.
    pub(super) fn is_for_first_thread(&self, statement: &Stmt) -> bool {
        match *statement {
            Stmt::Assign {
                value: Value::Address(_),
                ..
            } => false,
            Stmt::Assign { to, .. } => !self.needed.contains(&to),
            Stmt::Store { address, .. } => self
                .spaces
                .of(address)
                .iter()
                .any(|it| !self.private.contains(it)),
            _ => false,
        }
    }

    fn note(&self, access: MemoryOp, by: &Toucher, hazards: &mut Hazards) {
        for &space in self.spaces.of(access.address) {
            if self.spaces.is_written(space) && !self.private.contains(&space) {
                let (writes, by) = (access.kind != AccessKind::Load, by.clone());
                hazards.add(Hazard { space, writes, by });
            }
        }
    }

    /// The accesses of one of the region's own statements, without those of parallel loops in it.
    pub(super) fn of_own(&self, module: &Module, statement: &Stmt) -> Hazards {
        let mut hazards = Hazards::default();
        each_own(from_ref(statement), &mut |it| {
            let by = if self.is_for_first_thread(it) {
                Toucher::First
            } else {
                Toucher::Anyone
            };
            (MemoryOp::of(&module.kernel, it).into_iter())
                .for_each(|it| self.note(it, &by, &mut hazards));
        });
        hazards
    }

    pub(super) fn of_loop(&self, module: &Module, nest: &Spanning<'_>) -> Hazards {
        let (body, mut hazards) = (nest.iteration(), Hazards::default());
        let varying = assigned(&body);
        // What stands under a lock is written by whichever iteration holds it.
        let locks = crate::typed::contains(&body, &|it| matches!(it, Stmt::Exclusive { .. }));
        for access in MemoryOp::all(&module.kernel, &body) {
            let is_plain = !locks && access.kind != AccessKind::Atomic;
            let elements = is_plain
                .then(|| self.elements(module, nest, access, &varying))
                .flatten();
            self.note(
                access,
                &elements.map_or(Toucher::Anyone, Toucher::Owner),
                &mut hazards,
            );
        }
        hazards
    }

    fn elements(
        &self,
        module: &Module,
        nest: &Spanning<'_>,
        access: MemoryOp,
        varying: &Registers,
    ) -> Option<Elements> {
        let offset = self.forms.offset(access.address)?;
        let at = |point: Option<usize>| {
            let position = |register| nest.counters.iter().position(|it| it.register == register);
            offset.substituted(|it| position(it).map(|it| (Some(it) == point).into()))
        };
        let is_counter = |register| nest.counters.iter().any(|it| it.register == register);
        let is_linear = offset
            .terms
            .iter()
            .all(|it| it.0.registers().filter(|&it| is_counter(it)).count() < 2);
        (is_linear && offset.registers().all(|it| !varying.contains(&it))).then_some(())?;
        let trips = nest
            .counters
            .iter()
            .map(|it| self.forms.of(module, it.trips));
        let elements = Elements {
            trips: trips.collect::<Option<_>>()?,
            steps: (0..nest.counters.len())
                .map(|it| at(Some(it)).plus(-1, &at(None)))
                .collect(),
            start: at(None),
            bytes: access.size(),
        };
        elements.are_distinct().then_some(elements)
    }
}
