//! A variable that holds nothing but a type.

use super::constant::conjure;
use super::probe::{Missing, Resolve};
use super::{Ask, Describer, Question};
use crate::global::{GlobalReadGuard, GlobalWriteGuard};
use crate::managed::Managed;
use crate::reflect::{KernelType, result_type};
use acc_kernels::typed::{Answer, Ty};
use std::marker::PhantomData;

/// Takes the type of whatever it is tied to.
pub struct Slot<T: ?Sized>(PhantomData<*mut T>);

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

/// Lets generated code name a place as `p.0`. It must bind as tightly as the `a[i]` that it stands
/// for, or rustc's advice on a mistake has other parentheses, and the error prints twice.
#[repr(transparent)]
pub struct Postfix<T: ?Sized>(pub T);

/// Starts code that is typed, and neither borrow-checked nor run.
pub fn diverge() -> ! {
    unreachable!("acc: code that exists only to be typed has run")
}

#[allow(clippy::new_without_default, reason = "only generated code makes one")]
impl<T: ?Sized> Slot<T> {
    /// A slot whose type is yet to be inferred.
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    /// Ties the slot to a value.
    pub fn is(self, value: T) -> T
    where
        T: Sized,
    {
        value
    }

    /// Ties the slot to a place.
    pub fn of(self, place: &T) -> &T {
        place
    }

    /// As `of`, for a place that is written without a prefix or an operator.
    pub fn at(self, _place: &T) -> &Postfix<T> {
        diverge()
    }

    /// An expression of the slot's type.
    pub fn never(self) -> T
    where
        T: Sized,
    {
        diverge()
    }

    /// A reference to the slot's type.
    pub fn never_ref<'a>(self) -> &'a T {
        diverge()
    }

    /// A slot for a reference to the type.
    pub fn borrowed<'a>(self) -> Slot<&'a T> {
        Slot::new()
    }

    /// The type, as one that has no mirror.
    pub fn missing(self) -> Missing<T> {
        diverge()
    }

    /// Asks for the type.
    pub fn ty(self) -> Question
    where
        T: KernelType,
    {
        TypeOf::<T>::ask
    }

    /// Asks for the number that the type is, or points to.
    pub fn number(self) -> Question
    where
        T: KernelType,
    {
        |_| {
            let mut ty = T::kernel_type();
            while let Ty::Reference(target) = ty {
                ty = Ty::clone(&target);
            }
            Answer::Type(ty)
        }
    }

    /// Asks what the type asks.
    pub fn question(self) -> Question
    where
        T: Ask,
    {
        T::ask
    }
}

impl<C: Fn() -> [Question; N], const N: usize> Slot<Outlet<C, N>> {
    /// Ties the slot to a closure that captures only slots.
    pub fn hand_out(self, _questions: C) {}

    /// One of that closure's questions.
    pub fn nth(self, position: usize) -> Question
    where
        C: Copy,
    {
        conjure::<C>()()[position]
    }
}

/// Carries the questions of a part of a body out of the scope of its slots.
pub struct Outlet<C, const N: usize>(PhantomData<C>);

/// Leaves alone a slot whose type is no pointer.
pub trait Peel: Sized {
    /// The same slot.
    fn peel(self) -> Self {
        self
    }
}

impl<T: ?Sized> Peel for Slot<T> {}

macro_rules! peel {
    ($([$($relaxed:tt)*] $pointer:ty),*) => {$(
        impl<T: $($relaxed)*> Slot<$pointer> {
            /// A slot for what the pointer leads to.
            pub fn peel(self) -> Slot<T> {
                Slot::new()
            }
        }
    )*};
}

peel!([?Sized] &T, [?Sized] &mut T, [?Sized] Box<T>, [?Sized] std::sync::Arc<T>);
peel!([] Managed<T>, [] GlobalReadGuard<'_, T>, [] GlobalWriteGuard<'_, T>);

/// Asks for the type `T`.
pub struct TypeOf<T: ?Sized>(PhantomData<T>);

impl<T: KernelType + ?Sized> Ask for TypeOf<T> {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Type(T::kernel_type())
    }
}

/// Stands for a type that kernels cannot name.
pub struct Opaque;

impl Ask for Opaque {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Unresolved
    }
}

impl<T: KernelType> Resolve for &Slot<T> {
    type Output = TypeOf<T>;
}

/// Asks for the type of a `Result` whose error kernels cannot name.
pub struct ResultOf<T, E>(PhantomData<(T, E)>);

impl<T: KernelType, E> Ask for ResultOf<T, E> {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Type(result_type::<T, E>())
    }
}

impl<T: KernelType, E> Resolve for &&Slot<Result<T, E>> {
    type Output = ResultOf<T, E>;
}

impl<T> Resolve for Slot<T> {
    type Output = Opaque;
}
