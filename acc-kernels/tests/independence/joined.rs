//! Joins random loops over the same arrays, and compares with running them one after another.

use crate::builder::{Builder, Case, constant, size, words};
use crate::{facts, nests, oracle};
use acc_kernels::fuse::{Obstacle, Part, join, layout, obstacle};
use acc_kernels::typed::*;
use fastrand::Rng;

const ARRAYS: usize = 3;
const LENGTH: i32 = 64;

/// `to[p + shift] = 3 * from[p + shift] + 1` at each point `p` of a nest, or a sum of `from`.
#[derive(Clone, Copy)]
struct Sweep<'a> {
    trips: &'a [i128],
    to: Option<(usize, i128)>,
    from: (usize, i128),
}

impl Sweep<'_> {
    fn case(self) -> Case {
        let mut code = Builder::new();
        let arrays =
            [1, 100, 10_000].map(|scale| code.buffer(words((0..LENGTH).map(|it| it * scale)), 4));
        let sum = code.variable(Scalar::I32, Value::Copy(constant(Scalar::I32, 0)));
        let counters = code.nest(self.trips).into_iter().zip(self.trips);
        let point = counters.fold(size(0), |outer, (counter, &trips)| {
            let row = code.binary(BinaryOp::Mul, outer, size(trips));
            code.binary(BinaryOp::Add, row, counter)
        });
        let mut element = |(array, shift): (usize, i128)| {
            let index = code.binary(BinaryOp::Add, point, size(shift));
            code.element(arrays[array], index)
        };
        let (from, to) = (element(self.from), self.to.map(element));
        let old = code.compute(Scalar::I32, Value::Load(from));
        let tripled = code.binary(BinaryOp::Mul, old, constant(Scalar::I32, 3));
        let value = code.binary(BinaryOp::Add, tripled, constant(Scalar::I32, 1));
        match to {
            Some(address) => code.push(Stmt::Store { address, value }),
            None => code.sum(sum, value),
        }
        code.finish()
    }
}

/// Joins them, and asserts that this changes no result if the launch test allows it.
fn try_to_join(sweeps: &[Sweep<'_>]) -> Option<Obstacle> {
    let cases: Vec<_> = sweeps.iter().map(|it| it.case()).collect();
    let parts = cases.iter().map(|it| Part {
        kernel: &it.kernel,
        params: &it.params,
        buffers: &[0, 1, 2],
    });
    let parts: Vec<_> = parts.collect();
    let joined = join(&parts, &layout(&parts), false).unwrap();
    let joined = Case {
        params: joined.params(&parts).collect(),
        kernel: joined.kernel,
        buffers: cases[0].buffers.clone(),
    };
    let refusal = obstacle(&facts(&joined));
    if refusal.is_none() {
        let (mut buffers, mut results) = (joined.buffers.clone(), Vec::new());
        for case in cases {
            let truth = oracle::run(&Case { buffers, ..case });
            buffers = truth.buffers;
            results.extend(truth.results);
        }
        let truth = oracle::run(&joined);
        assert!(truth.racy.is_empty() && truth.fault.is_none());
        assert_eq!((truth.buffers, truth.results), (buffers, results));
    }
    refusal
}

#[test]
fn loops_are_joined_unless_one_needs_another_iteration_of_the_one_before() {
    let sweep = |trips, to, from| Sweep { trips, to, from };
    let producer = sweep(&[12], Some((1, 0)), (0, 0));
    let (element_wise, sum) = (
        sweep(&[12], Some((2, 0)), (1, 0)),
        sweep(&[3, 4], None, (2, 0)),
    );
    assert_eq!(try_to_join(&[producer, element_wise, sum]), None);
    let elsewhere = sweep(&[5], Some((1, 40)), (1, 30));
    assert_eq!(try_to_join(&[producer, elsewhere]), None);
    let neighbour = sweep(&[12], Some((2, 0)), (1, 1));
    assert!(matches!(
        try_to_join(&[producer, neighbour]),
        Some(Obstacle::Dependent(_))
    ));
    let beyond = sweep(&[12], Some((2, 60)), (0, 0));
    assert_eq!(try_to_join(&[producer, beyond]), Some(Obstacle::MayPanic));
}

#[test]
fn joining_changes_no_result() {
    let (nests, mut joined) = (nests() / 5, 0);
    for seed in 0..nests {
        let rng = &mut Rng::with_seed(seed);
        let sweeps = (0..rng.usize(2..=4)).map(|_| {
            let [to, from] =
                [(); 2].map(|()| (rng.usize(..ARRAYS), [0, 0, 0, 1, 20][rng.usize(..5)]));
            let shapes: [&[i128]; 7] = [&[12], &[12], &[11], &[1], &[3, 4], &[4, 3], &[2, 2, 3]];
            let (trips, to) = (shapes[rng.usize(..7)], (rng.u32(..4) > 0).then_some(to));
            Sweep { trips, to, from }
        });
        joined += u64::from(try_to_join(&sweeps.collect::<Vec<_>>()).is_none());
    }
    assert!(
        (nests / 5..nests * 4 / 5).contains(&joined),
        "the sample is one-sided"
    );
}
