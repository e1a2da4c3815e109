//! Deals the nest out: tiles to blocks, and the places of a tile to threads.
//!
//! A thread's copies run [jammed](super::jam) where all of them exist and lie in the interior, so
//! that code has no guards and no clamps. Elsewhere they run one by one. Where threads must meet,
//! a place beyond the edge runs a masked duplicate of the last iteration instead.

mod dealer;

use super::faults::guard;
use super::jam::Parts;
use crate::gpu::WARP;
use crate::gpu::analysis::{MemoryOp, Site, Spaces};
use crate::gpu::builder::Builder;
use crate::gpu::formula::{Formula, Operation};
use crate::gpu::module::{Input, Module, constant, truth};
use crate::gpu::optimise::{Speculation, simplify};
use crate::gpu::schedule::{Axis, Schedule};
use crate::typed::{Operand, Reg, Scalar, Space, Stmt, contains};
use dealer::Dealer;

/// CUDA's limit on a grid's first dimension.
const MOST_BLOCKS: u64 = i32::MAX as u64;

/// The significant bits of a grid that is rounded up.
const GRID_BITS: u64 = 4;

/// The registers that tell an iteration where it is. Earlier passes use them, and
/// [`distribute`](Self::distribute) sets them.
pub(super) struct Tile {
    pub(super) sides: Vec<Side>,
    /// The iteration is no duplicate.
    pub(super) is_real: Reg,
    /// The number of the tile, and of the block among those that share it.
    pub(super) number: Reg,
    pub(super) part: Reg,
    /// The conditions of the branch in which teams run their short iterations, and of that in which
    /// the whole block runs their long ones.
    pub(super) teams_alone: Reg,
    pub(super) all_help: Reg,
    pub(super) count: Formula,
    /// A block may take several tiles.
    strides: bool,
    /// A warp's threads may drift apart in a tile, and would then run the next ones apart too. So
    /// they meet after each, which lies in a branch on `in_tile`.
    regroups: bool,
    in_tile: Reg,
}

/// The same, along one axis.
pub(super) struct Side {
    pub(super) axis: Axis,
    /// The iterations along the axis.
    pub(super) length: Operand,
    /// The tile's first place.
    pub(super) origin: Reg,
    /// The team's number within the tile, and the copy's within the team.
    pub(super) team: Reg,
    pub(super) copy: Reg,
    tiles: Formula,
}

/// What is left to do about the edges, once the interior has been simplified.
pub(super) struct Edges {
    speculation: Speculation,
    /// The condition of the branch that runs them.
    cold: Option<Reg>,
}

impl Tile {
    /// Also sets the size of the grid.
    pub(super) fn new(module: &mut Module, schedule: &Schedule) -> Self {
        (module.threads, module.is_small) = (schedule.threads(), schedule.is_small);
        module.resident_blocks = schedule.resident_blocks;
        let first = module.notes.len() as u32;
        let small = schedule.is_small;
        let sides = schedule.axes.iter().map(|axis| {
            let length = Formula::product(axis.loops.iter().map(|&it| module.trips(it)));
            Side {
                axis: axis.clone(),
                tiles: length
                    .plus(u64::from(axis.skew))
                    .div_ceil(u64::from(axis.extent())),
                length: module.setting(&length, small),
                origin: module.index(small),
                team: module.index(true),
                copy: module.index(true),
            }
        });
        let sides: Vec<Side> = sides.collect();
        let count = Formula::product(sides.iter().map(|it| it.tiles.clone()));
        let mut most = schedule
            .most_blocks
            .or((!small).then_some(MOST_BLOCKS))
            .map(Formula::from);
        if schedule.has_gangs {
            most = Some(
                most.unwrap_or(MOST_BLOCKS.into())
                    .with(Operation::Min, Formula::Gangs),
            );
        }
        // A thread's next tile must lie in later rows, so that a reduction sees iterations in order.
        if sides.len() > 1 && sides[1].axis.copies() > 1 && !module.kernel.reductions().is_empty() {
            most = most.map(|it| it.with(Operation::Max, sides[0].tiles.clone()));
        }
        let blocks = most
            .clone()
            .map_or(count.clone(), |it| count.with(Operation::Min, it));
        module.blocks = blocks.times(u64::from(schedule.team.parts()));
        let is_guarded = !schedule.duplicates()
            && !schedule.has_records()
            && sides.last().is_some_and(|it| !it.is_whole());
        if schedule.rounds_grid && is_guarded && most.is_none() && schedule.team.split.is_none() {
            module.blocks = blocks.with(Operation::RoundUp, GRID_BITS);
        }
        let may_drift = |it: &Stmt| {
            matches!(
                it,
                Stmt::Atomic { .. } | Stmt::Exclusive { .. } | Stmt::Loop(_) | Stmt::For { .. }
            )
        };
        let tile = Self {
            regroups: contains(&module.kernel.body, &may_drift),
            in_tile: module.register(Scalar::Bool),
            sides,
            is_real: module.register(Scalar::Bool),
            number: module.index(small),
            part: module.index(true),
            teams_alone: module.register(Scalar::Bool),
            all_help: module.register(Scalar::Bool),
            strides: most.is_some() && (blocks.number().is_none() || blocks != count),
            count,
        };
        module.promised = (first..module.notes.len() as u32).map(Reg).collect();
        tile
    }

