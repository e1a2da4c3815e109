//! Remembers what a launch has made of a group, so that a time loop joins its launches only once.

use super::joints::Joint;
use crate::device::Command;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use std::hash::Hasher;
use std::sync::Arc;

const MOST_REMEMBERED: usize = 1024;

/// Several launches as one. It stands for any that differ from them only in their floats.
pub(super) struct Fusion {
    pub(super) joint: Arc<Joint>,
    /// Its floats are those of the launches that it was made from.
    pub(super) command: Command,
    /// Which of its buffers each buffer of each launch is.
    pub(super) numbers: SmallVec<[usize; 32]>,
}

/// The launches of a group, before one more joins them.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    Alone(&'a Command),
    Fused(&'a Arc<Fusion>),
}

struct Entry {
    alone: Option<Command>,
    fused: Option<Arc<Fusion>>,
    next: Command,
    outcome: Arc<Fusion>,
}

#[derive(Default)]
pub(super) struct Memo(FxHashMap<u64, Entry>);

impl Memo {
    pub(super) fn get(&self, earlier: Earlier<'_>, next: &Command) -> Option<&Arc<Fusion>> {
        if self.0.is_empty() {
            return None;
        }
        let entry = self.0.get(&digest(earlier, next))?;
        let follows_the_same = match earlier {
            Earlier::Alone(own) => entry.alone.as_ref().is_some_and(|it| are_alike(it, own)),
            Earlier::Fused(own) => entry.fused.as_ref().is_some_and(|it| Arc::ptr_eq(it, own)),
        };
        (follows_the_same && are_alike(&entry.next, next)).then_some(&entry.outcome)
    }

    pub(super) fn insert(&mut self, earlier: Earlier<'_>, next: &Command, outcome: &Arc<Fusion>) {
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        let (alone, fused) = match earlier {
            Earlier::Alone(it) => (Some(it.clone()), None),
            Earlier::Fused(it) => (None, Some(it.clone())),
        };
        let entry = Entry {
            alone,
            fused,
            next: next.clone(),
            outcome: outcome.clone(),
        };
        self.0.insert(digest(earlier, next), entry);
    }
}

/// The parameters that a launch test can depend on.
fn integers(command: &Command) -> impl Iterator<Item = u128> {
    let kernel = &command.plan.instance.kernel;
    let all = kernel.params.iter().zip(&command.params);
    all.filter(|it| !kernel.registers[it.0.register.index()].ty.is_float())
        .map(|it| *it.1)
}

fn are_alike(one: &Command, other: &Command) -> bool {
    Arc::ptr_eq(&one.plan, &other.plan)
        && (one.is_async, &one.buffers) == (other.is_async, &other.buffers)
        && (one.params == other.params || integers(one).eq(integers(other)))
}

fn digest(earlier: Earlier<'_>, next: &Command) -> u64 {
    let mut hasher = FxHasher::default();
    let first = match earlier {
        Earlier::Alone(command) => Some(command),
        Earlier::Fused(fusion) => {
            hasher.write_usize(Arc::as_ptr(fusion).addr());
            None
        }
    };
    for command in first.into_iter().chain([next]) {
        hasher.write_usize(Arc::as_ptr(&command.plan).addr());
        hasher.write_u64(command.work);
        (command.buffers.iter()).for_each(|it| hasher.write_u64(it.address().unwrap_or(0)));
    }
    hasher.finish()
}
