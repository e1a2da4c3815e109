//! Deals the nest out: tiles to blocks, and the places of a tile to threads.
//!
//! A thread's copies run [jammed](super::jam) where all of them exist and lie in the interior, so
//! that code has no guards and no clamps. Elsewhere they run one by one. Where threads must meet,
//! a place beyond the edge runs a masked duplicate of the last iteration instead.

use super::faults::can_fail;
use super::jam::{Jam, Parts};
use crate::gpu::WARP;
use crate::gpu::analysis::{Access, Site, Spaces};
use crate::gpu::builder::Builder;
use crate::gpu::formula::{Formula, Operation};
use crate::gpu::module::{Input, Module, constant, number, truth};
use crate::gpu::optimise::{Speculation, simplify, speculate};
use crate::gpu::schedule::{Axis, Schedule};
use crate::typed::{BinaryOp, Block, Intrinsic, Operand, Reg, Scalar, Space, Stmt, UnaryOp, Value};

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
        let tile = Self {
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
            let has_effect = match (&statement, Access::of(&b.kernel, &statement)) {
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
                b.stride((block, count, blocks), one_tile);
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
        module
            .kernel
            .nest
            .iter_mut()
            .for_each(|it| it.loops.clear());
        edges
    }
}

/// Writes the code for one tile.
struct Dealer<'a> {
    tile: &'a Tile,
    schedule: &'a Schedule,
    /// For each side, the first run of the tile.
    firsts: Vec<Operand>,
}

/// An iteration: the values of its counters and of the tile's registers.
type Binding = Vec<(Reg, Operand)>;

impl<'a> Dealer<'a> {
    fn new(b: &mut Builder<'_>, tile: &'a Tile, schedule: &'a Schedule, mut rest: Operand) -> Self {
        let mut firsts = Vec::new();
        for (index, side) in tile.sides.iter().enumerate() {
            let digit;
            (rest, digit) = match index + 1 < tile.sides.len() {
                true => b.divide(rest, &side.tiles),
                false => (rest, rest),
            };
            let digit = b.opaque(digit);
            let origin = b.mul(digit, side.axis.extent());
            b.set(side.origin, origin);
            firsts.push(b.mul(digit, side.axis.teams * side.axis.rounds));
        }
        Self {
            tile,
            schedule,
            firsts,
        }
    }

    /// For each side, the number of `thread`'s team.
    fn teams(&self, b: &mut Builder<'_>, thread: Operand) -> Vec<Operand> {
        let team = &self.schedule.team;
        let mut below = if team.is_interleaved { 1 } else { team.lanes };
        let digit = |side: &Side| {
            below *= side.axis.teams;
            b.digit(thread, below / side.axis.teams, side.axis.teams)
        };
        self.tile.sides.iter().map(digit).collect()
    }

    /// For each side, the first run of `thread`'s team.
    fn runs(&self, b: &mut Builder<'_>, thread: Operand) -> Vec<Operand> {
        let teams = self.teams(b, thread).into_iter().zip(&self.firsts);
        teams.map(|(team, &first)| b.add(first, team)).collect()
    }

    /// For each side, which of the team's copies along it `copy` is.
    fn digits(&self, b: &mut Builder<'_>, copy: Operand) -> Vec<Operand> {
        let mut below = 1;
        let digit = |side: &Side| {
            below *= side.axis.copies();
            match side.axis.copies() {
                1 => number(0u32),
                copies => b.digit(copy, below / copies, copies),
            }
        };
        self.tile.sides.iter().map(digit).collect()
    }

    fn places(&self, b: &mut Builder<'_>, runs: &[Operand], copy: Operand) -> Vec<Operand> {
        let each = self.tile.sides.iter().zip(runs).zip(self.digits(b, copy));
        let place = |((side, &first), copy): ((&Side, &Operand), Operand)| {
            let (run, within) = side.run(b, first, copy);
            b.mul_add(run, side.axis.run, within)
        };
        each.map(place).collect()
    }

    /// Whether the places from `firsts` to `lasts` all hold iterations.
    fn exist(&self, b: &mut Builder<'_>, firsts: &[Operand], lasts: &[Operand]) -> Operand {
        let mut conditions = Vec::new();
        for ((side, &first), &last) in self.tile.sides.iter().zip(firsts).zip(lasts) {
            if !side.is_whole() {
                let end = b.add(side.length, side.axis.skew);
                conditions.extend([b.le(side.axis.skew, first), b.lt(last, end)]);
            }
        }
        b.all(conditions)
    }

    fn counters(&self, b: &mut Builder<'_>, places: &[Operand]) -> Vec<Binding> {
        let counters = |(side, &place): (&Side, &Operand)| {
            let (mut rest, mut binding) = (b.sub(place, side.axis.skew), Binding::new());
            for (position, &depth) in side.axis.loops.iter().enumerate().rev() {
                let (counter, trips, digit) = (b.loops()[depth].register, b.trips(depth), rest);
                binding.push(match position {
                    0 => (counter, digit),
                    _ => {
                        let (above, digit) = b.divide(rest, &trips);
                        rest = above;
                        (counter, digit)
                    }
                });
            }
            binding
        };
        self.tile.sides.iter().zip(places).map(counters).collect()
    }

