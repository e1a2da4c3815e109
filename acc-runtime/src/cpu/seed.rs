//! Partial results of an operator that has no known identity: each starts from its first operand.

use super::atomic::is_word;
use super::{Chunk, Variant};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::transmute_copy;

/// The type of what one update combines into its place.
pub struct Operand<E>(PhantomData<fn() -> E>);

impl<E> Clone for Operand<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Operand<E> {}

impl<E> Operand<E> {
    /// Its type is inferred from the update.
    pub const INFERRED: Self = Self(PhantomData);

    /// Whether it is the type of the place, or a reference to that. On a number the operator can be
    /// the user's own only if `on_numbers`.
    pub fn fits<T>(self, _: *mut T, on_numbers: bool) -> bool {
        (on_numbers || !is_word::<T>())
            && [typeid::of::<T>(), typeid::of::<&T>()].contains(&typeid::of::<E>())
    }

    /// `value` as an operand.
    ///
    /// # Safety
    /// It [fits](Self::fits), and the result does not outlive `value`.
    pub unsafe fn lend<T>(self, value: &T) -> E {
        // SAFETY: each branch converts between a type and itself.
        unsafe {
            match typeid::of::<E>() == typeid::of::<T>() {
                true => transmute_copy(value),
                false => transmute_copy(&value),
            }
        }
    }
}

/// Whether a chunk still waits for the first operand of a reduction.
pub struct Seed<T> {
    number: usize,
    /// The optimiser knows where this is false, and then drops the rest.
    applies: bool,
    is_empty: Cell<bool>,
    place: PhantomData<T>,
}

impl Chunk<'_> {
    /// The seed of reduction `number`, which was made from `_place`.
    #[inline(always)]
    pub fn seed<T>(
        &self,
        number: usize,
        _place: *mut T,
        variant: Variant,
        on_numbers: bool,
    ) -> Seed<T> {
        let may_apply = !variant.reorders && (on_numbers || !is_word::<T>());
        let applies = may_apply && self.reductions[number].is_seeded;
        Seed {
            number,
            applies,
            is_empty: Cell::new(applies && self.is_part),
            place: PhantomData,
        }
    }
}

// A `T` is `Copy`, as `Chunk::scalar` requires.
impl<T> Seed<T> {
    /// The value of `operand`, if it is the chunk's first.
    ///
    /// # Safety
    /// The reduction was described as joining only if this operand [fits](Operand::fits).
    #[inline(always)]
    pub unsafe fn first<E>(&self, _: Operand<E>, operand: &E) -> Option<T> {
        // SAFETY: each branch converts between a type and itself.
        (self.applies && self.is_empty.replace(false)).then(|| unsafe {
            match typeid::of::<E>() == typeid::of::<T>() {
                true => transmute_copy(operand),
                false => std::ptr::read(transmute_copy::<E, &T>(operand)),
            }
        })
    }

    /// Says whether the chunk has a result, and gives those of others that it must take in.
    ///
    /// # Safety
    /// `chunk` made `self`.
    #[inline(always)]
    pub unsafe fn finish(&self, chunk: &Chunk<'_>) -> impl Iterator<Item = T> {
        let flag = |partial: *mut u8| partial.wrapping_add(size_of::<T>()).cast::<bool>();
        if self.applies && chunk.is_part {
            // SAFETY: a seeded partial result has room for a flag after its value.
            unsafe { flag(chunk.partials[self.number]).write(!self.is_empty.get()) };
        }
        let others = chunk.joined.get(self.number).filter(|_| self.applies);
        let others = others.into_iter().flat_map(|it| it.all());
        // SAFETY: the other chunks are done, and have written their flags and values.
        others.filter_map(move |it| unsafe {
            flag(it).read().then(|| it.cast::<T>().read_unaligned())
        })
    }
}
