//! Each way in which a loop is mapped to a GPU, and the devices that run generated CUDA.

mod nests;
mod settings;
#[cfg(all(feature = "emulator", debug_assertions))]
mod snapshots;
mod teams;
mod threads;

use crate::support::stderr_of;
use acc::DeviceKind;
use std::fs;

fn runs_cuda() -> bool {
    matches!(
        acc::device_type(),
        DeviceKind::Nvidia | DeviceKind::Emulator
    )
}

/// Enough iterations for each of the device's threads to take `each`, and a few more.
fn filling(each: usize) -> usize {
    let device = acc::device_properties(acc::device_type(), acc::device_num()).unwrap();
    let threads = match acc::device_type() {
        DeviceKind::Nvidia => 2048 * device.processors,
        _ => 512,
    };
    each * threads + 37
}

/// Runs `test`, and where it runs as CUDA, checks that the best schedule of `family` is the one
/// that it is there for.
fn scheduled(family: &str, phrases: &[&str], test: impl FnOnce()) {
    if !runs_cuda() {
        return test();
    }
    if let Some(info) = stderr_of(&[("ACC_INFO", "1"), ("ACC_SCHEDULE", family)], test) {
        for phrase in phrases {
            assert!(info.contains(phrase), "no `{phrase}` in:\n{info}");
        }
    }
}

/// The sources that `test` has compiled, in a process of its own. In that one it gives `None`.
fn sources_of(name: &str, test: impl FnOnce()) -> Option<Vec<String>> {
    let folder = std::env::temp_dir().join(format!("acc-{name}-{}", std::process::id()));
    stderr_of(&[("ACC_DUMP_CUDA", folder.to_str().unwrap())], test)?;
    let files = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path());
    let files = files.filter(|it| it.extension().unwrap() == "cu");
    let sources = files.map(|it| fs::read_to_string(it).unwrap()).collect();
    fs::remove_dir_all(folder).unwrap();
    Some(sources)
}

fn noise(len: usize, modulus: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(0..modulus)).collect()
}
