//! Runs a body once on symbolic counters, and lists what it reads and writes.
//!
//! Values from outside are replaced with a [`Sample`]. Every guess errs towards independence: a
//! race that a trace misses is found by the launch test, but one that it invents refuses a correct
//! program. All traces of a body list the same accesses and loops, in the same order.

mod arithmetic;
mod branches;
mod calls;
mod changes;
mod loops;
mod patterns;
mod places;
mod sequences;
mod symbols;
mod value;

pub use changes::Changes;
pub use symbols::{Sample, Symbols, members};
pub use value::{Int, Location, LoopSet, Root, Step, SymbolSet, Taint};

use crate::analysis::walk;
use crate::dependence::{AccessKind, Path, Term, Terms};
use crate::ir::{AtomicOp, Body, Expr, ExprKind, Label, Literal, Place, Site, Stmt, Var, VarId};
use std::collections::HashMap;
use std::ops::Range;
use value::{Truth, Value};

/// The longest array literal whose elements are followed one by one.
const MOST_ITEMS: usize = 16;

/// One read or write.
#[derive(Clone)]
pub struct TracedAccess<'a> {
    pub kind: AccessKind,
    pub manner: Manner,
    pub location: Location<'a>,
    /// What the user wrote.
    pub expr: &'a Expr,
    pub point: Point,
    /// How many of the open loops have a copy of the memory for each iteration.
    pub owner: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Manner {
    Direct,
    /// The write of `+=` and its kin.
    Update,
    /// By a callee, which may keep to some fields.
    Lent,
    /// By a callee whose other arguments may choose among the elements.
    Indirect,
    /// By a callee that perhaps only reads.
    Offered,
}

/// What holds at a point of the body.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub path: Path,
    /// What the conditions on the way depend on.
    pub guard: Taint,
    /// How many conditions there are.
    pub conditions: u32,
    /// The innermost loop, in [`Trace::frames`].
    pub frame: Option<usize>,
    /// It follows a jump.
    pub dead: bool,
}

/// One loop.
pub struct Frame {
    /// The point before it.
    pub entry: Point,
    /// How many loops are around it.
    pub depth: usize,
    pub counter: Term,
    pub trips: Int,
    /// All its iterations are followed, and not just the first.
    pub is_whole: bool,
    /// Data may decide how many iterations it has, as with a row of a sparse matrix.
    pub is_ragged: bool,
    /// The integers that its pattern binds.
    pub indices: Vec<(VarId, Int)>,
    pub accesses: Range<usize>,
}

#[derive(Default)]
pub struct Trace<'a> {
    pub terms: Terms,
    pub accesses: Vec<TracedAccess<'a>>,
    pub frames: Vec<Frame>,
    /// The length of each `vec![x; n]`, and where it is.
    pub scratch: Vec<(&'a Expr, Taint, Point)>,
    /// The data that is compared with other data, as the two ends of a row are.
    pub offsets: Vec<Term>,
    pub frame_of: HashMap<Label, usize>,
}

impl<'a> Trace<'a> {
    pub fn of(
        body: &'a Body,
        changes: &Changes<'a>,
        symbols: &mut Symbols<'a>,
        sample: &Sample,
    ) -> Self {
        let mut size = 0;
        walk::descendants(&body.code, &mut |_| size += 1);
        let mut tracer = Tracer {
            vars: &body.vars,
            changes,
            symbols,
            sample,
            trace: Self::default(),
            values: vec![None; body.vars.len()],
            declared_at: vec![0; body.vars.len()],
            trail: Vec::new(),
            privates: HashMap::new(),
            counters: Vec::new(),
            point: Point::default(),
            fuel: 8 * size + 1000,
            calls: 0,
        };
        tracer.discard(&body.code);
        tracer.trace
    }

    /// The loops around a point, innermost first.
    pub fn around(&self, point: Point) -> impl Iterator<Item = &Frame> {
        let frame = |point: Point| point.frame.map(|at| &self.frames[at]);
        std::iter::successors(frame(point), move |inner| frame(inner.entry))
    }
}

