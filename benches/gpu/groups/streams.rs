//! The first eleven workloads, and the speed of transfers.

use super::stream_kernels as kernels;
use crate::gpu::harness::{Array, Scale, array, median_ms, report, scale, size, wanted};
use crate::workloads::{self, checksum, hash, relax, tabulate, uniform, uniform_f32};
use acc::Managed;
use std::time::Instant;

pub struct Sizes {
    /// Of `triad` and `dot`.
    pub stream: usize,
    pub maxloc: usize,
    pub jacobi: usize,
    /// `Nt` and `Ns`.
    pub afc_wide: [usize; 2],
    pub afc_narrow: [usize; 2],
    pub scratch: usize,
    pub relax: usize,
    pub histogram: usize,
    pub spmv: usize,
    pub launch: usize,
}

impl Sizes {
    const STANDARD: Self = Self {
        stream: 1 << 27,
        maxloc: 512,
        jacobi: 8192,
        afc_wide: [16384, 16384],
        afc_narrow: [64, 1 << 22],
        scratch: 1 << 22,
        relax: 192,
        histogram: 1 << 28,
        spmv: 1 << 22,
        launch: 1024,
    };

    /// No powers of two, but multiples of whatever the CUDA peer needs.
    pub const ODD: Self = Self {
        stream: 123_456_790,
        maxloc: 502,
        jacobi: 7 * 1024,
        afc_wide: [11_004, 3 * 8192],
        afc_narrow: [60, 547 * 8192],
        scratch: 4001 * 1024,
        relax: 200,
        histogram: 250_000_016,
        spmv: 15_627 * 256,
        launch: 1002,
    };

    const TINY: Self = Self {
        stream: 20_003,
        maxloc: 27,
        jacobi: 131,
        afc_wide: [203, 301],
        afc_narrow: [17, 9001],
        scratch: 2051,
        relax: 11,
        histogram: 50_021,
        spmv: 1301,
        launch: 101,
    };
}

/// Gives the median time in milliseconds, and the checksum.
type Workload = fn(&Sizes) -> (f64, f64);

/// The third column of a `copy_` line is GB/s. `first_launch` is timed once, and must come first.
const WORKLOADS: [(&str, Workload); 14] = [
    ("first_launch", |_| first_launch()),
    ("triad", |it| triad(it.stream, 1)),
    ("dot", |it| dot(it.stream)),
    ("maxloc", |it| maxloc(it.maxloc)),
    ("jacobi", |it| jacobi(it.jacobi)),
    ("afc_wide", |it| afc(it.afc_wide)),
    ("afc_narrow", |it| afc(it.afc_narrow)),
    ("scratch", |it| scratch(it.scratch)),
    ("relax", |it| relax(it.relax)),
    ("histogram", |it| histogram(it.histogram)),
    ("spmv", |it| spmv(it.spmv)),
    ("launch", |it| triad(it.launch, size(10_000, 10) as u32)),
    ("copy_up", |_| copy(upload)),
    ("copy_down", |_| copy(download)),
];

pub fn run() {
    let sizes = match scale() {
        Scale::Standard => Sizes::STANDARD,
        Scale::Odd => Sizes::ODD,
        Scale::Tiny => Sizes::TINY,
    };
    for (name, run) in WORKLOADS.into_iter().filter(|it| wanted(it.0)) {
        let (ms, checksum) = run(&sizes);
        report(name, ms, checksum);
    }
}

fn stream(number: u32, len: usize) -> Array<f64> {
    array(len, |n| uniform(number, n))
}

/// Everything after the context is made: the kernel's translation, its code and the transfers.
fn first_launch() -> (f64, f64) {
    let (mut a, b) = ([f64::NAN; 1024], [1.0; 1024]);
    let start = Instant::now();
    workloads::kernels::triad(&mut a, &b, &b);
    (start.elapsed().as_secs_f64() * 1e3, checksum(&a))
}

fn triad(len: usize, launches: u32) -> (f64, f64) {
    #[acc::offload]
    fn call(a: &mut Array<f64>, b: &Array<f64>, c: &Array<f64>, launches: u32) {
        for _ in 0..launches {
            workloads::kernels::triad(a, b, c);
        }
        acc::wait!();
    }
    let (mut a, b, c) = (array(len, |_| f64::NAN), stream(1, len), stream(2, len));
    let ms = median_ms(|| call(&mut a, &b, &c, launches));
    (ms / f64::from(launches), checksum(&a))
}

fn dot(len: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(a: &Array<f64>, b: &Array<f64>) -> f64 {
        workloads::kernels::dot(a, b)
    }
    let (a, b, mut sum) = (stream(1, len), stream(2, len), f64::NAN);
    (median_ms(|| sum = call(&a, &b)), sum)
}

