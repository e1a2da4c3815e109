//! OpenACC's rarer data clauses.

use super::{BYTES, N, moves, ramp, ramped};
use acc::Managed;

#[test]
#[acc::offload]
fn no_create_uses_a_copy_and_makes_none() {
    moves(3 * BYTES, 3 * BYTES, || {
        let (mut inside, mut outside) = (vec![0; N], vec![0; N]);
        #[acc::data(copyin(inside), copyout(inside))]
        {
            #[acc::data(no_create(inside, outside))]
            for _ in 0..2 {
                assert!(acc::is_present(&inside) && !acc::is_present(&outside));
                ramp(&mut inside);
                ramp(&mut outside);
            }
        }
        assert_eq!((inside, outside), (ramped(2), ramped(2)));
    });
}

#[test]
#[acc::offload]
fn enter_and_exit_data_are_counted() {
    let mut a = Managed::new(vec![0; N]);
    acc::enter_data!(copyin(readonly: a));
    acc::enter_data!(create(a));
    ramp(&mut a);
    acc::exit_data!(delete(a));
    assert!(acc::is_present(&a));
    acc::enter_data!(copyin(a));
    acc::exit_data!(copyout(a), finalize);
    acc::update!(device(a), if_present);
    assert!(!acc::is_present(&a) && a == ramped(1));
}

#[test]
#[acc::offload]
fn host_data_waits_unless_it_is_async() {
    let on_gpu = acc::device_type() == acc::DeviceKind::Nvidia;
    let mut a = vec![0i64; N];
    #[acc::data(copy(a))]
    for round in 1..4 {
        super::queues::add_later(&ramped(1), &mut a, 0, 1);
        ramp(&mut a);
        #[acc::host_data(use_device(a[5..]), async(2))]
        {
            assert_eq!(a.len(), N - 5);
        }
        ramp(&mut a);
        #[acc::host_data(use_device(a[1..]))]
        {
            // SAFETY: every other device keeps its memory in this process.
            assert!(on_gpu || unsafe { *(a.address() as *const i64) } == 3 * round);
        }
    }
}

#[test]
#[acc::offload]
fn host_data_if_present_gives_the_hosts_address_of_an_absent_array() {
    let a = vec![0i64; N];
    let host = a.as_ptr().addr() as u64;
    #[acc::host_data(use_device(a), if_present)]
    {
        assert_eq!((a.address(), a.len()), (host, N));
    }
}
