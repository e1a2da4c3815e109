//! ndarray's `Zip` and `azip!`.
//!
//! Producers of one shape all yield their items in row-major order, so once the host has compared
//! the shapes, a `Zip` is a `zip`. One whose closure names each index becomes a collapsed nest.

use super::closures::closure;
use super::references::Form;
use super::stream::Stream;
use super::{Speller, Spelt, code, links, outline, runtime};
use crate::lower::Extent;
use crate::names::unwrapped;
use crate::tokens::{generated_at, site};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::{Expr, ExprMethodCall, Ident, Pat, Token};

pub struct Zipped {
    /// Its item is a tuple with a part for each of a closure's parameters.
    pub stream: Stream,
    /// The variable that holds the producers' shape.
    shape: Ident,
}

/// Whether `call` is `Zip::from(p)` or `Zip::indexed(p)`.
pub fn is_start(call: &syn::ExprCall) -> bool {
    let Expr::Path(callee) = &*call.func else {
        return false;
    };
    let owner = callee.path.segments.iter().rev().nth(1);
    let starts = links::function(call).is_some_and(|it| it == "from" || it == "indexed");
    owner.is_some_and(|it| it.ident == "Zip") && starts && call.args.len() == 1
}

fn is_and(call: &ExprMethodCall) -> bool {
    (call.method == "and" || call.method == "and_broadcast") && call.args.len() == 1
}

pub fn is_zip(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Call(call) => is_start(call),
        Expr::MethodCall(call) => is_and(call) && is_zip(&call.receiver),
        _ => false,
    }
}

pub fn is_azip(call: &syn::Macro) -> bool {
    links::is_macro(call, "azip") || links::is_macro(call, "par_azip")
}

/// Makes an expression of `azip!` where it is a statement.
pub fn open_azip(statement: &mut syn::Stmt) {
    if let syn::Stmt::Macro(it) = statement
        && is_azip(&it.mac)
    {
        let (attrs, mac) = (std::mem::take(&mut it.attrs), it.mac.clone());
        *statement = syn::Stmt::Expr(syn::ExprMacro { attrs, mac }.into(), it.semi_token);
    }
}

/// The chain that `azip!((index i, x in &mut a, &y in &b) body)` stands for.
pub fn of_azip(call: &syn::Macro) -> Option<ExprMethodCall> {
    let span = generated_at(Extent::of(&call.path).last);
    let parse = |input: ParseStream<'_>| {
        let list;
        syn::parenthesized!(list in input);
        let (mut params, mut producers, mut start) = (Vec::new(), Vec::new(), "from");
        while !list.is_empty() {
            params.push(Pat::parse_single(&list)?);
            if list.parse::<Option<Token![in]>>()?.is_some() {
                producers.push(list.parse::<Expr>()?);
            } else {
                // The word `index`, and then its pattern.
                (params, start) = (vec![index_pattern(params.pop(), &list)?], "indexed");
            }
            list.parse::<Option<Token![,]>>()?;
        }
        let (body, start) = (input.parse::<Expr>()?, Ident::new(start, span));
        let (first, rest) = producers
            .split_first()
            .ok_or_else(|| list.error("no producer"))?;
        syn::parse2(
            quote_spanned!(span=> Zip::#start(#first)#(.and(#rest))*.for_each(|#(#params),*| #body)),
        )
    };
    is_azip(call).then(|| call.parse_body_with(parse).ok())?
}

