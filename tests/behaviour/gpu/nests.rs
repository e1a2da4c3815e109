//! Loop nests in the forms that the optimiser transforms most, at sizes that leave every edge ragged.

use super::{noise, scheduled};
use crate::support::panic_of;
use std::fmt::Debug;

/// Checks that `run` gives the same bits under the best schedule of `family` as in order.
fn agrees<T: PartialEq + Debug>(family: &str, phrases: &[&str], run: impl Fn() -> T) {
    scheduled(family, phrases, || {
        let (got, device) = (run(), acc::device_type());
        acc::set_device_type(acc::DeviceKind::Host).unwrap();
        let expected = run();
        acc::set_device_type(device).unwrap();
        assert!(got == expected, "{got:?}\n{expected:?}");
    });
}

fn floats(len: usize) -> Vec<f32> {
    noise(len, 1000).iter().map(|&x| x as f32 / 77.0).collect()
}

const STAGED: &[&str] = &["staged through shared memory"];

#[test]
fn a_product_is_staged_whatever_its_operator_and_layout() {
    #[acc::parallel_loop(collapse(2))]
    fn nearest_way(c: &mut [f32], a: &[f32], b: &[f32], [rows, inner, columns]: [usize; 3]) {
        for i in 0..rows {
            for j in 0..columns {
                for k in 0..inner {
                    c[i * columns + j] = c[i * columns + j].min(a[k * rows + i] + b[j * inner + k]);
                }
            }
        }
    }
    agrees("staged", STAGED, || {
        let mut c = vec![9.0; 45 * 71];
        nearest_way(&mut c, &floats(45 * 37), &floats(37 * 71), [45, 37, 71]);
        c
    });
}

#[test]
fn a_triangular_product_keeps_its_order() {
    #[acc::parallel_loop(collapse(2))]
    fn triangles(c: &mut [f32], a: &[f32], n: usize) {
        for i in 0..n {
            for j in 0..n {
                let mut sum = 1.0;
                if j <= i {
                    for k in j..i {
                        sum += a[i * n + k] * a[k * n + j];
                    }
                }
                c[i * n + j] = sum;
            }
        }
    }
    agrees("staged", STAGED, || {
        let mut c = vec![0.0; 77 * 77];
        triangles(&mut c, &floats(77 * 77), 77);
        c
    });
}

#[test]
fn a_flat_index_is_taken_apart_for_a_transpose() {
    #[acc::parallel_loop]
    fn rotate(out: &mut [u32], from: &[u32], height: usize) {
        let width = out.len() / height;
        for (p, x) in out.iter_mut().enumerate() {
            *x = from[(height - 1 - p % height) * width + p / height];
        }
    }
    agrees("staged", STAGED, || {
        let mut out = vec![0; 83 * 51];
        rotate(&mut out, &noise(83 * 51, 1000), 51);
        out
    });
}

#[test]
fn rows_that_are_walked_in_place_are_staged() {
    #[acc::parallel_loop]
    fn sweep(x: &mut [f32], n: usize) {
        for r in 0..x.len() / n {
            let mut kept = vec![0.0; n];
            for j in 2..n {
                x[r * n + j] += 0.5 * x[r * n + j - 1] - 0.25 * x[r * n + j - 2];
                kept[j] = x[r * n + j];
            }
            for j in (0..n - 1).rev() {
                x[r * n + j] = kept[j] - 0.125 * x[r * n + j + 1];
            }
        }
    }
    agrees("staged", &[STAGED[0], "interleaved"], || {
        let mut x = floats(70 * 531);
        sweep(&mut x, 531);
        x
    });
}

#[test]
fn clamped_wrapped_and_clipped_edges_are_peeled() {
    #[acc::parallel_loop(collapse(2))]
    fn filter(out: &mut [u8], image: &[u8], width: usize, height: usize) {
        for y in 0..height {
            for x in 0..width {
                let above = (y as i32 - 1).clamp(0, height as i32 - 1) as usize;
                let mut most = image[above * width + (x + width - 1) % width] / 2;
                for u in x.saturating_sub(1)..(x + 2).min(width) {
                    most = most.max(image[y * width + u] ^ image[(y + 1) % height * width + u]);
                }
                out[y * width + x] = most;
            }
        }
    }
    agrees("tiled", &["in tiles of", "with wide accesses"], || {
        let image: Vec<u8> = noise(332 * 41, 256).iter().map(|&x| x as u8).collect();
        let mut out = vec![0; image.len()];
        filter(&mut out, &image, 332, 41);
        out
    });
}

#[test]
fn loads_ahead_of_their_trips_leave_the_first_panic() {
    #[acc::parallel_loop]
    fn gather(out: &mut [f32], list: &[u32], next: &[u32], x: &[f32]) {
        let n = out.len();
        for i in 0..n {
            let mut sum = 0.0;
            for k in 0..list.len() / n {
                sum = 0.5 * sum + x[next[list[k * n + i] as usize] as usize];
            }
            out[i] = sum;
        }
    }
    agrees("flat", &["trips ahead"], || {
        let (mut list, mut next, mut out) = (noise(50 * 43, 99), noise(100, 99), vec![0.0; 50]);
        gather(&mut out, &list, &next, &floats(99));
        (list[50 * 8 + 3], next[99], list[50 * 9 + 3]) = (99, 4321, 8765);
        let message = panic_of(|| gather(&mut out.clone(), &list, &next, &floats(99)));
        assert!(message.contains("4321"), "{message}");
        out
    });
}

