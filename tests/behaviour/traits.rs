//! Generic code and the user's own traits, as libraries write them.

use crate::support::{launches_without_warning, stderr_of};
use num_traits::{Float, Zero};
use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Deref, DerefMut, Index, Mul, Sub};
use std::sync::atomic::{self, AtomicUsize};

/// A test that the routine gives the same in a kernel as on the host.
macro_rules! agrees {
    ($name:ident, $routine:expr) => {
        #[test]
        #[acc::offload]
        fn $name() {
            launches_without_warning(|| {
                let mut got = vec![0.0f64; 40];
                #[acc::parallel_loop]
                for i in 0..40u32 {
                    got[i as usize] = $routine(i);
                }
                assert_eq!(got, (0..40).map($routine).collect::<Vec<_>>());
            });
        }
    };
}

#[acc::routine]
trait Potential {
    type Real: Float;
    const CUTOFF: Self::Real;

    fn energy(&self, r: Self::Real) -> Self::Real;

    fn step() -> Self::Real {
        num_traits::NumCast::from(0.5).unwrap()
    }

    fn force(&self, r: Self::Real) -> Self::Real {
        let h = Self::step();
        let [near, far] = [self.energy(r - h), self.energy(r + h)];
        if r > Self::CUTOFF {
            Zero::zero()
        } else {
            (near - far) / (h + h)
        }
    }
}

#[derive(acc::DeviceData)]
struct Table {
    name: String,
    values: Vec<f64>,
}

#[acc::routine]
impl Potential for Table {
    type Real = f64;
    const CUTOFF: f64 = 9.0;

    fn energy(&self, r: f64) -> f64 {
        self.values[r as usize % self.values.len()]
    }
}

#[acc::parallel_loop]
fn forces<P: Potential<Real: acc::DeviceType> + acc::DeviceData>(of: &P, at: &mut [P::Real]) {
    for r in at {
        *r = of.force(*r);
    }
}

#[test]
fn provided_methods_use_associated_types_and_constants() {
    launches_without_warning(|| {
        let table = Table {
            name: "steps".into(),
            values: vec![1.0, 4.0, 9.0, 2.0],
        };
        let mut at = [1.0, 2.0, 20.0];
        forces(&table, &mut at);
        assert_eq!(at, [-3.0, -5.0, 0.0], "{}", table.name);
    });
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Vector<T> {
    x: T,
    y: T,
}

#[derive(Clone, Copy, acc::DeviceType)]
struct Matrix<T, const N: usize>([[T; N]; N]);

#[acc::routine]
impl<T: Float> Vector<T> {
    const fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn outer(a: Self, b: Self) -> Matrix<T, 2> {
        Matrix([[a.x * b.x, a.x * b.y], [a.y * b.x, a.y * b.y]])
    }
}

macro_rules! operators {
    ($($of:ident $name:ident $op:tt),*) => {$(
        #[acc::routine]
        impl<T: Float> $of for Vector<T> {
            type Output = Self;

            fn $name(self, other: Self) -> Self {
                Self::new(self.x $op other.x, self.y $op other.y)
            }
        }
    )*};
}

operators!(Add add +, Sub sub -);

#[acc::routine]
impl<T: Float> Mul<T> for Vector<T> {
    type Output = Self;

    fn mul(self, by: T) -> Self {
        Self::new(self.x * by, self.y * by)
    }
}

#[acc::routine]
impl<T: Float> AddAssign for Vector<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[acc::routine]
impl<T: Float> Zero for Vector<T> {
    fn zero() -> Self {
        Self::new(T::zero(), T::zero())
    }

    fn is_zero(&self) -> bool {
        self.x.is_zero() && self.y.is_zero()
    }
}

#[acc::routine]
impl<T: Float> Sum for Vector<T> {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::zero(), Add::add)
    }
}

#[acc::routine]
impl<T: Float> From<(T, T)> for Vector<T> {
    fn from((x, y): (T, T)) -> Self {
        Self { x, y }
    }
}

#[acc::routine]
impl<T: Float, const N: usize> Mul for Matrix<T, N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let entry = |i: usize, j: usize| {
            (0..N).fold(T::zero(), |sum, k| sum + self.0[i][k] * other.0[k][j])
        };
        Self(std::array::from_fn(|i| {
            std::array::from_fn(|j| entry(i, j))
        }))
    }
}

#[acc::routine]
fn midpoint<S, T: Float>(y: S, h: T, slope: impl Fn(S) -> S) -> S
where
    S: Copy + Add<Output = S> + Mul<T, Output = S>,
{
    y + slope(y + slope(y) * (h / (T::one() + T::one()))) * h
}

#[acc::routine]
fn orbit<T: Float>(start: T) -> T {
    let at = midpoint(Vector::new(start, T::one()), T::one(), |it: Vector<T>| {
        (it.y, -it.x).into()
    });
    let (square, mut total) = (Vector::outer(at, at), (0..3).map(|_| at).sum::<Vector<T>>());
    total += at * (square * square).0[0][1];
    if total == at || total.is_zero() {
        T::zero()
    } else {
        (total - at).x
    }
}

