//! Combines partial results, always in the same order: first among lanes, then among blocks.

use super::emitter::{Copies, Emitter, ONE};
use crate::schedule::{GROUP, WARP, slot_bytes};
use crate::typed::{Reduction, Reg};
use std::ops::Range;

/// Where the blocks that share a reduction leave their partial results: a row for each value.
struct Slots<'a> {
    /// How many blocks there are, and which one this is.
    count: &'a str,
    own: &'a str,
    /// The number of the ticket that counts the blocks that have finished.
    ticket: &'a str,
    /// The number of the first block's slot in the first row.
    first: &'a str,
    /// The distance between rows, in slots.
    pitch: &'a str,
    /// The rows that each copy has.
    rows: usize,
}

/// Each accumulator, and the register in which `combine` finds the other partial result.
fn pairs(reductions: &[Reduction]) -> Vec<(Reg, Reg)> {
    let each = reductions.iter();
    let pairs = each.flat_map(|it| it.accumulators.iter().zip(&it.incoming));
    pairs.map(|(&own, &incoming)| (own, incoming)).collect()
}

impl Emitter<'_> {
    /// Sets the accumulators to their identities if `condition` holds.
    pub(super) fn start_partials(
        &mut self,
        condition: &str,
        reductions: &[Reduction],
        copies: Copies,
    ) {
        if !reductions.is_empty() {
            let head = format!("if ({condition})");
            self.braces(&head, |it| it.clear(reductions, copies));
        }
    }

    fn clear(&mut self, reductions: &[Reduction], copies: Copies) {
        for copy in copies {
            for reduction in reductions {
                for (&register, &identity) in reduction.accumulators.iter().zip(&reduction.identity)
                {
                    self.set(register, copy, &self.get(identity, copy));
                }
            }
        }
    }

    /// Says whether that can fail.
    fn combine(&mut self, reductions: &[Reduction], copies: Copies) -> bool {
        self.with_lanes(1, |it| {
            it.guarded(|it| {
                for copy in copies {
                    for reduction in reductions {
                        it.statements(&reduction.combine, copy..copy + 1);
                    }
                }
            })
        })
    }

    /// Combines the partial results of each `members` lanes into the first lane, and says whether
    /// that can fail.
    pub(super) fn fold(&mut self, members: u32, reductions: &[Reduction], copies: Copies) -> bool {
        let lanes = self.lanes;
        if reductions.is_empty() || members == lanes {
            return false;
        }
        let in_warps = self.fold_in_warp(members..lanes.min(WARP), reductions, copies.clone());
        if lanes <= WARP {
            return in_warps;
        }
        for copy in copies.clone() {
            for (own, _) in pairs(reductions) {
                let args = format!("{}, exchange", self.name(own, copy));
                let of_warp = self.team_call("acc_from_warps", &args);
                self.set(own, copy, &of_warp);
            }
        }
        self.fold_in_warp(1..lanes / WARP, reductions, copies) | in_warps
    }

    /// A tree over the lanes that are `gaps` apart.
    fn fold_in_warp(&mut self, gaps: Range<u32>, reductions: &[Reduction], copies: Copies) -> bool {
        if gaps.is_empty() {
            return false;
        }
        self.line("#pragma unroll");
        let (members, lanes) = (gaps.start, gaps.end);
        let head = format!("for (u32 gap = {members}; gap < {lanes}; gap *= 2)");
        self.braces(&head, |it| {
            for copy in copies.clone() {
                for (own, incoming) in pairs(reductions) {
                    let args = format!("{}, gap", it.name(own, copy));
                    let partner = it.team_call("acc_from_partner", &args);
                    it.set(incoming, copy, &partner);
                }
            }
            let head = format!("if (threadIdx.x % (2 * gap) < {members})");
            it.braces(&head, |it| it.combine(reductions, copies))
        })
    }

    /// Each block's first thread holds its partial results. The last block to finish combines them
    /// all into its own first thread, and the others skip the rest of the current guard.
    fn gather(
        &mut self,
        slots: &Slots<'_>,
        flags: bool,
        reductions: &[Reduction],
        copies: Copies,
    ) -> bool {
        let bytes = slot_bytes(self.kernel, reductions);
        let slot = |ty: &str, row: usize, block: &str| {
            let (first, pitch) = (slots.first, slots.pitch);
            format!("*({ty}*)(a.workspace + ({first} + {row}ull * {pitch} + {block}) * {bytes})")
        };
        let mut places = Vec::new();
        for copy in copies.clone() {
            let rows = copy as usize * slots.rows..;
            places.extend(
                rows.zip(pairs(reductions))
                    .map(|(row, pair)| (row, pair, copy)),
            );
        }
        let flag = |block| slot("bool", slots.rows - 1, block);
        self.braces("if (threadIdx.x == 0)", |it| {
            for &(row, (own, _), copy) in &places {
                let slot = slot(it.storage(own), row, slots.own);
                it.line(format!("{slot} = {};", it.name(own, copy)));
            }
            if flags {
                it.line(format!("{} = failed;", flag(slots.own)));
            }
        });
        let ticket = format!("&a.control->tickets[{}], {}", slots.ticket, slots.count);
        let is_last = self.team_call("acc_is_last", &ticket);
        self.skip_if(&format!("!{is_last}"));
        self.clear(reductions, copies.clone());
        let (count, lanes) = (slots.count, self.lanes);
        self.line("#pragma unroll 4");
        let head = format!("for (u32 other = threadIdx.x; other < {count}; other += {lanes})");
        let can_fail = self.braces(&head, |it| {
            for &(row, (own, incoming), copy) in &places {
                it.set(incoming, copy, &slot(it.storage(own), row, "other"));
            }
            if flags {
                it.line(format!("failed |= {};", flag("other")));
            }
            it.combine(reductions, copies.clone())
        });
        self.fold(1, reductions, copies) | can_fail
    }

    /// Ends a split loop. A block that has failed still counts itself, or the ticket would not be
    /// back at zero for the next kernel.
    pub(super) fn gather_parts(
        &mut self,
        can_fail: bool,
        reductions: &[Reduction],
        copies: Copies,
    ) -> bool {
        if can_fail {
            let any = self.team_call("acc_any", "failed");
            self.line(format!("failed = {any};"));
        }
        let rows = pairs(reductions).len() + 1;
        let slots = Slots {
            count: "(u32)a.parts",
            own: "part",
            ticket: "iteration",
            first: &format!("iteration * {rows} * a.parts"),
            pitch: "a.parts",
            rows,
        };
        self.gather(&slots, can_fail, reductions, copies)
    }

    /// Ends the kernel: combines the nest's reductions and hands the results to the host. One warp
    /// of each block stays for that, and the blocks combine in groups, then groups of groups.
    pub(super) fn deliver(&mut self, reductions: &[Reduction]) {
        let slots = Slots {
            count: "members",
            own: &format!("own % {GROUP}"),
            ticket: "tickets + group",
            first: &format!("slots + group * {GROUP}"),
            pitch: "2 * gridDim.x",
            rows: pairs(reductions).len(),
        };
        self.lanes = self.variant.block;
        self.fold(self.variant.team, reductions, ONE);
        self.lanes = self.lanes.min(WARP);
        self.line(format!("if (threadIdx.x >= {WARP}) return;"));
        self.guarded(|it| {
            let start = "u32 count = gridDim.x, own = blockIdx.x, slots = 0, tickets = 0";
            it.line("#pragma unroll 1");
            it.braces(&format!("for ({start}; count > 1;)"), |it| {
                it.line(format!("u32 group = own / {GROUP};"));
                it.line(format!(
                    "u32 members = acc_min(count - group * {GROUP}, {GROUP}u);"
                ));
                it.gather(&slots, false, reductions, ONE);
                it.line(format!(
                    "slots += count, count = (count - 1) / {GROUP} + 1;"
                ));
                it.line("tickets += count, own = group;");
            });
            it.braces("if (threadIdx.x == 0)", |it| {
                for (index, result) in it.kernel.results.iter().enumerate() {
                    let (ty, name) = (it.storage(result.register), it.name(result.register, 0));
                    it.line(format!("*({ty}*)&a.report->results[{index}] = {name};"));
                }
            });
        });
    }
}
