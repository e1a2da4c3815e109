//! Decides what an operator or an index resolves to.
//!
//! The operands' types name the `impl` exactly, so no decoys are needed.

use super::classes::{Builtin, Classified, Derived, is_users};
use super::impls::{self, Implements};
use super::operation::{self as op, Function, Operation};
use super::probe::{self, Call};
use super::seen::{self, Learn};
use super::slot::{Library, Refused};
use super::{Ask, Callable, Describer, Marked, Resolve, Samples, Slot, diverge};
use crate::reflect::KernelType;
use acc_kernels::typed::Answer;
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

/// Lets pass an operator that a kernel may use.
pub fn operator<T: IsRoutine>(callee: T) -> T {
    callee
}

/// See [`operator`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this operator",
    label = "not a routine",
    note = "put `#[acc::routine]` on the `impl` block of the operator"
)]
pub trait IsRoutine {}

#[diagnostic::do_not_recommend]
impl<T: Callable> IsRoutine for T {}

/// The operator `O` on an `L` and an `R`. `M` is the marker of its routine, or else `()`.
pub struct Operator<O, L: ?Sized, R: ?Sized, M>(PhantomData<(O, M, *const L, *const R)>);

impl<L: ?Sized> Slot<L> {
    /// The foot of the ladder.
    pub fn with<O, R: ?Sized, M>(self, _: O, _: Slot<R>) -> Operator<O, L, R, M> {
        diverge()
    }
}

fn has_users_operand<L: ?Sized, R: ?Sized>() -> bool {
    is_users::<L>() || is_users::<R>()
}

/// The routine of `O`, unless the `impl` can only be the library's.
pub(super) fn users_routine<O: Operation<L, R>, L: ?Sized, R: ?Sized>(
    describer: &mut Describer,
) -> Answer {
    match has_users_operand::<L, R>() {
        true => Call::of::<O, L, R>()
            .routine(describer)
            .unwrap_or(Answer::Unresolved),
        false => Answer::Library,
    }
}

/// An operator that is no comparison, and so cannot be derived.
pub trait Arithmetic {}

/// How an operator finds its routine.
pub trait Operate<L: ?Sized, R: ?Sized>: Operation<L, R> + Sized {
    /// Its routine, or the library.
    fn answer(describer: &mut Describer) -> Answer {
        users_routine::<Self, L, R>(describer)
    }
}

macro_rules! arithmetic {
    ($($marker:ident)*) => {$(
        impl Arithmetic for op::$marker {}
        impl<L: ?Sized, R: ?Sized> Operate<L, R> for op::$marker where Self: Operation<L, R> {}
    )*};
}

arithmetic!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not);
arithmetic!(AddAssign SubAssign MulAssign DivAssign RemAssign);
arithmetic!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);

/// `!=` and `<` have routines of their own, or else follow from `eq` and `partial_cmp`. Between
/// values of one type the evaluator asks for the `impl` itself.
macro_rules! comparisons {
    ($($marker:ident $name:literal from $required:ident: $bound:ident),*) => {$(
        impl<L: $bound<R> + ?Sized, R: ?Sized> Operate<L, R> for op::$marker {
            fn answer(describer: &mut Describer) -> Answer {
                if !has_users_operand::<L, R>() {
                    return Answer::Library;
                }
                match Call::of::<op::$required, L, R>().reach_if_likely() {
                    Ok(reached) if $name != "eq" && impls::overrides_any(&reached, &[$name]) => {
                        users_routine::<Self, L, R>(describer)
                    }
                    outcome => probe::answer(outcome, describer).unwrap_or(
                        match typeid::of::<L>() == typeid::of::<R>() {
                            true => Answer::Library,
                            false => Answer::Unresolved,
                        },
                    ),
                }
            }
        }
    )*};
}

comparisons!(Eq "eq" from Eq: PartialEq, Ne "ne" from Eq: PartialEq);
comparisons!(Lt "lt" from PartialCmp: PartialOrd, Le "le" from PartialCmp: PartialOrd);
comparisons!(Gt "gt" from PartialCmp: PartialOrd, Ge "ge" from PartialCmp: PartialOrd);

/// Asks for the operator `O`, after `K` has entered what rustc knows of the operands.
pub struct Operated<O, L: ?Sized, R: ?Sized, K>(PhantomData<(O, K, *const L, *const R)>);

impl<O, L: ?Sized, R: ?Sized, K> Callable for Operated<O, L, R, K> {}

