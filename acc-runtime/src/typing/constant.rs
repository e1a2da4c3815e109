//! Constants and globals. Each is named by a closure that captures nothing, so its type is enough
//! to call it.

use super::path::FunctionValue;
use super::seen::{self, Learn};
use super::{Ask, Describer, NamedGlobal, Resolve, Slot, diverge};
use crate::global::{self, GlobalRef};
use crate::reflect::{Holds, Storage, Structure};
use acc_kernels::typed::{Answer, Niche, Shape, Ty};
use std::marker::PhantomData;
use std::panic::catch_unwind;
use std::sync::Arc;

/// The one value of a closure type that captures nothing.
pub(super) fn conjure<C: Copy>() -> C {
    assert!(
        size_of::<C>() == 0,
        "acc: a constant of a kernel names a variable"
    );
    // SAFETY: `C` has no bytes to be invalid, and is the type of a closure that the macros wrote.
    unsafe { std::mem::zeroed() }
}

/// Takes the value of a constant.
pub struct Sink<T: ?Sized>(fn(&T) -> Answer);

impl<T: ?Sized> Sink<T> {
    const NONE: Self = Self(|_| Answer::Unresolved);

    /// As `put`, in generic code, where it is decided later how to read a `T`.
    pub fn pass(self, value: &T) -> Answer {
        self.0(value)
    }

    /// The answer that holds `value`.
    pub fn put<S: Storage + ?Sized, Via>(self, value: &T) -> Answer
    where
        T: Holds<S, Via>,
    {
        let span = value.reach().span;
        if let Structure::Variants {
            ty: ty @ Ty::Variants(_),
            variants,
            open,
        } = S::structure().into_node()
        {
            // SAFETY: the span is borrowed from `value`, and is such an enum.
            let number = unsafe { (open.which)(span.address) };
            return match variants[number].is_empty() && !T::IS_REFERENCE {
                true => Answer::Variant(ty, number),
                false => Answer::Unresolved,
            };
        }
        let (element, is_slice) = match S::shape() {
            Shape::Value(ty) => (ty, false),
            Shape::Slice(ty) => (ty, true),
            Shape::Tree { .. } | Shape::Strided { .. } => return Answer::Unresolved,
        };
        let mut bytes = vec![0; span.bytes];
        let size = if is_slice {
            span.element_bytes
        } else {
            span.bytes
        };
        for (position, to) in bytes.chunks_exact_mut(size.max(1)).enumerate() {
            // SAFETY: the span is borrowed from `value`, and holds values of type `element`.
            unsafe { copy_fields(&element, span.address.add(position * size), to) };
        }
        Answer::Constant {
            ty: if is_slice {
                Ty::Slice(Arc::new(element))
            } else {
                element
            },
            bytes,
            behind_reference: T::IS_REFERENCE,
        }
    }
}

/// The bytes of a value, with zeros for its padding.
///
/// # Safety
/// `from` points to a value of type `ty`.
pub(super) unsafe fn bytes_of(ty: &Ty, from: *const u8) -> Vec<u8> {
    let mut bytes = vec![0; ty.size()];
    // SAFETY: the caller's promise.
    unsafe { copy_fields(ty, from, &mut bytes) };
    bytes
}

/// Copies a value to the start of `to`, apart from its padding, which no one may read.
///
/// # Safety
/// `from` points to a value of type `ty`.
unsafe fn copy_fields(ty: &Ty, from: *const u8, to: &mut [u8]) {
    // SAFETY: each offset is rustc's own for a part of the value that is initialised.
    unsafe {
        let mut copy = |size: usize| from.copy_to_nonoverlapping(to[..size].as_mut_ptr(), size);
        match ty {
            Ty::Scalar(scalar) | Ty::Enum(scalar, _) => copy(scalar.size()),
            Ty::Char => copy(size_of::<char>()),
            Ty::Record(record) => {
                for field in &record.fields {
                    copy_fields(&field.ty, from.add(field.offset), &mut to[field.offset..]);
                }
            }
            Ty::Array(element, count) => {
                let size = element.size();
                for offset in (0..*count).map(|position| position * size) {
                    copy_fields(element, from.add(offset), &mut to[offset..]);
                }
            }
            Ty::Optional(optional) => {
                if let Some(offset) = optional.payload_offset {
                    copy(1);
                    if to[0] == 1 {
                        copy_fields(&optional.payload, from.add(offset), &mut to[offset..]);
                    }
                } else if let Some(Niche { offset, none }) = optional.niche {
                    copy_fields(&Ty::Scalar(none.ty), from.add(offset), &mut to[offset..]);
                    if !to[offset..].starts_with(&none.bits.to_le_bytes()[..none.ty.size()]) {
                        copy_fields(&optional.payload, from, to);
                    }
                }
            }
            Ty::Variants(sum) => {
                let (offset, mut tag) = (sum.tag.unwrap_or(0), [0; 16]);
                if let Some(ty) = sum.tag_type() {
                    copy_fields(&Ty::Scalar(ty), from.add(offset), &mut tag);
                    to[offset..][..ty.size()].copy_from_slice(&tag[..ty.size()]);
                }
                if let Some(number) = sum.of_code(u128::from_le_bytes(tag)) {
                    copy_fields(&Ty::Record(sum.variants[number].fields.clone()), from, to);
                }
            }
            Ty::Reference(_) | Ty::Slice(_) | Ty::Item(_) | Ty::Opaque(_) => {}
        }
    }
}

