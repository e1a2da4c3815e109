//! Statements, for one iteration or for several in lockstep.

use super::emitter::{Copies, Emitter, Pending};
use super::sincos;
use super::spelling::{self, type_name, unsigned};
use crate::facts::effects::{children, visit};
use crate::schedule::Jam;
use crate::schedule::survey::writes;
use crate::typed::{Block, Math, Operand, Reduction, Reg, Stmt, Value};

impl<'a> Emitter<'a> {
    /// Writes `copies` iterations of `body`, interleaved as `jam` says. They differ in `counters`,
    /// which `start` sets, and share the accumulators of `reductions`. A copy that has a
    /// `condition` stops after the statements in lockstep unless that holds.
    pub(super) fn jammed(
        &mut self,
        (body, jam, copies): (&Block, &'a Jam, u32),
        counters: &[Reg],
        reductions: &[Reduction],
        condition: impl Fn(u32) -> Option<String>,
        start: impl FnOnce(&mut Self),
    ) {
        self.copied.extend(counters);
        visit(body, &mut |statement| {
            self.copied.extend(writes(statement));
            if let Stmt::Allocate { local, .. } = statement {
                self.copied_locals.insert(*local);
            }
        });
        for accumulator in reductions.iter().flat_map(|it| &it.accumulators) {
            self.copied.remove(accumulator);
        }
        self.declare(&self.copied.clone(), 1..copies);
        self.declare_locals([body], 1..copies);
        start(self);
        let outer = std::mem::replace(&mut self.jam, jam);
        self.statements(&body[..jam.lockstep], 0..copies);
        let location = self.text.location;
        for copy in 0..copies {
            self.text.location = location;
            let rest = |it: &mut Self| it.statements(&body[jam.lockstep..], copy..copy + 1);
            match condition(copy) {
                Some(condition) => self.braces(&format!("if ({condition})"), rest),
                None => rest(self),
            }
        }
        self.jam = outer;
        self.copied.clear();
        self.copied_locals.clear();
    }

    pub(super) fn statements(&mut self, statements: &[Stmt], copies: Copies) {
        let fused = sincos::groups(statements, |it| self.type_of(Operand::Reg(it)));
        let run = if fused.is_empty() { 0 } else { self.fresh() };
        for (position, statement) in statements.iter().enumerate() {
            match (statement, fused.get(&position)) {
                (Stmt::Line(location), _) => self.text.location = *location,
                (Stmt::Assign { to, value }, Some(&first)) => {
                    for copy in copies.clone() {
                        let group = format!("{run}at{first}c{copy}");
                        self.sine_or_cosine(*to, value, &group, first == position, copy);
                    }
                }
                (Stmt::For { counter, .. }, _)
                    if copies.len() == 1 || self.jam.loops.contains(&counter.register) =>
                {
                    self.for_loop(statement, copies.clone());
                }
                _ if self.wide_access(statement, copies.clone()) => {}
                _ => copies.clone().for_each(|it| self.statement(statement, it)),
            }
        }
    }

    fn sine_or_cosine(&mut self, to: Reg, value: &Value, group: &str, is_first: bool, copy: u32) {
        let Value::Math(function, args) = value else {
            return;
        };
        let (sine, cosine) = (format!("sine{group}"), format!("cosine{group}"));
        if is_first {
            let ty = self.type_of(args[0]);
            let args = [self.get(args[0], copy), format!("&{sine}, &{cosine}")];
            self.line(format!("{} {sine}, {cosine};", type_name(ty)));
            self.line(spelling::function("sincos", ty, &[&args[0], &args[1]]) + ";");
        }
        self.set(
            to,
            copy,
            if *function == Math::Sin {
                &sine
            } else {
                &cosine
            },
        );
    }

    fn statement(&mut self, statement: &Stmt, copy: u32) {
        let only = copy..copy + 1;
        match statement {
            Stmt::Line(_) | Stmt::Allocate { .. } | Stmt::Intrinsic { .. } => {}
            Stmt::Assign { to, value } => {
                if let Value::Load(address) = *value {
                    self.order_access(address, Pending::Reads);
                }
                self.set(*to, copy, &self.value(*to, value, copy));
            }
            Stmt::Store { address, value } => self.store(*address, *value, copy),
            Stmt::Check { fault, .. } if self.variant.assumptions.proven[fault.index()] => {}
            Stmt::Check {
                holds,
                fault,
                values,
            } => {
                let bits = |&it| spelling::bitcast(unsigned(self.type_of(it)), &self.get(it, copy));
                let values: Vec<String> = values.iter().map(bits).collect();
                let fails = format!("!{}", self.get(*holds, copy));
                self.fail_if(&fails, fault.index(), &values);
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                let (before, location) = (self.pending, self.text.location);
                self.line(format!("if ({}) {{", self.get(*condition, copy)));
                self.statements(then, only.clone());
                let after_then = std::mem::replace(&mut self.pending, before);
                self.text.location = location;
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.statements(otherwise, only);
                }
                self.line("}");
                self.pending = self.pending.and(after_then);
            }
            Stmt::Block { id, body } => {
                let label = self.fresh();
                self.exits.insert(*id, label);
                let whichever_exit = self.pending.and(self.hazard(body));
                self.statements(body, only);
                self.line(format!("exit{label}:;"));
                self.pending = whichever_exit;
            }
            Stmt::Leave(id) => self.line(format!("goto exit{};", self.exits[id])),
            Stmt::Loop(body) => self.repeated("for (;;)", body, |it| it.statements(body, only)),
            Stmt::For { .. } => self.for_loop(statement, only),
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                ..
            } => {
                self.order_access(*address, Pending::FirstLaneWrites);
                self.on_first_lane(old.as_slice(), copy, |it| {
                    it.atomic(*op, *address, *operand, *old, copy);
                });
            }
            Stmt::Exclusive { address, body, .. } => {
                let assigned = children(statement).into_iter().flatten().flat_map(writes);
                self.order_access(*address, Pending::FirstLaneWrites);
                self.on_first_lane(&assigned.collect::<Vec<_>>(), copy, |it| {
                    it.exclusive(*address, body, copy);
                });
            }
            Stmt::Call {
                function,
                args,
                results,
            } => self.call(*function, args, results, copy),
        }
    }

    /// Writes a loop, in which `body` follows whatever it has done itself.
    pub(super) fn repeated(&mut self, head: &str, body: &Block, inside: impl FnOnce(&mut Self)) {
        let whichever_iteration = self.pending.and(self.hazard(body));
        self.pending = whichever_iteration;
        self.braces(head, inside);
        self.pending = whichever_iteration;
    }
}
