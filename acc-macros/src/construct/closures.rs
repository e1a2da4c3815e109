//! Makes again, inside a kernel, the closures that the function made before it.

use super::Walker;
use crate::scope::{Binding, Closure};
use std::rc::Rc;
use syn::visit::Visit;
use syn::{Expr, Stmt};

impl Walker<'_> {
    /// A `let` for each closure that `code` uses, after those that it uses in turn.
    pub(super) fn closures_for(&mut self, code: &Expr) -> Vec<Stmt> {
        let mut needed = Vec::new();
        for binding in self.scope.used_by(|mentions| mentions.visit_expr(code)) {
            collect(&binding, &mut needed);
        }
        let remade = needed.iter().filter_map(|binding| {
            let (closure, name) = (binding.closure.as_ref()?, &binding.ident);
            self.check_captures(name, closure);
            let (syntax, mutability) = (
                &closure.syntax,
                binding.mutable.then(<syn::Token![mut]>::default),
            );
            Some(syn::parse_quote!(let #mutability #name = #syntax;))
        });
        remade.collect()
    }

    /// The new closure must see what the old one saw.
    fn check_captures(&mut self, name: &syn::Ident, closure: &Closure) {
        let made_at = name.span().start();
        let changed = |variable: &syn::Ident| {
            self.changes
                .iter()
                .any(|it| it == variable && it.span().start() >= made_at)
        };
        if changed(name) && self.scope.get(name).is_some_and(|it| it.mutable) {
            let problem = format!("a kernel cannot use the closure `{name}`, which changes");
            self.errors
                .report(name, problem, "make the closure inside the loop");
        }
        for captured in &closure.captures {
            let variable = &captured.ident;
            let shadowed = self
                .scope
                .get(variable)
                .is_none_or(|now| !Rc::ptr_eq(now, captured));
            let moved_early =
                closure.syntax.capture.is_some() && captured.mutable && changed(variable);
            if shadowed || moved_early {
                let how = if shadowed { "is shadowed" } else { "changes" };
                let problem = format!(
                    "a kernel cannot use the closure `{name}`: its `{variable}` {how} after it is made"
                );
                let help = format!(
                    "give the closure a variable of its own, as in `let {variable}_then = {variable};`"
                );
                self.errors.report(name, problem, help);
            }
        }
    }
}

fn collect(binding: &Rc<Binding>, needed: &mut Vec<Rc<Binding>>) {
    if let Some(closure) = &binding.closure
        && !needed.iter().any(|it| Rc::ptr_eq(it, binding))
    {
        closure
            .captures
            .iter()
            .for_each(|inner| collect(inner, needed));
        needed.push(binding.clone());
    }
}
