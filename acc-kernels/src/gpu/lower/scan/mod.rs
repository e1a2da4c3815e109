//! Lowers a nest whose reductions must combine in order: scans, pushes, and operators that do not
//! commute. It takes one pass over the data.
//!
//! A block has one tile of consecutive iterations. Its threads run the head and the [tally] of each,
//! the tallies are scanned within the block and then [among the blocks](look_back), and each thread
//! runs the rest of its iterations from their true running values. The reductions that the body does
//! not read are then combined in the same way, and the last block hands over the results.

mod look_back;
mod monoid;
mod rounds;
mod tally;

pub(super) use tally::insert as insert_tally;
pub use tally::obstacle;

use super::faults::guard;
use super::jam::{Jam, Parts};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Input, Module, truth};
use crate::gpu::schedule::{Axis, Schedule};
use crate::gpu::{Formula, WARP};
use crate::typed::{Block, Intrinsic, Operand, Reduction, Reg, Stmt, UnaryOp, Value, walk_mut};
use look_back::Board;
use monoid::{Monoid, Values, operands, set};

/// Sets the size of the grid. After the whole tiles come small ones, of an iteration for each thread.
pub(super) fn size_grid(module: &mut Module, schedule: &Schedule) {
    (module.threads, module.is_small) = (schedule.threads(), schedule.is_small);
    let (axis, count) = (&schedule.axes[0], iterations(module));
    module.blocks = count
        .div_ceil(u64::from(axis.extent()))
        .plus(u64::from(axis.copies()) - 1);
}

fn iterations(module: &Module) -> Formula {
    Formula::product((0..module.loops().len()).map(|it| module.trips(it)))
}

/// Makes the program of one thread.
pub(super) fn lower(module: &mut Module, schedule: &Schedule) {
    let reductions = module.kernel.reductions().to_vec();
    let prologue = std::mem::take(&mut module.kernel.prologue);
    module.rebuild(|b, body| {
        let all = b.build(|b| {
            b.extend(prologue);
            Scan::new(b, body, &reductions).run(b, schedule);
        });
        guard(b, all, None);
    });
    module.kernel.nest = None;
}

struct Scan<'a> {
    /// The tail starts with the [`Intrinsic::Tally`].
    parts: Parts,
    read: Group<'a>,
    unread: Group<'a>,
    failed: Reg,
}

/// Reductions that are combined together.
struct Group<'a> {
    monoid: Monoid<'a>,
    at_entry: Values,
    board: Board<'a>,
    /// A slot for each value of each warp.
    shared: Operand,
    /// What the last block delivers.
    results: Vec<Reg>,
}

/// The iterations of one thread.
struct Share {
    /// Consecutive iterations. In each round, those of a warp's lanes adjoin.
    run: u32,
    /// The position of each in the nest.
    positions: Vec<Operand>,
    /// They are iterations.
    exist: Operand,
}

impl<'a> Scan<'a> {
    fn new(b: &mut Builder<'_>, mut head: Block, reductions: &'a [Reduction]) -> Self {
        walk_mut(&mut head, &mut |statement| {
            if let Stmt::Assign { value, .. } = statement
                && let Value::Unary(UnaryOp::Prefix, accumulator) = *value
            {
                *value = Value::Copy(accumulator);
            }
        });
        let tally = head.iter().enumerate().find_map(|(position, it)| match it {
            Stmt::Intrinsic {
                op: Intrinsic::Tally { reductions },
                ..
            } => Some((position, *reductions as usize)),
            _ => None,
        });
        // A body that always panics has lost its tally.
        let (position, read) = tally.unwrap_or_else(|| {
            let (op, args, results) = (Intrinsic::Tally { reductions: 0 }, Vec::new(), Vec::new());
            head.insert(0, Stmt::Intrinsic { op, args, results });
            (0, 0)
        });
        let (tail, failed) = (head.split_off(position), b.variable(truth(false), false));
        let carried = reductions.iter().flat_map(Reduction::partials).collect();
        let [read, unread] = [&reductions[..read], &reductions[read..]]
            .map(|reductions| Group::new(b, Monoid { reductions, failed }));
        Self {
            parts: Parts {
                head,
                tail,
                carried,
                guards: Default::default(),
            },
            read,
            unread,
            failed,
        }
    }

