//! Calls of routines, and the choice between a routine and the library.

use super::library::{Call, Receiver};
use super::scope::{Scope, is_place};
use super::value::Val;
use super::{Eval, Evaluator};
use crate::ir::{self, Expr, Pat, Slot, library};
use crate::typed::{Answer, Routine, RoutineId};

impl<'p> Evaluator<'p> {
    pub fn routine(&self, id: RoutineId) -> Eval<&'p Routine> {
        self.program
            .routine(id)
            .map_or_else(|| self.unexpected(), Ok)
    }

    pub fn call_routine(&self, id: RoutineId, args: Vec<Val>) -> Eval<Val> {
        match self.is_recursive(id) {
            true => self.call_function(id, args),
            false => self.inline_routine(id, args),
        }
    }

    pub fn inline_routine(&self, id: RoutineId, args: Vec<Val>) -> Eval<Val> {
        let body = &self.routine(id)?.body;
        let scope = Scope {
            routine: Some(id),
            ..Scope::default()
        };
        self.inline(scope, &body.params, &body.code, args)
    }

    /// Evaluates the body of a routine or closure.
    pub fn inline(
        &self,
        scope: Scope,
        params: &'p [Pat],
        body: &'p Expr,
        args: Vec<Val>,
    ) -> Eval<Val> {
        if params.len() != args.len() {
            return self.unexpected();
        }
        self.escapable(|exit| {
            let scope = Scope {
                returns: Some(exit.clone()),
                ..scope
            };
            self.in_scope(scope, || {
                self.at(body.site, || {
                    params
                        .iter()
                        .zip(args)
                        .try_for_each(|(pat, arg)| self.bind(pat, arg))?;
                    self.eval(body)
                })
            })
        })
    }

    fn library_call(&self, callee: &Answer, name: &'p str, result: Option<Slot>) -> Eval<Call<'p>> {
        Ok(Call {
            name,
            result: result.and_then(|slot| self.type_in(slot).ok()),
            is_resolved: !matches!(callee, Answer::Unresolved),
            subject: None,
        })
    }

    pub fn call_expr(
        &self,
        callee: Slot,
        name: &'p str,
        args: &'p [Expr],
        result: Option<Slot>,
    ) -> Eval<Val> {
        let args = self.eval_all(args)?;
        match self.answer(callee)? {
            Answer::Routine(routine) => self.call_routine(*routine, args),
            callee => self.library_function(&self.library_call(callee, name, result)?, args),
        }
    }

    pub fn method_expr(
        &self,
        callee: Slot,
        name: &'p str,
        receiver: &'p Expr,
        args: &'p [Expr],
        result: Option<Slot>,
    ) -> Eval<Val> {
        let callee = self.answer(callee)?;
        let Answer::Routine(routine) = *callee else {
            let subject = self.subject(receiver);
            let call = Call {
                subject,
                ..self.library_call(callee, name, result)?
            };
            let target = self.target(&self.place(receiver, library::changes_receiver(name))?)?;
            let receiver = Receiver {
                place: target.place,
                borrowed: target.borrowed,
                is_temporary: !target.borrowed && !is_place(receiver),
            };
            return self.library_method(&call, &receiver, &|| self.eval_all(args));
        };
        let takes = self.routine(routine)?.body.receiver;
        let place = self.place(receiver, takes == Some(ir::Receiver::Mutable))?;
        let place = self.target(&place)?.place;
        let mut values = vec![match takes {
            Some(ir::Receiver::Shared | ir::Receiver::Mutable) => Val::Ref(place),
            _ => self.read(&place)?,
        }];
        values.extend(self.eval_all(args)?);
        self.call_routine(routine, values)
    }
}
