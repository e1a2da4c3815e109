//! Removes the statements and parameters that have no effect.

use super::{each_stmt, roots};
use crate::typed::{
    Block, BlockId, Kernel, Operand, Parallel, ParamSource, Reg, Space, Stmt, UnaryOp, Value,
};
use std::collections::HashSet;

pub fn prune(kernel: &mut Kernel) {
    loop {
        let mut usage = Usage::of(kernel);
        roots(kernel)
            .into_iter()
            .for_each(|block| usage.sweep(block));
        if !usage.has_removed {
            let is_trips = |source| matches!(source, ParamSource::Trips(_));
            kernel
                .params
                .retain(|param| usage.is_live(param.register) || is_trips(param.source));
            return;
        }
    }
}

struct Usage {
    /// For each register, how often statements that have an effect read it.
    reads: Vec<u32>,
    /// For each register, the registers that its assignments read.
    sources: Vec<Vec<Reg>>,
    addressed: HashSet<Space>,
    left: HashSet<BlockId>,
    has_removed: bool,
}

fn registers<'a>(operands: impl IntoIterator<Item = &'a mut Operand>) -> Vec<Reg> {
    let register = |operand: &mut Operand| match *operand {
        Operand::Reg(register) => Some(register),
        Operand::Constant(_) => None,
    };
    operands.into_iter().filter_map(register).collect()
}

fn reduced_registers(parallel: &mut Parallel) -> Vec<Reg> {
    let reductions = parallel.reductions.iter_mut();
    reductions
        .flat_map(|it| [registers(&mut it.identity), it.accumulators.clone()].concat())
        .collect()
}

fn is_empty(block: &Block) -> bool {
    block.iter().all(|stmt| matches!(stmt, Stmt::Line(_)))
}

impl Usage {
    fn of(kernel: &mut Kernel) -> Self {
        let count = kernel.registers.len();
        let mut usage = Self {
            reads: vec![0; count],
            sources: vec![Vec::new(); count],
            addressed: HashSet::new(),
            left: HashSet::new(),
            has_removed: false,
        };
        let mut needed: Vec<Reg> = kernel
            .functions
            .iter()
            .flat_map(|it| it.results.clone())
            .collect();
        needed.extend(
            kernel
                .nest
                .iter_mut()
                .flat_map(|nest| reduced_registers(&mut nest.parallel)),
        );
        needed.extend(kernel.results.iter().map(|it| it.register));
        for block in roots(kernel) {
            each_stmt(block, &mut |stmt| usage.note(stmt, &mut needed));
        }
        while let Some(register) = needed.pop() {
            usage.reads[register.index()] += 1;
            needed.append(&mut usage.sources[register.index()]);
        }
        usage
    }

    fn note(&mut self, stmt: &mut Stmt, needed: &mut Vec<Reg>) {
        let read = registers(stmt.operands_mut());
        match stmt {
            Stmt::Assign { to, value } => {
                if let Value::Address(space) = value {
                    self.addressed.insert(*space);
                }
                return self.sources[to.index()].extend(read);
            }
            Stmt::Leave(id) => drop(self.left.insert(*id)),
            Stmt::For {
                parallel: Some(parallel),
                ..
            } => needed.extend(reduced_registers(parallel)),
            _ => {}
        }
        needed.extend(read);
    }

    fn is_live(&self, register: Reg) -> bool {
        self.reads[register.index()] > 0
    }

    fn sweep(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut()
                .into_iter()
                .for_each(|inner| self.sweep(inner));
            match stmt {
                _ if self.is_useless(&stmt) => self.has_removed = true,
                Stmt::Line(_) if let Some(last @ Stmt::Line(_)) = block.last_mut() => *last = stmt,
                Stmt::Block { id, body } if !self.left.contains(&id) => block.extend(body),
                // A temporary that is only copied gives way to its destination.
                Stmt::Assign {
                    to,
                    value: Value::Copy(Operand::Reg(from)),
                } if self.reads[from.index()] == 1
                    && let Some(Stmt::Assign { to: last, value }) = block.last_mut()
                    && *last == from
                    && !matches!(value, Value::Copy(_)) =>
                {
                    *last = to;
                }
                Stmt::If {
                    condition: Operand::Reg(condition),
                    ref then,
                    ref otherwise,
                } if let Some(check) = lone_panic(then).filter(|_| is_empty(otherwise))
                    && self.reads[condition.index()] == 1
                    && let Some(holds) = negated(block, condition) =>
                {
                    let mut check = check.clone();
                    check
                        .last_mut()
                        .into_iter()
                        .for_each(|it| *it.operands_mut()[0] = holds);
                    block.extend(check);
                }
                Stmt::Atomic { ref mut old, .. } if old.is_some_and(|old| !self.is_live(old)) => {
                    *old = None;
                    block.push(stmt);
                }
                _ => block.push(stmt),
            }
        }
        if let Some(Stmt::Line(_)) = block.last() {
            block.pop();
        }
    }

    fn is_useless(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Assign { to, value } => {
                !self.is_live(*to) || *value == Value::Copy(Operand::Reg(*to))
            }
            Stmt::Allocate { local, .. } => !self.addressed.contains(&Space::Local(*local)),
            Stmt::If {
                then, otherwise, ..
            } => is_empty(then) && is_empty(otherwise),
            Stmt::For { body, .. } => is_empty(body),
            _ => false,
        }
    }
}

/// `block`, if all that it does is panic, as the branch of an `assert!` does.
fn lone_panic(block: &Block) -> Option<&Block> {
    let panics = matches!(
        block[..],
        [
            ..,
            Stmt::Check {
                holds: Operand::Constant(_),
                ..
            }
        ]
    );
    (panics
        && block
            .iter()
            .filter(|stmt| !matches!(stmt, Stmt::Line(_)))
            .count()
            == 1)
        .then_some(block)
}

/// What `condition` is the negation of, if the last statement of `block` says so.
fn negated(block: &Block, condition: Reg) -> Option<Operand> {
    match block.iter().rfind(|stmt| !matches!(stmt, Stmt::Line(_)))? {
        Stmt::Assign {
            to,
            value: Value::Unary(UnaryOp::Not, holds),
        } if *to == condition && *holds != Operand::Reg(condition) => Some(*holds),
        _ => None,
    }
}
