//! Decides what a call resolves to, by what its types implement.
//!
//! The macros call [`Resolve::__acc_resolve`] behind many references. Method lookup takes them off
//! one by one, so the impl with the most references whose bounds hold wins.

use super::constant::conjure;
use super::sorts::{Inherent, Offers, Refuses};
use super::{Ask, Describer, Description, Slot, diverge, registry};
use acc_kernels::typed::Answer;
use std::any::type_name;
use std::marker::PhantomData;

/// One rung of a lookup.
pub trait Resolve {
    /// The [`Ask`] that the lookup ends in.
    type Output;

    /// An expression of that type.
    fn __acc_resolve(&self) -> Self::Output {
        diverge()
    }
}

/// Any outcome but a refusal.
pub trait Callable {}

/// A closure that captures nothing and describes a routine.
pub trait Describe: Fn() -> Description + Copy {}

impl<C: Fn() -> Description + Copy> Describe for C {}

/// The result of a routine's mirror.
pub struct Found<C>(PhantomData<C>);

impl<C: Fn() -> Description + Copy> Found<C> {
    /// Takes the closure's type.
    pub fn new(_describe: C) -> Self {
        Self(PhantomData)
    }

    /// Calls the closure.
    pub fn describe(self) -> Description {
        conjure::<C>()()
    }

    /// The routine.
    pub fn or<Other>(self, _: Other) -> Self {
        self
    }

    /// The routine, provided that it is the function `F`.
    pub fn of_function<F>(self, _: Slot<F>) -> FoundFor<C, F> {
        diverge()
    }

    /// As `of_function`.
    pub fn or_library<F>(self, _: Slot<F>) -> FoundFor<C, F> {
        diverge()
    }
}

/// The mirror that a call of `F` has found. A plain function hides a routine of its name, but not
/// that routine's marker.
pub struct FoundFor<C, F>(PhantomData<(C, F)>);

impl<C: Describe, F> Ask for FoundFor<C, F> {
    fn ask(describer: &mut Describer) -> Answer {
        let (mirror, function) = (type_name::<C>(), type_name::<F>());
        // A routine that is declared inside another has two mirrors in its path.
        let mut markers = mirror
            .match_indices("::__acc_mirror")
            .map(|(end, _)| &mirror[..end]);
        let is_function = |marker| {
            let arguments = function.strip_prefix(marker);
            arguments.is_some_and(|it| it.is_empty() || it.starts_with('<'))
        };
        match markers.any(is_function) {
            true => Found::<C>::ask(describer),
            false => Answer::Unresolved,
        }
    }
}

impl<C: Describe> Ask for Found<C> {
    fn ask(describer: &mut Describer) -> Answer {
        describer.routine(typeid::of::<C>(), conjure::<C>())
    }
}

/// Stands for the marker of a free function that is no routine.
pub struct NotARoutine;

impl NotARoutine {
    /// No mirror.
    pub fn __acc_mirror<A, R>(_: A, _: R) -> NoMirror {
        NoMirror
    }
}

/// A refusal, unless something else stands in.
pub struct NoMirror;

pub(super) type Refused = NoMirror;

impl NoMirror {
    /// Still no mirror.
    pub fn of_function<F>(self, _: Slot<F>) -> Self {
        self
    }

    /// The function `F`, if its name shows that it is the library's.
    pub fn or_library<F>(self, _: Slot<F>) -> Late<(), (), F, 0, false> {
        diverge()
    }
}

impl Ask for NoMirror {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Unresolved
    }
}

/// The type `S` has no inherent routine of some name.
pub struct Missing<S: ?Sized>(PhantomData<S>);

impl<S: ?Sized> Missing<S> {
    /// The other.
    pub fn or<Other>(self, other: Other) -> Other {
        other
    }

    /// Resolving this ties `S` to the call's result, if the two can be one type.
    pub fn makes<R>(self, _: Slot<R>) -> Makes<S, R> {
        diverge()
    }
}

impl<C> Found<C> {
    /// A routine's own signature says what it makes.
    pub fn makes<R>(self, _: Slot<R>) -> Makes<R, R> {
        diverge()
    }
}

/// A function of the type `S` gives an `R`.
pub struct Makes<S: ?Sized, R>(PhantomData<(R, *const S)>);

impl<S> Resolve for &Makes<S, S> {
    type Output = ();
}

impl<S: ?Sized, R> Resolve for Makes<S, R> {
    type Output = ();
}

/// What the routines of traits implement [`Method`] for.
pub struct Dispatch;

/// `S` has a trait's routine that `HASH` names, which takes the slots `A`. The `Marker` is local
/// to the user's crate, as the orphan rule demands.
pub trait Method<Marker, S: ?Sized, A, const HASH: u64> {
    /// The routine.
    fn describe() -> Description;
}

/// Asks for the routine of a [`Method`].
pub struct ByImpl<Marker, S: ?Sized, A, const HASH: u64>(PhantomData<(Marker, A, *const S)>);

impl<M, S: ?Sized, A, const HASH: u64> Ask for ByImpl<M, S, A, HASH>
where
    Dispatch: Method<M, S, A, HASH>,
{
    fn ask(describer: &mut Describer) -> Answer {
        describer.routine(
            typeid::of::<Self>(),
            <Dispatch as Method<M, S, A, HASH>>::describe,
        )
    }
}

