//! Chooses values for the symbols, so that a correct loop is free of collisions in some sample.

use super::pair::Pair;
use super::trace::{Sample, Step, SymbolSet, Taint, Trace, TracedAccess, members};

/// A large trip count. It is prime, so that no stride or mask happens to divide it.
const LARGE: i128 = 1_000_003;
/// A parallel loop with fewer iterations says nothing about large trip counts.
const FEWEST_TRIPS: i128 = 500;
/// A large trip count that an index also uses. It may have to be a multiple of something.
const SIZES: [i128; 2] = [(1 << 12) * 3 * 3 * 5 * 7, LARGE];
/// Starts and steps of ranges: from below the small extents to near the large ones.
const STARTS: [i128; 4] = [3, 67, 1009, 700_001];
/// The lengths of inner loops.
const EXTENTS: [i128; 3] = [2, 7, LARGE];
/// Offsets, strides and flags. The first is a stride for rows of `LARGE` elements.
const OTHERS: [i128; 4] = [(1 << 44) + 7, 0, 1, LARGE];
/// A pair that needs more samples is left to the launch test.
const MOST_SAMPLES: usize = 256;
/// So is any pair, once a body has been traced this often.
pub const MOST_TRACES: usize = 400;

pub fn uniform() -> Sample {
    Sample {
        usual: LARGE,
        exceptions: Vec::new(),
    }
}

/// A sample in which every loop is long: what only shortens loops is small.
pub fn base(trace: &Trace<'_>) -> Sample {
    let trips = (trace.frames.iter()).fold(Taint::default(), |all, it| all | it.trips.taint);
    let starts = members(trips.falling & !trips.rising);
    Sample {
        usual: LARGE,
        exceptions: starts.map(|number| (number, STARTS[0])).collect(),
    }
}

/// A sample whose numbers suit a message.
pub fn small(base: &Sample) -> Sample {
    Sample {
        usual: 10,
        exceptions: base.exceptions.iter().map(|it| (it.0, 1)).collect(),
    }
}

/// Every mix of the values that the symbols of a pair may take, unless there are too many.
pub fn others<'s>(
    base: &'s Sample,
    pair: Pair<'_>,
    trace: &Trace<'_>,
) -> Option<impl Iterator<Item = Sample> + use<'s>> {
    let (mut trips, mut rest) = (Taint::default(), Taint::default());
    for access in pair.accesses(trace) {
        trace
            .around(access.point)
            .for_each(|it| trips |= it.trips.taint);
        rest |= access.point.guard;
    }
    // No value makes an index that ignores the loop's counters tell its iterations apart.
    let indices = pair.index_taint(trace);
    if pair.write != pair.other || indices.counted & pair.loops(trace) != 0 {
        rest |= indices;
    } else if rest.symbols() == 0 {
        trips = Taint::default();
    }
    let outermost = pair.frames(trace).next()?.trips.taint;
    let large = outermost.rising & !outermost.falling;
    let roles: [(SymbolSet, &'static [i128]); 4] = [
        (large & rest.symbols(), &SIZES),
        (rest.symbols() & !trips.symbols(), &OTHERS),
        (trips.falling & !trips.rising, &STARTS),
        (trips.rising & !large, &EXTENTS),
    ];
    let choices: Vec<(usize, &[i128])> = (roles.into_iter())
        .flat_map(|(symbols, values)| members(symbols).map(move |number| (number, values)))
        .collect();
    let count = (choices.iter()).try_fold(1, |count, (_, values)| {
        Some(count * values.len()).filter(|count| *count <= MOST_SAMPLES)
    })?;
    Some((0..count).map(move |mut digits| {
        let mut sample = base.clone();
        for &(number, values) in &choices {
            let value = values[digits % values.len()];
            digits /= values.len();
            if value != base.value(number) {
                sample.exceptions.push((number, value));
            }
        }
        sample
    }))
}

/// Whether the sample of `trace` leaves a pair's loops and sub-slices long enough to show a race.
pub fn is_fair(pair: Pair<'_>, trace: &Trace<'_>) -> bool {
    let nest: Vec<usize> = pair.frames(trace).map(|frame| frame.depth).collect();
    let is_empty = |access: &&TracedAccess<'_>| match access.location.steps.last() {
        Some(Step::Window {
            length: Some(length),
            ..
        }) => trace.terms.range(length.form).high <= 0,
        _ => false,
    };
    if pair.accesses(trace).iter().any(is_empty) {
        return false;
    }
    let around = pair.accesses(trace).map(|it| trace.around(it.point));
    around.into_iter().flatten().all(|frame| {
        let needed = match nest.iter().position(|depth| *depth == frame.depth) {
            Some(0) if frame.trips.taint.rising != 0 => FEWEST_TRIPS,
            Some(_) => 5,
            None => 2,
        };
        frame.trips.taint.symbols() == 0 || trace.terms.range(frame.trips.form).high >= needed
    })
}