/// The member of a [`LoopSet`] for the loop that has `depth` loops around it.
pub fn loop_at(depth: usize) -> LoopSet {
    1 << depth.min(LoopSet::BITS as usize - 1)
}

struct Tracer<'a, 't> {
    vars: &'a [Var],
    changes: &'t Changes<'a>,
    symbols: &'t mut Symbols<'a>,
    sample: &'t Sample,
    trace: Trace<'a>,
    /// Absent for a variable that still has its value from outside.
    values: Vec<Option<Value<'a>>>,
    /// For each variable, how many loops are around its declaration.
    declared_at: Vec<usize>,
    /// What each assignment replaced, so that a branch can be undone.
    trail: Vec<(VarId, Option<Value<'a>>)>,
    /// The private places of the open loops, each with its [`TracedAccess::owner`].
    privates: HashMap<VarId, Vec<(&'a Place, usize)>>,
    /// Those of the open loops.
    counters: Vec<Term>,
    point: Point,
    /// Closures are no longer followed once this many expressions have been evaluated.
    fuel: usize,
    /// How many closures are being followed.
    calls: usize,
}

impl<'a> Tracer<'a, '_> {
    fn eval(&mut self, expr: &'a Expr) -> Value<'a> {
        self.run(expr, false)
    }

    fn discard(&mut self, expr: &'a Expr) {
        self.run(expr, true);
    }

    /// Evaluates `expr`, and reads through it if it is a reference.
    fn operand(&mut self, expr: &'a Expr) -> Value<'a> {
        let value = self.eval(expr);
        self.copy(value, expr)
    }

    fn integer(&mut self, expr: &'a Expr) -> Int {
        let value = self.operand(expr);
        self.int(&value)
    }

    fn test(&mut self, expr: &'a Expr) -> Truth {
        let value = self.operand(expr);
        self.truth(&value)
    }

    fn run(&mut self, expr: &'a Expr, discarded: bool) -> Value<'a> {
        self.fuel = self.fuel.saturating_sub(1);
        let nothing = Value::Unknown(Taint::default(), expr.site);
        match &expr.kind {
            ExprKind::Literal(Literal::Bool(holds)) => Value::Truth(Truth::constant(*holds)),
            ExprKind::Literal(Literal::Integer { value, .. }) => {
                u64::try_from(*value).map_or(nothing, |it| Value::Int(Int::constant(it.into())))
            }
            ExprKind::Var(_)
            | ExprKind::Constant { .. }
            | ExprKind::Global { .. }
            | ExprKind::Field { .. }
            | ExprKind::Index { .. }
            | ExprKind::Deref(_) => self.read(expr),
            ExprKind::Borrow { mutable, place } => self.borrow(place, *mutable),
            ExprKind::Unary { op, operand, .. } => self.unary(*op, operand, expr.site),
            ExprKind::Binary {
                op, left, right, ..
            } => self.binary(*op, left, right, expr.site),
            ExprKind::Cast { value, .. } => self.cast(value, expr.site),
            ExprKind::Assign { place, value } => self.assignment(None, place, value),
            ExprKind::CompoundAssign {
                op, place, value, ..
            } => self.assignment(Some(*op), place, value),
            // `()` also stands for what the macro has refused.
            ExprKind::Tuple(items) if items.is_empty() => self.anything(expr.site),
            ExprKind::Tuple(items) | ExprKind::Array(items) if items.len() <= MOST_ITEMS => {
                Value::Items(items.iter().map(|item| self.eval(item)).collect())
            }
            ExprKind::Range {
                start,
                end,
                inclusive,
            } => self.range(start.as_deref(), end.as_deref(), *inclusive),
            ExprKind::Call { .. } | ExprKind::CallValue { .. } | ExprKind::Method { .. } => {
                self.call(expr, discarded)
            }
            ExprKind::Scratch { value, len } => {
                let (element, length) = (self.operand(value), self.integer(len));
                self.trace.scratch.push((len, length.taint, self.point));
                Value::Unknown(self.taint(&element) | length.taint, expr.site)
            }
            ExprKind::Closure { .. } => Value::Closure(expr),
            ExprKind::Block { label, stmts, tail } => {
                let entry = self.point;
                stmts.iter().for_each(|stmt| self.statement(stmt));
                let value = tail.as_ref().map(|tail| self.run(tail, discarded));
                match label {
                    Some(label) => self.leave(*label, entry, expr.site),
                    None => value.unwrap_or(nothing),
                }
            }
            ExprKind::If { .. } | ExprKind::Match { .. } => self.choose(expr, discarded),
            ExprKind::Matches { pat, value } => Value::Truth(self.matches(pat, value)),
            ExprKind::For(each) => self.for_loop(each),
            ExprKind::Loop { label, body } => self.bare_loop(*label, body),
            ExprKind::Atomic(atomic) => {
                walk::children(expr, &mut |part| {
                    if !std::ptr::eq(part, &atomic.place) {
                        self.operand(part);
                    }
                });
                self.atomic(&atomic.place, atomic.op == AtomicOp::Read)
            }
            _ => self.unmodelled(expr),
        }
    }

    fn unmodelled(&mut self, expr: &'a Expr) -> Value<'a> {
        let mut taint = Taint::default();
        walk::children(expr, &mut |child| {
            let value = self.eval(child);
            taint |= self.taint(&value);
        });
        match expr.kind {
            ExprKind::Break { .. }
            | ExprKind::Continue(_)
            | ExprKind::Return(_)
            | ExprKind::Panic(_) => self.point.dead = true,
            ExprKind::Try(..) => {
                let present = self.truth(&Value::Unknown(taint, expr.site));
                self.assume(present);
            }
            _ => {}
        }
        Value::Unknown(taint, expr.site)
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Expr(expr) => self.discard(expr),
            Stmt::Let {
                pat, value: None, ..
            } => walk::bindings(pat, &mut |var| self.declare(var, self.anything(Site(0)))),
            Stmt::Let {
                pat,
                value: Some(value),
                otherwise,
            } => {
                let fits = self.matches(pat, value);
                if let Some(otherwise) = otherwise {
                    self.divert(fits.negated(), otherwise);
                }
            }
        }
    }

    fn declare(&mut self, var: VarId, value: Value<'a>) {
        self.declared_at[var.index()] = self.counters.len();
        self.values[var.index()] = Some(value);
    }

    fn set(&mut self, var: VarId, value: Option<Value<'a>>) {
        let old = std::mem::replace(&mut self.values[var.index()], value);
        self.trail.push((var, old));
    }

    /// The taint of a value that may depend on the open loops in any way.
    fn lost(&self) -> Taint {
        let open = (0..self.counters.len()).fold(0, |open, depth| open | loop_at(depth));
        Taint {
            loops: open,
            counted: open,
            opaque: true,
            ..Taint::default()
        }
    }

    fn anything(&self, site: Site) -> Value<'a> {
        Value::Unknown(self.lost(), site)
    }

    fn taint(&self, value: &Value<'a>) -> Taint {
        self.taint_within(value, 2)
    }

    fn taint_within(&self, value: &Value<'a>, depth: u32) -> Taint {
        match value {
            Value::Int(int) => int.taint,
            Value::Truth(truth) => truth.taint,
            Value::Unknown(taint, _) => *taint,
            Value::Items(items) if depth > 0 => (items.iter())
                .map(|item| self.taint_within(item, depth - 1))
                .fold(Taint::default(), |all, taint| all | taint),
            Value::Ref(location) if depth > 0 => match self.held(location) {
                Some(whole) => self.taint_within(&whole, depth - 1) | location.taint(),
                None if location.taint().is_invariant() => Taint::default(),
                None => location.taint().looked_up(),
            },
            Value::Range { start, end } => start.taint | end.unwrap_or(*start).taint,
            _ => self.lost(),
        }
    }
}
