//! Tests that write random programs, build them, and compare them with plain Rust.
//!
//! They run on `ACC_DEVICE_TYPE`, which is the emulator unless set.
#![cfg(any(feature = "emulator", feature = "cuda"))]

mod clashes;
mod differential;
mod host_statements;
mod package;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn device() -> String {
    std::env::var("ACC_DEVICE_TYPE").unwrap_or("emulator".into())
}
