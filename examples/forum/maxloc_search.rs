//! Finds the best fit among all shifts and reference images, and where it is.
//!
//! The search must keep a peak together with the indices that gave it. OpenACC has no reduction for
//! that, so C keeps one peak for each `i` and finishes on the host:
//!
//! ```c
//! #pragma acc parallel loop copy(peaks[:m], best_j[:m], best_k[:m])
//! for (int i = 0; i < m; i++)
//!     for (int j = 0; j < n; j++)
//!         for (int k = 0; k < o; k++) {
//!             double q = fit(i, j, k);
//!             if (q > peaks[i]) { peaks[i] = q; best_j[i] = j; best_k[i] = k; }
//!         }
//! for (int i = 0; i < m; i++)
//!     if (peaks[i] > peak) { peak = peaks[i]; pi = i; pj = best_j[i]; pk = best_k[i]; }
//! ```
//!
//! With acc the plain loop stays as it is, all three levels run in parallel, and ties go as they do
//! in order:
//!
//! ```text
//! #[acc::parallel_loop(collapse = 3, reduction(maxloc: peak))]
//! ```
//!
//! The tempting mistake is an atomic around the `if`, or on each assignment in it. Another thread
//! can raise the peak between the comparison and the writes, so acc refuses both:
//!
//! ```text
//! if q > peak {       // error: `peak` is read here without an atomic
//!     #[acc::atomic]  // help: remove the atomics and add `reduction(maxloc: peak)`
//!     peak = q;
//!     #[acc::atomic]
//!     best = (reference, dy, dx);
//! }
//! ```

mod support;

use support::{assert_close, noise, on_device, timed};

/// The side of a reference image.
const PATCH: usize = 8;
/// How many shifts are tried along each axis.
const SHIFTS: usize = 256;
const WIDTH: usize = SHIFTS + PATCH;
const REFERENCES: usize = 64;

type Patch = [[f64; PATCH]; PATCH];

/// How well `patch` matches the image at a shift: minus the squared distance.
#[acc::routine]
fn fit(image: &[f64], patch: &Patch, dy: usize, dx: usize) -> f64 {
    let mut distance = 0.0;
    for (y, row) in patch.iter().enumerate() {
        for (x, expected) in row.iter().enumerate() {
            let gap = image[(dy + y) * WIDTH + dx + x] - expected;
            distance += gap * gap;
        }
    }
    -distance
}

#[acc::offload]
fn search(image: &[f64], references: &[Patch]) -> (f64, (usize, usize, usize)) {
    let (mut peak, mut best) = (f64::NEG_INFINITY, (0, 0, 0));
    #[acc::parallel_loop(collapse = 3, reduction(maxloc: peak))]
    for reference in 0..references.len() {
        for dy in 0..SHIFTS {
            for dx in 0..SHIFTS {
                let q = fit(image, &references[reference], dy, dx);
                if q > peak {
                    peak = q;
                    best = (reference, dy, dx);
                }
            }
        }
    }
    (peak, best)
}

fn search_in_order(image: &[f64], references: &[Patch]) -> (f64, (usize, usize, usize)) {
    let (mut peak, mut best) = (f64::NEG_INFINITY, (0, 0, 0));
    for (reference, patch) in references.iter().enumerate() {
        for dy in 0..SHIFTS {
            for dx in 0..SHIFTS {
                let q = fit(image, patch, dy, dx);
                if q > peak {
                    (peak, best) = (q, (reference, dy, dx));
                }
            }
        }
    }
    (peak, best)
}

fn main() {
    let patch = |reference: usize| -> Patch {
        let pixel = |y, x| noise(1, (reference * PATCH + y) * PATCH + x);
        std::array::from_fn(|y| std::array::from_fn(|x| pixel(y, x)))
    };
    let references: Vec<Patch> = (0..REFERENCES).map(patch).collect();

    // Hide a faint copy of one reference in the noise.
    let hidden = (41, 170, 93);
    let mut image: Vec<f64> = (0..WIDTH * WIDTH).map(|at| noise(2, at)).collect();
    for (y, row) in references[hidden.0].iter().enumerate() {
        for (x, pixel) in row.iter().enumerate() {
            let at = (hidden.1 + y) * WIDTH + hidden.2 + x;
            image[at] = 0.7 * pixel + 0.3 * image[at];
        }
    }

    let expected = timed("plain Rust", || search_in_order(&image, &references));
    let (peak, best) = on_device("maxloc", || search(&image, &references));
    assert_close(&[peak], &[expected.0], 0.0);
    assert_eq!((best, expected.1), (hidden, hidden));
    let (reference, dy, dx) = best;
    println!("reference {reference} fits best at ({dy}, {dx}), with a score of {peak:.4}");
}
