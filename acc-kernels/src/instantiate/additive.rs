//! Tells whether code only adds to some registers, or otherwise combines them, each on its own.
//!
//! A user's `+=` that does so has zero for its identity, and hardware atomics can do it.

use crate::facts::effects::{operands, visit};
use crate::typed::{BinaryOp, Block, Operand, Reg, Stmt, UnaryOp, Value};
use rustc_hash::FxHashMap;

/// What a register has to do with the sums.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It holds the sum of this number, plus what depends on no sum.
    Sum(usize),
    Other,
}

/// Whether `code` leaves each of `ends` at the value of its counterpart in `starts`, plus something
/// that depends on none of them, and shows them to nothing else, not even a check for overflow.
pub fn only_adds(code: &Block, starts: &[Reg], ends: &[Reg]) -> bool {
    let sums = starts.iter().enumerate().map(|(k, &it)| (it, Role::Sum(k)));
    let mut roles: FxHashMap<Reg, Role> = sums.collect();
    loop {
        let known = roles.len();
        visit(code, &mut |stmt| {
            if let Stmt::Assign { to, value } = stmt
                && let Some(role) = role_of(value, &roles)
            {
                roles.entry(*to).or_insert(role);
            }
        });
        if roles.len() == known {
            break;
        }
    }
    let mut holds = (ends.iter().enumerate()).all(|(k, end)| roles.get(end) == Some(&Role::Sum(k)));
    let role = |operand: &Operand| match operand {
        Operand::Reg(register) => roles.get(register).copied(),
        Operand::Constant(_) => None,
    };
    visit(code, &mut |stmt| {
        holds &= match stmt {
            Stmt::Assign { to, value } => {
                let own = roles.get(to).copied();
                own != Some(Role::Other) && own == role_of(value, &roles)
            }
            Stmt::If { condition, .. } => role(condition).is_none(),
            Stmt::For { counter, .. } => role(&counter.trips).is_none(),
            Stmt::Block { .. } | Stmt::Loop(_) => true,
            _ => stmt
                .clone()
                .operands_mut()
                .iter()
                .all(|it| role(it).is_none()),
        };
    });
    holds
}

/// Whether `code` makes each of `ends` from its two counterparts in `sides` by one associative and
/// commutative operation, or leaves it as it is on the left.
pub fn is_fieldwise(
    code: &Block,
    sides: [Vec<Reg>; 2],
    ends: impl Iterator<Item = Operand>,
) -> bool {
    use BinaryOp::{Add, BitAnd, BitOr, BitXor, Max, Min, Mul};
    const LEFT: u8 = 1;
    const RIGHT: u8 = 2;
    // For each register, its field and the sides that it is made of.
    let mut made = FxHashMap::default();
    for (side, registers) in [LEFT, RIGHT].into_iter().zip(sides) {
        made.extend(
            registers
                .into_iter()
                .enumerate()
                .map(|(field, it)| (it, (field, side))),
        );
    }
    let of = |made: &FxHashMap<Reg, (usize, u8)>, operand| match operand {
        Operand::Reg(register) => made.get(&register).copied(),
        Operand::Constant(_) => None,
    };
    let mut is_straight = true;
    visit(code, &mut |stmt| match *stmt {
        Stmt::Assign { to, ref value } => {
            let new = match *value {
                Value::Copy(from) => of(&made, from),
                Value::Binary(Add | Mul | Max | Min | BitAnd | BitOr | BitXor, a, b) => {
                    (of(&made, a).zip(of(&made, b)))
                        .filter(|(a, b)| a.0 == b.0 && a.1 & b.1 == 0)
                        .map(|(a, _)| (a.0, LEFT | RIGHT))
                }
                _ => None,
            };
            made.remove(&to);
            made.extend(new.map(|it| (to, it)));
        }
        Stmt::Line(_) | Stmt::Check { .. } | Stmt::Block { .. } => {}
        _ => is_straight = false,
    });
    let mut ends = ends.map(|it| of(&made, it)).enumerate();
    is_straight && ends.all(|(field, end)| end.is_some_and(|it| it.0 == field && it.1 & LEFT != 0))
}

/// `None` for a value that depends on no sum.
fn role_of(value: &Value, roles: &FxHashMap<Reg, Role>) -> Option<Role> {
    let of = |operand: Operand| match operand {
        Operand::Reg(register) => roles.get(&register).copied(),
        Operand::Constant(_) => None,
    };
    let inputs: Vec<_> = operands(value).into_iter().map(of).collect();
    Some(match (value, &inputs[..]) {
        (Value::Unary(UnaryOp::Prefix, _), _) => return None,
        _ if inputs.iter().all(Option::is_none) => return None,
        (Value::Copy(_), &[Some(role)]) => role,
        (Value::Binary(BinaryOp::Add | BinaryOp::Sub, ..), &[Some(sum @ Role::Sum(_)), None])
        | (Value::Binary(BinaryOp::Add, ..), &[None, Some(sum @ Role::Sum(_))]) => sum,
        (Value::Select { .. }, &[None, Some(then), Some(otherwise)]) if then == otherwise => then,
        _ => Role::Other,
    })
}
