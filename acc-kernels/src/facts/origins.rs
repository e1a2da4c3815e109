//! The spaces into which each pointer may point.

use super::effects::{operands, roots, visit};
use crate::typed::{Kernel, Operand, Reg, Scalar, Space, Stmt, Value};
use rustc_hash::FxHashMap;

/// A way in which a pointer travels.
enum Move {
    Copy { from: Operand, to: Reg },
    Load { address: Operand, to: Reg },
    Store { address: Operand, from: Operand },
}

pub(crate) struct Origins {
    registers: Vec<Vec<Space>>,
    /// For each register, whether it may hold an address that the kernel did not make.
    untraced: Vec<bool>,
}

pub(crate) fn is_pointer(kernel: &Kernel, register: Reg) -> bool {
    kernel.registers[register.index()].ty == Scalar::Pointer
}

impl Origins {
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let mut origins = Self {
            registers: vec![Vec::new(); kernel.registers.len()],
            untraced: vec![false; kernel.registers.len()],
        };
        for param in &kernel.params {
            origins.untraced[param.register.index()] = is_pointer(kernel, param.register);
        }
        let mut moves = Vec::new();
        for block in roots(kernel) {
            visit(block, &mut |statement| {
                origins.note(kernel, statement, &mut moves)
            });
        }
        let mut stored: FxHashMap<Space, Vec<Space>> = FxHashMap::default();
        while moves
            .iter()
            .fold(false, |grew, step| origins.follow(step, &mut stored) | grew)
        {}
        origins.mark_untraced(&moves);
        origins
    }

    /// Whether `pointer` may point anywhere, as one that is loaded from the host's memory may.
    pub(crate) fn is_untraced(&self, pointer: Operand) -> bool {
        matches!(pointer, Operand::Reg(register) if self.untraced[register.index()])
    }

    fn mark_untraced(&mut self, moves: &[Move]) {
        let (mut is_stored, mut grew) = (false, true);
        while std::mem::take(&mut grew) {
            for step in moves {
                let (untraced, mark) = match *step {
                    Move::Copy { from, to } => {
                        (self.is_untraced(from), &mut self.untraced[to.index()])
                    }
                    Move::Store { from, .. } => (self.is_untraced(from), &mut is_stored),
                    Move::Load { address, to } => {
                        let is_foreign = |space: &Space| matches!(space, Space::Buffer(_));
                        let untraced = is_stored || self.of(address).iter().any(is_foreign);
                        (untraced, &mut self.untraced[to.index()])
                    }
                };
                grew |= untraced && !std::mem::replace(mark, true);
            }
        }
    }

    pub(crate) fn of(&self, pointer: Operand) -> &[Space] {
        match pointer {
            Operand::Reg(register) => &self.registers[register.index()],
            Operand::Constant(_) => &[],
        }
    }

    fn note(&mut self, kernel: &Kernel, statement: &Stmt, moves: &mut Vec<Move>) {
        match *statement {
            Stmt::Assign { to, ref value } if is_pointer(kernel, to) => match *value {
                Value::Address(space) => drop(include(&mut self.registers[to.index()], &[space])),
                Value::Cast(_) | Value::Bitcast(_) => self.untraced[to.index()] = true,
                Value::Load(address) => moves.push(Move::Load { address, to }),
                _ => moves.extend(operands(value).iter().map(|&from| Move::Copy { from, to })),
            },
            Stmt::Store {
                address,
                value: from @ Operand::Reg(register),
            } if is_pointer(kernel, register) => moves.push(Move::Store { address, from }),
            Stmt::Call {
                function,
                ref args,
                ref results,
            } => {
                let function = &kernel.functions[function.index()];
                let returned = function.results.iter().map(|&result| Operand::Reg(result));
                let passed = args.iter().copied().zip(&function.params);
                let all = passed.chain(returned.zip(results));
                moves.extend(all.map(|(from, &to)| Move::Copy { from, to }));
            }
            _ => {}
        }
    }

    /// Whether `step` takes a space where it was not known to go.
    fn follow(&mut self, step: &Move, stored: &mut FxHashMap<Space, Vec<Space>>) -> bool {
        let (spaces, to) = match *step {
            Move::Copy { from, to } => (self.of(from).to_vec(), to),
            Move::Load { address, to } => {
                let held = self
                    .of(address)
                    .iter()
                    .filter_map(|space| stored.get(space));
                (held.flatten().copied().collect(), to)
            }
            Move::Store { address, from } => {
                return self.of(address).iter().fold(false, |grew, &space| {
                    include(stored.entry(space).or_default(), self.of(from)) | grew
                });
            }
        };
        include(&mut self.registers[to.index()], &spaces)
    }
}

/// Adds `more` to `set`, and tells whether any was new.
fn include(set: &mut Vec<Space>, more: &[Space]) -> bool {
    let before = set.len();
    for space in more {
        if !set.contains(space) {
            set.push(*space);
        }
    }
    set.len() > before
}
