//! Runs the routines of a generated program on the device and on the host, and compares.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

/// How many inputs each routine gets.
const CASES: usize = 48;
/// How many of a routine's panics are compared. Each takes a launch.
const PANICS: usize = 3;
/// An iteration that runs no routine.
const IDLE: Case = Case {
    kernel: u64::MAX,
    a: 0,
    b: 0,
    x: 0.0,
    y: 0.0,
};

/// The inputs of one iteration.
#[derive(Clone, Copy, Debug, acc::DeviceType)]
pub struct Case {
    pub kernel: u64,
    pub a: i64,
    pub b: u64,
    pub x: f64,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, acc::DeviceType)]
pub enum Shape {
    Point,
    Line(i16),
    Area { wide: i64, is_round: bool },
    Maybe(Option<u8>),
}

#[derive(acc::DeviceData)]
pub struct Grid {
    pub pitch: usize,
    pub cells: Box<[i32]>,
}

#[derive(Clone, Debug, PartialEq, acc::DeviceData)]
pub struct Patch {
    pub name: String,
    pub hash: u64,
    pub shape: Shape,
    pub values: Vec<i32>,
}

/// What all iterations read.
#[derive(acc::DeviceData)]
pub struct World {
    pub grids: [Grid; 2],
    pub other: Grid,
    pub square: Vec<Vec<i32>>,
    pub ragged: Vec<Vec<Vec<i32>>>,
    pub patches: Vec<Patch>,
    pub extras: [Option<Vec<i32>>; 4],
}

/// The routines of one region.
pub struct Batch {
    pub kernels: &'static [u64],
    pub on_host: fn(usize, Case, &[i32], &World) -> u64,
    pub on_device: fn(&[Case], &[i32], &World, &mut [Patch]),
}

#[derive(Debug, Default)]
struct Panic {
    message: String,
    /// Its `file:line`, if that is in this program and not in std.
    place: Option<String>,
}

#[derive(Default)]
struct Tally {
    kernels: usize,
    values: usize,
    panics: usize,
    differences: Vec<String>,
}

thread_local!(static LAST_PANIC: RefCell<Panic> = RefCell::default());

fn attempt<T>(run: impl FnOnce() -> T) -> Result<T, Panic> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|_| LAST_PANIC.take())
}

/// Mostly small numbers, which get far, and some at the edges.
fn random_case(random: &mut fastrand::Rng, kernel: u64) -> Case {
    let mut integer = || match random.u8(..8) {
        0 => random.i64(..),
        1 => (1i64 << random.u8(..64)).wrapping_sub(random.i64(0..2)),
        2 => random.i64(-300..0),
        _ => random.i64(0..12),
    };
    let (a, b) = (integer(), integer() as u64);
    let edges = [
        0.0,
        -0.0,
        0.5,
        -2.5,
        1e-40,
        3e9,
        -1e19,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut float = || match random.u8(..3) {
        0 => edges[random.usize(..edges.len())],
        _ => random.f64() * 200.0 - 50.0,
    };
    Case {
        kernel,
        a,
        b,
        x: float(),
        y: float() as f32,
    }
}

fn random_world(random: &mut fastrand::Rng) -> World {
    let mut lengths = random.fork();
    let mut len = move || lengths.usize(..6);
    let mut row = |len| -> Vec<i32> { (0..len).map(|_| random.i32(-20..100)).collect() };
    let [first, second, other] = [4, 5, 6].map(|pitch| Grid {
        pitch,
        cells: row(4 * pitch).into(),
    });
    let patch = |k: u64, values| {
        let hash = k.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 7;
        Patch {
            name: k.to_string(),
            hash,
            shape: Shape::of(hash),
            values,
        }
    };
    World {
        grids: [first, second],
        other,
        square: (0..4).map(|_| row(4)).collect(),
        ragged: (0..4)
            .map(|k| (0..k + 2).map(|j| row(j + len())).collect())
            .collect(),
        patches: (0..CASES as u64).map(|k| patch(k, row(len()))).collect(),
        extras: [0, 1, 2, 3].map(|k| (len() > 1).then(|| row(k + 2))),
    }
}

fn compare(batch: &Batch, kernel: u64, tally: &Mutex<Tally>) {
    let mut random = fastrand::Rng::with_seed(kernel);
    let data: Vec<i32> = (0..CASES + 8).map(|_| random.i32(-20..100)).collect();
    let cases: Vec<Case> = (0..CASES)
        .map(|_| random_case(&mut random, kernel))
        .collect();
    let world = random_world(&mut random);
    let on_host = |i: usize| {
        let mut patch = world.patches[i].clone();
        patch.record((batch.on_host)(i, cases[i], &data, &world));
        patch
    };
    let want: Vec<_> = (0..CASES).map(|i| attempt(|| on_host(i))).collect();
    let launch = |runs: &dyn Fn(usize) -> bool| {
        let cases: Vec<Case> = (0..CASES)
            .map(|i| if runs(i) { cases[i] } else { IDLE })
            .collect();
        let mut results = world.patches.clone();
        attempt(|| (batch.on_device)(&cases, &data, &world, &mut results)).map(|()| results)
    };
    let (mut values, mut panics, mut differences) = (0, 0, Vec::new());
    let results = launch(&|i| want[i].is_ok());
    for (i, want) in want.iter().enumerate() {
        let difference = match (want, &results) {
            (Ok(want), got) => {
                values += 1;
                let got = got.as_ref().map(|got| &got[i]);
                (got.ok() != Some(want)).then(|| format!("{got:?}, not {want:?}"))
            }
            (Err(want), _) if panics < PANICS => {
                panics += 1;
                let got = launch(&|other| other == i).err().unwrap_or_default();
                let names_place = want.place.as_ref().is_none_or(|place| {
                    got.place.as_ref() == Some(place) || got.message.contains(place)
                });
                let is_same = got.message.contains(&want.message) && names_place;
                (!is_same).then(|| format!("{got:?}, not {want:?}"))
            }
            _ => None,
        };
        differences.extend(difference.map(|text| format!("iteration {i}, {:?}: {text}", cases[i])));
    }
    let mut tally = tally.lock().unwrap();
    tally.kernels += 1;
    tally.values += values;
    tally.panics += panics;
    tally.differences.extend(differences.into_iter().take(1));
}

pub fn run(batches: &[Batch]) {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().filter(|place| place.file() == "main.rs");
        LAST_PANIC.set(Panic {
            message: panic.payload_as_str().unwrap_or_default().into(),
            place: place.map(|place| format!("main.rs:{}", place.line())),
        });
    }));
    let (waiting, tally) = (Mutex::new(batches.iter()), Mutex::new(Tally::default()));
    let next = || waiting.lock().unwrap().next();
    std::thread::scope(|threads| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            threads.spawn(|| {
                while let Some(batch) = next() {
                    batch
                        .kernels
                        .iter()
                        .for_each(|&kernel| compare(batch, kernel, &tally));
                }
            });
        }
    });
    let Tally {
        kernels,
        values,
        panics,
        differences,
    } = tally.into_inner().unwrap();
    differences
        .iter()
        .for_each(|difference| println!("{difference}"));
    let (device, differing) = (acc::device_type(), differences.len());
    println!("{device:?}: {kernels} kernels, {values} values, {panics} panics, {differing} differ");
    std::process::exit((differing > 0).into());
}
