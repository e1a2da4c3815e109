//! Teams that span more than neighbouring threads: down columns, and across blocks.

use super::super::WAVES;
use super::super::table::{AccessTable, Row};
use super::super::tiles::{THREADS, literal, loop_order, threads_for};
use super::{BYTES_IN_FLIGHT, Former, Shared, TRIPS_PER_LANE, is_loop};
use crate::gpu::analysis::{AccessKind, MemoryOp};
use crate::gpu::schedule::{Axis, Schedule, Team};
use crate::gpu::{LARGEST_BLOCK, SECTOR_BYTES, TICKETS, WARP};
use crate::typed::{Reg, Space, Stmt, contains};
use std::slice::from_ref;

/// The most parts of a split loop that each lane of the last block combines.
const MOST_PARTS_PER_LANE: u64 = 128;

impl Former<'_> {
    /// Whether the shared loops step across rows, while the nest's iterations lie side by side.
    pub(super) fn walks_columns(&self) -> bool {
        let Some(&x) = loop_order(self.table).last() else {
            return false;
        };
        let waste = |row: &Row, counter| {
            row.times
                * self
                    .table
                    .step(row, counter)
                    .map_or(SECTOR_BYTES, i64::saturating_abs)
                    .min(SECTOR_BYTES) as f64
        };
        let along: f64 = self.rows().map(|(row, counter)| waste(row, counter)).sum();
        let is_dense = |row: &Row| self.table.step(row, self.table.counter(x)) != Some(0);
        let across: f64 = self
            .rows()
            .map(|(row, _)| waste(row, self.table.counter(x)))
            .sum();
        across < along
            && self.streams().any(|it| {
                is_dense(it.0) && it.1.is_some_and(|step| step.abs() > it.0.access.size())
            })
    }

    /// Teams whose lanes lie a row apart, so that each warp reads along a row.
    pub(super) fn columns(&self) -> Vec<Schedule> {
        let (table, kernel) = (self.table, &self.table.module.kernel);
        // Such lanes meet as a whole block, so every team must come to each barrier.
        let keeps_step = |statement: &Stmt| {
            let own = from_ref(statement);
            let accesses = MemoryOp::all(kernel, own)
                .into_iter()
                .filter(|it| !table.spaces.is_constant(it.address));
            let (loads, stores): (Vec<_>, Vec<_>) =
                accesses.partition(|it| it.kind == AccessKind::Load);
            let is_shared = |it: &Stmt| self.loops.iter().any(|shared| is_loop(it, shared.counter));
            is_shared(statement)
                || !contains(own, &is_shared) && (loads.is_empty() || stores.is_empty())
        };
        let is_private = |it: &Stmt| matches!(it, Stmt::Allocate { .. });
        let is_legal = table.can_duplicate
            && kernel.reductions().is_empty()
            && kernel.body.iter().all(keeps_step)
            && !contains(&kernel.body, &is_private);
        if !is_legal || !self.walks_columns() {
            return Vec::new();
        }
        let order = loop_order(table);
        let size = self
            .streams()
            .map(|it| it.0.access.size() as u32)
            .max()
            .unwrap_or(4);
        let shape = |(teams, threads): (u32, u32), rounds: u32| {
            let teams = teams.min(threads_for(table.iterations));
            let mut schedule = literal(table);
            schedule.axes = vec![Axis::new(order.clone(), teams, 1, 1)];
            let lanes = (threads / teams)
                .min(threads_for(self.trips))
                .max((2 * WARP / teams).max(2));
            let rounds = (rounds * BYTES_IN_FLIGHT
                / self.loaded_bytes().clamp(size, 4 * size).min(size * 2))
            .clamp(2, 16);
            schedule.team = Team {
                is_interleaved: true,
                rounds,
                ..self.team(lanes, 1)
            };
            self.split(&mut schedule);
            schedule
        };
        // Only one loop can be split, so several need many blocks of few columns.
        let few = (table.iterations / (2 * table.request.target.processors))
            .clamp((SECTOR_BYTES as u32 / size).max(1).into(), WARP.into());
        let usual = match self.loops.len() {
            1 => (WARP, THREADS),
            _ => (
                1 << few.ilog2(),
                if few < WARP.into() {
                    LARGEST_BLOCK
                } else {
                    2 * THREADS
                },
            ),
        };
        vec![
            shape(usual, 2),
            shape(usual, 1),
            shape((2 * WARP, THREADS), 2),
            shape((4 * WARP, THREADS), 2),
        ]
    }

    /// Spreads a long loop over several blocks, where the nest alone cannot fill the GPU.
    pub(super) fn split(&self, schedule: &mut Schedule) {
        let (table, lanes) = (self.table, u64::from(schedule.team.lanes));
        let tile = u64::from(schedule.teams() * schedule.copies());
        // The launches of one plan may have up to this many iterations.
        let tiles = table.iterations.next_power_of_two().div_ceil(tile);
        let wanted = WAVES
            * table
                .request
                .target
                .threads
                .div_ceil(schedule.threads().into())
            / tiles;
        // The last block combines all the parts alone.
        let wanted = wanted.min(MOST_PARTS_PER_LANE * lanes);
        let mut loops = self.loops.iter().filter(|it| can_split(table, it.counter));
        let parts = |it: &Shared| {
            Some((
                it.counter,
                wanted.min(it.trips.next_power_of_two() / (4 * TRIPS_PER_LANE * lanes)) as u32,
            ))
        };
        let is_short = tiles <= TICKETS && wanted >= WAVES / 2;
        schedule.team.split = loops.find_map(|it| parts(it).filter(|it| it.1 > 1 && is_short));
    }
}

/// Whether several blocks can each run the statements before the loop without that showing.
fn can_split(table: &AccessTable<'_>, counter: Reg) -> bool {
    let (kernel, spaces) = (&table.module.kernel, &table.spaces);
    let Some(at) = kernel.body.iter().position(|it| is_loop(it, counter)) else {
        return false;
    };
    let (before, own) = (&kernel.body[..at], &kernel.body[at..=at]);
    let mut written = spaces.written(kernel, own);
    written.retain(|&space| {
        !contains(
            own,
            &|it| matches!(it, Stmt::Allocate { local, .. } if Space::Local(*local) == space),
        )
    });
    let is_buffer = |it: &Space| matches!(it, Space::Buffer(_));
    kernel.reductions().is_empty()
        && written.iter().all(is_buffer)
        && written.is_disjoint(&spaces.touched(kernel, before))
        && !spaces.written(kernel, before).iter().any(is_buffer)
        && !contains(before, &|it| {
            matches!(
                it,
                Stmt::Call { .. }
                    | Stmt::For {
                        parallel: Some(_),
                        ..
                    }
            )
        })
}
