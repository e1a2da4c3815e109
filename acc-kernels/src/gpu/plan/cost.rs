//! The cost model: how many cycles a multiprocessor spends on a schedule.
//!
//! Four things take time, and mostly overlap: issuing instructions, serving accesses from the first
//! cache, moving sectors from the second, and moving the arrays from memory. A thread's copies share
//! the accesses that they have in common, and a block's threads the sectors. Registers and shared
//! memory decide how many threads are resident, and so how well latency is hidden. The constants are
//! an H100's; other GPUs have much the same ratios.

use super::routes;
use super::table::{AccessTable, Row};
use crate::gpu::analysis::{AccessKind, Site, Sites, Stream};
use crate::gpu::lower::staged_bytes;
use crate::gpu::schedule::{Route, Schedule};
use crate::gpu::{LINE_BYTES, REGISTERS, SECTOR_BYTES, WARP, WIDE_BYTES};
use crate::typed::Space;

const LANES: f64 = WARP as f64;

/// What a multiprocessor does in a cycle: instructions of warps, and bytes from the second cache
/// and from memory.
const INSTRUCTIONS: f64 = 4.0;
const CACHE_BYTES: f64 = 22.0;
const MEMORY_BYTES: f64 = 13.0;

/// The bytes that a multiprocessor must have on their way to get half of memory's speed.
const BYTES_IN_FLIGHT: f64 = 4096.0;

/// The independent instructions that must be ready to hide their latency.
const READY_INSTRUCTIONS: f64 = 768.0;

/// The cycles until a load from the caches arrives.
const LOAD_CYCLES: f64 = 200.0;

/// The lines that a warp's access touches, where the data decides its addresses.
const SCATTERED_LINES: f64 = 10.0;

/// The cycles of a warp's atomics on scattered addresses in memory.
const ATOMIC_CYCLES: f64 = 64.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub(super) issue: f64,
    pub(super) first_cache: f64,
    pub(super) second_cache: f64,
    pub(super) memory: f64,
    /// How much longer it all takes for uneven waves, and for the size of the code.
    overhead: f64,
    pub(super) registers: u32,
}

/// What one iteration does.
#[derive(Default)]
struct Traffic {
    instructions: f64,
    /// The cycles of the first cache, for a warp of iterations.
    wavefronts: f64,
    cache_bytes: f64,
    /// For a whole thread: the bytes that it asks for at once.
    in_flight: f64,
    /// How often it waits for a load in a sequential loop.
    waits: f64,
}

impl Cost {
    pub(super) fn cycles(&self) -> f64 {
        let all = [self.issue, self.first_cache, self.second_cache, self.memory];
        let (most, sum) = (all.into_iter().fold(0.0, f64::max), all.iter().sum::<f64>());
        (most + 0.2 * (sum - most)) * self.overhead
    }

    pub(super) fn of(table: &AccessTable<'_>, schedule: &Schedule) -> Self {
        let (target, team) = (table.request.target, &schedule.team);
        let sites = match schedule.staging {
            Some(_) => Sites::find(&table.module, &table.forms, &table.spaces, &schedule.axes),
            None => Vec::new(),
        };
        let model = Model {
            table,
            schedule,
            sites: &sites,
        };
        let (traffic, copies) = (model.traffic(), f64::from(schedule.copies()));
        let carried = table
            .loops
            .values()
            .map(|it| it.carried)
            .max()
            .unwrap_or(1)
            .max(1);
        let live = (f64::from(carried) + model.kept_words()) * copies
            + (traffic.in_flight / 4.0).min(96.0) * 0.6;
        let registers = 20.0 + (table.weight as f64).sqrt().min(48.0) + live;

        let (threads, processors) = (f64::from(schedule.threads()), target.processors as f64);
        let padded = schedule.axes.iter().map(|axis| {
            let length: u64 = axis.loops.iter().map(|&it| table.trips[it]).product();
            (length + u64::from(axis.skew)).div_ceil(axis.extent().into()) as f64
        });
        let blocks = padded.product::<f64>() * f64::from(team.parts());
        let staged = schedule
            .staging
            .as_ref()
            .map_or(0, |it| staged_bytes(&sites, &schedule.axes, it.depth));
        let room = [
            (target.threads / target.processors) as f64 / threads,
            f64::from(REGISTERS) / registers.min(255.0) / threads,
            f64::from(target.shared_bytes / (staged + routes::shared_bytes(schedule)).max(1)),
        ];
        let room = room.into_iter().fold(32.0, f64::min).floor().max(1.0);
        let resident = room.min(blocks / processors) * threads;
        let iterations = table.iterations as f64 / processors;
        // Idle lanes cost as much as busy ones, and so do duplicates.
        let busy = table.iterations as f64
            / (blocks / f64::from(team.parts()) * f64::from(schedule.teams()) * copies);
        let warps = iterations
            / LANES
            / if schedule.duplicates() {
                busy
            } else {
                busy.sqrt()
            };
        let setup = (12.0 + 8.0 * table.trips.len() as f64) * f64::from(team.lanes) / copies;
        let instructions = table.arithmetic + traffic.instructions + setup;
        let unrolled = schedule
            .staging
            .as_ref()
            .map_or(schedule.batch, |it| it.depth);
        let stalls = (READY_INSTRUCTIONS
            / (resident * (copies * f64::from(unrolled)).min(8.0).sqrt()))
        .max(1.0);
        let latency = 1.0 + BYTES_IN_FLIGHT / (resident * traffic.in_flight.clamp(4.0, 256.0));
        let waiting = if team.lanes == 1 {
            traffic.waits * LOAD_CYCLES * LANES / resident.max(LANES)
        } else {
            0.0
        };
        let each = blocks / processors;
        let spills = (registers / (f64::from(REGISTERS) / threads).min(232.0))
            .max(1.0)
            .powi(2);
        Self {
            issue: warps * (instructions / INSTRUCTIONS * stalls + waiting),
            first_cache: warps * traffic.wavefronts,
            second_cache: iterations * traffic.cache_bytes / CACHE_BYTES * latency,
            memory: model.memory_bytes() / processors / MEMORY_BYTES * latency,
            overhead: each.ceil() / each.max(1.0)
                * spills
                * (1.0 + 0.012 * (copies * f64::from(schedule.batch)).log2()),
            registers: registers as u32,
        }
    }
}

