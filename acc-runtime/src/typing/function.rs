//! The functions that a kernel is handed as values: routines, and closures that are marked as one.
//!
//! Nothing can be asked of an `impl Fn` but its type. So the registry knows a routine by that. A
//! marked closure captures a single tuple, and enters its type here when it is made. To a kernel
//! the closure is that tuple, and a routine that makes the closure again from it.

use super::{Ask, Describer, Description, Question, Resolve, Slot, registry, seen};
use crate::mutex::lock;
use crate::reflect::{DeviceData, KernelType, Structure};
use acc_kernels::typed::Answer;
use rustc_hash::FxHashMap;
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex};

struct Closure {
    captures: fn() -> Structure,
    maker: Description,
}

static CLOSURES: LazyLock<Mutex<FxHashMap<TypeId, Closure>>> = LazyLock::new(Mutex::default);

impl<F> Slot<F> {
    /// Whether the closure `F` has been entered.
    pub fn is_marked(self) -> bool {
        lock(&CLOSURES).contains_key(&typeid::of::<F>())
    }

    /// Enters the closure `F`, which `maker` makes from its captures.
    ///
    /// # Safety
    /// The closure captures a `Captures` by value.
    pub unsafe fn mark<Captures>(self, _: Slot<Captures>, maker: Description) {
        // With nothing beside them, the captures lie at its start.
        if size_of::<F>() == size_of::<Captures>() {
            let closure = |captures: fn() -> Structure| Closure {
                captures,
                maker: maker.clone(),
            };
            lock(&CLOSURES).extend([
                (typeid::of::<F>(), closure(seen::structure::<Captures>)),
                (
                    typeid::of::<&F>(),
                    closure(<&seen::Late<Captures>>::structure),
                ),
            ]);
        }
    }
}

/// A function or a closure, as data that a kernel can capture.
#[repr(transparent)]
pub struct Function<F>(F);

// SAFETY: a marked closure is its captures. Of any other, nothing is read.
unsafe impl<F> KernelType for Function<F> {
    /// It may hold anything.
    const IS_TREE: bool = true;

    fn structure() -> Structure {
        let captures = lock(&CLOSURES)
            .get(&typeid::of::<F>())
            .map(|it| it.captures);
        captures.unwrap_or(<()>::structure)()
    }
}

// SAFETY: the span is the value itself.
unsafe impl<F> DeviceData for Function<F> {
    fn span(&self) -> crate::reflect::ByteSpan {
        match Slot::<F>::new().is_marked() {
            true => crate::reflect::ByteSpan::of_elements(self, 1),
            false => ().span(),
        }
    }
}

impl<F> Function<F> {
    /// The function.
    pub fn __acc_function(&self) -> &F {
        &self.0
    }

    fn of(function: &F) -> &Self {
        // SAFETY: it is transparent.
        unsafe { &*std::ptr::from_ref(function).cast() }
    }
}

/// Finds the function behind a variable's references.
pub trait OfFunction<'a> {
    /// Its type.
    type Function;

    /// The function, as data.
    fn __acc_as_data(&self) -> &'a Function<Self::Function>;
}

macro_rules! behind {
    ($([$($rung:tt)*] [$($references:tt)*]),*) => {$(
        impl<'a, F> OfFunction<'a> for $($rung)* (&'a $($references)* F,) {
            type Function = F;

            fn __acc_as_data(&self) -> &'a Function<F> {
                Function::<F>::of(self.0)
            }
        }
    )*};
}

behind!([&&] [&'a &'a], [&] [&'a], [] []);

/// Asks how a kernel calls an `F`.
pub struct Called<F>(PhantomData<F>);

impl<F> Slot<&Function<F>> {
    /// That question.
    pub fn function(self) -> Question {
        Called::<F>::ask
    }
}

impl<F> Ask for Called<F> {
    fn ask(describer: &mut Describer) -> Answer {
        let id = typeid::of::<F>();
        let maker = lock(&CLOSURES).get(&id).map(|it| it.maker.clone());
        if let Some(maker) = maker {
            return describer.routine(id, || maker);
        }
        match registry::find(id).map(|ask| ask(describer)) {
            Some(Answer::Routine(routine)) => Answer::Function(routine),
            _ => Answer::Refusal(
                "this function is no routine: pass a routine's name, or a closure that is written \
                 `#[acc::routine] move |x| ..` in an offload function",
            ),
        }
    }
}

/// The marker of a free routine that has one type parameter, for which `T` will do.
pub trait Instance<T> {
    /// What the registry holds for it.
    fn entry() -> ([TypeId; 2], Question);
}

/// Resolving this gives a function that has the [`Instance`] of `M` for `T`, if there is one.
pub struct Instantiated<M, T>(PhantomData<(M, T)>);

impl<M> Slot<M> {
    /// The foot of that ladder.
    pub fn instance<T>(self) -> Instantiated<M, T> {
        Instantiated(PhantomData)
    }
}

impl<M: Instance<T>, T> Resolve for &Instantiated<M, T> {
    type Output = Option<([TypeId; 2], Question)>;

    fn __acc_resolve(&self) -> Self::Output {
        Some(M::entry())
    }
}

impl<M, T> Resolve for Instantiated<M, T> {
    type Output = Option<([TypeId; 2], Question)>;

    fn __acc_resolve(&self) -> Self::Output {
        None
    }
}
