//! Looks after queues whose threads make no further call: starts their work on time, and ends it
//! with the process.
//!
//! A queue publishes when its work is due. While any has lately done so, one thread sleeps from
//! deadline to deadline, so a launch wakes nobody.

use crate::mutex::lock;
use crate::trace;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// How long work may be put off. The rest of the promised millisecond is for waking and submitting.
const DELAY: Duration = Duration::from_micros(600);
/// When to look again at a queue that was in use.
const RETRY: Duration = Duration::from_micros(100);
/// The thread parks after this many rounds in which nothing was put off.
const QUIET_ROUNDS: u32 = 64;

static QUEUES: Mutex<Vec<Arc<dyn Watched>>> = Mutex::new(Vec::new());
static IS_AWAKE: AtomicBool = AtomicBool::new(false);
static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static WATCHER: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new()
        .name("acc-watcher".into())
        .spawn(watch);
    spawned.ok().map(|it| it.thread().clone())
});

pub(super) trait Watched: Send + Sync {
    fn deadline(&self) -> &Deadline;

    /// Submits what was put off, unless another thread is using the queue.
    fn try_flush(&self);

    /// Ends the queue's work, and reports a panic that nobody has seen.
    fn close(&self);
}

/// When a queue's work must start, in nanoseconds from [`START`]; 0 if it has put none off.
#[derive(Default)]
pub(super) struct Deadline(AtomicU64);

impl Deadline {
    /// Notes that work was put off at `now`. Says whether the watcher will see to it.
    pub(super) fn set(&self, now: Instant) -> bool {
        if self.0.load(SeqCst) != 0 {
            return true;
        }
        let Some(watcher) = &*WATCHER else {
            return false;
        };
        let due = now.saturating_duration_since(*START) + DELAY;
        self.0.store(due.as_nanos() as u64, SeqCst);
        if !IS_AWAKE.load(SeqCst) && !IS_AWAKE.swap(true, SeqCst) {
            watcher.unpark();
        }
        true
    }

    pub(super) fn clear(&self) {
        self.0.store(0, SeqCst);
    }

    fn time_left(&self) -> Option<Duration> {
        let due = Some(self.0.load(SeqCst)).filter(|&it| it != 0)?;
        Some(Duration::from_nanos(due).saturating_sub(START.elapsed()))
    }
}

pub(super) fn add(queue: Arc<dyn Watched>) {
    LazyLock::force(&START);
    lock(&QUEUES).push(queue);
}

pub(super) fn remove(queue: &dyn Watched) {
    lock(&QUEUES).retain(|it| !std::ptr::addr_eq(&**it, queue));
}

/// Call it once the driver has started, so that the queues end before the driver does.
pub(super) fn close_queues_at_exit() {
    trace::before_exit(|| {
        let queues = lock(&QUEUES).clone();
        queues.iter().for_each(|it| it.close());
    });
}

fn watch() {
    let mut quiet_rounds = 0;
    loop {
        let nap = flush_overdue();
        quiet_rounds = if nap.is_some() { 0 } else { quiet_rounds + 1 };
        if quiet_rounds < QUIET_ROUNDS {
            thread::sleep(nap.unwrap_or(DELAY));
            continue;
        }
        // A queue that sets its deadline after the next look sees this, and unparks the thread.
        IS_AWAKE.store(false, SeqCst);
        if flush_overdue().is_none() {
            thread::park();
        }
        quiet_rounds = 0;
    }
}

/// Gives the time until the next deadline, if there is one.
fn flush_overdue() -> Option<Duration> {
    let has_work = |it: &&Arc<dyn Watched>| it.deadline().time_left().is_some();
    let queues: Vec<_> = lock(&QUEUES).iter().filter(has_work).cloned().collect();
    let naps = queues.iter().map(|queue| {
        if queue.deadline().time_left() == Some(Duration::ZERO) {
            queue.try_flush();
        }
        match queue.deadline().time_left() {
            Some(Duration::ZERO) => RETRY,
            left => left.unwrap_or(DELAY),
        }
    });
    naps.min()
}
