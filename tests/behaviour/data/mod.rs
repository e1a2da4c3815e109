//! Data stays on the device, and host code never sees a stale value. Only a device with memory of
//! its own can show staleness; the traffic is the same on all.

mod advice;
mod clauses;
mod faults;
mod following;
mod globals;
mod host_code;
#[cfg(feature = "ndarray")]
mod inference;
mod lending;
mod managed;
mod model;
mod namesakes;
mod order;
mod ordinary_rust;
mod queues;
mod regions;
mod tracing;
mod trees;
#[cfg(feature = "ndarray")]
mod views;
mod whole_arrays;

use crate::support::{panic_of, stderr_of};

/// Too long to travel with a kernel's parameters.
const N: usize = 1000;
const BYTES: usize = N * size_of::<i64>();

/// Adds each element's index to it.
#[acc::parallel_loop]
fn ramp(a: &mut [i64]) {
    for i in 0..a.len() {
        a[i] += i as i64;
    }
}

/// What `times` calls of [`ramp`] make of `N` zeros.
fn ramped(times: i64) -> Vec<i64> {
    (0..N as i64).map(|i| times * i).collect()
}

#[acc::offload]
fn total(a: &[i64]) -> i64 {
    let mut sum = 0;
    #[acc::parallel_loop(reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum
}

/// `to = from + 1`, on arrays that must be resident. It cannot fail, so `to` needs no upload.
#[acc::parallel_loop(present(from, to))]
fn successor(from: &[i64], to: &mut [i64]) {
    for i in 0..to.len() {
        to[i] = from[i].wrapping_add(1);
    }
}

/// The bytes that the trace lines starting with `verb` add up to.
fn bytes_in(trace: &str, verb: &str) -> usize {
    let lines = trace.lines().filter(|line| line.starts_with(verb));
    let sizes = lines.flat_map(|line| line.split(' ').find_map(|it| it.strip_prefix("bytes=")));
    sizes.map(|size| size.parse::<usize>().unwrap()).sum()
}

/// Runs `test`, which must upload and download exactly this many bytes.
#[track_caller]
fn moves(up: usize, down: usize, test: impl FnOnce()) {
    if let Some(trace) = stderr_of(&[("ACC_NOTIFY", "2")], test) {
        let moved = ["acc: upload", "acc: download"].map(|verb| bytes_in(&trace, verb));
        assert_eq!(moved, [up, down], "{trace}");
    }
}

/// Runs `test`, which must panic with all of `words`.
#[track_caller]
fn panics_with<R>(words: &[&str], test: impl FnOnce() -> R) {
    let message = panic_of(test);
    assert!(words.iter().all(|it| message.contains(it)), "{message}");
}
