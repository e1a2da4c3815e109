//! The types that have been seen so far, for code in which rustc cannot prove what they are.
//!
//! In `fn f<T: Float>`, nothing says that `T` is data. But a value of `T` came from somewhere that
//! did know, and every such place enters its type here. A type that is built of such parts, as
//! `[T; 3]` is, is [`Composed`] of what the table says of them.

use super::{Ask, Describer, Resolve, Slot};
use crate::mutex::lock;
use crate::reflect::{KernelType, Structure};
use acc_kernels::typed::{Answer, Ty};
use rustc_hash::FxHashMap;
use std::alloc::Layout;
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex};

/// What is known of a type.
#[derive(Clone, Copy)]
pub(super) enum Seen {
    Value {
        layout: Layout,
        structure: fn() -> Structure,
        /// Writes some value of it, if it can.
        sample: unsafe fn(*mut u8) -> Option<()>,
    },
    /// A thin reference to this type.
    Reference(TypeId),
}

type Table = FxHashMap<TypeId, Seen>;

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(|| {
    let mut table = Table::default();
    macro_rules! know {
        ($($type:ty),*) => {$(enter::<$type>(&mut table, <$type as KernelType>::structure, write::<Proven<$type>>);)*};
    }
    know!(
        i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, bool, char
    );
    know!((), std::cmp::Ordering, Option<std::cmp::Ordering>);
    table.into()
});

fn enter<T>(
    table: &mut Table,
    structure: fn() -> Structure,
    sample: unsafe fn(*mut u8) -> Option<()>,
) {
    let layout = Layout::new::<T>();
    let (value, shared) = (typeid::of::<T>(), typeid::of::<&T>());
    table.extend([
        (
            value,
            Seen::Value {
                layout,
                structure,
                sample,
            },
        ),
        (shared, Seen::Reference(value)),
        (typeid::of::<&mut T>(), Seen::Reference(value)),
        (typeid::of::<&&T>(), Seen::Reference(shared)),
    ]);
}

/// # Safety
/// `to` has room for the value.
unsafe fn write<C: Composed>(to: *mut u8) -> Option<()> {
    // SAFETY: the caller's promise.
    C::sample().map(|value| unsafe { to.cast::<C>().write(value) })
}

pub(super) fn find(id: TypeId) -> Option<Seen> {
    lock(&TABLE).get(&id).copied()
}

/// Enters a type that rustc knows to be data.
pub fn remember<T: KernelType>() {
    let mut table = lock(&TABLE);
    if !matches!(table.get(&typeid::of::<T>()), Some(Seen::Reference(_))) {
        enter::<T>(&mut table, T::structure, write::<Proven<T>>);
    }
}

fn remember_composed<T: Composed>() {
    let mut table = lock(&TABLE);
    if !table.contains_key(&typeid::of::<T>()) {
        enter::<T>(&mut table, T::structure, write::<T>);
    }
}

/// Enters the references to `[T]`, whose samples are empty.
pub(crate) fn remember_slices<T>() {
    remember_composed::<&[T]>();
    remember_composed::<&mut [T]>();
}

/// The structure of `T`, which is opaque if it has not been seen.
pub(crate) fn structure<T: ?Sized>() -> Structure {
    match find(typeid::of::<T>()) {
        Some(Seen::Value { structure, .. }) => structure(),
        _ => Structure::opaque::<T>(),
    }
}

/// The type, unless some part of it has not been seen.
pub(super) fn ty(id: TypeId) -> Option<Ty> {
    fn is_whole(ty: &Ty) -> bool {
        match ty {
            Ty::Opaque(_) => false,
            Ty::Array(part, _) | Ty::Reference(part) | Ty::Slice(part) => is_whole(part),
            Ty::Optional(optional) => is_whole(&optional.payload),
            Ty::Record(record) => record.fields.iter().all(|field| is_whole(&field.ty)),
            _ => true,
        }
    }
    match find(id)? {
        Seen::Value { structure, .. } => Some(structure().ty()).filter(is_whole),
        Seen::Reference(target) => Some(Ty::Reference(ty(target)?.into())),
    }
}

/// The type, if it is numbers and nothing else.
pub(super) fn plain(id: TypeId) -> Option<Ty> {
    match find(id)? {
        Seen::Value { structure, .. } if let Structure::Plain(ty) = structure() => Some(ty),
        _ => None,
    }
}

/// A type that can be described with no bounds on its parts.
pub trait Composed: Sized {
    /// As `KernelType::structure`.
    fn structure() -> Structure {
        Structure::opaque::<Self>()
    }

    /// Some value of it.
    fn sample() -> Option<Self>;
}

/// A `T` that needs no table.
#[repr(transparent)]
struct Proven<T>(T);

impl<T: KernelType> Composed for Proven<T> {
    fn sample() -> Option<Self> {
        T::sample().map(Self)
    }
}

/// A `T` that is what the table says.
#[repr(transparent)]
pub(super) struct Late<T>(T);

// SAFETY: it has the layout of `T`, which is what the table describes.
unsafe impl<T> KernelType for Late<T> {
    fn structure() -> Structure {
        structure::<T>()
    }

    fn sample() -> Option<Self> {
        super::samples::any().map(Self)
    }
}

