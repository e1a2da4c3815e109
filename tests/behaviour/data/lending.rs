//! Resident arrays on their way through calls.

use super::{BYTES, N, moves, ramp, ramped, successor, total};
use std::mem::swap;

#[acc::offload]
fn pass_on(from: &[i64], to: &mut [i64]) {
    assert_eq!(from.len(), to.len());
    successor(from, to);
}

#[test]
#[acc::offload]
fn arrays_stay_resident_through_several_functions() {
    moves(BYTES, BYTES, || {
        let (mut a, mut b) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(a), create(b))]
        for _ in 0..4 {
            pass_on(&a, &mut b);
            pass_on(b.as_slice(), &mut a[..]);
        }
        assert_eq!(a, [8; N]);
    });
}

#[test]
#[acc::offload]
fn ranges_are_lent_and_indexed_from_their_own_start() {
    #[acc::offload]
    fn poke(part: &mut [i64]) {
        ramp(&mut part[10..]);
        part[11] += 100;
    }
    moves(BYTES + 8, BYTES + 8, || {
        let mut a = vec![0; N];
        #[acc::data(copy(a))]
        {
            ramp(&mut a);
            poke(&mut a[500..]);
            ramp(&mut a);
        }
        let mut want = ramped(2);
        want[510..].iter_mut().zip(0..).for_each(|(x, i)| *x += i);
        want[511] += 100;
        assert_eq!(a, want);
    });
}

#[test]
#[acc::offload]
fn a_callee_reads_through_a_shared_reference() {
    fn plain(a: &[i64]) -> i64 {
        a[2]
    }
    #[acc::offload]
    fn through(a: &[i64; N]) -> i64 {
        plain(a) + a[1]
    }
    let mut a = [0; N];
    #[acc::data(copy(a))]
    for round in 1..4 {
        ramp(&mut a);
        assert_eq!(through(&a), 3 * round);
    }
}

#[test]
#[acc::offload]
fn a_callee_may_grow_and_swap_what_it_is_lent() {
    #[acc::offload]
    fn step(now: &mut Vec<i64>, next: &mut Vec<i64>, length: usize) {
        successor(now, next);
        swap(now, next);
        if length != now.len() {
            now.resize(length, now[0]);
            next.resize(length, 0);
        }
    }
    let (mut a, mut b) = (vec![0; N], vec![0; N]);
    #[acc::data(copy(a), create(b))]
    for length in [N, 5 * N, 5 * N, 2 * N, 2 * N] {
        step(&mut a, &mut b, length);
    }
    assert_eq!(a, [5; 2 * N]);
}

#[test]
#[acc::offload]
fn swapped_references_keep_their_arrays() {
    #[acc::offload]
    fn bounce<'a>(mut from: &'a mut [i64], mut to: &'a mut [i64]) {
        for _ in 0..3 {
            successor(from, to);
            swap(&mut from, &mut to);
        }
    }
    moves(BYTES, 2 * BYTES, || {
        let (mut a, mut b) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(a, b))]
        {
            bounce(&mut a, &mut b);
            let (mut from, mut to) = (&mut b, &mut a);
            for _ in 0..3 {
                successor(from, to);
                swap(&mut from, &mut to);
            }
        }
        assert_eq!((a, b), (vec![6; N], vec![5; N]));
    });
}

#[test]
#[acc::offload]
fn a_reassigned_reference_is_another_array() {
    #[acc::offload]
    fn both<'a>(mut a: &'a mut [i64], other: &'a mut [i64]) {
        ramp(a);
        a = other;
        ramp(a);
        ramp(a);
    }
    let (mut a, mut other) = (vec![0; N], vec![0; N]);
    #[acc::data(copy(a))]
    {
        both(&mut a, &mut other);
        assert_eq!(other, ramped(2));
    }
    assert_eq!(a, ramped(1));
}

#[derive(Clone)]
struct Layer {
    u: Vec<i64>,
}

struct Solver<T> {
    now: Layer,
    next: Layer,
    steps: T,
}

trait Step {
    fn step(&mut self);
}

