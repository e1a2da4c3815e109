//! A `fold` whose accumulators are variables of the host, which the loop updates in place.
//!
//! rayon may give one `fold` all the items, and may `reduce` them one by one. So this also serves
//! its accumulators that own arrays, such as a histogram, of which no item could have a copy.

use super::closures::{closure, means_another};
use super::ends::{symbol_of_update, tail};
use super::stream::Stream;
use super::{Speller, Spelt, code};
use crate::names::{as_ident, unwrapped};
use crate::tokens::mentions;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Pat};

/// Whether the value of `start` visibly owns an array.
pub fn owns_array(start: &Expr) -> bool {
    mentions(start, |it| it == "vec") || mentions(start, |it| it.to_string().starts_with("Array"))
}

fn name_in(pat: &Pat) -> Option<Ident> {
    match pat {
        Pat::Ident(it) if it.by_ref.is_none() => Some(it.ident.clone()),
        Pat::Type(it) => name_in(&it.pat),
        _ => None,
    }
}

/// Makes `return acc` a plain `return`, and notes any other.
struct Returns(String, bool);

impl syn::visit_mut::VisitMut for Returns {
    fn visit_expr_return_mut(&mut self, it: &mut syn::ExprReturn) {
        self.1 |= it.expr.take().to_token_stream().to_string() != self.0;
    }

    fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}
}

/// The first parameter of a `fold`'s closure, as one variable or a tuple of them.
pub struct Accumulators {
    pub names: Vec<Ident>,
    /// What the closure ends in, for each.
    pub values: Vec<Expr>,
    pub ty: Option<syn::Type>,
    /// Without that parameter. Its `return`s give nothing.
    pub function: syn::ExprClosure,
}

impl Accumulators {
    pub fn of(function: &Expr) -> Option<Self> {
        let mut function = closure(function)?.clone();
        let mut params = std::mem::take(&mut function.inputs).into_iter();
        let (first, ty) = match params.next()? {
            Pat::Type(typed) => (*typed.pat, Some(*typed.ty)),
            other => (other, None),
        };
        (function.inputs, function.output) = (params.collect(), syn::ReturnType::Default);
        let (names, whole) = match &first {
            Pat::Tuple(parts) => {
                let names: Vec<_> = parts.elems.iter().map(name_in).collect::<Option<_>>()?;
                (names.clone(), quote!((#(#names),*)))
            }
            only => name_in(only).map(|name| (vec![name.clone()], quote!(#name)))?,
        };
        let value = tail(&mut function.body)?;
        let values = match (&first, unwrapped(value)) {
            (Pat::Tuple(_), Expr::Tuple(parts)) => Vec::from_iter(parts.elems.clone()),
            _ => vec![value.clone()],
        };
        let mut returns = Returns(whole.to_string(), false);
        syn::visit_mut::VisitMut::visit_expr_mut(&mut returns, &mut function.body);
        (!returns.1 && names.len() == values.len()).then_some(Self {
            names,
            values,
            ty,
            function,
        })
    }
}

impl Speller<'_, '_> {
    /// Gives nothing, and changes nothing, unless `function` visibly updates its accumulators.
    pub(super) fn fold_in_place(
        &mut self,
        stream: &Stream,
        start: &Expr,
        function: &Expr,
        spread: bool,
    ) -> Option<Spelt> {
        let Accumulators {
            names,
            values,
            mut function,
            ..
        } = Accumulators::of(function)?;
        let whole: Expr = code!(self, (#(#names),*));
        let (mut clauses, mut updates) = (quote!(), quote!());
        for (name, value) in names.iter().zip(&values) {
            match unwrapped(start) {
                _ if as_ident(value) != Some(name) => {
                    let symbol = symbol_of_update(name, value)?;
                    clauses.extend(quote!(reduction(#symbol: #name),));
                    updates.extend(quote!(#name = #value;));
                }
                Expr::Tuple(parts) if names.len() == 1 => {
                    let fields = (0..parts.elems.len()).map(syn::Index::from);
                    clauses.extend(quote!(#(reduction(+: #name.#fields),)*));
                }
                _ => clauses.extend(quote!(reduction(+: #name),)),
            }
        }
        *tail(&mut function.body)? = code!(self, { #updates });
        let is_taken = |name: &Ident| {
            mentions(&self.each(stream, Vec::new()), |it| it == name)
                || self.arguments.iter().any(|it| means_another(name, it))
        };
        if names.iter().any(is_taken) {
            return None;
        }
        let (outcome, mut stream) = (self.outcome.clone(), stream.clone());
        self.on_host(code!(self, let (#(mut #names),*) = #outcome.of(#start);));
        self.clauses.extend(clauses);
        let items = stream.arguments(spread);
        let body = self.apply(&mut stream, &function.into(), items);
        Some(self.spelt(&stream, body, whole))
    }
}
