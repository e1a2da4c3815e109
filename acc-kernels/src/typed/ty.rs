//! Rust types, with rustc's own layout.

use super::{Constant, Foreign, Identity, Scalar, Tree};
use std::sync::Arc;

/// A type that kernels may name.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// A number or a `bool`. A field-less enum is the integer that stores its discriminant.
    Scalar(Scalar),
    /// `char`.
    Char,
    /// A tuple, a derived struct or a struct of another crate.
    Record(Arc<Record>),
    /// `[T; N]`.
    Array(Arc<Ty>, usize),
    /// `Option<T>`.
    Optional(Arc<Optional>),
    /// An enum whose variants hold values, or a `Result`.
    Variants(Arc<Variants>),
    /// `&T` or `&mut T`. It never lies in memory that the host shares.
    Reference(Arc<Ty>),
    /// `[T]` or `Vec<T>`.
    Slice(Arc<Ty>),
    /// A field-less enum: its discriminant's storage, and which it is.
    Enum(Scalar, Identity),
    /// An item of a capture that is spread over several inputs. Its address is its number.
    Item(Arc<Tree>),
    /// A type, of this name, that kernels cannot look into.
    Opaque(&'static str),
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
    /// `start..end`.
    Range,
    /// A struct of another crate.
    Foreign(&'static Foreign),
    /// A struct or a variant that has one of the derives.
    Struct {
        /// Its name.
        name: &'static str,
        /// Which type it is.
        identity: Identity,
        /// Its fields that are not `pub`.
        private: &'static [PrivateField],
    },
}

/// A field that only the code below some module can name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrivateField {
    /// Its name.
    pub name: &'static str,
    /// The module of its struct.
    pub module: &'static str,
    /// The path in its `pub(..)`, from that module.
    pub visible_in: &'static [&'static str],
}

impl PrivateField {
    /// Whether code in the module `user` can name it.
    pub fn is_visible_from(&self, user: &str) -> bool {
        let mut scope = Vec::from_iter(self.module.split("::"));
        for &step in self.visible_in {
            match step {
                "self" => {}
                "crate" => scope.truncate(1),
                "super" => drop(scope.pop()),
                name => scope.push(name),
            }
        }
        Vec::from_iter(user.split("::")).starts_with(&scope)
    }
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

/// A sum type.
#[derive(Clone, Debug, PartialEq)]
pub struct Variants {
    /// In the order of declaration.
    pub variants: Vec<Variant>,
    /// It is std's `Result`.
    pub is_result: bool,
    /// The offset of the scalar that tells the variants apart. Without one, nothing is known of
    /// the layout, and the host cannot share the type.
    pub tag: Option<usize>,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
}

/// One of [`Variants`].
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// Its fields, at offsets from the start of the enum.
    pub fields: Arc<Record>,
    /// Its tag. A variant that has none holds the tag in a field, and has every other value of it.
    pub code: Option<Constant>,
}

/// A scalar of an `Option`'s payload that has a value to spare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Niche {
    /// Its offset in bytes.
    pub offset: usize,
    /// Its bits in `None`.
    pub none: Constant,
}

impl Ty {
    /// The bytes that a value takes in memory.
    pub fn size(&self) -> usize {
        const POINTER: usize = size_of::<u64>();
        match self {
            Self::Scalar(scalar) | Self::Enum(scalar, _) => scalar.size(),
            Self::Char => size_of::<char>(),
            Self::Record(record) => record.size,
            Self::Array(element, len) => element.size() * len,
            Self::Optional(optional) => optional.size,
            Self::Variants(variants) => variants.size,
            Self::Reference(target) if !matches!(**target, Self::Slice(_)) => POINTER,
            Self::Reference(_) | Self::Slice(_) => 2 * POINTER,
            Self::Item(_) => 1,
            Self::Opaque(_) => 0,
        }
    }
}

impl Variants {
    /// The number of the variant whose tag has these bits.
    pub fn of_code(&self, bits: u128) -> Option<usize> {
        let codes = || self.variants.iter().map(|variant| variant.code);
        let coded = codes().position(|code| code.is_some_and(|code| code.bits == bits));
        coded.or_else(|| codes().position(|code| code.is_none()))
    }

    /// The type of the tag, unless there is only one variant.
    pub fn tag_type(&self) -> Option<Scalar> {
        self.variants
            .iter()
            .find_map(|variant| Some(variant.code?.ty))
    }
}
