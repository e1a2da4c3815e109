//! The headers of parallel loops give the items that they give in plain Rust.

/// Checks that a parallel loop over the header meets each item that a plain loop meets, and with
/// the same number from `enumerate`.
macro_rules! same_items {
    ($($name:ident($v:ident): $item:pat in ($($header:tt)*) => $value:expr;)*) => {$(
        #[test]
        #[acc::offload]
        fn $name() {
            for len in [0, 1, 2, 7, 3001] {
                let $v: Vec<i64> = (0..len).map(|i| i * i % 101 - 50).collect();
                let want: Vec<i64> = $($header)*.map(|$item| $value).collect();
                let mut got = vec![i64::MIN; want.len() + 2];
                #[acc::parallel_loop]
                for (position, $item) in $($header)*.enumerate() {
                    got[position] = $value;
                }
                assert_eq!(got, [&want[..], &[i64::MIN; 2]].concat(), "of {}", $v.len());
            }
        }
    )*};
}

same_items! {
    a_range(v): i in ((2..v.len())) => i as i64;
    an_inclusive_range(v): i in ((2..=v.len())) => i as i64;
    a_negative_range(v): i in ((-(v.len() as i32)..3)) => i as i64;
    every_value_of_a_type(v): i in ((i8::MIN..=i8::MAX)) => i as i64;
    a_range_at_the_top_of_its_type(v): i in ((u64::MAX - v.len() as u64..=u64::MAX)) => i as i64;
    a_wide_range(v): i in ((-5i128..v.len() as i128)) => i as i64;
    steps_and_then_reversed(v): i in ((1..v.len()).step_by(3).rev()) => i as i64;
    reversed_and_then_steps(v): i in ((1..v.len()).rev().step_by(3)) => i as i64;
    a_step_beyond_the_end(v): i in ((0..v.len()).step_by(usize::MAX)) => i as i64;
    skipped_and_taken(v): x in (v.iter().skip(2).take(2000).copied()) => x;
    taken_and_skipped_backwards(v): &x in (v.iter().take(2000).skip(2).rev()) => x;
    numbered_and_then_reversed(v): (i, x) in (v.iter().enumerate().rev()) => i as i64 * x;
    zipped_with_a_shorter_side(v): (x, i) in (v.iter().zip(0..5u8).rev()) => x * i as i64;
    zipped_with_an_endless_range(v): (i, x) in ((10..).zip(&v)) => x * i;
    zipped_with_its_reverse(v): (x, y) in (v.iter().zip(v.iter().rev())) => 2 * x - y;
    chunks(v): c in (v.chunks(4)) => c[0] * 10 + c.len() as i64;
    chunks_backwards(v): c in (v.chunks(4).rev()) => c[0] * 10 + c.len() as i64;
    exact_chunks(v): c in (v.chunks_exact(2)) => c[0] - c[1];
    windows(v): w in (v.windows(3).step_by(2)) => w[0] - w[2];
    part_of_a_slice(v): x in (v[v.len() / 2..].iter().cloned()) => x;
}

#[acc::offload]
fn add_and_double(to: &mut [i32], from: &[i32], weights: [i32; 3], totals: &mut Vec<i32>) {
    #[acc::parallel_loop]
    for (to, from) in to.iter_mut().zip(from) {
        *to += from;
    }
    #[acc::parallel_loop]
    for (total, weight) in totals.iter_mut().zip(weights) {
        *total = weight;
    }
    totals.push(1);
    #[acc::parallel_loop]
    for total in &mut *totals {
        *total += 1;
    }
    #[acc::parallel_loop]
    for x in to {
        *x *= 2;
    }
}

#[test]
fn references_and_arrays_iterate_as_they_are() {
    let (mut to, from, mut totals) = (vec![1; 5000], Vec::from_iter(0..4000), vec![0; 4]);
    add_and_double(&mut to, &from, [5, 6, 7], &mut totals);
    let want = (0..5000).map(|i| if i < 4000 { 2 + 2 * i } else { 2 });
    assert_eq!(to, Vec::from_iter(want));
    assert_eq!(totals, [6, 7, 8, 1, 2]);
}

#[test]
#[acc::offload]
fn mutable_chunks_leave_what_they_do_not_cover() {
    let (mut all, mut exact) = (vec![0; 5003], vec![0; 5003].into_boxed_slice());
    #[acc::parallel_loop]
    for (c, (all, exact)) in all
        .chunks_mut(5)
        .zip(exact[1..].chunks_exact_mut(4))
        .enumerate()
    {
        exact.fill(c + all.len());
        all.fill(c);
    }
    assert!((0..5003).all(|i| all[i] == i / 5));
    let want = |i: usize| match (i - 1) / 4 {
        c @ ..1000 => c + 5,
        1000 => 1003,
        _ => 0,
    };
    assert!(exact[0] == 0 && (1..5003).all(|i| exact[i] == want(i)));
}

#[test]
#[acc::offload]
fn a_collapsed_nest_mixes_headers() {
    let weights = [3, 5, 7];
    for depth in [0, 1, 701] {
        let mut got = vec![0; 9 * 3 * depth];
        #[acc::parallel_loop(collapse(3))]
        for i in (0..9).rev().step_by(2) {
            for (j, weight) in weights.iter().enumerate() {
                'cells: for k in 1..=depth {
                    for divisor in 2..4 {
                        if k % divisor == 0 {
                            continue 'cells;
                        }
                    }
                    got[(i * 3 + j) * depth + k - 1] = i + weight * k;
                }
            }
        }
        for (p, got) in got.into_iter().enumerate() {
            let (i, j, k) = (p / depth / 3, p / depth % 3, p % depth + 1);
            let written = i % 2 == 0 && k % 2 != 0 && k % 3 != 0;
            assert_eq!(got, if written { i + weights[j] * k } else { 0 });
        }
    }
}

