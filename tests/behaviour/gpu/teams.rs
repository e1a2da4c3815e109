//! Schedules in which several lanes share an iteration.

use super::{filling, noise, scheduled};
use crate::support::panic_of;

#[acc::offload]
fn gather_rows(y: &mut [u64], start: &[usize], column: &[u32], x: &[u32]) {
    #[acc::parallel_loop(gang)]
    for r in 0..y.len() {
        let mut sum = y[r];
        #[acc::for_loop(vector, reduction(+: sum))]
        for p in start[r]..start[r + 1] {
            sum += u64::from(x[column[p] as usize]);
        }
        y[r] = sum;
    }
}

#[test]
fn a_few_lanes_share_each_short_row() {
    scheduled("teams", &["4 lanes to an iteration"], || {
        let rows = filling(1);
        let mut start = vec![0];
        for len in noise(rows, 50) {
            start.push(start[start.len() - 1] + len as usize);
        }
        let (mut column, x) = (noise(start[rows], 300), noise(300, 1000));
        let good = std::mem::replace(&mut column[start[rows] / 2], 4321);
        let message = panic_of(|| gather_rows(&mut vec![0; rows], &start, &column, &x));
        assert!(message.contains("4321"), "{message}");
        column[start[rows] / 2] = good;
        let mut y = vec![5; rows];
        gather_rows(&mut y, &start, &column, &x);
        for (r, &got) in y.iter().enumerate() {
            let row = column[start[r]..start[r + 1]].iter();
            assert_eq!(got, 5 + row.map(|&c| u64::from(x[c as usize])).sum::<u64>());
        }
    });
}

#[acc::offload]
fn quotients(out: &mut [(u64, usize)], x: &[u32]) {
    #[acc::parallel_loop(gang)]
    for i in 0..out.len() {
        let (mut sum, mut peak, mut at) = (i as u64, 0, 0);
        #[acc::for_loop(vector, reduction(+: sum), reduction(maxloc: peak))]
        for j in 0..x.len() {
            let quotient = (1000 + i as u32) / x[j];
            sum += u64::from(quotient);
            if quotient > peak {
                peak = quotient;
                at = j;
            }
        }
        out[i] = (out[i].0 + sum, at);
    }
}

#[test]
fn many_blocks_share_the_long_loop_of_a_short_nest() {
    scheduled("teams", &["shared among the lanes of"], || {
        let mut x: Vec<u32> = noise(9001, 500).iter().map(|x| x + 1).collect();
        x[7777] = 0;
        let message = panic_of(|| quotients(&mut [(0, 0); 3], &x));
        assert!(message.contains("divide by zero"), "{message}");
        x[7777] = 1;
        for rows in [3, 1, 17] {
            let mut out = vec![(9, 0); rows];
            quotients(&mut out, &x);
            for (i, &got) in out.iter().enumerate() {
                let sum: u64 = x.iter().map(|x| u64::from((1000 + i as u32) / x)).sum();
                let at = x.iter().position(|&x| x == 1).unwrap();
                assert_eq!(got, (9 + i as u64 + sum, at));
            }
        }
    });
}

#[acc::offload]
fn block_norms(norms: &mut [u64], v: &[u32], rows: usize, columns: usize) -> u64 {
    let mut total = 0;
    #[acc::parallel_loop(gang, num_workers(4), vector_length(16), reduction(+: total))]
    for block in 0..norms.len() {
        let mut largest = 0;
        #[acc::for_loop(worker, reduction(max: largest))]
        for row in 0..rows {
            let mut sum = 0;
            #[acc::for_loop(vector, reduction(+: sum))]
            for column in 0..columns {
                sum += u64::from(v[(block * rows + row) * columns + column]);
            }
            largest = u64::max(largest, sum);
        }
        norms[block] = largest;
        total += largest;
    }
    total
}

#[test]
fn workers_share_a_loop_and_their_lanes_the_next() {
    scheduled("teams", &["shared among 4 workers of 16 lanes"], || {
        let (blocks, rows, columns) = (21, 7, 50);
        let v = noise(blocks * rows * columns, 1000);
        let sums: Vec<u64> =
            (v.chunks(columns).map(|row| row.iter().sum::<u32>().into())).collect();
        let expected: Vec<u64> = (sums.chunks(rows).map(|it| *it.iter().max().unwrap())).collect();
        let mut norms = vec![0; blocks];
        let total = block_norms(&mut norms, &v, rows, columns);
        assert_eq!((total, norms), (expected.iter().sum(), expected));
    });
}

/// Each step reads what other lanes wrote in the one before, and one lane writes in between.
#[acc::offload]
fn shuffle(out: &mut [u32], order: &[u32], lanes: usize) {
    let len = order.len();
    #[acc::parallel_loop(gang, num_gangs(3), vector_length(lanes))]
    for gang in 0..out.len() {
        let mut a = vec![gang as u32; len];
        let mut b = vec![0; len];
        for step in 0..3 {
            #[acc::for_loop(vector)]
            for i in 0..len {
                b[i] = a[order[i] as usize] + i as u32;
            }
            b[0] += b[len - 1] + step;
            #[acc::for_loop(vector)]
            for i in 0..len {
                a[i] = b[len - 1 - i] ^ b[0];
            }
        }
        out[gang] = a[len / 2] + a[len - 1];
    }
}

#[test]
fn barriers_order_a_gang_s_private_data() {
    scheduled("teams", &["`a`: in shared memory"], || {
        for (len, lanes) in [(100, 8), (300, 100), (13_000, 64)] {
            let mut order = noise(len, len as u32);
            let mut out = vec![0; 7];
            shuffle(&mut out, &order, lanes);
            for (gang, &got) in out.iter().enumerate() {
                let mut a = vec![gang as u32; len];
                for step in 0..3 {
                    let mut b: Vec<u32> =
                        (0..len).map(|i| a[order[i] as usize] + i as u32).collect();
                    b[0] += b[len - 1] + step;
                    a = b.iter().rev().map(|x| x ^ b[0]).collect();
                }
                assert_eq!(got, a[len / 2] + a[len - 1]);
            }
            order[len / 3] = 77_777;
            let message = panic_of(|| shuffle(&mut out, &order, lanes));
            assert!(message.contains("77777"), "{message}");
        }
    });
}
