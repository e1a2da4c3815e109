//! Expressions, statements and patterns.
#![allow(missing_docs, reason = "nodes that mirror Rust's syntax need no gloss")]

use super::{Atomic, Label, LoopDirective, Scalar, Site, Slot, VarId};
use nanoserde::{DeBin, SerBin};

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Expr {
    pub kind: ExprKind,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum ExprKind {
    Literal(Literal),
    Var(VarId),
    /// A `const`, an immutable `static`, an enum variant, a const parameter, a byte string, or a
    /// call such as `T::zero()` or `Default::default()`. The slot holds its value.
    Constant {
        value: Slot,
        name: String,
    },
    /// The contents of an `acc::Global`, as a place: `G.get()` reads it, `G.set(x)` assigns it,
    /// `G.read()` is `&` of it and `G.write()` is `&mut` of it. One path has one slot.
    Global {
        global: Slot,
        name: String,
    },
    /// A routine without type parameters, named as a value.
    Function(Slot),
    Field {
        base: Box<Expr>,
        name: String,
    },
    /// `hoistable` marks the checks that the CPU skips when the launch proves all of them.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
        hoistable: bool,
        /// Absent where `base` is visibly one of std's containers.
        callee: Option<Indexer>,
    },
    Deref(Box<Expr>),
    Borrow {
        mutable: bool,
        place: Box<Expr>,
    },
    /// `callee` is absent where the operands are visibly primitive.
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
        callee: Option<Slot>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
        callee: Option<Slot>,
    },
    /// A destructuring assignment arrives as a `let` and plain assignments.
    Assign {
        place: Box<Expr>,
        value: Box<Expr>,
    },
    CompoundAssign {
        op: BinaryOp,
        place: Box<Expr>,
        value: Box<Expr>,
        callee: Option<Slot>,
    },
    Cast {
        value: Box<Expr>,
        ty: Slot,
    },
    /// The empty tuple is `()`.
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[value; N]`; the slot is the array's type.
    Repeat {
        value: Box<Expr>,
        ty: Slot,
    },
    /// `vec![value; len]`.
    Scratch {
        value: Box<Expr>,
        len: Box<Expr>,
    },
    /// A struct or a variant, written with braces or as a call. `name` is its path's last segment.
    Struct {
        ty: Slot,
        name: String,
        fields: Vec<FieldValue>,
        rest: Option<Box<Expr>>,
    },
    /// `Some(value)`.
    Present(Box<Expr>),
    /// `None`; the slot is the `Option`'s type.
    Absent(Slot),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    /// A call of a path. `name` is its last segment, and `result` is the type of its value where
    /// [`library::needs_result_type`](super::library::needs_result_type) asks for it.
    Call {
        callee: Slot,
        name: String,
        args: Vec<Expr>,
        result: Option<Slot>,
    },
    /// A call of a closure, or of any other value.
    CallValue {
        callee: Box<Expr>,
        args: Vec<Expr>,
    },
    Method {
        callee: Slot,
        name: String,
        receiver: Box<Expr>,
        args: Vec<Expr>,
        result: Option<Slot>,
    },
    Closure {
        by_move: bool,
        params: Vec<Pat>,
        body: Box<Expr>,
    },
    Block {
        label: Option<Label>,
        stmts: Vec<Stmt>,
        tail: Option<Box<Expr>>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// `let pat = value` in a condition, alone or in an `&&` chain. Also `matches!`.
    Matches {
        pat: Pat,
        value: Box<Expr>,
    },
    Match {
        value: Box<Expr>,
        arms: Vec<Arm>,
    },
    /// `while c { b }` arrives as `loop { if c { b } else { break } }`.
    Loop {
        label: Label,
        body: Box<Expr>,
    },
    For(Box<For>),
    Break {
        label: Label,
        value: Option<Box<Expr>>,
    },
    Continue(Label),
    /// Leaves the nearest closure, else the routine.
    Return(Option<Box<Expr>>),
    /// `value?`. The slot is the routine that converts an error, or the library if none is needed.
    Try(Box<Expr>, Slot),
    /// `panic!` and its kin. An `assert!` arrives as an `if` around one.
    Panic(Vec<MessagePart>),
    /// `print!` and its kin.
    Print(Stream, Vec<MessagePart>),
    /// Whether the user's crate has debug assertions.
    DebugAssertions,
    Atomic(Box<Atomic>),
}

/// The `index` or, if it `writes`, the `index_mut` that an element may come from.
#[derive(Clone, Copy, Debug, PartialEq, SerBin, DeBin)]
pub struct Indexer {
    pub routine: Slot,
    pub writes: bool,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct For {
    pub label: Label,
    pub pat: Pat,
    pub iterator: Expr,
    /// A block. With `collapse`, its tail is the next loop of the nest and it holds nothing else.
    pub body: Expr,
    pub directive: Option<LoopDirective>,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum Literal {
    Bool(bool),
    Char(u32),
    Integer {
        value: u128,
        ty: LiteralType,
    },
    /// The digits, so that each float type rounds them once.
    Float {
        digits: String,
        ty: LiteralType,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, SerBin, DeBin)]
pub enum LiteralType {
    Suffix(Scalar),
    Inferred(Slot),
    /// The operand of a cast to the slot's type: that type if it is of the literal's kind, `u8`
    /// for `char`, else `i32` or `f64`.
    CastTo(Slot),
    /// In a pattern: the type of the matched value.
    Matched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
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
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct FieldValue {
    pub name: String,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct Arm {
    pub pat: Pat,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum MessagePart {
    Text(String),
    Value {
        value: Expr,
        /// How Rust formats it.
        format: Slot,
        /// The width and the precision, where arguments give them.
        sizes: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Stream {
    Out,
    Error,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum Stmt {
    Let {
        pat: Pat,
        value: Option<Expr>,
        otherwise: Option<Expr>,
    },
    Expr(Expr),
}

/// Patterns look through references as Rust's default binding modes do.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum Pat {
    Wild,
    /// The alternatives of an [`Pat::Or`] bind the same variables.
    Bind {
        var: VarId,
        mode: BindingMode,
        inner: Option<Box<Pat>>,
    },
    Reference(Box<Pat>),
    /// May hold one [`Pat::Rest`].
    Tuple(Vec<Pat>),
    /// A tuple struct; may hold one [`Pat::Rest`].
    TupleStruct(Vec<Pat>),
    Struct(Vec<FieldPat>),
    /// May hold one [`Pat::Rest`], bare or as a binding's `inner`.
    Slice(Vec<Pat>),
    Rest,
    /// A [`Pat::TupleStruct`] or [`Pat::Struct`] whose path ends in `name`, which may be a variant.
    Variant {
        name: String,
        fields: Box<Pat>,
    },
    /// `Some(p)`, or the value that `expect` takes from a `Result`.
    Present(Box<Pat>),
    /// The opposite.
    Absent,
    /// A literal, a negated literal or a constant.
    Equals(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Or(Vec<Pat>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum BindingMode {
    Default,
    Ref,
    RefMut,
}

#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub struct FieldPat {
    pub name: String,
    pub pat: Pat,
}
