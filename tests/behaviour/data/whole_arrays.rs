//! `fill`, copies and clones run on the device.

use super::{BYTES, N, moves, ramp, ramped, total};
use acc::Managed;

#[acc::offload]
fn save(old: &mut [i64], now: &[i64]) {
    old.copy_from_slice(now);
}

#[test]
#[acc::offload]
fn fills_and_copies_move_nothing() {
    moves(0, BYTES, || {
        let (mut a, mut old, mut owned) = (vec![9; N], vec![9; N], Managed::new(vec![9; N]));
        #[acc::data(copy(a), create(old))]
        for round in 0..3 {
            a.fill(round);
            save(&mut old, &a);
            a[..500].fill(total(&old[..2]));
            owned.clone_from_slice(&a);
            let (low, high) = a.split_at_mut(500);
            high.copy_from_slice(low);
            low[100..].copy_from_slice(&owned[600..]);
        }
        assert_eq!([a[99], a[100], a[499], a[500]], [4, 2, 2, 4]);
    });
}

#[test]
#[acc::offload]
fn a_copy_to_the_host_leaves_its_source_alone() {
    let (mut a, mut old) = (vec![0; N], vec![0; N]);
    #[acc::data(copy(a))]
    for round in 1..4 {
        ramp(&mut a[..500]);
        save(&mut old, &a);
        assert_eq!((old[499], old[500]), (499 * round, 0));
    }
}

#[test]
#[acc::offload]
fn lengths_that_differ_panic_as_ever() {
    let (mut a, b) = (vec![0; N], vec![0; 3]);
    super::panics_with(&["does not match"], || {
        #[acc::data(copy(a), copyin(b))]
        {
            ramp(&mut a);
            a.copy_from_slice(&b);
        }
    });
}

#[test]
#[acc::offload]
fn a_clone_of_a_managed_is_made_on_the_device() {
    moves(BYTES, 2 * BYTES, || {
        let mut a = Managed::new(vec![0; N]);
        ramp(&mut a);
        let mut b = a.clone();
        ramp(&mut b);
        assert_eq!((a.into_inner(), b.into_inner()), (ramped(1), ramped(2)));
    });
}

#[test]
#[acc::offload]
fn a_users_clone_runs_for_each_element() {
    #[derive(Copy, acc::DeviceType)]
    struct Aging(i64);
    #[expect(clippy::non_canonical_clone_impl)]
    impl Clone for Aging {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    let (mut a, b) = ([Aging(0); N], [Aging(5); N]);
    #[acc::data(copy(a), copyin(b))]
    {
        a.clone_from_slice(&b);
    }
    assert!(a.iter().all(|it| it.0 == 6));
}

#[test]
#[acc::offload]
fn a_derived_clone_runs_on_the_device() {
    #[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
    struct Force(i32, i32);
    moves(0, BYTES, || {
        let (mut now, mut old) = (vec![Force(1, 2); N], vec![Force(3, 4); N]);
        #[acc::data(copy(now), create(old))]
        {
            old.fill(Force(5, 6));
            now.clone_from(&old);
        }
        assert_eq!(now, [Force(5, 6); N]);
    });
}
