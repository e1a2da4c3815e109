//! Floyd-Warshall, a launch for each pivot.

use crate::gpu::harness::*;

#[acc::offload]
fn floyd(d: &mut [i32], edges: &[i32], n: usize) {
    #[acc::parallel_loop]
    for p in 0..n * n {
        d[p] = edges[p];
    }
    for k in 0..n {
        #[acc::parallel_loop(collapse(2))]
        for i in 0..n {
            for j in 0..n {
                if i != k && j != k {
                    let through = d[i * n + k] + d[k * n + j];
                    if through < d[i * n + j] {
                        d[i * n + j] = through;
                    }
                }
            }
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(2048, 32);
    let edges = array(n * n, |p| {
        if p / n == p % n {
            0
        } else {
            1 + (hash(1, p) % 100_000) as i32
        }
    });
    let mut d = zeros::<i32>(n * n);
    let ms = median_ms(|| floyd(&mut d, &edges, n));
    report("floyd", ms, checksum(&d));
}
