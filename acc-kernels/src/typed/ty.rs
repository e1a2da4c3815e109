//! Rust types, with rustc's own layout.

use super::{Constant, Scalar};
use std::sync::Arc;

/// A type that kernels may name.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// A number or a `bool`. A field-less enum is the integer that stores its discriminant.
    Scalar(Scalar),
    /// `char`.
    Char,
    /// A tuple, a derived struct or a `Complex`.
    Record(Arc<Record>),
    /// `[T; N]`.
    Array(Arc<Ty>, usize),
    /// `Option<T>`, and the `Result` of an integer conversion.
    Optional(Arc<Optional>),
    /// `&T` or `&mut T`. It never lies in memory that the host shares.
    Reference(Arc<Ty>),
    /// `[T]` or `Vec<T>`.
    Slice(Arc<Ty>),
    /// A field-less enum: its discriminant's storage, and how it compares.
    Enum(Scalar, Derives),
}

/// A type with named fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Which sort it is.
    pub kind: RecordKind,
    /// In the order of declaration.
    pub fields: Vec<Field>,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
}

/// The sorts of [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub enum RecordKind {
    /// A tuple; its fields are `0`, `1` and so on.
    Tuple,
    /// `Complex<T>`, with the fields `re` and `im`.
    Complex,
    /// A struct with `#[derive(DeviceType)]`.
    Struct {
        /// Its name.
        name: &'static str,
        /// Its derived comparisons.
        derives: Derives,
    },
}

/// Which comparisons of a user's type are derived, and so go field by field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derives {
    /// `PartialEq`.
    pub equality: bool,
    /// `PartialOrd`.
    pub ordering: bool,
}

/// A field of a [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name.
    pub name: &'static str,
    /// Its offset in bytes.
    pub offset: usize,
    /// Its type.
    pub ty: Ty,
}

/// `Option<T>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Optional {
    /// `T`.
    pub payload: Ty,
    /// Its size in bytes on the host.
    pub size: usize,
    /// Where the payload lies, if the bytes before it are a little-endian tag that is 1 for `Some`
    /// and 0 for `None`.
    pub payload_offset: Option<usize>,
    /// Where `None` hides in the payload instead. With neither, the host cannot share the type.
    pub niche: Option<Niche>,
}

/// A scalar of an `Option`'s payload that has a value to spare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Niche {
    /// Its offset in bytes.
    pub offset: usize,
    /// Its bits in `None`.
    pub none: Constant,
}
