//! Combines partial results, always in the same order: first among lanes, then among blocks.

use super::faults::guard;
use crate::gpu::WARP;
use crate::gpu::builder::Builder;
use crate::gpu::formula::Formula;
use crate::gpu::module::{Input, number};
use crate::typed::{BinaryOp, BlockId, Intrinsic, Operand, Reduction, Reg, Scalar, Stmt};

/// How many blocks combine their partial results at a time.
pub(crate) const GROUP: u32 = 128;

/// Neighbouring threads, of which each holds a partial result of column `thread % columns`.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// A power of two up to a warp, or the block.
    pub(super) threads: u32,
    pub(super) columns: u32,
}

/// Reductions that are combined together.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    pub(super) reductions: &'a [Reduction],
    /// Set where combining fails.
    pub(super) failed: Option<Reg>,
}

/// Where the blocks that share a reduction leave their partial results: a row for each value.
pub(super) struct Slots {
    /// How many blocks there are, and which one this is.
    pub(super) count: Operand,
    pub(super) own: Operand,
    /// The number of the ticket that counts the blocks that have finished.
    pub(super) ticket: Operand,
    /// The first block's slots in the first row.
    pub(super) first: Operand,
    /// The distance between rows, in slots.
    pub(super) pitch: Operand,
}

/// Sets the accumulators to their identities.
pub(super) fn clear(b: &mut Builder<'_>, reductions: &[Reduction]) {
    for reduction in reductions {
        let pairs = reduction.accumulators.iter().zip(&reduction.identity);
        pairs.for_each(|(&accumulator, &identity)| b.set(accumulator, identity));
    }
}

impl Folder<'_> {
    /// Each accumulator, and the register in which `combine` finds the other partial result.
    pub(super) fn pairs(self) -> Vec<(Reg, Reg)> {
        let each = self.reductions.iter();
        let pairs = each.flat_map(|it| it.accumulators.iter().zip(&it.incoming));
        pairs.map(|(&own, &incoming)| (own, incoming)).collect()
    }

    /// The bytes of a slot that any of the values fits.
    pub(super) fn slot_bytes(self, b: &Builder<'_>) -> u64 {
        self.pairs()
            .iter()
            .map(|it| b.ty(it.0).size() as u64)
            .fold(4, u64::max)
    }

    /// The bytes of a slot for each value.
    pub(super) fn bytes(self, b: &Builder<'_>) -> u64 {
        self.slot_bytes(b) * self.pairs().len() as u64
    }

    pub(super) fn combine(self, b: &mut Builder<'_>) {
        for reduction in self.reductions {
            guard(b, reduction.combine.clone(), self.failed);
        }
    }

    /// Gives every thread of `group` the total of its column.
    pub(super) fn fold(self, b: &mut Builder<'_>, Group { threads, columns }: Group) {
        if self.reductions.is_empty() || threads == columns {
            return;
        }
        let (thread, in_warp) = (b.thread(), threads.min(WARP));
        let is_plain = |it: &Reduction| !it.is_own && !super::faults::can_fail(&it.combine);
        for gap in (columns.ilog2()..in_warp.ilog2()).map(|it| 1u32 << it) {
            let partner = b.binary(BinaryOp::BitXor, thread, gap);
            for (own, incoming) in self.pairs() {
                let value = b.shuffle(in_warp, own, partner);
                b.set(incoming, value);
            }
            // The other lanes' results go nowhere, so they must not fail.
            if self.reductions.iter().all(is_plain) {
                self.combine(b);
            } else {
                let place = b.rem(thread, 2 * gap);
                let matters = b.lt(place, columns);
                b.when(matters, |b| self.combine(b));
            }
        }
        let column = b.rem(thread, columns);
        if threads > WARP {
            return self.fold_warps(b, column, Group { threads, columns });
        }
        let group = b.div(thread, threads);
        let first = b.mul_add(group, threads, column);
        for (own, _) in self.pairs() {
            let total = b.shuffle(threads, own, first);
            b.set(own, total);
        }
    }

    fn fold_warps(self, b: &mut Builder<'_>, column: Operand, Group { threads, columns }: Group) {
        /// The most shared memory for all the values at once.
        const BYTES: u32 = 8 << 10;
        let (thread, span) = (b.thread(), columns.max(WARP));
        let (rows, bytes) = (threads / span, self.slot_bytes(b) as u32);
        let room = (BYTES / (rows * columns * bytes)).max(1) as usize;
        let (row, place) = (b.div(thread, span), b.rem(thread, span));
        let (holds_total, own_slot) = (b.lt(place, columns), b.mul_add(row, columns, column));
        let largest = self
            .reductions
            .iter()
            .map(|it| it.accumulators.len())
            .fold(1, usize::max);
        let batches = self.reductions.chunks((room / largest).max(1));
        let values = batches
            .clone()
            .map(|it| it.len() * largest)
            .fold(0, usize::max);
        let slots = b.exchange(values as u32 * rows * columns * bytes);
        for reductions in batches {
            let this = Self { reductions, ..self };
            let slot = |b: &mut Builder<'_>, value: usize, slot: Operand| {
                let index = b.add(slot, value as u32 * rows * columns);
                b.offset(slots, index, bytes.into())
            };
            b.barrier(threads);
            b.when(holds_total, |b| {
                for (value, (own, _)) in this.pairs().into_iter().enumerate() {
                    let address = slot(b, value, own_slot);
                    b.store(address, own);
                }
            });
            b.barrier(threads);
            let load = |b: &mut Builder<'_>, row: Operand, is_first: bool| {
                let place = b.mul_add(row, columns, column);
                for (value, (own, incoming)) in this.pairs().into_iter().enumerate() {
                    let address = slot(b, value, place);
                    let loaded = b.load(b.ty(own), address);
                    b.set(if is_first { own } else { incoming }, loaded);
                }
            };
            load(b, number(0u32), true);
            b.each(rows - 1, |b, earlier| {
                let row = b.add(earlier, 1);
                load(b, row, false);
                this.combine(b);
            });
        }
    }

    /// Every thread holds its block's totals. The last block to finish gets those of all the blocks,
    /// and the others leave `done`.
    pub(super) fn gather(self, b: &mut Builder<'_>, group: Group, slots: &Slots, done: BlockId) {
        let (thread, bytes) = (b.thread(), self.slot_bytes(b));
        let column = b.rem(thread, group.columns);
        let slot = |b: &mut Builder<'_>, value: usize, block: Operand| {
            let row = b.offset(slots.first, slots.pitch, value as u64 * bytes);
            let index = b.mul_add(block, group.columns, column);
            b.offset(row, index, bytes)
        };
        let is_first = b.lt(thread, group.columns);
        b.when(is_first, |b| {
            for (value, (own, _)) in self.pairs().into_iter().enumerate() {
                let address = slot(b, value, slots.own);
                b.store(address, own);
            }
        });
        let lanes = group.threads;
        let is_last = b.intrinsic(
            Scalar::Bool,
            Intrinsic::IsLast { lanes },
            vec![slots.ticket, slots.count],
        );
        b.leave_unless(is_last, done);
        clear(b, self.reductions);
        let (member, members) = (b.div(thread, group.columns), group.threads / group.columns);
        let rest = b.add(slots.count, members - 1);
        let rest = b.sub(rest, member);
        let turns = b.div(rest, members);
        b.each(turns, |b, turn| {
            let block = b.mul_add(turn, members, member);
            for (value, (own, incoming)) in self.pairs().into_iter().enumerate() {
                let address = slot(b, value, block);
                let loaded = b.load(b.ty(own), address);
                b.set(incoming, loaded);
            }
            self.combine(b);
        });
        self.fold(b, group);
    }
}

