//! What the CPU devices promise about threads. Long loops are used so that threads take part.

use acc::DeviceKind;

const LONG: usize = 400_003;

fn is_cpu() -> bool {
    matches!(acc::device_type(), DeviceKind::Host | DeviceKind::Multicore)
}

fn term(i: usize) -> f32 {
    1.0 / (i + 1) as f32
}

#[acc::parallel_loop(reduction(+: sum))]
fn sum(terms: &[f32]) -> f32 {
    let mut sum = 0.0;
    for term in terms {
        sum += term;
    }
    sum
}

#[test]
fn a_sum_has_the_same_bits_on_any_number_of_threads() {
    let terms = Vec::from_iter((0..LONG).map(term));
    let want = sum(&terms);
    let exact: f64 = terms.iter().copied().map(f64::from).sum();
    assert!((f64::from(want) - exact).abs() < 0.05);
    for threads in [1, 3, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        let got = pool.build().unwrap().install(|| sum(&terms));
        assert_eq!(got.to_bits(), want.to_bits());
    }
}

#[test]
#[acc::offload]
fn in_order_a_sum_rounds_as_the_plain_loop_does() {
    let terms = Vec::from_iter((0..LONG).map(term));
    let mut rows = [0.0; 2];
    #[acc::parallel_loop(if(false))]
    for row in 0..2 {
        let mut sum = 0.0;
        #[acc::for_loop(vector, reduction(+: sum))]
        for i in 0..terms.len() {
            sum += terms[i];
        }
        rows[row] = sum;
    }
    let want: f32 = terms.iter().sum();
    assert_eq!(rows, [want; 2]);
    if acc::device_type() == DeviceKind::Host {
        assert_eq!(sum(&terms), want);
    }
}

#[test]
#[acc::offload]
fn the_lanes_of_an_inner_loop_lose_no_iteration() {
    let mut rows = [(0.0, 0.0, 0.0); 200];
    #[acc::parallel_loop]
    for len in 0..rows.len() {
        let (mut sum, mut product, mut low) = (0.5, 3.0, 1000.0f32);
        #[acc::for_loop(reduction(+: sum), reduction(*: product), reduction(min: low))]
        for i in (0..len).rev() {
            sum += i as f64;
            if i % 2 == 0 {
                continue;
            }
            product *= 2.0;
            low = low.min(-(i as f32));
        }
        rows[len] = (sum, product, low);
    }
    for (len, row) in rows.into_iter().enumerate() {
        let odd = (1..len).step_by(2);
        let low = odd.clone().next_back().map_or(1000.0, |i| -(i as f32));
        let sum = 0.5 + (0..len).sum::<usize>() as f64;
        assert_eq!(row, (sum, 3.0 * 2f64.powi(odd.len() as i32), low));
    }
}

/// The first largest and the last smallest value, each with its place.
#[acc::offload]
fn extremes(values: &[f32], start: f32) -> [(f32, usize); 2] {
    let (mut high, mut high_at, mut low, mut low_at) = (start, usize::MAX, start, usize::MAX);
    #[acc::parallel_loop(reduction(maxloc: high), reduction(minloc: low))]
    for (i, &value) in values.iter().enumerate() {
        if value > high {
            (high, high_at) = (value, i);
        }
        if value <= low {
            low = value;
            low_at = i;
        }
    }
    [(high, high_at), (low, low_at)]
}

#[test]
fn the_winning_chunk_is_the_one_that_wins_in_order() {
    let mut values = vec![0.0; LONG];
    let last = LONG - 1;
    assert_eq!(extremes(&values, 0.0), [(0.0, usize::MAX), (0.0, last)]);
    values[100_000..].fill(1.0);
    assert_eq!(extremes(&values, 0.0), [(1.0, 100_000), (0.0, 99_999)]);
    for at in [70_001, 70_002, 250_000] {
        (values[at], values[at + 5], values[at + 9]) = (2.0, -2.0, f32::NAN);
    }
    assert_eq!(extremes(&values, 0.0), [(2.0, 70_001), (-2.0, 250_005)]);
    assert_eq!(extremes(&values, -2.0), [(2.0, 70_001), (-2.0, 250_005)]);
    assert_eq!(extremes(&values, -3.0)[1], (-3.0, usize::MAX));
    assert_eq!(extremes(&values, f32::NAN).map(|it| it.1), [usize::MAX; 2]);
}

#[acc::declare(create)]
static VISITS: acc::Global<[usize; 1]> = acc::Global::new([0]);

#[acc::routine]
fn visit(i: usize) -> usize {
    #[acc::atomic]
    VISITS.write()[0] += 1;
    i % 70_000
}

#[test]
#[acc::offload]
fn a_search_has_each_of_its_effects_once() {
    let (mut visits, mut peak, mut at) = (vec![0u8; LONG], 0, 0);
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..LONG {
        visits[i] += 1;
        if i % 70_000 >= peak {
            (peak, at) = (i % 70_000, i);
        }
    }
    assert_eq!((peak, at), (69_999, 349_999));
    assert!(visits.iter().all(|&count| count == 1));

    peak = 0;
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..LONG {
        let value = visit(i);
        if value > peak {
            (peak, at) = (value, i);
        }
    }
    assert_eq!((peak, at, visit(0)), (69_999, 69_999, 0));
    assert_eq!(VISITS.read()[0], LONG + 1);
}

#[test]
fn a_private_array_may_exceed_a_default_thread_s_stack() {
    #[acc::parallel_loop]
    fn corners(out: &mut [u8]) {
        for i in 0..out.len() {
            let mut pad = [1u8; 3 << 20];
            for k in 0..100_000 {
                pad[k * (i + 1)] = 2;
            }
            out[i] = pad[i + 1] + pad[pad.len() - 1];
        }
    }
    if is_cpu() {
        let thread = std::thread::Builder::new().stack_size(16 << 20);
        let mut out = [0; 16];
        let run = thread.spawn(move || {
            corners(&mut out);
            out
        });
        assert_eq!(run.unwrap().join().unwrap(), [3; 16]);
    }
}

#[acc::parallel_loop(reduction(+: grid))]
fn deposit(grid: &mut [f32]) {
    for p in 0..LONG {
        grid[p * 7919 % 64] += 1.0 / (1 + p % 1013) as f32;
    }
}

#[test]
fn an_array_sum_has_the_same_bits_on_every_run() {
    let deposited = || {
        let mut grid = [0.0; 64];
        deposit(&mut grid);
        grid
    };
    if is_cpu() {
        let first = deposited();
        (0..10).for_each(|_| assert_eq!(deposited(), first));
    }
}

#[test]
fn a_launch_in_a_rayon_job_runs_no_other_job_while_it_waits() {
    use rayon::prelude::*;
    if !is_cpu() {
        return;
    }
    let terms = Vec::from_iter((0..LONG).map(term));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(6).build();
    let launches = std::sync::Mutex::new(0);
    pool.unwrap().install(|| {
        (0..24).into_par_iter().for_each(|_| {
            // A second job on this thread would find the lock taken.
            let mut held = launches.lock().unwrap();
            assert!(sum(&terms) > 13.0);
            *held += 1;
        });
    });
    assert_eq!(launches.into_inner().unwrap(), 24);
}
