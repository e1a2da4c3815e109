//! Small pieces of generated code.

use super::places::{base, base_mut};
use crate::directive::{DataItem, Directive, Queue, place_path, place_text};
use crate::names::unwrapped;
use crate::tokens::{generated_at, site};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Ident};

/// The runtime's module for generated code.
pub struct Runtime;

impl ToTokens for Runtime {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote!(::acc::__private));
    }
}

/// What host code may do to a place, as the runtime's `Intent`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// It takes the value, which only rustc can tell from a move.
    Value,
    /// Anything at all, moving and dropping included.
    Write,
}

impl Intent {
    pub fn of_borrow(mutable: bool) -> Self {
        if mutable { Self::Write } else { Self::Read }
    }

    /// For a variable or a field whose type no hook can look at.
    pub fn of_whole(self) -> Self {
        Self::of_borrow(self != Self::Read)
    }
}

impl ToTokens for Intent {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Read => quote!(#Runtime::Intent::Read),
            Self::Value => quote!(#Runtime::Intent::Value),
            Self::Write => quote!(#Runtime::Intent::Write),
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

/// Evaluates `hooks` just before `expr`, which keeps the type that is expected of it. Their
/// temporaries last as long as its own.
pub fn precede(expr: &mut Expr, hooks: &TokenStream) {
    wrap(expr, |it| quote!((match #hooks { _ => #it })));
}

/// Runs `statements` just before `expr`.
pub fn open_with(expr: &mut Expr, statements: &TokenStream) {
    if !statements.is_empty() {
        precede(expr, &quote!({ #statements }));
    }
}

/// Evaluates `hooks` just after `expr`, or if that is a place, after the last part that runs code.
pub fn follow(expr: &mut Expr, hooks: &TokenStream) {
    match expr {
        Expr::Index(element) => follow_value(&mut element.index, hooks),
        _ => match base_mut(expr) {
            Some(inner) if place_path(inner).is_none() => follow(inner, hooks),
            _ => follow_value(expr, hooks),
        },
    }
}

/// Evaluates `hooks` just after the value of `expr`.
pub fn follow_value(expr: &mut Expr, hooks: &TokenStream) {
    *expr = unwrapped(expr).clone();
    wrap(
        expr,
        |it| quote!(#Runtime::first(#it, #[allow(unreachable_code)] #hooks)),
    );
}

/// Gives a field in shorthand its name, if its value has been rewritten.
pub fn spell_out(field: &mut syn::FieldValue) {
    if !matches!(field.expr, Expr::Path(_)) {
        field.colon_token.get_or_insert_default();
    }
}

/// An `Inspect` of `place`.
pub fn inspect(place: &impl ToTokens) -> TokenStream {
    quote!(unsafe { #Runtime::Inspect::new(&raw const #place) })
}

/// A variable, and the statements that make it a `Probe` of the type of `place`.
pub fn type_of(place: &Expr) -> (Ident, TokenStream) {
    let probe = Ident::new("probe", Span::mixed_site());
    // Dead code is typed but not borrow-checked, so this borrows nothing.
    let statements = quote! {
        let #probe = #Runtime::fields::Probe::new();
        #[allow(unreachable_code)]
        if false {
            ::core::unreachable!();
            #probe.of(&raw const #place);
        }
    };
    (probe, statements)
}

pub fn form(is_borrow: bool, is_alone: bool) -> TokenStream {
    quote!(#Runtime::Form { is_borrow: #is_borrow, is_alone: #is_alone })
}

/// A reference to the runtime's `Expression`.
pub fn expression(span: Span, text: &str) -> TokenStream {
    let value = expression_value(span, text);
    quote!(&#value)
}

pub fn expression_value(span: Span, text: &str) -> TokenStream {
    let site = site(span);
    quote!(#Runtime::Expression { site: #site, text: #text })
}

/// `expr` as messages show it, with `..` for its indices and arguments.
pub fn text(expr: &Expr) -> String {
    fn within(expr: &Expr, depth: usize) -> String {
        match expr {
            _ if place_path(expr).is_some() => place_text(expr),
            _ if depth == 0 => "..".to_owned(),
            Expr::Index(element) => format!("{}[..]", within(&element.expr, depth - 1)),
            Expr::Field(field) => format!(
                "{}.{}",
                within(&field.base, depth - 1),
                field.member.to_token_stream()
            ),
            Expr::MethodCall(call) => {
                format!("{}.{}(..)", within(&call.receiver, depth - 1), call.method)
            }
            Expr::Call(call) => format!("{}(..)", within(&call.func, depth - 1)),
            _ => base(expr).map_or("..".to_owned(), |inner| within(inner, depth - 1)),
        }
    }
    within(expr, 4)
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// The storage in a place that a directive names.
pub fn storage(place: &Expr) -> TokenStream {
    // With the user's own span, an error has no note about the macro.
    let span = syn::spanned::Spanned::span(place);
    let reached = quote::quote_spanned!(span=> ::acc::bounds::Readable::read(&#place));
    quote!(#Runtime::Place::reached(#reached))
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
    queue_ids(queues)
        .iter()
        .map(|it| quote!(#Runtime::wait(#it);))
        .collect()
}

/// As [`waits`], but it is `follower`, an `Option` from [`queue`], that waits and not the host.
pub fn waits_on(queues: &[Expr], follower: &TokenStream) -> TokenStream {
    let (each, on) = (
        queue_ids(queues),
        Ident::new("follower", Span::mixed_site()),
    );
    let each = each
        .iter()
        .map(|it| quote!(#Runtime::wait_async(#it, #on);));
    quote!(if let ::core::option::Option::Some(#on) = #follower { #(#each)* })
}

fn queue_ids(queues: &[Expr]) -> Vec<TokenStream> {
    match queues {
        [] => vec![quote!(::core::option::Option::None)],
        _ => (queues
            .iter()
            .map(|it| optional(Some(quote!(#Runtime::QueueId::new(#it))))))
        .collect(),
    }
}
