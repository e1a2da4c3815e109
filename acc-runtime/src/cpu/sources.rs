//! Where a loop's header starts: ranges and slices.

use super::Header;
use crate::typing::Derived;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeFrom, RangeInclusive};
use std::ptr;

/// `IntoIterator` for the header of a parallel loop.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot iterate over `{Self}`",
    label = "its items cannot be dealt out",
    note = "write an integer range, or `iter`, `iter_mut`, `chunks` or `windows` of an array"
)]
pub trait IntoHeader {
    /// The result.
    type Header;

    /// Converts it.
    fn into_header(self) -> Self::Header;
}

#[diagnostic::do_not_recommend]
impl<H: Header> IntoHeader for H {
    type Header = H;

    #[inline(always)]
    fn into_header(self) -> H {
        self
    }
}

/// An integer that a range counts.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot iterate over a range of `{Self}`",
    note = "write an integer range, and convert its items in the body"
)]
pub trait Counter: Copy + PartialOrd {
    /// `end - self`, which is not negative, or `usize::MAX` if it is larger.
    fn distance(self, end: Self) -> usize;

    fn advance(self, steps: usize) -> Self;
}

macro_rules! counters {
    ($($integer:ty)*) => {$(
        impl Counter for $integer {
            #[inline(always)]
            fn distance(self, end: Self) -> usize {
                usize::try_from(end.abs_diff(self)).unwrap_or(usize::MAX)
            }

            #[inline(always)]
            fn advance(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }
        }
    )*};
}

counters!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// A range with two ends.
pub struct Count<T> {
    start: T,
    trips: usize,
}

impl<T: Counter> Header for Count<T> {
    type Item = T;

    #[inline(always)]
    fn trips(&self) -> usize {
        self.trips
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> T {
        self.start.advance(position)
    }
}

impl<T: Counter> IntoHeader for Range<T> {
    type Header = Count<T>;

    #[inline(always)]
    fn into_header(self) -> Count<T> {
        let Self { start, end } = self;
        let trips = if start < end { start.distance(end) } else { 0 };
        Count { start, trips }
    }
}

impl<T: Counter> IntoHeader for RangeInclusive<T> {
    type Header = Count<T>;