    fn run(&self, b: &mut Builder<'_>, schedule: &Schedule) {
        let Axis {
            teams: threads,
            run,
            rounds,
            ..
        } = schedule.axes[0];
        let (extent, count) = (threads * run * rounds, iterations(b));
        let (count, block, thread) = (
            b.setting(&count, schedule.is_small),
            b.input(Input::Block),
            b.thread(),
        );
        let whole = b.div(count, extent);
        let small = |b: &mut Builder<'_>| {
            let (start, later) = (b.mul(whole, extent), b.sub(block, whole));
            let start = b.mul_add(later, threads, start);
            let position = b.add(start, thread);
            let (positions, exist) = (vec![position], b.lt(position, count));
            self.tile(
                b,
                &Share {
                    run: 1,
                    positions,
                    exist,
                },
            );
        };
        let full = |b: &mut Builder<'_>| {
            let (warp, lane) = (b.div(thread, WARP), b.rem(thread, WARP));
            let first = b.mul_add(block, threads / WARP, warp);
            let first = b.mul_add(first, WARP * rounds, lane);
            let first = b.opaque(first);
            let positions =
                (0..rounds * run).map(|it| b.mul_add(first, run, it / run * run * WARP + it % run));
            let (positions, exist) = (positions.collect(), truth(true));
            self.tile(
                b,
                &Share {
                    run,
                    positions,
                    exist,
                },
            );
        };
        if run * rounds == 1 {
            let position = b.mul_add(block, threads, thread);
            let (positions, exist) = (vec![position], b.lt(position, count));
            self.tile(
                b,
                &Share {
                    run,
                    positions,
                    exist,
                },
            );
        } else {
            let is_whole = b.lt(block, whole);
            b.either(is_whole, full, small);
        }
        let (is_first, is_last) = (b.eq(thread, 0), is_last_block(b));
        let delivers = b.and(is_first, is_last);
        b.when(delivers, |b| {
            [&self.read, &self.unread]
                .into_iter()
                .for_each(|it| set(b, &it.monoid.accumulators(), &operands(&it.results)));
            for (result, output) in (0..).zip(b.kernel.results.clone()) {
                b.perform(Intrinsic::Deliver { result }, vec![output.register.into()]);
            }
        });
    }

    fn tile(&self, b: &mut Builder<'_>, share: &Share) {
        let bindings: Vec<_> = share.positions.iter().map(|&it| counters(b, it)).collect();
        let jam = Jam::new(b, &self.parts, &bindings);
        let mut tails: Vec<Block> = (0..bindings.len()).map(|it| jam.tail(it)).collect();
        let (read, unread) = (self.read.monoid, self.unread.monoid);
        let rounds = tails.chunks_mut(share.run as usize);

        // An iteration that fails adds nothing, so the others keep their places apart.
        let tallies: Vec<Vec<Reg>> = (0..rounds.len())
            .map(|_| read.variables(b, &read.identity()))
            .collect();
        let mut rests = Vec::new();
        let heads = b.build(|b| {
            let head = jam.head(b);
            b.extend(head);
            for (tails, tally) in rounds.zip(&tallies) {
                let own = tails.iter_mut().map(|it| it.remove(0).operands());
                let sum = own.fold(read.identity(), |sum, own| read.join(b, &sum, &own));
                set(b, tally, &sum);
                rests.push(tails.concat());
            }
        });
        b.when(share.exist, |b| guard(b, heads, Some(self.failed)));

        let tallies: Vec<Values> = tallies.iter().map(|it| operands(it)).collect();
        let prefixes = self.read.scan(b, &tallies, true);
        let totals = rests.into_iter().zip(prefixes).map(|(rest, prefix)| {
            set(b, &read.accumulators(), &prefix);
            set(b, &unread.accumulators(), &unread.identity());
            let is_sound = b.not(self.failed);
            let runs = b.and(share.exist, is_sound);
            b.when(runs, |b| guard(b, rest, Some(self.failed)));
            unread.take(b)
        });
        let totals: Vec<Values> = totals.collect();
        self.unread.scan(b, &totals, false);
    }
}

