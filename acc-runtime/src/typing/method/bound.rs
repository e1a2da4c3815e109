//! The rungs for the methods of the library's traits. The bound shows that the type has the method.

use super::rung::{reached, rungs};
use super::{At, Candidate, Guess, Name, Rung};
use crate::typing::classes::{Derived, Holding, Sliced, is_users, mentions_users_types};
use crate::typing::impls::{self, Implements, evaluated};
use crate::typing::mirror::Missing;
use crate::typing::operation::{self as op, Operation};
use crate::typing::operator::users_routine;
use crate::typing::probe::{Call, Invoke};
use crate::typing::rivals::{
    ByValue, No, OfComparison, OfImported, OfOperator, OfStep, Shared, Untested, Yes,
};
use crate::typing::seen::Learn;
use crate::typing::slot::Library;
use crate::typing::{Ask, Callable, Describer, Resolve, Slot, diverge};
use acc_kernels::ir::name_hash;
use acc_kernels::typed::{Answer, StdTrait};
use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

pub(super) type NoMirror = Missing<()>;

fn routine(describer: &mut Describer, call: &Call) -> Option<Answer> {
    call.is_likely()
        .then(|| reached::<NoMirror>(describer, call))?
}

/// A method of the library's, unless `S` is the user's type.
pub struct OfLibrary<S: ?Sized>(PhantomData<S>);

impl<S: ?Sized> Callable for OfLibrary<S> {}

impl<S: ?Sized> Candidate for OfLibrary<S> {
    fn answer(describer: &mut Describer, call: &Call) -> Answer {
        match is_users::<S>() {
            true => routine(describer, call).unwrap_or(Answer::Unresolved),
            false => Answer::Library,
        }
    }
}

/// A trait that can be derived.
pub trait Derivable<S: ?Sized> {
    /// Which it is.
    const TRAIT: StdTrait;

    /// Enters the type's `impl`s, and gives what a kernel does for the method with this hash.
    fn evaluated(name: u64) -> Option<Invoke>;
}

macro_rules! derivable {
    ($($marker:ident [$($bound:tt)*] [$($constant:ident)*] { $($name:literal => $evaluated:expr),* })*) => {$(
        impl<S: $($bound)*> Derivable<S> for $marker {
            const TRAIT: StdTrait = StdTrait::$marker;

            fn evaluated(name: u64) -> Option<Invoke> {
                $(impls::learn::<S>(Implements::<S>::$constant);)*
                let all = [$(($name, $evaluated as Invoke)),*];
                all.into_iter().find(|it| name_hash(it.0) == name).map(|it| it.1)
            }
        }
    )*};
}

use evaluated::{extreme, operation};

derivable! {
    Clone [std::clone::Clone] [CLONE] { "clone" => operation::<op::Clone, S, ()> }
    PartialEq [std::cmp::PartialEq + ?Sized] [PARTIAL_EQ] {
        "eq" => operation::<op::Eq, S, S>, "ne" => operation::<op::Ne, S, S>
    }
    PartialOrd [std::cmp::PartialOrd + ?Sized] [PARTIAL_ORD] {
        "partial_cmp" => operation::<op::PartialCmp, S, S>,
        "lt" => operation::<op::Lt, S, S>, "le" => operation::<op::Le, S, S>,
        "gt" => operation::<op::Gt, S, S>, "ge" => operation::<op::Ge, S, S>
    }
    Ord [std::cmp::Ord] [ORD PARTIAL_ORD] {
        "cmp" => operation::<op::Cmp, S, S>, "max" => extreme::<S, true>, "min" => extreme::<S, false>
    }
}

/// A method of the derivable trait `B`. On the user's type an inherent method may hide it, so the
/// call must give what the trait's does.
pub struct OfDerivable<B, S: ?Sized>(PhantomData<(B, *const S)>);

impl<B, S: ?Sized> Callable for OfDerivable<B, S> {}

impl<B: Derivable<S>, S: ?Sized> Candidate for OfDerivable<B, S> {
    fn answer(describer: &mut Describer, call: &Call) -> Answer {
        let evaluated = B::evaluated(call.name);
        if !is_users::<S>() {
            return Answer::Library;
        }
        routine(describer, call).unwrap_or_else(|| match evaluated {
            _ if impls::is_plain::<S>(B::TRAIT) => Answer::Unresolved,
            Some(evaluated) if impls::agree(call.invoke, evaluated) => Answer::Library,
            _ => Answer::Refusal(
                "acc cannot confirm that this method is std's: call it by its trait, as in \
                 `Ord::clamp(a, b, c)`, or put `#[acc::routine]` on the `impl` that has it",
            ),
        })
    }
}

/// A method that only calls the function `O` of the type `L`, as `into` calls `from`.
pub struct Forwards<O, L, R>(PhantomData<(O, L, R)>);

impl<O, L, R> Callable for Forwards<O, L, R> {}

