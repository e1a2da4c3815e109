//! Rust's own formatting, for the values that a kernel hands over as bytes.

use super::constant::conjure;
use super::slot::Refused;
use super::{Ask, Describer, Resolve, Slot, diverge, seen};
use crate::reflect::DeviceType;
use acc_kernels::typed::{Answer, Formatter, Ty};
use std::marker::PhantomData;

/// A type of which a kernel can hand over a value.
pub trait Shown {
    /// What the kernel stores.
    fn stored() -> Ty;

    /// Calls `show` on the value.
    ///
    /// # Safety
    /// `bytes` are what a kernel has stored for one.
    unsafe fn with(bytes: &[u8], show: impl FnOnce(&Self) -> String) -> String;
}

impl<T: DeviceType> Shown for T {
    fn stored() -> Ty {
        T::kernel_type()
    }

    unsafe fn with(bytes: &[u8], show: impl FnOnce(&T) -> String) -> String {
        // SAFETY: the caller's promise.
        show(&unsafe {
            bytes[..size_of::<T>()]
                .as_ptr()
                .cast::<T>()
                .read_unaligned()
        })
    }
}

macro_rules! run_of_elements {
    ($($run:ty),*) => {$(
        impl<T: DeviceType> Shown for $run {
            fn stored() -> Ty {
                Ty::Slice(T::kernel_type().into())
            }

            unsafe fn with(bytes: &[u8], show: impl FnOnce(&Self) -> String) -> String {
                let elements = bytes.chunks_exact(size_of::<T>().max(1));
                // SAFETY: the caller's promise.
                let elements = elements.map(|it| unsafe { it.as_ptr().cast::<T>().read_unaligned() });
                show(&Vec::from_iter(elements))
            }
        }
    )*};
}

run_of_elements!([T], Vec<T>);

impl Shown for str {
    fn stored() -> Ty {
        <[u8]>::stored()
    }

    unsafe fn with(bytes: &[u8], show: impl FnOnce(&str) -> String) -> String {
        show(&String::from_utf8_lossy(bytes))
    }
}

/// Asks for the formatting that the closure `C` does.
pub struct Formatting<C, T: ?Sized>(PhantomData<(C, *const T)>);

impl<T: ?Sized> Slot<T> {
    /// Takes the type of a closure that formats a `T`, with a width and a precision.
    pub fn formatted<C: Fn(&T, [usize; 2]) -> String>(self, _format: C) -> Formatting<C, T> {
        diverge()
    }
}

impl<C, T: Shown + ?Sized> Resolve for &&Formatting<C, T> {
    type Output = Formatting<C, T>;
}

impl<C, T> Resolve for &Formatting<C, T> {
    type Output = LateFormatting<C, T>;
}

impl<C, T: ?Sized> Resolve for Formatting<C, T> {
    type Output = Refused;
}

/// As [`Formatting`], for a type that may have been seen to be plain data.
pub struct LateFormatting<C, T>(PhantomData<(C, T)>);

impl<C: Fn(&T, [usize; 2]) -> String + Copy, T> Ask for LateFormatting<C, T> {
    fn ask(_: &mut Describer) -> Answer {
        let format = |bytes: &[u8], sizes| {
            // SAFETY: a kernel stores the value as the type that this answer gives.
            let value = unsafe {
                bytes[..size_of::<T>()]
                    .as_ptr()
                    .cast::<T>()
                    .read_unaligned()
            };
            conjure::<C>()(&value, sizes)
        };
        let stored = seen::plain(typeid::of::<T>());
        stored.map_or(Answer::Unresolved, |ty| {
            Answer::Format(ty, Formatter(format))
        })
    }
}

impl<C: Fn(&T, [usize; 2]) -> String + Copy, T: Shown + ?Sized> Ask for Formatting<C, T> {
    fn ask(_: &mut Describer) -> Answer {
        // SAFETY: a kernel stores the value as the type that this answer gives.
        let format =
            |bytes: &[u8], sizes| unsafe { T::with(bytes, |it| conjure::<C>()(it, sizes)) };
        Answer::Format(T::stored(), Formatter(format))
    }
}
