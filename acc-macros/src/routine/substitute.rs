//! Replaces `self` and `Self` in code that moves out of its function or its `impl` block.

use crate::tokens::refill;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Type;

fn is_colon(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == ':')
}

/// The name that follows `::` at the start of `tokens`.
fn member(tokens: &[TokenTree]) -> Option<&TokenTree> {
    tokens
        .get(2)
        .filter(|_| is_colon(tokens.first()) && is_colon(tokens.get(1)))
}

/// Calls `replace` with the tokens from each identifier on. It gives what stands for that.
fn rewrite(
    code: TokenStream,
    replace: &impl Fn(&Ident, &[TokenTree]) -> Option<TokenStream>,
) -> TokenStream {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let (mut output, mut rest) = (TokenStream::new(), &tokens[..]);
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        match token {
            TokenTree::Group(group) => {
                output.extend([refill(group, rewrite(group.stream(), replace))])
            }
            TokenTree::Ident(name) if let Some(replacement) = replace(name, after) => {
                output.extend(replacement)
            }
            _ => output.extend([token.clone()]),
        }
    }
    output
}

/// `code` with `__acc_self` for the variable `self`.
pub(super) fn receiver(code: TokenStream) -> TokenStream {
    rewrite(code, &|name, after| {
        let renamed = || Ident::new("__acc_self", Span::call_site().located_at(name.span()));
        (name == "self" && member(after).is_none()).then(|| renamed().into_token_stream())
    })
}

/// `code` with `this` for `Self`.
pub(super) fn self_type(code: TokenStream, this: &Type) -> TokenStream {
    rewrite(code, &|name, after| {
        let written = || {
            if member(after).is_some() {
                quote!(<#this>)
            } else {
                quote!(#this)
            }
        };
        (name == "Self").then(written)
    })
}
