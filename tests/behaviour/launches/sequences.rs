//! Random time loops of fusable and unfusable kernels, against plain Rust.
//!
//! `ACC_SEQUENCES=100000` runs that many.

use super::{axpy, checksum, numbers, plain, smooth};
use acc::Managed;
use fastrand::Rng;

const ARRAYS: usize = 3;
const LEN: usize = 48;

#[derive(Clone, Copy, Debug)]
enum Action {
    Axpy,
    Smooth,
    /// On a range that moves with the step.
    Rotate,
    /// Reads `from` at an offset that changes with the step.
    Gather,
    Checksum,
    Swap,
    HostWrite,
    /// Drops an array that has work outstanding.
    Replace,
    Wait,
}

use Action::*;

/// Mostly launches, so that long runs of them come about.
const ACTIONS: &[Action] = &[
    Axpy, Axpy, Axpy, Smooth, Smooth, Smooth, Rotate, Rotate, Gather, Gather, Checksum, Swap, Swap,
    HostWrite, Replace, Wait,
];

#[acc::parallel_loop]
fn rotate(a: &mut [u64], first: usize) {
    for i in first..a.len() - first / 2 {
        a[i] = a[i].rotate_left(5) ^ 1;
    }
}

#[acc::parallel_loop]
fn gather(to: &mut [u64], from: &[u64], offset: usize) {
    for i in 0..from.len() - offset {
        to[i] ^= from[i + offset] >> 1;
    }
}

#[acc::offload]
fn on_device(
    action: Action,
    to: &mut Managed<Vec<u64>>,
    from: &mut Managed<Vec<u64>>,
    step: usize,
) -> u64 {
    match action {
        Axpy => axpy(to, step as u64, from),
        Smooth => smooth(to, from, step as u64),
        Rotate => rotate(to, step % 8),
        Gather => gather(to, from, step / 4 % 3),
        Checksum => return checksum(to),
        Swap => std::mem::swap(to, from),
        HostWrite => to[step % LEN] = 7,
        Replace => *to = Managed::new(numbers(LEN as u64, step as u64)),
        Wait => acc::wait!(),
    }
    0
}

fn on_host(action: Action, to: &mut Vec<u64>, from: &mut Vec<u64>, step: usize) -> u64 {
    let (first, offset) = (step % 8, step / 4 % 3);
    match action {
        Axpy => plain::axpy(to, step as u64, from),
        Smooth => plain::smooth(to, from, step as u64),
        Rotate => (first..LEN - first / 2).for_each(|i| to[i] = to[i].rotate_left(5) ^ 1),
        Gather => (0..LEN - offset).for_each(|i| to[i] ^= from[i + offset] >> 1),
        Checksum => return plain::checksum(to),
        Swap => std::mem::swap(to, from),
        HostWrite => to[step % LEN] = 7,
        Replace => *to = numbers(LEN as u64, step as u64),
        Wait => {}
    }
    0
}

fn check(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let mut want: [_; ARRAYS] = std::array::from_fn(|it| numbers(LEN as u64, seed + it as u64));
    let mut got = want.clone().map(Managed::new);
    let length = random.usize(1..=4);
    let statement = |_| {
        let to = random.usize(..ARRAYS);
        let from = (to + random.usize(1..ARRAYS)) % ARRAYS;
        (ACTIONS[random.usize(..ACTIONS.len())], [to, from])
    };
    let body: Vec<_> = (0..length).map(statement).collect();
    for step in 0..random.usize(1..40) {
        for &(action, arrays) in &body {
            let [to, from] = got.get_disjoint_mut(arrays).unwrap();
            let result = on_device(action, to, from, step);
            let [to, from] = want.get_disjoint_mut(arrays).unwrap();
            assert_eq!(
                result,
                on_host(action, to, from, step),
                "seed {seed}: {body:?}"
            );
        }
    }
    for (got, want) in got.iter().zip(&want) {
        assert_eq!(**got, *want, "seed {seed}: {body:?}");
    }
}

#[test]
fn random_time_loops_give_their_sequential_answer() {
    let count = std::env::var("ACC_SEQUENCES").map_or(30, |it| it.parse().unwrap());
    (0..count).for_each(check);
}
