//! The `NAME/region` lines: the small solvers' loops, with the whole time loop in one region.

use super::shallow::{Fields, G, flux};

#[acc::offload]
pub fn needleman_wunsch(h: &mut [i32], a: &[u8], b: &[u8]) {
    let n = a.len();
    let w = n + 1;
    #[acc::parallel]
    {
        #[acc::for_loop]
        for i in 1..w {
            h[i] = -(i as i32);
            h[i * w] = -(i as i32);
        }
        for diagonal in 2..=2 * n {
            let (first, last) = (diagonal.saturating_sub(n).max(1), n.min(diagonal - 1));
            #[acc::for_loop]
            for i in first..last + 1 {
                let j = diagonal - i;
                let pair = if a[i - 1] == b[j - 1] { 2 } else { -1 };
                h[i * w + j] = (h[(i - 1) * w + j - 1] + pair)
                    .max(h[(i - 1) * w + j] - 1)
                    .max(h[i * w + j - 1] - 1);
            }
        }
    }
}

#[acc::offload]
pub fn factorise(a: &mut [f64], matrix: &[f64], n: usize) {
    #[acc::parallel(fma)]
    {
        #[acc::for_loop]
        for p in 0..n * n {
            a[p] = matrix[p];
        }
        for k in 0..n - 1 {
            #[acc::for_loop]
            for i in k + 1..n {
                a[i * n + k] /= a[k * n + k];
            }
            #[acc::for_loop(collapse(2))]
            for i in k + 1..n {
                for j in k + 1..n {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }
}

#[acc::routine(gang)]
fn matvec(q: &mut [f64], p: &[f64], n: usize) {
    #[acc::for_loop(collapse(2))]
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let at = i * n + j;
            q[at] = 4.0 * p[at] - p[at - 1] - p[at + 1] - p[at - n] - p[at + n];
        }
    }
}

#[acc::routine(gang)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[acc::for_loop(reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

#[acc::routine(gang)]
fn axpy(y: &mut [f64], alpha: f64, x: &[f64]) {
    #[acc::for_loop]
    for i in 0..y.len() {
        y[i] += alpha * x[i];
    }
}

#[acc::routine(gang)]
fn xpay(y: &mut [f64], beta: f64, x: &[f64]) {
    #[acc::for_loop]
    for i in 0..y.len() {
        y[i] = x[i] + beta * y[i];
    }
}

#[acc::offload]
pub fn solve(
    x: &mut [f64],
    r: &mut [f64],
    p: &mut [f64],
    q: &mut [f64],
    b: &[f64],
    n: usize,
    steps: usize,
) {
    #[acc::parallel(fma)]
    {
        #[acc::for_loop]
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
}

#[acc::offload]
pub fn simulate(
    s: &mut Fields,
    f: &mut Fields,
    g: &mut Fields,
    depth: &[f64],
    n: usize,
    steps: usize,
) {
    #[acc::parallel(fma)]
    {
        #[acc::for_loop]
        for p in 0..n * n {
            s.h[p] = depth[p];
            s.hu[p] = 0.25;
            s.hv[p] = -0.125;
        }
        for _ in 0..steps {
            #[acc::for_loop]
            for i in 1..n - 1 {
                let (west, east) = (i * n, i * n + n - 1);
                (s.h[west], s.hu[west], s.hv[west]) =
                    (s.h[east - 1], s.hu[east - 1], s.hv[east - 1]);
                (s.h[east], s.hu[east], s.hv[east]) =
                    (s.h[west + 1], s.hu[west + 1], s.hv[west + 1]);
            }
            #[acc::for_loop]
            for j in 1..n - 1 {
                let (south, north) = (j, (n - 1) * n + j);
                (s.h[south], s.hu[south], s.hv[south]) =
                    (s.h[north - n], s.hu[north - n], s.hv[north - n]);
                (s.h[north], s.hu[north], s.hv[north]) =
                    (s.h[south + n], s.hu[south + n], s.hv[south + n]);
            }
            let mut speed = 0.0f64;
            #[acc::for_loop(collapse(2), reduction(max: speed))]
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let p = i * n + j;
                    speed =
                        speed.max(s.hu[p].abs().max(s.hv[p].abs()) / s.h[p] + (G * s.h[p]).sqrt());
                }
            }
            let dt = 0.4 / speed;
            #[acc::for_loop(collapse(2))]
            for i in 1..n - 1 {
                for j in 0..n - 1 {
                    let p = i * n + j;
                    let across = flux(
                        [s.h[p], s.hu[p], s.hv[p]],
                        [s.h[p + 1], s.hu[p + 1], s.hv[p + 1]],
                    );
                    (f.h[p], f.hu[p], f.hv[p]) = (across[0], across[1], across[2]);
                }
            }
            #[acc::for_loop(collapse(2))]
            for i in 0..n - 1 {
                for j in 1..n - 1 {
                    let p = i * n + j;
                    let across = flux(
                        [s.h[p], s.hv[p], s.hu[p]],
                        [s.h[p + n], s.hv[p + n], s.hu[p + n]],
                    );
                    (g.h[p], g.hv[p], g.hu[p]) = (across[0], across[1], across[2]);
                }
            }
            #[acc::for_loop(collapse(2))]
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let p = i * n + j;
                    s.h[p] -= dt * (f.h[p] - f.h[p - 1] + g.h[p] - g.h[p - n]);
                    s.hu[p] -= dt * (f.hu[p] - f.hu[p - 1] + g.hu[p] - g.hu[p - n]);
                    s.hv[p] -= dt * (f.hv[p] - f.hv[p - 1] + g.hv[p] - g.hv[p - n]);
                }
            }
        }
    }
}