    /// Runs the iteration at `places`, if there is one.
    fn run_at(&self, b: &mut Builder<'_>, places: &[Operand], body: &[Stmt]) {
        let exists = self.exist(b, places, places);
        b.when(exists, |b| {
            self.counters(b, places)
                .concat()
                .into_iter()
                .for_each(|(to, value)| b.set(to, value));
            b.extend(body.iter().cloned());
        });
    }

    fn single(&self, b: &mut Builder<'_>, body: &Block) {
        let thread = b.thread();
        let runs = self.runs(b, thread);
        let places = self.places(b, &runs, number(0u32));
        let shared = body.iter().enumerate().find_map(|(at, it)| match it {
            Stmt::For {
                counter,
                parallel: Some(_),
                ..
            } => Some((at, counter.trips)),
            _ => None,
        });
        let Some((longest, (at, trips))) = self.schedule.team.longest.zip(shared) else {
            return self.run_at(b, &places, body);
        };
        let is_long = b.variable(truth(false), false);
        let short = b.build(|b| {
            b.extend(body[..at].iter().cloned());
            let is_short = b.le(trips, longest);
            b.either(
                is_short,
                |b| b.extend(body[at..].iter().cloned()),
                |b| b.set(is_long, truth(true)),
            );
        });
        b.set(self.tile.teams_alone, truth(true));
        b.when(self.tile.teams_alone, |b| self.run_at(b, &places, &short));
        self.help(b, is_long, body);
    }

    /// The whole block runs the iterations that their teams have found too long.
    fn help(&self, b: &mut Builder<'_>, is_long: Reg, body: &Block) {
        let (thread, threads, lanes) = (b.thread(), b.threads, self.schedule.team.lanes);
        let any_long = b.any(threads, is_long);
        b.set(self.tile.all_help, any_long);
        b.when(self.tile.all_help, |b| {
            let (masks, lane, warp) = (
                b.shared_array(4 * threads / WARP),
                b.rem(thread, WARP),
                b.div(thread, WARP),
            );
            let place = b.rem(thread, lanes);
            let leads = b.eq(place, 0);
            let calls = b.and(leads, is_long);
            let mask = b.intrinsic(
                Scalar::U32,
                Intrinsic::Ballot,
                vec![constant(Scalar::U32, -1), calls],
            );
            let (own, is_first) = (b.offset(masks, warp, 4), b.eq(lane, 0));
            b.when(is_first, |b| b.store(own, mask));
            b.barrier(threads);
            b.stride((0, threads / WARP, 1), |b, warp| {
                let address = b.offset(masks, warp, 4);
                let mask = b.load(Scalar::U32, address);
                let (left, count) = (
                    b.variable(mask, false),
                    b.count_bits(UnaryOp::CountOnes, mask),
                );
                b.stride((0, count, 1), |b, _| {
                    let lane = b.count_bits(UnaryOp::TrailingZeros, left.into());
                    let below = b.sub(left, constant(Scalar::U32, 1));
                    let rest = b.and(left, below);
                    b.set(left, rest);
                    let caller = b.mul_add(warp, WARP, lane);
                    let runs = self.runs(b, caller);
                    let places = self.places(b, &runs, number(0u32));
                    self.run_at(b, &places, body);
                });
            });
        });
    }

    /// Sets what the copies have in common, and gives the rest.
    fn bind(&self, b: &mut Builder<'_>, copies: Vec<Vec<Binding>>) -> Vec<Binding> {
        let is_common = |side: usize| {
            self.tile
                .sides
                .get(side)
                .is_some_and(|it| it.axis.copies() == 1)
        };
        let common = copies[0].iter().enumerate().filter(|it| is_common(it.0));
        common
            .flat_map(|it| it.1)
            .for_each(|&(to, value)| b.set(to, value));
        let own = |copy: Vec<Binding>| {
            let sides = copy.into_iter().enumerate().filter(|it| !is_common(it.0));
            sides.flat_map(|it| it.1).collect()
        };
        copies.into_iter().map(own).collect()
    }

    fn run_all(&self, b: &mut Builder<'_>, parts: &Parts, copies: Vec<Vec<Binding>>) {
        let bindings = self.bind(b, copies);
        let jam = Jam::new(b, parts, &bindings);
        let head = jam.head(b);
        b.extend(head);
        b.extend(jam.tails());
    }

