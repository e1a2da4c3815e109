//! Moves a part's registers, memory, faults and labels into the tables of the joined kernel.

use super::Part;
use crate::typed::{
    Block, Function, Kernel, Nest, Operand, Parallel, ParamSource, Reg, Space, Stmt, Value,
};

/// The code of a part, in the joined kernel's numbers.
pub(super) struct Code {
    pub(super) nest: Option<Nest>,
    pub(super) body: Block,
}

/// How many of each thing the earlier parts have.
struct Shift<'a> {
    registers: u32,
    locals: u32,
    tables: u32,
    faults: u32,
    functions: u32,
    labels: u32,
    buffers: &'a [usize],
    /// One more than the greatest label so far.
    next_label: &'a mut u32,
}

/// Adds all of `part` but its loop to `joined`. Its trip counts are numbered from `first_trips`.
pub(super) fn adopt(
    joined: &mut Kernel,
    part: &Part<'_>,
    first_trips: usize,
    next_label: &mut u32,
) -> Code {
    let Kernel {
        name: _,
        location: _,
        has_own_operator: _,
        registers,
        mut params,
        buffers,
        locals,
        tables,
        faults,
        mut functions,
        mut prologue,
        mut nest,
        mut body,
        mut results,
    } = part.kernel.clone();
    let mut shift = Shift {
        registers: joined.registers.len() as u32,
        locals: joined.locals.len() as u32,
        tables: joined.tables.len() as u32,
        faults: joined.faults.len() as u32,
        functions: joined.functions.len() as u32,
        labels: *next_label,
        buffers: part.buffers,
        next_label,
    };
    for param in &mut params {
        shift.register(&mut param.register);
        if let ParamSource::Trips(level) = &mut param.source {
            *level += first_trips;
        }
    }
    for result in &mut results {
        shift.register(&mut result.register);
    }
    functions.iter_mut().for_each(|it| shift.function(it));
    shift.block(&mut prologue);
    shift.block(&mut body);
    nest.iter_mut().for_each(|it| shift.nest(it));

    for (buffer, &number) in buffers.into_iter().zip(part.buffers) {
        assert!(number <= joined.buffers.len(), "buffers go by first use");
        if number == joined.buffers.len() {
            joined.buffers.push(buffer);
        }
    }
    joined.registers.extend(registers);
    joined.params.extend(params);
    joined.locals.extend(locals);
    joined.tables.extend(tables);
    joined.faults.extend(faults);
    joined.functions.extend(functions);
    joined.prologue.extend(prologue);
    joined.results.extend(results);
    Code { nest, body }
}

impl Shift<'_> {
    fn register(&self, register: &mut Reg) {
        register.0 += self.registers;
    }

    fn operand(&self, operand: &mut Operand) {
        if let Operand::Reg(register) = operand {
            self.register(register);
        }
    }

    fn function(&mut self, function: &mut Function) {
        let interface = function.params.iter_mut().chain(&mut function.results);
        interface.for_each(|it| self.register(it));
        self.block(&mut function.body);
    }

    fn nest(&mut self, nest: &mut Nest) {
        for counter in &mut nest.loops {
            self.register(&mut counter.register);
            self.operand(&mut counter.trips);
        }
        self.reductions(&mut nest.parallel);
    }

    fn reductions(&mut self, parallel: &mut Parallel) {
        for it in &mut parallel.reductions {
            let partials = it.accumulators.iter_mut().chain(&mut it.incoming);
            partials.for_each(|it| self.register(it));
            it.identity.iter_mut().for_each(|it| self.operand(it));
            self.block(&mut it.combine);
        }
    }

    /// `block` holds no parallel loop.
    fn block(&mut self, block: &mut Block) {
        for statement in block {
            for operand in statement.operands_mut() {
                self.operand(operand);
            }
            for target in statement.targets_mut() {
                self.register(target);
            }
            match statement {
                Stmt::Assign {
                    value: Value::Address(space),
                    ..
                } => match space {
                    Space::Buffer(buffer) => buffer.0 = self.buffers[buffer.index()] as u32,
                    Space::Local(local) => local.0 += self.locals,
                    Space::Table(table) => table.0 += self.tables,
                },
                Stmt::Allocate { local, .. } => local.0 += self.locals,
                Stmt::Check { fault, .. } => fault.0 += self.faults,
                Stmt::Call { function, .. } => function.0 += self.functions,
                Stmt::Block { id, .. } | Stmt::Leave(id) => {
                    id.0 += self.labels;
                    *self.next_label = (id.0 + 1).max(*self.next_label);
                }
                _ => {}
            }
            for inner in statement.blocks_mut() {
                self.block(inner);
            }
        }
    }
}