#[acc::offload]
impl<T: From<u8> + std::ops::AddAssign> Solver<T> {
    fn new() -> Self {
        let now = Layer { u: vec![0; N] };
        Self {
            next: now.clone(),
            now,
            steps: T::from(0),
        }
    }

    fn sweep(&mut self) {
        let (from, to) = (&self.now.u, &mut self.next.u);
        #[acc::parallel_loop(present(from, to))]
        for i in 0..to.len() {
            to[i] = from[i].wrapping_add(1);
        }
    }

    fn probe(&self) -> i64 {
        self.now.u[7]
    }

    fn run(&mut self, steps: i64) {
        #[acc::data(copy(self.now.u), create(self.next.u))]
        for step in 1..=steps {
            step_any(self);
            assert_eq!(self.probe(), step);
        }
    }
}

#[acc::offload]
impl<T: From<u8> + std::ops::AddAssign> Step for Solver<T> {
    fn step(&mut self) {
        Self::sweep(self);
        swap(&mut self.now, &mut self.next);
        self.steps += T::from(1);
    }
}

#[acc::offload]
fn step_any<S: Step>(solver: &mut S) {
    solver.step();
}

#[test]
fn fields_stay_resident_through_methods_and_traits() {
    moves(BYTES, BYTES + 4 * 8, || {
        let mut solver = Solver::<u32>::new();
        solver.run(5);
        assert_eq!((solver.now.u, solver.steps), (vec![5; N], 5));
    });
}

impl Layer {
    fn len(&self) -> i64 {
        self.u.iter().sum()
    }

    #[acc::offload]
    fn advance(&mut self) {
        ramp(&mut self.u);
    }

    fn reset(&mut self, value: i64) {
        self.u.fill(value);
    }
}

/// A plain method of the same name as an offload one.
trait Advance {
    fn advance(&mut self);
}

impl Advance for Layer {
    fn advance(&mut self) {
        self.u[1] *= 10;
        Layer::advance(self);
    }
}

#[test]
#[acc::offload]
fn plain_methods_are_host_code_whatever_their_names() {
    #[acc::offload]
    fn generic(layer: &mut impl Advance) {
        layer.advance();
    }
    let mut layer = Box::new(Layer { u: vec![0; N] });
    #[acc::data(copy(layer.u))]
    {
        layer.advance();
        assert_eq!(layer.len(), 999 * 500);
        layer.advance();
        generic(&mut *layer);
        assert_eq!(layer.u[1], 21);
        layer.reset(total(&layer.u[..3]));
        assert_eq!(total(&layer.u), 27 * N as i64);
    }
}

#[test]
#[acc::offload]
fn calls_in_arguments_take_their_own_loans() {
    #[acc::offload]
    fn sum_plus(a: &[i64], extra: i64) -> i64 {
        total(a) + extra
    }
    moves(2 * BYTES, BYTES, || {
        let (mut a, outside) = (vec![0; N], vec![1; N]);
        #[acc::data(copy(a))]
        {
            ramp(&mut a);
            let sum = sum_plus(&a, sum_plus(&outside, sum_plus(&a, 0)));
            assert_eq!(sum, 999 * 1000 + 1000);
        }
    });
}

#[test]
#[acc::offload]
fn function_pointers_and_closures_are_host_code() {
    let mut a = vec![0; N];
    let (pointer, closure): (fn(&mut [i64]), _) = (ramp, |a: &mut [i64]| ramp(a));
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        pointer(&mut a);
        ramp(&mut a);
        closure(&mut a);
        ramp(&mut a);
    }
    assert_eq!(a, ramped(5));
}

#[test]
#[acc::offload]
fn a_struct_pattern_keeps_fields_resident() {
    #[acc::offload]
    fn step(solver: &mut Solver<u32>) {
        let Solver { now, next, steps } = solver;
        successor(&now.u, &mut next.u);
        swap(now, next);
        *steps += 1;
    }
    moves(BYTES, BYTES, || {
        let mut solver = Solver::new();
        #[acc::data(copy(solver.now.u), create(solver.next.u))]
        for _ in 0..3 {
            step(&mut solver);
        }
        assert_eq!((solver.now.u, solver.steps), (vec![3; N], 3));
    });
}
