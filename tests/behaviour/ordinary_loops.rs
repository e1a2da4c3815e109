//! Correct loops that resemble races. Each must compile, and give what it gives in order.

const SIDE: usize = 24;
const OPPOSITE: [usize; 4] = [1, 0, 3, 2];

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Bead {
    place: usize,
    force: usize,
}

#[acc::routine]
impl Bead {
    fn doubled(&self) -> usize {
        2 * self.place
    }
}

#[acc::routine]
fn class_of(key: usize) -> usize {
    key % 4
}

#[acc::routine]
fn neighbours(a: &[usize], at: usize) -> usize {
    a[at - 1] + a[at + 1]
}

/// Makes each loop a test. It may use the arrays and the sizes that are named first.
macro_rules! loops {
    (
        |$a:ident, $m:ident, $beads:ident, $keys:ident, $n:ident, $rows:ident, $ld:ident, $k:ident|
        $(fn $name:ident($($clauses:tt)*) { $($code:tt)* })*
    ) => {$(
        #[test]
        #[acc::offload]
        #[allow(unused, clippy::all, reason = "each loop is a style, and uses a few of the names")]
        fn $name() {
            let ($n, $rows, $ld, $k) = (SIDE, 10usize, 40usize, 3usize);
            let $keys: Vec<usize> = (0..1000).map(|i| i * i % 251).collect();
            let fresh = || {
                let row = |r: usize| std::array::from_fn::<usize, SIDE, _>(|c| 100 * r + c);
                let bead = |&place: &usize| Bead { place, force: 0 };
                let beads: Vec<Bead> = $keys.iter().map(bead).collect();
                ($keys.repeat(8), (0..SIDE).map(row).collect::<Vec<_>>(), beads)
            };
            let (mut $a, mut $m, mut $beads) = fresh();
            $($code)*
            let expected = ($a, $m, $beads);
            assert!(expected != fresh());
            let (mut $a, mut $m, mut $beads) = fresh();
            #[acc::parallel_loop($($clauses)*)]
            $($code)*
            assert!(($a, $m, $beads) == expected);
        }
    )*};
}

loops! {
    |a, m, beads, keys, n, rows, ld, k|

    fn copy_to_a_distant_part() {
        for i in 0..n { a[i + ld] = a[i]; }
    }
    fn read_outside_the_range() {
        for i in k + 1..n { a[i] += a[k]; }
    }
    fn read_the_last_element() {
        for i in 0..n - 1 { a[i] += a[n - 1]; }
    }
    fn reverse_by_halves() {
        for i in 0..n / 2 { a.swap(i, n - 1 - i); }
    }
    fn mirror_under_a_guard() {
        for i in 0..n {
            if i >= n - 1 - i { continue; }
            a[i] = a[n - 1 - i];
        }
    }
    fn one_iteration_writes_the_edge() {
        for i in 0..n {
            a[i + 1] += 1;
            if i == 0 { a[0] = 7; }
        }
    }
    fn planes_with_their_own_strides(collapse = 3) {
        for z in 0..k { for y in 0..rows { for x in 0..n {
            a[z * keys.len() + y * ld + x] += z + y;
        } } }
    }
    fn columns_of_a_matrix() {
        for i in 0..n { for j in 1..rows { a[j * n + i] += a[(j - 1) * n + i]; } }
    }
    fn short_rows_in_a_fixed_pitch() {
        for j in 0..rows { for i in 0..k { a[4 * j + i] += j; } }
    }
    fn blocks_by_a_run_time_step() {
        for start in (0..900).step_by(rows) { for i in 0..8 { a[start + i] += start; } }
    }
    fn blocks_with_a_short_last_one() {
        for block in 0..ld.div_ceil(k) {
            for i in block * k..((block + 1) * k).min(ld) { a[i] += block; }
        }
    }
    fn red_squares_from_black_ones(collapse = 2) {
        for j in 1..SIDE - 1 { for i in 1..SIDE - 1 {
            if (i + j) % 2 == 0 { m[j][i] = m[j - 1][i] + m[j][i + 1]; }
        } }
    }
    fn even_cells_through_a_routine() {
        for i in (2..900).step_by(2) { a[i] = neighbours(&a, i); }
    }
    fn eliminate_below_a_pivot() {
        for r in k + 1..n { for c in k..n { m[r][c] += m[k][c]; } }
    }
    fn transpose_by_swaps() {
        for r in 0..n { for c in r + 1..n { a.swap(r * n + c, c * n + r); } }
    }
    fn a_packed_triangle() {
        for r in 0..n { for c in 0..=r { a[r * (r + 1) / 2 + c] += r; } }
    }
    fn a_flat_index_split_up() {
        for p in 0..rows * n { a[p / n * ld + p % n] += p; }
    }
    fn a_rotation() {
        for i in 0..n { a[(i + k) % n] = i; }
    }
    fn butterflies() {
        for t in 0..256 {
            let low = t / 8 * 16 + t % 8;
            (a[low], a[low + 8]) = (a[low] + a[low + 8], a[low]);
        }
    }
    fn partners_by_exclusive_or() {
        for i in 0..512 {
            let partner = i ^ 4;
            if partner > i && a[i] > a[partner] { a.swap(i, partner); }
        }
    }
    fn data_that_chooses_within_a_row() {
        for i in 0..500 { a[4 * i + keys[i] % 4] += 1; }
    }
    fn a_routine_that_chooses_within_a_row() {
        for i in 0..500 { a[4 * i + class_of(keys[i])] += 1; }
    }
    fn a_flag_that_chooses_within_a_pair() {
        for i in 0..500 { a[2 * i + (keys[i] > 100) as usize] = i; }
    }
    fn data_bounded_by_a_sub_slice() {
        for r in 0..rows {
            let bins = &mut a[r * 251..(r + 1) * 251];
            for i in 0..ld { bins[keys[r * ld + i]] += 1; }
        }
    }
    fn a_constant_table_within_a_row() {
        for i in 0..500 { for q in 0..4 { a[4 * i + OPPOSITE[q]] = q; } }
    }
    fn an_inner_loop_that_stops_early() {
        for i in 0..500 { for q in 0..100 {
            a[4 * i + q] += q;
            if q == 3 { break; }
        } }
    }
    fn a_cursor_through_a_row() {
        for r in 0..rows {
            let mut at = r * n;
            while at < (r + 1) * n { a[at] += r; at += 1; }
        }
    }
    fn a_method_that_reads_another_field() {
        for i in 1..1000 { beads[i].force = beads[i - 1].doubled(); }
    }
    fn a_pattern_that_reads_another_field() {
        for i in 1..1000 {
            let Bead { place, .. } = beads[i - 1];
            beads[i].force = place;
        }
    }
    fn a_copy_of_a_row_is_private() {
        for i in 0..500 {
            let mut row = m[0];
            row[0] = i;
            a[i] = row[0] + row[1];
        }
    }
}
