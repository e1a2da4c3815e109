// Without `#[acc::offload]`, rustc itself refuses a directive on a statement.
pub fn clear(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

fn main() {}
