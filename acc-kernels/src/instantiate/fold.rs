//! Constant folding, and the identities that hold for every value.

use super::number::{Num, mask};
use crate::typed::{BinaryOp, Constant, Operand, Register, Scalar, UnaryOp, Value};
use std::cmp::Ordering;

/// The operand that `value`, of type `ty`, always equals.
pub fn fold(ty: Scalar, value: &Value, registers: &[Register]) -> Option<Operand> {
    let num = |operand: Operand| match operand {
        Operand::Reg(register) => Num {
            operand,
            ty: registers[register.index()].ty,
        },
        Operand::Constant(constant) => constant.into(),
    };
    let folded = match *value {
        Value::Copy(operand) => num(operand),
        Value::Unary(op, Operand::Constant(operand)) => unary(op, operand),
        Value::Binary(op, Operand::Constant(left), Operand::Constant(right)) => {
            binary(op, left, right)?
        }
        Value::Binary(op, left, right) => identity(op, num(left), num(right))?,
        Value::Overflows(op, left, right) => overflows(op, num(left), num(right))?.into(),
        Value::Cast(operand) | Value::Bitcast(operand) if num(operand).ty == ty => num(operand),
        Value::Cast(Operand::Constant(operand)) => cast(operand, ty),
        Value::Bitcast(Operand::Constant(operand)) => Num::from_bits(ty, operand.bits),
        Value::Select {
            condition,
            then,
            otherwise,
        } => match num(condition).known() {
            Some(0) => num(otherwise),
            Some(_) => num(then),
            None if then == otherwise => num(then),
            None if (num(then), num(otherwise)) == (true.into(), false.into()) => num(condition),
            None => return None,
        },
        Value::Offset {
            base,
            index,
            stride,
        } if stride == 0 || num(index).known() == Some(0) => num(base),
        _ => return None,
    };
    Some(folded.operand)
}

/// The bits of `value`, of type `ty`, if it is arithmetic that has one answer at these operands.
pub fn evaluate(ty: Scalar, value: &Value, known: impl Fn(Operand) -> Constant) -> Option<u128> {
    match *value {
        Value::Copy(operand) | Value::Bitcast(operand) => known(operand).into(),
        Value::Unary(op, operand) => unary(op, known(operand)),
        Value::Binary(op, left, right) => binary(op, known(left), known(right))?,
        Value::Overflows(op, left, right) => {
            overflows(op, known(left).into(), known(right).into())?.into()
        }
        Value::Cast(operand) => cast(known(operand), ty),
        Value::Select {
            condition,
            then,
            otherwise,
        } => known(if known(condition).bits == 0 {
            otherwise
        } else {
            then
        })
        .into(),
        _ => return None,
    }
    .known()
}

pub fn as_signed(constant: Constant) -> i128 {
    let unused = 128 - constant.ty.bits();
    (constant.bits << unused) as i128 >> unused
}

pub fn as_float(constant: Constant) -> f64 {
    match constant.ty {
        Scalar::F32 => f32::from_bits(constant.bits as u32).into(),
        _ => f64::from_bits(constant.bits as u64),
    }
}

fn unary(op: UnaryOp, Constant { ty, bits }: Constant) -> Num {
    let unused = 128 - ty.bits();
    let count = |count: u32| Num::from_bits(Scalar::U32, count.into());
    match op {
        UnaryOp::Neg if ty.is_float() => Num::from_bits(ty, bits ^ 1 << (ty.bits() - 1)),
        UnaryOp::Neg => Num::from_bits(ty, bits.wrapping_neg()),
        UnaryOp::Prefix => Num::from_bits(ty, bits),
        UnaryOp::Not => Num::from_bits(ty, !bits),
        UnaryOp::CountOnes => count(bits.count_ones()),
        UnaryOp::LeadingZeros => count(bits.leading_zeros() - unused),
        UnaryOp::TrailingZeros => count(bits.trailing_zeros().min(ty.bits())),
        UnaryOp::ReverseBits => Num::from_bits(ty, bits.reverse_bits() >> unused),
    }
}

fn order(left: Constant, right: Constant) -> Option<Ordering> {
    match left.ty {
        ty if ty.is_float() => as_float(left).partial_cmp(&as_float(right)),
        ty if ty.is_signed() => Some(as_signed(left).cmp(&as_signed(right))),
        _ => Some(left.bits.cmp(&right.bits)),
    }
}

