//! Small tools for raw tokens.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// Calls `each` for every identifier that does not follow a `.`, at any depth.
pub fn each_ident(tokens: TokenStream, each: &mut dyn FnMut(Ident)) {
    let mut dots = 0;
    for token in tokens {
        let is_dot = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.');
        match token {
            TokenTree::Ident(ident) if dots != 1 => each(ident),
            TokenTree::Group(group) => each_ident(group.stream(), each),
            _ => {}
        }
        dots = if is_dot { dots + 1 } else { 0 };
    }
}

/// Whether `syntax` holds an identifier for which `wanted` is true.
pub fn mentions(syntax: &impl ToTokens, wanted: impl Fn(&Ident) -> bool) -> bool {
    let mut found = false;
    each_ident(syntax.to_token_stream(), &mut |ident| {
        found |= wanted(&ident)
    });
    found
}

/// How often `syntax` holds `name`, as [`each_ident`] sees it.
pub fn occurrences(name: &Ident, syntax: &impl ToTokens) -> usize {
    let mut count = 0;
    each_ident(syntax.to_token_stream(), &mut |word| {
        count += usize::from(word == *name)
    });
    count
}

/// As [`mentions`], with the names of methods and fields.
pub fn any_word(syntax: &impl ToTokens, wanted: impl Fn(&Ident) -> bool + Copy) -> bool {
    syntax
        .to_token_stream()
        .into_iter()
        .any(|token| match token {
            TokenTree::Ident(word) => wanted(&word),
            TokenTree::Group(group) => any_word(&group.stream(), wanted),
            _ => false,
        })
}

/// `group` with other contents.
pub fn refill(group: &Group, contents: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), contents);
    refilled.set_span(group.span());
    refilled.into()
}

/// A span for generated code that errors locate at `span`, and that lints leave alone.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The attribute that keeps a second copy of the user's code from raising lints.
pub fn allow_all() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, unreachable_code, unreachable_pub, nonstandard_style,
            overflowing_literals, dangerous_implicit_autorefs,
            private_interfaces, private_bounds, non_local_definitions,
            missing_docs, missing_debug_implementations, missing_copy_implementations,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// A directive asks for an index loop, so these lints would be wrong.
pub fn allow_index_loops() -> syn::Attribute {
    syn::parse_quote!(#[allow(clippy::needless_range_loop, clippy::manual_memcpy, clippy::manual_slice_fill)])
}

/// The runtime's `Site` of the code at `span`.
pub fn site(span: Span) -> TokenStream {
    let line = u32::try_from(span.start().line).unwrap_or(0);
    quote!(::acc::__private::Site { file: ::core::file!(), line: #line })
}

/// A statement that compiles only if the user's path `written` names the function `expected`.
pub fn require_library(written: &syn::Expr, expected: TokenStream) -> TokenStream {
    let span = crate::lower::Extent::of(written).last;
    quote::quote_spanned!(span=> ::acc::bounds::OfLibrary::require((#written, #expected));)
}

/// Any number of whole statements, which no pass looks into.
pub fn opaque(tokens: TokenStream) -> syn::Stmt {
    syn::Stmt::Item(syn::Item::Verbatim(tokens))
}

/// The message of `call`, an `assert!` whose only argument is `condition`.
pub fn assertion_failed(call: &syn::Macro, condition: &impl ToTokens) -> String {
    // Tokens that have been through a macro print with spaces of their own.
    let written = call.delimiter.span().join().source_text();
    let written = written
        .as_ref()
        .and_then(|it| it.get(1..it.len().checked_sub(1)?));
    let printed = quote!(#condition).to_string();
    let words: Vec<_> = written.unwrap_or(&printed).split_whitespace().collect();
    format!(
        "assertion failed: {}",
        words.join(" ").trim_end_matches(',')
    )
}

/// `wrapper.0`, for the runtime's `Postfix`.
pub fn postfix(wrapper: syn::Expr, span: Span) -> syn::Expr {
    syn::Expr::Field(syn::ExprField {
        attrs: Vec::new(),
        base: Box::new(wrapper),
        dot_token: syn::Token![.](span),
        member: syn::Member::Unnamed(syn::Index { index: 0, span }),
    })
}
