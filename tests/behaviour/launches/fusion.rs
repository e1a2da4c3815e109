//! Neighbouring launches become one kernel where that keeps their answer.

use super::{axpy, checksum, has_queues, numbers, plain, smooth};
use crate::support::stderr_of;
use acc::Managed;

const INFO: &[(&str, &str)] = &[("ACC_INFO", "1")];

/// Enough for a step to come that the clock does not cut short.
const STEPS: u64 = 30;

#[test]
fn loops_of_different_functions_join_the_reduction_after_them() {
    #[acc::offload]
    fn run() {
        let (mut x, mut r, p) = (numbers(500, 1), numbers(500, 2), numbers(500, 3));
        let (mut want_x, mut want_r, want_p) = (x.clone(), r.clone(), p.clone());
        #[acc::data(copy(x, r), copyin(p))]
        for step in 0..STEPS {
            plain::axpy(&mut want_x, step, &want_p);
            plain::axpy(&mut want_r, 3, &want_x);
            axpy(&mut x, step, &p);
            axpy(&mut r, 3, &x);
            assert_eq!(checksum(&r), plain::checksum(&want_r));
        }
        assert_eq!((x, r), (want_x, want_r));
    }
    if let Some(report) = stderr_of(INFO, run).filter(|_| has_queues()) {
        let mut fused = report
            .lines()
            .filter(|it| it.contains("fused into one kernel"));
        assert!(
            fused.any(|it| it.matches("mod.rs:").count() == 3),
            "{report}"
        );
        assert!(report.contains("waits for the result"), "{report}");
    }
}

#[test]
fn a_loop_that_reads_its_neighbours_results_stays_apart_and_the_report_says_why() {
    #[acc::offload]
    fn run() {
        let (mut a, mut b) = (Managed::new(numbers(300, 1)), Managed::new(vec![0; 300]));
        for step in 0..STEPS {
            smooth(&mut b, &a, step);
            smooth(&mut a, &b, step);
        }
        let (mut want, mut other) = (numbers(300, 1), vec![0; 300]);
        for step in 0..STEPS {
            plain::smooth(&mut other, &want, step);
            plain::smooth(&mut want, &other, step);
        }
        assert_eq!(*a, want);
    }
    if let Some(report) = stderr_of(INFO, run).filter(|_| has_queues()) {
        let why = report
            .lines()
            .skip_while(|it| !it.contains("not fused with the launch"))
            .nth(1);
        assert!(
            why.is_some_and(|it| it.contains("`to`") || it.contains("`from`")),
            "{report}"
        );
        assert!(!report.contains("fused into"), "{report}");
    }
}

#[test]
#[acc::offload]
fn overlapping_parts_of_one_array_are_not_taken_for_two_arrays() {
    let (mut a, mut b, x) = (numbers(400, 1), numbers(399, 2), numbers(399, 3));
    let (mut want_a, mut want_b) = (a.clone(), b.clone());
    for _ in 0..STEPS {
        plain::axpy(&mut want_a[..399], 5, &x);
        plain::axpy(&mut want_b, 7, &want_a[1..]);
    }
    #[acc::data(copy(a, b), copyin(x))]
    for _ in 0..STEPS {
        axpy(&mut a[..399], 5, &x);
        axpy(&mut b, 7, &a[1..]);
    }
    assert_eq!((a, b), (want_a, want_b));
}

#[test]
#[acc::offload]
fn loops_that_were_joined_part_when_their_values_make_them_depend() {
    let (mut a, mut b) = (numbers(600, 1), numbers(300, 2));
    let (mut want_a, mut want_b) = (a.clone(), b.clone());
    let shifts = || [0; STEPS as usize].into_iter().chain([1, 300, 0, 299, 0]);
    for shift in shifts() {
        (0..300).for_each(|i| want_a[i] ^= want_b[i] >> 1);
        (0..300).for_each(|i| want_b[i] = want_b[i].wrapping_add(want_a[i + shift]));
    }
    #[acc::data(copy(a, b))]
    for shift in shifts() {
        #[acc::parallel_loop]
        for i in 0..300 {
            a[i] ^= b[i] >> 1;
        }
        #[acc::parallel_loop]
        for i in 0..300 {
            b[i] = b[i].wrapping_add(a[i + shift]);
        }
    }
    assert_eq!((a, b), (want_a, want_b));
}

#[test]
#[acc::offload]
fn a_float_sum_has_the_same_bits_joined_and_alone() {
    let x: Vec<f64> = numbers(5000, 1)
        .iter()
        .map(|&it| (it as f64).sin() * 1e8)
        .collect();
    let (mut y, mut edge, mut sums) = (vec![0.0; 5000], vec![0.0; 5500], Vec::new());
    #[acc::data(copyin(x), create(y, edge))]
    for step in 0..3 * STEPS {
        if step % 3 == 1 {
            #[acc::parallel_loop]
            for i in 0..5500 {
                edge[i] = 1.0;
            }
        }
        #[acc::parallel_loop(fma)]
        for i in 0..5000 {
            y[i] = x[i] * 0.3 + 0.1;
        }
        if step % 3 == 2 {
            acc::wait!();
        }
        let mut sum = 0.0f64;
        #[acc::parallel_loop(fma, reduction(+: sum))]
        for i in 0..5000 {
            sum += y[i] * x[i];
        }
        sums.push(sum.to_bits());
    }
    sums.dedup();
    assert_eq!(sums.len(), 1);
}

#[test]
fn the_edges_of_a_grid_are_set_by_one_kernel() {
    #[acc::offload]
    fn run() {
        let n = 20;
        let mut grid = numbers(400, 1);
        let mut want = grid.clone();
        #[acc::data(copy(grid))]
        for _ in 0..STEPS {
            #[acc::parallel_loop]
            for i in 1..n - 1 {
                grid[i * n] ^= grid[i * n + n - 2] >> 3;
            }
            #[acc::parallel_loop]
            for j in 1..n - 1 {
                grid[j] = grid[j].wrapping_add(grid[(n - 2) * n + j]);
            }
            acc::wait!();
        }
        for _ in 0..STEPS {
            (1..n - 1).for_each(|i| want[i * n] ^= want[i * n + n - 2] >> 3);
            (1..n - 1).for_each(|j| want[j] = want[j].wrapping_add(want[(n - 2) * n + j]));
        }
        assert_eq!(grid, want);
    }
    if let Some(report) = stderr_of(INFO, run).filter(|_| has_queues()) {
        assert!(report.contains("fused into one kernel"), "{report}");
    }
}