fn maxloc(side: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(q: &Array<f32>, side: usize) -> f64 {
        let (peak, [i, j, k]) = workloads::kernels::maxloc(q, side);
        ((i * side + j) * side + k) as f64 + f64::from(peak)
    }
    let (q, mut found) = (array(side.pow(3), |n| uniform_f32(1, n)), f64::NAN);
    (median_ms(|| found = call(&q, side)), found)
}

fn jacobi(side: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(a: &Array<f64>, b: &mut Array<f64>, side: usize) -> f64 {
        workloads::kernels::jacobi(a, b, side)
    }
    let (a, mut b, mut error) = (stream(1, side * side), stream(2, side * side), f64::NAN);
    let ms = median_ms(|| error = call(&a, &mut b, side));
    (ms, error * checksum(&b))
}

fn afc([times, samples]: [usize; 2]) -> (f64, f64) {
    #[acc::offload]
    fn call(
        d1: &mut Array<f64>,
        d2: &mut Array<f64>,
        afr: &Array<f64>,
        afl: &Array<f64>,
        x: &Array<f64>,
        g: &Array<f64>,
    ) {
        kernels::afc(d1, d2, afr, afl, x, g);
        acc::wait!();
    }
    let (mut d1, mut d2) = (array(times, |_| f64::NAN), array(times, |_| f64::NAN));
    let (afr, afl) = (stream(1, samples), stream(2, samples));
    let x = array(samples, |n| 8.0 * uniform(3, n));
    let g = array(times, |n| 8.0 * uniform(4, n));
    let ms = median_ms(|| call(&mut d1, &mut d2, &afr, &afl, &x, &g));
    (ms, checksum(&[&d1[..], &d2[..]].concat()))
}

fn scratch(len: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(out: &mut Array<f32>, x: &Array<f32>, y: &Array<f32>, t: &[[f32; 5]; 64]) {
        kernels::scratch(out, x, y, t);
        acc::wait!();
    }
    let mut out = array(len, |_| f32::NAN);
    let [x, y] = [1, 2].map(|number| array(len, |n| uniform_f32(number, n)));
    let t = std::array::from_fn(|j| std::array::from_fn(|m| uniform_f32(3, j * 5 + m)));
    (median_ms(|| call(&mut out, &x, &y, &t)), checksum(&out))
}

fn relax(side: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(f: &mut Array<[f64; relax::Q]>, fields: &relax::Fields) {
        relax::relax(f, fields, relax::RATES);
        acc::wait!();
    }
    let (mut f, fields) = (Managed::new(relax::moments(side)), relax::Fields::new(side));
    call(&mut f, &fields);
    let after_one_call = checksum(f.as_flattened());
    (median_ms(|| call(&mut f, &fields)), after_one_call)
}

fn histogram(len: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(bins: &mut Array<u32>, v: &Array<u8>) {
        kernels::histogram(bins, v);
        acc::wait!();
    }
    let v = array(len, |n| {
        255 - (u64::from(hash(1, n) >> 16).pow(3) >> 40) as u8
    });
    let mut bins = array(256, |_| u32::MAX);
    (median_ms(|| call(&mut bins, &v)), checksum(&bins))
}

fn spmv(rows: usize) -> (f64, f64) {
    #[acc::offload]
    fn call(
        y: &mut Array<f64>,
        start: &Array<u32>,
        column: &Array<u32>,
        value: &Array<f64>,
        x: &Array<f64>,
    ) {
        kernels::spmv(y, start, column, value, x);
        acc::wait!();
    }
    let (mut start, mut column) = (vec![0], Vec::new());
    for r in 0..rows {
        let len = 4 + hash(1, r) as usize % 57;
        for t in 0..len {
            let jitter = hash(2, column.len()) as usize % 16;
            column.push(((r + rows + 16 * t - 16 * (len / 2) + jitter) % rows) as u32);
        }
        start.push(column.len() as u32);
    }
    let (value, x) = (stream(3, column.len()), stream(4, rows));
    let (start, column) = (Managed::new(start), Managed::new(column));
    let mut y = array(rows, |_| f64::NAN);
    (
        median_ms(|| call(&mut y, &start, &column, &value, &x)),
        checksum(&y),
    )
}

/// Moves a plain `Vec` of 1 GiB.
fn copy(direction: fn(&mut [f64])) -> (f64, f64) {
    let mut data = tabulate(size(1 << 27, 1000), |n| uniform(1, n));
    let ms = median_ms(|| direction(&mut data));
    (ms, size_of_val(&data[..]) as f64 / ms / 1e6)
}

/// The kernel takes about a hundredth of the time.
fn upload(data: &mut [f64]) {
    std::hint::black_box(total(data));
}

#[acc::parallel_loop(reduction(+: sum))]
fn total(data: &[f64]) -> f64 {
    let mut sum = 0.0;
    for x in data {
        sum += x;
    }
    sum
}

/// An array that is wholly overwritten is not uploaded first.
#[acc::parallel_loop]
fn download(data: &mut [f64]) {
    for x in data.iter_mut() {
        *x = 1.0;
    }
}
