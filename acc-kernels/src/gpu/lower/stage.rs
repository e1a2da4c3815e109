//! Passes a tile's [streams](Stream) through shared memory.
//!
//! An inner loop is cut into chunks of a few trips. For each chunk the block's threads fetch what
//! its iterations will load, in the order of memory, and each iteration then runs its trips in
//! their own order, so no result changes. The next chunk waits in registers meanwhile. This pass
//! writes the code of one iteration; jamming its copies gives each thread a tile of registers.

use super::distribute::{Side, Tile};
use crate::gpu::analysis::{
    Access, Forms, Site, Sites, Spaces, Stream, assigned, stable_registers, total_weight,
};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, constant, number, truth};
use crate::gpu::schedule::{Axis, Schedule, Staging};
use crate::gpu::{LINE_BYTES, WIDE_BYTES};
use crate::typed::{Block, Counter, Operand, Reg, Scalar, Space, Stmt, Value};

/// The [`total_weight`] to which the trips of a chunk are written out, for all of a thread's copies.
const UNROLLED_WEIGHT: u64 = 4096;

pub(super) fn sites(
    module: &Module,
    forms: &Forms,
    spaces: &Spaces,
    schedule: &Schedule,
) -> Vec<Site> {
    match schedule.staging {
        Some(_) => Sites::find(module, forms, spaces, &schedule.axes),
        None => Vec::new(),
    }
}

/// The shared memory that staging takes.
pub(crate) fn shared_bytes(sites: &[Site], axes: &[Axis], depth: u32) -> u32 {
    let bytes = |site: &Site| {
        let one: u32 = site
            .streams
            .iter()
            .map(|it| Layout::new(it, axes, depth).bytes)
            .sum();
        one * (1 + u32::from(site.is_double_buffered()))
    };
    sites.iter().map(bytes).max().unwrap_or(0)
}

/// A direction in which a stream moves.
#[derive(Clone, Copy)]
struct Dimension {
    /// The tile's axis, or none for the loop.
    axis: Option<usize>,
    extent: u32,
    /// In bytes, in the buffer.
    step: i64,
    /// In elements, in shared memory.
    pitch: u32,
    /// This many of a thread's copies lie side by side in shared memory, to be loaded at once.
    together: u32,
}

/// A stream's tile in shared memory.
struct Layout {
    /// In the order of memory: the one with the least step first.
    dimensions: Vec<Dimension>,
    bytes: u32,
}

impl Layout {
    fn new(stream: &Stream, axes: &[Axis], depth: u32) -> Self {
        let size = stream.ty.size() as u32;
        let along_axes = (0..axes.len()).map(|it| (Some(it), axes[it].extent(), stream.steps[it]));
        let all: Vec<_> = along_axes
            .chain([(None, depth, stream.loop_step)])
            .filter(|it| it.2 != 0)
            .collect();
        let nearest = all
            .iter()
            .min_by_key(|it| it.2.unsigned_abs())
            .map(|it| (it.0, it.1));
        let is_shared =
            (axes.iter().zip(&stream.steps)).any(|(axis, &step)| axis.extent() > 1 && step == 0);
        let (mut dimensions, mut pitch) = (Vec::new(), 1);
        for (axis, extent, step) in all {
            let copies = axis
                .filter(|_| pitch == 1 && is_shared)
                .map_or(1, |it| axes[it].copies());
            let together = copies.min(WIDE_BYTES / size);
            dimensions.push(Dimension {
                axis,
                extent,
                step,
                pitch,
                together,
            });
            // Threads that fill the tile across its rows should not all meet in one bank.
            let padding = match nearest {
                Some((fastest, filled)) if pitch == 1 && fastest != axis => {
                    (LINE_BYTES / size / filled)
                        .max(4 / size)
                        .max(1)
                        .next_multiple_of(together)
                }
                _ => 0,
            };
            pitch = pitch * extent + padding;
        }
        dimensions.sort_by_key(|it| it.step.unsigned_abs());
        let bytes = (pitch * size).next_multiple_of(WIDE_BYTES);
        Self { dimensions, bytes }
    }
}

