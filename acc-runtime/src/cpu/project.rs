//! Indexing on raw pointers, so that threads which share an array make no overlapping references.

use crate::global::GlobalWriteGuard;
use crate::managed::Managed;
use crate::typing::Postfix;
use std::any::Any;
use std::mem::transmute_copy;
use std::ops::{
    Deref, DerefMut, Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo,
    RangeToInclusive,
};
use std::ptr;
use std::slice::SliceIndex;

/// `Index`, without a reference to the container's elements.
#[diagnostic::on_unimplemented(message = "a kernel cannot index `{Self}` by `{I}`")]
pub trait Project<I> {
    /// What the index selects.
    type Output: ?Sized;

    /// The address of `this[index]`. If `check` finds it out of bounds, the panic names `name`.
    ///
    /// # Safety
    /// `this` is valid, and the index is in bounds unless `check` is set.
    #[track_caller]
    unsafe fn project(this: *mut Self, index: I, check: bool, name: &str) -> *mut Self::Output;
}

/// `IndexMut`, likewise.
#[diagnostic::on_unimplemented(message = "a kernel cannot index `{Self}` by `{I}`")]
pub trait ProjectMut<I>: Project<I> {
    /// The address of `this[index]`, which is about to be written.
    ///
    /// # Safety
    /// As for [`Project::project`].
    #[inline(always)]
    #[track_caller]
    unsafe fn project_mut(this: *mut Self, index: I, check: bool, name: &str) -> *mut Self::Output {
        // SAFETY: the caller's promise.
        unsafe { Self::project(this, index, check, name) }
    }
}

/// A container that has [`Project`] for its indices, and is no `Run`.
pub trait Strided {}

#[cfg(feature = "ndarray")]
impl<A, S: ndarray::RawData<Elem = A>, D> Strided for ndarray::ArrayBase<S, D, A> {}
#[cfg(feature = "ndarray")]
impl<A, D> Strided for ndarray::ArrayRef<A, D> {}

/// Indexes any other type by its own `Index`, which method lookup finds through `Deref` as well.
pub trait At<I>: Index<I> {
    /// The address of `self[index]`.
    #[inline(always)]
    #[track_caller]
    fn __acc_at(&self, index: I, _check: bool, _name: &str) -> *mut Postfix<Self::Output> {
        ptr::from_ref(&self[index]).cast_mut() as *mut Postfix<Self::Output>
    }
}

impl<S: Index<I> + ?Sized, I> At<I> for S {}

/// The same for `IndexMut`.
pub trait AtMut<I>: IndexMut<I> {
    /// The address of `self[index]`, which is about to be written.
    #[inline(always)]
    #[track_caller]
    fn __acc_at_mut(&mut self, index: I, _check: bool, _name: &str) -> *mut Postfix<Self::Output> {
        &raw mut self[index] as *mut Postfix<Self::Output>
    }
}

impl<S: IndexMut<I> + ?Sized, I> AtMut<I> for S {}

/// A container whose elements lie side by side.
pub trait Run {
    type Element;

    /// # Safety
    /// `this` is valid.
    unsafe fn elements(this: *mut Self) -> *mut [Self::Element];
}

impl<T> Run for [T] {
    type Element = T;

    #[inline(always)]
    unsafe fn elements(this: *mut Self) -> *mut [T] {
        this
    }
}

impl<T, const N: usize> Run for [T; N] {
    type Element = T;

    #[inline(always)]
    unsafe fn elements(this: *mut Self) -> *mut [T] {
        this
    }
}

impl<T> Run for Vec<T> {
    type Element = T;

    #[inline(always)]
    unsafe fn elements(this: *mut Self) -> *mut [T] {
        // SAFETY: this borrows the header alone, and `as_ptr` makes no reference to the elements.
        let header = unsafe { &*this };
        ptr::slice_from_raw_parts_mut(header.as_ptr().cast_mut(), header.len())
    }
}

/// A pointer inside a capture leads on to its elements with no reference to them.
macro_rules! pointers_to_runs {
    ($($pointer:ty => |$this:ident| $target:expr),*) => {$(
        impl<R: Run + ?Sized> Run for $pointer {
            type Element = R::Element;

            #[inline(always)]
            unsafe fn elements($this: *mut Self) -> *mut [R::Element] {
                // SAFETY: the pointer is valid, and so is its target.
                unsafe { R::elements($target) }
            }
        }
    )*};
}

pointers_to_runs!(
    &R => |this| *this.cast::<*mut R>(),
    &mut R => |this| *this.cast::<*mut R>(),
    Box<R> => |this| &raw mut **this
);

