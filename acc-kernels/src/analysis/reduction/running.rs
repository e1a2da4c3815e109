//! Follows the running value of a `scan` through a loop's body, as far as the syntax shows it.
//!
//! This serves the errors alone. The first launch follows it again, through references and memory.

use crate::analysis::{uses, walk};
use crate::ir::{Expr, ExprKind, For, Pat, Place, Site, Stmt, Var, VarId};
use std::collections::HashSet;

/// What depends on the running values of a loop.
pub struct Running<'a> {
    vars: &'a [Var],
    scanned: Vec<&'a Place>,
    /// The inputs of the update that an expression is, if it is one of a scanned place.
    inputs_of: &'a dyn Fn(&'a Expr) -> Option<(Place, Vec<&'a Expr>)>,
    /// The variables that hold something made from a running value.
    derived: HashSet<VarId>,
    /// The updates that depend on one, each with its place.
    pub feedback: Vec<(Site, Place)>,
}

impl<'a> Running<'a> {
    pub fn follow(
        each: &'a For,
        scanned: Vec<&'a Place>,
        inputs_of: &'a dyn Fn(&'a Expr) -> Option<(Place, Vec<&'a Expr>)>,
        vars: &'a [Var],
    ) -> Self {
        let mut this = Self {
            vars,
            scanned,
            inputs_of,
            derived: HashSet::new(),
            feedback: Vec::new(),
        };
        this.visit(&each.body, false);
        this
    }

    /// Whether `expr` uses a running value, or something made from one.
    pub fn reaches(&self, expr: &Expr) -> bool {
        // `let count = replace(slot, total)` leaves the running value behind.
        if let ExprKind::Call { name, args, .. } = &expr.kind
            && let ("replace", [place, _]) = (name.as_str(), &args[..])
        {
            return self.reaches(place);
        }
        let mut found = false;
        uses::each(expr, self.vars, &mut |used| {
            found |= self.derived.contains(&used.place.var)
                || self
                    .scanned
                    .iter()
                    .any(|it| uses::overlaps(it, &used.place));
        });
        found
    }

    fn bind(&mut self, pat: &Pat, value: &Expr) {
        if self.reaches(value) {
            walk::bindings(pat, &mut |var| _ = self.derived.insert(var));
        }
    }

    /// `is_decided` says that a running value decides whether `expr` is reached.
    fn visit(&mut self, expr: &'a Expr, is_decided: bool) {
        if let Some((place, inputs)) = (self.inputs_of)(expr) {
            if is_decided || inputs.iter().any(|input| self.reaches(input)) {
                self.feedback.push((expr.site, place));
            }
            return;
        }
        match &expr.kind {
            ExprKind::Block { stmts, tail, .. } => {
                for stmt in stmts {
                    match stmt {
                        Stmt::Expr(expr) => self.visit(expr, is_decided),
                        Stmt::Let {
                            pat,
                            value: Some(value),
                            ..
                        } => {
                            self.visit(value, is_decided);
                            self.bind(pat, value);
                        }
                        Stmt::Let { .. } => {}
                    }
                }
                tail.iter().for_each(|tail| self.visit(tail, is_decided));
            }
            ExprKind::Assign { place, value } | ExprKind::CompoundAssign { place, value, .. } => {
                self.visit(value, is_decided);
                if let ExprKind::Var(var) = place.kind
                    && (is_decided || self.reaches(value))
                {
                    self.derived.insert(var);
                }
            }
            ExprKind::Matches { pat, value } => self.bind(pat, value),
            ExprKind::For(each) => {
                self.bind(&each.pat, &each.iterator);
                self.visit(&each.body, is_decided || self.reaches(&each.iterator));
            }
            ExprKind::If {
                condition: test, ..
            }
            | ExprKind::Match { value: test, .. } => {
                let is_decided = is_decided || self.reaches(test);
                walk::children(expr, &mut |child| self.visit(child, is_decided));
            }
            _ => walk::children(expr, &mut |child| self.visit(child, is_decided)),
        }
    }
}
