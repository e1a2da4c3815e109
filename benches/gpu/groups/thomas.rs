//! Tridiagonal systems, each in a row of its own.

use crate::gpu::harness::*;

#[acc::parallel_loop(fma)]
fn thomas(x: &mut [f64], a: &[f64], b: &[f64], c: &[f64], d: &[f64], n: usize) {
    for s in 0..x.len() / n {
        let at = s * n;
        let mut upper = vec![0.0; n];
        let (mut cp, mut dp) = (0.0, 0.0);
        for i in 0..n {
            let m = 1.0 / (b[at + i] - a[at + i] * cp);
            cp = c[at + i] * m;
            dp = (d[at + i] - a[at + i] * dp) * m;
            upper[i] = cp;
            x[at + i] = dp;
        }
        for i in (0..n - 1).rev() {
            dp = x[at + i] - upper[i] * dp;
            x[at + i] = dp;
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(256, 75);
    let len = n * size(65536, 83);
    let a = array(len, |p| if p % n == 0 { 0.0 } else { -u(1, p) });
    let c = array(len, |p| if p % n == n - 1 { 0.0 } else { -u(3, p) });
    let (b, d, mut x) = (
        array(len, |p| 2.5 + u(2, p)),
        array(len, |p| u(4, p) - 0.5),
        zeros::<f64>(len),
    );
    let ms = median_ms(|| thomas(&mut x, &a, &b, &c, &d, n));
    report("thomas", ms, checksum(&x));
}
