//! The machine types.

use nanoserde::{DeBin, SerBin};

/// A type that fits a register. `usize` is `U64`, `isize` is `I64` and `char` is `U32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
#[allow(missing_docs, reason = "the names are Rust's")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    Pointer,
}

impl Scalar {
    /// The size in bytes, which is also the alignment.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Pointer => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

    /// The size in bits.
    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(
            self,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128
        )
    }

    /// Whether this is an integer of either sign.
    pub fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool | Self::Pointer)
    }
}
