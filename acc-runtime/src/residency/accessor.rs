//! What the marker of an accessor answers: see `accessors` in the macros' host pass.

use super::part::is_one_of;
use super::ranges;
use super::referent::{Absent, Contents, Family, Referent, addresses_of};
use std::marker::PhantomData;

/// Whether a method reads no array. The parameters are the three forms of its receiver.
pub struct Accessor<Shared, Exclusive, Owned>(bool, PhantomData<(Shared, Exclusive, Owned)>);

impl<Shared, Exclusive, Owned> Accessor<Shared, Exclusive, Owned> {
    /// The answer, if the method is the one that was marked.
    #[inline]
    pub fn new(reads_no_array: bool) -> Self {
        Self(reads_no_array, PhantomData)
    }

    /// Rules out a namesake that lookup would come to first. Neither call runs.
    #[inline]
    pub fn unless_hidden<E, O>(
        self,
        _: impl FnOnce(Exclusive) -> E,
        _: impl FnOnce(Owned) -> O,
    ) -> Self {
        Self::new(self.0 && is_one_of!(E: Absent) && is_one_of!(O: Absent))
    }

    /// The answer.
    #[inline]
    pub fn holds(self) -> bool {
        self.0
    }

    /// The answer for the target of a `Deref`, unless the receiver has the method itself.
    #[inline]
    pub fn unless_own<S>(self, _: impl FnOnce(Shared) -> S) -> bool {
        self.0 && is_one_of!(S: Absent)
    }
}

impl Referent {
    /// Whether it is an array of one of these families.
    #[inline]
    pub fn is_among(&self, families: &[Family]) -> bool {
        self.family().is_some_and(|it| families.contains(&it))
    }

    /// Whether it is an array whose `len` is the library's, or leads to the slice's.
    #[inline]
    pub fn has_own_length(&self) -> bool {
        self.is_among(&[Family::Vec, Family::Slice, Family::Strided])
    }

    /// Whether all that it leads to lies in the bytes of `owner`.
    #[inline]
    pub fn is_plain_field_of<T>(&self, owner: &T) -> bool {
        self.contents == Contents::Plain && ranges::covers(&addresses_of(owner), &self.bytes().hull)
    }
}
