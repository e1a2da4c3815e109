//! Turns a region, its routines and rustc's types into one flat typed kernel.
//!
//! It is a partial evaluator. It runs the tree as an interpreter would, on values whose shapes it
//! knows and whose scalars may be registers, and writes down what it cannot compute. Tuples,
//! references, closures, iterators and calls exist only while it runs, and so cost nothing.

mod additive;
mod atomics;
mod builder;
mod calls;
mod cells;
mod closures;
mod compare;
mod control;
mod expr;
pub(crate) mod fold;
mod impls;
mod indexing;
mod inputs;
mod items;
mod iter;
mod layout;
mod library;
mod loops;
mod memory;
mod messages;
mod number;
mod operators;
mod own_headers;
mod own_operators;
mod patterns;
mod places;
mod pushes;
mod recursion;
mod reductions;
mod scope;
mod simplify;
mod trees;
mod twins;
mod value;
mod variants;
mod whole;

use crate::ir::{Body, Site, Slot};
use crate::typed::{
    Answer, Context, InputId, Kernel, LocalId, Location, Operand, Program, Reg, StdTrait, Tree, Ty,
};
use cells::{CellKey, Level, Need};
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// How deep expressions may nest once routines and closures are inlined.
const MOST_DEPTH: u32 = 4_000;
/// How many expressions a kernel may have once routines and closures are inlined.
const MOST_EXPRESSIONS: u32 = 2_000_000;

/// Why a program that compiled has no device code, as for a trait method with no routine.
#[derive(Clone, Debug)]
pub struct Untranslatable {
    /// The construct.
    pub location: Location,
    /// A clause for the user that names it and says what to write.
    pub reason: String,
    /// It may have device code once the program has this among its `impls`.
    pub wants: Option<(TypeId, StdTrait)>,
    /// The CPU's code would be wrong too.
    pub is_fatal: bool,
}

/// Translates `program`, by evaluating it until every cell has what its uses need.
///
/// It recurses as deep as expressions and inlined calls nest, so it needs a large stack.
pub fn instantiate(program: &Program) -> Result<Kernel, Untranslatable> {
    let mut granted = HashSet::new();
    loop {
        let evaluator = Evaluator::new(program, granted);
        let outcome = evaluator.region();
        evaluator.mark_growing_locals();
        granted = evaluator.demands.into_inner();
        if granted.len() > evaluator.granted.len() {
            continue;
        }
        if let Err(Stop::Refused(refusal)) = outcome {
            return Err(*refusal);
        }
        let mut kernel = evaluator.kernel.into_inner();
        simplify::simplify(&mut kernel);
        if program.region.spans_device {
            whole::offer_plain_loops(&mut kernel);
        }
        return Ok(kernel);
    }
}

/// Why an expression has no value.
enum Stop {
    /// Control never gets past it.
    Diverged,
    Refused(Box<Untranslatable>),
}

type Eval<T> = Result<T, Stop>;

/// One attempt at a translation. Its methods take `&self` so that calls can nest.
struct Evaluator<'p> {
    program: &'p Program,
    kernel: RefCell<Kernel>,
    /// The blocks under construction, outermost first.
    open: RefCell<Vec<builder::OpenBlock>>,
    blocks: Cell<u32>,
    cells: RefCell<Vec<cells::Cell>>,
    closures: RefCell<Vec<closures::Closure<'p>>>,
    /// The needs that earlier attempts found.
    granted: HashSet<(CellKey, Need)>,
    /// Those, and the ones that this attempt has found.
    demands: RefCell<HashSet<(CellKey, Need)>>,
    scope: RefCell<scope::Scope>,
    /// The expression that is being evaluated.
    site: Cell<Site>,
    /// The call that the innermost stand-in runs for.
    caller: RefCell<Option<library::Caller>>,
    /// The inputs that no variable names: globals, and the leaves of trees.
    globals: RefCell<Vec<(InputId, value::Place)>>,
    /// The sets of nodes that links have led into.
    node_sets: RefCell<HashMap<InputId, Arc<Tree>>>,
    /// The start of each of the kernel's locals.
    local_addresses: RefCell<Vec<Operand>>,
    /// The local of each `Vec`, and the type of its elements.
    vectors: RefCell<Vec<(LocalId, Ty)>>,
    /// The element types of the `Vec`s that grow.
    grown: RefCell<Vec<Ty>>,
    specialisations: RefCell<Vec<recursion::Specialisation>>,
    /// Partial results of reductions that may leave their type's range.
    wrapping: RefCell<HashSet<Reg>>,
    /// The `Vec`s that the nest pushes to.
    tails: RefCell<Vec<pushes::Tail<'p>>>,
    /// The position in the nest of the iteration, where the code here can know it.
    position: Cell<Option<number::Num>>,
    prints: bool,
    loop_depth: Cell<u32>,
    parallel_depth: Cell<u32>,
    /// Loops here run in order whatever their directives say.
    in_order: Cell<bool>,
    /// Short loops here are written out, so that the arrays which they index stay in registers.
    unrolls: Cell<bool>,
    /// Code of one of the user's routines has been evaluated.
    ran_routine: Cell<bool>,
    /// Something other than a constant has been stored outside the kernel's own variables.
    has_stored: Cell<bool>,
    /// How many stores to memory outside the iteration have been met.
    shared_stores: Cell<usize>,
    /// Whether it is mutable, if the latest expression was a borrow. A reference does not say.
    latest_borrow: RefCell<Option<(value::Place, bool)>>,
    depth: Cell<u32>,
    expressions: Cell<u32>,
}

