//! Expressions that only borrow, choose, list and move, and so may carry links along.
//!
//! The walk follows an expression's structure down to the places in it. Each of those reports to
//! the *sink*: a `Carrier` that new variables draw their links from, or a `Call`. Whatever else
//! stands in the expression is host code.

use super::emit::{self, Intent, Runtime};
use super::methods::{Effect, Known};
use super::places::{Begun, Ending, Looks, Operand};
use super::variables::{Origin, Place, Reference, Variable};
use super::walk::Walker;
use crate::names::{as_ident, unwrapped};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

/// A position in the tuples of a value or a pattern, as the runtime's `Slot`.
#[derive(Clone)]
pub struct Slot {
    pub path: String,
    pub is_alone: bool,
}

impl Slot {
    pub fn whole() -> Self {
        Self {
            path: String::new(),
            is_alone: true,
        }
    }

    pub fn at(&self, position: usize) -> Self {
        let mut slot = self.clone();
        if slot.is_alone {
            slot.path += &format!("{position}.");
        }
        slot
    }

    pub fn among_others(&self) -> Self {
        Self {
            is_alone: false,
            ..self.clone()
        }
    }

    pub fn is_related(&self, other: &Self) -> bool {
        self.path.starts_with(&other.path) || other.path.starts_with(&self.path)
    }
}

impl ToTokens for Slot {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { path, is_alone } = self;
        tokens.extend(quote!(#Runtime::Slot { path: #path, is_alone: #is_alone }));
    }
}

/// A place that has reported to a sink.
pub struct Source {
    pub slot: Slot,
    pub place: Place,
    pub origins: Vec<Origin>,
    /// Set if what it gives is surely a reference.
    pub reference: Option<Reference>,
    /// It gives no owner.
    pub only_borrows: bool,
    pub is_settled: bool,
}

/// Where the links of an expression go.
pub struct Sink {
    /// The variable that holds the `Carrier` or the `Call`.
    pub name: Ident,
    /// For a call: its number in the function, and the position of the argument.
    pub argument: Option<(usize, usize)>,
    /// The slots at which one known place takes the value, so that an owner may move there.
    owners: Vec<String>,
    is_assignment: bool,
    pub sources: Vec<Source>,
}

impl Sink {
    pub fn pattern(carrier: &Ident, owners: Vec<String>) -> Self {
        Self {
            name: carrier.clone(),
            argument: None,
            owners,
            is_assignment: false,
            sources: Vec::new(),
        }
    }

    pub fn assignment(carrier: &Ident, owners: Vec<String>) -> Self {
        Self {
            is_assignment: true,
            ..Self::pattern(carrier, owners)
        }
    }

