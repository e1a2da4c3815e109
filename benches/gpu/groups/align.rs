//! Needleman-Wunsch, a launch for each anti-diagonal.

use crate::gpu::harness::*;

#[acc::offload]
fn needleman_wunsch(h: &mut [i32], a: &[u8], b: &[u8]) {
    let n = a.len();
    let w = n + 1;
    #[acc::parallel_loop]
    for i in 1..w {
        h[i] = -(i as i32);
        h[i * w] = -(i as i32);
    }
    for diagonal in 2..=2 * n {
        let (first, last) = (diagonal.saturating_sub(n).max(1), n.min(diagonal - 1));
        #[acc::parallel_loop]
        for i in first..last + 1 {
            let j = diagonal - i;
            let pair = if a[i - 1] == b[j - 1] { 2 } else { -1 };
            h[i * w + j] = (h[(i - 1) * w + j - 1] + pair)
                .max(h[(i - 1) * w + j] - 1)
                .max(h[i * w + j - 1] - 1);
        }
    }
}

#[acc::offload]
pub fn run() {
    let n = size(2048, 32);
    let (a, b) = (
        array(n, |p| hash(1, p) as u8 % 4),
        array(n, |p| hash(2, p) as u8 % 4),
    );
    let mut h = zeros::<i32>((n + 1) * (n + 1));
    let ms = median_ms(|| needleman_wunsch(&mut h, &a, &b));
    report("align", ms, checksum(&h));
    let ms = median_ms(|| super::regions::needleman_wunsch(&mut h, &a, &b));
    report("align/region", ms, checksum(&h));
}
