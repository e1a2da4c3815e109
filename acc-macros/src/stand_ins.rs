//! `stand_ins!`: lowers kernel Rust to [`StandIn`]s, and asks rustc nothing.
//!
//! `src/libraries/mod.rs` of the facade describes the language of a block.

use crate::errors::Errors;
use crate::known::{primitive, scalar};
use crate::lower;
use crate::tagged;
use acc_kernels::ir::library::stand_in::{Elements, Kind, Meaning, Parameter, Passing, StandIn};
use acc_kernels::ir::{self, ExprKind, Literal, LiteralType, Scalar, Site, Slot, walk};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::HashMap;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Attribute, FnArg, Ident, ImplItem, Item, Type};

pub fn expand(tokens: TokenStream) -> TokenStream {
    let file: syn::File = match syn::parse2(tokens) {
        Ok(file) => file,
        Err(error) => return error.into_compile_error(),
    };
    let mut block = Block::default();
    file.items.into_iter().for_each(|item| block.item(item));
    let bytes = proc_macro2::Literal::byte_string(&ir::encode(&block.stand_ins));
    let errors = block.errors.into_tokens();
    quote! {
        #errors
        ::acc::__private::submit!(::acc::__private::libraries::StandInBlock(#bytes));
    }
}

#[derive(Default)]
struct Block {
    /// The crate whose types are named from here on.
    library: String,
    families: HashMap<String, Vec<Kind>>,
    stand_ins: Vec<StandIn>,
    errors: Errors,
}

struct Function {
    attributes: Vec<Attribute>,
    visibility: syn::Visibility,
    signature: syn::Signature,
    body: syn::Block,
}

impl Block {
    fn item(&mut self, item: Item) {
        match item {
            Item::Use(syn::ItemUse {
                tree: syn::UseTree::Path(path),
                ..
            }) => self.library = path.ident.to_string(),
            Item::Enum(family) => {
                let members = family.variants.iter().flat_map(|it| self.kinds(&it.ident));
                let members = members.collect();
                self.families.insert(family.ident.to_string(), members);
            }
            Item::Fn(it) => {
                let function = Function {
                    attributes: it.attrs,
                    visibility: it.vis,
                    signature: it.sig,
                    body: *it.block,
                };
                self.function(function, None);
            }
            Item::Impl(block) => {
                for member in block.items {
                    let ImplItem::Fn(it) = member else { continue };
                    let function = Function {
                        attributes: it.attrs,
                        visibility: it.vis,
                        signature: it.sig,
                        body: it.block,
                    };
                    self.function(function, Some(&block.self_ty));
                }
            }
            other => {
                let help = "write `use`, `enum`, `fn` or `impl`";
                self.errors.report(other, "this is no stand-in", help);
            }
        }
    }

    fn kinds(&self, name: &Ident) -> Vec<Kind> {
        let name = name.to_string();
        vec![match &*name {
            _ if let Some(family) = self.families.get(&name) => return family.clone(),
            "Any" => return Vec::new(),
            "Number" => Kind::Number,
            "Slice" => Kind::Slice,
            "Tuple" => Kind::Tuple,
            "Ndarray" => Kind::Ndarray,
            _ if scalar(&name).is_some() => Kind::Number,
            _ => Kind::Foreign(format!("{}::{name}", self.library)),
        }]
    }

    fn parameter(&self, ty: &Type, owner: Option<&Type>) -> Option<Parameter> {
        let segment = match ty {
            Type::Reference(it) => {
                let passing = Passing::Reference;
                let target = self.parameter(&it.elem, owner)?;
                return Some(Parameter { passing, ..target });
            }
            Type::Path(it) => it.path.segments.last()?,
            _ => return None,
        };
        let class = match &segment.arguments {
            syn::PathArguments::AngleBracketed(it) => {
                let args = &it.args;
                quote!(#args).to_string()
            }
            _ => segment.ident.to_string(),
        };
        let elements = match &*class {
            "Float" => Elements::Float,
            "Signed" => Elements::Signed,
            "Integer" => Elements::Integer,
            name => scalar(name).map_or(Elements::Any, Elements::Only),
        };
        if segment.ident == "Self" {
            let this = self.parameter(owner?, None)?;
            let elements = match elements {
                Elements::Any => this.elements,
                narrower => narrower,
            };
            return Some(Parameter { elements, ..this });
        }
        let kinds = self.kinds(&segment.ident);
        let passing = match kinds.is_empty() {
            true => Passing::Unchanged,
            false => Passing::Value,
        };
        Some(Parameter {
            kinds,
            elements,
            passing,
        })
    }

    fn function(&mut self, mut function: Function, owner: Option<&Type>) {
        let params = function.signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(this) => self.parameter(&this.ty, owner),
            FnArg::Typed(param) => {
                let mut parameter = self.parameter(&param.ty, owner)?;
                if matches!(&*param.pat, syn::Pat::Ident(it) if it.ident == "result") {
                    parameter.passing = Passing::Result;
                }
                Some(parameter)
            }
        });
        let Some(params) = params.collect() else {
            let (problem, help) = ("a stand-in's types are patterns", "name a kind of value");
            return self
                .errors
                .report(&function.signature.inputs, problem, help);
        };
        let (mut body, lowered) = lower::routine(
            &function.signature,
            &mut function.body,
            None,
            &mut self.errors,
        );
        let mut named = Named {
            library: &self.library,
            types: HashMap::new(),
        };
        named.visit_block(&function.body);
        let mut slots = vec![Meaning::Library; lowered.typing.slots()];
        fill_slots(&mut body.code, &named.types, &mut slots);
        self.stand_ins.push(StandIn {
            names: function.names(),
            is_public: matches!(function.visibility, syn::Visibility::Public(_)),
            is_method: function.signature.receiver().is_some(),
            library: self.library.clone(),
            params,
            body: ir::encode(&body),
            slots,
        });
    }
}

impl Function {
    /// Its own name and those under `#[also(..)]`, which under `#[field]` are fields'.
    fn names(&self) -> Vec<String> {
        let marked = |name| {
            self.attributes
                .iter()
                .filter(move |it| it.path().is_ident(name))
        };
        let parser = Punctuated::<Ident, syn::Token![,]>::parse_terminated;
        let others = marked("also").filter_map(|it| it.parse_args_with(parser).ok());
        let prefix = marked("field").next().map_or("", |_| ".");
        let names = std::iter::once(self.signature.ident.clone()).chain(others.flatten());
        names
            .map(|name| format!("{prefix}{}", name.unraw()))
            .collect()
    }
}

/// Collects the types that casts and struct literals name.
struct Named<'a> {
    library: &'a str,
    types: HashMap<Site, Meaning>,
}

