//! Decides what a method call resolves to.
//!
//! The macros list the [rungs](rung) that may apply to a name, and the first whose bounds hold
//! gives the guess. If the receiver is the user's `Deref`, a second climb starts from its target.
//! The guess then says which `rivals` to test for, and whether to make the call.

pub mod bound;
pub mod rung;

pub use super::rivals::{ByValue, Shared, SharedSlice, Unique, UniqueSlice};
pub use super::rivals::{OfForeign, OfNdarray, OfNumber, OfSlice};

use super::probe::{Call, Invoke, Probe};
use super::rivals::{Decoy, Depth, Flag, No, Rivals, Step};
use super::seen::Learn;
use super::{Ask, Callable, Describer, Resolve, Slot, classes, diverge, impls};
use acc_kernels::typed::Answer;
use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

/// A name that a body calls, as a type of the macros. It is also the receiver of the tests that
/// are not needed.
pub trait Name {
    /// The hash of the name.
    const HASH: u64;
    /// That, as a [`Named`](super::Named).
    type Key;
    /// The rungs, as nested pairs.
    type Rungs;
}

/// The library's types of this sort have an inherent method of the name.
pub trait Has<Sort> {
    /// Its rivals.
    type Mode;
}

/// A call of the name `N` on a receiver of type `R`, which has the `Depth` `D` and leads to an
/// `S`. `A` is the tuple of the arguments' types, and `T` the type of the result.
pub struct At<N, R: ?Sized, D, S: ?Sized, A, T>(PhantomData<(N, D, A, T, *const R, *const S)>);

/// A search among `Rungs`. `M` is the marker of a trait's routine, or else `()`.
pub struct Ladder<Rungs, Call, Mirror, M>(PhantomData<(Rungs, Call, Mirror, M)>);

type Foot<N, R, D, S, A, T, Mirror, M> =
    Ladder<<N as Name>::Rungs, At<N, R, D, S, A, T>, Mirror, M>;

/// The foot of the ladder.
pub fn ladder<N: Name, R: ?Sized, D, S: ?Sized, A, T, Mirror, M>(
    _: N,
    (_, _, _): (Slot<R>, D, Slot<S>),
    (_, _): (A, Slot<T>),
    _: Mirror,
) -> Foot<N, R, D, S, A, T, Mirror, M> {
    diverge()
}

impl<First, Rest, C, Mirror, M> Deref for Ladder<(First, Rest), C, Mirror, M> {
    type Target = Ladder<Rest, C, Mirror, M>;

    fn deref(&self) -> &Self::Target {
        diverge()
    }
}

/// One way to resolve the call `C`.
pub trait Rung<C, Mirror, M> {
    /// A [`Guess`], or [`Beyond`].
    type Outcome;
}

impl<First: Rung<C, Mirror, M>, Rest, C, Mirror, M> Resolve
    for Ladder<(First, Rest), C, Mirror, M>
{
    type Output = First::Outcome;
}

/// The callee is the `Candidate` `K`, if a method of this `Mode` has no rival. `Probes` says
/// whether it needs to make the call.
pub struct Guess<K, Mode, Probes, C>(PhantomData<(K, Mode, Probes, C)>);

/// The method belongs to what the receiver derefs to.
pub struct Beyond<C>(PhantomData<C>);

/// The outcome of the first climb.
pub trait Climbed: Sized {
    /// Where the second starts, and the test that it needs.
    type Target: ?Sized;
    /// See `Target`.
    type Passed: ?Sized;
    /// The receiver to test, where the second climb asks for a test of `Second`.
    type Receiver<Second: ?Sized>: ?Sized;
    /// The second climb.
    type Rungs;
    /// Its call.
    type Call;

    /// Enters what rustc knows of the `Deref` that was passed, and says whether it is the user's.
    fn passes_users_deref() -> bool {
        false
    }
}

impl<K, Mode, P, N, R: ?Sized, D, S: ?Sized, A, T> Climbed
    for Guess<K, Mode, P, At<N, R, D, S, A, T>>
{
    type Target = N;
    type Passed = N;
    type Receiver<Second: ?Sized> = Second;
    type Rungs = (Self, ());
    type Call = ();
}

impl<K, Mode, P, C, Mirror> Rung<(), Mirror, ()> for Guess<K, Mode, P, C> {
    type Outcome = Self;
}

impl<N: Name, R: ?Sized, D: Depth, S: Deref, A, T> Climbed for Beyond<At<N, R, D, S, A, T>> {
    type Target = S::Target;
    type Passed = S;
    type Receiver<Second: ?Sized> = Pick<D::IsReference, R, N>;
    type Rungs = N::Rungs;
    type Call = At<N, S::Target, ByValue, S::Target, A, T>;

    fn passes_users_deref() -> bool {
        impls::learn::<S>(impls::Implements::<S>::DEREF);
        classes::is_users::<S>()
    }
}

impl<F: Climbed> Slot<F> {
    /// The place on which to look for a second mirror.
    pub fn target<'a>(self) -> &'a mut F::Target {
        diverge()
    }

    /// The foot of the second ladder.
    pub fn climb<Mirror, M>(self, _: Mirror) -> Ladder<F::Rungs, F::Call, Mirror, M> {
        diverge()
    }
}

type Pick<F, A, N> = <F as Flag>::Pick<A, N>;

/// The outcome of the second climb.
pub trait Final {
    /// The call's receiver, if it is to be tested.
    type Receiver: ?Sized;
    /// The other tests, as in `Rivals`.
    type Whole: Step;
    /// See `Whole`.
    type Reference: Step;
    /// See `Whole`.
    type Value: Step;
    /// The receiver of a test that is not needed.
    type Name;
    /// The receiver of the call that is made.
    type Probed: ?Sized;
    /// The type that has the method.
    type Owner: ?Sized;

