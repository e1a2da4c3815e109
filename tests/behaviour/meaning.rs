//! Kernels mean what Rust means where C++ would mean something else. Each routine is also a host
//! function, so rustc is the reference.
#![allow(
    clippy::all,
    non_snake_case,
    unused_assignments,
    reason = "the code is odd on purpose"
)]

use crate::support::{launches_without_warning, outcome_of};

/// A test that `$routine` gives the same in a kernel as on the host, for each input below 60.
macro_rules! agrees {
    ($name:ident, $routine:ident) => {
        #[test]
        fn $name() {
            #[acc::offload]
            fn compare() {
                let mut got = vec![Default::default(); 60];
                #[acc::parallel_loop]
                for i in 0..60 {
                    got[i] = $routine(i);
                }
                assert_eq!(got, (0..60).map($routine).collect::<Vec<_>>());
            }
            launches_without_warning(compare);
        }
    };
}

#[acc::routine]
fn note(log: &mut usize, event: usize) -> usize {
    *log = *log * 4 + event;
    event
}

#[acc::routine]
fn order(i: usize) -> [usize; 6] {
    let (mut log, mut a, mut x) = (0, [1, 2, 3, 4], i);
    a[note(&mut log, 1)] = note(&mut log, 2);
    a[note(&mut log, 3)] += note(&mut log, 0);
    let _ = (
        i % 2 == 0 && note(&mut log, 1) > 0,
        i % 3 == 0 || note(&mut log, 2) > 0,
    );
    let sum = x + {
        x += 5;
        x
    } * {
        x *= 2;
        x
    };
    let least = x.min({
        x = 20;
        70
    });
    x += {
        x = 3;
        4
    };
    [log, a[1], a[3], sum, least, x]
}
agrees!(operands_are_evaluated_in_order, order);

#[acc::routine]
fn größe(class: usize) -> [usize; 2] {
    let (int, threadIdx, r#struct, é) = (class, 2, 3, 4);
    let int = {
        let int = int + 1;
        int * threadIdx
    } + int;
    [int, r#struct * é + class]
}
agrees!(any_name_will_do, größe);

#[acc::routine]
fn control(i: usize) -> [i32; 4] {
    let mut found = -1;
    'rows: for j in 0..8 {
        for k in (0..8).rev() {
            if k < j {
                continue 'rows;
            }
            if j * k == i {
                found = (10 * j + k) as i32;
                break 'rows;
            }
        }
    }
    let (mut n, mut steps) = (i + 1, 0);
    let peak = loop {
        if n == 1 || n > 100 {
            break [n as i32; 40];
        }
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    };
    let late;
    let sign = 'sign: {
        if i < 20 {
            late = 1;
            break 'sign -1;
        }
        late = 2;
        1
    };
    [found, peak[i % 40], steps, sign * late]
}
agrees!(labels_and_early_exits, control);

#[acc::routine]
fn patterns(i: usize) -> [usize; 5] {
    let values = [i % 3, i % 5, i % 7, i % 2];
    let by_length = match &values[..i % 5] {
        [] => 0,
        [only] => *only,
        [0, rest @ ..] => rest.len(),
        [first, .., last] => first * 10 + last,
    };
    let either = match (i % 4, i % 6) {
        (x, 1) | (1, x) if x > 1 => x,
        (n @ 2..=3, _) | (_, n @ ..2) => n + 10,
        _ => 99,
    };
    let mut pair = (i, Some(3));
    if let (count, Some(step)) = &mut pair {
        *count += *step;
    }
    let [_, middle @ .., _] = values;
    let Some(half) = (i % 2 == 0).then_some(i / 2) else {
        return [by_length, either, pair.0, 0, 0];
    };
    [by_length, either, pair.0, middle[1], half]
}
agrees!(patterns_bind_as_in_rust, patterns);

#[acc::routine]
fn references(i: usize) -> [usize; 5] {
    let (mut a, mut b) = (1, 2);
    *if i % 2 == 0 { &mut a } else { &mut b } += i;
    let (mut old, mut new) = (vec![1; 4], vec![0; 4]);
    for step in 0..i % 5 {
        let (from, to) = if step % 2 == 0 {
            (&old, &mut new)
        } else {
            (&new, &mut old)
        };
        for k in 0..4 {
            to[k] = from[k] + from[(k + 1) % 4] + k;
        }
    }
    std::mem::swap(&mut old, &mut new);
    let (short, long) = ([i, 1], [2, i, 3]);
    let mut rest: &[usize] = if i % 3 == 0 { &short } else { &long };
    let mut total = 0;
    while let [first, tail @ ..] = rest {
        total = 2 * total + first;
        rest = tail;
    }
    let mut best: Option<&usize> = None;
    for x in &long {
        if best.is_none_or(|best| x > best) {
            best = Some(x);
        }
    }
    [a, b, old[1] + 100 * new[2], total, *best.unwrap()]
}
agrees!(references_may_point_anywhere, references);

