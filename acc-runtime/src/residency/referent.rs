//! What generated code can tell of a place whose type the macro does not know.

use super::copies::Bytes;
use super::mirror::Mirror;
use super::part::is_one_of;
use super::ranges::Addresses;
use crate::device::Rows;
use crate::reflect::{ByteSpan, Geometry, MAX_RANK};
use acc_kernels::typed::Ty;
use std::any::{TypeId, type_name};
use std::cell::{Ref, RefMut};
use std::mem::needs_drop;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// The types that share one set of the library's methods.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// A slice.
    Slice,
    /// A `Vec`.
    Vec,
    /// A fixed array.
    Fixed,
    /// An `ndarray` array or view.
    Strided,
    /// nalgebra's `DMatrix` or `DVector`, whose methods come first in lookup.
    Matrix,
    /// `f32` and `f64`.
    Float,
    /// An `Option`.
    Optional,
    /// An `Option` of a reference, a `Vec` or a `Box`, whose `Deref` is the library's.
    OptionalPointer,
}

/// How a place holds what it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Value,
    /// By `&`.
    Shared,
    /// By `&mut`, or as a view.
    Exclusive,
}

/// What a value, or an element of an array, may lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// No array that a kernel could use, beyond its own bytes.
    Plain,
    /// It is `Copy`, so at most what shared references point at.
    Copy,
    Unknown,
}

/// A place, with the references that it holds followed.
#[derive(Clone)]
pub struct Referent {
    /// The bytes of the value itself. A view has none that matter.
    pub(super) place: Addresses,
    pub(super) type_id: TypeId,
    /// Of the place as it is written, references included.
    pub(super) type_name: &'static str,
    pub(super) holder: Holder,
    pub(super) contents: Contents,
    /// Dropping the value frees memory or runs code.
    pub(super) needs_drop: bool,
    pub(super) elements: Option<Elements>,
    /// Set if it is a `Managed`.
    pub(crate) owner: Option<Mirror>,
}

/// The elements of an array.
#[derive(Clone)]
pub(super) struct Elements {
    pub(super) bytes: Bytes,
    pub(super) family: Family,
    /// The array owns them on the heap, so that whoever has it may free them.
    pub(super) are_owned: bool,
    /// They fill their bytes, with no gaps that may be someone else's.
    pub(super) are_dense: bool,
    pub(super) shape: [usize; MAX_RANK],
    /// Where they lie, if that is in rows, in the order of the indices.
    pub(super) rows: Option<Rows>,
    pub(super) type_id: TypeId,
    pub(super) needs_drop: bool,
    pub(super) are_numbers: bool,
    /// Set if they are known to be a `DeviceType`.
    pub(super) kernel_type: Option<fn() -> Ty>,
}

/// The bytes of `value`. Exposing them tells the optimiser that a download may write there.
#[inline]
pub(crate) fn addresses_of<T: ?Sized>(value: &T) -> Addresses {
    let start = std::ptr::from_ref(value).expose_provenance();
    start..start + size_of_val(value)
}

#[inline]
fn contents_of<T: ?Sized>(alignment: usize) -> Contents {
    // A packed struct may hide a pointer, but no kernel can borrow through one.
    let is_plain = alignment < align_of::<usize>()
        || is_one_of!(T: f64, i64, u64, isize, usize, i128, u128, String, std::path::PathBuf)
        || is_one_of!(T: Range<usize>, Range<isize>, Range<u64>, Range<i64>)
        || is_closed_to_kernels(type_name::<T>());
    if is_plain {
        Contents::Plain
    } else {
        Contents::Unknown
    }
}

