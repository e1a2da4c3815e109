//! Passes a tile's [streams](Stream) through shared memory.
//!
//! An inner loop is cut into chunks of a few trips. For each chunk the block's threads fetch what
//! its iterations will load, in the order of memory, and each iteration then runs its trips in
//! their own order, so no result changes. The next chunk waits in registers meanwhile. This pass
//! writes the code of one iteration; jamming its copies gives each thread a tile of registers.

mod layout;
mod moves;

use super::distribute::Tile;
use super::jam::{Jam, Parts};
use crate::gpu::analysis::{
    Forms, MemoryOp, Site, Sites, Spaces, assigned, stable_registers, total_weight,
};
use crate::gpu::builder::Builder;
use crate::gpu::module::{self, Module, number, truth};
use crate::gpu::schedule::{Schedule, Staging};
use crate::typed::{Block, Counter, Operand, Reg, Space, Stmt, Value, contains};
use layout::Layout;

pub(crate) use layout::shared_bytes;

/// The [`total_weight`] to which the trips of a chunk are written out, for all of a thread's copies.
const UNROLLED_WEIGHT: u64 = 4096;

/// The copies that give a thread enough to do while each waits for its own results.
const INDEPENDENT: u32 = 4;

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

    /// `body`, with its streams' accesses turned to the tiles, at this trip of the chunk.
    fn redirected(&self, b: &mut Builder<'_>, body: Block, tiles: Operand, trip: Operand) {
        let body = b.rewrite(body, &mut |b, mut statement| {
            let index = MemoryOp::of(&b.kernel, &statement).and_then(|it| self.site.position(it));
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
        let end = self
            .site
            .start
            .map_or(counter.trips, |it| b.add(it, counter.trips));
        let trips = guard.map_or(end, |it| b.select(it, end, 0));
        // Those who skip the loop may run it all the same, and then forget what it did.
        let changed = self.variables(body);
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
        let next = b.variable(0, b.is_narrow(trips));
        self.skip_chunks(b, next, trips);
        let first = b.mul(next, depth);
        let has_first = exists(b, first);
        b.when(has_first, |b| {
            self.fetch(b, &waiting, Chunk { first, ..start })
        });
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
                    b.lt(end, after)
                };
                if let Some(start) = self.site.start {
                    let is_early = b.lt(first, start);
                    is_short = b.or(is_short, is_early);
                }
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

    /// Moves `next` on to the first chunk in which any iteration of the tile has a trip.
    fn skip_chunks(&self, b: &mut Builder<'_>, next: Reg, end: Operand) {
        let Some(start) = self.site.start else {
            return;
        };
        b.scope(|b, found| {
            let turn = b.build(|b| {
                let (later, threads) = (b.add(next, 1), b.threads);
                let (has_trips, after) = (b.lt(start, end), b.mul(later, self.staging.depth));
                let has_begun = b.lt(start, after);
                let has_begun = b.and(has_begun, has_trips);
                let (is_needed, has_begun) = (b.any(threads, has_trips), b.any(threads, has_begun));
                let is_early = b.not(has_begun);
                let goes_on = b.and(is_needed, is_early);
                b.leave_unless(goes_on, found);
                b.set(next, later);
            });
            b.push(Stmt::Loop(turn));
        });
    }

    fn trip(
        &self,
        b: &mut Builder<'_>,
        (counter, body): (Counter, &Block),
        chunk: Chunk,
        trip: Operand,
    ) {
        let number = b.add(chunk.first, trip);
        let own = self.site.start.map_or(number, |it| b.sub(number, it));
        b.set(counter.register, own);
        self.redirected(b, body.clone(), chunk.tiles, trip);
    }

    fn whole_chunk(&self, b: &mut Builder<'_>, inner: (Counter, &Block), chunk: Chunk) {
        let weight = total_weight(&b.kernel, inner.1) * u64::from(self.schedule.copies());
        let unrolled =
            (1 << (UNROLLED_WEIGHT / weight.max(1)).clamp(1, 16).ilog2()).min(self.staging.depth);
        let has_effect = |it: &Stmt| {
            matches!(
                it,
                Stmt::Store { .. } | Stmt::Atomic { .. } | Stmt::Allocate { .. }
            )
        };
        let has_company = self.schedule.copies() >= INDEPENDENT || contains(inner.1, &has_effect);
        let together = if has_company {
            1
        } else {
            unrolled.min(2 * INDEPENDENT / self.schedule.copies())
        };
        let group = |b: &mut Builder<'_>, group: Operand| {
            for first in (0..unrolled).step_by(together as usize) {
                let trips: Vec<Operand> = (first..first + together)
                    .map(|it| b.mul_add(group, unrolled, it))
                    .collect();
                match trips[..] {
                    [trip] => self.trip(b, inner, chunk, trip),
                    _ => self.overlapped(b, inner, chunk, &trips),
                }
            }
        };
        match self.staging.depth / unrolled {
            1 => group(b, number(0u32)),
            groups => b.stride((0, groups, 1), group),
        }
    }

    /// Runs what several trips do not owe to each other in lockstep, and then the rest in order.
    fn overlapped(
        &self,
        b: &mut Builder<'_>,
        inner: (Counter, &Block),
        chunk: Chunk,
        trips: &[Operand],
    ) {
        let trip = b.index(true);
        let body = b.build(|b| self.trip(b, inner, chunk, trip.into()));
        let carried = self.variables(inner.1).into_iter().collect();
        let parts = Parts::new((b, &Spaces::new(&b.kernel)), &body, carried, |_| true);
        let bindings: Vec<_> = trips.iter().map(|&it| vec![(trip, it)]).collect();
        let jam = Jam::new(b, &parts, &bindings);
        let head = jam.head(b);
        b.extend(head);
        b.extend(jam.tails());
    }

    /// The registers that `body` sets, and that may outlive a trip.
    fn variables(&self, body: &Block) -> Vec<Reg> {
        let mut all: Vec<Reg> = assigned(body).into_iter().collect();
        all.retain(|it| self.stable.get(it.index()) == Some(&false));
        all.sort_unstable();
        all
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
            let bounds = [
                b.le(self.site.start.unwrap_or(module::number(0u32)), number),
                b.lt(number, trips),
            ];
            let exists = b.all(bounds);
            b.when(exists, |b| self.trip(b, inner, chunk, trip));
        });
    }
}
