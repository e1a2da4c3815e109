//! Mutable statics that host code and kernels share.

mod launch;
mod lock;
pub mod rules;
mod scope;

pub use launch::GlobalRef;
pub(crate) use launch::LockedGlobal;
pub(crate) use scope::KernelScope;

use crate::residency::{Bytes, HostAccess, Mirror};
use crate::site::Site;
use crate::trace::{Cause, Reason};
use lock::{Held, Hold, Lock};
use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::OnceLock;

/// A mutable `static` that host code and kernels share: a scalar, a fixed array or a `Vec`.
///
/// With `#[acc::declare(create)]` on the `static`, routines may use it and kernels may write it.
/// Without, only a loop's own body may read it. Each side sees the other's latest value.
///
/// ```
/// # use acc_runtime::api as acc;
/// static STEPS: acc::Global<usize> = acc::Global::new(0);
/// static PROFILE: acc::Global<Vec<f64>> = acc::Global::new(Vec::new());
///
/// STEPS.set(40);
/// PROFILE.write().resize(STEPS.get(), 1.0);
/// assert_eq!(PROFILE.read().len(), 40);
/// ```
///
/// It locks as an `RwLock` does, but a thread that would wait for its own guard panics, and so
/// does one that holds a guard while it launches a kernel that uses the global.
pub struct Global<T> {
    lock: Lock,
    /// Made by the first launch or directive that names it, and only for a `static`, which stays put.
    mirror: OnceLock<Mirror>,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives access as an `RwLock` does. A launch shares its hold among the threads of
// a kernel, whose iterations were checked to be independent.
unsafe impl<T: Send + Sync> Sync for Global<T> {}

impl<T> std::panic::RefUnwindSafe for Global<T> {}

impl<T> Global<T> {
    /// A global that starts as `value`.
    pub const fn new(value: T) -> Self {
        Self {
            lock: Lock::new(),
            mirror: OnceLock::new(),
            value: UnsafeCell::new(value),
        }
    }

    /// A copy of the value.
    ///
    /// # Panics
    /// If this thread holds a [`write`](Self::write) guard.
    #[inline]
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        T::clone(&self.read())
    }

    /// Replaces the value.
    ///
    /// # Panics
    /// If this thread holds a guard.
    #[inline]
    #[track_caller]
    pub fn set(&self, value: T) {
        let _held = self.hold(true, Mirror::clear);
        // SAFETY: the lock is held for writing.
        unsafe { *self.as_ptr() = value };
    }

    /// Borrows the value, as in `WEIGHTS.read()[j]`.
    ///
    /// # Panics
    /// If this thread holds a [`write`](Self::write) guard.
    #[inline]
    #[track_caller]
    pub fn read(&self) -> GlobalReadGuard<'_, T> {
        let fetch =
            |mirror: &Mirror, cause| mirror.use_on_host(&Bytes::ALL, HostAccess::Read, cause);
        GlobalReadGuard {
            _held: self.hold(false, fetch),
            value: NonNull::from(&self.value).cast(),
        }
    }

    /// Borrows the value mutably, as in `TABLE.write()[i] = 0`.
    ///
    /// # Panics
    /// If this thread holds a guard.
    #[inline]
    #[track_caller]
    pub fn write(&self) -> GlobalWriteGuard<'_, T> {
        let fetch =
            |mirror: &Mirror, cause| mirror.use_on_host(&Bytes::ALL, HostAccess::Free, cause);
        GlobalWriteGuard {
            _held: self.hold(true, fetch),
            value: NonNull::from(&self.value).cast(),
            invariant: PhantomData,
        }
    }

    /// The contents, for a kernel whose launch holds the lock.
    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut T {
        self.value.get()
    }

    /// Takes the lock and lets `prepare` transfer, unless a launch has done both for this thread.
    #[inline]
    #[track_caller]
    fn hold(&self, writes: bool, prepare: fn(&Mirror, Cause)) -> Option<Held<'_>> {
        if self.lock.covers_this_thread() {
            return None;
        }
        Some(hold_on_host(&self.lock, &self.mirror, writes, prepare))
    }
}

thread_local! {
    static HOST_USES: Cell<usize> = const { Cell::new(0) };
}

/// What `work` gives, unless it uses a global.
pub(crate) fn unless_used<R>(work: impl FnOnce() -> R) -> Option<R> {
    let before = HOST_USES.get();
    Some(work()).filter(|_| HOST_USES.get() == before)
}

#[cold]
#[track_caller]
fn hold_on_host<'a>(
    lock: &'a Lock,
    mirror: &OnceLock<Mirror>,
    writes: bool,
    prepare: fn(&Mirror, Cause),
) -> Held<'a> {
    HOST_USES.set(HOST_USES.get().wrapping_add(1));
    let by_launch = false;
    let Ok(held) = lock.acquire(Hold { writes, by_launch }) else {
        panic!(
            "acc: this thread still holds a guard of this global, and would wait for itself\n\
             help: drop the guard from `read()` or `write()` first"
        );
    };
    if let Some(mirror) = mirror.get() {
        prepare(mirror, Cause::new(Site::caller(), Reason::Owner));
    }
    held
}

impl<T: Default> Default for Global<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Global").field(&*self.read()).finish()
    }
}

/// A shared borrow of a [`Global`]'s value.
pub struct GlobalReadGuard<'a, T> {
    _held: Option<Held<'a>>,
    value: NonNull<T>,
}

/// A mutable borrow of a [`Global`]'s value.
pub struct GlobalWriteGuard<'a, T> {
    _held: Option<Held<'a>>,
    value: NonNull<T>,
    invariant: PhantomData<&'a mut T>,
}

macro_rules! guard {
    ($guard:ident) => {
        impl<T> Deref for $guard<'_, T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                // SAFETY: the guard, or the launch that this thread works for, holds the lock.
                unsafe { self.value.as_ref() }
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}

guard!(GlobalReadGuard);
guard!(GlobalWriteGuard);

impl<T> DerefMut for GlobalWriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard, or the launch that this thread works for, holds the lock for writing.
        unsafe { self.value.as_mut() }
    }
}

impl<T> GlobalWriteGuard<'_, T> {
    /// The value, with no borrow of it.
    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut T {
        self.value.as_ptr()
    }
}
