//! The launch test: correct loops run in parallel with no warning, and loops whose iterations
//! collide at the launch's values run in order with one.

use crate::support::stderr_of;
use std::hint::black_box;

/// The warnings that `test` prints.
fn warnings(test: impl FnOnce()) -> Option<Vec<String>> {
    let stderr = stderr_of(&[], test)?;
    let lines = stderr
        .lines()
        .filter(|line| line.starts_with("acc: warning"));
    Some(lines.map(String::from).collect())
}

fn is_silent(test: impl FnOnce()) {
    if let Some(warnings) = warnings(test) {
        assert_eq!(warnings, [""; 0]);
    }
}

fn warns_about(variable: &str, test: impl FnOnce()) {
    if let Some(warnings) = warnings(test) {
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert!(
            warnings[0].contains(&format!("`{variable}`")),
            "{warnings:?}"
        );
        assert!(warnings[0].contains("independence.rs:"), "{warnings:?}");
    }
}

/// Runs a loop over `a` with and without the directive, and compares the arrays.
macro_rules! agrees {
    ($a:ident[$length:expr], $($name:ident = $value:expr),*; ($($clauses:tt)*) $($nest:tt)*) => {{
        #[acc::offload]
        fn offloaded($a: &mut [usize], $($name: usize),*) {
            #[acc::parallel_loop($($clauses)*)]
            $($nest)*
        }
        #[allow(clippy::needless_range_loop, clippy::explicit_counter_loop)]
        fn plain($a: &mut [usize], $($name: usize),*) {
            $($nest)*
        }
        let mut got: Vec<usize> = (0..$length).map(|at| at * 7919 % 1009).collect();
        let mut want = got.clone();
        let [$($name),*]: [usize; _] = [$($value),*];
        offloaded(&mut got, $(black_box($name)),*);
        plain(&mut want, $($name),*);
        assert_eq!(got, want);
    }};
}

#[acc::routine]
fn cell(row: usize, column: usize, pitch: usize) -> usize {
    row * pitch + column
}

#[acc::routine]
fn around(at: usize, n: usize) -> usize {
    at % n
}

#[acc::routine]
fn quicksort(values: &mut [usize]) {
    if values.len() < 2 {
        return;
    }
    let (last, mut split) = (values.len() - 1, 0);
    for at in 0..last {
        if values[at] < values[last] {
            values.swap(at, split);
            split += 1;
        }
    }
    values.swap(split, last);
    quicksort(&mut values[..split]);
    quicksort(&mut values[split + 1..]);
}

#[test]
fn rows_that_a_pitch_keeps_apart_are_independent() {
    is_silent(|| {
        agrees!(a[4000], n = 40, pitch = 40; (collapse = 2)
            for j in 0..100 {
                for i in 0..n {
                    a[cell(j, i, pitch)] += j;
                }
            }
        );
    });
}

#[test]
fn rows_that_overlap_run_in_order() {
    warns_about("a", || {
        agrees!(a[4000], n = 40, pitch = 39; (collapse = 2)
            for j in 0..100 {
                for i in 0..n {
                    a[cell(j, i, pitch)] = a[cell(j, i, pitch)] * 3 + j;
                }
            }
        );
    });
}

#[test]
fn a_flat_index_may_be_split_and_transposed() {
    is_silent(|| {
        agrees!(a[61 * 47], rows = 61, columns = 47; ()
            for p in 0..rows * columns {
                a[p % columns * rows + p / columns] += p;
            }
        );
    });
}

#[test]
fn a_modular_stride_is_independent_if_it_is_coprime() {
    is_silent(|| {
        agrees!(a[1000], n = 1000, step = 7; () for i in 0..n { a[i * step % n] += i; });
    });
}

#[test]
fn a_modular_stride_with_a_common_factor_runs_in_order() {
    warns_about("a", || {
        agrees!(a[1000], n = 1000, step = 15; () for i in 0..n { a[i * step % n] = i; });
    });
}

#[test]
fn one_colour_of_a_chequerboard_may_read_the_other() {
    is_silent(|| {
        agrees!(a[50 * 50], n = 50, colour = 1; (collapse = 2)
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    if (i + j) % 2 == colour {
                        let p = j * n + i;
                        a[p] = a[p - 1] + a[p + 1] + a[p - n] + a[p + n];
                    }
                }
            }
        );
    });
}

#[test]
fn a_chequerboard_may_be_coloured_by_xor() {
    is_silent(|| {
        agrees!(a[50 * 50], n = 50, colour = 0; (collapse = 2)
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    if (i ^ j) & 1 == colour {
                        a[j * n + i] = a[j * n + i - 1] + a[(j + 1) * n + i];
                    }
                }
            }
        );
    });
}

