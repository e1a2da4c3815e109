//! Inlines the closures of a chain.

use super::stream::Stream;
use super::{Speller, code};
use crate::construct::queries;
use crate::names::{as_ident, unwrapped};
use crate::scope::bound;
use crate::tokens::mentions;
use acc_kernels::ir::Origin;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, Ident, Lifetime, Pat, ReturnType, Stmt};

/// The closure that `function` is, if it is written out.
pub fn closure(function: &Expr) -> Option<&ExprClosure> {
    match unwrapped(function) {
        Expr::Closure(closure) => Some(closure),
        Expr::Reference(it) => closure(&it.expr),
        _ => None,
    }
}

impl Speller<'_, '_> {
    /// `function(args)`, for the body of the loop over `stream`. An argument that is an item of
    /// the header takes the closure's pattern, so that messages use the user's names.
    pub(super) fn apply(&mut self, stream: &mut Stream, function: &Expr, args: Vec<Expr>) -> Expr {
        let inlined = closure(function).filter(|it| it.inputs.len() == args.len() && !tries(it));
        let Some(closure) = inlined else {
            return self.call(function, args);
        };
        stream.has_effects |= self.has_effects(closure);
        let pairs = closure.inputs.iter().zip(args);
        let pairs = pairs.filter(|(param, arg)| !self.bind_in_header(stream, param, arg));
        let pairs = pairs.map(|(param, arg)| (param.clone(), arg)).collect();
        self.inline(closure, pairs)
    }

