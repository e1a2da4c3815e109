// A kernel calls only routines and the library.
fn helper(x: f64) -> f64 {
    x + 1.0
}

#[derive(Clone, Copy, acc::DeviceType)]
struct Scale(f64);

impl Scale {
    fn apply(self, x: f64) -> f64 {
        self.0 * x
    }
}

#[acc::offload]
pub fn function(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = helper(a[i]);
    }
}

#[acc::offload]
pub fn method(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = Scale(2.0).apply(a[i]);
    }
}

#[acc::offload]
pub fn passed(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        let magnitude = f64::abs;
        a[i] = magnitude(a[i]);
    }
}

fn main() {}