fn binary(op: BinaryOp, left: Constant, right: Constant) -> Option<Num> {
    use BinaryOp::*;
    let (ty, a, b) = (left.ty, left.bits, right.bits);
    let order = order(left, right);
    let bits = match op {
        Eq => return Some(order.is_some_and(Ordering::is_eq).into()),
        Ne => return Some(order.is_none_or(Ordering::is_ne).into()),
        Lt => return Some(order.is_some_and(Ordering::is_lt).into()),
        Le => return Some(order.is_some_and(Ordering::is_le).into()),
        Min | Max => {
            return Some(
                if order?.is_lt() == (op == Min) {
                    left
                } else {
                    right
                }
                .into(),
            );
        }
        // An `f64` has enough bits that rounding its result to `f32` equals rounding once.
        _ if ty.is_float() => {
            let (a, b) = (as_float(left), as_float(right));
            let exact = match op {
                Add => a + b,
                Sub => a - b,
                Mul => a * b,
                Div => a / b,
                _ => return None,
            };
            return Some(Num::float(ty, exact));
        }
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div if ty.is_signed() => as_signed(left).checked_div(as_signed(right))? as u128,
        Rem if ty.is_signed() => as_signed(left).checked_rem(as_signed(right))? as u128,
        Div => a.checked_div(b)?,
        Rem => a.checked_rem(b)?,
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Shl => a.checked_shl(b as u32)?,
        Shr if ty.is_signed() => as_signed(left).checked_shr(b as u32)? as u128,
        Shr => a.checked_shr(b as u32)?,
    };
    Some(Num::from_bits(ty, bits))
}

fn identity(op: BinaryOp, left: Num, right: Num) -> Option<Num> {
    use BinaryOp::*;
    let ty = left.ty;
    if ty.is_float() {
        return None;
    }
    let (least, greatest) = (Num::least(ty), Num::greatest(ty));
    let (zero, one, ones) = (left.like(0), left.like(1), Num::from_bits(ty, mask(ty)));
    let (other, constant) = if left.known().is_some() {
        (right, left)
    } else {
        (left, right)
    };
    Some(match op {
        Add | BitOr | BitXor if constant == zero => other,
        Sub | Shl | Shr if right.known() == Some(0) => left,
        Mul if constant == one => other,
        Mul | BitAnd if constant == zero => zero,
        Div if right == one => left,
        Rem if right == one => zero,
        BitAnd if constant == ones => other,
        BitOr if constant == ones => ones,
        Min if constant == greatest => other,
        Max if constant == least => other,
        Min if constant == least => least,
        Max if constant == greatest => greatest,
        Min | Max | BitAnd | BitOr if left == right => left,
        Sub | BitXor if left == right => zero,
        Eq | Le if left == right => true.into(),
        Ne | Lt if left == right => false.into(),
        Eq if constant == true.into() => other,
        Le if left == least || right == greatest => true.into(),
        Lt if left == greatest || right == least => false.into(),
        _ => return None,
    })
}

fn overflows(op: BinaryOp, left: Num, right: Num) -> Option<bool> {
    let (Operand::Constant(a), Operand::Constant(b)) = (left.operand, right.operand) else {
        let harmless = |side: Num| match op {
            BinaryOp::Mul => matches!(side.known(), Some(0 | 1)),
            _ => side.known() == Some(0),
        };
        return (harmless(right) || op != BinaryOp::Sub && harmless(left)).then_some(false);
    };
    macro_rules! exact {
        ($a:expr, $b:expr) => {
            match op {
                BinaryOp::Add => $a.checked_add($b),
                BinaryOp::Sub => $a.checked_sub($b),
                _ => $a.checked_mul($b),
            }
        };
    }
    let wrapped = Constant {
        ty: a.ty,
        bits: binary(op, a, b)?.known()?,
    };
    Some(match a.ty.is_signed() {
        true => exact!(as_signed(a), as_signed(b)) != Some(as_signed(wrapped)),
        false => exact!(a.bits, b.bits) != Some(wrapped.bits),
    })
}

fn cast(from: Constant, to: Scalar) -> Num {
    macro_rules! convert {
        ($value:expr) => {
            match to {
                Scalar::F32 => ($value as f32).to_bits().into(),
                Scalar::F64 => ($value as f64).to_bits().into(),
                _ => $value as u128,
            }
        };
    }
    let greatest = mask(to) >> u32::from(to.is_signed());
    let bits = match from.ty {
        ty if ty.is_float() && to.is_float() => return Num::float(to, as_float(from)),
        ty if ty.is_float() && to.is_signed() => {
            (as_float(from) as i128).clamp(!greatest as i128, greatest as i128) as u128
        }
        ty if ty.is_float() => (as_float(from) as u128).min(greatest),
        ty if ty.is_signed() => convert!(as_signed(from)),
        _ => convert!(from.bits),
    };
    Num::from_bits(to, bits)
}
