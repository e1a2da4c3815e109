//! Rust's operations as C++ expressions. Operands are names, or parenthesised.

use crate::typed::{BinaryOp, Constant, Math, Scalar, UnaryOp};

/// As the support code defines it.
pub(super) fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::I32 => "i32",
        Scalar::I64 => "i64",
        Scalar::I128 => "i128",
        Scalar::U8 => "u8",
        Scalar::U16 => "u16",
        Scalar::U32 => "u32",
        Scalar::U64 => "u64",
        Scalar::U128 => "u128",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        Scalar::Pointer => "ptr",
    }
}

/// The unsigned type of the same size.
pub(super) fn unsigned(ty: Scalar) -> &'static str {
    match ty.size() {
        1 => "u8",
        2 => "u16",
        4 => "u32",
        8 => "u64",
        _ => "u128",
    }
}

/// The type in which arithmetic on `ty` wraps: C++ would promote a smaller one to a signed type.
fn wrapping(ty: Scalar) -> &'static str {
    if ty.size() < 4 { "u32" } else { unsigned(ty) }
}

/// The least and the greatest value of an integer type.
pub(super) fn limits(ty: Scalar) -> [Constant; 2] {
    let all = u128::MAX >> (128 - ty.bits());
    let bits = match ty.is_signed() {
        true => [all / 2 + 1, all / 2],
        false => [0, all],
    };
    bits.map(|bits| Constant { ty, bits })
}

pub(super) fn constant(Constant { ty, bits }: Constant) -> String {
    let name = type_name(ty);
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F32 if single.is_normal() || bits == 0 => format!("({single:e}f)"),
        Scalar::F64 if double.is_normal() || bits == 0 => format!("({double:e})"),
        Scalar::F32 => format!("acc_bits<f32>({bits:#x}u)"),
        Scalar::F64 => format!("acc_bits<f64>({bits:#x}ull)"),
        Scalar::U32 => format!("{bits}u"),
        Scalar::U64 => format!("{bits}ull"),
        _ if bits >> 64 == 0 => format!("(({name}){bits}ull)"),
        _ => {
            let (high, low) = (bits >> 64, bits as u64);
            format!("(({name})((u128){high:#x}ull << 64 | {low:#x}ull))")
        }
    }
}

pub(super) fn unary(op: UnaryOp, ty: Scalar, x: &str) -> String {
    let (name, bits) = (type_name(ty), unsigned(ty));
    match op {
        UnaryOp::Prefix => unreachable!("a scan has been lowered"),
        UnaryOp::Neg if ty.is_float() => format!("-{x}"),
        UnaryOp::Neg => format!("({name})-({}){x}", wrapping(ty)),
        UnaryOp::Not if ty == Scalar::Bool => format!("!{x}"),
        UnaryOp::Not => format!("({name})~{x}"),
        UnaryOp::CountOnes => format!("acc_count_ones(({bits}){x})"),
        UnaryOp::LeadingZeros => format!("acc_leading_zeros(({bits}){x})"),
        UnaryOp::TrailingZeros => format!("acc_trailing_zeros(({bits}){x})"),
        UnaryOp::ReverseBits => format!("({name})acc_reverse_bits(({bits}){x})"),
    }
}

/// C++'s own operator, whatever it does at the edges.
pub(super) fn plain(op: BinaryOp, a: &str, b: &str) -> String {
    let symbol = match op {
        BinaryOp::Min => return format!("acc_min({a}, {b})"),
        BinaryOp::Max => return format!("acc_max({a}, {b})"),
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Eq => "==",
        BinaryOp::Ne => "!=",
        BinaryOp::Lt => "<",
        BinaryOp::Le => "<=",
    };
    format!("{a} {symbol} {b}")
}

/// `ty` is the type of `a`.
pub(super) fn binary(op: BinaryOp, ty: Scalar, a: &str, b: &str) -> String {
    let (name, wraps) = (type_name(ty), wrapping(ty));
    let can_wrap = ty.is_integer() && name != wraps;
    match op {
        BinaryOp::Rem if ty.is_float() => function("fmod", ty, &[a, b]),
        BinaryOp::Min if ty.is_float() => function("fmin", ty, &[a, b]),
        BinaryOp::Max if ty.is_float() => function("fmax", ty, &[a, b]),
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl if can_wrap => {
            let result = plain(op, &format!("({wraps}){a}"), &format!("({wraps}){b}"));
            format!("({name})({result})")
        }
        _ => plain(op, a, b),
    }
}

pub(super) fn overflows(op: BinaryOp, ty: Scalar, a: &str, b: &str) -> String {
    let op = format!("{op:?}").to_lowercase();
    let (name, wraps) = (type_name(ty), wrapping(ty));
    format!("acc_{op}_overflows<{name}, {wraps}>({a}, {b})")
}

pub(super) fn math(math: Math, ty: Scalar, args: &[&str]) -> String {
    function(&format!("{math:?}").to_lowercase(), ty, args)
}

/// A call of a function of `math.h`.
pub(super) fn function(name: &str, ty: Scalar, args: &[&str]) -> String {
    let suffix = if ty == Scalar::F32 { "f" } else { "" };
    format!("{name}{suffix}({})", args.join(", "))
}

pub(super) fn cast(from: Scalar, to: Scalar, x: &str) -> String {
    if from.is_float() && to.is_integer() {
        let [least, most] = limits(to).map(constant);
        format!("acc_saturate({x}, {least}, {most})")
    } else {
        format!("({}){x}", type_name(to))
    }
}

pub(super) fn bitcast(to: &str, x: &str) -> String {
    format!("acc_bits<{to}>({x})")
}
