//! Sequences of launches: put off, fused and replayed.

mod endings;
mod fusion;
mod indirect;
mod replay;
mod sequences;
#[cfg(feature = "emulator")]
mod several_devices;
mod warnings;

use acc::DeviceKind;

/// Whether launches on this device are commands in a queue, as opposed to calls.
fn has_queues() -> bool {
    matches!(
        acc::device_type(),
        DeviceKind::Nvidia | DeviceKind::Emulator
    )
}

#[acc::parallel_loop]
fn axpy(y: &mut [u64], a: u64, x: &[u64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = y.wrapping_add(a.wrapping_mul(*x));
    }
}

/// Reads its neighbours, so no loop that writes `from` can share its kernel.
#[acc::parallel_loop]
fn smooth(to: &mut [u64], from: &[u64], salt: u64) {
    for i in 1..to.len() - 1 {
        to[i] = from[i - 1].wrapping_add(from[i + 1]) ^ salt;
    }
}

#[acc::parallel_loop(reduction(^: all))]
fn checksum(a: &[u64]) -> u64 {
    let mut all = 0;
    for i in 0..a.len() {
        all ^= a[i].wrapping_mul(i as u64 | 1);
    }
    all
}

/// The loops above, with no directives.
mod plain {
    pub fn axpy(y: &mut [u64], a: u64, x: &[u64]) {
        (y.iter_mut().zip(x)).for_each(|(y, x)| *y = y.wrapping_add(a.wrapping_mul(*x)));
    }

    pub fn smooth(to: &mut [u64], from: &[u64], salt: u64) {
        (1..to.len() - 1).for_each(|i| to[i] = from[i - 1].wrapping_add(from[i + 1]) ^ salt);
    }

    pub fn checksum(a: &[u64]) -> u64 {
        (a.iter().zip(0u64..)).fold(0, |all, (a, i)| all ^ a.wrapping_mul(i | 1))
    }
}

fn numbers(len: u64, seed: u64) -> Vec<u64> {
    (0..len)
        .map(|i| (i + seed).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 7)
        .collect()
}