    /// Keeps a duplicate from having effects. Staged stores see to that themselves.
    pub(super) fn mask(&self, module: &mut Module, spaces: &Spaces, sites: &[Site]) {
        let reductions = module.kernel.reductions().iter();
        let accumulators: Vec<Reg> = reductions.flat_map(|it| it.partials()).collect();
        let is_staged = |access| sites.iter().any(|it| it.position(access).is_some());
        let body = std::mem::take(&mut module.kernel.body);
        module.kernel.body = module.rewrite(body, &mut |b, statement| {
            let has_effect = match (&statement, MemoryOp::of(&b.kernel, &statement)) {
                (Stmt::Assign { to, .. }, _) => accumulators.contains(to),
                (_, Some(access)) => {
                    matches!(spaces.of(access.address)[0], Space::Buffer(_)) && !is_staged(access)
                }
                _ => false,
            };
            match has_effect {
                true => b.when(self.is_real, |b| b.push(statement)),
                false => b.push(statement),
            }
        });
    }

    pub(super) fn distribute(&self, module: &mut Module, schedule: &Schedule) -> Edges {
        let spaces = Spaces::new(&module.kernel);
        let reductions = module.kernel.reductions().iter();
        let accumulators = reductions.flat_map(|it| it.partials()).collect();
        let parts = (schedule.copies() > 1).then(|| {
            Parts::new((module, &spaces), &module.kernel.body, accumulators, |_| {
                true
            })
        });
        let mut edges = Edges {
            speculation: Speculation::default(),
            cold: None,
        };
        module.rebuild(|b, body| {
            let (block, count) = (
                b.input(Input::Block).into(),
                b.setting(&self.count, schedule.is_small),
            );
            let mut one_tile = |b: &mut Builder<'_>, number: Operand| {
                b.set(self.number, number);
                let dealer = Dealer::new(b, self, schedule, number);
                match &parts {
                    _ if schedule.duplicates() || schedule.has_records() => {
                        dealer.everyone(b, &body, parts.as_ref())
                    }
                    Some(parts) => edges = dealer.jammed(b, &body, parts),
                    None => dealer.single(b, &body),
                }
            };
            if self.strides {
                let blocks = b.input(Input::Blocks);
                b.stride((block, count, blocks), |b, number| {
                    if !self.regroups {
                        return one_tile(b, number);
                    }
                    b.set(self.in_tile, truth(true));
                    b.when(self.in_tile, |b| one_tile(b, number));
                    b.barrier(b.threads.min(WARP));
                });
            } else if schedule.team.split.is_some() {
                // Blocks that start together take the same part, and so find its data in the cache.
                let (part, number) = b.divide(block, &self.count);
                b.set(self.part, part);
                one_tile(b, number);
            } else {
                one_tile(b, block);
            }
        });
        // The passes that follow find these by name.
        for register in [self.number, self.part] {
            module.note(register).is_opaque = schedule.team.split.is_some();
        }
        for register in [self.teams_alone, self.all_help] {
            module.note(register).is_opaque = schedule.team.longest.is_some();
        }
        module.note(self.in_tile).is_opaque = self.strides && self.regroups;
        module
            .kernel
            .nest
            .iter_mut()
            .for_each(|it| it.loops.clear());
        edges
    }

    /// Lets a thread that fails in a tile still meet its warp after it.
    pub(super) fn guard(&self, module: &mut Module) {
        module.rewrite_all(&mut |b, statement| match statement {
            Stmt::If {
                condition, then, ..
            } if condition == self.in_tile.into() => guard(b, then, None),
            other => b.push(other),
        });
    }
}

