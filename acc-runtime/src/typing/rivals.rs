//! Confirms that method lookup gets as far as the method that acc has guessed.
//!
//! For a receiver of type `T`, lookup tries methods that take `T`, `&T` and `&mut T`, and then
//! starts again with what `T` derefs to. At each of these steps an inherent method beats a trait's.
//! So the guess is right unless some *rival* stands at an earlier step.
//!
//! To find one, the macros call the name again where a trait of theirs gives every type a *decoy*
//! of that name. A decoy that takes `&mut self` is reached only if the three steps of its receiver
//! have nothing else, and one that takes `self` only if the first has nothing. A trait's method at
//! the decoy's own step is ambiguous, which rustc reports. A test that is not needed is made on a
//! type that always gives a [`Decoy`].

use super::{Derived, Resolve, Slot, diverge};
use std::marker::PhantomData;

/// What a decoy gives.
pub struct Decoy;

/// Resolves to the slot if its type is the user's, and else to one that has only decoys.
pub struct Own<T: ?Sized>(pub Slot<T>);

impl<T: Derived + ?Sized> Resolve for &Own<T> {
    type Output = Slot<T>;
}

impl<T: ?Sized> Resolve for Own<T> {
    type Output = Slot<Methodless>;
}

/// Stands for a type of the user's that has no methods.
pub struct Methodless;

impl Derived for Methodless {}

/// A choice between two types.
pub trait Flag {
    /// `A` if it is set, else `B`.
    type Pick<A: ?Sized, B: ?Sized>: ?Sized;
}

/// Set.
pub struct Yes;
/// Not set.
pub struct No;

impl Flag for Yes {
    type Pick<A: ?Sized, B: ?Sized> = A;
}

impl Flag for No {
    type Pick<A: ?Sized, B: ?Sized> = B;
}

/// A receiver of type `R`, whose references and known pointers lead to an `S`. Resolving it gives
/// its [`Depth`].
pub struct Reaching<R: ?Sized, S: ?Sized>(PhantomData<(*const R, *const S)>);

impl<R: ?Sized> Slot<R> {
    /// The foot of that ladder.
    pub fn reaching<S: ?Sized>(self, _: Slot<S>) -> Reaching<R, S> {
        diverge()
    }
}

/// How a receiver leads to the type that has the method.
pub trait Depth {
    /// It is not that type itself.
    type IsIndirect: Flag;
    /// It leads there by references alone.
    type IsReference: Flag;
    /// A sample of the receiver can be made.
    type IsSampled: Flag;
}

