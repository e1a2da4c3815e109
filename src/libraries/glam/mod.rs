//! glam. Its `f32` types of four lanes follow its SSE2 code, which adds in an order of its own.

mod matrices;
mod quaternions;
mod vectors;

use super::stand_ins;

#[cfg(target_feature = "fma")]
stand_ins! {
    /// `c - a * b`, as glam's SIMD code rounds it on this processor.
    fn less_product(c: Number, a: Number, b: Number) -> Number { (-a).mul_add(b, c) }
}

#[cfg(not(target_feature = "fma"))]
stand_ins! {
    fn less_product(c: Number, a: Number, b: Number) -> Number { c - a * b }
}