fn is_last_block(b: &mut Builder<'_>) -> Operand {
    let (block, blocks) = (b.input(Input::Block), b.input(Input::Blocks));
    let next = b.add(block, 1);
    b.eq(next, blocks)
}

/// The nest's counters at a position in it.
fn counters(b: &mut Builder<'_>, mut rest: Operand) -> Vec<(Reg, Operand)> {
    let depths = 0..b.loops().len();
    let digit = |depth: usize| {
        let (counter, trips, mut digit) = (b.loops()[depth].register, b.trips(depth), rest);
        if depth > 0 {
            (rest, digit) = b.divide(rest, &trips);
        }
        (counter, digit)
    };
    depths.rev().map(digit).collect()
}

impl<'a> Group<'a> {
    /// The most that a value takes in shared memory.
    const SLOT_BYTES: u32 = 16;

    fn new(b: &mut Builder<'_>, monoid: Monoid<'a>) -> Self {
        let at_entry = monoid.take(b);
        let slots = at_entry.len() as u32 * (b.threads / WARP);
        Self {
            monoid,
            board: Board::new(b, monoid),
            shared: b.shared_array(slots.max(1) * Self::SLOT_BYTES),
            results: monoid.variables(b, &at_entry),
            at_entry,
        }
    }

    fn slots(&self, b: &mut Builder<'_>, warp: Operand) -> Vec<Operand> {
        let slot = |value: u32| {
            let position = b.add(warp, value * (b.threads / WARP));
            b.offset(self.shared, position, Self::SLOT_BYTES.into())
        };
        (0..self.at_entry.len() as u32).map(slot).collect()
    }

    fn store(&self, b: &mut Builder<'_>, warp: Operand, values: &[Operand]) {
        (self.slots(b, warp).into_iter().zip(values))
            .for_each(|(slot, &value)| b.store(slot, value));
    }

    fn load(&self, b: &mut Builder<'_>, warp: Operand) -> Values {
        let slots = self.slots(b, warp).into_iter().zip(&self.at_entry);
        slots
            .map(|(slot, &like)| b.load(b.ty(like), slot))
            .collect()
    }

    /// Combines the threads' values of each round, in order, into [`Self::results`]. If it `is_read`,
    /// gives the running value before each.
    fn scan(&self, b: &mut Builder<'_>, rounds: &[Values], is_read: bool) -> Vec<Values> {
        let monoid = self.monoid;
        if monoid.reductions.is_empty() {
            return rounds.to_vec();
        }
        let (thread, threads) = (b.thread(), b.threads);
        let (warp, lane) = (b.div(thread, WARP), b.rem(thread, WARP));
        let mut in_warp = rounds::scan(b, monoid, rounds, is_read);
        let sum = in_warp.pop().unwrap_or_default();
        let (leads, is_first_warp) = (b.eq(lane, 0), b.eq(warp, 0));
        b.when(leads, |b| self.store(b, warp, &sum));
        b.barrier(threads);
        b.when(is_first_warp, |b| {
            let has_warp = b.lt(thread, threads / WARP);
            let own = monoid.choose(b, has_warp, |b| self.load(b, thread), &monoid.identity());
            let (earlier, all) = monoid.scan_warp(b, &own, threads / WARP);
            let is_wanted = if is_read {
                truth(true)
            } else {
                is_last_block(b)
            };
            let before = self.board.exchange(b, &all, is_wanted);
            let start = monoid.join(b, &self.at_entry, &before);
            let end = monoid.join(b, &start, &all);
            set(b, &self.results, &end);
            b.when(if is_read { has_warp } else { truth(false) }, |b| {
                let prefix = monoid.join(b, &start, &earlier);
                self.store(b, thread, &prefix);
            });
        });
        if !is_read {
            return Vec::new();
        }
        b.barrier(threads);
        let start = self.load(b, warp);
        in_warp
            .iter()
            .map(|it| monoid.join(b, &start, it))
            .collect()
    }
}
