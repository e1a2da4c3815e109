//! A `for` loop over `zip(..)`, `izip!` or `iproduct!`, as the chain that ends in `for_each`.

use super::links;
use crate::construct::queries::escapes;
use crate::directive::{Directive, Kind};
use crate::names::unwrapped;
use crate::scope::Scope;
use crate::tokens::generated_at;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lifetime};

/// Rewrites `expr` if it is such a loop, and `directive` makes it parallel by itself. Says whether
/// it did.
pub fn open_for_loop(expr: &mut Expr, directive: &Directive, scope: &Scope) -> bool {
    let Expr::ForLoop(each) = &*expr else {
        return false;
    };
    let mut start = unwrapped(&each.expr);
    while let Expr::MethodCall(call) = start {
        start = unwrapped(&call.receiver);
    }
    let applies = matches!(directive.kind, Kind::ParallelLoop | Kind::ForLoop)
        && directive.depth() == 1
        && directive.mode.is_none()
        && matches!(start, Expr::Macro(_) | Expr::Call(_))
        && links::is_stream(start, scope)
        && !escapes(expr);
    if !applies {
        return false;
    }
    let mut jumps = Jumps {
        label: each.label.as_ref().map(|it| &it.name),
        depth: 0,
        breaks: false,
    };
    let (mut body, pattern, header) = (each.body.clone(), &each.pat, &each.expr);
    jumps.visit_block_mut(&mut body);
    let is_opened = !jumps.breaks;
    if is_opened {
        let (span, attributes) = (generated_at(each.for_token.span), &each.attrs);
        *expr =
            syn::parse_quote_spanned!(span=> #(#attributes)* #header.for_each(|#pattern| #body));
    }
    is_opened
}

/// Makes a `return` of each `continue` of the loop.
struct Jumps<'a> {
    label: Option<&'a Lifetime>,
    /// How many loops lie between.
    depth: usize,
    breaks: bool,
}

impl VisitMut for Jumps<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_ours = |label: &Option<Lifetime>| match label {
            Some(label) => Some(label) == self.label,
            None => self.depth == 0,
        };
        match expr {
            Expr::Continue(it) if is_ours(&it.label) => {
                *expr = syn::parse_quote_spanned!(generated_at(it.continue_token.span)=> return)
            }
            Expr::Break(it) if is_ours(&it.label) => self.breaks = true,
            Expr::Closure(_) => {}
            _ => {
                let is_loop = usize::from(matches!(
                    expr,
                    Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_)
                ));
                self.depth += is_loop;
                visit_mut::visit_expr_mut(self, expr);
                self.depth -= is_loop;
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
