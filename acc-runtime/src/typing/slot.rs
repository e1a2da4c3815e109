//! A variable that holds nothing but a type.

use super::constant::conjure;
use super::seen::Learn;
use super::{Ask, Describer, Question, classes};
use crate::global::{GlobalReadGuard, GlobalWriteGuard};
use crate::managed::Managed;
use crate::reflect::{KernelType, result_type};
use acc_kernels::typed::{Answer, Ty};
use std::any::{TypeId, type_name};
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

    /// A slot for the type of `value`.
    pub fn like(_value: T) -> Self
    where
        T: Sized,
    {
        Self::new()
    }

    /// Ties the slot to another.
    pub fn same(self, _: Self) {}

    /// A place of the slot's type.
    pub fn place<'a>(self) -> &'a mut T {
        diverge()
    }

    /// The identity of the type.
    pub fn type_id(self) -> TypeId {
        typeid::of::<T>()
    }

    /// Requires the type to be a pointer of the library's.
    pub fn pointer(self)
    where
        T: Pointer,
    {
    }

    /// Asks whether `*` on the type is the user's code.
    pub fn dereferenced(self) -> Question {
        |_| match type_name::<T>().starts_with('&') || !classes::is_users::<T>() {
            true => Answer::Library,
            false => Answer::Dereferenced(typeid::of::<T>()),
        }
    }

    /// Asks whether an `R` is a reference to the type, which is what peeling it has left.
    pub fn referent_of<R>(self, _: Slot<R>) -> Question {
        |_| match type_name::<R>().starts_with('&') && !type_name::<T>().starts_with('&') {
            true => Answer::Reference {
                target: typeid::of::<T>(),
                mutable: type_name::<R>().starts_with("&mut "),
            },
            false => Answer::Library,
        }
    }

    /// Asks for the type.
    pub fn ty(self) -> Question
    where
        T: KernelType,
    {
        |_| Answer::Type(T::kernel_type())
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
peel!([] std::sync::LazyLock<T>);
peel!([] Managed<T>, [] GlobalReadGuard<'_, T>, [] GlobalWriteGuard<'_, T>);

/// One rung of a ladder.
pub trait Resolve {
    /// What the ladder ends in.
    type Output;

    /// An expression of that type.
    fn __acc_resolve(&self) -> Self::Output {
        diverge()
    }
}

/// Any outcome of a call but a refusal.
pub trait Callable {}

/// The callee is the library's.
pub struct Library;

impl Callable for Library {}

impl Ask for Library {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Library
    }
}

/// No kernel can do it.
pub struct Refused;

impl Ask for Refused {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Unresolved
    }
}

/// Asks for the type of a `Result` whose error kernels cannot name.
pub struct ResultOf<T, E>(PhantomData<(T, E)>);

impl<T: KernelType, E> Ask for ResultOf<T, E> {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Type(result_type::<T, E>())
    }
}

impl<T, E> Learn for ResultOf<T, E> {
    fn learn(_: &mut Vec<TypeId>) {}
}

impl<T: KernelType, E> Resolve for &&&&Slot<Result<T, E>> {
    type Output = ResultOf<T, E>;
}

/// A pointer whose `*` is not the user's code.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot name a field behind this `*`",
    label = "not a reference",
    note = "write `let inner = &*outer;` first"
)]
pub trait Pointer {}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(impl<T: ?Sized> Pointer for $pointer {})*};
}

pointers!(
    &T,
    &mut T,
    Box<T>,
    std::rc::Rc<T>,
    std::sync::Arc<T>,
    std::cell::Ref<'_, T>
);
pointers!(std::cell::RefMut<'_, T>, std::sync::MutexGuard<'_, T>);
pointers!(
    std::sync::RwLockReadGuard<'_, T>,
    std::sync::RwLockWriteGuard<'_, T>
);
impl<T> Pointer for std::sync::LazyLock<T> {}
impl<T> Pointer for Managed<T> {}
impl<T> Pointer for GlobalReadGuard<'_, T> {}
impl<T> Pointer for GlobalWriteGuard<'_, T> {}
