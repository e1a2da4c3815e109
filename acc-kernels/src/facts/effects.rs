//! What a block of statements may change and read, whatever the values are.

use super::origins::{Origins, is_pointer};
use crate::dependence::AccessKind;
use crate::typed::{
    AtomicOp, Block, BlockId, Kernel, LocalId, Operand, Parallel, Reg, Space, Stmt, Value,
};
use rustc_hash::FxHashSet;

/// The blocks directly inside `statement`.
pub(crate) fn children(statement: &Stmt) -> Vec<&Block> {
    match statement {
        Stmt::If {
            then, otherwise, ..
        } => vec![then, otherwise],
        Stmt::Block { body, .. } | Stmt::Loop(body) | Stmt::Exclusive { body, .. } => vec![body],
        Stmt::For { body, parallel, .. } => {
            let reductions = parallel.iter().flat_map(|parallel| &parallel.reductions);
            let combines = reductions.map(|reduction| &reduction.combine);
            [body].into_iter().chain(combines).collect()
        }
        _ => Vec::new(),
    }
}

/// The outermost blocks of `kernel`.
pub(crate) fn roots(kernel: &Kernel) -> impl Iterator<Item = &Block> {
    let reductions = kernel
        .nest
        .iter()
        .flat_map(|nest| &nest.parallel.reductions);
    [&kernel.prologue, &kernel.body]
        .into_iter()
        .chain(reductions.map(|reduction| &reduction.combine))
        .chain(kernel.functions.iter().map(|function| &function.body))
}

/// Visits every statement of `block`, at any depth, before those inside it.
pub(crate) fn visit<'a>(block: &'a Block, visitor: &mut impl FnMut(&'a Stmt)) {
    for statement in block {
        visitor(statement);
        for child in children(statement) {
            visit(child, visitor);
        }
    }
}

/// The nest, and the parallel loops inside it.
pub(crate) fn parallel_loops(kernel: &Kernel) -> Vec<&Parallel> {
    let mut loops = Vec::from_iter(kernel.nest.iter().map(|nest| &nest.parallel));
    visit(&kernel.body, &mut |statement| {
        if let Stmt::For { parallel, .. } = statement {
            loops.extend(parallel);
        }
    });
    loops
}

/// What `value` is computed from.
pub(crate) fn operands(value: &Value) -> Vec<Operand> {
    match *value {
        Value::Address(_) => Vec::new(),
        Value::Copy(a) | Value::Unary(_, a) | Value::Cast(a) | Value::Bitcast(a) => vec![a],
        Value::Load(address) => vec![address],
        Value::Binary(_, a, b) | Value::Overflows(_, a, b) => vec![a, b],
        Value::Offset { base, index, .. } => vec![base, index],
        Value::Math(_, ref operands) => operands.clone(),
        Value::Select {
            condition,
            then,
            otherwise,
        } => vec![condition, then, otherwise],
    }
}

pub(crate) fn atomic_kind(op: AtomicOp) -> AccessKind {
    match op {
        AtomicOp::Read => AccessKind::AtomicRead,
        _ => AccessKind::AtomicWrite,
    }
}

/// The effects of a block, and of the functions that it calls.
#[derive(Default)]
pub(crate) struct Effects {
    /// Without those of the functions, which are their own.
    pub(crate) assigned: FxHashSet<Reg>,
    /// The registers that bear on what it computes.
    pub(crate) used: FxHashSet<Reg>,
    accesses: FxHashSet<(Space, AccessKind)>,
    /// The spaces whose address it takes.
    pub(crate) named: FxHashSet<Space>,
    pub(crate) allocated: FxHashSet<LocalId>,
    pub(crate) loads_pointers: bool,
    /// It may leave a block around it.
    pub(crate) escapes: bool,
    pub(crate) statements: u64,
    blocks: FxHashSet<BlockId>,
}

impl Effects {
    pub(crate) fn of(kernel: &Kernel, origins: &Origins, block: &Block) -> Self {
        let mut effects = Self::default();
        let mut callees = Vec::new();
        let (mut next, mut own) = (Some(block), None);
        for position in 0.. {
            let Some(block) = next else { break };
            visit(block, &mut |statement| {
                effects.add(kernel, origins, statement);
                if let Stmt::Call { function, .. } = statement
                    && !callees.contains(function)
                {
                    callees.push(*function);
                }
            });
            next = callees
                .get(position)
                .map(|callee| &kernel.functions[callee.index()].body);
            if next.is_some() && own.is_none() {
                own = Some((effects.assigned.clone(), effects.used.clone()));
            }
        }
        if let Some(own) = own {
            (effects.assigned, effects.used) = own;
        }
        effects
    }

    /// Whether `space` outlives the block.
    pub(crate) fn shares(&self, space: Space) -> bool {
        !matches!(space, Space::Local(local) if self.allocated.contains(&local))
    }

    /// The spaces that it reads or writes, some more than once.
    pub(crate) fn touched(&self) -> impl Iterator<Item = Space> {
        self.accesses.iter().map(|access| access.0)
    }

    /// The spaces that it writes, some more than once.
    pub(crate) fn written(&self) -> impl Iterator<Item = Space> {
        let writes = self.accesses.iter().filter(|access| access.1.writes());
        writes.map(|access| access.0)
    }

    /// The ways in which it uses `space`.
    pub(crate) fn uses_of(&self, space: Space) -> impl Iterator<Item = AccessKind> {
        let there = self.accesses.iter().filter(move |access| access.0 == space);
        there.map(|access| access.1)
    }

    fn accesses(&mut self, spaces: &[Space], kind: AccessKind) {
        self.accesses
            .extend(spaces.iter().map(|&space| (space, kind)));
    }

    fn uses(&mut self, operands: &[Operand]) {
        for operand in operands {
            if let Operand::Reg(register) = operand {
                self.used.insert(*register);
            }
        }
    }

    fn add(&mut self, kernel: &Kernel, origins: &Origins, statement: &Stmt) {
        self.statements += 1;
        match statement {
            Stmt::Assign { to, value } => {
                self.assigned.insert(*to);
                self.uses(&operands(value));
                match *value {
                    Value::Load(address) => {
                        self.accesses(origins.of(address), AccessKind::Read);
                        self.loads_pointers |= is_pointer(kernel, *to);
                    }
                    Value::Address(space) => drop(self.named.insert(space)),
                    _ => {}
                }
            }
            Stmt::Store { address, value } => {
                self.uses(&[*address, *value]);
                self.accesses(origins.of(*address), AccessKind::Write);
            }
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                ..
            } => {
                self.uses(&[*address, *operand]);
                self.assigned.extend(old);
                self.accesses(origins.of(*address), atomic_kind(*op));
            }
            Stmt::Allocate { local, .. } => drop(self.allocated.insert(*local)),
            Stmt::If { condition, .. } => self.uses(&[*condition]),
            Stmt::Block { id, .. } => drop(self.blocks.insert(*id)),
            Stmt::Leave(id) => self.escapes |= !self.blocks.contains(id),
            Stmt::For { counter, .. } => {
                self.uses(&[counter.trips]);
                self.assigned.insert(counter.register);
            }
            Stmt::Call { args, results, .. } | Stmt::Intrinsic { args, results, .. } => {
                self.uses(args);
                self.assigned.extend(results);
            }
            Stmt::Line(_) | Stmt::Check { .. } | Stmt::Loop(_) | Stmt::Exclusive { .. } => {}
        }
    }
}
