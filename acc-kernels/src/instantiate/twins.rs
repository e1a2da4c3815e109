//! `a[i]` where the element changes, though the syntax does not show it, as in `a[i].reset()`.
//!
//! The CPU's code then calls the user's `index` and `deref`, where Rust calls their `_mut` twins. So
//! each pair must lead to the same place, and do nothing else.

use super::number::Num;
use super::value::Val;
use super::{Eval, Evaluator, Stop};
use crate::typed::{BinaryOp, Constant, Operand, Reg, RoutineId, Scalar, Stmt, Value};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

impl Evaluator<'_> {
    /// Whether the CPU's code takes a change of an indexed place for a read. A routine's is the user's own.
    pub fn hides_write(&self, mutable: bool, shows_write: bool) -> bool {
        mutable && !shows_write && self.scope.borrow().routine.is_none()
    }

    /// Calls `write`, and confirms that `read` would do as well. Either is absent if it is no routine.
    pub fn call_twins(&self, twins: [Option<RoutineId>; 2], args: Vec<Val>) -> Eval<Val> {
        const UNLIKE: &str = "this needs an `index_mut` or `deref_mut` that is no routine, or that does \
            other than its twin without `_mut`: borrow the element first, as in `let it = &mut a[i];`";
        let [Some(read), Some(write)] = twins else {
            return self.fail(UNLIKE);
        };
        let numbered = |routine| {
            let (code, value) = self.block(|| self.call_routine(routine, args.clone()))?;
            let mut numbers = ValueNumbers::default();
            numbers.follow(&code, 0);
            self.splice(code);
            let value: Val = value.ok_or(Stop::Diverged)?;
            Ok((value.clone().map_leaves(|it| numbers.leaf(it)), value))
        };
        let stores = self.shared_stores.get();
        let (written, value) = numbered(write)?;
        if self.shared_stores.get() > stores || numbered(read)?.0 != written {
            return self.fail(UNLIKE);
        }
        Ok(value)
    }
}

/// Gives equal numbers to the registers of two blocks that are computed alike.
#[derive(Default)]
struct ValueNumbers {
    registers: HashMap<Reg, u64>,
    /// Of the stores and exits so far.
    history: u64,
}

fn digest(of: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(of)
}

fn as_operand(number: u64) -> Operand {
    let (ty, bits) = (Scalar::U64, number.into());
    Operand::Constant(Constant { ty, bits })
}

impl ValueNumbers {
    fn of(&self, operand: Operand) -> u64 {
        let known = operand.register().and_then(|it| self.registers.get(&it));
        known.copied().unwrap_or_else(|| digest(operand))
    }

    fn leaf(&self, leaf: Num) -> Num {
        let operand = as_operand(self.of(leaf.operand));
        Num { operand, ..leaf }
    }

    fn of_value(&self, value: &Value) -> u64 {
        use BinaryOp::{Add, Mul};
        match *value {
            Value::Copy(operand) => self.of(operand),
            Value::Binary(op @ (Add | Mul), left, right) => {
                digest((op, self.of(left).wrapping_add(self.of(right))))
            }
            _ => {
                let mut value = value.clone();
                (value.operands_mut().into_iter()).for_each(|it| *it = as_operand(self.of(*it)));
                digest((value, self.history))
            }
        }
    }

    /// `path` is the number of the conditions under which `block` runs.
    fn follow(&mut self, block: &[Stmt], path: u64) {
        for stmt in block {
            let operands = Vec::from_iter(stmt.operands().into_iter().map(|it| self.of(it)));
            match stmt {
                Stmt::Line(_) | Stmt::Check { .. } => {}
                Stmt::Assign { to, value } => {
                    let (value, earlier) = (self.of_value(value), self.registers.get(to));
                    let number = earlier.map_or(value, |it| digest((it, value, path)));
                    self.registers.insert(*to, number);
                }
                _ => {
                    let event = digest((std::mem::discriminant(stmt), operands, path));
                    let blocks = stmt.blocks();
                    if blocks.is_empty() {
                        self.history = digest((self.history, event));
                    }
                    for (nth, result) in stmt.writes().into_iter().enumerate() {
                        self.registers.insert(result, digest((event, nth)));
                    }
                    for (nth, inner) in blocks.into_iter().enumerate() {
                        self.follow(inner, digest((event, nth)));
                    }
                }
            }
        }
    }
}
