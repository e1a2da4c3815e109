//! What the user's types make of std's traits, which the library calls on a kernel's behalf.

use super::{Answer, Record, RecordKind, Ty};
use std::any::TypeId;
use std::collections::HashMap;

/// Which struct or enum a type is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Identity {
    /// std's `Ordering`.
    Ordering,
    /// One of the user's.
    User(TypeId),
}

/// A trait whose `impl` a kernel may need where no call names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the traits'")]
pub enum StdTrait {
    PartialEq,
    PartialOrd,
    Ord,
    Clone,
    Default,
    Deref,
    DerefMut,
    Iterator,
    IntoIterator,
    /// `IntoIterator` for a shared reference to the type.
    IntoIteratorOfReference,
    /// The same, for a mutable one.
    IntoIteratorOfMutable,
}

impl StdTrait {
    /// The methods that the evaluator takes to follow from the required one.
    pub fn provided(self) -> &'static [&'static str] {
        match self {
            Self::PartialEq => &["ne"],
            Self::PartialOrd => &["lt", "le", "gt", "ge"],
            _ => &[],
        }
    }
}

/// For each `impl` that has been asked for: its required method as a routine, the library if it is
/// derived, or nothing if the type is not known to have it.
///
/// Finding that out may run the user's code, so the evaluator asks only for what it needs.
pub type Impls = HashMap<(TypeId, StdTrait), Option<Answer>>;

impl Identity {
    /// The user's type that it is.
    pub fn user(self) -> Option<TypeId> {
        match self {
            Self::User(id) => Some(id),
            Self::Ordering => None,
        }
    }
}

impl Record {
    /// Whether code in `module` that names this field gets another, through `Deref`.
    pub fn hides(&self, field: &str, module: &str) -> bool {
        matches!(self.kind, RecordKind::Struct { private, .. }
            if private.iter().any(|it| it.name == field && !it.is_visible_from(module)))
    }

    /// The user's type that it is, or is a variant of.
    pub fn user(&self) -> Option<TypeId> {
        match self.kind {
            RecordKind::Struct { identity, .. } => identity.user(),
            _ => None,
        }
    }
}

impl Ty {
    /// The user's type that it is.
    pub fn user(&self) -> Option<TypeId> {
        match self {
            Self::Enum(_, identity) => identity.user(),
            Self::Record(record) => record.user(),
            Self::Variants(sum) => sum.variants.first()?.fields.user(),
            _ => None,
        }
    }
}
