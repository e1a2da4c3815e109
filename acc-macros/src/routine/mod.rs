//! `#[acc::routine]`: keeps the function, and adds the mirror by which kernels find its IR.

mod mirror;
mod substitute;
mod traits;

use crate::directive::{Directive, Kind};
use crate::errors::Errors;
use crate::host::{self, Uses};
use crate::tokens::{allow_all, mentions};
use crate::{construct, cpu, lower, typing};
use acc_kernels::{analysis, ir};
use mirror::Mirror;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Block, ImplItem, ItemImpl, Signature, Visibility};

/// A function, free or in an `impl` block.
struct Function<'a> {
    attributes: &'a mut Vec<Attribute>,
    signature: &'a Signature,
    body: &'a mut Block,
}

impl Function<'_> {
    /// Makes host code of the body, and gives the mirror. One with errors has no IR.
    fn expand(self, self_is: Option<&syn::Type>, errors: &mut Errors) -> (Mirror, Uses) {
        let Self {
            attributes,
            signature,
            body,
        } = self;
        if let Some(keyword) = signature.asyncness {
            errors.report(keyword, "a routine cannot be `async`", "remove `async`");
        }
        let (earlier, mut tagged) = (errors.count(), body.clone());
        let (mut ir, mut lowered) = lower::routine(signature, &mut tagged, self_is, errors);
        lowered.report(analysis::check_routine(&mut ir), errors);
        let mut mirror = Mirror::new(signature, attributes);
        if errors.count() > earlier {
            let mut plain = syn::parse_quote!(#body);
            construct::strip_directives(&mut plain);
            *body = syn::parse_quote!(#plain);
            return (mirror, Uses::default());
        }
        *body = cpu::expand_routine(&ir, tagged.clone(), &lowered.source());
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
        mirror.describe(&ir::encode(&ir), lowered, tagged);
        (mirror, uses)
    }
}

/// A routine outside any annotated `impl` block.
pub fn function(mut item: syn::ItemFn, errors: &mut Errors) -> TokenStream {
    let block = crate::source::enclosing_impl(item.sig.fn_token.span);
    if block.as_ref().is_some_and(|it| it.of_trait) {
        let help = "move `#[acc::routine]` to the `impl` block";
        errors.report(
            &item.sig.ident,
            "one function of a trait's `impl` cannot be a routine by itself",
            help,
        );
        return item.into_token_stream();
    }
    let is_associated =
        block.is_some() || item.sig.receiver().is_some() || mentions(&item, |word| word == "Self");
    let function = Function {
        attributes: &mut item.attrs,
        signature: &item.sig,
        body: &mut item.block,
    };
    let (mirror, uses) = function.expand(None, errors);
    if is_associated {
        let mirrors = associated_mirrors(&mirror, &item.vis, None);
        return quote!(#item #mirrors);
    }
    let (visibility, allow, summary) = (&item.vis, allow_all(), host::routine_summary(&uses));
    let marker = &item.sig.ident;
    let function = mirror.function(&quote::format_ident!("__acc_mirror"), None);
    let registration = mirror.registration();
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
        #allow
        const _: () = { #registration };
    }
}

fn associated_mirrors(
    mirror: &Mirror,
    visibility: &Visibility,
    owner: Option<&syn::Generics>,
) -> TokenStream {
    let (allow, conditions) = (allow_all(), &mirror.conditions);
    let by_path = mirror.function(&typing::mirror(&mirror.name), owner);
    let by_method = mirror.method(owner);
    let each = std::iter::once(by_path).chain(by_method);
    each.map(|function| quote!(#(#conditions)* #[doc(hidden)] #allow #visibility #function))
        .collect()
}

/// Makes routines of the block's functions: of `all`, or of those that say so themselves. Gives
/// the items that must follow the block, and the positions of the routines in it.
pub fn members(block: &mut ItemImpl, all: bool, errors: &mut Errors) -> (TokenStream, Vec<usize>) {
    let header = ItemImpl {
        items: Vec::new(),
        ..block.clone()
    };
    let mut mirrors = Vec::new();
    let mut positions = Vec::new();
    for (position, item) in block.items.iter_mut().enumerate() {
        let ImplItem::Fn(member) = item else { continue };
        let marked =
            !Directive::take(&mut member.attrs, |kind| kind == Kind::Routine, errors).is_empty();
        let is_host_code = member.attrs.iter().any(|it| Kind::of(it).is_some());
        if marked || all && !is_host_code {
            let of_trait = header.trait_.as_ref().and_then(|it| it.1.segments.last());
            if member.sig.ident == "ne" && of_trait.is_some_and(|it| it.ident == "PartialEq") {
                let problem =
                    "a routine cannot define `ne`: in a kernel, `!=` is the opposite of `==`";
                errors.report(&member.sig.ident, problem, "remove it");
            }
            let function = Function {
                attributes: &mut member.attrs,
                signature: &member.sig,
                body: &mut member.block,
            };
            mirrors.push((
                function.expand(Some(&header.self_ty), errors).0,
                member.vis.clone(),
            ));
            positions.push(position);
        }
    }
    if header.trait_.is_some() {
        let mirrors = mirrors.into_iter().map(|(mirror, _)| mirror).collect();
        return (traits::implement(block, mirrors), positions);
    }
    let each = mirrors
        .iter()
        .map(|(mirror, visibility)| associated_mirrors(mirror, visibility, Some(&header.generics)));
    let items = each.map(ImplItem::Verbatim).collect();
    let beside = ItemImpl {
        attrs: syn::parse::Parser::parse2(Attribute::parse_outer, allow_all()).unwrap_or_default(),
        items,
        ..header
    };
    (
        if mirrors.is_empty() {
            TokenStream::new()
        } else {
            beside.into_token_stream()
        },
        positions,
    )
}
