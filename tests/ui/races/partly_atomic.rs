// An atomic protects nothing from a plain access.
#[acc::offload]
pub fn compared(x: &[f64], mut peak: f64) -> f64 {
    #[acc::parallel_loop]
    for i in 0..x.len() {
        if x[i] > peak {
            #[acc::atomic]
            peak = x[i];
        }
    }
    peak
}

#[acc::offload]
pub fn counted(ids: &mut [u32], mut next: u32) {
    #[acc::parallel_loop]
    for id in ids {
        #[acc::atomic]
        next += 1;
        *id = next;
    }
}

#[acc::offload]
pub fn element(bins: &mut [u32], seen: &mut [u32]) {
    #[acc::parallel_loop]
    for i in 0..seen.len() {
        #[acc::atomic]
        bins[i % 8] += 1;
        seen[i] = bins[i % 8];
    }
}

fn main() {}
