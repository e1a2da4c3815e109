// Directives on functions and types.
#[acc::parallel_loop]
pub fn no_loop(a: &mut [f64]) {
    a.reverse();
}

#[acc::parallel_loop]
pub fn two_loops(a: &mut [f64]) {
    for i in 0..a.len() {
        a[i] = 0.0;
    }
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::kernels]
pub fn not_for_functions(a: &mut [f64]) {
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::routine]
pub struct Point;

#[acc::routine]
pub async fn later() {}

fn main() {}
