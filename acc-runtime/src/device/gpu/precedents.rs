//! Launches that have passed their checks, so that one like them cannot fail.
//!
//! A check on an index that comes from data cannot be proved, and the host must wait to hear of it.
//! But a solver walks the same mesh in every step. A launch that agrees with an earlier one on all
//! that its checks [read](CheckedInputs) ends as that one did, and may be put off like any other.
//!
//! Every write to the device's memory goes through a queue, which strikes out the precedents that
//! read there. The checks stay in the kernel all the same.

use crate::device::{Binding, Command, Plan};
use crate::mutex::lock;
use acc_kernels::facts::CheckedInputs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

const MOST: usize = 48;

/// Those of one device.
#[derive(Default)]
pub(super) struct Precedents {
    /// Oldest first.
    each: Mutex<Vec<Precedent>>,
    /// Spares most programs the lock.
    is_in_use: AtomicBool,
}

/// Tells a queue from the others that exist.
pub(super) type QueueKey = usize;

struct Precedent {
    plan: Arc<Plan>,
    params: Vec<u128>,
    buffers: Vec<Binding>,
    /// The queue whose next wait will show how it has ended, unless it is known to have passed.
    awaits: Option<QueueKey>,
}

impl Precedent {
    fn is_like(&self, command: &Command, inputs: &CheckedInputs) -> bool {
        Arc::ptr_eq(&self.plan, &command.plan)
            && (inputs.params.iter().map(|&it| &command.params[it])).eq(&self.params)
            && (inputs.buffers.iter().map(|&it| &command.buffers[it])).eq(&self.buffers)
    }
}

impl Precedents {
    pub(super) fn cover(&self, command: &Command) -> bool {
        command.plan.checked_inputs().is_some_and(|inputs| {
            (lock(&self.each).iter()).any(|it| it.awaits.is_none() && it.is_like(command, inputs))
        })
    }

    /// Notes what a command that `queue` has taken writes, and what its outcome will show.
    pub(super) fn note(&self, command: &Command, queue: QueueKey) {
        if self.is_in_use.load(Ordering::Acquire) {
            let buffers = command
                .buffers
                .iter()
                .zip(&command.plan.instance.summary.buffers);
            let written = buffers.filter(|(_, usage)| usage.written);
            self.strike_out(|read| written.clone().any(|(it, _)| it.overlaps(read)));
        }
        if command.may_panic
            && let Some(inputs) = command.plan.checked_inputs()
        {
            self.is_in_use.store(true, Ordering::Release);
            let mut each = lock(&self.each);
            if each.iter().any(|it| it.is_like(command, inputs)) {
                return;
            }
            if each.len() == MOST {
                each.remove(0);
            }
            each.push(Precedent {
                plan: command.plan.clone(),
                params: inputs.params.iter().map(|&it| command.params[it]).collect(),
                buffers: inputs
                    .buffers
                    .iter()
                    .map(|&it| command.buffers[it].clone())
                    .collect(),
                awaits: Some(queue),
            });
        }
    }

    pub(super) fn note_write(&self, address: u64, bytes: usize) {
        self.strike_out(|read| read.overlaps(&Binding::Device { address, bytes }));
    }

    /// Forgets those that read a buffer which `is_written`.
    pub(super) fn strike_out(&self, is_written: impl Fn(&Binding) -> bool) {
        if self.is_in_use.load(Ordering::Acquire) {
            lock(&self.each).retain(|it| !it.buffers.iter().any(&is_written));
        }
    }

    /// Takes the outcome of all that `queue` was given.
    pub(super) fn settle(&self, queue: QueueKey, has_passed: bool) {
        lock(&self.each)
            .retain_mut(|it| it.awaits.take_if(|it| *it == queue).is_none() || has_passed);
    }
}
