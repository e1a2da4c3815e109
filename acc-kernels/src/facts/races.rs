//! The launch test: the accesses of a parallel loop, pair by pair.

use super::Dependence;
use super::effects::Effects;
use super::walk::Walk;
use crate::dependence::{Access, AccessKind, Collision, Condition, Path, Term};
use crate::typed::{Location, Parallel, Space};
use rustc_hash::FxHashSet;

/// An access, and where in the source it is.
pub(super) struct Touch {
    space: Space,
    access: Access,
    location: Location,
    /// The [`Pointer::items`](super::symbolic::Pointer::items) of its address.
    items: u64,
    /// It is the update of an array reduction.
    pub(super) reduces: bool,
}

impl Walk<'_> {
    /// Records an access. Unless `is_exact`, it may use any part of its bytes, or none.
    pub(super) fn touch(&mut self, space: Space, access: Access, items: u64, is_exact: bool) {
        let is_outlet =
            matches!(space, Space::Buffer(it) if self.kernel.buffers[it.index()].outlet.is_some());
        if !self.records || self.touches.is_none() || is_outlet {
            return;
        }
        if let Space::Buffer(buffer) = space {
            let is_sure = is_exact
                && access.kind == AccessKind::Write
                && self.full_counters.as_ref().is_some_and(|counters| {
                    let summands = self.terms.summands(access.offset);
                    // With parameters, bytes are counted, and where they lie does not matter.
                    self.terms.is_parametric()
                        || summands.iter().all(|summand| counters.contains(&summand.0))
                })
                && self.terms.guards_since(Path::default(), access.path) == Condition::TRUE;
            self.usages[buffer.index()].add(&mut self.terms, &access, is_sure);
        }
        let location = self.location;
        if !self.is_constant(space)
            && let Some(touches) = &mut self.touches
        {
            touches.push(Touch {
                space,
                access,
                location,
                items,
                reduces: false,
            });
        }
    }

    /// Tests a loop, which has made the touches from `first` on.
    pub(super) fn test(
        &mut self,
        parallel: &Parallel,
        counters: &[Term],
        effects: &Effects,
        first: usize,
    ) {
        let location = parallel.location;
        let is_nest = self.is_nest(parallel);
        // The claims are made of the iteration's own values, so they serve no loop inside it.
        let claims = match is_nest {
            true => self.terms.all(std::mem::take(&mut self.scans).claims),
            false => Condition::TRUE,
        };
        let known = &self.facts.dependent;
        let Some(touches) = &self.touches else { return };
        if known.iter().any(|known| known.location == location) {
            return;
        }
        let own_items = (parallel.items.iter()).fold(0, |all, &it| all | self.flow.item_bit(it));
        let (touches, mut tested) = (&touches[first..], FxHashSet::default());
        for write in touches.iter().filter(|touch| touch.access.kind.writes()) {
            if !effects.shares(write.space) || !tested.insert(write.space) {
                continue;
            }
            let there: Vec<_> = touches
                .iter()
                .filter(|at| at.space == write.space)
                .collect();
            // A CPU thread updates the array itself unless the nest gives it a copy.
            let is_unprotected = is_nest
                && matches!(write.space, Space::Buffer(at) if !self.kernel.buffers[at.index()].reduced);
            let accesses = there
                .iter()
                .map(|touch| match touch.reduces && is_unprotected {
                    true => Access {
                        kind: AccessKind::Write,
                        ..touch.access
                    },
                    false => touch.access,
                });
            let accesses = accesses.map(|access| Access {
                path: self.terms.learn(access.path, claims),
                ..access
            });
            let accesses: Vec<_> = accesses.collect();
            let items: Vec<_> = there.iter().map(|touch| touch.items & own_items).collect();
            if let Some(collision) = self.terms.first_collision(counters, &accesses, &items) {
                let reason =
                    self.explain(&collision, there[collision.first], there[collision.second]);
                self.facts.dependent.push(Dependence { location, reason });
                return;
            }
        }
    }

    fn explain(&self, collision: &Collision, write: &Touch, other: &Touch) -> String {
        let name = self.kernel.name_of(write.space);
        let verb = match other.access.kind.writes() {
            true => "writes",
            false => "reads",
        };
        let [here, there] = [write, other].map(|touch| self.place(touch.location));
        match &collision.witness {
            Some(witness) => format!(
                "iteration {} can write an element of {name} ({here}) that iteration {} {verb} \
                 ({there}), counting from 0",
                iteration(&witness.first),
                iteration(&witness.second),
            ),
            None => format!(
                "the indices are too intricate to show that no iteration writes an element of \
                 {name} ({here}) that another {verb} ({there})"
            ),
        }
    }

    fn place(&self, location: Location) -> String {
        match location.file == self.kernel.location.file {
            true => format!("line {}", location.position.line),
            false => format!("{}:{}", location.file, location.position.line),
        }
    }
}

fn iteration(counters: &[i128]) -> String {
    let counters: Vec<_> = counters.iter().map(i128::to_string).collect();
    match &counters[..] {
        [only] => only.clone(),
        _ => format!("({})", counters.join(", ")),
    }
}
