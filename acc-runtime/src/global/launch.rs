//! A global as launches and data directives see it.

use super::lock::{Held, Hold, Lock};
use super::{Global, GlobalReadGuard, GlobalWriteGuard};
use crate::queues::QueueId;
use crate::reflect::{ByteSpan, Geometry, Holds, HoldsMut, Reached, Storage, Through};
use crate::residency::Mirror;
use crate::residency::generated::{Named, Operation, Place};
use crate::site::Site;
use acc_kernels::typed::Shape;
use std::sync::OnceLock;

/// A global with its type erased.
#[derive(Clone, Copy)]
pub struct GlobalRef {
    lock: &'static Lock,
    mirror: &'static OnceLock<Mirror>,
    value: *mut (),
    pub(crate) shape: fn() -> Shape,
    measure: unsafe fn(*mut (), bool) -> (ByteSpan, Geometry),
}

// SAFETY: `value` points into a `Global` that is `Sync`, and is followed only under its lock.
unsafe impl Send for GlobalRef {}
// SAFETY: as above.
unsafe impl Sync for GlobalRef {}

/// A global that one launch holds. Host code of other threads waits until it is dropped.
pub(crate) struct LockedGlobal {
    /// Writable if the lock is held for writing.
    pub(crate) span: ByteSpan,
    pub(crate) geometry: Geometry,
    mirror: &'static Mirror,
    _held: Held<'static>,
}

impl LockedGlobal {
    pub(crate) fn mirror(&self) -> &'static Mirror {
        self.mirror
    }
}

impl GlobalRef {
    /// Erases the type of `global`.
    pub fn new<T, S, Via>(global: &'static Global<T>) -> Self
    where
        T: Holds<S, Via> + HoldsMut<S, Via> + Send + Sync,
        S: Storage + ?Sized,
    {
        Self {
            lock: &global.lock,
            mirror: &global.mirror,
            value: global.as_ptr().cast(),
            shape: S::shape,
            measure: measure::<T, S, Via>,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        (self.shape)()
    }

    /// Tells globals apart. A launch locks its globals in ascending order of this.
    pub(crate) fn address(&self) -> usize {
        self.lock.id()
    }

    /// # Panics
    /// If this thread holds a guard of it.
    pub(crate) fn lock(&self, writes: bool, name: &str, site: Site) -> LockedGlobal {
        let by_launch = true;
        let Ok(held) = self.lock.acquire(Hold { writes, by_launch }) else {
            panic!(
                "acc: {site}: a guard of the global `{name}` is held across this directive, which \
                 uses it\nhelp: drop the guard from `{name}.read()` or `{name}.write()` first"
            );
        };
        // SAFETY: `measure` was made for this value, and the lock is held as `writes` says.
        let (span, geometry) = unsafe { (self.measure)(self.value, writes) };
        LockedGlobal {
            span,
            geometry,
            mirror: self.mirror.get_or_init(Mirror::default),
            _held: held,
        }
    }
}

/// # Safety
/// `value` is a `T` that may be borrowed, mutably if `writes`.
unsafe fn measure<T, S, Via>(value: *mut (), writes: bool) -> (ByteSpan, Geometry)
where
    T: Holds<S, Via> + HoldsMut<S, Via>,
    S: Storage + ?Sized,
{
    let value = value.cast::<T>();
    // SAFETY: the caller's promise covers the value, and so the storage in it.
    unsafe {
        let reached = match writes {
            true => (*value).reach_mut(),
            false => (*value).reach(),
        };
        (reached.span, (*reached.storage).geometry())
    }
}

impl<S: ?Sized, Via, T: Holds<S, Via>> Holds<S, Through<Via>> for GlobalReadGuard<'_, T> {
    fn reach(&self) -> Reached<'_, S> {
        T::reach(self)
    }
}

impl<S: ?Sized, Via, T: Holds<S, Via>> Holds<S, Through<Via>> for GlobalWriteGuard<'_, T> {
    fn reach(&self) -> Reached<'_, S> {
        T::reach(self)
    }
}

impl<S: ?Sized, Via, T: HoldsMut<S, Via>> HoldsMut<S, Through<Via>> for GlobalWriteGuard<'_, T> {
    fn reach_mut(&mut self) -> Reached<'_, S> {
        T::reach_mut(self)
    }
}

impl<T> Global<T> {
    #[doc(hidden)]
    pub fn acc_static<S: Storage + ?Sized, Via>(&'static self) -> GlobalRef
    where
        T: Holds<S, Via> + HoldsMut<S, Via> + Send + Sync,
    {
        GlobalRef::new(self)
    }
}

impl GlobalRef {
    /// A statement directive.
    pub fn perform(&self, operation: Operation, named: &Named<'_>, queue: Option<QueueId>) {
        let locked = self.lock(false, named.name, named.site);
        let place = Place::of_owner(locked.span, self.shape, locked.mirror());
        place.perform(operation, named, queue);
    }
}
