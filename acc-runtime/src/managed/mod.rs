//! Containers that stay on the device with no region.

mod reflect;

use crate::reflect::DeviceType;
use crate::residency::{
    Array, Bytes, HostAccess, Mirror, Referent, addresses_of, clones_bitwise, intercept,
    is_library_index,
};
use crate::site::Site;
use crate::trace::{Cause, Reason};
use std::borrow::{Borrow, BorrowMut};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;

mod sealed {
    pub trait Sealed {
        type Data: super::DeviceType;
        /// Its indexing is the library's.
        const IS_ARRAY: bool;

        /// The addresses of its elements.
        fn addresses(&self) -> std::ops::Range<usize>;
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
    ([$($generics:tt)*] $container:ty, $is_array:expr, $addresses:expr) => {
        impl<T: DeviceType, $($generics)*> Container for $container {}

        impl<T: DeviceType, $($generics)*> sealed::Sealed for $container {
            type Data = T;
            const IS_ARRAY: bool = $is_array;

            fn addresses(&self) -> std::ops::Range<usize> {
                $addresses(self)
            }
        }
    };
}

fn elements(array: &impl Array) -> std::ops::Range<usize> {
    array.referent().bytes().hull
}

container!([] Vec<T>, true, elements);
container!([] Box<[T]>, true, elements);
container!([const N: usize] Box<[T; N]>, true, elements);
#[cfg(feature = "ndarray")]
container!([D: ndarray::Dimension] ndarray::Array<T, D>, true, elements);
#[cfg(feature = "nalgebra")]
container!([C: nalgebra::Dim] nalgebra::Matrix<T, nalgebra::Dyn, C, nalgebra::VecStorage<T, nalgebra::Dyn, C>>, true, elements);
container!([] T, T::INDEXED_BYTES.is_some(), addresses_of);

/// A container that lives on the device with no data region, for instance as a field of a solver.
///
/// It derefs to the container, and transfers only what the other side has changed: indexing moves
/// the element or range that it names, `len`, `clone` and `mem::swap` move nothing, and any other host use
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
    /// Indexing it runs none of the user's code.
    is_array: bool,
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
            mirror: Mirror::default(),
            is_array: C::IS_ARRAY,
            owns: PhantomData,
        }
    }
}

impl<C> Managed<C> {
    /// A value to make a call on, which no kernel will use.
    pub(crate) fn sample(container: C) -> Self {
        Self {
            contents: NonNull::from(Box::leak(Box::new(container))),
            mirror: Mirror::default(),
            is_array: false,
            owns: PhantomData,
        }
    }

    /// Gives back the container with its current values, and frees the device's copy.
    #[track_caller]
    pub fn into_inner(self) -> C {
        self.fetch(HostAccess::Free);
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: `this` is never dropped, so each field is moved out once.
        unsafe {
            drop(std::ptr::read(&this.mirror));
            *Box::from_raw(this.contents.as_ptr())
        }
    }

    /// Prepares for host use, unless the result is about to get a link to the mirror.
    #[inline]
    #[track_caller]
    fn fetch(&self, access: HostAccess) {
        self.fetch_part(|| Bytes::ALL, access);
    }

    #[inline]
    #[track_caller]
    fn fetch_part(&self, bytes: impl FnOnce() -> Bytes, access: HostAccess) {
        if !intercept(&self.mirror) && self.mirror.minds(access) && !self.mirror.is_held() {
            self.mirror
                .use_on_host(&bytes(), access, Cause::new(Site::caller(), Reason::Owner));
        }
    }

    /// The container, whose elements may be stale, and the mirror that knows.
    pub(crate) fn parts(&self) -> (*mut C, &Mirror) {
        (self.contents.as_ptr(), &self.mirror)
    }

    /// Prepares for host use of `part`, which the library's indexing has found and not read.
    ///
    /// # Safety
    /// `part` may be borrowed.
    #[inline]
    #[track_caller]
    unsafe fn fetch_indexed<T: ?Sized>(&self, part: *const T, access: HostAccess) {
        let is_element = size_of::<*const T>() == size_of::<usize>();
        let bytes = || Bytes {
            element_of: is_element.then_some(Bytes::ALL.hull),
            // SAFETY: the caller vouches for it.
            ..Bytes::run(addresses_of(unsafe { &*part }))
        };
        self.fetch_part(bytes, access);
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
        // SAFETY: it came from a `Box`, and clearing the mirror writes nothing to the host.
        drop(unsafe { Box::from_raw(self.contents.as_ptr()) });
        self.mirror.clear(Cause::new(Site::caller(), Reason::Owner));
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
        self.fetch(HostAccess::Read);
        self.raw()
    }
}

impl<C> DerefMut for Managed<C> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut C {
        self.fetch(HostAccess::Free);
        self.raw_mut()
    }
}

impl<C: Index<I>, I> Index<I> for Managed<C> {
    type Output = C::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &C::Output {
        if !self.is_array || !is_library_index::<I>() {
            return &(**self)[index];
        }
        let part = &raw const self.raw()[index];
        // SAFETY: it is a part of the contents, which are borrowed.
        unsafe {
            self.fetch_indexed(part, HostAccess::Read);
            &*part
        }
    }
}

impl<C: IndexMut<I>, I> IndexMut<I> for Managed<C> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut C::Output {
        if !self.is_array || !is_library_index::<I>() {
            return &mut (**self)[index];
        }
        let part = &raw mut self.raw_mut()[index];
        // SAFETY: it is a part of the contents, which are borrowed mutably.
        unsafe {
            self.fetch_indexed(part, HostAccess::Write);
            &mut *part
        }
    }
}

impl<C: Array + Container> Array for Managed<C> {
    type Element = <C as Array>::Element;
    type Container = C::Container;

    #[inline]
    fn referent(&self) -> Referent {
        let mut referent = self
            .raw()
            .referent()
            .of_plain_data::<C::Data>()
            .owned_by(self);
        referent.owner = Some(self.mirror.clone());
        referent
    }
}

impl<C: Container + Clone> Clone for Managed<C> {
    #[track_caller]
    fn clone(&self) -> Self {
        let ty = <C::Data as crate::reflect::KernelType>::kernel_type;
        if self.mirror.minds(HostAccess::Write) && clones_bitwise(&ty()) {
            // The clone's host values are as old as these, and its device copy is as new.
            let on_host = || {
                let clone = Self::new(self.raw().clone());
                let start = clone.raw().addresses().start;
                (clone, start)
            };
            let array = self.raw().addresses();
            if let Some((mut clone, mirror)) =
                self.mirror.duplicate(&array, on_host, Site::caller())
            {
                clone.mirror = mirror;
                return clone;
            }
        }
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
