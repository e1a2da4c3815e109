//! Blocks, branches, early exits and loops that run in order.

use super::layout::MOST_LEAVES;
use super::number::Num;
use super::value::{Place, Val};
use super::{Eval, Evaluator, Stop, variants, with};
use crate::ir::{self, Expr, ExprKind, Label, Slot, walk};
use crate::typed::{Answer, BinaryOp, Block, BlockId, Counter, Operand, Scalar, Stmt, Value};
use std::cell::Cell;
use std::rc::Rc;

/// The end of a construct that may be left early.
#[derive(Clone)]
pub struct Exit {
    id: BlockId,
    value: Place,
    parallel_depth: u32,
    is_taken: Rc<Cell<bool>>,
}

impl<'p> Evaluator<'p> {
    fn push_if(&self, condition: Num, then: Block, otherwise: Block) {
        self.push(Stmt::If {
            condition: condition.operand,
            then,
            otherwise,
        });
    }

    /// `if condition { then }`.
    pub fn when<T>(&self, condition: Num, then: impl FnOnce() -> Eval<T>) -> Eval<()> {
        match condition.known() {
            Some(0) => {}
            Some(_) => drop(then()?),
            None => self.push_if(condition, self.block(then)?.0, Vec::new()),
        }
        Ok(())
    }

    /// `if condition { then } else { otherwise }`.
    pub fn branch(
        &self,
        condition: Num,
        then: impl FnOnce() -> Eval<Val>,
        otherwise: impl FnOnce() -> Eval<Val>,
    ) -> Eval<Val> {
        match condition.known() {
            Some(0) => return otherwise(),
            Some(_) => return then(),
            None => {}
        }
        let joined = self.join_cell();
        let (mut first, first_value) = self.block(then)?;
        let (mut second, second_value) = self.block(otherwise)?;
        let (Some(first_value), Some(second_value)) = (&first_value, &second_value) else {
            self.push_if(condition, first, second);
            return first_value.or(second_value).ok_or(Stop::Diverged);
        };
        first.extend(self.block(|| self.write(&joined, first_value))?.0);
        second.extend(self.block(|| self.write(&joined, second_value))?.0);
        self.push_if(condition, first, second);
        self.read(&joined)
    }

    /// One of two values that are already computed.
    pub fn choose(&self, condition: Num, then: Val, otherwise: Val) -> Eval<Val> {
        if !(then.is_plain() && then.has_shape_of(&otherwise)) {
            return self.branch(condition, || Ok(then), || Ok(otherwise));
        }
        let mut others = otherwise.leaves().into_iter();
        Ok(then.map_leaves(|leaf| self.select(condition, leaf, others.next().unwrap_or(leaf))))
    }

    /// `left && right`.
    pub fn and_then(&self, left: Num, right: impl FnOnce() -> Eval<Num>) -> Eval<Num> {
        self.short_circuit(left, false, right)
    }

    /// `left || right`.
    pub fn or_else(&self, left: Num, right: impl FnOnce() -> Eval<Num>) -> Eval<Num> {
        self.short_circuit(left, true, right)
    }

    fn short_circuit(
        &self,
        left: Num,
        decisive: bool,
        right: impl FnOnce() -> Eval<Num>,
    ) -> Eval<Num> {
        if left.known().is_some() {
            return if left == decisive.into() {
                Ok(left)
            } else {
                right()
            };
        }
        let first_temporary = self.kernel.borrow().registers.len();
        let (mut block, right) = self.block(right)?;
        if let Some(right) = right
            && block.iter().all(|stmt| is_harmless(stmt, first_temporary))
        {
            self.splice(block);
            return Ok(if decisive {
                self.or(left, right)
            } else {
                self.and(left, right)
            });
        }
        let outcome = self.fresh(Scalar::Bool, None);
        let conclude = |value| {
            let set = || {
                self.set(outcome, value);
                Ok(())
            };
            self.block(set).map(|built| built.0)
        };
        if let Some(right) = right {
            block.extend(conclude(right)?);
        }
        match decisive {
            true => self.push_if(left, conclude(true.into())?, block),
            false => self.push_if(left, block, conclude(false.into())?),
        }
        let is_decided = right.is_none_or(|right| right == decisive.into());
        Ok(if is_decided { decisive.into() } else { outcome })
    }

