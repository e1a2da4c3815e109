//! Questions about the type of a place that may not be borrowed. The main one is whether a struct's
//! `Deref` gives it fields that are not its own, and so gives an array two names.
//!
//! Generated code calls `has_other_fields` on six references to a [`Probe`]. Method lookup peels
//! them off one by one, so the first trait below whose bounds hold answers.

use super::host_data::Elements;
use std::marker::PhantomData;
use std::ops::Deref;

/// The type of a place.
pub struct Probe<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Probe<T> {
    /// A probe whose type [`Self::of`] settles.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Never runs.
    pub fn of(&self, _place: *const T) {}

    /// Whether the place is a `String`, which no kernel uses.
    pub fn is_text(&self) -> bool {
        typeid::of::<T>() == typeid::of::<String>()
    }

    /// Whether the place is a reference.
    pub fn is_reference(&self) -> bool {
        std::any::type_name::<T>().starts_with('&')
    }

    /// Whether dropping the place frees memory or runs code.
    pub fn needs_drop(&self) -> bool {
        std::mem::needs_drop::<T>()
    }
}

macro_rules! answer {
    ($name:ident: $answer:literal if $bound:path, for $($probe:ty),*) => {
        /// One step of the lookup.
        pub trait $name {
            /// The answer.
            fn has_other_fields(&self) -> bool {
                $answer
            }
        }
        $(impl<T: $bound + ?Sized> $name for $probe {})*
    };
}

/// Holds for every type.
pub trait Anything {}

impl<T: ?Sized> Anything for T {}

answer!(PointsAtWrappedArray: false if Deref<Target: Elements>,
    for &&&&&Probe<&T>, &&&&&Probe<&mut T>, &&&&&Probe<Box<T>>);
answer!(PointsAtWrapper: true if Deref, for &&&&Probe<&T>, &&&&Probe<&mut T>, &&&&Probe<Box<T>>);
answer!(PointsAtStruct: false if Anything, for &&&Probe<&T>, &&&Probe<&mut T>, &&&Probe<Box<T>>);
answer!(WrapsArray: false if Deref<Target: Elements>, for &&Probe<T>);
answer!(Wraps: true if Deref, for &Probe<T>);
answer!(IsStruct: false if Anything, for Probe<T>);
