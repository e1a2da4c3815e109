//! What the host does around the loop that an iterator chain spells.

use crate::managed::{Container, Managed};
use crate::reflect::KernelType;
use crate::site::Site;
use crate::typing::is_fold;
use std::iter::{Product, Sum};
use std::marker::PhantomData;
use std::ops::{Add, Deref, Mul};

/// The type of a chain's value, which rustc infers from the chain as the user wrote it.
pub struct Outcome<T>(OfReferences<T>);

impl<T> Outcome<T> {
    /// Before anything has decided `T`.
    pub const INFERRED: Self = Self(OfReferences(PhantomData));

    /// Gives `value` the type `T`.
    #[inline(always)]
    pub fn of(&self, value: T) -> T {
        value
    }

    /// What `collect` pushes to.
    pub fn new_vec<Item>(&self) -> Vec<Item>
    where
        T: Collection<Item>,
    {
        Vec::new()
    }

    /// The value of a `collect` of `count` rows that are equally long.
    pub fn in_rows<Item, Row: Collection<Item>>(&self, items: Vec<Item>, count: usize) -> T
    where
        T: Collection<Row>,
    {
        let (len, mut items) = (items.len() / count.max(1), items.into_iter());
        let rows = (0..count).map(|_| Row::of(items.by_ref().take(len).collect()));
        T::of(rows.collect())
    }

    /// The value of `collect`.
    pub fn collected<Item>(&self, items: Vec<Item>) -> T
    where
        T: Collection<Item>,
    {
        T::of(items)
    }
}

/// What [`Outcome`] falls back on for a type that can only sum, or multiply, references.
pub struct OfReferences<T>(PhantomData<fn() -> T>);

impl<T> Deref for Outcome<T> {
    type Target = OfReferences<T>;

    fn deref(&self) -> &OfReferences<T> {
        &self.0
    }
}

macro_rules! totals {
    ($($of:ident $empty:ident $whole:ident, $operator:ident $step:ident $symbol:literal;)*) => {$(
        totals!(Outcome [$of] $of $empty $whole, $operator $step $symbol, |terms| terms.into_iter());
        totals!(OfReferences [for<'a> $of<&'a T>] $of $empty $whole, $operator $step $symbol, |terms| terms.iter());
    )*};
    ($host:ident [$($bound:tt)*] $of:ident $empty:ident $whole:ident, $operator:ident $step:ident $symbol:literal, |$terms:ident| $items:expr) => {
        impl<T: $($bound)*> $host<T> {
            /// Where the loop starts.
            pub fn $empty(&self) -> T {
                let $terms = Vec::<T>::new();
                $items.$whole()
            }

            /// The chain's value, which the loop has made with the operator.
            pub fn $whole(&self, total: T, site: Site) -> T
            where
                T: $operator<Output = T>,
            {
                require_fold(site, [stringify!($of), $symbol], |$terms: Vec<T>| $items.$whole(), T::$step);
                total
            }
        }
    };
}

totals! {
    Sum empty_sum sum, Add add "+";
    Product empty_product product, Mul mul "*";
}

fn require_fold<T, W>(site: Site, [of, operator]: [&str; 2], whole: W, step: fn(T, T) -> T)
where
    W: Fn(Vec<T>) -> T,
{
    assert!(
        is_fold(whole, step),
        "acc: {site}: the `{of}` of `{}` gives another value than `{operator}` does, with which a \
         parallel chain combines its items: `collect` them, and call it on the host",
        std::any::type_name::<T>()
    );
}

impl<Left, Right> Outcome<(Left, Right)> {
    /// The value of `unzip`.
    pub fn unzipped<A, B>(&self, left: Vec<A>, right: Vec<B>) -> (Left, Right)
    where
        Left: Collection<A>,
        Right: Collection<B>,
    {
        (Left::of(left), Right::of(right))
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

#[diagnostic::do_not_recommend]
impl<A, B, Left: Collection<A>, Right: Collection<B>> Collection<(A, B)> for (Left, Right) {
    fn of(items: Vec<(A, B)>) -> Self {
        let (left, right) = items.into_iter().unzip();
        (Left::of(left), Right::of(right))
    }
}

/// `items`, and then those of each row.
pub fn joined<T>(mut items: Vec<T>, rows: Vec<Vec<T>>) -> Vec<T> {
    items.reserve_exact(rows.iter().map(Vec::len).sum());
    rows.into_iter().for_each(|row| items.extend(row));
    items
}

/// The accumulators for a `fold` of `count` items. Their number does not depend on the device.
pub fn parts<T: KernelType>(count: usize, identity: impl Fn() -> T) -> Vec<T> {
    const MOST_BYTES: usize = 32 << 20;
    let mut first = identity();
    // SAFETY: it is such a value, and is borrowed.
    let bytes = unsafe { T::structure().owned_bytes((&raw mut first).cast(), 0) };
    let affordable = (MOST_BYTES / bytes.max(1)).clamp(16, 1 << 14);
    let wanted = (count / 64).max(64).min(affordable).min(count);
    let others = (1..wanted).map(|_| identity());
    std::iter::once(first).chain(others).collect()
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
pub trait LibraryArray {
    /// What method lookup tries before it comes to the slice or the `ArrayRef`.
    type Container;
}

/// What a slice has as its container.
pub struct NoContainer;

macro_rules! library_arrays {
    ($([$($generics:tt)*] $array:ty => $container:ty),* $(,)?) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> LibraryArray for $array {
            type Container = $container;
        }
    )*};
}

library_arrays! {
    [T] [T] => NoContainer,
    [T] Vec<T> => Self,
    [T, const N: usize] [T; N] => Self,
    [A: LibraryArray + ?Sized] &A => A::Container,
    [A: LibraryArray + ?Sized] &mut A => A::Container,
    [A: LibraryArray + ?Sized] Box<A> => A::Container,
    [A: LibraryArray + ?Sized] std::cell::RefMut<'_, A> => A::Container,
    [A: LibraryArray + ?Sized] std::sync::MutexGuard<'_, A> => A::Container,
    [A: LibraryArray + Container] Managed<A> => <A as LibraryArray>::Container,
}

/// Compiles only for a [`LibraryArray`]. It stands in dead code.
pub fn require_array<'a, A: LibraryArray + ?Sized>(_: &A) -> &'a mut A::Container {
    crate::typing::diverge()
}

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
        Array, Array1, ArrayBase, ArrayRef, ArrayView, Dimension, IntoDimension, IntoNdProducer,
        NdProducer, RawData,
    };

    library_arrays! {
        [S: RawData<Elem = A>, D, A] ArrayBase<S, D, A> => Self,
        [A, D] ArrayRef<A, D> => super::NoContainer,
    }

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

    /// The argument of `from_shape_fn`, and its extents.
    pub fn extents<S: IntoDimension, const N: usize>(shape: S) -> (S::Dim, [usize; N]) {
        let shape = shape.into_dimension();
        let extents = shape.slice().try_into();
        (
            shape,
            extents.expect("acc: write the index of `from_shape_fn` as a tuple"),
        )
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
