//! What an abstraction costs: one loop in two spellings, on the device that `ACC_DEVICE_TYPE` names.
//!
//! ```text
//! cargo bench --bench spellings --features glam        # add `cuda` for a GPU
//! ```

use acc::Managed;
use glam::Vec3;
use rayon::prelude::*;
use std::ops::{Index, IndexMut};
use std::time::Instant;

#[derive(acc::DeviceData)]
struct Grid {
    width: usize,
    cells: Vec<f64>,
}

#[acc::routine]
impl Index<[usize; 2]> for Grid {
    type Output = f64;

    fn index(&self, [y, x]: [usize; 2]) -> &f64 {
        &self.cells[y * self.width + x]
    }
}

#[acc::routine]
impl IndexMut<[usize; 2]> for Grid {
    fn index_mut(&mut self, [y, x]: [usize; 2]) -> &mut f64 {
        &mut self.cells[y * self.width + x]
    }
}

#[acc::parallel_loop(collapse(2))]
fn stencil_flat(b: &mut [f64], a: &[f64], n: usize) {
    for y in 1..n - 1 {
        for x in 1..n - 1 {
            let at = y * n + x;
            b[at] = 0.25 * (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
        }
    }
}

#[acc::parallel_loop(collapse(2))]
fn stencil_grid(b: &mut Grid, a: &Grid, n: usize) {
    for y in 1..n - 1 {
        for x in 1..n - 1 {
            b[[y, x]] = 0.25 * (a[[y, x - 1]] + a[[y, x + 1]] + a[[y - 1, x]] + a[[y + 1, x]]);
        }
    }
}

#[acc::parallel_loop(collapse(2))]
fn stencil_rows(b: &mut [Vec<f64>], a: &[Vec<f64>], n: usize) {
    for y in 1..n - 1 {
        for x in 1..n - 1 {
            b[y][x] = 0.25 * (a[y][x - 1] + a[y][x + 1] + a[y - 1][x] + a[y + 1][x]);
        }
    }
}

#[acc::parallel_loop]
fn forces_flat(forces: &mut [[f32; 3]], bodies: &[[f32; 3]]) {
    for (force, p) in forces.iter_mut().zip(bodies) {
        let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
        for q in bodies {
            let (x, y, z) = (q[0] - p[0], q[1] - p[1], q[2] - p[2]);
            let squared = x * x + y * y + z * z + 0.01;
            let pull = 1.0 / (squared * squared.sqrt());
            (fx, fy, fz) = (fx + x * pull, fy + y * pull, fz + z * pull);
        }
        *force = [fx, fy, fz];
    }
}

#[acc::parallel_loop]
fn forces_glam(forces: &mut [Vec3], bodies: &[Vec3]) {
    for (force, &p) in forces.iter_mut().zip(bodies) {
        let mut sum = Vec3::ZERO;
        for &q in bodies {
            let offset = q - p;
            let squared = offset.length_squared() + 0.01;
            sum += offset * (1.0 / (squared * squared.sqrt()));
        }
        *force = sum;
    }
}

#[acc::offload]
fn step_loop(x: &mut [f64], v: &[f64]) -> f64 {
    #[acc::parallel_loop]
    for (x, v) in x.iter_mut().zip(v) {
        *x = 0.5 * *x + v;
    }
    let mut energy = 0.0;
    #[acc::parallel_loop(reduction(+: energy))]
    for x in x.iter() {
        energy += x * x;
    }
    energy
}

#[acc::offload]
fn step_chain(x: &mut [f64], v: &[f64]) -> f64 {
    #[acc::parallel_loop]
    x.par_iter_mut().zip(v).for_each(|(x, v)| *x = 0.5 * *x + v);
    #[acc::parallel_loop]
    x.par_iter().map(|x| x * x).sum()
}

fn step_rayon(x: &mut [f64], v: &[f64]) -> f64 {
    x.par_iter_mut().zip(v).for_each(|(x, v)| *x = 0.5 * *x + v);
    x.par_iter().map(|x| x * x).sum()
}

/// The median of 21 calls, after 20 that let acc time its schedules.
fn median_ms<T>(mut call: impl FnMut() -> T) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        std::hint::black_box(call());
        acc::wait!();
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times = (0..41).map(timed).collect::<Vec<_>>().split_off(20);
    times.sort_by(f64::total_cmp);
    times[10]
}

fn report(name: &str, ms: f64, flat_ms: f64) {
    println!("{name:28}{ms:10.3}{flat_ms:10.3}{:8.2}", ms / flat_ms);
}

fn value(at: usize) -> f64 {
    (at * 7919 % 1000) as f64 / 1000.0
}

#[acc::offload]
fn stencils(n: usize) {
    let cells: Vec<f64> = (0..n * n).map(value).collect();
    let (a, mut b) = (cells.clone(), cells.clone());
    let grid = |cells| Grid { width: n, cells };
    let (a_grid, mut b_grid) = (grid(cells.clone()), grid(cells.clone()));
    let a_rows: Vec<Vec<f64>> = cells.chunks(n).map(Vec::from).collect();
    let mut b_rows = a_rows.clone();
    #[acc::data(copyin(a, a_grid, a_rows), copy(b, b_grid, b_rows))]
    {
        let flat = median_ms(|| stencil_flat(&mut b, &a, n));
        let ms = median_ms(|| stencil_grid(&mut b_grid, &a_grid, n));
        report("Index of a grid / flat", ms, flat);
        let ms = median_ms(|| stencil_rows(&mut b_rows, &a_rows, n));
        report("Vec<Vec<f64>> / flat", ms, flat);
    }
    assert!(b == b_grid.cells && b == b_rows.concat());
}

#[acc::offload]
fn bodies(n: usize) {
    let body = |at: usize| [0, 1, 2].map(|axis| value(3 * at + axis) as f32);
    let arrays = Managed::new((0..n).map(body).collect::<Vec<_>>());
    let vectors = Managed::new((0..n).map(body).map(Vec3::from).collect::<Vec<_>>());
    let (mut flat_forces, mut forces) = (arrays.clone(), vectors.clone());
    let flat = median_ms(|| forces_flat(&mut flat_forces, &arrays));
    let ms = median_ms(|| forces_glam(&mut forces, &vectors));
    report("glam / flat", ms, flat);
    assert!(forces.iter().map(Vec3::to_array).eq(flat_forces.to_vec()));
}

#[acc::offload]
fn chains(n: usize, is_gpu: bool) {
    let v = Managed::new((0..n).map(value).collect::<Vec<_>>());
    let mut x = v.clone();
    let as_loop = median_ms(|| step_loop(&mut x, &v));
    let ms = median_ms(|| step_chain(&mut x, &v));
    report("chain / for loop", ms, as_loop);
    if !is_gpu {
        report("chain / rayon", ms, median_ms(|| step_rayon(&mut x, &v)));
    }
}

fn main() {
    let is_gpu = acc::device_type() == acc::DeviceKind::Nvidia;
    println!("{:28}{:>10}{:>10}{:>8}", "", "ms", "other ms", "ratio");
    stencils(if is_gpu { 8192 } else { 2000 });
    bodies(if is_gpu { 65_536 } else { 3000 });
    chains(if is_gpu { 1 << 26 } else { 1 << 23 }, is_gpu);
}
