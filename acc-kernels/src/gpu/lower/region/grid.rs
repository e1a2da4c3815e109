//! What all the threads of a grid do together: deal out a loop, meet, and combine results.

use crate::gpu::WARP;
use crate::gpu::builder::Builder;
use crate::gpu::lower::reductions::{Folder, Group, clear};
use crate::gpu::module::{Input, number, truth};
use crate::gpu::schedule::Grid;
use crate::typed::{Block, Counter, Intrinsic, Operand, Reduction, Reg, Scalar};

pub(super) struct Threads {
    pub(super) is_first: Operand,
    /// This thread's number in the grid, and how many there are.
    own: Operand,
    count: Operand,
    /// How many barriers have been passed, if there are several blocks.
    meetings: Option<Reg>,
    most_blocks: u32,
    is_small: bool,
}

impl Threads {
    pub(super) fn new(b: &mut Builder<'_>, grid: &Grid) -> Self {
        let (mut own, mut count) = (b.thread(), number(grid.threads));
        if grid.blocks > 1 {
            let (block, blocks) = (b.input(Input::Block), b.input(Input::Blocks));
            (own, count) = (b.mul_add(block, count, own), b.mul(blocks, count));
        }
        Self {
            is_first: b.eq(own, 0),
            own,
            count,
            meetings: (grid.blocks > 1).then(|| b.variable(0, false)),
            most_blocks: grid.blocks,
            is_small: grid.is_small,
        }
    }

    /// Runs `body` at every point of `counters`. Loops with the same trip counts give each point to
    /// the same thread, and a thread takes its points in order.
    pub(super) fn deal(&self, b: &mut Builder<'_>, counters: &[Counter], body: Block) {
        let sized =
            |b: &mut Builder<'_>, value: Operand| Operand::from(b.variable(value, self.is_small));
        let trips: Vec<_> = counters.iter().map(|it| sized(b, it.trips)).collect();
        let points = trips.iter().fold(number(1u32), |all, &it| b.mul(all, it));
        b.stride((self.own, points, self.count), |b, mut rest| {
            for (counter, &trips) in counters.iter().zip(&trips).skip(1).rev() {
                let above = b.div(rest, trips);
                let whole = b.mul(above, trips);
                let digit = b.sub(rest, whole);
                b.set(counter.register, digit);
                rest = above;
            }
            b.set(counters[0].register, rest);
            b.extend(body);
        });
    }

    /// Waits for every thread, and gives whether `failed` holds for any. They must then all part.
    pub(super) fn meet(&self, b: &mut Builder<'_>, failed: Operand) -> Operand {
        let threads = b.threads;
        let Some(meetings) = self.meetings else {
            if failed != truth(false) {
                return b.any(threads, failed);
            }
            b.barrier(threads);
            return failed;
        };
        let any = b.intrinsic(
            Scalar::Bool,
            Intrinsic::GridBarrier,
            vec![meetings.into(), failed],
        );
        let next = b.add(meetings, 1);
        b.set(meetings, next);
        any
    }

    /// Ends the last meeting.
    pub(super) fn part(&self, b: &mut Builder<'_>) {
        if self.meetings.is_some() {
            b.perform(Intrinsic::GridEnd, Vec::new());
        }
    }

    /// Meets, and gives every thread the totals.
    pub(super) fn reduce(
        &self,
        b: &mut Builder<'_>,
        reductions: &[Reduction],
        failed: Option<Reg>,
    ) {
        let (folder, threads) = (Folder { reductions, failed }, b.threads);
        folder.fold(
            b,
            Group {
                threads,
                columns: 1,
            },
        );
        let Some(meetings) = self.meetings else {
            return b.barrier(threads);
        };
        // A block may be one meeting ahead of another, so two sets of slots take turns.
        let (bytes, pitch) = (folder.slot_bytes(b), self.most_blocks);
        let set_bytes = folder.bytes(b) * u64::from(pitch);
        let (sets, turn) = (
            b.workspace_array((2 * set_bytes).into()),
            b.rem(meetings, 2),
        );
        let slots = b.offset(sets, turn, set_bytes);
        let slot = |b: &mut Builder<'_>, value: usize, block: Operand| {
            let index = b.add(block, value as u32 * pitch);
            b.offset(slots, index, bytes)
        };
        let (thread, block, blocks) = (b.thread(), b.input(Input::Block), b.input(Input::Blocks));
        let leads = b.eq(thread, 0);
        b.when(leads, |b| {
            for (value, (own, _)) in folder.pairs().into_iter().enumerate() {
                let address = slot(b, value, block.into());
                b.store(address, own);
            }
        });
        self.meet(b, truth(false));
        // Each warp adds them up for itself, which is quicker than to hear it from another.
        clear(b, reductions);
        let lane = b.rem(thread, WARP);
        for round in 0..pitch.div_ceil(WARP) {
            let other = b.add(lane, round * WARP);
            let (exists, last) = (b.lt(other, blocks), b.sub(blocks, 1));
            // Loads that wait for no test are all on their way at once.
            let other = b.min(other, last);
            for (value, (own, incoming)) in folder.pairs().into_iter().enumerate() {
                let address = slot(b, value, other);
                let loaded = b.load(b.ty(own), address);
                b.set(incoming, loaded);
            }
            b.when(exists, |b| folder.combine(b));
        }
        folder.fold(
            b,
            Group {
                threads: WARP,
                columns: 1,
            },
        );
    }
}
