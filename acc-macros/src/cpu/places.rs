//! Rewrites each use of a [`Root`], as the place or the value that its context asks for.

use super::rewrite::{Rewriter, variant};
use super::roots::{Ends, Holding, Root};
use super::runtime;
use crate::tagged;
use crate::tokens::postfix;
use acc_kernels::ir::Place;
use acc_kernels::ir::Site;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::HashSet;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprIndex, ExprParen, ExprUnary, Member, UnOp};

/// A place expression that has been rewritten to start from a root.
pub struct Rooted {
    pub root: Root,
    /// The place up to its last index, for messages.
    name: String,
    is_whole: bool,
}

impl Rooted {
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Rewriter<'_> {
    /// The variable and fields that `expr` consists of, derefs aside.
    pub fn named_place(&self, expr: &Expr) -> Option<Place> {
        match expr {
            Expr::Path(_) => Some(Place {
                var: *self.source.var_at.get(&tagged::site(expr)?)?,
                fields: Vec::new(),
            }),
            Expr::Field(field) => {
                let mut place = self.named_place(&field.base)?;
                place.fields.push(match &field.member {
                    Member::Named(name) => name.unraw().to_string(),
                    Member::Unnamed(position) => position.index.to_string(),
                });
                Some(place)
            }
            Expr::Paren(paren) => self.named_place(&paren.expr),
            Expr::Group(group) => self.named_place(&group.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.named_place(&unary.expr)
            }
            _ => None,
        }
    }

    /// The root that `expr` names exactly.
    fn exact_root(&self, expr: &Expr) -> Option<Root> {
        let place = self.named_place(expr)?;
        let root = self.root_of(&place).filter(|root| root.place == place)?;
        // A moved value is dereferenced as the user wrote it.
        (root.access != Holding::Moved || !is_deref(expr)).then(|| root.clone())
    }

