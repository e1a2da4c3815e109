//! A transposed matrix times a vector, in three spellings.

use crate::gpu::harness::*;

#[acc::parallel_loop(fma)]
fn by_columns(y: &mut [f64], a: &[f64], x: &[f64]) {
    let n = y.len();
    for j in 0..n {
        let mut sum = 0.0;
        #[acc::for_loop(reduction(+: sum))]
        for i in 0..x.len() {
            sum += a[i * n + j] * x[i];
        }
        y[j] = sum;
    }
}

#[acc::parallel_loop(fma)]
fn by_columns_in_order(y: &mut [f64], a: &[f64], x: &[f64]) {
    let n = y.len();
    for j in 0..n {
        let mut sum = 0.0;
        for i in 0..x.len() {
            sum += a[i * n + j] * x[i];
        }
        y[j] = sum;
    }
}

#[acc::offload]
fn by_rows(y: &mut [f64], a: &[f64], x: &[f64]) {
    let n = y.len();
    #[acc::parallel_loop]
    for j in 0..n {
        y[j] = 0.0;
    }
    #[acc::parallel_loop(collapse(2), fma, reduction(+: y))]
    for i in 0..x.len() {
        for j in 0..n {
            y[j] += a[i * n + j] * x[i];
        }
    }
}

#[acc::offload]
pub fn run() {
    let len = size(1 << 27, 32 * 45 * 71);
    let a = array(len, |p| u(1, p) - 0.5);
    for (name, n) in [("atx_wide", size(8192, 45)), ("atx_tall", 32)] {
        let x = array(len / n, |p| u(2, p));
        if wanted(name) {
            let mut y = zeros::<f64>(n);
            let ms = median_ms(|| by_columns(&mut y, &a, &x));
            report(name, ms, checksum(&y));
        }
        let line = format!("{name}/array_reduction");
        if wanted(&line) {
            let mut y = zeros::<f64>(n);
            let ms = median_ms(|| by_rows(&mut y, &a, &x));
            report(&line, ms, checksum(&y));
        }
        let line = format!("{name}/inner_seq");
        if wanted(&line) && n > 32 {
            let mut y = zeros::<f64>(n);
            let ms = median_ms(|| by_columns_in_order(&mut y, &a, &x));
            report(&line, ms, checksum(&y));
        }
    }
}
