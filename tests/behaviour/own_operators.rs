//! Reductions and atomics on users' types, and with a routine as the operator.

use crate::support::{launches_without_warning, stderr_of};
use std::num::Wrapping;
use std::ops::{Add, AddAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq, acc::DeviceType)]
struct Pull {
    x: f64,
    y: f64,
}

#[acc::routine]
impl AddAssign<&Pull> for Pull {
    fn add_assign(&mut self, other: &Pull) {
        self.x += other.x;
        self.y += other.y;
    }
}

/// Its `+` is no sum, and zeros are not its identity.
#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Span {
    low: i32,
    high: i32,
    count: u16,
}

#[acc::routine]
impl Add for Span {
    type Output = Span;
    fn add(self, other: Span) -> Span {
        widen(self, other)
    }
}

#[acc::routine]
fn widen(a: Span, b: Span) -> Span {
    Span {
        low: a.low.min(b.low),
        high: a.high.max(b.high),
        count: a.count + b.count,
    }
}

#[acc::routine]
fn point(at: i32) -> Span {
    Span {
        low: at,
        high: at,
        count: 1,
    }
}

#[acc::routine]
fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn samples() -> Vec<i32> {
    (0..9001).map(|i| i * 37 % 901 + 50).collect()
}

#[test]
#[acc::offload]
fn a_vector_sums_alone_in_arrays_and_atomically() {
    launches_without_warning(|| {
        let pulls = vec![Pull { x: 1.0, y: -2.0 }; 6000];
        let (mut net, mut parts, mut nodes) = (
            Pull::default(),
            [Pull::default(); 3],
            vec![Pull::default(); 4],
        );
        #[acc::parallel_loop(reduction(+: net, parts))]
        for (i, pull) in pulls.iter().enumerate() {
            net += pull;
            parts[i % 3] += pull;
            #[acc::atomic]
            nodes[i % 4] += pull;
        }
        let times = |n: f64| Pull { x: n, y: -2.0 * n };
        assert_eq!(
            (net, parts, nodes),
            (times(6000.0), [times(2000.0); 3], vec![times(1500.0); 4])
        );
    });
}

#[test]
#[acc::offload]
#[allow(clippy::assign_op_pattern)]
fn an_operator_needs_no_identity() {
    launches_without_warning(|| {
        let samples = samples();
        let (mut all, mut rare, mut none) = (point(500), point(500), point(7));
        let (mut halves, mut shared) = ([point(500); 2], point(500));
        #[acc::parallel_loop(reduction(+: all, halves), reduction(widen: rare, none))]
        for &x in &samples {
            all = all + point(x);
            halves[x as usize % 2] = halves[x as usize % 2] + point(x);
            if x == 77 {
                rare = widen(point(x), rare);
            }
            if x < 0 {
                none = widen(none, point(x));
            }
            #[acc::atomic]
            shared = widen(shared, point(x));
        }
        let of = |keep: fn(&i32) -> bool| {
            samples
                .iter()
                .copied()
                .filter(keep)
                .map(point)
                .fold(point(500), widen)
        };
        assert_eq!(
            (all, shared, rare, none),
            (of(|_| true), of(|_| true), of(|&x| x == 77), point(7))
        );
        assert_eq!(halves, [of(|x| x % 2 == 0), of(|x| x % 2 == 1)]);
    });
}

#[test]
#[acc::offload]
fn a_routine_reduces_numbers_at_every_level() {
    launches_without_warning(|| {
        let (mut rows, mut all) = (vec![0; 70], 0);
        #[acc::parallel_loop(gang, reduction(self::gcd: all))]
        for r in 0..rows.len() {
            let mut row = 0;
            #[acc::for_loop(vector, reduction(gcd: row))]
            for k in 2..300 {
                row = gcd(row, 6 * (r as u64 + 1) * k);
                all = gcd(all, 15 * (r as u64 + 2) * k);
            }
            rows[r] = row;
        }
        assert!(rows.into_iter().eq((1..=70).map(|r| 6 * r)));
        assert_eq!(all, 15);
    });
}

#[test]
#[acc::offload]
fn a_sum_that_wraps_does_not_overflow() {
    launches_without_warning(|| {
        let mut hash = Wrapping(0u32);
        #[acc::parallel_loop(reduction(+: hash))]
        for i in 0..9000 {
            hash += Wrapping(u32::MAX - i);
        }
        assert_eq!(hash, (0..9000).map(|i| Wrapping(u32::MAX - i)).sum());
    });
}

#[test]
#[acc::offload]
fn a_nan_wins_where_the_update_says_so() {
    launches_without_warning(|| {
        for at in [0, 4321, 9000, 9001] {
            let value = |i| if i == at { f32::NAN } else { (i % 97) as f32 };
            let values: Vec<_> = (0..9001).map(value).collect();
            let (mut high, mut lows) = (0.0, [50.0; 2]);
            #[acc::parallel_loop(reduction(max: high), reduction(min: lows))]
            for (i, &x) in values.iter().enumerate() {
                if x > high || x.is_nan() {
                    high = x;
                }
                if x.is_nan() || x < lows[i % 2] {
                    lows[i % 2] = x;
                }
            }
            let or_nan = |is_hit: bool, x: f32| if is_hit && at < 9001 { f32::NAN } else { x };
            let want = [
                or_nan(true, 96.0),
                or_nan(at % 2 == 0, 0.0),
                or_nan(at % 2 == 1, 0.0),
            ];
            assert_eq!(
                format!("{:?}", [high, lows[0], lows[1]]),
                format!("{want:?}")
            );
        }
    });
}

#[test]
#[acc::offload]
fn an_update_with_another_type_of_operand_runs_in_order() {
    #[acc::routine]
    fn include(span: Span, at: i32) -> Span {
        widen(span, point(at))
    }
    let said = stderr_of(&[], || {
        let (samples, mut span) = (samples(), point(0));
        #[acc::parallel_loop(reduction(include: span))]
        for &x in &samples {
            span = include(span, x);
        }
        assert_eq!(span, samples.into_iter().fold(point(0), include));
    });
    assert!(said.is_none_or(|said| said.contains("a value of another type")));
}
