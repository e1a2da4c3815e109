//! What the directives inside a region say.

use super::{BindingMode, Expr, ExprKind, Pat, Place, Region, Site, Slot, Stmt, VarId, walk};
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

/// One place in a `reduction` or `scan` clause.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Reduction {
    /// The operator.
    pub op: ReductionOp,
    /// The place.
    pub place: Place,
    /// The place in the clause.
    pub site: Site,
    /// The function that [`ReductionOp::Merge`] stands for.
    pub merger: Option<String>,
    /// The clause is `scan`: the updates combine in order, and the body may read the place.
    pub scans: bool,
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
    /// `max` in the form that lets a NaN win. Only the analysis tells it from `Max`.
    MaxOrNan,
    /// Likewise for `min`.
    MinOrNan,
    /// A function of the user's.
    Merge,
    /// `push` on a `Vec`. No clause names it: the analysis adds it.
    Push,
}

/// How a loop's body updates a reduction's place.
#[derive(Clone, Debug, Default, PartialEq, SerBin, DeBin)]
pub struct ReductionForm {
    /// The updates go to elements, `d[i] += x`.
    pub elementwise: bool,
    /// Each update combines one value, so its [`Atomic::operator`] can also join two partial results.
    pub is_simple: bool,
    /// The body of a `scan` reads the running value.
    pub is_read: bool,
    /// Every iteration pushes.
    pub is_certain: bool,
    /// Some update subtracts, so a partial integer sum may leave the type's range.
    pub subtracts: bool,
    /// `maxloc` and `minloc`: the comparison admits ties, so the last winner stays.
    pub keeps_last: bool,
    /// `maxloc` and `minloc`: the places that travel with the winner.
    pub companions: Vec<Place>,
    /// The calls and operators that the updates combine with, where they may be the user's own.
    pub combiners: Vec<Slot>,
    /// The calls such as `len` on the place, which read it unless they are the library's.
    pub measures: Vec<Slot>,
    /// No clause of the user's vouches for the operator.
    pub is_inferred: bool,
}

impl Reduction {
    /// Whether the analysis rewrites each update as an [`Atomic`] with `reduces` set. The others
    /// stay as the user wrote them.
    pub fn is_rewritten(&self) -> bool {
        let is_own = !self.form.combiners.is_empty() || self.op == ReductionOp::Merge;
        self.form.elementwise || self.form.is_read || self.form.is_simple && is_own
    }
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
    /// The update as the user wrote it: a closure from the old value and the operand to the new
    /// value. Absent where that is visibly arithmetic on numbers.
    pub operator: Option<Expr>,
    /// Which value the expression has.
    pub yields: Yields,
    /// It stands for the update of a reduction, so it may go to a partial copy.
    pub reduces: bool,
}

impl Atomic {
    /// What the calls and operators in [`Self::operator`] resolve to.
    pub fn callees(&self) -> Vec<Slot> {
        let mut callees = Vec::new();
        for operator in self.operator.iter() {
            walk::descendants(operator, &mut |expr| callees.extend(walk::callee(expr)));
        }
        callees
    }

    /// The [`Self::operator`] that runs `update`, which changes the variable `old` by `operand`.
    pub fn operator_from(update: Expr, [old, operand]: [VarId; 2]) -> Expr {
        let site = update.site;
        let node = |kind| Box::new(Expr { kind, site });
        let bind = |var| Pat::Bind {
            var,
            mode: BindingMode::Default,
            inner: None,
        };
        *node(ExprKind::Closure {
            by_move: false,
            params: vec![bind(old), bind(operand)],
            body: node(ExprKind::Block {
                label: None,
                stmts: vec![Stmt::Expr(update)],
                tail: Some(node(ExprKind::Var(old))),
            }),
        })
    }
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
    /// `e << x`.
    ShlOf,
    /// `e >> x`.
    ShrOf,
    /// `x.max(e)`.
    Max,
    /// `x.min(e)`.
    Min,
    /// `if e > x { e } else { x }`, which keeps a NaN in `x`.
    Raise,
    /// `if e < x { e } else { x }`.
    Lower,
    /// `if e > x || e.is_nan() { e } else { x }`.
    RaiseOrNan,
    /// `if e < x || e.is_nan() { e } else { x }`.
    LowerOrNan,
    /// Whatever [`Atomic::operator`] makes of them.
    Merge,
    /// `x.push(e)`, in a parallel loop.
    Push,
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
