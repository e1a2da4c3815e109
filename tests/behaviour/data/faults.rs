//! Panics, and a device that runs out of memory.

use super::queues::add_later;
use super::{N, panics_with, ramp, ramped};

#[test]
#[acc::offload]
fn a_panic_in_a_region_loses_no_finished_kernel() {
    let (mut a, mut b) = (vec![0; N], vec![0; N]);
    panics_with(&["by the host"], || {
        #[acc::data(copy(a))]
        {
            ramp(&mut a);
            assert!(a.is_empty(), "by the host");
        }
    });
    panics_with(&["out of bounds"], || {
        #[acc::data(copy(a, b))]
        {
            ramp(&mut a);
            add_later(&a, &mut b, 1, 1);
        }
    });
    assert_eq!(a, ramped(2));
}

#[test]
fn a_forgotten_region_touches_no_freed_memory() {
    use std::task::{Context, Waker};

    #[acc::offload]
    async fn suspended(a: &mut [i64]) {
        #[acc::data(copy(a))]
        {
            ramp(a);
            std::future::pending::<()>().await;
        }
    }
    let mut a = vec![0; N];
    let mut future = Box::pin(suspended(&mut a));
    let mut context = Context::from_waker(Waker::noop());
    assert!(future.as_mut().poll(&mut context).is_pending());
    std::mem::forget(future);
    drop(a);
    let mut next = vec![0; N];
    ramp(&mut next);
    acc::wait!();
    assert_eq!(next, ramped(1));
}

#[cfg(feature = "emulator")]
mod with_little_memory {
    use super::*;
    use crate::support::stderr_of;

    /// Room for a queue's own 20,736 bytes and two arrays of `N` elements, but not for three.
    const SETTINGS: [(&str, &str); 2] = [
        ("ACC_DEVICE_TYPE", "emulator"),
        ("ACC_EMULATOR_MEMORY", "41216"),
    ];

    #[test]
    #[acc::offload]
    fn running_out_names_the_array_and_spoils_nothing() {
        stderr_of(&SETTINGS, || {
            let (mut small, mut large) = (vec![0; N], vec![7; 2 * N]);
            let words = [
                "out of memory",
                "`large`",
                "16000 bytes",
                "12288 bytes are free",
            ];
            panics_with(&words, || {
                #[acc::data(copy(small, large))]
                {
                    ramp(&mut small);
                    ramp(&mut large);
                }
            });
            assert_eq!((&small, &large), (&ramped(1), &vec![7; 2 * N]));
            // This fits only once the pool has given up the small array's block.
            ramp(&mut large);
            assert!(large.into_iter().eq(7..7 + 2 * N as i64));
        });
    }

    #[test]
    #[acc::offload]
    fn ranges_let_a_larger_array_through() {
        stderr_of(&SETTINGS, || {
            let mut a = vec![0; 10 * N];
            for start in (0..a.len()).step_by(N) {
                #[acc::data(copy(a[start..start + N]))]
                for _ in 0..2 {
                    ramp(&mut a[start..start + N]);
                }
            }
            assert_eq!(a, ramped(2).repeat(10));
        });
    }
}
