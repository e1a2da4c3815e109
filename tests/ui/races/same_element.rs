// The index ignores the parallel loop.
#[acc::declare(create)]
static LAST: acc::Global<usize> = acc::Global::new(0);

#[acc::offload]
pub fn sum_over_sources(d: &mut [f64], x: &[f64], g: &[f64]) {
    #[acc::parallel_loop]
    for j in 0..x.len() {
        for i in 0..g.len() {
            d[i] += (x[j] * g[i]).cos();
        }
    }
}

#[acc::offload]
pub fn inner_product(c: &mut [f64], x: &[f64], n: usize) {
    #[acc::parallel_loop(collapse = 2)]
    for i in 0..n {
        for k in 0..n {
            c[i] = c[i] + x[i * n + k];
        }
    }
}

#[acc::offload]
pub fn one_cell(total: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop]
    for i in 0..x.len() {
        total[0] += x[i];
    }
}

#[acc::offload]
pub fn patched_table(f: &mut [f64], mut rates: [f64; 4]) {
    #[acc::parallel_loop]
    for i in 0..f.len() {
        rates[2] = f[i];
        f[i] = rates[1] * rates[2];
    }
}

#[acc::offload]
pub fn global(n: usize) {
    #[acc::parallel_loop]
    for i in 0..n {
        LAST.set(i);
    }
}

fn main() {}
