//! A failure in a kernel is a host panic that says where, and with which values.

use crate::support::panic_of;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once};

/// Every panic so far, as `file:line:column: message`. Workers raise them, so they are not kept by
/// thread.
static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Checks that `run` panics with `words`, and names the line of this file that ends in the comment
/// `marker`.
#[track_caller]
fn assert_panics(marker: &str, words: &[&str], run: impl FnOnce()) {
    static RECORD: Once = Once::new();
    RECORD.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PANICS.lock().unwrap().push(panic.to_string());
            report(panic);
        }));
    });
    let mut lines = include_str!("panics.rs").lines();
    let line = lines.position(|line| line.ends_with(&format!("// {marker}")));
    let place = format!("panics.rs:{}", line.unwrap() + 1);
    assert!(panic::catch_unwind(AssertUnwindSafe(run)).is_err());
    let mut panics = PANICS.lock().unwrap().clone();
    panics.retain(|text| text.contains(&place));
    let fits = |text: &String| words.iter().all(|word| text.contains(word));
    assert!(panics.iter().any(fits), "{words:?} at {place}: {panics:?}");
}

#[acc::parallel_loop]
fn gather(out: &mut [f32], table: &[f32], pick: &[usize]) {
    for i in 0..pick.len() {
        let value = table[pick[i]]; // gather
        out[i] = value; // store
    }
}

#[test]
fn a_bad_index_is_named_with_its_array_and_the_next_launch_works() {
    let (mut out, table) = (vec![0.0; 5000], vec![1.5; 640]);
    let mut pick: Vec<usize> = (0..5000).map(|i| i % 640).collect();
    assert_panics("store", &["`out`", "4999"], || {
        gather(&mut out[..4999], &table, &pick)
    });
    pick[4321] = 77_777;
    assert_panics("gather", &["`table`", "640", "77777"], || {
        gather(&mut out, &table, &pick)
    });
    pick[4321] = 0;
    gather(&mut out, &table, &pick);
    assert_eq!(out, [1.5; 5000]);
}

struct Grid {
    rows: Vec<[u8; 12]>,
}

#[acc::offload]
impl Grid {
    fn mark(&mut self, column: usize) {
        #[acc::parallel_loop]
        for j in 0..self.rows.len() {
            self.rows[j][column] = 1; // nested
        }
    }
}

#[test]
fn each_level_of_a_nested_array_is_checked() {
    let rows = vec![[0; 12]; 3000];
    assert_panics("nested", &["self.rows", "12", "13"], || {
        Grid { rows }.mark(13)
    });
}

#[acc::parallel_loop]
fn clear_rows(flat: &mut [u32], rows: usize) {
    for j in 0..rows {
        flat[4 * j..4 * j + 4].fill(0); // range
    }
}

#[acc::parallel_loop]
fn swap_pairs(values: &mut [u32], pairs: usize) {
    for i in 0..pairs {
        values.swap(2 * i, 2 * i + 1); // swap
    }
}

#[test]
fn ranges_and_swaps_are_checked() {
    assert_panics("range", &["flat", "3998", "4000"], || {
        clear_rows(&mut [0; 3998], 1000)
    });
    assert_panics("swap", &["values", "1999"], || {
        swap_pairs(&mut [0; 1999], 1000)
    });
}

#[acc::routine]
fn quotient(numerator: i32, denominator: i32) -> i32 {
    numerator / denominator // division
}

#[acc::parallel_loop]
fn divide(values: &mut [i32], limit: i32) {
    for i in 0..values.len() {
        assert!(values[i] < limit); // bare assertion
        assert!(values[i] >= 0, "element {i} is {}", values[i]); // assertion
        values[i] = quotient(100, values[i]);
    }
}

#[test]
fn assertions_and_routines_report_their_own_lines() {
    let with = |value| Vec::from_iter((0..3000).map(|i| if i == 2718 { value } else { 1 }));
    assert_panics("division", &["divide by zero"], || divide(&mut with(0), 9));
    assert_panics("bare assertion", &["values[i] < limit"], || {
        divide(&mut with(9), 9)
    });
    assert_panics("assertion", &["element 2718 is -4"], || {
        divide(&mut with(-4), 9)
    });
}

