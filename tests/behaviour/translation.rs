//! Routines that meet directives and globals, and code that turns out to have no kernel.

use crate::support::{launches_without_warning, stderr_of};

#[acc::routine(vector)]
fn normalise(row: &mut [f64]) -> f64 {
    let mut total = 0.0;
    #[acc::for_loop(vector, reduction(+: total))]
    for x in row.iter() {
        total += x;
    }
    #[acc::for_loop(vector)]
    for x in row.iter_mut() {
        *x /= total;
    }
    total
}

#[test]
fn a_vector_routine_reduces_and_then_writes() {
    #[acc::offload]
    fn compare() {
        let mut got: Vec<f64> = (0..40 * 70).map(|p| f64::from(p % 13)).collect();
        let mut want = got.clone();
        let mut largest = 0.0f64;
        #[acc::parallel_loop(gang, reduction(max: largest))]
        for row in got.chunks_exact_mut(70) {
            largest = largest.max(normalise(row));
        }
        let totals = want.chunks_exact_mut(70).map(normalise);
        assert_eq!(largest, totals.fold(0.0, f64::max));
        assert_eq!(got, want);
    }
    launches_without_warning(compare);
}

#[acc::declare(copyin)]
static WEIGHTS: acc::Global<Vec<u32>> = acc::Global::new(Vec::new());
#[acc::declare(copyin)]
static ROOT: acc::Global<u32> = acc::Global::new(1000);

#[acc::routine]
fn path_weight(node: usize) -> u32 {
    match node {
        0 => ROOT.get(),
        _ => WEIGHTS.read()[node] + path_weight(node / 2),
    }
}

#[test]
fn a_recursive_routine_reads_globals() {
    #[acc::offload]
    fn compare() {
        let mut got = [0; 64];
        #[acc::parallel_loop]
        for (node, weight) in got.iter_mut().enumerate() {
            *weight = path_weight(node);
        }
        assert_eq!(got, std::array::from_fn(path_weight));
    }
    WEIGHTS.set((0..64).map(|node| node * node).collect());
    launches_without_warning(compare);
}

#[test]
fn an_inner_loop_shares_a_peak_and_a_falling_count() {
    #[acc::offload]
    fn search() {
        let (mut peak, mut at, mut column, mut left) = (0, [0; 2], None, 10_000u32);
        #[acc::parallel_loop(gang, reduction(maxloc: peak), reduction(+: left))]
        for j in 0..40usize {
            #[acc::for_loop(vector)]
            for i in 0..9usize {
                left -= 1;
                let height = (j * 9 + i) * 7 % 13;
                if height >= peak {
                    peak = height;
                    at = [j, i];
                    column = Some(i as u8);
                }
            }
        }
        assert_eq!((peak, at, column, left), (12, [38, 7], Some(7), 9640));
    }
    launches_without_warning(search);
}

#[acc::routine]
fn second_of(items: impl Iterator<Item = [usize; 2]>) -> Option<usize> {
    let mut flat = items.flatten();
    flat.next();
    flat.next()
}

#[test]
fn code_with_no_kernel_runs_in_order_and_says_why() {
    #[acc::offload]
    fn run() {
        let mut got = vec![None; 50];
        #[acc::parallel_loop]
        for (i, second) in got.iter_mut().enumerate() {
            *second = second_of((i..60).map(|k| [k, 2 * k]));
        }
        assert_eq!(got, (0..50).map(|i| Some(2 * i)).collect::<Vec<_>>());
    }
    if let Some(stderr) = stderr_of(&[], run) {
        assert_eq!(stderr.matches("acc: warning").count(), 1, "{stderr}");
        assert!(stderr.contains("must be consumed in one go"), "{stderr}");
    }
}