macro_rules! depths {
    ($($(#[$doc:meta])* $depth:ident: $indirect:ident $reference:ident $sampled:ident;)*) => {$(
        $(#[$doc])*
        pub struct $depth;

        impl Depth for $depth {
            type IsIndirect = $indirect;
            type IsReference = $reference;
            type IsSampled = $sampled;
        }
    )*};
}

depths! {
    /// It is that type; as a mode, the method takes `self`.
    ByValue: No No Yes;
    /// `&`; as a mode, the method takes `&self`.
    Shared: Yes Yes Yes;
    /// `&mut`; as a mode, the method takes `&mut self`.
    Unique: Yes Yes Yes;
    /// `&&`.
    Twice: Yes Yes Yes;
    /// In any other way.
    Far: Yes No No;
}

impl<S: ?Sized> Resolve for &&&&Reaching<S, S> {
    type Output = ByValue;
}

impl<S: ?Sized> Resolve for &&&Reaching<&S, S> {
    type Output = Shared;
}

impl<S: ?Sized> Resolve for &&Reaching<&mut S, S> {
    type Output = Unique;
}

impl<S: ?Sized> Resolve for &Reaching<&&S, S> {
    type Output = Twice;
}

impl<R: ?Sized, S: ?Sized> Resolve for Reaching<R, S> {
    type Output = Far;
}

/// The tests that a method of this mode needs, if it belongs to `S` and the receiver has the
/// depth `D`.
pub trait Rivals<D> {
    /// The three steps of the receiver.
    type Receiver: Flag;
    /// The three steps of `S`.
    type Whole: Flag;
    /// The step `S`.
    type Value: Flag;
    /// The step `&S`.
    type Reference: Flag;
    /// The test of the step `S` must find a method. Only an inherent one can beat the decoy.
    const IS_INHERENT: bool = false;
    /// The tests may reach any method. They serve only to make a trait's ambiguous.
    const IS_OPEN: bool = false;
}

macro_rules! rivals {
    ($($mode:ident { $($depth:ident: $receiver:ident $value:ident $reference:ident),* })*) => {$($(
        impl Rivals<$depth> for $mode {
            type Receiver = $receiver;
            type Whole = No;
            type Value = $value;
            type Reference = $reference;
        }
    )*)*};
}

rivals! {
    ByValue { ByValue: No No No, Shared: Yes No No, Unique: Yes No No, Twice: Yes No Yes, Far: Yes No No }
    Shared { ByValue: No Yes No, Shared: No No No, Unique: Yes Yes No, Twice: Yes No No, Far: Yes Yes No }
    Unique { ByValue: No Yes Yes, Shared: Yes Yes No, Unique: No No No, Twice: Yes No No, Far: Yes Yes Yes }
    SharedSlice { ByValue: No No No, Shared: No No No, Unique: Yes No No, Twice: Yes No No, Far: Yes No No }
    UniqueSlice { ByValue: No No Yes, Shared: Yes No No, Unique: No No No, Twice: Yes No No, Far: Yes No Yes }
    Probed { ByValue: No No No, Shared: No No No, Unique: No No No, Twice: No No No, Far: Yes No No }
}

/// As `Shared`, for a type with no size, which nothing takes by value.
pub struct SharedSlice;
/// As `Unique`, for such a type.
pub struct UniqueSlice;
/// The call itself is made, on the receiver if it is sampled.
pub struct Probed;
/// The method of a number, which takes `self`. Not every number has each.
pub struct OfNumber;
/// The method of a slice, on an array or a `Vec`.
pub struct OfSlice;
/// An inherent method of which it is not known how it takes `self`.
pub struct OfForeign;
/// A method of an ndarray, which may belong to what the array derefs to.
pub struct OfNdarray;
/// A method of `Iterator` that takes `&mut self`.
pub struct OfStep;
/// A method that takes `&self`, of a trait that references have too.
pub struct OfComparison;
/// Another method of the library.
pub struct Untested;

impl<D: Depth> Rivals<D> for OfNumber {
    type Receiver = D::IsIndirect;
    type Whole = No;
    type Value = Yes;
    type Reference = No;
    const IS_INHERENT: bool = true;
}

impl<D: Depth> Rivals<D> for OfSlice {
    type Receiver = D::IsReference;
    type Whole = Yes;
    type Value = No;
    type Reference = No;
}

macro_rules! open {
    ($($mode:ident { $($depth:ident: $value:ident $reference:ident),* })*) => {$($(
        impl Rivals<$depth> for $mode {
            type Receiver = No;
            type Whole = No;
            type Value = $value;
            type Reference = $reference;
            const IS_OPEN: bool = true;
        }
    )*)*};
}

open! {
    OfForeign { ByValue: Yes No, Shared: No Yes, Unique: Yes No, Twice: No Yes, Far: Yes No }
    OfComparison { ByValue: Yes No, Shared: No No, Unique: No No, Twice: No No, Far: No No }
}

impl<D> Rivals<D> for OfNdarray {
    type Receiver = No;
    type Whole = Yes;
    type Value = Yes;
    type Reference = Yes;
    const IS_OPEN: bool = true;
}

impl<D> Rivals<D> for OfStep {
    type Receiver = No;
    type Whole = No;
    type Value = Yes;
    type Reference = Yes;
    const IS_OPEN: bool = true;
}

impl<D> Rivals<D> for Untested {
    type Receiver = No;
    type Whole = No;
    type Value = No;
    type Reference = No;
}
