//! The types that have been seen so far, for code in which rustc cannot prove what they are.
//!
//! In `fn f<T: Float>`, nothing says that `T` is data. But a value of `T` came from somewhere that
//! did know, and every such place enters its type here. A type that is built of such parts, as
//! `[T; 3]` is, is [`Composed`] of what the table says of them.

use super::samples::any;
use super::{KernelType, Structure};
use crate::mutex::lock;
use acc_kernels::typed::{Identity, Ty};
use rustc_hash::{FxHashMap, FxHashSet};
use std::alloc::Layout;
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex};

/// What is known of a type.
#[derive(Clone, Copy)]
pub(crate) enum Seen {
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

/// What a derive has said of one of the user's types.
pub(crate) struct Derived {
    /// Those of a field-less enum.
    pub(crate) discriminants: Vec<i128>,
    /// Finds out whether cloning the type copies its bytes.
    pub(crate) derives_clone: fn(TypeId) -> bool,
}

pub(crate) static DERIVED: LazyLock<Mutex<FxHashMap<TypeId, Derived>>> =
    LazyLock::new(Mutex::default);

/// The routines whose own types are known. Those have no bytes.
pub(crate) static FUNCTIONS: LazyLock<Mutex<FxHashSet<TypeId>>> = LazyLock::new(Mutex::default);

pub(crate) fn derives_clone(id: TypeId) -> bool {
    let ask = lock(&DERIVED).get(&id).map(|it| it.derives_clone);
    ask.is_some_and(|ask| ask(id))
}

pub(super) fn discriminants(identity: Identity) -> Option<Vec<i128>> {
    match identity {
        Identity::User(id) => lock(&DERIVED).get(&id).map(|it| it.discriminants.clone()),
        Identity::Ordering => Some(vec![-1, 0, 1]),
    }
}

fn enter<T>(
    table: &mut Table,
    structure: fn() -> Structure,
    sample: unsafe fn(*mut u8) -> Option<()>,
) {
    let layout = Layout::new::<T>();
    let (value, shared) = (typeid::of::<T>(), typeid::of::<&T>());
    let unique = typeid::of::<&mut T>();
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
        (unique, Seen::Reference(value)),
        (typeid::of::<&&T>(), Seen::Reference(shared)),
        (typeid::of::<&mut &T>(), Seen::Reference(shared)),
        (typeid::of::<&&mut T>(), Seen::Reference(unique)),
        (typeid::of::<&mut &mut T>(), Seen::Reference(unique)),
        (typeid::of::<&&&T>(), Seen::Reference(typeid::of::<&&T>())),
    ]);
}

/// # Safety
/// `to` has room for the value.
unsafe fn write<C: Composed>(to: *mut u8) -> Option<()> {
    // SAFETY: the caller's promise.
    C::sample().map(|value| unsafe { to.cast::<C>().write(value) })
}

pub(crate) fn find(id: TypeId) -> Option<Seen> {
    lock(&TABLE).get(&id).copied()
}

/// Enters a type that rustc knows to be data.
pub fn remember<T: KernelType>() {
    let mut table = lock(&TABLE);
    if !matches!(table.get(&typeid::of::<T>()), Some(Seen::Reference(_))) {
        enter::<T>(&mut table, T::structure, write::<Proven<T>>);
    }
}

pub(crate) fn remember_composed<T: Composed>() {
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
pub(crate) fn ty(id: TypeId) -> Option<Ty> {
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
pub(crate) fn plain(id: TypeId) -> Option<Ty> {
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
pub(crate) struct Late<T>(T);

// SAFETY: it has the layout of `T`, which is what the table describes.
unsafe impl<T> KernelType for Late<T> {
    fn structure() -> Structure {
        structure::<T>()
    }

    fn sample() -> Option<Self> {
        any().map(Self)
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
