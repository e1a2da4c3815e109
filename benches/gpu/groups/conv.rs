//! 7 by 7 filters.

use crate::gpu::harness::*;

#[acc::parallel_loop(collapse(2), fma)]
fn convolve(out: &mut [f32], image: &[f32], weight: &[[f32; 7]; 7], n: usize) {
    for y in 3..n - 3 {
        for x in 3..n - 3 {
            let mut sum = 0.0;
            for j in 0..7 {
                for i in 0..7 {
                    sum += weight[j][i] * image[(y + j - 3) * n + x + i - 3];
                }
            }
            out[y * n + x] = sum;
        }
    }
}

/// Bytes in and out, and edges clamped, as an image library does it.
#[acc::parallel_loop(collapse(2), fma)]
fn blur(out: &mut [u8], image: &[u8], weight: &[[f32; 7]; 7], n: usize) {
    for y in 0..n {
        for x in 0..n {
            let mut sum = 0.0;
            for j in 0..7 {
                for i in 0..7 {
                    let (row, column) = ((y + j).clamp(3, n + 2) - 3, (x + i).clamp(3, n + 2) - 3);
                    sum += weight[j][i] * image[row * n + column] as f32;
                }
            }
            out[y * n + x] = (sum + 0.5) as u8;
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(8192, 92);
    if wanted("conv_f32") {
        let weight: [[f32; 7]; 7] =
            std::array::from_fn(|j| std::array::from_fn(|i| uf(2, j * 7 + i) - 0.5));
        let (image, mut out) = (array(n * n, |p| uf(1, p)), zeros::<f32>(n * n));
        let ms = median_ms(|| convolve(&mut out, &image, &weight, n));
        report("conv_f32", ms, checksum(&out));
    }
    if wanted("conv_u8") {
        let weight: [[f32; 7]; 7] =
            std::array::from_fn(|j| std::array::from_fn(|i| uf(2, j * 7 + i) / 32.0));
        let (image, mut out) = (array(n * n, |p| hash(1, p) as u8), zeros::<u8>(n * n));
        let ms = median_ms(|| blur(&mut out, &image, &weight, n));
        report("conv_u8", ms, checksum(&out));
    }
}
