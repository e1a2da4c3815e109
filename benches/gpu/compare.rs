//! Builds and runs the peers, and prints acc's times over theirs.

use super::groups::streams::Sizes;
use super::groups::{Group, Kind};
use super::harness::{Row, Scale, scale};
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Cargo runs a benchmark in the package's root.
const PEERS: &str = "benches/peers";

/// A workload's lines: acc's, and then its peers'.
struct Workload<'a> {
    name: &'a str,
    kind: Kind,
    own: Vec<&'a Row>,
    peers: Vec<Row>,
}

/// Fails if a checksum differs by more than the workloads allow.
pub fn with_peers(results: &[(&Group, Vec<Row>)]) -> Outcome<()> {
    let (mut workloads, mut transfers) = (Vec::<Workload<'_>>::new(), Vec::new());
    for (group, rows) in results {
        let peers = peer_rows(group, rows)?;
        for row in rows.iter().filter(|it| it.name != "first_launch") {
            let name = row.workload();
            match workloads.iter_mut().find(|it| it.name == name) {
                _ if name.starts_with("copy_") => transfers.push(transfer(row, &peers)),
                Some(workload) => workload.own.push(row),
                None => workloads.push(Workload {
                    name,
                    kind: group.kind,
                    own: vec![row],
                    peers: peers
                        .iter()
                        .filter(|it| it.workload() == name)
                        .cloned()
                        .collect(),
                }),
            }
        }
    }
    println!("\nworkload             acc ms   CUDA ms  acc/CUDA  other lines, in ms");
    let ratios = workloads.iter().map(|it| Ok((it.kind, it.print()?)));
    let ratios: Vec<(Kind, f64)> = ratios.collect::<Outcome<_>>()?;
    for kind in Kind::ALL.map(Some).into_iter().chain([None]) {
        let own = ratios
            .iter()
            .filter(|it| kind.is_none_or(|kind| it.0 == kind));
        let logs: Vec<f64> = own.map(|it| it.1.ln()).collect();
        if !logs.is_empty() {
            let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
            println!(
                "geometric mean of {} {}: {mean:.2}",
                logs.len(),
                kind.map_or("in all", Kind::name)
            );
        }
    }
    transfers.iter().for_each(|it| println!("{it}"));
    let wrong: Vec<&str> = workloads.iter().flat_map(Workload::mismatches).collect();
    match wrong[..] {
        [] => Ok(()),
        _ => Err(format!("the checksums of {wrong:?} differ from acc's").into()),
    }
}

impl Workload<'_> {
    /// Gives the ratio of acc's plain form to the fastest `cuda` line.
    fn print(&self) -> Outcome<f64> {
        let mut best: Vec<(String, f64)> = Vec::new();
        let own = self.own[1..]
            .iter()
            .map(|it| (format!("acc {}", it.label()), it.ms));
        for (label, ms) in own.chain(self.peers.iter().map(|it| (it.label().to_owned(), it.ms))) {
            match best.iter_mut().find(|it| it.0 == label) {
                Some(known) => known.1 = known.1.min(ms),
                None => best.push((label, ms)),
            }
        }
        let (name, ms) = (self.name, self.own[0].ms);
        let cuda = best.iter().position(|it| it.0 == "cuda");
        let (_, peer) =
            best.remove(cuda.ok_or_else(|| format!("the peer printed no line for {name}"))?);
        let others: Vec<String> = best
            .iter()
            .map(|(label, ms)| format!("{label} {ms:.3}"))
            .collect();
        println!(
            "{name:18}{ms:9.4}{peer:10.4}{:10.2}  {}",
            ms / peer,
            others.join(", ")
        );
        Ok(ms / peer)
    }

    fn mismatches(&self) -> impl Iterator<Item = &str> {
        let allowed = match (self.name, self.kind) {
            ("maxloc", _) => 0.0,
            ("scratch", _) => 1e-6,
            (_, Kind::Stream) => 1e-9,
            _ => 2e-6,
        };
        let agrees = move |it: &&Row| (it.checksum / self.own[0].checksum - 1.0).abs() <= allowed;
        let all = self.own.iter().copied().chain(&self.peers);
        all.filter(move |it| !agrees(it)).map(|it| &*it.name)
    }
}

/// The third column of a `copy_` line is GB/s.
fn transfer(row: &Row, peers: &[Row]) -> String {
    let rate = |name| {
        peers
            .iter()
            .find(|it| it.workload() == name)
            .map_or(f64::NAN, |it| it.checksum)
    };
    let (pageable, pinned) = (rate("copy_h2d_pageable"), rate("copy_h2d_pinned"));
    format!(
        "{}: {:.1} GB/s; the driver uploads {pageable:.1} pageable, {pinned:.1} pinned",
        row.name, row.checksum
    )
}

fn peer_rows(group: &Group, rows: &[Row]) -> Outcome<Vec<Row>> {
    if group.kind != Kind::Stream {
        return run_peer(PEERS, &format!("groups/{}", group.name), &[]);
    }
    let names = rows.iter().map(|it| {
        if it.name.starts_with("copy_") {
            "ceilings"
        } else {
            &it.name
        }
    });
    let names: Vec<&str> = names.collect();
    let labelled = |folder: &str, peer: &str| -> Outcome<Vec<Row>> {
        let mut rows = run_peer(folder, &format!("peer-{peer}"), &names)?;
        rows.iter_mut()
            .for_each(|it| it.name += &format!("/{peer}"));
        Ok(rows)
    };
    if scale() == Scale::Odd {
        return labelled(&resize_cuda_peer(&Sizes::ODD)?, "cuda");
    }
    let mut all = labelled(PEERS, "cuda")?;
    match labelled(PEERS, "openacc") {
        Ok(rows) => all.extend(rows),
        Err(error) => eprintln!("going on without the OpenACC peer: {error}"),
    }
    Ok(all)
}

fn run_peer(folder: &str, peer: &str, names: &[&str]) -> Outcome<Vec<Row>> {
    let program = format!("build/{peer}");
    let make = Command::new("make")
        .args(["-sj", "-C", folder, &program])
        .status();
    if !make.is_ok_and(|status| status.success()) {
        return Err(
            format!("`make -C {folder} {program}` failed: see {PEERS}/WORKLOADS.md").into(),
        );
    }
    let output = Command::new(format!("{folder}/{program}"))
        .args(names)
        .env("ACC_DEVICE_TYPE", "nvidia")
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("the peer {peer} failed").into());
    }
    let parse = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [name, ms, checksum] => Ok(Row {
            name: name.to_owned(),
            ms: ms.parse()?,
            checksum: checksum.parse()?,
        }),
        _ => Err(format!("the peer {peer} printed `{line}`").into()),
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
