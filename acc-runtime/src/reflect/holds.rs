//! Finds the [`Storage`] behind a place's references, boxes and guards.
//!
//! The `Via` parameter records the route, which keeps the impls from overlapping. Only pointers
//! that are known to be transparent are followed: a user's wrapper may index in its own way.

use super::{Geometry, Root, Storage, Structure};
use crate::reflect::Owner;
use acc_kernels::typed::Shape;
use std::borrow::Cow;
use std::cell::{Ref, RefMut};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// The route to storage that is the place itself.
pub struct Direct;

/// The route through one pointer, and then `Via`.
pub struct Through<Via>(PhantomData<Via>);

/// Storage that was reached without touching its contents.
pub struct Reached<'a, S: ?Sized> {
    /// Valid for `'a`.
    pub(crate) storage: *mut S,
    /// Its contents, writable if `writable`.
    pub(crate) span: super::ByteSpan,
    pub(crate) shape: fn() -> Shape,
    pub(crate) structure: fn() -> Structure,
    pub(crate) geometry: fn(&S) -> Geometry,
    pub(crate) writable: bool,
    /// The device copy, if a `Managed` value lies on the route.
    pub(crate) owner: Option<&'a Owner>,
}

impl<S: ?Sized> Reached<'_, S> {
    /// The storage, to be taken apart. `geometry` is its own.
    #[inline]
    pub(crate) fn root(&self, geometry: &Geometry) -> Root {
        Root {
            address: self.storage.cast(),
            len: geometry.extents[0],
            writable: self.writable,
        }
    }
}

/// A place that holds the storage `S`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "not data that acc can see into",
    note = "for your own type, add `#[derive(acc::DeviceData)]`; for a type parameter, the bound `acc::DeviceData`"
)]
pub trait Holds<S: ?Sized, Via> {
    /// The place is a reference, so naming it does not copy the data.
    const IS_REFERENCE: bool = false;

    /// The storage, for reading.
    fn reach(&self) -> Reached<'_, S>;
}

/// A place through which the storage `S` can be written.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write to `{Self}`",
    label = "not data that acc can see into",
    note = "for your own type, add `#[derive(acc::DeviceData)]`; for a type parameter, the bound `acc::DeviceData`"
)]
pub trait HoldsMut<S: ?Sized, Via> {
    /// The storage, for writing.
    fn reach_mut(&mut self) -> Reached<'_, S>;
}

impl<S: Storage + ?Sized> Holds<S, Direct> for S {
    fn reach(&self) -> Reached<'_, S> {
        Reached {
            storage: std::ptr::from_ref(self).cast_mut(),
            span: self.span(),
            shape: S::shape,
            structure: S::structure,
            geometry: S::geometry,
            writable: false,
            owner: None,
        }
    }
}

impl<S: Storage + ?Sized> HoldsMut<S, Direct> for S {
    fn reach_mut(&mut self) -> Reached<'_, S> {
        Reached {
            span: self.span_mut(),
            storage: self,
            shape: S::shape,
            structure: S::structure,
            geometry: S::geometry,
            writable: true,
            owner: None,
        }
    }
}

/// No type has it. With a second `impl` to weigh, rustc leaves `S` unknown for a type that kernels
/// cannot use, and so reports that once.
pub trait Nowhere<S: ?Sized> {}

impl<S: ?Sized, P: Nowhere<S> + ?Sized> Holds<S, ()> for P {
    fn reach(&self) -> Reached<'_, S> {
        unreachable!("no type is `Nowhere`")
    }
}

impl<S: ?Sized, P: Nowhere<S> + ?Sized> HoldsMut<S, ()> for P {
    fn reach_mut(&mut self) -> Reached<'_, S> {
        unreachable!("no type is `Nowhere`")
    }
}

macro_rules! transparent {
    ($is_reference:literal: $($pointer:ty $(where $bound:path)?),*) => {$(
        impl<S: ?Sized, Via, P: Holds<S, Via> $(+ $bound)? + ?Sized> Holds<S, Through<Via>> for $pointer {
            const IS_REFERENCE: bool = $is_reference;

            fn reach(&self) -> Reached<'_, S> {
                P::reach(self)
            }
        }
    )*};
}

impl<S: ?Sized, Via, P: Holds<S, Via>> Holds<S, Through<Via>> for std::sync::LazyLock<P> {
    const IS_REFERENCE: bool = false;

    fn reach(&self) -> Reached<'_, S> {
        P::reach(self)
    }
}

macro_rules! transparent_mut {
    ($($pointer:ty),*) => {$(
        impl<S: ?Sized, Via, P: HoldsMut<S, Via> + ?Sized> HoldsMut<S, Through<Via>> for $pointer {
            fn reach_mut(&mut self) -> Reached<'_, S> {
                P::reach_mut(self)
            }
        }
    )*};
}

transparent!(true: &P, &mut P);
transparent!(false: Box<P>, Rc<P>, Arc<P>, Ref<'_, P>, RefMut<'_, P>);
transparent!(false: MutexGuard<'_, P>, RwLockReadGuard<'_, P>, RwLockWriteGuard<'_, P>);
transparent!(false: Cow<'_, P> where ToOwned);
transparent_mut!(
    &mut P,
    Box<P>,
    RefMut<'_, P>,
    MutexGuard<'_, P>,
    RwLockWriteGuard<'_, P>
);

/// A place behind a shared pointer may be given to a method that the macros cannot tell from a
/// writing one. It stays read-only: rustc rejects any write in the user's own copy of the code.
macro_rules! read_only {
    ($($pointer:ty),*) => {$(
        impl<S: ?Sized, Via, P: Holds<S, Via> + ?Sized> HoldsMut<S, Through<Via>> for $pointer {
            fn reach_mut(&mut self) -> Reached<'_, S> {
                P::reach(self)
            }
        }
    )*};
}

read_only!(&P, Rc<P>, Arc<P>, Ref<'_, P>, RwLockReadGuard<'_, P>);

/// Borrows a place mutably as a method call would, so that a `&mut` need not itself be `mut`.
pub trait Reborrow {
    /// `self`.
    fn __acc_reborrow(&mut self) -> &mut Self {
        self
    }
}

impl<P: ?Sized> Reborrow for P {}