/// Whether this names one of std's types into which neither a kernel nor a link can reach.
#[inline]
fn is_closed_to_kernels(name: &str) -> bool {
    const STARTS: [&str; 7] = [
        "std::collections::",
        "alloc::collections::",
        "alloc::boxed::Box<dyn ",
        "std::fs::",
        "std::io::",
        "std::time::",
        "core::time::",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

impl Referent {
    /// What `value` is, as far as any type tells.
    #[inline]
    pub(super) fn of<T: ?Sized>(value: &T) -> Self {
        Self {
            place: addresses_of(value),
            contents: contents_of::<T>(align_of_val(value)),
            ..Self::nowhere::<T>()
        }
    }

    #[inline]
    pub(super) fn nowhere<T: ?Sized>() -> Self {
        Self {
            place: 0..0,
            type_id: typeid::of::<T>(),
            type_name: type_name::<T>(),
            holder: Holder::Value,
            contents: Contents::Unknown,
            needs_drop: needs_drop::<T>(),
            elements: None,
            owner: None,
        }
    }

    #[inline]
    pub(super) fn at<T>(place: *const T) -> Self {
        let start = place.expose_provenance();
        Self {
            place: start..start + size_of::<T>(),
            contents: contents_of::<T>(align_of::<T>()),
            ..Self::nowhere::<T>()
        }
    }

    /// The array `self`, with these elements.
    #[inline]
    fn with_elements<T>(
        self,
        family: Family,
        bytes: Bytes,
        extents: &[usize],
        rows: Option<Rows>,
    ) -> Self {
        Self {
            contents: contents_of::<T>(align_of::<T>()),
            elements: Some(Elements {
                are_owned: self.needs_drop && self.place != bytes.hull,
                are_dense: bytes.hull.len() == extents.iter().product::<usize>() * size_of::<T>(),
                bytes,
                family,
                shape: std::array::from_fn(|axis| extents.get(axis).map_or(0, |n| *n)),
                rows: rows.filter(|_| extents.len() <= MAX_RANK),
                type_id: typeid::of::<T>(),
                needs_drop: needs_drop::<T>(),
                are_numbers: is_one_of!(T: f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize),
                kernel_type: None,
            }),
            ..self
        }
    }

    #[inline]
    fn with_slice<T>(self, family: Family, slice: &[T]) -> Self {
        self.with_elements::<T>(
            family,
            Bytes::run(addresses_of(slice)),
            &[slice.len()],
            Some(Rows::one(size_of_val(slice))),
        )
    }

    /// As a reference of type `R` sees it.
    #[inline]
    pub(super) fn behind<R: ?Sized>(self, holder: Holder) -> Self {
        Self {
            type_name: type_name::<R>(),
            holder: if self.holder == Holder::Shared {
                self.holder
            } else {
                holder
            },
            ..self
        }
    }

    /// As the `Box`, guard or other smart pointer `pointer` sees it, which may free it.
    #[inline]
    pub(crate) fn owned_by<P>(mut self, pointer: &P) -> Self {
        if let Some(elements) = &mut self.elements {
            elements.are_owned = true;
        }
        Self {
            contents: self.contents,
            elements: self.elements,
            owner: self.owner,
            ..Self::of(pointer)
        }
    }

    /// The bytes of its elements, or else its own.
    #[inline]
    pub(crate) fn bytes(&self) -> Bytes {
        (self.elements.as_ref())
            .map_or_else(|| Bytes::run(self.place.clone()), |it| it.bytes.clone())
    }

    pub(super) fn is_reference(&self) -> bool {
        self.holder != Holder::Value
    }

    /// Whether whoever may change it may also free its elements.
    pub(super) fn owns_elements(&self) -> bool {
        self.elements.as_ref().is_some_and(|it| it.are_owned)
    }

    #[inline]
    pub(super) fn family(&self) -> Option<Family> {
        let is_float = [typeid::of::<f32>(), typeid::of::<f64>()].contains(&self.type_id);
        let float = (is_float && !self.is_reference()).then_some(Family::Float);
        self.elements.as_ref().map(|it| it.family).or(float)
    }

    /// The family of an `Option`, or of a reference to one.
    pub(super) fn optional_family(&self) -> Option<Family> {
        let name = self
            .type_name
            .trim_start_matches("&mut ")
            .trim_start_matches('&');
        let held = name.strip_prefix("core::option::Option<")?;
        let pointers = ["&", "alloc::vec::Vec<", "alloc::boxed::Box<"];
        Some(match pointers.iter().any(|start| held.starts_with(start)) {
            true => Family::OptionalPointer,
            false => Family::Optional,
        })
    }
}

/// One of the library's arrays, or a transparent pointer to one.
pub trait Array {
    /// The type of an element.
    type Element;
    /// What method lookup tries before it comes to the slice or the `ArrayRef`.
    type Container: ?Sized;
    /// That of `Self`.
    const ALIGNMENT: usize = align_of::<usize>();

    /// Where it lies. This reads no element.
    fn referent(&self) -> Referent;
}

/// Stands for a type or a method that is not there.
pub struct Absent;

macro_rules! array {
    ([$($generics:tt)*] $array:ty, $element:ty, $container:ty, |$this:ident| $referent:expr $(, $alignment:expr)?) => {
        impl<$($generics)*> Array for $array {
            type Element = $element;
            type Container = $container;
            $(const ALIGNMENT: usize = $alignment;)?

            #[inline]
            fn referent(&self) -> Referent {
                let $this = self;
                $referent
            }
        }
    };
}

array!(
    [T][T],
    T,
    Absent,
    |it| Referent::of(it).with_slice(Family::Slice, it),
    align_of::<T>()
);
array!([T] Vec<T>, T, Self, |it| Referent::of(it).with_slice(Family::Vec, it));
array!([T, const N: usize] [T; N], T, Self, |it| Referent::of(it).with_slice(Family::Fixed, it), align_of::<T>());
array!([T] Box<[T]>, T, Self, |it| <[T]>::referent(it).owned_by(it));
array!([P: Array] Box<P>, P::Element, P::Container, |it| P::referent(it).owned_by(it));
array!([P: Array + ?Sized] &P, P::Element, P::Container,
    |it| P::referent(it).behind::<Self>(Holder::Shared));
array!([P: Array + ?Sized] &mut P, P::Element, P::Container,
    |it| P::referent(it).behind::<Self>(Holder::Exclusive));

macro_rules! smart_pointers {
    ($($pointer:ty),*) => {$(
        array!([P: Array + ?Sized] $pointer, P::Element, P::Container, |it| P::referent(it).owned_by(it));
    )*};
}

smart_pointers!(Rc<P>, Arc<P>, Ref<'_, P>, RefMut<'_, P>);
smart_pointers!(
    MutexGuard<'_, P>,
    RwLockReadGuard<'_, P>,
    RwLockWriteGuard<'_, P>
);

#[cfg(feature = "nalgebra")]
array!(
    [T, C: nalgebra::Dim] nalgebra::Matrix<T, nalgebra::Dyn, C, nalgebra::VecStorage<T, nalgebra::Dyn, C>>,
    T,
    Absent,
    |it| Referent::of(it).with_slice(Family::Matrix, it.data.as_slice())
);

#[cfg(feature = "ndarray")]
mod strided {
    use super::{Absent, Array, Bytes, Family, Holder, Referent, Rows};
    use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

    array!([A, S: Data<Elem = A>, D: Dimension] ArrayBase<S, D, A>, A, Self, |it| {
        let header = match std::mem::needs_drop::<S>() {
            true => Referent::of(it),
            false => Referent::nowhere::<Self>().behind::<Self>(Holder::Exclusive),
        };
        with_axes(header, it)
    });
    array!([A, D: Dimension] ArrayRef<A, D>, A, Absent, |it| {
        let header = Referent::nowhere::<Self>();
        with_axes(Referent { needs_drop: false, ..header }, it)
    });

    #[inline]
    fn with_axes<A, D: Dimension>(header: Referent, array: &ArrayRef<A, D>) -> Referent {
        let first = array.as_ptr().expose_provenance();
        let bytes = Bytes::of_axes(first, size_of::<A>(), array.shape(), array.strides());
        header.with_elements::<A>(
            Family::Strided,
            bytes,
            array.shape(),
            rows(size_of::<A>(), array.shape(), array.strides()),
        )
    }

    /// The inner axes that leave no gap make a row, and the others must step evenly from row to row.
    #[inline]
    fn rows(size: usize, extents: &[usize], strides: &[isize]) -> Option<Rows> {
        let mut axes = extents.iter().zip(strides).rev().filter(|it| *it.0 > 1);
        axes.try_fold(Rows::one(size), |rows, (&extent, &stride)| {
            let (pitch, count) = (usize::try_from(stride).ok()? * size, rows.count * extent);
            match rows.count {
                1 if pitch == rows.width => Some(Rows::one(pitch * extent)),
                1 => (pitch > rows.width).then_some(Rows {
                    pitch,
                    count,
                    ..rows
                }),
                _ => (pitch == rows.pitch * rows.count).then_some(Rows { count, ..rows }),
            }
        })
    }
}

impl Bytes {
    /// Those of a view with gaps.
    pub(crate) fn of_view(span: &ByteSpan, view: &Geometry) -> Self {
        Self::of_axes(
            span.address.expose_provenance(),
            span.element_bytes,
            &view.extents[..view.rank],
            &view.strides,
        )
    }

    /// Those of an array whose first element is at `first`. The stripes are along the outermost axis.
    #[inline]
    fn of_axes(first: usize, size: usize, extents: &[usize], strides: &[isize]) -> Self {
        if extents.contains(&0) {
            return Self::run(0..0);
        }
        let (mut hull, mut pitch, mut steps) = (first..first + size, 0, 0);
        for (&extent, &stride) in extents.iter().zip(strides).filter(|it| *it.0 > 1) {
            let step = stride.unsigned_abs() * size;
            match stride < 0 {
                true => hull.start -= (extent - 1) * step,
                false => hull.end += (extent - 1) * step,
            }
            (pitch, steps) = (pitch, steps).max((step, extent - 1));
        }
        let width = hull.len() - steps * pitch;
        Self {
            stripes: (width < pitch).then_some((width, pitch)),
            ..Self::run(hull)
        }
    }
}
