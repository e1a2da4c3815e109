//! The streaming workloads, each as its plain loop nest.

#[acc::parallel_loop(fma)]
pub fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    for n in 0..a.len() {
        a[n] = b[n] + 3.0 * c[n];
    }
}

#[acc::parallel_loop(fma, reduction(+: sum))]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    for n in 0..a.len() {
        sum += a[n] * b[n];
    }
    sum
}

/// The largest value of a cube, and the first place that holds it.
#[acc::parallel_loop(collapse(3), reduction(maxloc: peak))]
pub fn maxloc(q: &[f32], side: usize) -> (f32, [usize; 3]) {
    let (mut peak, mut pi, mut pj, mut pk) = (f32::NEG_INFINITY, 0, 0, 0);
    for i in 0..side {
        for j in 0..side {
            for k in 0..side {
                let value = q[(i * side + j) * side + k];
                if value > peak {
                    peak = value;
                    pi = i;
                    pj = j;
                    pk = k;
                }
            }
        }
    }
    (peak, [pi, pj, pk])
}

/// One sweep over a square, and its largest change.
#[acc::parallel_loop(fma, collapse(2), reduction(max: error))]
pub fn jacobi(a: &[f64], b: &mut [f64], side: usize) -> f64 {
    let mut error = 0.0f64;
    for i in 1..side - 1 {
        for j in 1..side - 1 {
            let at = i * side + j;
            b[at] = 0.25 * (a[at - 1] + a[at + 1] + a[at - side] + a[at + side]);
            error = error.max((b[at] - a[at]).abs());
        }
    }
    error
}
