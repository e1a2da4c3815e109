//! Drops the registers, faults and locals that the code no longer mentions.

use super::{each_stmt, roots};
use crate::typed::{FaultId, Kernel, LocalId, Operand, Parallel, Reg, Space, Stmt, Value};

/// A table that is rebuilt in the order in which its entries are asked for.
struct Compacted<T> {
    old: Vec<T>,
    new: Vec<T>,
    numbers: Vec<Option<u32>>,
}

impl<T: Clone> Compacted<T> {
    fn new(table: &mut Vec<T>) -> Self {
        Self {
            numbers: vec![None; table.len()],
            old: std::mem::take(table),
            new: Vec::new(),
        }
    }

    fn keep(&mut self, number: &mut u32) {
        let old = *number as usize;
        *number = *self.numbers[old].get_or_insert_with(|| {
            self.new.push(self.old[old].clone());
            self.new.len() as u32 - 1
        });
    }
}

pub fn renumber(kernel: &mut Kernel) {
    let mut registers = Compacted::new(&mut kernel.registers);
    let mut faults = Compacted::new(&mut kernel.faults);
    let mut locals = Compacted::new(&mut kernel.locals);
    let mut keep = |Reg(number): &mut Reg| registers.keep(number);

    kernel
        .params
        .iter_mut()
        .for_each(|param| keep(&mut param.register));
    if let Some(nest) = &mut kernel.nest {
        for counter in &mut nest.loops {
            keep(&mut counter.register);
            keep_operand(&mut counter.trips, &mut keep);
        }
        keep_clauses(&mut nest.parallel, &mut keep);
    }
    for function in &mut kernel.functions {
        function
            .params
            .iter_mut()
            .chain(&mut function.results)
            .for_each(&mut keep);
    }
    kernel
        .results
        .iter_mut()
        .for_each(|output| keep(&mut output.register));
    for block in roots(kernel) {
        each_stmt(block, &mut |stmt| {
            stmt.operands_mut()
                .into_iter()
                .for_each(|operand| keep_operand(operand, &mut keep));
            stmt.targets_mut().iter_mut().for_each(&mut keep);
            match stmt {
                Stmt::Check {
                    fault: FaultId(number),
                    ..
                } => faults.keep(number),
                Stmt::Allocate {
                    local: LocalId(number),
                    ..
                }
                | Stmt::Assign {
                    value: Value::Address(Space::Local(LocalId(number))),
                    ..
                } => {
                    locals.keep(number);
                }
                Stmt::For {
                    parallel: Some(parallel),
                    ..
                } => keep_clauses(parallel, &mut keep),
                _ => {}
            }
        });
    }
    (kernel.registers, kernel.faults, kernel.locals) = (registers.new, faults.new, locals.new);
}

fn keep_operand(operand: &mut Operand, keep: &mut impl FnMut(&mut Reg)) {
    if let Operand::Reg(register) = operand {
        keep(register);
    }
}

fn keep_clauses(parallel: &mut Parallel, keep: &mut impl FnMut(&mut Reg)) {
    parallel.items.iter_mut().for_each(&mut *keep);
    for reduction in &mut parallel.reductions {
        reduction
            .accumulators
            .iter_mut()
            .chain(&mut reduction.incoming)
            .for_each(&mut *keep);
        reduction
            .identity
            .iter_mut()
            .for_each(|operand| keep_operand(operand, keep));
    }
}
