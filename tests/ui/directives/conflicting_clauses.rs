// Clauses that repeat or contradict each other, or belong elsewhere.
#[acc::offload]
pub fn repeated(a: &mut [f64]) {
    #[acc::parallel_loop(gang, gang)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn two_modes(a: &mut [f64]) {
    #[acc::parallel_loop(seq, independent)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn two_roles(a: &mut [f64], t: f64) {
    #[acc::parallel_loop(private(t), reduction(+: t))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn wrong_directive(a: &mut [f64]) {
    #[acc::data(collapse = 2)]
    {
        a[0] = 0.0;
    }
}

#[acc::offload]
pub fn inner_variable(a: &mut [f64]) {
    #[acc::parallel_loop(private(t))]
    for i in 0..a.len() {
        let t = a[i];
        a[i] = t * t;
    }
}

#[acc::offload]
pub fn too_deep(a: &mut [f64]) {
    #[acc::parallel_loop(collapse = 2)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

fn main() {}
