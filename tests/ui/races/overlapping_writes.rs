// Two iterations write one element.
#[acc::offload]
pub fn halved(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        a[i / 2] = 1.0;
    }
}

#[acc::offload]
pub fn folded(a: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        a[i % 16] += 1.0;
    }
}

#[acc::offload]
pub fn both_ends(a: &mut [f64], flux: &[f64]) {
    #[acc::parallel_loop]
    for i in 0..flux.len() {
        a[i] -= flux[i];
        a[i + 1] += flux[i];
    }
}

#[acc::offload]
pub fn by_branch(a: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop]
    for i in 0..x.len() {
        let to = if x[i] < 0.0 { i } else { i + 1 };
        a[to] = x[i];
    }
}

#[acc::offload]
pub fn product(a: &mut [f64]) {
    #[acc::parallel_loop(collapse = 2)]
    for j in 1..50 {
        for i in 1..50 {
            a[i * j] = 1.0;
        }
    }
}

#[acc::offload]
pub fn pair_forces(f: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop]
    for i in 0..x.len() {
        for j in i + 1..x.len() {
            f[i] += x[j] - x[i];
            f[j] -= x[j] - x[i];
        }
    }
}

fn main() {}
