//! A counter-based random number generator.

use num_traits::PrimInt;
use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

/// Philox4x32-10: random numbers that are the same on the host and on every device.
///
/// Making one costs nothing, so give each iteration its own stream. It is not for cryptography.
///
/// ```
/// #[acc::offload]
/// fn main() {
///     let mut inside = 0u64;
///     #[acc::parallel_loop(reduction(+: inside))]
///     for dart in 0..100_000 {
///         let mut rng = acc::Rng::new(2024, dart);
///         inside += u64::from(rng.f64().hypot(rng.f64()) < 1.0);
///     }
///     assert!((inside as f64 / 25_000.0 - std::f64::consts::PI).abs() < 0.02);
/// }
/// ```
///
/// It is `Copy`, so that arrays may hold generators. A copy repeats the original's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::DeviceType)]
pub struct Rng {
    seed: u64,
    stream: u64,
    /// The number of the next block of four words.
    block: u64,
    /// What is left of the last block, from the lowest bits on.
    low: u64,
    high: u64,
    left: u32,
}

#[crate::routine]
impl Rng {
    /// The start of one of the 2⁶⁴ independent streams of `seed`.
    ///
    /// Philox's key is the seed, and its counter is the block's number and then the stream, low
    /// words first.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            seed,
            stream,
            block: 0,
            low: 0,
            high: 0,
            left: 0,
        }
    }

    /// The next word.
    pub fn u32(&mut self) -> u32 {
        if self.left == 0 {
            (self.low, self.high) = philox(self.block, self.stream, self.seed);
            self.block = self.block.wrapping_add(1);
            self.left = 4;
        }
        let word = self.low as u32;
        self.low = self.low >> 32 | self.high << 32;
        self.high >>= 32;
        self.left = self.left.wrapping_sub(1);
        word
    }

    /// The next two words, the low one first.
    pub fn u64(&mut self) -> u64 {
        self.u32() as u64 | (self.u32() as u64) << 32
    }

    /// Uniform in [0, 1), from the high 24 bits of one word.
    pub fn f32(&mut self) -> f32 {
        (self.u32() >> 8) as f32 / 16_777_216.0
    }

    /// Uniform in [0, 1), from the high 53 bits of [`u64`](Self::u64).
    pub fn f64(&mut self) -> f64 {
        (self.u64() >> 11) as f64 / 9_007_199_254_740_992.0
    }

    /// Uniform in `0..n`, with no bias. The draw does not depend on the type of `n`.
    ///
    /// # Panics
    /// Unless `n` is between 1 and `u64::MAX`.
    pub fn below<T: PrimInt>(&mut self, n: T) -> T {
        let bound = n.to_u64().unwrap_or(0);
        assert!(bound > 0, "`Rng::below` needs a bound from 1 to 2^64 - 1");
        // Lemire's method: the high half of a product, unless the low half shows a bias.
        loop {
            let product = (self.u64() as u128).wrapping_mul(bound as u128);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return T::from((product >> 64) as u64).unwrap_or(n);
            }
        }
    }

    /// Normal with mean 0 and variance 1, from four words, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * ln(1.0 - self.f64())).sqrt();
        radius * sin(FRAC_PI_2 * (2.0 * self.f64() - 1.0))
    }
}

/// The block for the counter `[block, stream]`, as two pairs of words.
#[crate::routine]
fn philox(block: u64, stream: u64, seed: u64) -> (u64, u64) {
    let (mut a, mut b) = (block as u32, (block >> 32) as u32);
    let (mut c, mut d) = (stream as u32, (stream >> 32) as u32);
    let (mut first_key, mut second_key) = (seed as u32, (seed >> 32) as u32);
    for _ in 0..10 {
        let first = (a as u64).wrapping_mul(0xD251_1F53);
        let second = (c as u64).wrapping_mul(0xCD9E_8D57);
        a = (second >> 32) as u32 ^ b ^ first_key;
        c = (first >> 32) as u32 ^ d ^ second_key;
        (b, d) = (second as u32, first as u32);
        first_key = first_key.wrapping_add(0x9E37_79B9);
        second_key = second_key.wrapping_add(0xBB67_AE85);
    }
    (a as u64 | (b as u64) << 32, c as u64 | (d as u64) << 32)
}

// The library's `ln` and `sin` round differently on a GPU. These series use only exact operations.

/// The logarithm of a positive, normal number.
#[crate::routine]
fn ln(x: f64) -> f64 {
    let mut exponent = (x.to_bits() >> 52) as f64 - 1023.0;
    let mut fraction = f64::from_bits(x.to_bits() << 12 >> 12 | 1023 << 52);
    if fraction > SQRT_2 {
        fraction *= 0.5;
        exponent += 1.0;
    }
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let mut series = 0.0;
    for coefficient in ODD_RECIPROCALS {
        series = series * (ratio * ratio) + coefficient;
    }
    exponent * LN_2 + 2.0 * ratio * series
}

/// The sine of an angle within a quarter turn of 0.
#[crate::routine]
fn sin(angle: f64) -> f64 {
    let mut series = 1.0;
    for ratio in SINE_RATIOS {
        series = 1.0 - series * (angle * angle) * ratio;
    }
    angle * series
}

const TERMS: usize = 11;

/// `1 / k` for odd `k`, the last being 1.
const ODD_RECIPROCALS: [f64; TERMS] = coefficients(false);
/// `1 / (k (k + 1))` for even `k`, the last being 1/6.
const SINE_RATIOS: [f64; TERMS] = coefficients(true);

const fn coefficients(of_sine: bool) -> [f64; TERMS] {
    let (mut all, mut position) = ([0.0; TERMS], 0);
    while position < TERMS {
        let even = 2.0 * (TERMS - position) as f64;
        all[position] = 1.0
            / if of_sine {
                even * (even + 1.0)
            } else {
                even - 1.0
            };
        position += 1;
    }
    all
}
