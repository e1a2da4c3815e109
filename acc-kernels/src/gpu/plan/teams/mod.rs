//! Proposes schedules in which lanes share the inner parallel loops.

mod spread;

use super::table::{AccessTable, Row};
use super::tiles::{THREADS, literal, threads_for};
use crate::gpu::analysis::AccessKind;
use crate::gpu::schedule::{Schedule, Team};
use crate::gpu::{LARGEST_BLOCK, SECTOR_BYTES, WARP, WIDE_BYTES};
use crate::ir::Levels;
use crate::typed::{Reg, Stmt, contains};
use std::slice::from_ref;

/// The lanes of a team that is a whole block, unless its loops want more.
const BLOCK_TEAM: u32 = 128;

/// From this many trips on, a loop keeps a whole block busy for long enough to repay its barriers.
const TRIPS_FOR_BLOCK: u64 = 2048;

/// The iterations of a shared loop that a lane should have, to repay combining the lanes' results.
const TRIPS_PER_LANE: u64 = 8;

/// With more than this for each lane, a ragged loop holds its team up for too long.
const LONG_TRIPS_PER_LANE: u32 = 64;

/// The bytes of a row that a lane should keep in registers for the loops that follow.
const KEPT_BYTES: u64 = 64;

/// The bytes that each lane should have on their way from memory.
const BYTES_IN_FLIGHT: u32 = 64;

/// The iterations of the nest that a team takes at a time, where they load the same data.
const COPIES: u32 = 4;

/// An inner loop that is worth sharing.
struct Shared {
    counter: Reg,
    trips: u64,
    /// The vector loops in a worker loop.
    nested: Vec<Shared>,
}

/// The best first. None if each iteration is better left to one thread.
pub(super) fn propose(table: &AccessTable<'_>) -> Vec<Schedule> {
    let (request, kernel) = (table.request, &table.module.kernel);
    let taken = kernel
        .nest
        .as_ref()
        .map_or_else(Levels::default, |it| it.parallel.levels);
    let loops = if taken.vector {
        Vec::new()
    } else {
        shared_loops(table, &kernel.body, !taken.worker)
    };
    let Some(trips) = loops.iter().map(|it| it.trips).max() else {
        return Vec::new();
    };
    let former = Former {
        table,
        loops,
        trips,
    };
    let size = |it: Option<usize>| it.map(|it| threads_for(it as u64));
    let (workers, vector) = (size(request.workers), size(request.vector));
    let block_of = |workers: u32, vector: u32| (workers * vector).min(LARGEST_BLOCK);
    let nested = former
        .loops
        .iter()
        .flat_map(|it| &it.nested)
        .map(|it| it.trips)
        .max();
    let worker_lanes = nested.map(|it| {
        vector
            .unwrap_or(threads_for(it.div_ceil(TRIPS_PER_LANE)).max(4))
            .min(WARP)
    });
    let lanes = match (worker_lanes, workers, vector) {
        (Some(lanes), Some(workers), _) => block_of(workers, lanes),
        (Some(lanes), None, _) => (threads_for(trips) * lanes).min(THREADS),
        (None, Some(workers), _) if !taken.worker => block_of(workers, vector.unwrap_or(1)),
        (None, _, Some(vector)) if taken.worker => vector.min(WARP),
        (None, _, Some(vector)) => vector,
        (None, None, None) => return former.unasked(),
        (None, _, None) => former.fitting_lanes(),
    };
    let threads = workers
        .filter(|_| taken.worker)
        .map_or(THREADS, |it| block_of(it, lanes).max(WARP));
    let schedule = former.neighbours(lanes, threads, worker_lanes.unwrap_or(1));
    Vec::from_iter((lanes > 1).then_some(schedule))
}

