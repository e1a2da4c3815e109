//! Containers that stay on the device with no region.

use crate::reflect::{DeviceType, Holds, HoldsMut, Reached, Through};
use crate::residency::{Layout, Mirror, Part, intercept};
use crate::site::Site;
use std::borrow::{Borrow, BorrowMut};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;

mod sealed {
    pub trait Sealed {
        const LAYOUT: super::Layout;
        const ELEMENT_BYTES: usize;
    }
}

/// What a [`Managed`] can own: a `Vec`, a boxed slice, a fixed array or an owned `ndarray` array of
/// plain data, or one plain value.
#[diagnostic::on_unimplemented(
    message = "`acc::Managed` cannot own `{Self}`",
    note = "it takes a `Vec`, a boxed slice, a fixed array or an `ndarray::Array` of plain data"
)]
pub trait Container: sealed::Sealed {}

macro_rules! container {
    ([$($generics:tt)*] $container:ty, $layout:expr, $element_bytes:expr) => {
        impl<T: DeviceType, $($generics)*> Container for $container {}

        impl<T: DeviceType, $($generics)*> sealed::Sealed for $container {
            const LAYOUT: Layout = $layout;
            const ELEMENT_BYTES: usize = $element_bytes;
        }
    };
}

container!([] Vec<T>, Layout::Slice, size_of::<T>());
container!([] Box<[T]>, Layout::Slice, size_of::<T>());
container!([const N: usize] Box<[T; N]>, Layout::Fixed, size_of::<T>());
#[cfg(feature = "ndarray")]
container!([D] ndarray::Array<T, D>, Layout::Strided, size_of::<T>());
#[cfg(feature = "nalgebra")]
container!([C: nalgebra::Dim] nalgebra::Matrix<T, nalgebra::Dyn, C, nalgebra::VecStorage<T, nalgebra::Dyn, C>>, Layout::Strided, size_of::<T>());
container!(
    [] T,
    if T::INDEXED_BYTES.is_some() { Layout::Fixed } else { Layout::Value },
    if let Some(bytes) = T::INDEXED_BYTES { bytes } else { 0 }
);

/// A container that lives on the device with no data region, for instance as a field of a solver.
///
/// It derefs to the container, and transfers only what the other side has changed: indexing moves
/// the element or range that it names, `len` and `mem::swap` move nothing, and any other host use
/// moves all. It stays resident when one `#[acc::offload]` function passes it to another as a slice.
///
/// ```
/// # use acc_runtime::api as acc;
/// let mut u = acc::Managed::new(vec![0.0f64; 1000]);
/// u[..10].fill(1.0);
/// u.push(2.0);
/// assert_eq!(u.iter().sum::<f64>(), 12.0);
/// let plain: Vec<f64> = u.into_inner();
/// ```
pub struct Managed<C> {
    /// From a `Box`, so that a fixed array keeps its address when the owner moves.
    contents: NonNull<C>,
    mirror: Mirror,
    owns: PhantomData<C>,
}

// SAFETY: it owns its contents as a `Box` does.
unsafe impl<C: Send> Send for Managed<C> {}
// SAFETY: a shared borrow writes only stale elements, under the mirror's lock, and nobody can be
// reading those: a reader would have fetched them.
unsafe impl<C: Send + Sync> Sync for Managed<C> {}

impl<C: Container> Managed<C> {
    /// Takes over `container`. Its elements move when a kernel first needs them.
    pub fn new(container: C) -> Self {
        Self {
            contents: NonNull::from(Box::leak(Box::new(container))),
            mirror: Mirror::new(None, C::LAYOUT, C::ELEMENT_BYTES),
            owns: PhantomData,
        }
    }
}

impl<C> Managed<C> {
    /// Gives back the container with its current values, and frees the device's copy.
    #[track_caller]
    pub fn into_inner(self) -> C {
        self.fetch(&Part::Whole, true);
        self.mirror.release();
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: `this` is never dropped, so each field is moved out once.
        unsafe {
            drop(std::ptr::read(&this.mirror));
            *Box::from_raw(this.contents.as_ptr())
        }
    }

    /// Prepares for host use, unless an offload function is about to receive the result.
    #[inline]
    #[track_caller]
    fn fetch(&self, part: &Part, writes: bool) {
        if !intercept(&self.mirror) {
            self.mirror.use_on_host(part, None, writes, Site::caller());
        }
    }

    /// The container, whose elements may be stale, and the mirror that knows.
    pub(crate) fn parts(&self) -> (*mut C, &Mirror) {
        (self.contents.as_ptr(), &self.mirror)
    }

    /// The container, whose elements may be stale.
    #[inline]
    fn raw(&self) -> &C {
        // SAFETY: `self` owns it.
        unsafe { self.contents.as_ref() }
    }

    #[inline]
    fn raw_mut(&mut self) -> &mut C {
        // SAFETY: `self` owns it.
        unsafe { self.contents.as_mut() }
    }
}

impl<C> Drop for Managed<C> {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and releasing the mirror writes nothing to the host.
        drop(unsafe { Box::from_raw(self.contents.as_ptr()) });
        self.mirror.release();
    }
}

/// Methods of the containers that need no elements.
macro_rules! shape_methods {
    ([$($generics:tt)*] $container:ty { $($method:ident($($name:ident: $type:ty)?) -> $result:ty;)* }) => {
        impl<$($generics)*> Managed<$container> {$(
            #[doc = concat!("The container's `", stringify!($method), "`, with no transfer.")]
            #[inline]
            pub fn $method(&self $(, $name: $type)?) -> $result {
                self.raw().$method($($name)?)
            }
        )*}
    };
}

