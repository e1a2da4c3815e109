//! The statements under `#[acc::atomic]`.

use super::rewrite::Rewriter;
use super::roots::Ends;
use super::runtime;
use crate::tagged::Untag;
use acc_kernels::ir::{AtomicOp, ExprKind, Site, Yields};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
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
        let change = change(atomic.op, &operand, span);
        let access = match atomic.op {
            AtomicOp::Add | AtomicOp::WrappingAdd => {
                quote!(add(__acc_place, &#operand, false, #change))
            }
            AtomicOp::Sub | AtomicOp::WrappingSub => {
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

/// A closure from the old value to the new one. An overflow in it is reported at `span`.
fn change(op: AtomicOp, operand: &Ident, span: Span) -> TokenStream {
    let (cpu, old) = (runtime(), Ident::new("__acc_old", span));
    let assign = |op: TokenStream| quote!(|mut #old| { #old #op #operand; #old });
    let call = |function| quote!(|#old| #cpu::atomic::#function(#old, #operand));
    let wrap = |method| quote!(|#old| #cpu::atomic::#method(&#old, &#operand));
    match op {
        AtomicOp::Read | AtomicOp::Write => quote!(|_| #operand),
        AtomicOp::Add => assign(quote_spanned!(span=> +=)),
        AtomicOp::Sub => assign(quote_spanned!(span=> -=)),
        AtomicOp::Mul => assign(quote_spanned!(span=> *=)),
        AtomicOp::Div => assign(quote_spanned!(span=> /=)),
        AtomicOp::Rem => assign(quote_spanned!(span=> %=)),
        AtomicOp::BitAnd => assign(quote_spanned!(span=> &=)),
        AtomicOp::BitOr => assign(quote_spanned!(span=> |=)),
        AtomicOp::BitXor => assign(quote_spanned!(span=> ^=)),
        AtomicOp::Shl => assign(quote_spanned!(span=> <<=)),
        AtomicOp::Shr => assign(quote_spanned!(span=> >>=)),
        AtomicOp::WrappingAdd => wrap(quote!(WrappingAdd::wrapping_add)),
        AtomicOp::WrappingSub => wrap(quote!(WrappingSub::wrapping_sub)),
        AtomicOp::WrappingMul => wrap(quote!(WrappingMul::wrapping_mul)),
        AtomicOp::SubFrom => quote!(|#old| #operand - #old),
        AtomicOp::DivInto => quote!(|#old| #operand / #old),
        AtomicOp::Max => call(quote!(max)),
        AtomicOp::Min => call(quote!(min)),
        AtomicOp::Raise => quote!(|#old| if #operand > #old { #operand } else { #old }),
        AtomicOp::Lower => quote!(|#old| if #operand < #old { #operand } else { #old }),
    }
}
