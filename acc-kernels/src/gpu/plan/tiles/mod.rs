//! Proposes schedules with one thread to an iteration.

mod staged;

use super::table::{AccessTable, Row};
use super::{Family, SMALL_NEST, routes};
use crate::gpu::analysis::AccessKind;
use crate::gpu::schedule::{Axis, Route, Schedule, Team};
use crate::gpu::{LARGEST_BLOCK, SECTOR_BYTES, WARP, WIDE_BYTES};
use crate::typed::{ParamSource, Stmt, contains};

/// The threads of a block, where nothing asks for another number.
pub(super) const THREADS: u32 = 256;

/// The most weight that the copies of a body may add up to, for the compiler's time.
const MOST_WEIGHT: u64 = 4096;

/// The same for their statements, before the edges are peeled off.
const MOST_STATEMENTS: usize = 48_000;

/// The most trips of a sliding window that are all written out.
const MOST_TAPS: u64 = 256;

/// Below this many statements for each of the GPU's threads, only the order of the loops matters.
const WORK_FOR_COPIES: u64 = 32;

/// A size that the user asked for, as a number of threads.
pub(super) fn threads_for(requested: u64) -> u32 {
    (requested.min(LARGEST_BLOCK.into()) as u32).next_power_of_two()
}

/// One thread for each iteration, in the user's order.
pub(super) fn literal(table: &AccessTable<'_>) -> Schedule {
    let (request, kernel) = (table.request, &table.module.kernel);
    let size = |it: Option<usize>, usual| it.map_or(usual, |it| threads_for(it as u64));
    let threads = match (request.workers, request.vector) {
        (None, None) => THREADS,
        (workers, vector) => (size(workers, 1) * size(vector, WARP)).clamp(WARP, LARGEST_BLOCK),
    };
    let axis = Axis::new((0..table.trips.len()).collect(), threads, 1, 1);
    Schedule {
        axes: kernel.nest.iter().map(|_| axis.clone()).collect(),
        team: Team::ALONE,
        most_blocks: None,
        has_gangs: request.gangs.is_some(),
        rounds_grid: (kernel.params.iter().zip(&request.facts.fixed))
            .any(|(it, is_fixed)| matches!(it.source, ParamSource::Trips(_)) && !is_fixed),
        is_small: table.iterations <= SMALL_NEST,
        batch: 1,
        staging: None,
        locals: vec![None; kernel.locals.len()],
        routes: vec![Route::Direct; kernel.buffers.len()],
        merges_atomics: false,
        resident_blocks: 1,
        grid: super::region::grid(request),
    }
}

pub(super) fn propose(table: &AccessTable<'_>, literal: &Schedule) -> Vec<(Family, Schedule)> {
    let request = table.request;
    let mut tiler = Tiler {
        table,
        literal,
        order: loop_order(table),
        all: Vec::new(),
    };
    let has_same_loops =
        |it: &Schedule| it.axes.iter().map(|it| it.loops.len()).sum::<usize>() == table.trips.len();
    if let Some(like) = request
        .like
        .filter(|it| it.staging.is_none() && it.team.lanes == 1 && has_same_loops(it))
    {
        tiler.add(Family::Flat, like.axes.clone());
        tiler.all.iter_mut().for_each(|it| it.1.batch = like.batch);
        return tiler.all;
    }
    if table.trips.is_empty() {
        return tiler.all;
    }
    let is_sized = (request.gangs, request.workers, request.vector) != (None, None, None);
    let is_long =
        request.is_exhaustive || request.facts.work >= WORK_FOR_COPIES * request.target.threads;
    let threads = if is_sized {
        literal.threads()
    } else {
        tiler.threads(1)
    };
    tiler.add(
        Family::Flat,
        vec![Axis::new(tiler.order.clone(), threads, 1, 1)],
    );
    if is_long {
        tiler.flat(is_sized);
    }
    if !is_sized {
        tiler.hinted();
    }
    if is_long && !is_sized {
        tiler.tiled();
        tiler.merged();
    }
    tiler.batched(is_long);
    if is_long && !is_sized && table.can_duplicate {
        tiler.staged();
    }
    if let Some(schedule) = routes::with_records(table, literal, is_sized) {
        tiler.all.push((Family::Records, schedule));
    }
    tiler.all
}

