//! Shares chunks among threads.

use super::gate;
use crate::device::CpuThreads;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// The least time that repays waking a thread.
const NANOSECONDS_PER_WORKER: usize = 20_000;

/// The threads that a launch may use.
#[derive(Clone, Copy)]
pub(super) struct Team<'a>(Option<&'a ThreadPool>);

impl<'a> Team<'a> {
    /// `None` if the launch runs in order.
    pub(super) fn of(threads: CpuThreads<'a>) -> Option<Self> {
        match threads {
            CpuThreads::InOrder => None,
            CpuThreads::Parallel(pool) => Some(Self(pool)),
        }
    }

    /// The pool, or `None` for the one that the caller is in.
    fn pool(self) -> Option<&'a ThreadPool> {
        static DEFAULT: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
            let builder = ThreadPoolBuilder::new()
                .num_threads(rayon::current_num_threads())
                .thread_name(|index| format!("acc-{index}"));
            builder
                .stack_size(crate::stack::WORKER_STACK_BYTES)
                .build()
                .ok()
        });
        self.0.or_else(|| match rayon::current_thread_index() {
            Some(_) => None,
            None => DEFAULT.as_ref(),
        })
    }

    pub(super) fn size(self) -> usize {
        let pool = self.pool();
        pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
    }

    /// Calls `work` on this thread and on up to `workers` in all. Between them they are given each
    /// of `chunks` once, unless one panics.
    ///
    /// If the chunks `are_short`, this thread starts alone, and wakes only as many others as the
    /// clock shows to be worth it.
    pub(super) fn share(
        self,
        chunks: usize,
        are_short: bool,
        mut workers: usize,
        work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync),
    ) {
        if workers == 1 {
            return work(&mut (0..chunks));
        }
        let (began, mut done) = (Instant::now(), 0);
        while are_short && done < chunks {
            // Doubling notices in time a loop whose later iterations are longer.
            let next = (2 * done + 1).min(chunks);
            work(&mut (done..next));
            done = next;
            let left = began.elapsed().as_nanos() as usize / done * (chunks - done);
            if left >= 2 * NANOSECONDS_PER_WORKER {
                workers = workers.min(left / NANOSECONDS_PER_WORKER);
                break;
            }
        }
        if done == chunks {
            return;
        }
        let queue = &Queue::new(done..chunks, workers);
        let worker = &|number: usize| {
            let _stop = StopOnPanic(&queue.stopped);
            work(&mut queue.starting_at(number));
        };
        gate::run_with_helpers(self.pool(), workers, worker);
    }
}

/// The chunks that nobody has taken. Each worker streams through a share of its own, and then
/// helps with the others'.
struct Queue {
    shares: Vec<Share>,
    stopped: AtomicBool,
}

#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Queue {
    fn new(chunks: Range<usize>, workers: usize) -> Self {
        let share = |number: usize| Share {
            next: AtomicUsize::new(chunks.start + chunks.len() * number / workers),
            end: chunks.start + chunks.len() * (number + 1) / workers,
        };
        Self {
            shares: (0..workers).map(share).collect(),
            stopped: AtomicBool::new(false),
        }
    }

    fn starting_at(&self, own: usize) -> impl Iterator<Item = usize> {
        let (before, after) = self.shares.split_at(own);
        after.iter().chain(before).flat_map(|share| {
            std::iter::from_fn(|| {
                let open = share.next.load(Relaxed) < share.end && !self.stopped.load(Relaxed);
                open.then(|| share.next.fetch_add(1, Relaxed))
                    .filter(|&chunk| chunk < share.end)
            })
        })
    }
}

struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.store(true, Relaxed);
        }
    }
}
