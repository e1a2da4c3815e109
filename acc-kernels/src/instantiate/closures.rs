//! Closures, which are always inlined where they are called.

use super::number::Num;
use super::scope::Scope;
use super::value::{Home, Place, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, Expr, ExprKind, Pat, VarId, walk};
use crate::typed::RoutineId;
use std::collections::BTreeSet;

/// An index into the evaluator's closures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClosureId(usize);

#[derive(Clone)]
pub struct Closure<'p> {
    /// The routine that holds its code.
    pub routine: Option<RoutineId>,
    pub params: &'p [Pat],
    pub body: &'p Expr,
    /// The later ones hide the earlier.
    pub captures: Vec<Captured>,
}

#[derive(Clone)]
pub struct Captured {
    path: ir::Place,
    pub place: Place,
    /// The closure has its own copy, which it may change.
    is_owned: bool,
}

impl<'p> Evaluator<'p> {
    pub fn closure(&self, by_move: bool, params: &'p [Pat], body: &'p Expr) -> Eval<Val> {
        let mut captures = Vec::new();
        for (path, place) in self.places_of(&free_vars(params, body)) {
            let is_owned = by_move && self.may_change(&place)?;
            if is_owned && !path.fields.is_empty() {
                let name = self.path_name(&path);
                return self.refuse(format!(
                    "a `move` closure takes `{name}`: copy it in a `let`"
                ));
            }
            captures.push(Captured {
                path,
                place,
                is_owned,
            });
        }
        let routine = self.scope.borrow().routine;
        self.with_own_copies(Closure {
            routine,
            params,
            body,
            captures,
        })
    }

    fn places_of(&self, vars: &BTreeSet<VarId>) -> Vec<(ir::Place, Place)> {
        let scope = self.scope.borrow();
        let whole = |&var| {
            Some((
                ir::Place {
                    var,
                    fields: Vec::new(),
                },
                scope.vars.get(&var)?.clone(),
            ))
        };
        let overrides = scope
            .overrides
            .iter()
            .filter(|(path, _)| vars.contains(&path.var));
        vars.iter()
            .filter_map(whole)
            .chain(overrides.cloned())
            .collect()
    }

    fn may_change(&self, place: &Place) -> Eval<bool> {
        Ok(match place {
            Place::Cell(id, _) => {
                let cell = self.cell(*id);
                cell.value.is_some() && cell.assignable
                    || matches!(cell.value, Some(Val::Closure(_)))
            }
            Place::Memory(memory) => memory.home != Home::Frozen,
            Place::View(_) => false,
        })
    }

    pub fn closure_of(&self, id: ClosureId) -> Closure<'p> {
        self.closures.borrow()[id.0].clone()
    }

    pub fn add_closure(&self, closure: Closure<'p>) -> Val {
        let mut closures = self.closures.borrow_mut();
        closures.push(closure);
        Val::Closure(ClosureId(closures.len() - 1))
    }

    fn with_own_copies(&self, mut closure: Closure<'p>) -> Eval<Val> {
        for captured in closure
            .captures
            .iter_mut()
            .filter(|captured| captured.is_owned)
        {
            let value = self.read(&captured.place)?;
            let scope = Scope {
                routine: closure.routine,
                ..Scope::default()
            };
            captured.place = self.in_scope(scope, || {
                self.at(closure.body.site, || {
                    self.declare_var(captured.path.var, value)
                })
            })?;
        }
        Ok(self.add_closure(closure))
    }

    /// The closure as a value: a copy no longer shares what it owns.
    pub fn copy_closure(&self, id: ClosureId) -> Eval<Val> {
        let closure = self.closure_of(id);
        match closure.captures.iter().any(|captured| captured.is_owned) {
            true => self.with_own_copies(closure),
            false => Ok(Val::Closure(id)),
        }
    }

    /// Calls a closure or a routine, or a reference to one.
    pub fn call(&self, callee: &Val, args: Vec<Val>) -> Eval<Val> {
        match callee {
            Val::Function(routine) => self.call_routine(*routine, args),
            Val::Closure(id) => {
                let Closure {
                    routine,
                    params,
                    body,
                    captures,
                } = self.closure_of(*id);
                let overrides = captures
                    .into_iter()
                    .map(|each| (each.path, each.place))
                    .collect();
                self.inline(
                    Scope {
                        routine,
                        overrides,
                        ..Scope::default()
                    },
                    params,
                    body,
                    args,
                )
            }
            Val::Ref(place) => match self.target(place)?.place {
                Place::Cell(id, path) => self.call(&self.inspect(id, &path, Val::clone)?, args),
                _ => self.unexpected(),
            },
            _ => self.unexpected(),
        }
    }

    /// Calls `callee` on one argument.
    pub fn apply(&self, callee: &Val, arg: Val) -> Eval<Val> {
        self.call(callee, vec![arg])
    }

    /// Calls a predicate that takes its argument by reference.
    pub fn accepts(&self, predicate: &Val, arg: &Val) -> Eval<Num> {
        self.scalar(self.apply(predicate, self.lend(arg.clone())?)?)
    }
}

/// The outer variables that a closure names.
fn free_vars(params: &[Pat], body: &Expr) -> BTreeSet<VarId> {
    let mut vars = BTreeSet::new();
    walk::descendants(body, &mut |expr| {
        if let ExprKind::Var(var) = expr.kind {
            vars.insert(var);
        }
    });
    let mut declared = |var| {
        vars.remove(&var);
    };
    params
        .iter()
        .for_each(|pat| walk::bindings(pat, &mut declared));
    walk::declarations(body, &mut declared);
    vars
}
