//! Confirms that each `par_iter` and the like is rayon's, since the loop takes its twin by name.

use super::links;
use crate::tokens::{allow_all, generated_at};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall};

/// Makes `dead`, a copy that never runs, compile only if its sources are rayon's.
pub fn confirm_sources(dead: &mut Expr) {
    Confirmer.visit_expr_mut(dead);
}

struct Confirmer;

impl VisitMut for Confirmer {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let tests = match expr {
            Expr::MethodCall(call) if links::is_source(call) && links::is_rayon_s(call) => {
                Some(tests(call))
            }
            _ => None,
        };
        visit_mut::visit_expr_mut(self, expr);
        // A tuple, unlike a block, keeps the receiver's temporaries.
        if let Some(tests) = tests {
            *expr = Expr::Verbatim(quote!((#expr, #tests).0));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// With rayon's traits in scope, another trait makes the call ambiguous or changes its type. On the
/// user's own type a decoy is found, unless the type has the method itself.
fn tests(call: &ExprMethodCall) -> TokenStream {
    let (name, receiver, allow) = (&call.method, &call.receiver, allow_all());
    let (text, span) = (name.to_string(), generated_at(name.span()));
    let this = match links::name(call) == "into_iter" {
        true => quote!(self),
        false if text.ends_with("_mut") => quote!(&mut self),
        false => quote!(&self),
    };
    let sizes = Vec::from_iter(call.args.iter().map(|_| quote!(1)));
    let parameters = call.args.iter().map(|_| quote!(_: usize));
    let require = quote_spanned!(name.span()=> ::acc::bounds::OfLibrary::require);
    let made =
        |slot: TokenStream| quote_spanned!(name.span()=> (*#slot.place()).#name(#(#sizes),*));
    let [written, own] = [
        quote_spanned!(span=> __acc_source),
        quote_spanned!(span=> __acc_own),
    ]
    .map(made);
    let confirm = |left: &TokenStream, right: TokenStream| quote_spanned!(name.span()=> #require((#left, #right)));
    let with_rayon = confirm(&written, quote!({ use __acc::rayon::*; #written }));
    let with_decoy = confirm(&own, quote!(()));
    quote_spanned!(span=> {
        #allow
        let () = if false {
            use ::acc::__private::typing::{self as __acc, Peel as _, Resolve as _};
            __acc::diverge();
            let __acc_source = __acc::Slot::new();
            __acc_source.of(&#receiver);
            #with_rayon;
            {
                trait AccKnowsOnlyRayonsMethodOfThisName: Sized {
                    fn #name(#this #(, #parameters)*) {}
                }
                impl<T: __acc::Derived> AccKnowsOnlyRayonsMethodOfThisName for T {}
                let __acc_own = (&&__acc::Own(__acc_source.peel().peel().peel())).__acc_resolve();
                #with_decoy;
            }
        };
    })
}
