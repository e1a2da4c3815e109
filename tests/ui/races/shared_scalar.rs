// A scalar from outside that the loop writes. The advice follows from how it is used.
#[acc::offload]
pub fn sum(x: &[f64]) -> f64 {
    let mut total = 0.0;
    #[acc::parallel_loop]
    for i in 0..x.len() {
        total += x[i];
    }
    total
}

#[acc::offload]
pub fn maximum(x: &[f64]) -> f64 {
    let mut high = 0.0f64;
    #[acc::parallel_loop]
    for i in 0..x.len() {
        high = high.max(x[i]);
    }
    high
}

#[acc::offload]
pub fn flag(x: &[f64]) -> bool {
    let mut negative = false;
    #[acc::parallel_loop]
    for i in 0..x.len() {
        if x[i] < 0.0 {
            negative = true;
        }
    }
    negative
}

#[acc::offload]
pub fn location(x: &[f64]) -> usize {
    let (mut low, mut at) = (0.0, 0);
    #[acc::parallel_loop]
    for i in 0..x.len() {
        if x[i] < low {
            low = x[i];
            at = i;
        }
    }
    at
}

#[acc::offload]
pub fn counter(ids: &mut [u32], mut next: u32) {
    #[acc::parallel_loop]
    for id in ids {
        *id = next;
        next += 1;
    }
}

#[acc::offload]
pub fn temporary(a: &mut [f64]) {
    let mut square;
    #[acc::parallel_loop]
    for i in 0..a.len() {
        square = a[i] * a[i];
        a[i] = square * square;
    }
}

#[acc::offload]
pub fn recurrence(a: &mut [f64], mut state: f64) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        state = 0.5 * state + a[i];
        a[i] = state;
    }
}

#[acc::offload]
pub fn row_sums(a: &mut [f64]) {
    #[acc::parallel_loop(gang)]
    for j in 0..a.len() {
        let mut sum = 0.0;
        #[acc::for_loop(vector)]
        for i in 0..j {
            sum += i as f64;
        }
        a[j] = sum;
    }
}

#[acc::offload]
pub fn reduced_only_inside(x: &[f64], total: &mut f64) {
    #[acc::parallel_loop(gang)]
    for j in 0..10 {
        #[acc::for_loop(vector, reduction(+: total))]
        for i in 0..10 {
            *total += x[10 * j + i];
        }
    }
}

#[acc::offload]
pub fn trusted(x: &[f64], total: &mut f64) {
    #[acc::parallel_loop(unsafe(independent))]
    for i in 0..x.len() {
        *total += x[i];
    }
}

fn main() {}
