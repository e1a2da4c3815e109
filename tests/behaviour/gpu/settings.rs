//! The environment variables of the devices that run generated CUDA, and their limits.

use super::{filling, runs_cuda, sources_of};
use crate::support::{panic_of, stderr_of};

#[acc::parallel_loop]
fn residues(out: &mut [usize], modulus: usize) {
    for i in 0..out.len() {
        for k in 0..modulus {
            out[i] += (i + k) % modulus;
        }
    }
}

fn check_residues(len: usize, modulus: usize) {
    let mut out = vec![0; len];
    residues(&mut out, modulus);
    assert!(out.iter().all(|&sum| sum == modulus * (modulus - 1) / 2));
}

#[test]
fn a_size_that_keeps_changing_stops_causing_compilations() {
    let test = || (300..330).for_each(|modulus| check_residues(filling(1), modulus));
    if !runs_cuda() {
        return test();
    }
    if let Some(sources) = sources_of("variants", test) {
        // A GPU also compiles the schedules that it times.
        let most = if acc::device_type() == acc::DeviceKind::Nvidia {
            12
        } else {
            5
        };
        assert!((2..=most).contains(&sources.len()), "{}", sources.len());
        assert!(sources.iter().all(|it| it.contains("residues_6(")));
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    if !runs_cuda() {
        return check_residues(10, 3);
    }
    let below_a_file = std::env::current_exe().unwrap().join("cuda");
    stderr_of(&[("ACC_DUMP_CUDA", below_a_file.to_str().unwrap())], || {
        let message = panic_of(|| check_residues(10, 3));
        assert!(message.contains("ACC_DUMP_CUDA=") && message.contains("settings.rs:6"));
    });
}

#[test]
fn a_missing_compiler_is_named_with_the_cure() {
    if !runs_cuda() {
        return check_residues(10, 3);
    }
    let missing = [
        ("ACC_CXX", "missing"),
        ("ACC_NVRTC", "missing"),
        ("ACC_EMULATOR_NVRTC", ""),
    ];
    stderr_of(&missing, || {
        let message = panic_of(|| check_residues(10, 3));
        assert!(
            message.contains("=missing: ") && message.contains("or unset"),
            "{message}"
        );
    });
}

#[acc::routine]
fn depth_of(n: u32) -> u32 {
    if n == 0 {
        0
    } else {
        1 + depth_of(n - 1) % 1000
    }
}

#[acc::parallel_loop]
fn descend(depths: &mut [u32]) {
    for depth in depths.iter_mut() {
        *depth = depth_of(*depth);
    }
}

#[test]
fn recursion_that_outgrows_the_stack_is_a_panic() {
    if runs_cuda() {
        let message = panic_of(|| descend(&mut [1, 10_000_000]));
        assert!(
            message.contains("`depth_of`") && message.contains("ACC_STACK_BYTES"),
            "{message}"
        );
    }
    let mut depths = [0, 1, 100];
    descend(&mut depths);
    assert_eq!(depths, [0, 1, 100]);
}

#[test]
fn a_large_array_arrives_whole() {
    #[acc::parallel_loop]
    fn mix(v: &mut [u32]) {
        for (i, x) in v.iter_mut().enumerate() {
            *x = x.wrapping_mul(3) ^ i as u32;
        }
    }
    let len = filling(50) as u32;
    let mut v: Vec<u32> = (0..len).collect();
    mix(&mut v[1..]);
    assert!((1..len).all(|i| v[i as usize] == i.wrapping_mul(3) ^ (i - 1)));
}

#[test]
fn an_unknown_schedule_is_named_with_those_that_exist() {
    if !runs_cuda() {
        return check_residues(10, 3);
    }
    stderr_of(&[("ACC_SCHEDULE", "fastest")], || {
        let message = panic_of(|| check_residues(10, 3));
        assert!(message.contains("ACC_SCHEDULE=fastest") && message.contains("staged"));
    });
}
