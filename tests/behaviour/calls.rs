//! Every way in which a kernel finds a routine or a constant. rustc's own choice is the reference.

use crate::support::{launches_without_warning, stderr_of};
use num_traits::Float;
use std::cmp::Ordering;
use std::ops::{Add, Index, IndexMut, Sub};

/// A test that evaluates the block for each `i`, in a kernel that must not warn and in plain Rust.
macro_rules! agrees {
    ($name:ident, |$i:ident, $a:ident| $value:block) => {
        #[test]
        #[acc::offload]
        fn $name() {
            launches_without_warning(|| {
                let $a: Vec<f64> = (0..200).map(|k| f64::from(k) * 0.25).collect();
                let mut out = vec![0.0f64; 100];
                #[acc::parallel_loop]
                for $i in 0..100usize {
                    out[$i] = $value;
                }
                for $i in 0..100usize {
                    assert_eq!(out[$i], $value);
                }
            });
        }
    };
}

#[derive(Clone, Copy, Default, acc::DeviceType)]
struct Pair<T> {
    x: T,
    y: T,
}

#[acc::routine]
impl<T: Float> Pair<T> {
    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn norm(&self) -> T {
        (self.x * self.x + self.y * self.y).sqrt()
    }

    fn map(self, f: impl Fn(T) -> T) -> Self {
        Self::new(f(self.x), f(self.y))
    }

    fn join<F>(self, f: F) -> T
    where
        F: Fn(T, T) -> T,
    {
        f(self.x, self.y)
    }

    fn axis<const K: usize>(&self) -> &T {
        if K == 0 { &self.x } else { &self.y }
    }

    fn scale(&mut self, by: T) {
        *self = self.map(|part| part * by);
    }
}

#[acc::routine]
impl<T: Float> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

#[acc::routine]
impl<'a, T: Float> Sub<&'a Pair<T>> for &Pair<T> {
    type Output = Pair<T>;

    fn sub(self, other: &'a Pair<T>) -> Pair<T> {
        Pair::new(self.x - other.x, self.y - other.y)
    }
}

agrees!(generic_methods_and_operators, |i, a| {
    let p = Pair::new(a[i], 2.0);
    let (near, far) = (&p, &p.map(|part| part.abs() * 2.0));
    (p + p).norm() + (near - far).join(|x, y| x - y) + p.axis::<1>()
});

agrees!(a_method_through_a_mutable_reference, |i, a| {
    let mut p = Pair {
        x: a[i],
        ..Pair::default()
    };
    let reference = &mut p;
    reference.scale(3.0);
    reference.norm()
});

#[acc::routine]
impl<T> Index<usize> for Pair<T> {
    type Output = T;

    fn index(&self, axis: usize) -> &T {
        match axis {
            0 => &self.x,
            1 => &self.y,
            _ => panic!("a pair has no axis {axis}"),
        }
    }
}

#[acc::routine]
impl<T> IndexMut<usize> for Pair<T> {
    fn index_mut(&mut self, axis: usize) -> &mut Self::Output {
        if axis == 0 { &mut self.x } else { &mut self.y }
    }
}

agrees!(indexing_a_local_struct, |i, a| {
    let mut p = Pair::new(a[i], 2.0);
    p[i % 2] += 1.0;
    p[0] * p[1] + p[i % 2]
});

#[test]
#[acc::offload]
fn indexing_the_structs_of_an_array() {
    launches_without_warning(|| {
        let mut all = vec![Pair::new(1.0, 2.0); 100];
        let shift = Pair::new(0.5, 0.25);
        #[acc::parallel_loop]
        for i in 0..100 {
            for axis in 0..2 {
                all[i][axis] = all[i][axis] * i as f64 + shift[axis];
            }
        }
        assert!((0..100).all(|i| (all[i].x, all[i].y) == (i as f64 + 0.5, 2.0 * i as f64 + 0.25)));
    });
}

/// Nothing about it is what a derive would make.
#[derive(Clone, Copy, acc::DeviceType)]
struct Depth(f64);

