//! Choosing, listing, splitting and rotating leave an array on the device.

use super::{BYTES, N, moves, ramp, ramped, successor, total};
use acc::Managed;

#[test]
#[acc::offload]
fn a_chosen_reference_is_resident() {
    moves(BYTES, 2 * BYTES, || {
        let (mut even, mut odd) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(even, odd))]
        for step in 0..8 {
            match step % 4 {
                0 | 1 => {
                    let (from, to) = if step % 2 == 0 {
                        (&even, &mut odd)
                    } else {
                        (&odd, &mut even)
                    };
                    successor(from, to);
                }
                2 => {
                    let [from, to]: [&mut [i64]; 2] = [&mut even, &mut odd];
                    successor(from, to);
                }
                _ => successor(if step > 0 { &odd } else { &[] }, &mut even),
            }
        }
        assert_eq!((even, odd), (vec![8; N], vec![7; N]));
    });
}

#[test]
#[acc::offload]
fn a_reference_to_an_array_outside_the_region_is_not() {
    moves(3 * BYTES, 3 * BYTES, || {
        let (mut inside, mut outside) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(inside))]
        for _ in 0..2 {
            for (a, resident) in [(&mut inside, true), (&mut outside, false)] {
                assert_eq!(acc::is_present(a), resident);
                ramp(a);
            }
        }
        assert_eq!((inside, outside), (ramped(2), ramped(2)));
    });
}

#[test]
#[acc::offload]
fn options_and_tuples_of_references_are_lent() {
    #[acc::offload]
    fn step(pair: (&[i64], &mut [i64]), extra: Option<&mut [i64]>) {
        let (from, to) = pair;
        successor(from, to);
        if let Some(extra) = extra {
            successor(to, extra);
        }
    }
    moves(BYTES, 2 * BYTES, || {
        let (mut a, mut b, mut c) = (vec![0; N], vec![0; N], vec![0; N]);
        #[acc::data(copy(a, c), create(b))]
        for _ in 0..3 {
            step((&a, &mut b), Some(&mut c));
            step((&c, &mut a), None);
        }
        assert_eq!((a, c), (vec![9; N], vec![8; N]));
    });
}

#[test]
#[acc::offload]
fn owners_rotate_by_assignment_and_through_a_temporary() {
    moves(BYTES, BYTES, || {
        let (mut past, mut now, mut next) = (vec![0; N], vec![0; N], vec![0; N]);
        #[acc::data(copy(now), create(past, next))]
        for step in 0..6 {
            successor(&now, &mut next);
            if step % 2 == 0 {
                (past, now, next) = (now, next, past);
            } else {
                let oldest = past;
                past = now;
                now = next;
                next = oldest;
            }
        }
        assert_eq!(now, [6; N]);
    });
}

#[test]
#[acc::offload]
fn an_owner_takes_its_values_out_of_the_region() {
    let (mut a, mut kept) = (vec![0; N], Vec::new());
    #[acc::data(create(a))]
    for _ in 0..3 {
        ramp(&mut a);
        let mut old = a;
        a = vec![0; N];
        ramp(&mut old);
        if kept.len() < 2 {
            kept.push(old);
        }
    }
    assert_eq!(kept, [ramped(2), ramped(2)]);
}

#[test]
#[acc::offload]
fn references_rotate() {
    #[acc::offload]
    fn leap<'a>(mut past: &'a mut [i64], mut now: &'a mut [i64], mut next: &'a mut [i64]) {
        #[acc::data(copy(past, now, next))]
        for _ in 0..4 {
            successor(now, next);
            (past, now, next) = (now, next, past);
        }
    }
    moves(BYTES, 3 * BYTES, || {
        let mut levels = [[0; N]; 3];
        let [past, now, next] = &mut levels;
        leap(past, now, next);
        assert_eq!(levels, [[2; N], [3; N], [4; N]]);
    });
}

#[test]
#[acc::offload]
fn host_code_moves_only_the_part_that_it_uses() {
    fn exchange(send: &[i64], receive: &mut [i64]) {
        receive.copy_from_slice(send);
    }
    moves(BYTES + 2 * 80, BYTES + 2 * 160, || {
        let (mut a, mut want) = (vec![0; N], vec![0; N]);
        #[acc::data(copy(a))]
        for _ in 0..3 {
            ramp(&mut a);
            let (halo, own) = a.split_at_mut(10);
            exchange(&own[980..], halo);
        }
        for _ in 0..3 {
            want.iter_mut().zip(0..).for_each(|(x, i)| *x += i);
            want.copy_within(990.., 0);
        }
        assert_eq!(a, want);
    });
}

#[test]
#[acc::offload]
fn chunks_are_resident() {
    moves(BYTES, 2 * BYTES, || {
        let (mut a, mut b) = (Managed::new(vec![0; N]), vec![0; N]);
        #[acc::data(copy(b))]
        for _ in 0..3 {
            for (from, to) in a.chunks(250).zip(b.chunks_mut(250)) {
                successor(from, to);
            }
            for (k, part) in a.chunks_mut(500).enumerate() {
                successor(&b[500 * k..][..500], part);
            }
        }
        assert_eq!((a.into_inner(), b), (vec![6; N], vec![5; N]));
    });
}

#[test]
#[acc::offload]
fn a_destructor_sees_current_values() {
    struct Check<'a>(&'a [i64]);
    struct Named<'a> {
        check: Check<'a>,
        whole: &'a [i64],
    }
    impl Drop for Named<'_> {
        fn drop(&mut self) {
            assert_eq!((self.check.0, self.whole), (&[][..], &ramped(1)[..]));
        }
    }
    let mut a = vec![0; N];
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        let _guard = Named {
            check: Check(&[]),
            whole: &a,
        };
    }
}

#[test]
#[acc::offload]
fn a_reference_that_plain_code_replaces_is_another_array() {
    fn point<'a>(at: &mut &'a mut [i64], to: &'a mut [i64]) {
        *at = to;
    }
    let (mut a, mut other) = (vec![0; N], vec![0; N]);
    #[acc::data(copy(a))]
    {
        let mut now: &mut [i64] = &mut a;
        ramp(now);
        point(&mut now, &mut other);
        ramp(now);
        ramp(now);
        assert_eq!((total(&a), other[1]), (999 * 500, 2));
    }
}

#[test]
#[acc::offload]
fn a_choice_needs_no_variable() {
    moves(0, 2 * BYTES, || {
        let (mut a, mut b) = (vec![9; N], vec![9; N]);
        #[acc::data(copy(a, b))]
        for step in 0..2 {
            (if step == 0 { &mut a } else { &mut b }).fill(0);
            ramp([&mut a, &mut b][step]);
            ramp(match step {
                0 => &mut a,
                _ => &mut b,
            });
            let later;
            match step {
                0 => later = &mut a,
                _ => later = &mut b,
            }
            ramp(later);
        }
        assert_eq!((a, b), (ramped(3), ramped(3)));
    });
}

#[test]
#[acc::offload]
fn the_ends_of_a_list_are_resident() {
    moves(2 * BYTES, 2 * BYTES, || {
        let mut levels = vec![vec![0; N]; 2];
        #[acc::data(copy(levels))]
        {
            for _ in 0..3 {
                let (fine, rest) = levels.split_first_mut().unwrap();
                ramp(fine);
                ramp(rest.last_mut().unwrap());
            }
            levels[1][1] = 7;
        }
        assert_eq!((&levels[0], levels[1][1]), (&ramped(3), 7));
    });
}