impl Dimension {
    /// Where in this dimension a copy of a team finds its element.
    fn slot(&self, b: &mut Builder<'_>, axis: &Axis, team: Operand, copy: Operand) -> Operand {
        let (group, within) = (b.div(copy, self.together), b.rem(copy, self.together));
        let group = b.mul_add(group, axis.teams, team);
        b.mul_add(group, self.together, within)
    }

    /// The same for a place of the tile.
    fn slot_of(&self, b: &mut Builder<'_>, axis: &Axis, place: Operand) -> Operand {
        if self.together == axis.run {
            return place;
        }
        let (round, within) = (b.div(place, axis.run * axis.teams), b.rem(place, axis.run));
        let (team, copy) = (
            b.digit(place, axis.run, axis.teams),
            b.mul_add(round, axis.run, within),
        );
        self.slot(b, axis, team, copy)
    }
}

pub(super) fn stage(module: &mut Module, schedule: &Schedule, tile: &Tile, sites: &[Site]) {
    let Some(staging) = &schedule.staging else {
        return;
    };
    let storage = module.shared(shared_bytes(sites, &schedule.axes, staging.depth));
    // The sites take turns in the same memory, so it must count as one space.
    let space = Space::Local(module.local(storage));
    let stable = stable_registers(&module.kernel);
    let stager = |site| Stager::new(schedule, staging, tile, site, (space, &stable));
    let site_of = |counter: Option<Reg>| sites.iter().find(|it| it.counter == counter).map(stager);
    let body = std::mem::take(&mut module.kernel.body);
    module.kernel.body = match site_of(None) {
        Some(stager) => module.build(|b| stager.body(b, body)),
        None => module.build(|b| loops(b, body, &|counter| site_of(Some(counter)))),
    };
}

fn loops<'a>(b: &mut Builder<'_>, block: Block, site_of: &impl Fn(Reg) -> Option<Stager<'a>>) {
    let staged = |it: &Stmt| match it {
        Stmt::For { counter, .. } => site_of(counter.register),
        _ => None,
    };
    for mut statement in block {
        match (staged(&statement), &mut statement) {
            (Some(stager), Stmt::For { counter, body, .. }) => {
                stager.inner_loop(b, (*counter, body), None);
                continue;
            }
            (_, Stmt::For { body, .. }) => {
                *body = b.build(|b| loops(b, std::mem::take(body), site_of))
            }
            (
                _,
                Stmt::If {
                    condition, then, ..
                },
            ) => {
                let found = then
                    .iter()
                    .enumerate()
                    .find_map(|(at, it)| Some((at, staged(it)?)));
                if let Some((at, stager)) = found {
                    let mut before: Block = then.drain(..=at).collect();
                    if let Some(Stmt::For { counter, body, .. }) = before.pop() {
                        b.when(*condition, |b| b.extend(before));
                        stager.inner_loop(b, (counter, &body), Some(*condition));
                    }
                }
            }
            _ => {}
        }
        b.push(statement);
    }
}

/// Writes the code of one site.
struct Stager<'a> {
    schedule: &'a Schedule,
    staging: &'a Staging,
    tile: &'a Tile,
    site: &'a Site,
    space: Space,
    stable: &'a [bool],
    /// For each stream, its layout and where that starts.
    layouts: Vec<(Layout, u32)>,
    /// The bytes of one set of tiles.
    bytes: u32,
}

/// One of the elements of a tile that a thread moves.
struct Element {
    in_buffer: Operand,
    in_tile: Operand,
    /// It belongs to an iteration and a trip that exist.
    exists: Operand,
}

/// The trips of one chunk.
#[derive(Clone, Copy)]
struct Chunk {
    first: Operand,
    /// Where the loop ends, if that may be within the chunk.
    end: Option<Operand>,
    tiles: Operand,
}

