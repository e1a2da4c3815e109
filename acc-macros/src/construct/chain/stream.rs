//! Sources and adaptors, as a loop's header and the first statements of its body.
//!
//! An adaptor that goes by position joins the header, also where it follows a `map`.

use super::links::{self, SCHEDULING};
use super::nests::Inner;
use super::references::Form;
use super::{Speller, code, zip};
use crate::errors::error;
use crate::known::Known;
use crate::names::{as_ident, unwrapped};
use crate::scope::Declared;
use crate::tokens::require_library;
use acc_kernels::ir::Origin;
use acc_kernels::ir::library::{self, Owner, Role};
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprMethodCall, Ident, Pat, Stmt, Token};

/// `for pattern in header { statements; item }`.
#[derive(Clone)]
pub struct Stream {
    pub pattern: Pat,
    /// It may be evaluated more than once.
    pub header: Expr,
    /// The patterns and headers of collapsed loops around that one, outermost first.
    pub outer: Vec<(Pat, Expr)>,
    pub statements: Vec<Stmt>,
    /// The plain loops among those, outermost first.
    pub inner: Vec<Inner>,
    /// Variables, or tuples of them.
    pub item: Expr,
    pub form: Form,
    /// Some iterations do not reach `item`.
    pub is_filtered: bool,
    /// Its items are `&mut`, or its closures change or print something.
    pub has_effects: bool,
}

