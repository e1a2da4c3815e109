//! Routines and closures that a function is handed, and that its kernels call.

use crate::support::{launches_without_warning, stderr_of};
use num_traits::Float;

#[acc::routine]
fn squash<T: Float>(x: T) -> T {
    x / (T::one() + x.abs())
}

#[acc::routine]
fn twice(f: &impl Fn(f64) -> f64, x: f64) -> f64 {
    f(f(x))
}

struct Scale;

#[acc::routine]
impl Scale {
    fn half(x: f64) -> f64 {
        x / 2.0
    }
}

/// Whether a kernel that calls `f` in several ways gives what the host does.
#[acc::offload]
fn agrees<F>(f: F) -> bool
where
    F: Fn(f64) -> f64,
{
    let mut got = [0.0; 20];
    #[acc::parallel_loop]
    for (i, got) in got.iter_mut().enumerate() {
        *got = twice(&f, i as f64) + [1.0, 2.0].map(&f)[1] + f(3.0);
    }
    (0..20).all(|i| got[i] == f(f(i as f64)) + f(2.0) + f(3.0))
}

#[test]
fn a_routine_is_passed_by_its_name() {
    launches_without_warning(|| assert!(agrees(squash) && agrees(Scale::half)));
}

#[test]
#[acc::offload]
fn a_marked_closure_brings_what_it_captures() {
    launches_without_warning(|| {
        for (gain, table) in [(2.0, vec![1.0, 2.0]), (5.0, vec![8.0; 3])] {
            assert!(agrees(
                #[acc::routine]
                |x| x.abs() * gain + table[1]
            ));
            assert!(agrees(
                #[acc::routine]
                move |x| x * gain + table.len() as f64
            ));
        }
    });
}

#[test]
fn any_other_function_runs_in_order() {
    #[acc::parallel_loop]
    fn each(all: &mut [u32], f: impl Fn() -> u32) {
        for it in all {
            *it = f();
        }
    }
    let said = stderr_of(&[], || {
        let (mut all, calls) = (vec![0; 5000], std::cell::Cell::new(0));
        each(&mut all, move || calls.replace(calls.get() + 1));
        assert!(all.into_iter().eq(0..5000));
    });
    assert!(said.is_none_or(|said| said.contains("this function is no routine")));
}

#[test]
fn a_routine_may_be_passed_on_by_reference() {
    #[acc::routine]
    fn double(x: u32) -> u32 {
        2 * x
    }
    #[acc::parallel_loop]
    fn each(all: &mut [u32], f: impl Fn(u32) -> u32) {
        for it in all {
            *it = f(*it);
        }
    }
    fn twice(all: &mut [u32], f: impl Fn(u32) -> u32) {
        each(all, &f);
        each(all, &f);
    }
    launches_without_warning(|| {
        let mut all = [1, 2];
        twice(&mut all, double);
        assert_eq!(all, [4, 8]);
    });
}
