//! Sequences that come again go to the device in one call.

use super::{has_queues, numbers, plain, smooth};
use crate::support::stderr_of;

const STEPS: usize = 600;

/// Each step has another scalar, and its arrays have changed places.
#[acc::offload]
fn ping_pong() {
    let (mut a, mut b) = (numbers(64, 1), numbers(64, 2));
    let (mut want, mut other) = (a.clone(), b.clone());
    #[acc::data(copy(a, b))]
    for step in 0..STEPS as u64 {
        smooth(&mut b, &a, step);
        std::mem::swap(&mut a, &mut b);
    }
    for step in 0..STEPS as u64 {
        plain::smooth(&mut other, &want, step);
        std::mem::swap(&mut want, &mut other);
    }
    assert_eq!((a, b), (want, other));
}

fn submissions(trace: &str) -> usize {
    trace.matches("acc: launch").count()
}

#[test]
fn a_time_loop_takes_few_submissions_though_scalars_change_and_arrays_swap() {
    if let Some(trace) = stderr_of(&[("ACC_NOTIFY", "1")], ping_pong) {
        match has_queues() {
            true => assert!(submissions(&trace) < STEPS, "{trace}"),
            false => assert_eq!(submissions(&trace), STEPS),
        }
    }
}

#[test]
fn the_profile_counts_each_launch_and_does_not_part_them() {
    if let Some(trace) = stderr_of(&[("ACC_NOTIFY", "1"), ("ACC_TIME", "1")], ping_pong) {
        let row = trace
            .lines()
            .find(|it| it.contains("mod.rs") && !it.starts_with("acc:"));
        let row: Vec<_> = row.expect(&trace).split_whitespace().collect();
        assert_eq!(row[1], STEPS.to_string(), "{trace}");
        assert!(row[2].parse::<f64>().unwrap() > 0.0, "{trace}");
        assert!(submissions(&trace) < STEPS || !has_queues(), "{trace}");
    }
}

#[test]
#[acc::offload]
fn a_factorisation_whose_loops_shrink_keeps_its_answer() {
    let n = 40;
    let mut a = numbers(1600, 1);
    let mut want = a.clone();
    #[acc::data(copy(a))]
    for k in (0..4).flat_map(|_| 0..n - 1) {
        #[acc::parallel_loop]
        for i in k + 1..n {
            a[i * n + k] ^= a[k * n + k] >> 1;
        }
        #[acc::parallel_loop(collapse(2))]
        for i in k + 1..n {
            for j in k + 1..n {
                a[i * n + j] ^= a[i * n + k].wrapping_mul(a[k * n + j]);
            }
        }
    }
    for k in (0..4).flat_map(|_| 0..n - 1) {
        for i in k + 1..n {
            want[i * n + k] ^= want[k * n + k] >> 1;
            for j in k + 1..n {
                want[i * n + j] ^= want[i * n + k].wrapping_mul(want[k * n + j]);
            }
        }
    }
    assert_eq!(a, want);
}
