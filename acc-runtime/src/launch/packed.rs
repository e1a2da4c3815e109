//! A dense copy of an `ndarray` view that has gaps, whose neighbours may belong to someone else.

use crate::reflect::{ByteSpan, Geometry, MAX_RANK};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

/// The view's elements in row-major order.
pub(super) struct Packed(Box<[UnsafeCell<MaybeUninit<u8>>]>);

impl Packed {
    /// The geometry of the copy of a view.
    pub(super) fn geometry(view: &Geometry) -> Geometry {
        let mut dense = Geometry { origin: 0, ..*view };
        let mut stride = 1;
        for axis in (0..view.rank).rev() {
            dense.strides[axis] = stride;
            stride *= view.extents[axis] as isize;
        }
        dense
    }

    pub(super) fn address(&self) -> *mut u8 {
        UnsafeCell::raw_get(self.0.as_ptr()).cast()
    }

    /// # Safety
    /// `span` and `view` describe elements that may be read.
    pub(super) unsafe fn gather(span: ByteSpan, view: &Geometry) -> Self {
        let packed = Self(
            (0..span.bytes)
                .map(|_| UnsafeCell::new(MaybeUninit::uninit()))
                .collect(),
        );
        // SAFETY: each run lies in the view, by the caller's promise, and in the copy.
        packed.each_run(span, view, |from, to, bytes| unsafe {
            to.copy_from_nonoverlapping(from, bytes)
        });
        packed
    }

    /// # Safety
    /// `span` and `view` are those of [`Self::gather`], and the elements may be written.
    pub(super) unsafe fn scatter(&self, span: ByteSpan, view: &Geometry) {
        // SAFETY: as in `gather`.
        self.each_run(span, view, |to, from, bytes| unsafe {
            to.copy_from_nonoverlapping(from, bytes)
        });
    }

    /// Calls `copy` with each run of neighbouring elements: in the view, in the copy, and its size.
    fn each_run(&self, span: ByteSpan, view: &Geometry, copy: impl Fn(*mut u8, *mut u8, usize)) {
        let (axes, run) = match view.rank.checked_sub(1) {
            Some(last) if view.strides[last] == 1 => {
                (last, view.extents[last] * span.element_bytes)
            }
            _ => (view.rank, span.element_bytes),
        };
        let mut index = [0; MAX_RANK];
        for done in (0..span.bytes).step_by(run.max(1)) {
            let elements: isize = (0..axes)
                .map(|axis| index[axis] as isize * view.strides[axis])
                .sum();
            let in_view = span
                .address
                .wrapping_offset(elements * span.element_bytes as isize);
            copy(in_view, self.address().wrapping_add(done), run);
            for axis in (0..axes).rev() {
                index[axis] = (index[axis] + 1) % view.extents[axis];
                if index[axis] > 0 {
                    break;
                }
            }
        }
    }
}