    /// What the guess comes to, if the tests gave `Tests`.
    fn answer<Tests: Outcomes>(describer: &mut Describer, invoke: Invoke) -> Answer;
}

/// A guess at a callee.
pub trait Candidate {
    /// The callee, if `call` bears the guess out.
    fn answer(describer: &mut Describer, call: &Call) -> Answer;

    /// The callee, if the tests have found a rival.
    fn rival(_: &mut Describer, _: &Call) -> Option<Answer> {
        None
    }
}

/// Whether each test reached its decoy.
pub trait Outcomes {
    /// That of the step `S` comes last.
    fn reached() -> [bool; 5];
}

impl<A, B, C, D, E> Outcomes for ((A, B, C), (D, E)) {
    fn reached() -> [bool; 5] {
        use typeid::of;
        [of::<A>(), of::<B>(), of::<C>(), of::<D>(), of::<E>()].map(|it| it == of::<Decoy>())
    }
}

impl<K: Candidate, Mode, P: Flag, N: Name, R: ?Sized, D: Depth, S: ?Sized, A, T> Final
    for Guess<K, Mode, P, At<N, R, D, S, A, T>>
where
    Mode: Rivals<D::Row>,
{
    type Receiver = Pick<Mode::Receiver, R, N>;
    type Whole = Mode::Whole;
    type Value = Mode::Value;
    type Reference = Mode::Reference;
    type Name = N;
    type Probed = Pick<P, Pick<D::IsSampled, R, Pick<Mode::Receiver, S, N>>, N>;
    type Owner = S;

    fn answer<Tests: Outcomes>(describer: &mut Describer, invoke: Invoke) -> Answer {
        let (name, subject, function) = (N::HASH, type_name::<S>(), None);
        let call = Call {
            name,
            subject,
            function,
            invoke,
        };
        let [receiver, passed, others @ ..] = Tests::reached();
        let expected = [!Mode::IS_IMPORTED, true, !Mode::IS_INHERENT];
        if receiver && passed && (Mode::IS_OPEN || others == expected) {
            return K::answer(describer, &call);
        }
        let rival = passed.then(|| K::rival(describer, &call)).flatten();
        rival.unwrap_or(Answer::Refusal(
            "this call reaches another method of its name than the one that kernels have: \
             put `#[acc::routine]` on that one's `impl`, or call the other by its path",
        ))
    }
}

impl<K: Callable, Mode, P, C> Callable for Guess<K, Mode, P, C> {}

/// A second `Deref` is not followed.
impl<N, R: ?Sized, D, S: ?Sized, A, T> Final for Beyond<At<N, R, D, S, A, T>> {
    type Receiver = N;
    type Whole = No;
    type Value = No;
    type Reference = No;
    type Name = N;
    type Probed = N;
    type Owner = S;

    fn answer<Tests: Outcomes>(_: &mut Describer, _: Invoke) -> Answer {
        Answer::Unresolved
    }
}

impl<C> Callable for Beyond<C> {}

type On<'a, G, At> = &'a mut <At as Step>::Of<'a, <G as Final>::Owner, <G as Final>::Name>;

/// The receivers of the tests, in their order.
pub type Tested<'a, F, G> = (
    &'a mut <F as Climbed>::Receiver<<G as Final>::Receiver>,
    &'a mut <F as Climbed>::Passed,
    On<'a, G, <G as Final>::Whole>,
    On<'a, G, <G as Final>::Reference>,
    On<'a, G, <G as Final>::Value>,
);

impl<G: Final> Slot<G> {
    /// The receivers of the tests, after a first climb that gave `F`.
    pub fn tested<'a, F: Climbed>(self, _: Slot<F>) -> Tested<'a, F, G>
    where
        G::Owner: 'a,
    {
        diverge()
    }

    /// The receiver of the call that is made.
    pub fn probed(self) -> Slot<G::Probed> {
        Slot::new()
    }

    /// The type that has the method.
    pub fn owner(self) -> Slot<G::Owner> {
        Slot::new()
    }

    /// Resolving this gives two receivers for a call with the library's trait in scope: a number and
    /// a reference to it, or else `name` twice.
    pub fn as_number<N>(self, _name: N) -> Number<G, N> {
        diverge()
    }

    /// The whole question. `K` enters what rustc knows of the types.
    pub fn confirmed<F, Tests, K, C>(
        self,
        _: Slot<F>,
        _: Tests,
        _: K,
        _: Slot<C>,
    ) -> MethodCall<F, G, Tests, K, C> {
        diverge()
    }
}

/// See [`Slot::as_number`].
pub struct Number<G, N>(PhantomData<(G, N)>);

impl<Mode, P, C, S: classes::Builtin + 'static, N> Resolve
    for &Number<Guess<bound::OfLibrary<S>, Mode, P, C>, N>
{
    type Output = (S, &'static S);
}

impl<G, N> Resolve for Number<G, N> {
    type Output = (N, N);
}

/// Asks for the callee of a method call. The `Probe` `C` makes it.
pub struct MethodCall<F, G, Tests, K, C>(PhantomData<(F, G, Tests, K, C)>);

impl<F: Climbed, G: Final, Tests: Outcomes, K: Learn, C: Probe> Ask
    for MethodCall<F, G, Tests, K, C>
{
    fn ask(describer: &mut Describer) -> Answer {
        K::learn(&mut Vec::new());
        match G::answer::<Tests>(describer, C::invoke) {
            Answer::Unresolved => Answer::Unresolved,
            callee if F::passes_users_deref() => Answer::Beyond {
                owner: typeid::of::<G::Owner>(),
                callee: callee.into(),
            },
            callee => callee,
        }
    }
}
