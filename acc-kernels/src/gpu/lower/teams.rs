//! Lets several lanes run one iteration of the nest.
//!
//! The lanes of a team all run the iteration's statements, with equal registers. Only the first one
//! stores, and a barrier stands wherever one lane could see another's access to common memory too
//! early or too late. They share out the iterations of inner parallel loops, and fold their partial
//! results so that all hold the total again. A lane that fails in such a loop still meets the others
//! after it, and then they all fail.

use super::distribute::Tile;
use super::faults::{can_fail, guard, pass_on};
use super::lanes::{Share, deal, one_by_one};
use super::reductions::{Folder, Group, Slots, clear};
use crate::gpu::WARP;
use crate::gpu::analysis::{AccessKind, Forms, MemoryOp, Poly, Site, Spaces, assigned};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, number, truth};
use crate::gpu::schedule::{Route, Schedule};
use crate::ir::Mode;
use crate::typed::{
    BinaryOp, Block, BlockId, BufferId, Counter, Operand, Parallel, Reduction, Reg, Scalar, Space,
    Stmt, Value, contains,
};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// Finds the buffers in which no thread touches what another writes.
pub(super) fn mark_unaliased(
    module: &mut Module,
    forms: &Forms,
    spaces: &Spaces,
    schedule: &Schedule,
    sites: &[Site],
) {
    let kernel = &module.kernel;
    let meets = |it: &Stmt| {
        matches!(
            it,
            Stmt::Atomic { .. } | Stmt::Exclusive { .. } | Stmt::Call { .. }
        )
    };
    let works_alone = !kernel.roots().any(|it| contains(it, &meets));
    let marks = (0..)
        .map(BufferId)
        .zip(&schedule.routes)
        .map(|(buffer, route)| {
            let space = Space::Buffer(buffer);
            let is_staged = sites
                .iter()
                .flat_map(|it| &it.streams)
                .any(|it| it.buffer == buffer);
            let is_own = schedule.team.lanes == 1
                || schedule.team.split.is_none() && is_dealt_alike(module, forms, spaces, space);
            !spaces.is_written(space)
                || works_alone && *route == Route::Direct && !is_staged && is_own
        });
    let marks: Vec<bool> = marks.collect();
    (module.passing.iter_mut().zip(marks)).for_each(|(it, mark)| it.is_unaliased = mark);
}

/// Whether only shared loops use `space`, and each gives every element to the same lane.
fn is_dealt_alike(module: &Module, forms: &Forms, spaces: &Spaces, space: Space) -> bool {
    let kernel = &module.kernel;
    let users = kernel
        .body
        .iter()
        .filter(|it| spaces.touched(kernel, from_ref(it)).contains(&space));
    let mut patterns = users.map(|statement| match statement {
        Stmt::For {
            counter,
            body,
            parallel: Some(parallel),
        } if !parallel.levels.worker => {
            let (first, step) =
                spaces.own_records((module, forms), (counter.register, body), space)?;
            Some((
                first.plus(-step, &Poly::from(counter.register)),
                step,
                counter.trips,
            ))
        }
        _ => None,
    });
    let first = patterns.next().flatten();
    let in_prologue = spaces.touched(kernel, &kernel.prologue).contains(&space);
    first.is_some() && !in_prologue && patterns.all(|it| it == first)
}

/// `common` are the locals that a team's lanes have in common.
pub(super) fn share(
    module: &mut Module,
    schedule: &Schedule,
    tile: &Tile,
    common: &FxHashSet<Space>,
) {
    let team = &schedule.team;
    if team.lanes == 1 {
        return;
    }
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let mut body = module.kernel.body.clone();
    share_fills((module, &forms, &spaces), common, &mut body);
    module.kernel.body = body;
    let mut common = common.clone();
    let buffers = (0..).map(BufferId).zip(&module.passing);
    common.extend(
        buffers
            .filter(|it| !it.1.is_unaliased)
            .map(|it| Space::Buffer(it.0)),
    );
    let mut pass = Teams {
        schedule,
        tile,
        spaces,
        common,
        lanes: Lanes {
            count: team.lanes,
            stride: if team.is_interleaved {
                schedule.teams()
            } else {
                1
            },
        },
        pending: Pending::Nothing,
        done: module.block_id(),
    };
    module.rebuild(|b, body| {
        let (id, body) = (pass.done, pass.block(b, body));
        b.push(Stmt::Block { id, body });
    });
}

