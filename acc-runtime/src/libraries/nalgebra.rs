//! nalgebra's matrices, and the types that wrap one.

use super::{Foreign, is_number};
use crate::cpu::{Project, ProjectMut, Strided};
use crate::reflect::{ByteSpan, DeviceData, DeviceType, Geometry, KernelType, Structure};
use acc_kernels::typed::{self, Shape};
use nalgebra::allocator::Allocator;
use nalgebra::{
    Const, DMatrix, DVector, DefaultAllocator, Dim, DimName, Matrix, MatrixView, OPoint, Point,
    Quaternion, Rotation, SMatrix, SVector, Scalar, Unit,
};

records! {
    [T; R, C] SMatrix<T, R, C> => "nalgebra::Matrix" ["columns"]: [[T; R]; C], if is_number::<T>();
    [T: Scalar; D] Point<T, D> => "nalgebra::Point" ["coords"]: SVector<T, D>, if is_number::<T>();
    [T] Quaternion<T> => "nalgebra::Quaternion" ["coords"]: SVector<T, 4>, if is_number::<T>();
    [T; D] Unit<SVector<T, D>> => "nalgebra::UnitVector" ["value"]: SVector<T, D>, if is_number::<T>();
    [T] Unit<Quaternion<T>> => "nalgebra::UnitQuaternion" ["coords"]: SVector<T, 4>, if is_number::<T>();
    [T; D] Rotation<T, D> => "nalgebra::Rotation" ["matrix"]: SMatrix<T, D, D>, if is_number::<T>();
}

// SAFETY: no host value of it is looked into. In a kernel, a view of fixed size is a copy.
unsafe impl<T: KernelType, const R: usize, const C: usize, Down: Dim, Across: Dim> KernelType
    for MatrixView<'_, T, Const<R>, Const<C>, Down, Across>
{
    fn kernel_type() -> typed::Ty {
        SMatrix::<T, R, C>::kernel_type()
    }

    fn structure() -> Structure {
        Structure::opaque::<Self>()
    }
}

impl<T, R, C, S> Foreign for Matrix<T, R, C, S> {}
impl<T: Scalar, D: DimName> Foreign for OPoint<T, D> where DefaultAllocator: Allocator<D> {}
impl<T> Foreign for Quaternion<T> {}
impl<T> Foreign for Unit<T> {}
impl<T, const D: usize> Foreign for Rotation<T, D> {}

/// The position in column-major order that an index names.
pub trait Position: Copy + std::fmt::Debug {
    fn within(self, shape: (usize, usize)) -> Option<usize>;
}

impl Position for usize {
    #[inline(always)]
    fn within(self, (rows, columns): (usize, usize)) -> Option<usize> {
        (self < rows * columns).then_some(self)
    }
}

impl Position for (usize, usize) {
    #[inline(always)]
    fn within(self, (rows, columns): (usize, usize)) -> Option<usize> {
        (self.0 < rows && self.1 < columns).then(|| self.0 + self.1 * rows)
    }
}

#[inline(always)]
#[track_caller]
fn position(index: impl Position, shape: (usize, usize), name: &str) -> usize {
    match index.within(shape) {
        Some(position) => position,
        None => out_of_bounds(index, shape, name),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(index: impl Position, shape: (usize, usize), name: &str) -> ! {
    panic!("index out of bounds: the shape of `{name}` is {shape:?} but the index is {index:?}")
}

macro_rules! indexed {
    ($([$($generics:tt)*] $type:ty, $shape:expr;)*) => {$(
        impl<$($generics)*> Strided for $type {}
        impl<$($generics)*, I: Position> ProjectMut<I> for $type {}

        impl<$($generics)*, I: Position> Project<I> for $type {
            type Output = T;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: I, _: bool, name: &str) -> *mut T {
                // SAFETY: the value is its elements in column-major order, and the index is checked.
                unsafe { this.cast::<T>().add(position(index, $shape, name)) }
            }
        }
    )*};
}

indexed! {
    [T, const R: usize, const C: usize] SMatrix<T, R, C>, (R, C);
    [T: Scalar, const D: usize] Point<T, D>, (D, 1);
    [T] Quaternion<T>, (4, 1);
    [T, const D: usize] Unit<SVector<T, D>>, (D, 1);
    [T] Unit<Quaternion<T>>, (4, 1);
    [T, const D: usize] Rotation<T, D>, (D, D);
}

fn by_columns(rank: usize, (rows, columns): (usize, usize)) -> Geometry {
    let mut geometry = Geometry {
        rank,
        ..Geometry::default()
    };
    geometry.extents[..2].copy_from_slice(&[rows, columns]);
    geometry.strides[..2].copy_from_slice(&[1, rows as isize]);
    geometry
}

macro_rules! dynamic {
    ($($type:ty => $name:literal, $rank:literal;)*) => {$(
        // SAFETY: `measure` gives the span and geometry below.
        unsafe impl<T: KernelType> KernelType for $type {
            fn structure() -> Structure {
                // The bound is no stricter so that a generic struct may hold a matrix.
                let Structure::Plain(element) = T::structure() else {
                    return Structure::opaque::<Self>();
                };
                let foreign = match is_number::<T>() {
                    true => &typed::Foreign { name: $name, fields: &["elements"] },
                    false => &typed::Foreign { name: concat!($name, "Data"), fields: &["elements"] },
                };
                Structure::Strided {
                    shape: Shape::Strided { element, rank: $rank, within: Some(foreign) },
                    measure: |at, writable| {
                        let matrix = at.cast::<Self>();
                        // SAFETY: the caller may borrow the matrix, mutably if it says so.
                        unsafe {
                            let first = if writable { (*matrix).as_mut_ptr() } else { (*matrix).as_ptr().cast_mut() };
                            (ByteSpan::of_elements(first, (*matrix).len()), by_columns($rank, (*matrix).shape()))
                        }
                    },
                }
            }
        }

        // SAFETY: its `Vec` holds the columns one after the other.
        unsafe impl<T: DeviceType> DeviceData for $type {
            const IS_HEADER: bool = true;

            fn span(&self) -> ByteSpan {
                ByteSpan::of_elements(self.as_ptr(), self.len())
            }

            fn span_mut(&mut self) -> ByteSpan {
                ByteSpan::of_elements(self.as_mut_ptr(), self.len())
            }

            fn geometry(&self) -> Geometry {
                by_columns($rank, self.shape())
            }
        }

        impl<T> Strided for $type {}
        impl<T, I: Position> ProjectMut<I> for $type {}

        impl<T, I: Position> Project<I> for $type {
            type Output = T;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: I, _: bool, name: &str) -> *mut T {
                // SAFETY: this borrows the header alone, and the index is checked.
                unsafe {
                    let matrix = &*this;
                    matrix.as_ptr().cast_mut().add(position(index, matrix.shape(), name))
                }
            }
        }
    )*};
}

dynamic! {
    DVector<T> => "nalgebra::DVector", 1;
    DMatrix<T> => "nalgebra::DMatrix", 2;
}
