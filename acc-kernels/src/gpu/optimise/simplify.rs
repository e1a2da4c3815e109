//! Value numbering: folds constants, and computes or loads each value once.
//!
//! Most of the optimiser's gains come from here. Other passes only lay copies of a body side by
//! side; this one finds that they load the same elements, because their addresses have the same
//! [form](Forms). An integer or an address that differs from an earlier one by a constant becomes
//! that one plus the constant, which the hardware adds for free.
//!
//! Every operation gets a stable register. A variable is read into one when it is first needed, and
//! written back only before a branch or a loop.

use super::decide::{Decider, Outcome, Speculation};
use super::prune;
use crate::gpu::analysis::{Forms, Poly, Spaces, assigned};
use crate::gpu::module::{Module, Storage, constant, truth};
use crate::instantiate::fold::fold;
use crate::typed::{
    BinaryOp, Block, Operand, Reduction, Reg, Scalar, Space, Stmt, UnaryOp, Value, contains,
};
use rustc_hash::FxHashMap;

/// How many values in memory that can change are remembered at a time.
const MOST_CELLS: usize = 192;

pub(crate) fn simplify(module: &mut Module) {
    speculate(module, &mut Speculation::default());
}

/// As [`simplify`], and takes for granted what `speculation` makes likely.
pub(super) fn speculate(module: &mut Module, speculation: &mut Speculation) {
    let mut pass = Simplifier {
        forms: Forms::empty(module),
        spaces: Spaces::new(&module.kernel),
        current: FxHashMap::default(),
        aliases: FxHashMap::default(),
        unsaved: Vec::new(),
        known: FxHashMap::default(),
        undo: Vec::new(),
        cells: Vec::new(),
        depth: 0,
        is_speculating: false,
        speculation,
        out: Vec::new(),
        module,
    };
    pass.kernel();
    prune(module);
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Operation(Scalar, Value),
    /// The first register with this type, space, root and form, apart from the constant.
    Family(Scalar, Option<Space>, Option<Reg>, Poly),
    /// The outcome of a branch or a check on this condition.
    Outcome(Reg),
}

enum Undo {
    Known(Key),
    Current(Reg),
}

/// A value in memory that can change.
struct Cell {
    space: Space,
    root: Option<Reg>,
    offset: Poly,
    value: Operand,
    depth: usize,
}

struct Simplifier<'a> {
    module: &'a mut Module,
    forms: Forms,
    spaces: Spaces,
    /// What each variable holds.
    current: FxHashMap<Reg, Operand>,
    /// What stands for each stable register that is no longer set.
    aliases: FxHashMap<Reg, Operand>,
    /// The variables that do not hold their `current` values yet.
    unsaved: Vec<Reg>,
    known: FxHashMap<Key, Operand>,
    undo: Vec<Undo>,
    cells: Vec<Cell>,
    depth: usize,
    speculation: &'a mut Speculation,
    is_speculating: bool,
    out: Block,
}

