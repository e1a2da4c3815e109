//! Some reductions as one operator on lists of values, which keeps the order of its operands.

use crate::gpu::WARP;
use crate::gpu::builder::{Builder, Term};
use crate::gpu::lower::faults::guard;
use crate::typed::{Operand, Reduction, Reg};

/// One for each accumulator.
pub(super) type Values = Vec<Operand>;

/// Joining uses the accumulators, so nothing else may be in them meanwhile.
#[derive(Clone, Copy)]
pub(super) struct Monoid<'a> {
    pub(super) reductions: &'a [Reduction],
    /// Set where joining fails.
    pub(super) failed: Reg,
}

pub(super) fn set(b: &mut Builder<'_>, to: &[Reg], values: &[Operand]) {
    to.iter()
        .zip(values)
        .for_each(|(&to, &value)| b.set(to, value));
}

pub(super) fn operands(registers: &[Reg]) -> Values {
    registers.iter().map(|&it| it.into()).collect()
}

impl Monoid<'_> {
    pub(super) fn accumulators(self) -> Vec<Reg> {
        self.reductions
            .iter()
            .flat_map(|it| it.accumulators.clone())
            .collect()
    }

    pub(super) fn identity(self) -> Values {
        self.reductions
            .iter()
            .flat_map(|it| it.identity.clone())
            .collect()
    }

    /// New variables that start as `values`.
    pub(super) fn variables(self, b: &mut Builder<'_>, values: &[Operand]) -> Vec<Reg> {
        let variables: Vec<Reg> = self
            .accumulators()
            .into_iter()
            .map(|it| b.like(it))
            .collect();
        set(b, &variables, values);
        variables
    }

    /// What the accumulators hold now.
    pub(super) fn take(self, b: &mut Builder<'_>) -> Values {
        operands(&self.variables(b, &operands(&self.accumulators())))
    }

    pub(super) fn join(
        self,
        b: &mut Builder<'_>,
        earlier: &[Operand],
        later: &[Operand],
    ) -> Values {
        if earlier == self.identity() {
            return later.to_vec();
        }
        let incoming: Vec<Reg> = self
            .reductions
            .iter()
            .flat_map(|it| it.incoming.clone())
            .collect();
        set(b, &self.accumulators(), earlier);
        set(b, &incoming, later);
        (self.reductions.iter()).for_each(|it| guard(b, it.combine.clone(), Some(self.failed)));
        self.take(b)
    }

    /// What `then` gives where `condition` holds, and else `otherwise`.
    pub(super) fn choose(
        self,
        b: &mut Builder<'_>,
        condition: Operand,
        then: impl FnOnce(&mut Builder<'_>) -> Values,
        otherwise: &[Operand],
    ) -> Values {
        let result = self.variables(b, otherwise);
        b.when(condition, |b| {
            let values = then(b);
            set(b, &result, &values);
        });
        operands(&result)
    }

    /// The values of the warp's lane `lane`, which counts round.
    pub(super) fn of_lane(b: &mut Builder<'_>, values: &[Operand], lane: impl Term) -> Values {
        values.iter().map(|&it| b.shuffle(WARP, it, lane)).collect()
    }

    /// What the earlier of a warp's first `lanes` make together, and what all of those do.
    pub(super) fn scan_warp(
        self,
        b: &mut Builder<'_>,
        own: &[Operand],
        lanes: u32,
    ) -> (Values, Values) {
        let thread = b.thread();
        let (lane, first) = (b.rem(thread, WARP), b.div(thread, WARP));
        let first = b.mul(first, WARP);
        let before = |b: &mut Builder<'_>, values: &[Operand], gap: u32| {
            let other = b.add(lane, WARP - gap);
            let other = b.rem(other, WARP);
            let other = b.add(first, other);
            (b.le(gap, lane), Self::of_lane(b, values, other))
        };
        let mut through = own.to_vec();
        for gap in (0..lanes.ilog2()).map(|it| 1 << it) {
            let (exists, earlier) = before(b, &through, gap);
            through = self.choose(b, exists, |b| self.join(b, &earlier, &through), &through);
        }
        let (exists, earlier) = before(b, &through, 1);
        let last = b.add(first, lanes - 1);
        (
            self.choose(b, exists, |_| earlier, &self.identity()),
            Self::of_lane(b, &through, last),
        )
    }
}
