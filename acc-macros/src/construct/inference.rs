//! Tells rustc early what later code says of a variable's type. A kernel needs its types settled.

use super::queries;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::scope::bound;
use crate::tokens::{allow_all, opaque};
use syn::{Block, Expr, Ident, Stmt};

/// Dead code that returns the function's result, and its position in `body`: as soon as the
/// variables that the result is made of exist.
pub(super) fn early_return(body: &Block) -> Option<(usize, Stmt)> {
    let [before @ .., Stmt::Expr(result, None)] = &body.stmts[..] else {
        return None;
    };
    let mut names = Vec::new();
    gather_variables(result, &mut names)?;
    let declares = |name: &&Ident, statement: &Stmt| matches!(statement, Stmt::Local(it) if bound(&it.pat).iter().any(|it| it.ident == **name));
    let last = before
        .iter()
        .rposition(|it| names.iter().any(|name| declares(name, it)))?;
    let later = &before[last + 1..];
    // A macro might declare one of them again.
    let is_needed = later.iter().any(queries::holds_directive)
        && !later.iter().any(
            |it| matches!(it, Stmt::Macro(it) if crate::scope::macro_arguments(&it.mac).is_none()),
        );
    let allow = allow_all();
    is_needed.then(|| {
        (
            last + 1,
            opaque(quote::quote!(#allow if false { loop {} return #result; })),
        )
    })
}

/// `None` unless `value` only puts variables together.
fn gather_variables<'a>(value: &'a Expr, names: &mut Vec<&'a Ident>) -> Option<()> {
    let parts: Vec<&Expr> = match unwrapped(value) {
        Expr::Tuple(it) => it.elems.iter().collect(),
        Expr::Struct(it) if it.rest.is_none() => it.fields.iter().map(|it| &it.expr).collect(),
        Expr::Call(it) if as_ident(&it.func).is_some_and(is_capitalised) => {
            it.args.iter().collect()
        }
        other => {
            names.push(as_ident(other)?);
            Vec::new()
        }
    };
    parts
        .into_iter()
        .try_for_each(|part| gather_variables(part, names))
}
