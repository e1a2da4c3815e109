//! The mirror of a routine: a function with the same type parameters, which takes the `Slot`s of
//! a call's arguments and result, and whose own result can describe the routine.

use super::substitute;
use crate::lower::Lowered;
use crate::tokens::mentions;
use crate::typing;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, GenericParam, Generics, Ident, Type, TypeParamBound, WherePredicate};

/// A type parameter with one of these bounds stands for an iterator or a container. `Sized` is
/// only ever written as `?Sized`.
const CONTAINER_BOUNDS: [&str; 12] = [
    "Iterator",
    "IntoIterator",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Sized",
    "AsRef",
    "AsMut",
    "Index",
    "IndexMut",
    "Data",
    "DataMut",
    "Dimension",
];

pub(super) struct Mirror {
    pub(super) name: Ident,
    /// The routine's `cfg` attributes.
    pub(super) conditions: Vec<syn::Attribute>,
    /// Each `impl Trait` has a name here. Closures are left out: their code is in the caller's IR.
    pub(super) generics: Generics,
    pub(super) params: Vec<Param>,
    pub(super) has_receiver: bool,
    /// Absent where it is opaque.
    result: Option<Type>,
    /// An expression that gives the `Description`.
    pub(super) description: TokenStream,
}

pub(super) struct Param {
    pat: TokenStream,
    /// A function pointer stands for a closure.
    pub(super) ty: Type,
    pub(super) is_function: bool,
}

impl Mirror {
    pub(super) fn new(signature: &syn::Signature, attributes: &[syn::Attribute]) -> Self {
        let mut generics = signature.generics.clone();
        let mut plain = PlainTypes {
            closures: remove_closures(&mut generics),
            generics,
            saw_function: false,
        };
        let params = signature.inputs.iter().map(|input| {
            let (pat, mut ty) = match input {
                FnArg::Typed(param) => (param.pat.to_token_stream(), (*param.ty).clone()),
                FnArg::Receiver(this) => (quote!(mut __acc_self), (*this.ty).clone()),
            };
            plain.visit_type_mut(&mut ty);
            Param {
                pat,
                ty,
                is_function: std::mem::take(&mut plain.saw_function),
            }
        });
        let params = params.collect();
        let result = match &signature.output {
            syn::ReturnType::Default => Some(syn::parse_quote!(())),
            syn::ReturnType::Type(_, ty) => {
                let is_closure = |word: &Ident| plain.closures.iter().any(|(name, _)| name == word);
                let opaque = matches!(**ty, Type::Never(_))
                    || mentions(ty, |it| it == "impl" || is_closure(it));
                (!opaque).then(|| (**ty).clone())
            }
        };
        Self {
            name: signature.ident.clone(),
            conditions: attributes
                .iter()
                .filter(|it| it.path().is_ident("cfg"))
                .cloned()
                .collect(),
            generics: plain.generics,
            params,
            has_receiver: signature.receiver().is_some(),
            result,
            description: quote!(::acc::__private::typing::diverge()),
        }
    }