    /// Runs `body`, which may [`Self::leave`] with a value.
    pub fn escapable(&self, body: impl FnOnce(&Exit) -> Eval<Val>) -> Eval<Val> {
        let exit = Exit {
            id: self.block_id(),
            value: self.join_cell(),
            parallel_depth: self.parallel_depth.get(),
            is_taken: Rc::default(),
        };
        let (block, value) = self.block(|| {
            let value = body(&exit)?;
            if exit.is_taken.get() {
                self.write(&exit.value, &value)?;
            }
            Ok(value)
        })?;
        if !exit.is_taken.get() {
            self.splice(block);
            return value.ok_or(Stop::Diverged);
        }
        self.push(Stmt::Block {
            id: exit.id,
            body: block,
        });
        self.read(&exit.value)
    }

    /// Runs `body`, which may be left early, for its effects.
    pub fn until_left(&self, body: impl FnOnce(&Exit) -> Eval<()>) -> Eval<()> {
        self.escapable(|exit| body(exit).map(|()| Val::UNIT))
            .map(drop)
    }

    pub fn leave(&self, exit: &Exit, value: &Val) -> Eval<Val> {
        if exit.parallel_depth < self.parallel_depth.get() {
            return self.refuse("this leaves a parallel loop");
        }
        self.write(&exit.value, value)?;
        exit.is_taken.set(true);
        self.push(Stmt::Leave(exit.id));
        Err(Stop::Diverged)
    }

    /// Leaves with `()` if `condition`.
    pub fn leave_if(&self, condition: Num, exit: &Exit) -> Eval<()> {
        self.when(condition, || self.leave(exit, &Val::UNIT))
    }

    /// Leaves for an exit that the user named.
    pub fn jump(&self, exit: Option<Exit>, value: &Val) -> Eval<Val> {
        match exit {
            Some(exit) => self.leave(&exit, value),
            None => self.refuse("this leaves a parallel loop or the region"),
        }
    }

    pub fn return_value(&self, value: &Val) -> Eval<Val> {
        let exit = self.scope.borrow().returns.clone();
        self.jump(exit, value)
    }

    /// Builds the body of a loop.
    pub fn loop_body<T>(&self, body: impl FnOnce() -> Eval<T>) -> Eval<Block> {
        Ok(with(&self.loop_depth, self.loop_depth.get() + 1, || {
            self.block(body)
        })?
        .0)
    }

    /// Repeats `body` until it leaves an exit outside.
    pub fn forever<T, Never>(&self, body: impl FnOnce() -> Eval<T>) -> Eval<Never> {
        self.push(Stmt::Loop(self.loop_body(body)?));
        Err(Stop::Diverged)
    }

    /// `while condition { body }`.
    pub fn repeat_while(
        &self,
        condition: impl FnOnce() -> Eval<Num>,
        body: impl FnOnce() -> Eval<()>,
    ) -> Eval<()> {
        self.until_left(|done| {
            self.forever(|| {
                self.leave_if(self.not(condition()?), done)?;
                body()
            })
        })
    }

    /// A counter for `trips` iterations, and its value.
    pub fn counter(&self, trips: Num) -> (Counter, Num) {
        let register = self.new_register(Scalar::U64, None);
        let value = Num {
            operand: Operand::Reg(register),
            ty: Scalar::U64,
        };
        (
            Counter {
                register,
                trips: trips.operand,
            },
            value,
        )
    }

    /// `for t in 0..trips { body(t) }`.
    pub fn repeat(&self, trips: Num, mut body: impl FnMut(Num) -> Eval<()>) -> Eval<()> {
        if let Some(trips) = trips
            .known()
            .filter(|&it| it <= MOST_LEAVES as u128 && self.unrolls.get())
        {
            return (0..trips as usize).try_for_each(|done| body(Num::size(done)));
        }
        let (counter, value) = self.counter(trips);
        let body = self.loop_body(|| body(value))?;
        self.push(Stmt::For {
            counter,
            body,
            parallel: None,
        });
        Ok(())
    }

