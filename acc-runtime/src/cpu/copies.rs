//! Copies of a capture: one for an iteration under `private`, one for a thread under `reduction`.

use super::Stash;
use crate::reflect::DeviceType;
use std::ptr;

/// Storage of which a kernel can work on a copy.
#[diagnostic::on_unimplemented(
    message = "an iteration or a thread cannot have its own copy of `{Self}`",
    label = "neither a `DeviceType` nor one array of them",
    note = "name its arrays in the clause, as in `private(work.u)`, or make the value inside the loop"
)]
pub trait Duplicate {
    /// An iteration's own copy.
    type Private;
    /// The same elements at another address.
    type Moved: ?Sized;

    /// Copies the contents.
    fn private(&self) -> Self::Private;

    /// `this` as it would be if its span began at `lowest`.
    ///
    /// # Safety
    /// `this` is valid, and `lowest` is its own span or a copy of that.
    unsafe fn moved(this: *mut Self, lowest: *mut u8, stash: &mut Stash) -> *mut Self::Moved;
}

impl<T: DeviceType> Duplicate for T {
    type Private = T;
    type Moved = T;

    #[inline(always)]
    fn private(&self) -> T {
        *self
    }

    #[inline(always)]
    unsafe fn moved(_this: *mut T, lowest: *mut u8, _stash: &mut Stash) -> *mut T {
        lowest.cast()
    }
}

macro_rules! run_of_elements {
    ($run:ty) => {
        impl<T: DeviceType> Duplicate for $run {
            type Private = Vec<T>;
            type Moved = [T];

            #[inline]
            fn private(&self) -> Vec<T> {
                // Not `to_vec`: the element's own `clone` may do more than copy.
                self.iter().copied().collect()
            }

            #[inline(always)]
            unsafe fn moved(this: *mut Self, lowest: *mut u8, _stash: &mut Stash) -> *mut [T] {
                // SAFETY: the caller's promise.
                let len = unsafe { super::project::Run::elements(this) }.len();
                ptr::slice_from_raw_parts_mut(lowest.cast(), len)
            }
        }
    };
}

run_of_elements!([T]);
run_of_elements!(Vec<T>);