    pub(super) fn describe(&mut self, ir: &[u8], lowered: Lowered, code: syn::Block) {
        let (pats, types) = (
            self.params.iter().map(|it| &it.pat),
            self.params.iter().map(|it| &it.ty),
        );
        let output = self.result.as_ref().map(|result| quote!(-> #result));
        let description =
            lowered
                .typing
                .describe(ir, self.name.span(), &lowered.extents, code, |copy| {
                    let copy = substitute::receiver(copy.into_token_stream());
                    quote!(|| #output {
                        ::acc::__private::typing::diverge();
                        #(let #pats = ::acc::__private::typing::Slot::<#types>::new().never();)*
                        #copy
                    })
                });
        let borrows = |ty: &&Type| ty.to_token_stream().to_string().contains(['&', '\'']);
        self.description = match self.result.as_ref().filter(|ty| !borrows(ty)) {
            Some(result) => quote!(#description.returning({
                use ::acc::__private::typing::{Resolve as _, Slot};
                let answer = Slot::new();
                if false {
                    answer.is((&&Slot::<#result>::new()).__acc_resolve());
                }
                answer.question()
            })),
            None => description,
        };
    }

    /// The generics, with `DeviceData` required of the data among them and among `owner`.
    pub(super) fn bounded(&self, owner: Option<&Generics>) -> Generics {
        let mut generics = self.generics.clone();
        for declared in [Some(&self.generics), owner].into_iter().flatten() {
            for name in declared.type_params().map(|it| &it.ident) {
                let is_data = !bounds_of(declared, name).any(|bound| {
                    mentions(bound, |it| CONTAINER_BOUNDS.iter().any(|known| it == known))
                        || function_pointer(bound).is_some()
                });
                if is_data {
                    let predicate = syn::parse_quote!(#name: ::acc::DeviceData + 'static);
                    generics.make_where_clause().predicates.push(predicate);
                }
            }
        }
        generics
    }

    fn header(
        &self,
        receiver: TokenStream,
        params: &[Param],
        owner: Option<&Generics>,
    ) -> TokenStream {
        let generics = self.bounded(owner);
        let slots = params.iter().map(
            |Param {
                 ty, is_function, ..
             }| match is_function {
                true => quote!(impl ::core::marker::Sized),
                false => quote!(::acc::__private::typing::Slot<#ty>),
            },
        );
        let result = self.result.as_ref();
        let result = result.map_or(
            quote!(impl ::core::marker::Sized),
            |ty| quote!(::acc::__private::typing::Slot<#ty>),
        );
        let bounds = &generics.where_clause;
        quote! {
            #generics(#receiver _: (#(#slots,)*), _: #result)
                -> ::acc::__private::typing::Found<impl ::acc::__private::typing::Describe> #bounds
        }
    }

    /// The mirror that a path finds.
    pub(super) fn function(&self, name: &Ident, owner: Option<&Generics>) -> TokenStream {
        let (header, description) = (
            self.header(quote!(), &self.params, owner),
            &self.description,
        );
        quote!(fn #name #header { ::acc::__private::typing::Found::new(|| #description) })
    }

    /// The mirror that a method call finds.
    pub(super) fn method(&self, owner: Option<&Generics>) -> Option<TokenStream> {
        let (_, params) = self.params.split_first().filter(|_| self.has_receiver)?;
        let (name, by_path) = (
            typing::method_mirror(&self.name),
            typing::mirror(&self.name),
        );
        let (header, arguments) = (
            self.header(quote!(&self,), params, owner),
            arguments_of(&self.generics),
        );
        let (slots, result) = self.open_slots();
        Some(quote!(fn #name #header { Self::#by_path::<#arguments>(#slots, #result) }))
    }

    /// Registers a free routine that has no type parameters, for kernels that pass it as a value.
    pub(super) fn registration(&self) -> Option<TokenStream> {
        let (name, (slots, result)) = (&self.name, self.open_slots());
        let is_concrete =
            arguments_of(&self.generics).is_empty() && !self.params.iter().any(|it| it.is_function);
        is_concrete.then(|| {
            quote!(::acc::__private::submit!(::acc::__private::typing::Registered::new(
                || ::acc::__private::typing::type_id_of(&#name),
                || #name::__acc_mirror(#slots, #result).describe(),
            ));)
        })
    }

    /// Arguments for the mirror that a path finds, which leave the types to its signature.
    fn open_slots(&self) -> (TokenStream, TokenStream) {
        let slot = |takes_anything| match takes_anything {
            true => quote!(()),
            false => quote!(::acc::__private::typing::Slot::new()),
        };
        let params = self.params.iter().map(|it| slot(it.is_function));
        (quote!((#(#params,)*)), slot(self.result.is_none()))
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

fn is_about(predicate: &WherePredicate, name: &Ident) -> bool {
    matches!(predicate, WherePredicate::Type(it) if matches!(&it.bounded_ty, Type::Path(ty) if ty.path.is_ident(name)))
}

fn bounds_of<'a>(
    generics: &'a Generics,
    name: &'a Ident,
) -> impl Iterator<Item = &'a TypeParamBound> {
    let inline = generics
        .type_params()
        .filter(move |it| it.ident == *name)
        .flat_map(|it| &it.bounds);
    let predicates = generics.where_clause.iter().flat_map(|it| &it.predicates);
    let stated = predicates.filter_map(move |predicate| match predicate {
        WherePredicate::Type(it) if is_about(predicate, name) => Some(&it.bounds),
        _ => None,
    });
    inline.chain(stated.flatten())
}

/// `fn(A) -> R`, for the bound `Fn(A) -> R` and its kin.
fn function_pointer(bound: &TypeParamBound) -> Option<Type> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let syn::PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments
    else {
        return None;
    };
    let (lifetimes, inputs, output) = (&bound.lifetimes, &signature.inputs, &signature.output);
    Some(syn::parse_quote!(#lifetimes fn(#inputs) #output))
}

/// Removes the parameters that stand for closures, and gives each with its function pointer.
fn remove_closures(generics: &mut Generics) -> Vec<(Ident, Type)> {
    let closures = generics.type_params().filter_map(|param| {
        Some((
            param.ident.clone(),
            bounds_of(generics, &param.ident).find_map(function_pointer)?,
        ))
    });
    let closures: Vec<_> = closures.collect();
    let stays = |param: &GenericParam| !matches!(param, GenericParam::Type(it) if closures.iter().any(|(name, _)| it.ident == *name));
    generics.params = std::mem::take(&mut generics.params)
        .into_iter()
        .filter(stays)
        .collect();
    if let Some(clause) = &mut generics.where_clause {
        let stays = |it: &WherePredicate| !closures.iter().any(|(name, _)| is_about(it, name));
        clause.predicates = std::mem::take(&mut clause.predicates)
            .into_iter()
            .filter(stays)
            .collect();
    }
    closures
}

/// Replaces closures' types with function pointers, and `impl Trait` with new parameters.
struct PlainTypes {
    generics: Generics,
    closures: Vec<(Ident, Type)>,
    saw_function: bool,
}

impl VisitMut for PlainTypes {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let replacement = match &*ty {
            Type::ImplTrait(it) => Some(
                it.bounds
                    .iter()
                    .find_map(function_pointer)
                    .unwrap_or_else(|| {
                        let (name, bounds) = (
                            format_ident!("__Acc{}", self.generics.params.len()),
                            &it.bounds,
                        );
                        self.generics.params.push(syn::parse_quote!(#name: #bounds));
                        syn::parse_quote!(#name)
                    }),
            ),
            Type::Path(it) => {
                let closure = self
                    .closures
                    .iter()
                    .find(|(name, _)| it.path.is_ident(name));
                closure.map(|(_, pointer)| pointer.clone())
            }
            _ => None,
        };
        *ty = replacement.unwrap_or_else(|| ty.clone());
        self.saw_function |= matches!(ty, Type::BareFn(_));
    }
}