    pub fn block_expr(
        &self,
        label: Option<Label>,
        stmts: &'p [ir::Stmt],
        tail: Option<&'p Expr>,
    ) -> Eval<Val> {
        let run = || {
            self.statements(stmts)?;
            self.eval_optional(tail)
        };
        let Some(label) = label else { return run() };
        self.escapable(|exit| {
            self.scope.borrow_mut().breaks.insert(label, exit.clone());
            run()
        })
    }

    pub fn statements(&self, stmts: &'p [ir::Stmt]) -> Eval<()> {
        stmts.iter().try_for_each(|stmt| match stmt {
            ir::Stmt::Expr(expr) => self.eval(expr).map(drop),
            ir::Stmt::Let {
                pat, value: None, ..
            } => {
                let mut vars = Vec::new();
                walk::bindings(pat, &mut |var| vars.push(var));
                vars.into_iter().try_for_each(|var| self.bind_unset(var))
            }
            ir::Stmt::Let {
                pat,
                value: Some(value),
                otherwise,
            } => self.at(value.site, || self.let_stmt(pat, value, otherwise.as_ref())),
        })
    }

    pub fn if_expr(
        &self,
        condition: &'p Expr,
        then: &'p Expr,
        otherwise: Option<&'p Expr>,
    ) -> Eval<Val> {
        match otherwise {
            Some(otherwise) => {
                let condition = self.eval_scalar(condition)?;
                self.branch(condition, || self.eval(then), || self.eval(otherwise))
            }
            None => self
                .guarded(condition, &|| self.eval(then).map(drop))
                .map(|()| Val::UNIT),
        }
    }

    /// Nests one branch for each side of an `&&`, which shows later stages what holds in `then`.
    fn guarded(&self, condition: &'p Expr, then: &dyn Fn() -> Eval<()>) -> Eval<()> {
        match &condition.kind {
            ExprKind::Binary {
                op: ir::BinaryOp::And,
                left,
                right,
                ..
            } => self.at(condition.site, || {
                self.guarded(left, &|| self.guarded(right, then))
            }),
            _ => self.when(self.eval_scalar(condition)?, then),
        }
    }

    pub fn loop_expr(&self, label: Label, body: &'p Expr) -> Eval<Val> {
        self.escapable(|exit| {
            self.scope.borrow_mut().breaks.insert(label, exit.clone());
            self.forever(|| self.iteration(label, body))
        })
    }

    /// Runs the body of the loop `label` once.
    pub fn iteration(&self, label: Label, body: &'p Expr) -> Eval<()> {
        self.until_left(|next| {
            self.scope
                .borrow_mut()
                .continues
                .insert(label, next.clone());
            self.eval(body).map(drop)
        })
    }

    /// `value?`, where the routine in `conversion`, if any, is the error's `From`.
    pub fn try_expr(&self, value: Val, conversion: Slot) -> Eval<Val> {
        if variants::sides(&value).is_some() {
            return self.match_result(&value, Ok, |error| {
                self.return_value(&variants::err(match *self.answer(conversion)? {
                    Answer::Library => error,
                    Answer::Routine(from) => self.call_routine(from, vec![error])?,
                    _ => self.refuse(
                        "this `?` converts the error: put `#[acc::routine]` on that `impl From`, \
                         or use `map_err`",
                    )?,
                }))
            });
        }
        let Val::Optional { present, payload } = value else {
            return self.unexpected();
        };
        self.when(self.not(present), || self.return_value(&Val::none()))?;
        payload.map(|payload| *payload).ok_or(Stop::Diverged)
    }
}

/// Whether `stmt` is cheap and may run although the program would skip it.
fn is_harmless(stmt: &Stmt, first_temporary: usize) -> bool {
    match stmt {
        Stmt::Line(_) => true,
        Stmt::Assign { to, value } if to.index() >= first_temporary => match value {
            Value::Load(_) | Value::Math(..) => false,
            Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                matches!(divisor, Operand::Constant(constant) if (1..128).contains(&constant.bits))
            }
            _ => true,
        },
        _ => false,
    }
}
