//! Confirms that each `par_iter` and the like is the library's, since the loop takes its twin by name.

use super::{links, zip};
use crate::lower::Extent;
use crate::tokens::{allow_all, generated_at, mentions};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, Ident, Stmt};

/// Makes `dead`, a copy that never runs, compile only if its sources are the library's.
pub fn confirm_sources(dead: &mut Expr) {
    Confirmer.visit_expr_mut(dead);
}

struct Confirmer;

impl VisitMut for Confirmer {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        zip::open_azip(statement);
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let tests = match expr {
            Expr::MethodCall(call) if links::is_source(call) && links::is_rayon_s(call) => {
                Some(tests(call))
            }
            Expr::Macro(call) => macro_tests(&call.mac),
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

/// rustc finds a macro's name ambiguous when a glob offers another macro than the surroundings do.
fn macro_tests(call: &syn::Macro) -> Option<TokenStream> {
    let (at, allow) = (Extent::of(&call.path).last, allow_all());
    let test = |(name, home): (&str, &str)| {
        let sample = match home {
            "ndarray" => quote!((_ in &[(); 0][..]) ()),
            _ => quote!(0..0),
        };
        let module = format_ident!("in_a_kernel_this_macro_must_be_of_{home}");
        let [name, home] = [name, home].map(|it| Ident::new(it, at));
        quote_spanned!(at=> {
            mod #module { pub use ::#home::#name; }
            use #module::*;
            let _ = #name!(#sample);
        })
    };
    let is_named = |it: &(&str, &str)| mentions(call, |word| word == it.0);
    let tests = links::MACROS.into_iter().filter(is_named).map(test);
    let spells_chain = links::MACROS.iter().any(|it| links::is_macro(call, it.0));
    spells_chain.then(|| quote!({ #allow let () = if false { #(#tests)* }; }))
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