/// Marks as shared the loops that only fill a common local, which one lane would take long over.
fn share_fills(
    known @ (module, forms, spaces): (&Module, &Forms, &Spaces),
    common: &FxHashSet<Space>,
    block: &mut Block,
) {
    for statement in block.iter_mut().filter(|it| !is_shared(it)) {
        let touched = spaces.touched(&module.kernel, from_ref(statement));
        let is_fill = |it: &Stmt| match it {
            Stmt::Assign {
                to,
                value: Value::Offset { .. },
            } => forms.is_stable(*to),
            _ => matches!(it, Stmt::Line(_) | Stmt::Store { .. }),
        };
        if let Stmt::For {
            counter,
            body,
            parallel,
        } = statement
            && body.iter().all(is_fill)
            && !touched.is_empty()
            && touched.iter().all(|&it| {
                common.contains(&it)
                    && spaces
                        .own_records((module, forms), (counter.register, body), it)
                        .is_some()
            })
        {
            *parallel = Some(Parallel {
                location: module.kernel.location,
                mode: Mode::Parallel,
                levels: Default::default(),
                reductions: Vec::new(),
                items: Vec::new(),
            });
        } else {
            (statement.blocks_mut().into_iter()).for_each(|it| share_fills(known, common, it));
        }
    }
}

/// The threads that run the current statement together: `count` of them, `stride` apart.
#[derive(Clone, Copy)]
struct Lanes {
    count: u32,
    stride: u32,
}

impl Lanes {
    /// The neighbouring threads that must meet for these to.
    fn span(self) -> u32 {
        self.count * self.stride
    }
}

/// Accesses to common memory since the last barrier, from the most harmless on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pending {
    Nothing,
    Reads,
    FirstLaneWrites,
    Anything,
}

impl Pending {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ if self == other => self,
            _ => Self::Anything,
        }
    }
}

struct Teams<'a> {
    schedule: &'a Schedule,
    tile: &'a Tile,
    spaces: Spaces,
    common: FxHashSet<Space>,
    lanes: Lanes,
    pending: Pending,
    /// What a block leaves that is not the last at a split loop.
    done: BlockId,
}

fn is_shared(statement: &Stmt) -> bool {
    matches!(
        statement,
        Stmt::For {
            parallel: Some(_),
            ..
        }
    )
}

