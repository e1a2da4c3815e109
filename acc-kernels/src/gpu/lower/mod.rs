//! Turns a kernel and a variant into the program of one thread.
//!
//! Each pass takes a [`Module`] to a `Module`, and they compose: `stage` knows nothing of the
//! copies that `distribute` makes of its code, and `teams` nothing of either.

mod atomics;
mod batch;
mod distribute;
mod faults;
mod jam;
mod lanes;
mod locals;
mod merge;
mod partials;
mod records;
mod reductions;
mod region;
mod scan;
mod stage;
mod teams;

use super::analysis::{Forms, Spaces};
use super::module::{Input, Module, Passing, Storage};
use super::optimise::{self, simplify};
use super::schedule::{Assumptions, Schedule, Team};
use crate::typed::{Constant, Kernel, Operand, Rounding, Stmt, Value, contains, walk_mut};
use distribute::Tile;

pub(crate) use records::record_part;
pub(crate) use reductions::GROUP;
pub use scan::obstacle as scan_obstacle;
pub(crate) use stage::shared_bytes as staged_bytes;

/// Sees the module after each pass, with the pass's name.
pub type Observer<'a> = &'a mut dyn FnMut(&str, &Module);

/// Runs passes, and verifies the IR after each in a build with debug assertions.
struct Pipeline<'a> {
    module: Module,
    observe: Observer<'a>,
}

impl Pipeline<'_> {
    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Module) -> T) -> T {
        let result = pass(&mut self.module);
        if cfg!(debug_assertions)
            && let Err(rule) = self.module.verify()
        {
            panic!(
                "acc: a bug in the pass `{name}`: {rule}\n{}",
                self.module.kernel
            );
        }
        (self.observe)(name, &self.module);
        result
    }

    /// Tidies the program of a thread.
    fn finish(mut self) -> Module {
        self.run("simplify", simplify);
        self.run("sines", optimise::pair_sines);
        self.run("roots", optimise::group_roots);
        self.run("widen", optimise::widen);
        self.run("prune", optimise::prune);
        self.module
    }

    /// Runs a pass that says whether it has done anything, and tidies up if so.
    fn attempt(&mut self, name: &str, pass: impl FnOnce(&mut Module) -> bool) -> bool {
        let has_changed = self.run(name, pass);
        if has_changed {
            self.run("simplify", simplify);
        }
        has_changed
    }
}

/// The form that schedules are chosen for: specialised, simplified, and with the largest nest.
/// `usual` gives what a register was at the launch that is planned for.
pub(crate) fn normalise(
    kernel: &Kernel,
    assumptions: &Assumptions,
    usual: impl Fn(usize) -> Option<(i64, i64)>,
    observe: Observer<'_>,
) -> Module {
    let passing = assumptions.buffers.iter().map(|&arrival| Passing {
        arrival,
        is_unaliased: false,
    });
    let mut module = Module::new(kernel.clone(), passing.collect());
    for (index, note) in module.notes.iter_mut().enumerate() {
        (note.is_narrow, note.usual) = (assumptions.narrow[index], usual(index));
    }
    let mut passes = Pipeline { module, observe };
    if kernel.is_ordered() {
        let tallied = passes.run("tally", scan::insert_tally);
        tallied.expect("a kernel with an obstacle is not planned");
    }
    passes.run("specialise", |it| specialise(it, assumptions));
    passes.run("structure", optimise::structure);
    passes.run("simplify", simplify);
    if assumptions.rounding == Rounding::Approximate {
        passes.run("approximate", optimise::approximate);
        passes.run("simplify", simplify);
    }
    if assumptions.rounding.fuses() {
        passes.run("contract", optimise::contract);
    }
    while passes.attempt("unroll", optimise::unroll_constant) {}
    passes.run("unread", optimise::drop_unread_locals);
    while assumptions.may_reshape
        && (passes.attempt("delinearise", optimise::delinearise)
            || passes.attempt("collapse", optimise::collapse))
    {}
    passes.module
}

fn specialise(module: &mut Module, assumptions: &Assumptions) {
    let kernel = &mut module.kernel;
    let mut bindings = Vec::new();
    for (param, bits) in kernel.params.iter().zip(&assumptions.constants) {
        let (Some(bits), to) = (*bits, param.register) else {
            continue;
        };
        let ty = kernel.registers[to.index()].ty;
        let constant = Operand::Constant(Constant { ty, bits });
        let loops = kernel.nest.iter_mut().flat_map(|it| &mut it.loops);
        (loops.filter(|it| it.trips == to.into())).for_each(|it| it.trips = constant);
        let value = Value::Copy(constant);
        bindings.push(Stmt::Assign { to, value });
    }
    kernel.prologue.splice(..0, bindings);
    for (storage, &is_small) in module.storage.iter_mut().zip(&assumptions.small_locals) {
        *storage = Storage::Thread(if is_small { 0 } else { u64::MAX });
    }
    module.rewrite_all(&mut |b, mut statement| {
        match &mut statement {
            Stmt::Check { fault, .. } if assumptions.proven[fault.index()] => return,
            Stmt::For { parallel, .. } => {
                parallel.take_if(|it| assumptions.in_order.contains(&it.location));
            }
            _ => {}
        }
        b.push(statement);
    });
}

