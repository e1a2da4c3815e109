//! Particles onto a grid, with atomics.

use crate::gpu::harness::*;

#[acc::offload]
fn deposit(grid: &mut [f32], x: &[f32], y: &[f32], charge: &[f32], width: usize) {
    #[acc::parallel_loop]
    for p in 0..grid.len() {
        grid[p] = 0.0;
    }
    #[acc::parallel_loop(fma)]
    for p in 0..x.len() {
        let (i, j) = (x[p] as usize, y[p] as usize);
        let (fx, fy, q) = (x[p] - i as f32, y[p] - j as f32, charge[p]);
        let at = j * width + i;
        #[acc::atomic]
        grid[at] += q * (1.0 - fx) * (1.0 - fy);
        #[acc::atomic]
        grid[at + 1] += q * fx * (1.0 - fy);
        #[acc::atomic]
        grid[at + width] += q * (1.0 - fx) * fy;
        #[acc::atomic]
        grid[at + width + 1] += q * fx * fy;
    }
}

#[acc::offload]
pub fn run() {
    let side = size(1024, 15);
    let (n, width) = (32 * side * side, side + 2);
    for (name, sorted) in [("deposit_random", false), ("deposit_sorted", true)] {
        if wanted(name) {
            let cell = |p: usize| {
                if sorted {
                    p / 32
                } else {
                    hash(4, p) as usize % (side * side)
                }
            };
            let x = array(n, |p| {
                (cell(p) % side) as f32 + (hash(1, p) % 4096) as f32 / 4096.0
            });
            let y = array(n, |p| {
                (cell(p) / side) as f32 + (hash(2, p) % 4096) as f32 / 4096.0
            });
            let (charge, mut grid) = (array(n, |p| uf(3, p)), zeros::<f32>(width * width));
            let ms = median_ms(|| deposit(&mut grid, &x, &y, &charge, width));
            report(name, ms, checksum(&grid));
        }
    }
}
