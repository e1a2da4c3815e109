//! A stand-in: kernel Rust that does on a device what a function of another crate does.
//!
//! rustc never types a stand-in, so it adds nothing to a user's build, and one body serves every
//! element type and size. Its signature is a list of patterns instead, and the evaluator takes the
//! first stand-in of the called name whose patterns the arguments fit.

use crate::ir::Scalar;
use nanoserde::{DeBin, SerBin};

/// One function of a `stand_ins!` block.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct StandIn {
    /// The functions that it stands for. A field that a `Deref` provides is written `.x`.
    pub names: Vec<String>,
    /// Kernels may call it. Otherwise only other stand-ins may.
    pub is_public: bool,
    /// It takes `self`.
    pub is_method: bool,
    /// The crate whose function it is.
    pub library: String,
    /// Its parameters, `self` included.
    pub params: Vec<Parameter>,
    /// The encoded [`Body`](crate::ir::Body).
    pub body: Vec<u8>,
    /// What each slot of the body holds.
    pub slots: Vec<Meaning>,
}

/// What a stand-in accepts as one argument.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Parameter {
    /// The kinds of value, behind any references. With none, it accepts anything.
    pub kinds: Vec<Kind>,
    /// What the value's numbers must be.
    pub elements: Elements,
    /// How it gets the value.
    pub passing: Passing,
}

/// A kind of value that stand-ins tell apart.
#[derive(Clone, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Kind {
    /// A number or a `bool`.
    Number,
    /// A slice, an array or a `Vec`.
    Slice,
    /// A tuple.
    Tuple,
    /// An `ndarray` array or view.
    Ndarray,
    /// The foreign record of this name, such as `glam::Vec3`.
    Foreign(String),
}

/// A class of scalar types.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
#[allow(missing_docs, reason = "the names are those of the types")]
pub enum Elements {
    Any,
    Float,
    Integer,
    /// Floats and signed integers.
    Signed,
    Only(Scalar),
}

impl Elements {
    /// Whether the class has `element`, which is absent where a value has no numbers.
    pub fn has(self, element: Option<Scalar>) -> bool {
        match self {
            Self::Any => true,
            Self::Float => element.is_some_and(Scalar::is_float),
            Self::Integer => element.is_some_and(Scalar::is_integer),
            Self::Signed => element.is_some_and(|it| it.is_signed() || it.is_float()),
            Self::Only(only) => element == Some(only),
        }
    }
}

/// How a stand-in gets an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Passing {
    /// As a copy, even where the real function takes a reference.
    Value,
    /// As one reference.
    Reference,
    /// As the caller wrote it.
    Unchanged,
    /// It is no argument but a value of the call's result type, whose numbers are all 0.
    Result,
}

/// What stands in a slot, in place of rustc's answer.
#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Meaning {
    /// The callee is another stand-in, or is built in.
    Library,
    /// The type of the numbers in the first foreign argument.
    Element,
    /// This type.
    Scalar(Scalar),
    /// A foreign record.
    Record {
        /// As in [`Kind::Foreign`].
        name: String,
        /// In the order of declaration.
        fields: Vec<String>,
    },
}
