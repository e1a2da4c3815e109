//! Assignments. Rust evaluates the right side first, so the hooks for the left follow it.

use super::carry::{Sink, Slot};
use super::emit::{self, Intent, Runtime};
use super::places::{Begun, Ending, Looks, Operand, base, first_span};
use super::variables::{Bindings, Place, Variable, declare_hooks};
use super::walk::Walker;
use crate::names::unwrapped;
use crate::tokens::mentions;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::collections::HashSet;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, parse_quote};

impl Walker<'_> {
    pub fn assignment(&mut self, expr: &mut Expr) {
        let Expr::Assign(assignment) = expr else {
            return;
        };
        if let Some([a, b]) = self.exchanged(assignment) {
            *expr = parse_quote!(::core::mem::swap(&mut #a, &mut #b));
            return self.visit_expr_mut(expr);
        }
        let mut targets = Vec::new();
        take_apart(&mut assignment.left, Slot::whole(), &mut targets);
        let is_followed = |(target, slot): &(&mut Expr, Slot)| {
            slot.is_alone && self.place(target).is_some() && self.is_tracked(target)
        };
        let is_followed = !targets.is_empty() && targets.iter().all(is_followed);
        let (carrier, taken) = (self.fresh("carrier"), self.surely_taken(&assignment.right));
        let mut sink = Sink::assignment(
            &carrier,
            targets.iter().map(|(_, slot)| slot.path.clone()).collect(),
        );
        match is_followed {
            true => self.carry(&mut assignment.right, &Slot::whole(), &mut sink),
            false => self.visit_expr_mut(&mut assignment.right),
        }
        let roots: Vec<_> = targets
            .iter()
            .filter_map(|(target, _)| self.root(target))
            .collect();
        let is_alone = targets.len() == 1;
        let [mut before, mut after, mut typing] = [(); 3].map(|()| TokenStream::new());
        for (target, slot) in targets {
            let written: Vec<_> = indices(target).cloned().collect();
            // An earlier target may change what an index means.
            let is_assigned = |name: &Ident| roots.iter().any(|it| it.variable.ident == *name);
            if !is_alone && indices(target).any(|index| mentions(index, is_assigned)) {
                let hook = self.unseen(target, Intent::Write);
                before.extend((!hook.is_empty()).then(|| quote!({ #hook },)));
            } else if let Some(operand) = self.look(target, Intent::Write, false) {
                typing.extend(types_of_indices(target, &written));
                let is_initialised = surely_holds_a_value(target, &operand);
                if is_initialised {
                    let touch = self.touch(&operand, Intent::Write);
                    before.extend(quote!(#touch,));
                } else if !(taken.iter().any(|it| it.is(&operand.place))
                    && sink.has_taken(&operand.place))
                {
                    before.extend(self.drop_value(target, &operand));
                }
                if !is_initialised || !sink.is_empty() {
                    let Begun { statements, it, .. } = self.begin(&operand, Looks::Always, None);
                    let is_variable = operand.ending == Ending::Variable;
                    after.extend(quote!(#statements #carrier.assign(#slot, #it, #is_variable);));
                }
            }
        }
        if !before.is_empty() {
            emit::follow_value(&mut assignment.right, &quote!((#before)));
        }
        emit::open_with(expr, &typing);
        if !after.is_empty() {
            self.declare_carrier(&sink);
            emit::wrap(expr, |it| {
                emit::between(&quote!(()), it, &quote!({ #after }))
            });
        }
    }

    /// Gives links to the variables of a `let` with no value that will be assigned borrows.
    pub fn await_references(&mut self, pat: &syn::Pat) -> TokenStream {
        let mut statements = TokenStream::new();
        for name in Bindings::of(pat).0 {
            let text = name.ident.to_string();
            if self.given_borrows.contains(&text) && !self.macro_words.contains(&text) {
                let variable = self.declare(Variable {
                    only_borrows: true,
                    is_carried: true,
                    is_settled: false,
                    ..Variable::new(name, None, None)
                });
                let links = self.fresh("links");
                self.set_links(&variable, &links);
                statements.extend(quote!(let #links = #Runtime::Links::awaited();));
                statements.extend(declare_hooks(&links));
            }
        }
        statements
    }

    /// The places whose values are the elements of a tuple or an array.
    fn surely_taken(&self, value: &Expr) -> Vec<Place> {
        match unwrapped(value) {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().filter_map(|it| self.place(it)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The hook for the old value of a place that may have none, and so cannot be looked at.
    fn drop_value(&mut self, target: &Expr, operand: &Operand) -> TokenStream {
        let place = &operand.place;
        let hooks = self
            .links(&place.variable)
            .map(|it| super::variables::hooks_of(&it));
        let (path, expression) = (
            &place.path,
            emit::expression(first_span(target), &place.text()),
        );
        let hook = quote!(#hooks.drop_value(#path, #expression););
        let (probe, typed) = emit::type_of(target);
        // A region on a reference keeps the borrow, whatever the variable comes to hold.
        if operand.ending == Ending::Variable {
            return quote!({ #typed if !#probe.is_reference() { #hook } },);
        }
        quote!({ #typed if #probe.needs_drop() { #hook } },)
    }

    /// The two resident places of `(a, b) = (b, a)`, which as a swap also suits fixed arrays.
    fn exchanged(&self, assignment: &syn::ExprAssign) -> Option<[Expr; 2]> {
        let pair = |expr: &Expr| match unwrapped(expr) {
            Expr::Tuple(tuple) => <[Expr; 2]>::try_from(Vec::from_iter(tuple.elems.clone())).ok(),
            _ => None,
        };
        let ([a, b], [c, d]) = (pair(&assignment.left)?, pair(&assignment.right)?);
        let (first, second) = (self.place(&a)?, self.place(&b)?);
        let is_exchange = quote!(#a, #b).to_string() == quote!(#d, #c).to_string()
            && !first.contains(&second)
            && !second.contains(&first)
            && assignment.attrs.is_empty();
        (is_exchange && self.is_tracked(&a) && self.is_tracked(&b)).then_some([a, b])
    }

    /// `place op= value`. Which side Rust evaluates first depends on the types. Where that cannot
    /// matter the value goes first; elsewhere all of the variable is hooked, before and after it.
    pub fn compound_assignment(&mut self, expr: &mut Expr) {
        let Expr::Binary(pair) = expr else { return };
        if self.is_tracked(&pair.left) && self.may_go_first(&pair.right, &pair.left) {
            let is_simple = matches!(*pair.right, Expr::Lit(_) | Expr::Path(_))
                && !self.is_tracked(&pair.right);
            let value = match is_simple {
                true => self.unseen(&mut pair.right, Intent::Value),
                false => self.hoist(&mut pair.right),
            };
            let touch = self.use_place(&mut pair.left, Intent::Write);
            return emit::precede(expr, &quote!((#value #touch)));
        }
        let hook = self.unseen(&mut pair.left, Intent::Write);
        self.visit_expr_mut(&mut pair.right);
        if !hook.is_empty() {
            let hook = quote!({ #hook });
            emit::follow_value(&mut pair.right, &hook);
            if let Some(index) = last_index(&mut pair.left) {
                emit::follow_value(index, &hook);
            }
            emit::precede(expr, &hook);
        }
    }

    /// Whether neither `value` nor the indices of `place` can change what the other gives.
    fn may_go_first(&self, value: &Expr, place: &Expr) -> bool {
        let may_change = |name: &Ident| {
            (self.names.get(name)).is_some_and(|it| it.mutable || it.reference.is_some())
        };
        let is_changed_by_value =
            |name: &Ident| may_change(name) && mentions(value, |it| it == name);
        match (indices(place).all(is_pure), is_pure(value)) {
            (true, true) => true,
            (true, false) => !indices(place).any(|index| mentions(index, is_changed_by_value)),
            (false, true) => !mentions(value, may_change),
            (false, false) => false,
        }
    }
}

/// The names to which `body` assigns nothing but borrows, as in `from = &u`.
pub fn given_borrows(body: &syn::Block) -> HashSet<String> {
    #[derive(Default)]
    struct Assigned([HashSet<String>; 2]);
    impl Visit<'_> for Assigned {
        fn visit_expr_assign(&mut self, it: &syn::ExprAssign) {
            let is_borrow = matches!(unwrapped(&it.right), Expr::Reference(_));
            let name = crate::names::as_ident(&it.left).map(Ident::to_string);
            self.0[usize::from(is_borrow)].extend(name);
            visit::visit_expr_assign(self, it);
        }
    }
    let mut assigned = Assigned::default();
    assigned.visit_block(body);
    let [others, borrows] = assigned.0;
    &borrows - &others
}

/// Dead code that gives types to the variables that have replaced the `written` indices of `target`.
/// rustc looks at the left side first, where it must know what `rows[0]` is to index that again.
fn types_of_indices(target: &Expr, written: &[Expr]) -> TokenStream {
    let is_last = usize::from(matches!(unwrapped(target), Expr::Index(_)));
    let each = indices(target).zip(written).skip(is_last);
    let each = each.filter(|(_, value)| {
        !matches!(value, Expr::Path(_))
            && !mentions(value, |word| word == "__acc_launch" || word == "acc")
    });
    let (names, values): (Vec<_>, Vec<_>) = each.unzip();
    let allow = crate::tokens::allow_all();
    match names.is_empty() {
        true => TokenStream::new(),
        false => quote!(#allow if false { loop {} #(#names = #values;)* }),
    }
}

/// Whether the target of an assignment cannot have been moved out.
fn surely_holds_a_value(target: &Expr, operand: &Operand) -> bool {
    let is_reference = operand.place.variable.reference.is_some();
    let mut parts = std::iter::successors(Some(target), |it| base(it));
    operand.is_indexed()
        || is_reference && operand.ending != Ending::Variable
        || operand.place.variable.only_borrows && parts.any(|it| matches!(it, Expr::Unary(_)))
}

/// The places on the left of an assignment, which may take a value apart.
fn take_apart<'e>(left: &'e mut Expr, slot: Slot, targets: &mut Vec<(&'e mut Expr, Slot)>) {
    let parts: Vec<&mut Expr> = match left {
        Expr::Infer(_) | Expr::Range(_) => Vec::new(),
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            let has_rest = elems.iter().any(|it| matches!(it, Expr::Range(_)));
            for (position, part) in elems.iter_mut().enumerate() {
                take_apart(
                    part,
                    if has_rest {
                        slot.among_others()
                    } else {
                        slot.at(position)
                    },
                    targets,
                );
            }
            return;
        }
        Expr::Call(parts) => parts.args.iter_mut().collect(),
        Expr::Struct(parts) => parts.fields.iter_mut().map(|it| &mut it.expr).collect(),
        _ => return targets.push((left, slot)),
    };
    parts
        .into_iter()
        .for_each(|part| take_apart(part, slot.among_others(), targets));
}

fn indices(place: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(place), |it| base(it)).filter_map(|it| match it {
        Expr::Index(element) => Some(&*element.index),
        _ => None,
    })
}

/// The index of `place` that is evaluated last.
fn last_index(place: &mut Expr) -> Option<&mut Expr> {
    match place {
        Expr::Index(element) => Some(&mut element.index),
        _ => last_index(super::places::base_mut(place)?),
    }
}

/// Whether `expr` only reads places and computes.
fn is_pure(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Binary(pair) => !is_compound(pair.op) && is_pure(&pair.left) && is_pure(&pair.right),
        Expr::Index(element) => is_pure(&element.expr) && is_pure(&element.index),
        Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Cast(syn::ExprCast { expr, .. }) => {
            is_pure(expr)
        }
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().all(is_pure)
        }
        Expr::Range(range) => range.start.iter().chain(&range.end).all(|it| is_pure(it)),
        _ => base(expr).is_some_and(is_pure),
    }
}

pub fn is_compound(op: syn::BinOp) -> bool {
    let text = op.to_token_stream().to_string();
    text.ends_with('=') && !["==", "!=", "<=", ">="].contains(&&*text)
}