/// The nest's loops, with the one last along which neighbouring threads waste the least of memory.
pub(super) fn loop_order(table: &AccessTable<'_>) -> Vec<usize> {
    let waste = |depth: usize| {
        let row = |row: &Row| {
            let apart = table
                .step(row, table.counter(depth))
                .map_or(SECTOR_BYTES, i64::saturating_abs);
            row.times * apart.min(SECTOR_BYTES) as f64 * if row.is_load() { 1.0 } else { 1.5 }
        };
        let total: f64 = table
            .rows
            .iter()
            .filter(|it| it.is_in_buffer())
            .map(row)
            .sum();
        // Only a clear gain is worth leaving the user's order.
        total
            * if depth + 1 == table.trips.len() {
                0.85
            } else {
                1.0
            }
    };
    let mut order: Vec<usize> = (0..table.trips.len()).collect();
    let moving = order
        .iter()
        .copied()
        .rev()
        .filter(|&it| table.trips[it] > 1);
    if let Some(best) = moving.min_by(|&a, &b| waste(a).total_cmp(&waste(b)))
        && table.is_order_free()
    {
        order[best..].rotate_left(1);
    }
    order
}

struct Tiler<'a> {
    table: &'a AccessTable<'a>,
    literal: &'a Schedule,
    order: Vec<usize>,
    all: Vec<(Family, Schedule)>,
}

