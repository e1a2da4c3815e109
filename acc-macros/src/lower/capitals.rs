//! Tells a variable with a capital name, as in `Some(T) => 2.0 * T`, from a constant in a pattern.
//!
//! Only name resolution knows which it is. This guesses a variable where the name is short, lies
//! inside the pattern, and is used after it. It then writes `T @ _`, which rustc rejects if the guess
//! is wrong.

use crate::names::is_capitalised;
use crate::tokens::mentions;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Pat, Stmt};

pub(super) fn mark_variables(code: &mut Block) {
    Scopes.visit_block_mut(code);
}

struct Scopes;

impl VisitMut for Scopes {
    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        mark(
            &mut arm.pat,
            &(arm.guard.iter().map(|it| &it.1).chain([&arm.body])).collect::<Vec<_>>(),
        );
        visit_mut::visit_arm_mut(self, arm);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::If(syn::ExprIf {
            cond,
            then_branch: block,
            ..
        })
        | Expr::While(syn::ExprWhile {
            cond, body: block, ..
        }) = expr
            && let Expr::Let(test) = &mut **cond
        {
            mark(&mut test.pat, &block.stmts);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let mut rest = &mut block.stmts[..];
        while let [first, after @ ..] = rest {
            if let Stmt::Local(local) = first
                && local.init.as_ref().is_some_and(|it| it.diverge.is_some())
            {
                mark(&mut local.pat, after);
            }
            self.visit_stmt_mut(first);
            rest = after;
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn mark(pat: &mut Pat, scope: &[impl ToTokens]) {
    struct Names<'a, T>(&'a [T]);
    impl<T: ToTokens> VisitMut for Names<'_, T> {
        fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
            let (ident, scope) = (&name.ident, self.0);
            let is_short = is_capitalised(ident) && ident.to_string().chars().count() <= 2;
            if is_short && name.subpat.is_none() && mentions(&quote!(#(#scope)*), |it| it == ident)
            {
                name.subpat = Some((Default::default(), syn::parse_quote!(_)));
            }
        }

        fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
            match (&field.colon_token, &mut *field.pat) {
                (None, Pat::Ident(name)) if is_capitalised(&name.ident) => {
                    field.colon_token = Some(Default::default());
                    name.subpat = Some((Default::default(), syn::parse_quote!(_)));
                }
                _ => self.visit_pat_mut(&mut field.pat),
            }
        }
    }
    if !matches!(pat, Pat::Ident(_) | Pat::Or(_)) {
        Names(scope).visit_pat_mut(pat);
    }
}
