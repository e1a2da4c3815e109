//! Schedules for a nest whose reductions combine in order.

use super::table::AccessTable;
use crate::gpu::schedule::{Axis, Schedule};

const THREADS: u32 = 256;

/// The runs and rounds of a thread, and the most weight that an iteration may have for them. Long
/// runs make wide accesses and few shuffles. Short ones make the stores of a compaction adjoin.
const SHAPES: [(u32, u32, u64); 7] = [
    (4, 4, 24),
    (4, 8, 24),
    (1, 16, 24),
    (1, 32, 24),
    (1, 8, 48),
    (4, 1, 100),
    (1, 1, u64::MAX),
];

/// The most values whose scan is written out for several rounds.
const FEW_VALUES: usize = 4;

/// The most promising first. The last has an iteration for each thread.
pub(super) fn propose(table: &AccessTable<'_>, literal: &Schedule) -> Vec<Schedule> {
    let (request, reductions) = (table.request, table.module.kernel.reductions());
    let values: usize = reductions.iter().map(|it| it.accumulators.len()).sum();
    let shapes = SHAPES.into_iter().filter(|&(run, rounds, weight)| {
        let fills_the_gpu =
            table.iterations >= u64::from(run * rounds) * request.target.threads / 4;
        let is_light = table.weight <= weight && (rounds == 1 || values <= FEW_VALUES);
        run * rounds == 1 || is_light && (fills_the_gpu || request.is_exhaustive)
    });
    let schedule = |(run, rounds, _)| Schedule {
        axes: vec![Axis::new(
            literal.axes[0].loops.clone(),
            THREADS,
            run,
            rounds,
        )],
        has_gangs: false,
        ..literal.clone()
    };
    shapes.map(schedule).collect()
}