#[test]
#[acc::offload]
fn an_inner_header_is_not_evaluated_under_an_empty_loop() {
    let (empty, mut visits) = (Vec::<u8>::new(), 0);
    #[acc::parallel_loop(collapse(2), reduction(+: visits))]
    for _ in 0..empty.len() {
        for _ in (0..empty.len() - 1).step_by(empty.len()) {
            visits += 1;
        }
    }
    assert_eq!(visits, 0);
}

#[cfg(feature = "ndarray")]
#[test]
#[acc::offload]
fn arrays_iterate_in_row_major_order_whatever_their_strides() {
    use ndarray::{Array2, s};
    let mut whole = Array2::<usize>::zeros((90, 70));
    let mut part = whole.slice_mut(s![..;-2, 1..;3]).reversed_axes();
    #[acc::parallel_loop]
    for (position, x) in part.iter_mut().enumerate() {
        *x = position;
    }
    #[acc::parallel_loop]
    for ((j, i), x) in part.indexed_iter_mut() {
        *x += 10_000 * (j + 2 * i);
    }
    #[acc::parallel_loop]
    for (j, mut row) in part.rows_mut().into_iter().enumerate() {
        row[1] += j;
    }
    #[acc::parallel_loop]
    for (i, mut column) in part.columns_mut().into_iter().enumerate() {
        column[2] += i;
    }
    #[acc::parallel_loop]
    for mut row in part.outer_iter_mut() {
        row[0] = 7;
    }
    let want = Array2::from_shape_fn((23, 45), |(j, i)| match i {
        0 => 7,
        _ => 45 * j + i + 10_000 * (j + 2 * i) + j * usize::from(i == 1) + i * usize::from(j == 2),
    });
    assert_eq!(part, want);
    assert_eq!(whole.sum(), want.sum());
}

#[acc::offload]
fn copy_rows(copy: &mut [[u32; 3]], rows: &[[u32; 3]]) {
    #[acc::parallel_loop(collapse = 2)]
    for j in 0..rows.len() {
        for i in 0..rows[0].len() {
            copy[j][i] = rows[j][i];
        }
    }
}

#[test]
fn an_inner_bound_is_not_computed_for_an_empty_nest() {
    let (rows, mut copy) = ([[1, 2, 3], [4, 5, 6]], [[0; 3]; 2]);
    copy_rows(&mut copy, &[]);
    copy_rows(&mut copy, &rows);
    assert_eq!(copy, rows);
}

#[test]
#[acc::offload]
fn an_inner_bound_that_changes_is_a_panic() {
    let message = crate::support::panic_of(|| {
        let (mut cells, mut widths) = ([[0; 4]; 4], 1..);
        #[acc::parallel_loop(collapse = 2)]
        for j in 0..4 {
            for i in 0..widths.next().unwrap() {
                cells[j][i] = 1;
            }
        }
    });
    assert!(
        message.contains("`widths.next().unwrap()` gave 1 and then 2"),
        "{message}"
    );
}

#[test]
#[acc::offload]
fn an_inner_bound_with_an_effect_is_evaluated_for_each_outer_iteration() {
    let (mut cells, calls) = ([[0; 4]; 7], std::cell::Cell::new(0));
    let width = || calls.replace(calls.get() + 1).min(0) + 4;
    #[acc::parallel_loop(collapse = 2)]
    for row in 0..7 {
        for i in 0..width() as usize {
            cells[row][i] = 1;
        }
    }
    assert_eq!((cells, calls.get()), ([[1; 4]; 7], 7));
}

#[test]
fn collapse_takes_triangles_and_statements_between_the_loops() {
    const DEPTH: usize = 2;

    #[acc::offload]
    fn run(n: usize) -> (Vec<usize>, usize, Vec<(usize, usize)>) {
        let (mut lower, mut total, mut pairs) = (vec![0; n * n], 0, Vec::new());
        let mut t: usize;
        #[acc::parallel_loop(collapse(DEPTH), private(t))]
        for j in 0..n {
            for i in 0..=j {
                t = j + i;
                lower[j * n + i] = t * t;
            }
        }
        #[acc::parallel_loop(collapse(force: 3), reduction(+: total))]
        for k in 0..n {
            let weight = k + 1;
            for j in 0..n {
                let first = lower[j * n];
                for i in j..k {
                    total += weight * first + i;
                }
            }
        }
        #[acc::parallel_loop(collapse(2))]
        for j in 0..n {
            for i in (j + 1..n).rev() {
                pairs.push((j, i));
            }
        }
        (lower, total, pairs)
    }

    crate::support::launches_without_warning(|| {
        for n in [0, 1, 45] {
            let square = |p| (p / n + p % n) * (p / n + p % n) * usize::from(p % n <= p / n);
            let term = |k, j| (j..k).map(|i| (k + 1) * j * j + i).sum::<usize>();
            let total = (0..n * n).map(|p| term(p / n, p % n)).sum();
            let pairs = (0..n).flat_map(|j| (j + 1..n).rev().map(move |i| (j, i)));
            assert_eq!(
                run(n),
                ((0..n * n).map(square).collect(), total, pairs.collect())
            );
        }
    });
}