impl Simplifier<'_> {
    fn kernel(&mut self) {
        for index in 0..self.module.kernel.functions.len() {
            let body = std::mem::take(&mut self.module.kernel.functions[index].body);
            self.module.kernel.functions[index].body = self.nested(body, None);
        }
        let prologue = std::mem::take(&mut self.module.kernel.prologue);
        self.statements(prologue);
        self.save();
        let nest = self.module.kernel.nest.as_mut();
        let mut reductions = nest.map_or(Vec::new(), |it| it.parallel.reductions.split_off(0));
        for counter in self.module.loops().to_vec() {
            self.forms
                .count(self.module, counter.register, counter.trips);
        }
        self.identities(&mut reductions);
        self.module.kernel.prologue = std::mem::take(&mut self.out);
        let body = std::mem::take(&mut self.module.kernel.body);
        self.forget(&body);
        self.combines(&mut reductions);
        self.is_speculating = self.speculation.covers_body();
        self.module.kernel.body = self.nested(body, None);
        if let Some(nest) = &mut self.module.kernel.nest {
            nest.parallel.reductions = reductions;
        }
    }

    fn identities(&mut self, reductions: &mut [Reduction]) {
        for identity in reductions.iter_mut().flat_map(|it| &mut it.identity) {
            *identity = self.read(*identity);
        }
    }

    fn combines(&mut self, reductions: &mut [Reduction]) {
        for reduction in reductions {
            reduction
                .partials()
                .for_each(|it| _ = self.current.remove(&it));
            reduction.combine = self.nested(std::mem::take(&mut reduction.combine), None);
        }
    }

    /// A block that may not run, or not to its end. It runs only if `outcome` holds.
    fn nested(&mut self, block: Block, outcome: Option<(Operand, bool)>) -> Block {
        let (outer, mark) = (std::mem::take(&mut self.out), self.undo.len());
        self.depth += 1;
        if let Some((condition, holds)) = outcome {
            self.learn(condition, holds);
        }
        self.statements(block);
        self.save();
        self.depth -= 1;
        self.cells.retain(|it| it.depth <= self.depth);
        for step in self.undo.split_off(mark) {
            match step {
                Undo::Known(key) => _ = self.known.remove(&key),
                Undo::Current(variable) => _ = self.current.remove(&variable),
            }
        }
        std::mem::replace(&mut self.out, outer)
    }

    fn remember(&mut self, key: Key, value: Operand) {
        if self.known.insert(key.clone(), value).is_none() {
            self.undo.push(Undo::Known(key));
        }
    }

    fn learn(&mut self, condition: Operand, holds: bool) {
        if let Operand::Reg(condition) = condition {
            self.remember(Key::Outcome(condition), truth(holds));
        }
    }

    fn outcome(&self, condition: Operand) -> Option<bool> {
        let known = condition
            .register()
            .and_then(|it| self.known.get(&Key::Outcome(it)));
        known.unwrap_or(&condition).bits().map(|bits| bits != 0)
    }

    /// Forgets whatever a loop with this body may change.
    fn forget(&mut self, body: &[Stmt]) {
        assigned(body)
            .iter()
            .for_each(|it| _ = self.current.remove(it));
        if !self.cells.is_empty() {
            let written = self.spaces.written(&self.module.kernel, body);
            self.cells.retain(|it| !written.contains(&it.space));
            if contains(body, &synchronizes) {
                self.forget_common();
            }
        }
    }

    /// Forgets the memory that other threads can write.
    fn forget_common(&mut self) {
        let module = &*self.module;
        self.cells.retain(|cell| match cell.space {
            Space::Buffer(it) => module.passing[it.index()].is_unaliased,
            Space::Local(it) => matches!(module.storage[it.index()], Storage::Thread(_)),
            Space::Table(_) => true,
        });
    }

    fn save(&mut self) {
        self.unsaved.sort_unstable();
        self.unsaved.dedup();
        for to in self.unsaved.drain(..) {
            if let Some(&value) = self.current.get(&to) {
                let value = Value::Copy(value);
                self.out.push(Stmt::Assign { to, value });
            }
        }
    }

    /// A new stable register for a value of `variable`.
    fn version(&mut self, variable: Reg) -> Reg {
        let version = self.module.like(variable);
        self.spaces.copy(version, variable);
        version
    }

    fn read(&mut self, operand: Operand) -> Operand {
        let Operand::Reg(register) = operand else {
            return operand;
        };
        if self.forms.is_stable(register) {
            return self.aliases.get(&register).copied().unwrap_or(operand);
        }
        if let Some(&value) = self.current.get(&register) {
            return value;
        }
        let (to, value) = (self.version(register), Value::Copy(operand));
        self.out.push(Stmt::Assign { to, value });
        self.current.insert(register, to.into());
        self.undo.push(Undo::Current(register));
        to.into()
    }

    fn write(&mut self, to: Reg, value: Operand) {
        if !self.forms.is_stable(to) {
            self.current.insert(to, value);
            self.undo.push(Undo::Current(to));
            self.unsaved.push(to);
        } else if value != to.into() {
            self.aliases.insert(to, value);
        }
    }

    /// Says whether the statements after these can be reached.
    fn statements(&mut self, block: Block) -> bool {
        block.into_iter().all(|it| self.statement(it))
    }

    fn statement(&mut self, mut statement: Stmt) -> bool {
        if let Stmt::Assign { value, .. } = &statement
            && matches!(value, Value::Unary(UnaryOp::Prefix, _))
        {
            self.compound(&mut statement);
            self.out.push(statement);
            return true;
        }
        for operand in statement.operands_mut() {
            *operand = self.read(*operand);
        }
        match statement {
            Stmt::Line(_) => _ = self.out.pop_if(|it| matches!(it, Stmt::Line(_))),
            Stmt::Assign { to, value } => {
                let is_stable = self.forms.is_stable(to);
                let version = if is_stable { to } else { self.version(to) };
                let value = self.compute(version, value);
                self.write(to, value);
                return true;
            }
            Stmt::Store { address, value } => self.store(address, value),
            Stmt::Check { holds, .. } => match self.outcome(holds) {
                Some(true) => return true,
                _ => self.learn(holds, true),
            },
            Stmt::Leave(_) => {
                self.save();
                self.out.push(statement);
                return false;
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => return self.branch(condition, then, otherwise),
            Stmt::For { counter, .. } if counter.trips.bits() == Some(0) => return true,
            Stmt::Block { .. } | Stmt::Loop(_) | Stmt::For { .. } | Stmt::Exclusive { .. } => {
                self.compound(&mut statement);
            }
            Stmt::Allocate { .. }
            | Stmt::Atomic { .. }
            | Stmt::Call { .. }
            | Stmt::Intrinsic { .. } => self.forget(std::slice::from_ref(&statement)),
        }
        self.out.push(statement);
        true
    }

    fn branch(&mut self, condition: Operand, then: Block, otherwise: Block) -> bool {
        if let Some(holds) = self.outcome(condition) {
            return self.statements(if holds { then } else { otherwise });
        }
        self.save();
        let before = self.is_speculating;
        self.is_speculating |= self.speculation.covers_branch(condition);
        let then = self.nested(then, Some((condition, true)));
        self.is_speculating = before;
        let otherwise = self.nested(otherwise, Some((condition, false)));
        let statement = Stmt::If {
            condition,
            then,
            otherwise,
        };
        assigned(std::slice::from_ref(&statement))
            .iter()
            .for_each(|it| _ = self.current.remove(it));
        self.out.push(statement);
        true
    }

    fn compound(&mut self, statement: &mut Stmt) {
        self.save();
        if !matches!(statement, Stmt::Block { .. }) {
            self.forget(std::slice::from_ref(statement));
        }
        match statement {
            Stmt::For {
                counter,
                body,
                parallel,
            } => {
                let original = counter.register;
                if !self.forms.is_stable(original) {
                    counter.register = self.version(original);
                    let (to, value) = (original, Value::Copy(counter.register.into()));
                    body.insert(0, Stmt::Assign { to, value });
                }
                self.forms
                    .count(self.module, counter.register, counter.trips);
                if let Some(parallel) = parallel {
                    self.identities(&mut parallel.reductions);
                    self.combines(&mut parallel.reductions);
                }
                *body = self.nested(std::mem::take(body), None);
            }
            Stmt::Block { body, .. } | Stmt::Loop(body) | Stmt::Exclusive { body, .. } => {
                *body = self.nested(std::mem::take(body), None);
            }
            _ => {}
        }
        assigned(std::slice::from_ref(statement))
            .iter()
            .for_each(|it| _ = self.current.remove(it));
    }

    /// The operand that holds `value`: the stable register `to`, unless another does already.
    fn compute(&mut self, to: Reg, mut value: Value) -> Operand {
        let ty = self.module.ty(to);
        if self.module.notes[to.index()].is_opaque {
            self.out.push(Stmt::Assign { to, value });
            return to.into();
        }
        if let Some(folded) = fold(ty, &value, &self.module.kernel.registers) {
            return folded;
        }
        let decider = Decider {
            module: self.module,
            forms: &self.forms,
            speculation: self.is_speculating.then_some(&mut *self.speculation),
        };
        match decider.decide(&value) {
            Some(Outcome::Is(operand)) => return operand,
            Some(Outcome::Equals(poly)) => return self.materialise(to, &poly),
            None => {}
        }
        if let Value::Load(address) = value
            && !self.spaces.is_constant(address)
        {
            return self.load(to, address);
        }
        self.forms.define(self.module, to, &value);
        if let Some(same) = self.relate(to, &mut value) {
            return same;
        }
        let key = Key::Operation(ty, value.clone());
        if let Some(&same) = self.known.get(&key) {
            return same;
        }
        self.remember(key, to.into());
        if let Some((family, _)) = self.family(to)
            && !self.known.contains_key(&family)
        {
            self.remember(family, to.into());
        }
        self.out.push(Stmt::Assign { to, value });
        to.into()
    }

    fn materialise(&mut self, to: Reg, poly: &Poly) -> Operand {
        let mut sum = to.into();
        let block = self.module.build(|b| sum = b.poly(poly));
        self.statements(block);
        let sum = self.read(sum);
        self.compute(to, Value::Cast(sum))
    }

    /// The key of the registers that differ from this one by a constant, and its own constant.
    fn family(&self, register: Reg) -> Option<(Key, i64)> {
        let (ty, operand) = (self.module.ty(register), register.into());
        let (space, (root, mut form)) = match ty {
            Scalar::Pointer => (self.spaces.only(operand), self.forms.address(operand)?),
            _ => (None, (None, self.forms.of(self.module, operand)?)),
        };
        (ty != Scalar::Pointer || space.is_some() || root.is_some()).then_some(())?;
        let constant = std::mem::take(&mut form.constant);
        Some((Key::Family(ty, space, root, form), constant))
    }

    /// Rewrites `value` as an earlier register plus a constant, or gives what it is equal to.
    fn relate(&mut self, to: Reg, value: &mut Value) -> Option<Operand> {
        let (key, own) = self.family(to)?;
        let Key::Family(ty, _, _, form) = &key else {
            return None;
        };
        let first = match form.terms[..] {
            _ if *ty == Scalar::Pointer => *self.known.get(&key)?,
            [] => return Some(constant(*ty, own)),
            [(only, 1)] if self.module.ty(only.single().unwrap_or(to)) == *ty => {
                let atom = only.single().filter(|&it| it != to).map(Operand::from);
                atom.or_else(|| self.known.get(&key).copied())?
            }
            _ => *self.known.get(&key)?,
        };
        let gap = own.wrapping_sub(self.family(first.register()?)?.1);
        *value = match *ty {
            _ if gap == 0 => return Some(first),
            Scalar::Pointer => Value::Offset {
                base: first,
                index: constant(Scalar::I64, gap),
                stride: 1,
            },
            ty if gap < 0 => Value::Binary(BinaryOp::Sub, first, constant(ty, gap.wrapping_neg())),
            ty => Value::Binary(BinaryOp::Add, first, constant(ty, gap)),
        };
        None
    }

    fn cell(&self, address: Operand, value: Operand) -> Option<Cell> {
        let (root, offset) = self.forms.address(address)?;
        Some(Cell {
            space: self.spaces.only(address)?,
            root,
            offset,
            value,
            depth: self.depth,
        })
    }

    fn keep(&mut self, cell: Option<Cell>) {
        if self.cells.len() == MOST_CELLS {
            self.cells.drain(..MOST_CELLS / 4);
        }
        self.cells.extend(cell);
    }

    fn load(&mut self, to: Reg, address: Operand) -> Operand {
        let new = self.cell(address, to.into());
        let is_same = |old: &&Cell| {
            new.as_ref().is_some_and(|new| {
                (old.space, old.root, &old.offset) == (new.space, new.root, &new.offset)
                    && self.module.ty(old.value) == self.module.ty(to)
            })
        };
        if let Some(old) = self.cells.iter().find(is_same) {
            return old.value;
        }
        self.keep(new);
        let value = Value::Load(address);
        self.out.push(Stmt::Assign { to, value });
        to.into()
    }

    fn store(&mut self, address: Operand, value: Operand) {
        let new = self.cell(address, value);
        let (module, reached) = (&*self.module, self.spaces.of(address));
        let is_apart = |old: &Cell, new: &Cell| {
            let gap = new.offset.constant.wrapping_sub(old.offset.constant);
            let size = |cell: &Cell| module.ty(cell.value).size() as i64;
            (gap >= size(old) || gap <= -size(new))
                && (old.root, &old.offset.terms) == (new.root, &new.offset.terms)
        };
        self.cells.retain(|old| {
            !reached.contains(&old.space) || new.as_ref().is_some_and(|new| is_apart(old, new))
        });
        self.keep(new);
    }
}

fn synchronizes(statement: &Stmt) -> bool {
    match statement {
        Stmt::Intrinsic { op, .. } => op.synchronizes(),
        _ => matches!(statement, Stmt::Exclusive { .. }),
    }
}
