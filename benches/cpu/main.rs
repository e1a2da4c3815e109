//! The `multicore` device against hand-tuned rayon and C with OpenMP.
//!
//! `cargo bench --bench cpu [NAME...]` runs the named workloads, `small`, `medium`, `scaling`,
//!, or all.

mod openmp;
mod tuned;
#[path = "../workloads/mod.rs"]
mod workloads;

use openmp::OpenMp;
use std::hint::black_box;
use workloads::{checksum, kernels, median_ms, relax, tabulate, uniform, uniform_f32};

const LEN: usize = 1 << 27;

#[derive(Clone, Copy)]
struct Measurement {
    ms: f64,
    checksum: f64,
}

/// Measures acc and rayon, in that order, on the same memory.
type Workload = fn() -> [Measurement; 2];

const WORKLOADS: [(&str, Workload); 5] = [
    ("triad", triad),
    ("dot", dot),
    ("maxloc", maxloc),
    ("jacobi", jacobi),
    ("relax", relax),
];

fn stream(len: usize, number: u32) -> Vec<f64> {
    tabulate(len, |n| uniform(number, n))
}

/// Times a call whose result is its checksum.
fn measure(mut call: impl FnMut() -> f64) -> Measurement {
    Measurement {
        checksum: call(),
        ms: median_ms(|| _ = black_box(call())),
    }
}

fn triad() -> [Measurement; 2] {
    let (mut a, b, c) = (stream(LEN, 0), stream(LEN, 1), stream(LEN, 2));
    [kernels::triad, tuned::triad].map(|triad| {
        a.fill(0.0);
        let ms = median_ms(|| triad(&mut a, &b, &c));
        let checksum = checksum(&a);
        Measurement { ms, checksum }
    })
}

fn dot() -> [Measurement; 2] {
    let (a, b) = (stream(LEN, 1), stream(LEN, 2));
    [kernels::dot, tuned::dot].map(|dot| measure(|| dot(&a, &b)))
}

fn maxloc() -> [Measurement; 2] {
    let side: usize = black_box(512);
    let q = tabulate(side.pow(3), |n| uniform_f32(1, n));
    [kernels::maxloc, tuned::maxloc].map(|maxloc| {
        measure(|| {
            let (peak, [i, j, k]) = maxloc(&q, side);
            ((i * side + j) * side + k) as f64 + f64::from(peak)
        })
    })
}

fn jacobi() -> [Measurement; 2] {
    let side = black_box(8192);
    let a = stream(side * side, 1);
    [kernels::jacobi, tuned::jacobi].map(|jacobi| {
        let mut b = stream(side * side, 2);
        let mut measured = measure(|| jacobi(&a, &mut b, side));
        measured.checksum *= checksum(&b);
        measured
    })
}

fn relax() -> [Measurement; 2] {
    let fields = relax::Fields::new(black_box(192));
    [relax::relax, tuned::relax].map(|relax| {
        let mut f = relax::moments(fields.side);
        relax(&mut f, &fields, relax::RATES);
        let checksum = checksum(f.as_flattened());
        let ms = median_ms(|| relax(&mut f, &fields, black_box(relax::RATES)));
        Measurement { ms, checksum }
    })
}

fn compare(workloads: &[(&str, Workload)]) {
    let peer = OpenMp::find();
    println!("workload\tacc ms\trayon ms\tOpenMP ms\tacc/rayon\tacc/OpenMP\tchecksum");
    let mut product = 1.0;
    for &(name, workload) in workloads {
        let [acc, rayon] = workload();
        let openmp = peer.as_ref().map(|peer| peer.measure(name));
        for other in [rayon].iter().chain(&openmp) {
            let (ours, theirs) = (acc.checksum, other.checksum);
            assert!(
                (ours / theirs - 1.0).abs() < 1e-9,
                "{name}: {ours} and {theirs}"
            );
        }
        let [acc_ms, rayon_ms, openmp_ms] = [acc.ms, rayon.ms, openmp.map_or(f64::NAN, |it| it.ms)];
        print!("{name}\t{acc_ms:.2}\t{rayon_ms:.2}\t{openmp_ms:.2}\t");
        let ratios = (acc_ms / rayon_ms, acc_ms / openmp_ms);
        println!("{:.2}\t{:.2}\t{:.11e}", ratios.0, ratios.1, acc.checksum);
        product *= ratios.0;
    }
    let mean = product.powf(1.0 / workloads.len() as f64);
    println!("geometric mean of acc/rayon: {mean:.2}");
}

/// What a directive adds to a loop of 1,024 elements.
fn small() {
    fn microseconds(mut call: impl FnMut()) -> f64 {
        median_ms(|| (0..1000).for_each(|_| call()))
    }
    let (mut a, b, c) = (stream(1024, 0), stream(1024, 1), stream(1024, 2));
    let [acc, plain] = [kernels::triad, tuned::plain_triad]
        .map(|triad| microseconds(|| triad(black_box(&mut a), &b, &c)));
    println!("triad of 1,024: {acc:.2} µs, plain loop {plain:.2} µs");
    let [acc, plain] = [kernels::dot, tuned::plain_dot]
        .map(|dot| microseconds(|| _ = black_box(dot(black_box(&b), &c))));
    println!("dot of 1,024: {acc:.2} µs, plain loop {plain:.2} µs");
}

/// Loops that fit the caches, where waking the threads is much of the time.
fn medium() {
    for len in [1 << 14, 1 << 16, 1 << 18, 1 << 20] {
        let (mut a, b, c) = (stream(len, 0), stream(len, 1), stream(len, 2));
        let [acc, rayon, plain] = [kernels::triad, tuned::triad, tuned::plain_triad]
            .map(|triad| 100.0 * median_ms(|| (0..10).for_each(|_| triad(&mut a, &b, &c))));
        println!("triad of {len}: {acc:.1} µs, rayon {rayon:.1} µs, plain loop {plain:.1} µs");
    }
}

/// How the time grows with ten times the data, and what memory the launches add.
fn scaling() {
    let long = 2 * LEN;
    let (mut a, b, c) = (stream(long, 0), stream(long, 1), stream(long, 2));
    let before = resident_kib();
    // The short calls take turns over the arrays, or a large cache would hold their data.
    let [short_ms, long_ms] = [long / 10, long].map(|len| {
        let mut starts = (0..=long - len).step_by(len).cycle();
        median_ms(|| {
            let start = starts.next().unwrap_or_default();
            kernels::triad(&mut a[start..][..len], &b[start..], &c[start..]);
            black_box(kernels::dot(&b[start..][..len], &c[start..]));
        })
    });
    let ratio = long_ms / short_ms;
    println!(
        "triad and dot of ten times the data: {long_ms:.2} ms / {short_ms:.2} ms = {ratio:.2}"
    );
    if let Some((before, after)) = before.zip(resident_kib()) {
        println!("resident memory grew by {} KiB", after - before);
    }
}

fn resident_kib() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|it| it.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}

fn main() {
    acc::set_device_type(acc::DeviceKind::Multicore).expect("the CPU is always there");
    println!("{} threads", acc::num_cores());
    let names: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| it != "--bench")
        .collect();
    let wanted = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let workloads: Vec<_> = WORKLOADS.into_iter().filter(|it| wanted(it.0)).collect();
    if !workloads.is_empty() {
        compare(&workloads);
    }
    if wanted("small") {
        small();
    }
    if wanted("medium") {
        medium();
    }
    if wanted("scaling") {
        scaling();
    }
}
