//! Where names clash, a kernel runs the function that rustc chose, or is refused, or runs in order.
//!
//! The test writes modules full of clashes. It drops those that plain Rust rejects, then those that
//! acc rejects, then those that warn on `multicore`. The rest run as generated CUDA, and must give
//! what plain Rust gives. `CLASHES_CASES` and `CLASHES_SEED` choose the sample.
#![cfg(any(feature = "emulator", feature = "cuda"))]

mod cases;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

/// Cases share a region, since each region costs one run of the C++ compiler.
const PER_REGION: usize = 40;
const PER_PROGRAM: usize = 250;
const NAME: &str = "clashes-program";

type Seeds = BTreeSet<u64>;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// A package in which each case is a file.
struct Package {
    folder: PathBuf,
    target: PathBuf,
}

impl Package {
    fn new() -> Self {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let (folder, root) = (scratch.join(NAME), env!("CARGO_MANIFEST_DIR"));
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
        fs::copy(
            Path::new(root).join("Cargo.lock"),
            folder.join("Cargo.lock"),
        )
        .unwrap();
        let target = scratch.parent().unwrap().to_owned();
        Self { folder, target }
    }

    /// Builds `seeds`, as `text` writes them, and drops those that have errors until the rest build.
    fn build(&self, seeds: &mut Seeds, text: fn(u64) -> String, main: impl Fn(&Seeds) -> String) {
        for seed in &*seeds {
            fs::write(self.folder.join(format!("case{seed}.rs")), text(*seed)).unwrap();
        }
        loop {
            let modules: String = seeds.iter().map(|it| format!("mod case{it};\n")).collect();
            let program = format!("#![allow(warnings)]\n{modules}{}", main(seeds));
            fs::write(self.folder.join("main.rs"), program).unwrap();
            let built = Command::new(env!("CARGO"))
                .args(["build", "--quiet", "--offline", "--message-format=short"])
                .env("CARGO_TARGET_DIR", &self.target)
                .current_dir(&self.folder)
                .output()
                .unwrap();
            if built.status.success() {
                return;
            }
            let (errors, before) = (stderr(&built), seeds.len());
            assert!(!errors.contains("panicked"), "{errors}");
            seeds.retain(|seed| !errors.contains(&format!("case{seed}.rs:")));
            assert!(seeds.len() < before, "{errors}");
        }
    }

    fn run(&self, device: &str) -> Output {
        let mut program = Command::new(self.target.join("debug").join(NAME));
        program.env("ACC_DEVICE_TYPE", device).output().unwrap()
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// A program that runs the cases in regions of `size`, and names each region before it runs.
fn regions(seeds: &Seeds, size: usize) -> String {
    let (mut functions, mut calls) = (String::new(), String::new());
    for group in Vec::from_iter(seeds).chunks(size) {
        let (first, count) = (group[0], group.len());
        let values: String = group
            .iter()
            .map(|it| format!("case{it}::value(i),"))
            .collect();
        writeln!(
            functions,
            "#[acc::offload] fn region{first}() {{
                eprintln!(\"region {first}\");
                let mut got = [[0i64; {count}]; 12];
                #[acc::parallel_loop]
                for i in 0..12i64 {{ got[i as usize] = [{values}]; }}
                for (i, got) in (0..).zip(got) {{
                    for ((seed, got), want) in {group:?}.iter().zip(got).zip([{values}]) {{
                        if got != want {{ println!(\"case{{seed}}.rs gives {{got}} for {{want}}\"); }}
                    }}
                }}
            }}"
        )
        .unwrap();
        write!(calls, "region{first}(); ").unwrap();
    }
    format!("{functions}fn main() {{ {calls} }}\n")
}

/// The cases that are valid Rust, that acc accepts, and that become kernels.
fn check(package: &Package, mut seeds: Seeds) -> [usize; 3] {
    let passes = |device: &str| {
        let output = package.run(device);
        let (differences, said) = (String::from_utf8_lossy(&output.stdout), stderr(&output));
        let place = package.folder.display();
        assert!(
            output.status.success() && differences.is_empty(),
            "in {place}:\n{differences}{said}"
        );
        said
    };
    package.build(
        &mut seeds,
        |it| cases::plain(&cases::module(it)),
        |_| "fn main() {}".into(),
    );
    let valid = seeds.len();
    package.build(&mut seeds, cases::module, |seeds| regions(seeds, 1));
    let (accepted, said) = (seeds.len(), passes("multicore"));
    for region in said
        .split("region ")
        .filter(|it| it.contains("acc: warning"))
    {
        seeds.remove(&region.lines().next().unwrap().parse().unwrap());
    }
    package.build(&mut seeds, cases::module, |seeds| {
        regions(seeds, PER_REGION)
    });
    let said = passes(&env::var("ACC_DEVICE_TYPE").unwrap_or("emulator".into()));
    assert!(!said.contains("acc: warning"), "{said}");
    [valid, accepted, seeds.len()]
}

#[test]
fn kernels_run_what_rustc_chose() {
    let (first, package) = (setting("CLASHES_SEED", 0), Package::new());
    let seeds = Vec::from_iter(first..first + setting("CLASHES_CASES", 60));
    let mut totals = [0; 3];
    for seeds in seeds.chunks(PER_PROGRAM) {
        let counts = check(&package, seeds.iter().copied().collect());
        totals = [0, 1, 2].map(|k| totals[k] + counts[k]);
    }
    let [valid, accepted, kernels] = totals;
    let (refused, in_order) = (valid - accepted, accepted - kernels);
    println!(
        "{valid} valid: {kernels} kernels agree, {in_order} run in order, {refused} are refused"
    );
    // Refusing everything would also keep the promise.
    assert!(2 * kernels > valid);
}
