// The start of each generated program: what its random routines may use.
#![allow(warnings, arithmetic_overflow, unconditional_panic)]

mod harness;
use harness::{Case, Grid, Patch, Shape, World};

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
        Self {
            small: self.small ^ other.small,
            wide: self.wide.wrapping_add(other.wide),
            ..other
        }
    }
}

#[acc::routine]
impl Shape {
    fn of(bits: u64) -> Self {
        match bits % 4 {
            0 => Self::Point,
            1 => Self::Line(bits as i16),
            2 => Self::Area {
                wide: bits as i64,
                is_round: bits & 4 > 0,
            },
            _ => Self::Maybe((bits & 4 > 0).then_some(bits as u8)),
        }
    }

    fn measure(self) -> Result<i64, u8> {
        match self {
            Self::Line(length) => Ok(length.into()),
            Self::Area {
                wide,
                is_round: false,
            } => Ok(wide),
            Self::Maybe(Some(byte)) => Err(byte),
            _ => Err(1),
        }
    }
}

#[acc::routine]
impl Patch {
    /// Leaves a trace of `hash` in each kind of field.
    fn record(&mut self, hash: u64) {
        (self.hash, self.shape) = (hash, Shape::of(hash >> 9));
        self.values
            .iter_mut()
            .for_each(|value| *value ^= hash as i32);
    }
}

#[acc::routine]
fn difference(first: Shape, second: Shape) -> Result<i64, u8> {
    Ok(first.measure()?.wrapping_sub(second.measure()?))
}

#[acc::routine]
impl std::ops::Index<[usize; 2]> for Grid {
    type Output = i32;
    fn index(&self, [row, column]: [usize; 2]) -> &i32 {
        &self.cells[row * self.pitch + column]
    }
}

#[derive(acc::DeviceData)]
struct Cursor<'a> {
    items: &'a [i32],
    position: usize,
}

#[acc::routine]
impl Cursor<'_> {
    fn advance(&mut self, by: usize) -> Option<i32> {
        self.position += by;
        self.items.get(self.position).copied()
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
            fn on_host(i: usize, case: Case, data: &[i32], world: &World) -> u64 {
                match case.kernel {
                    $($seed => $routine(i, case, data, world),)*
                    _ => 0,
                }
            }

            #[acc::offload]
            fn on_device(cases: &[Case], data: &[i32], world: &World, results: &mut [Patch]) {
                #[acc::parallel_loop]
                for i in 0..cases.len() {
                    results[i].record(on_host(i, cases[i], data, world));
                }
            }

            pub fn batch(kernels: &'static [u64]) -> harness::Batch {
                harness::Batch { kernels, on_host, on_device }
            }
        }
    };
}
