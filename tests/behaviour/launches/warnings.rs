//! Warnings about launches, and `ACC_STRICT`.

use crate::support::{panic_of, stderr_of};

#[acc::offload]
fn shift(a: &mut [u32], by: usize) {
    #[acc::parallel_loop]
    for i in 0..a.len() - by {
        a[i + by] = a[i];
    }
}

#[test]
fn strictness_makes_a_warning_a_panic_each_time() {
    stderr_of(&[("ACC_STRICT", "1")], || {
        let mut a = [1; 100];
        shift(&mut a, 50);
        for _ in 0..2 {
            let message = panic_of(|| shift(&mut a, 1));
            assert!(
                message.contains("acc: warning") && message.contains("warnings.rs"),
                "{message}"
            );
        }
    });
}

#[test]
fn a_malformed_strictness_is_named() {
    stderr_of(&[("ACC_STRICT", "very")], || {
        assert!(panic_of(|| shift(&mut [1; 100], 50)).contains("ACC_STRICT=very"));
    });
}

#[test]
fn a_long_parallel_block_with_no_parallel_loop_warns_once() {
    #[acc::offload]
    fn raise(levels: &mut [u8]) {
        #[acc::parallel]
        {
            levels.iter_mut().for_each(|level| *level ^= 1);
        }
        #[acc::serial]
        {
            levels.iter_mut().for_each(|level| *level ^= 2);
        }
    }
    let run = || {
        [9_999, 10_000, 20_000]
            .into_iter()
            .for_each(|len| raise(&mut vec![0; len]))
    };
    if let Some(stderr) = stderr_of(&[], run) {
        assert_eq!(stderr.matches("acc: warning").count(), 1, "{stderr}");
        assert!(
            stderr.contains("10000 iterations on one thread"),
            "{stderr}"
        );
    }
}
