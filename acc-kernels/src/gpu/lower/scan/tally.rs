//! Finds what an iteration adds to a scan, before the running value is known.
//!
//! The body becomes a head that does not need the running value, a *tally*, and the rest. The tally
//! is a slice of the rest with no effect, run on accumulators of its own from their identities. Value
//! numbering later lets the rest reuse what it has computed.

use crate::gpu::analysis::{AccessKind, Forms, MemoryOp, Registers, Spaces, assigned};
use crate::gpu::lower::jam::Parts;
use crate::gpu::module::Module;
use crate::typed::{
    Block, BlockId, Intrinsic, Kernel, Operand, Reduction, Reg, Space, Stmt, UnaryOp, Value,
    contains, walk, walk_mut,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::slice::from_ref;

/// Each register that gets a running value, and its accumulator.
fn prefixes(body: &[Stmt]) -> Vec<(Reg, Reg)> {
    let mut found = Vec::new();
    walk(body, &mut |statement| {
        if let Stmt::Assign {
            to,
            value: Value::Unary(UnaryOp::Prefix, Operand::Reg(from)),
        } = *statement
        {
            found.push((to, from));
        }
    });
    found
}

/// Why a GPU cannot scan `kernel`, as a clause for the user.
pub fn obstacle(kernel: &Kernel) -> Option<String> {
    let scans = !prefixes(&kernel.body).is_empty();
    scans.then(|| insert(&mut Module::new(kernel.clone(), Vec::new())).err())?
}

/// Puts the tally in the body, and after it an [`Intrinsic::Tally`] of the reductions that are read.
/// Those come first among the nest's.
pub(in crate::gpu::lower) fn insert(module: &mut Module) -> Result<(), String> {
    let prefixes = prefixes(&module.kernel.body);
    let is_read = |it: &Reduction| {
        prefixes
            .iter()
            .any(|(_, from)| it.accumulators.contains(from))
    };
    (module.kernel.nest.iter_mut())
        .for_each(|it| it.parallel.reductions.sort_by_key(|it| !is_read(it)));
    let reductions = module.kernel.reductions().to_vec();
    let read = &reductions[..reductions.partition_point(is_read)];
    let spaces = Spaces::new(&module.kernel);
    let carried = reductions.iter().flat_map(Reduction::partials).collect();
    let Parts { head, tail, .. } =
        Parts::new((module, &spaces), &module.kernel.body, carried, |_| true);

    let accumulators = read.iter().flat_map(|it| it.accumulators.iter().copied());
    // The other accumulators have no value yet either.
    let unread = reductions[read.len()..]
        .iter()
        .flat_map(Reduction::partials);
    let running = prefixes.iter().map(|it| it.0).chain(unread).collect();
    let mut tally = slice(
        module,
        &spaces,
        &tail,
        accumulators.clone().collect(),
        running,
    )
    .map_err(|why| {
        let names: Vec<_> = read.iter().map(|it| format!("`{}`", it.name)).collect();
        format!("what is combined into {} {why}", names.join(" or "))
    })?;

    let mut own = Vec::from_iter(assigned(&tally).into_iter().chain(accumulators.clone()));
    own.sort_unstable();
    own.dedup();
    let names: FxHashMap<Reg, Reg> = own.iter().map(|&it| (it, module.like(it))).collect();
    let renamed = |register: Reg| names.get(&register).copied().unwrap_or(register);
    walk_mut(&mut tally, &mut |statement| {
        for operand in statement.operands_mut() {
            *operand = operand.register().map_or(*operand, |it| renamed(it).into());
        }
        statement
            .targets_mut()
            .iter_mut()
            .for_each(|it| *it = renamed(*it));
    });
    let set_in_head = assigned(&head);
    module.kernel.body = module.build(|b| {
        b.extend(head);
        (own.iter().filter(|it| set_in_head.contains(it))).for_each(|&it| b.set(renamed(it), it));
        let identities = read.iter().flat_map(|it| &it.identity);
        (accumulators.clone().zip(identities))
            .for_each(|(it, &identity)| b.set(renamed(it), identity));
        b.extend(tally);
        let op = Intrinsic::Tally {
            reductions: read.len() as u32,
        };
        b.perform(op, accumulators.map(|it| renamed(it).into()).collect());
        b.extend(tail);
    });
    Ok(())
}

/// The statements of `tail` that decide what becomes of `accumulators`.
fn slice(
    module: &Module,
    spaces: &Spaces,
    tail: &Block,
    accumulators: Registers,
    running: Registers,
) -> Result<Block, String> {
    let mut slicer = Slicer {
        module,
        spaces,
        forms: Forms::new(module),
        needed: accumulators,
        derived: running.clone(),
        own: FxHashSet::default(),
        loads: Vec::new(),
        kept: 0,
        block_ends: FxHashMap::default(),
    };
    let mut known = 0;
    while std::mem::replace(&mut known, slicer.derived.len()) < slicer.derived.len() {
        walk(tail, &mut |statement| match *statement {
            Stmt::Allocate { local, .. } => _ = slicer.own.insert(Space::Local(local)),
            _ if slicer.is_derived(statement) && statement.blocks().is_empty() => {
                slicer.derived.extend(statement.writes())
            }
            _ => {}
        });
    }
    let tally = slicer.cut(tail, false)?;
    match slicer.needed.is_disjoint(&running) {
        true => Ok(tally),
        false => Err("depends on a running value".to_owned()),
    }
}

/// Walks backwards.
struct Slicer<'a> {
    module: &'a Module,
    spaces: &'a Spaces,
    forms: Forms,
    needed: Registers,
    /// What is computed from a running value.
    derived: Registers,
    /// The locals that the tail makes, and so a tally can make too.
    own: FxHashSet<Space>,
    /// The later loads that are needed. A callee's have no access.
    loads: Vec<(Space, Option<MemoryOp>)>,
    /// How many later statements are kept.
    kept: usize,
    /// That count at the end of each block.
    block_ends: FxHashMap<BlockId, usize>,
}

