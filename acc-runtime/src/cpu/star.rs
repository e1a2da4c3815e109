//! Follows a `*` on a capture.
//!
//! A capture's storage lies beyond its references and pointers already, so most stars lead nowhere.
//! The user's own `Deref` starts at the storage, and has to be called.

use super::Like;
use crate::typing::Derived;
use std::ops::{Deref, DerefMut};

/// The type `P` of the user's place, and the pointer to its storage.
pub struct Starred<P: ?Sized, Pointer>(pub Like<P>, pub Pointer);

/// Resolved on `&&&&Starred`.
pub trait Star {
    /// The same for the target.
    type Target;

    /// # Safety
    /// The pointer is valid.
    unsafe fn __acc_star(&self) -> Self::Target;
}

macro_rules! stars {
    ($([$($generics:tt)*] $from:ty => $target:ty, $to:ty: |$pointer:ident| $step:expr;)*) => {$(
        impl<$($generics)*> Star for $from {
            type Target = Starred<$target, $to>;

            #[inline(always)]
            unsafe fn __acc_star(&self) -> Self::Target {
                let $pointer = self.1;
                Starred(Like::INFERRED, $step)
            }
        }
    )*};
}

stars! {
    // SAFETY: the caller's promise.
    [P: Derived + DerefMut] &&&Starred<P, *mut P> => P::Target, *mut P::Target: |it| unsafe { P::deref_mut(&mut *it) };
    // SAFETY: the caller's promise. Without `DerefMut`, the user's code cannot write there.
    [P: Derived + Deref] &&Starred<P, *mut P> => P::Target, *mut P::Target: |it| std::ptr::from_ref(unsafe { P::deref(&*it) }).cast_mut();
    // SAFETY: the caller's promise.
    [P: Derived + Deref] &Starred<P, *const P> => P::Target, *const P::Target: |it| unsafe { P::deref(&*it) };
    [P: Deref + ?Sized, Pointer: Copy] Starred<P, Pointer> => P::Target, Pointer: |it| it;
}