impl<'p> Evaluator<'p> {
    fn new(program: &'p Program, granted: HashSet<(CellKey, Need)>) -> Self {
        let body = &program.region.body;
        let kernel = Kernel {
            name: body.name.clone(),
            location: Location::default(),
            registers: Vec::new(),
            params: Vec::new(),
            buffers: Vec::new(),
            locals: Vec::new(),
            tables: Vec::new(),
            faults: Vec::new(),
            functions: Vec::new(),
            prologue: Vec::new(),
            nest: None,
            body: Vec::new(),
            results: Vec::new(),
            has_own_operator: false,
        };
        Self {
            program,
            kernel: kernel.into(),
            open: RefCell::default(),
            blocks: Cell::new(0),
            cells: RefCell::default(),
            closures: RefCell::default(),
            demands: granted.clone().into(),
            granted,
            scope: RefCell::default(),
            site: body.code.site.into(),
            caller: RefCell::default(),
            globals: RefCell::default(),
            node_sets: RefCell::default(),
            local_addresses: RefCell::default(),
            vectors: RefCell::default(),
            grown: RefCell::default(),
            specialisations: RefCell::default(),
            wrapping: RefCell::default(),
            tails: RefCell::default(),
            position: Cell::new(None),
            prints: program.prints(),
            loop_depth: Cell::new(0),
            parallel_depth: Cell::new(0),
            in_order: Cell::new(false),
            unrolls: Cell::new(false),
            ran_routine: Cell::new(false),
            has_stored: Cell::new(false),
            shared_stores: Cell::new(0),
            latest_borrow: RefCell::default(),
            depth: Cell::new(0),
            expressions: Cell::new(0),
        }
    }

    fn source(&self) -> (&'p Body, &'p Context) {
        let routine = self.scope.borrow().routine;
        match routine.and_then(|id| self.program.routine(id)) {
            Some(routine) => (&routine.body, &routine.context),
            None => (&self.program.region.body, &self.program.context),
        }
    }

    fn overflow_checks(&self) -> bool {
        let caller = self.stand_in_caller();
        caller.map_or(self.source().1.overflow_checks, |it| it.overflow_checks)
    }

    fn location(&self) -> Location {
        if let Some(caller) = self.stand_in_caller() {
            return caller.location;
        }
        let (body, context) = self.source();
        let position = body.positions.get(self.site.get().index());
        Location {
            file: context.file,
            position: position.copied().unwrap_or_default(),
        }
    }

    fn level(&self) -> Level {
        Level {
            block: self.open.borrow().len().saturating_sub(1),
            loops: self.loop_depth.get(),
            parallel: self.parallel_depth.get(),
        }
    }

    fn answer(&self, slot: Slot) -> Eval<&'p Answer> {
        match self.source().1.answers.get(slot.index()) {
            Some(Answer::Refusal(reason)) => self.refuse(*reason),
            answer => answer.map_or_else(|| self.unexpected(), Ok),
        }
    }

    fn type_in(&self, slot: Slot) -> Eval<&'p Ty> {
        match self.answer(slot)? {
            Answer::Type(ty) | Answer::Constant { ty, .. } => Ok(ty),
            _ => self.unexpected(),
        }
    }

    /// Runs `evaluate` for the expression at `site`.
    fn at<T>(&self, site: Site, evaluate: impl FnOnce() -> Eval<T>) -> Eval<T> {
        self.expressions
            .set(self.expressions.get().saturating_add(1));
        if self.depth.get() > MOST_DEPTH || self.expressions.get() > MOST_EXPRESSIONS {
            return self.refuse("the kernel is too large with its routines inlined: split it");
        }
        self.latest_borrow.take();
        let routine = self.scope.borrow().routine;
        if routine.is_some_and(|id| id.index() < self.program.routines.len()) {
            self.ran_routine.set(true);
        }
        with(&self.site, site, || {
            with(&self.depth, self.depth.get() + 1, evaluate)
        })
    }

    fn refusal(&self, reason: impl Into<String>) -> Stop {
        let (location, reason) = (self.location(), reason.into());
        Stop::Refused(Box::new(Untranslatable {
            location,
            reason,
            wants: None,
            is_fatal: false,
        }))
    }

    fn refuse<T>(&self, reason: impl Into<String>) -> Eval<T> {
        Err(self.refusal(reason))
    }

    /// Refuses what the CPU's code would get wrong too.
    fn fail<T>(&self, reason: impl Into<String>) -> Eval<T> {
        let mut stop = self.refusal(reason);
        if let Stop::Refused(refusal) = &mut stop {
            refusal.is_fatal = true;
        }
        Err(stop)
    }

    /// Refuses a value that is not of the sort that its use suggests.
    fn unexpected<T>(&self) -> Eval<T> {
        self.refuse("a kernel cannot do this with a value of this type")
    }
}

/// Runs `run` while `cell` holds `value`.
fn with<V: Copy, T>(cell: &Cell<V>, value: V, run: impl FnOnce() -> T) -> T {
    let before = cell.replace(value);
    let outcome = run();
    cell.set(before);
    outcome
}
