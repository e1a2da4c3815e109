//! The borrows that a launch holds on the places that its kernel uses.

use crate::reflect::{ByteSpan, Column, Geometry, Reached, Root, Structure};
use crate::residency::{Home, Mirror};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A place that the kernel only reads.
pub struct Captured<'a, S: ?Sized> {
    reached: Reached<'a, S>,
    is_reference: bool,
    redirect: Redirect,
    borrow: PhantomData<&'a S>,
}

/// Where the CPU code finds the values of a capture, if they could not be downloaded to it.
#[derive(Default)]
pub(super) struct Redirect(AtomicPtr<u8>);

impl Redirect {
    /// `copy` must stay readable while the CPU code runs.
    pub(super) fn to(&self, original: *mut u8, copy: *mut u8) {
        if copy != original {
            self.0.store(copy, Ordering::Relaxed);
        }
    }

    #[inline]
    fn apply<S: ?Sized>(&self, mut storage: *mut S) -> *mut S {
        let copy = self.0.load(Ordering::Relaxed);
        if !copy.is_null() {
            // SAFETY: a pointer has room for an address. The assertion shows that it was the address.
            unsafe { (&raw mut storage).cast::<*mut u8>().write(copy) };
            assert_eq!(storage.addr(), copy.addr());
        }
        storage
    }
}

/// A place that the kernel may write.
pub struct CapturedMut<'a, S: ?Sized> {
    captured: Captured<'a, S>,
    borrow: PhantomData<&'a mut S>,
}

/// A capture with its type erased, or a leaf of one.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(super) span: ByteSpan,
    pub(super) geometry: Geometry,
    pub(super) writable: bool,
    pub(super) is_reference: bool,
    pub(super) shape: fn() -> acc_kernels::typed::Shape,
    pub(super) structure: fn() -> Structure,
    pub(super) root: Root,
    /// The span is this column's dense copy.
    pub(super) column: Option<&'a Column<'a>>,
    /// Set if the capture is the span itself, and not something that points at it.
    pub(super) redirect: Option<&'a Redirect>,
    pub(super) home: Home<'a>,
    pub(super) owner: Option<&'a Mirror>,
}

/// What naming a place does, noted before the place is reborrowed.
pub struct Naming {
    is_reference: bool,
}

impl Naming {
    /// Looks at the type of `place`.
    /// It asks for no trait, or a type that kernels cannot use would be reported twice.
    pub fn of<P: ?Sized>(_place: &P) -> Self {
        Self {
            is_reference: std::any::type_name::<P>().starts_with('&'),
        }
    }

    /// Captures the place for reading.
    pub fn capture<S: ?Sized>(self, reached: Reached<'_, S>) -> Captured<'_, S> {
        Captured {
            reached,
            is_reference: self.is_reference,
            redirect: Redirect::default(),
            borrow: PhantomData,
        }
    }

    /// Captures the place for writing.
    pub fn capture_mut<S: ?Sized>(self, reached: Reached<'_, S>) -> CapturedMut<'_, S> {
        CapturedMut {
            captured: self.capture(reached),
            borrow: PhantomData,
        }
    }
}

impl<'a, S: ?Sized> Captured<'a, S> {
    /// The storage. Its contents are fresh only while the launch runs the CPU code.
    pub fn get(&self) -> &'a S {
        // SAFETY: the storage is borrowed for `'a`.
        unsafe { &*self.redirect.apply(self.reached.storage) }
    }

    /// What the launch needs of it.
    #[inline]
    pub fn input<'b>(&'b self, home: Home<'b>) -> Input<'b> {
        let (mut span, mut geometry) = (self.reached.span, (self.reached.geometry)(self.get()));
        if !span.dense {
            home.widen(&mut span, &mut geometry);
        }
        Input {
            span,
            redirect: (self.reached.storage.addr() == span.address.addr())
                .then_some(&self.redirect),
            geometry,
            structure: self.reached.structure,
            root: self.reached.root(&geometry),
            column: None,
            writable: self.reached.writable,
            is_reference: self.is_reference,
            shape: self.reached.shape,
            home,
            owner: Mirror::of(self.reached.owner),
        }
    }
}

impl<S: ?Sized> CapturedMut<'_, S> {
    /// The storage, which is borrowed mutably for as long as `self` lives. Its contents are fresh
    /// only while the launch runs the CPU code.
    pub(crate) fn as_ptr(&self) -> *mut S {
        self.captured.reached.storage
    }

    /// What the launch needs of it.
    #[inline]
    pub fn input<'b>(&'b self, home: Home<'b>) -> Input<'b> {
        self.captured.input(home)
    }
}

/// The storage of a capture that is only read.
#[inline]
pub fn shared<S: ?Sized>(holder: &Captured<'_, S>) -> *const S {
    holder.get()
}

/// The storage of a capture that may be written.
#[inline]
pub fn unique<S: ?Sized>(holder: &CapturedMut<'_, S>) -> *mut S {
    holder.as_ptr()
}
