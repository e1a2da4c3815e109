// An index that comes from data needs an atomic, a reduction or the user's word.
#[acc::offload]
pub fn scatter(to: &mut [f64], from: &[f64], order: &[usize]) {
    #[acc::parallel_loop]
    for i in 0..from.len() {
        to[order[i]] = from[i];
    }
}

#[acc::offload]
pub fn histogram(bins: &mut [u32], x: &[f64], low: f64, width: f64) {
    #[acc::parallel_loop]
    for x in x {
        let bin = ((x - low) / width) as usize;
        bins[bin.min(bins.len() - 1)] += 1;
    }
}

#[acc::offload]
pub fn hashed(bins: &mut [u32], keys: &[usize], count: usize) {
    #[acc::parallel_loop]
    for &key in keys {
        bins[key % count] += 1;
    }
}

#[acc::offload]
pub fn gather_in_place(a: &mut [f64], parent: &[usize]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = a[parent[i]];
    }
}

#[acc::offload]
pub fn edges(degree: &mut [u32], edges: &[(usize, usize)]) {
    #[acc::parallel_loop]
    for &(from, _) in edges {
        degree[from] += 1;
    }
}

fn main() {}