fn shared_loops(table: &AccessTable<'_>, block: &[Stmt], has_workers: bool) -> Vec<Shared> {
    let mut found = Vec::new();
    for statement in block {
        let Stmt::For {
            counter,
            body,
            parallel: Some(parallel),
        } = statement
        else {
            found.extend(
                statement
                    .blocks()
                    .into_iter()
                    .flat_map(|it| shared_loops(table, it, has_workers)),
            );
            continue;
        };
        let (levels, counter) = (parallel.levels, counter.register);
        let is_worker = has_workers && (levels.worker || levels.gang);
        let nested = if levels.vector {
            Vec::new()
        } else {
            shared_loops(table, body, has_workers && !is_worker)
        };
        let trips = table
            .loops
            .get(&counter)
            .map_or(WARP.into(), |it| it.trips)
            .max(2);
        let is_wanted = match nested.is_empty() {
            true => levels != Levels::default() || pays(table, counter, trips),
            false => is_worker,
        };
        match is_wanted {
            true => found.push(Shared {
                counter,
                trips,
                nested,
            }),
            false => found.extend(nested),
        }
    }
    found
}

/// Whether to share a loop for which the user named no level.
fn pays(table: &AccessTable<'_>, counter: Reg, trips: u64) -> bool {
    let is_short = table.iterations < table.request.target.threads / 4;
    let is_own_row = |row: &Row| {
        let step = table.step(row, counter).map(i64::saturating_abs);
        row.is_in_buffer()
            && row.offset.terms.len() > 1
            && step.is_some_and(|it| it != 0 && it < SECTOR_BYTES)
    };
    trips >= 2 * TRIPS_PER_LANE && (is_short || table.rows.iter().any(is_own_row))
}

struct Former<'a> {
    table: &'a AccessTable<'a>,
    loops: Vec<Shared>,
    /// The most of any of them.
    trips: u64,
}