#[acc::routine]
fn copies(i: usize) -> [usize; 6] {
    let mut owner = (Some(vec![i; 3]), 1);
    let clone = owner.clone();
    if let Some(v) = &mut owner.0 {
        v[1] = 77;
    }
    let mut big = [i; 50];
    let before = big;
    big[i % 50] += 1;
    let mut n = i;
    let mut counter = move || {
        n += 1;
        n
    };
    counter();
    let mut twin = counter;
    counter();
    [
        before[i % 50],
        big[i % 50],
        counter(),
        twin(),
        n,
        clone.0.unwrap()[1],
    ]
}
agrees!(a_copy_shares_nothing, copies);

#[acc::routine]
fn is_even(n: usize) -> bool {
    n == 0 || is_odd(n - 1)
}

#[acc::routine]
fn is_odd(n: usize) -> bool {
    n != 0 && is_even(n - 1)
}

#[acc::routine]
fn quicksort(v: &mut [usize], swaps: &mut usize) {
    let Some(&pivot) = v.last() else { return };
    let mut low = 0;
    for k in 0..v.len() {
        if v[k] <= pivot {
            v.swap(k, low);
            low += 1;
            *swaps += 1;
        }
    }
    quicksort(&mut v[..low - 1], swaps);
    quicksort(&mut v[low..], swaps);
}

#[acc::routine]
fn bisect(f: &impl Fn(usize) -> usize, low: usize, high: usize) -> usize {
    let middle = (low + high) / 2;
    if middle == low {
        f(low)
    } else {
        bisect(f, low, middle) + bisect(f, middle, high)
    }
}

#[acc::routine]
fn recursion(i: usize) -> ([usize; 6], [usize; 3]) {
    let (mut v, mut swaps) = (std::array::from_fn(|k| (i + 3) * (k + 1) % 11), 0);
    quicksort(&mut v, &mut swaps);
    (
        v,
        [
            swaps,
            is_even(i % 9) as usize,
            bisect(&|k| k * i + v[k], 0, 6),
        ],
    )
}
agrees!(routines_may_recurse, recursion);

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
enum Side {
    Left,
    Right = 7,
}

const SIDES: [Option<Side>; 3] = [None, Some(Side::Left), Some(Side::Right)];

/// Rust stores these `None`s as a value that the payload cannot have.
#[acc::routine]
fn niches(i: usize) -> (Option<bool>, Option<char>, Option<(f32, Side)>) {
    let side = SIDES[i % 3];
    (
        side.map(|side| side == Side::Left),
        char::from_u32(i as u32 * 0x6000),
        side.map(|side| (i as f32, side)),
    )
}
agrees!(options_keep_the_layout_that_rustc_gives_them, niches);

/// Panics in the way that `case` picks, or overflows where the profile lets it.
#[acc::routine]
fn risky(case: usize, v: &[i32]) -> i32 {
    let (max, min, zero, far) = (v[0], v[1], v[2], v[3] as usize);
    match case {
        0 => max + 1,
        1 => min - 1,
        2 => max * 2,
        3 => -min,
        4 => 1 << far,
        5 => max >> min,
        6 => max / zero,
        7 => max % zero,
        8 => min / (zero - 1),
        9 => min % (zero - 1),
        10 => min.abs(),
        11 => max.pow(2),
        12 => v.iter().map(|x| x | 1 << 30 & max).filter(|x| *x > 0).sum(),
        13 => v[far],
        14 => v[far..].len() as i32,
        15 => v[..far].len() as i32,
        16 => v[1..=far].len() as i32,
        17 => v[3..zero as usize].len() as i32,
        18 => *v.get(far).unwrap(),
        19 => *v.get(far).expect("a \"quoted\" */ \\ text\n??/"),
        20 => v.chunks(zero as usize).count() as i32,
        21 => (0..9).step_by(zero as usize).sum(),
        22 => v.split_at(far).0[0],
        23 => zero.clamp(max, min),
        24 => zero.ilog2() as i32,
        25 => {
            assert!(max < 0, "{max} is not below {}", zero);
            0
        }
        26 => {
            debug_assert!(max < 0);
            0
        }
        27 => unreachable!(),
        _ => panic!("case {case} of {{many}}"),
    }
}

#[acc::offload]
fn risky_kernel(case: usize, v: &[i32]) -> i32 {
    let (cases, mut got) = (vec![case], vec![0]);
    #[acc::parallel_loop]
    for i in 0..1 {
        got[i] = risky(cases[i], v);
    }
    got[0]
}

#[test]
fn panics_have_the_words_of_rust() {
    launches_without_warning(|| {
        let v = [i32::MAX, i32::MIN, 0, 77];
        let outcome = |run: fn(usize, &[i32]) -> i32, case| outcome_of(|| run(case, &v));
        for case in 0..29 {
            match (outcome(risky_kernel, case), outcome(risky, case)) {
                (Err(got), Err(want)) => assert!(got.contains(&want), "{got:?} lacks {want:?}"),
                (got, want) => assert_eq!(got, want, "case {case}"),
            }
        }
    });
}
