//! Indivisible updates.

use super::spelling::{self, type_name, unsigned};
use crate::typed::{AtomicOp, BinaryOp, Scalar, UnaryOp};

/// What `op` makes of the old value `x` and the operand `e`.
fn updated(op: AtomicOp, ty: Scalar, x: &str, e: &str) -> String {
    match op {
        AtomicOp::Read => x.to_owned(),
        AtomicOp::Write => e.to_owned(),
        AtomicOp::Binary(op) => spelling::binary(op, ty, x, e),
        AtomicOp::Raise => format!("{e} > {x} ? {e} : {x}"),
        AtomicOp::Lower => format!("{e} < {x} ? {e} : {x}"),
    }
}

/// The call of the hardware's own instruction for `op`, if it has one.
fn instruction(op: AtomicOp, ty: Scalar, address: &str, e: &str) -> Option<String> {
    let (name, bits) = (type_name(ty), unsigned(ty));
    let on_bits = |function| format!("({name}){function}(({bits}*){address}, ({bits}){e})");
    let on_value = |function| format!("{function}(({name}*){address}, {e})");
    Some(match op {
        AtomicOp::Read => format!("*(volatile {name}*){address}"),
        _ if ty.size() < 4 => return None,
        AtomicOp::Write => {
            let e = spelling::bitcast(bits, e);
            spelling::bitcast(name, &format!("atomicExch(({bits}*){address}, {e})"))
        }
        AtomicOp::Binary(BinaryOp::Sub) => {
            let negated = format!("({})", spelling::unary(UnaryOp::Neg, ty, e));
            return instruction(AtomicOp::Binary(BinaryOp::Add), ty, address, &negated);
        }
        AtomicOp::Binary(BinaryOp::Add) => match ty {
            Scalar::F32 => on_value("acc_add_f32"),
            Scalar::F64 => on_value("atomicAdd"),
            _ => on_bits("atomicAdd"),
        },
        _ if ty.is_float() => return None,
        AtomicOp::Binary(BinaryOp::BitAnd) => on_bits("atomicAnd"),
        AtomicOp::Binary(BinaryOp::BitOr) => on_bits("atomicOr"),
        AtomicOp::Binary(BinaryOp::BitXor) => on_bits("atomicXor"),
        AtomicOp::Binary(BinaryOp::Max) | AtomicOp::Raise => on_value("atomicMax"),
        AtomicOp::Binary(BinaryOp::Min) | AtomicOp::Lower => on_value("atomicMin"),
        AtomicOp::Binary(_) => return None,
    })
}

/// An expression that updates the value at `address` and gives the old one.
pub(super) fn update(op: AtomicOp, ty: Scalar, address: &str, e: &str) -> String {
    instruction(op, ty, address, e).unwrap_or_else(|| {
        let (name, new) = (type_name(ty), updated(op, ty, "x", e));
        format!("acc_update(({name}*){address}, [=]({name} x) -> {name} {{ return {new}; }})")
    })
}
