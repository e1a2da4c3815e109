//! Straight-line arithmetic on a launch's parameters, cheap enough to run at every launch.

use super::polynomial::{Polynomial, Variable};
use crate::dependence::Interval;
use crate::dependence::interval::gcd;
use crate::ir::Scalar;
use rustc_hash::FxHashMap;

/// A longer formula would cost a launch too much.
const MOST_STEPS: usize = 256;
/// Nearly all formulas are this short, and clear less of the stack.
const FEW_STEPS: usize = 32;

/// The position of an earlier [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Multiply,
    /// Rounds down, if the divisor is positive.
    Floor,
    Modulo,
    /// Rounds towards zero.
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    Min,
    AtLeast,
    Equal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Parameter(usize, Scalar),
    Sum(i64, Box<[(Slot, i64)]>),
    Binary(Operation, Slot, Slot),
    /// The index is clamped.
    Lookup(Slot, Box<[Slot]>),
}

impl Step {
    /// Nothing if a number leaves 64 bits.
    #[inline]
    fn evaluate(&self, params: &[u128], values: &[i64]) -> Option<i64> {
        let get = |slot: Slot| values[slot.0 as usize];
        match *self {
            Self::Parameter(position, ty) if ty.is_signed() => {
                let unused = 128 - ty.bits();
                ((params[position] << unused) as i128 >> unused)
                    .try_into()
                    .ok()
            }
            Self::Parameter(position, _) => params[position].try_into().ok(),
            Self::Sum(constant, ref parts) => (parts.iter()).try_fold(constant, |sum, part| {
                sum.checked_add(get(part.0).checked_mul(part.1)?)
            }),
            Self::Binary(operation, a, b) => operation.apply(get(a), get(b)),
            Self::Lookup(index, ref entries) => {
                let at = get(index).clamp(0, entries.len() as i64 - 1);
                Some(get(entries[at as usize]))
            }
        }
    }

    fn operands_mut(&mut self) -> Vec<&mut Slot> {
        match self {
            Self::Parameter(..) => Vec::new(),
            Self::Sum(_, parts) => parts.iter_mut().map(|part| &mut part.0).collect(),
            Self::Binary(_, a, b) => vec![a, b],
            Self::Lookup(index, entries) => entries.iter_mut().chain([index]).collect(),
        }
    }
}

impl Operation {
    #[inline]
    fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Multiply => a.checked_mul(b),
            Self::Floor => a.checked_div_euclid(b),
            Self::Modulo => a.checked_rem_euclid(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::Min => Some(a.min(b)),
            Self::AtLeast => Some((a >= b).into()),
            Self::Equal => Some((a == b).into()),
        }
    }
}

/// Every step that an analysis has asked for, with its value at the sample launch.
#[derive(Default)]
pub(super) struct Program {
    steps: Vec<Step>,
    slots: FxHashMap<Step, Slot>,
    samples: Vec<i64>,
    /// The guard.
    required: Vec<Interval>,
}

impl Program {
    fn append(&mut self, step: Step, sample: i64, required: Interval) -> Slot {
        let slot = Slot(self.steps.len() as u32);
        self.slots.insert(step.clone(), slot);
        self.steps.push(step);
        self.samples.push(sample);
        self.required.push(required);
        slot
    }

    pub(super) fn parameter(&mut self, at: usize, ty: Scalar, now: i64, range: Interval) -> Slot {
        self.append(Step::Parameter(at, ty), now, range)
    }

    pub(super) fn push(&mut self, step: Step) -> Option<Slot> {
        if let Some(&slot) = self.slots.get(&step) {
            return Some(slot);
        }
        let sample = step.evaluate(&[], &self.samples)?;
        Some(self.append(step, sample, Interval::ALL))
    }

    /// Computes `polynomial`, if it is known.
    pub(super) fn slot(&mut self, polynomial: &Polynomial) -> Option<Slot> {
        let (parts, constant) = self.parts(polynomial)?;
        self.sum(&parts, constant, 1)
    }

    fn parts(&mut self, polynomial: &Polynomial) -> Option<(Vec<(Slot, i128)>, i128)> {
        let (mut parts, mut constant) = (Vec::new(), 0);
        for (factors, by) in polynomial.monomials() {
            let Some((&first, others)) = factors.split_first() else {
                constant = by;
                continue;
            };
            let product = others.iter().try_fold(known(first)?, |product, &factor| {
                self.push(Step::Binary(Operation::Multiply, product, known(factor)?))
            });
            parts.push((product?, by));
        }
        Some((parts, constant))
    }

    /// `divisor` divides every coefficient.
    fn sum(&mut self, parts: &[(Slot, i128)], constant: i128, divisor: i128) -> Option<Slot> {
        if let (&[(only, by)], 0) = (parts, constant)
            && by == divisor
        {
            return Some(only);
        }
        let parts = (parts.iter()).map(|&(slot, by)| Some((slot, (by / divisor).try_into().ok()?)));
        self.push(Step::Sum(
            constant.try_into().ok()?,
            parts.collect::<Option<_>>()?,
        ))
    }

    /// Adds to the guard that `polynomial` lies in `range`, unless the sample does not.
    pub(super) fn require(&mut self, polynomial: &Polynomial, range: Interval) -> bool {
        self.try_require(polynomial, range).is_some()
    }

