//! `#[acc::data]` and `#[acc::host_data]`.

use super::emit::{self, Intent, Runtime};
use super::globals;
use super::variables::{Place, Reference, Tracking, Variable, declare_hooks, path_of};
use super::walk::{Walker, block};
use crate::directive::{DataClause, DataItem, Directive, Kind, place_path, place_text};
use crate::names::{as_ident, is_capitalised, unwrapped};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::rc::Rc;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

/// A data clause of an enclosing region.
pub struct OpenClause {
    pub place: Place,
    pub item: DataItem,
}

/// A field that an enclosing `use_device` names, and the variable that stands for it.
pub struct Renaming {
    place: Place,
    name: Ident,
}

/// A variable's links as they were before a region gave it new ones.
struct Restore(Rc<Variable>, Option<Tracking>);

impl Walker<'_> {
    /// Takes the region directives off a block or a loop.
    pub fn take_regions(&mut self, expr: &mut Expr) -> Option<Vec<Directive>> {
        let is_region = |kind| matches!(kind, Kind::Data | Kind::HostData);
        let found = Directive::take(region_attributes(expr)?, is_region, self.errors);
        (!found.is_empty()).then_some(found)
    }

    /// Walks `expr` inside `directives`, the first of them outermost.
    pub fn regions(&mut self, mut directives: Vec<Directive>, expr: &mut Expr) {
        let others = region_attributes(expr).map(std::mem::take);
        let (clauses, renamings) = (self.clauses.len(), self.renamings.len());
        let (default, mut restores) = (self.default, Vec::new());
        let mut entries = TokenStream::new();
        self.scoped(|this| {
            for directive in &mut directives {
                let before = this.unit(|this| this.clause_expressions(directive));
                let entry = match directive.kind {
                    Kind::HostData => this.enter_host_data(directive),
                    _ => this.enter_data(directive, &mut restores),
                };
                entries.extend(quote!(#(#before)* #entry));
            }
            entries.extend(this.unit(|this| this.visit_expr_mut(expr)));
        });
        for Restore(variable, tracking) in restores.into_iter().rev() {
            variable.tracking.replace(tracking);
        }
        self.clauses.truncate(clauses);
        self.renamings.truncate(renamings);
        self.default = default;
        *expr = match &*expr {
            Expr::Block(body) if body.label.is_none() => {
                let statements = &body.block.stmts;
                block(quote!(#entries #(#statements)*))
            }
            _ => block(quote!(#entries #expr)),
        };
        if let Some(attributes) = region_attributes(expr) {
            *attributes = others.unwrap_or_default();
        }
    }

    /// Walks the host code inside a directive's clauses.
    pub fn clause_expressions(&mut self, directive: &mut Directive) {
        let ranges = directive.data.iter_mut().filter_map(|it| it.range.as_mut());
        let queue = match &mut directive.queue {
            Some(crate::directive::Queue::Numbered(number)) => Some(number),
            _ => None,
        };
        let rest = (directive.condition.iter_mut()).chain(directive.waits.iter_mut().flatten());
        for expr in ranges.chain(queue.map(|it| &mut **it)).chain(rest) {
            self.visit_expr_mut(expr);
        }
    }

    /// The local place that a clause names, or `None` for a constant or a static.
    pub fn clause_place(&mut self, place: &Expr) -> Option<Place> {
        let root = place_path(place)?.0.get_ident()?;
        if self.names.get(root).is_none() && !is_capitalised(root) {
            // A macro declared it, or rustc will say that nothing did.
            self.declare(Variable::unknown(root));
        }
        self.place(place)
    }

    fn enter_data(&mut self, directive: &Directive, restores: &mut Vec<Restore>) -> TokenStream {
        let (queue, active) = (self.fresh("queue"), self.fresh("active"));
        let (number, waits) = (
            emit::queue(directive),
            directive.waits.as_deref().map(emit::waits),
        );
        let condition = directive
            .condition
            .as_ref()
            .map_or(quote!(true), |it| quote!(#it));
        let mut code = quote! {
            #waits
            let #active: bool = #condition;
            let #queue: ::core::option::Option<#Runtime::QueueId> = #number;
        };
        self.default = directive.default.or(self.default);
        for item in &directive.data {
            let Some(place) = self.clause_place(&item.place) else {
                code.extend(globals::in_data_clause(item));
                continue;
            };
            let storage = emit::storage(&item.place);
            if item.clause == DataClause::Present {
                let named = self.named_item(&place, item, directive.span);
                code.extend(quote!(if #active { #storage.require_present(#named); }));
            } else if item.clause == DataClause::NoCreate {
                let named = self.named_item(&place, item, directive.span);
                code.extend(quote!(if #active { #storage.check_range(#named); }));
            } else {
                code.extend(self.ensure_links(&place, directive.span, restores));
                let named = self.named_item(&place, item, directive.span);
                let (guard, reach) = (self.fresh("region"), reach(&item.place));
                let is_kept = |it: &DataItem| {
                    matches!(it.clause, DataClause::Copy | DataClause::CopyOut)
                        && self
                            .place(&it.place)
                            .is_some_and(|it| it.contains(&place) || place.contains(&it))
                };
                let discards =
                    item.clause == DataClause::Create && !directive.data.iter().any(is_kept);
                let uploads = matches!(item.clause, DataClause::Copy | DataClause::CopyIn);
                code.extend(quote! {
                    let #guard = if #active {
                        #Runtime::Region::enter(&#storage, #named, #reach, #discards, #queue.filter(|_| #uploads))
                    } else {
                        ::core::option::Option::None
                    };
                });
                code.extend(self.links(&place.variable).as_ref().map(declare_hooks));
            }
            let item = item.clone();
            self.clauses.push(OpenClause { place, item });
        }
        code
    }

    pub fn named_item(&self, place: &Place, item: &DataItem, span: Span) -> TokenStream {
        let links = self.verified_links(&place.variable);
        emit::named(&item.place, links, &emit::part(item), span)
    }

    /// Statements that let a region add a link for `place`.
    fn ensure_links(
        &mut self,
        place: &Place,
        span: Span,
        restores: &mut Vec<Restore>,
    ) -> TokenStream {
        let variable = &place.variable;
        let mut code = TokenStream::new();
        if !variable.is_parameter {
            let (guard, name) = (
                Ident::new("__acc_data_region", Span::mixed_site()),
                &variable.ident,
            );
            code.extend(quote!(let #guard = #Runtime::Lifetimes::of(&raw const #name);));
        }
        if self.links(variable).is_none() {
            // In a closure, the hooks from here on hide those of the variable's outer links.
            let path = String::new();
            self.hook(
                &Place {
                    path,
                    ..place.clone()
                },
                Intent::Write,
                span,
            );
            restores.push(Restore(variable.clone(), variable.tracking.take()));
            let none = quote!(<#Runtime::Links as ::core::default::Default>::default());
            code.extend(self.track(variable, &none));
        }
        code
    }

    fn enter_host_data(&mut self, directive: &Directive) -> TokenStream {
        let (mut names, mut values, mut shadows) = (Vec::new(), Vec::new(), Vec::new());
        let (clauses, queue, if_present) = (
            self.fresh("clauses"),
            emit::queue(directive),
            directive.if_present,
        );
        for item in &directive.data {
            let Some(place) = self.clause_place(&item.place) else {
                let name = place_text(&item.place);
                self.errors.report(
                    &item.place,
                    format!("`use_device` cannot name the static `{name}`"),
                    "keep the array in an `acc::Managed`, or in a variable of a data region",
                );
                continue;
            };
            let named = self.named_item(&place, item, directive.span);
            let (variable, expr) = (&place.variable, &item.place);
            let value = match variable.reference {
                Some(Reference::Mutable) if as_ident(expr).is_some() => {
                    quote!(use_device_mut(&mut *#expr, named))
                }
                Some(Reference::Mutable) => quote!(use_device_mut(&mut #expr, named)),
                None if variable.mutable => quote!(use_device_mut(&mut #expr, named)),
                _ => quote!(use_device(&#expr, named)),
            };
            values.push(quote!(match (#named,) { (named,) => #clauses.#value }));
            if let Some(name) = as_ident(expr).filter(|name| *name != "self") {
                names.push(name.clone());
                shadows.push(Variable::unknown(name));
            } else {
                let name = self.fresh("device");
                names.push(name.clone());
                self.renamings.push(Renaming { place, name });
            }
        }
        for shadow in shadows {
            self.declare(shadow);
        }
        quote! {
            let #clauses = #Runtime::HostData { queue: #queue, if_present: #if_present };
            let (#(#names,)*) = (#(#values,)*);
        }
    }

    pub fn is_renamed(&self, place: &Place) -> bool {
        self.renamings.iter().any(|it| it.place.is(place))
    }

    /// Replaces a field that `use_device` names, and says whether `expr` was one.
    pub fn rename(&self, expr: &mut Expr) -> bool {
        let place = (!self.renamings.is_empty())
            .then(|| self.place(expr))
            .flatten();
        let renaming =
            place.and_then(|place| self.renamings.iter().rfind(|it| it.place.is(&place)));
        if let Some(Renaming { name, .. }) = renaming {
            *expr = syn::parse_quote!(#name);
        }
        renaming.is_some()
    }
}

/// The attributes of something that a region may stand on.
pub fn region_attributes(expr: &mut Expr) -> Option<&mut Vec<syn::Attribute>> {
    match expr {
        Expr::Block(it) => Some(&mut it.attrs),
        Expr::Unsafe(it) => Some(&mut it.attrs),
        Expr::ForLoop(it) => Some(&mut it.attrs),
        Expr::While(it) => Some(&mut it.attrs),
        Expr::Loop(it) => Some(&mut it.attrs),
        _ => None,
    }
}

/// An expression for the path of `place` up to the first struct whose `Deref` leads to other fields.
fn reach(place: &Expr) -> TokenStream {
    let path = path_of(place);
    let (mut reach, mut inner) = (quote!(#path), place);
    loop {
        inner = match unwrapped(inner) {
            Expr::Field(field) => &field.base,
            Expr::Unary(deref) => &deref.expr,
            _ => return reach,
        };
        let (path, (probe, typed)) = (path_of(inner), emit::type_of(inner));
        reach = quote!({
            #typed
            use #Runtime::fields::*;
            if (&&&&&&#probe).has_other_fields() { #path } else { #reach }
        });
    }
}
