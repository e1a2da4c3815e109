//! Launches each random nest at many values, and checks each plan wherever its guard lets it serve.

use crate::builder::Case;
use crate::{affine, falsehood, irregular, nests, oracle, rows, with_values};
use acc_kernels::facts::{Proofs, summarize};
use acc_kernels::typed::ParamSource;
use fastrand::Rng;

const LAUNCHES: u64 = 90;

/// Moves the chosen parameters of `case` away from `usual`: some together, some at random.
fn vary(
    case: &mut Case,
    usual: &[u128],
    chosen: &[usize],
    [reach, shortest]: [i128; 2],
    rng: &mut Rng,
) {
    let common = rng.i128(-reach..=reach);
    for &position in chosen {
        let change = match position % 3 {
            0 if rng.u32(..40) > 0 => common,
            _ => rng.i128(-reach..=reach),
        };
        let (least, most) = match case.kernel.params[position].source {
            ParamSource::Trips(_) => (1, 9),
            ParamSource::Extent(..) => (
                shortest.min(usual[position] as i128),
                usual[position] as i128,
            ),
            _ => (0, 127.max(2 * usual[position] as i128)),
        };
        case.params[position] = (usual[position] as i128 + change).clamp(least, most) as u128;
    }
}

/// Gives the share of the launches with new values that a plan for other values served.
fn sample(generate: fn(&mut Rng) -> Case, shortest_array: i128) -> f64 {
    let (mut new, mut served) = (0, 0);
    for seed in 0..nests() / 120 {
        let rng = &mut Rng::with_seed(seed);
        let mut case = generate(rng);
        let (usual, summary) = (case.params.clone(), summarize(&case.kernel));
        let chosen: Vec<_> = (0..rng.usize(2..=6))
            .map(|_| rng.usize(..usual.len()))
            .collect();
        let (mut proofs, mut seen) = (Proofs::default(), Vec::new());
        for launch in 0..LAUNCHES {
            vary(
                &mut case,
                &usual,
                &chosen,
                [2 + launch as i128 / 12, shortest_array],
                rng,
            );
            if seen.contains(&case.params) {
                continue;
            }
            seen.push(case.params.clone());
            let facts = with_values(&case, |values| {
                let found = proofs.find(&summary, values).cloned();
                (new, served) = (new + 1, served + u32::from(found.is_some()));
                found.unwrap_or_else(|| {
                    proofs
                        .prove(&case.kernel, &summary, values, |it| it)
                        .clone()
                })
            });
            if let Some(falsehood) = falsehood(&case, &facts, &oracle::run(&case)) {
                panic!("seed {seed}: {falsehood}\n{seen:?}\n{:?}", case.kernel);
            }
        }
    }
    println!("{served} of {new} launches needed no proof");
    f64::from(served) / f64::from(new)
}

#[test]
fn affine_plans_hold_throughout_their_guards() {
    assert!(sample(affine::generate, 0) > 0.1);
}

#[test]
fn other_plans_hold_throughout_their_guards() {
    // These take an index modulo its array's length.
    assert!(sample(irregular::generate, 1) > 0.02);
    assert!(sample(rows::scan, 0) > 0.02);
    assert!(sample(rows::offsets, 0) > 0.02);
}