#[test]
fn columns_are_summed_along_rows() {
    #[acc::parallel_loop]
    fn column_peaks(out: &mut [(f32, usize)], table: &[f32]) {
        let columns = out.len();
        for j in 0..columns {
            let (mut peak, mut at) = (0.0, 0);
            #[acc::for_loop(reduction(maxloc: peak))]
            for i in 0..table.len() / columns {
                if table[i * columns + j] > peak {
                    peak = table[i * columns + j];
                    at = i;
                }
            }
            out[j] = (out[j].0 + peak, at);
        }
    }
    agrees(
        "teams",
        &["a row apart", "shared among the lanes of"],
        || {
            let mut out = vec![(1.0, 0); 11];
            column_peaks(&mut out, &floats(11 * 3001));
            out
        },
    );
}

#[test]
fn a_row_stays_on_chip_across_loops() {
    #[acc::parallel_loop(gang)]
    fn rescale(x: &mut [f32], n: usize) {
        for row in x.chunks_exact_mut(n) {
            let (mut least, mut most) = (f32::MAX, 0.0f32);
            #[acc::for_loop(vector, reduction(min: least))]
            for v in row.iter() {
                least = least.min(*v);
            }
            #[acc::for_loop(vector, reduction(max: most))]
            for v in row.iter_mut() {
                *v -= least;
                most = most.max(*v);
            }
            #[acc::for_loop(vector)]
            for v in row.iter_mut() {
                *v /= most;
            }
        }
    }
    agrees("teams", &["with wide accesses"], || {
        let mut x = floats(7 * 1100);
        rescale(&mut x, 1100);
        x
    });
}

#[test]
fn a_long_row_is_left_to_the_whole_block() {
    #[acc::parallel_loop]
    fn row_peaks(out: &mut [u32], start: &[usize], picks: &[u32], x: &[u32]) {
        for r in 0..out.len() {
            let mut peak = out[r];
            #[acc::for_loop(vector, reduction(max: peak))]
            for p in start[r]..start[r + 1] {
                peak = peak.max(x[picks[p] as usize] ^ p as u32);
            }
            out[r] = peak / 2;
        }
    }
    agrees("teams", &["among the whole block"], || {
        let mut start = vec![0];
        (0..300).for_each(|r| start.push(start[r] + if r % 97 < 2 { 900 } else { r % 7 }));
        let (mut picks, x, mut out) = (noise(start[300], 50), noise(50, 9999), noise(300, 9999));
        row_peaks(&mut out, &start, &picks, &x);
        picks[start[98] + 500] = 777;
        assert!(panic_of(|| row_peaks(&mut out.clone(), &start, &picks, &x)).contains("777"));
        out
    });
}

#[test]
fn neighbours_combine_their_atomics() {
    #[acc::offload]
    fn scatter(cells: &mut [f64], kept: &mut [u32], keys: &[u32]) -> usize {
        let mut next = 0;
        #[acc::parallel_loop]
        for &key in keys {
            #[acc::atomic]
            cells[key as usize] += 1.0;
            #[acc::atomic]
            cells[key as usize + 1] += f64::from(key);
            if key % 3 == 0 {
                let slot: usize;
                #[acc::atomic]
                {
                    slot = next;
                    next += 1;
                }
                #[acc::atomic]
                kept[slot] = key;
            }
        }
        next
    }
    agrees("merged", &["atomics combined"], || {
        let keys: Vec<u32> = (0..3001)
            .map(|p| if p < 2000 { p / 11 } else { p * 7 % 9000 })
            .collect();
        let (mut cells, mut kept) = (vec![0.0; 9001], vec![0; keys.len()]);
        let count = scatter(&mut cells, &mut kept, &keys);
        kept.sort_unstable();
        (cells, kept, count)
    });
}

#[test]
fn fast_math_stays_close_and_keeps_its_checks() {
    #[acc::parallel_loop(fast_math)]
    fn field(out: &mut [f32], x: &[f32], picks: &[usize]) {
        for i in 0..out.len() {
            let r = x[picks[i]] + 1.0;
            out[i] = 1.0 / r.sqrt() + (-r).exp() / r.ln().max(0.5) + r.sin();
        }
    }
    let (x, mut out) = (floats(200), vec![0.0; 200]);
    field(&mut out, &x, &Vec::from_iter(0..200));
    for (got, r) in out.into_iter().zip(x.iter().map(|x| x + 1.0)) {
        let exact = 1.0 / r.sqrt() + (-r).exp() / r.ln().max(0.5) + r.sin();
        assert!((got - exact).abs() < 1e-4, "{got} {exact}");
    }
    assert!(panic_of(|| field(&mut [0.0], &x, &[200])).contains("200"));
}

#[test]
fn an_array_larger_than_shared_memory_has_its_start_privatised() {
    #[acc::parallel_loop(reduction(+: sums))]
    fn weigh(sums: &mut [f64], keys: &[u32]) {
        for &key in keys {
            sums[key as usize] += f64::from(key % 7);
        }
    }
    let bins = match acc::device_type() {
        acc::DeviceKind::Nvidia => 40_000,
        _ => 8000,
    };
    let keys = noise(super::filling(150), bins as u32);
    agrees("flat", &["each block accumulates"], || {
        let mut sums = vec![1.0; bins];
        weigh(&mut sums, &keys);
        sums
    });
}

#[test]
fn an_update_in_place_goes_round_its_pivot() {
    #[acc::parallel_loop(collapse(2))]
    fn eliminate(a: &mut [f32], n: usize, k: usize) {
        for i in 0..n {
            for j in 0..n {
                if i == k || j == k {
                    continue;
                }
                a[i * n + j] -= 0.01 * a[i * n + k] * a[k * n + j];
            }
        }
    }
    agrees("tiled", &["at a time"], || {
        let mut a = floats(76 * 76);
        (0..76).step_by(3).for_each(|k| eliminate(&mut a, 76, k));
        a
    });
}
