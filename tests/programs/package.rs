//! A package of one program that depends on this checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Package {
    name: &'static str,
    pub folder: PathBuf,
}

impl Package {
    /// A run that `is_long` is quicker with the kernel compiler optimised, and a short one without.
    pub fn new(name: &'static str, is_long: bool) -> Self {
        let feature = if cfg!(feature = "emulator") {
            "emulator"
        } else {
            "cuda"
        };
        let level = u8::from(is_long);
        let manifest = format!(
            "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n\
             [[bin]]\nname = {name:?}\npath = \"main.rs\"\n\
             [dependencies]\nacc-rs = {{ path = {ROOT:?}, features = [{feature:?}] }}\nfastrand = \"2\"\n\
             [profile.dev]\ndebug = false\nincremental = false\n\
             [profile.dev.package.acc-kernels]\nopt-level = {level}\n"
        );
        let folder = Path::new(SCRATCH).join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::copy(
            Path::new(ROOT).join("Cargo.lock"),
            folder.join("Cargo.lock"),
        )
        .unwrap();
        let package = Self { name, folder };
        package.write("Cargo.toml", &manifest);
        package
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    /// Builds `main.rs` with these flags for rustc, or gives the errors.
    pub fn build(&self, flags: &[&str]) -> Result<(), String> {
        let built = Command::new(env!("CARGO"))
            .args([
                "rustc",
                "--quiet",
                "--offline",
                "--message-format=short",
                "--",
            ])
            .args(flags)
            .env("CARGO_TARGET_DIR", target())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        let [_, errors] = texts(&built);
        let failure = || format!("in {}:\n{errors}", self.folder.display());
        built.status.success().then_some(()).ok_or_else(failure)
    }

    pub fn binary(&self) -> PathBuf {
        target().join("debug").join(self.name)
    }
}

fn target() -> &'static Path {
    Path::new(SCRATCH).parent().unwrap()
}

/// Its stdout and its stderr.
pub fn texts(output: &Output) -> [String; 2] {
    [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it).into())
}
