//! Black-Scholes: arithmetic alone.

use crate::gpu::harness::*;

#[acc::routine]
fn normal(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series =
        k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302745))));
    let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[acc::parallel_loop(fma)]
fn black_scholes(
    call: &mut [f32],
    put: &mut [f32],
    price: &[f32],
    strike: &[f32],
    years: &[f32],
    r: f32,
    v: f32,
) {
    for i in 0..call.len() {
        let (s, x, t) = (price[i], strike[i], years[i]);
        let spread = v * t.sqrt();
        let d1 = ((s / x).ln() + (r + 0.5 * v * v) * t) / spread;
        let (n1, n2) = (normal(d1), normal(d1 - spread));
        let discounted = x * (-r * t).exp();
        call[i] = s * n1 - discounted * n2;
        put[i] = discounted * (1.0 - n2) - s * (1.0 - n1);
    }
}

#[acc::offload]
pub fn run() {
    let n = size(1 << 26, 4099);
    let (price, strike, years) = (
        array(n, |p| 5.0 + 32.0 * uf(1, p)),
        array(n, |p| 1.0 + 64.0 * uf(2, p)),
        array(n, |p| 0.25 + 8.0 * uf(3, p)),
    );
    let (mut call, mut put) = (zeros::<f32>(n), zeros::<f32>(n));
    let ms = median_ms(|| black_scholes(&mut call, &mut put, &price, &strike, &years, 0.02, 0.3));
    report("black_scholes", ms, checksum(&call) + checksum(&put));
}
