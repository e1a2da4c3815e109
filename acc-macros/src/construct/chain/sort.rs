//! Sorts under `kernels`, as chains around a call of the library's sort.

use super::{links, whole};
use crate::construct::Walker;
use crate::names::{as_ident, unwrapped};
use crate::tokens::{allow_all, generated_at, opaque};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, ExprMethodCall};

/// Whether evaluating `place` again does no harm.
fn is_stable(place: &Expr) -> bool {
    match unwrapped(place) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(it) => is_stable(&it.base),
        Expr::Unary(it) => is_stable(&it.expr),
        Expr::Cast(it) => is_stable(&it.expr),
        Expr::Binary(it) => {
            !crate::lower::assigns(&it.op) && is_stable(&it.left) && is_stable(&it.right)
        }
        Expr::Range(it) => it.start.iter().chain(&it.end).all(|it| is_stable(it)),
        Expr::Index(it) => is_stable(&it.expr) && is_stable(&it.index),
        Expr::MethodCall(it) => it.method == "len" && is_stable(&it.receiver),
        _ => false,
    }
}

/// Whether `expr` is a call of some sort, which `kernels` may stand on.
pub(super) fn is_sort(expr: &Expr) -> bool {
    matches!(expr, Expr::MethodCall(call) if links::name(call).starts_with("sort"))
}

impl Walker<'_> {
    /// Replaces `expr` with its kernels if it is a sort, and says whether it did.
    pub(super) fn sort(&mut self, expr: &mut Expr) -> bool {
        let Expr::MethodCall(call) = &*expr else {
            return false;
        };
        let name = links::name(call);
        let has_key = match (name.strip_prefix("par_").unwrap_or(&name), call.args.len()) {
            ("sort" | "sort_unstable", 0) => false,
            ("sort_by_key" | "sort_unstable_by_key" | "sort_by_cached_key", 1) => true,
            _ => return false,
        };
        let variable = as_ident(&call.receiver).and_then(|name| self.scope.get(name));
        if !is_stable(&call.receiver) || variable.is_some_and(|it| !it.declared.is_array()) {
            return false;
        }
        let spelt = self.sort_statements(call, has_key);
        let visited = self.attempt(&spelt, |this, copy| this.visit_expr_mut(copy));
        visited.map(|visited| *expr = visited).is_ok()
    }

    fn sort_statements(&mut self, call: &ExprMethodCall, has_key: bool) -> Expr {
        let span = generated_at(call.method.span());
        let [keys, order, moved, from, to] =
            ["keys", "order", "moved", "from", "to"].map(|it| self.temporary(it, span));
        let (array, key) = (&call.receiver, call.args.first());
        let sort = quote!(::acc::__sort);
        let scratch = quote_spanned!(span=> #sort::scratch(#array.len()));
        let statements = match has_key {
            false => quote_spanned! {span=>
                let mut #keys = #scratch;
                #array.iter().zip(#keys.iter_mut()).for_each(|(#from, #to)| *#to = *#from);
                let #moved = #sort::Keys::from(#keys).sorted();
            },
            true => quote_spanned! {span=>
                let mut #keys = #scratch;
                #array.iter().map(#key).zip(#keys.iter_mut()).for_each(|(#from, #to)| *#to = #from);
                let #order = #sort::Keys::from(#keys).order();
                let mut #moved = #scratch;
                #order.iter().zip(#moved.iter_mut()).for_each(|(#from, #to)| *#to = #array[*#from as usize]);
            },
        };
        let mut live: syn::ExprBlock = syn::parse_quote_spanned!(span=> {
            #statements
            #array.iter_mut().zip(#moved.iter()).for_each(|(#to, #from)| *#to = *#from);
        });
        live.attrs = Attribute::parse_outer
            .parse2(allow_all())
            .unwrap_or_default();
        let confirm = whole::confirm(call);
        let mut whole: syn::ExprBlock = syn::parse_quote_spanned!(span=> { #live });
        whole
            .block
            .stmts
            .insert(0, opaque(quote!(if false { #confirm; #call; loop {} })));
        whole.into()
    }
}