impl Tiler<'_> {
    fn schedule(&self, axes: Vec<Axis>) -> Schedule {
        Schedule {
            axes,
            ..self.literal.clone()
        }
    }

    /// Whether a thread can take these copies: their code is not too large, and they stay together.
    fn allows(&self, axes: &[Axis], is_staged: bool) -> bool {
        let (table, body) = (self.table, &self.table.module.kernel.body);
        let copies: u32 = axes.iter().map(Axis::copies).product();
        let along = axes
            .iter()
            .filter(|it| it.copies() > 1)
            .flat_map(|it| &it.loops);
        let diverges =
            |&depth: &usize| table.loops.values().any(|it| table.varies(it.count, depth));
        let runs_on = contains(body, &|it| matches!(it, Stmt::Loop(_)));
        let keeps_order = table.is_order_free() || axes.iter().skip(2).all(|it| it.extent() == 1);
        keeps_order
            && (copies == 1
                || u64::from(copies) * table.weight <= MOST_WEIGHT
                    && copies as usize * table.statements <= MOST_STATEMENTS
                    && (is_staged
                        || table.request.is_exhaustive && copies <= 4
                        || !runs_on && !along.clone().any(diverges)))
    }

    fn add(&mut self, family: Family, axes: Vec<Axis>) {
        if self.allows(&axes, false) {
            self.all.push((family, self.schedule(axes)));
        }
    }

    /// Blocks small enough for a short nest to reach every multiprocessor.
    fn threads(&self, copies: u32) -> u32 {
        let (target, work) = (self.table.request.target, self.table.request.facts.work);
        let each = self.table.iterations / u64::from(copies) / (4 * target.processors);
        let least = if work / self.table.iterations.max(1) >= 1024 {
            WARP
        } else {
            THREADS
        };
        1 << each.clamp(least.into(), THREADS.into()).ilog2()
    }

    /// The runs along these loops that make an access wide.
    fn runs(&self, depths: &[usize]) -> Vec<u32> {
        let table = self.table;
        let run = |row: &Row| {
            let step = table
                .flat_step(row, depths)
                .filter(|&it| it != 0 && it.abs() < 32 && table.is_aligned(row))?;
            Some(WIDE_BYTES >> step.trailing_zeros().min(4))
        };
        let wanted = table
            .rows
            .iter()
            .filter(|it| it.access.kind != AccessKind::Atomic)
            .filter_map(run);
        let (least, most) = wanted.fold((WIDE_BYTES, 1), |(least, most), it| {
            (least.min(it), most.max(it))
        });
        let runs = [1, 2, 4, 8, 16].into_iter();
        runs.filter(|&it| {
            it == 1 || (least.min(4)..=most).contains(&it) || it == 2 * most && it <= 8
        })
        .collect()
    }

    fn flat(&mut self, is_sized: bool) {
        for run in self.runs(&self.order) {
            for rounds in [1, 2, 4]
                .into_iter()
                .filter(|it| (2..=16).contains(&(it * run)))
            {
                let threads = if is_sized {
                    self.literal.threads()
                } else {
                    self.threads(run * rounds)
                };
                self.add(
                    Family::Flat,
                    vec![Axis::new(self.order.clone(), threads, run, rounds)],
                );
            }
        }
    }

    /// The axes `wide`, and one more for the other loops.
    fn with_rest(&self, mut wide: Vec<Axis>) -> Vec<Axis> {
        let rest = self
            .order
            .iter()
            .copied()
            .filter(|depth| wide.iter().all(|it| !it.loops.contains(depth)));
        let rest: Vec<usize> = rest.collect();
        wide.extend((!rest.is_empty()).then(|| Axis::new(rest, 1, 1, 1)));
        wide
    }

    /// The tile that the clause `tile` asks for.
    fn hinted(&mut self) {
        let (sizes, mut room) = (
            self.table.module.kernel.nest.iter().flat_map(|it| &it.tile),
            THREADS,
        );
        let axes = (0..self.order.len())
            .rev()
            .zip(sizes)
            .map(|(depth, &size)| {
                let size = threads_for(size.max(1).into());
                let teams = size.min(room);
                room /= teams;
                Axis::new(vec![depth], teams, 1, (size / teams).min(4))
            });
        let axes: Vec<Axis> = axes.collect();
        if !axes.is_empty() && self.table.is_order_free() {
            self.add(Family::Tiled, self.with_rest(axes));
        }
    }

    /// Idle places before the first iteration, so that a warp's stores start at a line.
    fn skew(&self, depth: usize, run: u32) -> u32 {
        let table = self.table;
        let is_stream = |it: &&Row| {
            it.is_compiled_in && table.step(it, table.counter(depth)) == Some(it.access.size())
        };
        let row = table
            .rows
            .iter()
            .filter(is_stream)
            .min_by_key(|it| it.is_load());
        row.map_or(0, |row| {
            let others = row
                .offset
                .filtered(|term, _| term.single() != Some(table.counter(depth)));
            let is_long = table.trips[depth] >= u64::from(32 * WARP * run);
            let elements = (others.alignment(1 << 12) / row.access.size()).max(1);
            let period = elements.min((if is_long { WARP.max(run) } else { run }).into());
            (row.offset.constant / row.access.size()).rem_euclid(period) as u32
        })
    }

    /// Boxes of iterations, whose copies share loads: stencils, filters and small products.
    fn tiled(&mut self) {
        let [ref outer @ .., x] = self.order.clone()[..] else {
            return;
        };
        let (y, z) = (outer.last().copied(), outer.iter().rev().nth(1).copied());
        let trips = |depth: Option<usize>| depth.map_or(1, |it| self.table.trips[it]);
        let (width, height, depth) = (trips(Some(x)), trips(y), trips(z));
        for run in self.runs(&[x]) {
            let skew = self.skew(x, run);
            let runs = (width + u64::from(skew)).div_ceil(run.into());
            let mut across: Vec<u32> = [WARP, 4 * WARP]
                .map(|it| threads_for(runs).min(it))
                .to_vec();
            across.dedup();
            for (rows, planes) in [
                (1, 1),
                (2, 1),
                (4, 1),
                (8, 1),
                (16, 1),
                (1, 4),
                (1, 8),
                (2, 2),
                (2, 4),
                (4, 2),
                (4, 4),
            ] {
                let fits =
                    u64::from(rows) * 2 <= height.max(2) && u64::from(planes) * 2 <= depth.max(2);
                for &teams in across.iter().filter(|_| fits && run * rows * planes <= 64) {
                    let threads = if run * rows * planes > 8 || y.is_none() {
                        THREADS / 2
                    } else {
                        THREADS
                    };
                    let mut axes = vec![Axis {
                        skew,
                        ..Axis::new(vec![x], teams, run, 1)
                    }];
                    let teams = (threads / teams).min(threads_for(height.div_ceil(rows.into())));
                    axes.extend(y.map(|it| Axis::new(vec![it], teams, rows, 1)));
                    axes.extend(z.map(|it| Axis::new(vec![it], 1, planes, 1)));
                    if axes.iter().map(|it| it.teams).product::<u32>() >= 2 * WARP
                        && (y.is_some() || skew > 0)
                    {
                        self.add(Family::Tiled, self.with_rest(axes));
                    }
                }
            }
        }
    }

    /// Runs of iterations that combine their updates of one address.
    fn merged(&mut self) {
        if self
            .table
            .rows
            .iter()
            .any(|it| it.access.kind == AccessKind::Atomic && it.is_in_buffer())
        {
            for (run, rounds) in [(1, 1), (4, 1), (8, 1), (16, 1), (4, 4), (4, 8)] {
                let axes = vec![Axis::new(
                    self.order.clone(),
                    self.threads(run * rounds),
                    run,
                    rounds,
                )];
                if self.allows(&axes, false) {
                    self.all.push((
                        Family::Merged,
                        Schedule {
                            merges_atomics: true,
                            ..self.schedule(axes)
                        },
                    ));
                }
            }
        }
    }

    /// Adds to each schedule so far its forms with several trips of a loop at a time.
    fn batched(&mut self, is_long: bool) {
        let table = self.table;
        let trips = table
            .rows
            .iter()
            .filter(|it| it.is_load())
            .filter_map(|it| it.loops.last());
        let trips = trips.map(|it| table.loops[it].trips).max().unwrap_or(0);
        let is_short = table.iterations < table.request.target.threads / 4;
        // Where a window slides, each trip loads what the next copy has in the trip before.
        let slides = |row: &Row| {
            let step = row
                .loops
                .last()
                .and_then(|&it| table.step(row, it))
                .filter(|&it| it != 0);
            let along = |depth| {
                table
                    .step(row, table.counter(depth))
                    .map(i64::saturating_abs)
            };
            step.is_some_and(|step| {
                (0..table.trips.len()).any(|it| along(it) == Some(step.saturating_abs()))
            })
        };
        let has_window = table.rows.iter().any(slides);
        let mut sizes = vec![4, 8];
        sizes.extend((is_short || has_window).then_some(32));
        sizes.retain(|&it| 2 * u64::from(it) <= trips);
        sizes.extend((has_window && trips <= MOST_TAPS).then_some(trips as u32));
        let plain = self.all.clone();
        for batch in sizes.into_iter().filter(|_| is_long) {
            let most = if has_window {
                MOST_WEIGHT / table.weight.max(1) * 2
            } else {
                64
            };
            let fitting = plain
                .iter()
                .filter(|it| u64::from(it.1.copies() * batch) <= most.max(64));
            self.all.extend(fitting.map(|(family, it)| {
                (
                    *family,
                    Schedule {
                        batch,
                        ..it.clone()
                    },
                )
            }));
        }
    }
}
