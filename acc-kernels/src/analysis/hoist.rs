//! Picks the bounds checks that the CPU skips when a launch proves all of them.
//!
//! One unprovable check would keep the others too, so those that depend on data are left out.

use super::{uses, walk};
use crate::ir::{Body, Expr, ExprKind, Origin, Stmt, Var, VarId};
use std::collections::HashSet;

/// Sets `hoistable` on each index into a capture that is made of counters and launch values.
pub fn mark(body: &mut Body) {
    let mut marker = Marker {
        vars: &body.vars,
        predictable: HashSet::new(),
    };
    marker.visit(&mut body.code);
}

struct Marker<'a> {
    vars: &'a [Var],
    /// The locals that no array's contents reach.
    predictable: HashSet<VarId>,
}

impl Marker<'_> {
    fn visit(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Block { stmts, tail, .. } => {
                for stmt in stmts {
                    match stmt {
                        Stmt::Expr(expr) => self.visit(expr),
                        Stmt::Let {
                            pat,
                            value,
                            otherwise,
                        } => {
                            value
                                .iter_mut()
                                .chain(otherwise)
                                .for_each(|it| self.visit(it));
                            if value.as_ref().is_some_and(|it| self.is_predictable(it)) {
                                walk::bindings(pat, &mut |var| self.learn(var));
                            }
                        }
                    }
                }
                return tail.iter_mut().for_each(|tail| self.visit(tail));
            }
            ExprKind::For(each) => {
                let mut first = true;
                let counts = self.is_predictable(&each.iterator);
                let enumerates = matches!(&each.iterator.kind,
                    ExprKind::Method { name, .. } if name == "enumerate");
                walk::bindings(&each.pat, &mut |var| {
                    if counts || (enumerates && std::mem::take(&mut first)) {
                        self.learn(var);
                    }
                });
            }
            ExprKind::Index {
                base,
                index,
                hoistable,
                ..
            } => {
                let captured = uses::root(base).is_some_and(|(place, _)| self.is_outer(place.var));
                *hoistable = captured && self.is_predictable(index);
            }
            _ => {}
        }
        walk::children_mut(expr, &mut |child| self.visit(child));
    }

    fn learn(&mut self, var: VarId) {
        if !self.vars[var.index()].mutable {
            self.predictable.insert(var);
        }
    }

    fn is_outer(&self, var: VarId) -> bool {
        self.vars[var.index()].origin != Origin::Local
    }

    fn is_predictable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => self.is_outer(*var) || self.predictable.contains(var),
            ExprKind::Method { name, .. } if uses::is_shape_method(name) => true,
            ExprKind::Method { name, .. } if name.contains("iter") => false,
            ExprKind::Index { .. }
            | ExprKind::Borrow { .. }
            | ExprKind::Atomic(_)
            | ExprKind::Block { .. }
                if std::ptr::eq(walk::sole(expr), expr) =>
            {
                false
            }
            // A closure's body is judged by its arguments.
            ExprKind::Closure { .. } => true,
            _ => {
                let mut all = true;
                walk::children(expr, &mut |child| all = all && self.is_predictable(child));
                all
            }
        }
    }
}