    pub fn storage(&mut self, root: &Root, ends: Ends) -> Expr {
        if let Some(number) = root.capture {
            self.captures[number].is_used = true;
        }
        let ident = &root.ident;
        match root.access {
            // An overflow is reported where its left operand stands.
            Holding::Owned => Expr::Verbatim(quote_spanned!(ends.first=> (#ident))),
            Holding::Moved => Expr::Verbatim(quote!(#ident)),
            _ => deref(ends.first, quote_spanned!(ends.last=> (#ident))),
        }
    }

    /// What `stars` derefs of the user's place lead to. Only the user's own `Deref` leaves the storage.
    fn starred(&mut self, root: &Root, stars: usize, ends: Ends) -> Expr {
        let storage = self.storage(root, ends);
        let is_pointer = !matches!(root.access, Holding::Owned | Holding::Moved);
        let Some(like) = root.like.as_ref().filter(|_| is_pointer && stars > 0) else {
            return storage;
        };
        let (cpu, ident) = (runtime(), &root.ident);
        let mut at = quote!(#cpu::Starred(#like, #ident));
        for _ in 0..stars {
            at = quote_spanned!(ends.first=> (&&&&#at).__acc_star());
        }
        deref(ends.first, quote_spanned!(ends.last=> (#at.1)))
    }

    /// The value of the user's place: a reference to the storage if that place is one.
    pub fn whole_value(&mut self, root: &Root, ends: Ends) -> Expr {
        let storage = self.storage(root, ends);
        let Some(like) = &root.like else {
            return storage;
        };
        self.may_replace(root);
        let (like, ident) = (quote_spanned!(ends.first=> (#like)), &root.ident);
        Expr::Verbatim(match root.access {
            // A routine has no `unsafe` block around it.
            Holding::Owned if !self.is_region() => {
                quote!((unsafe { #like.value(&raw mut #ident) }))
            }
            Holding::Owned => quote_spanned!(ends.last=> #like.value(&raw mut #ident)),
            _ => quote_spanned!(ends.last=> #like.value(#ident)),
        })
    }

    /// Notes that the code may assign `root` as a whole.
    pub fn may_replace(&mut self, root: &Root) {
        if let (Some(number), Holding::Write) = (root.capture, root.access) {
            self.captures[number].is_replaced = true;
        }
    }

    /// Rewrites a path, a field, an index or a deref whose value is taken.
    pub fn read_place(&mut self, expr: &mut Expr) {
        match self.exact_root(expr).filter(|_| !is_deref(expr)) {
            Some(root) => *expr = self.whole_value(&root, Ends::of(expr)),
            None => _ = self.project(expr),
        }
    }

    /// Rewrites an expression that its context borrows without saying so, and whose type must stay
    /// exactly as it is, such as the operand of `==`.
    pub fn inspect(&mut self, expr: &mut Expr) {
        match self.exact_root(expr).filter(|_| !is_deref(expr)) {
            Some(root) if root.like.is_some() && root.access != Holding::Owned => {
                let (ends, Root { like, ident, .. }) = (Ends::of(expr), &root);
                self.storage(&root, ends);
                *expr = deref(
                    ends.first,
                    quote_spanned!(ends.last=> (#like).place(&#ident)),
                );
            }
            _ => _ = self.project(expr),
        }
    }

    /// Rewrites the right side of a comparison, which is where rustc reports a wrong type.
    pub fn compare_with(&mut self, expr: &mut Expr) {
        let (ends, had_prefix) = (Ends::of(expr), matches!(expr, Expr::Unary(_)));
        self.inspect(expr);
        if !had_prefix && matches!(expr, Expr::Unary(_)) {
            let function = quote_spanned!(ends.first=> ::acc::__private::cpu::postfix);
            let call = quote_spanned!(ends.last=> #function(&#expr));
            *expr = postfix(Expr::Verbatim(call), ends.last);
        }
    }

    /// Rewrites a place expression.
    pub fn project(&mut self, expr: &mut Expr) -> Option<Rooted> {
        let ends = Ends::of(expr);
        if let Some(root) = self.exact_root(expr) {
            *expr = self.starred(&root, stars(expr), ends);
            return Some(Rooted {
                name: self.name(&root.place),
                is_whole: true,
                root,
            });
        }
        if !is_place(expr) {
            self.visit_expr_mut(expr);
            return None;
        }
        let site = tagged::take_site(expr);
        match expr {
            Expr::Field(field) => {
                let mut rooted = self.project(&mut field.base)?;
                parenthesise(&mut field.base, ends.first);
                let member = &field.member;
                rooted.name += &format!(".{}", quote!(#member));
                rooted.is_whole = false;
                Some(rooted)
            }
            Expr::Index(index) => {
                let (rooted, element) = self.index(index, site, ends)?;
                *expr = element;
                Some(rooted)
            }
            Expr::Paren(paren) => self.project(&mut paren.expr),
            Expr::Group(group) => self.project(&mut group.expr),
            Expr::Unary(unary) => self.project(&mut unary.expr),
            _ => None,
        }
    }

    fn index(
        &mut self,
        indexing: &mut ExprIndex,
        site: Option<Site>,
        ends: Ends,
    ) -> Option<(Rooted, Expr)> {
        let rooted = self.project(&mut indexing.expr);
        self.visit_expr_mut(&mut indexing.index);
        let mut rooted = rooted?;
        let ExprIndex { expr, index, .. } = indexing;
        let cpu = runtime();
        let base = match rooted.root.access {
            Holding::Owned | Holding::Moved => return None,
            Holding::Read => quote!(#cpu::Reading::new(&raw const #expr)),
            Holding::Write | Holding::Partial => quote!(#cpu::Writing::new(&raw mut #expr)),
        };
        let among = |sites: &HashSet<Site>| site.is_some_and(|site| sites.contains(&site));
        let writes = among(&self.mutably_indexed) && !matches!(rooted.root.access, Holding::Read);
        let at = syn::Ident::new(if writes { "__acc_at_mut" } else { "__acc_at" }, ends.first);
        let check = match among(&self.hoistable) && self.has_variant {
            true => {
                self.hoists = true;
                let variant = variant();
                quote!(#variant.checks)
            }
            false => quote!(true),
        };
        // The method's span is the location of the panic.
        let (method, name) = (quote_spanned!(ends.first=> (#base).#at), &rooted.name);
        let call = quote_spanned!(ends.last=> #method(#index, #check, #name));
        let mut element = deref(ends.first, call);
        parenthesise(&mut element, ends.first);
        rooted.name += "[..]";
        rooted.is_whole = false;
        Some((rooted, postfix(element, ends.last)))
    }
}

/// Whether `expr` is of a kind that can denote a place.
pub fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
        Expr::Paren(paren) => is_place(&paren.expr),
        Expr::Group(group) => is_place(&group.expr),
        _ => is_deref(expr),
    }
}

fn is_deref(expr: &Expr) -> bool {
    stars(expr) > 0
}

fn stars(expr: &Expr) -> usize {
    match expr {
        Expr::Paren(paren) => stars(&paren.expr),
        Expr::Group(group) => stars(&group.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => 1 + stars(&unary.expr),
        _ => 0,
    }
}

fn deref(span: Span, pointer: TokenStream) -> Expr {
    Expr::Unary(ExprUnary {
        attrs: Vec::new(),
        op: UnOp::Deref(syn::Token![*](span)),
        expr: Box::new(Expr::Verbatim(pointer)),
    })
}

/// Makes a deref fit to stand before a `.`, in parentheses that keep the user's span.
pub fn parenthesise(expr: &mut Expr, span: Span) {
    if let Expr::Unary(_) = expr {
        *expr = Expr::Paren(ExprParen {
            attrs: Vec::new(),
            paren_token: syn::token::Paren(span),
            expr: Box::new(std::mem::replace(expr, Expr::PLACEHOLDER)),
        });
    }
}
