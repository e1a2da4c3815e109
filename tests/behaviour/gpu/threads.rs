//! Schedules with one thread to an iteration.

use super::{filling, noise, scheduled};
use crate::support::panic_of;

#[acc::parallel_loop]
fn blend(out: &mut [u16], bytes: &[u8], flags: &[bool]) {
    for i in 0..out.len() {
        out[i] = out[i] / 2 + u16::from(bytes[i]) * u16::from(flags[i]);
    }
}

#[test]
fn wide_accesses_keep_neighbours_apart() {
    scheduled("flat", &["with wide accesses"], || {
        let len = filling(16);
        let bytes: Vec<u8> = noise(len, 256).iter().map(|&x| x as u8).collect();
        let flags: Vec<bool> = bytes.iter().map(|x| x % 3 == 0).collect();
        let before: Vec<u16> = (0..len).map(|i| i as u16).collect();
        for skipped in [0, 3] {
            let mut out = before.clone();
            blend(&mut out[skipped..len - 1], &bytes, &flags);
            let mut expected = before.clone();
            for (i, x) in expected[skipped..len - 1].iter_mut().enumerate() {
                *x = *x / 2 + u16::from(bytes[i]) * u16::from(flags[i]);
            }
            assert!(out == expected);
        }
    });
}

#[acc::offload]
fn first_and_last_peak(v: &[u32], width: usize) -> [usize; 2] {
    let (mut high, mut first) = (0, 0);
    #[acc::parallel_loop(reduction(maxloc: high))]
    for i in 0..v.len() {
        if v[i] > high {
            high = v[i];
            first = i;
        }
    }
    let (mut top, mut last) = (0, 0);
    #[acc::parallel_loop(collapse(2), reduction(maxloc: top))]
    for row in 0..v.len() / width - 1 {
        for column in 0..width {
            let pair = v[row * width + column] + v[(row + 1) * width + column];
            if pair >= top {
                top = pair;
                last = row * width + column;
            }
        }
    }
    [first, last]
}

#[test]
fn iterations_taken_together_break_ties_in_order() {
    scheduled("tiled", &["with wide accesses", "in tiles of"], || {
        let (v, width) = (noise(filling(40), 20), 101);
        let first = v.iter().position(|&x| x == 19).unwrap();
        let pairs = 0..(v.len() / width - 1) * width;
        let last = pairs.max_by_key(|&i| v[i] + v[i + width]).unwrap();
        assert_eq!(first_and_last_peak(&v, width), [first, last]);
    });
}

#[test]
fn rows_of_a_product_share_their_loads() {
    #[acc::parallel_loop(collapse(2))]
    fn multiply(c: &mut [u32], a: &[u32], b: &[u32], [rows, inner, columns]: [usize; 3]) {
        for i in 0..rows {
            for j in 0..columns {
                let mut sum = 0;
                for k in 0..inner {
                    sum += a[i * inner + k] * b[k * columns + j];
                }
                c[i * columns + j] = sum;
            }
        }
    }
    scheduled("tiled", &["in tiles of"], || {
        let (rows, inner, columns) = ((filling(4) / 67 + 1) | 1, 9, 67);
        let (a, b) = (noise(rows * inner, 100), noise(inner * columns, 100));
        let mut c = vec![0; rows * columns];
        multiply(&mut c, &a, &b, [rows, inner, columns]);
        let entry = |n: usize| {
            let terms =
                (0..inner).map(|k| a[n / columns * inner + k] * b[k * columns + n % columns]);
            terms.sum::<u32>()
        };
        assert!(c.iter().enumerate().all(|(n, &x)| x == entry(n)));
    });
}

#[acc::parallel_loop(tile(8, 3))]
fn transpose(out: &mut [u32], from: &[u32], rows: usize, columns: usize) {
    for i in 0..rows {
        for j in 0..columns {
            out[j * rows + i] = from[i * columns + j];
        }
    }
}

#[test]
fn tiles_cover_the_nest_once() {
    scheduled("tiled", &["in tiles of"], || {
        for (rows, columns) in [(31, 45), (1, 1), (3, 8)] {
            let (from, mut out) = (noise(rows * columns, 1000), vec![0; rows * columns]);
            transpose(&mut out, &from, rows, columns);
            assert!((0..from.len()).all(|n| out[n % columns * rows + n / columns] == from[n]));
        }
    });
}

