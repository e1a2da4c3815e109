//! Scans the values of a warp's threads, round after round.
//!
//! A count that grows by at most one in each thread, as that of a compaction does, takes one ballot
//! for a round. Anything else takes seven shuffles.

use super::monoid::{Monoid, Values, operands, set};
use crate::gpu::WARP;
use crate::gpu::builder::Builder;
use crate::gpu::module::constant;
use crate::typed::{BinaryOp, Intrinsic, Operand, Scalar, Stmt, UnaryOp, Value};

/// With fewer, a thread has runs of several iterations, whose counts are seldom so small.
const FEWEST_FOR_BALLOTS: usize = 16;

/// What the warp has before each of this thread's `rounds` if that `is_read`, and then its total.
pub(super) fn scan(
    b: &mut Builder<'_>,
    monoid: Monoid<'_>,
    rounds: &[Values],
    is_read: bool,
) -> Vec<Values> {
    let Some(ty) = count_type(b, monoid).filter(|_| is_read && rounds.len() >= FEWEST_FOR_BALLOTS)
    else {
        return in_turn(b, monoid, rounds, is_read, |b, own| {
            monoid.scan_warp(b, own, WARP)
        });
    };
    let results = (0..=rounds.len()).map(|_| monoid.variables(b, &monoid.identity()));
    let results: Vec<_> = results.collect();
    let keep = |b: &mut Builder<'_>, values: Vec<Values>| {
        (results.iter().zip(values)).for_each(|(to, from)| set(b, to, &from));
    };
    let bits = (rounds.iter()).fold(constant(ty, 0), |bits, own| b.or(bits, own[0]));
    let with_one = b.or(bits, constant(ty, 1));
    let is_large = b.ne(with_one, constant(ty, 1));
    let any_is_large = b.any(WARP, is_large);
    b.either(
        any_is_large,
        |b| {
            let values = in_turn(b, monoid, rounds, is_read, |b, own| {
                monoid.scan_warp(b, own, WARP)
            });
            keep(b, values)
        },
        |b| {
            let values = in_turn(b, monoid, rounds, is_read, |b, own| count_ones(b, own[0]));
            keep(b, values)
        },
    );
    results.iter().map(|it| operands(it)).collect()
}

/// `scan_one` gives what the earlier lanes have in a round, and what all have.
fn in_turn(
    b: &mut Builder<'_>,
    monoid: Monoid<'_>,
    rounds: &[Values],
    is_read: bool,
    scan_one: impl Fn(&mut Builder<'_>, &Values) -> (Values, Values),
) -> Vec<Values> {
    let (mut results, mut sum) = (Vec::new(), monoid.identity());
    for own in rounds {
        let (earlier, all) = scan_one(b, own);
        results.extend(is_read.then(|| monoid.join(b, &sum, &earlier)));
        sum = monoid.join(b, &sum, &all);
    }
    results.push(sum);
    results
}

fn count_ones(b: &mut Builder<'_>, own: Operand) -> (Values, Values) {
    let (ty, thread, word) = (b.ty(own), b.thread(), |bits| constant(Scalar::U32, bits));
    let is_one = b.ne(own, constant(ty, 0));
    let ones = b.intrinsic(Scalar::U32, Intrinsic::Ballot, vec![word(-1), is_one]);
    let lane = b.rem(thread, WARP);
    let lane = b.cast(Scalar::U32, lane);
    let bit = b.value(Scalar::U32, Value::Binary(BinaryOp::Shl, word(1), lane));
    let below = b.sub(bit, word(1));
    let [earlier, all] = [b.and(ones, below), ones].map(|bits| {
        let count = b.count_bits(UnaryOp::CountOnes, bits);
        vec![b.cast(ty, count)]
    });
    (earlier, all)
}

/// The type of `monoid`, if that is the wrapping sum of one integer.
fn count_type(b: &Builder<'_>, monoid: Monoid<'_>) -> Option<Scalar> {
    let [reduction] = monoid.reductions else {
        return None;
    };
    let mut operations = reduction.combine.iter().filter(|it| {
        !matches!(
            it,
            Stmt::Line(_)
                | Stmt::Assign {
                    value: Value::Copy(_),
                    ..
                }
        )
    });
    let adds = matches!(
        [operations.next(), operations.next()],
        [
            Some(Stmt::Assign {
                value: Value::Binary(BinaryOp::Add, ..),
                ..
            }),
            None
        ]
    );
    match reduction.accumulators[..] {
        [count] if adds && !reduction.is_own => Some(b.ty(count)).filter(|it| it.is_integer()),
        _ => None,
    }
}