#[acc::routine]
impl PartialEq for Depth {
    fn eq(&self, other: &Self) -> bool {
        (self.0 - other.0).abs() < 0.75
    }
}

#[acc::routine]
impl PartialOrd for Depth {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        other.0.partial_cmp(&self.0)
    }
}

#[acc::routine]
impl From<f64> for Depth {
    fn from(height: f64) -> Self {
        Self(2.0 * height)
    }
}

#[acc::routine]
impl From<Depth> for f64 {
    fn from(depth: Depth) -> f64 {
        depth.0 + 1.0
    }
}

impl Depth {
    #[acc::routine]
    fn times(&self, count: usize) -> f64 {
        self.0 * count as f64
    }

    #[acc::routine]
    fn deepest() -> Depth {
        Depth(4.0)
    }
}

agrees!(written_comparisons_and_conversions, |i, a| {
    let (here, next): (_, Depth) = (Depth::from(a[i]), a[i + i % 3].into());
    let tests = u8::from(here == next) + 2 * u8::from(here < next) + 4 * u8::from(here >= next);
    f64::from(tests) + f64::from(here)
});

agrees!(routines_in_a_plain_impl_block, |i, a| {
    Depth(a[i]).times(3) + Depth::deepest().0
});

trait Misleading {
    fn norm(&self) -> f64;
    fn max(&self) -> f64;
}

#[acc::routine]
impl Misleading for [f64; 3] {
    fn norm(&self) -> f64 {
        self[0] + 7.0
    }

    fn max(&self) -> f64 {
        self[1]
    }
}

agrees!(a_trait_with_the_names_of_std, |i, a| {
    [a[i], 1.5, 9.0].norm() + [a[i], 1.5, 9.0].max()
});

#[acc::routine]
fn square(x: f64) -> f64 {
    x * x
}

#[acc::routine]
fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

agrees!(functions_as_values, |i, a| {
    let largest = a[..4].iter().copied().map(square).fold(0.0, f64::max);
    twice(square, a[i]) + twice(|x| x + a[1], 1.0) + largest
});

#[acc::routine]
fn doubled_total<T: Float>(all: &[T]) -> T {
    all.iter()
        .fold(T::zero(), |sum, x| sum + x.abs() * T::from(2).unwrap())
}

#[acc::routine]
fn multiples<const N: usize>(of: usize) -> [usize; N] {
    std::array::from_fn(|k| k * of)
}

#[acc::routine]
fn evens(below: usize) -> impl Iterator<Item = usize> {
    (0..below).step_by(2)
}

#[acc::routine]
fn count_up(items: impl Iterator<Item = usize>) -> usize {
    items.sum()
}

agrees!(
    type_parameters_from_coercions_turbofish_and_impl_trait,
    |i, a| {
        let whole = multiples::<4>(i)[3] + count_up(evens(i));
        doubled_total(&a[i..i + 3]) + doubled_total(&a) + whole as f64
    }
);

mod far {
    pub const OFFSET: f64 = 3.0;

    #[acc::routine]
    pub fn cube(x: f64) -> f64 {
        super::square(x) * x
    }
}
use far::cube as third_power;

#[allow(non_upper_case_globals)]
const nx: usize = 3;
const TABLE: &[f64] = &[1.0, 2.0, 3.0];
static LETTERS: &[u8; 3] = b"abc";

agrees!(paths_renames_and_constants, |i, a| {
    let letters = f64::from(LETTERS[i % 3]) + f64::from(b"xy"[i % 2]);
    third_power(a[i]) + far::OFFSET + TABLE[i % nx] + letters
});

// This `out` is not the macro's.
agrees!(items_and_names_inside_the_body, |i, a| {
    use std::f64::consts::PI;
    const TURNS: usize = 2;
    let out = a.get(i).expect("the table is long enough");
    PI * TURNS as f64 + out
});

trait Scaled: acc::DeviceType {
    fn scaled(self) -> f64;
}

