//! Builds and runs the C peer.

use crate::Measurement;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The peer's executable.
pub struct OpenMp(PathBuf);

impl OpenMp {
    /// The program that `OPENMP_PEER` names, or else one built with the system's C compiler.
    pub fn find() -> Option<Self> {
        if let Some(path) = env::var_os("OPENMP_PEER") {
            return Some(Self(path.into()));
        }
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("openmp-peer");
        let built = Command::new(env::var_os("CC").unwrap_or("cc".into()))
            .args(["-O3", "-march=native", "-fopenmp", "-o"])
            .arg(&program)
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/cpu/openmp.c"))
            .status();
        built.ok()?.success().then_some(Self(program))
    }

    pub fn measure(&self, workload: &str) -> Measurement {
        let output = Command::new(&self.0).arg(workload).output();
        let line = String::from_utf8(output.expect("the C peer starts").stdout).unwrap();
        let mut numbers = line.split_whitespace().filter_map(|it| it.parse().ok());
        let mut next = || numbers.next().expect("the C peer prints two numbers");
        Measurement {
            ms: next(),
            checksum: next(),
        }
    }
}
