//! How much of one launch's facts to compile in.

use super::survey::{Survey, reads, registers, spread, writes};
use super::{Assumptions, Variant};
use crate::facts::effects::{roots, visit};
use crate::typed::{BinaryOp, Reduction, Reg, Scalar, Stmt, Value};
use rustc_hash::FxHashSet;

/// A kernel's first variants assume all they can. Later ones assume only what has held for every
/// one before, so a size that changes at each launch soon stops causing compilations.
const FREE_VARIANTS: usize = 3;

/// Below this many statements for each of the machine's threads, a launch is too short to repay
/// a compilation for its own sizes.
const WORK_FOR_CONSTANTS: u64 = 512;

pub(super) fn choose(survey: &Survey<'_>, earlier: &[&Variant]) -> Assumptions {
    let mut assumptions = Assumptions {
        constants: constants(survey),
        proven: survey.request.facts.proven.clone(),
        narrow: narrow(survey),
    };
    let is_new = earlier.iter().all(|it| it.assumptions != assumptions);
    if is_new && earlier.len() >= FREE_VARIANTS {
        for variant in earlier {
            keep_common(&mut assumptions.constants, &variant.assumptions.constants);
            keep_common(&mut assumptions.proven, &variant.assumptions.proven);
            keep_common(&mut assumptions.narrow, &variant.assumptions.narrow);
        }
    }
    assumptions
}

fn keep_common<T: Default + PartialEq>(own: &mut [T], other: &[T]) {
    for (own, other) in own.iter_mut().zip(other) {
        if own != other {
            *own = T::default();
        }
    }
}

/// The parameters that are worth compiling in: those that a divisor, a stride or an inner loop's
/// trip count is made from.
fn constants(survey: &Survey<'_>) -> Vec<Option<u128>> {
    let (kernel, request) = (survey.kernel, survey.request);
    if request.facts.work / request.machine.threads < WORK_FOR_CONSTANTS {
        return vec![None; kernel.params.len()];
    }
    let mut statements = Vec::new();
    for block in [&kernel.prologue, &kernel.body] {
        visit(block, &mut |statement| statements.push(statement));
    }
    let mut useful = FxHashSet::default();
    for statement in statements.into_iter().rev() {
        match statement {
            Stmt::For { counter, .. } => useful.extend(registers([counter.trips])),
            Stmt::Assign { to, value } => match *value {
                Value::Load(_) => {}
                _ if useful.contains(to) => useful.extend(reads(statement)),
                Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                    useful.extend(registers([divisor]));
                }
                Value::Binary(BinaryOp::Mul, left, right) => {
                    let fixed = |it: &_| survey.forms.of(*it).and_then(|it| it.as_constant());
                    let factors = [left, right].into_iter();
                    useful.extend(registers(factors.filter(|it| fixed(it).is_some())));
                }
                _ => {}
            },
            _ => {}
        }
    }
    let params = kernel.params.iter().enumerate();
    let constant = params.map(|(index, param)| {
        (request.summary.steering_params[index] && useful.contains(&param.register))
            .then_some(request.params[index])
    });
    constant.collect()
}

fn narrow(survey: &Survey<'_>) -> Vec<bool> {
    fn partials(reductions: &[Reduction]) -> impl Iterator<Item = Reg> {
        let lists = reductions.iter().map(|it| [&it.accumulators, &it.incoming]);
        lists.flatten().flatten().copied()
    }
    let kernel = survey.kernel;
    // A partial result takes values that the accumulator never has when the loop runs in order.
    let mut excluded: FxHashSet<Reg> = partials(survey.reductions).collect();
    for block in roots(kernel) {
        visit(block, &mut |statement| match statement {
            Stmt::For {
                parallel: Some(parallel),
                ..
            } => excluded.extend(partials(&parallel.reductions)),
            Stmt::Call { results, .. } => excluded.extend(results),
            _ => {}
        });
        spread(block, &mut excluded);
    }
    for function in &kernel.functions {
        excluded.extend(&function.params);
        visit(&function.body, &mut |it| excluded.extend(writes(it)));
    }
    // The spare bit lets a loop's counter step past its end.
    let fits = |value: &i128| value.unsigned_abs() < 1 << 30;
    let ranges = kernel.registers.iter().zip(&survey.request.facts.ranges);
    let narrow = ranges.zip(0..).map(|((register, range), index)| {
        matches!(register.ty, Scalar::U64 | Scalar::I64)
            && !excluded.contains(&Reg(index))
            && (range.as_ref()).is_some_and(|range| fits(range.start()) && fits(range.end()))
    });
    narrow.collect()
}
