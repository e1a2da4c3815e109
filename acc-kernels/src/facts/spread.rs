//! How the key parameters differ between some launches, which tells what to leave open.

use super::symbolic::{Symbolic, decode};
use super::{Summary, walk::Walk};
use crate::dependence::{Interval, Term};
use crate::typed::{Constant, Kernel, Scalar};

/// A parameter beyond this is a seed or a mask, and no bound.
const LARGEST_BOUND: i128 = 1 << 40;
/// How many times its largest value so far a parameter may become.
const GROWTH: i128 = 16;
/// It may always become this.
const LEAST_REACH: i128 = 4096;
/// Fewer launches than this agree on a relation too often by chance.
const FEWEST_WITNESSES: usize = 3;

/// What a plan lets one parameter be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spread {
    /// What it is now.
    Fixed,
    Within(Interval),
    /// An earlier parameter times `sign`, plus `gap`.
    Follows {
        leader: usize,
        sign: i128,
        gap: i128,
    },
    /// Anything.
    Free,
}

/// For a plan that serves one set of values.
pub(super) fn none(summary: &Summary) -> Vec<Spread> {
    let spread = |&is_key| if is_key { Spread::Fixed } else { Spread::Free };
    summary.key_params.iter().map(spread).collect()
}

/// For a plan that should serve launches like these, given by their parameters.
pub(super) fn among(kernel: &Kernel, summary: &Summary, launches: &[&[u128]]) -> Vec<Spread> {
    let (mut spreads, mut leaders) = (none(summary), Vec::<(usize, Vec<i128>)>::new());
    for (position, param) in kernel.params.iter().enumerate() {
        let ty = kernel.registers[param.register.index()].ty;
        let is_same = launches
            .iter()
            .all(|it| it[position] == launches[0][position]);
        if is_same || spreads[position] == Spread::Free {
            continue;
        }
        let values = launches.iter().map(|it| {
            let value = decode(ty, it[position]).filter(|_| ty.is_integer() || ty == Scalar::Bool);
            value.filter(|value| value.abs() <= LARGEST_BOUND)
        });
        let Some(values) = values.collect::<Option<Vec<_>>>() else {
            spreads[position] = Spread::Free;
            continue;
        };
        let relation = (leaders.iter().flat_map(|it| [(it, 1), (it, -1)])).find_map(
            |((leader, theirs), sign)| {
                let mut gaps = values.iter().zip(theirs).map(|it| it.0 - sign * it.1);
                let (leader, gap) = (*leader, gaps.next()?);
                let is_steady = gaps.all(|it| it == gap);
                (is_steady && (gap == 0 || launches.len() >= FEWEST_WITNESSES))
                    .then_some(Spread::Follows { leader, sign, gap })
            },
        );
        spreads[position] =
            relation.unwrap_or_else(|| Spread::Within(room_around(&values).meet(Interval::of(ty))));
        if let Spread::Within(_) = spreads[position] {
            leaders.push((position, values));
        }
    }
    spreads
}

fn room_around(values: &[i128]) -> Interval {
    let reach = (values.iter()).fold(LEAST_REACH, |most, it| most.max(GROWTH * it.abs()));
    match values.iter().copied().min() {
        Some(least @ 0..) => Interval::new(least.min(1), reach),
        _ => Interval::new(-reach, reach),
    }
}

impl Walk<'_> {
    pub(super) fn take_params(&mut self, spreads: &[Spread]) {
        let mut leaders = vec![Term::ZERO; spreads.len()];
        for (position, param) in self.kernel.params.iter().enumerate() {
            let (ty, bits) = (self.ty(param.register), self.values.params[position]);
            let sample = decode(ty, bits).unwrap_or(0) as i64;
            let term = match spreads[position] {
                Spread::Within(range) => Some(self.terms.parameter(position, ty, sample, range)),
                Spread::Follows { leader, sign, gap } => {
                    let term =
                        (self.terms).add_multiple(Term::constant(gap), leaders[leader], sign);
                    // Its type's range is a bound on its leader too.
                    let fits = self.terms.within(term, Interval::of(ty));
                    (self.terms.tie(position, ty, sample, term)
                        && self.terms.suppose(self.path, fits))
                    .then(|| self.path = self.terms.learn(self.path, fits))
                    .map(|()| term)
                }
                Spread::Fixed | Spread::Free => None,
            };
            leaders[position] = term.unwrap_or(Term::ZERO);
            let value = match (term, spreads[position]) {
                (Some(term), _) => Symbolic::of_term(&mut self.terms, ty, term),
                (_, Spread::Fixed) => Symbolic::constant(&mut self.terms, Constant { ty, bits }),
                _ => Symbolic::unknown(&mut self.terms, ty, Default::default()),
            };
            self.assign(param.register, value);
        }
    }
}
