//! Regions that a GPU runs as one kernel, and those that it must leave to the host.

use crate::support::{panic_of, stderr_of};
use acc::DeviceKind;
use std::collections::HashMap;
use std::time::{Duration, Instant};

const TOLERANCE: f64 = 1e-3;

/// Asserts that each case gives what it gives with `if(false)`, and on a GPU takes one launch.
fn takes_one_launch<C: Copy, T: PartialEq + std::fmt::Debug>(cases: &[C], run: fn(C, bool) -> T) {
    let test = || {
        for &case in cases {
            assert_eq!(run(case, true), run(case, false));
        }
    };
    if let Some(stderr) = stderr_of(&[("ACC_NOTIFY", "1")], test)
        && matches!(
            acc::device_type(),
            DeviceKind::Emulator | DeviceKind::Nvidia
        )
    {
        let launches = stderr
            .lines()
            .filter(|it| it.contains("acc: launch") && !it.contains("host"));
        assert_eq!(launches.count(), cases.len(), "{stderr}");
    }
}

#[acc::routine(gang)]
fn largest_gap(a: &[f64], b: &[f64]) -> f64 {
    let mut gap = 0.0f64;
    #[acc::for_loop(reduction(max: gap))]
    for (a, b) in a.iter().zip(b) {
        gap = gap.max((a - b).abs());
    }
    gap
}

#[acc::offload]
fn relax(n: usize, offload: bool) -> (Vec<f64>, Vec<f64>, usize) {
    let (mut u, mut next, mut gaps) = (vec![0.0; n], vec![0.0; n], vec![0.0; 99]);
    let mut sweeps = 0;
    #[acc::parallel(if(offload))]
    {
        while sweeps < gaps.len() {
            #[acc::for_loop]
            for i in 1..n - 1 {
                next[i] = 0.25 * (u[i - 1] + u[i + 1]) + (i % 3) as f64;
            }
            next[0] = next[n - 2];
            next[n - 1] = next[1];
            gaps[sweeps] = largest_gap(&u, &next);
            std::mem::swap(&mut u, &mut next);
            sweeps += 1;
            if gaps[sweeps - 1] < TOLERANCE {
                break;
            }
        }
    }
    (u, gaps, sweeps)
}

#[test]
fn a_time_loop_keeps_its_scalars_its_swap_and_its_exit_test() {
    takes_one_launch(&[40, 20_001], relax);
}

#[acc::offload]
fn wave(steps: usize, offload: bool) -> ([Vec<i64>; 3], i64) {
    let n = 60;
    let mut past = vec![0; n * n];
    let mut now: Vec<i64> = (0..n * n).map(|p| (p % 7) as i64).collect();
    let (mut next, mut energy) = (past.clone(), 0);
    #[acc::kernels(if(offload))]
    for _ in 0..steps {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let p = j * n + i;
                next[p] = (now[p - 1] + now[p + 1] + now[p - n] + now[p + n]) / 2 - past[p];
            }
        }
        (past, now, next) = (now, next, past);
        for p in 0..n * n {
            energy += now[p] * now[p];
        }
    }
    ([past, now, next], energy)
}

#[test]
fn kernels_rotates_three_arrays_and_finds_a_reduction() {
    takes_one_launch(&[3, 4, 5], wave);
}

#[acc::offload]
fn equalise(n: u32, offload: bool) -> (Vec<u32>, usize, u32) {
    let mut values: Vec<u32> = (0..n).map(|i| i * i % 61).collect();
    let (mut at, mut peak) = (0, 0);
    #[acc::parallel(if(offload))]
    {
        for round in 0..3 {
            let mut counts = [0u32; 8];
            let mut scratch = vec![1; values.len()];
            #[acc::for_loop(reduction(+: counts), reduction(maxloc: peak))]
            for i in 0..values.len() {
                counts[values[i] as usize % 8] += 1;
                scratch[i] += values[i];
                if values[i] > peak {
                    peak = values[i];
                    at = i;
                }
            }
            let weights = [counts[0], counts[round], 5];
            #[acc::for_loop]
            for (i, value) in values.iter_mut().enumerate() {
                *value = scratch[scratch.len() - 1 - i] + weights[i % 3] % 10;
            }
        }
    }
    (values, at, peak)
}

#[test]
fn a_region_makes_arrays_of_its_own() {
    takes_one_launch(&[9000], equalise);
}

