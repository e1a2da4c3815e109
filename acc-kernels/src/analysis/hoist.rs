//! Picks the bounds checks that the CPU skips when a launch proves all of them.
//!
//! One unprovable check would keep the others too, so those that depend on data are left out.

use super::{uses, walk};
use crate::ir::library::{self, Role};
use crate::ir::{Body, Expr, ExprKind, Origin, Pat, Stmt, Var, VarId};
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
                            value.iter().for_each(|it| self.learn_value(pat, it));
                        }
                    }
                }
                return tail.iter_mut().for_each(|tail| self.visit(tail));
            }
            ExprKind::For(each) => self.learn_items(&each.pat, &each.iterator),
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

    fn learn(&mut self, pat: &Pat) {
        walk::bindings(pat, &mut |var| {
            if !self.vars[var.index()].mutable {
                self.predictable.insert(var);
            }
        });
    }

    fn learn_value(&mut self, pat: &Pat, value: &Expr) {
        match (pat, &value.kind) {
            (Pat::Tuple(pats), ExprKind::Tuple(values)) if pats.len() == values.len() => {
                let pairs = pats.iter().zip(values);
                pairs.for_each(|(pat, value)| self.learn_value(pat, value));
            }
            _ if self.is_predictable(value) => self.learn(pat),
            _ => {}
        }
    }

    /// Learns the parts of `pat` that count, among the items of `iterator`.
    fn learn_items(&mut self, pat: &Pat, iterator: &Expr) {
        let ExprKind::Method {
            name,
            receiver,
            args,
            ..
        } = &iterator.kind
        else {
            if matches!(iterator.kind, ExprKind::Range { .. }) {
                self.learn_value(pat, iterator);
            }
            return;
        };
        let pair = match pat {
            Pat::Tuple(parts) => parts.as_slice(),
            _ => &[],
        };
        match (name.as_str(), pair, args.as_slice()) {
            ("enumerate" | "indexed_iter" | "indexed_iter_mut", [index, item], _) => {
                self.learn(index);
                self.learn_items(item, receiver);
            }
            ("zip", [left, right], [other]) => {
                self.learn_items(left, receiver);
                self.learn_items(right, other);
            }
            ("enumerate" | "zip", ..) => {}
            _ if library::named(name).any(|it| it.role == Role::Adaptor)
                && args.iter().all(|it| self.is_predictable(it)) =>
            {
                self.learn_items(pat, receiver);
            }
            _ => {}
        }
    }

    fn is_outer(&self, var: VarId) -> bool {
        self.vars[var.index()].origin != Origin::Local
    }

    fn is_predictable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => self.is_outer(*var) || self.predictable.contains(var),
            ExprKind::Method { name, .. } if library::tells_shape(name) => true,
            ExprKind::Method { name, .. }
                if matches!(library::role(name), Some(Role::Source | Role::View)) =>
            {
                false
            }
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
