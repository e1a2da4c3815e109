//! `map` and `from_fn` on fixed arrays, always inlined.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;

/// The type of a receiver of `map`. Method resolution finds the `wrap` for arrays if it applies.
pub struct Mapped<R>(PhantomData<R>);

/// What a [`Mapped`] falls back on.
pub struct Other;

/// An array whose `map` is inlined.
pub struct Inlined<T, const N: usize>([T; N]);

impl<R> Mapped<R> {
    /// For the type of `_receiver`.
    #[inline(always)]
    pub fn of(_receiver: &R) -> Self {
        Self(PhantomData)
    }
}

impl<T: Copy, const N: usize> Mapped<[T; N]> {
    /// The array, with another `map`.
    #[inline(always)]
    pub fn wrap(&self, array: [T; N]) -> Inlined<T, N> {
        Inlined(array)
    }
}

impl<R> Deref for Mapped<R> {
    type Target = Other;

    #[inline(always)]
    fn deref(&self) -> &Other {
        &Other
    }
}

impl Other {
    /// The receiver as it is.
    #[inline(always)]
    pub fn wrap<R>(&self, receiver: R) -> R {
        receiver
    }
}

impl<T: Copy, const N: usize> Inlined<T, N> {
    /// As for an array.
    #[inline(always)]
    pub fn map<F: FnMut(T) -> U, U>(self, mut change: F) -> [U; N] {
        from_fn(
            #[inline(always)]
            |position| change(self.0[position]),
        )
    }
}

/// As `std::array::from_fn`, but a panic leaks the elements before it.
#[inline(always)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    for position in 0..N {
        let value = element(position);
        // SAFETY: the position lies in the array.
        unsafe { array.as_mut_ptr().cast::<T>().add(position).write(value) };
    }
    // SAFETY: every element has been written.
    unsafe { array.assume_init() }
}