#[cfg(debug_assertions)]
#[test]
fn a_total_that_overflows_panics() {
    #[acc::parallel_loop(reduction(+: total))]
    fn sum(values: &[u16]) -> u16 {
        let mut total = 0;
        for value in values {
            total += value;
        }
        total
    }
    assert_eq!(sum(&[1; 65_535]), u16::MAX);
    assert!(panic_of(|| sum(&[1; 65_536])).contains("overflow"));
}

#[cfg(feature = "ndarray")]
#[test]
fn each_axis_of_an_ndarray_is_checked() {
    #[acc::parallel_loop]
    fn mark(grid: &mut ndarray::Array2<u8>, column: usize) {
        for j in 0..grid.nrows() {
            grid[[j, column]] = 1; // axis
        }
    }
    let mut grid = ndarray::Array2::zeros((300, 17));
    assert_panics("axis", &["grid", "17", "19"], || mark(&mut grid, 19));
}

/// Only debug builds on the CPU verify `unsafe(independent)`.
#[cfg(debug_assertions)]
mod audit {
    use super::assert_panics;
    use acc::DeviceKind;

    fn is_audited() -> bool {
        matches!(acc::device_type(), DeviceKind::Host | DeviceKind::Multicore)
    }

    #[acc::parallel_loop(unsafe(independent))]
    fn relay(pairs: &mut [(u8, u8)], from: &[usize], to: &[usize]) {
        for i in 10..to.len() {
            let value = pairs[from[i]].0;
            pairs[to[i]].0 = value + pairs[0].1; // collision
        }
    }

    #[test]
    fn names_the_iterations_that_collide() {
        let own: Vec<usize> = (0..3000).map(|i| (i + 100) * 7 % 3000).collect();
        let mut pairs = vec![(1, 2); 3000];
        relay(&mut pairs, &own, &own);
        assert_eq!(pairs.iter().filter(|it| **it == (3, 2)).count(), 2990);
        if !is_audited() {
            return;
        }
        let mut shared = own.clone();
        shared[2718] = own[1414];
        assert_panics(
            "collision",
            &["`pairs`", "i = 1414 writes", "i = 2718 writes"],
            || relay(&mut pairs, &own, &shared),
        );
        shared.clone_from(&own);
        shared[15] = own[16];
        assert_panics("collision", &["i = 15 reads", "i = 16 writes"], || {
            relay(&mut pairs, &shared, &own)
        });
    }

    #[acc::routine]
    fn bump(cell: &mut u32) {
        *cell += 1; // in a routine
    }

    #[acc::parallel_loop(unsafe(independent))]
    fn touch(cells: &mut [u32], places: &[f64], way: u8) {
        for i in 0..places.len() {
            let at = places[i].sqrt() as usize;
            match way {
                0 => bump(&mut cells[at..][0]),
                1 => cells.swap(at, at + 100),        // by swap
                2 => *cells.get_mut(at).unwrap() = 7, // by get_mut
                _ => cells[2 * at..2 * at + 2].fill(way.into()), // by fill
            }
        }
    }

    #[test]
    fn sees_routines_and_library_methods() {
        let mut cells = vec![0; 200];
        for (way, line) in (0..).zip(["in a routine", "by swap", "by get_mut", "by fill"]) {
            touch(&mut cells, &[1.0, 4.0, 9.0], way);
            if is_audited() {
                assert_panics(line, &["`cells`", "i = 0", "i = 2"], || {
                    touch(&mut cells, &[1.0, 4.0, 2.0], way)
                });
            }
        }
    }

    #[acc::parallel_loop]
    fn permute_rows(rows: &mut [[usize; 4]], order: [usize; 4]) {
        for j in 0..rows.len() {
            #[acc::for_loop(unsafe(independent))]
            for i in 0..4 {
                rows[j][order[i]] = i; // inner collision
            }
        }
    }

    #[test]
    fn covers_inner_loops() {
        let mut rows = vec![[0; 4]; 500];
        permute_rows(&mut rows, [1, 2, 3, 0]);
        assert_eq!(rows, [[3, 0, 1, 2]; 500]);
        if is_audited() {
            assert_panics("inner collision", &["`rows`", "i = 1", "i = 3"], || {
                permute_rows(&mut rows, [1, 2, 3, 2])
            });
        }
    }
}
