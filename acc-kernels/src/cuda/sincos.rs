//! Finds sines and cosines of the same angle, which cost little more together than one alone.

use crate::facts::effects::{children, operands, visit};
use crate::schedule::survey::writes;
use crate::typed::{BinaryOp, Constant, Math, Operand, Reg, Scalar, Space, Stmt, Value};
use rustc_hash::FxHashMap;

/// What a register holds. Equal numbers stand for equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Number {
    Constant(Constant),
    /// The register's value before the statements.
    Initial(Reg),
    /// The register's value after the statement at this position.
    After(Reg, usize),
}

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Binary(BinaryOp),
    Cast(Scalar),
    Address(Space),
    Offset(u64),
    /// Nothing has been stored since the statement before this position.
    Load(Scalar, usize),
}

/// For each of `statements` that is one of such a group, the position of the group's first.
pub(super) fn groups(statements: &[Stmt], ty: impl Fn(Reg) -> Scalar) -> FxHashMap<usize, usize> {
    let is_cosine = |it: &Stmt| {
        matches!(
            it,
            Stmt::Assign {
                value: Value::Math(Math::Cos, _),
                ..
            }
        )
    };
    if !statements.iter().any(is_cosine) {
        return FxHashMap::default();
    }
    let mut numbers: FxHashMap<Reg, Number> = FxHashMap::default();
    let mut computed = FxHashMap::default();
    let mut angles: FxHashMap<Number, Vec<usize>> = FxHashMap::default();
    let mut last_store = 0;
    for (position, statement) in statements.iter().enumerate() {
        let Stmt::Assign { to, value } = statement else {
            if !matches!(statement, Stmt::Line(_) | Stmt::Check { .. }) {
                last_store = position + 1;
                let mut forget = |it: &Stmt| {
                    let written = writes(it).into_iter();
                    numbers.extend(written.map(|it| (it, Number::After(it, position))));
                };
                forget(statement);
                for child in children(statement) {
                    visit(child, &mut forget);
                }
            }
            continue;
        };
        let number = |operand| match operand {
            Operand::Constant(constant) => Number::Constant(constant),
            Operand::Reg(it) => numbers.get(&it).copied().unwrap_or(Number::Initial(it)),
        };
        let args: Vec<Number> = operands(value).into_iter().map(number).collect();
        let own = Number::After(*to, position);
        let mut once = |operation| *computed.entry((operation, args.clone())).or_insert(own);
        let number = match *value {
            Value::Copy(_) => args[0],
            Value::Binary(op, ..) => once(Operation::Binary(op)),
            Value::Cast(_) => once(Operation::Cast(ty(*to))),
            Value::Address(space) => once(Operation::Address(space)),
            Value::Offset { stride, .. } => once(Operation::Offset(stride)),
            Value::Load(_) => once(Operation::Load(ty(*to), last_store)),
            Value::Math(Math::Sin | Math::Cos, _) => {
                angles.entry(args[0]).or_default().push(position);
                own
            }
            _ => own,
        };
        numbers.insert(*to, number);
    }
    let mut groups = FxHashMap::default();
    for positions in angles.values() {
        let cosines = positions.iter().filter(|&&at| is_cosine(&statements[at]));
        if (1..positions.len()).contains(&cosines.count()) {
            groups.extend(positions.iter().map(|&at| (at, positions[0])));
        }
    }
    groups
}
