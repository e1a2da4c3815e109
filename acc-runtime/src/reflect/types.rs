//! The types that kernels may name.

use acc_kernels::typed::{
    Constant, Derives, Field, Niche, Optional, Record, RecordKind, Scalar, Ty,
};
use std::mem::offset_of;
use std::sync::Arc;

/// Plain data that kernels may share with the host.
///
/// Numbers, `bool`, `char`, and tuples, arrays, `Option`s and `Complex` of such types have it.
/// Give it to a struct or a field-less enum with `#[derive(acc::DeviceType)]`, and require it of
/// the type parameters of a function that has kernels.
///
/// # Safety
/// Only the derive may implement it: the device relies on the layout that it reports.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "not plain data",
    note = "add `#[derive(Clone, Copy, acc::DeviceType)]` to a struct or enum, or the bound `acc::DeviceType` to a type parameter",
    note = "of a struct that holds a `Vec`, name only the fields, as in `self.u[i]`; of an array of such structs, borrow the element before the loop",
    note = "flatten a `Vec<Vec<T>>` into one `Vec<T>` indexed `j * n + i`, or use `Vec<[T; N]>` or `ndarray`"
)]
pub unsafe trait DeviceType: KernelType + Copy + Send + Sync + 'static {
    /// The size of an element, if this is an array.
    #[doc(hidden)]
    const INDEXED_BYTES: Option<usize> = None;

    /// Never called: the derive requires each field's type to have this.
    #[doc(hidden)]
    fn check_fields() {}
}

/// A type that a kernel's variables may have.
///
/// # Safety
/// `kernel_type` gives rustc's layout of `Self`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "not plain data",
    note = "add `#[derive(Clone, Copy, acc::DeviceType)]` to a struct or enum, or the bound `acc::DeviceType` to a type parameter"
)]
pub unsafe trait KernelType {
    /// The type, for the kernel compiler.
    #[doc(hidden)]
    fn kernel_type() -> Ty;
}

/// Implements [`KernelType`], and [`DeviceType`] under the bounds that follow `where`.
macro_rules! kernel_type {
    ([$($generics:tt)*] $type:ty => $ty:expr $(, where [$($plain:tt)*])?) => {
        // SAFETY: each use below takes sizes and offsets from rustc.
        unsafe impl<$($generics)*> KernelType for $type {
            fn kernel_type() -> Ty {
                $ty
            }
        }
        $(
            // SAFETY: a type that is made of plain data holds no pointer.
            unsafe impl<$($plain)*> DeviceType for $type {}
        )?
    };
}

macro_rules! scalars {
    ($($type:ty => $scalar:ident),*) => {
        $(kernel_type!([] $type => Ty::Scalar(Scalar::$scalar), where []);)*
    };
}

macro_rules! tuple {
    ($($name:ident $position:tt),*) => {
        kernel_type!([$($name: KernelType),*] ($($name,)*) => record_type::<Self>(
            RecordKind::Tuple,
            vec![$(Field {
                name: stringify!($position),
                offset: offset_of!(Self, $position),
                ty: $name::kernel_type(),
            }),*],
        ), where [$($name: DeviceType),*]);
    };
}

const _: () = assert!(size_of::<usize>() == 8, "acc needs a 64-bit target");

scalars!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => I64);
scalars!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => U64);
scalars!(f32 => F32, f64 => F64);
kernel_type!([] char => Ty::Char, where []);
kernel_type!([] std::cmp::Ordering => enum_type::<Self>(true, Derives {
    equality: true,
    ordering: true,
}), where []);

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

