//! Makes again, inside a kernel, the closures that the function made before it.

use super::Walker;
use crate::directive::{Directive, Kind};
use crate::lower::Extent;
use crate::names::as_ident;
use crate::scope::{Binding, Closure, bound};
use crate::tokens::{allow_all, generated_at, opaque};
use acc_kernels::ir::library;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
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
        let at = Extent::of(code);
        let mut remade = self.functions_for(code, &needed, on_host);
        for binding in needed {
            let (Some(closure), name) = (&binding.closure, &binding.ident) else {
                continue;
            };
            self.check_captures(&binding, closure, at);
            if closure.copied().next().is_some() {
                let witness = closure
                    .witness
                    .get_or_init(|| self.temporary("unchanged", name.span()));
                let witness = Ident::new(&witness.to_string(), generated_at(at.first));
                on_host.push(opaque(
                    quote_spanned!(witness.span()=> ::core::hint::black_box(&#witness);),
                ));
            }
            let (syntax, mutability) = (
                &closure.syntax,
                binding.mutable.then(<syn::Token![mut]>::default),
            );
            let mut again = syntax.clone().into();
            super::chain::make_sequential(&mut again);
            remade.push(syn::parse_quote!(let #mutability #name = #again;));
            if !may_return_a_new_type(syntax) {
                let signature = self.temporary("signature", name.span());
                let tie = tie(&signature, name, syntax.inputs.len());
                on_host.push(opaque(
                    quote!(let #signature = ::acc::__private::cpu::Like::INFERRED; #tie),
                ));
                remade.push(opaque(tie));
            }
        }
        remade
    }

    /// A `let` for each function that `code` or one of the `closures` is handed as a value. The
    /// kernel captures it as data.
    fn functions_for(
        &mut self,
        code: &Expr,
        closures: &[Rc<Binding>],
        on_host: &mut Vec<Stmt>,
    ) -> Vec<Stmt> {
        let closures = closures.iter().filter_map(|it| it.closure.as_ref());
        let (mut used, mut called) = (
            self.scope.used_by(|it| it.visit_expr(code)),
            Called::default(),
        );
        called.visit_expr(code);
        for closure in closures {
            called.visit_expr_closure(&closure.syntax);
            used.extend(closure.captures.iter().cloned());
        }
        let mut taken: Vec<Rc<Binding>> = Vec::new();
        for binding in used {
            let bound = self.scope.functions.iter().find(|it| it.0 == binding.ident);
            let is_function = bound.map_or(called.0.contains(&binding.ident), |it| it.1 == "Fn");
            if is_function
                && binding.closure.is_none()
                && !taken.iter().any(|it| Rc::ptr_eq(it, &binding))
            {
                taken.push(binding);
            }
        }
        let each = taken.iter().map(|binding| {
            let (name, data) = (
                &binding.ident,
                self.temporary("function", binding.ident.span()),
            );
            on_host.push(syn::parse_quote!(let #data = {
                use ::acc::__private::typing::OfFunction as _;
                (&&&(&#name,)).__acc_as_data()
            };));
            self.scope.declare(
                &syn::parse_quote!(#data),
                Some(&syn::parse_quote!(&_)),
                None,
            );
            syn::parse_quote_spanned!(name.span()=> let #name = #data.__acc_function();)
        });
        each.collect()
    }

    /// Takes `#[acc::routine]` off a closure.
    pub(super) fn is_marked_closure(&mut self, expr: &mut Expr) -> bool {
        let Expr::Closure(closure) = expr else {
            return false;
        };
        !Directive::take(
            &mut closure.attrs,
            |kind| kind == Kind::Routine,
            self.errors,
        )
        .is_empty()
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
    fn check_captures(&mut self, binding: &Binding, closure: &Closure, kernel: Extent) {
        let name = &binding.ident;
        let between = name.span().start()..kernel.last.end();
        let changed = |variable: &Ident| {
            self.changes
                .iter()
                .any(|it| it == variable && between.contains(&it.span().start()))
        };
        let is_assigned = self
            .changes
            .iter()
            .any(|it| it == name && it.span().start() >= between.start);
        if binding.mutable && (is_assigned || closure.copied().next().is_some()) {
            let problem = format!("a kernel cannot use the closure `{name}`, which changes");
            return self
                .errors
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

/// The lone names that some code calls.
#[derive(Default)]
struct Called(Vec<Ident>);

impl Visit<'_> for Called {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        self.0.extend(as_ident(&call.func).cloned());
        syn::visit::visit_expr_call(self, call);
    }
}

/// Dead code that gives `closure` the parameter and return types that `signature` stands for. Code
/// outside the kernel may be what decides them.
fn tie(signature: &Ident, closure: &Ident, arity: usize) -> TokenStream {
    let types: Vec<_> = (0..arity).map(|n| format_ident!("A{n}")).collect();
    let allow = allow_all();
    quote! {
        #allow
        if false {
            fn __acc_tie<#(#types,)* R>(
                _: ::acc::__private::cpu::Like<(#(#types,)* R,)>,
                _: &impl ::core::ops::FnOnce(#(#types),*) -> R,
            ) {}
            ::acc::__private::typing::diverge();
            __acc_tie(#signature, &#closure);
        }
    }
}

/// Each copy of an inner closure has a type of its own, and so has the CPU's form of a `vec!`.
fn may_return_a_new_type(closure: &syn::ExprClosure) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {
            self.0 = true;
        }

        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            // Lowering makes a closure of the function in `map(f64::abs)`.
            let name = call.method.to_string();
            self.0 |= (0..call.args.len()).any(|it| library::closure_arity(&name, it).is_some());
            syn::visit::visit_expr_method_call(self, call);
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            self.0 |= call.path.is_ident("vec");
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(&closure.body);
    finder.0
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
