// A type that kernels cannot look into gets one short error.
#[derive(Clone, Copy)]
pub struct Point {
    x: f64,
}

#[acc::offload]
pub fn read(a: &mut [f64], points: &[Point]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = points[i].x + points[0].x;
    }
}

#[acc::offload]
pub fn written(rows: &mut [Vec<Point>]) {
    #[acc::parallel_loop]
    for i in 0..rows.len() {
        rows[i][0].x = 0.0;
    }
}

#[acc::offload]
pub fn made(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = Point { x: 1.0 }.x;
    }
}

#[acc::offload]
pub fn unbounded<T: Copy>(a: &mut [T]) {
    #[acc::parallel_loop]
    for pair in a.chunks_exact_mut(2) {
        pair[0] = pair[1];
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
pub fn in_a_clause(a: &mut [f64], points: Vec<Point>) {
    #[acc::data(copyin(points))]
    {
        #[acc::parallel_loop]
        for i in 0..a.len() {
            a[i] = 0.0;
        }
    }
}

fn main() {}
