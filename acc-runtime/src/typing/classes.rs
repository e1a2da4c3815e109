//! The classes of type that the ladders tell apart.

use super::method::Has;
use super::registry::without_references;
use super::seen;
use acc_kernels::typed::Ty;
use std::any::type_name;
use std::cmp::Ordering;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

/// A user's type that has a derive, or a reference to one.
pub trait Derived {}

impl<T: Derived> Derived for &T {}
impl<T: Derived> Derived for &mut T {}

/// Types whose operators among each other are all the library's.
pub trait Builtin {}

impl<T: Builtin + ?Sized> Builtin for &T {}
impl Builtin for () {}
#[cfg(feature = "num-complex")]
impl<T: Builtin> Builtin for num_complex::Complex<T> {}

/// A type of the library that has inherent methods.
pub trait Classified {}

/// The type has an inherent method of the name `N`, with the rivals of `Mode`.
pub trait Owns<N, Mode> {}

macro_rules! classes {
    ($($(#[$only:meta])? $class:ident: $([$($generics:tt)*] $type:ty),*;)*) => {$(
        #[doc = concat!("The class of `", stringify!($($type),*), "`.")]
        pub struct $class;

        $(#[$only])?
        const _: () = {
            $(
                impl<$($generics)*> Classified for $type {}
                impl<Name: Has<$class, Mode = Mode>, Mode, $($generics)*> Owns<Name, Mode> for $type {}
            )*
        };
    )*};
}

macro_rules! numbers {
    ($($class:ident: $($type:ty),*;)*) => {
        classes!($($class: $([] $type),*;)*);
        $($(impl Builtin for $type {})*)*
    };
}

numbers! {
    Floats: f32, f64;
    Signed: i8, i16, i32, i64, i128, isize;
    Unsigned: u16, u32, u64, u128, usize, bool, Ordering;
    Characters: u8, char;
}

classes! {
    Slices: [T] [T];
    Arrays: [T, const N: usize] [T; N];
    Vectors: [T] Vec<T>;
    Strings: [] str;
    Ranges: [T] Range<T>;
    InclusiveRanges: [T] RangeInclusive<T>;
    OpenRanges: [T] RangeFrom<T>, [T] RangeTo<T>, [T] RangeToInclusive<T>;
    Options: [T] Option<T>;
    Results: [T, E] Result<T, E>;
    #[cfg(feature = "ndarray")]
    NdarrayRefs: [A, D] ndarray::ArrayRef<A, D>;
    #[cfg(feature = "ndarray")]
    Ndarrays: [R: ndarray::RawData<Elem = A>, A, D] ndarray::ArrayBase<R, D, A>;
}

/// A slice, or a container from which method lookup goes on to one.
pub trait Sliced {
    /// The slice.
    type Slice: ?Sized;
}

impl<T> Sliced for [T] {
    type Slice = [T];
}

impl<T> Sliced for Vec<T> {
    type Slice = [T];
}

impl<T, const N: usize> Sliced for [T; N] {
    type Slice = [T];
}

/// A container of the library's.
pub trait Holding {
    /// What it holds.
    type Element;
}

macro_rules! holding {
    ($([$($generics:tt)*] $type:ty),*) => {$(impl<T, $($generics)*> Holding for $type {
        type Element = T;
    })*};
}

holding!([] [T], [] Vec<T>, [const N: usize] [T; N], [] Option<T>, [E] Result<T, E>);
#[cfg(feature = "ndarray")]
holding!([D] ndarray::ArrayRef<T, D>, [R: ndarray::RawData<Elem = T>, D] ndarray::ArrayBase<R, D, T>);

/// A type that is no type parameter, so that without a marker it has no routine.
pub trait Concrete {}

impl<T: Classified + ?Sized> Concrete for T {}

macro_rules! iterators {
    ($([$($generics:tt)*] $type:ty),*) => {$(impl<$($generics)*> Concrete for $type {})*};
}

iterators!([T] std::slice::Iter<'_, T>, [T] std::slice::IterMut<'_, T>, [T] std::slice::Windows<'_, T>);
iterators!([I, F] std::iter::Map<I, F>, [I, F] std::iter::Filter<I, F>, [I, F] std::iter::FilterMap<I, F>);
iterators!([I, J] std::iter::Zip<I, J>, [I, J] std::iter::Chain<I, J>, [I] std::iter::Enumerate<I>);
iterators!([I] std::iter::Rev<I>, [I] std::iter::StepBy<I>, [I] std::iter::Skip<I>, [I] std::iter::Take<I>);
iterators!([I] std::iter::Copied<I>, [I] std::iter::Cloned<I>);
iterators!([T] std::slice::Chunks<'_, T>, [T] std::slice::ChunksExact<'_, T>);

/// The crates whose names no other can take.
pub(super) const STD: [&str; 3] = ["core", "alloc", "std"];
/// The crates that have stand-ins. The user's own may have one of these names.
pub(super) const FOREIGN: [&str; 4] = ["num_complex", "ndarray", "glam", "nalgebra"];

/// The crate at the start of the name of a type or a function. A primitive has none.
pub(super) fn crate_of(name: &str) -> Option<&str> {
    let path = name
        .split(|it: char| !it.is_alphanumeric() && it != '_' && it != ':')
        .next()?;
    Some(path.split_once("::")?.0)
}

/// Whether `name` is that of a type of the library, whatever it holds.
pub(super) fn is_librarys(name: &str) -> bool {
    crate_of(without_references(name)).is_none_or(|it| STD.contains(&it) || FOREIGN.contains(&it))
}

/// Whether `name` has a type in it that is not the library's.
pub(super) fn mentions_users_types(name: &str) -> bool {
    name.split(['<', '>', '(', '[', ' ', '&'])
        .any(|word| !is_librarys(word))
}

/// Whether `T` is, or refers to, a type of which the user may have written any `impl`.
pub(super) fn is_users<T: ?Sized>() -> bool {
    fn is_derived(ty: &Ty) -> bool {
        match ty {
            Ty::Reference(target) => is_derived(target),
            ty => ty.user().is_some(),
        }
    }
    !is_librarys(type_name::<T>()) || seen::ty(typeid::of::<T>()).is_some_and(|it| is_derived(&it))
}
