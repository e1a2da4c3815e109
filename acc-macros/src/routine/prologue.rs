//! The prologue by which a method answers a probe. The runtime's `typing::probe` explains it.

use super::mirror::is_opaque;
use crate::tokens::allow_all;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Block, Signature};

/// Whether a function may have one.
pub(super) fn is_possible(signature: &Signature) -> bool {
    signature.constness.is_none() && signature.abi.is_none()
}

/// Puts it before `body`. `reached` gives the runtime's `Reached`, and may name `__acc_identity`.
pub(super) fn add(
    attributes: &mut Vec<Attribute>,
    signature: &Signature,
    body: &mut Block,
    reached: TokenStream,
) {
    let rest = match attributes
        .iter()
        .any(|it| it.path().is_ident("track_caller"))
    {
        true => quote!(#body),
        false => {
            attributes.push(syn::parse_quote!(#[track_caller]));
            let output = Some(&signature.output).filter(|it| !is_opaque(it));
            quote!(::acc::__private::typing::run(#[inline(always)] move || #output #body))
        }
    };
    let allow = allow_all();
    let both = quote! {
        #allow
        if ::acc::__private::typing::is_probe() {
            ::acc::__private::typing::leave(move |__acc_identity| #reached)
        }
        #rest
    };
    body.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(both), None)];
}
