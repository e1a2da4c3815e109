//! Random host statements around resident arrays do on the emulator what they do in plain Rust.
//!
//! The test writes a program that has each case twice, with and without its directives.
//! `HOST_CASES` and `HOST_SEED` choose the sample, and `HOST_RUNNER` is a command, such as
//! `valgrind`, that runs it. It runs on `ACC_DEVICE_TYPE`, which is the emulator unless set.
#![cfg(any(feature = "emulator", feature = "cuda"))]

mod statements;

use statements::Generator;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const STATEMENTS_PER_CASE: usize = 4;
const CASES_PER_PROGRAM: usize = 250;
const NAME: &str = "host-statements-program";

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().expect(name))
}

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
    let (scratch, root) = (
        Path::new(env!("CARGO_TARGET_TMPDIR")),
        env!("CARGO_MANIFEST_DIR"),
    );
    let (folder, target) = (scratch.join(NAME), scratch.parent().unwrap());
    let feature = if cfg!(feature = "emulator") {
        "emulator"
    } else {
        "cuda"
    };
    let manifest = format!(
        "[workspace]\n[package]\nname = {NAME:?}\nedition = \"2024\"\n\
         [[bin]]\nname = {NAME:?}\npath = \"main.rs\"\n\
         [dependencies]\nacc-rs = {{ path = {root:?}, features = [{feature:?}] }}\n\
         [profile.dev]\ndebug = false\nincremental = false\n"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("main.rs"), program(seeds)).unwrap();
    fs::copy(
        Path::new(root).join("Cargo.lock"),
        folder.join("Cargo.lock"),
    )
    .unwrap();
    let mut build = Command::new(env!("CARGO"));
    build
        .args(["build", "--quiet", "--offline"])
        .env("CARGO_TARGET_DIR", target);
    let is_built = build.current_dir(&folder).status().unwrap().success();
    assert!(is_built, "{} does not build", folder.display());

    let (runner, binary) = (
        env::var("HOST_RUNNER").unwrap_or_default(),
        target.join("debug").join(NAME),
    );
    let mut words = runner.split_whitespace().chain(binary.to_str());
    let mut run = Command::new(words.next().unwrap());
    run.args(words).env(
        "ACC_DEVICE_TYPE",
        env::var("ACC_DEVICE_TYPE").unwrap_or("emulator".into()),
    );
    let output = run.output().unwrap();
    let [differences, said] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    // After a warning a kernel has run on the CPU, where no value can be stale.
    let has_passed =
        output.status.success() && differences.is_empty() && !said.contains("acc: warning");
    assert!(has_passed, "in {}:\n{differences}{said}", folder.display());
}

#[test]
fn host_code_sees_what_it_sees_in_plain_rust() {
    let first = setting("HOST_SEED", 0);
    let seeds = Vec::from_iter(first..first + setting("HOST_CASES", 25));
    seeds.chunks(CASES_PER_PROGRAM).for_each(check);
}
