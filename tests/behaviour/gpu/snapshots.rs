//! The CUDA that a few small loops become. `INSTA_UPDATE=always` accepts a change.

use super::sources_of;

/// The one kernel that `test` launches, without the support code.
fn check(name: &str, test: impl FnOnce()) {
    let on_emulator = || {
        acc::set_device_type(acc::DeviceKind::Emulator).unwrap();
        test();
    };
    if let Some(sources) = sources_of(name, on_emulator) {
        assert_eq!(sources.len(), 1);
        let start = sources[0].find("struct alignas(16) arguments").unwrap();
        insta::assert_snapshot!(name, sources[0][start..].replace(file!(), "snapshots.rs"));
    }
}

#[acc::parallel_loop]
fn scale(a: &mut [f64], by: f64) {
    for x in a.iter_mut() {
        *x *= by;
    }
}

#[test]
fn wide_accesses() {
    check("wide_accesses", || scale(&mut vec![1.0; 1024], 2.0));
}

#[acc::parallel_loop(reduction(max: high))]
fn highest(v: &[f32], picks: &[usize]) -> f32 {
    let mut high = 0.0f32;
    for i in 0..picks.len() {
        high = high.max(v[picks[i]]);
    }
    high
}

#[test]
fn reduction_with_a_check() {
    check("reduction_with_a_check", || {
        assert_eq!(highest(&[1.0, 3.0, 2.0], &[2, 0]), 2.0);
    });
}

#[acc::offload]
fn reverse_rows(rows: &mut [[u8; 64]]) {
    #[acc::parallel_loop(gang, vector_length(64))]
    for row in rows.iter_mut() {
        let mut copy = [0; 64];
        #[acc::for_loop(vector)]
        for i in 0..64 {
            copy[i] = row[i];
        }
        #[acc::for_loop(vector)]
        for i in 0..64 {
            row[i] = copy[63 - i];
        }
    }
}

#[test]
fn shared_memory_and_barriers() {
    check("shared_memory_and_barriers", || {
        reverse_rows(&mut [[0; 64]; 2])
    });
}
