//! The workloads of `peers/WORKLOADS.md`, as plain loops under directives.
//!
//! ```text
//! cargo bench --features cuda --bench peers                    # name, median ms, checksum
//! cargo bench --features cuda --bench peers -- --compare       # beside the CUDA and OpenACC peers
//! cargo bench --features cuda --bench peers -- --odd dot spmv  # some, at sizes that are not round
//! ```

mod gpu;
mod workloads;

use gpu::{Row, Sizes, WORKLOADS, compare};
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args = args.iter().map(String::as_str);
    let (flags, names): (Vec<&str>, Vec<&str>) = args.partition(|it| it.starts_with("--"));
    let known = WORKLOADS.map(|(name, _)| name);
    let bad_name = names.iter().find(|it| !known.contains(it));
    let is_flag = |it: &&&str| ["--bench", "--compare", "--odd"].contains(it);
    if let Some(bad) = bad_name.or(flags.iter().find(|it| !is_flag(it))) {
        eprintln!("`{bad}` is not --compare, --odd or one of {known:?}");
        return ExitCode::FAILURE;
    }
    let is_odd = flags.contains(&"--odd");
    let sizes = if is_odd {
        &Sizes::ODD
    } else {
        &Sizes::STANDARD
    };
    let device = acc::device_properties(acc::device_type(), acc::device_num());
    eprintln!("acc on {}", device.expect("the device is in use").name);
    let mut rows = Vec::new();
    for (name, run) in WORKLOADS {
        if names.is_empty() || names.contains(&name) {
            let (ms, checksum) = run(sizes);
            println!("{name}\t{ms:.6}\t{checksum:.15e}");
            let name = name.to_owned();
            rows.push(Row { name, ms, checksum });
        }
    }
    if flags.contains(&"--compare")
        && let Err(error) = compare::with_peers(&rows, is_odd)
    {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