/// The library's.
pub struct Library;

impl Ask for Library {
    fn ask(_: &mut Describer) -> Answer {
        Answer::Library
    }
}

/// A method of a library trait, which only a type of the user's can have as a routine.
pub struct OfLibraryTrait<S: ?Sized, A, F, const HASH: u64>(PhantomData<(A, F, *const S)>);

impl<S: ?Sized, A, F, const HASH: u64> Ask for OfLibraryTrait<S, A, F, HASH> {
    fn ask(describer: &mut Describer) -> Answer {
        let is_primitive = !type_name::<S>().contains("::");
        match is_primitive && is_method::<F>() {
            true => Answer::Library,
            false => Late::<S, A, F, HASH, true>::ask(describer),
        }
    }
}

/// Decided when `S` is known: a registered routine, else the library's function `F`. A method has
/// `()` for `F`, and is the library's if `OF_LIBRARY`.
pub struct Late<S: ?Sized, A, F, const HASH: u64, const OF_LIBRARY: bool>(
    PhantomData<(A, F, *const S)>,
);

impl<S: ?Sized, A, F, const HASH: u64, const OF_LIBRARY: bool> Ask
    for Late<S, A, F, HASH, OF_LIBRARY>
{
    fn ask(describer: &mut Describer) -> Answer {
        let (identity, of_library) = match is_method::<F>() {
            true => (registry::method_id::<S, A, HASH>(), OF_LIBRARY),
            false => (typeid::of::<F>(), is_library_function(type_name::<F>())),
        };
        match registry::find(identity) {
            Ok(Some(describe)) => describer.routine(identity, describe),
            Ok(None) if of_library => Answer::Library,
            _ => Answer::Unresolved,
        }
    }
}

fn is_method<F>() -> bool {
    typeid::of::<F>() == typeid::of::<()>()
}

/// `name` is that of a function's type, such as `<f64 as num_traits::float::Float>::sqrt`.
fn is_library_function(name: &str) -> bool {
    let mut depth = 0;
    let trait_start = name.char_indices().find(|&(position, letter)| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 1 && name.starts_with('<') && name[position..].starts_with(" as ")
    });
    let owner = trait_start.map_or(name, |(position, _)| &name[position + " as ".len()..]);
    let crates = [
        "core",
        "alloc",
        "std",
        "num_traits",
        "num_complex",
        "ndarray",
        "glam",
        "nalgebra",
    ];
    owner
        .split("::")
        .next()
        .is_some_and(|root| crates.contains(&root))
}

impl<C> Callable for Found<C> {}
impl<C, F> Callable for FoundFor<C, F> {}
impl<M, S: ?Sized, A, const HASH: u64> Callable for ByImpl<M, S, A, HASH> {}
impl Callable for Library {}
impl<S: ?Sized, A, F, const HASH: u64> Callable for OfLibraryTrait<S, A, F, HASH> {}
impl<S: ?Sized, A, F, const HASH: u64, const L: bool> Callable for Late<S, A, F, HASH, L> {}

/// What the macros know of a called name. `O` says which library types own it, and `B` and `C` are
/// bounds that provide it. It is `KNOWN` if any library type has it, and `OF_STD` if a trait of
/// std that any type may implement has it.
pub struct Name<const HASH: u64, O, B, C, const KNOWN: bool, const OF_STD: bool>(
    PhantomData<(O, B, C)>,
);

/// A call of the name `N`, with the outcome of the search for a mirror, the argument slots `A` and
/// the function's type `F`. `M` is a [`Method`]'s marker, or else `()`.
pub struct Probe<N, Mirror, A, F, M>(PhantomData<(N, Mirror, A, F, M)>);

impl<const H: u64, O, B, C, const K: bool, const T: bool> Name<H, O, B, C, K, T> {
    /// The start of a lookup.
    pub fn probe<Mirror, A, F, M>(_: Mirror, _: A, _: Slot<F>) -> Probe<Self, Mirror, A, F, M> {
        diverge()
    }
}

macro_rules! rung {
    ([$($references:tt)*] $marker:ty $(, $extra:ident)? => $output:ty $(, where $($bounds:tt)*)?) => {
        impl<const H: u64, O, B, C, const K: bool, const T: bool, S: ?Sized, A, F $(, $extra)?> Resolve
            for $($references)* Probe<Name<H, O, B, C, K, T>, Missing<S>, A, F, $marker>
            $(where $($bounds)*)?
        {
            type Output = $output;
        }
    };
}

impl<N, C, A, F> Resolve for &&&&&&Probe<N, Found<C>, A, F, ()> {
    type Output = Found<C>;
}
rung!([&&&&&] () => Library, where S: Inherent<O>);
rung!([&&&&] M, M => ByImpl<M, S, A, H>, where Dispatch: Method<M, S, A, H>);
// Before the bounds: a user's struct that is `Ord` may still have a `max` of its own.
rung!([&&&] () => Refused, where S: Refuses<K, T>);
rung!([&&] () => OfLibraryTrait<S, A, F, H>, where B: Offers<S>);
rung!([&] () => OfLibraryTrait<S, A, F, H>, where C: Offers<S>);
rung!([] () => Late<S, A, F, H, T>);
