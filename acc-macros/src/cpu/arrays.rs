//! `map` and `from_fn` on fixed arrays. std's reach their closure through a function that is not
//! inlined early enough for the loop around them to lose its checks, or to vectorise.

use super::runtime;
use acc_kernels::analysis::walk;
use acc_kernels::ir::{self, ExprKind, Pat, Site, Stmt, VarId};
use quote::quote;
use std::collections::HashSet;
use syn::Expr;

/// The calls of `map` in `code` whose receiver may well be an array, and can be taken by value.
pub fn maps(code: &ir::Expr) -> HashSet<Site> {
    fn is_array(expr: &ir::Expr, arrays: &HashSet<VarId>) -> bool {
        match &expr.kind {
            ExprKind::Array(_) | ExprKind::Repeat { .. } => true,
            ExprKind::Var(var) => arrays.contains(var),
            ExprKind::Call { name, .. } => name == "from_fn",
            ExprKind::Method { name, receiver, .. } if name == "map" => is_array(receiver, arrays),
            _ => false,
        }
    }
    let (mut arrays, mut found) = (HashSet::new(), HashSet::new());
    walk::descendants(code, &mut |expr| match &expr.kind {
        ExprKind::Block { stmts, .. } => {
            for stmt in stmts {
                if let Stmt::Let {
                    pat: Pat::Bind { var, .. },
                    value: Some(value),
                    ..
                } = stmt
                    && is_array(value, &arrays)
                {
                    arrays.insert(*var);
                }
            }
        }
        ExprKind::Method { name, receiver, .. } if name == "map" => {
            let is_constant = matches!(receiver.kind, ExprKind::Constant { .. });
            found.extend((is_constant || is_array(receiver, &arrays)).then_some(expr.site));
        }
        _ => {}
    });
    found
}

/// Gives the receiver of such a call the runtime's `map`, if it is an array.
pub fn inline_map(receiver: &mut Expr) {
    let cpu = runtime();
    *receiver = Expr::Verbatim(quote!((match (#receiver,) {
        (__acc_mapped,) => #cpu::Mapped::of(&__acc_mapped).wrap(__acc_mapped),
    })));
}

/// Makes a call of std's `from_fn` one of the runtime's.
pub fn inline_from_fn(callee: &mut Expr) {
    let Expr::Path(syn::ExprPath { path, .. }) = callee else {
        return;
    };
    let names: Vec<_> = path
        .segments
        .iter()
        .map(|it| it.ident.to_string())
        .collect();
    if matches!(
        &*names.join("::"),
        "std::array::from_fn" | "core::array::from_fn"
    ) {
        let (cpu, arguments) = (runtime(), &path.segments[2].arguments);
        *callee = Expr::Verbatim(quote!(#cpu::from_fn #arguments));
    }
}