    pub fn call(call: &Ident, number: usize, position: usize) -> Self {
        Self {
            argument: Some((number, position)),
            ..Self::pattern(call, Vec::new())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether the value of `place` has reported here.
    pub fn has_taken(&self, place: &Place) -> bool {
        (self.sources.iter())
            .any(|it| it.place.is(place) && it.reference.is_none() && it.slot.is_alone)
    }
}

/// What takes the result of a library method that gives parts or items.
pub struct Receiver<'s> {
    pub slot: &'s Slot,
    pub sink: &'s mut Sink,
}

impl Walker<'_> {
    /// Walks a value that stands at `slot` of what goes to `sink`.
    pub fn carry(&mut self, expr: &mut Expr, slot: &Slot, sink: &mut Sink) {
        let (inner, is_argument) = (slot.among_others(), sink.argument.is_some());
        let has_attributes = crate::tagged::attributes_mut(expr).is_some_and(|it| !it.is_empty());
        let is_pick = super::temporaries::picks_from_a_list(expr);
        match expr {
            _ if has_attributes => self.visit_expr_mut(expr),
            Expr::Index(element) if is_pick => {
                self.carry(&mut element.expr, &inner, sink);
                self.visit_expr_mut(&mut element.index);
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.carry(expr, slot, sink)
            }
            Expr::Tuple(parts) => {
                for (position, part) in parts.elems.iter_mut().enumerate() {
                    self.carry(
                        part,
                        &if is_argument {
                            inner.clone()
                        } else {
                            slot.at(position)
                        },
                        sink,
                    );
                }
            }
            Expr::Array(parts) if sink.owners.contains(&slot.at(0).path) && slot.is_alone => {
                for (position, part) in parts.elems.iter_mut().enumerate() {
                    self.carry(part, &slot.at(position), sink);
                }
            }
            Expr::Macro(call) if let Some(mut list) = super::macros::borrows_in_vec(&call.mac) => {
                list.iter_mut().for_each(|it| self.carry(it, &inner, sink));
                call.mac.tokens = quote!(#(#list),*);
            }
            Expr::Array(parts) => parts
                .elems
                .iter_mut()
                .for_each(|it| self.carry(it, &inner, sink)),
            Expr::Call(call) if self.is_some(&call.func) => {
                call.args
                    .iter_mut()
                    .for_each(|it| self.carry(it, &inner, sink));
            }
            Expr::Struct(literal)
                if literal.rest.is_none()
                    && literal.fields.iter().all(|it| it.attrs.is_empty())
                    && (is_argument || slot.is_alone && sink.owners.contains(&slot.path)) =>
            {
                for field in &mut literal.fields {
                    self.carry(&mut field.expr, &inner, sink);
                    emit::spell_out(field);
                }
            }
            Expr::If(_) | Expr::Match(_) | Expr::Block(_) if is_argument => {
                self.carry_choice_of_argument(expr, slot, sink)
            }
            Expr::If(_) | Expr::Match(_) => {
                self.choice(expr, &mut |this, value| this.carry(value, slot, sink));
            }
            Expr::Block(block) if block.label.is_none() => {
                self.block(&mut block.block, &mut |this, value| {
                    this.carry(value, slot, sink)
                });
            }
            Expr::Reference(borrow) if !super::places::is_place(&borrow.expr) => {
                self.carry(&mut borrow.expr, &inner, sink)
            }
            _ if self.gives_parts(expr) => self.carry_parts(expr, slot, sink),
            _ => match self.carry_place(expr, slot, sink) {
                Some(prefix) => emit::precede(expr, &prefix),
                None => self.visit_expr_mut(expr),
            },
        }
    }

    fn is_some(&self, function: &Expr) -> bool {
        as_ident(function).is_some_and(|name| name == "Some" && self.names.get(name).is_none())
    }

    /// Walks `&place` or `place`, if links may come with it, and gives what must precede it.
    pub fn carry_place(
        &mut self,
        expr: &mut Expr,
        slot: &Slot,
        sink: &mut Sink,
    ) -> Option<TokenStream> {
        let (target, borrow) = match expr {
            Expr::Reference(borrow) => (&mut *borrow.expr, Some(borrow.mutability.is_some())),
            _ => (expr, None),
        };
        let is_range = matches!(unwrapped(target), Expr::Index(it) if matches!(unwrapped(&it.index), Expr::Range(_)));
        let is_carried = match (borrow, self.place(target)) {
            (Some(_), _) => {
                self.is_tracked(target)
                    || is_range && sink.argument.is_none() && self.may_look_at(target)
            }
            // Out of a borrowed struct, only a copy can be taken.
            (None, Some(place)) => {
                let may_be_more = as_ident(target).is_some()
                    || place.variable.reference.is_none() && !place.path.is_empty();
                self.is_tracked(target) && (may_be_more || sink.argument.is_some())
            }
            (None, None) => false,
        };
        let access = borrow.map_or(Intent::Value, Intent::of_borrow);
        let operand = self.look(is_carried.then_some(target)?, access, true)?;
        let statements = self.report(&operand, access, slot, sink);
        Some(operand.prefix(&statements))
    }

    /// The statements by which `operand` reports to `sink`. Any access but `Value` is a borrow.
    fn report(
        &mut self,
        operand: &Operand,
        access: Intent,
        slot: &Slot,
        sink: &mut Sink,
    ) -> TokenStream {
        let is_hidden = operand.place.variable.may_be_hidden.get();
        let looks = if operand.is_tracked && operand.ending != Ending::Range && !is_hidden {
            Looks::IfLinked
        } else {
            Looks::Always
        };
        let Begun { statements, it, .. } = self.begin(operand, looks, None);
        let (name, mutable) = (&sink.name, access == Intent::Write);
        let report = match (sink.argument, access) {
            (Some((number, position)), _) => {
                self.function.note_pass(&operand.place, number, position);
                let form = emit::form(access != Intent::Value, slot.is_alone);
                quote!(#name.offer(#position, #it, #access, #form);)
            }
            (None, Intent::Value) => {
                let may_move = slot.is_alone && sink.owners.contains(&slot.path);
                quote!(#name.value(#slot, #it, #may_move);)
            }
            (None, _) => {
                let rebinds = operand.rebinding(&it, access);
                quote!(#rebinds #name.borrow(#slot, #it, #mutable);)
            }
        };
        if sink.is_assignment || operand.ending == Ending::Element && sink.argument.is_none() {
            self.function.note_read(&operand.place);
        }
        let variable = &operand.place.variable;
        sink.sources.push(Source {
            reference: (access != Intent::Value).then(|| Reference::new(mutable)),
            only_borrows: access != Intent::Value || variable.only_borrows,
            ..Source::of_parts(operand, slot)
        });
        quote!(#statements #report)
    }

    /// Whether `expr` may be a library method that gives parts of a place, or the `unwrap` of one.
    pub fn gives_parts(&self, expr: &Expr) -> bool {
        let Expr::MethodCall(call) = unwrapped(expr) else {
            return false;
        };
        match Known::of(call).map(|it| it.effect) {
            Some(Effect::Optional) => {
                self.is_tracked(&call.receiver)
                    || self.gives_parts(&call.receiver) && self.is_worth_a_look(&call.receiver)
            }
            Some(Effect::View | Effect::Parts) => {
                self.may_look_at(&call.receiver) || self.gives_parts(&call.receiver)
            }
            _ => is_unwrap(call) && self.gives_parts(&call.receiver),
        }
    }

    fn carry_parts(&mut self, expr: &mut Expr, slot: &Slot, sink: &mut Sink) {
        if sink.argument.is_some() {
            return self.with_parts(expr, |this, value| {
                this.report(value, Intent::Value, slot, sink)
            });
        }
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.carry_parts(expr, slot, sink)
            }
            Expr::MethodCall(call) if is_unwrap(call) => {
                self.carry_parts(&mut call.receiver, slot, sink);
                call.args.iter_mut().for_each(|it| self.visit_expr_mut(it));
            }
            _ => self.method_call(expr, Some(Receiver { slot, sink })),
        }
    }

    /// Walks an expression that [gives parts](Self::gives_parts), or is a choice. On its way on, its value is a
    /// variable with links, for which `then` gives statements.
    pub fn with_parts(
        &mut self,
        expr: &mut Expr,
        then: impl FnOnce(&mut Self, &Operand) -> TokenStream,
    ) {
        let (carrier, value, links) = (
            self.fresh("carrier"),
            self.fresh("part"),
            self.fresh("links"),
        );
        let expression = emit::expression(super::places::first_span(expr), &emit::text(expr));
        let (slot, mut sink) = (Slot::whole(), Sink::pattern(&carrier, Vec::new()));
        match unwrapped(expr) {
            Expr::MethodCall(_) => self.carry_parts(expr, &slot, &mut sink),
            Expr::Struct(_) => {
                // Its fields stand among others, so no owner moves.
                sink.owners.push(String::new());
                self.carry(expr, &slot, &mut sink);
            }
            _ => self.carry(expr, &slot, &mut sink),
        }
        self.declare_carrier(&sink);
        self.set_up(quote!(let #links;));
        let variable = Variable::carried(Variable::unknown(&value), &slot, &sink);
        let operand = Operand::new(
            self.tracked(variable, &links),
            &syn::parse_quote!(#value),
            expression.clone(),
        );
        let bind = self.bind(&operand.place.variable, &slot, &carrier, &expression);
        let (hooks, statements) = (
            super::variables::declare_hooks(&links),
            then(self, &operand),
        );
        *expr = unwrapped(expr).clone();
        if let Expr::Struct(literal) = expr {
            *expr = Expr::Verbatim(quote!(::core::convert::identity(#literal)));
        }
        emit::wrap(
            expr,
            |it| quote!((match #it { #value => { #links = #bind; #hooks #statements #value } })),
        );
    }

    pub fn declare_carrier(&mut self, sink: &Sink) {
        let name = &sink.name;
        self.set_up(
            quote!(let #name = <#Runtime::Carrier as ::core::default::Default>::default();),
        );
    }

    /// Walks what a `for` loop iterates over.
    pub fn carry_items(&mut self, expr: &mut Expr, sink: &mut Sink) {
        let slot = Slot::whole().among_others();
        let (target, borrow) = match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                return self.carry_items(expr, sink);
            }
            Expr::Array(_) | Expr::Macro(_) => return self.carry(expr, &slot, sink),
            Expr::MethodCall(call) if is_adaptor(call) && self.gives_items(&call.receiver) => {
                self.carry_items(&mut call.receiver, sink);
                let is_zip = call.method == "zip";
                return call.args.iter_mut().for_each(|it| match is_zip {
                    true => self.carry_items(it, sink),
                    false => self.visit_expr_mut(it),
                });
            }
            Expr::MethodCall(_) => {
                return match (
                    self.gives_parts(expr) && is_chunks(expr),
                    self.gives_items(expr),
                ) {
                    (false, false) => self.visit_expr_mut(expr),
                    _ => self.method_call(expr, Some(Receiver { slot: &slot, sink })),
                };
            }
            Expr::Reference(borrow) => (&mut *borrow.expr, Some(borrow.mutability.is_some())),
            _ => (&mut *expr, None),
        };
        let access = borrow.map_or(Intent::Value, Intent::of_borrow);
        let Some(operand) = self
            .is_tracked(target)
            .then(|| self.look(target, access, false))
            .flatten()
        else {
            return self.visit_expr_mut(expr);
        };
        self.function.note_read(&operand.place);
        let (Begun { statements, it, .. }, name) =
            (self.begin(&operand, Looks::IfLinked, None), &sink.name);
        let report = match borrow {
            Some(mutable) => quote!(#name.items(#slot, #it, #mutable);),
            None => quote!(#name.items_by_value(#slot, #it);),
        };
        sink.sources.push(Source {
            only_borrows: borrow.is_some() || operand.place.variable.only_borrows,
            ..Source::of_parts(&operand, &slot)
        });
        emit::precede(expr, &operand.prefix(&quote!(#statements #report)));
    }

    /// Whether `expr` is one of std's iterators, if it is made of the library's methods.
    fn gives_items(&self, expr: &Expr) -> bool {
        match unwrapped(expr) {
            Expr::Array(_) => true,
            Expr::MethodCall(call) if is_adaptor(call) => self.gives_items(&call.receiver),
            Expr::MethodCall(_) if is_chunks(expr) => self.gives_parts(expr),
            Expr::MethodCall(call) => {
                Known::of(call).is_some_and(|it| it.effect == Effect::Items)
                    && self.is_tracked(&call.receiver)
            }
            _ => false,
        }
    }
}

impl Source {
    pub fn of_parts(operand: &Operand, slot: &Slot) -> Self {
        Self {
            slot: slot.clone(),
            place: operand.place.clone(),
            origins: operand.place.origins(),
            reference: None,
            only_borrows: true,
            is_settled: operand.is_tracked && operand.place.variable.is_settled,
        }
    }
}

/// Whether `call` unwraps what the library gives in an `Option`, as `ndarray`'s `as_slice` does.
fn is_unwrap(call: &syn::ExprMethodCall) -> bool {
    let is_optional = matches!(unwrapped(&call.receiver), Expr::MethodCall(it) if it.method == "as_slice" || it.method == "as_slice_mut" || Known::of(it).is_some_and(|it| it.effect == Effect::Optional));
    is_optional && (call.method == "unwrap" || call.method == "expect")
}

fn is_chunks(expr: &Expr) -> bool {
    let starts = ["chunks", "outer_iter", "axis_iter"];
    matches!(unwrapped(expr), Expr::MethodCall(call) if starts.iter().any(|it| call.method.to_string().starts_with(it)))
}

/// Whether `call` is one of std's adaptors that look into no item. A trait of the user's could not
/// take its place: the call would be ambiguous.
fn is_adaptor(call: &syn::ExprMethodCall) -> bool {
    [
        "enumerate",
        "zip",
        "rev",
        "skip",
        "take",
        "step_by",
        "into_iter",
    ]
    .iter()
    .any(|name| call.method == name)
}
