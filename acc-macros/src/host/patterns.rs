//! Patterns, and the links that their variables get.

use super::carry::{Sink, Slot, Source};
use super::emit::{self, Intent};
use super::places::is_place;
use super::variables::{Bindings, Reference, Variable, is_simple};
use super::walk::Walker;
use crate::names::{as_ident, is_capitalised, unwrapped};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Member, Pat, Type, parse_quote};

/// A variable of a pattern that reads no element.
struct Binding<'p> {
    name: &'p syn::PatIdent,
    ty: Option<&'p Type>,
    slot: Slot,
}

/// The variables of `pat`, unless it may read what a reference points at.
fn bindings<'p>(pat: &'p Pat, slot: Slot, found: &mut Vec<Binding<'p>>) -> Option<()> {
    let parts: Vec<&Pat> = match pat {
        Pat::Wild(_) | Pat::Rest(_) | Pat::Path(_) => Vec::new(),
        Pat::Ident(name) if is_simple(name) => {
            found.push(Binding {
                name,
                ty: None,
                slot,
            });
            return Some(());
        }
        Pat::Paren(inner) => return bindings(&inner.pat, slot, found),
        Pat::Type(typed) => {
            bindings(&typed.pat, slot, found)?;
            let only = found
                .last_mut()
                .filter(|_| matches!(*typed.pat, Pat::Ident(_)));
            only.into_iter().for_each(|it| it.ty = Some(&typed.ty));
            return Some(());
        }
        Pat::Tuple(parts) if !parts.elems.iter().any(|it| matches!(it, Pat::Rest(_))) => {
            let mut each = parts.elems.iter().enumerate();
            return each.try_for_each(|(position, part)| bindings(part, slot.at(position), found));
        }
        Pat::Tuple(parts) => parts.elems.iter().collect(),
        Pat::TupleStruct(parts) => parts.elems.iter().collect(),
        Pat::Struct(parts) => parts
            .fields
            .iter()
            .map(|it| it.attrs.is_empty().then_some(&*it.pat))
            .collect::<Option<_>>()?,
        Pat::Slice(parts) => {
            let only_borrows = |it: &Pat| match it {
                Pat::Ident(name) => name.mutability.is_none() && !is_capitalised(&name.ident),
                _ => matches!(it, Pat::Wild(_) | Pat::Rest(_)),
            };
            parts
                .elems
                .iter()
                .map(|it| only_borrows(it).then_some(it))
                .collect::<Option<_>>()?
        }
        _ => return None,
    };
    parts
        .into_iter()
        .try_for_each(|part| bindings(part, slot.among_others(), found))
}

/// A value that has been walked, and that patterns are about to match.
pub struct Scrutinee {
    /// What must be evaluated just before it, if it is a place.
    pub prefix: Option<TokenStream>,
    sink: Option<Sink>,
    /// The fields of a struct pattern have reported one by one, each at the slot of its position.
    is_by_field: bool,
}

