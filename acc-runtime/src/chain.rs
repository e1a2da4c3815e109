//! What the host does around the loop that an iterator chain spells.

use crate::managed::{Container, Managed};
use crate::site::Site;
use std::iter::{Product, Sum, empty};
use std::marker::PhantomData;

/// The type of a chain's value, which rustc infers from the chain as the user wrote it.
pub struct Outcome<T>(PhantomData<fn() -> T>);

impl<T> Outcome<T> {
    /// Before anything has decided `T`.
    pub const INFERRED: Self = Self(PhantomData);

    /// Gives `value` the type `T`.
    #[inline(always)]
    pub fn of(&self, value: T) -> T {
        value
    }

    /// Where a sum starts.
    pub fn empty_sum(&self) -> T
    where
        T: Sum,
    {
        empty().sum()
    }

    /// Where a product starts.
    pub fn empty_product(&self) -> T
    where
        T: Product,
    {
        empty().product()
    }

    /// What `collect` pushes to.
    pub fn new_vec<Item>(&self) -> Vec<Item>
    where
        T: Collection<Item>,
    {
        Vec::new()
    }

    /// The value of `collect`.
    pub fn collected<Item>(&self, items: Vec<Item>) -> T
    where
        T: Collection<Item>,
    {
        T::of(items)
    }
}

/// What a chain may `collect` into.
#[diagnostic::on_unimplemented(
    message = "a parallel chain cannot `collect` into `{Self}`",
    note = "collect into a `Vec`, and convert that with `into_iter().collect()`"
)]
pub trait Collection<Item> {
    /// Takes over the items.
    fn of(items: Vec<Item>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<Item> Collection<Item> for Vec<Item> {
    fn of(items: Self) -> Self {
        items
    }
}

#[diagnostic::do_not_recommend]
impl<Item> Collection<Item> for Box<[Item]> {
    fn of(items: Vec<Item>) -> Self {
        items.into()
    }
}

/// Ends `collect_into_vec`.
pub fn replace<T>(target: &mut Vec<T>, items: Vec<T>) {
    *target = items;
}

/// A type whose `fill` and the like are those of std or ndarray.
#[diagnostic::on_unimplemented(
    message = "acc cannot make a loop of this method of `{Self}`",
    note = "call it on the array inside, or move the call out of the region"
)]
pub trait LibraryArray {}

#[diagnostic::do_not_recommend]
impl<T> LibraryArray for [T] {}
#[diagnostic::do_not_recommend]
impl<T> LibraryArray for Vec<T> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize> LibraryArray for [T; N] {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + ?Sized> LibraryArray for &A {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + ?Sized> LibraryArray for &mut A {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + ?Sized> LibraryArray for Box<A> {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + ?Sized> LibraryArray for std::cell::RefMut<'_, A> {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + ?Sized> LibraryArray for std::sync::MutexGuard<'_, A> {}
#[diagnostic::do_not_recommend]
impl<A: LibraryArray + Container> LibraryArray for Managed<A> {}

/// Compiles only for a [`LibraryArray`].
pub fn require_array<A: LibraryArray + ?Sized>(_: &A) {}

/// # Panics
/// As `copy_from_slice` does.
pub fn require_length(destination: usize, source: usize, site: Site) {
    assert!(
        destination == source,
        "acc: {site}: source slice length ({source}) does not match destination slice length ({destination})"
    );
}

#[cfg(feature = "ndarray")]
pub use zip::*;

#[cfg(feature = "ndarray")]
mod zip {
    use super::{Collection, LibraryArray, Site};
    use ndarray::{
        Array, Array1, ArrayBase, ArrayRef, ArrayView, Dimension, IntoNdProducer, NdProducer,
        RawData,
    };

    #[diagnostic::do_not_recommend]
    impl<S: RawData<Elem = A>, D, A> LibraryArray for ArrayBase<S, D, A> {}
    #[diagnostic::do_not_recommend]
    impl<A, D> LibraryArray for ArrayRef<A, D> {}

    #[diagnostic::do_not_recommend]
    impl<Item> Collection<Item> for Array1<Item> {
        fn of(items: Vec<Item>) -> Self {
            items.into()
        }
    }

    /// The shape of a `Zip` that starts with `producer`.
    pub fn shape<P: IntoNdProducer>(producer: P) -> P::Dim {
        producer.into_producer().raw_dim()
    }

    /// # Panics
    /// As `Zip::and` does.
    pub fn require_shape<P: IntoNdProducer>(producer: P, expected: &P::Dim, site: Site) {
        let got = shape(producer);
        assert!(
            got == *expected,
            "acc: {site}: Zip: Producer dimension mismatch, expected: {:?}, got: {:?}",
            expected.slice(),
            got.slice()
        );
    }

    /// The view that `Zip::and_broadcast` takes.
    pub fn view<P: IntoNdProducer>(producer: P) -> P::Output {
        producer.into_producer()
    }

    /// # Panics
    /// As `Zip::and_broadcast` does.
    pub fn broadcast<'a, A, D: Dimension, E: Dimension>(
        array: &'a ArrayRef<A, E>,
        shape: &D,
        site: Site,
    ) -> ArrayView<'a, A, D> {
        array.broadcast(shape.clone()).unwrap_or_else(|| {
            let (from, to) = (array.shape(), shape.slice());
            panic!("acc: {site}: could not broadcast array from shape: {from:?} to: {to:?}")
        })
    }

    /// The value of `map_collect`, from one item for each index.
    pub fn array<A, D: Dimension>(shape: D, items: Vec<A>) -> Array<A, D> {
        Array::from_shape_vec(shape, items).expect("the loop pushed once in each iteration")
    }
}
