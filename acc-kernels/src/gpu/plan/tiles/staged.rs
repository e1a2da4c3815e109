//! Proposes tiles that pass through shared memory.

use super::super::Family;
use super::{THREADS, Tiler, threads_for};
use crate::gpu::analysis::{AccessKind, Site, Sites};
use crate::gpu::lower::staged_bytes;
use crate::gpu::schedule::{Axis, Staging};
use crate::gpu::{STATIC_SHARED_BYTES, WARP, WIDE_BYTES};

/// The most bytes that a thread holds of the next chunk of a staged loop.
const MOST_WAITING_BYTES: u32 = 320;

impl Tiler<'_> {
    pub(super) fn staged(&mut self) {
        let [ref outer @ .., x] = self.order.clone()[..] else {
            return;
        };
        let mut shapes = vec![(32, 1), (64, 1), (128, 1), (64, 2), (128, 2), (128, 4)];
        // Large blocks can share many replicas of partial results.
        if self
            .table
            .rows
            .iter()
            .any(|it| it.access.kind == AccessKind::Atomic)
        {
            shapes.extend([(256, 2), (256, 4), (512, 2)]);
        }
        for (teams, rounds) in shapes {
            self.stage(
                vec![Axis::new(vec![x], teams, 1, rounds)],
                &[8, 16, 32, 128],
            );
        }
        let size = self
            .table
            .rows
            .iter()
            .map(|it| it.access.size() as u32)
            .max()
            .unwrap_or(4);
        for &y in outer.iter().rev().take(3) {
            let side = |depth: usize, teams: u32, copies: u32| {
                let trips = self.table.trips[depth];
                let run = if depth == x && !trips.is_multiple_of(4) {
                    1
                } else {
                    copies.min(WIDE_BYTES / size)
                };
                let teams = teams.min(threads_for(trips));
                let copies = copies.min(threads_for(trips.div_ceil(teams.into())));
                Axis::new(
                    vec![depth],
                    teams,
                    run.min(copies),
                    copies / run.min(copies),
                )
            };
            let products = [
                (16, 8, 16, 8),
                (8, 8, 16, 8),
                (16, 4, 16, 8),
                (16, 4, 16, 4),
                (16, 2, 16, 2),
                (8, 4, 16, 4),
            ];
            let products = products.map(|it| vec![side(x, it.0, it.1), side(y, it.2, it.3)]);
            let transposes = [(32, 32, 128), (64, 64, 256), (64, 32, 256), (128, 32, 256)].map(
                |(wide, high, threads): (u32, u32, u32)| {
                    let [width, height] = [x, y].map(|it| threads_for(self.table.trips[it]));
                    let width = width.min(wide.max(wide * high / height));
                    let height = height.min(wide * high / width);
                    let teams = width.min(if height < 8 {
                        threads
                    } else {
                        WARP.max(wide / 2)
                    });
                    let rows = (threads / teams).min(height);
                    vec![
                        Axis::new(vec![x], teams, 1, width / teams),
                        Axis::new(vec![y], rows, 1, height / rows),
                    ]
                },
            );
            let has_loops = !self.table.loops.is_empty();
            for axes in products.into_iter().filter(|_| has_loops).chain(transposes) {
                self.stage(axes, &[8, 16]);
            }
        }
    }

    fn stage(&mut self, wide: Vec<Axis>, depths: &[u32]) {
        let (table, axes) = (self.table, self.with_rest(wide));
        let threads: u32 = axes.iter().map(|it| it.teams).product();
        if threads < WARP
            || !self.allows(&axes, true)
            || !table.is_order_free()
                && axes[1..]
                    .iter()
                    .any(|it| it.loops[0] + 2 < self.order.len() && it.extent() > 1)
        {
            return;
        }
        let sites = Sites::find(&table.module, &table.forms, &table.spaces, &axes);
        let Some(readable) = self.readable(&sites).filter(|_| !sites.is_empty()) else {
            return;
        };
        for &depth in if sites[0].counter.is_some() {
            depths
        } else {
            &[1]
        } {
            let waiting = |site: &Site| {
                let loads = site.streams.iter().filter(|it| !it.is_store);
                loads
                    .map(|it| {
                        it.elements(&axes, depth).div_ceil(threads) * it.ty.size().max(4) as u32
                    })
                    .sum::<u32>()
            };
            let is_long = |counter| {
                table
                    .loops
                    .get(&counter)
                    .is_some_and(|it| 2 * it.trips > depth.into())
            };
            if sites
                .iter()
                .all(|it| waiting(it) <= MOST_WAITING_BYTES && it.counter.is_none_or(is_long))
                && staged_bytes(&sites, &axes, depth) <= STATIC_SHARED_BYTES - 4096
            {
                let mut schedule = self.schedule(axes.clone());
                // Two blocks take turns at their barriers, if the accumulators leave them room.
                let carried = table.loops.values().map(|it| it.carried).max().unwrap_or(0);
                let words = carried * schedule.copies();
                schedule.resident_blocks = if (32..=64).contains(&words) {
                    2 * THREADS / threads.max(128)
                } else {
                    1
                };
                let readable = readable.clone();
                schedule.staging = Some(Staging { depth, readable });
                self.all.push((Family::Staged, schedule));
            }
        }
    }

    /// What may be read of each buffer that is fetched where no iteration would load it.
    fn readable(&self, sites: &[Site]) -> Option<Vec<Option<std::ops::Range<u64>>>> {
        let facts = self.table.request.facts;
        let mut all = vec![None; facts.footprints.len()];
        for stream in sites
            .iter()
            .flat_map(|it| &it.streams)
            .filter(|it| it.is_speculative)
        {
            let (index, size) = (stream.buffer.index(), stream.ty.size());
            let touched = &facts.footprints[index].touched;
            (facts.steady[index] && touched.len() >= 2 * size).then_some(())?;
            all[index] = Some(touched.start as u64..touched.end as u64);
        }
        Some(all)
    }
}
