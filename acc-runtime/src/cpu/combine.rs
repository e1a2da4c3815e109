//! The arithmetic that joins partial results. It goes by the type's description, so that a generic
//! `T` needs no bound beyond those that the user's own update needs.

use acc_kernels::ir::{ReductionOp, Scalar};
use acc_kernels::typed::Ty;
use num_traits::{Float, PrimInt, WrappingAdd, WrappingMul};
use std::cmp::Ordering;

/// An operator on values that consist of numbers of one type.
#[derive(Clone, Copy)]
pub(super) struct Combiner {
    op: ReductionOp,
    scalar: Scalar,
}

/// Calls `$integer::<T>` or `$float::<T>` for the Rust type of a scalar.
macro_rules! dispatch {
    ($scalar:expr, $integer:ident, $float:ident, $arguments:tt) => {
        match $scalar {
            Scalar::Bool | Scalar::U8 => $integer::<u8> $arguments,
            Scalar::U16 => $integer::<u16> $arguments,
            Scalar::U32 => $integer::<u32> $arguments,
            Scalar::U64 | Scalar::Pointer => $integer::<u64> $arguments,
            Scalar::U128 => $integer::<u128> $arguments,
            Scalar::I8 => $integer::<i8> $arguments,
            Scalar::I16 => $integer::<i16> $arguments,
            Scalar::I32 => $integer::<i32> $arguments,
            Scalar::I64 => $integer::<i64> $arguments,
            Scalar::I128 => $integer::<i128> $arguments,
            Scalar::F32 => $float::<f32> $arguments,
            Scalar::F64 => $float::<f64> $arguments,
        }
    };
}

impl Combiner {
    /// `None` unless `op` works on each number of `ty` by itself. The `+` of an aggregate is taken to.
    pub(super) fn new(op: ReductionOp, ty: &Ty) -> Option<Self> {
        let scalar = match ty {
            _ if op == ReductionOp::Merge => return None,
            Ty::Scalar(scalar) => *scalar,
            Ty::Char => Scalar::U32,
            _ if op == ReductionOp::Add => uniform(ty)?.0,
            _ => return None,
        };
        Some(Self { op, scalar })
    }

    pub(super) fn is_integer(self) -> bool {
        self.scalar.is_integer()
    }

    /// Makes the start of a partial result: the identity, or the value at entry where taking that
    /// in twice changes nothing.
    ///
    /// # Safety
    /// Both point to `bytes` of the reduction's type, and are aligned.
    pub(super) unsafe fn start(self, partial: *mut u8, entry: *const u8, bytes: usize) {
        unsafe fn integer<T: PrimInt>(this: Combiner, to: *mut u8, bytes: usize) {
            let identity = match this.op {
                ReductionOp::Mul => T::one(),
                _ => T::zero(),
            };
            // SAFETY: the caller's promise.
            unsafe { fill(to, bytes, identity) }
        }
        unsafe fn float<T: Float>(this: Combiner, to: *mut u8, bytes: usize) {
            let identity = match this.op {
                ReductionOp::Mul => T::one(),
                _ => T::neg_zero(),
            };
            // SAFETY: the caller's promise.
            unsafe { fill(to, bytes, identity) }
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.op {
                ReductionOp::Add | ReductionOp::Mul | ReductionOp::BitXor => {
                    dispatch!(self.scalar, integer, float, (self, partial, bytes));
                }
                _ => partial.copy_from_nonoverlapping(entry, bytes),
            }
        }
    }

    /// Combines each number of `from` into its counterpart, and says whether one overflowed.
    ///
    /// # Safety
    /// Both point to `bytes` of the reduction's type, are aligned and do not overlap.
    pub(super) unsafe fn join(self, into: *mut u8, from: *const u8, bytes: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            dispatch!(
                self.scalar,
                join_integers,
                join_floats,
                (self, into, from, bytes)
            )
        }
    }

    /// # Safety
    /// Both point to one number of the reduction's type, and are aligned.
    pub(super) unsafe fn compare(self, left: *const u8, right: *const u8) -> Option<Ordering> {
        unsafe fn order<T: PartialOrd>(left: *const u8, right: *const u8) -> Option<Ordering> {
            // SAFETY: the caller's promise.
            unsafe { (*left.cast::<T>()).partial_cmp(&*right.cast::<T>()) }
        }
        // SAFETY: the caller's promise.
        unsafe { dispatch!(self.scalar, order, order, (left, right)) }
    }
}

