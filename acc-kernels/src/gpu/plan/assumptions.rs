//! How much of one launch's facts to compile in.

use super::Request;
use crate::gpu::analysis::{Registers, assigned, spread};
use crate::gpu::module::{Interval, signed_value};
use crate::gpu::schedule::Assumptions;
use crate::typed::{BinaryOp, Constant, Operand, Reg, Stmt, Value, contains, walk};

/// A kernel's first variants assume all they can. Later ones assume only what has held for every
/// one before, so a size that changes at each launch soon stops causing compilations.
const FREE_VARIANTS: usize = 3;

/// Below this many statements for each of the GPU's threads, a launch is too short to repay a
/// compilation for its own sizes. One of a series needs an eighth of that.
const WORK_FOR_CONSTANTS: u64 = 512;

/// The bytes of a private array that may stay in registers.
const SMALL_LOCAL: u64 = 1024;

pub(super) fn choose(request: &Request<'_>, earlier: &[&Assumptions]) -> Assumptions {
    let facts = request.facts;
    let is_small = |bytes: &Option<u64>| bytes.is_some_and(|it| it <= SMALL_LOCAL);
    let mut assumptions = Assumptions {
        constants: constants(request),
        proven: facts.proven.clone(),
        narrow: narrow(request),
        in_order: facts.dependent.iter().map(|it| it.location).collect(),
        small_locals: facts.local_bytes.iter().map(is_small).collect(),
        buffers: request.buffers.to_vec(),
        rounding: request.rounding,
        may_reshape: (request.gangs, request.workers, request.vector) == (None, None, None)
            && request.like.is_none()
            && !request.kernel.is_ordered(),
    };
    if earlier.len() >= FREE_VARIANTS && !earlier.contains(&&assumptions) {
        for other in earlier {
            keep_common(&mut assumptions.constants, &other.constants);
            keep_common(&mut assumptions.proven, &other.proven);
            keep_common(&mut assumptions.narrow, &other.narrow);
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

/// The values that a register takes at this launch.
pub(super) fn usual(request: &Request<'_>, register: usize) -> Option<Interval> {
    let kernel = request.kernel;
    if let Some(index) = kernel
        .params
        .iter()
        .position(|it| it.register.index() == register)
    {
        let (ty, bits) = (kernel.registers[register].ty, request.params[index]);
        let value =
            signed_value(Constant { ty, bits }).filter(|_| request.summary.key_params[index]);
        return value.map(|it| (it, it));
    }
    let range = request.facts.usual_ranges[register].as_ref()?;
    Some((
        (*range.start()).try_into().ok()?,
        (*range.end()).try_into().ok()?,
    ))
}

/// The parameters that are worth compiling in. A loop that only streams gains from none. Any other
/// gains from those that its trip counts, divisors and indices are made from.
fn constants(request: &Request<'_>) -> Vec<Option<u128>> {
    let kernel = request.kernel;
    let loops = kernel.nest.as_ref().map_or(&[][..], |it| &it.loops);
    let is_param = |it: Operand| {
        kernel
            .params
            .iter()
            .any(|param| it == param.register.into())
    };
    let has_shape = |statement: &Stmt| match *statement {
        Stmt::For { counter, .. } => counter.trips.bits().is_none(),
        Stmt::Assign { to, ref value } if kernel.type_of(to).is_integer() => match *value {
            Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => by.bits().is_none(),
            Value::Binary(BinaryOp::Mul, a, b) => is_param(a) || is_param(b),
            _ => false,
        },
        _ => false,
    };
    let least = if request.is_in_a_series() {
        WORK_FOR_CONSTANTS / 8
    } else {
        WORK_FOR_CONSTANTS
    };
    let is_long = request.is_exhaustive || request.facts.work / request.target.threads >= least;
    if !is_long || loops.len() < 2 && !contains(&kernel.body, &has_shape) {
        return vec![None; kernel.params.len()];
    }
    let mut statements = Vec::new();
    for block in [&kernel.prologue, &kernel.body] {
        walk(block, &mut |statement| statements.push(statement));
    }
    let mut useful: Registers = loops.iter().filter_map(|it| it.trips.register()).collect();
    for statement in statements.into_iter().rev() {
        match statement {
            Stmt::For { counter, .. } => useful.extend(counter.trips.register()),
            Stmt::Assign { to, value } => match *value {
                Value::Load(_) => {}
                Value::Offset { index, .. } => useful.extend(index.register()),
                _ if useful.contains(to) => useful.extend(statement.reads()),
                Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => useful.extend(by.register()),
                _ => {}
            },
            _ => {}
        }
    }
    let constant = kernel.params.iter().enumerate().map(|(index, param)| {
        let is_fixed = request.summary.key_params[index] && request.facts.fixed[index];
        (is_fixed && useful.contains(&param.register)).then_some(request.params[index])
    });
    constant.collect()
}

fn narrow(request: &Request<'_>) -> Vec<bool> {
    let (kernel, ranges) = (request.kernel, &request.facts.ranges);
    // A partial result takes values that the accumulator never has when the loop runs in order.
    let mut excluded: Registers = kernel
        .reductions()
        .iter()
        .flat_map(|it| it.partials())
        .collect();
    for block in kernel.roots() {
        walk(block, &mut |statement| match statement {
            Stmt::Call { results, .. } => excluded.extend(results),
            _ => excluded.extend(statement.reductions().iter().flat_map(|it| it.partials())),
        });
        // In a whole region, all that follows a reduction hangs on it, and sees only its total.
        if kernel.nest.is_some() {
            spread(block, &mut excluded);
        }
    }
    for function in &kernel.functions {
        excluded.extend(&function.params);
        excluded.extend(assigned(&function.body));
    }
    let magnitude = |operand: Operand| match operand {
        Operand::Constant(it) => Some(u128::from(signed_value(it)?.unsigned_abs())),
        Operand::Reg(it) => ranges[it.index()]
            .as_ref()
            .map(|it| it.start().unsigned_abs().max(it.end().unsigned_abs())),
    };
    // A product of 32 bits may be small only because it has wrapped.
    for block in kernel.roots() {
        walk(block, &mut |statement| {
            let (to, product) = match *statement {
                Stmt::Assign {
                    to,
                    value: Value::Binary(BinaryOp::Mul, a, b),
                } => (to, magnitude(a).zip(magnitude(b))),
                Stmt::Assign {
                    to,
                    value: Value::Binary(BinaryOp::Shl, a, b),
                } => (to, magnitude(a).zip(magnitude(b).map(|it| 1 << it.min(64)))),
                _ => return,
            };
            if kernel.type_of(to).size() == 4
                && product.is_none_or(|(a, b)| a.saturating_mul(b) >= 1 << 31)
            {
                excluded.insert(to);
            }
        });
    }
    // The spare bit lets a loop's counter step past its end.
    let narrow = (0..kernel.registers.len() as u32).map(Reg).map(|register| {
        let ty = kernel.type_of(register);
        ty.is_integer()
            && matches!(ty.size(), 4 | 8)
            && !excluded.contains(&register)
            && magnitude(register.into()).is_some_and(|it| it < 1 << 30)
    });
    narrow.collect()
}