#[test]
#[acc::offload]
fn a_late_fault_ends_the_time_loop() {
    for n in [50, 30_000] {
        let message = panic_of(|| {
            let mut a = vec![0u8; n + 5];
            #[acc::parallel]
            {
                for step in 0..100 {
                    #[acc::for_loop]
                    for i in 0..n {
                        a[i + step] ^= 1;
                    }
                    assert!(step < 6, "a later step has run");
                }
            }
        });
        assert!(message.contains("out of bounds"), "{message}");
    }
}

fn plain(step: usize) -> usize {
    step * step
}

#[test]
#[acc::offload]
fn a_region_with_any_other_rust_still_runs() {
    const PAUSE: Duration = Duration::ZERO;
    let (mut a, mut log, mut waited) = (vec![0; 100], Vec::new(), PAUSE);
    let (shifts, name, start) = (
        HashMap::from([(0, 5), (1, 7)]),
        String::from("ab"),
        Instant::now(),
    );
    #[acc::parallel]
    {
        for step in 0..2 {
            let shift = shifts[&step] + name.len();
            #[acc::for_loop]
            for x in a.iter_mut() {
                *x += shift;
            }
            waited += (start.elapsed() + PAUSE) * 2;
        }
    }
    #[acc::parallel]
    {
        for step in 0..3 {
            #[acc::for_loop]
            for i in 0..plain(step) {
                a[i] += 1;
            }
        }
    }
    #[acc::parallel]
    {
        for step in 0..2 {
            #[acc::for_loop]
            for i in 0..10 {
                a[i] *= 2;
            }
            log.push(a[step]);
        }
    }
    assert_eq!((log, a[99]), (vec![36, 68], 16));
    assert!(waited <= 4 * start.elapsed());
}

#[test]
#[acc::offload]
fn a_step_that_races_leaves_the_region_to_the_host() {
    let mut a: Vec<usize> = (0..300).collect();
    let mut expected = a.clone();
    #[acc::kernels]
    for shift in (90..110).rev() {
        for i in 0..100 {
            a[i + shift] = (a[i] + a[i + shift]) % 1009;
        }
    }
    for shift in (90..110).rev() {
        (0..100).for_each(|i| expected[i + shift] = (expected[i] + expected[i + shift]) % 1009);
    }
    assert_eq!(a, expected);
}

#[test]
#[acc::offload]
fn what_a_region_writes_between_its_loops_survives_copyin() {
    let (mut from, mut to) = (vec![1; 100], vec![0; 100]);
    #[acc::parallel(copyin(from), copy(to))]
    {
        for step in 0..3 {
            from[step] = 5;
            #[acc::for_loop]
            for i in 0..100 {
                to[i] += from[i];
            }
        }
    }
    assert_eq!(
        (&from[..4], &to[..4]),
        (&[5, 5, 5, 1][..], &[15, 11, 7, 3][..])
    );
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
enum Status {
    Running,
    Done(u32),
}

#[acc::offload]
fn decay<T: num_traits::Float + acc::DeviceType>(start: T, offload: bool) -> Status {
    let (mut u, mut status, mut step) = ([start; 200], Status::Running, 0);
    #[acc::parallel(if(offload))]
    {
        while let Status::Running = status {
            let mut peak = T::zero();
            #[acc::for_loop(reduction(max: peak))]
            for x in &mut u {
                *x = *x / (T::one() + T::one());
                peak = peak.max(*x);
            }
            step += 1;
            if peak < T::epsilon() {
                status = Status::Done(step);
            }
        }
    }
    status
}

#[test]
fn a_region_may_be_generic_and_use_enums() {
    takes_one_launch(&[3.0f32], decay);
}

#[acc::offload]
fn walled(reach: usize, offload: bool) -> Vec<i64> {
    const N: usize = 96;
    let mut u: Vec<i64> = (0..N * N).map(|p| (p % 11) as i64).collect();
    let mut v = vec![0; N * N];
    #[acc::parallel(if(offload))]
    {
        for _ in 0..3 {
            #[acc::for_loop]
            for i in 1..N - 1 {
                u[i * N + reach] = u[i * N + N - 2] + 1;
            }
            #[acc::for_loop(collapse(2))]
            for i in 1..N - 1 {
                for j in 1..N - 1 {
                    v[i * N + j] += u[(N - 1 - i) * N + j];
                }
            }
        }
    }
    v
}

#[test]
fn a_boundary_is_waited_for_where_it_reaches_the_interior() {
    takes_one_launch(&[0, 1], walled);
}
