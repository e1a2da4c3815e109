//! Uses of places by host code.

use super::emit::{self, Access};
use super::variables::{Place, hooks_of};
use super::walk::Walker;
use crate::names::unwrapped;
use crate::tokens;
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, UnOp, parse_quote};

/// How a hook treats the links at its place.
#[derive(Clone, Copy)]
pub enum Hook {
    /// The access holds for all of them.
    Touch,
    /// It holds for an array; to anything else the method may do anything.
    Method,
}

impl Walker<'_> {
    /// Puts a hook for all of `place` before the unit that uses it, or that makes the closure that does.
    pub fn hook(&mut self, place: &Place, hook: Hook, access: Access, span: Span) {
        let Some(tracking) = place.variable.tracking.borrow().clone() else {
            return;
        };
        let crossed = &self.closures[tracking.depth..];
        let is_moved = place.variable.reference.is_none() && crossed.iter().any(|it| it.moves);
        let (links, path, site) = (hooks_of(&tracking.links), &place.path, tokens::site(span));
        let call = match hook {
            _ if is_moved => {
                let access = Access::Write;
                quote!(#links.touch("", #access, #site);)
            }
            Hook::Touch => quote!(#links.touch(#path, #access, #site);),
            Hook::Method => quote!(#links.method(#path, #access, #site);),
        };
        let unit = match crossed.first() {
            Some(closure) => self.units.get_mut(closure.unit),
            None => self.units.last_mut(),
        };
        if let Some(unit) = unit {
            unit.hooks.extend(call);
        }
        if access != Access::Shape {
            self.function.note_read(place);
        }
    }

    /// Walks a place whose value is taken. A variable or field may be moved; an element is copied.
    pub fn use_value(&mut self, expr: &mut Expr) {
        let access = Access::of_borrow(self.place(expr).is_some());
        self.use_place(expr, access);
    }

    /// Walks an expression that, if it is a place, is used as `access` says.
    pub fn use_place(&mut self, expr: &mut Expr, access: Access) {
        if self.rename(expr) {
            return;
        }
        if let Some(place) = self.place(expr) {
            return self.hook(&place, Hook::Touch, access, first_span(expr));
        }
        match expr {
            Expr::Paren(inner) => self.use_place(&mut inner.expr, access),
            Expr::Group(inner) => self.use_place(&mut inner.expr, access),
            Expr::Field(field) => self.use_place(&mut field.base, access),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.use_place(&mut unary.expr, access);
            }
            Expr::Index(element) => self.use_element(element, access),
            Expr::Path(_) => {}
            _ => self.visit_expr_mut(expr),
        }
    }

    fn use_element(&mut self, element: &mut syn::ExprIndex, access: Access) {
        self.visit_attributes_mut(&mut element.attrs);
        let array = self.place(&element.expr);
        let links = array.as_ref().and_then(|it| self.links(&it.variable));
        let (Some(array), Some(links)) = (array, links) else {
            self.use_place(&mut element.expr, access);
            return self.visit_expr_mut(&mut element.index);
        };
        self.visit_expr_mut(&mut element.index);
        let (hooks, path) = (hooks_of(&links), &array.path);
        let site = tokens::site(element.bracket_token.span.open());
        emit::wrap(
            &mut element.index,
            |it| quote!(#hooks.index(#path, #access, #site, #it)),
        );
        if access != Access::Shape {
            self.function.note_read(&array);
        }
    }

    pub fn assignment(&mut self, expr: &mut Expr) {
        let Expr::Assign(assignment) = expr else {
            return;
        };
        self.visit_attributes_mut(&mut assignment.attrs);
        if let Some([a, b]) = self.exchanged(assignment) {
            *expr = parse_quote!(::core::mem::swap(&mut #a, &mut #b));
            return self.visit_expr_mut(expr);
        }
        self.assignee(&mut assignment.left);
        self.visit_expr_mut(&mut assignment.right);
    }

    /// The two resident places of `(a, b) = (b, a)`.
    fn exchanged(&self, assignment: &syn::ExprAssign) -> Option<[Expr; 2]> {
        let pair = |expr: &Expr| match unwrapped(expr) {
            Expr::Tuple(tuple) => <[Expr; 2]>::try_from(Vec::from_iter(tuple.elems.clone())).ok(),
            _ => None,
        };
        let ([a, b], [c, d]) = (pair(&assignment.left)?, pair(&assignment.right)?);
        let (first, second) = (self.place(&a)?, self.place(&b)?);
        let is_exchange = quote!(#a, #b).to_string() == quote!(#d, #c).to_string()
            && !first.is(&second)
            && assignment.attrs.is_empty();
        let is_tracked = |place: &Place| self.links(&place.variable).is_some();
        (is_exchange && is_tracked(&first) && is_tracked(&second)).then_some([a, b])
    }

    /// Walks the left side of an assignment, which may take a value apart.
    fn assignee(&mut self, left: &mut Expr) {
        match left {
            Expr::Tuple(parts) => parts.elems.iter_mut().for_each(|it| self.assignee(it)),
            Expr::Array(parts) => parts.elems.iter_mut().for_each(|it| self.assignee(it)),
            Expr::Call(parts) => parts.args.iter_mut().for_each(|it| self.assignee(it)),
            Expr::Struct(parts) => {
                (parts.fields.iter_mut()).for_each(|it| self.assignee(&mut it.expr));
            }
            _ => self.use_place(left, Access::Write),
        }
    }
}

/// Where a place starts. `Spanned` would print all of it to find out.
pub fn first_span(place: &Expr) -> Span {
    let root = crate::directive::place_path(place).and_then(|(root, _)| root.segments.first());
    root.map_or_else(|| place.span(), |segment| segment.ident.span())
}
