//! The queued work on one device copy, and the order that it imposes on other queues.

use super::ranges::{self, Offsets};
use crate::device::{KernelPanic, Queue};
use std::sync::Arc;

/// A kernel or a transfer.
#[derive(Clone, Default)]
pub(super) struct Work {
    pub(super) touched: Offsets,
    pub(super) written: Offsets,
    /// It may have panicked, and nobody has looked.
    pub(super) may_panic: bool,
}

impl Work {
    pub(super) fn reading(run: &Offsets) -> Self {
        Self {
            touched: run.clone(),
            ..Self::default()
        }
    }

    pub(super) fn writing(run: &Offsets) -> Self {
        Self {
            written: run.clone(),
            ..Self::reading(run)
        }
    }

    /// What it needs the values of, if it defines `overwritten` itself.
    pub(super) fn touched_except(&self, overwritten: &Offsets) -> impl Iterator<Item = Offsets> {
        let Offsets { start, end } = self.touched;
        let sides = match ranges::overlap(overwritten, &self.touched) {
            true => [start..overwritten.start, overwritten.end..end],
            false => [start..end, 0..0],
        };
        sides.into_iter().filter(|side| !side.is_empty())
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        ranges::overlap(&self.written, &other.touched)
            || ranges::overlap(&self.touched, &other.written)
    }
}

/// All that one queue may still be doing to the copy.
struct Record {
    queue: Arc<dyn Queue>,
    work: Work,
    /// A queue that already waits for this work.
    follower: Option<Arc<dyn Queue>>,
}

#[derive(Default)]
pub(super) struct Pending {
    records: Vec<Record>,
    /// The first panic that a wait found. It is raised once the mirrors are consistent again.
    pub(super) panic: Option<KernelPanic>,
}

impl Pending {
    /// Whether ordering and recording `work` on `queue` would change nothing.
    #[inline]
    pub(super) fn covers(&self, queue: &Arc<dyn Queue>, work: &Work) -> bool {
        let [only] = &self.records[..] else {
            return false;
        };
        Arc::ptr_eq(&only.queue, queue)
            && only.follower.is_none()
            && ranges::covers(&only.work.touched, &work.touched)
            && (work.written.is_empty() || ranges::covers(&only.work.written, &work.written))
    }

    pub(super) fn record(&mut self, queue: &Arc<dyn Queue>, work: Work) {
        let mut records = self.records.iter_mut();
        match records.find(|record| Arc::ptr_eq(&record.queue, queue)) {
            Some(record) => {
                record.work.touched = ranges::hull(&record.work.touched, &work.touched);
                record.work.written = ranges::hull(&record.work.written, &work.written);
                record.work.may_panic |= work.may_panic;
                record.follower = None;
            }
            None => {
                // Threads come and go with their queues, so the list must not only grow.
                (self.records).retain(|record| record.work.may_panic || !record.queue.is_idle());
                self.records.push(Record {
                    queue: queue.clone(),
                    work,
                    follower: None,
                });
            }
        }
    }

    /// Makes `queue` wait for the work of other queues that conflicts with `work`. The host waits
    /// for a kernel that may panic, or its wrong values could spread where no wait would find it.
    pub(super) fn order(&mut self, queue: &Arc<dyn Queue>, work: &Work) {
        let precedes = |record: &Record| {
            !Arc::ptr_eq(&record.queue, queue) && record.work.conflicts_with(work)
        };
        if !self.records.iter().any(precedes) {
            return;
        }
        self.finish_if(|record| record.work.may_panic && precedes(record));
        for record in self.records.iter_mut().filter(|record| precedes(record)) {
            if !(record.follower.as_ref()).is_some_and(|follower| Arc::ptr_eq(follower, queue)) {
                queue.wait_for(&*record.queue);
                record.follower = Some(queue.clone());
            }
        }
    }

    /// Waits for whatever writes `run`.
    pub(super) fn finish_writes(&mut self, run: &Offsets) {
        self.finish_if(|record| ranges::overlap(&record.work.written, run));
    }

    /// Waits for the kernels that write `run` and may panic.
    pub(super) fn finish_doubtful_writes(&mut self, run: &Offsets) {
        self.finish_if(|record| {
            record.work.may_panic && ranges::overlap(&record.work.written, run)
        });
    }

    pub(super) fn finish_all(&mut self) {
        self.finish_if(|_| true);
    }

    fn finish_if(&mut self, wanted: impl Fn(&Record) -> bool) {
        for record in self.records.extract_if(.., |record| wanted(record)) {
            if let Err(panic) = record.queue.finish() {
                self.panic.get_or_insert(panic);
            }
        }
    }
}
