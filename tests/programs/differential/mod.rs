//! Random kernels give, as generated CUDA, what rustc gives: the same bits or the same panic.
//!
//! The test writes programs full of random routines and builds them. Each runs its routines in
//! kernels and on the host. `DIFFERENTIAL_KERNELS` and `DIFFERENTIAL_SEED` choose the sample.
//! It runs once with acc's own choice of schedules, and once with each `ACC_SCHEDULE` that
//! `DIFFERENTIAL_SCHEDULES` lists.

mod expressions;
mod statements;

use crate::package::{Package, texts};
use crate::{device, setting};
use statements::Generator;
use std::env;
use std::fmt::Write;
use std::process::Command;

/// Routines share a region, since each region costs one run of the C++ compiler.
const PER_REGION: u64 = 10;
const PER_PROGRAM: u64 = 250;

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

/// Builds and runs a program, and gives its report.
fn run(seeds: &[u64], overflow_checks: bool) -> String {
    let package = Package::new("differential", seeds.len() as u64 == PER_PROGRAM);
    package.write("harness.rs", include_str!("program/harness.rs"));
    package.write("main.rs", &program(seeds));
    let built = package.build(&[&format!("-Coverflow-checks={overflow_checks}")]);
    built.unwrap_or_else(|errors| panic!("{errors}"));

    let schedules = env::var("DIFFERENTIAL_SCHEDULES").unwrap_or("literal 1".into());
    let schedules = [None]
        .into_iter()
        .chain(schedules.split_whitespace().map(Some));
    schedules
        .map(|schedule| report(&package, schedule))
        .collect()
}

fn report(package: &Package, schedule: Option<&str>) -> String {
    let mut binary = Command::new(package.binary());
    binary.envs(schedule.map(|schedule| ("ACC_SCHEDULE", schedule)));
    let output = binary.env("ACC_DEVICE_TYPE", device()).output().unwrap();
    let [report, errors] = texts(&output);
    // A warning means that a kernel ran on the CPU, and so was compared with itself.
    let has_passed = output.status.success() && !errors.contains("acc: warning");
    let report = format!("schedule {}, {report}", schedule.unwrap_or("chosen"));
    assert!(
        has_passed,
        "in {}:\n{report}{errors}",
        package.folder.display()
    );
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
