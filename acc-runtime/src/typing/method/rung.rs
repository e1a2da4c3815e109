//! The rungs of a method call, in the order in which the macros list them.

use super::{At, Candidate, Guess, Has, Name, Rung};
use crate::typing::classes::{self, Concrete, Derived, Owns, Sliced};
use crate::typing::mirror::{Describe, Found, Mirror};
use crate::typing::probe::{self, Call, Miss};
use crate::typing::registry::{self, Blanket as IsBlanket, without_references};
use crate::typing::rivals::{self, No, OfNumber, OfSlice, Probed, Untested, Yes};
use crate::typing::slot::{Library, Refused};
use crate::typing::stand_ins::Foreign as IsForeign;
use crate::typing::{Ask, Callable, Describer, Samples};
use acc_kernels::typed::Answer;
use std::marker::PhantomData;
use std::sync::Arc;

impl Candidate for Library {
    fn answer(_: &mut Describer, _: &Call) -> Answer {
        Answer::Library
    }
}

impl Candidate for Refused {
    fn answer(_: &mut Describer, _: &Call) -> Answer {
        Answer::Unresolved
    }
}

impl<C: Describe, Mode> Candidate for Found<C, Mode> {
    fn answer(describer: &mut Describer, _: &Call) -> Answer {
        Self::ask(describer)
    }
}

impl<C, Mode> Callable for Found<C, Mode> {}

/// The routine that `call` reaches. Only where `Inherent` exists can that be an inherent one.
pub(super) fn reached<Inherent: Mirror>(describer: &mut Describer, call: &Call) -> Option<Answer> {
    let outcome = call.reach(Samples::default()).and_then(|reached| {
        let owner = without_references(reached.owner);
        let is_own = owner == without_references(call.subject) || owner.starts_with('[');
        let is_possible = Inherent::EXISTS || !reached.siblings.is_empty();
        (is_own && is_possible)
            .then_some(reached)
            .ok_or(Miss::Plain)
    });
    probe::answer(outcome, describer)
}

/// A trait's routine. Without a marker that `IS_SURE` of it, the registry is asked first.
pub struct OfTrait<Inherent, const IS_SURE: bool>(PhantomData<Inherent>);

impl<I, const IS_SURE: bool> Callable for OfTrait<I, IS_SURE> {}

impl<I: Mirror, const IS_SURE: bool> Candidate for OfTrait<I, IS_SURE> {
    fn answer(describer: &mut Describer, call: &Call) -> Answer {
        let routine = (IS_SURE || call.is_likely()).then(|| reached::<I>(describer, call));
        routine.flatten().unwrap_or(Answer::Unresolved)
    }
}

/// A trait's routine, or else the number's own method that hides it.
pub struct OfTraitOrNumber;

impl Callable for OfTraitOrNumber {}

impl Candidate for OfTraitOrNumber {
    fn answer(describer: &mut Describer, call: &Call) -> Answer {
        Self::rival(describer, call).unwrap_or(Answer::Library)
    }

    fn rival(describer: &mut Describer, call: &Call) -> Option<Answer> {
        reached::<super::bound::NoMirror>(describer, call)
    }
}

/// A method of an owning pointer that leads to the same value.
pub struct SameTarget;

impl Callable for SameTarget {}

impl Candidate for SameTarget {
    fn answer(_: &mut Describer, _: &Call) -> Answer {
        Answer::Pointee
    }
}

/// A `Box` or an `Arc` of `S`, whose `as_ref`, `as_mut` or `clone` gives a `T` that leads there too.
pub trait Lends<S: ?Sized, T> {}

impl<S: ?Sized> Lends<S, &S> for Box<S> {}
impl<S: ?Sized> Lends<S, &mut S> for Box<S> {}
impl<S: ?Sized> Lends<S, &S> for Arc<S> {}
impl<S: ?Sized> Lends<S, Self> for Arc<S> {}
impl<S: ?Sized, T, P: Lends<S, T>> Lends<S, T> for &P {}
impl<S: ?Sized, T, P: Lends<S, T>> Lends<S, T> for &mut P {}

