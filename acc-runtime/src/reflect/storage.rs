//! The containers whose contents kernels use in place.

use super::DeviceType;
use acc_kernels::typed::Shape;

/// The most axes that an `ndarray` type of fixed rank has.
pub const MAX_RANK: usize = 6;

/// The bytes of a container's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSpan {
    /// The lowest address. Writable only if it came from [`StorageMut::span_mut`].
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

/// A value, or a container of values, that kernels can read.
///
/// # Safety
/// The span and geometry describe memory that `self` borrows or owns, laid out as `shape` says.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}`",
    label = "neither plain data nor one array of it",
    note = "add `#[derive(Clone, Copy, acc::DeviceType)]` to a struct or enum, or the bound `acc::DeviceType` to a type parameter",
    note = "of a struct that holds a `Vec`, name only the fields, as in `self.u[i]`; of an array of such structs, borrow the element before the loop",
    note = "flatten a `Vec<Vec<T>>` into one `Vec<T>` indexed `j * n + i`, or use `Vec<[T; N]>` or `ndarray`"
)]
pub unsafe trait Storage {
    /// It is a sized value that points to its contents.
    const IS_HEADER: bool = false;

    /// What it holds.
    fn shape() -> Shape;

    /// Its contents, for reading. This does not read them.
    fn span(&self) -> ByteSpan;

    /// Its axes; a sized value has none.
    fn geometry(&self) -> Geometry {
        Geometry::default()
    }
}

/// [`Storage`] that kernels can write.
///
/// # Safety
/// The span is writable while `self` is borrowed.
pub unsafe trait StorageMut: Storage {
    /// Its contents, for writing.
    fn span_mut(&mut self) -> ByteSpan;
}

impl ByteSpan {
    pub(super) fn of_elements<T>(first: *const T, count: usize) -> Self {
        Self {
            address: first.cast_mut().cast(),
            bytes: count * size_of::<T>(),
            element_bytes: size_of::<T>(),
            dense: true,
        }
    }

    fn of_value<T: DeviceType>(value: *const T) -> Self {
        Self {
            element_bytes: T::INDEXED_BYTES.unwrap_or(size_of::<T>()),
            ..Self::of_elements(value, 1)
        }
    }
}

// SAFETY: the span is the value itself.
unsafe impl<T: DeviceType> Storage for T {
    fn shape() -> Shape {
        Shape::Value(T::kernel_type())
    }

    fn span(&self) -> ByteSpan {
        ByteSpan::of_value::<T>(self)
    }
}

// SAFETY: the pointer comes from the mutable borrow.
unsafe impl<T: DeviceType> StorageMut for T {
    fn span_mut(&mut self) -> ByteSpan {
        ByteSpan::of_value::<T>(std::ptr::from_mut(self))
    }
}

macro_rules! run_of_elements {
    ($container:ty, $is_header:literal) => {
        // SAFETY: the span is the container's initialised elements.
        unsafe impl<T: DeviceType> Storage for $container {
            const IS_HEADER: bool = $is_header;

            fn shape() -> Shape {
                Shape::Slice(T::kernel_type())
            }

            fn span(&self) -> ByteSpan {
                ByteSpan::of_elements(self.as_ptr(), self.len())
            }

            fn geometry(&self) -> Geometry {
                let mut geometry = Geometry::default();
                (geometry.rank, geometry.extents[0], geometry.strides[0]) = (1, self.len(), 1);
                geometry
            }
        }

        // SAFETY: the pointer comes from the mutable borrow.
        unsafe impl<T: DeviceType> StorageMut for $container {
            fn span_mut(&mut self) -> ByteSpan {
                let count = self.len();
                ByteSpan::of_elements(self.as_mut_ptr(), count)
            }
        }
    };
}

run_of_elements!([T], false);
run_of_elements!(Vec<T>, true);

macro_rules! optional_run {
    ($container:ty, $is_reference:literal) => {
        // SAFETY: the span is the payload's, or empty.
        unsafe impl<T: DeviceType> Storage for Option<$container> {
            fn shape() -> Shape {
                Shape::OptionalSlice {
                    element: T::kernel_type(),
                    is_reference: $is_reference,
                }
            }

            fn span(&self) -> ByteSpan {
                self.as_ref().map_or(&[][..], |it| it).span()
            }

            fn geometry(&self) -> Geometry {
                let mut geometry = self.as_ref().map_or(&[][..], |it| it).geometry();
                (geometry.rank, geometry.extents[1]) = (2, self.iter().len());
                geometry
            }
        }
    };
}

optional_run!(&[T], true);
optional_run!(&Vec<T>, true);
optional_run!(Vec<T>, false);
