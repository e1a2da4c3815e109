//! A scalar operand together with its type.

use crate::typed::{Constant, Operand, Reg, Scalar};

/// A register or constant, and its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Num {
    pub operand: Operand,
    pub ty: Scalar,
}

/// The bits that a value of `ty` may have set.
pub fn mask(ty: Scalar) -> u128 {
    match ty {
        Scalar::Bool => 1,
        _ => u128::MAX >> (128 - ty.bits()),
    }
}

/// The integer type of this width and sign.
pub fn integer_type(bits: u32, signed: bool) -> Scalar {
    use Scalar::*;
    let by_width = if signed {
        [I8, I16, I32, I64, I128]
    } else {
        [U8, U16, U32, U64, U128]
    };
    by_width
        .into_iter()
        .find(|ty| ty.bits() >= bits)
        .unwrap_or(by_width[4])
}

/// The unsigned type that is as wide as `ty`.
pub fn unsigned(ty: Scalar) -> Scalar {
    integer_type(ty.bits(), false)
}

/// The signed type that is as wide as `ty`.
pub fn signed(ty: Scalar) -> Scalar {
    integer_type(ty.bits(), true)
}

impl From<Constant> for Num {
    fn from(constant: Constant) -> Self {
        Self {
            operand: Operand::Constant(constant),
            ty: constant.ty,
        }
    }
}

impl From<bool> for Num {
    fn from(value: bool) -> Self {
        Self::from_bits(Scalar::Bool, value.into())
    }
}

impl Num {
    /// The constant with the low bits of `bits`.
    pub fn from_bits(ty: Scalar, bits: u128) -> Self {
        Constant {
            ty,
            bits: bits & mask(ty),
        }
        .into()
    }

    /// `value as ty`.
    pub fn of(ty: Scalar, value: i128) -> Self {
        match ty.is_float() {
            true => Self::float(ty, value as f64),
            false => Self::from_bits(ty, value as u128),
        }
    }

    /// `value as ty`, for a float type.
    pub fn float(ty: Scalar, value: f64) -> Self {
        match ty {
            Scalar::F32 => Self::from_bits(ty, (value as f32).to_bits().into()),
            _ => Self::from_bits(ty, value.to_bits().into()),
        }
    }

    /// A `usize`.
    pub fn size(value: usize) -> Self {
        Self::from_bits(Scalar::U64, value as u128)
    }

    /// The least value of an integer type.
    pub fn least(ty: Scalar) -> Self {
        Self::from_bits(ty, u128::from(ty.is_signed()) << (ty.bits() - 1))
    }

    /// The greatest value of an integer type.
    pub fn greatest(ty: Scalar) -> Self {
        Self::from_bits(ty, mask(ty) >> u32::from(ty.is_signed()))
    }

    /// `value` in this number's type.
    pub fn like(self, value: i128) -> Self {
        Self::of(self.ty, value)
    }

    /// Its bits, if it is a constant.
    pub fn known(self) -> Option<u128> {
        match self.operand {
            Operand::Constant(constant) => Some(constant.bits),
            Operand::Reg(_) => None,
        }
    }

    /// Its register, if it is not a constant.
    pub fn register(self) -> Option<Reg> {
        match self.operand {
            Operand::Reg(register) => Some(register),
            Operand::Constant(_) => None,
        }
    }
}
