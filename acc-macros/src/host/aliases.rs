//! References to resident places that a `let` names, and that are resident in their turn.

use super::emit::Access;
use super::variables::{Place, Reference, Variable, is_simple, ungrouped};
use super::walk::Walker;
use crate::names::{as_ident, unwrapped};
use crate::tokens;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Expr, Member, Pat, Type};

impl Walker<'_> {
    /// Walks `let u = &self.u;`, `let s = &mut a[lo..hi];` or a tuple of those, if that is what
    /// `local` is. The new variables inherit links, by the statements that this returns.
    pub fn aliases(&mut self, local: &mut syn::Local) -> Option<TokenStream> {
        let init = local.init.as_mut().filter(|init| init.diverge.is_none())?;
        if let (Pat::Struct(fields), []) = (&local.pat, &local.attrs[..]) {
            let aliases = self.field_aliases(fields, &init.expr)?;
            return Some(
                aliases
                    .into_iter()
                    .map(|it| self.declare_alias(it))
                    .collect(),
            );
        }
        let pairs: Vec<(&Pat, &mut Expr)> = match (&local.pat, &mut *init.expr) {
            (Pat::Tuple(names), Expr::Tuple(values)) if names.elems.len() == values.elems.len() => {
                names.elems.iter().zip(&mut values.elems).collect()
            }
            (name, value) => vec![(name, value)],
        };
        let found: Vec<_> = (pairs.iter().map(|(name, value)| self.alias(name, value))).collect();
        let is_plain = |(name, _): &(&Pat, _)| matches!(name, Pat::Ident(it) if is_simple(it));
        if !local.attrs.is_empty()
            || found.iter().all(Option::is_none)
            || pairs.len() > 1 && !pairs.iter().all(is_plain)
        {
            return None;
        }
        let mut names = Vec::new();
        for ((name, value), alias) in pairs.into_iter().zip(found) {
            match (&alias, &mut *value) {
                (Some(_), Expr::Reference(borrow)) if self.place(&borrow.expr).is_some() => {}
                (Some(_), Expr::Reference(borrow)) => {
                    self.use_place(&mut borrow.expr, Access::Shape)
                }
                _ => self.visit_expr_mut(value),
            }
            names.push((name, alias));
        }
        let mut statements = TokenStream::new();
        for (name, alias) in names {
            match alias {
                Some(alias) => statements.extend(self.declare_alias(alias)),
                None => self.declare_bindings(name, true),
            }
        }
        Some(statements)
    }

    /// The aliases that `let Grid { u, v, .. } = self;` makes.
    fn field_aliases(&self, pattern: &syn::PatStruct, value: &Expr) -> Option<Vec<Alias>> {
        let (whole, reference) = match value {
            Expr::Reference(borrow) => (
                self.place(&borrow.expr)?,
                Reference::new(borrow.mutability.is_some()),
            ),
            _ => {
                let whole = as_ident(value).and(self.place(value))?;
                let reference = whole.variable.reference?;
                (whole, reference)
            }
        };

        let alias = |field: &syn::FieldPat| {
            let (Member::Named(member), Pat::Ident(name)) = (&field.member, &*field.pat) else {
                return None;
            };
            let source = Place {
                path: format!("{}{}.", whole.path, member.unraw()),
                ..whole.clone()
            };
            (is_simple(name) && name.mutability.is_none() && field.attrs.is_empty())
                .then_some(())?;
            Some(Alias {
                variable: Variable {
                    reference: Some(reference),
                    origin: source.origin(),
                    ..Variable::unknown(&name.ident)
                },
                links: self.links(&source.variable)?,
                verified: self.verified_links(&source.variable)?,
                source,
                ranged: false,
            })
        };
        let named = pattern
            .fields
            .iter()
            .filter(|it| !matches!(*it.pat, Pat::Wild(_)));
        named.map(alias).collect()
    }

    fn alias(&self, pat: &Pat, value: &Expr) -> Option<Alias> {
        let (name, ty) = match pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            _ => (pat, None),
        };
        let (Pat::Ident(name), Expr::Reference(borrow)) = (name, value) else {
            return None;
        };
        let (source, ranged) = match unwrapped(&borrow.expr) {
            Expr::Index(part) if matches!(unwrapped(&part.index), Expr::Range(_)) => {
                (self.place(&part.expr)?, true)
            }
            whole => (self.place(whole)?, ty.is_some()),
        };
        let is_slice =
            |ty| matches!(ungrouped(ty), Type::Reference(to) if matches!(*to.elem, Type::Slice(_)));
        let names_a_rebindable = source.variable.is_rebindable()
            && matches!(unwrapped(&borrow.expr), Expr::Path(_))
            && !ranged;
        if !is_simple(name) || !ty.is_none_or(is_slice) || names_a_rebindable {
            return None;
        }
        let mut variable = Variable::new(name, ty, Some(value));
        variable.origin = source.origin();
        variable.contents = source.contents();
        Some(Alias {
            links: self.links(&source.variable)?,
            verified: self.verified_links(&source.variable)?,
            variable,
            source,
            ranged,
        })
    }

    fn declare_alias(&mut self, alias: Alias) -> TokenStream {
        let Alias {
            links: parent,
            source,
            ranged,
            ..
        } = &alias;
        // The source is checked before the new reference borrows it.
        if source.variable.is_rebindable() || source.variable.may_be_hidden.get() {
            let verified = &alias.verified;
            self.set_up(quote!(#verified;));
        }
        let (path, site) = (&source.path, tokens::site(alias.variable.ident.span()));
        let value =
            (alias.variable).initial_links(|to| quote!(#parent.alias(#path, #to, #ranged, #site)));
        let variable = self.declare(alias.variable);
        self.track(&variable, &value)
    }
}

/// A reference to a resident place, or to a range of one, that a `let` names.
struct Alias {
    variable: Variable,
    source: Place,
    /// The source's links, and an expression that drops those that are out of date.
    links: syn::Ident,
    verified: TokenStream,
    ranged: bool,
}
