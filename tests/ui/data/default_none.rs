#[acc::offload]
fn scale(from: &[f64], to: &mut [f64], gain: f64) {
    #[acc::parallel_loop(default(none), copyout(to))]
    for i in 0..to.len() {
        to[i] = gain * from[i];
    }
}

fn main() {}
