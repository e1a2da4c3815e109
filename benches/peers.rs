//! The workloads of `peers/WORKLOADS.md`, as plain loops under directives.
//!
//! ```text
//! cargo bench --features cuda --bench peers                      # name, median ms, checksum
//! cargo bench --features cuda --bench peers -- --compare         # one table, beside the peers
//! cargo bench --features cuda --bench peers -- conv rows         # some groups
//! cargo bench --features cuda --bench peers -- streams dot spmv  # some lines of a group
//! ```
//!
//! `--odd` gives the group `streams` sizes that are not round, and `--tiny` makes one call of each
//! workload at a small size.

mod gpu;
#[allow(dead_code, reason = "the CPU's benchmark shares it")]
mod workloads;

use gpu::groups::GROUPS;
use gpu::harness::{OPTIONS, Options, Scale, rows_of};
use std::process::ExitCode;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let (mut scale, mut compares, mut groups, mut lines) =
        (Scale::Standard, false, Vec::new(), Vec::new());
    for argument in std::env::args().skip(1) {
        match (&*argument, GROUPS.iter().find(|it| it.name == argument)) {
            ("--bench", _) => {}
            ("--compare", _) => compares = true,
            ("--odd", _) => scale = Scale::Odd,
            ("--tiny", _) => scale = Scale::Tiny,
            (_, Some(group))
                if groups
                    .iter()
                    .all(|it: &&gpu::groups::Group| it.name != group.name) =>
            {
                groups.push(group)
            }
            (line, _) if !groups.is_empty() && !line.starts_with("--") => lines.push(argument),
            (other, _) => {
                let names: Vec<&str> = GROUPS.iter().map(|it| it.name).collect();
                return Err(format!(
                    "`{other}` is not --compare, --odd, --tiny or one of {names:?}"
                )
                .into());
            }
        }
    }
    if groups.is_empty() {
        groups.extend(GROUPS);
    }
    let options = OPTIONS.get_or_init(|| Options { scale, lines });
    let device = acc::device_properties(acc::device_type(), acc::device_num())?;
    eprintln!("acc on {}", device.name);
    let results: Vec<_> = groups.into_iter().map(|it| (it, rows_of(it.run))).collect();
    let has_run = |line: &&String| {
        results
            .iter()
            .flat_map(|it| &it.1)
            .any(|it| it.name == **line)
    };
    if let Some(line) = options.lines.iter().find(|it| !has_run(it)) {
        return Err(format!("those groups have no line `{line}`").into());
    }
    if compares {
        gpu::compare::with_peers(&results)
    } else {
        Ok(())
    }
}
