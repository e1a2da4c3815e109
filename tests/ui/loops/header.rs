// A parallel loop knows its iterations when it starts.
#[acc::offload]
pub fn filtered(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in (0..a.len()).filter(|i| i % 3 == 0) {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn shrinking(m: &mut [[f64; 8]; 8], mut width: usize) {
    #[acc::parallel_loop(collapse = 2, reduction(min: width))]
    for j in 0..8 {
        for i in 0..width {
            m[j][i] = 0.0;
            width = width.min(7);
        }
    }
}

fn main() {}
