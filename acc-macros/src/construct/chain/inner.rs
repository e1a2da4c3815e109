//! Chains of rayon and `Zip` inside a kernel, which run in order within their iteration as std's.

use super::closures::closure;
use super::links::{self, SCHEDULING};
use super::zip;
use crate::names::unwrapped;
use crate::scope::Scope;
use crate::tokens::generated_at;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, Ident, Pat, Stmt};

/// Rewrites those in `code`. What it cannot rewrite is left for lowering to refuse.
pub fn make_sequential(code: &mut Expr) {
    Sequential.visit_expr_mut(code);
}

struct Sequential;

impl VisitMut for Sequential {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        zip::open_azip(statement);
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr
            && let Some(chain) = zip::of_azip(&call.mac)
        {
            *expr = chain.into();
        }
        if let Expr::MethodCall(call) = expr
            && let Some(twin) = of_zip(call).or_else(|| of_rayon(call))
        {
            *expr = twin;
            return self.visit_expr_mut(expr);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn of_rayon(call: &ExprMethodCall) -> Option<Expr> {
    let (name, receiver) = (links::name(call), &call.receiver);
    if links::is_source(call) && call.method != name {
        let method = Ident::new(&name, call.method.span());
        return Some(
            ExprMethodCall {
                method,
                ..call.clone()
            }
            .into(),
        );
    }
    let span = call.method.span();
    match &Vec::from_iter(&call.args)[..] {
        _ if !links::is_stream(receiver, &Scope::default()) => None,
        _ if SCHEDULING.contains(&&*name) => Some((**receiver).clone()),
        [identity, merge] if name == "reduce" => {
            Some(syn::parse_quote_spanned!(span=> #receiver.fold((#identity)(), #merge)))
        }
        _ => None,
    }
}

/// A `Zip` of arrays and views, as a `zip` of their elements.
fn of_zip(call: &ExprMethodCall) -> Option<Expr> {
    let (name, span) = (links::name(call), generated_at(call.method.span()));
    let own = usize::from(name == "fold");
    if !zip::is_zip(&call.receiver)
        || !["for_each", "all", "any", "fold"].contains(&&*name)
        || call.args.len() != own + 1
    {
        return None;
    }
    let (mut producers, mut link) = (Vec::new(), unwrapped(&call.receiver));
    while let Expr::MethodCall(and) = link {
        producers.push(and.args.first().filter(|_| and.method == "and")?);
        link = unwrapped(&and.receiver);
    }
    let Expr::Call(start) = link else { return None };
    producers.push(start.args.first()?);
    producers.reverse();

    let mut function = closure(call.args.last()?)?.clone();
    let mut params = Vec::from_iter(std::mem::take(&mut function.inputs));
    let mut items = params
        .split_off(own.min(params.len()))
        .into_iter()
        .map(|param| match param {
            Pat::Type(typed) => *typed.pat,
            other => other,
        });
    let index = (links::function(start)? == "indexed")
        .then(|| items.next())
        .flatten();
    let mut pattern =
        items.reduce(|left, right| syn::parse_quote_spanned!(span=> (#left, #right)))?;
    if let Some(index) = &index {
        pattern = syn::parse_quote_spanned!(span=> (#index, #pattern));
    }
    function.inputs = params.into_iter().chain([pattern]).collect();

    let names: Vec<_> = (0..producers.len())
        .map(|it| format_ident!("__acc_producer{it}", span = span))
        .collect();
    let ((first, rest), start) = (names.split_first()?, call.args.iter().take(own));
    let (method, counts) = (
        Ident::new(&name, call.method.span()),
        index.map(|_| quote!(.enumerate())),
    );
    Some(syn::parse_quote_spanned!(span=> ({
        #(let #names = #producers;)*
        #(assert!(#first.dim() == #rest.dim(), "Zip: Producer dimension mismatch");)*
        #first.into_iter() #(.zip(#rest))* #counts .#method(#(#start,)* #function)
    })))
}
