//! One step of k-means.

use crate::gpu::harness::*;

#[acc::offload]
fn step(
    label: &mut [u32],
    sums: &mut [f32],
    counts: &mut [u32],
    points: &[f32],
    centres: &[f32],
    dims: usize,
) {
    let k = counts.len();
    #[acc::parallel_loop]
    for c in 0..k {
        counts[c] = 0;
        for d in 0..dims {
            sums[c * dims + d] = 0.0;
        }
    }
    #[acc::parallel_loop(fma, reduction(+: sums, counts))]
    for p in 0..label.len() {
        let (mut least, mut best) = (f32::INFINITY, 0);
        for c in 0..k {
            let mut distance = 0.0;
            for d in 0..dims {
                let gap = points[p * dims + d] - centres[c * dims + d];
                distance += gap * gap;
            }
            if distance < least {
                least = distance;
                best = c;
            }
        }
        label[p] = best as u32;
        counts[best] += 1;
        for d in 0..dims {
            sums[best * dims + d] += points[p * dims + d];
        }
    }
}

/// The same with the number of dimensions in the type.
#[acc::offload]
fn step_typed(
    label: &mut [u32],
    sums: &mut [f32],
    counts: &mut [u32],
    points: &[[f32; 16]],
    centres: &[[f32; 16]],
) {
    let k = counts.len();
    #[acc::parallel_loop]
    for c in 0..k {
        counts[c] = 0;
        for d in 0..16 {
            sums[c * 16 + d] = 0.0;
        }
    }
    #[acc::parallel_loop(fma, reduction(+: sums, counts))]
    for p in 0..label.len() {
        let point = points[p];
        let (mut least, mut best) = (f32::INFINITY, 0);
        for c in 0..k {
            let mut distance = 0.0;
            for d in 0..16 {
                let gap = point[d] - centres[c][d];
                distance += gap * gap;
            }
            if distance < least {
                least = distance;
                best = c;
            }
        }
        label[p] = best as u32;
        counts[best] += 1;
        for d in 0..16 {
            sums[best * 16 + d] += point[d];
        }
    }
}

#[acc::offload]
pub fn run() {
    let (n, k, dims) = (size(1 << 22, 2051), 64, 16);
    let value = |stream, p| (hash(stream, p) % 16) as f32;
    let (mut label, mut sums, mut counts) =
        (zeros::<u32>(n), zeros::<f32>(k * dims), zeros::<u32>(k));
    if wanted("kmeans") {
        let (points, centres) = (
            array(n * dims, |p| value(1, p)),
            array(k * dims, |p| value(2, p)),
        );
        let ms = median_ms(|| step(&mut label, &mut sums, &mut counts, &points, &centres, dims));
        report(
            "kmeans",
            ms,
            checksum(&label) + checksum(&sums) + checksum(&counts),
        );
    }
    if wanted("kmeans/typed") {
        let points: Array<[f32; 16]> = array(n, |p| std::array::from_fn(|d| value(1, p * 16 + d)));
        let centres: Array<[f32; 16]> = array(k, |p| std::array::from_fn(|d| value(2, p * 16 + d)));
        let ms = median_ms(|| step_typed(&mut label, &mut sums, &mut counts, &points, &centres));
        report(
            "kmeans/typed",
            ms,
            checksum(&label) + checksum(&sums) + checksum(&counts),
        );
    }
}
