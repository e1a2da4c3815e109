//! Builds and runs the peers, and prints acc's times over theirs.

use super::{Row, Sizes};
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Cargo runs a benchmark in the package's root.
const PEERS: &str = "benches/peers";

/// Fails if a checksum differs by more than the workloads allow.
pub fn with_peers(rows: &[Row], is_odd: bool) -> Outcome<()> {
    let folder = match is_odd {
        true => resize_cuda_peer(&Sizes::ODD)?,
        false => PEERS.to_owned(),
    };
    let (copies, rows): (Vec<&Row>, Vec<&Row>) = (rows.iter())
        .filter(|row| row.name != "first_launch")
        .partition(|row| row.name.starts_with("copy_"));
    let mut names: Vec<&str> = rows.iter().map(|row| &*row.name).collect();
    names.extend(copies.first().map(|_| "ceilings"));
    let cuda = run_peer(&folder, "cuda", &names)?;
    let openacc = match is_odd {
        true => Vec::new(),
        false => run_peer(&folder, "openacc", &names).unwrap_or_else(|error| {
            eprintln!("going on without the OpenACC peer: {error}");
            Vec::new()
        }),
    };
    println!("\nworkload        acc ms   CUDA ms  acc/CUDA  acc/OpenACC  checksum differs by");
    let (mut product, mut mismatches) = (1.0, Vec::new());
    for Row { name, ms, checksum } in rows.iter().copied() {
        let peer = find(&cuda, name)?;
        let difference = (checksum / peer.checksum - 1.0).abs();
        let allowed = match &**name {
            "scratch" => 1e-6,
            "maxloc" => 0.0,
            _ => 1e-9,
        };
        if difference.is_nan() || difference > allowed {
            mismatches.push(name);
        }
        let (peer_ms, ratio) = (peer.ms, ms / peer.ms);
        let other = find(&openacc, name).map_or("-".into(), |it| format!("{:.2}", ms / it.ms));
        println!("{name:12}{ms:10.4}{peer_ms:10.4}{ratio:10.2}{other:>13}{difference:21.1e}");
        product *= ratio;
    }
    let mean = product.powf(1.0 / rows.len() as f64);
    println!("{:32}{mean:10.2}", "geometric mean");
    for Row { name, checksum, .. } in copies {
        let pageable = find(&cuda, "copy_h2d_pageable")?.checksum;
        let pinned = find(&cuda, "copy_h2d_pinned")?.checksum;
        println!(
            "{name}: {checksum:.1} GB/s, {:.1} times the driver's pageable upload \
             ({pageable:.1} GB/s; pinned {pinned:.1})",
            checksum / pageable
        );
    }
    match mismatches[..] {
        [] => Ok(()),
        _ => Err(format!("the checksums of {mismatches:?} differ from the peer's").into()),
    }
}

fn find<'a>(rows: &'a [Row], name: &str) -> Outcome<&'a Row> {
    let row = rows.iter().find(|row| row.name == name);
    row.ok_or_else(|| format!("the peer printed no line for {name}").into())
}

fn run_peer(folder: &str, peer: &str, names: &[&str]) -> Outcome<Vec<Row>> {
    let make = Command::new("make")
        .args(["-sj", "-C", folder, peer])
        .status();
    if !make.is_ok_and(|status| status.success()) {
        return Err(format!("`make -C {folder} {peer}` failed: see {PEERS}/WORKLOADS.md").into());
    }
    let output = Command::new(format!("{folder}/build/peer-{peer}"))
        .args(names)
        .env("ACC_DEVICE_TYPE", "nvidia")
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("the {peer} peer failed").into());
    }
    let parse = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [name, ms, checksum] => Ok(Row {
            name: name.to_owned(),
            ms: ms.parse()?,
            checksum: checksum.parse()?,
        }),
        _ => Err(format!("the {peer} peer printed `{line}`").into()),
    };
    String::from_utf8(output.stdout)?
        .lines()
        .map(parse)
        .collect()
}

/// The peer's sizes are constants in its source, so this edits a copy. Gives that copy's folder.
fn resize_cuda_peer(sizes: &Sizes) -> Outcome<String> {
    let pair = |[times, samples]: [usize; 2]| format!("{times}, {samples}");
    let edits = [
        ("cuda/triad.cu", "1 << 27", sizes.stream.to_string()),
        ("cuda/triad.cu", "1024", sizes.launch.to_string()),
        ("cuda/dot.cu", "1 << 27", sizes.stream.to_string()),
        (
            "cuda/maxloc.cu",
            "SIDE = 512",
            format!("SIDE = {}", sizes.maxloc),
        ),
        ("cuda/jacobi.cu", "8192", sizes.jacobi.to_string()),
        ("cuda/afc.cu", "16384, 16384", pair(sizes.afc_wide)),
        ("cuda/afc.cu", "64, 4194304", pair(sizes.afc_narrow)),
        ("cuda/scratch.cu", "1 << 22", sizes.scratch.to_string()),
        ("cuda/relax.cu", "192", sizes.relax.to_string()),
        ("cuda/histogram.cu", "1 << 28", sizes.histogram.to_string()),
        ("common.h", "1 << 22", sizes.spmv.to_string()),
    ];
    let (from, to) = (Path::new(PEERS), format!("{PEERS}/build/odd"));
    fs::create_dir_all(format!("{to}/cuda"))?;
    let mut files = vec!["Makefile".to_owned(), "common.h".to_owned()];
    for entry in fs::read_dir(from.join("cuda"))? {
        files.push(format!("cuda/{}", entry?.file_name().display()));
    }
    for file in files {
        let mut text = fs::read_to_string(from.join(&file))?;
        for (_, old, new) in edits.iter().filter(|edit| edit.0 == file) {
            text = text.replacen(old, new, 1);
        }
        fs::write(Path::new(&to).join(file), text)?;
    }
    Ok(to)
}
