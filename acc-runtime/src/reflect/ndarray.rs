//! `ndarray` arrays and views as [`DeviceData`].

use super::{ByteSpan, DeviceData, DeviceType, Geometry, KernelType, Structure};
use acc_kernels::typed::Shape;
use ndarray::{ArcArray, Array, ArrayBase, ArrayRef, CowArray, Data, Dimension};

fn geometry_of<A, D: Dimension>(array: &ArrayRef<A, D>) -> Geometry {
    let most = Geometry::default().extents.len();
    assert!(
        array.ndim() <= most,
        "acc: a kernel's `ndarray` has at most {most} axes"
    );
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

/// An element that is plain data, where rustc does not know that.
#[repr(transparent)]
struct Bits<A>(A);

impl<A> Clone for Bits<A> {
    fn clone(&self) -> Self {
        // SAFETY: plain data owns nothing.
        unsafe { std::ptr::read(self) }
    }
}

/// The first element, which is no longer shared if the array copies on a write.
///
/// # Safety
/// An `A` is plain data.
unsafe fn first_to_write<T: ?Sized, A, D: Dimension>(array: &mut T, first: *const A) -> *const A {
    let array = std::ptr::from_mut(array);
    // SAFETY: each cast is to the array's own type, but for a transparent wrapper.
    unsafe {
        if typeid::of::<T>() == typeid::of::<ArcArray<A, D>>() {
            (*array.cast::<ArcArray<Bits<A>, D>>()).as_mut_ptr().cast()
        } else if typeid::of::<T>() == typeid::of::<CowArray<'_, A, D>>() {
            (*array.cast::<CowArray<'_, Bits<A>, D>>())
                .as_mut_ptr()
                .cast()
        } else {
            first
        }
    }
}

/// `value`, which borrows nothing or only what is leaked, if it is a `To`.
fn as_type<From, To>(value: From) -> Option<To> {
    let value = std::mem::ManuallyDrop::new(value);
    // SAFETY: the two are one type, apart from lifetimes.
    (typeid::of::<From>() == typeid::of::<To>())
        .then(|| unsafe { std::mem::transmute_copy(&value) })
}

macro_rules! strided {
    ($array:ty, [$($storage:tt)*], |$this:ident| $first_to_write:expr, |$at:ident| $header:expr $(, $sample:item)?) => {
        // SAFETY: `measure` gives the span and geometry below.
        unsafe impl<A: KernelType, D: Dimension, $($storage)*> KernelType for $array {
            const IS_TREE: bool = true;

            $($sample)?

            fn structure() -> Structure {
                // The bound is no stricter so that a generic struct may hold an array.
                let Structure::Plain(element) = A::structure() else {
                    return Structure::opaque::<Self>();
                };
                Structure::Strided {
                    shape: Shape::Strided { element, rank: D::NDIM.unwrap_or(Geometry::ANY_RANK), within: None },
                    measure: |$at, writable| {
                        let array: *mut Self = $header;
                        // SAFETY: the caller may borrow the array, mutably if it says so.
                        let first = match unsafe { writable.then(|| &mut *array) } {
                            Some($this) => $first_to_write,
                            // SAFETY: as above.
                            None => unsafe { &*array }.as_ptr(),
                        };
                        // SAFETY: as above.
                        let array = unsafe { &*array };
                        (span_of(array, first), geometry_of(array))
                    },
                }
            }
        }

        // SAFETY: the span and geometry are ndarray's own account of the elements. rustc lets no
        // kernel write those of a shared view.
        unsafe impl<A: DeviceType, D: Dimension, $($storage)*> DeviceData for $array {
            const IS_HEADER: bool = true;

            fn span(&self) -> ByteSpan {
                span_of(self, self.as_ptr())
            }

            fn span_mut(&mut self) -> ByteSpan {
                let $this = &mut *self;
                let first = $first_to_write;
                span_of(self, first)
            }

            fn geometry(&self) -> Geometry {
                geometry_of(self)
            }
        }
    };
}

strided!(
    ArrayBase<S, D, A>,
    [S: Data<Elem = A>],
    |array| {
        let first = array.as_ptr();
        // SAFETY: only an array of plain data is measured.
        unsafe { first_to_write::<_, A, D>(array, first) }
    },
    |at| at.cast(),
    fn sample() -> Option<Self> {
        let empty = || Array::<A, _>::from_shape_vec(D::default(), Vec::new()).ok();
        let leaked = || empty().map(Box::new).map(Box::leak);
        as_type(empty()?)
            .or_else(|| as_type(leaked()?.view()))
            .or_else(|| as_type(leaked()?.view_mut()))
    }
);
// The tail of an `ArrayRef` is an empty slice.
strided!(
    ArrayRef<A, D>,
    [],
    |array| array.as_mut_ptr(),
    |at| std::ptr::slice_from_raw_parts_mut(at, 0) as *mut Self
);
