//! The same kinds of nest as the other groups', in other guises and at sizes that are not round.

use crate::gpu::harness::*;

/// The squared distance from each of `a`'s points to each of `b`'s.
#[acc::parallel_loop(collapse(2), fma)]
fn distances(out: &mut [f32], a: &[f32], b: &[f32], dims: usize) {
    let (m, n) = (a.len() / dims, b.len() / dims);
    for i in 0..m {
        for j in 0..n {
            let pairs = a[i * dims..][..dims].iter().zip(&b[j * dims..][..dims]);
            out[i * n + j] = pairs.fold(0.0, |sum, (x, y)| sum + (x - y) * (x - y));
        }
    }
}

/// Images from channel by channel to pixel by pixel.
#[acc::parallel_loop]
fn permute(out: &mut [f32], images: &[f32], channels: usize, pixels: usize) {
    for (p, value) in out.iter_mut().enumerate() {
        let (image, pixel, channel) =
            (p / (pixels * channels), p / channels % pixels, p % channels);
        *value = images[(image * channels + channel) * pixels + pixel];
    }
}

#[acc::parallel_loop(collapse(3), fma)]
fn periodic(next: &mut [f64], now: &[f64], n: usize) {
    for z in 0..n {
        for y in 0..n {
            for x in 0..n {
                let at = |z: usize, y: usize, x: usize| now[(z % n * n + y % n) * n + x % n];
                let around = at(z, y, x + 1)
                    + at(z, y, x + n - 1)
                    + at(z, y + 1, x)
                    + at(z, y + n - 1, x)
                    + at(z + 1, y, x)
                    + at(z + n - 1, y, x);
                next[(z * n + y) * n + x] = 0.4 * at(z, y, x) + 0.1 * around;
            }
        }
    }
}

#[acc::parallel_loop(fma)]
fn fir(out: &mut [f32], signal: &[f32], taps: &[f32]) {
    for (i, y) in out.iter_mut().enumerate() {
        let mut sum = 0.0;
        for (k, tap) in taps.iter().enumerate() {
            sum += tap * signal[i + k];
        }
        *y = sum;
    }
}

#[acc::parallel_loop(fma)]
fn variances(out: &mut [f64], table: &[f32]) {
    let (columns, rows) = (out.len(), table.len() / out.len());
    for j in 0..columns {
        let (mut sum, mut squares) = (0.0, 0.0);
        #[acc::for_loop(reduction(+: sum, squares))]
        for i in 0..rows {
            let x = f64::from(table[i * columns + j]);
            sum += x;
            squares += x * x;
        }
        let mean = sum / rows as f64;
        out[j] = squares / rows as f64 - mean * mean;
    }
}

/// An exponential moving average along each row.
#[acc::parallel_loop(fma)]
fn smooth_rows(out: &mut [f32], x: &[f32], n: usize) {
    for (to, from) in out.chunks_exact_mut(n).zip(x.chunks_exact(n)) {
        let mut average = from[0];
        for t in 0..n {
            average += 0.125 * (from[t] - average);
            to[t] = average;
        }
    }
}

#[acc::offload]
fn many_bins(bins: &mut [u32], keys: &[u32]) {
    #[acc::parallel_loop]
    for bin in bins.iter_mut() {
        *bin = 0;
    }
    #[acc::parallel_loop]
    for &key in keys {
        #[acc::atomic]
        bins[key as usize] += 1;
    }
}

/// A step of PageRank, on a graph in which a few pages have a great many links.
#[acc::parallel_loop(fma)]
fn ranks(next: &mut [f64], start: &[u32], source: &[u32], share: &[f64]) {
    for page in 0..next.len() {
        let mut sum = 0.0;
        #[acc::for_loop(reduction(+: sum))]
        for link in start[page] as usize..start[page + 1] as usize {
            sum += share[source[link] as usize];
        }
        next[page] = 0.15 + 0.85 * sum;
    }
}

#[acc::offload]
pub fn run() {
    if wanted("distances") {
        let (m, n, dims) = (size(6100, 70), size(5300, 133), size(200, 37));
        let (a, b, mut out) = (
            array(m * dims, |p| uf(1, p)),
            array(n * dims, |p| uf(2, p)),
            zeros::<f32>(m * n),
        );
        let ms = median_ms(|| distances(&mut out, &a, &b, dims));
        report("distances", ms, checksum(&out));
    }
    if wanted("permute") {
        let (count, channels, pixels) = (size(30, 3), size(90, 19), size(223 * 223, 77));
        let len = count * channels * pixels;
        let (images, mut out) = (array(len, |p| uf(1, p)), zeros::<f32>(len));
        let ms = median_ms(|| permute(&mut out, &images, channels, pixels));
        report("permute", ms, checksum(&out));
    }
    if wanted("periodic") {
        let n = size(410, 22);
        let (now, mut next) = (array(n * n * n, |p| u(1, p)), zeros::<f64>(n * n * n));
        let ms = median_ms(|| periodic(&mut next, &now, n));
        report("periodic", ms, checksum(&next));
    }
    if wanted("fir") {
        let (n, count) = (size(50_000_003, 5003), 101);
        let (signal, taps) = (
            array(n + count - 1, |p| uf(1, p)),
            array(count, |p| uf(2, p) - 0.5),
        );
        let mut out = zeros::<f32>(n);
        let ms = median_ms(|| fir(&mut out, &signal, &taps));
        report("fir", ms, checksum(&out));
    }
    if wanted("variances") {
        let (rows, columns) = (size(150_001, 1501), size(1001, 37));
        let (table, mut out) = (array(rows * columns, |p| uf(1, p)), zeros::<f64>(columns));
        let ms = median_ms(|| variances(&mut out, &table));
        report("variances", ms, checksum(&out));
    }
    if wanted("smooth_rows") {
        let (rows, n) = (size(100_003, 131), size(1001, 77));
        let (x, mut out) = (array(rows * n, |p| uf(1, p)), zeros::<f32>(rows * n));
        let ms = median_ms(|| smooth_rows(&mut out, &x, n));
        report("smooth_rows", ms, checksum(&out));
    }
    if wanted("many_bins") {
        let (n, count) = (size(150_000_001, 60_001), size(40_000, 5000));
        let (keys, mut bins) = (array(n, |p| hash(1, p) % count as u32), zeros::<u32>(count));
        let ms = median_ms(|| many_bins(&mut bins, &keys));
        report("many_bins", ms, checksum(&bins));
    }
    if wanted("ranks") {
        let (pages, most) = (size(3_000_017, 1201), size(200_000, 3000));
        let mut start = vec![0];
        for page in 0..pages {
            start.push(start[page] + (3.0 / u(1, page)).min(most as f64) as u32);
        }
        let source = array(start[pages] as usize, |p| {
            (p as u32 / 32 + hash(2, p) % 4096) % pages as u32
        });
        let (start, share, mut next) = (
            acc::Managed::new(start),
            array(pages, |p| u(3, p)),
            zeros::<f64>(pages),
        );
        let ms = median_ms(|| ranks(&mut next, &start, &source, &share));
        report("ranks", ms, checksum(&next));
    }
}
