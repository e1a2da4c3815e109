//! Locking that survives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing in this crate is left half changed by a panic, so a poisoned lock is as good as any.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
