//! The traits that compile errors name. They are implemented for all that qualifies.
//!
//! Each has one blanket `impl`, and the macros call its methods by path. So rustc prints the
//! trait's own message, with no list of other types and no chain of further bounds.

use super::{Question, Slot};
use crate::reflect::{DeviceType, Holds, HoldsMut, KernelType, Reached};
use std::marker::PhantomData;

macro_rules! captures {
    ($(#[$doc:meta])* $name:ident: $holds:ident, $method:ident(&$($mut:ident)?) => $reach:ident) => {
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot use `{Self}`",
            label = "this is, or holds, a type that kernels cannot look into",
            note = "your own type: add `#[derive(acc::DeviceType)]` if it is `Copy`, and else `#[derive(acc::DeviceData)]`",
            note = "a type parameter: add the bound `acc::DeviceType`, or `acc::DeviceData`",
            note = "`ndarray`, `num-complex`, `glam` or `nalgebra`: turn on acc's feature of that name",
            note = "a generator: use `acc::Rng::new(seed, stream)`, with a stream for each iteration",
            note = "a map, text, or another crate's type: copy what the loop needs into a `Vec` or your own struct"
        )]
        pub trait $name<S: ?Sized, Via> {
            #[doc(hidden)]
            fn $method(place: &$($mut)? Self) -> Reached<'_, S>;
        }

        #[diagnostic::do_not_recommend]
        impl<S: ?Sized, Via, P: $holds<S, Via> + ?Sized> $name<S, Via> for P {
            #[inline]
            fn $method(place: &$($mut)? Self) -> Reached<'_, S> {
                place.$reach()
            }
        }
    };
}

captures!(
    /// A variable that a kernel may read: [`DeviceData`](crate::reflect::DeviceData), or a pointer to it.
    Readable: Holds, read(&) => reach
);
captures!(
    /// A variable that a kernel may write.
    Writable: HoldsMut, write(&mut) => reach_mut
);

/// A type of which a kernel may make a value.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot make a `{Self}`",
    label = "kernels cannot look into this type",
    note = "your own type: add `#[derive(acc::DeviceType)]` if it is `Copy`, and else `#[derive(acc::DeviceData)]`",
    note = "another crate's type: turn on acc's feature for that crate, if there is one, or use a struct of your own"
)]
pub trait Constructible {
    #[doc(hidden)]
    fn ask(slot: Slot<Self>) -> Question;
}

#[diagnostic::do_not_recommend]
impl<T: KernelType> Constructible for T {
    fn ask(slot: Slot<Self>) -> Question {
        slot.ty()
    }
}

/// A function or its result, beside that of the library's function of the same name.
#[diagnostic::on_unimplemented(
    message = "acc knows only the library's function of this name",
    label = "this is not std's or rayon's",
    note = "rename it, or start a chain from the array itself, as in `grid.cells.par_iter()`"
)]
pub trait OfLibrary: Sized {
    #[doc(hidden)]
    fn require(_: Self) {}
}

#[diagnostic::do_not_recommend]
impl<T> OfLibrary for (T, T) {}

/// A field of a [`DeviceType`].
#[diagnostic::on_unimplemented(
    message = "a `DeviceType` cannot hold `{Self}`",
    label = "not plain data",
    note = "if that type is your own and `Copy`, add `#[derive(acc::DeviceType)]` to it too",
    note = "`num-complex`, `glam` or `nalgebra`: turn on acc's feature of that name",
    note = "otherwise derive `acc::DeviceData` here, whose fields may be anything"
)]
pub trait PlainField {
    #[doc(hidden)]
    fn require(_: PhantomData<Self>) {}
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> PlainField for T {}

/// A value that a loop may reduce.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot reduce a `{Self}`",
    label = "not plain data",
    note = "your own type: derive `Clone`, `Copy` and `acc::DeviceType`; a type parameter: add the bound `acc::DeviceType`",
    note = "an array: update its elements in place, as in `fold(|| vec![0; n], |mut sums, x| {{ sums[k] += x; sums }})`"
)]
pub trait Reducible {}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> Reducible for T {}

/// A type that may derive [`DeviceType`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `DeviceType`",
    label = "not `Copy`",
    note = "derive `Clone` and `Copy` too; or, if it owns arrays, derive `acc::DeviceData` instead"
)]
pub trait Copyable {
    #[doc(hidden)]
    fn require() {}
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> Copyable for T {}
