//! Settles the `cfg` and `cfg_attr` attributes inside functions, which rustc leaves until later.
//!
//! A macro cannot evaluate a condition. So it gives the item twice, once for each answer and each
//! under its own `cfg`, and rustc calls it again for the one that stays.

use crate::tagged;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Item, Meta, Stmt, Token};

/// Both forms of `item` under `directive`, if it has a condition left.
pub fn split(directive: &TokenStream, item: &Item) -> Option<TokenStream> {
    let settle = |holds| {
        let (mut item, condition) = (item.clone(), None);
        let mut settler = Settler { condition, holds };
        settler.visit_item_mut(&mut item);
        Some((settler.condition?, item))
    };
    let ((condition, with), (_, without)) = (settle(true)?, settle(false)?);
    Some(quote! {
        #[cfg(#condition)] #directive #with
        #[cfg(not(#condition))] #directive #without
    })
}

/// Settles the first condition that it meets, wherever that stands.
struct Settler {
    condition: Option<TokenStream>,
    holds: bool,
}

impl Settler {
    /// Whether the code that has these attributes stays.
    fn keeps(&mut self, attributes: &mut Vec<Attribute>) -> bool {
        let mut stays = true;
        for attribute in std::mem::take(attributes) {
            match self.implied_by(&attribute) {
                None => attributes.push(attribute),
                Some(implied) if self.holds => attributes.extend(implied),
                Some(_) => stays &= !attribute.path().is_ident("cfg"),
            }
        }
        stays
    }

    /// What `attribute` becomes if the condition holds, provided that it hangs on it.
    fn implied_by(&mut self, attribute: &Attribute) -> Option<Vec<Attribute>> {
        let list = attribute.meta.require_list().ok()?;
        if !list.path.is_ident("cfg") && !list.path.is_ident("cfg_attr") {
            return None;
        }
        let mut tokens = list.tokens.clone().into_iter();
        let is_comma = |it: &TokenTree| matches!(it, TokenTree::Punct(it) if it.as_char() == ',');
        let own: TokenStream = tokens.by_ref().take_while(|it| !is_comma(it)).collect();
        let implied = Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens.collect());
        let implied = implied.ok()?.into_iter().map(|meta| Attribute {
            meta,
            ..attribute.clone()
        });
        let text = own.to_string();
        (self.condition.get_or_insert(own).to_string() == text).then(|| implied.collect())
    }

    fn keeps_expr(&mut self, expr: &mut Expr) -> bool {
        tagged::attributes_mut(expr).is_none_or(|it| self.keeps(it))
    }
}

fn retain<T>(list: &mut Punctuated<T, Token![,]>, mut keeps: impl FnMut(&mut T) -> bool) {
    let pairs = std::mem::take(list).into_pairs();
    list.extend(pairs.filter_map(|mut pair| keeps(pair.value_mut()).then_some(pair)));
}

impl VisitMut for Settler {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain_mut(|statement| match statement {
            Stmt::Local(it) => self.keeps(&mut it.attrs),
            Stmt::Macro(it) => self.keeps(&mut it.attrs),
            Stmt::Expr(it, _) => self.keeps_expr(it),
            Stmt::Item(_) => true,
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        retain(&mut signature.inputs, |input| match input {
            syn::FnArg::Typed(it) => self.keeps(&mut it.attrs),
            syn::FnArg::Receiver(it) => self.keeps(&mut it.attrs),
        });
    }

    fn visit_pat_struct_mut(&mut self, pat: &mut syn::PatStruct) {
        retain(&mut pat.fields, |field| self.keeps(&mut field.attrs));
        visit_mut::visit_pat_struct_mut(self, pat);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Match(it) => it.arms.retain_mut(|arm| self.keeps(&mut arm.attrs)),
            Expr::Struct(it) => retain(&mut it.fields, |field| self.keeps(&mut field.attrs)),
            Expr::Array(syn::ExprArray { elems: list, .. })
            | Expr::Tuple(syn::ExprTuple { elems: list, .. })
            | Expr::Call(syn::ExprCall { args: list, .. })
            | Expr::MethodCall(syn::ExprMethodCall { args: list, .. }) => {
                retain(list, |it| self.keeps_expr(it));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