/// Asks for the `T` that the closure `C` puts in its sink.
pub struct Constant<C, T: ?Sized>(PhantomData<(C, *const T)>);

impl<C: Fn(Sink<T>) -> Answer + Copy, T: ?Sized> Slot<Constant<C, T>> {
    /// Ties the slot to the closure, and stands for its constant.
    pub fn constant<'a>(self, _evaluate: C) -> &'a T {
        diverge()
    }
}

impl<C: Fn(Sink<T>) -> Answer + Copy, T: ?Sized> Ask for Constant<C, T> {
    fn ask(_: &mut Describer) -> Answer {
        evaluate::<C, T>(Sink::NONE.0)
    }
}

/// A call such as `T::default()` may be the user's own code, and turn out to be no constant.
fn evaluate<C: Fn(Sink<T>) -> Answer + Copy, T: ?Sized>(read: fn(&T) -> Answer) -> Answer {
    let evaluate = || global::unless_used(|| conjure::<C>()(Sink(read)));
    catch_unwind(evaluate)
        .ok()
        .flatten()
        .unwrap_or(Answer::Unresolved)
}

/// Asks for a constant of generic code. It holds the storage `S`, or else `K` enters its type.
pub struct Passed<C, T: ?Sized, K, S: ?Sized, Via>(PhantomData<(C, K, Via, *const T, *const S)>);

impl<C, T: ?Sized> Slot<Constant<C, T>> {
    /// The slot of the constant's type.
    pub fn value(self) -> Slot<T> {
        Slot::new()
    }

    /// The foot of the ladder.
    pub fn passed<K, S: ?Sized, Via>(self, _: K) -> Passed<C, T, K, S, Via> {
        diverge()
    }
}

impl<C, T: Holds<S, Via> + ?Sized, K, S: ?Sized, Via> Resolve for &Passed<C, T, K, S, Via> {
    type Output = Passed<C, T, K, S, Via>;
}

impl<C, T: ?Sized, K> Resolve for Passed<C, T, K, (), ()> {
    type Output = (Constant<C, T>, K);
}

impl<C, T, K, S, Via> Ask for Passed<C, T, K, S, Via>
where
    C: Fn(Sink<T>) -> Answer + Copy,
    T: Holds<S, Via> + ?Sized,
    S: Storage + ?Sized,
{
    fn ask(_: &mut Describer) -> Answer {
        evaluate::<C, T>(|value| Sink::NONE.put(value))
    }
}

impl<C: Fn(Sink<T>) -> Answer + Copy, T: ?Sized, K: Learn> Ask for (Constant<C, T>, K) {
    fn ask(_: &mut Describer) -> Answer {
        K::learn(&mut Vec::new());
        evaluate::<C, T>(|value| {
            seen::plain(typeid::of::<T>()).map_or(Answer::Unresolved, |ty| Answer::Constant {
                // SAFETY: the type is `T`'s.
                bytes: unsafe { bytes_of(&ty, std::ptr::from_ref(value).cast()) },
                ty,
                behind_reference: false,
            })
        })
    }
}

/// A path that is a constant if kernels can hold its type `T`, and else a function. The closure `C`
/// borrows it.
pub struct MaybeConstant<C, T: ?Sized, S: ?Sized, Via>(PhantomData<(C, *const T, *const S, Via)>);

impl<C: Fn() -> &'static T, T: ?Sized + 'static, S: ?Sized, Via> MaybeConstant<C, T, S, Via> {
    /// Takes the closure's type.
    pub fn new(_borrow: C) -> Self {
        diverge()
    }
}

impl<C, T: Holds<S, Via> + ?Sized, S: ?Sized, Via> Resolve for &MaybeConstant<C, T, S, Via> {
    type Output = MaybeConstant<C, T, S, Via>;
}

impl<C, T> Resolve for MaybeConstant<C, T, (), ()> {
    type Output = FunctionValue<T>;
}

impl<C, T, S, Via> Ask for MaybeConstant<C, T, S, Via>
where
    C: Fn() -> &'static T + Copy,
    T: Holds<S, Via> + ?Sized + 'static,
    S: Storage + ?Sized,
{
    fn ask(_: &mut Describer) -> Answer {
        Sink::NONE.put(conjure::<C>()())
    }
}

/// Asks for the global that the closure `C` gives, with its name.
pub struct GlobalOf<C>(PhantomData<C>);

impl<C: Fn() -> (GlobalRef, &'static str) + Copy> Slot<GlobalOf<C>> {
    /// Ties the slot to the closure.
    pub fn global(self, _find: C) {}
}

impl<C: Fn() -> (GlobalRef, &'static str) + Copy> Ask for GlobalOf<C> {
    fn ask(describer: &mut Describer) -> Answer {
        let (global, name) = conjure::<C>()();
        describer.global(NamedGlobal { global, name })
    }
}
