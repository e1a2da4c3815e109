//! Replaces registers by the constants and the other registers that they equal, and reuses what
//! has been computed already.

use super::each_stmt;
use crate::facts::effects::parallel_loops;
use crate::instantiate::fold::fold;
use crate::typed::{Block, Kernel, Operand, Parallel, Reg, Register, Scalar, Stmt, Value};
use std::collections::HashMap;

pub fn propagate(kernel: &mut Kernel) {
    let count = kernel.registers.len();
    let loops = parallel_loops(kernel).into_iter();
    let mut pass = Pass {
        items: loops.flat_map(|it| it.items.clone()).collect(),
        registers: &kernel.registers,
        versions: vec![0; count],
        copies: vec![None; count],
        computed: HashMap::new(),
        checked: HashMap::new(),
    };
    pass.block(&mut kernel.prologue);
    if let Some(nest) = &mut kernel.nest {
        pass.forget(&mut kernel.body);
        pass.reductions(&mut nest.parallel);
    }
    pass.nested(&mut kernel.body);
    kernel
        .functions
        .iter_mut()
        .for_each(|function| pass.isolated(&mut function.body));
}

/// An operand as it was at one point. It is stale once its register is set again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Snapshot {
    operand: Operand,
    version: u32,
}

/// An operation, and the versions of its operands.
#[derive(PartialEq, Eq, Hash)]
struct Computation {
    ty: Scalar,
    value: Value,
    versions: Vec<u32>,
}

struct Pass<'k> {
    registers: &'k [Register],
    /// These stay apart from the pointers that they equal, since they stand for less memory.
    items: Vec<Reg>,
    /// Goes up whenever a register may have changed, or its assignment may not have run.
    versions: Vec<u32>,
    copies: Vec<Option<Snapshot>>,
    computed: HashMap<Computation, Snapshot>,
    /// The conditions that checks have established, and in which version.
    checked: HashMap<Reg, u32>,
}

impl Pass<'_> {
    fn snapshot(&self, operand: Operand) -> Snapshot {
        let version = match operand {
            Operand::Reg(register) => self.versions[register.index()],
            Operand::Constant(_) => 0,
        };
        Snapshot { operand, version }
    }

    fn current(&self, snapshot: Snapshot) -> Option<Operand> {
        (self.snapshot(snapshot.operand) == snapshot).then_some(snapshot.operand)
    }

    fn substitute(&self, operand: &mut Operand) {
        if let Operand::Reg(register) = *operand
            && let Some(equal) = self.copies[register.index()].and_then(|copy| self.current(copy))
        {
            *operand = equal;
        }
    }

    fn invalidate(&mut self, register: Reg) {
        self.versions[register.index()] += 1;
        self.copies[register.index()] = None;
    }

    /// Forgets all about the registers that `block` sets.
    fn forget(&mut self, block: &mut Block) {
        each_stmt(block, &mut |stmt| {
            stmt.targets_mut()
                .iter()
                .for_each(|&register| self.invalidate(register));
        });
    }

    /// A block that may or may not run.
    fn nested(&mut self, block: &mut Block) {
        let checked = self.checked.clone();
        self.block(block);
        self.forget(block);
        self.checked = checked;
    }

    /// A block that must not come to use more of the registers outside it.
    fn isolated(&mut self, block: &mut Block) {
        let computed = std::mem::take(&mut self.computed);
        self.nested(block);
        self.computed = computed;
    }

    fn reductions(&mut self, parallel: &mut Parallel) {
        for reduction in &mut parallel.reductions {
            reduction
                .accumulators
                .iter()
                .for_each(|&register| self.invalidate(register));
            reduction
                .identity
                .iter_mut()
                .for_each(|operand| self.substitute(operand));
            self.isolated(&mut reduction.combine);
        }
    }

    fn block(&mut self, block: &mut Block) {
        let mut pending = std::mem::take(block);
        pending.reverse();
        while let Some(mut stmt) = pending.pop() {
            if matches!(stmt, Stmt::Loop(_) | Stmt::For { .. }) {
                stmt.blocks_mut()
                    .into_iter()
                    .for_each(|inner| self.forget(inner));
            }
            stmt.operands_mut()
                .into_iter()
                .for_each(|operand| self.substitute(operand));
            match &mut stmt {
                Stmt::Assign { to, value } => self.assign(*to, value),
                Stmt::Check {
                    holds: Operand::Constant(holds),
                    ..
                } if holds.bits != 0 => continue,
                Stmt::Check {
                    holds: Operand::Constant(_),
                    ..
                }
                | Stmt::Leave(_) => pending.clear(),
                Stmt::Check {
                    holds: Operand::Reg(holds),
                    ..
                } => {
                    let version = self.versions[holds.index()];
                    if self.checked.insert(*holds, version) == Some(version) {
                        continue;
                    }
                }
                Stmt::If {
                    condition: Operand::Constant(condition),
                    then,
                    otherwise,
                } => {
                    let taken = if condition.bits != 0 { then } else { otherwise };
                    pending.extend(taken.drain(..).rev());
                    continue;
                }
                Stmt::For {
                    body,
                    parallel: Some(parallel),
                    ..
                } => {
                    self.reductions(parallel);
                    self.nested(body);
                }
                _ => {
                    stmt.targets_mut()
                        .iter()
                        .for_each(|&register| self.invalidate(register));
                    stmt.blocks_mut()
                        .into_iter()
                        .for_each(|inner| self.nested(inner));
                }
            }
            block.push(stmt);
        }
    }

    fn assign(&mut self, to: Reg, value: &mut Value) {
        if self.items.contains(&to) {
            return self.invalidate(to);
        }
        let ty = self.registers[to.index()].ty;
        let versions = value
            .operands_mut()
            .into_iter()
            .map(|it| self.snapshot(*it).version)
            .collect();
        let computation = Computation {
            ty,
            value: value.clone(),
            versions,
        };
        let equal = fold(ty, value, self.registers)
            .or_else(|| self.current(*self.computed.get(&computation)?))
            .map(|equal| self.snapshot(equal));
        self.invalidate(to);
        match equal {
            Some(equal) => {
                *value = Value::Copy(equal.operand);
                self.copies[to.index()] = Some(equal);
            }
            None if matches!(value, Value::Load(_)) => {}
            None => drop(
                self.computed
                    .insert(computation, self.snapshot(Operand::Reg(to))),
            ),
        }
    }
}
