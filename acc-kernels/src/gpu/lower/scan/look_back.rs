//! Gives a block what the tiles before its own make together, within one kernel.
//!
//! Each tile publishes its total. The last of 32 tiles also publishes theirs, the last of 32 such
//! groups theirs, and so on. A warp then needs one load from each level. No tile waits for another's
//! prefix, and the values always combine in the same tree, so floats round alike on every run.
//!
//! A block waits only for those with lower numbers, which the GPU has started before it.

use super::monoid::{Monoid, Values, operands, set};
use crate::gpu::WARP;
use crate::gpu::builder::Builder;
use crate::gpu::lower::faults::unsigned_bits;
use crate::gpu::module::{Input, Module, constant, number, truth};
use crate::typed::{AtomicOp, BinaryOp, Operand, Reg, Scalar, Stmt, Value};

/// A word holds this many bits of a value, and above them a flag. So it needs no fence.
const BITS: u32 = 32;

fn words_of(ty: Scalar) -> u32 {
    ty.bits().div_ceil(BITS)
}

/// Where the tiles publish.
#[derive(Clone, Copy)]
pub(super) struct Board<'a> {
    monoid: Monoid<'a>,
    start: Operand,
    /// Of one entry.
    words: u32,
}

impl<'a> Board<'a> {
    /// Takes the next part of the workspace, which the launch then clears.
    pub(super) fn new(b: &mut Builder<'_>, monoid: Monoid<'a>) -> Self {
        let words = monoid
            .accumulators()
            .iter()
            .map(|&it| words_of(b.ty(it)))
            .sum();
        // Each level has half the room of the one below.
        let bytes = b.blocks.times(2 * 8 * u64::from(words));
        let start = b.workspace_array(bytes);
        let module: &mut Module = b;
        module.cleared_bytes = module.workspace_bytes.clone();
        Self {
            monoid,
            start,
            words,
        }
    }

    /// A warp calls this with its tile's `total`. Unless the result `is_wanted`, the warp only does
    /// what later tiles need.
    pub(super) fn exchange(
        self,
        b: &mut Builder<'_>,
        total: &[Operand],
        is_wanted: Operand,
    ) -> Values {
        let (monoid, thread) = (self.monoid, b.thread());
        let (group, earlier) = (
            monoid.variables(b, total),
            monoid.variables(b, &monoid.identity()),
        );
        let [index, room] = [Input::Block, Input::Blocks].map(|it| {
            let input = b.input(it);
            b.variable(input, false)
        });
        let (level, publishes) = (b.variable(0, false), b.variable(truth(true), false));
        b.scope(|b, done| {
            let turn = b.build(|b| {
                let is_first = b.eq(thread, 0);
                let writes = b.and(is_first, publishes);
                let own = b.add(level, index);
                b.when(writes, |b| self.publish(b, own, &operands(&group)));
                let place = b.rem(index, WARP);
                let is_last = b.eq(place, WARP - 1);
                let still = b.and(publishes, is_last);
                b.set(publishes, still);
                let (is_useful, has_earlier) = (b.or(publishes, is_wanted), b.lt(0, index));
                let goes_on = b.and(is_useful, has_earlier);
                b.leave_unless(goes_on, done);

                let (reads, first) = (b.lt(thread, place), b.sub(own, place));
                let entry = b.add(first, thread);
                let found =
                    monoid.choose(b, reads, |b| self.wait_for(b, entry), &monoid.identity());
                let (_, before) = monoid.scan_warp(b, &found, WARP);
                for variables in [&group, &earlier] {
                    let joined = monoid.join(b, &before, &operands(variables));
                    set(b, variables, &joined);
                }
                let next = [b.add(level, room), b.div(room, 2), b.div(index, WARP)];
                set(b, &[level, room, index], &next);
            });
            b.push(Stmt::Loop(turn));
        });
        operands(&earlier)
    }

    fn access(
        self,
        b: &mut Builder<'_>,
        op: AtomicOp,
        (entry, word): (Operand, u32),
        operand: Operand,
        old: Option<Reg>,
    ) {
        let position = b.mul_add(entry, self.words, word);
        let address = b.offset(self.start, position, 8);
        b.push(Stmt::Atomic {
            op,
            address,
            operand,
            old,
            reduces: false,
        });
    }

    fn publish(self, b: &mut Builder<'_>, entry: Operand, values: &[Operand]) {
        let mut words = 0..;
        for &value in values {
            let bits = unsigned_bits(b, value);
            for (part, word) in (0..words_of(b.ty(value))).zip(&mut words) {
                let shifted = b.value(
                    b.ty(bits),
                    Value::Binary(
                        BinaryOp::Shr,
                        bits,
                        constant(Scalar::U32, (part * BITS).into()),
                    ),
                );
                let low = b.value(Scalar::U32, Value::Cast(shifted));
                let low = b.value(Scalar::U64, Value::Cast(low));
                let flagged = b.or(low, number(1u64 << BITS));
                self.access(b, AtomicOp::Write, (entry, word), flagged, None);
            }
        }
    }

    fn wait_for(self, b: &mut Builder<'_>, entry: Operand) -> Values {
        let words: Vec<Reg> = (0..self.words).map(|_| b.register(Scalar::U64)).collect();
        b.scope(|b, done| {
            let poll = b.build(|b| {
                for (position, &word) in (0..).zip(&words) {
                    self.access(
                        b,
                        AtomicOp::Read,
                        (entry, position),
                        number(0u32),
                        Some(word),
                    );
                }
                let flags: Vec<_> = words.iter().map(|&it| b.ne(it, 0)).collect();
                let is_complete = b.all(flags);
                b.when(is_complete, |b| b.push(Stmt::Leave(done)));
            });
            b.push(Stmt::Loop(poll));
        });
        let mut words = words.into_iter();
        let value = |accumulator: Reg| {
            use Scalar::{U8, U16, U32, U64, U128};
            let ty = b.ty(accumulator);
            let unsigned = [U8, U16, U32, U64, U128][ty.size().ilog2() as usize];
            let mut bits = constant(unsigned, 0);
            for (part, word) in (0..words_of(ty)).zip(&mut words) {
                let low = b.value(U32, Value::Cast(word.into()));
                let low = b.value(unsigned, Value::Cast(low));
                let shifted = b.value(
                    unsigned,
                    Value::Binary(BinaryOp::Shl, low, constant(U32, (part * BITS).into())),
                );
                bits = b.value(unsigned, Value::Binary(BinaryOp::BitOr, bits, shifted));
            }
            match ty {
                Scalar::Bool => b.ne(bits, constant(U8, 0)),
                _ => b.value(ty, Value::Bitcast(bits)),
            }
        };
        self.monoid.accumulators().into_iter().map(value).collect()
    }
}
