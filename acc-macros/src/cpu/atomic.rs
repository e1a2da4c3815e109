//! The statements under `#[acc::atomic]`.

use super::rewrite::Rewriter;
use super::roots::Ends;
use super::runtime;
use crate::tagged::Untag;
use acc_kernels::ir::{AtomicOp, ExprKind, Site, Yields};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprCall, Ident};

impl Rewriter<'_> {
    /// Expands the call that stands for an atomic statement.
    pub fn atomic(&mut self, call: &mut ExprCall, site: Option<Site>) -> Expr {
        let mut arguments = std::mem::take(&mut call.args).into_iter();
        let atomic = site.and_then(|site| self.atomics.get(&site).copied());
        let (Some(atomic), Some(mut place)) = (atomic, arguments.next()) else {
            return Expr::Verbatim(quote!(()));
        };
        let (cpu, span) = (runtime(), Ends::of(&place).first);
        let reads = atomic.op == AtomicOp::Read;
        if let (ExprKind::Global { .. }, Expr::MethodCall(get)) = (&atomic.place.kind, &mut place) {
            Untag.visit_expr_mut(&mut get.receiver);
            let global = &get.receiver;
            place = Expr::Verbatim(match reads {
                true => quote!(*#global.read()),
                false => quote!(*#global.write()),
            });
        }
        if self.project(&mut place).is_none() && is_in_temporary(&place) {
            place = Expr::Verbatim(match reads {
                true => quote!(*&#place),
                false => quote!(*&mut #place),
            });
        }
        // A `match` keeps a global's guard alive.
        let Some(mut value) = arguments.next().filter(|_| !reads) else {
            return Expr::Verbatim(quote! {
                (match &raw const #place { __acc_place => unsafe { #cpu::atomic::read(__acc_place) } })
            });
        };
        self.visit_expr_mut(&mut value);
        let operand = Ident::new("__acc_operand", span);
        let change = match arguments.next() {
            Some(mut operator) => {
                self.visit_expr_mut(&mut operator);
                quote!(#cpu::atomic::bind(__acc_place, #operand, #operator))
            }
            None => quote!(|_| #operand),
        };
        let access = match atomic.op {
            AtomicOp::Add => {
                quote!(add(__acc_place, &#operand, false, #change))
            }
            AtomicOp::Sub => {
                quote!(add(__acc_place, &#operand, true, #change))
            }
            _ => quote!(update(__acc_place, #change)),
        };
        let result = match atomic.yields {
            Yields::Nothing => quote!(;),
            Yields::Old => quote!(.old),
            Yields::New => quote!(.new),
        };
        Expr::Verbatim(quote!(({
            let #operand = #value;
            match &raw mut #place { __acc_place => unsafe { #cpu::atomic::#access #result } }
        })))
    }
}

/// Whether `place` is such as `G.write()[i]`, to which `&raw` does not apply.
fn is_in_temporary(place: &Expr) -> bool {
    match place {
        Expr::Index(part) => is_in_temporary(&part.expr),
        Expr::Field(part) => is_in_temporary(&part.base),
        Expr::Paren(inner) => is_in_temporary(&inner.expr),
        _ => matches!(place, Expr::MethodCall(_) | Expr::Call(_)),
    }
}
