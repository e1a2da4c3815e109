//! The code of one tile: where each thread's iterations are, and how those at an edge run.

use super::super::faults::can_fail;
use super::super::jam::{Jam, Parts};
use super::{Edges, Side, Tile};
use crate::gpu::WARP;
use crate::gpu::builder::Builder;
use crate::gpu::module::{constant, number, truth};
use crate::gpu::optimise::Speculation;
use crate::gpu::schedule::Schedule;
use crate::typed::{BinaryOp, Block, Intrinsic, Operand, Reg, Scalar, Stmt, UnaryOp, Value};

/// Writes the code for one tile.
pub(super) struct Dealer<'a> {
    tile: &'a Tile,
    schedule: &'a Schedule,
    /// For each side, the first run of the tile.
    firsts: Vec<Operand>,
}

/// An iteration: the values of its counters and of the tile's registers.
type Binding = Vec<(Reg, Operand)>;

impl<'a> Dealer<'a> {
    pub(super) fn new(
        b: &mut Builder<'_>,
        tile: &'a Tile,
        schedule: &'a Schedule,
        mut rest: Operand,
    ) -> Self {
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

    pub(super) fn single(&self, b: &mut Builder<'_>, body: &Block) {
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

    pub(super) fn jammed(&self, b: &mut Builder<'_>, body: &Block, parts: &Parts) -> Edges {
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
    pub(super) fn everyone(&self, b: &mut Builder<'_>, body: &Block, parts: Option<&Parts>) {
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
