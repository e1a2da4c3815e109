//! `min`, `max`, and their `_by` and `_by_key` forms.
//!
//! The loop reduces entries of a position, what is compared, and the item. Positions settle ties as
//! std does. An entry can hold no reference, so it holds copies of what references point at, and the
//! host makes an item that has any once more, from the winner's position.

use super::stream::Stream;
use super::{Speller, Spelt, code, links, runtime};
use crate::errors::error;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall};

impl Speller<'_, '_> {
    pub(super) fn extreme(
        &mut self,
        mut stream: Stream,
        call: &ExprMethodCall,
    ) -> syn::Result<Spelt> {
        let (name, function) = (links::name(call), call.args.first());
        let (item, is_value) = (self.name_item(&mut stream), stream.form.is_value());
        let runs_twice = !is_value && stream.has_effects && !stream.statements.is_empty();
        let is_nested = !stream.outer.is_empty() || !stream.inner.is_empty();
        if runs_twice || !is_value && (is_nested || !self.clauses.is_empty()) {
            let problem = format!("`{name}` cannot give a reference after these adaptors");
            let help = "copy the value first, as in `copied()` or `map(|(i, x)| (i, *x))`";
            return Err(error(&call.method, problem, help));
        }
        let again = stream.clone();
        let position = self.positions(&mut stream);
        let key = function.filter(|_| name.ends_with("_key"));
        let (compared, form) = match key {
            Some(key) => {
                let (value, compared) =
                    (self.call(key, vec![code!(self, &#item)]), self.fresh("key"));
                stream.statements.push(code!(self, let #compared = #value;));
                (
                    quote!(#compared),
                    stream.form.clone().borrowed().mapped_by(key),
                )
            }
            None => (quote!(#item), stream.form.clone()),
        };
        let compared = form.detached(compared).ok_or_else(|| {
            let help = "`map` each one to a number with its index, as in `enumerate().map(|(i, row)| (i, row[0]))`";
            error(&call.method, format!("a parallel `{name}` cannot compare slices"), help)
        })?;
        let (kept, field) = match key.filter(|_| is_value) {
            Some(_) => (quote!(#item), quote!(2)),
            None => (quote!(), quote!(1)),
        };
        let entry = quote!(::core::option::Option::Some((#position, #compared, #kept)));

        let none = self.none_like(&stream, &entry);
        let merge = self.merger_of_options(&none, |this, [left, right]| {
            let order: Expr = match function.filter(|_| key.is_none()) {
                Some(compare) => {
                    let sides = [&left, &right].map(|it| form.clone().borrowed().attached(quote!(#it.1)));
                    let sides = sides.map(|it| code!(this, #it));
                    this.call(compare, sides.into())
                }
                None => code!(this, #left.1.cmp(&#right.1)),
            };
            let (greater, otherwise) = match name.starts_with("max") {
                true => (&left, &right),
                false => (&right, &left),
            };
            code!(this, {
                let (#left, #right) = if #left.0 < #right.0 { (#left, #right) } else { (#right, #left) };
                if (#order).is_gt() { #greater } else { #otherwise }
            })
        });
        let best = self.reduced(&merge, none);
        let (winner, some) = (self.fresh("winner"), quote!(::core::option::Option::Some));
        let value = match is_value {
            true => quote!(#best.map(|#winner| #winner.#field)),
            false => {
                let (found, header) = (self.fresh("found"), &again.header);
                let header = code!(self, #header.skip(#winner.0).take(1));
                let last = vec![code!(self, #found = #some(#item);)];
                let each = self.each(&Stream { header, ..again }, last);
                quote!({
                    let mut #found = ::core::option::Option::None;
                    if let #some(#winner) = #best { #each }
                    #found
                })
            }
        };
        Ok(self.spelt(&stream, code!(self, #best = #merge(#best, #entry)), value))
    }

    /// What orders the items of `stream`: a count for each of its loops.
    fn positions(&mut self, stream: &mut Stream) -> proc_macro2::TokenStream {
        let outer = stream
            .outer
            .iter_mut()
            .map(|(pattern, header)| (pattern, header));
        let inner = stream
            .inner
            .iter_mut()
            .map(|it| (&mut it.pattern, &mut it.header));
        let loops = outer.chain([(&mut stream.pattern, &mut stream.header)]);
        let parallel = loops.map(|it| (it, quote!()));
        let mut positions = Vec::new();
        for ((pattern, header), iterator) in
            parallel.chain(inner.map(|it| (it, quote!(.into_iter()))))
        {
            let position = self.fresh("position");
            *pattern = code!(self, (#position, #pattern));
            *header = code!(self, #header #iterator.enumerate());
            positions.push(position);
        }
        quote!((#(#positions),*))
    }

    /// A variable that is `None`, of the type that `entry` has in the loop over `stream`.
    fn none_like(&mut self, stream: &Stream, entry: &proc_macro2::TokenStream) -> syn::Ident {
        let (like, chain) = (self.fresh("entry"), runtime());
        self.unhooked(quote!(let #like = #chain::Outcome::INFERRED;));
        self.infer(&like, stream, entry);
        self.variable(
            "none",
            quote_spanned!(self.span=> #like.of(::core::option::Option::None)),
        )
    }
}