#[acc::routine]
impl Scaled for u8 {
    fn scaled(self) -> f64 {
        f64::from(self) / 4.0
    }
}

impl Scaled for i8 {
    fn scaled(self) -> f64 {
        f64::from(self) * 4.0
    }
}

#[acc::parallel_loop(reduction(+: sum))]
fn scaled_sum<T: Scaled>(all: &[T]) -> f64 {
    let mut sum = 0.0;
    for x in all {
        sum += x.scaled();
    }
    sum
}

#[test]
fn a_type_parameter_with_no_routine_runs_in_order_and_warns_once() {
    let said = stderr_of(&[], || {
        assert_eq!(scaled_sum(&[2u8; 100]), 50.0);
        assert_eq!(scaled_sum(&[2i8; 100]), 800.0);
        assert_eq!(scaled_sum(&[1i8; 100]), 400.0);
    });
    if let Some(said) = said {
        assert_eq!(said.matches("acc: warning").count(), 1, "{said}");
        assert!(said.contains("`scaled`"), "{said}");
    }
}

/// Long enough for rustc to type it in several parts.
#[test]
#[acc::offload]
fn a_long_body_keeps_each_type() {
    let mut out = vec![0.0f64; 50];
    #[acc::parallel_loop]
    for i in 0..50 {
        let mut p = Pair::new(i as f32, 0.1);
        p = p + p + p.map(|x| x * 0.1) + Pair::new(0.3, 0.7) + p.map(|x| x.min(0.9)) + p + p;
        p = p + p + p.map(|x| x * 0.2) + Pair::new(0.3, 0.7) + p.map(|x| x.min(0.9)) + p + p;
        p = p + p + p.map(|x| x * 0.3) + Pair::new(0.3, 0.7) + p.map(|x| x.min(0.9)) + p + p;
        let mut q = Pair::new(f64::from(p.x), 0.1);
        q = q + q + q.map(|x| x * 0.1) + Pair::new(0.3, 0.7) + q.map(|x| x.min(0.9)) + q + q;
        q = q + q + q.map(|x| x * 0.2) + Pair::new(0.3, 0.7) + q.map(|x| x.min(0.9)) + q + q;
        q = q + q + q.map(|x| x * 0.3) + Pair::new(0.3, 0.7) + q.map(|x| x.min(0.9)) + q + q;
        out[i] = q.x + q.y + f64::from(p.y);
    }
    fn grow<T: Float>(mut p: Pair<T>) -> Pair<T> {
        let of = |x: f64| T::from(x).unwrap();
        for by in [0.1, 0.2, 0.3] {
            p = p
                + p
                + p.map(|x| x * of(by))
                + Pair::new(of(0.3), of(0.7))
                + p.map(|x| x.min(of(0.9)))
                + p
                + p;
        }
        p
    }
    for (i, got) in out.into_iter().enumerate() {
        let p = grow(Pair::new(i as f32, 0.1));
        let q = grow(Pair::new(f64::from(p.x), 0.1));
        assert_eq!(got, q.x + q.y + f64::from(p.y));
    }
}

#[acc::routine]
fn hidden() -> u8 {
    1
}

/* #[derive(PartialEq)] */
#[doc = "Not `#[derive(PartialEq)]`."]
#[derive(Clone, Copy, acc::DeviceType)]
struct Parity(u8);

impl PartialEq for Parity {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.0 % 2
    }
}

#[test]
#[acc::offload]
fn plain_code_is_not_mistaken_for_a_routine_or_a_derive() {
    fn hidden() -> u8 {
        2
    }
    let said = stderr_of(&[], || {
        let mut found = [(0, false); 3];
        #[acc::parallel_loop]
        for each in &mut found {
            each.0 = hidden();
        }
        #[acc::parallel_loop]
        for each in &mut found {
            each.1 = Parity(each.0) == Parity(4);
        }
        assert_eq!(found, [(self::hidden() + 1, true); 3]);
    });
    assert!(said.is_none_or(|said| said.matches("acc: warning").count() == 2));
}
