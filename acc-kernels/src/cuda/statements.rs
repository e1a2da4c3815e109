//! Statements. A lowered kernel has no check and no parallel loop left.

use super::printer::Printer;
use super::spelling::type_name;
use super::{Support, atomics};
use crate::typed::{AtomicOp, Stmt, escapes};

impl Printer<'_> {
    pub(super) fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|it| self.statement(it));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Line(location) => self.text.location = *location,
            Stmt::Allocate { .. } => {}
            Stmt::Check { .. } => unreachable!("checks are lowered to branches"),
            Stmt::Assign { to, value } => self.set(*to, &self.value(*to, value)),
            Stmt::Store { address, value } => {
                let ty = type_name(self.type_of(*value));
                self.line(format!(
                    "*({ty}*){} = {};",
                    self.get(*address),
                    self.get(*value)
                ));
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                let (location, condition) = (self.text.location, self.get(*condition));
                if then.is_empty() {
                    return self
                        .braces(&format!("if (!{condition})"), |it| it.statements(otherwise));
                }
                self.line(format!("if ({condition}) {{"));
                self.statements(then);
                self.text.location = location;
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.statements(otherwise);
                }
                self.line("}");
            }
            Stmt::Block { id, body } => {
                let label = self.fresh();
                self.exits.insert(*id, label);
                self.statements(body);
                self.line(format!("exit{label}:;"));
            }
            Stmt::Leave(id) => self.line(format!("goto exit{};", self.exits[id])),
            Stmt::Loop(body) => {
                self.line("#pragma unroll 1");
                self.braces("for (;;)", |it| it.statements(body));
            }
            Stmt::For { counter, body, .. } => {
                let step = format!("step{}", self.fresh());
                let (ty, trips) = self
                    .get_narrow(counter.trips)
                    .map_or(("u64", self.get(counter.trips)), |it| ("i32", it));
                // The unroller of NVRTC 12 and 13 takes a second exit such as `first + k < first` to
                // end the loop after one trip.
                if escapes(body) {
                    self.line("#pragma unroll 1");
                }
                self.braces(
                    &format!("for ({ty} {step} = 0; {step} < {trips}; {step}++)"),
                    |it| {
                        it.set(counter.register, &step);
                        it.statements(body);
                    },
                );
            }
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                ..
            } => {
                self.support.insert(Support::Atomics);
                let (ty, address, operand) = (
                    self.type_of(*operand),
                    self.get(*address),
                    self.get(*operand),
                );
                match (op, old) {
                    (_, Some(old)) => self.set(*old, &atomics::update(*op, ty, &address, &operand)),
                    (AtomicOp::Write, None) => self.line(format!(
                        "*(volatile {}*){address} = {operand};",
                        type_name(ty)
                    )),
                    (_, None) => self.line(atomics::update(*op, ty, &address, &operand) + ";"),
                }
            }
            Stmt::Exclusive { address, body, .. } => {
                self.support.insert(Support::Atomics);
                self.braces("", |it| {
                    it.line(format!(
                        "u32* lock = acc_lock(a.control, {});",
                        it.get(*address)
                    ));
                    it.statements(body);
                    it.line("acc_unlock(lock);");
                });
            }
            Stmt::Call {
                function,
                args,
                results,
            } => {
                let args = args.iter().map(|&it| self.get(it));
                let all: String = args
                    .chain(results.iter().map(|&it| self.name(it)))
                    .map(|it| format!(", {it}"))
                    .collect();
                self.line(format!(
                    "{}(a, buffers, stack_top{all});",
                    self.function_name(*function)
                ));
            }
            Stmt::Intrinsic { op, args, results } => self.intrinsic(*op, args, results),
        }
    }
}
