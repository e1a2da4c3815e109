//! `v.push(x)` in a parallel loop keeps the order of the iterations.

use crate::support::{launches_without_warning, panic_of};

#[test]
#[acc::offload]
fn every_iteration_of_a_nest_pushes() {
    launches_without_warning(|| {
        let mut pairs = vec![(9, 9u8)];
        #[acc::parallel_loop(collapse = 2)]
        for j in 0..301u32 {
            for i in 0..77u8 {
                match i % 2 {
                    0 => pairs.push((j, i)),
                    _ => pairs.push((j * 2, i)),
                }
            }
        }
        let all = (0..301).flat_map(|j| (0..77).map(move |i| (j << (i % 2), i)));
        assert!(pairs.into_iter().eq([(9, 9)].into_iter().chain(all)));
    });
}

#[acc::offload]
fn split(values: &[u32], small: &mut Vec<u32>) -> (Vec<usize>, u64) {
    let (mut places, mut total) = (Vec::new(), 0);
    #[acc::parallel_loop(reduction(+: total))]
    for (i, &x) in values.iter().enumerate() {
        total += u64::from(x);
        if x < 100 {
            small.push(x);
        }
        if x % 7 != 0 {
            continue;
        }
        places.push(i);
    }
    (places, total)
}

#[test]
fn some_iterations_push() {
    launches_without_warning(|| {
        for count in [0, 1, 33, 20_011] {
            let values: Vec<u32> = (0..count).map(|i| i * 7919 % 1000 + 1).collect();
            let mut small = Vec::new();
            let (places, total) = split(&values, &mut small);
            assert!(small.iter().eq(values.iter().filter(|&&x| x < 100)));
            assert!(
                places
                    .into_iter()
                    .eq((0..values.len()).filter(|&i| values[i].is_multiple_of(7)))
            );
            assert_eq!(total, values.iter().map(|&x| u64::from(x)).sum());
        }
    });
}

#[test]
#[acc::offload]
fn a_panic_leaves_what_was_there() {
    let (table, mut found) = (vec![1; 5000], vec![4, 2]);
    panic_of(|| {
        #[acc::parallel_loop]
        for i in 0..5001 {
            found.push(table[i]);
        }
    });
    assert_eq!(found, [4, 2]);
}

#[test]
#[acc::offload]
fn a_resident_vector_grows() {
    let mut values = vec![1u32; 100];
    #[acc::data(copy(values))]
    for round in 0..3 {
        #[acc::parallel_loop]
        for x in &mut values {
            *x += 1;
        }
        #[acc::parallel_loop]
        for _ in 0..100 {
            values.push(10 * round);
        }
    }
    assert_eq!(values, [[4; 100], [2; 100], [11; 100], [20; 100]].concat());
}

#[test]
fn a_cursor_fills_a_row_that_offsets_mark_out() {
    #[acc::parallel_loop]
    fn multiples(starts: &[usize], out: &mut [usize], below: usize) {
        for step in 0..starts.len() - 1 {
            let (row, mut next) = (&mut out[starts[step]..starts[step + 1]], 0);
            for number in 0..below {
                if number % (step + 2) == 0 {
                    row[next] = number;
                    next += 1;
                }
            }
        }
    }
    launches_without_warning(|| {
        let mut out = [9; 7];
        multiples(&[0, 3, 5, 7], &mut out, 6);
        assert_eq!(out, [0, 2, 4, 0, 3, 0, 4]);
    });
}
