//! The places that clauses name.

use crate::errors::error;
use syn::ext::IdentExt;
use syn::{Expr, Member, UnOp};

/// The path at the root of a place, and its fields, outermost first. Derefs are left out.
pub fn place_path(place: &Expr) -> Option<(&syn::Path, Vec<String>)> {
    match place {
        Expr::Path(path) if path.qself.is_none() => Some((&path.path, Vec::new())),
        Expr::Paren(inner) => place_path(&inner.expr),
        Expr::Group(inner) => place_path(&inner.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => place_path(&unary.expr),
        Expr::Field(field) => {
            let (root, mut fields) = place_path(&field.base)?;
            fields.push(match &field.member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(position) => position.index.to_string(),
            });
            Some((root, fields))
        }
        _ => None,
    }
}

/// A place as messages name it, such as `self.grid.rho`.
pub fn place_text(place: &Expr) -> String {
    let Some((root, fields)) = place_path(place) else {
        return quote::quote!(#place).to_string();
    };
    let segments = root.segments.iter();
    let root: Vec<_> = segments
        .map(|part| part.ident.unraw().to_string())
        .collect();
    let parts: Vec<_> = std::iter::once(root.join("::")).chain(fields).collect();
    parts.join(".")
}

/// The place that `item` is, or is a part or an element of.
pub(super) fn whole(item: Expr) -> syn::Result<Expr> {
    match item {
        Expr::Index(part) => whole(*part.expr),
        place => Ok(split(place)?.0),
    }
}

/// Splits `a[lo..hi]` into the place and its range.
pub(super) fn split(item: Expr) -> syn::Result<(Expr, Option<Expr>)> {
    let (place, range) = match item {
        Expr::Index(element) => match *element.index {
            index @ (Expr::Lit(_) | Expr::Binary(_)) => {
                let help = "name the whole array, or a range as in `a[lo..hi]`";
                return Err(error(index, "a clause cannot name one element", help));
            }
            // rustc tells a range from a number.
            range => (*element.expr, Some(range)),
        },
        place => (place, None),
    };
    if place_path(&place).is_none() {
        let help = "name a variable, a field or a range: `a`, `self.u`, `a[lo..hi]`";
        return Err(error(place, "a clause names places, not expressions", help));
    }
    Ok((place, range))
}
