// A misspelt name gets a suggestion.
#[acc::offload]
pub fn directive(a: &mut [f64]) {
    #[acc::paralel_loop]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn loop_keyword(a: &mut [f64]) {
    #[acc::parallel]
    {
        #[acc::cache]
        for i in 0..a.len() {
            a[i] = 0.0;
        }
    }
}

#[acc::offload]
pub fn clause(a: &mut [f64]) {
    #[acc::parallel_loop(colapse = 2)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn foreign_clause(a: &mut [f64]) {
    #[acc::parallel_loop(nowait)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn operator(a: &mut [f64], total: &mut f64) {
    *total = 0.0;
    #[acc::parallel_loop(reduction(sum: total))]
    for i in 0..a.len() {
        *total += a[i];
    }
}

fn main() {}