shape_methods!([T] Vec<T> { len() -> usize; is_empty() -> bool; capacity() -> usize; });
shape_methods!([T] Box<[T]> { len() -> usize; is_empty() -> bool; });
shape_methods!([T, const N: usize] [T; N] { len() -> usize; is_empty() -> bool; });
shape_methods!([T, const N: usize] Box<[T; N]> { len() -> usize; is_empty() -> bool; });
#[cfg(feature = "ndarray")]
shape_methods!([T, D: ndarray::Dimension] ndarray::Array<T, D> {
    len() -> usize;
    is_empty() -> bool;
    ndim() -> usize;
    dim() -> D::Pattern;
    raw_dim() -> D;
    shape() -> &[usize];
    len_of(axis: ndarray::Axis) -> usize;
});
#[cfg(feature = "ndarray")]
shape_methods!([T] ndarray::Array2<T> { nrows() -> usize; ncols() -> usize; });

impl<C> Deref for Managed<C> {
    type Target = C;

    #[inline]
    #[track_caller]
    fn deref(&self) -> &C {
        self.fetch(&Part::Whole, false);
        self.raw()
    }
}

impl<C> DerefMut for Managed<C> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut C {
        self.fetch(&Part::Whole, true);
        self.raw_mut()
    }
}

impl<C: Index<I>, I> Index<I> for Managed<C> {
    type Output = C::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &C::Output {
        self.fetch(&Part::of_index(&index).unwrap_or(Part::Whole), false);
        &self.raw()[index]
    }
}

impl<C: IndexMut<I>, I> IndexMut<I> for Managed<C> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut C::Output {
        self.fetch(&Part::of_index(&index).unwrap_or(Part::Whole), true);
        &mut self.raw_mut()[index]
    }
}

impl<S: ?Sized, Via, C: Holds<S, Via>> Holds<S, Through<Via>> for Managed<C> {
    fn reach(&self) -> Reached<'_, S> {
        Reached {
            owner: Some(&self.mirror),
            ..self.raw().reach()
        }
    }
}

impl<S: ?Sized, Via, C: HoldsMut<S, Via>> HoldsMut<S, Through<Via>> for Managed<C> {
    fn reach_mut(&mut self) -> Reached<'_, S> {
        Reached {
            owner: Some(&self.mirror),
            // SAFETY: `self` owns it, and is borrowed mutably.
            ..unsafe { self.contents.as_mut() }.reach_mut()
        }
    }
}

impl<C: Container + Clone> Clone for Managed<C> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(C::clone(self))
    }
}

impl<C: Container + Default> Default for Managed<C> {
    fn default() -> Self {
        Self::new(C::default())
    }
}

impl<C: Container> From<C> for Managed<C> {
    fn from(container: C) -> Self {
        Self::new(container)
    }
}

impl<C: Container + FromIterator<T>, T> FromIterator<T> for Managed<C> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::new(elements.into_iter().collect())
    }
}

impl<C: Extend<T>, T> Extend<T> for Managed<C> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        C::extend(self, elements);
    }
}

impl<C: IntoIterator> IntoIterator for Managed<C> {
    type Item = C::Item;
    type IntoIter = C::IntoIter;

    #[track_caller]
    fn into_iter(self) -> C::IntoIter {
        self.into_inner().into_iter()
    }
}

/// Naming each container keeps rustc from recursing when it looks at `&_: IntoIterator`.
macro_rules! borrowing_iterators {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<'a, T, $($generics)*> IntoIterator for &'a Managed<$container> {
            type Item = &'a T;
            type IntoIter = <&'a $container as IntoIterator>::IntoIter;

            #[track_caller]
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl<'a, T, $($generics)*> IntoIterator for &'a mut Managed<$container> {
            type Item = &'a mut T;
            type IntoIter = <&'a mut $container as IntoIterator>::IntoIter;

            #[track_caller]
            fn into_iter(self) -> Self::IntoIter {
                self.iter_mut()
            }
        }
    )*};
}

borrowing_iterators!([] Vec<T>, [] Box<[T]>, [const N: usize] [T; N]);
#[cfg(feature = "ndarray")]
borrowing_iterators!([D: ndarray::Dimension] ndarray::Array<T, D>);

impl<C: fmt::Debug> fmt::Debug for Managed<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        C::fmt(self, f)
    }
}

impl<C: fmt::Display> fmt::Display for Managed<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        C::fmt(self, f)
    }
}

impl<C: PartialEq> PartialEq for Managed<C> {
    fn eq(&self, other: &Self) -> bool {
        C::eq(self, other)
    }
}

impl<C: PartialEq> PartialEq<C> for Managed<C> {
    fn eq(&self, other: &C) -> bool {
        C::eq(self, other)
    }
}

impl<C: Eq> Eq for Managed<C> {}

impl<C: PartialOrd> PartialOrd for Managed<C> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        C::partial_cmp(self, other)
    }
}

impl<C: Ord> Ord for Managed<C> {
    fn cmp(&self, other: &Self) -> Ordering {
        C::cmp(self, other)
    }
}

impl<C: Hash> Hash for Managed<C> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        C::hash(self, state);
    }
}

impl<C: AsRef<T>, T: ?Sized> AsRef<T> for Managed<C> {
    #[track_caller]
    fn as_ref(&self) -> &T {
        C::as_ref(self)
    }
}

impl<C: AsMut<T>, T: ?Sized> AsMut<T> for Managed<C> {
    #[track_caller]
    fn as_mut(&mut self) -> &mut T {
        C::as_mut(self)
    }
}

impl<C> Borrow<C> for Managed<C> {
    #[track_caller]
    fn borrow(&self) -> &C {
        self
    }
}

impl<C> BorrowMut<C> for Managed<C> {
    #[track_caller]
    fn borrow_mut(&mut self) -> &mut C {
        self
    }
}
