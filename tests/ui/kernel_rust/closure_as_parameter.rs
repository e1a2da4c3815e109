#[acc::parallel_loop]
fn apply(a: &mut [f64], law: impl Fn(f64) -> f64) {
    for i in 0..a.len() {
        a[i] = law(a[i]);
    }
}

fn main() {}
