//! A transpose, as a plain nest and with `tile`.

use crate::gpu::harness::*;

#[acc::parallel_loop(collapse(2))]
fn transpose(b: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            b[i * n + j] = a[j * n + i];
        }
    }
}

#[acc::parallel_loop(tile(32, 32))]
fn transpose_tile32(b: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            b[i * n + j] = a[j * n + i];
        }
    }
}

#[acc::parallel_loop(tile(8, 32))]
fn transpose_tile8(b: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            b[i * n + j] = a[j * n + i];
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(12288, 133);
    let (a, mut b) = (array(n * n, |p| uf(1, p)), zeros::<f32>(n * n));
    if wanted("transpose") {
        let ms = median_ms(|| transpose(&mut b, &a, n));
        report("transpose", ms, checksum(&b));
    }
    if wanted("transpose/tile32") {
        b = zeros(n * n);
        let ms = median_ms(|| transpose_tile32(&mut b, &a, n));
        report("transpose/tile32", ms, checksum(&b));
    }
    if wanted("transpose/tile8") {
        b = zeros(n * n);
        let ms = median_ms(|| transpose_tile8(&mut b, &a, n));
        report("transpose/tile8", ms, checksum(&b));
    }
}