    #[inline(always)]
    fn into_header(self) -> Count<T> {
        let start = *self.start();
        let trips = match self.is_empty() {
            true => 0,
            false => start.distance(*self.end()).saturating_add(1),
        };
        Count { start, trips }
    }
}

/// `start..`, which overflows as it does in a `for` loop.
pub struct Endless<T>(T);

impl<T: Counter> Header for Endless<T>
where
    RangeFrom<T>: Iterator<Item = T>,
{
    type Item = T;

    #[inline(always)]
    fn trips(&self) -> usize {
        usize::MAX
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> T {
        (self.0..).nth(position).unwrap_or(self.0)
    }
}

impl<T> IntoHeader for RangeFrom<T> {
    type Header = Endless<T>;

    #[inline(always)]
    fn into_header(self) -> Endless<T> {
        Endless(self.start)
    }
}

/// A reference that a header makes from a raw pointer.
pub trait Lend {
    type Target: ?Sized;

    /// # Safety
    /// `target` may be borrowed in this way.
    unsafe fn lend(target: *mut Self::Target) -> Self;
}

impl<T: ?Sized> Lend for &T {
    type Target = T;

    #[inline(always)]
    unsafe fn lend(target: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { &*target }
    }
}

impl<T: ?Sized> Lend for &mut T {
    type Target = T;

    #[inline(always)]
    unsafe fn lend(target: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { &mut *target }
    }
}

/// The elements of a slice, each as the reference `R`.
pub struct Each<T, R> {
    elements: *mut [T],
    item: PhantomData<R>,
}

impl<T, R> Each<T, R> {
    #[inline(always)]
    fn new(elements: *const [T]) -> Self {
        Self {
            elements: elements.cast_mut(),
            item: PhantomData,
        }
    }
}

impl<T, R: Lend<Target = T>> Header for Each<T, R> {
    type Item = R;

    #[inline(always)]
    fn trips(&self) -> usize {
        self.elements.len()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> R {
        // SAFETY: the element is in bounds, and was borrowed as `R` needs.
        unsafe { R::lend(self.elements.cast::<T>().add(position)) }
    }
}

/// Runs of a slice's elements, each as the reference `R`. Only the last may be short.
pub struct Runs<T, R> {
    each: Each<T, R>,
    size: usize,
    step: usize,
    trips: usize,
    /// Every run has `size` elements.
    exact: bool,
}

impl<T, R> Runs<T, R> {
    #[inline(always)]
    #[track_caller]
    fn chunks(elements: *const [T], size: usize, exact: bool) -> Self {
        assert!(size != 0, "chunk size must be non-zero");
        let len = elements.len();
        Self {
            each: Each::new(elements),
            size,
            step: size,
            trips: if exact {
                len / size
            } else {
                len.div_ceil(size)
            },
            exact,
        }
    }
}

impl<T, R: Lend<Target = [T]>> Header for Runs<T, R> {
    type Item = R;

    #[inline(always)]
    fn trips(&self) -> usize {
        self.trips
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> R {
        let (elements, start) = (self.each.elements, position * self.step);
        let len = match self.exact {
            true => self.size,
            false => self.size.min(elements.len() - start),
        };
        // SAFETY: the run is in bounds, and was borrowed as `R` needs. Mutable runs are disjoint.
        unsafe {
            let first = elements.cast::<T>().add(start);
            R::lend(ptr::slice_from_raw_parts_mut(first, len))
        }
    }
}

/// Runs of a slice's elements, from its end.
pub struct FromEnd<'a, T>(std::slice::RChunks<'a, T>);

impl<'a, T> Header for FromEnd<'a, T> {
    type Item = &'a [T];

    #[inline(always)]
    fn trips(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> &'a [T] {
        self.0.clone().nth(position).unwrap_or_default()
    }
}

/// A slice's iterators, under names that auto-deref finds from any container.
#[allow(missing_docs, reason = "each mirrors the slice's method")]
pub trait Elements<T> {
    fn __acc_iter(&self) -> Each<T, &T>;
    fn __acc_iter_mut(&mut self) -> Each<T, &mut T>;
    #[track_caller]
    fn __acc_chunks(&self, size: usize) -> Runs<T, &[T]>;
    #[track_caller]
    fn __acc_chunks_mut(&mut self, size: usize) -> Runs<T, &mut [T]>;
    #[track_caller]
    fn __acc_chunks_exact(&self, size: usize) -> Runs<T, &[T]>;
    #[track_caller]
    fn __acc_chunks_exact_mut(&mut self, size: usize) -> Runs<T, &mut [T]>;
    #[track_caller]
    fn __acc_windows(&self, size: usize) -> Runs<T, &[T]>;
    #[track_caller]
    fn __acc_rchunks(&self, size: usize) -> FromEnd<'_, T>;
}

impl<T> Elements<T> for [T] {
    #[inline(always)]
    fn __acc_iter(&self) -> Each<T, &T> {
        Each::new(self)
    }

    #[inline(always)]
    fn __acc_iter_mut(&mut self) -> Each<T, &mut T> {
        Each::new(ptr::from_mut(self))
    }

    #[inline(always)]
    fn __acc_chunks(&self, size: usize) -> Runs<T, &[T]> {
        Runs::chunks(self, size, false)
    }

    #[inline(always)]
    fn __acc_chunks_mut(&mut self, size: usize) -> Runs<T, &mut [T]> {
        Runs::chunks(ptr::from_mut(self), size, false)
    }

    #[inline(always)]
    fn __acc_chunks_exact(&self, size: usize) -> Runs<T, &[T]> {
        Runs::chunks(self, size, true)
    }

    #[inline(always)]
    fn __acc_chunks_exact_mut(&mut self, size: usize) -> Runs<T, &mut [T]> {
        Runs::chunks(ptr::from_mut(self), size, true)
    }

    #[inline(always)]
    fn __acc_rchunks(&self, size: usize) -> FromEnd<'_, T> {
        FromEnd(self.rchunks(size))
    }

    #[inline(always)]
    fn __acc_windows(&self, size: usize) -> Runs<T, &[T]> {
        assert!(size != 0, "window size must be non-zero");
        Runs {
            each: Each::new(self),
            size,
            step: 1,
            trips: self.len().saturating_sub(size - 1),
            exact: true,
        }
    }
}

macro_rules! borrowed {
    ($([$($generics:tt)*] $run:ty),*) => {$(
        impl<'a, $($generics)*> IntoHeader for &'a $run {
            type Header = Each<T, &'a T>;

            #[inline(always)]
            fn into_header(self) -> Self::Header {
                self.__acc_iter()
            }
        }

        impl<'a, $($generics)*> IntoHeader for &'a mut $run {
            type Header = Each<T, &'a mut T>;

            #[inline(always)]
            fn into_header(self) -> Self::Header {
                self.__acc_iter_mut()
            }
        }
    )*};
}

borrowed!([T] [T], [T] Vec<T>, [T, const N: usize] [T; N]);

impl<'a, T> IntoHeader for std::slice::Iter<'a, T> {
    type Header = Each<T, &'a T>;

    #[inline(always)]
    fn into_header(self) -> Self::Header {
        self.as_slice().into_header()
    }
}

impl<'a, T> IntoHeader for std::slice::IterMut<'a, T> {
    type Header = Each<T, &'a mut T>;

    #[inline(always)]
    fn into_header(self) -> Self::Header {
        self.into_slice().into_header()
    }
}

/// `&x` or `&mut x` as a header. The user's own type has its `IntoIterator`, and any other leads
/// to an array.
pub struct Lent<R>(pub R);

#[allow(missing_docs, reason = "each stands before the array's method")]
impl<R: Derived + IntoIterator<IntoIter: IntoHeader>> Lent<R> {
    pub fn __acc_iter(self) -> <R::IntoIter as IntoHeader>::Header {
        self.0.into_iter().into_header()
    }

    pub fn __acc_iter_mut(self) -> <R::IntoIter as IntoHeader>::Header {
        self.0.into_iter().into_header()
    }
}

impl<R> Deref for Lent<R> {
    type Target = R;

    #[inline(always)]
    fn deref(&self) -> &R {
        &self.0
    }
}

impl<R> DerefMut for Lent<R> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut R {
        &mut self.0
    }
}

/// An array or `Vec` that the loop takes by value.
pub struct Owned<C, T>(C, PhantomData<T>);

impl<C: AsRef<[T]>, T: Clone> Header for Owned<C, T> {
    type Item = T;

    #[inline(always)]
    fn trips(&self) -> usize {
        self.0.as_ref().len()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> T {
        super::view::copy_of(&self.0.as_ref()[position])
    }
}

impl<T, const N: usize> IntoHeader for [T; N] {
    type Header = Owned<Self, T>;

    #[inline(always)]
    fn into_header(self) -> Self::Header {
        Owned(self, PhantomData)
    }
}

impl<T> IntoHeader for Vec<T> {
    type Header = Owned<Self, T>;

    #[inline(always)]
    fn into_header(self) -> Self::Header {
        Owned(self, PhantomData)
    }
}