/// Ends the kernel: combines the nest's reductions and hands the results to the host. One warp of
/// each block stays for that, and the blocks combine in groups, then groups of groups.
pub(super) fn deliver(b: &mut Builder<'_>, lanes: u32, reductions: &[Reduction]) {
    if reductions.is_empty() {
        return;
    }
    let folder = Folder {
        reductions,
        failed: None,
    };
    let (threads, columns) = (b.threads, lanes);
    folder.fold(b, Group { threads, columns });
    // The groups' own results take at most as much again.
    let pitch: Formula = b.blocks.times(2);
    let (bytes, slot_bytes) = (pitch.times(folder.bytes(b)), folder.slot_bytes(b));
    let (array, pitch, thread) = (
        b.workspace_array(bytes),
        b.setting(&pitch, true),
        b.thread(),
    );
    b.scope(|b, done| {
        let stays = b.lt(thread, WARP);
        b.leave_unless(stays, done);
        let [count, own] = [Input::Blocks, Input::Block].map(|it| {
            let input = b.input(it);
            b.variable(input, true)
        });
        let (slots, tickets) = (b.variable(0, true), b.variable(0, true));
        b.scope(|b, complete| {
            let level = b.build(|b| {
                let goes_on = b.lt(1, count);
                b.leave_unless(goes_on, complete);
                let group = b.div(own, GROUP);
                let start = b.mul(group, GROUP);
                let (rest, first) = (b.sub(count, start), b.add(slots, start));
                let place = Slots {
                    count: b.min(rest, GROUP),
                    own: b.sub(own, start),
                    ticket: b.add(tickets, group),
                    first: b.offset(array, first, slot_bytes),
                    pitch,
                };
                let warp = Group {
                    threads: threads.min(WARP),
                    columns: 1,
                };
                folder.gather(b, warp, &place, done);
                let (used, padded) = (b.add(slots, count), b.add(count, GROUP - 1));
                let groups = b.div(padded, GROUP);
                let taken = b.add(tickets, groups);
                for (variable, value) in [
                    (slots, used),
                    (count, groups),
                    (tickets, taken),
                    (own, group),
                ] {
                    b.set(variable, value);
                }
            });
            b.push(Stmt::Loop(level));
        });
        let is_first = b.eq(thread, 0);
        b.when(is_first, |b| {
            for (result, output) in (0..).zip(b.kernel.results.clone()) {
                b.perform(Intrinsic::Deliver { result }, vec![output.register.into()]);
            }
        });
    });
}