/// The type and the count of the numbers in `ty`, if they are alike and fill it.
fn uniform(ty: &Ty) -> Option<(Scalar, usize)> {
    match ty {
        Ty::Scalar(scalar) if *scalar != Scalar::Bool => Some((*scalar, 1)),
        Ty::Array(element, len) => uniform(element).map(|(scalar, count)| (scalar, count * len)),
        Ty::Record(record) => {
            let mut fields = record.fields.iter().map(|field| uniform(&field.ty));
            let first = fields.next()??;
            let all = fields.try_fold(first, |(scalar, count), field| {
                field
                    .filter(|it| it.0 == scalar)
                    .map(|it| (scalar, count + it.1))
            });
            all.filter(|(scalar, count)| scalar.size() * count == record.size)
        }
        _ => None,
    }
}

/// # Safety
/// `to` is aligned, and has room for `bytes`.
unsafe fn fill<T: Copy>(to: *mut u8, bytes: usize, value: T) {
    for position in 0..bytes / size_of::<T>() {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<T>().add(position).write(value) };
    }
}

/// # Safety
/// As for [`Combiner::join`].
unsafe fn pairwise<T: Copy>(
    into: *mut u8,
    from: *const u8,
    bytes: usize,
    mut op: impl FnMut(T, T) -> T,
) {
    let len = bytes / size_of::<T>();
    // SAFETY: the caller's promise.
    let (into, from) = unsafe {
        (
            std::slice::from_raw_parts_mut(into.cast::<T>(), len),
            std::slice::from_raw_parts(from.cast::<T>(), len),
        )
    };
    for (into, &from) in into.iter_mut().zip(from) {
        *into = op(*into, from);
    }
}

/// # Safety
/// As for [`Combiner::join`].
unsafe fn join_integers<T: PrimInt + WrappingAdd + WrappingMul>(
    this: Combiner,
    into: *mut u8,
    from: *const u8,
    bytes: usize,
) -> bool {
    let mut overflowed = false;
    let op = |a: T, b: T| match this.op {
        ReductionOp::Add => {
            overflowed |= a.checked_add(&b).is_none();
            a.wrapping_add(&b)
        }
        ReductionOp::Mul => {
            overflowed |= a.checked_mul(&b).is_none();
            a.wrapping_mul(&b)
        }
        ReductionOp::Max | ReductionOp::MaxLoc | ReductionOp::MaxOrNan => a.max(b),
        ReductionOp::Min | ReductionOp::MinLoc | ReductionOp::MinOrNan => a.min(b),
        ReductionOp::BitAnd | ReductionOp::And => a & b,
        ReductionOp::BitOr | ReductionOp::Or => a | b,
        ReductionOp::BitXor => a ^ b,
        ReductionOp::Merge | ReductionOp::Push => unreachable!("these have no combiner"),
    };
    // SAFETY: the caller's promise.
    unsafe { pairwise(into, from, bytes, op) };
    overflowed
}

/// # Safety
/// As for [`Combiner::join`].
unsafe fn join_floats<T: Float>(
    this: Combiner,
    into: *mut u8,
    from: *const u8,
    bytes: usize,
) -> bool {
    let or_nan = |order| {
        move |a: T, b: T| match b.partial_cmp(&a) == Some(order) || b.is_nan() {
            true => b,
            false => a,
        }
    };
    // SAFETY: the caller's promise.
    unsafe {
        match this.op {
            ReductionOp::MaxOrNan => pairwise(into, from, bytes, or_nan(Ordering::Greater)),
            ReductionOp::MinOrNan => pairwise(into, from, bytes, or_nan(Ordering::Less)),
            ReductionOp::Mul => pairwise(into, from, bytes, T::mul),
            ReductionOp::Max | ReductionOp::MaxLoc => pairwise(into, from, bytes, T::max),
            ReductionOp::Min | ReductionOp::MinLoc => pairwise(into, from, bytes, T::min),
            _ => pairwise(into, from, bytes, T::add),
        }
    }
    false
}
