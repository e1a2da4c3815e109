//! A rough count of the statements that a launch executes.
//!
//! The CPU devices cut a loop into chunks by it, which fixes the order of a reduction. So it is a
//! function of the launch's values alone, and owes nothing to what was proved. Each trip count is
//! computed as the kernel would, with every counter halfway through its range.

use super::effects::{children, visit};
use super::symbolic::decode;
use crate::typed::{
    BinaryOp, Block, Counter, Kernel, Math, Operand, Reg, Scalar, Stmt, UnaryOp, Value,
};
use rustc_hash::FxHashMap;

/// The guess for a loop whose trip count is data.
pub(super) const USUAL_TRIPS: u64 = 100;
/// What lies further behind the trip counts than this many steps counts as data.
const MOST_STEPS: usize = 48;
/// Most kernels have no more, and each of their launches clears only this much room.
const FEW_STEPS: usize = 4;

/// The position of an earlier [`Step`], or nothing for data.
type Slot = Option<u8>;

#[derive(Clone, Copy, Debug)]
enum Step {
    Constant(i64),
    Param(usize, Scalar),
    Half(Slot),
    Not(Slot),
    Binary(BinaryOp, Slot, Slot),
    Select([Slot; 3]),
}

/// What one iteration of a loop does.
#[derive(Clone, Debug, Default)]
struct Body {
    statements: u64,
    loops: Vec<(Slot, Body)>,
}

/// The work of a kernel, as a function of its parameters.
#[derive(Clone, Debug)]
pub struct Work {
    steps: Vec<Step>,
    launch: Body,
}

impl Work {
    pub(super) fn new(kernel: &Kernel) -> Self {
        let mut builder = Builder {
            kernel,
            definitions: FxHashMap::default(),
            slots: FxHashMap::default(),
            steps: Vec::new(),
        };
        let nest = kernel.nest.as_ref().map_or(&[][..], |nest| &nest.loops);
        builder.define(nest);
        let trips: Vec<_> = nest.iter().map(|it| builder.slot(it.trips, 0)).collect();
        let mut launch = Body::default();
        builder.count(&kernel.body, &mut launch);
        for trips in trips {
            let (statements, loops) = (0, vec![(trips, launch)]);
            launch = Body { statements, loops };
        }
        builder.count(&kernel.prologue, &mut launch);
        let steps = builder.steps;
        Self { steps, launch }
    }

    /// For a launch with these parameters.
    pub fn at(&self, params: &[u128]) -> u64 {
        match self.steps.len() {
            ..=FEW_STEPS => self.launch.total(&self.values::<FEW_STEPS>(params)),
            _ => self.launch.total(&self.values::<MOST_STEPS>(params)),
        }
    }

    /// How often the innermost loops run in all. One whose trip count is data counts as running once.
    pub fn iterations(&self, params: &[u128]) -> u64 {
        self.launch.iterations(&self.values::<MOST_STEPS>(params))
    }

    #[inline(always)]
    fn values<const N: usize>(&self, params: &[u128]) -> [Option<i64>; N] {
        let mut values = [None; N];
        for (position, step) in self.steps.iter().enumerate() {
            values[position] = step.evaluate(params, &values);
        }
        values
    }
}

impl Body {
    fn iterations(&self, values: &[Option<i64>]) -> u64 {
        let each = self.loops.iter().map(|(trips, body)| {
            let trips = trips.and_then(|slot| values[usize::from(slot)]);
            (trips.unwrap_or(1).max(0) as u64).saturating_mul(body.iterations(values))
        });
        each.reduce(u64::saturating_add).unwrap_or(1)
    }

    fn total(&self, values: &[Option<i64>]) -> u64 {
        (self.loops.iter()).fold(self.statements, |sum, (trips, body)| {
            let trips = trips.and_then(|slot| values[usize::from(slot)]);
            let trips = trips.map_or(USUAL_TRIPS, |trips| trips.max(0) as u64);
            sum.saturating_add(trips.saturating_mul(body.total(values)))
        })
    }
}

impl Step {
    fn evaluate(self, params: &[u128], values: &[Option<i64>]) -> Option<i64> {
        let get = |slot: Slot| values[usize::from(slot?)];
        match self {
            Self::Constant(value) => Some(value),
            Self::Param(position, ty) => decode(ty, params[position])?.try_into().ok(),
            Self::Half(trips) => Some(get(trips)? / 2),
            Self::Not(a) => Some(1 - get(a)?),
            Self::Select([condition, then, otherwise]) => get(if get(condition)? != 0 {
                then
            } else {
                otherwise
            }),
            Self::Binary(op, a, b) => match (get(a), get(b)) {
                (Some(a), Some(b)) => binary(op, a, b),
                (a, b) => (a.or(b)).filter(|&cap| op == BinaryOp::Min && cap < USUAL_TRIPS as i64),
            },
        }
    }
}

