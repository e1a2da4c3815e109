//! The clauses of `acc::data`, and what they cost.

use super::{BYTES, N, moves, panics_with, ramp, ramped, successor, total};
use std::mem::swap;

#[test]
fn without_a_region_each_launch_copies() {
    moves(3 * BYTES, 2 * BYTES, || {
        let mut a = vec![0; N];
        ramp(&mut a);
        ramp(&mut a);
        assert_eq!(total(&a), ramped(2).iter().sum());
    });
}

#[test]
#[acc::offload]
fn a_region_copies_once_each_way() {
    moves(BYTES, BYTES, || {
        let mut a = vec![0; N];
        #[acc::data(copy(a))]
        for _ in 0..10 {
            ramp(&mut a);
            assert_eq!((a.len(), a.is_empty()), (N, false));
        }
        assert_eq!(a, ramped(10));
    });
}

#[test]
#[acc::offload]
fn swaps_are_free_and_clauses_stay_with_the_names() {
    moves(BYTES, BYTES, || {
        let (mut a, mut b) = (ramped(1), vec![0; N]);
        #[acc::data(copy(a), create(b))]
        for step in 0..7 {
            successor(&a, &mut b);
            match step % 2 {
                0 => swap(&mut a, &mut b),
                _ => (a, b) = (b, a),
            }
        }
        assert_eq!(a, Vec::from_iter(7..7 + N as i64));
    });
}

#[test]
#[acc::offload]
fn fixed_arrays_swap_too() {
    moves(BYTES, 2 * BYTES, || {
        let (mut a, mut b) = ([0; N], [0; N]);
        #[acc::data(copy(a, b))]
        for _ in 0..5 {
            successor(&a, &mut b);
            swap(&mut a, &mut b);
        }
        assert_eq!((a, b), ([5; N], [4; N]));
    });
}

#[test]
#[acc::offload]
fn a_swap_with_an_array_outside_the_region_takes_current_values_along() {
    let (mut a, mut outside) = (vec![0; N], vec![5; N]);
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        swap(&mut a, &mut outside);
        assert_eq!(total(&a), 5 * N as i64);
    }
    assert_eq!(outside, ramped(1));
}

#[test]
#[acc::offload]
fn host_code_moves_only_what_it_names() {
    moves(BYTES + 3 * (80 + 8), BYTES + 3 * (80 + 80 + 8), || {
        let (mut a, mut want) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(a))]
        {
            for _ in 0..3 {
                ramp(&mut a);
                let halo = a[N - 10..].to_vec();
                a[..=9].copy_from_slice(&halo);
                a[500] = 1;
            }
            ramp(&mut a);
        }
        for round in 0..4 {
            want.iter_mut().zip(0..).for_each(|(x, i)| *x += i);
            if round < 3 {
                want.copy_within(N - 10.., 0);
                want[500] = 1;
            }
        }
        assert_eq!(a, want);
    });
}

#[test]
#[acc::offload]
fn ranges_of_one_array_may_have_different_clauses() {
    let mut a = vec![0; N];
    #[acc::data(copyin(a[..300]), copy(a[300..]))]
    {
        #[acc::parallel_loop]
        for i in 300..N {
            a[i] = i as i64;
        }
    }
    assert_eq!((&a[..300], &a[300..]), (&[0; 300][..], &ramped(1)[300..]));
}

#[test]
#[acc::offload]
fn a_callee_that_writes_a_copyin_array_has_it_copied_back() {
    let mut a = vec![0; N];
    #[acc::data(copyin(a))]
    {
        ramp(&mut a);
    }
    assert_eq!(a, ramped(1));
}

#[test]
#[acc::offload]
fn a_false_condition_makes_no_region() {
    let a = vec![0i64; N];
    for wanted in [false, true] {
        #[acc::data(copyin(a), if(wanted))]
        {
            assert_eq!(acc::is_present(&a), wanted);
        }
        assert!(!acc::is_present(&a));
    }
}