kernel_type!([T: KernelType, const N: usize] [T; N] => Ty::Array(shared::<T>(), N));
// SAFETY: an array of plain data holds no pointer.
unsafe impl<T: DeviceType, const N: usize> DeviceType for [T; N] {
    const INDEXED_BYTES: Option<usize> = Some(size_of::<T>());
}
kernel_type!([T: KernelType] Option<T> => optional::<T>(), where [T: DeviceType]);
kernel_type!([T] std::marker::PhantomData<T> => <()>::kernel_type(),
    where [T: Send + Sync + 'static]);
kernel_type!([T: KernelType + ?Sized] &T => Ty::Reference(shared::<T>()));
kernel_type!([T: KernelType + ?Sized] &mut T => Ty::Reference(shared::<T>()));
kernel_type!([T: KernelType] [T] => Ty::Slice(shared::<T>()));
kernel_type!([T: KernelType] Vec<T> => Ty::Slice(shared::<T>()));
kernel_type!([T: KernelType, E] Result<T, E> => Ty::Optional(Arc::new(Optional {
    payload: T::kernel_type(),
    size: size_of::<Self>(),
    payload_offset: None,
    niche: None,
})));

#[cfg(feature = "num-complex")]
kernel_type!([T: KernelType] num_complex::Complex<T> => record_type::<Self>(
    RecordKind::Complex,
    [("re", offset_of!(Self, re)), ("im", offset_of!(Self, im))]
        .map(|(name, offset)| Field { name, offset, ty: T::kernel_type() })
        .into(),
), where [T: DeviceType]);

fn shared<T: KernelType + ?Sized>() -> Arc<Ty> {
    Arc::new(T::kernel_type())
}

/// An `Option` that is no larger than its payload hides `None` in a niche of it.
fn optional<T: KernelType>() -> Ty {
    let tag_bytes = size_of::<Option<T>>() - size_of::<T>();
    let payload = T::kernel_type();
    let niche = sole_niche(&payload).filter(|_| tag_bytes == 0);
    let niche = niche.map(|(offset, ty)| {
        let (none, mut bytes) = (None::<T>, [0; 16]);
        // SAFETY: `None` hides in the payload, where only this scalar has values to spare. So the
        // scalar lies inside `none`, and is initialised.
        unsafe {
            let scalar = (&raw const none).cast::<u8>().add(offset);
            scalar.copy_to_nonoverlapping(bytes.as_mut_ptr(), ty.size());
        }
        let none = Constant {
            ty,
            bits: u128::from_le_bytes(bytes),
        };
        Niche { offset, none }
    });
    Ty::Optional(Arc::new(Optional {
        payload,
        size: size_of::<Option<T>>(),
        payload_offset: (tag_bytes > 0).then_some(tag_bytes),
        niche,
    }))
}

/// The offset and storage of a `bool`, `char` or enum that has only numbers beside it in `ty`.
fn sole_niche(ty: &Ty) -> Option<(usize, Scalar)> {
    fn is_numbers(ty: &Ty) -> bool {
        match ty {
            Ty::Scalar(scalar) => *scalar != Scalar::Bool,
            Ty::Array(element, _) => is_numbers(element),
            Ty::Record(record) => record.fields.iter().all(|field| is_numbers(&field.ty)),
            _ => false,
        }
    }
    match ty {
        Ty::Scalar(Scalar::Bool) => Some((0, Scalar::U8)),
        Ty::Char => Some((0, Scalar::U32)),
        Ty::Enum(storage, _) => Some((0, *storage)),
        Ty::Record(record) => {
            let mut others = record.fields.iter().filter(|field| !is_numbers(&field.ty));
            let field = others.next().filter(|_| others.next().is_none())?;
            sole_niche(&field.ty).map(|(offset, ty)| (field.offset + offset, ty))
        }
        _ => None,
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

/// The type of the field-less enum `T`, which is `signed` if a discriminant is negative.
pub fn enum_type<T>(signed: bool, derives: Derives) -> Ty {
    let storage = match (size_of::<T>(), signed) {
        (0 | 1, false) => Scalar::U8,
        (0 | 1, true) => Scalar::I8,
        (2, false) => Scalar::U16,
        (2, true) => Scalar::I16,
        (4, false) => Scalar::U32,
        (4, true) => Scalar::I32,
        (8, false) => Scalar::U64,
        (8, true) => Scalar::I64,
        (_, false) => Scalar::U128,
        (_, true) => Scalar::I128,
    };
    Ty::Enum(storage, derives)
}
