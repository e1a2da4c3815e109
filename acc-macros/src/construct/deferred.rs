//! Variables that are declared without a value, as in `let t: f64;`, which no kernel can capture.

use super::{Walker, collapse};
use crate::directive::{Directive, PrivateItem};
use crate::names::as_ident;
use crate::tokens::{allow_all, occurrences, opaque};
use acc_kernels::ir::Mode;
use quote::quote;
use syn::Type;
use syn::visit::Visit;

impl Walker<'_> {
    /// A `let` for the innermost body for each that is `private`, or that only an `auto` loop uses.
    /// `on_host` gets what must stand before the launch.
    pub(super) fn take_deferred(
        &mut self,
        outer: &mut syn::ExprForLoop,
        depth: u32,
        directive: &mut Directive,
        on_host: &mut Vec<syn::Stmt>,
    ) -> Vec<syn::Stmt> {
        let mut declarations = Vec::new();
        let Some(each) = collapse::innermost(outer, depth) else {
            return declarations;
        };
        let privates = directive.privates.iter().map(|it| &it.place);
        let used = self.scope.used_by(|mentions| {
            privates.for_each(|place| mentions.visit_expr(place));
            mentions.visit_block(&each.body);
        });
        for binding in used {
            let (name, Some(ty)) = (&binding.ident, &binding.deferred) else {
                continue;
            };
            let names_it = |item: &PrivateItem| !item.first && as_ident(&item.place) == Some(name);
            let is_private = directive.privates.iter().any(names_it);
            // Other code could need its value, or decide its type.
            let elsewhere =
                occurrences(name, &self.tokens).saturating_sub(occurrences(name, &each.body));
            let is_confined = elsewhere == 1 + usize::from(is_private);
            if !(is_private || is_confined && directive.mode == Some(Mode::Auto)) {
                continue;
            }
            directive.privates.retain(|item| !names_it(item));
            declarations.push(syn::parse_quote!(let mut #name: #ty;));
            if !is_confined && matches!(ty, Type::Infer(_)) {
                // Dead code is typed, but not borrow-checked.
                let (like, of) = (
                    self.temporary("like", name.span()),
                    quote!(::acc::__private::cpu::Like),
                );
                let allow = allow_all();
                on_host.push(opaque(quote!(#allow
                    let #like = if false { loop {} #of::of(&#name) } else { #of::INFERRED };)));
                declarations.push(opaque(
                    quote!(if false { loop {} [#like, #of::of(&#name)]; }),
                ));
            }
        }
        declarations
    }
}
