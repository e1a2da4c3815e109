//! Indexing on raw pointers, so that threads which share an array make no overlapping references.

use std::ops::{
    Bound, Deref, DerefMut, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo,
    RangeToInclusive,
};
use std::ptr;
use std::slice::SliceIndex;

/// `Index`, without a reference to the container's elements.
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

/// [`Project::project`] for reading.
///
/// # Safety
/// As there.
#[inline(always)]
#[track_caller]
pub unsafe fn at<S: Project<I> + ?Sized, I>(
    base: *const S,
    index: I,
    check: bool,
    name: &str,
) -> *const S::Output {
    // SAFETY: the caller's promise.
    unsafe { S::project(base.cast_mut(), index, check, name) }
}

/// [`Project::project`] for writing.
///
/// # Safety
/// As there.
#[inline(always)]
#[track_caller]
pub unsafe fn at_mut<S: Project<I> + ?Sized, I>(
    base: *mut S,
    index: I,
    check: bool,
    name: &str,
) -> *mut S::Output {
    // SAFETY: the caller's promise.
    unsafe { S::project(base, index, check, name) }
}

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

/// An index or a range.
pub trait Subscript<T>: SliceIndex<[T]> {
    /// # Safety
    /// As for [`Project::project`].
    #[track_caller]
    unsafe fn select(self, elements: *mut [T], check: bool, name: &str) -> *mut Self::Output;
}

impl<T> Subscript<T> for usize {
    #[inline(always)]
    unsafe fn select(self, elements: *mut [T], check: bool, name: &str) -> *mut T {
        if check && self >= elements.len() {
            index_out_of_bounds(name, self, elements.len());
        }
        // SAFETY: it is in bounds.
        unsafe { elements.cast::<T>().add(self) }
    }
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl<T> Subscript<T> for $range {
            #[inline(always)]
            unsafe fn select(self, elements: *mut [T], check: bool, name: &str) -> *mut [T] {
                let start = match self.start_bound() {
                    Bound::Included(&start) => start,
                    _ => 0,
                };
                let end = match self.end_bound() {
                    Bound::Included(&last) => usize::saturating_add(last, 1),
                    Bound::Excluded(&end) => end,
                    Bound::Unbounded => elements.len(),
                };
                if check && (start > end || end > elements.len()) {
                    range_out_of_bounds(name, start..end, elements.len());
                }
                // SAFETY: it is in bounds.
                let first = unsafe { elements.cast::<T>().add(start) };
                ptr::slice_from_raw_parts_mut(first, end - start)
            }
        }
    )*};
}

ranges!(Range<usize>, RangeInclusive<usize>, RangeFrom<usize>);
ranges!(RangeTo<usize>, RangeToInclusive<usize>, RangeFull);

macro_rules! runs {
    ($([$($generics:tt)*] $run:ty),*) => {$(
        // `SliceIndex` stands first so that a wrong index fails as in the user's own code, which
        // rustc then reports once.
        impl<I: SliceIndex<[T]> + Subscript<T>, $($generics)*> Project<I> for $run {
            type Output = I::Output;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: I, check: bool, name: &str) -> *mut I::Output {
                // SAFETY: the caller's promise.
                unsafe { index.select(Self::elements(this), check, name) }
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
                first.select(elements, true, self.name),
                second.select(elements, true, self.name),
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