    fn try_require(&mut self, polynomial: &Polynomial, range: Interval) -> Option<()> {
        range
            .covers(Interval::point(self.sample(polynomial)?))
            .then_some(())?;
        if range.covers(self.range(polynomial)) {
            return Some(());
        }
        // Bounds that differ only by a constant or a factor share one step.
        let (parts, constant) = self.parts(polynomial)?;
        let scale = parts.first()?.1.signum() * parts.iter().fold(0, |all, it| gcd(all, it.1));
        let slot = self.sum(&parts, 0, scale)?.0 as usize;
        let range = range.plus_multiple(Interval::point(constant), -1);
        self.required[slot] = self.required[slot].meet(range.unscaled(scale));
        Some(())
    }

    pub(super) fn sample(&self, polynomial: &Polynomial) -> Option<i128> {
        polynomial
            .monomials()
            .try_fold(0i128, |sum, (factors, by)| {
                sum.checked_add(factors.iter().try_fold(by, |product, &factor| {
                    product.checked_mul(self.samples[known(factor)?.0 as usize].into())
                })?)
            })
    }

    /// What the guard so far allows `polynomial` to be.
    fn range(&self, polynomial: &Polynomial) -> Interval {
        let computable = Interval::of(Scalar::I64);
        let of = |factor: &Variable| match known(*factor).map(|it| self.required[it.0 as usize]) {
            Some(required) if required != Interval::ALL => required.meet(computable),
            _ => Interval::ALL,
        };
        (polynomial.monomials()).fold(Interval::point(0), |sum, (factors, by)| {
            let factors = factors.iter().map(of);
            sum.plus(factors.fold(Interval::point(by), Interval::times))
        })
    }

    pub(super) fn apply(
        &mut self,
        operation: Operation,
        a: &Polynomial,
        b: &Polynomial,
    ) -> Option<Polynomial> {
        let step = Step::Binary(operation, self.slot(a)?, self.slot(b)?);
        Some(Polynomial::variable(Variable::Known(self.push(step)?)))
    }

    pub(super) fn lesser(&mut self, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
        match self.range(&a.clone().minus(b)?) {
            gap if gap.high <= 0 => Some(a.clone()),
            gap if gap.low >= 0 => Some(b.clone()),
            _ => self.apply(Operation::Min, a, b),
        }
    }

    pub(super) fn formula(&self, outputs: &[Slot]) -> Option<Formula> {
        self.extract(outputs, &vec![Interval::ALL; self.steps.len()])
    }

    pub(super) fn guard(&self) -> Option<Formula> {
        self.extract(&[], &self.required)
    }

    /// The steps that `outputs` and the bounded ones need.
    fn extract(&self, outputs: &[Slot], required: &[Interval]) -> Option<Formula> {
        let mut steps = self.steps.clone();
        let mut is_needed: Vec<_> = required.iter().map(|it| *it != Interval::ALL).collect();
        outputs
            .iter()
            .for_each(|it| is_needed[it.0 as usize] = true);
        for (at, step) in steps.iter_mut().enumerate().rev() {
            for operand in step.operands_mut() {
                is_needed[operand.0 as usize] |= is_needed[at];
            }
        }
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for ((mut step, range), is_needed) in steps.into_iter().zip(required).zip(is_needed) {
            places.push(Slot(kept.len() as u32));
            if is_needed {
                (step.operands_mut().into_iter()).for_each(|it| *it = places[it.0 as usize]);
                let range = range.meet(Interval::of(Scalar::I64));
                kept.push((step, range.low as i64, range.high as i64));
            }
        }
        (kept.len() <= MOST_STEPS).then(|| Formula {
            steps: kept.into(),
            outputs: outputs.iter().map(|it| places[it.0 as usize]).collect(),
        })
    }
}

fn known(variable: Variable) -> Option<Slot> {
    match variable {
        Variable::Known(slot) => Some(slot),
        Variable::Free { .. } => None,
    }
}

/// Some values that follow from a launch's parameters, or some bounds that those must meet.
#[derive(Clone, Debug)]
pub struct Formula {
    /// Each with its least and its greatest allowed value.
    steps: Box<[(Step, i64, i64)]>,
    outputs: Box<[Slot]>,
}

impl Formula {
    /// Whether it gives the same at every launch.
    pub fn is_constant(&self) -> bool {
        !(self.steps.iter()).any(|it| matches!(it.0, Step::Parameter(..)))
    }

    /// Its `N` values, from the bits of the parameters, unless a bound is broken.
    #[inline]
    pub fn evaluate<const N: usize>(&self, params: &[u128]) -> Option<[i64; N]> {
        match self.steps.len() {
            ..=FEW_STEPS => self.run(params, &mut [0; FEW_STEPS]),
            _ => self.run(params, &mut [0; MOST_STEPS]),
        }
    }

    fn run<const N: usize>(&self, params: &[u128], values: &mut [i64]) -> Option<[i64; N]> {
        for (at, (step, least, most)) in self.steps.iter().enumerate() {
            values[at] = step.evaluate(params, values)?;
            (*least..=*most).contains(&values[at]).then_some(())?;
        }
        Some(std::array::from_fn(|at| {
            values[self.outputs[at].0 as usize]
        }))
    }
}
