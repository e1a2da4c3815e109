//! Classic OpenACC codes, written as their textbooks have them, whose loops are hard to prove
//! independent. Each must give the right answer without falling back to running in order.

use crate::support::launches_without_warning;
use std::array::from_fn;

fn random(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.f64()).collect()
}

#[acc::offload]
fn solve_with_pivoting(mut a: Vec<f64>, mut x: Vec<f64>) -> Vec<f64> {
    let n = x.len();
    #[acc::data(create(a), copy(x))]
    {
        for k in 0..n {
            let (mut largest, mut pivot) = (0.0, k);
            #[acc::parallel_loop(reduction(maxloc: largest))]
            for i in k..n {
                if a[i * n + k].abs() > largest {
                    largest = a[i * n + k].abs();
                    pivot = i;
                }
            }
            x.swap(k, pivot);
            #[acc::parallel_loop]
            for j in 0..n {
                a.swap(k * n + j, pivot * n + j);
            }
            #[acc::parallel_loop(gang)]
            for i in k + 1..n {
                let factor = a[i * n + k] / a[k * n + k];
                x[i] -= factor * x[k];
                #[acc::for_loop(vector)]
                for j in k + 1..n {
                    a[i * n + j] -= factor * a[k * n + j];
                }
            }
        }
        #[acc::parallel]
        {
            for k in (0..n).rev() {
                x[k] /= a[k * n + k];
                #[acc::for_loop]
                for i in 0..k {
                    x[i] -= a[i * n + k] * x[k];
                }
            }
        }
    }
    x
}

#[test]
fn gaussian_elimination() {
    launches_without_warning(|| {
        let (a, expected) = (random(15 * 15), random(15));
        let times_expected = |row: &[f64]| row.iter().zip(&expected).map(|(a, x)| a * x).sum();
        let right_side = a.chunks(15).map(times_expected).collect();
        for (got, expected) in solve_with_pivoting(a, right_side).iter().zip(&expected) {
            assert!((got - expected).abs() < 1e-10, "{got} is not {expected}");
        }
    });
}

#[acc::offload]
fn walsh_transform(x: &mut [i64]) {
    let n = x.len();
    #[acc::data(copy(x))]
    for stage in 0..n.ilog2() {
        let half = 1 << stage;
        #[acc::parallel_loop]
        for butterfly in 0..n / 2 {
            let low = 2 * half * (butterfly / half) + butterfly % half;
            (x[low], x[low + half]) = (x[low] + x[low + half], x[low] - x[low + half]);
        }
    }
}

#[test]
fn butterflies() {
    launches_without_warning(|| {
        let mut x: [i64; 64] = from_fn(|i| (i * i % 23) as i64);
        let sign = |i: usize, k: usize| (-1i64).pow((i & k).count_ones());
        let expected = from_fn(|k| (0..64).map(|i| sign(i, k) * x[i]).sum::<i64>());
        walsh_transform(&mut x);
        assert_eq!(x, expected);
    });
}

#[acc::offload]
fn bitonic_sort(a: &mut [f64]) {
    let n = a.len();
    #[acc::data(copy(a))]
    for level in 1..=n.ilog2() {
        for distance in (0..level).rev().map(|bit| 1 << bit) {
            #[acc::parallel_loop]
            for i in 0..n {
                let partner = i ^ distance;
                if partner > i && (a[i] > a[partner]) == (i >> level & 1 == 0) {
                    a.swap(i, partner);
                }
            }
        }
    }
}

#[test]
fn sorting_network() {
    launches_without_warning(|| {
        let (mut got, mut expected) = (random(64), random(64));
        bitonic_sort(&mut got);
        expected.sort_by(f64::total_cmp);
        assert_eq!(got, expected);
    });
}

#[acc::offload]
fn exclusive_sums(a: &mut [u64]) {
    let n = a.len();
    #[acc::data(copy(a))]
    {
        for depth in 0..n.ilog2() {
            #[acc::parallel_loop]
            for k in (0..n).step_by(2 << depth) {
                a[k + (2 << depth) - 1] += a[k + (1 << depth) - 1];
            }
        }
        a[n - 1] = 0;
        for stride in (0..n.ilog2()).rev().map(|depth| 2usize.pow(depth)) {
            #[acc::parallel_loop]
            for k in 0..n / (2 * stride) {
                let right = (2 * k + 2) * stride - 1;
                a.swap(right - stride, right);
                a[right] += a[right - stride];
            }
        }
    }
}