impl<O: Operate<L, R>, L: ?Sized, R: ?Sized, K: Learn> Ask for Operated<O, L, R, K> {
    fn ask(describer: &mut Describer) -> Answer {
        K::learn(&mut Vec::new());
        O::answer(describer)
    }
}

type Proven<T> = seen::TypeOf<T, seen::how::Proven>;

/// Enters the `impl` with which `O` compares two `T`s.
pub struct Compares<O, T>(PhantomData<(O, T)>);

macro_rules! compares {
    ($bound:ident $constant:ident: $($marker:ident)*) => {$(
        impl<T: $bound> Learn for Compares<op::$marker, T> {
            fn learn(_: &mut Vec<TypeId>) {
                impls::learn::<T>(Implements::<T>::$constant);
            }
        }
    )*};
}

compares!(PartialEq PARTIAL_EQ: Eq Ne);
compares!(PartialOrd PARTIAL_ORD: Lt Le Gt Ge);

// First, since a number whose type is not settled yet would match any routine.
impl<O, L: Builtin + ?Sized, R: Builtin + ?Sized> Resolve for &&&&&&&&&Operator<O, L, R, ()> {
    type Output = Library;
}

impl<O: Operate<L, R>, L, R, M> Resolve for &&&&&&&&Operator<O, L, R, M>
where
    O::Name: Marked<M, L, (), R, ()>,
    L: KernelType,
    R: KernelType,
{
    type Output = Operated<O, L, R, (Proven<L>, Proven<R>)>;
}

impl<O: Operate<L, R>, L: ?Sized, R, M> Resolve for &&&&&&&Operator<O, L, R, M>
where
    O::Name: Marked<M, L, (), R, ()>,
{
    type Output = Operated<O, L, R, ()>;
}

// Both operands count, since a type that is not settled yet would match any one bound.
impl<O: Arithmetic, L: Derived, R: Derived> Resolve for &&&&&&Operator<O, L, R, ()> {
    type Output = Refused;
}

impl<O: Arithmetic, L: Derived, R: Builtin> Resolve for &&&&&Operator<O, L, R, ()> {
    type Output = Refused;
}

impl<O: Arithmetic, L: Builtin, R: Derived> Resolve for &&&&Operator<O, L, R, ()> {
    type Output = Refused;
}

impl<O: Operate<L, R>, L: Derived + KernelType, R: ?Sized> Resolve for &&&Operator<O, L, R, ()>
where
    Compares<O, L>: Learn,
{
    type Output = Operated<O, L, R, (Compares<O, L>, Proven<L>)>;
}

impl<O: Operate<L, R>, L, R: ?Sized> Resolve for &&Operator<O, L, R, ()>
where
    Compares<O, L>: Learn,
{
    type Output = Operated<O, L, R, Compares<O, L>>;
}

impl<O: Operate<L, R>, L: ?Sized, R: ?Sized> Resolve for &Operator<O, L, R, ()> {
    type Output = Operated<O, L, R, ()>;
}

/// The right operand is coerced. The evaluator refuses any operand that is the user's.
impl<O, L: ?Sized, R: ?Sized> Resolve for Operator<O, L, R, ()> {
    type Output = Library;
}

/// An `S` that is indexed with an `R`. Resolving it gives the slot of the type that has the `impl`.
pub struct Indexed<S: ?Sized, R>(PhantomData<(R, *const S)>);

impl<S: ?Sized> Slot<S> {
    /// The foot of that ladder.
    pub fn indexed<R>(self, _: Slot<R>) -> Indexed<S, R> {
        diverge()
    }
}

impl<S: Index<R> + ?Sized, R> Resolve for &&&Indexed<S, R> {
    type Output = Slot<S>;
}

impl<S: Deref<Target: Index<R>> + ?Sized, R> Resolve for &&Indexed<S, R> {
    type Output = Slot<S::Target>;
}

impl<S: Deref<Target: Deref<Target: Index<R>>> + ?Sized, R> Resolve for &Indexed<S, R> {
    type Output = Slot<<S::Target as Deref>::Target>;
}

impl<S: ?Sized, R> Resolve for Indexed<S, R> {
    type Output = Slot<S>;
}

/// The `index` and `index_mut` of an `S` for an `R`, whose markers are `M` and `W`, or else `()`.
pub struct Indexing<S: ?Sized, R, K, M, W>(PhantomData<(R, K, M, W, *const S)>);

