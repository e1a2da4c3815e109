//! The mirror of a free or inherent routine: a function with the same parameters, and the `Slot` of
//! the result after them, whose own result can describe the routine.

use super::{Body, substitute};
use crate::tokens::mentions;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericParam, Generics, Ident, Signature, Type};

pub(super) struct Mirror<'a> {
    pub(super) signature: &'a Signature,
    pub(super) is_associated: bool,
}

/// The runtime's name for the way in which a function takes `self`.
pub(super) fn mode(signature: &Signature) -> TokenStream {
    match signature.receiver().map(|it| &*it.ty) {
        None => quote!(()),
        Some(Type::Reference(it)) if it.mutability.is_some() => {
            quote!(::acc::__private::typing::Unique)
        }
        Some(Type::Reference(_)) => quote!(::acc::__private::typing::Shared),
        Some(_) => quote!(::acc::__private::typing::ByValue),
    }
}

/// The names of the type and const parameters, as arguments.
pub(super) fn arguments_of(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(it) => Some(&it.ident),
        GenericParam::Const(it) => Some(&it.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(#(#names),*)
}

/// Whether `ty` has an `impl Trait` in it, and so cannot be written elsewhere.
pub(super) fn is_opaque(ty: &impl ToTokens) -> bool {
    mentions(ty, |word| word == "impl")
}

/// Whether the function has one type only.
pub(super) fn is_concrete(signature: &Signature) -> bool {
    arguments_of(&signature.generics).is_empty() && !is_opaque(&signature.inputs)
}

/// The type of the result, if it can be written.
pub(super) fn result(signature: &Signature) -> Option<Type> {
    match &signature.output {
        syn::ReturnType::Default => Some(syn::parse_quote!(())),
        syn::ReturnType::Type(_, ty) => {
            (!matches!(**ty, Type::Never(_)) && !is_opaque(ty)).then(|| (**ty).clone())
        }
    }
}

impl Mirror<'_> {
    /// The mirror, which is called `name`.
    pub(super) fn function(&self, name: &Ident, body: Option<Body>) -> TokenStream {
        let Signature {
            generics,
            inputs,
            ident,
            ..
        } = self.signature;
        let (mut params, mut taken, mut pats, mut slots) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (position, input) in inputs.iter().enumerate() {
            let (ty, variable) = match input {
                FnArg::Receiver(this) => {
                    let ty = &this.ty;
                    params.push(quote!(self: #ty));
                    pats.push(quote!(mut __acc_self));
                    (ty, None)
                }
                FnArg::Typed(param) => {
                    let (ty, variable) = (&param.ty, format_ident!("__acc_param{position}"));
                    params.push(quote!(#variable: #ty));
                    pats.push(param.pat.to_token_stream());
                    (ty, Some(variable).filter(|_| is_opaque(ty)))
                }
            };
            slots.push(
                variable
                    .as_ref()
                    .map_or_else(|| quote!(__acc::Slot::<#ty>::new()), |it| quote!(#it)),
            );
            taken.extend(variable);
        }
        let description = body.map_or(quote!(__acc::diverge()), |body| {
            body.description(self.signature, |copy| {
                let copy = substitute::receiver(copy);
                quote!(#(let #pats = #slots.never();)* #copy)
            })
        });
        let result = result(self.signature);
        let result = result.map_or(
            quote!(impl Sized),
            |ty| quote!(::acc::__private::typing::Slot<#ty>),
        );
        let (owner, arguments) = (
            self.is_associated.then(|| quote!(Self::)),
            arguments_of(generics),
        );
        let (mode, bounds) = (mode(self.signature), &generics.where_clause);
        quote! {
            fn #name #generics(#(#params,)* _: #result)
                -> ::acc::__private::typing::Found<impl ::acc::__private::typing::Describe, #mode> #bounds
            {
                use ::acc::__private::typing as __acc;
                #(let #taken = __acc::Slot::like(#taken);)*
                __acc::Found::new(move || {
                    let __acc_function = __acc::Slot::new();
                    if false {
                        __acc::diverge();
                        unsafe { __acc_function.is(#owner #ident::<#arguments>)(#(#slots.never()),*) };
                    }
                    (__acc_function.type_id(), #description)
                })
            }
        }
    }

    /// The slot of what the mirror at `path` gives, with the routine's own type parameters. It
    /// names a parameter whose type is opaque, and gives nothing if that has no name.
    pub(super) fn found(&self, path: TokenStream) -> Option<TokenStream> {
        let values = self.signature.inputs.iter().map(|input| match input {
            FnArg::Typed(param) if is_opaque(&param.ty) => match &*param.pat {
                syn::Pat::Ident(name) => Some(name.ident.to_token_stream()),
                _ => None,
            },
            _ => Some(quote!(::acc::__private::typing::diverge())),
        });
        let (values, arguments) = (
            values.collect::<Option<Vec<_>>>()?,
            arguments_of(&self.signature.generics),
        );
        let result = result(self.signature).map_or(quote!(()), |_| {
            quote!(::acc::__private::typing::Slot::new())
        });
        Some(quote!({
            let __acc_found = ::acc::__private::typing::Slot::new();
            if false {
                ::acc::__private::typing::diverge();
                __acc_found.is(#path::<#arguments>(#(#values,)* #result));
            }
            __acc_found
        }))
    }

    /// What the registry holds for the routine `function`, whose mirror is at `path`.
    pub(super) fn entry(&self, function: TokenStream, path: TokenStream) -> Option<TokenStream> {
        let (found, arguments) = (self.found(path)?, arguments_of(&self.signature.generics));
        Some(
            quote!((::acc::__private::typing::type_ids_of(&#function::<#arguments>), #found.question())),
        )
    }
}
