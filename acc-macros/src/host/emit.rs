//! Small pieces of generated code.

use crate::directive::{DataItem, Directive, Queue, place_text};
use crate::tokens::{generated_at, site};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

/// The runtime's module for generated code.
pub struct Runtime;

impl ToTokens for Runtime {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote!(::acc::__private));
    }
}

/// What host code may do to a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It asks for a length, or only borrows.
    Shape,
    Read,
    /// Anything at all, moving and dropping included.
    Write,
}

impl Access {
    pub fn of_borrow(mutable: bool) -> Self {
        if mutable { Self::Write } else { Self::Read }
    }
}

impl ToTokens for Access {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Shape => quote!(#Runtime::Access::Shape),
            Self::Read => quote!(#Runtime::Access::Read),
            Self::Write => quote!(#Runtime::Access::Write),
        });
    }
}

/// Replaces `expr` with the code that `around` makes of it. Errors about the result show at `expr`.
pub fn wrap(expr: &mut Expr, around: impl FnOnce(&TokenStream) -> TokenStream) {
    let inner = expr.to_token_stream();
    let spans = || inner.clone().into_iter().map(|token| token.span());
    let mut code = Vec::from_iter(around(&inner));
    for (position, span) in [(0, spans().next()), (code.len() - 1, spans().last())] {
        let token = &mut code[position];
        token.set_span(token.span().located_at(span.unwrap_or(token.span())));
    }
    *expr = Expr::Verbatim(TokenStream::from_iter(code));
}

/// The value of `call`, with other expressions evaluated around it. A block would drop its
/// temporaries early, and a function would force the expected type on it.
pub fn between(before: &TokenStream, call: &TokenStream, after: &TokenStream) -> TokenStream {
    quote!((#Runtime::Between(#before, #call, #[allow(unreachable_code)] #after)).value())
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// The storage in a place that a directive names.
pub fn storage(place: &Expr) -> TokenStream {
    let span = generated_at(syn::spanned::Spanned::span(place));
    quote::quote_spanned!(span=> #Runtime::Place::of(&#place))
}

/// The elements that `item` names.
pub fn part(item: &DataItem) -> TokenStream {
    match &item.range {
        Some(range) => {
            let span = generated_at(syn::spanned::Spanned::span(range));
            quote::quote_spanned!(span=> #Runtime::Part::of_range(&(#range)))
        }
        None => quote!(#Runtime::Part::Whole),
    }
}

/// A reference to the runtime's account of a place in the directive at `span`.
pub fn named(
    place: &Expr,
    links: Option<TokenStream>,
    part: &TokenStream,
    span: Span,
) -> TokenStream {
    let (name, links, site) = (place_text(place), optional(links), site(span));
    let path = super::variables::path_of(place);
    quote!(&#Runtime::Named { name: #name, links: #links, path: #path, part: #part, site: #site })
}

/// The `async` clause, as an `Option`.
pub fn queue(directive: &Directive) -> TokenStream {
    optional(directive.queue.as_ref().map(|queue| match queue {
        Queue::Default => quote!(#Runtime::QueueId::DEFAULT),
        Queue::Numbered(number) => quote!(#Runtime::QueueId::new(#number)),
    }))
}

/// Statements that wait for `queues`, or with none for all.
pub fn waits(queues: &[Expr]) -> TokenStream {
    if queues.is_empty() {
        return quote!(#Runtime::wait(::core::option::Option::None););
    }
    let wait = |queue| {
        let queue = optional(Some(quote!(#Runtime::QueueId::new(#queue))));
        quote!(#Runtime::wait(#queue);)
    };
    queues.iter().map(wait).collect()
}