/// Makes `Array::from_shape_fn(shape, f)` an array of what a chain collects.
pub fn open_from_shape_fn(expr: &mut Expr) {
    let Expr::Call(call) = expr else { return };
    let (Expr::Path(callee), [shape, function]) = (&*call.func, &Vec::from_iter(&call.args)[..])
    else {
        return;
    };
    let mut callee = callee.clone();
    let Some(name) = (callee.path.segments.last_mut()).filter(|it| it.ident == "from_shape_fn")
    else {
        return;
    };
    let span = generated_at(name.ident.span());
    name.ident = Ident::new("from_shape_vec", span);
    let rank = match closure(function).and_then(|it| it.inputs.first()) {
        Some(Pat::Tuple(indices)) => indices.elems.len(),
        _ if let Expr::Tuple(extents) = shape => extents.elems.len(),
        _ => 1,
    };
    let each =
        |role| Vec::from_iter((0..rank).map(|it| format_ident!("__acc_{role}{it}", span = span)));
    let (indices, extents, chain) = (each("i"), each("n"), runtime());
    let mut stream = quote_spanned!(span=> (#(#indices),*));
    for (axis, (index, extent)) in indices.iter().zip(&extents).enumerate().rev() {
        let adaptor = Ident::new(if axis + 1 == rank { "map" } else { "flat_map" }, span);
        stream = quote_spanned!(span=> (0..#extent).#adaptor(move |#index| #stream));
    }
    let attrs = &call.attrs;
    *expr = syn::parse_quote_spanned!(span=> #(#attrs)* ({
        let (__acc_shape, [#(#extents),*]) = #chain::extents(#shape);
        #callee(__acc_shape, #stream.map(#function).collect::<::std::vec::Vec<_>>()).unwrap()
    }));
}

/// `index (i, j)` has been read as one pattern, and of `index i` only the first word.
fn index_pattern(read: Option<Pat>, rest: ParseStream<'_>) -> syn::Result<Pat> {
    match read {
        Some(Pat::TupleStruct(syn::PatTupleStruct { elems, .. })) => {
            Ok(syn::parse_quote!((#elems)))
        }
        _ => Pat::parse_single(rest),
    }
}

/// The array and the method of a hoisted header such as `a.rows_mut().into_iter()`.
fn source_of(header: &Expr) -> Option<&ExprMethodCall> {
    match header {
        Expr::MethodCall(call) if call.method == "into_iter" => source_of(&call.receiver)
            .filter(|it| links::is_source(it))
            .or(Some(call)),
        Expr::MethodCall(call) => Some(call).filter(|it| links::is_source(it)),
        _ => None,
    }
}

/// The source of `stream`, if it yields single elements.
fn elements_of(stream: &Stream) -> Option<&ExprMethodCall> {
    source_of(&stream.header)
        .filter(|it| ["iter", "iter_mut", "into_iter"].contains(&&*links::name(it)))
}

/// As [`elements_of`], if the name of its method tells whether they may be written.
fn indexable(stream: &Stream) -> Option<&ExprMethodCall> {
    elements_of(stream).filter(|it| !crate::construct::header::is_lent(&it.receiver))
}

/// A read-only producer with the shape of `stream`. Making it touches no element.
fn producer(stream: &Stream) -> Option<TokenStream> {
    let ExprMethodCall {
        receiver,
        method,
        args,
        ..
    } = source_of(&stream.header)?;
    let array = outline(receiver);
    let shared = format_ident!(
        "{}",
        method.to_string().trim_end_matches("_mut"),
        span = method.span()
    );
    Some(match elements_of(stream) {
        Some(_) => array,
        None => quote!(#array.#shared(#args)),
    })
}

impl Speller<'_, '_> {
    /// `rank` is the number of indices that the closure names.
    pub(super) fn zip(&mut self, expr: &Expr, rank: Option<usize>) -> syn::Result<Zipped> {
        let (shape, mut streams) = (self.fresh("shape"), Vec::new());
        let is_indexed = self.producers(expr, &shape, &mut streams)?;
        let stream = match rank {
            _ if !is_indexed => self.side_by_side(streams, expr)?,
            Some(rank @ 2..) if streams.iter().all(|it| indexable(it).is_some()) => {
                self.nest(streams, &shape, rank)
            }
            _ => self.indexed(streams, &shape, rank, expr)?,
        };
        Ok(Zipped { stream, shape })
    }

    /// Collects the producers, checks their shapes, and says whether the `Zip` is indexed.
    fn producers(
        &mut self,
        expr: &Expr,
        shape: &Ident,
        streams: &mut Vec<Stream>,
    ) -> syn::Result<bool> {
        let (argument, is_indexed, broadcasts) = match unwrapped(expr) {
            Expr::MethodCall(call) => {
                let is_indexed = self.producers(&call.receiver, shape, streams)?;
                (&call.args[0], is_indexed, call.method == "and_broadcast")
            }
            Expr::Call(call) => (
                &call.args[0],
                links::function(call).is_some_and(|it| it == "indexed"),
                false,
            ),
            other => return Err(links::no_source(other)),
        };
        let (chain, site) = (runtime(), site(Extent::of(argument).first));
        let stream = if broadcasts {
            let view = self.variable("view", quote_spanned!(self.span=> #chain::view(#argument)));
            let view = self.variable(
                "view",
                quote_spanned!(self.span=> #chain::broadcast(&#view, &#shape, #site)),
            );
            self.elements(&code!(self, #view), false)
        } else if let Expr::Reference(it) = unwrapped(argument) {
            self.elements(&it.expr, it.mutability.is_some())
        } else if let Some(mutable) = self.reference_in(argument) {
            self.elements(argument, mutable)
        } else {
            self.stream(argument)?
        };
        let producer = producer(&stream).ok_or_else(|| links::no_source(argument))?;
        self.unhooked(match streams.is_empty() {
            true => quote_spanned!(self.span=> let #shape = #chain::shape(#producer);),
            false => quote_spanned!(self.span=> #chain::require_shape(#producer, &#shape, #site);),
        });
        streams.push(stream);
        Ok(is_indexed)
    }

    fn extents(&mut self, shape: &Ident, rank: usize) -> Vec<Ident> {
        (0..rank)
            .map(|axis| self.variable("extent", quote!(#shape[#axis])))
            .collect()
    }

    /// One loop for each axis.
    fn nest(&mut self, streams: Vec<Stream>, shape: &Ident, rank: usize) -> Stream {
        let indices: Vec<_> = (0..rank).map(|_| self.fresh("index")).collect();
        let levels = indices.iter().zip(self.extents(shape, rank));
        let mut outer: Vec<(Pat, Expr)> = levels
            .map(|(index, end)| (code!(self, #index), code!(self, 0..#end)))
            .collect();
        let elements = streams.iter().filter_map(elements_of).map(|source| {
            let (array, mutability) = (
                &source.receiver,
                (source.method == "iter_mut").then(|| quote!(mut)),
            );
            quote_spanned!(self.span=> &#mutability (#array)[[#(#indices),*]])
        });
        let item = code!(self, ((#(#indices,)*), #(#elements,)*));
        let (pattern, header) = outer.remove(rank - 1);
        self.depth = rank;
        Stream {
            pattern,
            header,
            outer,
            inner: Vec::new(),
            statements: Vec::new(),
            item,
            form: Form::Value,
            is_filtered: false,
            has_effects: streams.iter().any(|it| it.has_effects),
        }
    }

    /// One loop, in which an array of elements gives the indices, or else the position does.
    fn indexed(
        &mut self,
        mut streams: Vec<Stream>,
        shape: &Ident,
        rank: Option<usize>,
        at: &Expr,
    ) -> syn::Result<Stream> {
        let counter = self.fresh("index");
        let of_elements = streams
            .iter_mut()
            .find_map(|it| Some((indexable(it)?.clone(), it)));
        let is_counted = of_elements.is_some();
        if let Some((
            ExprMethodCall {
                receiver, method, ..
            },
            stream,
        )) = of_elements
        {
            let (pattern, suffix) = (
                &stream.pattern,
                if method == "iter_mut" { "_mut" } else { "" },
            );
            let method = format_ident!("indexed_iter{suffix}", span = method.span());
            (stream.pattern, stream.header) = (
                code!(self, (#counter, #pattern)),
                code!(self, #receiver.#method()),
            );
        }
        let mut stream = self.side_by_side(streams, at)?;
        let index = match (is_counted, rank) {
            (true, _) => quote!(#counter),
            (false, Some(rank @ 2..)) => {
                let (position, extents) = (self.iteration(&mut stream), self.extents(shape, rank));
                let indices = (0..rank).map(|axis| {
                    let (own, inner) = (&extents[axis], &extents[axis + 1..]);
                    quote!(#position #(/ #inner)* % #own)
                });
                quote!((#(#indices),*))
            }
            (false, _) => {
                let position = self.iteration(&mut stream);
                quote!(#position)
            }
        };
        let parts = stream.arguments(true);
        stream.item = code!(self, (#index, #(#parts,)*));
        if let Form::Tuple(forms) = &mut stream.form {
            forms.insert(0, Form::Value);
        }
        Ok(stream)
    }

    pub(super) fn zip_end(&mut self, call: &ExprMethodCall) -> syn::Result<Spelt> {
        let (name, args) = (links::name(call), Vec::from_iter(&call.args));
        let is_fold = name == "fold";
        let function = if is_fold { args.get(1) } else { args.last() };
        let params = function.and_then(|it| closure(it)).map(|it| &it.inputs);
        let rank = match params.and_then(|it| it.iter().nth(usize::from(is_fold))) {
            Some(Pat::Tuple(indices))
                if !indices.elems.iter().any(|it| matches!(it, Pat::Rest(_))) =>
            {
                Some(indices.elems.len())
            }
            _ => None,
        };
        let zip = &call.receiver;
        if let ("map_assign_into", [target, function]) = (name.as_str(), &args[..]) {
            let Zipped { mut stream, .. } = self.zip(&code!(self, #zip.and(#target)), rank)?;
            let mut items = stream.arguments(true);
            let target = items.pop();
            let value = self.apply(&mut stream, function, items);
            return Ok(self.spelt(&stream, code!(self, *(#target) = #value), quote!(())));
        }
        let Zipped { mut stream, shape } = self.zip(zip, rank)?;
        match (name.as_str(), &args[..]) {
            ("map_collect", [function]) => {
                let items = stream.arguments(true);
                let value = self.apply(&mut stream, function, items);
                self.set_item(&mut stream, value, Form::Value);
                let Spelt { each, value } = self.collect(&stream, quote!(::std::vec::Vec::new()));
                let chain = runtime();
                let value = code!(self, #chain::array(#shape, #value));
                Ok(Spelt { each, value })
            }
            ("fold", [identity, fold, reduce]) => {
                if let Some(spelt) = self.fold_of_arrays(&stream, identity, fold, true) {
                    return Ok(spelt);
                }
                self.fold_each(&mut stream, identity, fold, true);
                Ok(self.reduce(stream, identity, reduce))
            }
            _ => self.consume(stream, call, true),
        }
    }
}