macro_rules! composed {
    ($([$($generics:tt)*] $type:ty $(as $twin:ty)? => $sample:expr;)*) => {$(
        impl<$($generics)*> Composed for $type {
            $(fn structure() -> Structure {
                <$twin as KernelType>::structure()
            })?

            fn sample() -> Option<Self> {
                $sample
            }
        }
    )*};
}

use super::samples::any;

composed! {
    [T, const N: usize] [T; N] as [Late<T>; N]
        => (0..N).map(|_| any()).collect::<Option<Vec<T>>>()?.try_into().ok();
    [A, B] (A, B) as (Late<A>, Late<B>) => Some((any()?, any()?));
    [A, B, C] (A, B, C) as (Late<A>, Late<B>, Late<C>) => Some((any()?, any()?, any()?));
    [A, B, C, D] (A, B, C, D) as (Late<A>, Late<B>, Late<C>, Late<D>)
        => Some((any()?, any()?, any()?, any()?));
    [T] Option<T> as Option<Late<T>> => Some(None);
    [T, E] Result<T, E> as Result<Late<T>, Late<E>> => any().map(Ok);
    [T] Vec<T> as Vec<Late<T>> => Some(Vec::new());
    [T] &[T] => Some(&[]);
    [T] &mut [T] => Some(&mut []);
    [T: ?Sized] PhantomData<T> as () => Some(PhantomData);
    [T] std::ops::Range<T> => Some(any()?..any()?);
    [T] std::ops::RangeInclusive<T> => Some(any()?..=any()?);
    [T] std::ops::RangeFrom<T> => Some(any()?..);
    [T] std::ops::RangeTo<T> => Some(..any()?);
    [] std::ops::RangeFull => Some(..);
    [T] std::slice::Iter<'_, T> => Some(Default::default());
    [T] std::slice::IterMut<'_, T> => Some(Default::default());
    ['a, T: Copy] std::iter::Copied<std::slice::Iter<'a, T>> => Some([].iter().copied());
    // What else a `DeviceData` is likely to hold.
    [] String => Some(String::new());
    [] &str => Some("");
    [] std::path::PathBuf => Some(Default::default());
    [] std::time::Duration => Some(Default::default());
    [] std::time::Instant => Some(std::time::Instant::now());
    [K, V] HashMap<K, V> => Some(HashMap::new());
    [K, V] BTreeMap<K, V> => Some(BTreeMap::new());
    [T] HashSet<T> => Some(HashSet::new());
    [T] BTreeSet<T> => Some(BTreeSet::new());
    [T] VecDeque<T> => Some(VecDeque::new());
}

#[cfg(feature = "num-complex")]
composed! {
    [T] num_complex::Complex<T> as num_complex::Complex<Late<T>>
        => Some(num_complex::Complex::new(any()?, any()?));
}

/// Enters what can be known of some types, and lists them. A pair does so for both its parts.
pub trait Learn {
    /// Adds to `learnt`.
    fn learn(learnt: &mut Vec<TypeId>);
}

impl Learn for () {
    fn learn(_: &mut Vec<TypeId>) {}
}

impl<A: Learn, B: Learn> Learn for (A, B) {
    fn learn(learnt: &mut Vec<TypeId>) {
        A::learn(learnt);
        B::learn(learnt);
    }
}

/// Asks for the type `T`, which is known in the way `How`.
pub struct TypeOf<T: ?Sized, How>(PhantomData<(How, *const T)>);

/// The ways in which a type is known.
pub mod how {
    /// By its bounds.
    pub struct Proven;
    /// By its parts.
    pub struct Composed;
    /// It is a slice.
    pub struct Slice;
    /// By the table, if at all.
    pub struct Late;
}

macro_rules! ladder {
    ($([$($references:tt)*] [$($generics:tt)*] $type:ty, $how:ident => $learn:expr;)*) => {$(
        impl<$($generics)*> Resolve for $($references)* Slot<$type> {
            type Output = TypeOf<$type, how::$how>;

            fn __acc_resolve(&self) -> Self::Output {
                $learn;
                TypeOf(PhantomData)
            }
        }

        impl<$($generics)*> Learn for TypeOf<$type, how::$how> {
            fn learn(learnt: &mut Vec<TypeId>) {
                $learn;
                learnt.push(typeid::of::<$type>());
            }
        }
    )*};
}

// Above these stands the rung for a `Result` whose error kernels cannot name.
ladder! {
    [&&&] [T: KernelType] T, Proven => remember::<T>();
    [&&] [T: Composed] T, Composed => remember_composed::<T>();
    [&] [T] [T], Slice => remember_slices::<T>();
    [] [T: ?Sized] T, Late => {};
}

impl<T: KernelType> Ask for TypeOf<T, how::Proven> {
    fn ask(_: &mut Describer) -> Answer {
        remember::<T>();
        Answer::Type(T::kernel_type())
    }
}

macro_rules! from_the_table {
    ($($how:ident),*) => {$(
        impl<T: ?Sized> Ask for TypeOf<T, how::$how>
        where
            Self: Learn,
        {
            fn ask(_: &mut Describer) -> Answer {
                Self::learn(&mut Vec::new());
                ty(typeid::of::<T>()).map_or(Answer::Unresolved, Answer::Type)
            }
        }
    )*};
}

from_the_table!(Composed, Slice, Late);
