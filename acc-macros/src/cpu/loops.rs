//! What a loop's clauses add to each of its iterations: private copies.

use super::rewrite::{Purpose, Rewriter};
use super::roots::Holding;
use super::runtime;
use crate::tagged;
use crate::tokens::allow_index_loops;
use acc_kernels::analysis::walk;
use acc_kernels::ir::{self, Private};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ExprForLoop, Stmt};

/// The loop that `block` consists of.
pub fn sole_loop(block: &mut Block) -> Option<&mut ExprForLoop> {
    fn within(expr: &mut Expr) -> Option<&mut ExprForLoop> {
        tagged::take_site(expr);
        match expr {
            Expr::ForLoop(inner) => Some(inner),
            Expr::Block(inner) => sole_loop(&mut inner.block),
            Expr::Group(inner) => within(&mut inner.expr),
            _ => None,
        }
    }
    match block.stmts.last_mut()? {
        Stmt::Expr(expr, _) => within(expr),
        _ => None,
    }
}

impl<'a> Rewriter<'a> {
    /// Rewrites a loop that has a directive and runs in order.
    pub fn directed_loop(&mut self, expr: &mut Expr, each: &'a ir::For) {
        let Expr::ForLoop(outermost) = expr else {
            return;
        };
        if self.spreads(outermost, each) {
            *expr = Expr::Verbatim(self.spread(outermost, each));
            return;
        }
        if self.purpose == Purpose::Routine {
            outermost.attrs.push(allow_index_loops());
        }
        self.loop_level(outermost, each, walk::nest(each).len());
    }

    fn loop_level(&mut self, level: &mut ExprForLoop, each: &ir::For, left: usize) {
        self.visit_pat_mut(&mut level.pat);
        self.visit_expr_mut(&mut level.expr);
        match (left > 1).then(|| sole_loop(&mut level.body)).flatten() {
            Some(inner) => self.loop_level(inner, each, left - 1),
            None => self.iteration(&mut level.body, each),
        }
    }

    /// Rewrites the innermost `body` of the nest that starts with `each`.
    pub fn iteration(&mut self, body: &mut Block, each: &ir::For) {
        let depth = self.roots.len();
        let privates = each.directive.iter().flat_map(|it| &it.privates);
        let start: TokenStream = privates.map(|it| self.privatise(it)).collect();
        self.visit_block_mut(body);
        self.roots.truncate(depth);
        if !start.is_empty() {
            body.stmts.insert(0, Stmt::Item(syn::Item::Verbatim(start)));
        }
    }

    /// Hides a place behind a copy, and returns the statements that make it.
    fn privatise(&mut self, Private { place, .. }: &Private) -> TokenStream {
        let (cpu, original) = (runtime(), self.storage_at(place));
        let mut copy = self.copy_of(place, Holding::Owned);
        let mut statements = TokenStream::new();
        let storage = if self.root_of(place).is_some() {
            quote!(&#original)
        } else {
            let like = copy.like.insert(self.fresh("like"));
            statements.extend(quote!(let #like = #cpu::Like::of(&#original);));
            if !self.is_region() && self.body.vars[place.var.index()].mutable {
                // Only the copy is written, but the user's `mut` is not to be called unused.
                statements.extend(quote!(let _ = &mut #original;));
            }
            quote!(::acc::__private::Naming::of(&#original).capture(::acc::bounds::Readable::read(&#original)).get())
        };
        let ident = &copy.ident;
        statements.extend(quote! {
            #[allow(unused_mut)]
            let mut #ident = #cpu::Duplicate::private(#storage);
        });
        self.roots.push(copy);
        statements
    }
}