impl<'a> Stager<'a> {
    fn new(
        schedule: &'a Schedule,
        staging: &'a Staging,
        tile: &'a Tile,
        site: &'a Site,
        (space, stable): (Space, &'a [bool]),
    ) -> Self {
        let mut bytes = 0;
        let layouts = site.streams.iter().map(|stream| {
            let (layout, start) = (Layout::new(stream, &schedule.axes, staging.depth), bytes);
            bytes += layout.bytes;
            (layout, start)
        });
        let layouts = layouts.collect();
        Self {
            schedule,
            staging,
            tile,
            site,
            space,
            stable,
            layouts,
            bytes,
        }
    }

    /// The streams that are loaded or else stored, each with the number of an element that a thread
    /// moves.
    fn moves(&self, is_store: bool) -> Vec<(usize, u32)> {
        let own = self
            .site
            .streams
            .iter()
            .enumerate()
            .filter(|it| it.1.is_store == is_store);
        let turns = |it: &Stream| {
            it.elements(&self.schedule.axes, self.staging.depth)
                .div_ceil(self.schedule.threads())
        };
        own.flat_map(|(index, it)| (0..turns(it)).map(move |turn| (index, turn)))
            .collect()
    }

    /// Whether this thread has any element of the stream to move.
    fn takes_part(&self, b: &mut Builder<'_>, index: usize) -> Operand {
        let thread = b.thread();
        b.lt(
            thread,
            self.site.streams[index].elements(&self.schedule.axes, self.staging.depth),
        )
    }

    fn element(&self, b: &mut Builder<'_>, (index, turn): (usize, u32), chunk: Chunk) -> Element {
        let (stream, (layout, start)) = (&self.site.streams[index], &self.layouts[index]);
        let (thread, size) = (b.thread(), stream.ty.size() as u64);
        let mut in_tile = b.offset(chunk.tiles, *start, 1);
        let (mut terms, mut conditions, mut below) = (Vec::new(), Vec::new(), 1);
        for dimension in &layout.dimensions {
            // The sizes are powers of two, so the thread and the turn give different bits.
            let digit = b.digit(thread, below, dimension.extent);
            let digit = b.add(digit, turn * b.threads / below % dimension.extent);
            below *= dimension.extent;
            let side: Option<&Side> = dimension.axis.map(|it| &self.tile.sides[it]);
            let slot = side.map_or(digit, |it| dimension.slot_of(b, &it.axis, digit));
            in_tile = b.offset(in_tile, slot, u64::from(dimension.pitch) * size);
            let mut place = b.add(side.map_or(chunk.first, |it| it.origin.into()), digit);
            let end = side.map_or(chunk.end, |it| Some(it.length));
            conditions.extend(end.map(|it| b.lt(place, it)));
            place = match (side, end) {
                _ if stream.is_store => place,
                (Some(side), _) => side.within(b, place),
                (None, Some(end)) => {
                    let last = b.sub(end, 1);
                    b.min(place, last)
                }
                (None, None) => place,
            };
            terms.push((place, dimension.step));
        }
        Element {
            in_buffer: self.address(b, stream, &terms),
            in_tile,
            exists: b.all(conditions),
        }
    }

    fn address(&self, b: &mut Builder<'_>, stream: &Stream, terms: &[(Operand, i64)]) -> Operand {
        let (start, base) = (
            b.address(Space::Buffer(stream.buffer)),
            b.poly(&stream.base),
        );
        let readable = self.staging.readable[stream.buffer.index()].as_ref();
        let Some(readable) = readable.filter(|_| stream.is_speculative) else {
            let start = b.offset(start, base, 1);
            return (terms.iter().rev())
                .fold(start, |at, &(place, step)| b.offset(at, place, step as u64));
        };
        let offset = terms.iter().rev().fold(base, |sum, &(place, step)| {
            let place = b.value(Scalar::I64, Value::Cast(place));
            b.mul_add(place, constant(Scalar::I64, step), sum)
        });
        let size = stream.ty.size() as u64;
        let ends = [
            readable.start.next_multiple_of(size),
            readable.end / size * size - size,
        ];
        let offset = b.max(offset, constant(Scalar::I64, ends[0] as i64));
        let offset = b.min(offset, constant(Scalar::I64, ends[1] as i64));
        b.offset(start, offset, 1)
    }

    /// Loads a chunk into the registers `waiting`.
    fn fetch(&self, b: &mut Builder<'_>, waiting: &[Reg], chunk: Chunk) {
        let load_all = |b: &mut Builder<'_>, chunk: Chunk| {
            for (&to, one) in waiting.iter().zip(self.moves(false)) {
                let address = self.element(b, one, chunk).in_buffer;
                b.assign(to, Value::Load(address));
            }
        };
        self.whole_or_not(b, chunk, load_all);
    }

