//! What is settled before a function is expanded: hints, and names that only OpenACC has.

use super::{places, spellings};
use crate::errors::{Errors, error};
use crate::tokens::refill;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt, Token};

/// `cache!`, where no annotated item has removed it.
pub fn cache_statement(parts: TokenStream) -> TokenStream {
    check_cached(parts).map_or_else(syn::Error::into_compile_error, |()| quote::quote!(()))
}

fn check_cached(parts: TokenStream) -> syn::Result<()> {
    let (_, list) = super::clauses::modifier(parts.clone());
    let Ok(list) = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(list) else {
        let help = "list parts of arrays, as in `acc::cache!(a[i - 1..i + 2])`";
        return Err(error(parts, "malformed `acc::cache!`", help));
    };
    list.into_iter()
        .try_for_each(|part| places::whole(part).map(drop))
}

/// Makes `#[acc::loop]`, which is not Rust, an attribute that can be parsed and reported.
pub fn escape_keywords(tokens: TokenStream) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(it) if it.delimiter() == Delimiter::Bracket => {
            let mut inner = Vec::from_iter(it.stream());
            if let [TokenTree::Ident(root), _, _, TokenTree::Ident(name), ..] = &mut inner[..]
                && (root == "acc" && name == "loop")
            {
                *name = Ident::new_raw("loop", name.span());
            }
            refill(&it, inner.into_iter().collect())
        }
        TokenTree::Group(it) => refill(&it, escape_keywords(it.stream())),
        other => other,
    });
    each.collect()
}

/// Removes `cache!` statements, and reports the macros and functions that acc does not have.
pub fn settle(item: &mut syn::Item, errors: &mut Errors) {
    Settler(errors).visit_item_mut(item);
}

struct Settler<'a>(&'a mut Errors);

/// The `name` of `acc::name`.
fn name_in_acc(path: &syn::Path) -> Option<String> {
    let segments = &path.segments;
    (segments.len() == 2 && segments[0].ident == "acc").then(|| segments[1].ident.to_string())
}

impl Settler<'_> {
    /// Reports `acc::name` if only OpenACC has it. The names in `ours` are right where it stands.
    fn is_foreign(&mut self, path: &syn::Path, ours: &[&str]) -> bool {
        let name = name_in_acc(path).filter(|name| !ours.contains(&name.as_str()));
        let spelling = name.map(|name| format!("acc::{name}")).unwrap_or_default();
        let cure = spellings::cure(&spelling).or_else(|| spellings::cure_of_variant(&spelling));
        cure.inspect(|cure| {
            let problem = format!("acc has no `{spelling}` of this form");
            self.0.report(path, problem, cure);
        })
        .is_some()
    }

    fn keeps(&mut self, call: &syn::Macro) -> bool {
        if name_in_acc(&call.path).is_some_and(|name| name == "cache") {
            if let Err(error) = check_cached(call.tokens.clone()) {
                self.0.push(error);
            }
            return false;
        }
        !self.is_foreign(&call.path, &["update", "wait", "enter_data", "exit_data"])
    }
}

impl VisitMut for Settler<'_> {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|statement| match statement {
            Stmt::Macro(it) => self.keeps(&it.mac),
            _ => true,
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Call(call) = expr
            && let Expr::Path(callee) = &*call.func
            && self.is_foreign(&callee.path, &["init"])
        {
            *expr = syn::parse_quote!(::core::unreachable!());
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
