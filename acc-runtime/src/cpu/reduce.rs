//! The places that a nest reduces, and their partial results.

use super::CpuRun;
use super::combine::Combiner;
use crate::reflect::{ByteSpan, Storage};
use crate::site::Site;
pub use acc_kernels::ir::ReductionOp;
use acc_kernels::typed::{Shape, Ty};
use std::cmp::Ordering;
use std::mem::MaybeUninit;

/// How a nest updates a [`Reduced`] place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    /// As a whole. If it `wraps`, a partial integer result may leave the type's range.
    Scalar {
        /// The operator.
        op: ReductionOp,
        /// Some update subtracts or wraps.
        wraps: bool,
        /// The nest's code can join partial results by the user's own update.
        joins: bool,
    },
    /// The body of a `scan` reads it.
    Running,
    /// Element by element.
    Array {
        /// The operator.
        op: ReductionOp,
        /// Some update subtracts or wraps.
        wraps: bool,
        /// How many indices and fields lie between the array and what is updated, if all its
        /// updates agree on that.
        depth: Option<usize>,
    },
    /// It is the peak of a `maxloc` or `minloc`. The next place says whether a chunk has a winner,
    /// and the companions follow that.
    Peak {
        /// The operator.
        op: ReductionOp,
        /// Of equal peaks, the last wins.
        keeps_last: bool,
    },
    /// It travels with the peak before it.
    Companion,
}

/// A place that a nest reduces.
pub struct Reduced {
    name: &'static str,
    span: ByteSpan,
    pub(super) update: Update,
    /// Absent for a companion, and for a place that only the user's own code can combine.
    combiner: Option<Combiner>,
    /// Its partial results start empty, and the nest's code joins them.
    pub(super) is_seeded: bool,
    /// Where to report an overflow, if the user's crate checks for that.
    checked_at: Option<Site>,
}

impl Reduced {
    /// # Safety
    /// `place` stays valid for writing while the result lives.
    pub unsafe fn new<S: Storage + ?Sized>(
        run: &CpuRun<'_>,
        name: &'static str,
        place: *mut S,
        update: Update,
    ) -> Self {
        // SAFETY: the caller's promise.
        let span = unsafe { &mut *place }.span_mut();
        Self::erased(run, name, span, S::shape, update)
    }

    fn erased(
        run: &CpuRun<'_>,
        name: &'static str,
        span: ByteSpan,
        shape: fn() -> Shape,
        update: Update,
    ) -> Self {
        let (op, wraps, depth) = match update {
            Update::Scalar { op, wraps, .. } => (Some(op), wraps, Some(0)),
            Update::Array { op, wraps, depth } => (Some(op), wraps, depth),
            Update::Peak { op, .. } => (Some(op), false, Some(0)),
            Update::Companion | Update::Running => (None, false, Some(0)),
        };
        let shape = shape();
        let ty = depth.and_then(|depth| updated(&shape, depth));
        // An aggregate's `+` that checks for overflow counts as the user's own.
        let checks = run.overflow_checks && matches!(ty, Some(Ty::Scalar(_)));
        let combiner = (op.filter(|_| !run.has_own_operator_for(name)))
            .and_then(|op| Combiner::new(op, ty?))
            // The user's own `-=` would panic on a partial sum that starts from zero.
            .filter(|combiner| !(wraps && checks && combiner.is_integer()));
        Self {
            name,
            span,
            update,
            combiner,
            is_seeded: combiner.is_none() && matches!(update, Update::Scalar { joins: true, .. }),
            checked_at: checks.then_some(run.site),
        }
    }