impl Walker<'_> {
    /// Walks `value`, which `patterns` match. Links go to their variables only if `may_carry`.
    pub fn scrutinee(&mut self, value: &mut Expr, patterns: &[&Pat], may_carry: bool) -> Scrutinee {
        let mut found = Vec::new();
        let carries = may_carry
            && patterns
                .iter()
                .all(|pat| bindings(pat, Slot::whole(), &mut found).is_some());
        let owners = found
            .iter()
            .filter(|it| it.slot.is_alone && patterns.len() == 1);
        let mut sink = Sink::pattern(
            &self.fresh("carrier"),
            owners.map(|it| it.slot.path.clone()).collect(),
        );
        let by_field = match patterns {
            [Pat::Struct(fields)] if carries => self.borrow_fields(value, fields, &mut sink),
            _ => None,
        };
        let is_by_field = by_field.is_some();
        let is_named = carries && !found.is_empty();
        let prefix = if is_by_field {
            by_field
        } else if is_place(value) && !(is_named && super::temporaries::picks_from_a_list(value)) {
            let writes = patterns
                .iter()
                .any(|pat| Bindings::of(pat).borrow_mutably());
            let carried = carries
                .then(|| self.carry_place(value, &Slot::whole(), &mut sink))
                .flatten();
            carried.or_else(|| {
                self.use_place(value, if writes { Intent::Write } else { Intent::Value })
            })
        } else {
            match is_named {
                true => self.carry(value, &Slot::whole(), &mut sink),
                false => self.visit_expr_mut(value),
            }
            None
        };
        Scrutinee {
            prefix,
            sink: self.finish(sink),
            is_by_field,
        }
    }

    /// Walks what a `for` loop with the pattern `pat` iterates over.
    pub fn items(&mut self, source: &mut Expr, pat: &Pat) -> Scrutinee {
        let mut sink = Sink::pattern(&self.fresh("carrier"), Vec::new());
        match bindings(pat, Slot::whole(), &mut Vec::new()) {
            Some(()) => self.carry_items(source, &mut sink),
            None => self.visit_expr_mut(source),
        }
        Scrutinee {
            prefix: None,
            sink: self.finish(sink),
            is_by_field: false,
        }
    }

    fn finish(&mut self, sink: Sink) -> Option<Sink> {
        Some(sink)
            .filter(|it| !it.is_empty())
            .inspect(|it| self.declare_carrier(it))
    }

    /// For `let Grid { u, v, .. } = self;`, each variable gets the links of its own field.
    fn borrow_fields(
        &mut self,
        value: &mut Expr,
        pattern: &syn::PatStruct,
        sink: &mut Sink,
    ) -> Option<TokenStream> {
        let (whole, mutable) = match &*value {
            Expr::Reference(borrow) => (&*borrow.expr, borrow.mutability.is_some()),
            _ => (
                &*value,
                as_ident(value).and(self.place(value))?.variable.reference? == Reference::Mutable,
            ),
        };
        let is_named = |field: &syn::FieldPat| match &*field.pat {
            Pat::Ident(name) => {
                name.mutability.is_none() && matches!(field.member, Member::Named(_))
            }
            pat => matches!(pat, Pat::Wild(_)),
        };
        let place = self
            .place(whole)
            .filter(|it| !it.variable.may_be_hidden.get())?;
        (self.is_tracked(whole) && pattern.fields.iter().all(is_named)).then_some(())?;
        let (hooks, carrier) = (
            super::variables::hooks_of(&self.links(&place.variable)?),
            sink.name.clone(),
        );
        let mut statements = TokenStream::new();
        for (position, field) in pattern.fields.iter().enumerate() {
            let Member::Named(member) = &field.member else {
                continue;
            };
            let (mut place, slot) = (place.clone(), Slot::whole().at(position));
            place.path += &format!("{}.", member.unraw());
            let (path, expression) = (&place.path, emit::expression(member.span(), &place.text()));
            statements
                .extend(quote!(#carrier.field(#slot, #hooks.at(#path, #expression), #mutable);));
            sink.sources.push(Source {
                slot,
                origins: place.origins(),
                reference: Some(Reference::new(mutable)),
                only_borrows: true,
                is_settled: place.variable.is_settled,
                place,
            });
        }
        Some(quote!({ #statements }))
    }

    /// Gives links to those variables of `pat` that `value` may have carried any to, by the
    /// statements that this returns. They have been declared, and are declared again.
    pub fn bind_pattern(&mut self, pat: &Pat, value: &Scrutinee) -> TokenStream {
        let (mut found, mut statements) = (Vec::new(), TokenStream::new());
        let Some(sink) = &value.sink else {
            return statements;
        };
        match pat {
            Pat::Struct(pattern) if value.is_by_field => {
                for (position, field) in pattern.fields.iter().enumerate() {
                    bindings(&field.pat, Slot::whole().at(position), &mut found);
                }
            }
            _ => drop(bindings(pat, Slot::whole(), &mut found)),
        }
        for Binding { name, ty, slot } in found {
            let is_reached = sink.sources.iter().any(|it| it.slot.is_related(&slot));
            if is_reached && self.names.exactly(&name.ident).is_some() {
                let variable = self.declare(Variable::carried(
                    Variable::new(name, ty, None),
                    &slot,
                    sink,
                ));
                let expression = emit::expression(name.ident.span(), &name.ident.to_string());
                let links = self.bind(&variable, &slot, &sink.name, &expression);
                statements.extend(self.track(&variable, &links));
            }
        }
        statements
    }

    /// An expression for the links that `carrier` has for `variable`.
    pub fn bind(
        &self,
        variable: &Variable,
        slot: &Slot,
        carrier: &Ident,
        expression: &TokenStream,
    ) -> TokenStream {
        let referent = variable.referent();
        quote!(#carrier.bind(#slot, || #referent, #expression))
    }

    /// Walks `fill`, `assign` or the like on a view or from one, as a statement. It names each view
    /// first, so that a hook can look at it and still leave the call out.
    pub fn name_views(&mut self, statement: &mut Expr) {
        let Expr::MethodCall(call) = statement else {
            return;
        };
        if !super::calls::is_whole_array(call) || !call.attrs.is_empty() {
            return;
        }
        let source = call.args.iter_mut().map(|it| match it {
            Expr::Reference(borrow) => &mut *borrow.expr,
            other => other,
        });
        let mut named = Vec::new();
        for view in std::iter::once(&mut *call.receiver).chain(source) {
            if self.gives_parts(view)
                || self.is_choice(view) && !matches!(unwrapped(view), Expr::Struct(_))
            {
                let name = self.fresh("view");
                named.push((std::mem::replace(view, parse_quote!(#name)), name));
            }
        }
        for (view, name) in named.into_iter().rev() {
            let view = unwrapped(&view);
            *statement = parse_quote!(match #view { mut #name => { #statement; } });
        }
    }
}
