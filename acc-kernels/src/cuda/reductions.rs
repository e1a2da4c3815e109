//! Combines partial results, always in the same order: first among lanes, then among blocks.

use super::Support;
use super::emitter::{Copies, Emitter, ONE};
use crate::schedule::slot_bytes;
use crate::typed::{Reduction, Reg};

/// Where the blocks that share a reduction leave their partial results.
struct Slots<'a> {
    /// How many blocks there are, and which one this is.
    count: &'a str,
    own: &'a str,
    /// The counter of the blocks that have finished.
    ticket: &'a str,
    /// The number of the first row of slots. A row has a slot for each block.
    first_row: &'a str,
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

    /// Combines the partial results of each `members` lanes into the first, and says whether that
    /// can fail.
    pub(super) fn fold(&mut self, members: u32, reductions: &[Reduction], copies: Copies) -> bool {
        let lanes = self.lanes;
        if reductions.is_empty() || members == lanes {
            return false;
        }
        self.line("#pragma unroll");
        let head = format!("for (u32 gap = {members}; gap < {lanes}; gap *= 2)");
        self.braces(&head, |it| {
            for copy in copies.clone() {
                for (own, incoming) in pairs(reductions) {
                    let args = format!("{}, gap, exchange", it.name(own, copy));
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
        self.support.insert(Support::Teams);
        let bytes = slot_bytes(self.kernel, reductions);
        let slot = |ty: &str, row: usize, block: &str| {
            let (first, count) = (slots.first_row, slots.count);
            format!("*({ty}*)(a.workspace + (({first} + {row}ull) * {count} + {block}) * {bytes})")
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
        self.skip_if(&format!("!acc_is_last({}, {})", slots.ticket, slots.count));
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
            ticket: "&a.control->tickets[iteration]",
            first_row: &format!("iteration * {rows}"),
            rows,
        };
        self.gather(&slots, can_fail, reductions, copies)
    }

    /// Ends the kernel: combines the nest's reductions and hands the results to the host.
    pub(super) fn deliver(&mut self, reductions: &[Reduction]) {
        let slots = Slots {
            count: "gridDim.x",
            own: "blockIdx.x",
            ticket: "&a.control->arrived",
            first_row: "0",
            rows: pairs(reductions).len(),
        };
        self.lanes = self.variant.block;
        self.fold(self.variant.team, reductions, ONE);
        self.guarded(|it| {
            it.gather(&slots, false, reductions, ONE);
            it.braces("if (threadIdx.x == 0)", |it| {
                for (index, result) in it.kernel.results.iter().enumerate() {
                    let (ty, name) = (it.storage(result.register), it.name(result.register, 0));
                    it.line(format!("*({ty}*)&a.report->results[{index}] = {name};"));
                }
            });
        });
    }
}
