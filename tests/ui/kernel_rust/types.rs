// Kernels use plain data, and arrays of it.
#[derive(Clone, Copy)]
pub struct Point {
    x: f64,
}

#[acc::offload]
pub fn ragged(a: &mut [f64], rows: &[Vec<f64>]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = rows[i][0];
    }
}

#[acc::offload]
pub fn underived(a: &mut [f64], points: &[Point]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = points[i].x;
    }
}

#[acc::offload]
pub fn over_a_set(set: &std::collections::BTreeSet<u32>, total: &mut u32) {
    #[acc::parallel_loop(reduction(+: total))]
    for x in set {
        *total += x;
    }
}

#[acc::offload]
pub fn written(rows: &mut [Vec<f64>]) {
    #[acc::parallel_loop]
    for i in 0..rows.len() {
        rows[i][0] = 0.0;
    }
}

#[acc::offload]
pub fn over_letters(total: &mut u32) {
    #[acc::parallel_loop(reduction(+: total))]
    for letter in 'a'..='z' {
        *total += letter as u32;
    }
}

fn main() {}