#[acc::parallel_loop(reduction(+: counts, weights), reduction(max: highest))]
fn tally(v: &[u32], counts: &mut [i32], weights: &mut [f64], highest: &mut [u8]) {
    for i in 0..v.len() {
        let bin = v[i] as usize % 50 + 3;
        counts[bin] -= 1;
        weights[bin] += f64::from(v[i]);
        highest[bin] = highest[bin].max((v[i] / 8) as u8);
    }
}

#[test]
fn array_reductions_accumulate_in_shared_memory() {
    scheduled("flat", &["`weights`: each block accumulates"], || {
        let v = noise(filling(16), 2000);
        let mut got = (vec![7; 60], vec![-0.0; 60], vec![9; 60]);
        let mut expected = got.clone();
        tally(&v, &mut got.0, &mut got.1, &mut got.2);
        for &x in &v {
            let bin = x as usize % 50 + 3;
            expected.0[bin] -= 1;
            expected.1[bin] += f64::from(x);
            expected.2[bin] = expected.2[bin].max((x / 8) as u8);
        }
        assert_eq!(got, expected);
        assert!(got.1[0].is_sign_negative());
    });
}

#[acc::parallel_loop(collapse(2))]
fn rotate_interior(cells: &mut [[u64; 6]], from: &[[u32; 12]], by: &[u32], width: usize) {
    for row in 1..cells.len() / width - 1 {
        for column in 1..width - 1 {
            let n = row * width + column;
            let step = 12 / by[n] as usize;
            for q in 0..6 {
                cells[n][q] += u64::from(from[n][(q + step) % 12]);
            }
        }
    }
}

#[test]
fn records_pass_through_shared_memory() {
    scheduled("records", &["`cells`: each iteration's record"], || {
        let (len, width) = (filling(2), 45);
        let from: Vec<[u32; 12]> = noise(12 * len, 1000).as_chunks().0.to_vec();
        let mut by: Vec<u32> = noise(len, 5).iter().map(|x| x + 1).collect();
        let mut cells = vec![[1; 6]; len];
        by[width + 7] = 0;
        let message = panic_of(|| rotate_interior(&mut cells.clone(), &from, &by, width));
        assert!(message.contains("divide by zero"), "{message}");
        by[width + 7] = 1;
        rotate_interior(&mut cells, &from, &by, width);
        for (n, cell) in cells.iter().enumerate() {
            let inside = (1..len / width - 1).contains(&(n / width))
                && (1..width - 1).contains(&(n % width));
            let added = |q: usize| u64::from(from[n][(q + 12 / by[n] as usize) % 12]);
            assert_eq!(
                *cell,
                std::array::from_fn(|q| 1 + u64::from(inside) * added(q))
            );
        }
    });
}

#[acc::parallel_loop]
fn waves(out: &mut [f64], x: &[f64]) {
    for i in 0..out.len() {
        let mut angle = x[i];
        let same = (2.0 * x[i]).sin() + 3.0 * (2.0 * x[i]).cos();
        let before = angle.sin();
        angle += 1.0;
        out[i] = same + 5.0 * before + 7.0 * angle.cos();
    }
}

#[test]
fn only_equal_angles_share_a_sine_and_cosine() {
    let x: Vec<f64> = (0..100).map(|i| f64::from(i) * 0.37).collect();
    let mut out = vec![0.0; x.len()];
    waves(&mut out, &x);
    for (x, got) in x.into_iter().zip(out) {
        let same = (2.0 * x).sin() + 3.0 * (2.0 * x).cos();
        assert!((got - (same + 5.0 * x.sin() + 7.0 * (x + 1.0).cos())).abs() < 1e-13);
    }
}

#[acc::parallel_loop(reduction(+: sum))]
fn sum_beyond_32_bits(first: u64, rows: u64) -> u64 {
    let mut sum = 0;
    for row in first..first + rows {
        sum += row * 3 / 7;
    }
    sum
}

#[test]
fn indices_are_narrowed_only_while_they_fit() {
    for first in [0, (1 << 30) / 3 - 50, (1 << 31) - 50, (1 << 32) - 50, 5] {
        let expected: u64 = (first..first + 100).map(|row| row * 3 / 7).sum();
        assert_eq!(sum_beyond_32_bits(first, 100), expected);
    }
}
