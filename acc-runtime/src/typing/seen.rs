//! Asks for a type, by its bounds or else from the [table](crate::reflect::seen) of those seen so far.

use super::{Ask, Describer, Resolve, Slot};
use crate::reflect::KernelType;
use crate::reflect::seen::{Composed, remember, remember_composed, remember_slices};
pub(super) use crate::reflect::seen::{Late, Seen, find, plain, structure, ty};
use acc_kernels::typed::Answer;
use std::any::TypeId;
use std::marker::PhantomData;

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
