//! `ndarray` arrays and views as [`Storage`].

use super::{ByteSpan, DeviceType, Geometry, Storage, StorageMut};
use acc_kernels::typed::Shape;
use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dim, Dimension};

fn geometry_of<A, D: Dimension>(array: &ArrayRef<A, D>) -> Geometry {
    let mut geometry = Geometry {
        rank: array.ndim(),
        ..Geometry::default()
    };
    geometry.extents[..array.ndim()].copy_from_slice(array.shape());
    geometry.strides[..array.ndim()].copy_from_slice(array.strides());
    if is_dense(array) && !array.is_empty() {
        let axes = array.shape().iter().zip(array.strides());
        let reversed = axes.filter(|(_, stride)| **stride < 0);
        geometry.origin = reversed
            .map(|(n, stride)| (n - 1) * stride.unsigned_abs())
            .sum();
    }
    geometry
}

fn is_dense<A, D: Dimension>(array: &ArrayRef<A, D>) -> bool {
    array.is_empty() || array.as_slice_memory_order().is_some()
}

fn span_of<A, D: Dimension>(array: &ArrayRef<A, D>, first: *const A) -> ByteSpan {
    let lowest = first.wrapping_sub(geometry_of(array).origin);
    ByteSpan {
        dense: is_dense(array),
        ..ByteSpan::of_elements(lowest, array.len())
    }
}

macro_rules! strided {
    ($array:ty, [$($shared:tt)*], [$($mutable:tt)*]) => {
        // SAFETY: the span and geometry are ndarray's own account of the elements.
        unsafe impl<A: DeviceType, const N: usize, $($shared)*> Storage for $array
        where
            Dim<[usize; N]>: Dimension,
        {
            const IS_HEADER: bool = true;

            fn shape() -> Shape {
                Shape::Strided {
                    element: A::kernel_type(),
                    rank: N,
                }
            }

            fn span(&self) -> ByteSpan {
                span_of(self, self.as_ptr())
            }

            fn geometry(&self) -> Geometry {
                geometry_of(self)
            }
        }

        // SAFETY: `as_mut_ptr` makes the elements unique to this array.
        unsafe impl<A: DeviceType, const N: usize, $($mutable)*> StorageMut for $array
        where
            Dim<[usize; N]>: Dimension,
        {
            fn span_mut(&mut self) -> ByteSpan {
                let first = self.as_mut_ptr();
                span_of(self, first)
            }
        }
    };
}

strided!(ArrayBase<S, Dim<[usize; N]>, A>, [S: Data<Elem = A>], [S: DataMut<Elem = A>]);
strided!(ArrayRef<A, Dim<[usize; N]>>, [], []);
