//! The statements of a typed kernel. No operation here can fail or is undefined: what panics in
//! Rust has a [`Stmt::Check`] before it.

use super::{
    BlockId, BufferId, Counter, FaultId, FunctionId, Intrinsic, LocalId, Location, Parallel, Reg,
    Scalar, TableId,
};

/// Statements, in order.
pub type Block = Vec<Stmt>;

/// A scalar known when the kernel is instantiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Scalar,
    /// Its bits, zero-extended.
    pub bits: u128,
}

/// A register or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register.
    Reg(Reg),
    /// A constant.
    Constant(Constant),
}

/// A piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Shared with the host.
    Buffer(BufferId),
    /// Private.
    Local(LocalId),
    /// Constant.
    Table(TableId),
}

/// A statement.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Stmt {
    /// The statements that follow come from here.
    Line(Location),
    /// Sets `to`, whose type is the result's.
    Assign { to: Reg, value: Value },
    /// Writes `value` to the aligned `address`.
    Store { address: Operand, value: Operand },
    /// Makes `local` afresh, uninitialised, with a size of `bytes` (`U64`). It lives until the
    /// innermost loop iteration or function around this statement ends.
    Allocate { local: LocalId, bytes: Operand },
    /// Panics with `fault` and `values` unless `holds`.
    Check {
        holds: Operand,
        fault: FaultId,
        values: Vec<Operand>,
    },
    /// Runs one of two blocks.
    If {
        condition: Operand,
        then: Block,
        otherwise: Block,
    },
    /// Runs `body`, which [`Stmt::Leave`] may end early.
    Block { id: BlockId, body: Block },
    /// Goes to the end of the enclosing block with this id.
    Leave(BlockId),
    /// Repeats its body until a [`Stmt::Leave`].
    Loop(Block),
    /// Runs `body` for each value of `counter`.
    For {
        counter: Counter,
        body: Block,
        parallel: Option<Parallel>,
    },
    /// Replaces the value `x` at `address` with `op(x, operand)` indivisibly, and puts `x` in
    /// `old`. With `reduces` it is the update of an array reduction, at any level, and `old` serves
    /// only an overflow check.
    Atomic {
        op: AtomicOp,
        address: Operand,
        operand: Operand,
        old: Option<Reg>,
        reduces: bool,
    },
    /// Runs `body` under a lock that every `Exclusive` on this `address` takes: an atomic update
    /// that no [`AtomicOp`] describes. `body` holds no check, leaves no block outside it, and touches
    /// memory only in the `bytes` at `address`. `reduces` is as in [`Stmt::Atomic`].
    Exclusive {
        address: Operand,
        bytes: usize,
        reduces: bool,
        body: Block,
    },
    /// Calls a recursive function.
    Call {
        function: FunctionId,
        args: Vec<Operand>,
        results: Vec<Reg>,
    },
    /// An operation of a GPU. No kernel holds one before it is lowered.
    Intrinsic {
        op: Intrinsic,
        args: Vec<Operand>,
        results: Vec<Reg>,
    },
}

/// The right side of a [`Stmt::Assign`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Value {
    /// The operand itself.
    Copy(Operand),
    /// An operation on one operand.
    Unary(UnaryOp, Operand),
    /// An operation on two operands of one type; a shift's amount is `U32`.
    Binary(BinaryOp, Operand, Operand),
    /// Whether the exact result of an integer `Add`, `Sub` or `Mul` leaves the operands' type.
    Overflows(BinaryOp, Operand, Operand),
    /// A float function, on operands of one type.
    Math(Math, Vec<Operand>),
    /// Rust's `as`, from any number or `bool` to any number.
    Cast(Operand),
    /// The same bits in a type of the same size.
    Bitcast(Operand),
    /// `then` if `condition`, else `otherwise`.
    Select {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// The start of a piece of memory.
    Address(Space),
    /// `base + index * stride` bytes, within the same space. `index` is `U64` or `I64`.
    Offset {
        base: Operand,
        index: Operand,
        stride: u64,
    },
    /// The value at an aligned address.
    Load(Operand),
}

/// An operation on one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Negation; wraps on integers.
    Neg,
    /// Logical or bitwise complement.
    Not,
    /// `count_ones`, as `U32`.
    CountOnes,
    /// `leading_zeros`, as `U32`.
    LeadingZeros,
    /// `trailing_zeros`, as `U32`.
    TrailingZeros,
    /// `reverse_bits`.
    ReverseBits,
    /// The operand itself, which is an accumulator of an [ordered](Reduction::ordered) reduction at
    /// the start of an iteration. It has the value that it would have in order.
    Prefix,
}

/// An operation on two operands. Integers wrap. An integer divisor is not 0, nor -1 under the
/// least value, and a shift's amount is below the width. `Min` and `Max` on floats ignore a NaN.
/// The bitwise operations and comparisons also take `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the operators'")]
pub enum BinaryOp {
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
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
}

/// A float function of C's `math.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are C's")]
pub enum Math {
    Fabs,
    Copysign,
    Floor,
    Ceil,
    Round,
    Rint,
    Trunc,
    Sqrt,
    Cbrt,
    Hypot,
    Fma,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Pow,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// What a [`Stmt::Atomic`] makes of the old value `x` and the operand `e`, of at most 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `x`; the operand only gives the type.
    Read,
    /// `e`.
    Write,
    /// `x op e`, for `Add`, `Sub`, `Mul`, `Min`, `Max` and the bitwise three.
    Binary(BinaryOp),
    /// `if e > x { e } else { x }`.
    Raise,
    /// `if e < x { e } else { x }`.
    Lower,
}

/// A reduction over registers.
///
/// The iterations may be dealt out to any number of partials, each of which runs its share in
/// increasing order. One partial starts from the accumulators' values at the loop's entry and the
/// others from `identity`. Folding them all with `combine`, in any order, gives the result.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// The user's place.
    pub name: String,
    /// The registers that the body updates.
    pub accumulators: Vec<Reg>,
    /// One for each accumulator: a constant, or a register that the loop does not assign.
    pub identity: Vec<Operand>,
    /// One for each accumulator: where `combine` finds the other partial.
    pub incoming: Vec<Reg>,
    /// Folds `incoming` into `accumulators`. It writes no memory, but may hold a check.
    pub combine: Block,
    /// Each partial takes consecutive iterations, and `incoming` must be the later of the two. Only
    /// the nest has such reductions.
    pub ordered: bool,
    /// `combine` is the user's own code, which is no sum of number with number.
    pub is_own: bool,
}