    /// Writes `code` twice, so that only the last chunk minds where the loop ends.
    fn whole_or_not(
        &self,
        b: &mut Builder<'_>,
        chunk: Chunk,
        code: impl Fn(&mut Builder<'_>, Chunk),
    ) {
        let Some(end) = chunk.end else {
            return code(b, chunk);
        };
        let next = b.add(chunk.first, self.staging.depth);
        let is_whole = b.le(next, end);
        b.either(
            is_whole,
            |b| code(b, Chunk { end: None, ..chunk }),
            |b| code(b, chunk),
        );
    }

    fn fill(&self, b: &mut Builder<'_>, waiting: &[Reg], chunk: Chunk) {
        for (&value, one) in waiting.iter().zip(self.moves(false)) {
            let (address, takes_part) = (
                self.element(b, one, chunk).in_tile,
                self.takes_part(b, one.0),
            );
            b.when(takes_part, |b| b.store(address, value));
        }
        b.barrier(b.threads);
    }

    fn write_back(&self, b: &mut Builder<'_>, chunk: Chunk) {
        b.barrier(b.threads);
        for one in self.moves(true) {
            let (element, takes_part) = (self.element(b, one, chunk), self.takes_part(b, one.0));
            let is_wanted = b.and(element.exists, takes_part);
            b.when(is_wanted, |b| {
                let value = b.load(self.site.streams[one.0].ty, element.in_tile);
                b.store(element.in_buffer, value);
            });
        }
    }

    /// `body`, with its streams' accesses turned to the tiles, at this trip of the chunk.
    fn redirected(&self, b: &mut Builder<'_>, body: Block, tiles: Operand, trip: Operand) {
        let body = b.rewrite(body, &mut |b, mut statement| {
            let index = Access::of(&b.kernel, &statement).and_then(|it| self.site.position(it));
            if let (
                Some(index),
                Stmt::Store { address, .. }
                | Stmt::Assign {
                    value: Value::Load(address),
                    ..
                },
            ) = (index, &mut statement)
            {
                let ((layout, start), size) = (
                    &self.layouts[index],
                    self.site.streams[index].ty.size() as u64,
                );
                *address = b.offset(tiles, *start, 1);
                for dimension in &layout.dimensions {
                    let side = dimension.axis.map(|it| &self.tile.sides[it]);
                    let slot = side.map_or(trip, |it| {
                        dimension.slot(b, &it.axis, it.team.into(), it.copy.into())
                    });
                    *address = b.offset(*address, slot, u64::from(dimension.pitch) * size);
                }
            }
            b.push(statement);
        });
        b.extend(body);
    }

    /// Registers for the elements that are on their way, and the first chunk.
    fn start(&self, b: &mut Builder<'_>, end: Option<Operand>) -> (Vec<Reg>, Chunk) {
        b.barrier(b.threads);
        let waiting = self
            .moves(false)
            .into_iter()
            .map(|it| b.register(self.site.streams[it.0].ty));
        let (waiting, first) = (waiting.collect(), number(0u32));
        (
            waiting,
            Chunk {
                first,
                end,
                tiles: b.address(self.space),
            },
        )
    }

    fn body(&self, b: &mut Builder<'_>, body: Block) {
        let (waiting, chunk) = self.start(b, None);
        self.fetch(b, &waiting, chunk);
        self.fill(b, &waiting, chunk);
        self.redirected(b, body, chunk.tiles, chunk.first);
    }

    /// Only the iterations for which `guard` holds run the loop.
    fn inner_loop(
        &self,
        b: &mut Builder<'_>,
        (counter, body): (Counter, &Block),
        guard: Option<Operand>,
    ) {
        let (depth, threads, is_ragged) = (self.staging.depth, b.threads, self.site.is_ragged);
        let is_whole = counter
            .trips
            .bits()
            .is_some_and(|it| it % u128::from(depth) == 0);
        let (waiting, start) = self.start(b, (!is_whole && !is_ragged).then_some(counter.trips));
        let trips = guard.map_or(counter.trips, |it| b.select(it, counter.trips, 0));
        // Those who skip the loop may run it all the same, and then forget what it did.
        let mut changed: Vec<Reg> = assigned(body).into_iter().collect();
        changed.retain(|&it| !self.stable[it.index()]);
        changed.sort_unstable();
        let saved: Vec<(Reg, Reg)> = guard
            .iter()
            .flat_map(|_| &changed)
            .map(|&it| (it, b.variable(it, false)))
            .collect();
        let exists = |b: &mut Builder<'_>, first: Operand| {
            if is_ragged {
                truth(true)
            } else {
                b.lt(first, trips)
            }
        };
        let has_first = exists(b, start.first);
        b.when(has_first, |b| self.fetch(b, &waiting, start));
        let next = b.variable(0, b.is_narrow(trips));
        b.scope(|b, done| {
            let turn = b.build(|b| {
                let number = b.variable(next, b.is_narrow(next));
                let (first, set) = (
                    b.mul(number, depth),
                    b.rem(number, 1 + u32::from(self.site.is_double_buffered())),
                );
                let mut goes_on = b.lt(first, trips);
                if is_ragged {
                    goes_on = b.any(threads, goes_on);
                }
                b.leave_unless(goes_on, done);
                let chunk = Chunk {
                    first,
                    tiles: b.offset(start.tiles, set, self.bytes.into()),
                    ..start
                };
                self.fill(b, &waiting, chunk);
                let after = b.add(first, depth);
                let has_next = exists(b, after);
                b.when(has_next, |b| {
                    self.fetch(
                        b,
                        &waiting,
                        Chunk {
                            first: after,
                            ..chunk
                        },
                    )
                });
                let mut is_short = if is_whole {
                    truth(false)
                } else {
                    b.lt(counter.trips, after)
                };
                is_short = guard.map_or(is_short, |it| b.and(it, is_short));
                let is_short = b.any(1, is_short);
                b.either(
                    is_short,
                    |b| self.short_chunk(b, (counter, body), chunk, trips),
                    |b| self.whole_chunk(b, (counter, body), chunk),
                );
                if !self.site.is_double_buffered() {
                    self.write_back(b, chunk);
                }
                let later = b.add(number, 1);
                b.set(next, later);
            });
            b.push(Stmt::Loop(turn));
        });
        if !self.site.is_double_buffered() {
            b.barrier(threads);
        }
        if let Some(guard) = guard {
            b.either(
                guard,
                |_| {},
                |b| {
                    saved
                        .iter()
                        .for_each(|&(variable, before)| b.set(variable, before))
                },
            );
        }
    }

