//! Conjugate gradients on a five-point operator.

use crate::gpu::harness::*;

#[acc::parallel_loop(collapse(2), fma)]
fn matvec(q: &mut [f64], p: &[f64], n: usize) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let at = i * n + j;
            q[at] = 4.0 * p[at] - p[at - 1] - p[at + 1] - p[at - n] - p[at + n];
        }
    }
}

#[acc::parallel_loop(fma, reduction(+: sum))]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

#[acc::parallel_loop(fma)]
fn axpy(y: &mut [f64], alpha: f64, x: &[f64]) {
    for i in 0..y.len() {
        y[i] += alpha * x[i];
    }
}

#[acc::parallel_loop(fma)]
fn xpay(y: &mut [f64], beta: f64, x: &[f64]) {
    for i in 0..y.len() {
        y[i] = x[i] + beta * y[i];
    }
}

#[acc::offload]
fn solve(
    x: &mut [f64],
    r: &mut [f64],
    p: &mut [f64],
    q: &mut [f64],
    b: &[f64],
    n: usize,
    steps: usize,
) {
    #[acc::parallel_loop]
    for i in 0..n * n {
        x[i] = 0.0;
        r[i] = b[i];
        p[i] = b[i];
    }
    let mut rr = dot(r, r);
    for _ in 0..steps {
        matvec(q, p, n);
        let alpha = rr / dot(p, q);
        axpy(x, alpha, p);
        axpy(r, -alpha, q);
        let new = dot(r, r);
        xpay(p, new / rr, r);
        rr = new;
    }
}

#[acc::offload]
pub fn run() {
    for (name, n, steps) in [
        ("cg_small", size(256, 32), size(200, 20)),
        ("cg_large", size(4096, 64), 40),
    ] {
        if wanted(name) {
            let inside = |i: usize| 0 < i && i < n - 1;
            let b = array(n * n, |p| {
                if inside(p / n) && inside(p % n) {
                    u(1, p) - 0.5
                } else {
                    0.0
                }
            });
            let (mut x, mut r, mut p, mut q) = (
                zeros::<f64>(n * n),
                zeros::<f64>(n * n),
                zeros::<f64>(n * n),
                zeros::<f64>(n * n),
            );
            let ms = median_ms(|| solve(&mut x, &mut r, &mut p, &mut q, &b, n, steps));
            report(name, ms, checksum(&x));
            if name == "cg_small" {
                let ms = median_ms(|| {
                    super::regions::solve(&mut x, &mut r, &mut p, &mut q, &b, n, steps)
                });
                report("cg_small/region", ms, checksum(&x));
            }
        }
    }
}
