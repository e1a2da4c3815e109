//! Calls of routines, and the choice between a routine and the library.

use super::library::{Call, Receiver};
use super::scope::{Scope, is_place};
use super::value::{Place, Val};
use super::{Eval, Evaluator};
use crate::ir::library::{self, Owner};
use crate::ir::{self, Expr, Pat, Slot};
use crate::typed::{Answer, Routine, RoutineId};
use std::any::TypeId;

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
        match callee {
            Answer::Library => Ok(Call {
                name,
                result: result.and_then(|slot| self.type_in(slot).ok()),
                subject: None,
            }),
            Answer::Refusal(reason) => self.refuse(*reason),
            _ => {
                let advice = library::advice(name).map_or(String::new(), |it| format!("{it}; or "));
                self.refuse(format!(
                    "this call reaches a `{name}` that is no routine: {advice}put \
                     `#[acc::routine]` on the function, `impl` or trait that has its body"
                ))
            }
        }
    }

    pub fn call_expr(
        &self,
        callee: Slot,
        name: &'p str,
        args: &'p [Expr],
        result: Option<Slot>,
    ) -> Eval<Val> {
        let (callee, args) = (self.answer(callee)?, self.eval_all(args)?);
        let call = match callee {
            Answer::Routine(routine) => return self.call_routine(*routine, args),
            Answer::Function(routine) => return Ok(Val::Function(*routine)),
            _ => self.library_call(callee, name, result)?,
        };
        if let ("clone", [Val::Ref(place)]) = (name, &args[..])
            && let Some(clone) = self.user_clone(&self.target(place)?.place)?
        {
            return Ok(clone);
        }
        self.library_function(&call, args)
    }

    pub fn method_expr(
        &self,
        callee: Slot,
        name: &'p str,
        receiver: &'p Expr,
        args: &'p [Expr],
        result: Option<Slot>,
    ) -> Eval<Val> {
        let (callee, owner) = match self.answer(callee)? {
            Answer::Beyond { owner, callee } => (&**callee, Some(*owner)),
            callee => (callee, None),
        };
        let place = |mutable| {
            let place = self.place(receiver, mutable)?;
            owner.map_or(Ok(place.clone()), |owner| {
                let target = self.autoderef(&place, mutable, &|_, id| Ok(id == owner))?;
                self.temporary(Val::Ref(target))
            })
        };
        if *callee == Answer::Pointee {
            return Ok(Val::Ref(self.target(&place(name == "as_mut")?)?.place));
        }
        let Answer::Routine(routine) = *callee else {
            let place = place(library::changes_receiver(name))?;
            let call = Call {
                subject: self.subject(receiver),
                ..self.library_call(callee, name, result)?
            };
            if library::resizes(name)
                && let Some(vector) = self.own_vector(&place)?
            {
                return self.resizing_method(&call, &vector, &self.eval_all(args)?);
            }
            let target = self.target(&place)?;
            let receiver = Receiver {
                place: target.place,
                borrowed: target.borrowed,
                is_temporary: !target.borrowed && !is_place(receiver),
            };
            if name == "clone"
                && let Some(clone) = self.user_clone(&receiver.place)?
            {
                return Ok(clone);
            }
            let receiver = self.as_iterator(name, receiver)?;
            return self.library_method(&call, &receiver, &|| self.eval_all(args));
        };
        let this = match self.routine(routine)?.body.receiver {
            // It is the argument of a `from` or a `sum`.
            None => self.eval(receiver)?,
            Some(ir::Receiver::Value) => self.read(&self.target(&place(false)?)?.place)?,
            Some(takes) => Val::Ref(self.target(&place(takes == ir::Receiver::Mutable)?)?.place),
        };
        self.call_routine(routine, [vec![this], self.eval_all(args)?].concat())
    }

    /// The user's own iterator as one of the library's, if `name` is a method of those.
    fn as_iterator(&self, name: &str, receiver: Receiver) -> Eval<Receiver> {
        let is_of_iterator = library::has(Owner::Iterator, name) && !library::has(Owner::Any, name);
        if !is_of_iterator || self.user_type_in(&receiver.place)?.is_none() {
            return Ok(receiver);
        }
        let iterator = self.iterate(match receiver.borrowed {
            true => Val::Ref(receiver.place),
            false => self.read(&receiver.place)?,
        })?;
        let place = self.temporary(iterator.into())?;
        Ok(Receiver {
            place,
            borrowed: false,
            is_temporary: true,
        })
    }

    /// `base[index]`, where `routines` are the `index` and `index_mut` of the type `owner`.
    pub fn indexed_by(
        &self,
        (owner, routines): (TypeId, &[Answer; 2]),
        (base, index): (&'p Expr, &'p Expr),
        mutable: bool,
        is_hidden: bool,
    ) -> Eval<Place> {
        let (name, routine) = match routines {
            // With no `IndexMut` at all, it is only a guess that the element is changed.
            [_, write] if mutable && *write != Answer::Library => ("index_mut", write),
            [read, _] => ("index", read),
        };
        let id = |answer: &Answer| match *answer {
            Answer::Routine(id) => Some(id),
            _ => None,
        };
        let args = || {
            let whole = self.container(base, mutable, is_hidden, Some(owner))?;
            Ok(vec![Val::Ref(whole), self.eval(index)?])
        };
        let element = match id(routine) {
            _ if is_hidden && name == "index_mut" => {
                self.call_twins(routines.each_ref().map(id), args()?)?
            }
            Some(routine) => self.call_routine(routine, args()?)?,
            None => {
                return (self.library_call(routine, name, None)).and_then(|_| self.unexpected());
            }
        };
        self.deref(self.declare(self.temporary_key(), None, false, element)?)
    }
}
