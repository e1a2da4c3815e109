//! Reports reading a variable whose value a `private` clause has discarded.

use super::queries::container;
use crate::directive::{PrivateItem, place_path, place_text};
use crate::errors::Errors;
use crate::lower::Extent;
use crate::scope::{Binding, Scope};
use std::rc::Rc;
use syn::Expr;

/// The places that were private to an earlier construct, and have not been assigned since.
#[derive(Clone, Default)]
pub(super) struct Discarded(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    variable: Rc<Binding>,
    fields: Vec<String>,
    clause: PrivateItem,
}

impl Discarded {
    pub(super) fn add(&mut self, clauses: &[PrivateItem], scope: &Scope) {
        for clause in clauses {
            if let Some((variable, fields)) = resolve(&clause.place, scope) {
                let clause = clause.clone();
                self.merge(Self(vec![Entry {
                    variable,
                    fields,
                    clause,
                }]));
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for entry in other.0 {
            if !self
                .0
                .iter()
                .any(|it| it.lies_in(&entry.variable, &entry.fields))
            {
                self.0.push(entry);
            }
        }
    }

    /// Notes an assignment to `target`, or to an element of it.
    pub(super) fn assign(&mut self, target: &Expr, scope: &Scope) {
        if let Expr::Tuple(targets) = target {
            targets
                .elems
                .iter()
                .for_each(|target| self.assign(target, scope));
        } else if let Some((variable, fields)) = resolve(container(target), scope) {
            self.0.retain(|entry| !entry.overlaps(&variable, &fields));
        }
    }

    /// Checks one host expression, and says whether that has covered all of it.
    pub(super) fn visit(&mut self, expr: &Expr, scope: &Scope, errors: &mut Errors) -> bool {
        if self.is_empty() {
            return false;
        }
        match expr {
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "len" | "is_empty" => return place_path(&call.receiver).is_some(),
                "fill" | "fill_with" | "clear" | "copy_from_slice" | "clone_from_slice"
                | "assign" => {
                    self.assign(&call.receiver, scope);
                }
                _ => {}
            },
            Expr::Reference(it) if it.mutability.is_some() => self.assign(&it.expr, scope),
            _ if place_path(expr).is_some() => {
                self.read(expr, scope, errors);
                return true;
            }
            _ => {}
        }
        false
    }

    pub(super) fn read(&mut self, place: &Expr, scope: &Scope, errors: &mut Errors) {
        let Some((variable, fields)) = resolve(place, scope) else {
            return;
        };
        // Naming a whole struct, to call a method say, need not read its private field.
        let covers = |entry: &mut Entry| {
            entry.overlaps(&variable, &fields) && entry.fields.len() <= fields.len()
        };
        for Entry { clause, .. } in self.0.extract_if(.., covers) {
            let name = place_text(&clause.place);
            let keyword = if clause.first {
                "firstprivate"
            } else {
                "private"
            };
            let line = Extent::of(&clause.place).first.start().line;
            let problem = format!(
                "`{name}` is read after `{keyword}({name})` has discarded its value\n\
                 the construct at line {line} worked on copies of it"
            );
            let help = format!(
                "assign `{name}` again first; to get a value out of a loop, use a `reduction` or an array"
            );
            errors.report(place, problem, help);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Entry {
    fn lies_in(&self, variable: &Rc<Binding>, fields: &[String]) -> bool {
        Rc::ptr_eq(&self.variable, variable) && self.fields.starts_with(fields)
    }

    fn overlaps(&self, variable: &Rc<Binding>, fields: &[String]) -> bool {
        self.lies_in(variable, fields)
            || Rc::ptr_eq(&self.variable, variable) && fields.starts_with(&self.fields)
    }
}

fn resolve(place: &Expr, scope: &Scope) -> Option<(Rc<Binding>, Vec<String>)> {
    let (root, fields) = place_path(place)?;
    Some((scope.get(root.get_ident()?)?.clone(), fields))
}
