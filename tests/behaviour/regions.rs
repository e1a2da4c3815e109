//! `parallel`, `serial` and `kernels` blocks, and the clauses that shape a launch.

#[test]
#[acc::offload]
fn statements_run_once_and_each_loop_ends_before_the_next() {
    let (mut a, mut b) = (vec![0; 3000], vec![0; 3000]);
    let (mut runs, mut total) = (0, 0);
    #[acc::parallel]
    {
        runs += 1;
        let step = 2 + runs;
        #[acc::for_loop(reduction(+: total))]
        for i in 0..3000 {
            a[i] = step * i;
            total += 1;
        }
        a[0] = total;
        #[acc::for_loop]
        for i in 0..3000 {
            b[i] = a[2999 - i] + total;
        }
    }
    assert_eq!((runs, total, b[2999]), (1, 3000, 6000));
    assert!((0..2999).all(|i| b[i] == 3 * (2999 - i) + 3000));
}

#[test]
#[acc::offload]
fn a_sequential_loop_may_carry_what_its_inner_loop_does_not() {
    let mut pascal = vec![[0u64; 40]; 40];
    pascal[0][0] = 1;
    #[acc::parallel]
    {
        #[acc::for_loop(seq)]
        for row in 1..40 {
            pascal[row][0] = 1;
            #[acc::for_loop]
            for k in 1..=row {
                pascal[row][k] = pascal[row - 1][k - 1] + pascal[row - 1][k];
            }
        }
    }
    assert_eq!(
        (pascal[39].iter().sum::<u64>(), pascal[10][3]),
        (1 << 39, 120)
    );
}

#[test]
#[acc::offload]
fn a_serial_block_keeps_its_order_and_its_scalars() {
    let mut chain = vec![1u64; 60];
    let mut stopped_at = 0;
    #[acc::serial]
    {
        for i in 2..chain.len() {
            chain[i] = chain[i - 1] + chain[i - 2];
            if chain[i] > 1_000_000 {
                stopped_at = i;
                break;
            }
        }
    }
    assert_eq!((stopped_at, chain[30], chain[31]), (30, 1_346_269, 1));
}

#[test]
#[acc::offload]
fn kernels_finds_reductions_and_keeps_recurrences_in_order() {
    let v: Vec<i64> = (0..3000).map(|i| i * 7919 % 1009).collect();
    let (mut prefix, mut bins) = (vec![0; 3000], [0; 4]);
    let (mut total, mut peak, mut at, mut hash, mut latest) = (0, -1, 0, 0, 0);
    #[acc::kernels]
    {
        for i in 0..v.len() {
            total += v[i];
            if v[i] > peak {
                peak = v[i];
                at = i;
            }
        }
        for i in 1..v.len() {
            prefix[i] = prefix[i - 1] + v[i];
        }
        for i in 0..v.len() {
            hash = (hash * 31 + v[i]) % 1_000_003;
        }
        for i in 0..v.len() {
            latest = v[i] % 4;
            bins[latest as usize] += 1;
        }
    }
    assert_eq!((total, prefix[2999]), (v.iter().sum(), v[1..].iter().sum()));
    assert_eq!((peak, Some(at)), (1008, v.iter().position(|&x| x == 1008)));
    assert_eq!(
        hash,
        v.iter().fold(0, |hash, x| (hash * 31 + x) % 1_000_003)
    );
    assert_eq!(
        bins,
        [0, 1, 2, 3].map(|k| v.iter().filter(|&x| x % 4 == k).count())
    );
    assert_eq!(latest, v[2999] % 4);
}

#[test]
#[acc::offload]
fn kernels_looks_inside_a_loop_that_stays_in_order() {
    let mut grid = vec![[1u64; 200]; 10];
    let mut found = None;
    #[acc::kernels]
    for row in 1..10 {
        for column in 0..200 {
            grid[row][column] = grid[row - 1][199 - column] * 2 + column as u64 % 2;
        }
    }
    #[acc::kernels]
    for row in 0..10 {
        if grid[row][0] > 100 {
            found = Some(row);
            break;
        }
    }
    let mut expected = vec![[1u64; 200]];
    for row in 1..10 {
        let above = expected[row - 1];
        expected.push(std::array::from_fn(|c| above[199 - c] * 2 + c as u64 % 2));
    }
    assert_eq!(found, expected.iter().position(|row| row[0] > 100));
    assert_eq!(grid, expected);
}

#[acc::offload]
fn shift_down(a: &mut [usize], count: usize, by: usize) {
    #[acc::parallel_loop(auto)]
    for i in 0..count {
        a[i + by] = a[i] + 1;
    }
}

#[test]
fn auto_is_right_whether_or_not_the_launch_test_holds() {
    for by in [1, 10, 1000] {
        let mut a = vec![0; 1000 + by];
        shift_down(&mut a, 1000, by);
        assert!(a.iter().enumerate().all(|(i, &x)| x == i / by));
    }
}

#[acc::offload]
fn plane_sums(gangs: usize, workers: usize, lanes: usize, on_device: bool) -> Vec<usize> {
    let mut sums = vec![0; 7];
    #[acc::parallel_loop(
        gang,
        num_gangs(gangs),
        num_workers(workers),
        vector_length(lanes),
        if(on_device)
    )]
    for plane in 0..7 {
        let mut sum = 0;
        #[acc::for_loop(worker, reduction(+: sum))]
        for row in 0..9 {
            #[acc::for_loop(vector)]
            for column in 0..70 {
                sum += plane * row + column;
            }
        }
        sums[plane] = sum;
    }
    sums
}

#[test]
fn the_launch_shape_never_changes_the_answer() {
    let expected: Vec<usize> = (0..7).map(|plane| plane * 36 * 70 + 9 * 2415).collect();
    for (gangs, workers, lanes) in [(1, 1, 1), (3, 2, 32), (20, 4, 64)] {
        assert_eq!(plane_sums(gangs, workers, lanes, true), expected);
    }
    assert_eq!(plane_sums(3, 2, 32, false), expected);
}

#[test]
#[acc::offload]
fn tiles_cover_a_nest_that_they_do_not_divide() {
    let mut visits = vec![[0; 37]; 21];
    #[acc::parallel_loop(tile(8, 4))]
    for j in 0..21 {
        for i in 0..37 {
            visits[j][i] += 100 * j + i + 1;
        }
    }
    assert!((0..21).all(|j| (0..37).all(|i| visits[j][i] == 100 * j + i + 1)));
}

#[acc::routine(vector)]
fn normalise(row: &mut [f64]) -> f64 {
    let mut sum = 0.0;
    #[acc::for_loop(vector, reduction(+: sum))]
    for i in 0..row.len() {
        sum += row[i];
    }
    #[acc::for_loop(vector)]
    for x in row {
        *x /= sum;
    }
    sum
}

#[test]
#[acc::offload]
fn a_vector_routine_spreads_its_loops_over_the_gang() {
    let mut rows: Vec<f64> = (0..10 * 128).map(|p| f64::from(p / 128 + 1)).collect();
    let mut sums = vec![0.0; 10];
    #[acc::parallel_loop(gang)]
    for r in 0..10 {
        sums[r] = normalise(&mut rows[r * 128..(r + 1) * 128]);
    }
    assert!(rows.iter().all(|&x| x == 1.0 / 128.0));
    assert!((0..10).all(|r| sums[r] == 128.0 * (r + 1) as f64));
    assert_eq!(normalise(&mut [1.0, 3.0]), 4.0);
}
