//! `ndarray` arrays and views on the CPU.

use super::header::Zip;
use super::project::ProjectMut;
use super::sources::Lend;
use super::view::{Like, Pointer};
use super::{Duplicate, Header, IntoHeader, Project, Stash};
use crate::reflect::{DeviceType, Storage};
use ndarray::{
    Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Data, Dim, Dimension, IntoDimension,
    Ix1, NdIndex, RawArrayView, RemoveAxis, ShapeBuilder,
};
use std::fmt::Debug;
use std::marker::PhantomData;

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(name: &str, index: impl Debug, shape: impl Dimension) -> ! {
    let shape = shape.slice();
    panic!("index out of bounds: the shape of `{name}` is {shape:?} but the index is {index:?}")
}

/// A view of `shape` and `strides` whose first element is at `first`.
///
/// # Safety
/// Those describe elements of one allocation, which may be borrowed mutably.
unsafe fn view_at<'a, A, D: Dimension>(
    first: *mut A,
    shape: D,
    strides: &[isize],
) -> ArrayViewMut<'a, A, D> {
    // `from_shape_ptr` takes no negative strides.
    let (mut lowest, mut steps) = (first, shape.clone());
    for (axis, &stride) in strides.iter().enumerate() {
        steps[axis] = stride.unsigned_abs();
        lowest = lowest.wrapping_offset(stride.min(0) * shape[axis].saturating_sub(1) as isize);
    }
    // SAFETY: the caller's promise.
    let mut view = unsafe { ArrayViewMut::from_shape_ptr(shape.strides(steps), lowest) };
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        view.invert_axis(Axis(axis));
    }
    view
}

macro_rules! arrays {
    ($array:ty, $fixed:ty, [$($storage:tt)*]) => {
        impl<A, D: Dimension, I: NdIndex<D> + Copy, $($storage)*> ProjectMut<I> for $array {}

        impl<A, D: Dimension, I: NdIndex<D> + Copy, $($storage)*> Project<I> for $array {
            type Output = A;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: I, check: bool, name: &str) -> *mut A {
                // SAFETY: this borrows the header alone.
                let array = unsafe { &*this };
                match array.get_ptr(index) {
                    Some(element) => element.cast_mut(),
                    None if check => out_of_bounds(name, index, array.raw_dim()),
                    // SAFETY: the caller's promise.
                    None => unsafe { std::hint::unreachable_unchecked() },
                }
            }
        }

        impl<A: DeviceType, const N: usize, $($storage)*> Duplicate for $fixed
        where
            Dim<[usize; N]>: Dimension,
        {
            type Private = Array<A, Dim<[usize; N]>>;
            type Moved = ArrayViewMut<'static, A, Dim<[usize; N]>>;

            fn private(&self) -> Self::Private {
                self.map(|&element| element)
            }

            unsafe fn moved(this: *mut Self, lowest: *mut u8, stash: &mut Stash) -> *mut Self::Moved {
                // SAFETY: the span at `lowest` has this array's geometry.
                stash.keep(unsafe {
                    let array = &*this;
                    let first = lowest.cast::<A>().add(array.geometry().origin);
                    view_at(first, array.raw_dim(), array.strides())
                })
            }
        }

        impl<'a, A: 'a, D: Dimension, $($storage)*> IntoHeader for &'a $array {
            type Header = Cells<A, D, &'a A>;

            fn into_header(self) -> Self::Header {
                self.__acc_iter()
            }
        }
    };
}

arrays!(ArrayBase<S, D, A>, ArrayBase<S, Dim<[usize; N]>, A>, [S: Data<Elem = A>]);
arrays!(ArrayRef<A, D>, ArrayRef<A, Dim<[usize; N]>>, []);

impl<'a, A, D: Dimension, S> IntoHeader for &'a mut ArrayBase<S, D, A>
where
    S: ndarray::DataMut<Elem = A>,
{
    type Header = Cells<A, D, &'a mut A>;

    fn into_header(self) -> Self::Header {
        self.__acc_iter_mut()
    }
}

impl<A, D: Dimension> Like<ArrayViewMut<'_, A, D>> {
    /// The view once more, for a header that takes it by value.
    ///
    /// # Safety
    /// `storage` is valid, and no element is in use through two views at once.
    #[inline(always)]
    pub unsafe fn value<'a>(
        &self,
        storage: impl Pointer<ArrayViewMut<'a, A, D>>,
    ) -> ArrayViewMut<'a, A, D> {
        // SAFETY: the caller's promise.
        unsafe {
            let view = &*storage.for_reading();
            view_at(view.as_ptr().cast_mut(), view.raw_dim(), view.strides())
        }
    }
}

