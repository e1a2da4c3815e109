//! The routines of a trait's `impl` block, which has no room for mirrors.
//!
//! Each implements the runtime's `Method` for every way in which a kernel may reach it. Those
//! without type parameters are also registered, for calls on a type parameter.

use super::mirror::{Mirror, Param, arguments_of};
use super::{Function, substitute};
use crate::errors::Errors;
use crate::names::without_arguments;
use crate::tokens::{allow_all, mentions};
use crate::typing::{self, Key};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{GenericParam, Generics, ItemImpl, Type};

const OPERATORS: &str =
    "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not PartialEq PartialOrd Index IndexMut";

pub(super) fn implement(block: &ItemImpl, mut mirrors: Vec<Mirror>) -> TokenStream {
    let Some((_, path, _)) = &block.trait_ else {
        return TokenStream::new();
    };
    let import = without_arguments(path);
    let name = import
        .segments
        .last()
        .map(|it| it.ident.to_string())
        .unwrap_or_default();
    let is_operator = OPERATORS
        .split(' ')
        .any(|it| it == name.trim_end_matches("Assign"));
    if name == "PartialOrd" && !mirrors.is_empty() {
        mirrors.extend(comparisons(block));
    }
    let items = mirrors
        .iter()
        .map(|mirror| routine(block, path, mirror, is_operator));
    let (items, allow) = (substitute::self_type(items.collect(), block), allow_all());
    quote! {
        #allow
        const _: () = {
            use #import as _;
            #items
        };
    }
}

/// The comparisons that `PartialOrd` provides in terms of `partial_cmp`.
fn comparisons(block: &ItemImpl) -> Vec<Mirror> {
    let defined = |name: &str| {
        block.items.iter().find_map(|item| match item {
            syn::ImplItem::Fn(it) if it.sig.ident == name => Some(&it.sig),
            _ => None,
        })
    };
    let Some(syn::FnArg::Typed(other)) = defined("partial_cmp").and_then(|it| it.inputs.last())
    else {
        return Vec::new();
    };
    let missing = ["lt", "le", "gt", "ge"]
        .into_iter()
        .filter(|name| defined(name).is_none());
    let mirrors = missing.map(|name| {
        let (test, name, ty) = (format_ident!("is_{name}"), format_ident!("{name}"), &other.ty);
        let mut item: syn::ItemFn = syn::parse_quote! {
            fn #name(&self, other: #ty) -> bool { self.partial_cmp(other).is_some_and(|order| order.#test()) }
        };
        let function = Function { attributes: &mut item.attrs, signature: &item.sig, body: &mut item.block };
        function.expand(Some(&block.self_ty), &mut Errors::default()).0
    });
    mirrors.collect()
}

fn routine(block: &ItemImpl, path: &syn::Path, mirror: &Mirror, is_operator: bool) -> TokenStream {
    let Mirror {
        name,
        conditions,
        description,
        ..
    } = mirror;
    let generics = merged(&block.generics, mirror.bounded(Some(&block.generics)));
    let (describe, arguments, bounds) = (
        typing::mirror(name),
        arguments_of(&generics),
        &generics.where_clause,
    );
    let mut ways = vec![(Key::Path, &mirror.params[..])];
    match mirror.params.split_first() {
        Some((_, others)) if mirror.has_receiver => {
            ways.push((Key::Method, others));
            ways.extend(is_operator.then_some((Key::Operator, others)));
        }
        // The call `x.into()` reaches `from`.
        _ if name == "from" => ways.push((Key::Method, &mirror.params)),
        _ => {}
    }
    let this = &block.self_ty;
    let ways = ways.into_iter().map(|(key, params)| {
        let hash = key.hash(&name.unraw().to_string());
        let (mut generics, types) = with_argument_types(&generics, params);
        let is_concrete = arguments_of(&generics).is_empty();
        let fixed = |param: &GenericParam| match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
                mentions(&quote!(#this #types), |word| word == ident)
            }
            GenericParam::Lifetime(_) => true,
        };
        if !generics.params.iter().all(fixed) {
            return TokenStream::new();
        }
        let bounds = generics.where_clause.take();
        let identity = match key {
            Key::Path => quote!(::acc::__private::typing::type_id_of(&<#this as #path>::#name)),
            _ => quote!(::acc::__private::typing::method_id::<#this, #types, #hash>()),
        };
        let registration = is_concrete.then(|| quote! {
            const _: () = {
                fn identity #generics() -> ::core::any::TypeId #bounds { #identity }
                ::acc::__private::submit!(::acc::__private::typing::Registered::new(identity, #describe));
            };
        });
        quote! {
            impl #generics ::acc::__private::typing::Method<__AccMarker, #this, #types, #hash> for ::acc::__private::typing::Dispatch #bounds {
                fn describe() -> ::acc::__private::typing::Description { #describe::<#arguments>() }
            }
            #registration
        }
    });
    quote! {
        #(#conditions)*
        const _: () = {
            pub struct __AccMarker;
            fn #describe #generics() -> ::acc::__private::typing::Description #bounds { #description }
            #(#ways)*
        };
    }
}

/// The parameters of an `impl` block and of a function in it, lifetimes first.
fn merged(outer: &Generics, mut inner: Generics) -> Generics {
    let mut params: Vec<_> = outer.params.iter().chain(&inner.params).cloned().collect();
    params.sort_by_key(|param| !matches!(param, GenericParam::Lifetime(_)));
    inner.params = params.into_iter().collect();
    let predicates = outer
        .where_clause
        .iter()
        .flat_map(|it| it.predicates.iter().cloned());
    inner.make_where_clause().predicates.extend(predicates);
    inner
}

/// The type of the tuple of `Slot`s that a call passes, and the generics that it needs.
fn with_argument_types(generics: &Generics, params: &[Param]) -> (Generics, TokenStream) {
    let mut generics = generics.clone();
    let types = params.iter().enumerate().map(|(position, param)| {
        if param.is_function {
            let any = format_ident!("__AccAny{position}");
            generics.params.push(syn::parse_quote!(#any));
            return quote!(#any);
        }
        let mut ty = param.ty.clone();
        ViewLifetimes.visit_type_mut(&mut ty);
        quote!(::acc::__private::typing::Slot<#ty>)
    });
    let types: Vec<_> = types.collect();
    (generics, quote!((#(#types,)*)))
}

/// Writes the lifetime of an `ndarray` view, which an `impl` header may not leave out.
struct ViewLifetimes;

impl VisitMut for ViewLifetimes {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        syn::visit_mut::visit_type_mut(self, ty);
        if let Type::Path(path) = ty
            && let Some(last) = path.path.segments.last_mut()
            && last.ident.to_string().starts_with("ArrayView")
            && let syn::PathArguments::AngleBracketed(it) = &mut last.arguments
            && !matches!(it.args.first(), Some(syn::GenericArgument::Lifetime(_)))
        {
            it.args.insert(0, syn::parse_quote!('_));
        }
    }
}