impl<R: Run> Run for Managed<R> {
    type Element = R::Element;

    #[inline(always)]
    unsafe fn elements(this: *mut Self) -> *mut [R::Element] {
        // SAFETY: it is valid, and the launch has made its elements current.
        unsafe { R::elements((*this).parts().0) }
    }
}

/// `&raw mut elements[index]`. It asks no more of `I` than a slice does, so a wrong index fails just
/// as in the user's own code, and rustc reports that once.
///
/// # Safety
/// As for [`Project::project`].
#[inline(always)]
#[track_caller]
unsafe fn select<T, I: SliceIndex<[T]> + 'static>(
    elements: *mut [T],
    index: I,
    check: bool,
    name: &str,
) -> *mut I::Output {
    let (first, len) = (elements as *mut T, elements.len());
    // SAFETY: `SliceIndex` is sealed: a `usize` selects a `T`, and anything else a `[T]`. Each
    // offset is in bounds, by the check or by the caller's promise.
    unsafe {
        if const { size_of::<*mut I::Output>() == size_of::<usize>() } {
            // Casts, since each call here would be one for every index in an unoptimised build.
            let position = *(&raw const index as *const usize);
            if check && position >= len {
                index_out_of_bounds(name, position, len);
            }
            let element = first.add(position);
            return *(&raw const element as *const *mut I::Output);
        }
        let Some(range) = as_range(&index, len) else {
            return &raw mut (&mut *elements)[index];
        };
        if check && (range.start > range.end || range.end > len) {
            range_out_of_bounds(name, range, len);
        }
        let first = first.add(range.start);
        transmute_copy(&ptr::slice_from_raw_parts_mut(
            first,
            range.end - range.start,
        ))
    }
}

/// What `index` covers of `len` elements, if it is a range that has a syntax.
#[inline(always)]
fn as_range(index: &dyn Any, len: usize) -> Option<Range<usize>> {
    if let Some(range) = index.downcast_ref::<Range<usize>>() {
        Some(range.clone())
    } else if let Some(range) = index.downcast_ref::<RangeInclusive<usize>>() {
        Some(*range.start()..range.end().saturating_add(1))
    } else if let Some(range) = index.downcast_ref::<RangeFrom<usize>>() {
        Some(range.start..len)
    } else if let Some(range) = index.downcast_ref::<RangeTo<usize>>() {
        Some(0..range.end)
    } else if let Some(range) = index.downcast_ref::<RangeToInclusive<usize>>() {
        Some(0..range.end.saturating_add(1))
    } else {
        index.is::<RangeFull>().then_some(0..len)
    }
}

macro_rules! runs {
    ($([$($generics:tt)*] $run:ty),*) => {$(
        impl<I: SliceIndex<[T]> + 'static, $($generics)*> Project<I> for $run {
            type Output = I::Output;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: I, check: bool, name: &str) -> *mut I::Output {
                // SAFETY: the caller's promise.
                unsafe { select(Self::elements(this), index, check, name) }
            }
        }
    )*};
}

runs!([T] [T], [T] Vec<T>, [T, const N: usize] [T; N]);

#[cold]
#[inline(never)]
#[track_caller]
fn index_out_of_bounds(name: &str, index: usize, len: usize) -> ! {
    panic!("index out of bounds: the len of `{name}` is {len} but the index is {index}")
}

#[cold]
#[inline(never)]
#[track_caller]
fn range_out_of_bounds(name: &str, range: Range<usize>, len: usize) -> ! {
    panic!("range out of bounds: the len of `{name}` is {len} but the range is {range:?}")
}

