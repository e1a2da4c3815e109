//! The containers whose contents kernels use in place.

use super::KernelType;
use acc_kernels::typed::Shape;

/// The most axes that an `ndarray` type of fixed rank has.
pub const MAX_RANK: usize = 6;

/// The bytes of a container's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSpan {
    /// The lowest address. Writable only if it came from [`DeviceData::span_mut`].
    pub address: *mut u8,
    /// The size of all elements together.
    pub bytes: usize,
    /// The size of what one index selects, or of a value that has no elements.
    pub element_bytes: usize,
    /// The elements fill the span. Those of an `ndarray` view with gaps do not: then `address` is
    /// its first element, and the span must not be accessed as a whole.
    pub dense: bool,
}

/// Where each element of an array lies, in units of elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// The number of axes.
    pub rank: usize,
    /// The length of each axis.
    pub extents: [usize; MAX_RANK],
    /// The step along each axis.
    pub strides: [isize; MAX_RANK],
    /// How far the first element lies beyond [`ByteSpan::address`].
    pub origin: usize,
}

impl Geometry {
    /// The rank in the structure of an `ArrayD`, which each launch reads from the array.
    pub(crate) const ANY_RANK: usize = usize::MAX;
}

/// Data that a kernel may capture, make, or pass to a routine.
///
/// Every [`DeviceType`](super::DeviceType) has it, and so have slices, `Vec`s, arrays, tuples and
/// `Option`s of such data, or of references and boxes that lead to it. Give it to any other struct
/// or enum with `#[derive(acc::DeviceData)]`, and require it of a type parameter that stands for one.
///
/// # Safety
/// Only the derives may implement it: the device relies on the memory that it reports.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "not data that acc can see into",
    note = "for your own type, add `#[derive(acc::DeviceData)]`; for a type parameter, the bound `acc::DeviceData`"
)]
pub unsafe trait DeviceData: KernelType {
    /// It is a sized value that points to its contents, and holds nothing else that can change.
    #[doc(hidden)]
    const IS_HEADER: bool = false;

    /// The size of an element, if this is an array.
    #[doc(hidden)]
    const INDEXED_BYTES: Option<usize> = None;

    /// What it holds.
    #[doc(hidden)]
    fn shape() -> Shape {
        Self::structure().shape(std::any::type_name::<Self>())
    }

    /// Its contents, for reading; of a tree, only its root. This does not read them.
    #[doc(hidden)]
    #[inline]
    fn span(&self) -> ByteSpan {
        ByteSpan::of_value::<Self>(std::ptr::from_ref(self).cast_mut(), size_of_val(self))
    }

    /// Its contents, for writing.
    #[doc(hidden)]
    #[inline]
    fn span_mut(&mut self) -> ByteSpan {
        let bytes = size_of_val(self);
        ByteSpan::of_value::<Self>(self, bytes)
    }

    /// Its axes; a sized value has none.
    #[doc(hidden)]
    #[inline]
    fn geometry(&self) -> Geometry {
        Geometry::default()
    }
}

impl ByteSpan {
    /// No bytes, at an address that suits any type.
    pub(super) const EMPTY: Self = Self::of_run(std::ptr::dangling_mut::<u128>().cast(), 0, 0);

    pub(super) const fn of_run(address: *mut u8, count: usize, element_bytes: usize) -> Self {
        Self {
            address,
            bytes: count * element_bytes,
            element_bytes,
            dense: true,
        }
    }

    pub(crate) fn of_elements<T>(first: *const T, count: usize) -> Self {
        Self::of_run(first.cast_mut().cast(), count, size_of::<T>())
    }

    fn of_value<T: DeviceData + ?Sized>(value: *mut T, bytes: usize) -> Self {
        Self {
            element_bytes: T::INDEXED_BYTES.unwrap_or(bytes),
            ..Self::of_run(value.cast(), 1, bytes)
        }
    }
}

impl Geometry {
    #[inline]
    pub(super) fn of_slice(len: usize) -> Self {
        let mut geometry = Self::default();
        (geometry.rank, geometry.extents[0], geometry.strides[0]) = (1, len, 1);
        geometry
    }
}

macro_rules! run_of_elements {
    ($container:ty, $is_header:literal) => {
        // SAFETY: the span is the container's initialised elements.
        unsafe impl<T: KernelType> DeviceData for $container {
            const IS_HEADER: bool = $is_header;

            fn span(&self) -> ByteSpan {
                ByteSpan::of_elements(self.as_ptr(), self.len())
            }

            fn span_mut(&mut self) -> ByteSpan {
                let count = self.len();
                ByteSpan::of_elements(self.as_mut_ptr(), count)
            }

            fn geometry(&self) -> Geometry {
                Geometry::of_slice(self.len())
            }
        }
    };
}

run_of_elements!([T], false);
run_of_elements!(Vec<T>, true);
