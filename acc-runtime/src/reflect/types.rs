//! The types that kernels may name.

use super::{DeviceData, Structure, enum_type, enums};
use acc_kernels::typed::{Field, Identity, Record, RecordKind, Scalar, Ty};
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;

/// Plain data, which kernels may share with the host as it lies in memory.
///
/// Numbers, `bool`, `char`, and tuples, arrays, `Option`s, `Result`s and `Complex` of such types
/// have it. Give it to a `Copy` struct or enum with `#[derive(acc::DeviceType)]`, and require it of
/// the type parameters of a function that has kernels.
///
/// # Safety
/// Only the derive may implement it: the device relies on the layout that it reports.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data",
    label = "not a `DeviceType`",
    note = "for your own `Copy` type, add `#[derive(acc::DeviceType)]`; for a type parameter, the bound `acc::DeviceType`",
    note = "a struct that holds arrays or references takes `#[derive(acc::DeviceData)]` instead"
)]
pub unsafe trait DeviceType: DeviceData + Copy + Send + Sync + 'static {}

/// A type that a kernel's variables may have. An `impl` defines `kernel_type` if the type is plain
/// data, and else `structure`.
///
/// # Safety
/// They give rustc's layout of `Self`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "not data that acc can see into",
    note = "for your own type, add `#[derive(acc::DeviceData)]`; for a type parameter, the bound `acc::DeviceData`"
)]
pub unsafe trait KernelType {
    /// Its own bytes hold a pointer, or something that kernels cannot look into.
    #[doc(hidden)]
    const IS_TREE: bool = false;

    /// The type, for the kernel compiler.
    #[doc(hidden)]
    fn kernel_type() -> Ty {
        Self::structure().ty()
    }

    /// How its parts are found.
    #[doc(hidden)]
    fn structure() -> Structure {
        Structure::Plain(Self::kernel_type())
    }

    /// Some value, for finding the layout of an enum that holds it, and the routine that takes it.
    #[doc(hidden)]
    fn sample() -> Option<Self>
    where
        Self: Sized,
    {
        let is_numbers = matches!(Self::structure(), Structure::Plain(ty) if is_numbers(&ty));
        // SAFETY: zero is a value of every number.
        is_numbers.then(|| unsafe { std::mem::zeroed() })
    }

    /// The length, if this is a slice.
    #[doc(hidden)]
    fn slice_len(&self) -> usize {
        0
    }
}

fn is_numbers(ty: &Ty) -> bool {
    match ty {
        Ty::Scalar(_) | Ty::Char => true,
        Ty::Array(element, _) => is_numbers(element),
        Ty::Record(record) => record.fields.iter().all(|field| is_numbers(&field.ty)),
        _ => false,
    }
}

/// Implements [`KernelType`] with the items in braces, [`DeviceData`], and [`DeviceType`] under
/// the bounds that follow `where`.
macro_rules! kernel_type {
    ([$($generics:tt)*] $type:ty => $ty:expr, where $plain:tt) => {
        kernel_type!([$($generics)*] $type { fn kernel_type() -> Ty { $ty } } where $plain);
    };
    ([$($generics:tt)*] $type:ty { $($items:item)* } where [$($plain:tt)*] $($data:item)?) => {
        // SAFETY: each use below takes sizes and offsets from rustc.
        unsafe impl<$($generics)*> KernelType for $type { $($items)* }
        // SAFETY: the span is the value itself.
        unsafe impl<$($generics)*> DeviceData for $type { $($data)? }
        // SAFETY: a type that is made of plain data holds no pointer.
        unsafe impl<$($plain)*> DeviceType for $type {}
    };
}

macro_rules! scalars {
    ($($type:ty => $scalar:ident),*) => {
        $(kernel_type!([] $type => Ty::Scalar(Scalar::$scalar), where []);)*
    };
}

macro_rules! tuple {
    ($($name:ident $position:tt),*) => {
        kernel_type!([$($name: KernelType),*] ($($name,)*) {
            const IS_TREE: bool = false $(|| $name::IS_TREE)*;

            fn structure() -> Structure {
                Structure::record::<Self>(RecordKind::Tuple, false, vec![
                    $((stringify!($position), offset_of!(Self, $position), $name::structure())),*
                ])
            }

            fn sample() -> Option<Self> {
                Some(($($name::sample()?,)*))
            }
        } where [$($name: DeviceType),*]);
    };
}

const _: () = assert!(size_of::<usize>() == 8, "acc needs a 64-bit target");

scalars!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => I64);
scalars!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => U64);
scalars!(f32 => F32, f64 => F64);
kernel_type!([] char => Ty::Char, where []);
kernel_type!([] std::cmp::Ordering {
    fn kernel_type() -> Ty {
        enum_type::<Self>(true, Identity::Ordering)
    }

    fn sample() -> Option<Self> {
        Some(Self::Equal)
    }
} where []);

tuple!();
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);

kernel_type!([T: KernelType, const N: usize] [T; N] {
    const IS_TREE: bool = T::IS_TREE;

    fn structure() -> Structure {
        Structure::array::<T>(Some(N))
    }

    fn sample() -> Option<Self> {
        (0..N).map(|_| T::sample()).collect::<Option<Vec<T>>>()?.try_into().ok()
    }
} where [T: DeviceType, const N: usize] const INDEXED_BYTES: Option<usize> = Some(size_of::<T>()););

kernel_type!([T: KernelType] Option<T> {
    const IS_TREE: bool = T::IS_TREE;

    fn structure() -> Structure {
        enums::option::<T>()
    }

    fn sample() -> Option<Self> {
        Some(None)
    }
} where [T: DeviceType]);

kernel_type!([T: KernelType, E: KernelType] Result<T, E> {
    const IS_TREE: bool = T::IS_TREE || E::IS_TREE;

    fn structure() -> Structure {
        enums::result::<T, E>(E::structure(), E::sample())
    }

    fn sample() -> Option<Self> {
        T::sample().map(Ok)
    }
} where [T: DeviceType, E: DeviceType]);

kernel_type!([T: ?Sized] std::marker::PhantomData<T> => <()>::kernel_type(),
    where [T: Send + Sync + 'static + ?Sized]);

// SAFETY: the offsets are rustc's.
unsafe impl<T: KernelType> KernelType for Range<T> {
    fn structure() -> Structure {
        let bounds = [
            ("start", offset_of!(Self, start)),
            ("end", offset_of!(Self, end)),
        ];
        let members = bounds.map(|(name, offset)| (name, offset, T::structure()));
        Structure::record::<Self>(RecordKind::Range, false, members.into())
    }
}

// SAFETY: the span is the value itself.
unsafe impl<T: DeviceType> DeviceData for Range<T> {}

// SAFETY: the stride is rustc's.
unsafe impl<T: KernelType> KernelType for [T] {
    fn structure() -> Structure {
        Structure::array::<T>(None)
    }

    fn slice_len(&self) -> usize {
        self.len()
    }
}

/// The type of the record `T`.
pub fn record_type<T>(kind: RecordKind, fields: Vec<Field>) -> Ty {
    Ty::Record(Arc::new(Record {
        kind,
        fields,
        size: size_of::<T>(),
        align: align_of::<T>(),
    }))
}
