//! The end of a chain, as the last statements of its loop and the reductions that they need.

use super::closures::closure;
use super::references::Form;
use super::stream::Stream;
use super::{Speller, Spelt, code, folds, links, runtime, whole, zip};
use crate::errors::error;
use crate::known::{Known, primitive, scalar};
use crate::names::{as_ident, unwrapped};
use crate::scope::is_collection;
use crate::tokens::{mentions, occurrences, opaque, site};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprClosure, ExprMethodCall, GenericArgument, Ident, Pat, Stmt, Type};

impl Speller<'_, '_> {
    pub(super) fn end(&mut self, call: &ExprMethodCall) -> syn::Result<Spelt> {
        if zip::is_zip(&call.receiver) {
            return self.zip_end(call);
        }
        if whole::is_statement(call, &self.walker.scope) {
            return self.whole(call);
        }
        if (call.method == "any" || call.method == "all") && as_ident(&call.receiver).is_some() {
            let problem = format!(
                "`{}` leaves the rest in this range, and a parallel chain would not",
                call.method
            );
            return Err(error(
                &call.receiver,
                problem,
                "write the range itself here, or `clone()` it if its rest is not used",
            ));
        }
        if let Some(chain) = self.search(call) {
            return self.end(&chain);
        }
        if call.method == "collect"
            && require_vec(call).is_ok()
            && let Some(spelt) = self.collect_rectangle(call)?
        {
            return Ok(spelt);
        }
        if let ("reduce" | "reduce_with", Expr::MethodCall(fold)) =
            (&*links::name(call), unwrapped(&call.receiver))
            && let ("fold", [identity, function]) =
                (&*links::name(fold), &Vec::from_iter(&fold.args)[..])
            && folds::owns_array(identity)
        {
            let mut stream = self.stream(&fold.receiver)?;
            if call.method == "reduce"
                && let Some(Spelt { each, value }) =
                    self.fold_of_arrays(&stream, identity, function, false)
                && let [identity, merge] = Vec::from_iter(&call.args)[..]
            {
                let start = self.call(identity, Vec::new());
                let value = self.call(merge, vec![start, value]);
                return Ok(Spelt { each, value });
            }
            self.fold_each(&mut stream, identity, function, false);
            return self.consume(stream, call, false);
        }
        let stream = self.stream(&call.receiver)?;
        self.consume(stream, call, false)
    }

