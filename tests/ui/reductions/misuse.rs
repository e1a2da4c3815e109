// The body may only update a reduction, and with its operator.
#[acc::offload]
pub fn read(a: &mut [f64], mut so_far: f64) {
    #[acc::parallel_loop(reduction(+: so_far))]
    for i in 0..a.len() {
        so_far += a[i];
        a[i] = so_far;
    }
}

#[acc::offload]
pub fn other_operator(x: &[f64], mut total: f64) -> f64 {
    #[acc::parallel_loop(reduction(+: total))]
    for i in 0..x.len() {
        total *= x[i];
    }
    total
}

#[acc::offload]
pub fn not_an_update(x: &[f64], mut total: f64) -> f64 {
    #[acc::parallel_loop(reduction(+: total))]
    for i in 0..x.len() {
        total = 2.0 * total + x[i];
    }
    total
}

#[acc::offload]
pub fn element_read(d: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop(reduction(+: d))]
    for i in 0..x.len() {
        d[i % 4] += x[i] * d[0];
    }
}

#[acc::offload]
pub fn needs_maxloc(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(max: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            at = i;
        }
    }
    at
}

fn main() {}
