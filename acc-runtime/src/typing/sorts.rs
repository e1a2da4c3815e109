//! The sorts of type that the probes tell apart.

use super::Slot;
use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

/// A user's type that has the derive, or a reference to one.
pub trait Derived {}

impl<T: Derived> Derived for &T {}
impl<T: Derived> Derived for &mut T {}

/// Types whose operators among each other are all the library's, and tuples of their slots.
pub trait Builtin {}

impl<T: Builtin + ?Sized> Builtin for &T {}
impl<T: Builtin + ?Sized> Builtin for (Slot<T>,) {}
impl Builtin for () {}

/// Which library types have an inherent method of some name: floats, integers and their kin,
/// slices, `Option`, `Complex`, and `ndarray`.
pub struct Owners<
    const F: bool,
    const I: bool,
    const S: bool,
    const O: bool,
    const C: bool,
    const N: bool,
>;

/// The type is among the [`Owners`] `O`.
pub trait Inherent<O> {}

/// The type is concrete, so without a routine it surely has no device code for a name that is
/// `KNOWN` and `OF_STD` as in [`Name`](super::Name).
pub trait Refuses<const KNOWN: bool, const OF_STD: bool> {}

macro_rules! sort {
    ($owners:tt, $flags:tt: $([$($generics:tt)*] $type:ty),*) => {$(
        sort!(@ $owners, $flags, [$($generics)*] $type);
    )*};
    (@ [$($owners:tt)*], [$($flag:ident)*], [$($generics:tt)*] $type:ty) => {
        impl<$($generics)* $(const $flag: bool),*> Inherent<Owners<$($owners)*>> for $type {}
        impl<$($generics)*> Refuses<false, false> for $type {}
    };
}

macro_rules! numbers {
    ($owners:tt, $flags:tt: $($type:ty),*) => {
        sort!($owners, $flags: $([] $type),*);
        $(impl Builtin for $type {})*
    };
}

numbers!([true, I, S, O, C, N], [I S O C N]: f32, f64);
numbers!([F, true, S, O, C, N], [F S O C N]: i8, i16, i32, i64, i128, isize, bool, char, Ordering);
numbers!([F, true, S, O, C, N], [F S O C N]: u8, u16, u32, u64, u128, usize);
sort!([F, I, true, O, C, N], [F I O C N]: [T,] [T], [T,] Vec<T>, [T, const L: usize,] [T; L]);
sort!([F, I, S, true, C, N], [F I S C N]: [T,] Option<T>, [T, E,] Result<T, E>);

#[cfg(feature = "num-complex")]
impl<T: Builtin> Builtin for num_complex::Complex<T> {}

#[cfg(feature = "ndarray")]
sort!([F, I, S, O, C, true], [F I S O C]:
    [A, D,] ndarray::ArrayRef<A, D>, [R: ndarray::RawData<Elem = A>, A, D,] ndarray::ArrayBase<R, D, A>);

impl<T: Derived, const KNOWN: bool> Refuses<KNOWN, false> for T {}

macro_rules! iterators {
    ($([$($generics:tt)*] $type:ty),*) => {$(impl<$($generics)*> Refuses<false, false> for $type {})*};
}

iterators!([T] Range<T>, [T] RangeInclusive<T>, [T] std::slice::Iter<'_, T>, [T] std::slice::IterMut<'_, T>);
iterators!([I, F] std::iter::Map<I, F>, [I, F] std::iter::Filter<I, F>, [I, F] std::iter::FilterMap<I, F>);
iterators!([I, J] std::iter::Zip<I, J>, [I, J] std::iter::Chain<I, J>, [I] std::iter::Enumerate<I>);
iterators!([I] std::iter::Rev<I>, [I] std::iter::StepBy<I>, [I] std::iter::Skip<I>, [I] std::iter::Take<I>);
iterators!([I] std::iter::Copied<I>, [I] std::iter::Cloned<I>, [T] std::slice::Windows<'_, T>);
iterators!([T] std::slice::Chunks<'_, T>, [T] std::slice::ChunksExact<'_, T>);

/// The [`bound`] gives `S` its library methods.
pub trait Offers<S: ?Sized> {}

/// The library traits that a type parameter may have its methods from.
pub mod bound {
    use super::Offers;

    /// No trait.
    pub struct Nothing;

    macro_rules! bounds {
        ($($name:ident: $bound:path),*) => {$(
            #[doc = concat!("`", stringify!($bound), "`.")]
            pub struct $name;

            impl<S: $bound> Offers<S> for $name {}
        )*};
    }

    bounds!(Float: num_traits::Float, Ord: std::cmp::Ord, Signed: num_traits::Signed);
    bounds!(PrimInt: num_traits::PrimInt, ToPrimitive: num_traits::ToPrimitive);
    bounds!(Zero: num_traits::Zero, One: num_traits::One);
}
