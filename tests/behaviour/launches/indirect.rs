//! A launch whose indices come from data is put off only while it is sure to pass its checks.

use super::{has_queues, numbers};
use crate::support::{panic_of, stderr_of};
use acc::Managed;

const LEN: usize = 40;

type Array<T> = Managed<Vec<T>>;

#[acc::parallel_loop]
fn gather(to: &mut [u64], from: &[u64], index: &[u32], shift: usize, limit: u64) {
    for i in 0..to.len() {
        if i as u64 >= limit {
            continue;
        }
        to[i] = to[i].wrapping_add(from[index[i] as usize + shift]);
    }
}

/// The arrays, once a launch on them has been repeated. Each index is below `LEN - 1`, but the last.
#[acc::offload]
fn settled(limit: u64, last: u32) -> (Array<u64>, Array<u64>, Array<u32>) {
    let (mut to, from) = (
        Managed::new(vec![0; LEN]),
        Managed::new(numbers(LEN as u64, 1)),
    );
    let index = Managed::new(
        (1..LEN as u32)
            .map(|it| it * 7 % 39)
            .chain([last])
            .collect::<Vec<_>>(),
    );
    for _ in 0..4 {
        gather(&mut to, &from, &index, 0, limit);
    }
    (to, from, index)
}

#[track_caller]
fn assert_overruns(launch: impl FnOnce()) {
    assert!(panic_of(launch).contains("index out of bounds"));
}

#[test]
fn a_time_loop_over_one_mesh_does_not_wait_for_each_step() {
    const STEPS: usize = 400;
    #[acc::offload]
    fn run() {
        let (mut to, from, index) = settled(99, 0);
        for _ in 4..STEPS {
            gather(&mut to, &from, &index, 0, 99);
        }
        assert_eq!(to[1], from[14].wrapping_mul(STEPS as u64));
    }
    if let Some(trace) = stderr_of(&[("ACC_NOTIFY", "1")], run).filter(|_| has_queues()) {
        assert!(trace.matches("acc: launch").count() < STEPS, "{trace}");
    }
}

#[acc::offload]
fn launch(arrays: &mut (Array<u64>, Array<u64>, Array<u32>), shift: usize, limit: u64) {
    gather(&mut arrays.0, &arrays.1, &arrays.2, shift, limit);
}

#[test]
fn an_index_that_the_host_spoils_panics_at_its_launch() {
    let mut arrays = settled(99, 0);
    arrays.2[5] = 40;
    assert_overruns(|| launch(&mut arrays, 0, 99));
    assert_overruns(|| launch(&mut arrays, 0, 99));
}

#[test]
#[acc::offload]
fn an_index_that_a_kernel_spoils_panics_at_its_launch() {
    let (to, from, mut index) = settled(99, 0);
    #[acc::parallel_loop]
    for i in 0..LEN {
        index[i] |= 64;
    }
    let mut arrays = (to, from, index);
    assert_overruns(|| launch(&mut arrays, 0, 99));
}

#[test]
fn a_scalar_that_moves_an_index_or_guards_it_counts_too() {
    let mut arrays = settled(99, 39);
    assert_overruns(|| launch(&mut arrays, 1, 99));
    let mut arrays = settled(39, 1000);
    assert_overruns(|| launch(&mut arrays, 0, 40));
}

#[test]
fn an_index_that_the_kernel_itself_advances_is_checked_each_time() {
    #[acc::parallel_loop]
    fn walk(at: &mut [u32], sums: &mut [u64], table: &[u64]) {
        for i in 0..at.len() {
            sums[i] ^= table[at[i] as usize];
            at[i] = at[i].wrapping_add(1);
        }
    }
    #[acc::offload]
    fn run(steps: &mut u32) {
        let (mut at, mut sums) = (Managed::new(vec![0; 8]), Managed::new(vec![0; 8]));
        let table = Managed::new(numbers(10, 1));
        for _ in 0..20 {
            walk(&mut at, &mut sums, &table);
            *steps += 1;
        }
    }
    let mut steps = 0;
    assert_overruns(|| run(&mut steps));
    assert_eq!(steps, 10);
}