impl Slicer<'_> {
    fn is_derived(&self, statement: &Stmt) -> bool {
        statement.reads().any(|it| self.derived.contains(&it))
    }

    /// `is_decided` says that a running value decides whether `block` runs.
    fn cut(&mut self, block: &Block, is_decided: bool) -> Result<Block, String> {
        let mut kept = Block::new();
        for statement in block.iter().rev() {
            if matches!(statement, Stmt::Line(_)) {
                kept.push(statement.clone());
            } else if let Some(own) = self.statement(statement, is_decided)? {
                self.needed.extend(own.reads());
                self.kept += 1;
                kept.push(own);
            }
        }
        kept.reverse();
        Ok(kept)
    }

    fn statement(&mut self, statement: &Stmt, is_decided: bool) -> Result<Option<Stmt>, String> {
        let is_decided = is_decided || self.is_derived(statement);
        let mut own = statement.clone();
        let keeps = match &mut own {
            Stmt::If {
                then, otherwise, ..
            } => {
                let later = self.kept;
                *then = self.cut(then, is_decided)?;
                let in_then = std::mem::replace(&mut self.kept, later) - later;
                *otherwise = self.cut(otherwise, is_decided)?;
                self.kept += in_then;
                self.kept > later
            }
            Stmt::Block { id, body } => {
                self.block_ends.insert(*id, self.kept);
                *body = self.cut(body, is_decided)?;
                self.kept > self.block_ends[id]
            }
            Stmt::For { body, parallel, .. } => {
                *parallel = None;
                self.repeat(body, is_decided)?
            }
            Stmt::Loop(body) | Stmt::Exclusive { body, .. } => self.repeat(body, is_decided)?,
            Stmt::Leave(id) => self.kept > self.block_ends[id],
            // It may guard a load that is needed.
            Stmt::Check { .. } => self.kept > 0 && !is_decided,
            _ => self.simple(statement)?,
        };
        Ok(keeps.then_some(own))
    }

    /// Cuts the body of a loop, which comes after itself.
    fn repeat(&mut self, body: &mut Block, is_decided: bool) -> Result<bool, String> {
        let later = self.kept;
        loop {
            let before = (self.needed.len(), self.loads.len(), self.kept > later);
            let cut = self.cut(body, is_decided)?;
            if before == (self.needed.len(), self.loads.len(), self.kept > later) {
                *body = cut;
                return Ok(contains(body, &|it| !matches!(it, Stmt::Line(_))));
            }
        }
    }

    /// Whether a statement with no block in it is needed.
    fn simple(&mut self, statement: &Stmt) -> Result<bool, String> {
        let (kernel, access) = (
            &self.module.kernel,
            MemoryOp::of(&self.module.kernel, statement),
        );
        let written = self.spaces.written(kernel, from_ref(statement));
        let mut later = self.loads.iter();
        let feeds =
            later.any(|&(space, load)| written.contains(&space) && !self.are_apart(access, load));
        if !feeds && !statement.writes().iter().any(|it| self.needed.contains(it)) {
            return Ok(false);
        }
        if let Some(&space) = written.difference(&self.own).next() {
            return Err(format!(
                "depends on what the iteration does to {} once it has used a running value: compute that first",
                kernel.name_of(space)
            ));
        }
        if access.is_none_or(|it| it.kind != AccessKind::Store) {
            for space in self.spaces.touched(kernel, from_ref(statement)) {
                let address = |it: Option<MemoryOp>| it.map(|it| it.address);
                if !self
                    .loads
                    .iter()
                    .any(|it| it.0 == space && address(it.1) == address(access))
                {
                    self.loads.push((space, access));
                }
            }
        }
        Ok(true)
    }

    /// Whether two accesses are to different fields of an array's records.
    fn are_apart(&self, one: Option<MemoryOp>, other: Option<MemoryOp>) -> bool {
        let field =
            |access: Option<MemoryOp>| Some((self.forms.offset(access?.address)?, access?.size()));
        let (Some((one, one_size)), Some((other, other_size))) = (field(one), field(other)) else {
            return false;
        };
        let steps = one.terms.iter().chain(&other.terms);
        let record = steps.fold(0, |all, (_, step)| gcd(all, step.abs()));
        let distance = other
            .constant
            .wrapping_sub(one.constant)
            .checked_rem_euclid(record);
        distance.is_some_and(|it| it >= one_size && it + other_size <= record)
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
