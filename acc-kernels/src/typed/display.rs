//! A kernel as text, for tests and for debugging the compiler.

use super::{Block, Constant, Counter, Kernel, Operand, Parallel, Reg, Scalar, Stmt, Value};
use std::fmt::{self, Display, Formatter};

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let unused = 128 - self.ty.bits();
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            Scalar::F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            Scalar::F64 => write!(f, "{:?}", f64::from_bits(self.bits as u64)),
            ty if ty.is_signed() => write!(f, "{}", (self.bits << unused) as i128 >> unused),
            _ => write!(f, "{}", self.bits),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut text = Text {
            kernel: self,
            out,
            depth: 0,
        };
        text.line(format_args!("kernel {}", self.name))?;
        for (id, buffer) in self.buffers.iter().enumerate() {
            text.line(format_args!("buffer {id} = {}", buffer.name))?;
        }
        for param in &self.params {
            let register = text.declaration(param.register);
            text.line(format_args!("param {register} = {:?}", param.source))?;
        }
        for function in &self.functions {
            let params = text.registers(&function.params);
            let results = text.registers(&function.results);
            text.block(
                &format!("fn {}({params}) -> ({results})", function.name),
                &function.body,
            )?;
        }
        text.block("prologue", &self.prologue)?;
        match &self.nest {
            Some(nest) => text.each(&nest.loops, Some(&nest.parallel), &self.body)?,
            None => text.block("once", &self.body)?,
        }
        for output in &self.results {
            let register = text.register(output.register);
            let (input, offset) = (output.input.0, output.spot.offset);
            text.line(format_args!("input {input} at {offset} = {register}"))?;
        }
        Ok(())
    }
}

struct Text<'a, 'f> {
    kernel: &'a Kernel,
    out: &'a mut Formatter<'f>,
    depth: usize,
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Text<'_, '_> {
    fn line(&mut self, text: impl Display) -> fmt::Result {
        writeln!(self.out, "{:indent$}{text}", "", indent = 2 * self.depth)
    }

    fn register(&self, register: Reg) -> String {
        let name = self.kernel.registers[register.index()].name.as_deref();
        format!("{}%{}", name.unwrap_or(""), register.0)
    }

    fn declaration(&self, register: Reg) -> String {
        let ty = self.kernel.registers[register.index()].ty;
        format!("{}: {ty:?}", self.register(register))
    }

    fn registers(&self, registers: &[Reg]) -> String {
        commas(registers.iter().map(|&register| self.register(register)))
    }

    fn operands(&self, operands: &[Operand]) -> String {
        commas(operands.iter().map(|operand| match *operand {
            Operand::Reg(register) => self.register(register),
            Operand::Constant(constant) => constant.to_string(),
        }))
    }

    fn value(&self, value: &Value) -> String {
        let operands = self.operands(&value.operands());
        let operation = match value {
            Value::Copy(_) => return operands,
            Value::Address(space) => return format!("&{space:?}"),
            Value::Unary(op, _) => format!("{op:?}"),
            Value::Binary(op, ..) => format!("{op:?}"),
            Value::Overflows(op, ..) => format!("{op:?}Overflows"),
            Value::Math(function, _) => format!("{function:?}"),
            Value::Cast(_) => "Cast".into(),
            Value::Bitcast(_) => "Bitcast".into(),
            Value::Select { .. } => "Select".into(),
            Value::Offset { stride, .. } => format!("Offset{stride}"),
            Value::Load(_) => "Load".into(),
        };
        format!("{operation}({operands})")
    }

    fn block(&mut self, heading: &str, block: &Block) -> fmt::Result {
        self.line(format_args!("{heading}:"))?;
        self.depth += 1;
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.depth -= 1;
        Ok(())
    }

    fn each(
        &mut self,
        loops: &[Counter],
        parallel: Option<&Parallel>,
        body: &Block,
    ) -> fmt::Result {
        let counters = commas(loops.iter().map(|counter| {
            format!(
                "{} < {}",
                self.register(counter.register),
                self.operands(&[counter.trips])
            )
        }));
        let mode = parallel.map_or(String::new(), |parallel| format!(" {:?}", parallel.mode));
        self.block(&format!("for{mode} {counters}"), body)?;
        for reduction in parallel.iter().flat_map(|parallel| &parallel.reductions) {
            let heading = format!(
                "combine ({}) into ({}) from ({})",
                self.registers(&reduction.incoming),
                self.registers(&reduction.accumulators),
                self.operands(&reduction.identity)
            );
            self.block(&heading, &reduction.combine)?;
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> fmt::Result {
        let line = match stmt {
            Stmt::Line(location) => format!("// line {}", location.position.line),
            Stmt::Assign { to, value } => {
                format!("{} = {}", self.declaration(*to), self.value(value))
            }
            Stmt::Store { address, value } => {
                format!("store {}", self.operands(&[*address, *value]))
            }
            Stmt::Allocate { local, bytes } => {
                format!("allocate {local:?}, {}", self.operands(&[*bytes]))
            }
            Stmt::Check {
                holds,
                fault,
                values,
            } => {
                let mut values = values.chunks(1);
                let value = || format!("{{{}}}", self.operands(values.next().unwrap_or_default()));
                let message = self.kernel.faults[fault.index()].outline(value);
                format!("check {} else {message:?}", self.operands(&[*holds]))
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.block(&format!("if {}", self.operands(&[*condition])), then)?;
                return if otherwise.is_empty() {
                    Ok(())
                } else {
                    self.block("else", otherwise)
                };
            }
            Stmt::Block { id, body } => return self.block(&format!("block {}", id.0), body),
            Stmt::Leave(id) => format!("leave {}", id.0),
            Stmt::Loop(body) => return self.block("loop", body),
            Stmt::For {
                counter,
                body,
                parallel,
            } => {
                return self.each(&[*counter], parallel.as_ref(), body);
            }
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                reduces,
            } => format!(
                "({}) = {} {op:?} {}",
                self.registers(old.as_slice()),
                if *reduces { "reduce" } else { "atomic" },
                self.operands(&[*address, *operand])
            ),
            Stmt::Exclusive {
                address,
                bytes,
                body,
                ..
            } => {
                let address = self.operands(&[*address]);
                return self.block(&format!("exclusive {address}, {bytes}"), body);
            }
            Stmt::Call {
                function,
                args,
                results,
            } => format!(
                "({}) = {}({})",
                self.registers(results),
                self.kernel.functions[function.index()].name,
                self.operands(args)
            ),
            Stmt::Intrinsic { op, args, results } => {
                let results = commas(results.iter().map(|&it| self.declaration(it)));
                format!("({results}) = {op:?}({})", self.operands(args))
            }
        };
        self.line(line)
    }
}
