//! What the directives inside a region say.

use super::{Expr, Place, Region, Site, Slot, walk};
use nanoserde::{DeBin, SerBin};

/// The clauses on a loop.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct LoopDirective {
    /// The attribute.
    pub site: Site,
    /// Whether the iterations may run at once.
    pub mode: Mode,
    /// The levels that the user named.
    pub levels: Levels,
    /// How many loops of the nest share the directive: at least 1.
    pub collapse: u32,
    /// Tile sizes, innermost loop first. Empty without `tile`.
    pub tile: Vec<u32>,
    /// Tile sizes as constants of type `u32`, innermost loop first.
    pub tile_sizes: Vec<Expr>,
    /// Places of which each iteration has its own copy.
    pub privates: Vec<Private>,
    /// The reductions. The analysis adds those that an inner loop inherits, or that it finds.
    pub reductions: Vec<Reduction>,
    /// The loop is a launch of a region that has the clause `fast_math`.
    pub fast_math: bool,
}

impl Region {
    /// Whether a GPU may use its approximate functions. Code that runs on one thread never does.
    pub fn fast_math(&self) -> bool {
        let directive = walk::construct(&self.body.code).and_then(|it| it.directive.as_ref());
        directive.is_some_and(|it| it.fast_math)
    }
}

/// Whether a loop's iterations may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Mode {
    /// They must be independent, and are checked.
    Parallel,
    /// `unsafe(independent)`: array accesses are not checked.
    Trusted,
    /// `auto`, or a loop under `kernels`. The analysis leaves this mode on a loop that may be
    /// parallel and turns the others into `Seq`. A failed launch test is then no cause to warn.
    Auto,
    /// In order.
    Seq,
}

/// The levels of parallelism named on a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, SerBin, DeBin)]
pub struct Levels {
    /// `gang`.
    pub gang: bool,
    /// `worker`.
    pub worker: bool,
    /// `vector`.
    pub vector: bool,
}

/// One place in a `private` or `firstprivate` clause.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Private {
    /// The place. Each iteration's copy starts from its value at the loop's entry.
    pub place: Place,
    /// Whether the clause is `firstprivate`.
    pub first: bool,
    /// The place in the clause.
    pub site: Site,
}

/// One place in a `reduction` clause.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Reduction {
    /// The operator.
    pub op: ReductionOp,
    /// The place.
    pub place: Place,
    /// The place in the clause.
    pub site: Site,
    /// How the body updates it. Filled by the analysis.
    pub form: ReductionForm,
}

/// A reduction operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
#[allow(missing_docs, reason = "the names are the operators'")]
pub enum ReductionOp {
    Add,
    Mul,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    MaxLoc,
    MinLoc,
}

/// How a loop's body updates a reduction's place.
#[derive(Clone, Debug, Default, PartialEq, SerBin, DeBin)]
pub struct ReductionForm {
    /// The updates go to elements, `d[i] += x`. The analysis has rewritten each as an [`Atomic`]
    /// with `reduces` set. Updates of a scalar stay as the user wrote them.
    pub elementwise: bool,
    /// Some update subtracts, so a partial integer sum may leave the type's range.
    pub subtracts: bool,
    /// `maxloc` and `minloc`: the comparison admits ties, so the last winner stays.
    pub keeps_last: bool,
    /// `maxloc` and `minloc`: the places that travel with the winner.
    pub companions: Vec<Place>,
    /// The calls that the updates combine with, such as `max`. They must be the library's.
    pub combiners: Vec<Slot>,
}

/// An indivisible access. `operand` is evaluated first, then `place`.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Atomic {
    /// What is read or changed.
    pub place: Expr,
    /// How.
    pub op: AtomicOp,
    /// The other operand; absent for [`AtomicOp::Read`].
    pub operand: Option<Expr>,
    /// Which value the expression has.
    pub yields: Yields,
    /// It stands for the update of an array reduction, so it may go to a partial copy.
    pub reduces: bool,
}

/// What an [`Atomic`] makes of the old value `x` and the operand `e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
#[allow(missing_docs, reason = "the plain ones are `x op e`")]
pub enum AtomicOp {
    Read,
    Write,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    WrappingAdd,
    WrappingSub,
    WrappingMul,
    /// `e - x`.
    SubFrom,
    /// `e / x`.
    DivInto,
    /// `x.max(e)`.
    Max,
    /// `x.min(e)`.
    Min,
    /// `if e > x { e } else { x }`, which keeps a NaN in `x`.
    Raise,
    /// `if e < x { e } else { x }`.
    Lower,
}

/// The value of an [`Atomic`] expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Yields {
    /// `()`.
    Nothing,
    /// The value before the access.
    Old,
    /// The value after it.
    New,
}
