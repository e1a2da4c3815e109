//! Several passes over each row.

use crate::gpu::harness::*;

#[acc::parallel_loop(gang, fma)]
fn softmax(y: &mut [f32], x: &[f32], n: usize) {
    for r in 0..x.len() / n {
        let (mut top, mut sum) = (f32::NEG_INFINITY, 0.0f32);
        #[acc::for_loop(vector, reduction(max: top))]
        for j in 0..n {
            top = top.max(x[r * n + j]);
        }
        #[acc::for_loop(vector, reduction(+: sum))]
        for j in 0..n {
            sum += (x[r * n + j] - top).exp();
        }
        let scale = 1.0 / sum;
        #[acc::for_loop(vector)]
        for j in 0..n {
            y[r * n + j] = (x[r * n + j] - top).exp() * scale;
        }
    }
}

#[acc::parallel_loop(gang, fma)]
fn layer_norm(y: &mut [f32], x: &[f32], gain: &[f32], bias: &[f32], n: usize) {
    for r in 0..x.len() / n {
        let (mut sum, mut squares) = (0.0f32, 0.0f32);
        #[acc::for_loop(vector, reduction(+: sum))]
        for j in 0..n {
            sum += x[r * n + j];
        }
        let mean = sum / n as f32;
        #[acc::for_loop(vector, reduction(+: squares))]
        for j in 0..n {
            squares += (x[r * n + j] - mean) * (x[r * n + j] - mean);
        }
        let scale = 1.0 / (squares / n as f32 + 1e-5).sqrt();
        #[acc::for_loop(vector)]
        for j in 0..n {
            y[r * n + j] = (x[r * n + j] - mean) * scale * gain[j] + bias[j];
        }
    }
}

#[acc::offload]
pub fn run() {
    let len = size(1 << 27, 5 << 12);
    let (x, mut y) = (array(len, |p| 8.0 * uf(1, p)), zeros::<f32>(len));
    if wanted("softmax") {
        let ms = median_ms(|| softmax(&mut y, &x, size(4096, 1001)));
        report("softmax", ms, checksum(&y));
    }
    if wanted("layer_norm") {
        let (gain, bias) = (array(1024, |p| uf(2, p)), array(1024, |p| uf(3, p)));
        let ms = median_ms(|| layer_norm(&mut y, &x, &gain, &bias, size(1024, 300)));
        report("layer_norm", ms, checksum(&y));
    }
}
