//! Integers and addresses as sums of multiples of registers, at one launch's values.

use super::Request;
use super::survey::{reads, type_of, writes};
use crate::facts::effects::{children, visit};
use crate::typed::{BinaryOp, Block, Kernel, Operand, Reg, Scalar, Stmt, Value};
use std::ops::RangeInclusive;

/// A value, modulo two to the width of its type. For an address, the offset within its space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    pub(super) constant: i64,
    /// In order of register, and with no zero.
    pub(super) terms: Vec<(Reg, i64)>,
}

impl Linear {
    /// Longer sums are no use to any decision, and would make the analysis quadratic.
    const MOST_TERMS: usize = 12;

    fn number(constant: i64) -> Self {
        let terms = Vec::new();
        Self { constant, terms }
    }

    pub(super) fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn coefficient(&self, register: Reg) -> i64 {
        let term = self.terms.iter().find(|term| term.0 == register);
        term.map_or(0, |term| term.1)
    }

    /// `self + factor * other`.
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.constant = (self.constant).wrapping_add(factor.wrapping_mul(other.constant));
        for &(register, coefficient) in &other.terms {
            let more = factor.wrapping_mul(coefficient);
            match self.terms.binary_search_by_key(&register, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(more),
                Err(at) => self.terms.insert(at, (register, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

/// The linear form of each register that has one.
pub(super) struct Forms {
    stable: Vec<bool>,
    forms: Vec<Option<Linear>>,
    ranges: Vec<Option<RangeInclusive<i128>>>,
}

impl Forms {
    pub(super) fn new(request: &Request<'_>) -> Self {
        let kernel = request.kernel;
        let stable = stable_registers(kernel);
        let itself = |(index, register): (usize, &crate::typed::Register)| {
            let terms = vec![(Reg(index as u32), 1)];
            let is_small = register.ty.is_integer() && register.ty.size() <= 8;
            (stable[index] && is_small).then_some(Linear { constant: 0, terms })
        };
        let known = kernel.registers.iter().zip(&request.facts.ranges);
        let mut this = Self {
            stable: stable.clone(),
            forms: kernel.registers.iter().enumerate().map(itself).collect(),
            ranges: (known.map(|(it, range)| range.clone().or_else(|| range_of(it.ty)))).collect(),
        };
        for (index, param) in kernel.params.iter().enumerate() {
            let form = &mut this.forms[param.register.index()];
            if request.summary.steering_params[index] && form.is_some() {
                let ty = kernel.registers[param.register.index()].ty;
                *form = Some(Linear::number(extend(request.params[index], ty)));
            }
        }
        for block in [&kernel.prologue, &kernel.body] {
            visit(block, &mut |statement| {
                if let Stmt::Assign { to, value } = statement
                    && stable[to.index()]
                    && let Some(form) = this.evaluate(kernel, *to, value)
                    && form.terms.len() <= Linear::MOST_TERMS
                {
                    this.forms[to.index()] = Some(form);
                }
            });
        }
        this
    }

    pub(super) fn of(&self, operand: Operand) -> Option<Linear> {
        match operand {
            Operand::Reg(register) => self.forms[register.index()].clone(),
            Operand::Constant(it) => (it.ty.is_integer() && it.ty.size() <= 8)
                .then(|| Linear::number(extend(it.bits, it.ty))),
        }
    }

    /// Whether one statement sets `register`, on every path to each read.
    pub(super) fn is_stable(&self, register: Reg) -> bool {
        self.stable[register.index()]
    }

    /// Bounds on the sum itself, which is the value if they lie within its type.
    pub(super) fn bounds(&self, form: &Linear) -> Option<RangeInclusive<i128>> {
        let (mut low, mut high) = (i128::from(form.constant), i128::from(form.constant));
        for &(register, coefficient) in &form.terms {
            let range = self.ranges[register.index()].as_ref()?;
            let first = range.start().checked_mul(coefficient.into())?;
            let last = range.end().checked_mul(coefficient.into())?;
            low = low.checked_add(first.min(last))?;
            high = high.checked_add(first.max(last))?;
        }
        Some(low..=high)
    }

    fn evaluate(&self, kernel: &Kernel, to: Reg, value: &Value) -> Option<Linear> {
        let ty = kernel.registers[to.index()].ty;
        let scaled = |form: &Linear, factor: i64| Linear::default().plus(factor, form);
        if ty != Scalar::Pointer && range_of(ty).is_none() {
            return None;
        }
        Some(match *value {
            Value::Address(_) => Linear::default(),
            Value::Copy(from) => self.of(from)?,
            Value::Offset {
                base,
                index,
                stride,
            } => self.of(base)?.plus(stride as i64, &self.of(index)?),
            Value::Cast(from) => {
                let (form, from) = (self.of(from)?, type_of(kernel, from));
                if from.size() < ty.size() {
                    let (bounds, range) = (self.bounds(&form)?, range_of(from)?);
                    (range.contains(bounds.start()) && range.contains(bounds.end()))
                        .then_some(())?;
                }
                form
            }
            Value::Binary(op, left, right) => {
                let (left, right) = (self.of(left)?, self.of(right)?);
                match (op, left.as_constant(), right.as_constant()) {
                    (BinaryOp::Add, ..) => left.plus(1, &right),
                    (BinaryOp::Sub, ..) => left.plus(-1, &right),
                    (BinaryOp::Mul, Some(factor), _) => scaled(&right, factor),
                    (BinaryOp::Mul, _, Some(factor)) => scaled(&left, factor),
                    (BinaryOp::Shl, _, Some(shift @ 0..64)) => scaled(&left, 1 << shift),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}

/// The value of the integer `bits`, modulo 2^64.
fn extend(bits: u128, ty: Scalar) -> i64 {
    let unused = 64 - ty.bits();
    match ty.is_signed() {
        true => (bits as i64) << unused >> unused,
        false => bits as i64,
    }
}

/// The values of an integer type of at most 64 bits.
fn range_of(ty: Scalar) -> Option<RangeInclusive<i128>> {
    (ty.is_integer() && ty.size() <= 8).then(|| match ty.is_signed() {
        true => -(1 << (ty.bits() - 1))..=(1 << (ty.bits() - 1)) - 1,
        false => 0..=(1 << ty.bits()) - 1,
    })
}

/// For each register, whether one statement sets it, on every path to each read. A form that names
/// such a register cannot be thinking of an earlier value.
fn stable_registers(kernel: &Kernel) -> Vec<bool> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unset,
        InScope,
        OutOfScope,
        Unstable,
    }
    fn set(states: &mut [State], register: Reg) {
        let state = &mut states[register.index()];
        *state = match *state {
            State::Unset => State::InScope,
            _ => State::Unstable,
        };
    }
    /// Gives the registers that the block leaves in scope.
    fn walk(block: &Block, states: &mut [State]) -> Vec<Reg> {
        let mut own = Vec::new();
        for statement in block {
            for register in reads(statement) {
                if states[register.index()] != State::InScope {
                    states[register.index()] = State::Unstable;
                }
            }
            for register in writes(statement) {
                set(states, register);
                own.push(register);
            }
            for child in children(statement) {
                for register in walk(child, states) {
                    if states[register.index()] == State::InScope {
                        states[register.index()] = State::OutOfScope;
                    }
                }
            }
        }
        own
    }
    let mut states = vec![State::Unset; kernel.registers.len()];
    for param in &kernel.params {
        set(&mut states, param.register);
    }
    walk(&kernel.prologue, &mut states);
    for counter in kernel.nest.iter().flat_map(|nest| &nest.loops) {
        set(&mut states, counter.register);
    }
    walk(&kernel.body, &mut states);
    let is_stable = |state| matches!(state, State::InScope | State::OutOfScope);
    states.into_iter().map(is_stable).collect()
}
