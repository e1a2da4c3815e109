//! The functions of std's traits, as calls that can be made on samples.

use super::Samples;
use super::registry::{Named, type_id_of};
use acc_kernels::ir::name_hash;
use std::any::TypeId;
use std::{cmp, convert, iter, ops};

/// A function of one of std's traits.
pub trait Function {
    /// Its name, as a [`Named`].
    type Name;
}

/// The function, as the type `L` has it for the type argument `R`.
pub trait Operation<L: ?Sized, R: ?Sized>: Function {
    /// The hash of its name.
    const NAME: u64;

    /// Its own type.
    fn function() -> Option<TypeId>;

    /// Calls it.
    #[track_caller]
    fn call(samples: &mut Samples) -> Option<()>;
}

macro_rules! operation {
    ($marker:ident $name:ident [$($generics:tt)*] $right:ty, $function:expr, |$samples:ident| $arguments:tt) => {
        #[doc = concat!("`", stringify!($name), "`.")]
        pub struct $marker;

        impl Function for $marker {
            type Name = Named<{ name_hash(stringify!($name)) }>;
        }

        impl<$($generics)*> Operation<L, $right> for $marker {
            const NAME: u64 = name_hash(stringify!($name));

            fn function() -> Option<TypeId> {
                Some(type_id_of(&$function))
            }

            fn call($samples: &mut Samples) -> Option<()> {
                let result = $function $arguments;
                $samples.observe(&result);
                Some(())
            }
        }
    };
}

macro_rules! arithmetic {
    ($($by_value:ident $name:ident, $in_place:ident $assign:ident;)*) => {$(
        operation!($by_value $name [L: ops::$by_value<R>, R] R, L::$name, |it| (it.take()?, it.take()?));
        operation!($in_place $assign [L: ops::$in_place<R> + ?Sized, R] R, L::$assign, |it| (it.take()?, it.take()?));
    )*};
}

arithmetic! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
    Shl shl, ShlAssign shl_assign;
    Shr shr, ShrAssign shr_assign;
}

macro_rules! binary {
    ($($bound:path: $($marker:ident $name:ident),*;)*) => {$($(
        operation!($marker $name [L: $bound + ?Sized, R: ?Sized] R, <L as $bound>::$name, |it| (it.take()?, it.take()?));
    )*)*};
}

binary! {
    cmp::PartialEq<R>: Eq eq, Ne ne;
    cmp::PartialOrd<R>: PartialCmp partial_cmp, Lt lt, Le le, Gt gt, Ge ge;
}

macro_rules! unary {
    ($($marker:ident $name:ident: $bound:path),*) => {$(
        operation!($marker $name [L: $bound] (), L::$name, |it| (it.take()?));
    )*};
}

unary!(Neg neg: ops::Neg, Not not: ops::Not, Clone clone: std::clone::Clone);
unary!(Deref deref: ops::Deref, DerefMut deref_mut: ops::DerefMut, Next next: Iterator);
unary!(IntoIter into_iter: IntoIterator);

operation!(Cmp cmp [L: cmp::Ord + ?Sized] L, <L as cmp::Ord>::cmp, |it| (it.take()?, it.take()?));
operation!(Index index [L: ops::Index<R> + ?Sized, R] R, L::index, |it| (it.take()?, it.take()?));
operation!(IndexMut index_mut [L: ops::IndexMut<R> + ?Sized, R] R, L::index_mut, |it| (it.take()?, it.take()?));
operation!(Default default [L: std::default::Default] (), L::default, |it| ());
operation!(From from [L: convert::From<R>, R] R, L::from, |it| (it.take()?));
operation!(TryFrom try_from [L: convert::TryFrom<R>, R] R, L::try_from, |it| (it.take()?));
// The routine is the same whatever iterator it is given.
operation!(Sum sum [L: iter::Sum<R>, R] R, L::sum::<iter::Empty<R>>, |it| (iter::empty()));
operation!(Product product [L: iter::Product<R>, R] R, L::product::<iter::Empty<R>>, |it| (iter::empty()));
