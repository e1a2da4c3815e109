//! Host code sees current values at each point of a statement, in Rust's order of evaluation.

use super::{BYTES, N, moves, ramp, ramped, total};
use std::num::Wrapping;

/// Ramps `a`, and gives its second element.
#[acc::offload]
fn sweep(a: &mut [i64]) -> i64 {
    ramp(a);
    total(&a[1..2])
}

#[test]
#[acc::offload]
fn a_named_closure_runs_where_it_is_called() {
    let mut a = vec![0; N];
    #[acc::data(copy(a))]
    {
        let mut step = || sweep(&mut a);
        step();
        assert_eq!(format!("{} {:?}", step(), &a[..3]), "2 [0, 2, 4]");
        let mut step = || sweep(&mut a);
        assert_eq!(format!("{a:?} {}", step()), format!("{:?} 3", ramped(3)));
        let mut step = || sweep(&mut a);
        a = vec![step(); 2];
    }
    assert_eq!(a, [4; 2]);
}

#[test]
#[acc::offload]
fn a_macro_that_calls_a_closure_sees_what_that_wrote() {
    let mut a = vec![0; N];
    #[acc::data(copy(a))]
    {
        let mut step = || sweep(&mut a);
        assert!(matches!((step(), a[2]), (1, 2)));
    }
}

#[test]
#[acc::offload]
fn an_update_comes_after_its_right_side() {
    #[derive(Clone, Copy, acc::DeviceType)]
    struct Count(i64);
    impl std::ops::SubAssign<i64> for Count {
        fn sub_assign(&mut self, by: i64) {
            self.0 -= by;
        }
    }
    #[acc::offload]
    fn counted(all: &[Count]) -> i64 {
        let mut sum = 0;
        #[acc::parallel_loop(reduction(+: sum))]
        for i in 0..all.len() {
            sum += all[i].0;
        }
        sum
    }
    let (mut counts, mut a, mut at) = ([Count(1); N], vec![0; N], Wrapping(0));
    let mut next = || {
        at += 1;
        at.0
    };
    #[acc::data(copy(counts, a))]
    {
        counts[0] -= counted(&counts);
        assert_eq!(counted(&counts), 0);
        counts[next()] -= counted(&counts[1..]);
        assert_eq!(counted(&counts), -999);
        a[next()] += sweep(&mut a);
        a[next()] = sweep(&mut a);
        assert_eq!(total(&a[..4]), 2 + 5 + 2);
    }
}

#[test]
#[acc::offload]
fn an_index_sees_an_earlier_target_of_its_assignment() {
    let (mut a, mut at) = (vec![0; N], 1);
    #[acc::data(copy(a))]
    {
        ramp(&mut a[at..]);
        (at, a[at + 1]) = (5, -9);
        assert_eq!(total(&a[at..8]), 4 - 9 + 6);
    }
}

#[acc::offload]
fn prefix_sums(from: &[i64], to: &mut [i64], stride: usize, offload: bool) {
    #[acc::parallel_loop(if(offload))]
    for i in 0..to.len() {
        to[i * stride] += from[i];
    }
}

#[test]
#[acc::offload]
fn a_loop_on_the_cpu_downloads_nothing_behind_a_shared_reference() {
    // Each loop on the CPU reads a copy of its own, so the array itself comes down only at the end.
    moves(BYTES, 3 * BYTES, || {
        let (mut a, mut sums) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(a))]
        {
            ramp(&mut a);
            prefix_sums(&a, &mut sums, 1, false);
            prefix_sums(&a, &mut sums, 0, true);
        }
        assert_eq!((sums[0], &sums[1..]), (999 * 500, &a[1..]));
    });
}
