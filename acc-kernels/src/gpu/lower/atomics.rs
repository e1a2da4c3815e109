//! Atomic updates as operations on values.

use crate::gpu::builder::Builder;
use crate::gpu::module::constant;
use crate::typed::{AtomicOp, BinaryOp, Constant, Operand, Scalar, Value};

/// What `op` makes of the old value `x` and the operand `e`.
pub(super) fn updated(b: &mut Builder<'_>, op: AtomicOp, x: Operand, e: Operand) -> Operand {
    let wins = match op {
        AtomicOp::Read => return x,
        AtomicOp::Write => return e,
        AtomicOp::Binary(op) => return b.value(b.ty(x), Value::Binary(op, x, e)),
        AtomicOp::Raise => b.lt(x, e),
        AtomicOp::Lower => b.lt(e, x),
    };
    b.select(wins, e, x)
}

/// The operand with which `op` changes nothing.
pub(super) fn identity(op: AtomicOp, ty: Scalar) -> Operand {
    if ty.is_float() {
        let value = match op {
            AtomicOp::Binary(BinaryOp::Mul) => 1.0,
            AtomicOp::Binary(BinaryOp::Min | BinaryOp::Max) => f64::NAN,
            AtomicOp::Raise => f64::NEG_INFINITY,
            AtomicOp::Lower => f64::INFINITY,
            _ => -0.0,
        };
        let bits = match ty {
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        };
        return Operand::Constant(Constant { ty, bits });
    }
    let least = if ty.is_signed() {
        -1 << (ty.bits() - 1)
    } else {
        0
    };
    let value = match op {
        AtomicOp::Binary(BinaryOp::Mul) => 1,
        AtomicOp::Binary(BinaryOp::BitAnd) => -1,
        AtomicOp::Binary(BinaryOp::Max) | AtomicOp::Raise => least,
        AtomicOp::Binary(BinaryOp::Min) | AtomicOp::Lower => !least,
        _ => 0,
    };
    constant(ty, value)
}