impl Former<'_> {
    /// The accesses to buffers directly in shared loops, each with that loop's counter.
    fn rows(&self) -> impl Iterator<Item = (&Row, Reg)> {
        let leaves = self.loops.iter().flat_map(|it| {
            if it.nested.is_empty() {
                from_ref(it)
            } else {
                &it.nested
            }
        });
        let rows = self.table.rows.iter().filter(|it| it.is_in_buffer());
        rows.filter_map(move |row| {
            Some((
                row,
                leaves
                    .clone()
                    .find(|it| row.loops.contains(&it.counter))?
                    .counter,
            ))
        })
    }

    /// The same, for those that move.
    fn streams(&self) -> impl Iterator<Item = (&Row, Option<i64>)> {
        let steps = self
            .rows()
            .map(|(row, counter)| (row, self.table.step(row, counter)));
        steps.filter(|it| it.1 != Some(0))
    }

    /// The bytes that an iteration of one shared loop loads.
    fn loaded_bytes(&self) -> u32 {
        let bytes = |shared: &Shared| {
            let loads = self
                .streams()
                .filter(|it| it.0.is_load() && it.0.loops.contains(&shared.counter));
            loads.map(|it| it.0.access.size() as u32).sum::<u32>()
        };
        self.loops
            .iter()
            .map(bytes)
            .filter(|&it| it > 0)
            .min()
            .unwrap_or(0)
    }

    fn is_ragged(&self) -> bool {
        self.loops.iter().any(|it| {
            self.table
                .loops
                .get(&it.counter)
                .is_some_and(|it| it.is_ragged)
        })
    }

    /// The schedules where the user has asked for no size.
    fn unasked(&self) -> Vec<Schedule> {
        let mut all = self.columns();
        if self.walks_columns() && self.table.iterations >= self.table.request.target.threads / 2 {
            return Vec::new();
        }
        let lanes = self.fitting_lanes();
        let others = [2 * lanes, lanes / 2, 4 * lanes, lanes / 4].into_iter();
        for lanes in [lanes]
            .into_iter()
            .chain(others.filter(|it| (2..=LARGEST_BLOCK).contains(it)))
        {
            let schedule = self.neighbours(lanes, THREADS, 1);
            let rounds = schedule.team.rounds;
            let with = |rounds: u32| Schedule {
                team: Team {
                    rounds,
                    ..schedule.team.clone()
                },
                ..schedule.clone()
            };
            let alike = (all.is_empty()).then(|| [with(2 * rounds), with(rounds.div_ceil(2))]);
            all.extend(self.with_copies(&schedule));
            all.push(schedule);
            all.extend(alike.into_iter().flatten());
        }
        all
    }

    /// Whether later loops go through the row that an earlier one has.
    fn revisits(&self) -> bool {
        let is_own = |row: &Row| row.offset.terms.len() > 1;
        let mut own = self.rows().filter(|it| is_own(it.0));
        self.trips <= KEPT_BYTES * u64::from(LARGEST_BLOCK)
            && !self.is_ragged()
            && own.any(|(row, counter)| {
                self.rows()
                    .any(|it| it.1 != counter && it.0.space == row.space)
            })
    }

    /// Few lanes to a short loop, so that none idles; more where the nest alone cannot fill the GPU.
    fn fitting_lanes(&self) -> u32 {
        let (table, trips) = (self.table, self.trips);
        let to_fill = table.request.target.threads / table.iterations.max(1);
        if self.revisits() {
            let size = self
                .streams()
                .map(|it| it.0.access.size() as u64)
                .max()
                .unwrap_or(4);
            let lanes = (trips * size * 2)
                .div_ceil(3 * KEPT_BYTES)
                .max(to_fill.min(trips / 2).min(THREADS.into()));
            return threads_for(lanes).max(4);
        }
        let wanted = (trips / TRIPS_PER_LANE).max(4).max(to_fill).min(trips);
        let local_bytes = table.request.facts.local_bytes.iter().flatten();
        // A block has room for one large gang-private array, but not for one for each warp.
        let has_large_local = local_bytes.max().is_some_and(|&bytes| bytes > 2048);
        let needs_block = to_fill > 2 * u64::from(WARP) || has_large_local;
        if trips >= TRIPS_FOR_BLOCK || needs_block && trips >= BLOCK_TEAM.into() {
            BLOCK_TEAM
        } else {
            threads_for(wanted).min(WARP)
        }
    }

    /// The run that makes every stream of the shared loops wide, if there is one.
    fn run(&self, lanes: u32) -> u32 {
        let largest = self
            .streams()
            .filter_map(|it| it.1)
            .map(i64::saturating_abs)
            .max();
        let run = (i64::from(WIDE_BYTES) / largest.unwrap_or(16).max(1)).clamp(1, 8);
        let run = 1u32 << run.ilog2();
        let widens = |(row, counter): (&Row, Reg)| {
            let Some(step) = self.table.step(row, counter).filter(|&it| it != 0) else {
                return true;
            };
            let bytes = (step * i64::from(run))
                .saturating_abs()
                .min(WIDE_BYTES.into());
            let others = row
                .offset
                .filtered(|term, _| term.single() != Some(counter));
            self.table.is_aligned(row)
                && others.alignment(bytes) == bytes
                && row.access.kind != AccessKind::Atomic
        };
        let is_long = self.table.iterations.saturating_mul(self.trips)
            >= 16 * self.table.request.target.threads;
        let is_wanted =
            (is_long || self.table.request.is_exhaustive) && self.trips >= u64::from(lanes * run);
        if is_wanted && self.rows().all(widens) && self.table.weight <= 256 {
            run
        } else {
            1
        }
    }

    fn team(&self, lanes: u32, worker_lanes: u32) -> Team {
        let nested = self
            .loops
            .iter()
            .flat_map(|it| &it.nested)
            .filter(|_| worker_lanes > 1);
        let loops = self
            .loops
            .iter()
            .chain(nested)
            .map(|it| it.counter)
            .collect();
        Team {
            lanes,
            worker_lanes,
            loops,
            ..Team::ALONE
        }
    }

    /// Teams of neighbouring threads.
    fn neighbours(&self, lanes: u32, threads: u32, worker_lanes: u32) -> Schedule {
        let (table, target) = (self.table, self.table.request.target);
        let mut schedule = literal(table);
        for axis in &mut schedule.axes {
            axis.teams = if lanes > WARP { 1 } else { threads / lanes };
        }
        let mut team = self.team(lanes, worker_lanes);
        let is_large = table.iterations.saturating_mul(self.trips) >= 4 * target.threads;
        if worker_lanes == 1 && (is_large || table.request.is_exhaustive) {
            team.run = self.run(lanes);
            let needed = self.trips.div_ceil((lanes * team.run).into()) as u32;
            team.rounds = match self.loaded_bytes() {
                _ if self.revisits() => needed.min(4 * KEPT_BYTES as u32 / 4 / team.run),
                0 => 1,
                bytes => {
                    let least = if team.run > 1 { 2 } else { 4 };
                    (1 << (BYTES_IN_FLIGHT / (bytes * team.run))
                        .clamp(least, 8)
                        .ilog2())
                    .min(needed)
                }
            }
            .max(1);
        }
        schedule.team = team;
        if lanes > WARP {
            self.split(&mut schedule);
        } else if schedule.threads() > WARP && self.can_put_off() {
            schedule.team.longest = Some(LONG_TRIPS_PER_LANE * lanes);
        }
        schedule
    }

    /// Whether the data decides the length of the one shared loop, and a team can find that out
    /// without any effect.
    fn can_put_off(&self) -> bool {
        let (table, kernel) = (self.table, &self.table.module.kernel);
        let [only] = &self.loops[..] else {
            return false;
        };
        let at = kernel.body.iter().position(|it| is_loop(it, only.counter));
        let has_no_effect = |at: usize| table.spaces.written(kernel, &kernel.body[..at]).is_empty();
        let is_odd = |it: &Stmt| matches!(it, Stmt::Allocate { .. } | Stmt::Call { .. });
        self.is_ragged()
            && only.nested.is_empty()
            && at.is_some_and(has_no_effect)
            && kernel.reductions().is_empty()
            && !contains(&kernel.body, &is_odd)
    }

    /// Several iterations to a team, where their shared loops load the same data.
    fn with_copies(&self, plain: &Schedule) -> Option<Schedule> {
        let (table, target) = (self.table, self.table.request.target);
        let depths = 0..table.trips.len();
        let is_common = |(row, _): (&Row, _)| {
            depths
                .clone()
                .all(|it| table.step(row, table.counter(it)) == Some(0))
        };
        let is_even = table
            .loops
            .values()
            .all(|it| depths.clone().all(|depth| !table.varies(it.count, depth)));
        let fills_gpu = match plain.team.split {
            Some(_) => table.request.facts.work >= 1024 * target.threads,
            None => {
                table.iterations / u64::from(COPIES) >= target.threads / u64::from(plain.team.lanes)
            }
        };
        let is_direct = |it: &Shared| {
            table
                .module
                .kernel
                .body
                .iter()
                .any(|own| is_loop(own, it.counter))
        };
        let pays =
            self.streams().all(is_common) && self.streams().next().is_some() && table.weight <= 256;
        (table.can_duplicate && is_even && pays && self.loops.iter().all(is_direct))
            .then_some(())?;
        (fills_gpu
            && table.iterations >= 4 * u64::from(COPIES)
            && table.module.kernel.reductions().is_empty())
        .then_some(())?;
        let mut schedule = plain.clone();
        (
            schedule.axes.first_mut()?.run,
            schedule.team.run,
            schedule.team.rounds,
        ) = (COPIES, 1, 1);
        if schedule.team.lanes > WARP {
            self.split(&mut schedule);
        }
        Some(schedule)
    }
}

fn is_loop(statement: &Stmt, register: Reg) -> bool {
    matches!(statement, Stmt::For { counter, .. } if counter.register == register)
}