/// Declares rungs. Each may have one more type parameter, and binds the mirror `I` and the marker.
macro_rules! rungs {
    ($($(#[$doc:meta])* $rung:ident $(<$own:ident>)? [$($more:ident),*] $depth:ty, $mirror:ty, $marker:ty
        => $outcome:ty $(where { $($bounds:tt)* })?;)*) => {$(
        $(#[$doc])*
        pub struct $rung $(<$own>(std::marker::PhantomData<$own>))?;

        impl<N: Name, R: ?Sized, S: ?Sized, A, T $(, $own)? $(, $more)*>
            Rung<At<N, R, $depth, S, A, T>, $mirror, $marker> for $rung $(<$own>)?
        $(where $($bounds)*)?
        {
            type Outcome = $outcome;
        }
    )*};
}

pub(super) use rungs;

rungs! {
    /// A method of the `Box` or `Arc` itself.
    OfPointer [I, D] D, I, () => Guess<SameTarget, Untested, No, At<N, R, D, S, A, T>> where { R: Lends<S, T> };
    /// An inherent routine at the first step.
    First [C, D] D, Found<C, D>, () => Guess<Found<C, D>, D, No, At<N, R, D, S, A, T>>;
    /// An inherent method of the library's containers, with these rivals.
    Inherent<Mode> [I, D] D, I, () => Guess<Library, Mode, No, At<N, R, D, S, A, T>>
        where { S: Owns<N, Mode> };
    /// A trait's routine on a number that has a method of that name.
    Hidden [I, D, M] D, I, M => Guess<OfTraitOrNumber, rivals::OfHidden, Yes, At<N, R, D, S, A, T>>
        where { S: Owns<N, OfNumber>, N::Key: registry::Marked<M, S, rivals::ByValue, A, T> };
    /// An inherent method of a number.
    Number [I, D] D, I, () => Guess<Library, OfNumber, No, At<N, R, D, S, A, T>>
        where { S: Owns<N, OfNumber> };
    /// A trait's routine that takes `self` in this way.
    Marked<Mode> [I, D, M] D, I, M => Guess<OfTrait<I, true>, Probed, Yes, At<N, R, D, S, A, T>>
        where { N::Key: registry::Marked<M, S, Mode, A, T> };
    /// A trait's routine for a reference to the type.
    MarkedReference [I, D, M] D, I, M => Guess<OfTrait<I, true>, Probed, Yes, At<N, R, D, S, A, T>>
        where { N::Key: registry::Marked<M, S, rivals::Twice, A, T> };
    /// An inherent routine at a later step.
    Later [C, Mode, D] D, Found<C, Mode>, () => Guess<Found<C, Mode>, Mode, No, At<N, R, D, S, A, T>>;
    /// A method of a slice, on an array or a `Vec`.
    OnSlice [I, D] D, I, () => Guess<Library, OfSlice, No, At<N, R, D, S, A, T>>
        where { S: Sliced, N: Has<classes::Slices> };
    /// A trait's routine for a slice, on an array or a `Vec`.
    MarkedSlice [I, D, M] D, I, M => Guess<OfTrait<I, true>, Probed, Yes, At<N, R, D, S, A, T>>
        where { S: Sliced, N::Key: registry::Marked<M, S::Slice, rivals::Far, A, T> };
    /// A routine that a trait provides, or that is for many types.
    Blanket [I, D, M] D, I, M => Guess<OfTrait<I, true>, Probed, Yes, At<N, R, D, S, A, T>>
        where { N::Key: IsBlanket<M, S> };
    /// A method that has a stand-in, or that the evaluator refuses.
    Foreign [I, D] D, I, () => Guess<Library, Untested, No, At<N, R, D, S, A, T>> where { S: IsForeign };
    /// The same, where no trait of a library has that name.
    InherentForeign [I, D] D, I, () => Guess<Library, rivals::OfForeign, No, At<N, R, D, S, A, T>>
        where { S: IsForeign };
    /// A method of the target.
    Beyond [I, D] D, I, () => super::Beyond<At<N, R, D, S, A, T>> where { S: std::ops::Deref + Sized };
    /// A routine that a trait with type parameters provides.
    Anywhere [I, D, M] D, I, M => Guess<OfTrait<I, false>, Probed, Yes, At<N, R, D, S, A, T>>
        where { N::Key: IsBlanket<M, ()> };
    /// A user's type that has no such routine.
    Plain [I, D] D, I, () => Guess<Refused, Untested, No, At<N, R, D, S, A, T>> where { S: Derived };
    /// A type of the library, and a name that it does not have.
    Unlisted [I, D] D, I, () => Guess<Refused, Untested, No, At<N, R, D, S, A, T>> where { S: Concrete };
    /// Decided when the type is known.
    Late [I, D] D, I, () => Guess<OfTrait<I, false>, Probed, Yes, At<N, R, D, S, A, T>>;
}
