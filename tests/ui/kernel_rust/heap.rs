// Kernels have no heap.
#[acc::offload]
pub fn boxes(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = *Box::new(1.0);
    }
}

#[acc::offload]
pub fn strings(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = (c"one", 1.0).1;
    }
}

#[acc::offload]
pub fn varying_length(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        let t = vec![1.0; i + 1];
        a[i] = t[i];
    }
}

fn main() {}
