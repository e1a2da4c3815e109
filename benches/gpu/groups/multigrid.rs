//! V-cycles of multigrid.

use crate::gpu::harness::*;

struct Level {
    n: usize,
    u: Array<f64>,
    f: Array<f64>,
    t: Array<f64>,
}

#[acc::parallel_loop]
fn clear(u: &mut [f64]) {
    for p in 0..u.len() {
        u[p] = 0.0;
    }
}

#[acc::parallel_loop(collapse(2), fma)]
fn smooth(to: &mut [f64], u: &[f64], f: &[f64], n: usize) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let p = i * n + j;
            to[p] = 0.2 * (u[p] + u[p - 1] + u[p + 1] + u[p - n] + u[p + n] + f[p]);
        }
    }
}

#[acc::parallel_loop(collapse(2), fma)]
fn residual(r: &mut [f64], u: &[f64], f: &[f64], n: usize) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let p = i * n + j;
            r[p] = f[p] - 4.0 * u[p] + u[p - 1] + u[p + 1] + u[p - n] + u[p + n];
        }
    }
}

#[acc::parallel_loop(collapse(2), fma)]
fn restrict(coarse: &mut [f64], r: &[f64], m: usize, n: usize) {
    for i in 1..m - 1 {
        for j in 1..m - 1 {
            let p = 2 * i * n + 2 * j;
            coarse[i * m + j] = r[p]
                + 0.5 * (r[p - 1] + r[p + 1] + r[p - n] + r[p + n])
                + 0.25 * (r[p - n - 1] + r[p - n + 1] + r[p + n - 1] + r[p + n + 1]);
        }
    }
}

#[acc::parallel_loop(collapse(2), fma)]
#[allow(clippy::manual_div_ceil, reason = "the peer spells it so")]
fn prolong(u: &mut [f64], coarse: &[f64], m: usize, n: usize) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let (above, below, left, right) = (i / 2 * m, (i + 1) / 2 * m, j / 2, (j + 1) / 2);
            u[i * n + j] += 0.25
                * (coarse[above + left]
                    + coarse[above + right]
                    + coarse[below + left]
                    + coarse[below + right]);
        }
    }
}

#[acc::offload]
fn cycle(levels: &mut [Level]) {
    let (fine, rest) = levels.split_first_mut().unwrap();
    let n = fine.n;
    smooth(&mut fine.t, &fine.u, &fine.f, n);
    smooth(&mut fine.u, &fine.t, &fine.f, n);
    if !rest.is_empty() {
        residual(&mut fine.t, &fine.u, &fine.f, n);
        let coarse = &mut rest[0];
        restrict(&mut coarse.f, &fine.t, n / 2 + 1, n);
        clear(&mut coarse.u);
        cycle(rest);
        let coarse = &rest[0];
        prolong(&mut fine.u, &coarse.u, n / 2 + 1, n);
    }
    smooth(&mut fine.t, &fine.u, &fine.f, n);
    smooth(&mut fine.u, &fine.t, &fine.f, n);
}

#[acc::offload]
fn solve(levels: &mut [Level], cycles: usize) {
    let finest = &mut levels[0];
    clear(&mut finest.u);
    for _ in 0..cycles {
        cycle(levels);
    }
}

pub fn run() {
    let (small, large) = (size(257, 17), size(4097, 65));
    for (name, n) in [("multigrid_small", small), ("multigrid_large", large)] {
        if wanted(name) {
            let sides = std::iter::successors(Some(n), |&n| (n > 3).then_some(n / 2 + 1));
            let mut levels: Vec<_> = sides
                .map(|n| Level {
                    n,
                    u: zeros(n * n),
                    f: zeros(n * n),
                    t: zeros(n * n),
                })
                .collect();
            levels[0].f = array(n * n, |p| u(1, p) - 0.5);
            let ms = median_ms(|| solve(&mut levels, 10));
            report(name, ms, checksum(&levels[0].u));
        }
    }
}
