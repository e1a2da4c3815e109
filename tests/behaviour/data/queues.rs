//! `async`, `wait` and asynchronous `update!`.

use super::{BYTES, N, moves, panics_with, ramped};
use acc::Managed;

/// Adds `from`, shifted, to `to`. A shift above zero runs out of bounds.
#[acc::parallel_loop(async(queue))]
pub fn add_later(from: &[i64], to: &mut [i64], shift: usize, queue: u8) {
    for i in 0..to.len() {
        to[i] += from[i + shift];
    }
}

#[test]
#[acc::offload]
fn queues_wait_for_each_other_by_themselves() {
    let (mut a, mut b) = (vec![1; N], vec![0; N]);
    #[acc::data(copy(a, b), async(3))]
    for _ in 0..5 {
        add_later(&a, &mut b, 0, 1);
        add_later(&b, &mut a, 0, 2);
    }
    assert_eq!((a, b), (vec![89; N], vec![55; N]));
}

#[test]
#[acc::offload]
fn a_host_write_does_not_overtake_a_queued_reader() {
    let (mut a, mut b, mut c) = (vec![1; N], vec![0; N], vec![0; N]);
    #[acc::data(copy(a, b, c))]
    {
        add_later(&a, &mut b, 0, 1);
        a.fill(2);
        add_later(&a, &mut c, 0, 2);
    }
    assert_eq!((b, c), (vec![1; N], vec![2; N]));
}

#[test]
#[acc::offload]
fn data_outlives_the_work_on_it() {
    let mut sum = Managed::new(vec![0; N]);
    for queue in 0..100 {
        let term = Managed::new(ramped(1));
        add_later(&term, &mut sum, 0, queue);
    }
    assert_eq!(sum, ramped(100));
}

#[test]
#[acc::offload]
fn an_asynchronous_update_is_the_only_transfer() {
    moves(2 * BYTES, BYTES + 800, || {
        let (a, mut b) = (ramped(1), vec![0; N]);
        #[acc::data(copyin(a), copy(b))]
        {
            acc::update!(device(a, b), async(1));
            add_later(&a, &mut b, 0, 2);
            acc::update!(host(b[100..200]), async(3));
            acc::wait!(2, 3);
            assert!(acc::async_test(3));
            assert_eq!(b[100..200], a[100..200]);
            add_later(&a, &mut b, 0, 2);
            acc::update!(self(b), async, if(!b.is_empty()));
            acc::wait!();
            assert!(acc::async_test_all());
        }
        assert_eq!(b, ramped(2));
    });
}

#[test]
#[acc::offload]
fn a_later_kernel_outdates_an_asynchronous_update() {
    let (a, mut b) = (Managed::new(ramped(1)), Managed::new(vec![0; N]));
    add_later(&a, &mut b, 0, 1);
    acc::update!(host(b), async(2));
    add_later(&a, &mut b, 0, 1);
    assert_eq!(b, ramped(2));
}

#[test]
#[acc::offload]
fn a_queued_panic_surfaces_before_its_data_is_used() {
    let [a, mut b, mut c] = [0; 3].map(|_| Managed::new(vec![1; N]));
    let words = ["out of bounds", "1000"];
    panics_with(&words, || {
        add_later(&a, &mut b, 1, 1);
        acc::wait!(1);
    });
    panics_with(&words, || {
        add_later(&a, &mut b, 1, 1);
        b[0]
    });
    panics_with(&words, || {
        add_later(&a, &mut b, 1, 1);
        add_later(&b, &mut c, 0, 2);
    });
    add_later(&a, &mut c, 0, 1);
    assert_eq!(c, vec![2; N]);
}
