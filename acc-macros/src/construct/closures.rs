//! Makes again, inside a kernel, the closures that the function made before it.

use super::Walker;
use crate::lower::Extent;
use crate::scope::{Binding, Closure, bound};
use crate::tokens::generated_at;
use proc_macro2::TokenStream;
use quote::quote_spanned;
use std::rc::Rc;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident, Stmt};

impl Walker<'_> {
    /// A `let` for each closure that `code` uses, after those that it uses in turn.
    /// `on_host` gets what must stand before the launch.
    pub(super) fn closures_for(&mut self, code: &Expr, on_host: &mut Vec<Stmt>) -> Vec<Stmt> {
        let mut needed = Vec::new();
        for binding in self.scope.used_by(|mentions| mentions.visit_expr(code)) {
            collect(&binding, &mut needed);
        }
        let remade = needed.iter().filter_map(|binding| {
            let (closure, name) = (binding.closure.as_ref()?, &binding.ident);
            self.check_captures(name, closure);
            if closure.copied().next().is_some() {
                let witness = closure
                    .witness
                    .get_or_init(|| self.temporary("unchanged", name.span()));
                let at = generated_at(Extent::of(code).first);
                let witness = Ident::new(&witness.to_string(), at);
                on_host.push(opaque(
                    quote_spanned!(at=> ::core::hint::black_box(&#witness);),
                ));
            }
            let (syntax, mutability) = (
                &closure.syntax,
                binding.mutable.then(<syn::Token![mut]>::default),
            );
            Some(syn::parse_quote!(let #mutability #name = #syntax;))
        });
        remade.collect()
    }

    /// Visits a block's statements. What a `move` closure has copied stays borrowed until the last
    /// kernel that makes it again, so that rustc finds the changes that the syntax does not show.
    pub(super) fn host_statements(&mut self, block: &mut Block) {
        let mut made = Vec::new();
        for (position, statement) in block.stmts.iter_mut().enumerate() {
            self.visit_stmt_mut(statement);
            if let Stmt::Local(local) = statement {
                let names = bound(&local.pat).into_iter();
                let declared = names.filter_map(|name| self.scope.get(&name.ident));
                made.extend(declared.map(|binding| (position, binding.clone())));
            }
        }
        for (position, binding) in made.into_iter().rev() {
            if let Some(closure) = &binding.closure
                && let Some(witness) = closure.witness.get()
            {
                let copied = closure.copied();
                let borrow =
                    opaque(quote_spanned!(witness.span()=> let #witness = (#(&#copied,)*);));
                block.stmts.insert(position, borrow);
            }
        }
    }

    /// The new closure must see what the old one saw.
    fn check_captures(&mut self, name: &Ident, closure: &Closure) {
        let made_at = name.span().start();
        let changed = |variable: &Ident| {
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
            let moved_early = closure.copied().any(|it| it == variable) && changed(variable);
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

/// A statement that the second pass does not take for a use of data.
fn opaque(tokens: TokenStream) -> Stmt {
    Stmt::Item(syn::Item::Verbatim(tokens))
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