    fn jammed(&self, b: &mut Builder<'_>, body: &Block, parts: &Parts) -> Edges {
        let (thread, copies) = (b.thread(), self.schedule.copies());
        let runs: Vec<Reg> = self
            .runs(b, thread)
            .into_iter()
            .map(|it| b.opaque(it))
            .collect();
        let operands: Vec<Operand> = runs.iter().map(|&it| it.into()).collect();
        let [first, last] = [0, copies - 1].map(|it| self.places(b, &operands, number(it)));
        let is_full = self.exist(b, &first, &last);
        let is_interior = b.opaque(is_full);
        let mut speculation = Speculation::new(b, Some(is_interior));
        for (side, &run) in self.tile.sides.iter().zip(&runs) {
            let later = u64::from((side.axis.rounds - 1) * side.axis.teams);
            let count = side.usual_length(b) / u64::from(side.axis.run);
            speculation.expect_interior(run, count.saturating_sub(later));
        }
        b.when(is_interior, |b| {
            let places: Vec<_> = (0..copies)
                .map(|it| self.places(b, &operands, number(it)))
                .collect();
            let copies = places.iter().map(|it| self.counters(b, it)).collect();
            self.run_all(b, parts, copies);
        });
        let starts = self.tile.sides.iter().zip(first).map(|(side, first)| {
            let end = b.add(side.length, side.axis.skew);
            b.lt(first, end)
        });
        let mut conditions: Vec<Operand> = starts.collect();
        conditions.push(b.not(is_interior));
        let is_edge = b.all(conditions);
        let shares =
            self.tile.sides.len() > 1 && b.threads >= WARP && b.kernel.reductions().is_empty();
        let cold = match shares && !can_fail(body) {
            true => self.share_edges(b, is_edge, body),
            false => {
                let cold = b.opaque(is_edge);
                b.when(cold, |b| {
                    b.stride((0, copies, 1), |b, copy| {
                        let places = self.places(b, &operands, copy);
                        self.run_at(b, &places, body);
                    });
                });
                cold
            }
        };
        let cold = Some(cold);
        Edges { speculation, cold }
    }

    /// The whole warp runs the copies of those of its threads that lie at an edge.
    fn share_edges(&self, b: &mut Builder<'_>, is_edge: Operand, body: &Block) -> Reg {
        let edges = b.intrinsic(
            Scalar::U32,
            Intrinsic::Ballot,
            vec![constant(Scalar::U32, -1), is_edge],
        );
        let any = b.ne(edges, constant(Scalar::U32, 0));
        let cold = b.opaque(any);
        b.when(cold, |b| {
            let [below, above] =
                [UnaryOp::TrailingZeros, UnaryOp::LeadingZeros].map(|op| b.count_bits(op, edges));
            let (thread, run, end) = (b.thread(), self.tile.sides[0].axis.run, b.sub(WARP, above));
            let (lane, owners) = (b.rem(thread, WARP), b.sub(end, below));
            let (warp, items) = (b.sub(thread, lane), b.mul(owners, self.schedule.copies()));
            b.stride((lane, items, WARP), |b, item| {
                let (within, rest) = (b.rem(item, run), b.div(item, run));
                let (owner, round) = (b.rem(rest, owners), b.div(rest, owners));
                let (owner, copy) = (b.add(owner, below), b.mul_add(round, run, within));
                let shift = b.cast(Scalar::U32, owner);
                let bits = b.value(Scalar::U32, Value::Binary(BinaryOp::Shr, edges, shift));
                let bit = b.and(bits, constant(Scalar::U32, 1));
                let is_edge = b.ne(bit, constant(Scalar::U32, 0));
                b.when(is_edge, |b| {
                    let owner = b.add(warp, owner);
                    let runs = self.runs(b, owner);
                    let places = self.places(b, &runs, copy);
                    self.run_at(b, &places, body);
                });
            });
        });
        cold
    }

    /// Every thread runs all its copies, those beyond the edge as duplicates.
    fn everyone(&self, b: &mut Builder<'_>, body: &Block, parts: Option<&Parts>) {
        let thread = b.thread();
        let (teams, runs) = (self.teams(b, thread), self.runs(b, thread));
        (self.tile.sides.iter().zip(teams)).for_each(|(side, team)| b.set(side.team, team));
        let mut copy = |copy: u32| {
            let digits = self.digits(b, number(copy));
            let each = self.tile.sides.iter().zip(&runs).zip(&digits);
            let (places, real): (Vec<_>, Vec<_>) = each
                .map(|((side, &run), &copy)| side.clamped(b, run, copy))
                .unzip();
            let mut sides = self.counters(b, &places);
            for ((binding, side), digit) in sides.iter_mut().zip(&self.tile.sides).zip(digits) {
                binding.push((side.copy, digit));
            }
            sides.push(vec![(self.tile.is_real, b.all(real))]);
            sides
        };
        let copies: Vec<Vec<Binding>> = (0..self.schedule.copies()).map(&mut copy).collect();
        match parts {
            Some(parts) => self.run_all(b, parts, copies),
            None => {
                copies
                    .concat()
                    .concat()
                    .into_iter()
                    .for_each(|(to, value)| b.set(to, value));
                b.extend(body.iter().cloned());
            }
        }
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
        speculate(module, &mut self.speculation);
        let body = std::mem::take(&mut module.kernel.body);
        module.kernel.body = module.rewrite(body, &mut |b, statement| match statement {
            Stmt::Assign { to, value } if Some(to) == self.speculation.branch => {
                let mut conditions = vec![b.value(Scalar::Bool, value)];
                for assumed in &self.speculation.assumed {
                    let sum = b.poly(assumed);
                    conditions.push(b.le(constant(Scalar::I64, 0), sum));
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
