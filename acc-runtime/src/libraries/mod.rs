//! The types of other crates, described as records. Their methods are the facade's stand-ins.

use crate::reflect::{KernelType, Structure};
use acc_kernels::typed::{self, RecordKind, Ty};
use std::cmp::Reverse;
use std::num::Wrapping;

/// Describes types whose fields are all one `$part` type, and lie in order from the start.
///
/// Stand-ins know a type by `$name` if `$known` holds. Otherwise its name ends in `Data`, and
/// no stand-in computes with it.
macro_rules! records {
    ($([$($element:ident $(: $bound:path)?)? $(; $($size:ident),*)?] $type:ty
        => $name:literal [$($field:literal),*]: $part:ty, if $known:expr;)*) => {$(
        // SAFETY: each use names a `repr(C)` or transparent type, or one that derefs to such.
        unsafe impl<$($element: $crate::reflect::KernelType $(+ $bound)?,)? $($(const $size: usize),*)?>
            $crate::reflect::KernelType for $type
        {
            fn structure() -> $crate::reflect::Structure {
                use acc_kernels::typed::Foreign;
                const FIELDS: &[&str] = &[$($field),*];
                $crate::libraries::record::<Self, $part>(match $known {
                    true => &Foreign { name: $name, fields: FIELDS },
                    false => &Foreign { name: concat!($name, "Data"), fields: FIELDS },
                })
            }
        }

        // SAFETY: the span is the value itself.
        unsafe impl<$($element: $crate::reflect::KernelType $(+ $bound)?,)? $($(const $size: usize),*)?>
            $crate::reflect::DeviceData for $type {}

        // SAFETY: it holds plain data and nothing else.
        unsafe impl<$($element: $crate::reflect::DeviceType $(+ $bound)?,)? $($(const $size: usize),*)?>
            $crate::reflect::DeviceType for $type {}
    )*};
}

#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod spellings;

pub use crate::typing::stand_ins::{Foreign, StandInBlock, stand_ins};
pub use spellings::*;

fn record<T, Part: KernelType>(foreign: &'static typed::Foreign) -> Structure {
    assert!(foreign.fields.len() * size_of::<Part>() <= size_of::<T>());
    let member = |(position, &name)| (name, position * size_of::<Part>(), Part::structure());
    let members = foreign.fields.iter().enumerate().map(member).collect();
    Structure::record::<T>(RecordKind::Foreign(foreign), false, members)
}

/// Stand-ins compute on numbers, and would miss the operators of any other element.
fn is_number<T: KernelType>() -> bool {
    matches!(T::kernel_type(), Ty::Scalar(_))
}

records! {
    [T] Wrapping<T> => "std::Wrapping" ["0"]: T, if is_number::<T>();
    [T] Reverse<T> => "std::Reverse" ["0"]: T, if true;
}
impl<T> Foreign for Wrapping<T> {}
impl<T> Foreign for Reverse<T> {}

#[cfg(feature = "num-complex")]
records! {
    [T] num_complex::Complex<T> => "num_complex::Complex" ["re", "im"]: T, if is_number::<T>();
}
#[cfg(feature = "num-complex")]
impl<T> Foreign for num_complex::Complex<T> {}

#[cfg(feature = "ndarray")]
records! {
    [] ndarray::Axis => "ndarray::Axis" ["0"]: usize, if true;
}
