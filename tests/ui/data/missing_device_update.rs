#[acc::declare(create)]
static SCALE: acc::Global<f64> = acc::Global::new(1.0);

#[acc::routine]
fn scaled(x: f64) -> f64 {
    x * SCALE.get()
}

#[acc::offload]
fn shrink(a: &mut [f64]) {
    for step in 1..10 {
        #[acc::parallel_loop]
        for i in 0..a.len() {
            a[i] = scaled(a[i]);
        }
        SCALE.set(1.0 / step as f64);
    }
}

fn main() {}