    /// `function(args)`, for anywhere.
    pub(super) fn call(&mut self, function: &Expr, args: Vec<Expr>) -> Expr {
        match (closure(function), unwrapped(function), &args[..]) {
            // `?` needs the closure, and the closure needs a method to give its parameter a type.
            (Some(closure), _, [arg]) if tries(closure) => {
                self.copy_moved(closure);
                code!(self, ::core::option::Option::Some(#arg).map(#closure).unwrap())
            }
            (Some(closure), ..) if closure.inputs.len() == args.len() && !tries(closure) => {
                self.inline(closure, closure.inputs.iter().cloned().zip(args).collect())
            }
            (Some(closure), ..) => code!(self, (#closure)(#(#args),*)),
            (_, Expr::Reference(it), _) => self.call(&it.expr, args),
            (_, Expr::Path(path), _) => code!(self, #path(#(#args),*)),
            (_, value, _) => {
                let function = self.variable("function", value);
                code!(self, #function(#(#args),*))
            }
        }
    }

    /// The body of `closure`, after a `let` for each of `params`.
    fn inline(&mut self, closure: &ExprClosure, params: Vec<(Pat, Expr)>) -> Expr {
        self.copy_moved(closure);
        let name = format!("'{}", self.fresh("closure"));
        let mut returns = Returns(Lifetime::new(&name, self.span), false);
        let mut body = (*closure.body).clone();
        returns.visit_expr_mut(&mut body);
        if let Returns(label, true) = returns {
            body = code!(self, #label: { #body });
        }
        if let ReturnType::Type(_, ty) = &closure.output {
            let value = self.fresh("value");
            body = code!(self, { let #value: #ty = #body; #value });
        }
        if params.is_empty() {
            return body;
        }
        let lets = params
            .iter()
            .map(|(param, arg)| -> Stmt { code!(self, let #param = #arg;) });
        let mut block: syn::ExprBlock = code!(self, { #(#lets)* });
        block.block.stmts.push(Stmt::Expr(body, None));
        block.into()
    }

    /// Puts `param` in the loop's pattern, in the place of the variables that `arg` consists of.
    fn bind_in_header(&self, stream: &mut Stream, param: &Pat, arg: &Expr) -> bool {
        // The names would then be in scope in the other closures too.
        let is_safe = |name: &&syn::PatIdent| {
            !self
                .arguments
                .iter()
                .any(|it| means_another(&name.ident, it))
        };
        let mut pattern = stream.pattern.clone();
        let fits = stream.statements.is_empty()
            && bound(param).iter().all(is_safe)
            && substitute(&mut pattern, param, arg);
        if fits {
            stream.pattern = pattern;
        }
        fits
    }

    /// The variables from outside `closure` that it may change.
    fn changed_by(&self, closure: &ExprClosure) -> Vec<std::rc::Rc<crate::scope::Binding>> {
        let changes = queries::changes(&code!(self, { #closure }));
        let mut used = self
            .walker
            .scope
            .used_by(|it| it.visit_expr_closure(closure));
        used.retain(|it| changes.contains(&it.ident));
        used
    }

    pub(super) fn has_effects(&self, closure: &ExprClosure) -> bool {
        let mut changed = self.changed_by(closure).into_iter();
        changed.any(|it| it.mutable || it.origin == Origin::OuterMutableReference)
            || mentions(closure, |word| word.to_string().contains("print"))
    }

    /// Whether a closure of the chain may write through a parameter.
    pub(super) fn may_write_items(&self) -> bool {
        self.arguments
            .iter()
            .any(|argument| match closure(argument) {
                Some(closure) => {
                    let changes = queries::changes(&code!(self, { #closure }));
                    (closure.inputs.iter().flat_map(bound)).any(|it| changes.contains(&it.ident))
                }
                None => false,
            })
    }

    /// A `move` closure changes its own copy of a variable.
    pub(super) fn copy_moved(&mut self, closure: &ExprClosure) {
        if closure.capture.is_none() {
            return;
        }
        for variable in self.changed_by(closure) {
            let name = &variable.ident;
            if variable.mutable && variable.origin == Origin::Outer && name != "self" {
                self.on_host(code!(self, let mut #name = #name;));
            }
        }
    }
}

/// Whether `argument` uses `name` for something else than a parameter of its own.
pub fn means_another(name: &Ident, argument: &Expr) -> bool {
    let params = closure(argument).into_iter().flat_map(|it| &it.inputs);
    mentions(argument, |it| it == name) && params.flat_map(bound).all(|it| it.ident != *name)
}

/// Replaces each variable of `arg` in `pattern` with its part of `param`, if all are there.
fn substitute(pattern: &mut Pat, param: &Pat, arg: &Expr) -> bool {
    match (param, arg, &mut *pattern) {
        (Pat::Type(_) | Pat::Rest(_), ..) => false,
        (Pat::Tuple(params), Expr::Tuple(args), _) if params.elems.len() == args.elems.len() => {
            let mut pairs = params.elems.iter().zip(&args.elems);
            pairs.all(|(param, arg)| substitute(pattern, param, arg))
        }
        (.., Pat::Tuple(parts)) => parts.elems.iter_mut().any(|it| substitute(it, param, arg)),
        (.., Pat::Ident(name)) if as_ident(arg) == Some(&name.ident) => {
            *pattern = param.clone();
            true
        }
        _ => false,
    }
}

/// Whether `?` may leave the closure.
pub fn tries(closure: &ExprClosure) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr_try(&mut self, _: &syn::ExprTry) {
            self.0 = true;
        }

        fn visit_expr_closure(&mut self, _: &ExprClosure) {}

        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut finder = Finder(false);
    finder.visit_expr(&closure.body);
    finder.0
}

/// Makes each `return` of a closure a `break` to a label, and notes whether there was one.
struct Returns(Lifetime, bool);

impl VisitMut for Returns {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Return(it) = expr {
            self.1 = true;
            *expr = Expr::Break(syn::ExprBreak {
                attrs: std::mem::take(&mut it.attrs),
                break_token: syn::Token![break](it.return_token.span),
                label: Some(self.0.clone()),
                expr: it.expr.take(),
            });
        }
    }

    fn visit_expr_closure_mut(&mut self, _: &mut ExprClosure) {}

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
