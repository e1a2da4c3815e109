#[acc::parallel_loop]
fn apply(a: &mut [f64], mut law: impl FnMut(f64) -> f64) {
    for i in 0..a.len() {
        a[i] = law(a[i]);
    }
}

fn main() {}
