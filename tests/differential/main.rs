//! Random kernels give, as generated CUDA, what rustc gives: the same bits or the same panic.
//!
//! The test writes programs full of random routines and builds them. Each runs its routines in
//! kernels and on the host. `DIFFERENTIAL_KERNELS` and `DIFFERENTIAL_SEED` choose the sample.
//! It runs on `ACC_DEVICE_TYPE`, which is the emulator unless set: once with acc's own choice of
//! schedules, and once with each `ACC_SCHEDULE` that `DIFFERENTIAL_SCHEDULES` lists.
#![cfg(any(feature = "emulator", feature = "cuda"))]

mod expressions;
mod statements;

use statements::Generator;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Routines share a region, since each region costs one run of the C++ compiler.
const PER_REGION: u64 = 10;
const PER_PROGRAM: u64 = 250;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// A program with one routine for each seed.
fn program(seeds: &[u64]) -> String {
    let mut text = String::from(include_str!("program/prelude.rs"));
    let mut batches = String::new();
    for batch in seeds.chunks(PER_REGION as usize) {
        let mut arms = String::new();
        for &seed in batch {
            text += &Generator::new(seed).routine(&format!("kernel{seed}"));
            writeln!(arms, "        {seed} => kernel{seed},").unwrap();
        }
        let first = batch[0];
        writeln!(text, "batch!(batch{first} {{\n{arms}}});").unwrap();
        writeln!(batches, "batch{first}::batch(&{batch:?}),").unwrap();
    }
    text + &format!("fn main() {{ harness::run(&[{batches}]); }}\n")
}

/// A long run is quicker with the kernel compiler optimised, and a short one without.
fn manifest(name: &str, is_long: bool) -> String {
    let features = [
        ("emulator", cfg!(feature = "emulator")),
        ("cuda", cfg!(feature = "cuda")),
    ];
    let features: Vec<_> = features
        .iter()
        .filter(|(_, on)| *on)
        .map(|(name, _)| name)
        .collect();
    let (root, level) = (env!("CARGO_MANIFEST_DIR"), u8::from(is_long));
    format!(
        "[workspace]
[package]
name = {name:?}
edition = \"2024\"
[[bin]]
name = {name:?}
path = \"main.rs\"
[dependencies]
acc-rs = {{ path = {root:?}, features = {features:?} }}
fastrand = \"2\"
[profile.dev]
debug = false
incremental = false
[profile.dev.package.acc-kernels]
opt-level = {level}
"
    )
}

/// Builds and runs a program, and gives its report.
fn run(seeds: &[u64], overflow_checks: bool) -> String {
    let name = if overflow_checks {
        "differential-checked"
    } else {
        "differential-wrapping"
    };
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (folder, target) = (scratch.join(name), scratch.parent().unwrap());
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("Cargo.toml"),
        manifest(name, seeds.len() as u64 == PER_PROGRAM),
    )
    .unwrap();
    fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"),
        folder.join("Cargo.lock"),
    )
    .unwrap();
    fs::write(
        folder.join("harness.rs"),
        include_str!("program/harness.rs"),
    )
    .unwrap();
    fs::write(folder.join("main.rs"), program(seeds)).unwrap();
    let built = Command::new(env!("CARGO"))
        .args(["rustc", "--quiet", "--offline", "--"])
        .arg(format!("-Coverflow-checks={overflow_checks}"))
        .env("CARGO_TARGET_DIR", target)
        .current_dir(&folder)
        .status();
    assert!(
        built.unwrap().success(),
        "{} does not build",
        folder.display()
    );

    let schedules = env::var("DIFFERENTIAL_SCHEDULES").unwrap_or("literal 1".into());
    let schedules = [None]
        .into_iter()
        .chain(schedules.split_whitespace().map(Some));
    let binary = target.join("debug").join(name);
    schedules
        .map(|schedule| report(&binary, &folder, schedule))
        .collect()
}

/// Runs the program whose source is in `folder`.
fn report(binary: &Path, folder: &Path, schedule: Option<&str>) -> String {
    let device = env::var("ACC_DEVICE_TYPE").unwrap_or("emulator".into());
    let mut binary = Command::new(binary);
    binary.envs(schedule.map(|schedule| ("ACC_SCHEDULE", schedule)));
    let output = binary.env("ACC_DEVICE_TYPE", device).output().unwrap();
    let [report, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    // A warning means that a kernel ran on the CPU, and so was compared with itself.
    let has_passed = output.status.success() && !errors.contains("acc: warning");
    let report = format!("schedule {}, {report}", schedule.unwrap_or("chosen"));
    assert!(has_passed, "in {}:\n{report}{errors}", folder.display());
    report
}

#[test]
fn random_kernels_agree_with_rustc() {
    let first = setting("DIFFERENTIAL_SEED", 0);
    let count = setting("DIFFERENTIAL_KERNELS", 2 * PER_REGION);
    let seeds: Vec<u64> = (first..first + count).collect();
    let programs = seeds.chunks(count.div_ceil(2).min(PER_PROGRAM) as usize);
    for (number, seeds) in programs.enumerate() {
        print!("{}", run(seeds, number % 2 == 0));
    }
}
