//! Variables that are declared without a value, as in `let t: f64;`, which no kernel can capture.

use super::{Walker, survey};
use crate::directive::{Directive, PrivateItem};
use crate::names::as_ident;
use crate::tokens::each_ident;
use acc_kernels::ir::Mode;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Ident, Type};

impl Walker<'_> {
    /// Makes a `let` of the body of each that is `private`, or that only an `auto` loop uses.
    pub(super) fn redeclare_deferred(
        &self,
        outer: &mut syn::ExprForLoop,
        depth: u32,
        directive: &mut Directive,
    ) {
        let innermost = survey::nest(outer, depth).len().saturating_sub(1);
        let Some(each) = survey::nested_mut(outer, innermost) else {
            return;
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
            let elsewhere = count(name, &self.tokens).saturating_sub(count(name, &each.body));
            let is_confined = elsewhere == 1 + usize::from(is_private);
            let moves_in = match is_private {
                true => is_confined || !matches!(ty, Type::Infer(_)),
                false => is_confined && directive.mode == Some(Mode::Auto),
            };
            if moves_in {
                directive.privates.retain(|item| !names_it(item));
                let declaration = syn::parse_quote!(let mut #name: #ty;);
                each.body.stmts.insert(0, declaration);
            }
        }
    }
}

fn count(name: &Ident, code: &impl ToTokens) -> usize {
    let mut count = 0;
    each_ident(code.to_token_stream(), &mut |word| {
        count += usize::from(word == *name);
    });
    count
}