#[test]
fn prefix_sums_on_a_tree() {
    launches_without_warning(|| {
        let mut odd_numbers: [u64; 128] = from_fn(|i| 2 * i as u64 + 1);
        exclusive_sums(&mut odd_numbers);
        assert_eq!(odd_numbers, from_fn(|i| (i * i) as u64));
    });
}

#[acc::offload]
fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let (rows, width) = (a.len() + 1, b.len() + 1);
    let mut cost: Vec<usize> = (0..rows * width)
        .map(|at| at / width + at % width)
        .collect();
    #[acc::data(copy(cost), copyin(a, b))]
    for diagonal in 2..=a.len() + b.len() {
        #[acc::parallel_loop]
        for i in diagonal.saturating_sub(b.len()).max(1)..rows.min(diagonal) {
            let j = diagonal - i;
            let at = i * width + j;
            let replaced = cost[at - width - 1] + usize::from(a[i - 1] != b[j - 1]);
            cost[at] = replaced.min(cost[at - width] + 1).min(cost[at - 1] + 1);
        }
    }
    cost[rows * width - 1]
}

#[test]
fn wavefront() {
    launches_without_warning(|| {
        assert_eq!(edit_distance(b"kitten", b"sitting"), 3);
        assert_eq!(edit_distance(b"intention", b"execution"), 5);
    });
}

#[acc::offload]
fn relax_one_colour(u: &mut [f64], n: usize, colour: usize) {
    #[acc::parallel_loop(gang)]
    for j in 1..n - 1 {
        #[acc::for_loop(vector)]
        for i in (1 + (j + colour) % 2..n - 1).step_by(2) {
            let at = j * n + i;
            u[at] += 1.5 * (0.25 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]) - u[at]);
        }
    }
}

#[test]
fn red_black_relaxation() {
    launches_without_warning(|| {
        // An even width puts one colour on both even and odd positions.
        let n = 10;
        let plane = |at: usize| (2 * (at / n) + at % n) as f64;
        let mut u: Vec<f64> = (0..n * n).map(plane).collect();
        u[4 * n + 1..5 * n - 1].fill(0.0);
        (0..120).for_each(|half_sweep| relax_one_colour(&mut u, n, half_sweep % 2));
        assert!(
            (0..n * n).all(|at| (u[at] - plane(at)).abs() < 1e-9),
            "{u:?}"
        );
    });
}

#[acc::offload]
fn pipelined_ramp(values: &mut [usize], block: usize) {
    #[acc::data(copyout(values))]
    for start in (0..values.len()).step_by(block) {
        let (part, queue) = (start..values.len().min(start + block), start / block % 2);
        #[acc::parallel_loop(async(queue))]
        for i in part.clone() {
            values[i] = 3 * i;
        }
        acc::update!(host(values[part]), async(queue));
    }
}

#[test]
fn blocks_come_back_while_others_run() {
    launches_without_warning(|| {
        let mut values = [0; 1000];
        pipelined_ramp(&mut values, 300);
        assert_eq!(values, from_fn(|i| 3 * i));
    });
}

#[acc::offload]
fn assemble(colours: &[Vec<[usize; 2]>], degrees: &mut [u32]) {
    for colour in 0..colours.len() {
        // No two edges of one colour share a node.
        #[acc::parallel_loop(unsafe(independent))]
        for &[from, to] in &colours[colour] {
            degrees[from] += 1;
            degrees[to] += 1;
        }
    }
}

#[test]
fn assembly_by_colours() {
    launches_without_warning(|| {
        let mut degrees = [0; 5];
        assemble(&[vec![[0, 1], [2, 3]], vec![[1, 2], [4, 3]]], &mut degrees);
        assert_eq!(degrees, [1, 2, 2, 2, 1]);
    });
}
