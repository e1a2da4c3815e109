//! Running totals, and what they place.

use crate::gpu::harness::*;

#[acc::offload]
fn scan(out: &mut [u32], x: &[u32]) {
    let mut sum = 0;
    #[acc::parallel_loop(scan(+: sum))]
    for i in 0..x.len() {
        out[i] = sum;
        sum += x[i];
    }
}

#[acc::offload]
fn compact(out: &mut [u32], x: &[u32]) -> usize {
    let mut next = 0;
    #[acc::parallel_loop(scan(+: next))]
    for &value in x {
        if value < 8 {
            out[next] = value;
            next += 1;
        }
    }
    next
}

#[acc::offload]
fn compact_any_order(out: &mut [u32], x: &[u32]) -> usize {
    let mut next = 0;
    #[acc::parallel_loop]
    for &value in x {
        if value < 8 {
            let slot: usize;
            #[acc::atomic]
            {
                slot = next;
                next += 1;
            }
            #[acc::atomic]
            out[slot] = value;
        }
    }
    next
}

#[acc::offload]
pub fn run() {
    let n = size(1 << 27, 16_411);
    let (x, mut out, mut kept) = (array(n, |p| hash(1, p) % 16), zeros::<u32>(n), 0);
    if wanted("scan") {
        let ms = median_ms(|| scan(&mut out, &x));
        report("scan", ms, checksum(&out));
    }
    if wanted("compact") {
        let ms = median_ms(|| kept = compact(&mut out, &x));
        report("compact", ms, checksum(&out[..kept]));
    }
    if wanted("compact_any_order") {
        let ms = median_ms(|| kept = compact_any_order(&mut out, &x));
        let sum = out[..kept].iter().map(|&value| f64::from(value + 1)).sum();
        report("compact_any_order", ms, sum);
    }
}
