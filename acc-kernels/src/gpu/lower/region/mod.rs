//! Lowers a whole region: the grid is one team, whose blocks all run at once.
//!
//! Every thread runs the region's own statements, with equal registers, and the first one stores.
//! They share out the iterations of each parallel loop, and all get its reductions' totals. A grid
//! barrier stands only where [one thread could race with another](hazards). It also spreads the
//! news of a failed check, so that all stop after the same loop.

mod grid;
mod hazards;
mod lattice;

use super::faults::{self, can_fail, guard, pass_on};
use super::reductions::clear;
use super::{Observer, Pipeline, locals, teams};
use crate::facts::whole::Spanning;
use crate::gpu::analysis::{Forms, Registers, Spaces, used};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, Storage, truth};
use crate::gpu::optimise::{self, simplify};
use crate::gpu::schedule::Grid;
use crate::typed::{
    Block, BlockId, Intrinsic, LocalId, Reg, Space, Stmt, Value, contains, walk_mut,
};
use grid::Threads;
use hazards::{HazardFinder, Hazards};
use rustc_hash::{FxHashMap, FxHashSet};
use std::slice::from_ref;

/// A larger array that the region's own statements make is kept once, and not by each thread.
const MOST_COPIED_BYTES: u64 = 256;

/// Lowers a module in normal form that has no nest.
pub(crate) fn lower(module: Module, grid: &Grid, observe: Observer<'_>) -> Module {
    let mut passes = Pipeline { module, observe };
    let module = &mut passes.module;
    (module.threads, module.blocks) = (grid.threads, u64::from(grid.blocks).into());
    (module.is_small, module.is_cooperative) = (true, grid.blocks > 1);
    passes.run("calls", faults::check_calls);
    let private = passes.run("locals", |it| place_locals(it, grid));
    passes.run("span", |it| span(it, grid, private));
    passes.run("simplify", simplify);
    passes.run("sines", optimise::pair_sines);
    passes.run("prune", optimise::prune);
    passes.module
}

fn spanning(statement: &Stmt) -> Option<Spanning<'_>> {
    Spanning::of(statement, &[])
}

fn has_spanning(block: &[Stmt]) -> bool {
    contains(block, &|it| spanning(it).is_some())
}

/// Visits the code that every thread runs. A parallel loop is not looked into.
fn each_own<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for statement in block {
        visit(statement);
        if spanning(statement).is_none() {
            statement
                .blocks()
                .into_iter()
                .for_each(|it| each_own(it, visit));
        }
    }
}

/// Gives the locals of which each thread has its own.
fn place_locals(module: &mut Module, grid: &Grid) -> FxHashSet<Space> {
    let prologue = std::mem::take(&mut module.kernel.prologue);
    module.kernel.body.splice(..0, prologue);
    let (kernel, spaces) = (&module.kernel, Spaces::new(&module.kernel));
    let (mut own, mut shared) = (Vec::new(), FxHashSet::default());
    each_own(&kernel.body, &mut |statement| match *statement {
        Stmt::Allocate { local, .. } => own.push(local),
        Stmt::Store { address, .. } if spaces.only(address).is_none() => {
            shared.extend(spaces.of(address))
        }
        _ if spanning(statement).is_some() => {
            shared.extend(spaces.written(kernel, from_ref(statement)))
        }
        _ => {}
    });
    let mut private = FxHashSet::default();
    for (local, &bytes) in (0..).map(LocalId).zip(&grid.local_bytes) {
        let space = Space::Local(local);
        if own.contains(&local) && (bytes > MOST_COPIED_BYTES || shared.contains(&space)) {
            module.storage[local.index()] = Storage::Workspace;
            locals::relocate(module, space, 1, |b| b.workspace_array(bytes.into()));
        } else {
            module.storage[local.index()] = Storage::Thread(bytes);
            private.insert(space);
        }
    }
    locals::plain_updates(module);
    private
}

/// The registers that every thread needs. The others only lead to what the first thread stores.
fn needed_by_all(body: &Block, is_private: impl Fn(&Stmt) -> bool) -> Registers {
    let (mut needed, mut count) = (Registers::default(), usize::MAX);
    while std::mem::replace(&mut count, needed.len()) != needed.len() {
        each_own(body, &mut |statement| match statement {
            Stmt::Assign { to, .. } if !needed.contains(to) => {}
            Stmt::Store { .. } if !is_private(statement) => {}
            _ if spanning(statement).is_some() => {
                needed.extend(used(from_ref(statement)));
                needed.extend(statement.reductions().iter().flat_map(|it| it.partials()));
            }
            _ => needed.extend(statement.reads()),
        });
    }
    needed
}