impl Visit<'_> for Named<'_> {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        let meaning = match expr {
            syn::Expr::Cast(it) => Some(
                primitive(&it.ty)
                    .and_then(|name| scalar(&name.to_string()))
                    .map_or(Meaning::Element, Meaning::Scalar),
            ),
            syn::Expr::Struct(it) => it.path.get_ident().map(|name| {
                let members = it.fields.iter().map(|field| &field.member);
                Meaning::Record {
                    name: format!("{}::{name}", self.library),
                    fields: members.map(|it| quote!(#it).to_string()).collect(),
                }
            }),
            _ => None,
        };
        self.types.extend(tagged::site(expr).zip(meaning));
        syn::visit::visit_expr(self, expr);
    }
}

/// Gives a slot of its own to each type that `expr` needs.
fn fill_slots(expr: &mut ir::Expr, named: &HashMap<Site, Meaning>, slots: &mut Vec<Meaning>) {
    let mut slot = |meaning| {
        slots.push(meaning);
        Slot(slots.len() as u32 - 1)
    };
    let is_open = |ty: &LiteralType| !matches!(ty, LiteralType::Suffix(_) | LiteralType::Matched);
    match &mut expr.kind {
        ExprKind::Cast { ty, .. } | ExprKind::Struct { ty, .. } => {
            if let Some(meaning) = named.get(&expr.site) {
                *ty = slot(meaning.clone());
            }
        }
        ExprKind::Literal(Literal::Integer { ty, .. }) if is_open(ty) => {
            *ty = LiteralType::Suffix(Scalar::U64);
        }
        ExprKind::Literal(Literal::Float { digits, ty }) if is_open(ty) => {
            *ty = LiteralType::Inferred(slot(Meaning::Element));
            // A whole number serves integer elements too.
            if let Some(value) = digits.strip_suffix(".0").and_then(|it| it.parse().ok()) {
                expr.kind = ExprKind::Literal(Literal::Integer { value, ty: *ty });
            }
        }
        _ => {}
    }
    walk::children_mut(expr, &mut |child| fill_slots(child, named, slots));
}
