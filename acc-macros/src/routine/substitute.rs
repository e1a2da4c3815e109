//! Replaces `self` and `Self` in code that moves out of its function or its `impl` block.

use crate::tokens::refill;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ImplItem, ItemImpl, PathArguments, Type};

fn is_colon(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == ':')
}

/// The name that follows `::` at the start of `tokens`.
fn member(tokens: &[TokenTree]) -> Option<&TokenTree> {
    tokens
        .get(2)
        .filter(|_| is_colon(tokens.first()) && is_colon(tokens.get(1)))
}

/// Calls `replace` with the tokens from each identifier on. It gives what stands for how many.
fn rewrite(
    code: TokenStream,
    replace: &impl Fn(&Ident, &[TokenTree]) -> Option<(TokenStream, usize)>,
) -> TokenStream {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let (mut output, mut rest) = (TokenStream::new(), &tokens[..]);
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        match token {
            TokenTree::Group(group) => {
                output.extend([refill(group, rewrite(group.stream(), replace))])
            }
            TokenTree::Ident(name) if let Some((replacement, more)) = replace(name, after) => {
                output.extend(replacement);
                rest = &after[more..];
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
        (name == "self" && member(after).is_none()).then(|| (renamed().into_token_stream(), 0))
    })
}

/// `code` with `Self` and the associated types of `block` written out.
pub(super) fn self_type(code: TokenStream, block: &ItemImpl) -> TokenStream {
    rewrite(code, &|name, after| {
        // A module has a `Self` of its own.
        if let (
            true,
            [
                module @ TokenTree::Ident(_),
                contents @ TokenTree::Group(_),
                ..,
            ],
        ) = (name == "mod", after)
        {
            return Some((quote!(#name #module #contents), 2));
        }
        if name != "Self" {
            return None;
        }
        let associated = block
            .items
            .iter()
            .find_map(|item| match (item, member(after)?) {
                (ImplItem::Type(it), TokenTree::Ident(name)) if it.ident == *name => Some(&it.ty),
                _ => None,
            });
        // `IndexMut` has the `Output` of `Index`.
        if let (None, Some(TokenTree::Ident(output)), Some((_, path, _))) =
            (associated, member(after), &block.trait_)
            && let Some(last) = path
                .segments
                .last()
                .filter(|it| it.ident == "IndexMut" && output == "Output")
        {
            let (this, index) = (&block.self_ty, &last.arguments);
            return Some((quote!(<#this as ::core::ops::Index #index>), 0));
        }
        let (ty, more) = associated.map_or((&*block.self_ty, 0), |ty| (ty, 3));
        let written = anywhere(ty, member(&after[more..]).is_some());
        let is_other = associated.is_some() && !written.to_string().starts_with("Self ::");
        Some((
            if is_other {
                self_type(written, block)
            } else {
                written
            },
            more,
        ))
    })
}

/// `ty` in a form that expressions and patterns take too.
fn anywhere(ty: &Type, before_member: bool) -> TokenStream {
    match ty {
        Type::Group(inner) => anywhere(&inner.elem, before_member),
        Type::Path(path) => {
            let mut path = path.clone();
            for segment in &mut path.path.segments {
                if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                    arguments.colon2_token.get_or_insert_default();
                }
            }
            quote!(#path)
        }
        _ if before_member => quote!(<#ty>),
        _ => quote!(#ty),
    }
}
