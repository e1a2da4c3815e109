//! Random host statements around resident arrays do on the emulator what they do in plain Rust.
//!
//! The test writes a program that has each case twice, with and without its directives.
//! `HOST_CASES` and `HOST_SEED` choose the sample, and `HOST_RUNNER` is a command, such as
//! `valgrind`, that runs it.

mod statements;

use crate::package::{Package, texts};
use crate::{device, setting};
use statements::Generator;
use std::env;
use std::process::Command;

const STATEMENTS_PER_CASE: usize = 4;
const CASES_PER_PROGRAM: usize = 250;

/// A function that notes in `seen` all that its host code sees.
fn case(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    let statements = [(); STATEMENTS_PER_CASE].map(|()| generator.statement(2));
    let statements = statements.join("\n        ");
    format!(
        "
#[acc::offload]
pub fn case{seed}(seen: &mut Vec<i64>) -> Option<i64> {{
    let (mut a, mut b, mut fixed, mut owned) = (vec![1; N], vec![2; N], [3; N], own(vec![4; N]));
    let mut grid = Grid {{ u: vec![5; N], v: vec![6; N] }};
    #[acc::data(copy(a, b, fixed, grid.u, grid.v))]
    for _ in 0..3 {{
        ramp(&mut a); ramp(&mut b); ramp(&mut fixed); ramp(&mut owned); ramp(&mut grid.u);
        {statements}
    }}
    seen.extend([&a[..], &b, &fixed, &owned, &grid.u, &grid.v].concat());
    None
}}
"
    )
}

fn program(seeds: &[u64]) -> String {
    let cases: String = seeds.iter().map(|seed| case(*seed)).collect();
    let annotated = include_str!("program/prelude.rs").to_owned() + &cases;
    let is_plain = |line: &&str| !line.trim_start().starts_with("#[acc::");
    let plain = Vec::from_iter(annotated.lines().filter(is_plain)).join("\n");
    let pairs = seeds
        .iter()
        .map(|it| format!("({it}, [annotated::case{it}, plain::case{it}]),"));
    let pairs: String = pairs.collect();
    format!(
        "#![allow(warnings)]
mod annotated {{ fn own(it: Vec<i64>) -> acc::Managed<Vec<i64>> {{ it.into() }}\n{annotated} }}
mod plain {{ fn own(it: Vec<i64>) -> Vec<i64> {{ it }}\n{plain} }}
fn main() {{
    let cases: &[(u64, [fn(&mut Vec<i64>) -> Option<i64>; 2])] = &[{pairs}];
    for (seed, pair) in cases {{
        let [got, want] = pair.map(|case| {{ let mut seen = Vec::new(); (case(&mut seen), seen) }});
        if got != want {{
            println!(\"case{{seed}} differs\");
        }}
    }}
}}
"
    )
}

fn check(seeds: &[u64]) {
    let package = Package::new("host-statements", seeds.len() == CASES_PER_PROGRAM);
    package.write("main.rs", &program(seeds));
    package
        .build(&[])
        .unwrap_or_else(|errors| panic!("{errors}"));

    let (runner, binary) = (
        env::var("HOST_RUNNER").unwrap_or_default(),
        package.binary(),
    );
    let mut words = runner.split_whitespace().chain(binary.to_str());
    let mut run = Command::new(words.next().unwrap());
    let output = run
        .args(words)
        .env("ACC_DEVICE_TYPE", device())
        .output()
        .unwrap();
    let [differences, said] = texts(&output);
    // After a warning a kernel has run on the CPU, where no value can be stale.
    let has_passed =
        output.status.success() && differences.is_empty() && !said.contains("acc: warning");
    assert!(
        has_passed,
        "in {}:\n{differences}{said}",
        package.folder.display()
    );
}

#[test]
fn host_code_sees_what_it_sees_in_plain_rust() {
    let first = setting("HOST_SEED", 0);
    let seeds = Vec::from_iter(first..first + setting("HOST_CASES", 25));
    seeds.chunks(CASES_PER_PROGRAM).for_each(check);
}
