//! The attributes that stand on items.

use crate::directive::{self, Directive, Kind};
use crate::errors::Errors;
use crate::fragments::parenthesised;
use crate::lower::Extent;
use crate::tokens::allow_index_loops;
use crate::{conditions, construct, host, imports, nesting, routine};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Block, ImplItem, Item, ItemImpl, Signature};

/// Expands the attribute `kind(clauses)` on `item`.
pub fn expand(kind: Kind, clauses: TokenStream, item: TokenStream) -> TokenStream {
    if let Err(error) = nesting::check(&clauses).and_then(|()| nesting::check(&item)) {
        return error.into_compile_error();
    }
    let (clauses, item) = (parenthesised(clauses), parenthesised(item));
    // rustc has a better message for an item that does not parse.
    let escaped = |_| syn::parse2(directive::escape_keywords(item.clone()));
    let Ok(mut parsed) = syn::parse2::<Item>(item.clone()).or_else(escaped) else {
        return item;
    };
    let name = format_ident!("{}", kind.name());
    if let Some(both) = conditions::split(&quote!(#[::acc::#name(#clauses)]), &parsed) {
        return both;
    }
    imports::keep_used(&mut parsed);
    let mut errors = Errors::default();
    directive::settle(&mut parsed, &mut errors);
    if kind != Kind::ParallelLoop {
        Directive::parse(kind, Span::call_site(), clauses.clone(), &mut errors);
    }
    let expanded = match (kind, parsed) {
        (Kind::Routine, Item::Fn(function)) => {
            let marker = host::accessor_marker(&function.vis, &function.sig, &function.block);
            let routine = routine::function(function, &mut errors);
            quote!(#routine #marker)
        }
        (Kind::Routine, Item::Impl(block)) => impl_block(block, true, &mut errors),
        (Kind::Routine, Item::Trait(definition)) => routine::provided(definition, &mut errors),
        (Kind::Offload, Item::Impl(block)) => impl_block(block, false, &mut errors),
        (Kind::Offload | Kind::ParallelLoop, Item::Fn(mut function)) => {
            if kind == Kind::ParallelLoop {
                function
                    .attrs
                    .push(syn::parse_quote!(#[acc::parallel_loop(#clauses)]));
            }
            offload(
                &mut function.attrs,
                &mut function.sig,
                &mut function.block,
                None,
                &mut errors,
            );
            function.into_token_stream()
        }
        _ => {
            misplaced(kind, &mut errors);
            item
        }
    };
    let errors = errors.into_tokens();
    quote!(#expanded #errors)
}

fn misplaced(kind: Kind, errors: &mut Errors) {
    let (stands_on, help) = match kind {
        Kind::Offload => ("a function or an `impl` block", "move it there"),
        Kind::Routine => ("a function, an `impl` block or a trait", "move it there"),
        Kind::ParallelLoop => ("a `for` loop or a function", "move it there"),
        _ => (
            "a statement",
            "move it into the body, and put `#[acc::offload]` on the function",
        ),
    };
    let problem = format!("`acc::{}` stands on {stands_on}", kind.name());
    errors.report(Extent::of_span(Span::call_site()), problem, help);
}

fn impl_block(mut block: ItemImpl, all_routines: bool, errors: &mut Errors) -> TokenStream {
    let header = ItemImpl {
        items: Vec::new(),
        ..block.clone()
    };
    let written = block.clone();
    let (mirrors, routines) = routine::members(&mut block, all_routines, errors);
    if block.trait_.is_some() && !routines.is_empty() {
        // A routine's first statement would make the canonical body look like another.
        block.attrs.push(syn::parse_quote! {
            #[allow(clippy::non_canonical_clone_impl, clippy::non_canonical_partial_ord_impl)]
        });
    }
    for (position, item) in block.items.iter_mut().enumerate() {
        if let (ImplItem::Fn(member), false) = (item, routines.contains(&position)) {
            offload(
                &mut member.attrs,
                &mut member.sig,
                &mut member.block,
                Some(&header),
                errors,
            );
        }
    }
    let markers = host::accessor_markers(&written, &routines);
    quote!(#block #mirrors #markers)
}

fn offload(
    attributes: &mut Vec<Attribute>,
    signature: &mut Signature,
    body: &mut Block,
    owner: Option<&ItemImpl>,
    errors: &mut Errors,
) {
    let ours =
        |it: &mut Attribute| matches!(Kind::of(it), Some(Kind::Offload | Kind::ParallelLoop));
    for attribute in attributes.extract_if(.., ours) {
        if Kind::of(&attribute) == Some(Kind::ParallelLoop) {
            construct::move_to_only_loop(attribute, &signature.ident, body, errors);
        }
    }
    construct::expand_function(signature, body, owner, errors);
    host::track_caller(attributes, signature, body);
    attributes.insert(0, allow_index_loops());
}
