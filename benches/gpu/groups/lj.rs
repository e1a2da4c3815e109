//! Lennard-Jones forces from a neighbour list.

use crate::gpu::harness::*;

#[acc::parallel_loop(fma)]
fn forces(force: &mut [[f32; 4]], at: &[[f32; 4]], count: &[u32], list: &[u32], cutoff2: f32) {
    let n = at.len();
    for i in 0..n {
        let [x, y, z, _] = at[i];
        let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
        for k in 0..count[i] as usize {
            let other = at[list[k * n + i] as usize];
            let (dx, dy, dz) = (x - other[0], y - other[1], z - other[2]);
            let r2 = dx * dx + dy * dy + dz * dz;
            if r2 < cutoff2 {
                let s2 = 1.0 / r2;
                let s6 = s2 * s2 * s2;
                let f = 48.0 * s6 * (s6 - 0.5) * s2;
                fx += dx * f;
                fy += dy * f;
                fz += dz * f;
            }
        }
        force[i] = [fx, fy, fz, 0.0];
    }
}

#[acc::offload]
pub fn run() {
    let side = size(128, 9);
    let n = side * side * side;
    let cell = |p: usize| [p % side, p / side % side, p / (side * side)];
    let offsets: Vec<[usize; 3]> = (0..125)
        .map(|p| [p % 5, p / 5 % 5, p / 25])
        .filter(|o: &[usize; 3]| {
            (1..=6).contains(&o.iter().map(|c| c.abs_diff(2).pow(2)).sum::<usize>())
        })
        .collect();
    let at = array(n, |p| {
        let c = cell(p);
        [
            c[0] as f32 + 0.25 * uf(1, p),
            c[1] as f32 + 0.25 * uf(2, p),
            c[2] as f32 + 0.25 * uf(3, p),
            0.0,
        ]
    });
    let count = array(n, |p| 72 + hash(4, p) % 9);
    let list = array(80 * n, |p| {
        let (c, o) = (
            cell(p % n),
            offsets[(p / n + hash(5, p % n) as usize % 4) % 80],
        );
        let wrap = |axis: usize| (c[axis] + o[axis] + side - 2) % side;
        ((wrap(2) * side + wrap(1)) * side + wrap(0)) as u32
    });
    if wanted("lj") {
        let mut force = zeros::<[f32; 4]>(n);
        let ms = median_ms(|| forces(&mut force, &at, &count, &list, 5.5));
        report("lj", ms, checksum(force.as_flattened()));
    }
}
