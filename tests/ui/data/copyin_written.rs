#[acc::offload]
fn double(a: &mut [f64]) {
    #[acc::parallel_loop(copyin(a))]
    for i in 0..a.len() {
        a[i] *= 2.0;
    }
}

fn main() {}