impl<S: ?Sized, R, K, M, W> Indexing<S, R, K, M, W> {
    /// The foot of the ladder. `K` enters what rustc knows of the two types.
    pub fn of(_: Slot<S>, _: Slot<R>, _: K) -> Self {
        diverge()
    }
}

/// One of the two functions of indexing.
pub trait Indexer<S: ?Sized, R> {
    /// Its routine, or the library.
    fn answer(describer: &mut Describer) -> Answer;
}

/// One that a type does not have.
impl<S: ?Sized, R> Indexer<S, R> for () {
    fn answer(_: &mut Describer) -> Answer {
        Answer::Library
    }
}

impl<O: Operation<S, R>, S: ?Sized, R> Indexer<S, R> for (O,) {
    fn answer(describer: &mut Describer) -> Answer {
        users_routine::<O, S, R>(describer)
    }
}

/// One whose marker `M` shows it to be a routine. That spares `S` the need of a sample.
impl<O: Operation<S, R, Name: Marked<M, S, (), R, ()>>, S: ?Sized, R, M> Indexer<S, R> for (O, M) {
    fn answer(describer: &mut Describer) -> Answer {
        let call = Call::of::<O, S, R>();
        let samples = match O::Name::function() == call.function {
            true => Samples::unread(),
            false => Samples::default(),
        };
        probe::answer(call.reach(samples), describer).unwrap_or(Answer::Unresolved)
    }
}

/// Asks for the [`Indexer`]s that read and write an `S`.
pub struct Indexers<S: ?Sized, R, K, Read, Write>(PhantomData<(R, K, Read, Write, *const S)>);

impl<S: ?Sized, R, K, Read, Write> Callable for Indexers<S, R, K, Read, Write> {}

impl<S: ?Sized, R, K: Learn, Read, Write> Ask for Indexers<S, R, K, Read, Write>
where
    Read: Indexer<S, R>,
    Write: Indexer<S, R>,
{
    fn ask(describer: &mut Describer) -> Answer {
        if typeid::of::<S>() == typeid::of::<str>() {
            return Answer::Refusal("a kernel cannot cut a string: use a byte string");
        }
        K::learn(&mut Vec::new());
        match Read::answer(describer) {
            read @ Answer::Routine(_) => Answer::Indexers {
                owner: typeid::of::<S>(),
                routines: [read, Write::answer(describer)].into(),
            },
            other => other,
        }
    }
}

/// The type that has the `impl` lies too many `Deref`s away.
pub struct Unindexed;

impl Callable for Unindexed {}

impl Ask for Unindexed {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Refusal("a kernel cannot index through this many `Deref`s: name the inner field")
    }
}

type NameOf<O> = <O as Function>::Name;

impl<S: Classified + ?Sized, R: Builtin, K> Resolve for &&&&&&&Indexing<S, R, K, (), ()> {
    type Output = Library;
}

impl<S: IndexMut<R> + ?Sized, R, K, M, W> Resolve for &&&&&&Indexing<S, R, K, M, W>
where
    NameOf<op::Index>: Marked<M, S, (), R, ()>,
    NameOf<op::IndexMut>: Marked<W, S, (), R, ()>,
{
    type Output = Indexers<S, R, K, (op::Index, M), (op::IndexMut, W)>;
}

impl<S: IndexMut<R> + ?Sized, R, K, M> Resolve for &&&&&Indexing<S, R, K, M, ()>
where
    NameOf<op::Index>: Marked<M, S, (), R, ()>,
{
    type Output = Indexers<S, R, K, (op::Index, M), (op::IndexMut,)>;
}

impl<S: Index<R> + ?Sized, R, K, M> Resolve for &&&&Indexing<S, R, K, M, ()>
where
    NameOf<op::Index>: Marked<M, S, (), R, ()>,
{
    type Output = Indexers<S, R, K, (op::Index, M), ()>;
}

impl<S: Derived + Index<R>, R, K> Resolve for &&&Indexing<S, R, K, (), ()> {
    type Output = Refused;
}

impl<S: IndexMut<R> + ?Sized, R, K> Resolve for &&Indexing<S, R, K, (), ()> {
    type Output = Indexers<S, R, K, (op::Index,), (op::IndexMut,)>;
}

impl<S: Index<R> + ?Sized, R, K> Resolve for &Indexing<S, R, K, (), ()> {
    type Output = Indexers<S, R, K, (op::Index,), ()>;
}

impl<S: ?Sized, R, K> Resolve for Indexing<S, R, K, (), ()> {
    type Output = Unindexed;
}
