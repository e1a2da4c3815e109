//! `#[acc::routine]`: keeps the function, and adds the ways by which kernels find its IR.
//!
//! A free or inherent routine gets a [mirror]. A trait has no room for those, so its routines get
//! [markers], and describe themselves in a [prologue].

mod closure;
mod markers;
mod mirror;
mod place;
mod prologue;
mod substitute;

pub use closure::{closure, function_parameters, stands_for_closure};

use crate::directive::{Directive, Kind};
use crate::errors::Errors;
use crate::host::{self, Uses};
use crate::lower::{Lowered, Owner};
use crate::tokens::{allow_all, mentions};
use crate::{construct, cpu, lower, typing};
use acc_kernels::{analysis, ir};
use markers::Member;
use mirror::Mirror;
use place::Place;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Block, ImplItem, ItemImpl, ItemTrait, Signature, TraitItem, Visibility};

/// A function, wherever it stands.
struct Function<'a> {
    attributes: &'a mut Vec<Attribute>,
    signature: &'a Signature,
    body: &'a mut Block,
}

/// A routine's IR, and the questions about it.
struct Body {
    ir: Vec<u8>,
    lowered: Lowered,
    tagged: Block,
}

impl Body {
    /// An expression that gives the `Description`. `declare` puts the parameters before the copy.
    fn description(
        self,
        signature: &Signature,
        declare: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let Self {
            ir,
            lowered,
            tagged,
        } = self;
        let result = mirror::result(signature);
        let output = result.as_ref().map(|result| quote!(-> #result));
        let description = lowered.typing.describe(
            &ir,
            signature.ident.span(),
            &lowered.extents,
            tagged,
            |copy| {
                let code = declare(copy.into_token_stream());
                quote!(|| #output { __acc::diverge(); #code })
            },
        );
        let borrows = |ty: &syn::Type| ty.to_token_stream().to_string().contains(['&', '\'']);
        match result.filter(|ty| !borrows(ty)) {
            Some(result) => quote!(#description.returning({
                use ::acc::__private::typing::{Resolve as _, Slot};
                Slot::like((&&&Slot::<#result>::new()).__acc_resolve()).question()
            })),
            None => description,
        }
    }
}

impl Function<'_> {
    /// Makes host code of the body, and gives its IR unless it has errors.
    fn lower(&mut self, owner: Option<&Owner<'_>>, errors: &mut Errors) -> (Option<Body>, Uses) {
        let Self {
            attributes,
            signature,
            body,
        } = self;
        if let Some(keyword) = signature.asyncness {
            errors.report(keyword, "a routine cannot be `async`", "remove `async`");
        }
        let (earlier, mut tagged) = (errors.count(), body.clone());
        let original = construct::make_routine_sequential(&mut tagged, signature);
        let (mut ir, mut lowered) = lower::routine(signature, &mut tagged, owner, errors);
        lowered.report(analysis::check_routine(&mut ir), errors);
        if errors.count() > earlier {
            let mut plain = syn::parse_quote!(#body);
            construct::strip_directives(&mut plain);
            **body = syn::parse_quote!(#plain);
            return (None, Uses::default());
        }
        **body = cpu::expand_routine(&ir, tagged.clone(), &lowered.source());
        body.stmts.splice(..0, original);
        let (checks, uses) = (
            host::routine_checks(&lowered.uses),
            std::mem::take(&mut lowered.uses),
        );
        if !checks.is_empty() {
            body.stmts
                .insert(0, syn::Stmt::Expr(syn::Expr::Verbatim(checks), None));
        }
        if !attributes
            .iter()
            .any(|it| it.path().is_ident("inline") || it.path().is_ident("cold"))
        {
            // A routine gets the vector instructions of a CPU kernel only by being part of it.
            attributes.push(syn::parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
        }
        (
            Some(Body {
                ir: ir::encode(&ir),
                lowered,
                tagged,
            }),
            uses,
        )
    }

    fn member(&self) -> Member {
        let conditions = self
            .attributes
            .iter()
            .filter(|it| it.path().is_ident("cfg"));
        Member {
            signature: self.signature.clone(),
            conditions: quote!(#(#conditions)*),
        }
    }

    /// Gives the mirror of an inherent routine. `before` stands at the start of its prologue.
    fn inherent(
        mut self,
        owner: &Owner<'_>,
        visibility: &Visibility,
        before: TokenStream,
        errors: &mut Errors,
    ) -> TokenStream {
        let (body, conditions) = (self.lower(Some(owner), errors).0, self.member().conditions);
        let mirror = Mirror {
            signature: self.signature,
            is_associated: true,
        };
        let (name, hash) = (
            typing::mirror(&self.signature.ident),
            markers::hash(self.signature),
        );
        let found = mirror.found(quote!(Self::#name));
        if let Some(found) =
            found.filter(|_| body.is_some() && prologue::is_possible(self.signature))
        {
            let reached = quote!({ #before #found.reached::<Self>(#hash) });
            prologue::add(self.attributes, self.signature, self.body, reached);
        }
        let (function, allow) = (mirror.function(&name, body), allow_all());
        let twin = crate::cpu::source_twin(self.signature).into_iter();
        let before = quote!(#conditions #[doc(hidden)] #allow #visibility);
        quote!(#before #function #(#before #twin)*)
    }

    /// Makes a routine of a function of the trait `path`, beside those with the hashes `siblings`.
    fn of_trait(
        mut self,
        owner: &Owner<'_>,
        path: &TokenStream,
        siblings: &[u64],
        errors: &mut Errors,
    ) {
        let (Some(body), _) = self.lower(Some(owner), errors) else {
            return;
        };
        let (name, hash) = (&self.signature.ident, markers::hash(self.signature));
        let function = match mirror::is_concrete(self.signature) {
            true => quote!(Some(::acc::__private::typing::type_id_of(&<Self as #path>::#name))),
            false => quote!(None),
        };
        let description = body.description(self.signature, |copy| copy);
        let reached = quote!(::acc::__private::typing::Reached {
            identity: __acc_identity,
            description: #description.of_trait(),
            name: #hash,
            owner: ::core::any::type_name::<Self>(),
            function: ::core::option::Option::#function,
            siblings: &[#(#siblings),*],
        });
        prologue::add(self.attributes, self.signature, self.body, reached);
    }
}

/// A routine outside any annotated `impl` block.
pub fn function(mut item: syn::ItemFn, errors: &mut Errors) -> TokenStream {
    let place = place::of(item.sig.fn_token.span);
    if let Place::Trait(block) = place {
        let problem = format!("one function of {block} cannot be a routine by itself");
        errors.report(
            &item.sig.ident,
            problem,
            format!("move `#[acc::routine]` to {block}"),
        );
        return item.into_token_stream();
    }
    let is_associated = place == Place::Inherent
        || item.sig.receiver().is_some()
        || mentions(&item, |word| word == "Self");
    let mut function = Function {
        attributes: &mut item.attrs,
        signature: &item.sig,
        body: &mut item.block,
    };
    if is_associated {
        let registration = markers::registration(None, std::iter::once(&item.sig));
        let mirror = function.inherent(
            &Owner {
                ty: None,
                is_generic: true,
            },
            &item.vis,
            registration,
            errors,
        );
        return quote!(#item #mirror);
    }
    let (body, uses) = function.lower(None, errors);
    let (visibility, allow, summary) = (&item.vis, allow_all(), host::routine_summary(&uses));
    let (marker, mirror) = (
        &item.sig.ident,
        Mirror {
            signature: &item.sig,
            is_associated: false,
        },
    );
    let function = mirror.function(&format_ident!("__acc_mirror"), body);
    let registration = markers::hidden(free_registration(&mirror).unwrap_or_default());
    quote! {
        #item
        #[doc(hidden)]
        #allow
        #visibility struct #marker {}
        #allow
        impl #marker {
            pub #function
            #summary
        }
        #registration
    }
}

fn submit(entry: TokenStream) -> TokenStream {
    quote!(::acc::__private::submit!(__acc::Registered::Function(|| #entry));)
}

/// Registers a free routine, for kernels that are given it as a value. No code is made for a type
/// at run time, so one with a type parameter is registered for the likeliest.
fn free_registration(mirror: &Mirror<'_>) -> Option<TokenStream> {
    let Signature {
        ident: name,
        generics,
        inputs,
        ..
    } = mirror.signature;
    let entry = mirror
        .entry(quote!(#name), quote!(#name::__acc_mirror))
        .filter(|_| !mirror::is_opaque(inputs))?;
    if mirror::is_concrete(mirror.signature) {
        return Some(submit(quote!(::core::option::Option::Some(#entry))));
    }
    let parameter = &generics
        .type_params()
        .next()
        .filter(|it| generics.params.len() == 1 && !mentions(it, |word| word == "Sized"))?
        .ident;
    let instances = [quote!(f32), quote!(f64)].map(|ty| {
        submit(quote!({
            use __acc::Resolve as _;
            (&&__acc::Slot::<#name>::new().instance::<#ty>()).__acc_resolve()
        }))
    });
    let bounds = &generics.where_clause;
    Some(quote! {
        impl #generics __acc::Instance<#parameter> for #name #bounds {
            fn entry() -> ([::core::any::TypeId; 2], __acc::Question) { #entry }
        }
        #(#instances)*
    })
}

/// Whether a function in a block that says `all`, or does not, is a routine.
fn is_routine(attributes: &mut Vec<Attribute>, all: bool, errors: &mut Errors) -> bool {
    let marked = !Directive::take(attributes, |kind| kind == Kind::Routine, errors).is_empty();
    marked || all && !attributes.iter().any(|it| Kind::of(it).is_some())
}

/// Makes routines of the block's functions: of `all`, or of those that say so themselves. Gives
/// the items that must follow the block, and the positions of the routines in it.
pub fn members(block: &mut ItemImpl, all: bool, errors: &mut Errors) -> (TokenStream, Vec<usize>) {
    let mut items = std::mem::take(&mut block.items);
    let owner = Owner {
        ty: Some(&block.self_ty),
        is_generic: block.generics.type_params().next().is_some(),
    };
    let functions = items.iter().filter_map(|item| match item {
        ImplItem::Fn(it) => Some(markers::hash(&it.sig)),
        _ => None,
    });
    let siblings: Vec<_> = functions.collect();
    let (mut routines, mut positions, mut mirrors) = (Vec::new(), Vec::new(), Vec::new());
    for (position, item) in items.iter_mut().enumerate() {
        let ImplItem::Fn(member) = item else { continue };
        if !is_routine(&mut member.attrs, all, errors) {
            continue;
        }
        let function = Function {
            attributes: &mut member.attrs,
            signature: &member.sig,
            body: &mut member.block,
        };
        routines.push(function.member());
        positions.push(position);
        match &block.trait_ {
            Some((_, path, _)) => function.of_trait(&owner, &quote!(#path), &siblings, errors),
            None => mirrors.push(ImplItem::Verbatim(function.inherent(
                &owner,
                &member.vis,
                quote!(),
                errors,
            ))),
        }
    }
    let beside = (!routines.is_empty()).then(|| beside(block, &routines, mirrors));
    block.items = items;
    (beside.unwrap_or_default(), positions)
}

/// What follows the `impl` block with this `header`.
fn beside(header: &ItemImpl, routines: &[Member], mirrors: Vec<ImplItem>) -> TokenStream {
    let mut hidden = markers::registration(Some(header), routines.iter().map(|it| &it.signature));
    if let Some((_, path, _)) = &header.trait_ {
        hidden.extend(markers::of_impl(header, path, routines));
        return markers::hidden(hidden);
    }
    // A path to one of these may be passed as a value, or may have no prologue to answer a probe.
    for Member {
        signature,
        conditions,
    } in routines
    {
        let is_wanted = signature.receiver().is_none() || !prologue::is_possible(signature);
        if is_wanted && header.generics.params.is_empty() && mirror::is_concrete(signature) {
            let (this, name, mirror) = (
                &header.self_ty,
                &signature.ident,
                typing::mirror(&signature.ident),
            );
            let entry = Mirror {
                signature,
                is_associated: true,
            }
            .entry(quote!(<#this>::#name), quote!(<#this>::#mirror));
            let submitted = submit(quote!(::core::option::Option::Some(#entry)));
            hidden.extend(quote!(#conditions #submitted));
        }
    }
    let (hidden, allow) = (markers::hidden(hidden), allow_all());
    let mirrors = ItemImpl {
        attrs: Vec::new(),
        items: mirrors,
        ..header.clone()
    };
    quote!(#allow #mirrors #hidden)
}

/// Makes routines of the functions that a trait provides.
pub fn provided(mut definition: ItemTrait, errors: &mut Errors) -> TokenStream {
    let (name, arguments) = (&definition.ident, definition.generics.split_for_impl().1);
    let (path, owner) = (
        quote!(#name #arguments),
        Owner {
            ty: None,
            is_generic: true,
        },
    );
    let mut routines = Vec::new();
    for item in &mut definition.items {
        if let TraitItem::Fn(member) = item
            && is_routine(&mut member.attrs, true, errors)
            && let Some(body) = &mut member.default
        {
            let function = Function {
                attributes: &mut member.attrs,
                signature: &member.sig,
                body,
            };
            routines.push(function.member());
            function.of_trait(&owner, &path, &[markers::hash(&member.sig)], errors);
        }
    }
    let mut hidden = markers::registration(None, routines.iter().map(|it| &it.signature));
    hidden.extend(markers::of_trait(&definition, &routines));
    let hidden = markers::hidden(hidden);
    quote!(#definition #hidden)
}
