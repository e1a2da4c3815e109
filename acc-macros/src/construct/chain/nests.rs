//! `flat_map` and its kin, and rows that are collected, as nests of loops.
//!
//! An inner stream that is the same for every outer item is collapsed with the outer one. Any other
//! is a plain loop inside the iteration, which pushes what it collects as one row.

use super::closures::{closure, tries};
use super::references::Form;
use super::stream::Stream;
use super::{Speller, Spelt, code, inner, links};
use crate::construct::queries::is_pure;
use crate::names::unwrapped;
use crate::scope::bound;
use crate::tokens::{any_word, mentions};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprClosure, ExprMethodCall, Ident, Pat, Stmt};

/// A plain loop around the statements of a stream from some position on.
#[derive(Clone)]
pub struct Inner {
    pub position: usize,
    pub pattern: Pat,
    pub header: Expr,
}

/// A closure whose value is a stream that the host can start.
struct Rectangle<'a> {
    closure: &'a ExprClosure,
    lets: &'a [Stmt],
    stream: &'a Expr,
    is_collected: bool,
}

/// Whether the source and the positional adaptors of `stream` only compute, without `names`.
fn is_steady(stream: &Expr, names: &[&Ident]) -> bool {
    let is_fixed = |it: &Expr| is_pure(it) && !mentions(it, |word| names.contains(&word));
    match unwrapped(stream) {
        Expr::MethodCall(call) if links::is_link(call) => {
            let is_function = |it: &Expr| closure(it).is_some();
            (call.args.iter()).all(|it| is_function(it) || is_steady(it, names))
                && is_steady(&call.receiver, names)
        }
        other => is_fixed(other),
    }
}

