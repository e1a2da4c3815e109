// A closure from before the loop is made again in the kernel.
#[acc::offload]
pub fn changes(a: &mut [f64]) {
    let mut calls = 0.0;
    let mut next = || {
        calls += 1.0;
        calls
    };
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = next();
    }
}

#[acc::offload]
pub fn stale_capture(a: &mut [f64]) {
    let mut scale = 1.0;
    let scaled = move |x: f64| scale * x;
    scale = 2.0;
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = scaled(a[i]) + scale;
    }
}

#[acc::offload]
pub fn replaced(a: &mut [f64], negate: bool) {
    let mut law: fn(f64) -> f64 = |x| x;
    if negate {
        law = |x| -x;
    }
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = law(a[i]);
    }
}

fn main() {}