impl<O: Operation<L, R>, L, R> Candidate for Forwards<O, L, R> {
    fn answer(describer: &mut Describer, _: &Call) -> Answer {
        let is_identity = typeid::of::<L>() == typeid::of::<R>() && O::NAME == name_hash("from");
        match is_identity {
            true => Answer::Library,
            false => users_routine::<O, L, R>(describer),
        }
    }
}

/// Declares the rungs of traits whose methods have the rivals of `$mode`.
macro_rules! numeric {
    ($($(#[$only:meta])? $rung:ident $mode:ident: $bound:path;)*) => {$(
        $(#[$only])?
        rungs! {
            #[doc = concat!("`", stringify!($bound), "`.")]
            $rung [I, D] D, I, () => Guess<OfLibrary<S>, $mode, Yes, At<N, R, D, S, A, T>> where { S: $bound };
        }
    )*};
}

numeric! {
    Signed Shared: num_traits::Signed;
    SignedFloat Untested: IsSignedFloat;
    Float ByValue: num_traits::Float;
    Real ByValue: num_traits::real::Real;
    FloatCore ByValue: num_traits::float::FloatCore;
    PrimInt ByValue: num_traits::PrimInt;
    ToPrimitive OfImported: num_traits::ToPrimitive;
    Zero OfImported: num_traits::Zero;
    One OfImported: num_traits::One;
    #[cfg(feature = "nalgebra")]
    Field Untested: nalgebra::ComplexField;
}

/// Both these traits have an `abs`, at different steps.
pub trait IsSignedFloat {}

impl<T: num_traits::Signed + num_traits::Float> IsSignedFloat for T {}

/// Without the feature, no type has nalgebra's bounds.
#[cfg(not(feature = "nalgebra"))]
pub struct Field;

rungs! {
    /// `Clone`.
    Clone [I, D] D, I, () => Guess<OfDerivable<Self, S>, OfComparison, Yes, At<N, R, D, S, A, T>>
        where { Self: Derivable<S> };
    /// `PartialEq`.
    PartialEq [I, D] D, I, () => Guess<OfDerivable<Self, S>, OfComparison, Yes, At<N, R, D, S, A, T>>
        where { Self: Derivable<S> };
    /// `PartialOrd`.
    PartialOrd [I, D] D, I, () => Guess<OfDerivable<Self, S>, OfComparison, Yes, At<N, R, D, S, A, T>>
        where { Self: Derivable<S> };
    /// `Ord::cmp`.
    Cmp [I, D] D, I, () => Guess<OfDerivable<Ord, S>, OfComparison, Yes, At<N, R, D, S, A, T>>
        where { Ord: Derivable<S> };
    /// `Ord`, where the method takes `self`.
    Ord [I, D] D, I, () => Guess<OfDerivable<Self, S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { Self: Derivable<S> };
    /// `Ord` on slices, which have no `max`.
    SliceOrd [I, D] D, I, () => Guess<OfLibrary<S>, Untested, No, At<N, R, D, S, A, T>> where { S: std::cmp::Ord };
    /// An operator that is called as a method, on the type.
    Operator<O> [I, D] D, I, () => Guess<OfLibrary<S>, OfOperator, Yes, At<N, R, D, S, A, T>>
        where { S: Sized, A: Operand, O: Operation<S, A::Right> };
    /// The same, where it takes `&mut self`.
    Assignment<O> [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { S: Sized, A: Operand, O: Operation<S, A::Right> };
    /// The same, on a reference to it.
    OperatorOfReference<O> [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { A: Operand, O: Operation<R, A::Right> };
    /// `AsPrimitive`.
    AsPrimitive [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { S: num_traits::AsPrimitive<T>, T: Copy + 'static };
    /// `Into`, by `From`.
    From [I, D] D, I, () => Guess<Forwards<op::From, T, R>, Untested, No, At<N, R, D, S, A, T>>
        where { R: Sized, T: std::convert::From<R> };
    /// `Into` of any other kind.
    Into [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { R: std::convert::Into<T> };
    /// `TryInto`, by `TryFrom`.
    TryFrom [I, D] D, I, () => Guess<Forwards<op::TryFrom, T::Value, R>, Untested, No, At<N, R, D, S, A, T>>
        where { R: Sized, T: Tried<Value: std::convert::TryFrom<R>> };
    /// `TryInto`, from a slice to an array.
    TryFromSlice [I, D] D, I, () => Guess<Library, Untested, No, At<N, R, D, S, A, T>>
        where { S: Sliced, T: Tried<Value: Sliced> };
    /// `sum` or `product`, which is the function `O` of the result.
    Total<O> [I, D] D, I, () => Guess<Forwards<O, T, S::Item>, Untested, No, At<N, R, D, S, A, T>>
        where { R: std::iter::Iterator, S: std::iter::Iterator };
    /// `ExactSizeIterator`.
    ExactSize [I, D] D, I, () => Guess<OfIterator<S, T>, Shared, No, At<N, R, D, S, A, T>>
        where { S: ExactSizeIterator + Sized };
    /// `Iterator`, where the method takes `&mut self`.
    IteratorStep [I, D] D, I, () => Guess<OfIterator<S, T>, OfStep, No, At<N, R, D, S, A, T>>
        where { R: std::iter::Iterator, S: std::iter::Iterator + Sized };
    /// `Iterator`. Behind a `&`, which is no iterator, the name means something else.
    Iterator [I, D] D, I, () => Guess<OfIterator<S, T>, Untested, No, At<N, R, D, S, A, T>>
        where { R: std::iter::Iterator, S: std::iter::Iterator };
    /// `AsRef`, to a slice.
    AsRef [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { T: Deref<Target: Sliced>, S: std::convert::AsRef<T::Target> };
    /// `AsMut`, to a slice.
    AsMut [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { T: Deref<Target: Sliced>, S: std::convert::AsMut<T::Target> };
    /// `IntoIterator`, of the receiver.
    IntoIterator [I, D] D, I, () => Guess<OfLibrary<S>, Untested, Yes, At<N, R, D, S, A, T>>
        where { R: std::iter::IntoIterator };
    /// `IntoIterator`, of what the receiver leads to.
    IntoIteratorLater [I, D] D, I, () => Guess<OfLibrary<S>, Untested, No, At<N, R, D, S, A, T>>
        where { for<'a> &'a S: std::iter::IntoIterator };
}

/// The arguments of an operator's method.
pub trait Operand {
    /// Its right operand.
    type Right;
}

impl Operand for () {
    type Right = ();
}

impl<R> Operand for (R,) {
    type Right = R;
}

/// A `Result`.
pub trait Tried {
    /// What it holds on success.
    type Value;
}

impl<T, E> Tried for Result<T, E> {
    type Value = T;
}

/// A method of the iterator `S` that gives a `T`.
pub struct OfIterator<S: ?Sized, T>(PhantomData<(T, *const S)>);

impl<S: ?Sized, T> Callable for OfIterator<S, T> {}

impl<S: ?Sized, T> Candidate for OfIterator<S, T> {
    /// Only the trait's own method makes one of std's adaptors.
    fn answer(_: &mut Describer, _: &Call) -> Answer {
        match !is_users::<S>() || type_name::<T>().starts_with("core::iter::adapters::") {
            true => Answer::Library,
            false => Answer::Refusal(
                "acc cannot confirm that this is `Iterator`'s method on your own iterator: \
                 write a `for` loop, or put `.map(|item| item)` before it",
            ),
        }
    }
}

/// Asks the evaluator to be ready for the trait `B` of the elements `E`, which `K` enters.
pub struct Needs<B, E: ?Sized, K>(PhantomData<(B, K, *const E)>);

impl<E: ?Sized> Slot<E> {
    /// The foot of that ladder.
    pub fn needs<B, K>(self, _: B, _: K) -> Needs<B, E, K> {
        diverge()
    }

    /// The foot of a ladder that gives the slot of what the type holds or yields. A tuple stands
    /// for itself, and the user's own type for nothing.
    pub fn elements(self) -> Elements<E> {
        diverge()
    }
}

impl<B: Derivable<E>, E: ?Sized, K> Resolve for &Needs<B, E, K> {
    type Output = Needs<B, E, K>;
}

impl<B, E: ?Sized, K> Resolve for Needs<B, E, K> {
    type Output = Library;
}

impl<B: Derivable<E>, E: ?Sized, K: Learn> Ask for Needs<B, E, K> {
    /// The library clones by copying.
    fn ask(_: &mut Describer) -> Answer {
        if !mentions_users_types(type_name::<E>()) {
            return Answer::Library;
        }
        K::learn(&mut Vec::new());
        B::evaluated(0);
        match typeid::of::<B>() != typeid::of::<Clone>() || impls::is_derived::<E>(StdTrait::Clone)
        {
            true => Answer::Library,
            false => Answer::Refusal(
                "a library function clones values whose `Clone` is no plain copy: write a loop that \
                 calls `clone`, and put `#[acc::routine]` on its `impl`",
            ),
        }
    }
}

/// See [`Slot::elements`].
pub struct Elements<S: ?Sized>(PhantomData<S>);

impl<S: Derived> Resolve for &&&Elements<S> {
    type Output = Slot<()>;
}

impl<S: Holding + ?Sized> Resolve for &&Elements<S> {
    type Output = Slot<S::Element>;
}

impl<S: std::iter::Iterator + ?Sized> Resolve for &Elements<S> {
    type Output = Slot<S::Item>;
}

impl<S: ?Sized> Resolve for Elements<S> {
    type Output = Slot<S>;
}
