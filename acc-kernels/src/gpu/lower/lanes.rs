//! Deals the iterations of an inner parallel loop out to lanes.
//!
//! The order in which a lane meets its iterations depends on the lanes and the run alone, so that
//! the rounds can change and a sum keep its bits. Where one pass covers the loop, no loop is left,
//! and the loops that follow find the row that this one has loaded in registers.

use super::jam::{Jam, Parts};
use crate::gpu::analysis::{Spaces, total_weight};
use crate::gpu::builder::Builder;
use crate::gpu::module::number;
use crate::typed::{Block, Counter, Operand, Reduction, Stmt, contains};

/// The most [`total_weight`] of the iterations that a lane takes at a time.
const MOST_WEIGHT: u64 = 2048;

/// Who shares a loop, and how.
#[derive(Clone, Copy)]
pub(super) struct Share {
    /// This lane's number, and how many there are.
    pub(super) lane: Operand,
    pub(super) lanes: u32,
    pub(super) run: u32,
    pub(super) rounds: u32,
}

pub(super) fn one_by_one(
    b: &mut Builder<'_>,
    (first, lanes): (Operand, u32),
    counter: Counter,
    body: Block,
) {
    b.stride((first, counter.trips, lanes), |b, trip| {
        b.set(counter.register, trip);
        b.extend(body);
    });
}

/// Writes a loop that holds no other shared loop.
pub(super) fn deal(
    b: &mut Builder<'_>,
    spaces: &Spaces,
    Share {
        lane,
        lanes,
        run,
        rounds,
    }: Share,
    (counter, body): (Counter, Block),
    reductions: &[Reduction],
) {
    let known = counter.trips.bits().map(|it| it as u64 / u64::from(run));
    let room = MOST_WEIGHT / total_weight(&b.kernel, &body).max(1) / u64::from(run);
    let needed = known.map_or(u64::MAX, |it| it.div_ceil(lanes.into()));
    let rounds = room.min(needed).clamp(1, rounds.into()) as u32;
    let is_private = |it: &Stmt| matches!(it, Stmt::Allocate { .. });
    if rounds * run == 1 && needed > 1 || run == 1 && contains(&body, &is_private) {
        return one_by_one(b, (lane, lanes), counter, body);
    }
    let has_effect = |it: &Stmt| {
        matches!(
            it,
            Stmt::Store { .. } | Stmt::Atomic { .. } | Stmt::Exclusive { .. } | Stmt::Call { .. }
        )
    };
    let accumulators = reductions.iter().flat_map(|it| it.partials()).collect();
    let parts = Parts::new((b, spaces), &body, accumulators, |it| {
        !contains(std::slice::from_ref(it), &has_effect)
    });
    let runs = b.div(counter.trips, run);
    let is_whole = known.is_some_and(|it| it % u64::from(lanes * rounds) == 0);
    let is_one_pass = needed <= rounds.into();
    let one_pass = |b: &mut Builder<'_>, first: Operand| {
        let (mut bindings, mut conditions) = (Vec::new(), Vec::new());
        for round in 0..rounds {
            let mut own = b.add(first, round * lanes);
            let exists = (round > 0 && !is_whole).then(|| b.lt(own, runs));
            // A round past the end repeats the first one's loads, so that the loop needs no tail.
            own = exists.map_or(own, |it| b.select(it, own, first));
            bindings.extend((0..run).map(|it| vec![(counter.register, b.mul_add(own, run, it))]));
            conditions.push(exists);
        }
        let jam = Jam::new(b, &parts, &bindings);
        let head = jam.head(b);
        b.extend(head);
        for (round, exists) in conditions.into_iter().enumerate() {
            let copies = round * run as usize..(round + 1) * run as usize;
            let tails = copies.flat_map(|it| jam.tail(it));
            match exists {
                Some(exists) => b.when(exists, |b| b.extend(tails)),
                None => b.extend(tails),
            }
        }
    };
    if is_one_pass {
        let has_any = b.lt(lane, runs);
        b.when(has_any, |b| one_pass(b, lane));
    } else {
        b.stride((lane, runs, lanes * rounds), one_pass);
    }
    if run > 1
        && counter
            .trips
            .bits()
            .is_none_or(|it| it % u128::from(run) != 0)
    {
        let first = b.mul_add(runs, number(run), lane);
        one_by_one(b, (first, lanes), counter, body);
    }
}
