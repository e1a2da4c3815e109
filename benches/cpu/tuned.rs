//! The workloads in hand-tuned rayon: in chunks, with no bounds check in an inner loop, and with
//! several accumulators so that reductions vectorise.

use crate::workloads::relax::{Cell, Fields, Q, collide};
use rayon::prelude::*;

const CHUNK: usize = 1 << 16;
const LANES: usize = 16;

pub fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    let chunks = (
        a.par_chunks_mut(CHUNK),
        b.par_chunks(CHUNK),
        c.par_chunks(CHUNK),
    );
    (chunks.into_par_iter()).for_each(|(a, b, c)| plain_triad(a, b, c));
}

pub fn plain_triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
        *a = b + 3.0 * c;
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let chunk = |(a, b): (&[f64], &[f64])| {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                sums[lane] += a[lane] * b[lane];
            }
        }
        sums.iter().sum::<f64>() + plain_dot(a_rest, b_rest)
    };
    let chunks = a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK));
    chunks.map(chunk).sum()
}

pub fn plain_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One instruction on x86, which `max` is not.
fn larger<T: PartialOrd>(held: T, new: T) -> T {
    if new > held { new } else { held }
}

/// Finds each chunk's largest value, and then searches only the first chunk that has the best.
pub fn maxloc(q: &[f32], side: usize) -> (f32, [usize; 3]) {
    let largest = |chunk: &[f32]| {
        let (blocks, rest) = chunk.as_chunks::<{ 2 * LANES }>();
        let mut peaks = [f32::NEG_INFINITY; 2 * LANES];
        for block in blocks {
            for (peak, &value) in peaks.iter_mut().zip(block) {
                *peak = larger(*peak, value);
            }
        }
        let candidates = peaks.iter().chain(rest).copied();
        candidates.fold(f32::NEG_INFINITY, larger)
    };
    let peaks: Vec<f32> = q.par_chunks(CHUNK).map(largest).collect();
    let peak = largest(&peaks);
    let find = |values: &[f32]| values.iter().position(|&it| it == peak).unwrap();
    let start = find(&peaks) * CHUNK;
    let at = start + find(&q[start..]);
    (peak, [at / side / side, at / side % side, at % side])
}

pub fn jacobi(a: &[f64], b: &mut [f64], side: usize) -> f64 {
    let row = |(b, a): (&mut [f64], &[f64])| {
        let inner = side - 2;
        let (b, centre) = (&mut b[1..][..inner], &a[side + 1..][..inner]);
        let (above, below) = (&a[1..][..inner], &a[2 * side + 1..][..inner]);
        let (left, right) = (&a[side..][..inner], &a[side + 2..][..inner]);
        let mut errors = [0.0; LANES];
        let mut block = |start: usize, len: usize| {
            let [above, below, left, right, centre] =
                [above, below, left, right, centre].map(|it| &it[start..][..len]);
            let b = &mut b[start..][..len];
            for j in 0..len {
                b[j] = 0.25 * (left[j] + right[j] + above[j] + below[j]);
                errors[j] = larger(errors[j], (b[j] - centre[j]).abs());
            }
        };
        (0..inner / LANES).for_each(|number| block(number * LANES, LANES));
        block(inner - inner % LANES, inner % LANES);
        errors.into_iter().fold(0.0, larger)
    };
    let rows = b[side..(side - 1) * side].par_chunks_mut(side).enumerate();
    let rows = rows.map(|(above, b)| row((b, &a[above * side..])));
    rows.reduce(|| 0.0, larger)
}

pub fn relax(f: &mut [[f64; Q]], fields: &Fields, rates: [f64; Q]) {
    let Fields {
        side,
        rho,
        c,
        mu,
        p,
        ux,
        uy,
        uz,
        omega,
    } = fields;
    let (side, all) = (
        *side,
        [rho, c, mu, p, ux, uy, uz, omega].map(|it| it.as_slice()),
    );
    let next = |x: usize| if x + 1 == side { 0 } else { x + 1 };
    let previous = |x: usize| if x == 0 { side - 1 } else { x - 1 };
    f.par_chunks_mut(side).enumerate().for_each(|(number, f)| {
        let (i, j) = (number / side, number % side);
        let start = |(i, j)| (i * side + j) * side;
        let [rho, c, mu, p, ux, uy, uz, omega] = all.map(|it| &it[start((i, j))..][..side]);
        let around = [
            (next(i), j),
            (previous(i), j),
            (i, next(j)),
            (i, previous(j)),
        ];
        let [rho_around, c_around] =
            [all[0], all[1]].map(|it| around.map(|row| &it[start(row)..][..side]));
        for (k, f) in f[..side].iter_mut().enumerate() {
            let gradient = |row: &[f64], around: &[&[f64]; 4]| {
                [
                    0.5 * (around[0][k] - around[1][k]),
                    0.5 * (around[2][k] - around[3][k]),
                    0.5 * (row[next(k)] - row[previous(k)]),
                ]
            };
            let cell = Cell {
                rho: rho[k],
                c: c[k],
                mu: mu[k],
                p: p[k],
                u: [ux[k], uy[k], uz[k]],
                omega: omega[k],
                grad_rho: gradient(rho, &rho_around),
                grad_c: gradient(c, &c_around),
            };
            collide(f, cell, rates);
        }
    });
}