    /// Whether partial results can stand for it. If not, the nest runs in order.
    pub(super) fn splits(&self) -> bool {
        self.update == Update::Companion
            || self.is_seeded
            || (self.combiner.is_some() && self.span.dense)
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.update, Update::Array { .. })
    }

    pub(super) fn address(&self) -> *mut u8 {
        self.span.address
    }

    pub(super) fn bytes(&self) -> usize {
        self.span.bytes
    }

    /// Makes `partial` ready for a chunk or a thread to update.
    ///
    /// # Safety
    /// `partial` has room for the place, and nothing writes either of them meanwhile.
    pub(super) unsafe fn start(&self, partial: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.combiner {
                Some(combiner) => combiner.start(partial, self.address(), self.bytes()),
                None => partial.copy_from_nonoverlapping(self.address(), self.bytes()),
            }
        }
    }

    /// Combines `count` adjacent partial results into the first, as a tree.
    ///
    /// # Safety
    /// `partials` holds that many values of the place's type.
    pub(super) unsafe fn fold(&self, partials: *mut u8, mut count: usize) {
        while count > 1 {
            let kept = count.div_ceil(2);
            // SAFETY: the two halves are disjoint.
            unsafe {
                let upper = partials.add(kept * self.bytes());
                self.join(partials, upper, (count - kept) * self.bytes());
            }
            count = kept;
        }
    }

    /// Combines a partial result into the place, or makes it the value of a peak or companion.
    ///
    /// # Safety
    /// `partial` holds a value of the place's type, and nothing else uses the place meanwhile.
    pub(super) unsafe fn take(&self, partial: *const u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.update {
                Update::Scalar { .. } | Update::Array { .. } => {
                    self.join(self.address(), partial, self.bytes());
                }
                _ => partial.copy_to_nonoverlapping(self.address(), self.bytes()),
            }
        }
    }

    /// Whether the peak `later` replaces the peak `earlier`.
    ///
    /// # Safety
    /// Both hold a value of the place's type.
    pub(super) unsafe fn beats(&self, later: *const u8, earlier: *const u8) -> bool {
        let (Update::Peak { op, keeps_last }, Some(combiner)) = (self.update, self.combiner) else {
            return false;
        };
        // SAFETY: the caller's promise.
        match unsafe { combiner.compare(later, earlier) } {
            Some(Ordering::Equal) => keeps_last,
            Some(order) => order.is_gt() == (op == ReductionOp::MaxLoc),
            None => false,
        }
    }

    /// # Safety
    /// As for [`Combiner::join`].
    unsafe fn join(&self, into: *mut u8, from: *const u8, bytes: usize) {
        let Some(combiner) = self.combiner else {
            return;
        };
        // SAFETY: the caller's promise.
        let overflowed = unsafe { combiner.join(into, from, bytes) };
        if let Some(site) = self.checked_at.filter(|_| overflowed) {
            panic!("{site}: attempt to reduce `{}` with overflow", self.name);
        }
    }
}

/// The type of what lies `depth` indices and fields into a place, if it consists of such alone.
fn updated(shape: &Shape, depth: usize) -> Option<&Ty> {
    let (mut ty, rest) = match shape {
        Shape::Value(ty) => (ty, depth),
        Shape::Slice(element) | Shape::Strided { element, .. } => (element, depth.checked_sub(1)?),
        Shape::Tree { .. } => return None,
    };
    for _ in 0..rest {
        ty = match ty {
            Ty::Array(element, _) => element,
            Ty::Record(record) => {
                let first = &record.fields.first()?.ty;
                let packed = record.size == record.fields.len() * size_of_numbers(first)?;
                let alike = record.fields.iter().all(|field| field.ty == *first);
                (packed && alike).then_some(first)?
            }
            _ => return None,
        };
    }
    Some(ty)
}

fn size_of_numbers(ty: &Ty) -> Option<usize> {
    match ty {
        Ty::Scalar(scalar) => Some(scalar.size()),
        Ty::Array(element, len) => Some(size_of_numbers(element)? * len),
        Ty::Record(record) => Some(record.size),
        _ => None,
    }
}

/// Partial results of one place, side by side.
pub(super) struct Partials {
    memory: Vec<MaybeUninit<Line>>,
    stride: usize,
    count: usize,
}

/// Two cache lines, which the prefetcher moves together.
#[repr(align(128))]
struct Line {
    _bytes: [u8; 128],
}

impl Partials {
    /// Room for `count` partial results of `place`. Threads do not share lines of an array's.
    pub(super) fn new(place: &Reduced, count: usize) -> Self {
        let stride = match place.is_array() {
            true => place.bytes().next_multiple_of(size_of::<Line>()),
            false => place.bytes() + usize::from(place.is_seeded),
        };
        let lines = (stride * count).div_ceil(size_of::<Line>());
        Self {
            memory: Vec::with_capacity(lines),
            stride,
            count,
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = *mut u8> {
        (0..self.count).map(|number| self.get(number))
    }

    pub(super) fn get(&self, number: usize) -> *mut u8 {
        let first = self.memory.as_ptr().cast::<u8>().cast_mut();
        first.wrapping_add(number * self.stride)
    }
}