impl<'a, A, D: Dimension> IntoHeader for ArrayView<'a, A, D> {
    type Header = Cells<A, D, &'a A>;

    fn into_header(self) -> Self::Header {
        Cells::new(self.raw_view())
    }
}

impl<'a, A, D: Dimension> IntoHeader for ArrayViewMut<'a, A, D> {
    type Header = Cells<A, D, &'a mut A>;

    fn into_header(self) -> Self::Header {
        Cells::new(self.raw_view())
    }
}

/// The indices of an array, in row-major order.
pub struct Indices<D>(D);

impl<D: Dimension> Indices<D> {
    #[inline(always)]
    fn at(&self, mut position: usize) -> D {
        let mut index = self.0.clone();
        for axis in (1..index.ndim()).rev() {
            (position, index[axis]) = (position / self.0[axis], position % self.0[axis]);
        }
        if index.ndim() > 0 {
            index[0] = position;
        }
        index
    }

    /// How many elements lie between the first one and the one at `position`.
    #[inline(always)]
    fn offset(&self, position: usize, strides: &[isize]) -> isize {
        let index = self.at(position);
        let axes = index.slice().iter().zip(strides);
        axes.map(|(&at, stride)| at as isize * stride).sum()
    }
}

impl<D: Dimension> Header for Indices<D> {
    type Item = D::Pattern;

    fn trips(&self) -> usize {
        self.0.size()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> D::Pattern {
        self.at(position).into_pattern()
    }
}

/// The elements of an array in row-major order, each as the reference `R`.
pub struct Cells<A, D, R> {
    array: RawArrayView<A, D>,
    row_major: bool,
    /// `2^64 / extent`, rounded up, for each axis. Below `2^32` elements, that divides exactly.
    reciprocals: Option<D>,
    item: PhantomData<R>,
}

impl<A, D: Dimension, R> Cells<A, D, R> {
    fn new(array: RawArrayView<A, D>) -> Self {
        let mut reciprocals = array.raw_dim();
        for extent in reciprocals.slice_mut() {
            *extent = (usize::MAX / (*extent).max(1)).wrapping_add(1);
        }
        Self {
            row_major: array.is_standard_layout(),
            reciprocals: u32::try_from(array.len()).is_ok().then_some(reciprocals),
            array,
            item: PhantomData,
        }
    }
}

impl<A, D: Dimension, R> Cells<A, D, R> {
    /// As [`Indices::offset`], with products in place of its divisions.
    #[inline(always)]
    fn offset(&self, mut position: usize, reciprocals: &D) -> isize {
        let (shape, strides, mut offset) = (self.array.shape(), self.array.strides(), 0);
        for axis in (1..reciprocals.ndim()).rev() {
            let quotient = match reciprocals[axis] {
                0 => position,
                reciprocal => ((reciprocal as u128 * position as u128) >> 64) as usize,
            };
            offset += (position - quotient * shape[axis]) as isize * strides[axis];
            position = quotient;
        }
        offset + position as isize * strides[0]
    }
}

impl<A, D: Dimension, R: Lend<Target = A>> Header for Cells<A, D, R> {
    type Item = R;

    fn trips(&self) -> usize {
        self.array.len()
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> R {
        let offset = match &self.reciprocals {
            _ if self.row_major => position as isize,
            Some(reciprocals) => self.offset(position, reciprocals),
            None => Indices(self.array.raw_dim()).offset(position, self.array.strides()),
        };
        // SAFETY: the element is in bounds, and was borrowed as `R` needs.
        unsafe { R::lend(self.array.as_ptr().cast_mut().offset(offset)) }
    }
}

/// A view that a header makes from a raw one.
pub trait LendView<A, D> {
    /// # Safety
    /// The elements may be borrowed in this way.
    unsafe fn lend(view: RawArrayView<A, D>) -> Self;
}

impl<A, D: Dimension> LendView<A, D> for ArrayView<'_, A, D> {
    #[inline]
    unsafe fn lend(view: RawArrayView<A, D>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { view.deref_into_view() }
    }
}

impl<A, D: Dimension> LendView<A, D> for ArrayViewMut<'_, A, D> {
    #[inline]
    unsafe fn lend(view: RawArrayView<A, D>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { view_at(view.as_ptr().cast_mut(), view.raw_dim(), view.strides()) }
    }
}

