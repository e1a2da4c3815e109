//! A 25-point stencil in three dimensions.

use crate::gpu::harness::*;

const C: [f32; 5] = [-205.0 / 24.0, 1.6, -0.2, 8.0 / 315.0, -1.0 / 560.0];

#[acc::parallel_loop(collapse(3), fma)]
fn wave(next: &mut [f32], now: &[f32], before: &[f32], speed: &[f32], n: usize) {
    for z in 4..n - 4 {
        for y in 4..n - 4 {
            for x in 4..n - 4 {
                let p = (z * n + y) * n + x;
                let mut lap = C[0] * now[p];
                for r in 1..5 {
                    lap += C[r]
                        * (now[p + r]
                            + now[p - r]
                            + now[p + r * n]
                            + now[p - r * n]
                            + now[p + r * n * n]
                            + now[p - r * n * n]);
                }
                next[p] = 2.0 * now[p] - before[p] + speed[p] * lap;
            }
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(520, 36);
    let len = n * n * n;
    let (now, before, speed) = (
        array(len, |p| uf(1, p)),
        array(len, |p| uf(2, p)),
        array(len, |p| 0.125 * uf(3, p)),
    );
    let mut next = zeros::<f32>(len);
    let ms = median_ms(|| wave(&mut next, &now, &before, &speed, n));
    report("wave", ms, checksum(&next));
}
