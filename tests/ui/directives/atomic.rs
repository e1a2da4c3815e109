// An atomic covers one access to one place.
#[acc::offload]
pub fn two_places(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        #[acc::atomic]
        {
            a[0] += i as f64;
            a[1] += 1.0;
        }
    }
}

#[acc::offload]
pub fn compare_and_assign(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop]
    for i in 0..x.len() {
        #[acc::atomic]
        if x[i] > peak {
            peak = x[i];
            at = i;
        }
    }
    at
}

fn main() {}
