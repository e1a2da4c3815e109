//! An inner parallel loop that reduces floats, run with several accumulators so that it vectorises.

use super::{Header, ReductionOp, Variant};
use num_traits::Float;
use std::mem::transmute_copy;

const LANES: usize = 16;

/// Below this, starting and joining the lanes costs more than they save.
const SHORTEST: usize = 4 * LANES;

/// The variables that a loop reduces, as nested pairs that end in `()`.
pub trait Accumulators: Copy {
    fn are_floats() -> bool;

    /// What each lane starts from.
    fn start(self, ops: &[ReductionOp]) -> Self;

    fn join(self, other: Self, ops: &[ReductionOp]) -> Self;
}

impl Accumulators for () {
    #[inline(always)]
    fn are_floats() -> bool {
        true
    }

    #[inline(always)]
    fn start(self, _: &[ReductionOp]) {}

    #[inline(always)]
    fn join(self, (): (), _: &[ReductionOp]) {}
}

/// Calls a function of floats on values of a type that may be one, or else gives the first value.
macro_rules! if_float {
    ($type:ty, $function:ident($op:expr, $first:expr $(, $second:expr)?)) => {
        // SAFETY: each branch converts between a type and itself.
        unsafe {
            if typeid::of::<$type>() == typeid::of::<f32>() {
                transmute_copy(&$function::<f32>($op, transmute_copy(&$first) $(, transmute_copy(&$second))?))
            } else if typeid::of::<$type>() == typeid::of::<f64>() {
                transmute_copy(&$function::<f64>($op, transmute_copy(&$first) $(, transmute_copy(&$second))?))
            } else {
                $first
            }
        }
    };
}

impl<T: Copy, Rest: Accumulators> Accumulators for (T, Rest) {
    #[inline(always)]
    fn are_floats() -> bool {
        [typeid::of::<f32>(), typeid::of::<f64>()].contains(&typeid::of::<T>())
            && Rest::are_floats()
    }

    #[inline(always)]
    fn start(self, ops: &[ReductionOp]) -> Self {
        (if_float!(T, start(ops[0], self.0)), self.1.start(&ops[1..]))
    }

    #[inline(always)]
    fn join(self, other: Self, ops: &[ReductionOp]) -> Self {
        let rest = self.1.join(other.1, &ops[1..]);
        (if_float!(T, join(ops[0], self.0, other.0)), rest)
    }
}

#[inline(always)]
fn start<F: Float>(op: ReductionOp, entry: F) -> F {
    match op {
        ReductionOp::Add => F::neg_zero(),
        ReductionOp::Mul => F::one(),
        _ => entry,
    }
}

#[inline(always)]
fn join<F: Float>(op: ReductionOp, left: F, right: F) -> F {
    match op {
        ReductionOp::Mul => left * right,
        ReductionOp::Max => left.max(right),
        ReductionOp::Min => left.min(right),
        _ => left + right,
    }
}

/// Folds `body` over the items of `header`, starting from `entry`. Each of `ops` is `+`, `*`, `max`
/// or `min`.
#[inline(always)]
pub fn reduce_inner<H: Header, A: Accumulators>(
    variant: Variant,
    header: H,
    ops: &[ReductionOp],
    entry: A,
    mut body: impl FnMut(H::Item, A) -> A,
) -> A {
    let (trips, mut done, mut result) = (header.trips(), 0, entry);
    if variant.reorders && A::are_floats() && trips >= SHORTEST {
        let mut lanes = [entry.start(ops); LANES];
        while trips - done >= LANES {
            for (lane, value) in lanes.iter_mut().enumerate() {
                // SAFETY: each position is below `trips`, and comes once.
                *value = body(unsafe { header.item(done + lane) }, *value);
            }
            done += LANES;
        }
        for value in lanes {
            result = result.join(value, ops);
        }
    }
    for position in done..trips {
        // SAFETY: as above.
        result = body(unsafe { header.item(position) }, result);
    }
    result
}
