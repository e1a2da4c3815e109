//! The mirrors of routines that are free or inherent.
//!
//! A mirror is a hidden function beside the routine, with the same parameters, which name
//! resolution finds in the same way. It is never called: the type of its result describes the
//! routine.

use super::constant::conjure;
use super::{Ask, Describer, Description, Reached, Slot, diverge};
use acc_kernels::typed::Answer;
use std::any::TypeId;
use std::marker::PhantomData;

/// A closure that captures only slots, and gives a routine's own type and its description.
pub trait Describe: Fn() -> (TypeId, Description) + Copy {}

impl<C: Fn() -> (TypeId, Description) + Copy> Describe for C {}

/// The result of a mirror, whose routine takes `self` in the way `Mode`.
pub struct Found<C, Mode>(PhantomData<(C, Mode)>);

impl<C: Fn() -> (TypeId, Description) + Copy, Mode> Found<C, Mode> {
    /// Takes the closure's type.
    pub fn new(_describe: C) -> Self {
        Self(PhantomData)
    }
}

impl<C: Describe, Mode> Ask for Found<C, Mode> {
    fn ask(describer: &mut Describer) -> Answer {
        describer.routine(typeid::of::<C>(), || conjure::<C>()().1)
    }
}

impl<C: Describe, Mode> Slot<Found<C, Mode>> {
    /// What the routine, which has this name and belongs to `S`, tells a probe.
    pub fn reached<S: ?Sized>(self, name: u64) -> Reached {
        let (function, description) = conjure::<C>()();
        Reached {
            identity: typeid::of::<C>(),
            description,
            name,
            owner: std::any::type_name::<S>(),
            function: Some(function),
            siblings: &[],
        }
    }
}

/// What a fallback gives: the type `S` has no inherent routine of some name.
pub struct Missing<S: ?Sized>(PhantomData<S>);

/// The outcome of a search for a mirror.
pub trait Mirror {
    /// There is one.
    const EXISTS: bool = false;

    /// The routine, provided that it is `function`. A plain function hides a routine of its name,
    /// but not that routine's mirror.
    fn of(_function: TypeId, _: &mut Describer) -> Option<Answer> {
        None
    }
}

impl<S: ?Sized> Mirror for Missing<S> {}

impl<C: Describe, Mode> Mirror for Found<C, Mode> {
    const EXISTS: bool = true;

    fn of(function: TypeId, describer: &mut Describer) -> Option<Answer> {
        let (own, description) = conjure::<C>()();
        (own == function).then(|| describer.routine(typeid::of::<C>(), || description))
    }
}

impl Missing<()> {
    /// No mirror was looked for.
    pub const NONE: Self = Self(PhantomData);
}

impl<S: ?Sized> Missing<S> {
    /// Resolving this ties `S` to the call's result, or to what that holds, if they can be one type.
    pub fn makes<R>(self, _: Slot<R>) -> Makes<S, R> {
        diverge()
    }
}

impl<C, Mode> Found<C, Mode> {
    /// A routine's own signature says what it makes.
    pub fn makes<R>(self, _: Slot<R>) -> Makes<R, R> {
        diverge()
    }
}

impl<R> Slot<R> {
    /// Resolving this ties `value` to the slot, if the two can be one type.
    pub fn may_be<S>(self, _value: S) -> Makes<S, R> {
        diverge()
    }
}

/// An `S` that may be an `R`.
pub struct Makes<S: ?Sized, R>(PhantomData<(R, *const S)>);

impl<S> super::Resolve for &&&Makes<S, S> {
    type Output = ();
}

impl<S> super::Resolve for &&Makes<S, Option<S>> {
    type Output = ();
}

/// As `Vector3::y_axis()` gives a `Unit` of one.
impl<S, R: crate::typing::stand_ins::Foreign + std::ops::Deref<Target = S>> super::Resolve
    for &Makes<S, R>
{
    type Output = ();
}

impl<S: ?Sized, R> super::Resolve for Makes<S, R> {
    type Output = ();
}
