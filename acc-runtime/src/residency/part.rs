//! The ranges that clauses name, and the indices whose meaning is the library's.

use super::ranges::Addresses;
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// What a clause names of an array.
#[derive(Clone, Debug)]
pub enum Part {
    /// All of it.
    Whole,
    /// `a[lo..hi]`; without an end it runs to the array's.
    Elements(usize, Option<usize>),
}

/// What may stand in the brackets of a clause's place.
#[diagnostic::on_unimplemented(
    message = "a clause takes a range of `usize`, not `{Self}`",
    label = "not a range of elements",
    note = "name the whole array, or a range as in `a[lo..hi]`"
)]
pub trait ClauseRange: RangeBounds<usize> {}

#[diagnostic::do_not_recommend]
impl<R: RangeBounds<usize>> ClauseRange for R {}

impl Part {
    /// What a clause's `range` names.
    pub fn of_range(range: &impl ClauseRange) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => Some(last.saturating_add(1)),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => None,
        };
        Self::Elements(start, end)
    }

    /// Its addresses in `array`, or `None` if it is out of bounds.
    pub(super) fn within(&self, array: &Addresses, stride: usize) -> Option<Addresses> {
        let Self::Elements(start, end) = *self else {
            return Some(array.clone());
        };
        let count = array.len() / stride;
        let end = end.unwrap_or(count);
        (start <= end && end <= count)
            .then(|| array.start + start * stride..array.start + end * stride)
    }
}

/// Whether `T` is one of the types listed. Hooks see values of every type, so no trait can say.
macro_rules! is_one_of {
    ($t:ty: $($listed:ty),*) => {
        false $(|| typeid::of::<$t>() == typeid::of::<$listed>())*
    };
}

pub(super) use is_one_of;

#[inline]
pub(super) fn is_range<I>() -> bool {
    is_one_of!(I: Range<usize>, RangeFrom<usize>, RangeFull, RangeInclusive<usize>, RangeTo<usize>,
        RangeToInclusive<usize>)
}

/// Whether indexing an array by an `I` runs only the library's code, which reads no element. Nobody
/// else may implement `Index` for these.
#[inline]
pub(crate) fn is_library_index<I>() -> bool {
    is_range::<I>()
        || is_one_of!(I: usize, [usize; 1], [usize; 2], [usize; 3], [usize; 4], [usize; 5],
            [usize; 6], (usize, usize), (usize, usize, usize), (usize, usize, usize, usize))
}

/// Lets a hook index as the user's code is about to.
///
/// # Panics
/// If the index is not one of the library's.
#[inline]
pub fn copy_of_index<I>(index: &I) -> I {
    assert!(is_library_index::<I>());
    // SAFETY: each of those types is made of integers alone.
    unsafe { std::ptr::read(index) }
}
