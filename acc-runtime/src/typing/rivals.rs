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
    /// The depth whose tests it needs.
    type Row;
}

macro_rules! depths {
    ($($(#[$doc:meta])* $depth:ident: $indirect:ident $reference:ident $sampled:ident $row:ident;)*) => {$(
        $(#[$doc])*
        pub struct $depth;

        impl Depth for $depth {
            type IsIndirect = $indirect;
            type IsReference = $reference;
            type IsSampled = $sampled;
            type Row = $row;
        }
    )*};
}

depths! {
    /// It is that type; as a mode, the method takes `self`.
    ByValue: No No Yes ByValue;
    /// `&`; as a mode, the method takes `&self`.
    Shared: Yes Yes Yes Shared;
    /// `&mut`; as a mode, the method takes `&mut self`.
    Unique: Yes Yes Yes Unique;
    /// References to a `&`.
    Twice: Yes Yes Yes Twice;
    /// `&&mut` or `&mut &mut`.
    TwiceUnique: Yes Yes Yes Far;
    /// In any other way.
    Far: Yes No No Far;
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

macro_rules! nested {
    ($($receiver:ty: $depth:ident),*) => {$(
        impl<S: ?Sized> Resolve for &Reaching<$receiver, S> {
            type Output = $depth;
        }
    )*};
}

nested!(&&S: Twice, &mut &S: Twice, &&&S: Twice, &mut &&S: Twice, &&mut &S: Twice, &mut &mut &S: Twice);
nested!(&&mut S: TwiceUnique, &mut &mut S: TwiceUnique);

impl<R: ?Sized, S: ?Sized> Resolve for Reaching<R, S> {
    type Output = Far;
}

/// The receiver of a test, for a method of the type `S`.
pub trait Step {
    /// That type, or `N` for no test.
    type Of<'a, S: ?Sized + 'a, N>: ?Sized;
}

impl Step for No {
    type Of<'a, S: ?Sized + 'a, N> = N;
}

impl Step for ByValue {
    type Of<'a, S: ?Sized + 'a, N> = S;
}

impl Step for Shared {
    type Of<'a, S: ?Sized + 'a, N> = &'a S;
}

impl Step for Unique {
    type Of<'a, S: ?Sized + 'a, N> = &'a mut S;
}

impl Step for Twice {
    type Of<'a, S: ?Sized + 'a, N> = &'a &'a S;
}

/// The tests that a method of this mode needs, if it belongs to `S` and the receiver has the
/// depth `D`. A `Far` receiver is taken to pass `&mut S`.
pub trait Rivals<D> {
    /// Whether to test the three steps of the receiver.
    type Receiver: Flag;
    /// Another type, whose three steps are tested.
    type Whole: Step;
    /// The one step `&S` or `&mut S`.
    type Reference: Step;
    /// The one step `S`.
    type Value: Step;
    /// The test of the step `S` must find a method. Only an inherent one can beat the decoy.
    const IS_INHERENT: bool = false;
    /// The test of `Whole` must find a method, or else the library's trait is not in scope.
    const IS_IMPORTED: bool = false;
    /// All tests but the receiver's may reach any method. They only make a trait's ambiguous.
    const IS_OPEN: bool = false;
}

/// As `Shared`, for a type with no size, which nothing takes by value.
pub struct SharedSlice;
/// As `Unique`, for such a type.
pub struct UniqueSlice;
/// The call itself is made, on the receiver if it is sampled.
pub struct Probed;
/// The method of a number, which takes `self`. Not every number has each.
pub struct OfNumber;
/// The same, where a trait's routine has that name too.
pub struct OfHidden;
/// A method that takes `&self`, of a trait that no prelude brings in.
pub struct OfImported;
/// An operator that assigns nothing. The type may have it, and so may a reference to it.
pub struct OfOperator;
/// The method of a slice, on an array or a `Vec`.
pub struct OfSlice;
/// An inherent method of which it is not known how it takes `self`.
pub struct OfForeign;
/// A method that takes `&self`, of a trait that references have too.
pub struct OfComparison;
/// A method of an ndarray, which may belong to what the array derefs to.
pub struct OfNdarray;
/// A method of `Iterator` that takes `&mut self`.
pub struct OfStep;
/// Another method of the library.
pub struct Untested;

/// Each row has a depth, and then the four types of `Rivals` in their order.
macro_rules! rivals {
    ($($mode:ident $constants:tt { $($depth:ident: $($test:ident)*;)* })*) => {
        $($(rivals!(@row $mode $constants $depth $($test)*);)*)*
    };
    (@row $mode:ident [$($constant:ident)?] $depth:ident $receiver:ident $whole:ident $reference:ident $value:ident) => {
        impl Rivals<$depth> for $mode {
            type Receiver = $receiver;
            type Whole = $whole;
            type Reference = $reference;
            type Value = $value;
            $(const $constant: bool = true;)?
        }
    };
}

rivals! {
    ByValue [] {
        ByValue: No  No     No     No;
        Shared:  Yes No     No     No;
        Unique:  Yes No     No     No;
        Twice:   Yes Shared No     No;
        Far:     Yes Unique No     No;
    }
    Shared [] {
        ByValue: No  No     No     ByValue;
        Shared:  No  No     No     No;
        Unique:  Yes No     No     ByValue;
        Twice:   Yes Twice  No     No;
        Far:     Yes Unique No     ByValue;
    }
    Unique [] {
        ByValue: No  No     Shared ByValue;
        Shared:  Yes No     No     ByValue;
        Unique:  No  No     No     No;
        Twice:   Yes Shared No     ByValue;
        Far:     Yes Shared No     ByValue;
    }
    SharedSlice [] {
        ByValue: No  No     No     No;
        Shared:  No  No     No     No;
        Unique:  Yes No     No     No;
        Twice:   Yes Twice  No     No;
        Far:     Yes Unique No     No;
    }
    OfOperator [] {
        ByValue: No  No     No     No;
        Shared:  No  No     No     No;
        Unique:  Yes No     No     No;
        Twice:   Yes Twice  No     No;
        Far:     Yes Unique No     No;
    }
    OfHidden [] {
        ByValue: No  No     No     No;
        Shared:  Yes No     No     No;
        Unique:  Yes No     No     No;
        Twice:   Yes Shared No     No;
        Far:     Yes Unique No     No;
    }
    UniqueSlice [] {
        ByValue: No  No     Shared No;
        Shared:  Yes No     No     No;
        Unique:  No  No     No     No;
        Twice:   Yes Shared No     No;
        Far:     Yes Shared No     No;
    }
    Probed [] {
        ByValue: No  No     No     No;
        Shared:  No  No     No     No;
        Unique:  No  No     No     No;
        Twice:   No  No     No     No;
        Far:     Yes No     No     No;
    }
    OfNumber [IS_INHERENT] {
        ByValue: No  No     No     ByValue;
        Shared:  Yes No     No     ByValue;
        Unique:  Yes No     No     ByValue;
        Twice:   Yes Shared No     ByValue;
        Far:     Yes Unique No     ByValue;
    }
    OfImported [IS_IMPORTED] {
        ByValue: No  ByValue No     ByValue;
        Shared:  No  ByValue No     ByValue;
        Unique:  Yes ByValue No     ByValue;
        Twice:   Yes ByValue Twice  ByValue;
        Far:     Yes ByValue Unique ByValue;
    }
    OfForeign [IS_OPEN] {
        ByValue: No  No     No     ByValue;
        Shared:  No  No     Shared No;
        Unique:  No  No     Unique ByValue;
        Twice:   Yes No     Shared No;
        Far:     Yes No     Unique ByValue;
    }
    OfComparison [IS_OPEN] {
        ByValue: No  No     No     ByValue;
        Shared:  No  No     No     No;
        Unique:  No  No     Unique ByValue;
        Twice:   No  No     No     No;
        Far:     No  No     Unique ByValue;
    }
}

impl<D: Depth> Rivals<D> for OfSlice {
    type Receiver = D::IsReference;
    type Whole = ByValue;
    type Reference = No;
    type Value = No;
}

impl<D> Rivals<D> for OfNdarray {
    type Receiver = No;
    type Whole = ByValue;
    type Reference = Shared;
    type Value = ByValue;
    const IS_OPEN: bool = true;
}

impl<D> Rivals<D> for OfStep {
    type Receiver = No;
    type Whole = No;
    type Reference = Shared;
    type Value = ByValue;
    const IS_OPEN: bool = true;
}

impl<D> Rivals<D> for Untested {
    type Receiver = No;
    type Whole = No;
    type Reference = No;
    type Value = No;
}
