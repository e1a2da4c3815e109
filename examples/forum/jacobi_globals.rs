//! A Laplace solver whose sizes and pi are globals, set at run time and read in other modules.
//!
//! In C the kernels fail to link, or read zeros, until the globals are declared where they are
//! defined and updated after they are set:
//!
//! ```c
//! int imax, jmax; double pi;
//! #pragma acc declare create(imax, jmax, pi)      /* beside the definitions */
//!
//! imax = 1024; jmax = 768; pi = 2 * asin(1);
//! #pragma acc update device(imax, jmax, pi)       /* after the assignments */
//!
//! #pragma acc routine seq                         /* in a third file */
//! double profile(int j) { return sin(pi * j / (jmax - 1)); }
//! ```
//!
//! acc has the same three directives:
//!
//! ```text
//! #[acc::declare(create)] static JMAX: acc::Global<usize> = acc::Global::new(0);
//! acc::update!(device(IMAX, JMAX, PI));
//! #[acc::routine] fn profile(j: usize) -> f64 { .. }
//! ```
//!
//! It refuses the mistakes that C finds at link time, at run time or never:
//!
//! ```text
//! JMAX.get()              // error: a routine uses the global `JMAX`, which is not declared
//!
//! JMAX.set(768);          // error: `JMAX` is set on the host, and the region at line 3
//!                         //        reads it with no update between
//! #[acc::parallel_loop]   // help: write `acc::update!(device(JMAX));` before the region
//! ```
//!
//! `ACC_NOTIFY=2` shows each grid moving at most once each way.

#[expect(
    dead_code,
    reason = "a warm-up solve would double the transfers in the trace"
)]
mod support;

use support::{assert_close, timed};

/// The definitions.
mod constants {
    #[acc::declare(create)]
    pub static IMAX: acc::Global<usize> = acc::Global::new(0);
    #[acc::declare(create)]
    pub static JMAX: acc::Global<usize> = acc::Global::new(0);
    #[acc::declare(create)]
    pub static PI: acc::Global<f64> = acc::Global::new(0.0);
}

/// The assignments and their update.
mod setup {
    use crate::constants::{IMAX, JMAX, PI};

    pub fn configure(imax: usize, jmax: usize) {
        IMAX.set(imax);
        JMAX.set(jmax);
        PI.set(2.0 * 1.0f64.asin());
        acc::update!(device(IMAX, JMAX, PI));
    }
}

/// Kernels that take no sizes as arguments.
mod boundary {
    use crate::constants::{IMAX, JMAX, PI};

    /// Half a sine wave along an edge.
    #[acc::routine]
    pub fn profile(j: usize) -> f64 {
        (PI.get() * j as f64 / (JMAX.get() - 1) as f64).sin()
    }

    #[acc::parallel_loop(present(grid))]
    pub fn left(grid: &mut [f64]) {
        for j in 0..JMAX.get() {
            grid[j * IMAX.get()] = profile(j);
        }
    }

    #[acc::parallel_loop(present(grid))]
    pub fn right(grid: &mut [f64]) {
        for j in 0..JMAX.get() {
            grid[j * IMAX.get() + IMAX.get() - 1] = profile(j) * (-PI.get()).exp();
        }
    }
}

use constants::{IMAX, JMAX, PI};

const SWEEPS: usize = 200;

/// One Jacobi sweep. Returns the largest change.
#[acc::offload]
fn sweep(grid: &[f64], next: &mut [f64]) -> f64 {
    let (imax, jmax) = (IMAX.get(), JMAX.get());
    let mut change = 0.0f64;
    #[acc::parallel_loop(collapse(2), reduction(max: change), present(grid, next))]
    for j in 1..jmax - 1 {
        for i in 1..imax - 1 {
            let p = j * imax + i;
            next[p] = 0.25 * (grid[p - 1] + grid[p + 1] + grid[p - imax] + grid[p + imax]);
            change = change.max((next[p] - grid[p]).abs());
        }
    }
    change
}

#[acc::offload]
fn solve() -> (Vec<f64>, f64) {
    let mut grid = vec![0.0; IMAX.get() * JMAX.get()];
    let mut next = grid.clone();
    let mut change = 0.0;
    #[acc::data(copy(grid), create(next))]
    {
        acc::update!(device(grid, next));
        boundary::left(&mut grid);
        boundary::right(&mut grid);
        boundary::left(&mut next);
        boundary::right(&mut next);
        for _ in 0..SWEEPS {
            change = sweep(&grid, &mut next);
            std::mem::swap(&mut grid, &mut next);
        }
    }
    (grid, change)
}

fn solve_in_order() -> (Vec<f64>, f64) {
    let imax = IMAX.get();
    let mut grid = vec![0.0; imax * JMAX.get()];
    for (j, row) in grid.chunks_mut(imax).enumerate() {
        row[0] = boundary::profile(j);
        row[imax - 1] = row[0] * (-PI.get()).exp();
    }
    let (mut next, mut change) = (grid.clone(), 0.0f64);
    for _ in 0..SWEEPS {
        change = 0.0;
        for start in (imax..grid.len() - imax).step_by(imax) {
            for p in start + 1..start + imax - 1 {
                next[p] = 0.25 * (grid[p - 1] + grid[p + 1] + grid[p - imax] + grid[p + imax]);
                change = change.max((next[p] - grid[p]).abs());
            }
        }
        std::mem::swap(&mut grid, &mut next);
    }
    (grid, change)
}

fn main() {
    setup::configure(1024, 768);
    let expected = timed("plain Rust", solve_in_order);
    let title = format!("jacobi on {}, with compilation", acc::device_type());
    let (grid, change) = timed(&title, solve);
    // A GPU's `sin` and `exp` may differ in the last bits.
    assert_close(&grid, &expected.0, 1e-14);
    assert_close(&[change], &[expected.1], 1e-10);
    println!("the largest change in sweep {SWEEPS} is {change:.3e}");
}
