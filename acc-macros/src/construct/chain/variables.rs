//! Iterators that are named just before the directive that consumes them.

use super::links;
use crate::construct::queries;
use crate::names::as_ident;
use crate::scope::{Scope, bound};
use crate::tokens::{any_word, generated_at, mentions, occurrences};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Local, Pat, Stmt};

/// Moves the value of each `let rows = a.chunks_mut(n);` to the header or chain that is its only use.
pub fn inline_sources(block: &mut Block) {
    for position in (0..block.stmts.len()).rev() {
        let (before, after) = block.stmts.split_at_mut(position + 1);
        let Some((name, value)) = before.last().and_then(named_source) else {
            continue;
        };
        let uses: usize = after.iter().map(|it| occurrences(&name, it)).sum();
        // Its value must be the same there.
        let is_inert = |statement: &&mut Stmt| match &**statement {
            Stmt::Local(
                it @ Local {
                    init: Some(init), ..
                },
            ) => {
                let hides = bound(&it.pat)
                    .iter()
                    .any(|it| mentions(&value, |word| *word == it.ident));
                it.attrs.is_empty() && queries::is_pure(&init.expr) && !hides
            }
            _ => false,
        };
        let is_steady = links::listed(&value, &Scope::default())
            .is_some_and(|it| queries::is_pure(it) && !any_word(it, |word| word == "get"));
        let leaves_it = |statement: &Stmt| {
            let mut names = queries::changes(&syn::parse_quote!({ #statement }));
            if let Stmt::Local(local) = statement {
                names.extend(bound(&local.pat).iter().map(|it| it.ident.clone()));
            }
            occurrences(&name, statement) == 0 && !mentions(&value, |word| names.contains(word))
        };
        let user = after
            .iter_mut()
            .find(|it| !(is_inert(it) || is_steady && leaves_it(it)));
        if let Some(user) = user.filter(|it| uses == 1 && has_directive(it)) {
            let mut inliner = Inliner(name, Some(value));
            inliner.visit_stmt_mut(user);
            if inliner.1.is_none() {
                block.stmts.remove(position);
            }
        }
    }
}

fn has_directive(statement: &Stmt) -> bool {
    let mut statement = statement.clone();
    let attributes = super::attributes_of(&mut statement);
    attributes.is_some_and(|all| {
        all.iter()
            .filter_map(crate::directive::Kind::of)
            .any(super::takes_chains)
    })
}

/// The variable and the value of a `let` that makes a stream, or only lists the items of one.
fn named_source(statement: &Stmt) -> Option<(Ident, Expr)> {
    let Stmt::Local(Local {
        attrs,
        pat,
        init: Some(init),
        ..
    }) = statement
    else {
        return None;
    };
    let (Expr::MethodCall(call), true) = (&*init.expr, attrs.is_empty()) else {
        return None;
    };
    let (scope, mut call) = (Scope::default(), call.clone());
    let is_listed = links::listed(&init.expr, &scope).is_some();
    let name = match pat {
        Pat::Ident(name) if is_listed || links::is_stream(&init.expr, &scope) => name,
        Pat::Type(typed) if let (Pat::Ident(name), true) = (&*typed.pat, is_listed) => {
            let (ty, span) = (&typed.ty, generated_at(name.ident.span()));
            call.turbofish = Some(syn::parse_quote_spanned!(span=> ::<#ty>));
            name
        }
        _ => return None,
    };
    Some((name.ident.clone(), call.into()))
}

/// Puts a value in the place of a variable that is iterated over by value, and at once.
struct Inliner(Ident, Option<Expr>);

impl Inliner {
    fn iterated(&mut self, expr: &mut Expr) {
        if as_ident(expr) == Some(&self.0)
            && let Some(value) = self.1.take()
        {
            *expr = value;
        }
    }

    fn is_listed(&self) -> bool {
        matches!(&self.1, Some(Expr::MethodCall(it)) if it.method == "collect")
    }
}

impl VisitMut for Inliner {
    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        if !self.is_listed() || links::name(call) == "into_iter" {
            self.iterated(&mut call.receiver);
        }
        if (call.method == "zip" || call.method == "zip_eq") && !self.is_listed() {
            call.args.iter_mut().for_each(|it| self.iterated(it));
        }
        visit_mut::visit_expr_method_call_mut(self, call);
    }

    fn visit_expr_for_loop_mut(&mut self, each: &mut syn::ExprForLoop) {
        if !self.is_listed() {
            self.iterated(&mut each.expr);
            self.visit_expr_mut(&mut each.expr);
        }
    }

    fn visit_expr_while_mut(&mut self, _: &mut syn::ExprWhile) {}

    fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}

    fn visit_block_mut(&mut self, _: &mut Block) {}
}