fn binary(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    use BinaryOp::*;
    match op {
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Div => a.checked_div(b),
        Rem => a.checked_rem(b),
        Shl => a.checked_shl(b.try_into().ok()?),
        Shr => a.checked_shr(b.try_into().ok()?),
        BitAnd => Some(a & b),
        BitOr => Some(a | b),
        BitXor => Some(a ^ b),
        Min => Some(a.min(b)),
        Max => Some(a.max(b)),
        Eq | Ne => Some(((a == b) == (op == Eq)).into()),
        Lt | Le => Some((a < b || op == Le && a == b).into()),
    }
}

/// About how many simple statements `function` takes as long as, besides its own.
fn cost(function: Math) -> u64 {
    use Math::*;
    match function {
        Fabs | Copysign | Floor | Ceil | Round | Rint | Trunc | Fma => 0,
        Sqrt => 5,
        _ => 20,
    }
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Param(usize),
    Counter(Operand),
    Value(&'a Value),
    Several,
}

struct Builder<'a> {
    kernel: &'a Kernel,
    definitions: FxHashMap<Reg, Definition<'a>>,
    slots: FxHashMap<Operand, Slot>,
    steps: Vec<Step>,
}

impl Builder<'_> {
    fn define(&mut self, nest: &[Counter]) {
        let mut define = |register, definition| {
            let entry = self.definitions.entry(register);
            entry
                .and_modify(|it| *it = Definition::Several)
                .or_insert(definition);
        };
        for (position, param) in self.kernel.params.iter().enumerate() {
            define(param.register, Definition::Param(position));
        }
        for counter in nest {
            define(counter.register, Definition::Counter(counter.trips));
        }
        for block in [&self.kernel.prologue, &self.kernel.body] {
            visit(block, &mut |statement| match statement {
                Stmt::Assign { to, value } => define(*to, Definition::Value(value)),
                Stmt::For { counter, .. } => {
                    define(counter.register, Definition::Counter(counter.trips));
                }
                _ => {}
            });
        }
    }

    fn count(&mut self, block: &Block, body: &mut Body) {
        for statement in block {
            body.statements += 1;
            let trips = match statement {
                Stmt::For { counter, .. } => self.slot(counter.trips, 0),
                Stmt::Loop(_) => None,
                _ => {
                    body.statements += self.hidden_statements(statement);
                    (children(statement).into_iter()).for_each(|it| self.count(it, body));
                    continue;
                }
            };
            let mut inner = Body::default();
            (children(statement).into_iter()).for_each(|it| self.count(it, &mut inner));
            body.loops.push((trips, inner));
        }
    }

    fn hidden_statements(&self, statement: &Stmt) -> u64 {
        match *statement {
            Stmt::Assign {
                value: Value::Math(function, _),
                ..
            } => cost(function),
            Stmt::Call { function, .. } => {
                let (callee, mut statements) = (&self.kernel.functions[function.index()], 0);
                visit(&callee.body, &mut |_| statements += USUAL_TRIPS);
                statements
            }
            _ => 0,
        }
    }

    fn slot(&mut self, operand: Operand, depth: usize) -> Slot {
        if let Some(&slot) = self.slots.get(&operand) {
            return slot;
        }
        // Until it is known, so that a variable made from itself counts as data.
        self.slots.insert(operand, None);
        let step = self.step(operand, depth + 1)?;
        let position = Some(self.steps.len()).filter(|&it| it < MOST_STEPS)?;
        self.steps.push(step);
        self.slots.insert(operand, Some(position as u8));
        Some(position as u8)
    }

    fn step(&mut self, operand: Operand, depth: usize) -> Option<Step> {
        let register = match operand {
            Operand::Reg(register) => register,
            Operand::Constant(it) => {
                let value = decode(it.ty, it.bits)?.clamp(i64::MIN.into(), i64::MAX.into());
                return Some(Step::Constant(value as i64));
            }
        };
        let ty = self.kernel.registers[register.index()].ty;
        if depth > MOST_STEPS || !ty.is_integer() && ty != Scalar::Bool {
            return None;
        }
        Some(match *self.definitions.get(&register)? {
            Definition::Param(position) => Step::Param(position, ty),
            Definition::Counter(trips) => Step::Half(self.slot(trips, depth)),
            Definition::Value(&(Value::Copy(a) | Value::Cast(a))) => self.step(a, depth + 1)?,
            Definition::Value(&Value::Unary(UnaryOp::Not, a)) if ty == Scalar::Bool => {
                Step::Not(self.slot(a, depth))
            }
            Definition::Value(&Value::Binary(op, a, b)) => {
                Step::Binary(op, self.slot(a, depth), self.slot(b, depth))
            }
            Definition::Value(Value::Overflows(..)) => Step::Constant(0),
            Definition::Value(&Value::Select {
                condition,
                then,
                otherwise,
            }) => Step::Select([condition, then, otherwise].map(|it| self.slot(it, depth))),
            Definition::Value(_) | Definition::Several => return None,
        })
    }
}
