// An iteration reads what another writes, at a distance that the source shows.
#[acc::offload]
pub fn behind(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 1..a.len() {
        a[i] += a[i - 1];
    }
}

#[acc::offload]
pub fn far_ahead(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        let ahead = a[i + 1000];
        a[i] = ahead;
    }
}

#[acc::offload]
pub fn between_bounds(a: &mut [f64], low: usize, high: usize) {
    #[acc::parallel_loop]
    for i in (low..high).rev() {
        a[i + 1] = a[i];
    }
}

#[acc::offload]
pub fn mirrored(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        a[i] = a[n - 1 - i];
    }
}

#[acc::offload]
pub fn first_element(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] /= a[0];
    }
}

#[acc::offload]
pub fn strided(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in (0..n).step_by(2) {
        a[i] = a[i + 4];
    }
}

#[acc::offload]
pub fn doubled(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        a[i] = a[2 * i];
    }
}

#[acc::offload]
pub fn periodic(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        a[i] = a[(i + 1) % n];
    }
}

#[acc::offload]
pub fn guarded(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        if i == 0 {
            continue;
        }
        a[i] = a[i - 1];
    }
}

#[acc::offload]
pub fn clamped(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = a[i.saturating_sub(1)];
    }
}

#[acc::offload]
pub fn enumerated(a: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop]
    for (i, x) in x.iter().enumerate() {
        a[i + 1] = a[i] + x;
    }
}

fn main() {}