    fn trip(
        &self,
        b: &mut Builder<'_>,
        (counter, body): (Counter, &Block),
        chunk: Chunk,
        trip: Operand,
    ) {
        let number = b.add(chunk.first, trip);
        b.set(counter.register, number);
        self.redirected(b, body.clone(), chunk.tiles, trip);
    }

    fn whole_chunk(&self, b: &mut Builder<'_>, inner: (Counter, &Block), chunk: Chunk) {
        let weight = total_weight(&b.kernel, inner.1) * u64::from(self.schedule.copies());
        let unrolled =
            (1 << (UNROLLED_WEIGHT / weight.max(1)).clamp(1, 16).ilog2()).min(self.staging.depth);
        let group = |b: &mut Builder<'_>, group: Operand| {
            for trip in 0..unrolled {
                let trip = b.mul_add(group, unrolled, trip);
                self.trip(b, inner, chunk, trip);
            }
        };
        match self.staging.depth / unrolled {
            1 => group(b, number(0u32)),
            groups => b.stride((0, groups, 1), group),
        }
    }

    fn short_chunk(
        &self,
        b: &mut Builder<'_>,
        inner: (Counter, &Block),
        chunk: Chunk,
        trips: Operand,
    ) {
        if !self.site.is_ragged {
            let rest = b.sub(trips, chunk.first);
            return b.stride((0, rest, 1), |b, trip| self.trip(b, inner, chunk, trip));
        }
        b.stride((0, self.staging.depth, 1), |b, trip| {
            let number = b.add(chunk.first, trip);
            let exists = b.lt(number, trips);
            b.when(exists, |b| self.trip(b, inner, chunk, trip));
        });
    }
}
