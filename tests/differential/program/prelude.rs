// The start of each generated program: what its random routines may use.
#![allow(warnings, arithmetic_overflow, unconditional_panic)]

mod harness;
use harness::Case;

const TABLE: [i32; 5] = [3, -1, 4, 1, -5];

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, acc::DeviceType)]
struct Mixed {
    small: u8,
    wide: i64,
    pair: [i16; 2],
}

#[acc::routine]
impl Mixed {
    fn stir(&mut self, by: i64) -> u8 {
        self.wide = self.wide.wrapping_mul(3) ^ by;
        self.pair = [self.pair[1], by as i16];
        self.small
    }
}

#[acc::routine]
impl std::ops::Add for Mixed {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { small: self.small ^ other.small, wide: self.wide.wrapping_add(other.wide), ..other }
    }
}

#[acc::routine]
fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[acc::routine]
fn twice<T: acc::DeviceType>(mut f: impl FnMut(T) -> T, x: T) -> T {
    let once = f(x);
    f(once)
}

#[acc::routine]
fn mix(hash: u64, bits: u64) -> u64 {
    (hash.rotate_left(23) ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Rust leaves the bits of a NaN open.
#[acc::routine]
fn bits(x: f64) -> u64 {
    if x.is_nan() { 1 } else { x.to_bits() }
}

/// A module with a region that runs, for each case, the routine that the case names.
macro_rules! batch {
    ($name:ident { $($seed:literal => $routine:ident,)* }) => {
        mod $name {
            use super::*;

            #[acc::routine]
            fn on_host(i: usize, case: Case, data: &[i32]) -> u64 {
                match case.kernel {
                    $($seed => $routine(i, case, data),)*
                    _ => 0,
                }
            }

            #[acc::offload]
            fn on_device(cases: &[Case], data: &[i32], results: &mut [u64]) {
                #[acc::parallel_loop]
                for i in 0..cases.len() {
                    results[i] = on_host(i, cases[i], data);
                }
            }

            pub fn batch(kernels: &'static [u64]) -> harness::Batch {
                harness::Batch { kernels, on_host, on_device }
            }
        }
    };
}