#[test]
fn a_periodic_chequerboard_of_odd_size_runs_in_order() {
    warns_about("a", || {
        agrees!(a[1001], n = 1001; ()
            for i in (0..n).step_by(2) {
                a[i] += a[around(i + 1, n)] + a[around(i + n - 1, n)];
            }
        );
    });
}

#[test]
fn the_rows_of_a_packed_triangle_are_independent() {
    is_silent(|| {
        agrees!(a[100 * 101 / 2], n = 100; ()
            for row in 0..n {
                for column in 0..=row {
                    a[row * (row + 1) / 2 + column] += row;
                }
            }
        );
    });
}

#[test]
fn butterflies_are_independent() {
    is_silent(|| {
        agrees!(a[1024], half = 16; ()
            for k in 0..512 {
                let low = k / half * 2 * half + k % half;
                (a[low], a[low + half]) = (a[low] + a[low + half], a[low] ^ a[low + half]);
            }
        );
        agrees!(a[1024], bit = 8; ()
            for i in 0..1024 {
                let partner = i ^ bit;
                if partner > i && a[i] > a[partner] {
                    a.swap(i, partner);
                }
            }
        );
    });
}

#[test]
fn cursors_stay_in_their_rows() {
    is_silent(|| {
        agrees!(a[60 * 30], n = 30; ()
            for row in 0..60 {
                let (mut kept, mut at) = (row * n, row * n);
                while at < (row + 1) * n {
                    if !a[at].is_multiple_of(3) {
                        a[kept] = a[at];
                        kept += 1;
                    }
                    at += 1;
                }
            }
        );
    });
}

#[test]
fn a_cursor_that_overruns_its_row_runs_in_order() {
    warns_about("a", || {
        agrees!(a[60 * 30 + 30], n = 30, step = 3; ()
            for row in 0..60 {
                let mut at = row * n;
                for _ in 0..11 {
                    a[at] = a[at] * 2 + row;
                    at += step;
                }
            }
        );
    });
}

#[test]
fn a_cast_that_folds_the_index_runs_in_order() {
    warns_about("a", || {
        agrees!(a[1 << 16], n = 1025, step = 64; ()
            for i in 0..n {
                a[(i * step) as u16 as usize] = i;
            }
        );
    });
}

#[test]
fn a_recursive_routine_keeps_to_the_slice_that_it_is_given() {
    is_silent(|| {
        agrees!(a[200 * 12], n = 12; ()
            for row in 0..200 {
                quicksort(&mut a[row * n..(row + 1) * n]);
            }
        );
    });
}

#[test]
fn slices_that_overlap_run_in_order() {
    warns_about("a", || {
        agrees!(a[200 * 12 + 1], n = 12, width = 13; ()
            for row in 0..200 {
                quicksort(&mut a[row * n..][..width]);
            }
        );
    });
}

/// Each gang fills a private row with its lanes, `step` apart modulo the row's length.
#[acc::offload]
fn scatter_in_gangs(step: usize) -> Vec<usize> {
    let mut sums = vec![0; 20];
    #[acc::parallel_loop(gang)]
    for gang in 0..20 {
        let mut row = [0; 64];
        #[acc::for_loop(vector)]
        for lane in 0..64 {
            row[lane * step % 64] = lane + gang;
        }
        sums[gang] = row.iter().sum();
    }
    sums
}

#[test]
fn lanes_may_share_a_local_array_if_they_keep_apart() {
    is_silent(|| {
        let want: Vec<usize> = (0..20).map(|gang| (gang..gang + 64).sum()).collect();
        assert_eq!(scatter_in_gangs(5), want);
    });
}

#[test]
fn lanes_that_collide_in_a_local_array_run_in_order() {
    warns_about("row", || {
        let want: Vec<usize> = (0..20).map(|gang| (gang + 32..gang + 64).sum()).collect();
        assert_eq!(scatter_in_gangs(2), want);
    });
}

#[test]
fn an_inner_array_reduction_does_not_cover_the_outer_loop() {
    #[acc::offload]
    fn add_up(sums: &mut [usize], pitch: usize) {
        #[acc::parallel_loop(gang)]
        for row in 0..2000 {
            #[acc::for_loop(vector, reduction(+: sums))]
            for k in 0..100 {
                sums[row * pitch + k % 2] += k;
            }
        }
    }
    warns_about("sums", || {
        let mut sums = vec![0; 2];
        add_up(&mut sums, 0);
        assert_eq!(sums, [2000 * 2450, 2000 * 2500]);
    });
}

#[test]
fn each_launch_is_tested_at_its_own_values() {
    #[acc::parallel_loop]
    fn shift(a: &mut [usize], count: usize, distance: usize) {
        for i in 0..count {
            a[i + distance] = a[i] + 1;
        }
    }
    warns_about("a", || {
        for distance in [50_000, 1, 50_000, 0, 49_999] {
            let mut got = vec![0; 100_000];
            let mut want = got.clone();
            shift(&mut got, 50_000, distance);
            (0..50_000).for_each(|i| want[i + distance] = want[i] + 1);
            assert_eq!(got, want, "{distance}");
        }
    });
}

