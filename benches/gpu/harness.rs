//! Inputs, checksums, timing and output, as in `peers/WORKLOADS.md`.

use crate::workloads::tabulate;
use rayon::prelude::*;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

pub use crate::workloads::{hash, uniform as u, uniform_f32 as uf};

pub type Array<T> = acc::Managed<Vec<T>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Standard,
    /// The first eleven at sizes that are no powers of two.
    Odd,
    /// One call at small odd sizes, to check the answers on any device.
    Tiny,
}

/// What the command line asks for.
pub struct Options {
    pub scale: Scale,
    /// The lines to run, or none for all.
    pub lines: Vec<String>,
}

pub static OPTIONS: OnceLock<Options> = OnceLock::new();

static ROWS: Mutex<Vec<Row>> = Mutex::new(Vec::new());

/// A line of output. Its name is `workload`, `workload/label` or `workload/label:shape`.
#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub ms: f64,
    pub checksum: f64,
}

impl Row {
    pub fn workload(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn label(&self) -> &str {
        self.name.split(['/', ':']).nth(1).unwrap_or_default()
    }
}

pub fn scale() -> Scale {
    OPTIONS.wait().scale
}

pub fn size(real: usize, tiny: usize) -> usize {
    if scale() == Scale::Tiny { tiny } else { real }
}

pub fn wanted(line: &str) -> bool {
    let lines = &OPTIONS.wait().lines;
    lines.is_empty() || lines.iter().any(|it| it == line)
}

pub fn array<T: acc::DeviceType>(
    len: usize,
    element: impl Fn(usize) -> T + Send + Sync,
) -> Array<T> {
    acc::Managed::new(tabulate(len, element))
}

pub fn zeros<T: acc::DeviceType + Default>(len: usize) -> Array<T> {
    acc::Managed::new(vec![T::default(); len])
}

/// `A(values)`.
pub fn checksum<T: Copy + Into<f64> + Sync>(values: &[T]) -> f64 {
    let weighted = |(n, &value): (usize, &T)| value.into().abs() * u(0, n);
    values.par_iter().enumerate().map(weighted).sum()
}

/// The median time of 31 calls, or of those that fit half a second, after 3 calls and 100 ms.
pub fn median_ms(mut call: impl FnMut()) -> f64 {
    let mut timed = || {
        let start = Instant::now();
        call();
        acc::wait!();
        start.elapsed().as_secs_f64() * 1e3
    };
    let first = timed();
    if scale() == Scale::Tiny {
        return first;
    }
    let mut repeat = |least: usize, most: usize, millis: u64| {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < least
            || times.len() < most && start.elapsed() < Duration::from_millis(millis)
        {
            times.push(timed());
        }
        times
    };
    repeat(2, usize::MAX, 100);
    let mut times = repeat(5, 31, 500);
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn report(name: &str, ms: f64, checksum: f64) {
    println!("{name}\t{ms:.6}\t{checksum:.15e}");
    let name = name.to_owned();
    ROWS.lock().unwrap().push(Row { name, ms, checksum });
}

/// The lines that `run` reports.
pub fn rows_of(run: fn()) -> Vec<Row> {
    run();
    std::mem::take(&mut ROWS.lock().unwrap())
}
