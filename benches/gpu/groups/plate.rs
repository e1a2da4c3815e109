//! The tutorial's solver: Jacobi sweeps until no cell changes by much.

use crate::gpu::harness::*;

#[acc::routine(gang)]
fn sweep(u: &[f64], next: &mut [f64], n: usize) -> f64 {
    let mut change = 0.0f64;
    #[acc::for_loop(collapse = 2, reduction(max: change))]
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            let at = j * n + i;
            next[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
            change = change.max((next[at] - u[at]).abs());
        }
    }
    change
}

#[acc::offload]
fn solve<'a>(mut u: &'a mut [f64], mut next: &'a mut [f64], n: usize) -> usize {
    let mut step = 0;
    #[acc::parallel]
    {
        #[acc::for_loop]
        for at in 0..n * n {
            u[at] = if at < n { 100.0 } else { 0.0 };
            next[at] = u[at];
        }
        loop {
            step += 1;
            let change = sweep(u, next, n);
            std::mem::swap(&mut u, &mut next);
            if change < 0.1 {
                break;
            }
        }
    }
    step
}

#[acc::offload]
pub fn run() {
    let n = size(200, 21);
    let (mut u, mut next, mut steps) = (zeros::<f64>(n * n), zeros::<f64>(n * n), 0);
    let ms = median_ms(|| steps = solve(&mut u, &mut next, n));
    report("plate", ms, steps as f64 + checksum(&u) + checksum(&next));
}