    /// rayon's `find_first` and its kin, as a chain that ends in the first or last of equal items.
    fn search(&self, call: &ExprMethodCall) -> Option<ExprMethodCall> {
        let (name, stream, test) = (call.method.to_string(), &call.receiver, call.args.first()?);
        let (kind, which) = name.rsplit_once('_')?;
        let found = match kind {
            "find" => quote_spanned!(self.span=> filter(#test)),
            "find_map" => quote_spanned!(self.span=> filter_map(#test)),
            "position" => quote_spanned!(self.span=>
                map(#test).enumerate().filter_map(|(__acc_at, __acc_is)| __acc_is.then_some(__acc_at))),
            _ => return None,
        };
        let end = match which {
            "first" | "any" => quote_spanned!(self.span=> min_by),
            "last" => quote_spanned!(self.span=> max_by),
            _ => return None,
        };
        Some(code!(self, #stream.#found.#end(|_, _| ::core::cmp::Ordering::Equal)))
    }

    /// A fold from what `identity` makes, if that owns an array.
    pub(super) fn fold_of_arrays(
        &mut self,
        stream: &Stream,
        identity: &Expr,
        function: &Expr,
        spread: bool,
    ) -> Option<Spelt> {
        let start = folds::owns_array(identity).then(|| self.call(identity, Vec::new()))?;
        self.fold_in_place(stream, &start, function, spread)
    }

    /// `spread` gives a closure each part of the item as an argument of its own.
    pub(super) fn consume(
        &mut self,
        mut stream: Stream,
        call: &ExprMethodCall,
        spread: bool,
    ) -> syn::Result<Spelt> {
        let (name, outcome) = (links::name(call), self.outcome.clone());
        let items = stream.arguments(spread);
        Ok(match (name.as_str(), &Vec::from_iter(&call.args)[..]) {
            ("for_each", [function]) => {
                let body = self.apply(&mut stream, function, items);
                self.spelt(&stream, body, quote!(()))
            }
            ("for_each_init", [init, function]) => {
                self.map_init(&mut stream, init, function);
                self.spelt(&stream, code!(self, ()), quote!(()))
            }
            // rayon too may go on after an error.
            ("try_for_each", [function]) if links::is_of_rayon(call) => {
                self.map(&mut stream, function);
                let (result, error) = (&stream.item, self.fresh("error"));
                let err = quote!(::core::result::Result::Err);
                stream
                    .statements
                    .push(code!(self, let #err(#error) = #result else { continue; };));
                stream.item = code!(self, #error);
                let Spelt { each, value } = self.collect(&stream, quote!(::std::vec::Vec::new()));
                let value = code!(self, #value.into_iter().next().map_or(::core::result::Result::Ok(()), #err));
                Spelt { each, value }
            }
            ("collect", [])
                if links::is_of_rayon(call)
                    && is_into(call, |it| it == "Result" || it == "Option") =>
            {
                let Spelt { each, value } = self.collect(&stream, quote!(::std::vec::Vec::new()));
                let value = code!(self, #outcome.of(#value.into_iter().collect()));
                Spelt { each, value }
            }
            ("collect" | "collect_vec", []) => {
                require_vec(call)?;
                let Spelt { each, value } =
                    self.collect(&stream, quote_spanned!(self.span=> #outcome.new_vec()));
                let value = code!(self, #outcome.collected(#value));
                Spelt { each, value }
            }
            ("collect_into_vec", [target]) => {
                let Spelt { each, value } = self.collect(&stream, quote!(::std::vec::Vec::new()));
                let chain = runtime();
                let value = code!(self, #chain::replace(#target, #value));
                Spelt { each, value }
            }
            ("unzip", []) => {
                let [left, right] =
                    [(); 2].map(|()| self.accumulator("collected", quote!(::std::vec::Vec::new())));
                let item = self.name_item(&mut stream);
                let pushes = code!(self, { #left.push(#item.0); #right.push(#item.1); });
                let both = quote_spanned!(self.span=> #outcome.unzipped(#left, #right));
                self.spelt(&stream, pushes, both)
            }
            ("sum" | "product", []) => self.total(stream, call),
            ("count", []) => {
                let count = self.reduced(quote!(+), quote!(0usize));
                self.spelt(&stream, code!(self, #count += 1), count)
            }
            ("any" | "all", [predicate]) => {
                let holds = self.apply(&mut stream, predicate, items);
                let (op, start, update) = match name == "any" {
                    true => (quote!(||), false, quote!(|=)),
                    false => (quote!(&&), true, quote!(&=)),
                };
                let flag = self.reduced(op, start);
                self.spelt(&stream, code!(self, #flag #update #holds), flag)
            }
            ("min" | "max", []) | ("min_by" | "max_by" | "min_by_key" | "max_by_key", [_]) => {
                self.extreme(stream, call)?
            }
            ("reduce", [identity, function])
                if let Some(spelt) = self.fold_of_arrays(&stream, identity, function, false) =>
            {
                spelt
            }
            ("reduce", [identity, function]) => self.reduce(stream, identity, function),
            ("reduce_with", [function]) => self.reduce_with(stream, function),
            ("reduce", [function]) if Operator::of(function, false).is_some() => {
                self.reduce_with(stream, function)
            }
            ("fold", [start, function]) => match Operator::of(function, self.is_number(start)) {
                Some(operator) => {
                    self.infers_operators = true;
                    self.fold(stream, operator, start, items)
                }
                None => (self.fold_in_place(&stream, start, function, spread))
                    .ok_or_else(|| links::unsupported(call))?,
            },
            _ => return Err(links::unsupported(call)),
        })
    }

    pub(super) fn spelt(&mut self, stream: &Stream, last: Expr, value: impl ToTokens) -> Spelt {
        Spelt {
            each: self.each(stream, vec![Stmt::Expr(last, Some(Default::default()))]),
            value: code!(self, #value),
        }
    }

    /// A variable that starts from `start`, under `reduction(op)`.
    pub(super) fn reduced(&mut self, op: impl ToTokens, start: impl ToTokens) -> Ident {
        let total = self.accumulator("total", start);
        self.clauses.extend(quote!(reduction(#op: #total),));
        total
    }

    /// As [`Self::reduced`], for an operator that need not be commutative.
    fn reduced_in_order(&mut self, op: impl ToTokens, start: impl ToTokens) -> Ident {
        let total = self.accumulator("total", start);
        self.clauses.extend(quote!(scan(#op: #total),));
        total
    }

    pub(super) fn collect(&mut self, stream: &Stream, empty: TokenStream) -> Spelt {
        if !stream.inner.is_empty() {
            return self.collect_by_rows(stream, empty);
        }
        let (vec, item) = (self.accumulator("collected", empty), &stream.item);
        self.spelt(stream, code!(self, #vec.push(#item)), vec)
    }

    fn total(&mut self, stream: Stream, call: &ExprMethodCall) -> Spelt {
        let (outcome, item) = (self.outcome.clone(), &stream.item);
        let term = match stream.form == Form::element() {
            true => quote!(*#item),
            false => quote!(#item),
        };
        // Only later code may tell the type, and the kernel needs it now.
        if let Some(Type::Infer(_)) = written_type(call) {
            self.infer(&outcome, &stream, &term);
        }
        let of_numbers = written_type(call).and_then(primitive).is_some();
        let (op, total) = match (call.method == "sum", of_numbers) {
            (true, _) => (
                quote!(+),
                self.reduced(quote!(+), quote_spanned!(self.span=> #outcome.empty_sum())),
            ),
            (false, true) => (
                quote!(*),
                self.reduced(
                    quote!(*),
                    quote_spanned!(self.span=> #outcome.empty_product()),
                ),
            ),
            (false, false) => (
                quote!(*),
                self.reduced_in_order(
                    quote!(*),
                    quote_spanned!(self.span=> #outcome.empty_product()),
                ),
            ),
        };
        let (site, method) = (site(call.method.span()), &call.method);
        let value = match of_numbers {
            true => quote!(#total),
            false => quote_spanned!(self.span=> #outcome.#method(#total, #site)),
        };
        self.spelt(&stream, code!(self, #total = #total #op #term), value)
    }

    fn is_number(&self, value: &Expr) -> bool {
        match unwrapped(value) {
            Expr::Path(it) if it.path.segments.len() > 1 => is_of_number(&it.path),
            Expr::Unary(it) => self.is_number(&it.expr),
            other => self.walker.scope.known(other) == Known::Number,
        }
    }

    fn fold(
        &mut self,
        mut stream: Stream,
        operator: Operator,
        start: &Expr,
        items: Vec<Expr>,
    ) -> Spelt {
        let outcome = self.outcome.clone();
        let total = self.reduced(
            &operator.symbol,
            quote_spanned!(self.span=> #outcome.of(#start)),
        );
        let update = self.apply(&mut stream, &operator.updating(&total), items);
        self.spelt(&stream, update, total)
    }

    /// rayon's `reduce`.
    pub(super) fn reduce(&mut self, stream: Stream, identity: &Expr, function: &Expr) -> Spelt {
        let (start, item) = (self.call(identity, Vec::new()), stream.item.clone());
        if self.is_number(&start)
            && let Some(operator) = Operator::of(function, true)
        {
            return self.fold(stream, operator, &start, vec![item]);
        }
        let outcome = self.outcome.clone();
        let start = self.variable("start", quote_spanned!(self.span=> #outcome.of(#start)));
        let merge = self.merger(&start, |this, both| this.call(function, both.into()));
        let total = self.reduced_in_order(&merge, start);
        self.spelt(&stream, code!(self, #total = #merge(#total, #item)), total)
    }

    fn reduce_with(&mut self, stream: Stream, function: &Expr) -> Spelt {
        let (outcome, item) = (self.outcome.clone(), &stream.item);
        let none = self.variable(
            "none",
            quote_spanned!(self.span=> #outcome.of(::core::option::Option::None)),
        );
        let merge = self.merger_of_options(&none, |this, both| this.call(function, both.into()));
        let total = self.reduced_in_order(&merge, none);
        let update = code!(self, #total = #merge(#total, ::core::option::Option::Some(#item)));
        self.spelt(&stream, update, total)
    }

    /// Declares a closure that merges two values of the type of the variable `like`.
    fn merger(&mut self, like: &Ident, body: impl FnOnce(&mut Self, [Expr; 2]) -> Expr) -> Ident {
        let [merge, left, right] = ["merge", "left", "right"].map(|role| self.fresh(role));
        let body = body(self, [code!(self, #left), code!(self, #right)]);
        // The array gives the parameters their type, which nothing here can name.
        let declaration = code!(self, let #merge = |#left, #right| {
            let [#left, #right, _] = [#left, #right, #like];
            #body
        };);
        let declaration = self.walker.on_host(declaration);
        self.before.push(opaque(declaration.into_token_stream()));
        merge
    }

    /// As [`Self::merger`] for `Option`s, where `body` merges what two of them hold.
    pub(super) fn merger_of_options(
        &mut self,
        like: &Ident,
        body: impl FnOnce(&mut Self, [Expr; 2]) -> Expr,
    ) -> Ident {
        self.merger(like, |this, [left, right]| {
            let merged = body(this, [left.clone(), right.clone()]);
            let some = quote!(::core::option::Option::Some);
            code!(this, match (#left, #right) {
                (#some(#left), #some(#right)) => #some(#merged),
                (#some(_), _) => #left,
                _ => #right,
            })
        })
    }
}

fn written_type(end: &ExprMethodCall) -> Option<&Type> {
    match end.turbofish.as_ref()?.args.first()? {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}

/// rustc refuses any other collection too, but at length, and under `kernels` it is to stay host code.
fn require_vec(collect: &ExprMethodCall) -> syn::Result<()> {
    let help = "collect into a `Vec`, and convert that with `into_iter().collect()`";
    match is_into(collect, is_collection) {
        true => Err(error(
            &collect.method,
            "a parallel chain can `collect` only into a `Vec`",
            help,
        )),
        false => Ok(()),
    }
}

/// Whether the type that `collect` makes is written, and has such a name.
fn is_into(collect: &ExprMethodCall, is_named: fn(&str) -> bool) -> bool {
    matches!(written_type(collect), Some(Type::Path(ty))
        if (ty.path.segments.last()).is_some_and(|it| is_named(&it.ident.to_string())))
}

/// Whether the path is such as `f64::max` or `std::f64::MAX`.
fn is_of_number(path: &syn::Path) -> bool {
    let owner = path.segments.iter().rev().nth(1);
    owner.is_some_and(|it| scalar(&it.ident.to_string()).is_some())
}

/// A function of an accumulator and an item that looks like an update under `reduction(symbol)`.
/// The analysis then checks that it is one.
struct Operator {
    symbol: TokenStream,
    accumulator: Ident,
    /// Without the accumulator's parameter.
    closure: ExprClosure,
}

impl Operator {
    /// Only a sum is taken to be commutative, unless it is `on_numbers`.
    fn of(function: &Expr, mut on_numbers: bool) -> Option<Self> {
        let mut closure = match unwrapped(function) {
            Expr::Path(path) => {
                on_numbers |= is_of_number(&path.path);
                syn::parse_quote!(|__acc_so_far, __acc_next| #path(__acc_so_far, __acc_next))
            }
            other => closure(other)?.clone(),
        };
        let mut params = std::mem::take(&mut closure.inputs).into_iter();
        let accumulator = match &params.next()? {
            Pat::Ident(name) => name.ident.clone(),
            Pat::Type(typed) if let Pat::Ident(name) = &*typed.pat => name.ident.clone(),
            _ => return None,
        };
        closure.inputs = params.collect();
        closure.output = syn::ReturnType::Default;
        let is_simple =
            occurrences(&accumulator, &closure) == 1 && !mentions(&closure, |it| it == "return");
        let value = tail(&mut closure.body)?;
        let symbol = match &*value {
            Expr::Binary(it) if matches!(it.op, BinOp::Add(_)) => quote!(+),
            Expr::Binary(it) => match it.op {
                BinOp::Mul(_) | BinOp::BitAnd(_) | BinOp::BitOr(_) | BinOp::BitXor(_) => {
                    it.op.to_token_stream()
                }
                _ => return None,
            },
            Expr::MethodCall(call) => symbol_of(&call.method.to_string())?,
            Expr::Call(call) => symbol_of(&links::function(call)?)?,
            _ => return None,
        };
        let commutes = on_numbers || symbol.to_string() == "+";
        (is_simple && commutes && is_operand(&accumulator, value, &symbol)).then_some(Self {
            symbol,
            accumulator,
            closure,
        })
    }

    /// The closure that updates `total` with an item.
    fn updating(mut self, total: &Ident) -> Expr {
        struct Renamer<'a>(&'a Ident, &'a Ident);
        impl VisitMut for Renamer<'_> {
            fn visit_expr_path_mut(&mut self, it: &mut syn::ExprPath) {
                if it.path.is_ident(self.0) {
                    it.path = self.1.clone().into();
                }
            }
        }
        if let Some(value) = tail(&mut self.closure.body) {
            Renamer(&self.accumulator, total).visit_expr_mut(value);
            *value = syn::parse_quote_spanned!(total.span()=> #total = #value);
        }
        self.closure.into()
    }
}

/// The reduction under which `name = value` is an update, if that is a sum, `max` or `min`.
pub(super) fn symbol_of_update(name: &Ident, value: &Expr) -> Option<TokenStream> {
    let symbol = Operator::of(&syn::parse_quote!(|#name| #value), true)?.symbol;
    ["+", "max", "min"]
        .contains(&&*symbol.to_string())
        .then_some(symbol)
}

fn symbol_of(function: &str) -> Option<TokenStream> {
    match function {
        "max" => Some(quote!(max)),
        "min" => Some(quote!(min)),
        "wrapping_add" => Some(quote!(+)),
        _ => None,
    }
}

/// Whether `name` is an operand of `value`, or of the same operator within it.
fn is_operand(name: &Ident, value: &Expr, symbol: &TokenStream) -> bool {
    let any = |operands: &mut dyn Iterator<Item = &Expr>| {
        Vec::from_iter(operands)
            .into_iter()
            .any(|it| is_operand(name, it, symbol))
    };
    let is_it =
        |other: Option<TokenStream>| other.is_some_and(|it| it.to_string() == symbol.to_string());
    match unwrapped(value) {
        Expr::Binary(it) if is_it(Some(it.op.to_token_stream())) => {
            any(&mut [&*it.left, &*it.right].into_iter())
        }
        Expr::MethodCall(it) if is_it(symbol_of(&it.method.to_string())) => {
            any(&mut it.args.iter().chain([&*it.receiver]))
        }
        Expr::Call(it) if is_it(links::function(it).and_then(|it| symbol_of(&it))) => {
            any(&mut it.args.iter())
        }
        other => as_ident(other) == Some(name),
    }
}

/// The expression that gives a block its value.
pub(super) fn tail(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Block(it) => match it.block.stmts.last_mut() {
            Some(Stmt::Expr(value, None)) if it.label.is_none() => tail(value),
            _ => None,
        },
        _ => Some(expr),
    }
}
