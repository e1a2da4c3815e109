//! A global's reader-writer lock, which refuses to deadlock with its own thread.

use super::scope::in_kernel;
use crate::mutex::lock;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Readers never wait for a waiting writer, so a thread may read twice at once.
pub(super) struct Lock {
    state: Mutex<State>,
    released: Condvar,
    /// How many of the holders are launches.
    launches: AtomicUsize,
}

struct State {
    readers: usize,
    writer: bool,
    waiting: usize,
}

/// How a lock is held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Hold {
    pub(super) writes: bool,
    pub(super) by_launch: bool,
}

/// This thread already holds the lock in a way that rules out the request.
pub(super) struct HeldAlready;

/// Releases the lock, on the thread that took it.
pub(super) struct Held<'a> {
    lock: &'a Lock,
    hold: Hold,
    on_its_thread: PhantomData<MutexGuard<'a, ()>>,
}

thread_local! {
    static HELD: RefCell<Vec<(usize, Hold)>> = const { RefCell::new(Vec::new()) };
}

impl Lock {
    pub(super) const fn new() -> Self {
        Self {
            state: Mutex::new(State {
                readers: 0,
                writer: false,
                waiting: 0,
            }),
            released: Condvar::new(),
            launches: AtomicUsize::new(0),
        }
    }

    /// Whether this thread runs a kernel whose launch holds the lock.
    #[inline]
    pub(super) fn covers_this_thread(&self) -> bool {
        in_kernel() && self.launches.load(Ordering::Relaxed) > 0
    }

    pub(super) fn acquire(&self, hold: Hold) -> Result<Held<'_>, HeldAlready> {
        let clashes = |&(lock, own): &(usize, Hold)| {
            lock == self.id() && (own.writes || hold.writes || hold.by_launch && !own.by_launch)
        };
        let record = |held: &RefCell<Vec<_>>| {
            let mut held = held.borrow_mut();
            if held.iter().any(clashes) {
                return Err(HeldAlready);
            }
            held.push((self.id(), hold));
            Ok(())
        };
        HELD.try_with(record).unwrap_or(Ok(()))?;
        let mut state = self.state();
        while state.writer || hold.writes && state.readers > 0 {
            state.waiting += 1;
            state = (self.released.wait(state)).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        state.writer = hold.writes;
        state.readers += usize::from(!hold.writes);
        if hold.by_launch {
            self.launches.fetch_add(1, Ordering::Relaxed);
        }
        Ok(Held {
            lock: self,
            hold,
            on_its_thread: PhantomData,
        })
    }

    pub(super) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let Self { lock, hold, .. } = *self;
        // Once the thread's record is gone there is nothing to strike out.
        let _ = HELD.try_with(|held| {
            let mut held = held.borrow_mut();
            if let Some(position) = held.iter().position(|&own| own == (lock.id(), hold)) {
                held.swap_remove(position);
            }
        });
        let mut state = lock.state();
        if hold.by_launch {
            lock.launches.fetch_sub(1, Ordering::Relaxed);
        }
        state.writer = false;
        state.readers -= usize::from(!hold.writes);
        if state.waiting > 0 {
            lock.released.notify_all();
        }
    }
}
