//! What generated code can tell of a value whose type it does not know.

use super::callees::without_pointers;
use super::ranges::Addresses;
use std::any::type_name;

/// How the `type_name` of every `Managed` starts.
const MANAGED: &str = "acc_runtime::managed::Managed<";

/// What a reference points at.
#[derive(Clone, Copy)]
pub struct Referent {
    address: usize,
    /// Unknown for a place that is passed as it is, which may or may not hold a reference.
    pub(super) bytes: Option<usize>,
    pub(super) type_name: &'static str,
    pub(super) mutable: bool,
    pub(super) is_view: bool,
}

impl Referent {
    /// What a shared reference points at.
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self {
            bytes: Some(size_of_val(value)),
            ..Self::at(value)
        }
    }

    /// What a mutable reference points at. Exposing it tells the optimiser that a hook may write it.
    #[inline]
    pub fn of_mut<T: ?Sized>(value: &mut T) -> Self {
        Self {
            bytes: Some(size_of_val(value)),
            mutable: true,
            ..Self::at(std::ptr::from_mut(value))
        }
    }

    /// The `len` elements of an `ndarray` view whose first is at `first`.
    #[inline]
    pub fn of_view<T>(first: *const T, len: usize) -> Self {
        Self {
            bytes: Some(len.saturating_mul(size_of::<T>())),
            is_view: true,
            ..Self::at(first)
        }
    }

    /// A place that need not be aligned.
    #[inline]
    pub fn at<T: ?Sized>(place: *const T) -> Self {
        Self {
            address: place.expose_provenance(),
            bytes: None,
            type_name: type_name::<T>(),
            mutable: false,
            is_view: false,
        }
    }

    pub(super) fn addresses(self) -> Addresses {
        self.address..self.address.saturating_add(self.bytes.unwrap_or(0))
    }

    #[inline]
    pub(super) fn pointee(self) -> &'static str {
        without_pointers(self.type_name)
    }

    #[inline]
    pub(super) fn is_managed(self) -> bool {
        self.pointee().starts_with(MANAGED)
    }
}
