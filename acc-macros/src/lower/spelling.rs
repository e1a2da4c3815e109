//! What the IR leaves to rustc's answers, but the analysis needs to compare two expressions.

use quote::ToTokens;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use syn::Expr;

/// A hash of the types, paths and suffixes that `expr` itself names, apart from its operands.
pub fn of(expr: &Expr) -> u64 {
    let path = |it: &syn::ExprPath| {
        let owner = it.qself.as_ref().map(|it| &it.ty);
        format!("{} {}", owner.to_token_stream(), it.path.to_token_stream())
    };
    let text = match expr {
        Expr::Cast(it) => it.ty.to_token_stream().to_string(),
        Expr::MethodCall(it) if it.turbofish.is_some() => {
            it.turbofish.to_token_stream().to_string()
        }
        Expr::Call(it) if let Expr::Path(callee) = &*it.func => path(callee),
        Expr::Path(it) if it.path.get_ident().is_none() => path(it),
        Expr::Const(it) => it.block.to_token_stream().to_string(),
        _ => return 0,
    };
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}