/// Declares a pointer that the body indexes. Method resolution finds the `at` for slices if it
/// applies, then the one for a [`Strided`] array, and else that of [`At`].
macro_rules! indexable {
    ($(#[$doc:meta])* $name:ident, $fallback:ident, $pointer:tt) => {
        $(#[$doc])*
        pub struct $name<S: ?Sized>($fallback<S>);

        pub struct $fallback<S: ?Sized>(*mut S);

        impl<S: ?Sized> $name<S> {
            /// # Safety
            /// The body may index `base`.
            #[inline(always)]
            pub unsafe fn new(base: *$pointer S) -> Self {
                Self($fallback(base as *mut S))
            }
        }

        impl<S: Run + ?Sized> $name<S> {
            /// # Safety
            /// As for [`Project::project`].
            #[inline(always)]
            #[track_caller]
            pub unsafe fn __acc_at<I, O: ?Sized>(&self, index: I, check: bool, name: &str) -> *$pointer Postfix<O>
            where
                I: SliceIndex<[S::Element], Output = O> + 'static,
            {
                // SAFETY: the caller's promise.
                unsafe { select(S::elements(self.0.0), index, check, name) as *mut Postfix<O> }
            }
        }

        impl<S: ?Sized> Deref for $name<S> {
            type Target = $fallback<S>;

            #[inline(always)]
            fn deref(&self) -> &$fallback<S> {
                &self.0
            }
        }

        impl<S: ?Sized> DerefMut for $name<S> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $fallback<S> {
                &mut self.0
            }
        }

        impl<S: ?Sized> Deref for $fallback<S> {
            type Target = S;

            #[inline(always)]
            fn deref(&self) -> &S {
                // SAFETY: `new` was promised this borrow.
                unsafe { &*self.0 }
            }
        }

        impl<S: Strided + ?Sized> $fallback<S> {
            /// # Safety
            /// As for [`Project::project`].
            #[inline(always)]
            #[track_caller]
            pub unsafe fn __acc_at<I, O: ?Sized>(&self, index: I, check: bool, name: &str) -> *$pointer Postfix<O>
            where
                S: Project<I, Output = O>,
            {
                // SAFETY: the caller's promise.
                unsafe { S::project(self.0, index, check, name) as *mut Postfix<O> }
            }
        }
    };
}

indexable!(
    /// An array that the body indexes to read it.
    Reading, ReadingAny, const
);
indexable!(
    /// An array that the body indexes, and may write.
    Writing, WritingAny, mut
);

impl<S: Run + ?Sized> Writing<S> {
    /// # Safety
    /// As for [`Project::project`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn __acc_at_mut<I, O: ?Sized>(
        &self,
        index: I,
        check: bool,
        name: &str,
    ) -> *mut Postfix<O>
    where
        I: SliceIndex<[S::Element], Output = O> + 'static,
    {
        // SAFETY: the caller's promise.
        unsafe { self.__acc_at(index, check, name) }
    }
}

impl<S: ?Sized> DerefMut for WritingAny<S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut S {
        // SAFETY: `new` was promised this borrow.
        unsafe { &mut *self.0 }
    }
}

impl<S: Strided + ?Sized> WritingAny<S> {
    /// # Safety
    /// As for [`Project::project`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn __acc_at_mut<I, O: ?Sized>(
        &self,
        index: I,
        check: bool,
        name: &str,
    ) -> *mut Postfix<O>
    where
        S: ProjectMut<I, Output = O>,
    {
        // SAFETY: the caller's promise.
        unsafe { S::project_mut(self.0, index, check, name) as *mut Postfix<O> }
    }
}

/// The receiver of `len`, `is_empty` or `swap` on a written array, whose own methods would borrow
/// every element. Any other type gets its own methods, through `Deref`.
pub struct Whole<S: ?Sized> {
    storage: *mut S,
    name: &'static str,
}

impl<S: ?Sized> Whole<S> {
    /// # Safety
    /// The body may call the method on `storage`.
    #[inline(always)]
    pub unsafe fn new(storage: *mut S, name: &'static str) -> Self {
        Self { storage, name }
    }
}

impl<S: Run + ?Sized> Whole<S> {
    /// As for a slice.
    #[inline(always)]
    pub fn len(&self) -> usize {
        // SAFETY: `new` was promised valid storage.
        unsafe { S::elements(self.storage) }.len()
    }

    /// As for a slice.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// As for a slice.
    #[inline(always)]
    #[track_caller]
    pub fn swap(&self, first: usize, second: usize) {
        // SAFETY: `new` was promised these two elements, and both indices are checked.
        unsafe {
            let elements = S::elements(self.storage);
            ptr::swap(
                select(elements, first, true, self.name),
                select(elements, second, true, self.name),
            );
        }
    }
}

impl<S: ?Sized> Deref for Whole<S> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        // SAFETY: `new` was promised this borrow.
        unsafe { &*self.storage }
    }
}

impl<S: ?Sized> DerefMut for Whole<S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut S {
        // SAFETY: `new` was promised this borrow.
        unsafe { &mut *self.storage }
    }
}

// The threads of a kernel hold write guards at once, so indexing must not borrow all the elements.
impl<T: Project<I>, I> Index<I> for GlobalWriteGuard<'_, T> {
    type Output = T::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &T::Output {
        // SAFETY: as for `deref`, and the index is checked.
        unsafe { &*T::project(self.as_ptr(), index, true, "the global") }
    }
}

impl<T: Project<I>, I> IndexMut<I> for GlobalWriteGuard<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T::Output {
        // SAFETY: as for `deref_mut`, and the index is checked.
        unsafe { &mut *T::project(self.as_ptr(), index, true, "the global") }
    }
}
