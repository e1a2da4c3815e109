//! `print!` and `push`, whose results the runtime puts in the order of the iterations.

use super::rewrite::Rewriter;
use super::runtime;
use acc_kernels::analysis::root;
use acc_kernels::ir::{AtomicOp, Site, Stream};
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprCall};

/// What stands for a `print!` whose arguments have been rewritten.
pub fn print(call: &ExprCall, stream: Stream, ends_line: bool) -> Expr {
    let (cpu, stream) = (runtime(), format_ident!("{}", format!("{stream:?}")));
    let args = match &call.args {
        none if none.is_empty() => quote!(""),
        args => quote!(#args),
    };
    Expr::Verbatim(
        quote!((#cpu::print(#cpu::Stream::#stream, ::core::format_args!(#args), #ends_line))),
    )
}

impl Rewriter<'_> {
    /// What stands for `expr`, which had the tag `site`, if it pushes to one of the nest's `Vec`s.
    pub fn push(&mut self, expr: &mut Expr, site: Site) -> Option<Expr> {
        let atomic = self
            .atomics
            .get(&site)
            .filter(|it| it.op == AtomicOp::Push)?;
        let (place, _) = root(&atomic.place)?;
        let sink = self.sinks.iter().find(|it| it.0 == place)?.1.clone();
        let Expr::MethodCall(call) = expr else {
            return None;
        };
        let item = call.args.first_mut()?;
        self.visit_expr_mut(item);
        Some(Expr::Verbatim(quote!((#sink.push(#item)))))
    }
}
