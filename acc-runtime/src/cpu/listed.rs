//! The iterators over parts of a slice that a user's routine gives, as headers.

use super::sources::Lend;
use super::{Header, IntoHeader};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Windows};

/// The items of an iterator that does not tell where it stands, each as the reference `R`.
pub struct Listed<T, R>(Vec<NonNull<[T]>>, PhantomData<R>);

impl<T, R: Lend<Target = [T]>> Header for Listed<T, R> {
    type Item = R;

    #[inline(always)]
    fn trips(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> R {
        // SAFETY: the pointer was made from an `R`, and each position is taken once.
        unsafe { R::lend(self.0[position].as_ptr()) }
    }
}

macro_rules! listed {
    ($($iterator:ident),*) => {$(
        impl<T> IntoHeader for $iterator<'_, T> {
            type Header = Listed<T, <Self as Iterator>::Item>;

            fn into_header(self) -> Self::Header {
                Listed(self.map(NonNull::from).collect(), PhantomData)
            }
        }
    )*};
}

listed!(Chunks, ChunksMut, ChunksExact, ChunksExactMut, Windows);