#[test]
fn offsets_in_a_small_table_are_read_at_each_launch() {
    #[acc::parallel_loop]
    fn stamp(a: &mut [usize], offsets: &[usize]) {
        for i in 0..1000 {
            a[4 * i + offsets[0]] = i;
            a[4 * i + offsets[1]] = i;
        }
    }
    warns_about("a", || {
        for offsets in [[0, 3], [0, 4], [5, 2]] {
            let mut got = vec![0; 4010];
            let mut want = got.clone();
            stamp(&mut got, &offsets);
            (0..1000).for_each(|i| offsets.iter().for_each(|at| want[4 * i + at] = i));
            assert_eq!(got, want, "{offsets:?}");
        }
    });
}

#[test]
fn a_launch_that_leaves_its_range_is_caught() {
    warns_about("a", || {
        for shift in (97..160).rev() {
            agrees!(a[400], shift = shift, n = 100; ()
                for i in 0..n {
                    a[i + shift] += a[i];
                }
            );
        }
    });
}

#[test]
fn bounds_offsets_and_strides_may_change_at_every_launch() {
    is_silent(|| {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let (rows, n) = (rng.usize(1..9), rng.usize(1..9));
            agrees!(a[400], rows = rows, n = n, pitch = n + rng.usize(..9), at = rng.usize(..99);
                (collapse = 2)
                for j in 0..rows {
                    for i in 0..n {
                        a[at + j * pitch + i] += j;
                    }
                }
            );
        }
    });
}

#[test]
fn an_iteration_may_do_anything_in_its_own_chunk() {
    is_silent(|| {
        agrees!(a[64 * 5], n = 64; ()
            for row in a.chunks_mut(n) {
                let mut width = 2;
                while width <= row.len() {
                    for block in row.chunks_mut(width) {
                        let (low, high) = block.split_at_mut(width / 2);
                        for (x, y) in low.iter_mut().zip(high) {
                            (*x, *y) = (*x + *y, *x ^ *y);
                        }
                    }
                    width *= 2;
                }
            }
        );
    });
}

#[acc::parallel_loop]
fn stamp_rows(starts: &[u32], a: &mut [usize]) {
    for (row, ends) in starts.windows(2).enumerate() {
        for k in ends[0]..ends[1] {
            a[2 * k as usize + 1] = 3 * a[2 * k as usize + 1] + row;
        }
    }
}

#[acc::parallel_loop]
fn restart_row(starts: &mut [u32], row: usize) {
    for start in &mut starts[row..=row] {
        *start = 0;
    }
}

#[acc::offload]
fn stamp_before_and_after_a_restart() {
    let mut starts = acc::Managed::new(Vec::from_iter((0..=2000).map(|row| 2 * row)));
    let mut a = vec![0; 8000];
    for _ in 0..3 {
        a.fill(0);
        stamp_rows(&starts, &mut a);
    }
    assert_eq!((a[21], a[7999]), (5, 1999));
    restart_row(&mut starts, 1500);
    stamp_rows(&starts, &mut a);
    assert_eq!(a[21], 3 * (3 * 5 + 5) + 1500);
}

#[test]
fn offsets_are_tested_again_once_a_kernel_has_changed_them() {
    let warnings = warnings(stamp_before_and_after_a_restart);
    if let Some(warnings) = warnings {
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert!(
            warnings[0].contains("`starts` go back to 0 at 1500"),
            "{warnings:?}"
        );
    }
}

#[acc::offload]
fn repeat_each(counts: &[usize], spill: usize) -> [Vec<usize>; 2] {
    let total = counts.iter().sum::<usize>() + spill;
    let (mut by_count, mut one_by_one, mut m, mut n) = (vec![0; total], vec![0; total], 0, 0);
    #[acc::parallel_loop(scan(+: m, n))]
    for (i, &count) in counts.iter().enumerate() {
        for k in 0..count + spill {
            by_count[m + k] = i;
        }
        m += count;
        for k in 0..100 {
            if k < count {
                one_by_one[n] = i;
                n += 1;
            }
        }
    }
    [by_count, one_by_one].map(|it| it[..n].to_vec())
}

fn repeats_each_index(spill: usize) {
    let counts = Vec::from_iter((0..600).map(|i| i * 7 % 5));
    let expected = Vec::from_iter((0..600).flat_map(|i| std::iter::repeat_n(i, counts[i])));
    assert_eq!(repeat_each(&counts, spill), [expected.clone(), expected]);
}

#[test]
fn an_iteration_owns_the_slots_that_it_adds_to_a_scan() {
    is_silent(|| repeats_each_index(0));
}

#[test]
fn a_write_beyond_those_slots_runs_in_order() {
    warns_about("by_count", || repeats_each_index(1));
}
