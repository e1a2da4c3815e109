//! `Vec`s that an iteration makes, grows and hands out.

use crate::support::{launches_without_warning, outcome_of};

#[acc::routine]
fn above(numbers: &[u32], least: u32, found: &mut Vec<usize>) {
    for (at, &x) in numbers.iter().enumerate() {
        if x > least {
            found.push(at);
        }
    }
}

/// Walks an implicit tree with a stack.
#[acc::routine]
fn visited(numbers: &[u32], least: u32) -> Vec<usize> {
    let (mut pending, mut found) = (vec![0, 1], Vec::with_capacity(2));
    while let Some(at) = pending.pop() {
        found.push(at);
        if 2 * at + 3 < numbers.len() && numbers[at] > least {
            pending.extend([2 * at + 2, 2 * at + 3]);
        }
    }
    found.truncate(9);
    found.swap_remove(0);
    pending.resize(2, 7);
    found.extend_from_slice(&pending);
    if least == 3 {
        found.clear();
    }
    above(numbers, least + 9, &mut found);
    found.extend(numbers[..2].iter().flat_map(|&x| 0..x as usize % 3));
    found
}

#[test]
fn they_grow_and_shrink_and_become_rows() {
    #[acc::offload]
    fn compare() {
        let numbers = Vec::from_iter((0..90).map(|it| (it * 7 + 11) % 23));
        let mut rows = vec![vec![5]];
        #[acc::parallel_loop]
        for least in 0..25 {
            if least % 5 > 0 {
                rows.push(visited(&numbers, least));
            }
        }
        let kept = (0..25).filter(|least| least % 5 > 0);
        assert_eq!(rows[0], [5]);
        assert_eq!(
            rows[1..],
            Vec::from_iter(kept.map(|it| visited(&numbers, it)))
        );
    }
    launches_without_warning(compare);
}

#[test]
fn a_push_may_depend_on_what_the_iteration_wrote() {
    #[acc::routine]
    fn head(steps: &[(u8, u32)]) -> &(u8, u32) {
        steps.first().expect("there are steps")
    }
    #[acc::offload]
    fn compare() {
        let (mut places, mut escaped, steps) = (Vec::from_iter(0..999), Vec::new(), [(0, 5)]);
        #[acc::parallel_loop]
        for (at, place) in places.iter_mut().enumerate() {
            *place += head(&steps).1;
            if *place % 7 == 0 {
                escaped.push((at, *place));
            }
        }
        let want = (5..1004).enumerate().filter(|it| it.1 % 7 == 0);
        assert_eq!(escaped, Vec::from_iter(want));
    }
    launches_without_warning(compare);
}

#[test]
fn one_that_outgrows_a_gpu_is_named() {
    #[acc::parallel_loop]
    fn count(lens: &mut [usize]) {
        for len in lens.iter_mut() {
            let mut trail = Vec::new();
            while trail.len() < *len {
                trail.push(trail.len());
            }
            *len = trail.iter().sum();
        }
    }
    let mut lens = [3, 40_000];
    match outcome_of(|| count(&mut lens)) {
        Ok(()) => assert_eq!(lens, [3, 799_980_000]),
        Err(message) => assert!(
            message.contains("`trail` has grown past 32768"),
            "{message}"
        ),
    }
}
