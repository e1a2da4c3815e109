//! Confirms what the macros have taken a spelling to mean.

use crate::typing::Slot;

/// A container whose `get_unchecked` or `uget` selects what its `[]` does.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot tell that unchecked access to `{Self}` means indexing",
    label = "not a slice, an array, a `Vec` or an `ndarray`",
    note = "index with `[]`: acc removes the checks that it can prove"
)]
pub trait Unchecked {}

impl<T> Unchecked for [T] {}
impl<T> Unchecked for Vec<T> {}
impl<T, const N: usize> Unchecked for [T; N] {}
#[cfg(feature = "ndarray")]
impl<A, D> Unchecked for ndarray::ArrayRef<A, D> {}
#[cfg(feature = "ndarray")]
impl<S: ndarray::RawData<Elem = A>, D, A> Unchecked for ndarray::ArrayBase<S, D, A> {}
#[cfg(feature = "nalgebra")]
impl<T, R, C, S> Unchecked for nalgebra::Matrix<T, R, C, S> {}

/// Requires the receiver of `get_unchecked` or `uget` to be a library's.
pub fn is_unchecked<T: Unchecked + ?Sized>(_: Slot<T>) {}

/// What `ndarray::s!` gives.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this `s!`",
    note = "kernels know only the `s!` of `ndarray`, with the feature `ndarray` of acc"
)]
pub trait SliceInfo {}

#[cfg(feature = "ndarray")]
impl<T, In: ndarray::Dimension, Out: ndarray::Dimension> SliceInfo
    for ndarray::SliceInfo<T, In, Out>
{
}

/// Requires an `s!` to be that of `ndarray`.
pub fn is_slice_info<T: SliceInfo + ?Sized>(_: Slot<T>) {}

/// Keeps an `unsafe` block from counting as unused once its accesses are checked.
///
/// # Safety
/// It does nothing.
#[inline(always)]
pub unsafe fn was_unchecked() {}
