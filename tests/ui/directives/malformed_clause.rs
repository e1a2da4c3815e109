// A clause that is spelt right, but written wrongly.
#[acc::offload]
pub fn no_parentheses(a: &mut [f64]) {
    #[acc::parallel_loop = "gang"]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn no_name(a: &mut [f64]) {
    #[acc::parallel_loop(2)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn no_comma(a: &mut [f64]) {
    #[acc::parallel_loop(gang vector)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn zero(a: &mut [f64]) {
    #[acc::parallel_loop(collapse = 0)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn sized_level(a: &mut [f64]) {
    #[acc::parallel_loop(vector(128))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn no_operator(a: &mut [f64], total: &mut f64) {
    *total = 0.0;
    #[acc::parallel_loop(reduction(total))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn element(a: &mut [f64]) {
    #[acc::parallel_loop(copy(a[0]))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn expression(a: &mut [f64]) {
    #[acc::parallel_loop(copyin(a.len()))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

fn main() {}