fn span(module: &mut Module, grid: &Grid, private: FxHashSet<Space>) {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let is_private = |it: &Stmt| matches!(*it, Stmt::Store { address, .. } if spaces.of(address).iter().all(|it| private.contains(it)));
    let needed = needed_by_all(&module.kernel.body, is_private);
    let finder = HazardFinder {
        forms,
        spaces,
        private,
        needed,
    };
    for (buffer, passing) in (0..).zip(&mut module.passing) {
        passing.is_unaliased = !finder
            .spaces
            .is_written(Space::Buffer(crate::typed::BufferId(buffer)));
    }
    let prologue = std::mem::take(&mut module.kernel.prologue);
    module.rebuild(|b, body| {
        b.extend(prologue);
        let mut pass = Pass {
            threads: Threads::new(b, grid),
            finder,
            pending: Hazards::default(),
            leaving: FxHashMap::default(),
        };
        let body = pass.block(b, &body);
        guard(b, body, None);
        pass.threads.part(b);
        b.when(pass.threads.is_first, |b| {
            for (result, output) in (0..).zip(b.kernel.results.clone()) {
                b.perform(Intrinsic::Deliver { result }, vec![output.register.into()]);
            }
        });
    });
}

struct Pass {
    threads: Threads,
    finder: HazardFinder,
    /// The accesses since the last barrier.
    pending: Hazards,
    /// The same, where each block is left early.
    leaving: FxHashMap<BlockId, Hazards>,
}

impl Pass {
    fn block(&mut self, module: &mut Module, block: &[Stmt]) -> Block {
        module.build(|b| block.iter().for_each(|it| self.statement(b, it)))
    }

    /// Writes a barrier, if the `next` accesses could race with those since the last one.
    fn order(&mut self, b: &mut Builder<'_>, next: &Hazards) {
        if self.pending.race_with(next) {
            self.threads.meet(b, truth(false));
            self.pending = Hazards::default();
        }
        self.pending.include(next);
    }

    fn statement(&mut self, b: &mut Builder<'_>, statement: &Stmt) {
        if let Some(nest) = spanning(statement) {
            return self.parallel_loop(b, &nest);
        }
        // One barrier before code whose accesses agree saves all those inside it.
        let hazards = self.finder.of_own(b, statement);
        if !has_spanning(from_ref(statement)) && !hazards.race_with(&hazards) {
            self.order(b, &hazards);
        }
        let mut copy = statement.clone();
        match &mut copy {
            Stmt::Leave(id) => self
                .leaving
                .entry(*id)
                .or_default()
                .include(&std::mem::take(&mut self.pending)),
            Stmt::Block { id, body } => {
                *body = self.block(b, body);
                self.pending
                    .include(&self.leaving.remove(id).unwrap_or_default());
            }
            Stmt::If {
                then, otherwise, ..
            } => {
                let before = self.pending.clone();
                *then = self.block(b, then);
                let after = std::mem::replace(&mut self.pending, before);
                *otherwise = self.block(b, otherwise);
                self.pending.include(&after);
            }
            Stmt::Loop(body) | Stmt::For { body, .. } => *body = self.repeated(b, statement, body),
            _ if self.finder.is_for_first_thread(statement) => {
                return self.on_first_thread(b, copy);
            }
            _ => {}
        }
        b.push(copy);
    }

    /// The body of the sequential loop `whole`, right whatever the last trip has left pending.
    fn repeated(&mut self, module: &mut Module, whole: &Stmt, body: &Block) -> Block {
        loop {
            let mut start = self.pending.clone();
            let lowered = self.block(module, body);
            let end = std::mem::take(&mut self.pending).after_changes_in(whole);
            let is_settled = start.covers(&end);
            start.include(&end);
            self.pending = start;
            if is_settled {
                return lowered;
            }
        }
    }

    fn on_first_thread(&self, b: &mut Builder<'_>, statement: Stmt) {
        match b.block.last_mut() {
            Some(Stmt::If {
                condition, then, ..
            }) if *condition == self.threads.is_first => then.push(statement),
            _ => b.when(self.threads.is_first, |b| b.push(statement)),
        }
    }

    fn parallel_loop(&mut self, b: &mut Builder<'_>, nest: &Spanning<'_>) {
        let hazards = self.finder.of_loop(b, nest);
        self.order(b, &hazards);
        let (mut reductions, mut body) = (nest.parallel.reductions.clone(), nest.iteration());
        walk_mut(&mut body, &mut |statement| {
            if let Stmt::For { parallel, .. } = statement {
                *parallel = None;
            }
        });
        b.either(self.threads.is_first, |_| {}, |b| clear(b, &reductions));
        let dealt = b.build(|b| self.threads.deal(b, &nest.counters, body));
        let may_fail = can_fail(&dealt) || reductions.iter().any(|it| can_fail(&it.combine));
        let failed: Option<Reg> = may_fail.then(|| b.variable(truth(false), false));
        guard(b, dealt, failed);
        if !reductions.is_empty() {
            reductions.extend(failed.map(|it| teams::any_failed(b, it)));
            self.threads.reduce(b, &reductions, failed);
        } else if let Some(failed) = failed {
            let any = self.threads.meet(b, failed.into());
            b.assign(failed, Value::Copy(any));
        } else {
            return;
        }
        self.pending = Hazards::default();
        failed.into_iter().for_each(|it| pass_on(b, it));
    }
}