#[acc::routine]
fn orbits(i: u32) -> f64 {
    orbit(i as f64) + orbit(i as f32) as f64
}

agrees!(generic_operators_are_found_from_generic_code, orbits);

/// Nothing about it is what a derive would make.
#[derive(Copy, acc::DeviceType)]
struct Job {
    cost: u32,
    copies: u32,
}

#[acc::routine]
impl Clone for Job {
    fn clone(&self) -> Self {
        Self {
            copies: self.copies + 1,
            ..*self
        }
    }
}

#[acc::routine]
impl Default for Job {
    fn default() -> Self {
        Self { cost: 7, copies: 0 }
    }
}

#[acc::routine]
impl PartialEq for Job {
    fn eq(&self, other: &Self) -> bool {
        self.cost % 4 == other.cost % 4
    }
}

impl Eq for Job {}

#[acc::routine]
impl PartialOrd for Job {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[acc::routine]
impl Ord for Job {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.cost % 4).cmp(&(self.cost % 4))
    }
}

#[acc::routine]
#[expect(clippy::clone_on_copy, reason = "it is no copy")]
fn jobs(i: u32) -> f64 {
    let mut all = [i, i / 2, i / 3].map(|cost| Job { cost, copies: 0 });
    let (last, found) = (all.iter().max().unwrap().cost, all[1..].contains(&all[0]));
    all.sort();
    let first = std::mem::take(&mut all[0]).max(Job::default()).clone();
    f64::from(1000 * last + 100 * first.cost + 10 * first.copies + all[0].cost + u32::from(found))
}

agrees!(the_library_calls_routines_of_std_s_traits, jobs);

#[derive(acc::DeviceData)]
struct Collatz(u32);

#[acc::routine]
impl Iterator for Collatz {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = (self.0 > 1).then(|| {
            if self.0 & 1 == 0 {
                self.0 / 2
            } else {
                3 * self.0 + 1
            }
        })?;
        Some(self.0)
    }
}

#[acc::routine]
fn walks(i: u32) -> f64 {
    let mut total = Collatz(i).filter(|it| it % 2 == 1).count() as u32;
    for step in Collatz(i) {
        total += step;
    }
    total.into()
}

agrees!(an_iterator_of_one_s_own, walks);

#[derive(acc::DeviceData)]
struct Field(Vec<f64>);

#[acc::routine]
impl Deref for Field {
    type Target = Vec<f64>;

    fn deref(&self) -> &Vec<f64> {
        &self.0
    }
}

#[acc::routine]
impl DerefMut for Field {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[derive(acc::DeviceData)]
struct Grid<T> {
    cells: Vec<T>,
    on_change: Box<dyn Fn()>,
}

#[acc::routine]
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (j, i): (usize, usize)) -> &T {
        &self.cells[5 * j + i]
    }
}

#[acc::routine]
fn total(all: &[f64]) -> f64 {
    all.iter().sum()
}

#[test]
#[acc::offload]
fn containers_are_reached_through_deref_and_index() {
    launches_without_warning(|| {
        let (from, mut to) = (
            Field((0..30).map(|it| it as f64).collect()),
            Field(vec![0.0; 30]),
        );
        let grid = Grid {
            cells: from.to_vec(),
            on_change: Box::new(|| ()),
        };
        #[acc::parallel_loop]
        for i in 0..30 {
            to[i] = from[i]
                + from.iter().take(from.len() / 10).sum::<f64>()
                + total(&from)
                + grid[(i / 5, i % 5)];
        }
        (grid.on_change)();
        assert_eq!(to[7], 7.0 + 3.0 + 435.0 + 7.0);
    });
}

static MARGIN: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, acc::DeviceType)]
struct Layout(usize);

impl Default for Layout {
    fn default() -> Self {
        Self(MARGIN.load(atomic::Ordering::Relaxed))
    }
}

#[test]
#[acc::offload]
fn a_default_that_changes_is_noticed() {
    let said = stderr_of(&[], || {
        let mut row = [0; 8];
        for margin in [0, 4] {
            MARGIN.store(margin, atomic::Ordering::Relaxed);
            #[acc::parallel_loop]
            for i in 0..4 {
                row[i + Layout::default().0] += 1;
            }
        }
        assert_eq!(row, [1; 8]);
    });
    assert!(said.is_none_or(|said| said.contains("the same value each time")));
}

#[test]
#[acc::offload]
fn an_impl_that_rarely_departs_from_the_derive_is_not_taken_for_it() {
    #[derive(Clone, Copy, acc::DeviceType)]
    struct Code(u32);
    impl PartialEq for Code {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0 || self.0 == 48_611
        }
    }
    #[derive(Clone, Copy, PartialEq, acc::DeviceType)]
    struct Entry(Code);
    let said = stderr_of(&[], || {
        let (entries, mut found) = ([48_611, 2].map(|it| Entry(Code(it))), [false; 2]);
        #[acc::parallel_loop]
        for i in 0..2 {
            found[i] = entries[i] == Entry(Code(7));
        }
        assert_eq!(found, [true, false]);
    });
    assert!(said.is_none_or(|said| said.contains("hand-written `PartialEq`")));
}