impl Speller<'_, '_> {
    fn rectangle<'e>(&self, outer: &Stream, function: &'e Expr) -> Option<Rectangle<'e>> {
        let closure = closure(function).filter(|it| it.inputs.len() == 1 && !tries(it))?;
        let (lets, tail) = match &*closure.body {
            Expr::Block(it) if it.label.is_none() => match it.block.stmts.split_last()? {
                (Stmt::Expr(tail, None), lets) => (lets, tail),
                _ => return None,
            },
            tail => (&[][..], tail),
        };
        let (stream, is_collected) = match unwrapped(tail) {
            Expr::MethodCall(it) if it.method == "collect" && links::is_into_vec(it) => {
                (&*it.receiver, true)
            }
            other => (other, false),
        };
        let mut names = bound(&closure.inputs[0]);
        for statement in lets {
            let Stmt::Local(local) = statement else {
                return None;
            };
            let value = local.init.as_ref().filter(|it| it.diverge.is_none())?;
            names.extend(bound(&local.pat));
            is_pure(&value.expr).then_some(())?;
        }
        // The `let`s are repeated for each inner item, in scope for the rest of the chain.
        let is_repeatable = names.iter().all(|it| it.mutability.is_none());
        let names = Vec::from_iter(names.iter().map(|it| &it.ident));
        let mut others = self
            .arguments
            .iter()
            .filter(|it| !mentions_all_of(it, function));
        let fits = is_repeatable
            && outer.statements.is_empty()
            && outer.inner.is_empty()
            && !outer.has_effects
            && !self.has_effects(closure)
            && links::is_stream(stream, &self.walker.scope)
            && is_steady(stream, &names)
            && !others.any(|it| {
                names
                    .iter()
                    .any(|name| super::closures::means_another(name, it))
            });
        fits.then_some(Rectangle {
            closure,
            lets,
            stream,
            is_collected,
        })
    }

    fn collapsed(&mut self, outer: Stream, rectangle: &Rectangle<'_>) -> syn::Result<Stream> {
        let (Rectangle { closure, lets, .. }, item) = (rectangle, &outer.item);
        let param = &closure.inputs[0];
        let mut first: Vec<Stmt> = vec![code!(self, let #param = #item;)];
        first.extend_from_slice(lets);
        let known = self.arguments.len();
        self.arguments.push(code!(self, { #(#first)* }));
        if let Expr::MethodCall(last) = unwrapped(rectangle.stream) {
            self.arguments.extend(links::arguments(last));
        }
        let inner = self.stream(rectangle.stream);
        self.arguments.truncate(known);
        let mut inner = inner?;
        inner
            .inner
            .iter_mut()
            .for_each(|it| it.position += first.len());
        inner.statements.splice(..0, first);
        Ok(self.within(outer, inner))
    }

    /// `inner`, collapsed with the loops of `outer`, which has no statements.
    fn within(&mut self, outer: Stream, mut inner: Stream) -> Stream {
        let around = outer
            .outer
            .into_iter()
            .chain([(outer.pattern, outer.header)]);
        inner.outer.splice(..0, around);
        self.depth = self.depth.max(inner.outer.len() + 1);
        inner
    }

    /// Each item of `outer` with each of `inner`.
    pub(super) fn product(
        &mut self,
        outer: Stream,
        inner: Stream,
        at: impl quote::ToTokens,
    ) -> syn::Result<Stream> {
        if [&outer, &inner]
            .iter()
            .any(|it| !it.statements.is_empty() || !it.inner.is_empty())
        {
            let problem = "a parallel chain cannot take the product of mapped or filtered items";
            return Err(crate::errors::error(
                at,
                problem,
                "`map` and `filter` after the product",
            ));
        }
        let (left, right) = (&outer.item, &inner.item);
        let item = code!(self, (#left, #right));
        let form = Form::Tuple(vec![outer.form.clone(), inner.form.clone()]);
        Ok(Stream {
            item,
            form,
            ..self.within(outer, inner)
        })
    }

    pub(super) fn flat_map(&mut self, mut stream: Stream, function: &Expr) -> syn::Result<Stream> {
        if let Some(rectangle) = self.rectangle(&stream, function) {
            return self.collapsed(stream, &rectangle);
        }
        let mut function = function.clone();
        inner::make_sequential(&mut function);
        self.map(&mut stream, &function);
        Ok(self.flatten(stream))
    }

    pub(super) fn flatten(&mut self, mut stream: Stream) -> Stream {
        let item = self.fresh("item");
        let header = std::mem::replace(&mut stream.item, code!(self, #item));
        let (position, pattern) = (stream.statements.len(), code!(self, #item));
        stream.inner.push(Inner {
            position,
            pattern,
            header,
        });
        // A closure's pattern is not to take the place of one in the header any more.
        stream.statements.push(code!(self, let #item = #item;));
        let form = if stream.form.is_value() {
            Form::Value
        } else {
            Form::element()
        };
        Stream {
            form,
            is_filtered: true,
            ..stream
        }
    }

    /// `collect` of a stream that has plain loops.
    pub(super) fn collect_by_rows(
        &mut self,
        stream: &Stream,
        empty: proc_macro2::TokenStream,
    ) -> Spelt {
        let new = quote_spanned!(self.span=> ::std::vec::Vec::new());
        let (rows, row, item) = (
            self.accumulator("rows", &new),
            self.fresh("row"),
            &stream.item,
        );
        let mut stream = stream.clone();
        let start = stream.inner[0].position;
        stream
            .statements
            .insert(start, code!(self, let mut #row = #new;));
        stream.inner.iter_mut().for_each(|it| it.position += 1);
        let mut body = self.body(&stream, vec![code!(self, #row.push(#item);)]);
        body.push(code!(self, #rows.push(#row);));
        let chain = super::runtime();
        Spelt {
            each: self.around(&stream, &body),
            value: code!(self, #chain::joined(#empty, #rows)),
        }
    }

    /// `map(|j| inner.collect()).collect()`, if all rows are alike.
    pub(super) fn collect_rectangle(&mut self, end: &ExprMethodCall) -> syn::Result<Option<Spelt>> {
        let map = match unwrapped(&end.receiver) {
            Expr::MethodCall(it) if it.method == "map" && it.args.len() == 1 => it,
            _ => return Ok(None),
        };
        let is_filter = |word: &Ident| {
            ["filter", "flat"]
                .iter()
                .any(|it| word.to_string().starts_with(it))
        };
        if !any_word(&map.args, |it| it == "collect") || any_word(end, is_filter) {
            return Ok(None);
        }
        let (mut outer, function) = (self.stream(&map.receiver)?, &map.args[0]);
        let rectangle = self.rectangle(&outer, function);
        let Some(rectangle) = rectangle.filter(|it| it.is_collected && outer.outer.is_empty())
        else {
            self.map(&mut outer, function);
            return self.consume(outer, end, false).map(Some);
        };
        let (count, header) = (self.fresh("count"), &outer.header);
        self.unhooked(quote!(let #count = #header.count();));
        let stream = self.collapsed(outer, &rectangle)?;
        let Spelt { each, value } = self.collect(&stream, quote!(::std::vec::Vec::new()));
        let outcome = &self.outcome;
        let value = code!(self, #outcome.in_rows(#value, #count));
        Ok(Some(Spelt { each, value }))
    }
}

/// Whether `argument` is `function`, or has it inside.
fn mentions_all_of(argument: &Expr, function: &Expr) -> bool {
    (quote!(#argument).to_string()).contains(&quote!(#function).to_string())
}
