//! What the names in the code under evaluation refer to.

use super::cells::CellKey;
use super::control::Exit;
use super::value::{Place, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, Expr, ExprKind, Label, VarId};
use crate::typed::{Answer, RoutineId};
use std::collections::HashMap;

/// The names of the region, or of one call of a routine or closure.
#[derive(Default)]
pub struct Scope {
    pub routine: Option<RoutineId>,
    pub vars: HashMap<VarId, Place>,
    /// Captures, private copies and accumulators. The later ones hide the earlier.
    pub overrides: Vec<(ir::Place, Place)>,
    pub breaks: HashMap<Label, Exit>,
    pub continues: HashMap<Label, Exit>,
    pub returns: Option<Exit>,
}

/// The variable and fields that `expr` names, if it is no more than that.
pub fn path_of(expr: &Expr) -> Option<ir::Place> {
    match &expr.kind {
        ExprKind::Var(var) => Some(ir::Place {
            var: *var,
            fields: Vec::new(),
        }),
        ExprKind::Deref(inner) => path_of(inner),
        ExprKind::Field { base, name } => {
            let mut path = path_of(base)?;
            path.fields.push(name.clone());
            Some(path)
        }
        _ => None,
    }
}

/// Whether `path` is `prefix` or lies inside it.
pub fn starts_with(path: &ir::Place, prefix: &ir::Place) -> bool {
    path.var == prefix.var && path.fields.starts_with(&prefix.fields)
}

/// Whether `expr` names a place, and so needs no temporary.
pub fn is_place(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(
        expr.kind,
        Var(_) | Global { .. } | Field { .. } | Index { .. } | Deref(_)
    )
}

impl<'p> Evaluator<'p> {
    pub fn in_scope<T>(&self, scope: Scope, evaluate: impl FnOnce() -> T) -> T {
        let outer = self.scope.replace(scope);
        let outcome = evaluate();
        self.scope.replace(outer);
        outcome
    }

    /// Runs `evaluate`, and forgets the overrides that it adds.
    pub fn with_overrides<T>(&self, evaluate: impl FnOnce() -> T) -> T {
        let before = self.scope.borrow().overrides.len();
        let outcome = evaluate();
        self.scope.borrow_mut().overrides.truncate(before);
        outcome
    }

    pub fn override_path(&self, path: &ir::Place, place: Place) {
        self.scope
            .borrow_mut()
            .overrides
            .push((path.clone(), place));
    }

    pub fn var(&self, var: VarId) -> Eval<&'p ir::Var> {
        let declared = self.source().0.vars.get(var.index());
        declared.map_or_else(|| self.unexpected(), Ok)
    }

    pub fn var_key(&self, var: VarId) -> CellKey {
        CellKey::Var(self.scope.borrow().routine, var)
    }

    pub fn bind_place(&self, var: VarId, place: Place) {
        self.scope.borrow_mut().vars.insert(var, place);
    }

    /// A new cell for the variable `var`.
    pub fn declare_var(&self, var: VarId, value: Val) -> Eval<Place> {
        let declared = self.var(var)?;
        self.declare(
            self.var_key(var),
            Some(&declared.name),
            declared.mutable,
            value,
        )
    }

    pub fn bind_var(&self, var: VarId, value: Val) -> Eval<()> {
        self.bind_place(var, self.declare_var(var, value)?);
        Ok(())
    }

    pub fn bind_unset(&self, var: VarId) -> Eval<()> {
        let cell = self.unset_cell(Some(self.var_key(var)), Some(&self.var(var)?.name));
        self.bind_place(var, Place::Cell(cell, Vec::new()));
        Ok(())
    }

    /// The place as the user wrote it.
    pub fn path_name(&self, path: &ir::Place) -> String {
        let root = self.var(path.var).map_or("", |var| &var.name);
        let fields = path.fields.iter().map(String::as_str);
        [root]
            .into_iter()
            .chain(fields)
            .collect::<Vec<_>>()
            .join(".")
    }

    /// The place that holds `path`, and how many of its fields that has taken.
    fn nearest(&self, path: &ir::Place) -> Eval<(Place, usize)> {
        let scope = self.scope.borrow();
        for (known, place) in scope.overrides.iter().rev() {
            if starts_with(path, known) {
                return Ok((place.clone(), known.fields.len()));
            }
            if starts_with(known, path) {
                let (whole, part) = (self.path_name(path), self.path_name(known));
                return self.refuse(format!(
                    "`{whole}` is used whole, but `{part}` is set apart"
                ));
            }
        }
        match scope.vars.get(&path.var) {
            Some(place) => Ok((place.clone(), 0)),
            None => self.refuse(format!("`{}` is not captured", self.path_name(path))),
        }
    }

    /// The place that a clause names.
    pub fn resolve(&self, path: &ir::Place) -> Eval<Place> {
        self.resolve_as(path, false)
    }

    fn resolve_as(&self, path: &ir::Place, mutable: bool) -> Eval<Place> {
        let (place, taken) = self.nearest(path)?;
        path.fields[taken..].iter().try_fold(place, |place, name| {
            self.field_beyond(&place, name, mutable)
        })
    }

    /// Evaluates a place expression. Any other gets a temporary, which may be `mutable`.
    pub fn place(&self, expr: &'p Expr, mutable: bool) -> Eval<Place> {
        self.at(expr.site, || match &expr.kind {
            ExprKind::Var(_) | ExprKind::Field { .. }
                if let Some(path) = path_of(expr).filter(|_| !self.has_user_deref(expr)) =>
            {
                self.resolve_as(&path, mutable)
            }
            ExprKind::Field { base, name } => {
                self.field_beyond(&self.place(base, mutable)?, name, mutable)
            }
            ExprKind::Deref(inner) => {
                self.explicit_deref(expr.site, mutable, &|mutable| self.place(inner, mutable))
            }
            ExprKind::Index {
                base,
                index,
                callee: Some(callee),
                ..
            } if let answer @ (Answer::Indexers { .. } | Answer::Unresolved) =
                self.answer(callee.routine)? =>
            {
                match answer {
                    Answer::Indexers { owner, routines } => {
                        let is_hidden = self.hides_write(mutable, callee.writes);
                        self.indexed_by((*owner, routines), (base, index), mutable, is_hidden)
                    }
                    _ => self
                        .refuse("this `Index` is no routine: put `#[acc::routine]` on its `impl`"),
                }
            }
            ExprKind::Index {
                base,
                index,
                hoistable,
                callee,
            } => {
                let is_hidden = self.hides_write(mutable, callee.is_some_and(|it| it.writes));
                let array = self.container(base, mutable, is_hidden, None)?;
                self.index_expr(&array, (base, index), *hoistable)
            }
            ExprKind::Global { global, name } => {
                let answer = self.answer(*global)?;
                let globals = self.globals.borrow();
                let is_named = |input| matches!(answer, Answer::Global(named) if *named == input);
                match globals.iter().find(|(input, _)| is_named(*input)) {
                    Some((_, place)) => Ok(place.clone()),
                    None => self.refuse(format!("`{name}` is not an `acc::Global`")),
                }
            }
            _ => {
                let value = self.eval(expr)?;
                let mutable = mutable && !matches!(value, Val::Ref(_) | Val::Iter(_));
                self.declare(self.temporary_key(), None, mutable, value)
            }
        })
    }
}