impl Speller<'_, '_> {
    fn over(&mut self, mut header: Expr, form: Form, has_effects: bool) -> Stream {
        self.hoist(&mut header);
        let item = self.fresh("item");
        Stream {
            pattern: code!(self, #item),
            header,
            outer: Vec::new(),
            inner: Vec::new(),
            statements: Vec::new(),
            item: code!(self, #item),
            form,
            is_filtered: false,
            has_effects,
        }
    }

    /// The loop over `stream`, whose body ends in `last`.
    pub(super) fn each(&self, stream: &Stream, last: Vec<Stmt>) -> Expr {
        self.around(stream, &self.body(stream, last))
    }

    /// What the innermost parallel loop over `stream` does.
    pub(super) fn body(&self, stream: &Stream, last: Vec<Stmt>) -> Vec<Stmt> {
        let mut body = [stream.statements.clone(), last].concat();
        for Inner {
            position,
            pattern,
            header,
        } in stream.inner.iter().rev()
        {
            let inside = body.split_off(*position);
            body.push(code!(self, for #pattern in #header { #(#inside)* };));
        }
        body
    }

    /// The parallel loops over `stream`, around `body`.
    pub(super) fn around(&self, stream: &Stream, body: &[Stmt]) -> Expr {
        let (pattern, header) = (&stream.pattern, &stream.header);
        let innermost = code!(self, for #pattern in #header { #(#body)* });
        let around = |inner: Expr, (pattern, header): &(Pat, Expr)| code!(self, for #pattern in #header { #inner });
        stream.outer.iter().rfold(innermost, around)
    }

    /// The items of anything that a `for` loop could iterate over.
    pub(super) fn stream(&mut self, expr: &Expr) -> syn::Result<Stream> {
        let (expr, scope) = (unwrapped(expr), &self.walker.scope);
        match expr {
            Expr::Reference(it) => Ok(self.borrowed(&it.expr, it.mutability.is_some())),
            Expr::Tuple(parts) => self.zipped(&parts.elems),
            Expr::Macro(call) if links::is_macro(&call.mac, "izip") => {
                let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
                match call.mac.parse_body_with(parser)? {
                    only if only.len() == 1 => self.stream(&only[0]),
                    parts => self.zipped(&parts),
                }
            }
            Expr::Macro(call) if links::is_macro(&call.mac, "iproduct") => {
                let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
                let (mut all, mut items, mut forms) = (None, Vec::new(), Vec::new());
                for part in call.mac.parse_body_with(parser)? {
                    let next = self.stream(&part)?;
                    items.push(next.item.clone());
                    forms.push(next.form.clone());
                    all = Some(match all {
                        Some(outer) => self.product(outer, next, &part)?,
                        None => next,
                    });
                }
                let (item, form) = (code!(self, (#(#items,)*)), Form::Tuple(forms));
                Ok(Stream {
                    item,
                    form,
                    ..all.ok_or_else(|| links::no_source(expr))?
                })
            }
            _ if zip::is_zip(expr) => self.zip(expr, None).map(|it| it.stream),
            _ if let Some(items) = links::listed(expr, scope) => self.stream(items),
            _ if !links::is_stream(expr, scope) => Ok(self.container(expr)),
            Expr::Call(call) => {
                self.unhooked(require_library(
                    &call.func,
                    quote!(::core::iter::zip::<[(); 0], [(); 0]>),
                ));
                self.zipped(&call.args)
            }
            Expr::MethodCall(call) if links::name(call) == "into_iter" => {
                self.stream(&call.receiver)
            }
            Expr::MethodCall(call) if links::is_source(call) => self.source(call),
            Expr::MethodCall(call) if call.method != "clone" => self.adapted(call),
            range => Ok(self.over(code!(self, (#range)), Form::Value, false)),
        }
    }

    pub(super) fn elements(&mut self, array: &Expr, mutable: bool) -> Stream {
        let method = if mutable { "iter_mut" } else { "iter" };
        let header = self.method(array, Ident::new(method, self.span), []);
        self.over(header, Form::element(), mutable)
    }

    /// The items of a reference to `place`, whose type may have an `IntoIterator` of its own.
    fn borrowed(&mut self, place: &Expr, mutable: bool) -> Stream {
        let named = match place {
            Expr::Unary(it) => &it.expr,
            _ => place,
        };
        if matches!(
            self.walker.scope.known(named),
            Known::Numbers(_) | Known::Elements
        ) {
            return self.elements(named, mutable);
        }
        let mutability = mutable.then(<Token![mut]>::default);
        self.over(
            code!(self, (&#mutability #place).into_iter()),
            Form::element(),
            mutable,
        )
    }

    /// `receiver.method(args)`, which prints with the parentheses that it needs.
    fn method(&self, receiver: &Expr, method: Ident, args: impl IntoIterator<Item = Expr>) -> Expr {
        let mut call: ExprMethodCall = code!(self, receiver.#method());
        *call.receiver = receiver.clone();
        call.args.extend(args);
        call.into()
    }

    /// If `expr` is a variable that holds a reference, whether that is mutable.
    pub(super) fn reference_in(&self, expr: &Expr) -> Option<bool> {
        match self.walker.scope.get(as_ident(expr)?)?.origin {
            Origin::OuterSharedReference => Some(false),
            Origin::OuterMutableReference => Some(true),
            _ => None,
        }
    }

    /// A variable or another value that is no iterator yet.
    fn container(&mut self, expr: &Expr) -> Stream {
        if let Expr::MethodCall(call) = expr
            && library::role(&links::name(call)) == Some(Role::View)
        {
            return self.elements(expr, library::changes_receiver(&links::name(call)));
        }
        if let Some(mutable) = self.reference_in(expr) {
            return self.borrowed(&code!(self, *#expr), mutable);
        }
        let scope = &self.walker.scope;
        let variable = as_ident(expr).and_then(|name| scope.get(name));
        let is_owned = matches!(scope.known(expr), Known::Numbers(_) | Known::Elements);
        let is_place = crate::directive::place_path(expr).is_some();
        let whole = match variable.map(|it| it.declared) {
            Some(Declared::MutableView) => {
                let view = self.accumulator("view", expr);
                return self.elements(&code!(self, #view), true);
            }
            _ if (!is_place || self.walker.may_be_lent(expr)) && self.may_write_items() => {
                let (name, statement) = self.walker.lend(expr);
                self.before.push(statement);
                code!(self, #name)
            }
            _ if is_place => expr.clone(),
            _ => {
                let value = self.variable("source", expr);
                code!(self, #value)
            }
        };
        let header = self.method(&whole, Ident::new("into_iter", self.span), []);
        let form = if is_owned {
            Form::Value
        } else {
            Form::element()
        };
        self.over(header, form, false)
    }

    fn source(&mut self, call: &ExprMethodCall) -> syn::Result<Stream> {
        let name = links::name(call);
        if links::is_stream(&call.receiver, &self.walker.scope) {
            return Err(links::unsupported(call));
        }
        let method = Ident::new(&name, call.method.span());
        let mut header = self.method(&call.receiver, method, call.args.clone());
        let form = match name.trim_end_matches("_mut") {
            "iter" => Form::element(),
            "indexed_iter" => Form::Tuple(vec![Form::Value, Form::element()]),
            _ => Form::Part,
        };
        // Some of ndarray's are no iterators themselves.
        if form == Form::Part && library::has(Owner::Ndarray, &name) {
            header = code!(self, #header.into_iter());
        }
        Ok(self.over(header, form, library::changes_receiver(&name)))
    }

    /// The flat tuples of `izip!`, and of a tuple in rayon.
    fn zipped(&mut self, parts: &Punctuated<Expr, Token![,]>) -> syn::Result<Stream> {
        let streams = parts.iter().map(|part| self.stream(part));
        let streams = streams.collect::<syn::Result<_>>()?;
        self.side_by_side(streams, parts)
    }

    /// Tuples of the items of `streams`. An error points at `at`.
    pub(super) fn side_by_side(
        &mut self,
        streams: Vec<Stream>,
        at: impl quote::ToTokens,
    ) -> syn::Result<Stream> {
        if streams
            .iter()
            .any(|it| it.is_filtered || !it.outer.is_empty())
        {
            return Err(after_a_filter(at, "zip"));
        }
        let items = streams.iter().map(|it| &it.item);
        let item = code!(self, (#(#items,)*));
        let form = Form::Tuple(streams.iter().map(|it| it.form.clone()).collect());
        let both = streams.into_iter().reduce(|mut left, right| {
            let (pattern, header) = (&left.pattern, &left.header);
            let (other_pattern, other_header) = (&right.pattern, unwrapped(&right.header));
            left.header = code!(self, #header.zip(#other_header));
            left.pattern = code!(self, (#pattern, #other_pattern));
            left.statements.extend(right.statements);
            left.has_effects |= right.has_effects;
            left
        });
        let both = both.ok_or_else(|| error(at, "this chain has no source", "name an array"))?;
        Ok(Stream { item, form, ..both })
    }

    fn adapted(&mut self, call: &ExprMethodCall) -> syn::Result<Stream> {
        let (mut stream, name) = (self.stream(&call.receiver)?, links::name(call));
        let is_plain = stream.statements.is_empty() && as_ident(&stream.item).is_some();
        // A position in the innermost header is none among the items.
        let is_nested = !stream.outer.is_empty() || !stream.inner.is_empty();
        let in_header = self.method(&stream.header, call.method.clone(), call.args.clone());
        match (name.as_str(), &Vec::from_iter(&call.args)[..]) {
            (name, _) if SCHEDULING.contains(&name) => {}
            ("map", [function]) => self.map(&mut stream, function),
            ("fold", [identity, function]) => {
                self.fold_each(&mut stream, identity, function, false)
            }
            ("fold_with", [start, function]) => {
                let start = self.variable("start", start);
                self.fold_each(
                    &mut stream,
                    &code!(self, || #start.clone()),
                    function,
                    false,
                )
            }
            ("map_init", [init, function]) => self.map_init(&mut stream, init, function),
            ("flat_map" | "flat_map_iter", [function]) => return self.flat_map(stream, function),
            ("flatten" | "flatten_iter", []) => return Ok(self.flatten(stream)),
            ("cartesian_product", [other]) => {
                let other = self.stream(other)?;
                return self.product(stream, other, &call.method);
            }
            ("filter", [predicate]) => {
                let item = self.name_item(&mut stream);
                let keeps = self.apply(&mut stream, predicate, vec![code!(self, &#item)]);
                stream
                    .statements
                    .push(code!(self, if !(#keeps) { continue; }));
                stream.is_filtered = true;
            }
            ("filter_map", [function]) => {
                self.map(&mut stream, function);
                let (option, item) = (&stream.item, self.fresh("item"));
                stream.statements.push(code!(self,
                    let ::core::option::Option::Some(#item) = #option else { continue; };));
                (stream.item, stream.is_filtered) = (code!(self, #item), true);
            }
            ("copied" | "cloned", []) if is_plain => {
                (stream.header, stream.form) = (in_header, Form::Value)
            }
            ("copied" | "cloned", []) => {
                let item = &stream.item;
                let copy = match name == "copied" {
                    true => code!(self, *#item),
                    false => code!(self, (*#item).clone()),
                };
                self.set_item(&mut stream, copy, Form::Value);
            }
            ("enumerate", []) => {
                stream.form = Form::Tuple(vec![Form::Value, stream.form]);
                if is_plain && !is_nested {
                    stream.header = in_header;
                } else {
                    let (position, item) = (self.position(&mut stream), &stream.item);
                    stream.item = code!(self, (#position, #item));
                }
            }
            ("zip" | "zip_eq", [other]) => {
                let other = self.stream(other)?;
                if name == "zip_eq" {
                    self.require_equal_lengths([&stream, &other], call);
                }
                return self.side_by_side(vec![stream, other], &call.method);
            }
            ("rev", []) if self.clauses.is_empty() && !is_nested => stream.header = in_header,
            ("rev" | "skip" | "take" | "step_by", _) if stream.is_filtered || is_nested => {
                return Err(after_a_filter(&call.method, &name));
            }
            ("skip" | "step_by", _) if stream.has_effects && !stream.statements.is_empty() => {
                let problem =
                    format!("`{name}` runs the `map` before it on the items that it drops");
                let help =
                    format!("write `{name}` before `map`, if those items are to stay as they are");
                return Err(error(&call.method, problem, help));
            }
            ("skip" | "take" | "step_by", [_]) => stream.header = in_header,
            _ => return Err(links::unsupported(call)),
        }
        self.hoist(&mut stream.header);
        Ok(stream)
    }

    /// A variable that counts the items of `stream`.
    fn position(&mut self, stream: &mut Stream) -> Ident {
        if !stream.is_filtered && stream.outer.is_empty() {
            return self.iteration(stream);
        }
        let (count, position) = (
            self.accumulator("count", quote!(0usize)),
            self.fresh("position"),
        );
        self.clauses.extend(quote!(scan(+: #count),));
        stream.statements.push(code!(self, let #position = #count;));
        stream.statements.push(code!(self, #count += 1;));
        position
    }

    /// A variable that counts the items of the header of `stream`.
    pub(super) fn iteration(&mut self, stream: &mut Stream) -> Ident {
        let (
            position,
            Stream {
                pattern, header, ..
            },
        ) = (self.fresh("position"), &*stream);
        (stream.pattern, stream.header) = (
            code!(self, (#position, #pattern)),
            code!(self, #header.enumerate()),
        );
        position
    }

    fn require_equal_lengths(&mut self, streams: [&Stream; 2], call: &ExprMethodCall) {
        let [left, right] = streams.map(|stream| &stream.header);
        self.unhooked(quote_spanned!(call.method.span()=>
            ::core::assert_eq!(#left.len(), #right.len(), "iterators must have the same length");));
    }

    pub(super) fn map(&mut self, stream: &mut Stream, function: &Expr) {
        let form = stream.form.mapped_by(function);
        let value = self.apply(stream, function, vec![stream.item.clone()]);
        self.set_item(stream, value, form);
    }

    /// rayon may make the state anew for any item, so here it does for each.
    pub(super) fn map_init(&mut self, stream: &mut Stream, init: &Expr, function: &Expr) {
        let (state, value) = (self.fresh("state"), self.call(init, Vec::new()));
        let args = vec![code!(self, &mut #state), stream.item.clone()];
        let mapped = self.apply(stream, function, args);
        stream
            .statements
            .push(code!(self, let mut #state = #value;));
        self.set_item(stream, mapped, Form::Value);
    }

    /// rayon's `fold` may start anew at any item, so here it does at each.
    pub(super) fn fold_each(
        &mut self,
        stream: &mut Stream,
        identity: &Expr,
        function: &Expr,
        spread: bool,
    ) {
        let (start, value) = (
            self.fresh("start"),
            self.apply(stream, identity, Vec::new()),
        );
        let mut args = vec![code!(self, #start)];
        args.extend(stream.arguments(spread));
        let folded = self.apply(stream, function, args);
        stream.statements.push(code!(self, let #start = #value;));
        self.set_item(stream, folded, Form::Value);
    }

    pub(super) fn set_item(&mut self, stream: &mut Stream, value: Expr, form: Form) {
        let item = self.fresh("item");
        stream.statements.push(code!(self, let #item = #value;));
        (stream.item, stream.form) = (code!(self, #item), form);
    }

    /// The item as one variable, which may be named more than once.
    pub(super) fn name_item(&mut self, stream: &mut Stream) -> Expr {
        if as_ident(&stream.item).is_none() {
            self.set_item(stream, stream.item.clone(), stream.form.clone());
        }
        stream.item.clone()
    }
}

impl Stream {
    /// What a closure gets of the item: all of it, or each part if it is `spread` as by a `Zip`.
    pub fn arguments(&self, spread: bool) -> Vec<Expr> {
        match &self.item {
            Expr::Tuple(parts) if spread => parts.elems.iter().cloned().collect(),
            whole => vec![whole.clone()],
        }
    }
}

fn after_a_filter(at: impl quote::ToTokens, name: &str) -> syn::Error {
    let help = format!("write `{name}` before that, or `collect` first and start a second chain");
    error(
        at,
        format!("a parallel chain cannot use `{name}` after a filter or a `flat_map`"),
        help,
    )
}