/// The subviews along one of an array's axes, each as the view `V`.
pub struct Outer<A, D, V>(RawArrayView<A, D>, Axis, PhantomData<V>);

impl<A, D: RemoveAxis, V: LendView<A, D::Smaller>> Header for Outer<A, D, V> {
    type Item = V;

    fn trips(&self) -> usize {
        self.0.len_of(self.1)
    }

    #[inline]
    unsafe fn item(&self, position: usize) -> V {
        // SAFETY: the subviews are disjoint, and were borrowed as `V` needs.
        unsafe { V::lend(self.0.clone().index_axis_move(self.1, position)) }
    }
}

/// An array's lanes along one axis, each as the view `V`.
pub struct Along<A, D, V> {
    array: RawArrayView<A, D>,
    axis: Axis,
    /// The shape, with one element along `axis`.
    starts: Indices<D>,
    item: PhantomData<V>,
}

impl<A, D: Dimension, V> Along<A, D, V> {
    fn new(array: &ArrayRef<A, D>, axis: usize) -> Self {
        let mut starts = array.raw_dim();
        starts[axis] = 1;
        Self {
            array: array.raw_view(),
            axis: Axis(axis),
            starts: Indices(starts),
            item: PhantomData,
        }
    }
}

impl<A, D: Dimension, V: LendView<A, Ix1>> Header for Along<A, D, V> {
    type Item = V;

    fn trips(&self) -> usize {
        self.starts.trips()
    }

    #[inline]
    unsafe fn item(&self, position: usize) -> V {
        let (len, stride) = (
            self.array.len_of(self.axis),
            self.array.stride_of(self.axis),
        );
        let offset = self.starts.offset(position, self.array.strides());
        let first = self.array.as_ptr().wrapping_offset(offset);
        let lowest = first.wrapping_offset(stride.min(0) * len.saturating_sub(1) as isize);
        // SAFETY: the lanes are in bounds and disjoint, and were borrowed as `V` needs.
        unsafe {
            let shape = Ix1(len).strides(Ix1(stride.unsigned_abs()));
            let mut lane = RawArrayView::from_shape_ptr(shape, lowest);
            if stride < 0 {
                lane.invert_axis(Axis(0));
            }
            V::lend(lane)
        }
    }
}

/// Blocks of an array that start a fixed step apart, each as the view `V`.
pub struct Blocks<A, D, V> {
    array: RawArrayView<A, D>,
    /// A block at the end of an axis may be smaller.
    size: D,
    step: D,
    blocks: Indices<D>,
    item: PhantomData<V>,
}

impl<A, D: Dimension, V> Blocks<A, D, V> {
    /// Every block of this `size` that fits whole.
    #[track_caller]
    fn whole(array: &ArrayRef<A, D>, size: D, overlap: bool) -> Self {
        assert!(
            !size.slice().contains(&0),
            "the size of a window or chunk must not be zero"
        );
        let (mut step, mut blocks) = (size.clone(), array.raw_dim());
        if overlap {
            step.slice_mut().fill(1);
        }
        for axis in 0..array.ndim() {
            let room = blocks[axis].checked_sub(size[axis]);
            blocks[axis] = room.map_or(0, |room| room / step[axis] + 1);
        }
        Self {
            array: array.raw_view(),
            size,
            step,
            blocks: Indices(blocks),
            item: PhantomData,
        }
    }

    /// The parts of `len` positions along `axis`.
    #[track_caller]
    fn slabs(array: &ArrayRef<A, D>, axis: Axis, len: usize) -> Self {
        assert!(len != 0, "the size of a chunk must not be zero");
        let (mut size, mut blocks) = (array.raw_dim(), array.raw_dim());
        blocks.slice_mut().fill(1);
        (size[axis.0], blocks[axis.0]) = (len, array.len_of(axis).div_ceil(len));
        let step = size.clone();
        Self {
            array: array.raw_view(),
            size,
            step,
            blocks: Indices(blocks),
            item: PhantomData,
        }
    }
}

impl<A, D: Dimension, V: LendView<A, D>> Header for Blocks<A, D, V> {
    type Item = V;

    fn trips(&self) -> usize {
        self.blocks.trips()
    }