impl Teams<'_> {
    fn is_common(&self, address: Operand) -> bool {
        self.spaces
            .of(address)
            .iter()
            .any(|it| self.common.contains(it))
    }

    /// What `block` may do to common memory.
    fn hazard(&self, module: &Module, block: &[Stmt]) -> Pending {
        let writes = match contains(block, &is_shared) {
            true => Pending::Anything,
            false => Pending::FirstLaneWrites,
        };
        let accesses = MemoryOp::all(&module.kernel, block).into_iter();
        let hazards = accesses
            .filter(|it| self.is_common(it.address))
            .map(|it| match it.kind {
                AccessKind::Load => Pending::Reads,
                _ => writes,
            });
        let calls = contains(block, &|it| matches!(it, Stmt::Call { .. }));
        hazards.fold(if calls { writes } else { Pending::Nothing }, Pending::and)
    }

    /// Writes a barrier, if the `next` accesses could race with those since the last one.
    fn order(&mut self, b: &mut Builder<'_>, next: Pending) {
        if next == Pending::Nothing {
            return;
        }
        if self.pending != Pending::Nothing && self.pending.and(next) == Pending::Anything {
            b.barrier(self.lanes.span());
        }
        self.pending = next;
    }

    fn block(&mut self, module: &mut Module, block: Block) -> Block {
        module.build(|b| block.into_iter().for_each(|it| self.statement(b, it)))
    }

    fn statement(&mut self, b: &mut Builder<'_>, mut statement: Stmt) {
        match statement {
            Stmt::For {
                counter,
                body,
                parallel: Some(parallel),
            } => return self.shared_loop(b, (counter, body), parallel),
            Stmt::Assign {
                value: Value::Load(address),
                ..
            } if self.is_common(address) => self.order(b, Pending::Reads),
            Stmt::Store { address, .. } if !self.is_common(address) => {}
            Stmt::Atomic { address, .. } | Stmt::Exclusive { address, .. }
                if !self.is_common(address) =>
            {
                return self.on_first_lane(b, statement);
            }
            Stmt::Store { .. }
            | Stmt::Atomic { .. }
            | Stmt::Exclusive { .. }
            | Stmt::Call { .. } => {
                self.order(b, Pending::FirstLaneWrites);
                return self.on_first_lane(b, statement);
            }
            // A team that fails in a short iteration must still help with the long ones.
            Stmt::If {
                condition, then, ..
            } if condition == self.tile.teams_alone.into() => {
                let short = self.block(b, then);
                return guard(b, short, None);
            }
            Stmt::If {
                condition, then, ..
            } if condition == self.tile.all_help.into() => {
                let all = Lanes {
                    count: b.threads,
                    stride: 1,
                };
                let teams = std::mem::replace(&mut self.lanes, all);
                let long = self.block(b, then);
                self.lanes = teams;
                return b.when(condition, |b| b.extend(long));
            }
            Stmt::If { .. } | Stmt::Block { .. } | Stmt::Loop(_) | Stmt::For { .. } => {
                // One barrier before code that only reads, or only fills, saves all those inside.
                let hazard = self.hazard(b, from_ref(&statement));
                if hazard != Pending::Anything {
                    self.order(b, hazard);
                }
                let (before, after) = (self.pending, self.pending.and(hazard));
                let repeats = matches!(statement, Stmt::Loop(_) | Stmt::For { .. });
                for inner in statement.blocks_mut() {
                    self.pending = if repeats { after } else { before };
                    *inner = self.block(b, std::mem::take(inner));
                }
                self.pending = after;
            }
            _ => {}
        }
        b.push(statement);
    }

    /// Runs `statement` on the first lane alone, and gives every lane its results.
    fn on_first_lane(&mut self, b: &mut Builder<'_>, statement: Stmt) {
        let mut results: Vec<Reg> = assigned(from_ref(&statement)).into_iter().collect();
        results.sort_unstable();
        let (thread, span) = (b.thread(), self.lanes.span());
        let lane = b.digit(thread, self.lanes.stride, self.lanes.count);
        let is_first = b.eq(lane, 0);
        b.when(is_first, |b| b.push(statement));
        for result in results {
            let value = if span <= WARP {
                let first = b.sub(thread, lane);
                b.shuffle(span, result, first)
            } else {
                let slot = b.exchange(16);
                b.barrier(span);
                b.when(is_first, |b| b.store(slot, result));
                b.barrier(span);
                b.load(b.ty(result), slot)
            };
            b.set(result, value);
        }
    }

    fn shared_loop(
        &mut self,
        b: &mut Builder<'_>,
        (counter, body): (Counter, Block),
        parallel: Parallel,
    ) {
        let (team, levels, mut reductions) =
            (&self.schedule.team, parallel.levels, parallel.reductions);
        let each = if levels.worker { team.worker_lanes } else { 1 };
        let group = Group {
            threads: self.lanes.span(),
            columns: self.lanes.stride * each,
        };
        let (thread, members) = (b.thread(), self.lanes.count / each);
        let (mut lane, mut lanes) = (b.digit(thread, group.columns, members), members);
        if levels.gang {
            (lane, lanes) = (
                b.mul_add(self.tile.part, members, lane),
                members * team.parts(),
            );
        }
        // Here every lane writes for itself.
        let hazard = match self.hazard(b, &body) {
            Pending::FirstLaneWrites => Pending::Anything,
            hazard => hazard,
        };
        self.order(b, hazard);
        let is_other = b.lt(0, lane);
        b.when(is_other, |b| clear(b, &reductions));
        let dealt = b.build(|b| match levels.worker {
            true => {
                let outer = (self.lanes, self.pending);
                (self.lanes, self.pending) = (
                    Lanes {
                        count: each,
                        stride: 1,
                    },
                    hazard,
                );
                let body = self.block(b, body);
                (self.lanes, self.pending) = outer;
                one_by_one(b, (lane, lanes), counter, body);
            }
            false => {
                let share = Share {
                    lane,
                    lanes,
                    run: team.run,
                    rounds: team.rounds,
                };
                deal(b, &self.spaces, share, (counter, body), &reductions);
            }
        });
        let may_fail = can_fail(&dealt) || reductions.iter().any(|it| can_fail(&it.combine));
        let failed = may_fail.then(|| b.variable(truth(false), false));
        guard(b, dealt, failed);
        reductions.extend(failed.map(|it| any_failed(b, it)));
        let folder = Folder {
            reductions: &reductions,
            failed,
        };
        folder.fold(b, group);
        if levels.gang {
            self.gather_parts(b, folder, group);
        }
        failed.into_iter().for_each(|it| pass_on(b, it));
    }

    /// Ends a split loop. A block that has failed still counts itself, or the ticket would not be
    /// back at zero for the next kernel.
    fn gather_parts(&mut self, b: &mut Builder<'_>, folder: Folder<'_>, group: Group) {
        let parts = self.schedule.team.parts();
        let pitch = u64::from(parts * group.columns);
        let bytes = pitch * folder.bytes(b);
        let array = b.workspace_array(self.tile.count.times(bytes));
        let slots = Slots {
            count: number(parts),
            own: self.tile.part.into(),
            ticket: self.tile.number.into(),
            first: b.offset(array, self.tile.number, bytes),
            pitch: number(pitch),
        };
        folder.gather(b, group, &slots, self.done);
        self.pending = Pending::Nothing;
    }
}

/// The reduction that tells every lane whether any has failed.
pub(super) fn any_failed(b: &mut Builder<'_>, failed: Reg) -> Reduction {
    let incoming = b.register(Scalar::Bool);
    let value = Value::Binary(BinaryOp::BitOr, failed.into(), incoming.into());
    Reduction {
        name: String::new(),
        accumulators: vec![failed],
        identity: vec![truth(false)],
        incoming: vec![incoming],
        combine: vec![Stmt::Assign { to: failed, value }],
        ordered: false,
        is_own: false,
    }
}
