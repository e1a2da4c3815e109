//! What the derives report of an enum.

use super::{about, member_name, record_kind, sample};
use crate::known::scalar;
use crate::tokens::each_ident;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{DataEnum, DeriveInput, Fields, Variant};

/// The enum's `Structure`, and an `Option` of some value of it.
pub(super) fn describe(input: &DeriveInput, choice: &DataEnum) -> (TokenStream, TokenStream) {
    let private = quote!(::acc::__private);
    let (variants, tag) = (&choice.variants, stated_tag(input));
    let is_number = variants.iter().all(|it| matches!(it.fields, Fields::Unit))
        && (variants.len() > 1 || tag.is_some());
    let structure = match is_number {
        true => {
            let names = variants.iter().map(|it| &it.ident);
            let signed = quote!(false #(|| (Self::#names as i128) < 0)*);
            quote!(#private::Structure::Plain(#private::enum_type::<Self>(#signed, __acc_identity)))
        }
        false => with_values(choice, tag),
    };
    let first = variants
        .first()
        .map_or(quote!(::core::option::Option::None), sample_of);
    let this = about(quote!(Self));
    let structure = quote!(match #this::DROPS {
        true => #private::Structure::opaque::<Self>(),
        false => #structure,
    });
    (structure, first)
}

/// The type of the tag, if a `repr` states it.
fn stated_tag(input: &DeriveInput) -> Option<TokenStream> {
    let mut tag = None;
    for repr in input.attrs.iter().filter(|it| it.path().is_ident("repr")) {
        each_ident(
            repr.to_token_stream(),
            &mut |word| match scalar(&word.to_string()) {
                Some(_) => tag = Some(quote!(::core::primitive::#word)),
                None if word == "C" => _ = tag.get_or_insert(quote!(::core::ffi::c_int)),
                None => {}
            },
        );
    }
    tag
}

fn sample_of(Variant { ident, fields, .. }: &Variant) -> TokenStream {
    sample(quote!(Self::#ident), fields)
}

fn with_values(choice: &DataEnum, tag: Option<TokenStream>) -> TokenStream {
    let (private, variants) = (quote!(::acc::__private), &choice.variants);
    let described = variants.iter().map(|variant| {
        let (name, kind) = (
            variant.ident.unraw().to_string(),
            record_kind(&variant.ident, &[]),
        );
        let names = variant.fields.members().map(|it| member_name(&it));
        let (types, sample) = (
            variant.fields.iter().map(|it| about(&it.ty)),
            sample_of(variant),
        );
        quote!(#private::VariantOf {
            name: #name,
            kind: #kind,
            fields: ::std::vec![#((#names, #types::structure())),*],
            sample: #sample,
        })
    });
    let visits = variants.iter().map(|Variant { ident, fields, .. }| {
        let bindings: Vec<_> = (0..fields.len())
            .map(|n| format_ident!("__acc_field{n}"))
            .collect();
        let members = fields.members();
        quote!(Self::#ident { #(#members: ref #bindings),* } => {
            #(__acc_visit(::core::ptr::from_ref(#bindings).cast());)*
        })
    });
    let tag_bytes = match tag {
        Some(tag) => quote!(::core::option::Option::Some(::core::mem::size_of::<#tag>())),
        None => quote!(::core::option::Option::None),
    };
    let (names, numbers) = (variants.iter().map(|it| &it.ident), 0..variants.len());
    quote!(unsafe {
        #private::Enumeration::<Self> {
            variants: ::std::vec![#(#described),*],
            tag_bytes: #tag_bytes,
            which: |__acc_at| match *__acc_at.cast::<Self>() { #(Self::#names { .. } => #numbers,)* },
            fields: |__acc_at, __acc_visit| match *__acc_at.cast::<Self>() { #(#visits)* },
        }
        .structure()
    })
}