    #[inline]
    unsafe fn item(&self, position: usize) -> V {
        let (index, mut block) = (self.blocks.at(position), self.array.clone());
        for axis in 0..index.ndim() {
            let start = index[axis] * self.step[axis];
            let len = self.size[axis].min(self.array.shape()[axis] - start);
            block.slice_axis_inplace(Axis(axis), (start..start + len).into());
        }
        // SAFETY: the blocks were borrowed as `V` needs, and only shared ones overlap.
        unsafe { V::lend(block) }
    }
}

/// Declares [`Axes`] and implements it, from one list.
macro_rules! axes {
    ($(fn $name:ident($($receiver:tt)*) -> $header:ty $body:block)*) => {
        /// An array's iterators, under names that auto-deref finds from any array or view.
        #[allow(missing_docs, reason = "each mirrors the array's method")]
        pub trait Axes<A, D: Dimension> {
            $(fn $name($($receiver)*) -> $header;)*
        }

        impl<A, D: Dimension> Axes<A, D> for ArrayRef<A, D> {
            $(fn $name($($receiver)*) -> $header $body)*
        }
    };
}

axes! {
    fn __acc_iter(&self) -> Cells<A, D, &A> {
        Cells::new(self.raw_view())
    }
    fn __acc_iter_mut(&mut self) -> Cells<A, D, &mut A> {
        Cells::new(self.raw_view())
    }
    fn __acc_indexed_iter(&self) -> Zip<Indices<D>, Cells<A, D, &A>> {
        Zip(Indices(self.raw_dim()), self.__acc_iter())
    }
    fn __acc_indexed_iter_mut(&mut self) -> Zip<Indices<D>, Cells<A, D, &mut A>> {
        Zip(Indices(self.raw_dim()), self.__acc_iter_mut())
    }
    fn __acc_outer_iter(&self) -> Outer<A, D, ArrayView<'_, A, D::Smaller>> {
        self.__acc_axis_iter(Axis(0))
    }
    fn __acc_outer_iter_mut(&mut self) -> Outer<A, D, ArrayViewMut<'_, A, D::Smaller>> {
        self.__acc_axis_iter_mut(Axis(0))
    }
    fn __acc_axis_iter(&self, axis: Axis) -> Outer<A, D, ArrayView<'_, A, D::Smaller>> {
        Outer(self.raw_view(), axis, PhantomData)
    }
    fn __acc_axis_iter_mut(&mut self, axis: Axis) -> Outer<A, D, ArrayViewMut<'_, A, D::Smaller>> {
        Outer(self.raw_view(), axis, PhantomData)
    }
    fn __acc_lanes(&self, axis: Axis) -> Along<A, D, ArrayView<'_, A, Ix1>> {
        Along::new(self, axis.0)
    }
    fn __acc_lanes_mut(&mut self, axis: Axis) -> Along<A, D, ArrayViewMut<'_, A, Ix1>> {
        Along::new(self, axis.0)
    }
    fn __acc_windows(&self, size: impl IntoDimension<Dim = D>) -> Blocks<A, D, ArrayView<'_, A, D>> {
        Blocks::whole(self, size.into_dimension(), true)
    }
    fn __acc_exact_chunks(&self, size: impl IntoDimension<Dim = D>)
        -> Blocks<A, D, ArrayView<'_, A, D>>
    {
        Blocks::whole(self, size.into_dimension(), false)
    }
    fn __acc_exact_chunks_mut(&mut self, size: impl IntoDimension<Dim = D>)
        -> Blocks<A, D, ArrayViewMut<'_, A, D>>
    {
        Blocks::whole(self, size.into_dimension(), false)
    }
    fn __acc_axis_chunks_iter(&self, axis: Axis, len: usize) -> Blocks<A, D, ArrayView<'_, A, D>> {
        Blocks::slabs(self, axis, len)
    }
    fn __acc_axis_chunks_iter_mut(&mut self, axis: Axis, len: usize)
        -> Blocks<A, D, ArrayViewMut<'_, A, D>>
    {
        Blocks::slabs(self, axis, len)
    }
    fn __acc_rows(&self) -> Along<A, D, ArrayView<'_, A, Ix1>> {
        Along::new(self, self.ndim() - 1)
    }
    fn __acc_rows_mut(&mut self) -> Along<A, D, ArrayViewMut<'_, A, Ix1>> {
        Along::new(self, self.ndim() - 1)
    }
    fn __acc_columns(&self) -> Along<A, D, ArrayView<'_, A, Ix1>> {
        Along::new(self, 0)
    }
    fn __acc_columns_mut(&mut self) -> Along<A, D, ArrayViewMut<'_, A, Ix1>> {
        Along::new(self, 0)
    }
}