impl Side {
    /// Whether the tiles are known to end where the iterations do.
    fn is_whole(&self) -> bool {
        let extent = u128::from(self.axis.extent());
        self.axis.skew == 0
            && (extent == 1 || self.length.bits().is_some_and(|it| it % extent == 0))
    }

    fn usual_length(&self, module: &Module) -> u64 {
        let trips = self
            .axis
            .loops
            .iter()
            .map(|&it| module.usual(module.loops()[it].trips));
        trips.fold(1, |all: u64, one| all.saturating_mul(one.unwrap_or(1)))
    }

    /// The run that holds a copy of the team whose first run is `first`, and the place within it.
    fn run(&self, b: &mut Builder<'_>, first: Operand, copy: Operand) -> (Operand, Operand) {
        let round = b.div(copy, self.axis.run);
        (
            b.mul_add(round, self.axis.teams, first),
            b.rem(copy, self.axis.run),
        )
    }

    /// `place`, or the last iteration's if that comes before.
    pub(super) fn within(&self, b: &mut Builder<'_>, place: Operand) -> Operand {
        if self.is_whole() {
            return place;
        }
        let last = b.sub(self.length, 1);
        b.min(place, last)
    }

    /// The place of a copy or of what it duplicates, and whether that is its own. Whole runs are
    /// moved where they can be, so that their accesses stay wide.
    fn clamped(&self, b: &mut Builder<'_>, first: Operand, copy: Operand) -> (Operand, Operand) {
        let (run, within) = self.run(b, first, copy);
        let place = b.mul_add(run, self.axis.run, within);
        if self.is_whole() {
            (place, truth(true))
        } else if self
            .length
            .bits()
            .is_some_and(|it| it % u128::from(self.axis.run) == 0)
        {
            let runs = b.div(self.length, self.axis.run);
            let last = b.sub(runs, 1);
            let clamped = b.min(run, last);
            (b.mul_add(clamped, self.axis.run, within), b.lt(run, runs))
        } else {
            (self.within(b, place), b.lt(place, self.length))
        }
    }
}

impl Edges {
    /// Simplifies the interior as if it were far from every edge, and leaves to the edges' code the
    /// threads for which that is not so. Gives the condition of that code.
    pub(super) fn peel(mut self, module: &mut Module) -> Option<Reg> {
        self.speculation.apply(module);
        let body = std::mem::take(&mut module.kernel.body);
        module.kernel.body = module.rewrite(body, &mut |b, statement| match statement {
            Stmt::Assign { to, value } if Some(to) == self.speculation.branch => {
                let mut conditions = vec![b.value(Scalar::Bool, value)];
                for assumed in &self.speculation.assumed {
                    let sum = b.poly(assumed);
                    conditions.push(b.le(constant(Scalar::I64, 0), sum));
                }
                for (avoided, (low, high)) in &self.speculation.avoided {
                    let sum = b.poly(avoided);
                    let [low, high] = [low, high].map(|&it| constant(Scalar::I64, it));
                    let sides = [b.lt(sum, low), b.lt(high, sum)];
                    conditions.push(b.or(sides[0], sides[1]));
                }
                let all = b.all(conditions);
                b.set(to, all);
            }
            other => b.push(other),
        });
        simplify(module);
        self.cold
    }
}
