//! Shallow water, six loops a step.

use crate::gpu::harness::*;

pub const G: f64 = 9.81;

/// Depth and momenta, or their fluxes, on `n` by `n` cells of which the outermost are ghosts.
pub struct Fields {
    pub h: Array<f64>,
    pub hu: Array<f64>,
    pub hv: Array<f64>,
}

fn fields(len: usize) -> Fields {
    Fields {
        h: zeros(len),
        hu: zeros(len),
        hv: zeros(len),
    }
}

/// Rusanov's flux between two states of depth, normal and tangential momentum.
#[acc::routine]
pub fn flux(l: [f64; 3], r: [f64; 3]) -> [f64; 3] {
    let (ul, ur) = (l[1] / l[0], r[1] / r[0]);
    let a = (ul.abs() + (G * l[0]).sqrt()).max(ur.abs() + (G * r[0]).sqrt());
    [
        0.5 * (l[1] + r[1] - a * (r[0] - l[0])),
        0.5 * (l[1] * ul + r[1] * ur + 0.5 * G * (l[0] * l[0] + r[0] * r[0]) - a * (r[1] - l[1])),
        0.5 * (l[2] * ul + r[2] * ur - a * (r[2] - l[2])),
    ]
}

#[acc::offload]
fn step(s: &mut Fields, f: &mut Fields, g: &mut Fields, n: usize) {
    #[acc::parallel_loop]
    for i in 1..n - 1 {
        let (west, east) = (i * n, i * n + n - 1);
        (s.h[west], s.hu[west], s.hv[west]) = (s.h[east - 1], s.hu[east - 1], s.hv[east - 1]);
        (s.h[east], s.hu[east], s.hv[east]) = (s.h[west + 1], s.hu[west + 1], s.hv[west + 1]);
    }
    #[acc::parallel_loop]
    for j in 1..n - 1 {
        let (south, north) = (j, (n - 1) * n + j);
        (s.h[south], s.hu[south], s.hv[south]) = (s.h[north - n], s.hu[north - n], s.hv[north - n]);
        (s.h[north], s.hu[north], s.hv[north]) = (s.h[south + n], s.hu[south + n], s.hv[south + n]);
    }
    let mut speed = 0.0f64;
    #[acc::parallel_loop(collapse(2), fma, reduction(max: speed))]
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let p = i * n + j;
            speed = speed.max(s.hu[p].abs().max(s.hv[p].abs()) / s.h[p] + (G * s.h[p]).sqrt());
        }
    }
    let dt = 0.4 / speed;
    #[acc::parallel_loop(collapse(2), fma)]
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
    #[acc::parallel_loop(collapse(2), fma)]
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
    #[acc::parallel_loop(collapse(2), fma)]
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let p = i * n + j;
            s.h[p] -= dt * (f.h[p] - f.h[p - 1] + g.h[p] - g.h[p - n]);
            s.hu[p] -= dt * (f.hu[p] - f.hu[p - 1] + g.hu[p] - g.hu[p - n]);
            s.hv[p] -= dt * (f.hv[p] - f.hv[p - 1] + g.hv[p] - g.hv[p - n]);
        }
    }
}

#[acc::offload]
fn simulate(s: &mut Fields, f: &mut Fields, g: &mut Fields, depth: &[f64], n: usize, steps: usize) {
    #[acc::parallel_loop]
    for p in 0..n * n {
        s.h[p] = depth[p];
        s.hu[p] = 0.25;
        s.hv[p] = -0.125;
    }
    for _ in 0..steps {
        step(s, f, g, n);
    }
}

fn inner_checksum(v: &[f64], n: usize) -> f64 {
    let inner: Vec<f64> = v
        .chunks(n)
        .skip(1)
        .take(n - 2)
        .flat_map(|row| &row[1..n - 1])
        .copied()
        .collect();
    checksum(&inner)
}

#[acc::offload]
fn total(s: &Fields, n: usize) -> f64 {
    inner_checksum(&s.h, n) + inner_checksum(&s.hu, n) + inner_checksum(&s.hv, n)
}

#[acc::offload]
pub fn run() {
    for (name, n, steps) in [
        ("shallow_small", size(258, 18), size(200, 20)),
        ("shallow_large", size(4098, 34), 20),
    ] {
        if wanted(name) {
            let depth = array(n * n, |p| 1.0 + u(1, p));
            let (mut s, mut f, mut g) = (fields(n * n), fields(n * n), fields(n * n));
            let ms = median_ms(|| simulate(&mut s, &mut f, &mut g, &depth, n, steps));
            report(name, ms, total(&s, n));
            if name == "shallow_small" {
                let ms = median_ms(|| {
                    super::regions::simulate(&mut s, &mut f, &mut g, &depth, n, steps)
                });
                report("shallow_small/region", ms, total(&s, n));
            }
        }
    }
}
