//! Gives each iteration scratch space: a small fixed array, and buffers sized at run time.
//!
//! | OpenACC C | acc |
//! |---|---|
//! | `#pragma acc loop private(ztrl)` | `#[acc::for_loop(private(ztrl))]`, or a `let` in the body |
//! | `malloc` in the body, from a device heap of a few megabytes | `vec![0.0; n]` in the body, from a pool made before the launch |
//!
//! The mistake is to put `private` on the region and not on the loop. That makes one copy for each
//! gang, which all its lanes overwrite. C compiles it and gives wrong numbers; acc refuses it:
//!
//! ```text
//! #[acc::parallel(private(ztrl))]
//! {
//!     #[acc::for_loop]
//!     for i in 0..n {
//!         ztrl[0] = ..;  // error: every iteration of the parallel loop over `i` writes `ztrl[0]`
//!     }                  // help: move `private(ztrl)` to this loop's `#[acc::for_loop]`
//! }
//! ```

mod support;

use support::{assert_close, noise, on_device, timed};

const POINTS: usize = 1 << 19;
const TRIALS: usize = 64;
const RINGS: usize = 4096;

#[acc::routine]
fn energy(ztrl: &[f64; 5]) -> f64 {
    (ztrl[0] * ztrl[1] + ztrl[2] * ztrl[3]) * ztrl[4]
}

/// For each point, the sum of the energies of all trial positions.
#[acc::offload]
fn trial_energies(points: &[(f64, f64)], trials: &[[f64; 5]]) -> Vec<f64> {
    let mut out = vec![0.0; points.len()];
    let mut ztrl = [0.0; 5];
    #[acc::parallel(copyin(points, trials), copyout(out))]
    {
        #[acc::for_loop(private(ztrl))]
        for i in 0..points.len() {
            let (scale, shift) = points[i];
            let mut sum = 0.0;
            #[acc::for_loop(seq)]
            for trial in trials {
                for m in 0..5 {
                    ztrl[m] = scale * trial[m] + shift;
                }
                sum += energy(&ztrl);
            }
            out[i] = sum;
        }
    }
    out
}

fn trial_energies_in_order(points: &[(f64, f64)], trials: &[[f64; 5]]) -> Vec<f64> {
    let total = |&(scale, shift): &(f64, f64)| {
        let moved = trials.iter().map(|it| it.map(|t| scale * t + shift));
        moved.map(|ztrl| energy(&ztrl)).sum()
    };
    points.iter().map(total).collect()
}

/// The best correlation of two rings over all rotations. `centred` and `scores` are scratch.
#[acc::routine]
fn best_rotation(ring: &[f64], image: &[f64], centred: &mut [f64], scores: &mut [f64]) -> f64 {
    let n = ring.len();
    let mean = ring.iter().sum::<f64>() / n as f64;
    for (out, sample) in centred.iter_mut().zip(ring) {
        *out = sample - mean;
    }
    for (turn, score) in scores.iter_mut().enumerate() {
        let turned = image[turn..].iter().chain(&image[..turn]);
        *score = centred.iter().zip(turned).map(|(a, b)| a * b).sum();
    }
    scores
        .iter()
        .fold(f64::NEG_INFINITY, |best, s| best.max(*s))
}

/// Aligns each ring with the image. A ring's length is known only at run time.
#[acc::offload]
fn align(rings: &[f64], image: &[f64]) -> Vec<f64> {
    let n = image.len();
    let mut best = vec![0.0; rings.len() / n];
    #[acc::parallel_loop]
    for r in 0..best.len() {
        let (mut centred, mut scores) = (vec![0.0; n], vec![0.0; n]);
        best[r] = best_rotation(&rings[r * n..(r + 1) * n], image, &mut centred, &mut scores);
    }
    best
}

fn align_in_order(rings: &[f64], image: &[f64]) -> Vec<f64> {
    let (mut centred, mut scores) = (image.to_vec(), image.to_vec());
    let best = |ring| best_rotation(ring, image, &mut centred, &mut scores);
    rings.chunks(image.len()).map(best).collect()
}

fn main() {
    let points: Vec<_> = (0..POINTS).map(|i| (noise(1, i), noise(2, i))).collect();
    let trial = |j: usize| std::array::from_fn(|m| noise(3, 5 * j + m));
    let trials: Vec<[f64; 5]> = (0..TRIALS).map(trial).collect();
    let expected = timed("plain Rust", || trial_energies_in_order(&points, &trials));
    let got = on_device("a private array", || trial_energies(&points, &trials));
    assert_close(&got, &expected, 0.0);

    let length = std::env::args().nth(1).map_or(Ok(192), |text| text.parse());
    let Ok(length @ 1..) = length else {
        eprintln!("usage: private_scratch [samples in a ring, at least 1]");
        std::process::exit(2);
    };
    let rings: Vec<f64> = (0..RINGS * length).map(|at| noise(4, at)).collect();
    let image: Vec<f64> = (0..length).map(|at| noise(5, at)).collect();
    let expected = timed("plain Rust", || align_in_order(&rings, &image));
    let got = on_device("buffers sized at run time", || align(&rings, &image));
    assert_close(&got, &expected, 0.0);
    println!("both give exactly what plain Rust gives");
}
