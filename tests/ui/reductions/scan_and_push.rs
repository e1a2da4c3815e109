// A running value may be read, but may not decide what is added to it.

#[acc::offload]
pub fn running(x: &[u32], ends: &mut [u32], kept: &mut Vec<usize>) {
    let mut total = 0;
    #[acc::parallel_loop]
    for i in 0..x.len() {
        total += x[i];
        ends[i] = total;
    }
    #[acc::parallel_loop(scan(+: total))]
    for i in 0..x.len() {
        total += total % 7 + x[i];
    }
    #[acc::parallel_loop]
    for _ in 0..x.len() {
        kept.push(kept.len());
    }
}

fn main() {}
