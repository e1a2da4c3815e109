//! Borrows a pool's threads for a launch, without running the pool's other jobs meanwhile.
//!
//! A thread that waits in a rayon scope takes any job of its pool. That job may want a global
//! which the launch has locked. So the launch waits only for the helpers that have come through its
//! gate, and one that starts late finds the gate closed.

use crate::mutex::lock;
use rayon::ThreadPool;
use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};

/// A pool that leaves this many helpers waiting is busy, and more would only fill its queues.
const MOST_WAITING: usize = 4096;

/// How often the launch looks for its last helpers before it sleeps.
const SPINS: usize = 2000;

static WAITING: AtomicUsize = AtomicUsize::new(0);

type Work<'a> = &'a (dyn Fn(usize) + Sync);

struct Gate {
    /// Absent once the gate is closed.
    work: Mutex<Option<Work<'static>>>,
    inside: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    launcher: Thread,
}

/// Calls `work(0)` here, and `work` of the other numbers below `workers` on those threads that are
/// free in time. They are of `pool`, or else of the pool that the caller is in.
pub(super) fn run_with_helpers(pool: Option<&ThreadPool>, workers: usize, work: Work<'_>) {
    // SAFETY: helpers reach `work` only through the open gate, and `Closer` shuts it and waits for
    // those inside before this function returns or unwinds.
    let unbounded = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let gate = Arc::new(Gate {
        work: Mutex::new(Some(unbounded)),
        inside: AtomicUsize::new(0),
        panic: Mutex::new(None),
        launcher: thread::current(),
    });
    {
        let _closer = Closer(&gate);
        gate.wake(pool, 0..workers);
        work(0);
    }
    let panic = lock(&gate.panic).take();
    if let Some(panic) = panic {
        resume_unwind(panic);
    }
}

impl Gate {
    /// Wakes all but the first of `numbers`, as a tree, since each waking costs a system call.
    fn wake(self: &Arc<Self>, pool: Option<&ThreadPool>, mut numbers: Range<usize>) {
        while numbers.len() > 1 && WAITING.load(Ordering::Relaxed) < MOST_WAITING {
            let upper = numbers.start + numbers.len() / 2..numbers.end;
            numbers.end = upper.start;
            WAITING.fetch_add(1, Ordering::Relaxed);
            let gate = Arc::clone(self);
            let help = move || gate.help(upper);
            match pool {
                Some(pool) => pool.spawn(help),
                None => rayon::spawn(help),
            }
        }
    }

    fn help(self: Arc<Self>, numbers: Range<usize>) {
        WAITING.fetch_sub(1, Ordering::Relaxed);
        let entered = lock(&self.work).inspect(|_| _ = self.inside.fetch_add(1, Ordering::Relaxed));
        let Some(work) = entered else { return };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.wake(None, numbers.clone());
            work(numbers.start);
        }));
        if let Err(panic) = outcome {
            lock(&self.panic).get_or_insert(panic);
        }
        if self.inside.fetch_sub(1, Ordering::Release) == 1 {
            self.launcher.unpark();
        }
    }
}

struct Closer<'a>(&'a Gate);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        *lock(&self.0.work) = None;
        let mut spins = 0;
        while self.0.inside.load(Ordering::Acquire) > 0 {
            spins += 1;
            match spins < SPINS {
                true => std::hint::spin_loop(),
                false => thread::park(),
            }
        }
    }
}
