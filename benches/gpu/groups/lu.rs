//! Unblocked LU without pivoting.

use crate::gpu::harness::*;

#[acc::offload]
fn factorise(a: &mut [f64], matrix: &[f64], n: usize) {
    #[acc::parallel_loop]
    for p in 0..n * n {
        a[p] = matrix[p];
    }
    for k in 0..n - 1 {
        #[acc::parallel_loop]
        for i in k + 1..n {
            a[i * n + k] /= a[k * n + k];
        }
        #[acc::parallel_loop(collapse(2), fma)]
        for i in k + 1..n {
            for j in k + 1..n {
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
            }
        }
    }
}

#[acc::offload]
pub fn run() {
    for (name, n) in [("lu_small", size(256, 16)), ("lu_large", size(2048, 48))] {
        if wanted(name) {
            let matrix = array(n * n, |p| {
                u(1, p) - 0.5 + if p / n == p % n { 64.0 } else { 0.0 }
            });
            let mut a = zeros::<f64>(n * n);
            let ms = median_ms(|| factorise(&mut a, &matrix, n));
            report(name, ms, checksum(&a));
            if name == "lu_small" {
                let ms = median_ms(|| super::regions::factorise(&mut a, &matrix, n));
                report("lu_small/region", ms, checksum(&a));
            }
        }
    }
}
