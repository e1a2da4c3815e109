//! Timing and checking for the forum examples.

use std::time::Instant;

/// Runs `work`, prints how long it took under `title`, and returns its result.
pub fn timed<T>(title: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    println!("{title:<44}{milliseconds:>10.2} ms");
    result
}

/// Times `work` on the current device, after a first call that compiles its kernels.
pub fn on_device<T>(title: &str, mut work: impl FnMut() -> T) -> T {
    work();
    timed(&format!("{title} on {}", acc::device_type()), work)
}

/// A value in `0.0..1.0` that looks random and is the same in every run.
pub fn noise(stream: u64, position: usize) -> f64 {
    let mut bits = (position as u64 + (stream << 40)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 31)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    ((bits ^ (bits >> 29)) >> 11) as f64 / (1u64 << 53) as f64
}

/// Panics unless the two agree to within `tolerance` of the largest expected magnitude.
pub fn assert_close(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    let scale = expected.iter().fold(0.0, |most, x| x.abs().max(most));
    for (at, (got, expected)) in got.iter().zip(expected).enumerate() {
        let is_close = (got - expected).abs() <= tolerance * scale;
        assert!(is_close, "element {at} is {got}, not {expected}");
    }
}