/// Leaves only the loops that `team` shares parallel. Their levels then tell what they are: `gang`
/// is split among blocks, and `worker` holds other shared loops.
pub(crate) fn settle_loops(module: Module, team: &Team, observe: Observer<'_>) -> Module {
    let mut passes = Pipeline { module, observe };
    passes.run("settle", |module| {
        let is_shared = |it: &Stmt| matches!(it, Stmt::For { counter, .. } if team.loops.contains(&counter.register));
        for root in module.kernel.roots_mut() {
            walk_mut(root, &mut |statement| {
                let keeps = is_shared(statement);
                if let Stmt::For { counter, body, parallel } = statement {
                    *parallel = parallel.take().filter(|_| keeps);
                    if let Some(parallel) = parallel {
                        parallel.levels.gang = team.split.is_some_and(|it| it.0 == counter.register);
                        parallel.levels.worker = contains(body, &is_shared);
                    }
                }
            });
        }
    });
    while passes.attempt("unroll", optimise::unroll_constant) {}
    passes.run("promote", optimise::promote);
    passes.run("fills", optimise::drop_dead_fills);
    passes.run("simplify", simplify);
    passes.module
}

/// Lowers a module in normal form.
pub(crate) fn lower(normal: Module, schedule: &Schedule, observe: Observer<'_>) -> Module {
    if let Some(grid) = &schedule.grid {
        return region::lower(normal, grid, observe);
    }
    let module = settle_loops(normal, &schedule.team, observe);
    let (forms, spaces) = (Forms::new(&module), Spaces::new(&module.kernel));
    let sites = stage::sites(&module, &forms, &spaces, schedule);
    let mut passes = Pipeline { module, observe };
    teams::mark_unaliased(&mut passes.module, &forms, &spaces, schedule, &sites);
    if passes.module.kernel.is_ordered() {
        scan::size_grid(&mut passes.module, schedule);
        passes.run("calls", faults::check_calls);
        passes.run("locals", |it| locals::place(it, schedule));
        passes.run("scan", |it| scan::lower(it, schedule));
        return passes.finish();
    }
    let tile = Tile::new(&mut passes.module, schedule);
    passes.run("calls", faults::check_calls);
    if schedule.duplicates() {
        passes.run("mask", |it| tile.mask(it, &spaces, &sites));
    }
    passes.run("stage", |it| stage::stage(it, schedule, &tile, &sites));
    passes.run("records", |it| records::stage(it, schedule, &tile));
    let common = passes.run("locals", |it| locals::place(it, schedule));
    let partials = passes.run("privatise", |it| partials::privatise(it, schedule));
    if schedule.merges_atomics {
        passes.run("expose", merge::expose_claims);
    }
    let edges = passes.run("distribute", |it| tile.distribute(it, schedule));
    let cold = passes.run("peel", |it| edges.peel(it));
    if schedule.batch > 1 {
        passes.attempt("batch", |it| batch::batch(it, schedule.batch, cold));
    }
    if schedule.merges_atomics {
        passes.attempt("merge", |it| merge::merge(it, cold));
    }
    passes.run("teams", |it| teams::share(it, schedule, &tile, &common));
    passes.run("guard", |it| tile.guard(it));
    passes.run("assemble", |it| assemble(it, schedule, &partials));
    passes.finish()
}

/// Puts the prologue, the tiles and the nest's reductions together, and lowers the last checks.
fn assemble(module: &mut Module, schedule: &Schedule, partials: &[partials::Private]) {
    let prologue = std::mem::take(&mut module.kernel.prologue);
    let reductions = module
        .kernel
        .nest
        .take()
        .map_or(Vec::new(), |it| it.parallel.reductions);
    module.rebuild(|b, body| {
        let all = b.build(|b| {
            b.extend(prologue);
            partials::clear(b, partials);
            let (thread, block) = (b.thread(), b.input(Input::Block));
            let others = [b.le(schedule.team.lanes, thread), b.lt(0, block)];
            let is_other = b.or(others[0], others[1]);
            b.when(is_other, |b| reductions::clear(b, &reductions));
            faults::guard(b, body, None);
            partials::flush(b, partials);
            reductions::deliver(b, schedule.team.lanes, &reductions);
        });
        faults::guard(b, all, None);
    });
}
