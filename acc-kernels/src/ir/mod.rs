//! The untyped tree of a region or routine: Rust's syntax with names resolved and sugar removed.
//!
//! Every node means what the Rust that it came from means. Types are not in the tree: where one is
//! needed, a [`Slot`] names a question that rustc answers when the user's crate is compiled.

mod directive;
mod expr;
pub mod library;
mod scalar;
pub mod walk;

pub use directive::*;
pub use expr::*;
pub use scalar::Scalar;

use nanoserde::{DeBin, SerBin};

/// Declares a typed index.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the table that this handle refers to.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl nanoserde::SerBin for $name {
            fn ser_bin(&self, output: &mut Vec<u8>) {
                nanoserde::SerBin::ser_bin(&self.0, output);
            }
        }

        impl nanoserde::DeBin for $name {
            fn de_bin(offset: &mut usize, bytes: &[u8]) -> Result<Self, nanoserde::DeBinErr> {
                <u32 as nanoserde::DeBin>::de_bin(offset, bytes).map(Self)
            }
        }
    };
}
#[cfg(feature = "launch-time")]
pub(crate) use handle;

handle!(
    /// A piece of the user's source: an index into [`Body::positions`] and the macro's spans.
    Site
);
handle!(
    /// A variable in [`Body::vars`]. Shadowing makes a new one.
    VarId
);
handle!(
    /// A question for rustc: a type, a constant's value, a callee or a global.
    Slot
);
handle!(
    /// The target of `break` and `continue`. Every loop and labelled block has its own.
    Label
);

/// A one-based line and column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, SerBin, DeBin)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// A variable.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Var {
    /// As the user wrote it.
    pub name: String,
    /// Whether the binding is `mut`.
    pub mutable: bool,
    /// Where it is declared.
    pub origin: Origin,
}

/// Where a variable is declared, and what the declaration shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Origin {
    /// Inside the region or routine.
    Local,
    /// Outside the region, visibly as `&mut`: naming it may reborrow it mutably.
    OuterMutableReference,
    /// Outside the region, visibly as `&`: nothing is written through it.
    OuterSharedReference,
    /// Outside the region, in any other way.
    Outer,
}

/// A variable and a chain of its fields, such as `self.grid.rho`. Derefs are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub struct Place {
    /// The variable.
    pub var: VarId,
    /// Field names; a tuple's are `0`, `1` and so on.
    pub fields: Vec<String>,
}

/// The code of a region or a routine.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Body {
    /// The name of the user's function.
    pub name: String,
    /// Every variable that the code names.
    pub vars: Vec<Var>,
    /// Where each [`Site`] starts.
    pub positions: Vec<Position>,
    /// For each [`Site`], a hash of the types and paths that its node names, so that the analysis
    /// can tell what the user wrote twice. The analysis empties it.
    pub spellings: Vec<u64>,
    /// What rustc says of some expressions beside their nodes, in the order of the sites: where a
    /// `Deref` of the user's is at work, or a `Clone`.
    pub confirmations: Vec<(Site, Slot)>,
    /// A routine's parameters, `self` included. A region has none.
    pub params: Vec<Pat>,
    /// How a method takes `self`.
    pub receiver: Option<Receiver>,
    /// The code.
    pub code: Expr,
}

/// How a method takes `self`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Receiver {
    /// `self`, where `Self` is not a reference.
    Value,
    /// `&self`, or `self` where `Self` is a shared reference.
    Shared,
    /// `&mut self`, or `self` where `Self` is a mutable reference.
    Mutable,
}

/// One launch: a parallel loop nest, or code that runs in order on one thread.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Region {
    /// Its code is a block: a `let` for each closure made before the region, then the construct.
    /// The region is parallel if that block's tail is a loop whose directive is not
    /// [`Mode::Seq`]. The host has already evaluated the headers of that loop's collapsed nest.
    pub body: Body,
    /// The outer places that the code names, none a prefix of another. Filled by the analysis.
    pub captures: Vec<Capture>,
    /// Why the analysis decided as it did, for `ACC_INFO`.
    pub notes: Vec<Note>,
    /// It is all of a `parallel` or `kernels` region, whose outermost parallel loops each have the
    /// whole device. Otherwise code with no nest runs all its loops in order.
    pub spans_device: bool,
}

/// An outer place that a region uses.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Capture {
    /// The place.
    pub place: Place,
    /// How the region as a whole uses it.
    pub usage: Usage,
    /// Whether any use indexes or iterates over it.
    pub indexed: bool,
    /// Its first write, else its first use.
    pub site: Site,
}

/// How a region uses an outer place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Usage {
    /// Only read. This includes a place that is written only as a private copy.
    Read,
    /// Declared mutable, and given to a method or routine that may or may not write it.
    MaybeWritten,
    /// Assigned, borrowed mutably or updated atomically.
    Written,
    /// Named in a reduction of the outermost parallel loop, or a companion of one.
    Reduced,
}

/// A decision and its reason.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Note {
    /// The loop or variable.
    pub site: Site,
    /// A sentence for the user.
    pub text: String,
}

/// Stands for a name in a const parameter. The hash is FNV-1a.
pub const fn name_hash(name: &str) -> u64 {
    let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
    while let [byte, after @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u64).wrapping_mul(0x0100_0000_01b3), after);
    }
    hash
}

/// The bytes that the macros embed for a [`Region`] or [`Body`].
pub fn encode(tree: &impl SerBin) -> Vec<u8> {
    tree.serialize_bin()
}

/// The inverse of [`encode`].
pub fn decode<T: DeBin>(bytes: &[u8]) -> Option<T> {
    T::deserialize_bin(bytes).ok()
}
