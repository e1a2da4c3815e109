//! Compares the facts of random loop nests with what running them shows.
//!
//! `ACC_TEST_NESTS` sets how many nests of each family are tried.

mod affine;
mod builder;
mod irregular;
mod joined;
mod oracle;
mod ranges;
mod rows;

use acc_kernels::facts::{Facts, Footprint, LaunchValues, establish, summarize};
use acc_kernels::typed::{BufferId, Space};
use builder::Case;
use fastrand::Rng;
use oracle::Truth;
use std::collections::BTreeSet;

const QUICK_SAMPLE: u64 = 600;

#[derive(Debug, Default)]
struct Tally {
    racy: u64,
    /// Without those that panic, or in which no two iterations share an array that one writes.
    race_free: u64,
    accepted: u64,
    /// Of the race-free nests, those whose every check was proven.
    unchecked: u64,
}

fn nests() -> u64 {
    std::env::var("ACC_TEST_NESTS").map_or(QUICK_SAMPLE, |count| count.parse().unwrap())
}

fn facts(case: &Case) -> Facts {
    with_values(case, |values| establish(&case.kernel, values))
}

/// The values of `case`, but wrong for all that the summary says cannot matter.
fn with_values<T>(case: &Case, look: impl FnOnce(LaunchValues<'_>) -> T) -> T {
    let summary = summarize(&case.kernel);
    let params = case.params.iter().zip(&summary.key_params);
    let params: Vec<_> = params
        .map(|(&bits, &is_key)| if is_key { bits } else { bits ^ 1 })
        .collect();
    let contents = case.buffers.iter().zip(&summary.buffers);
    let contents: Vec<_> = contents
        .map(|(bytes, how)| how.is_key.then_some(&bytes[..]))
        .collect();
    let buffer_bytes: Vec<_> = case.buffers.iter().map(Vec::len).collect();
    let values = LaunchValues {
        params: &params,
        buffer_bytes: &buffer_bytes,
        contents: &contents,
    };
    look(values)
}

fn footprint(case: &Case, facts: &Facts, buffer: BufferId) -> Footprint {
    facts.footprint(
        buffer.index(),
        &case.params,
        case.buffers[buffer.index()].len(),
    )
}

/// Whether the launch runs in order because of what its offsets hold.
fn has_bad_offsets(case: &Case, facts: &Facts) -> bool {
    facts.offsets.iter().any(|it| {
        let bytes = &case.buffers[it.buffer.index()];
        it.test(bytes, &footprint(case, facts, it.buffer)).is_err()
    })
}

/// A fact that the run contradicts.
fn falsehood(case: &Case, facts: &Facts, truth: &Truth) -> Option<String> {
    let refused = |line| {
        let mut dependent = facts.dependent.iter();
        dependent.any(|at| at.location.position.line == line) || has_bad_offsets(case, facts)
    };
    if let Some(line) = truth.racy.iter().find(|&&line| !refused(line)) {
        return Some(format!("parallel loop {line} races"));
    }
    if let Some(fault) = truth.fault.filter(|fault| facts.proven[fault.index()]) {
        return Some(format!("{fault:?} happens"));
    }
    for (register, (low, high)) in &truth.ranges {
        if let Some(range) = &facts.ranges[register.index()]
            && !(range.contains(low) && range.contains(high))
        {
            return Some(format!("{register:?} takes {low}..={high}, not {range:?}"));
        }
    }
    for buffer in (0..case.buffers.len() as u32).map(BufferId) {
        let (footprint, mut written) = (footprint(case, facts, buffer), BTreeSet::new());
        for used in truth
            .uses
            .iter()
            .filter(|at| at.space == Space::Buffer(buffer))
        {
            let allowed = if used.writes {
                &footprint.written
            } else {
                &footprint.touched
            };
            let is_stale =
                footprint.overwritten.contains(&used.offset) && !written.contains(&used.offset);
            if used.offset < allowed.start
                || used.offset + oracle::WORD > allowed.end
                || used.reads && is_stale
            {
                return Some(format!(
                    "byte {} of {buffer:?} belies {footprint:?}",
                    used.offset
                ));
            }
            written.extend(used.writes.then_some(used.offset));
        }
        let mut words = footprint.overwritten.clone().step_by(oracle::WORD);
        if let Some(kept) = words.find(|word| !written.contains(word)) {
            return Some(format!("byte {kept} of {buffer:?} is not overwritten"));
        }
    }
    None
}

fn sample(generate: fn(&mut Rng) -> Case, nests: u64) -> Tally {
    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    for seed in 0..nests {
        let case = generate(&mut Rng::with_seed(seed));
        let (facts, truth) = (facts(&case), oracle::run(&case));
        if let Some(falsehood) = falsehood(&case, &facts, &truth) {
            failures.push(format!(
                "seed {seed}: {falsehood}\n{:?}\n{:?}",
                case.params, case.kernel
            ));
        }
        if !truth.racy.is_empty() {
            tally.racy += 1;
        } else if truth.could_race && truth.fault.is_none() {
            tally.race_free += 1;
            tally.accepted +=
                u64::from(facts.dependent.is_empty() && !has_bad_offsets(&case, &facts));
            tally.unchecked += u64::from(facts.proven.iter().all(|&proven| proven));
        }
    }
    println!("{nests} nests: {tally:?}");
    if let Some(shortest) = failures.iter().min_by_key(|failure| failure.len()) {
        panic!("{} have a false fact, such as {shortest}", failures.len());
    }
    assert!(
        tally.racy > nests / 20 && tally.race_free > nests / 20,
        "the sample is one-sided"
    );
    tally
}

#[test]
fn affine_nests_are_refused_if_racy_and_else_nearly_all_accepted() {
    let tally = sample(affine::generate, nests());
    assert!(100 * tally.accepted >= 95 * tally.race_free);
    assert!(100 * tally.unchecked >= 95 * tally.race_free);
}

#[test]
fn no_fact_about_an_irregular_nest_is_false() {
    let tally = sample(irregular::generate, nests());
    assert!(2 * tally.accepted >= tally.race_free);
}

#[test]
fn iterations_own_no_more_than_the_slots_that_they_add_to_a_scan() {
    let tally = sample(rows::scan, nests() / 5);
    assert!(2 * tally.accepted >= tally.race_free);
}

#[test]
fn rows_are_independent_only_between_offsets_that_never_decrease() {
    let tally = sample(rows::offsets, nests() / 5);
    assert!(2 * tally.accepted >= tally.race_free);
}
