//! The part of an array that an index or a clause names.

use super::ranges::Addresses;
use crate::reflect::Geometry;
use acc_kernels::typed::{Shape, Ty};
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// What kind of value has a device copy.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// A scalar or a struct, whose methods and indexing are the user's.
    #[default]
    Value,
    /// A fixed array.
    Fixed,
    /// A slice, or what holds one on the heap.
    Slice,
    /// An `ndarray`.
    Strided,
}

impl Layout {
    pub(super) fn of(shape: &Shape) -> Self {
        match shape {
            Shape::Slice(_) => Self::Slice,
            Shape::Value(Ty::Array(..)) => Self::Fixed,
            Shape::Strided { .. } => Self::Strided,
            _ => Self::Value,
        }
    }

    /// Whether `a[i]` and `a[lo..hi]` count elements from the start.
    pub(super) fn has_ranges(self) -> bool {
        matches!(self, Self::Fixed | Self::Slice)
    }
}

/// Elements of an array.
#[derive(Clone, Debug)]
pub enum Part {
    /// The array itself, which its user may also move or resize.
    Whole,
    /// `a[i]`.
    Element(usize),
    /// `a[[j, i]]` or `a[(j, i)]`.
    At(Coordinates),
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

/// The index of an element of an `ndarray` with two or three axes.
#[derive(Clone, Debug)]
pub enum Coordinates {
    /// Of two.
    Plane([usize; 2]),
    /// Of three.
    Space([usize; 3]),
}

impl Coordinates {
    #[inline]
    fn of_index<I>(index: &I) -> Option<Self> {
        (downcast(index).copied().map(Self::Plane))
            .or_else(|| downcast(index).copied().map(Self::Space))
            .or_else(|| downcast(index).map(|&(j, i)| Self::Plane([j, i])))
            .or_else(|| downcast(index).map(|&(k, j, i)| Self::Space([k, j, i])))
    }

    /// The element's addresses in a dense `array`, or `None` if it is out of bounds.
    pub(super) fn within(&self, array: &Addresses, axes: &Geometry) -> Option<Addresses> {
        let index: &[usize] = match self {
            Self::Plane(index) => index,
            Self::Space(index) => index,
        };
        let extents = &axes.extents[..axes.rank];
        if index.len() != axes.rank || index.iter().zip(extents).any(|(at, end)| at >= end) {
            return None;
        }
        let steps = index.iter().zip(axes.strides);
        let offset = steps.map(|(&at, stride)| at as isize * stride).sum();
        let size = array.len() / extents.iter().product::<usize>();
        let start = array.start + axes.origin.checked_add_signed(offset)? * size;
        Some(start..start + size)
    }
}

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

    /// Every element, but not the array itself.
    pub(crate) const ALL: Self = Self::Elements(0, None);

    /// What `a[index]` names, if the index is a `usize`, a range or coordinates. Hooks see indices of every
    /// type, so this cannot be a trait.
    #[inline]
    pub(crate) fn of_index<I>(index: &I) -> Option<Self> {
        macro_rules! ranges {
            ($($range:ty),*) => {
                None$(.or_else(|| downcast::<I, $range>(index).map(Self::of_range)))*
            };
        }
        if let Some(&index) = downcast::<I, usize>(index) {
            return Some(Self::Element(index));
        }
        ranges!(
            Range<usize>,
            RangeFrom<usize>,
            RangeFull,
            RangeInclusive<usize>,
            RangeTo<usize>,
            RangeToInclusive<usize>
        )
        .or_else(|| Coordinates::of_index(index).map(Self::At))
    }

    /// Its addresses in `array`, or `None` if it is out of bounds.
    pub(crate) fn within(&self, array: &Addresses, stride: usize) -> Option<Addresses> {
        let count = array.len() / stride;
        let (start, end) = match *self {
            Self::Whole | Self::At(_) => (0, count),
            Self::Element(index) => (index, index.checked_add(1)?),
            Self::Elements(start, end) => (start, end.unwrap_or(count)),
        };
        (start <= end && end <= count)
            .then(|| array.start + start * stride..array.start + end * stride)
    }
}

/// `T` has no lifetime parameter.
#[inline]
fn downcast<I, T: 'static>(value: &I) -> Option<&T> {
    // SAFETY: the types differ in lifetimes at most, and the `T`s used above have none.
    (typeid::of::<I>() == typeid::of::<T>()).then(|| unsafe { &*std::ptr::from_ref(value).cast() })
}
