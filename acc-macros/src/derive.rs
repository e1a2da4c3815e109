//! `#[derive(acc::DeviceType)]`: reports rustc's layout of a struct or a field-less enum.

use crate::errors::Errors;
use crate::tokens::{allow_all, generated_at, mentions};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput};

pub fn device_type(input: &DeriveInput, errors: &mut Errors) -> TokenStream {
    let name = &input.ident;
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let help = "pass the borrowed data beside the struct, or name its fields in the loop";
        errors.report(lifetime, "a `DeviceType` cannot borrow", help);
        return TokenStream::new();
    }
    let repr = |word: &str| {
        input
            .attrs
            .iter()
            .find(|it| it.path().is_ident("repr") && mentions(it, |it| it == word))
    };
    if let Some(packed) = repr("packed") {
        errors.report(
            packed,
            "a `DeviceType` cannot be `packed`",
            "remove `packed`: a GPU reads only aligned fields",
        );
    }
    let ty = match &input.data {
        Data::Struct(record) => record_type(name, record),
        Data::Enum(choice) => enum_type(input, choice, errors),
        Data::Union(union) => {
            errors.report(
                union.union_token,
                "a `DeviceType` cannot be a union",
                "write a struct",
            );
            quote!(::acc::__private::typing::diverge())
        }
    };
    let implement = |header: TokenStream, bound: TokenStream, body: TokenStream| {
        let mut generics = input.generics.clone();
        generics
            .type_params_mut()
            .for_each(|param| param.bounds.push(syn::parse_quote!(#bound)));
        let ((parameters, arguments, bounds), allow) = (generics.split_for_impl(), allow_all());
        quote_spanned! {generated_at(name.span())=>
            #[automatically_derived]
            #allow
            unsafe impl #parameters #header for #name #arguments #bounds { #body }
        }
    };
    let (kernel_type, device_type) = (
        quote!(::acc::__private::KernelType),
        quote!(::acc::DeviceType),
    );
    let described = implement(
        kernel_type.clone(),
        kernel_type,
        quote! {
            fn kernel_type() -> ::acc::__private::Ty { #ty }
        },
    );
    let plain = implement(device_type.clone(), device_type, plain_fields(&input.data));
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        #described
        #plain
        #[automatically_derived]
        impl #parameters ::acc::__private::typing::Derived for #name #arguments #bounds {}
    }
}

/// Requires every field to be plain data.
fn plain_fields(data: &Data) -> TokenStream {
    let Data::Struct(record) = data else {
        return TokenStream::new();
    };
    let checks = record.fields.iter().map(|syn::Field { ty, .. }| {
        quote_spanned!(generated_at(ty.span())=> <#ty as ::acc::DeviceType>::check_fields();)
    });
    quote!(fn check_fields() { #(#checks)* })
}

fn record_type(name: &syn::Ident, record: &syn::DataStruct) -> TokenStream {
    let fields =
        record
            .fields
            .members()
            .zip(&record.fields)
            .map(|(member, syn::Field { ty, .. })| {
                let name = match &member {
                    syn::Member::Named(name) => name.unraw().to_string(),
                    syn::Member::Unnamed(position) => position.index.to_string(),
                };
                quote!(::acc::__private::Field {
                    name: #name,
                    offset: ::core::mem::offset_of!(Self, #member),
                    ty: <#ty as ::acc::__private::KernelType>::kernel_type(),
                })
            });
    let (name, derives) = (name.unraw().to_string(), derives(record.struct_token.span));
    quote!(::acc::__private::record_type::<Self>(
        ::acc::__private::RecordKind::Struct { name: #name, derives: #derives },
        ::std::vec![#(#fields),*],
    ))
}

fn enum_type(input: &DeriveInput, choice: &syn::DataEnum, errors: &mut Errors) -> TokenStream {
    let with_fields = choice
        .variants
        .iter()
        .filter(|it| !matches!(it.fields, syn::Fields::Unit));
    let earlier = errors.count();
    for variant in with_fields {
        let help = "keep a field-less enum and the values side by side in a struct";
        errors.report(
            &variant.fields,
            "the variants of a `DeviceType` cannot have fields",
            help,
        );
    }
    if choice.variants.len() < 2 && !input.attrs.iter().any(|it| it.path().is_ident("repr")) {
        errors.report(
            &input.ident,
            "an enum with fewer than two variants takes no memory",
            "add `#[repr(u8)]`",
        );
    }
    if errors.count() > earlier {
        return quote!(::acc::__private::typing::diverge());
    }
    let (variants, derives) = (
        choice.variants.iter().map(|it| &it.ident),
        derives(choice.enum_token.span),
    );
    quote!(::acc::__private::enum_type::<Self>(false #(|| (Self::#variants as i128) < 0)*, #derives))
}

/// A hand-written comparison must not be taken for a derived one. Where the source does not show
/// the derive, a kernel that compares such values runs on the CPU and says so.
fn derives(keyword: Span) -> TokenStream {
    let derived = crate::source::derives(keyword);
    let [equality, ordering] =
        ["PartialEq", "PartialOrd"].map(|name| derived.iter().any(|it| it == name));
    quote!(::acc::__private::Derives { equality: #equality, ordering: #ordering })
}
