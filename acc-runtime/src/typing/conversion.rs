//! What a `?` does to the error that it returns.

use super::operation::From as FromFunction;
use super::probe::Call;
use super::{Ask, Describer, Slot, diverge};
use acc_kernels::typed::Answer;
use std::convert::Infallible;
use std::marker::PhantomData;

/// What `?` takes apart.
#[diagnostic::on_unimplemented(message = "in a kernel, `?` needs an `Option` or a `Result`")]
pub trait Fallible {
    /// What it returns early.
    type Error;
}

impl<T> Fallible for Option<T> {
    type Error = Infallible;
}

impl<T, E> Fallible for Result<T, E> {
    type Error = E;
}

/// Asks for the conversion of a `?` on an `A`, in a function that returns an `R`.
pub struct Conversion<A, R>(PhantomData<(A, R)>);

impl<A, R> Slot<Conversion<A, R>> {
    /// Ties the slot to the operand, and stands for what the function returns.
    pub fn returned(self, _operand: &A) -> R {
        diverge()
    }
}

impl<A: Fallible, R: Fallible<Error: From<A::Error>>> Ask for Conversion<A, R> {
    fn ask(describer: &mut Describer) -> Answer {
        if typeid::of::<A::Error>() == typeid::of::<R::Error>() {
            return Answer::Library;
        }
        let routine = Call::of::<FromFunction, R::Error, A::Error>().routine(describer);
        routine.unwrap_or(Answer::Unresolved)
    }
}