struct Model<'a> {
    table: &'a AccessTable<'a>,
    schedule: &'a Schedule,
    sites: &'a [Site],
}

/// Accesses whose addresses differ by constants.
struct Group<'a> {
    first: &'a Row,
    offsets: Vec<i64>,
}

/// `offsets` with each of `count` multiples of `step` added.
fn repeat(offsets: &mut Vec<i64>, step: i64, count: u32) {
    let each = (0..i64::from(count)).flat_map(|k| {
        offsets
            .iter()
            .map(move |it| it.wrapping_add(step.wrapping_mul(k)))
    });
    *offsets = each.collect();
    offsets.sort_unstable();
    offsets.dedup();
}

impl Model<'_> {
    fn memory_bytes(&self) -> f64 {
        let footprints = self.table.request.facts.footprints.iter();
        footprints
            .map(|it| (it.touched.len() + it.written.len() / 2) as f64)
            .sum()
    }

    /// The registers of what an iteration loads in a loop, but needs to load only once.
    fn kept_words(&self) -> f64 {
        let rows = self.table.rows.iter().filter(|it| self.is_invariant(it));
        rows.map(|it| it.access.size().max(4) as f64 / 4.0).sum()
    }

    fn is_invariant(&self, row: &Row) -> bool {
        row.is_load()
            && row
                .loops
                .last()
                .is_some_and(|&it| self.table.step(row, it) == Some(0))
    }

    fn traffic(&self) -> Traffic {
        let mut groups: Vec<Group<'_>> = Vec::new();
        for row in &self.table.rows {
            let key = |it: &Row| (it.space, it.access.kind, it.loops.last().copied());
            match groups
                .iter_mut()
                .find(|it| key(it.first) == key(row) && it.first.offset.terms == row.offset.terms)
            {
                Some(group) => group.offsets.push(row.offset.constant),
                None => groups.push(Group {
                    first: row,
                    offsets: vec![row.offset.constant],
                }),
            }
        }
        let mut traffic = Traffic::default();
        for group in &groups {
            let row = group.first;
            let route = match row.space {
                Some(Space::Buffer(it)) => self.schedule.routes[it.index()],
                _ => Route::Direct,
            };
            let count = row.times * group.offsets.len() as f64;
            let mut streams = self.sites.iter().flat_map(|it| &it.streams);
            match (route, streams.find(|it| it.address == row.access.address)) {
                (Route::Partial(it), _) => {
                    // The lanes that share a replica meet in one bank if they update whole records.
                    let sharers = f64::from(WARP / it.replicas);
                    let is_record = row.offset.alignment(SECTOR_BYTES) == SECTOR_BYTES;
                    let conflicts = if is_record {
                        sharers
                    } else {
                        sharers.sqrt().min(3.5)
                    };
                    traffic.wavefronts +=
                        count * conflicts * if it.ty.is_float() { 6.0 } else { 1.5 };
                    traffic.wavefronts += if it.has_more {
                        count * ATOMIC_CYCLES / 3.0
                    } else {
                        0.0
                    };
                    traffic.instructions += 4.0 * count;
                }
                (Route::Records(it), _) => {
                    traffic.wavefronts +=
                        (count + 2.0 * f64::from(it.words)) * f64::from(it.word / 4);
                    traffic.instructions += count + 3.0 * f64::from(it.words);
                    traffic.cache_bytes += f64::from(it.words * it.word);
                    traffic.in_flight += f64::from(it.words * it.word);
                }
                (_, Some(stream)) => self.staged(&mut traffic, group, stream),
                _ if row.access.kind == AccessKind::Atomic => {
                    let copies = f64::from(self.schedule.copies());
                    let share = match self.schedule.merges_atomics {
                        true if row.offset.terms.is_empty() => 8.0 / copies,
                        // How many neighbours meet at an address is for the data to say.
                        true => 0.4 + 0.2 / copies.min(8.0),
                        false if row.offset.terms.is_empty() => 8.0,
                        false => 1.0,
                    };
                    traffic.wavefronts += count * ATOMIC_CYCLES * share;
                    traffic.instructions += count
                        * if self.schedule.merges_atomics {
                            12.0
                        } else {
                            2.0
                        };
                }
                _ => self.direct(&mut traffic, group),
            }
        }
        traffic
    }

    fn staged(&self, traffic: &mut Traffic, group: &Group<'_>, stream: &Stream) {
        let (schedule, size) = (self.schedule, stream.ty.size() as f64);
        let depth = schedule
            .staging
            .as_ref()
            .filter(|_| stream.loop_step != 0)
            .map_or(1, |it| it.depth);
        let count = group.first.times * group.offsets.len() as f64;
        let sides = schedule
            .axes
            .iter()
            .zip(&stream.steps)
            .filter(|it| *it.1 != 0);
        let own = f64::from(sides.clone().map(|it| it.0.copies()).product::<u32>());
        let elements = f64::from(stream.elements(&schedule.axes, depth));
        let moved = elements / f64::from(depth * schedule.teams() * schedule.copies());
        let width = if moved < 1.0 {
            f64::from(WIDE_BYTES) / size
        } else {
            1.0
        };
        let reads = own / f64::from(schedule.copies());
        traffic.instructions +=
            count * (reads / width + 4.0 * moved + 4.0 / f64::from(depth * schedule.copies()));
        traffic.wavefronts +=
            count * (reads * size / if moved < 1.0 { 8.0 } else { 4.0 } + moved * size);
        let spans = sides
            .map(|it| (it.1.unsigned_abs(), it.0.extent()))
            .chain([(stream.loop_step.unsigned_abs(), depth)]);
        let piece = spans
            .filter(|it| it.0 > 0)
            .min()
            .map_or(size, |it| it.0 as f64 * f64::from(it.1));
        traffic.cache_bytes += count * moved * size * (1.0 + SECTOR_BYTES as f64 / piece);
        if !stream.is_store {
            traffic.in_flight +=
                group.offsets.len() as f64 * elements / f64::from(schedule.threads()) * size;
        }
    }

    /// The directions in which a thread's copies and a block's threads move: the step, the threads,
    /// and the run and the rounds of each thread. Neighbouring threads lie along the first.
    fn directions(&self, row: &Row) -> Vec<(Option<i64>, u32, u32, u32)> {
        let (table, team) = (self.table, &self.schedule.team);
        let axes = self.schedule.axes.iter().map(|axis| {
            let fastest = axis
                .loops
                .last()
                .map(|&it| table.step(row, table.counter(it)));
            (
                fastest.unwrap_or(Some(0)),
                axis.teams,
                axis.run,
                axis.rounds,
            )
        });
        let mut all: Vec<_> = axes.collect();
        if let Some(&inner) = row.loops.last() {
            let step = table.step(row, inner);
            match team.loops.contains(&inner) {
                true => all.insert(
                    usize::from(team.is_interleaved),
                    (step, team.lanes, team.run, team.rounds),
                ),
                false => all.push((step, 1, self.schedule.batch, 1)),
            }
        }
        all
    }

    fn direct(&self, traffic: &mut Traffic, group: &Group<'_>) {
        let (row, size) = (group.first, group.first.access.size());
        let mut directions = self.directions(row);
        if row.is_conditional {
            // Each copy has a branch of its own, and they share nothing.
            directions.iter_mut().for_each(|it| {
                (it.0, it.2, it.3) = (it.0.map(|step| step.wrapping_mul(it.2.into())), 1, 1)
            });
        }
        if !row.is_in_buffer() {
            // A private array's copies alternate, whatever its index is.
            directions.iter_mut().for_each(|it| it.0 = None);
            directions.insert(0, (Some(size), WARP, 1, 1));
        }
        let is_known = |it: &(Option<i64>, u32, u32, u32)| it.0.is_some();
        let product = |all: &mut dyn Iterator<Item = u32>| all.map(f64::from).product::<f64>();
        let mut own = group.offsets.clone();
        let mut alignment = if self.table.is_aligned(row) {
            i64::from(WIDE_BYTES)
        } else {
            size
        };
        let mut rest = row.offset.clone();
        for &(step, threads, run, rounds) in directions.iter().filter(|it| is_known(it)) {
            let step = step.unwrap_or(0);
            repeat(&mut own, step, run);
            repeat(&mut own, step.wrapping_mul((run * threads).into()), rounds);
            // A run that is no power of two is a whole loop.
            alignment = 1
                << (alignment | step.wrapping_mul(run.next_power_of_two().into())).trailing_zeros();
            rest = rest.filtered(|_, coefficient| coefficient != step);
        }
        alignment = rest.alignment(alignment).max(size);
        if !row.is_compiled_in || row.is_conditional {
            alignment = alignment
                .min(row.offset.alignment(WIDE_BYTES.into()))
                .max(size);
        }
        let skew = self
            .schedule
            .axes
            .first()
            .map_or(0, |it| i64::from(it.skew))
            * size;
        let mut chunks: Vec<i64> = own
            .iter()
            .map(|it| it.wrapping_sub(skew).div_euclid(alignment))
            .collect();
        chunks.dedup();
        let known_copies = product(
            &mut directions
                .iter()
                .filter(|it| is_known(it))
                .map(|it| it.2 * it.3),
        );
        let all_copies = product(&mut directions.iter().map(|it| it.2 * it.3));
        let repeats = row.loops.last().filter(|_| self.is_invariant(row));
        let times = row.times
            / repeats.map_or(1.0, |it| {
                (self.table.loops[it].trips / u64::from(self.schedule.batch)).max(1) as f64
            });
        let accesses = times * chunks.len() as f64 / known_copies;
        let bytes = own.len() as f64 * size as f64 / chunks.len() as f64;

        let (mut lanes, mut lines) = (WARP, 1.0);
        for &(step, threads, run, _) in &directions {
            let along = f64::from(threads.min(lanes));
            let apart =
                step.map(|it| it.unsigned_abs() as f64 * f64::from(run) / f64::from(LINE_BYTES));
            lines *= apart.map_or(along.min(SCATTERED_LINES), |it| {
                (along * it).clamp(1.0, along)
            });
            lanes /= threads.min(lanes);
        }
        let is_offset = chunks.len() > 1 && alignment < WIDE_BYTES.into();
        traffic.instructions += 1.3 * accesses;
        traffic.wavefronts +=
            accesses * (lines + if is_offset { 0.5 } else { 0.0 }).max(bytes / 8.0);
        if row.is_load() {
            let waits = if row.is_conditional {
                1.0
            } else {
                all_copies / known_copies
            };
            let is_broadcast = directions.first().is_some_and(|it| it.0 == Some(0));
            traffic.in_flight +=
                own.len() as f64 * size as f64 * waits * if is_broadcast { 0.25 } else { 1.0 };
            if !self.is_invariant(row) && !row.loops.is_empty() {
                traffic.waits = traffic
                    .waits
                    .max(row.times / f64::from(self.schedule.batch * self.schedule.copies()));
            }
        }
        traffic.cache_bytes += times * self.sector_bytes(group, &directions);
    }

    /// The bytes of the sectors that a block touches, for each of its iterations and trips.
    fn sector_bytes(&self, group: &Group<'_>, directions: &[(Option<i64>, u32, u32, u32)]) -> f64 {
        let row = group.first;
        let (mut starts, mut span, mut places) = (group.offsets.clone(), row.access.size(), 1.0);
        let mut known: Vec<(i64, u32)> = Vec::new();
        for &(step, threads, run, rounds) in directions {
            // Stores do not meet in the first cache.
            let extent = threads
                * if row.is_load() {
                    run * rounds
                } else {
                    run.min(WIDE_BYTES / span as u32).max(1)
                };
            known.extend(step.map(|it| (it.saturating_abs(), extent)));
        }
        known.sort_unstable();
        for (step, extent) in known {
            if step <= span.max(SECTOR_BYTES) {
                span += step * i64::from(extent - 1);
            } else {
                repeat(&mut starts, step, extent.min(16));
                places /= f64::from(extent.div_ceil(16));
            }
            places *= f64::from(extent);
        }
        starts.sort_unstable();
        let piece = span.max(SECTOR_BYTES)
            + if span > SECTOR_BYTES {
                SECTOR_BYTES / 2
            } else {
                0
            };
        let gaps = starts
            .windows(2)
            .map(|it| it[1].saturating_sub(it[0]).min(piece));
        let bytes = (gaps.sum::<i64>() + piece) as f64 / places;
        // What a block reads again and again stays in the first cache.
        let is_small = |it| matches!(it, Space::Buffer(it) if self.table.request.facts.footprints[it.index()].touched.len() <= 32 << 10);
        if row.space.is_some_and(is_small) {
            0.0
        } else {
            bytes
        }
    }
}
