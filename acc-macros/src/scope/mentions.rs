//! The variables that a piece of syntax takes from around it.

use super::bound;
use crate::names::Names;
use crate::tokens::each_ident;
use syn::parse::ParseStream;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Pat, Token};

/// Collects the names that some syntax uses and has not bound itself at that point.
#[derive(Default)]
pub struct Mentions {
    free: Vec<Ident>,
    bound: Names<()>,
}

impl Mentions {
    pub fn free(&self) -> &[Ident] {
        &self.free
    }

    fn name(&mut self, name: Ident) {
        if self.bound.exactly(&name).is_none() {
            self.free.push(name);
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let mark = self.bound.mark();
        visit(self);
        self.bound.leave(mark);
    }
}

impl Visit<'_> for Mentions {
    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        (path.path.get_ident().into_iter()).for_each(|it| self.name(it.clone()));
    }

    fn visit_pat(&mut self, pat: &Pat) {
        (bound(pat).into_iter()).for_each(|it| self.bound.declare(&it.ident, ()));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|it| self.visit_local_init(it));
        self.visit_pat(&local.pat);
    }

    fn visit_expr_let(&mut self, test: &syn::ExprLet) {
        self.visit_expr(&test.expr);
        self.visit_pat(&test.pat);
    }

    fn visit_expr_if(&mut self, branch: &syn::ExprIf) {
        self.scoped(|this| {
            this.visit_expr(&branch.cond);
            this.visit_block(&branch.then_branch);
        });
        (branch.else_branch.iter()).for_each(|(_, it)| self.visit_expr(it));
    }

    fn visit_expr_for_loop(&mut self, each: &syn::ExprForLoop) {
        self.visit_expr(&each.expr);
        self.scoped(|this| {
            this.visit_pat(&each.pat);
            this.visit_block(&each.body);
        });
    }

    fn visit_expr_while(&mut self, repeat: &syn::ExprWhile) {
        self.scoped(|this| visit::visit_expr_while(this, repeat));
    }

    fn visit_expr_closure(&mut self, closure: &syn::ExprClosure) {
        self.scoped(|this| visit::visit_expr_closure(this, closure));
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.scoped(|this| visit::visit_arm(this, arm));
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.scoped(|this| visit::visit_block(this, block));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        match macro_arguments(call) {
            Some(arguments) => arguments.iter().for_each(|it| self.visit_expr(it)),
            None => each_ident(call.tokens.clone(), &mut |name| self.name(name)),
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

/// What one of std's macros evaluates, with the variables that its format string names.
pub fn macro_arguments(call: &syn::Macro) -> Option<Vec<Expr>> {
    const MACROS: &str = "assert assert_eq assert_ne panic unreachable print println eprint eprintln \
        format write writeln dbg vec matches array vector point";
    let name = call.path.segments.last()?.ident.to_string();
    let name = MACROS
        .split(' ')
        .find(|it| *it == name.trim_start_matches("debug_"))?;
    let parse = |input: ParseStream<'_>| {
        let mut arguments = Vec::new();
        while !input.is_empty() {
            arguments.push(input.parse::<Expr>()?);
            if input.parse::<Option<Token![;]>>()?.is_none() {
                input.parse::<Option<Token![,]>>()?;
            }
            if name == "matches" {
                let rest = input.parse::<proc_macro2::TokenStream>()?;
                let value = arguments.remove(0);
                return Ok(vec![syn::parse2(
                    quote::quote!(match (#value) { #rest => () }),
                )?]);
            }
        }
        Ok(arguments)
    };
    let (mut values, mut labels, mut holes) = (Vec::new(), Vec::new(), Vec::new());
    for argument in call.parse_body_with(parse).ok()? {
        match argument {
            Expr::Assign(named) => {
                labels.extend(crate::names::as_ident(&named.left).cloned());
                values.push(*named.right);
            }
            Expr::Lit(syn::ExprLit {
                lit: syn::Lit::Str(text),
                ..
            }) => holes.extend(named_holes(&text)),
            other => values.push(other),
        }
    }
    holes.retain(|name| !labels.contains(name));
    values.extend(holes.iter().map(|name| syn::parse_quote!(#name)));
    Some(values)
}

/// The `x` of each `{x}` in a format string.
fn named_holes(format: &syn::LitStr) -> Vec<Ident> {
    let text = format.value().replace("{{", "");
    let holes = text
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split(['}', ':']).next());
    let names = holes.filter_map(|name| syn::parse_str::<Ident>(name).ok());
    let located = |mut name: Ident| {
        name.set_span(format.span());
        name
    };
    names.map(located).collect()
}
