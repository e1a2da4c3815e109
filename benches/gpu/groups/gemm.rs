//! Products of square matrices.

use crate::gpu::harness::*;
use std::ops::{AddAssign, Mul};

#[acc::parallel_loop(collapse(2), fma)]
fn gemm<T: acc::DeviceType + Copy + Default + AddAssign + Mul<Output = T>>(
    c: &mut [T],
    a: &[T],
    b: &[T],
    n: usize,
) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = T::default();
            for k in 0..n {
                sum += a[i * n + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

#[acc::offload]
pub fn run() {
    if wanted("gemm_f32") {
        let n = size(4096, 141);
        let (a, b, mut c) = (
            array(n * n, |p| uf(1, p) - 0.5),
            array(n * n, |p| uf(2, p) - 0.5),
            zeros(n * n),
        );
        let ms = median_ms(|| gemm::<f32>(&mut c, &a, &b, n));
        report("gemm_f32", ms, checksum(&c));
    }
    if wanted("gemm_f64") {
        let n = size(2048, 76);
        let (a, b, mut c) = (
            array(n * n, |p| u(1, p) - 0.5),
            array(n * n, |p| u(2, p) - 0.5),
            zeros(n * n),
        );
        let ms = median_ms(|| gemm::<f64>(&mut c, &a, &b, n));
        report("gemm_f64", ms, checksum(&c));
    }
}
