//! What the benchmarks share: the inputs, checksum and timing of `peers/WORKLOADS.md`, and the
//! workloads that are measured on both the CPU and the GPU.

pub mod kernels;
pub mod relax;

use rayon::prelude::*;
use std::time::{Duration, Instant};

/// `H(stream, n)`.
pub fn hash(stream: u32, n: usize) -> u32 {
    let x = (n as u32).wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    let x = x.wrapping_mul(0x85EB_CA6B);
    let x = (x ^ (x >> 15)).wrapping_mul(0xC2B2_AE35);
    let x = (x ^ (x >> 13)).wrapping_mul(0x27D4_EB2F);
    x ^ (x >> 16)
}

/// `U(stream, n)`.
pub fn uniform(stream: u32, n: usize) -> f64 {
    (f64::from(hash(stream, n)) + 0.5) / 4_294_967_296.0
}

/// `UF(stream, n)`.
pub fn uniform_f32(stream: u32, n: usize) -> f32 {
    ((hash(stream, n) >> 8) + 1) as f32 / 16_777_216.0
}

/// `element(n)` for each `n` below `len`.
pub fn tabulate<T: Send>(len: usize, element: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    (0..len).into_par_iter().map(element).collect()
}

/// `W(values)`.
pub fn checksum<T: Copy + Into<f64> + Sync>(values: &[T]) -> f64 {
    let weighted = |(n, &value): (usize, &T)| value.into() * uniform(0, n);
    values.par_iter().enumerate().map(weighted).sum()
}

/// The median time of 31 calls, after at least 3 calls and 100 ms of warming up.
pub fn median_ms(mut call: impl FnMut()) -> f64 {
    let (start, mut calls) = (Instant::now(), 0);
    while calls < 3 || start.elapsed() < Duration::from_millis(100) {
        call();
        calls += 1;
    }
    let mut times = [0.0; 31].map(|_| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
