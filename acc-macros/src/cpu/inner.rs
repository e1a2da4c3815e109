//! An innermost parallel loop with scalar reductions, as a fold that the runtime may spread over lanes.

use super::reductions::operator;
use super::rewrite::{Rewriter, variant};
use super::roots::Holding;
use super::runtime;
use acc_kernels::analysis::walk;
use acc_kernels::ir::{self, ExprKind, Mode, Reduction, ReductionOp};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprForLoop};

impl Rewriter<'_> {
    /// Whether [`Self::spread`] applies to the loop.
    pub fn spreads(&self, syntax: &ExprForLoop, each: &ir::For) -> bool {
        let Some(directive) = each.directive.as_ref().filter(|_| self.has_variant) else {
            return false;
        };
        let mut is_innermost = true;
        walk::descendants(&each.body, &mut |expr| {
            is_innermost &=
                !matches!(&expr.kind, ExprKind::For(inner) if inner.directive.is_some());
        });
        let is_plain = |Reduction {
                            op, place, form, ..
                        }: &Reduction| {
            use ReductionOp::{Add, Max, Min, Mul};
            let is_owned = match self.root_of(place) {
                Some(root) => root.access == Holding::Owned,
                None => self.body.vars[place.var.index()].mutable,
            };
            is_owned && matches!(op, Add | Mul | Max | Min) && !form.elementwise && !form.is_read
        };
        is_innermost
            && matches!(directive.mode, Mode::Parallel | Mode::Auto)
            && directive.collapse == 1
            && !directive.reductions.is_empty()
            && directive.reductions.iter().all(is_plain)
            && self.is_header(&syntax.expr)
    }

    pub fn spread(&mut self, syntax: &mut ExprForLoop, each: &ir::For) -> TokenStream {
        let reductions = each.directive.iter().flat_map(|it| &it.reductions);
        let ops = reductions.clone().map(operator);
        let header = self.header(std::mem::replace(&mut syntax.expr, Expr::PLACEHOLDER));
        let depth = self.roots.len();
        self.reorders_inner = true;
        let (mut places, mut values, mut bindings) = (quote!(()), quote!(()), quote!(()));
        for Reduction { place, .. } in reductions.rev() {
            let (storage, copy) = (self.storage_at(place), self.copy_of(place, Holding::Owned));
            let value = &copy.ident;
            places = quote!((#storage, #places));
            values = quote!((#value, #values));
            bindings = quote!((mut #value, #bindings));
            self.roots.push(copy);
        }
        self.visit_pat_mut(&mut syntax.pat);
        self.iteration(&mut syntax.body, each);
        self.roots.truncate(depth);

        let ExprForLoop {
            label, pat, body, ..
        } = syntax;
        // The body keeps a loop of its own, for `continue`.
        let (cpu, variant) = (runtime(), variant());
        quote!({
            #places = #cpu::reduce_inner(
                #variant,
                #header,
                &[#(#ops),*],
                #places,
                #[inline(always)]
                |__acc_item, #bindings| {
                    #label for #pat in ::core::iter::once(__acc_item) #body
                    #values
                },
            );
        })
    }
}
