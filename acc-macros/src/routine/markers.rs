//! How routines that have no mirror announce themselves: to rustc by a marker `impl`, and at link
//! time to the registry. Both are guesses, which a probe confirms.

use super::mirror::{self, arguments_of, is_opaque};
use super::substitute;
use crate::tokens::{allow_all, mentions};
use crate::typing::operator_trait;
use acc_kernels::ir::name_hash;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{
    FnArg, GenericArgument, GenericParam, Generics, Ident, ItemImpl, ItemTrait, Signature, Type,
};

pub(super) fn hash(signature: &Signature) -> u64 {
    name_hash(&signature.ident.unraw().to_string())
}

/// A routine, and its `cfg` attributes.
pub(super) struct Member {
    pub(super) signature: Signature,
    pub(super) conditions: TokenStream,
}

/// Items that the user's code cannot see.
pub(super) fn hidden(items: TokenStream) -> TokenStream {
    let allow = allow_all();
    quote!(#allow const _: () = { use ::acc::__private::typing as __acc; #items };)
}

/// Tells the registry that the type of `block`, or any type, has these routines.
pub(super) fn registration<'a>(
    block: Option<&ItemImpl>,
    routines: impl Iterator<Item = &'a Signature>,
) -> TokenStream {
    let owner = block.map_or(quote!(""), |block| match peeled(&block.self_ty) {
        ty if block.generics.params.is_empty() => quote!(::core::any::type_name::<#ty>()),
        Type::Path(ty)
            if let Some(last) = ty.path.segments.last()
                && !is_parameter(&block.generics, &last.ident) =>
        {
            last.ident.unraw().to_string().into_token_stream()
        }
        _ => quote!(""),
    });
    let names = routines.map(hash);
    quote!(::acc::__private::submit!(::acc::__private::typing::Registered::Block {
        owner: || #owner,
        names: &[#(#names),*],
    });)
}

fn peeled(ty: &Type) -> &Type {
    match ty {
        Type::Reference(it) => peeled(&it.elem),
        Type::Group(it) => peeled(&it.elem),
        Type::Paren(it) => peeled(&it.elem),
        _ => ty,
    }
}

fn is_parameter(generics: &Generics, name: &Ident) -> bool {
    generics.params.iter().any(|param| match param {
        GenericParam::Type(it) => it.ident == *name,
        GenericParam::Const(it) => it.ident == *name,
        GenericParam::Lifetime(_) => false,
    })
}

fn type_arguments(path: &syn::Path) -> Vec<&Type> {
    let Some(syn::PathArguments::AngleBracketed(it)) = path.segments.last().map(|it| &it.arguments)
    else {
        return Vec::new();
    };
    let types = it.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

/// The markers of the routines of a trait's `impl` block.
pub(super) fn of_impl(block: &ItemImpl, path: &syn::Path, routines: &[Member]) -> TokenStream {
    let markers = routines.iter().enumerate().map(|(position, Member { signature, conditions })| {
        let (marker, hash) = (format_ident!("__AccMarker{position}"), hash(signature));
        let (generics, key, items) = operator(block, path, signature).unwrap_or_else(|| method(block, path, signature));
        let bounds = &generics.where_clause;
        let implemented = quote!(impl #generics __acc::Marked<#marker, #key> for __acc::Named<#hash> #bounds { #items });
        let implemented = substitute::self_type(implemented, &block.self_ty);
        quote!(pub struct #marker; #conditions #implemented)
    });
    markers.collect()
}

/// The generics, the key and the items of the marker of an operator.
fn operator(
    block: &ItemImpl,
    path: &syn::Path,
    signature: &Signature,
) -> Option<(Generics, TokenStream, TokenStream)> {
    let (this, name) = (&block.self_ty, &signature.ident);
    let operator = operator_trait(&name.to_string())
        .filter(|it| path.segments.last().is_some_and(|last| last.ident == *it))?;
    let right = match (signature.inputs.len(), type_arguments(path).first()) {
        (1, _) => quote!(()),
        (_, Some(right)) => quote!(#right),
        (_, None) => quote!(#this),
    };
    let items = operator.to_string().starts_with("Index").then(|| {
        quote! {
            fn function() -> ::core::option::Option<::core::any::TypeId> {
                ::core::option::Option::Some(__acc::type_id_of(&<#this as #path>::#name))
            }
        }
    });
    Some((
        block.generics.clone(),
        quote!(#this, (), #right, ()),
        quote!(#items),
    ))
}

/// The same for any other function. Arguments and result are part of the key only where they tell
/// one `impl` of a trait from another.
fn method(
    block: &ItemImpl,
    path: &syn::Path,
    signature: &Signature,
) -> (Generics, TokenStream, TokenStream) {
    let this = peeled(&block.self_ty);
    let is_open = |word: &Ident| {
        let is_named = |it: &Ident| it == word;
        is_parameter(&block.generics, word) && mentions(path, is_named) && !mentions(this, is_named)
    };
    let mut generics = without(&block.generics, &is_open);
    let arguments = type_arguments(path);
    let is_key = |ty: &Type| {
        let is_unknown = |word: &Ident| {
            is_open(word) || is_parameter(&signature.generics, word) || word == "Self"
        };
        !arguments.is_empty() && !is_opaque(ty) && !mentions(ty, is_unknown)
    };
    let mut any = |ty: Option<&Type>| {
        let name = format_ident!("__AccAny{}", generics.params.len());
        generics.params.push(syn::parse_quote!(#name));
        if let Some(mut ty) = ty.filter(|ty| is_key(ty)).cloned() {
            // Unlike the header of an `impl`, a function's type may leave lifetimes out.
            AnyLifetime.visit_type_mut(&mut ty);
            generics
                .make_where_clause()
                .predicates
                .push(syn::parse_quote!(fn(#ty): ::core::ops::FnOnce(#name)));
        }
        name
    };
    let params = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(param) => Some(any(Some(&param.ty))),
        FnArg::Receiver(_) => None,
    });
    let params: Vec<_> = params.collect();
    let result = mirror::result(signature);
    let result = any(result.as_ref().filter(|ty| {
        arguments
            .iter()
            .any(|it| quote!(#it).to_string() == quote!(#ty).to_string())
    }));
    let mode = match (this, signature.receiver()) {
        (_, None) => quote!(()),
        (Type::Slice(_), _) => quote!(__acc::Far),
        _ if !std::ptr::eq(this, &*block.self_ty)
            && matches!(*block.self_ty, Type::Reference(_)) =>
        {
            quote!(__acc::Twice)
        }
        _ => mirror::mode(signature),
    };
    (
        generics,
        quote!(#this, #mode, (#(#params,)*), #result),
        quote!(),
    )
}

/// `generics` without some parameters, and the bounds that mention them.
fn without(generics: &Generics, is_dropped: &impl Fn(&Ident) -> bool) -> Generics {
    let mut kept = Generics::default();
    for param in &generics.params {
        match param.clone() {
            GenericParam::Type(syn::TypeParam { ident, .. })
            | GenericParam::Const(syn::ConstParam { ident, .. })
                if is_dropped(&ident) => {}
            GenericParam::Type(mut it) => {
                it.bounds = it
                    .bounds
                    .into_iter()
                    .filter(|bound| !mentions(bound, is_dropped))
                    .collect();
                kept.params.push(it.into());
            }
            other => kept.params.push(other),
        }
    }
    let predicates = generics.where_clause.iter().flat_map(|it| &it.predicates);
    kept.make_where_clause()
        .predicates
        .extend(predicates.filter(|it| !mentions(it, is_dropped)).cloned());
    kept
}

struct AnyLifetime;

impl VisitMut for AnyLifetime {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = syn::parse_quote!('_);
    }
}

/// The markers of the routines that a trait provides.
pub(super) fn of_trait(definition: &ItemTrait, routines: &[Member]) -> TokenStream {
    let (name, lifetimes) = (
        &definition.ident,
        definition.generics.lifetimes().map(|it| &it.lifetime),
    );
    let lifetimes = quote!(#(#lifetimes,)*);
    let (generics, owner) = match arguments_of(&definition.generics).is_empty() {
        true => (
            quote!(#lifetimes __AccSelf: #name<#lifetimes> + ?Sized),
            quote!(__AccSelf),
        ),
        false => (quote!(), quote!(())),
    };
    let markers = routines.iter().map(|Member { signature, conditions }| {
        let hash = hash(signature);
        quote!(#conditions impl<#generics> __acc::Blanket<__AccMarker, #owner> for __acc::Named<#hash> {})
    });
    quote!(pub struct __AccMarker; #(#markers)*)
}
