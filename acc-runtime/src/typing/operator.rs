//! Decides what an operator resolves to, as [`probe`](super::probe) does for calls.

use super::probe::{ByImpl, Dispatch, Late, Library, Method, Refused, Resolve};
use super::sorts::{Builtin, Derived};
use super::{Slot, diverge};
use std::marker::PhantomData;

/// The operator whose method `HASH` names. One that `COMPARES` may be derived.
pub struct Operator<const HASH: u64, const COMPARES: bool>;

/// An operator with the left type `L` and the other slots `A`.
pub struct Probe<O, L: ?Sized, A, M>(PhantomData<(O, A, M, *const L)>);

impl<const H: u64, const C: bool> Operator<H, C> {
    /// The start of a lookup.
    pub fn probe<L: ?Sized, A, M>(_: Slot<L>, _: A) -> Probe<Self, L, A, M> {
        diverge()
    }
}

// First, since a number whose type is not settled yet would match any routine.
impl<O, L: Builtin + ?Sized, A: Builtin> Resolve for &&&&Probe<O, L, A, ()> {
    type Output = Library;
}

impl<const H: u64, const C: bool, L: ?Sized, A, M> Resolve for &&&Probe<Operator<H, C>, L, A, M>
where
    Dispatch: Method<M, L, A, H>,
{
    type Output = ByImpl<M, L, A, H>;
}

impl<const H: u64, L: Derived, A> Resolve for &&Probe<Operator<H, false>, L, A, ()> {
    type Output = Refused;
}

impl<const H: u64, L: Builtin, R: Derived> Resolve
    for &Probe<Operator<H, false>, L, (Slot<R>,), ()>
{
    type Output = Refused;
}

impl<const H: u64, const C: bool, L: ?Sized, A> Resolve for Probe<Operator<H, C>, L, A, ()> {
    type Output = Late<L, A, (), H, true>;
}