#[test]
#[acc::offload]
fn present_names_the_array_and_suggests_offload() {
    fn plain(from: &[i64], to: &mut [i64]) {
        successor(from, to);
    }
    let (a, mut b) = (vec![0; N], vec![0; N]);
    panics_with(
        &["mod.rs:", "`from`", "not present", "#[acc::offload]"],
        || {
            #[acc::data(copyin(a), copy(b))]
            {
                plain(&a, &mut b);
            }
        },
    );
    successor(&[], &mut []);
}

#[test]
#[acc::offload]
fn default_present_applies_to_arrays_in_no_clause() {
    let (a, mut b, gain) = (ramped(1), vec![0; N], 3);
    for resident in [true, false] {
        let mut run = || {
            #[acc::data(copyin(a), if(resident))]
            {
                ramp_from(&a, &mut b, gain);
            }
        };
        match resident {
            true => run(),
            false => panics_with(&["`a`", "not present"], run),
        }
    }
    assert_eq!(b, ramped(3));
}

#[acc::parallel_loop(default(present), copyout(b))]
fn ramp_from(a: &[i64], b: &mut [i64], gain: i64) {
    for i in 0..b.len() {
        b[i] = gain * a[i];
    }
}

#[test]
#[acc::offload]
fn a_range_out_of_bounds_is_named() {
    let a = vec![0i64; 10];
    panics_with(&["regions.rs:", "5..11", "`a`", "10"], || {
        #[acc::data(copyin(a[5..11]))]
        {}
    });
}

#[test]
#[acc::offload]
fn a_scalar_that_kernels_write_is_current_everywhere() {
    let (mut count, mut a) = (0u32, vec![0u32; N]);
    #[acc::data(copy(count, a))]
    for round in 1..4 {
        #[acc::parallel_loop]
        for i in 0..N {
            if i % 2 == 0 {
                #[acc::atomic]
                count += 1;
            }
        }
        #[acc::parallel_loop]
        for i in 0..N {
            a[i] = count;
        }
        assert_eq!((count, a[7]), (501 * round - 1, count));
        count += 1;
    }
    assert_eq!(count, 1503);
}

#[test]
#[acc::offload]
fn host_data_gives_the_address_of_current_values() {
    let mut a = vec![0i64; N];
    let host = a.as_ptr().addr() as u64;
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        let (whole, tail);
        #[acc::host_data(use_device(a))]
        {
            whole = (a.address(), a.len());
        }
        #[acc::host_data(use_device(a[10..]))]
        {
            tail = (a.address(), a.len());
        }
        assert_eq!((whole.1, tail), (N, (whole.0 + 80, N - 10)));
        let on_cpu = [acc::DeviceKind::Host, acc::DeviceKind::Multicore];
        assert_eq!(whole.0 == host, on_cpu.contains(&acc::device_type()));
        ramp(&mut a);
    }
    assert_eq!(a, ramped(2));
    panics_with(&["`a`", "not present"], || {
        #[acc::host_data(use_device(a))]
        {
            a.len()
        }
    });
}

#[test]
#[acc::offload]
fn data_follows_a_change_of_device() {
    let (first, mut a) = (acc::device_type(), vec![0; N]);
    #[acc::data(copy(a))]
    for kind in [first, acc::DeviceKind::Host, first] {
        acc::set_device_type(kind).unwrap();
        ramp(&mut a);
    }
    assert_eq!(a, ramped(3));
}

#[test]
fn regions_run_inside_a_rayon_pool() {
    use rayon::prelude::*;

    #[acc::offload]
    fn work(part: &mut [i64]) {
        #[acc::data(copy(part))]
        for _ in 0..3 {
            ramp(part);
        }
    }
    let mut all = vec![0; 8 * N];
    all.par_chunks_mut(N).for_each(work);
    assert_eq!(all, ramped(3).repeat(8));
}
