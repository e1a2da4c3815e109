//! Branches and loops of host code.

use super::emit;
use super::walk::{Walker, binds, block};
use crate::tokens;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr};

/// Walks an expression that gives a block or a branch its value.
pub type Value<'f, 'a> = dyn FnMut(&mut Walker<'a>, &mut Expr) + 'f;

impl<'a> Walker<'a> {
    /// Walks an `if` or a `match`.
    pub fn choice(&mut self, expr: &mut Expr, value: &mut Value<'_, 'a>) {
        let prefix = match expr {
            Expr::If(branch) => {
                self.visit_attributes_mut(&mut branch.attrs);
                let prefix = self.guarded(&mut branch.cond, &mut branch.then_branch, value);
                if let Some((_, otherwise)) = &mut branch.else_branch {
                    self.own_unit(otherwise, value);
                    if !matches!(**otherwise, Expr::If(_) | Expr::Block(_)) {
                        **otherwise = block(quote!(#otherwise));
                    }
                }
                prefix
            }
            Expr::Match(choice) => self.arms(choice, value),
            _ => None,
        };
        if let Some(prefix) = prefix {
            emit::wrap(expr, |it| quote!(match #prefix { _ => #it }));
        }
    }

    /// Walks a condition and the block that it guards, and gives what must precede them.
    fn guarded(
        &mut self,
        condition: &mut Expr,
        body: &mut Block,
        value: &mut Value<'_, 'a>,
    ) -> Option<TokenStream> {
        self.scoped(|this| {
            let Expr::Let(test) = condition else {
                this.visit_expr_mut(condition);
                this.block(body, value);
                return None;
            };
            let matched = this.scrutinee(&mut test.expr, &[&test.pat], true);
            this.declare_bindings(&test.pat, false);
            let links = this.bind_pattern(&test.pat, &matched);
            this.block(body, value);
            open_with(body, links);
            matched.prefix
        })
    }

    /// A `let` in a chain or a guard. Its variables are used before any statement could give them links.
    pub fn chained_let(&mut self, expr: &mut Expr) {
        let Expr::Let(test) = expr else { return };
        let matched = self.scrutinee(&mut test.expr, &[&test.pat], false);
        self.declare_bindings(&test.pat, false);
        if let Some(prefix) = matched.prefix {
            let and = quote_spanned!(test.let_token.span=> &&);
            *expr = Expr::Verbatim(quote!((#prefix, true).1 #and #test));
        }
    }

    fn arms(
        &mut self,
        choice: &mut syn::ExprMatch,
        value: &mut Value<'_, 'a>,
    ) -> Option<TokenStream> {
        self.visit_attributes_mut(&mut choice.attrs);
        let patterns: Vec<_> = choice.arms.iter().map(|arm| &arm.pat).collect();
        let may_carry = choice.arms.iter().all(|arm| arm.guard.is_none());
        let matched = self.scrutinee(&mut choice.expr, &patterns, may_carry);
        for arm in &mut choice.arms {
            self.scoped(|this| {
                this.declare_bindings(&arm.pat, false);
                let links = this.bind_pattern(&arm.pat, &matched);
                if let Some((_, guard)) = &mut arm.guard {
                    this.condition(guard);
                }
                this.own_unit(&mut arm.body, value);
                if !links.is_empty() {
                    let body = &arm.body;
                    *arm.body = block(quote!(#links #body));
                }
                arm.comma.get_or_insert_default();
            });
        }
        matched.prefix
    }

    /// Walks a condition that may be evaluated again. One that binds names cannot become a block.
    pub fn condition(&mut self, condition: &mut Expr) {
        match binds(condition) {
            true => self.visit_expr_mut(condition),
            false => self.own_unit(condition, &mut Self::visit_expr_mut),
        }
    }

    pub fn for_loop(&mut self, each: &mut syn::ExprForLoop) {
        self.visit_attributes_mut(&mut each.attrs);
        let is_range = matches!(crate::names::unwrapped(&each.expr), Expr::Range(_));
        let items = self.items(&mut each.expr, &each.pat);
        self.scoped(|this| {
            this.declare_items(&each.pat, !is_range);
            let links = this.bind_pattern(&each.pat, &items);
            this.visit_block_mut(&mut each.body);
            open_with(&mut each.body, links);
        });
    }

    pub fn while_loop(&mut self, expr: &mut Expr) {
        let Expr::While(repeat) = expr else { return };
        self.visit_attributes_mut(&mut repeat.attrs);
        if !binds(&repeat.cond) {
            self.condition(&mut repeat.cond);
            return self.visit_block_mut(&mut repeat.body);
        }
        let mut prefix = None;
        let setup = self.unit(|this| {
            prefix = this.guarded(
                &mut repeat.cond,
                &mut repeat.body,
                &mut Self::visit_expr_mut,
            )
        });
        if !setup.is_empty() || prefix.is_some() {
            let syn::ExprWhile {
                attrs,
                label,
                cond,
                body,
                ..
            } = repeat;
            let keyword = syn::Token![if](repeat.while_token.span);
            let (prefix, test) = (
                prefix.unwrap_or(quote!(())),
                quote!(#keyword #cond #body else { break }),
            );
            *expr = Expr::Verbatim(
                quote!(#(#attrs)* #label loop { #(#setup)* match #prefix { _ => #test } }),
            );
        }
    }
}

fn open_with(body: &mut Block, statements: TokenStream) {
    if !statements.is_empty() {
        body.stmts.insert(0, tokens::opaque(statements));
    }
}
