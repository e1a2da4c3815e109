//! Where names clash, a kernel runs the function that rustc chose, or is refused, or runs in order.
//!
//! The test writes modules full of clashes. It drops those that plain Rust rejects, then those that
//! acc rejects, then those that warn on `multicore`. The rest run as generated CUDA, and must give
//! what plain Rust gives. `CLASHES_CASES` and `CLASHES_SEED` choose the sample.

mod cases;

use crate::package::{Package, texts};
use crate::{device, setting};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

/// Cases share a region, since each region costs one run of the C++ compiler.
const PER_REGION: usize = 40;
const PER_PROGRAM: usize = 250;

type Seeds = BTreeSet<u64>;

/// Builds `seeds`, as `text` writes them, and drops those that have errors until the rest build.
fn build(
    package: &Package,
    seeds: &mut Seeds,
    text: fn(u64) -> String,
    main: impl Fn(&Seeds) -> String,
) {
    for seed in &*seeds {
        package.write(&format!("case{seed}.rs"), &text(*seed));
    }
    loop {
        let modules: String = seeds.iter().map(|it| format!("mod case{it};\n")).collect();
        package.write(
            "main.rs",
            &format!("#![allow(warnings)]\n{modules}{}", main(seeds)),
        );
        let (Err(errors), before) = (package.build(&[]), seeds.len()) else {
            return;
        };
        assert!(!errors.contains("panicked"), "{errors}");
        seeds.retain(|seed| !errors.contains(&format!("case{seed}.rs:")));
        assert!(seeds.len() < before, "{errors}");
    }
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
        let output = Command::new(package.binary())
            .env("ACC_DEVICE_TYPE", device)
            .output()
            .unwrap();
        let [differences, said] = texts(&output);
        let place = package.folder.display();
        assert!(
            output.status.success() && differences.is_empty(),
            "in {place}:\n{differences}{said}"
        );
        said
    };
    build(
        package,
        &mut seeds,
        |it| cases::plain(&cases::module(it)),
        |_| "fn main() {}".into(),
    );
    let valid = seeds.len();
    build(package, &mut seeds, cases::module, |seeds| {
        regions(seeds, 1)
    });
    let (accepted, said) = (seeds.len(), passes("multicore"));
    for region in said
        .split("region ")
        .filter(|it| it.contains("acc: warning"))
    {
        seeds.remove(&region.lines().next().unwrap().parse().unwrap());
    }
    build(package, &mut seeds, cases::module, |seeds| {
        regions(seeds, PER_REGION)
    });
    let said = passes(&device());
    assert!(!said.contains("acc: warning"), "{said}");
    [valid, accepted, seeds.len()]
}

#[test]
fn kernels_run_what_rustc_chose() {
    let first = setting("CLASHES_SEED", 0);
    let seeds = Vec::from_iter(first..first + setting("CLASHES_CASES", 60));
    let package = Package::new("clashes", seeds.len() >= PER_PROGRAM);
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
