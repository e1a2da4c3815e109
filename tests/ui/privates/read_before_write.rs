// `private` promises that no iteration needs the value from before the loop.
#[acc::offload]
pub fn other_element(a: &mut [f64], mut rates: [f64; 4]) {
    #[acc::parallel_loop(private(rates))]
    for i in 0..a.len() {
        rates[2] = a[i];
        a[i] *= rates[1] + rates[2];
    }
}

#[acc::offload]
pub fn partly_written(a: &mut [f64], mut rates: [f64; 4]) {
    #[acc::parallel_loop(private(rates))]
    for i in 0..a.len() {
        rates[2] = a[i];
        for q in 0..4 {
            a[i] *= rates[q];
        }
    }
}

#[acc::offload]
pub fn accumulator(a: &mut [f64], mut sum: f64) {
    #[acc::parallel_loop(private(sum))]
    for i in 0..a.len() {
        for k in 0..i {
            sum += k as f64;
        }
        a[i] = sum;
    }
}

#[acc::offload]
pub fn other_field(a: &mut [f64], mut pair: (f64, f64)) {
    #[acc::parallel_loop(private(pair))]
    for i in 0..a.len() {
        pair.0 = a[i];
        a[i] = pair.0 * pair.1;
    }
}

fn main() {}
