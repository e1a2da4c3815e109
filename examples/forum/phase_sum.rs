//! Sums the phases of many sources `j` into each of a few time samples `d[i]`.
//!
//! There are far more sources than samples, so `j` is the loop worth spreading. The mistake is to do
//! only that. Every thread then adds into the same `d[i]`, which C compiles and acc refuses:
//!
//! ```text
//! #[acc::parallel_loop]
//! for j in 0..sources.len() {
//!     for i in 0..gradients.len() {
//!         d[i] += signal(..);  // error: every iteration of the parallel loop over `j` updates `d[i]`
//!     }
//! }
//! ```
//!
//! There are three cures, and this example runs them all:
//!
//! | OpenACC C | acc |
//! |---|---|
//! | `#pragma acc parallel loop reduction(+: d[:nt])` | `#[acc::parallel_loop(reduction(+: d))]` |
//! | `#pragma acc atomic update` | `#[acc::atomic]` |
//! | `#pragma acc parallel loop gang` on `i`, and | `#[acc::parallel_loop(gang)]`, and |
//! | `#pragma acc loop vector reduction(+: sum)` on `j` | `#[acc::for_loop(vector, reduction(+: sum))]` |
//!
//! The first two also work when something is carried from one `i` to the next.

mod support;

use support::{assert_close, noise, on_device, timed};

const SOURCES: usize = 100_000;
const SAMPLES: usize = 128;

#[derive(Clone, Copy, acc::DeviceType)]
struct Source {
    position: f64,
    in_phase: f64,
    quadrature: f64,
}

#[acc::routine]
fn signal(source: &Source, gradient: f64) -> f64 {
    let (sin, cos) = (0.5 * source.position * gradient).sin_cos();
    source.in_phase * cos + source.quadrature * sin
}

/// Each thread sums into a copy of `d`, and the copies are added up.
#[acc::offload]
fn by_array_reduction(sources: &[Source], gradients: &[f64]) -> Vec<f64> {
    let mut d = vec![0.0; gradients.len()];
    #[acc::parallel_loop(reduction(+: d))]
    for j in 0..sources.len() {
        for i in 0..gradients.len() {
            d[i] += signal(&sources[j], gradients[i]);
        }
    }
    d
}

/// The threads take turns at `d[i]`. With so few elements, this is the slowest cure.
#[acc::offload]
fn by_atomics(sources: &[Source], gradients: &[f64]) -> Vec<f64> {
    let mut d = vec![0.0; gradients.len()];
    #[acc::parallel_loop]
    for j in 0..sources.len() {
        for i in 0..gradients.len() {
            #[acc::atomic]
            d[i] += signal(&sources[j], gradients[i]);
        }
    }
    d
}

/// With the loops exchanged, each `d[i]` has one writer and its sum is a scalar reduction.
#[acc::offload]
fn by_inner_reduction(sources: &[Source], gradients: &[f64]) -> Vec<f64> {
    let mut d = vec![0.0; gradients.len()];
    #[acc::parallel_loop(gang)]
    for i in 0..gradients.len() {
        let mut sum = 0.0;
        #[acc::for_loop(vector, reduction(+: sum))]
        for j in 0..sources.len() {
            sum += signal(&sources[j], gradients[i]);
        }
        d[i] = sum;
    }
    d
}

fn in_order(sources: &[Source], gradients: &[f64]) -> Vec<f64> {
    let sample = |&gradient: &f64| sources.iter().map(|it| signal(it, gradient)).sum();
    gradients.iter().map(sample).collect()
}

fn main() {
    let source = |j| Source {
        position: 8.0 * noise(1, j),
        in_phase: noise(2, j),
        quadrature: noise(3, j),
    };
    let sources: Vec<Source> = (0..SOURCES).map(source).collect();
    let gradients: Vec<f64> = (0..SAMPLES).map(|i| 8.0 * noise(4, i)).collect();

    let expected = timed("plain Rust", || in_order(&sources, &gradients));
    let results = [
        on_device("array reduction", || {
            by_array_reduction(&sources, &gradients)
        }),
        on_device("atomics", || by_atomics(&sources, &gradients)),
        on_device("inner reduction", || {
            by_inner_reduction(&sources, &gradients)
        }),
    ];
    for d in &results {
        assert_close(d, &expected, 1e-10);
    }
    println!("all three agree with plain Rust; d[0] = {:.6}", expected[0]);
}
