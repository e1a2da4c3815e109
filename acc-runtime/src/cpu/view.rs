//! How a kernel's threads see a capture as a whole.

use crate::reflect::Storage;
use crate::typing::Postfix;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute_copy};
use std::ops::Deref;
use std::ptr;

/// Room on a thread's stack for a scalar or a container's header. The optimiser knows that no store
/// to an array changes a copy there, so it stays in registers.
pub struct Stash(MaybeUninit<[u128; 16]>);

impl Stash {
    /// Room that holds nothing yet.
    pub const EMPTY: Self = Self(MaybeUninit::uninit());

    /// `storage`, or a copy of it if it is small. A tree may hold a `Cell`, so it is copied only if
    /// the launch `keeps_roots`.
    ///
    /// # Safety
    /// `storage` is valid, and is only read while the result is in use.
    #[inline(always)]
    pub unsafe fn near<S: Storage + ?Sized>(
        &mut self,
        storage: *const S,
        keeps_roots: bool,
    ) -> *const S {
        match S::IS_TREE && !S::IS_HEADER && !keeps_roots {
            true => storage,
            // SAFETY: its own bytes do not change.
            false => unsafe { self.copy(storage) },
        }
    }

    /// # Safety
    /// `storage` is valid and its own bytes do not change while the result is in use.
    #[inline(always)]
    unsafe fn copy<S: ?Sized>(&mut self, storage: *const S) -> *const S {
        if size_of::<*const S>() != size_of::<usize>() {
            return storage;
        }
        // SAFETY: the caller's promise.
        let layout = std::alloc::Layout::for_value(unsafe { &*storage });
        if layout.size() > size_of::<Self>() || layout.align() > align_of::<Self>() {
            return storage;
        }
        let room = self.0.as_mut_ptr().cast::<u8>();
        // SAFETY: the value fits, and a pointer to it is thin. The copy is never dropped.
        unsafe {
            ptr::copy_nonoverlapping(storage.cast::<u8>(), room, layout.size());
            transmute_copy::<*mut u8, *const S>(&room)
        }
    }

    /// `storage`, or a copy of its header if its elements lie elsewhere.
    ///
    /// # Safety
    /// `storage` is valid. Unless it `is_replaced`, only the elements of a header change.
    #[inline(always)]
    pub unsafe fn near_mut<S: Storage + ?Sized>(
        &mut self,
        storage: *mut S,
        keeps_roots: bool,
        is_replaced: bool,
    ) -> *mut S {
        let stays = match S::IS_HEADER {
            true => !is_replaced,
            false => S::IS_TREE && keeps_roots,
        };
        if stays {
            // SAFETY: the header does not change.
            unsafe { self.copy(storage) }.cast_mut()
        } else {
            storage
        }
    }

    /// Moves a header here. It is never dropped.
    #[cfg(feature = "ndarray")]
    #[inline(always)]
    pub(super) fn keep<H>(&mut self, header: H) -> *mut H {
        assert!(size_of::<H>() <= size_of::<Self>() && align_of::<H>() <= align_of::<Self>());
        let room = self.0.as_mut_ptr().cast::<H>();
        // SAFETY: it fits.
        unsafe { room.write(header) };
        room
    }
}

/// The type `P` that the user's place has. Where the body names the place by itself, as in `f(x)`,
/// method resolution on this picks a reference to the storage or a copy of it, to match.
pub struct Like<P: ?Sized>(PhantomData<fn(&P)>);

impl<P: ?Sized> Clone for Like<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: ?Sized> Copy for Like<P> {}

impl<P: ?Sized> Like<P> {
    /// For a type that is inferred elsewhere.
    pub const INFERRED: Self = Self(PhantomData);

    /// For the type of `_place`.
    #[inline(always)]
    pub fn of(_place: &P) -> Self {
        Self::INFERRED
    }
}

/// What naming `value` gives. A `Copy` type's own `clone` may do more than copy.
#[inline(always)]
pub(super) fn copy_of<T: Clone>(value: &T) -> T {
    match std::mem::needs_drop::<T>() {
        true => value.clone(),
        // SAFETY: it owns nothing, and what can be cloned borrows nothing mutably.
        false => unsafe { ptr::read(value) },
    }
}

/// `place`, to be named with `.0`.
#[inline(always)]
pub fn postfix<T: ?Sized>(place: &T) -> &Postfix<T> {
    // SAFETY: the wrapper is transparent.
    unsafe { &*(ptr::from_ref(place) as *const Postfix<T>) }
}

/// A raw pointer of either mutability.
pub trait Pointer<S: ?Sized>: Copy {
    /// The reference that allows the same accesses.
    type Reference<'a>
    where
        S: 'a;

    /// # Safety
    /// As for dereferencing it.
    unsafe fn reference<'a>(self) -> Self::Reference<'a>;

    /// The same address, for reading.
    fn for_reading(self) -> *const S;
}

impl<S: ?Sized> Pointer<S> for *const S {
    type Reference<'a>
        = &'a S
    where
        S: 'a;

    #[inline(always)]
    unsafe fn reference<'a>(self) -> &'a S {
        // SAFETY: the caller's promise.
        unsafe { &*self }
    }

    #[inline(always)]
    fn for_reading(self) -> *const S {
        self
    }
}

impl<S: ?Sized> Pointer<S> for *mut S {
    type Reference<'a>
        = &'a mut S
    where
        S: 'a;

    #[inline(always)]
    unsafe fn reference<'a>(self) -> &'a mut S {
        // SAFETY: the caller's promise.
        unsafe { &mut *self }
    }

    #[inline(always)]
    fn for_reading(self) -> *const S {
        self
    }
}

impl<X: ?Sized> Like<&X> {
    /// # Safety
    /// `storage` is valid for as long as the body could have used the place.
    #[inline(always)]
    pub unsafe fn value<'a, S: ?Sized>(&self, storage: impl Pointer<S>) -> &'a S {
        // SAFETY: the caller's promise.
        unsafe { &*storage.for_reading() }
    }

    /// As `value`, for a use that only borrows the place.
    #[inline(always)]
    pub fn place<'a, S: ?Sized>(&self, storage: &impl Pointer<S>) -> *const &'a S {
        ptr::from_ref(storage).cast()
    }
}

impl<X: ?Sized> Like<&mut X> {
    /// # Safety
    /// `storage` is valid for as long as the body could have used the place.
    #[inline(always)]
    pub unsafe fn value<'a, S: ?Sized, P: Pointer<S>>(&self, storage: P) -> P::Reference<'a> {
        // SAFETY: the caller's promise.
        unsafe { storage.reference() }
    }

    /// As `value`, for a use that only borrows the place.
    #[inline(always)]
    pub fn place<'a, S: ?Sized>(&self, storage: &impl Pointer<S>) -> *mut &'a mut S {
        ptr::from_ref(storage).cast_mut().cast()
    }
}

/// What a [`Like`] falls back on when the place is not a reference.
pub struct LikeValue;

impl<P: ?Sized> Deref for Like<P> {
    type Target = LikeValue;

    #[inline(always)]
    fn deref(&self) -> &LikeValue {
        &LikeValue
    }
}

impl LikeValue {
    /// # Safety
    /// `storage` is valid.
    #[inline(always)]
    pub unsafe fn value<S: Clone>(&self, storage: impl Pointer<S>) -> S {
        // SAFETY: the caller's promise.
        unsafe { copy_of(&*storage.for_reading()) }
    }

    /// As `value`, for a use that only borrows the place.
    #[inline(always)]
    pub fn place<P: Copy>(&self, storage: &P) -> P {
        *storage
    }
}
