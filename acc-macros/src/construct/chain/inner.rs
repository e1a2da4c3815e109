//! Chains of rayon, `Zip` and itertools inside a kernel, which run in order within their iteration as std's.

use super::closures::closure;
use super::links::{self, SCHEDULING};
use super::zip;
use crate::lower::Extent;
use crate::names::unwrapped;
use crate::scope::Scope;
use crate::tokens::{allow_all, generated_at, mentions, opaque};
use proc_macro2::Span;
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, Ident, Pat, Stmt, Token};

/// Rewrites those in `code`. What it cannot rewrite is left for lowering to refuse.
pub fn make_sequential(code: &mut Expr) {
    Sequential::default().visit_expr_mut(code);
}

/// As [`make_sequential`]. If `body` changes, this gives dead code that keeps its imports in use.
pub fn make_routine_sequential(body: &mut syn::Block, signature: &syn::Signature) -> Option<Stmt> {
    let (mut sequential, original) = (Sequential::default(), body.clone());
    sequential.visit_block_mut(body);
    let is_opaque = mentions(&signature.output, |it| it == "impl");
    sequential.has_changed.then(|| {
        let (mut original, allow) = (syn::parse_quote!(#original), allow_all());
        crate::construct::strip_directives(&mut original);
        super::confirm_sources(&mut original);
        opaque(match is_opaque {
            true => quote!(#allow let () = if false { let _ = #original; loop {} };),
            false => quote!(#allow let () = if false { return #original; };),
        })
    })
}

#[derive(Default)]
struct Sequential {
    has_changed: bool,
}

macro_rules! code {
    ($span:expr, $($tokens:tt)*) => { syn::parse_quote_spanned!($span=> $($tokens)*) };
}

impl VisitMut for Sequential {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        zip::open_azip(statement);
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr
            && let Some(chain) = zip::of_azip(&call.mac)
        {
            *expr = chain.into();
        }
        let twin = match expr {
            Expr::MethodCall(call) => of_zip(call).or_else(|| of_rayon(call)),
            Expr::Macro(call) => of_macro(&call.mac),
            Expr::Call(call) => of_constructor(call),
            _ => None,
        };
        if let Some(twin) = twin {
            self.has_changed = true;
            *expr = twin;
            return self.visit_expr_mut(expr);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn of_rayon(call: &ExprMethodCall) -> Option<Expr> {
    let (name, receiver) = (links::name(call), &call.receiver);
    let span = generated_at(call.method.span());
    let renamed = |name: &str| {
        let method = Ident::new(name, call.method.span());
        Some(
            ExprMethodCall {
                method,
                ..call.clone()
            }
            .into(),
        )
    };
    if links::is_source(call) && call.method != name {
        return match unwrapped(receiver) {
            Expr::Tuple(parts) => side_by_side(&Vec::from_iter(parts.elems.clone()), span),
            _ => renamed(&name),
        };
    }
    Some(match (&*name, &Vec::from_iter(&call.args)[..]) {
        _ if !links::is_stream(receiver, &Scope::default()) => return None,
        _ if SCHEDULING.contains(&&*name) => (**receiver).clone(),
        ("reduce", [identity, merge]) => code!(span, #receiver.fold((#identity)(), #merge)),
        ("cartesian_product", [other]) => product(&[(**receiver).clone(), (*other).clone()], span)?,
        _ if !links::is_of_rayon(call) => return None,
        ("fold", [identity, fold])
            if closure(identity).is_some() || matches!(identity, Expr::Path(_)) =>
        {
            let mut receiver = receiver.clone();
            make_sequential(&mut receiver);
            code!(span, ::core::iter::once(#receiver.fold((#identity)(), #fold)).into_iter())
        }
        ("zip_eq", [other]) => code!(span, (match (#receiver, (#other).into_iter()) {
            (__acc_left, __acc_right) => {
                assert!(__acc_left.len() == __acc_right.len(), "iterators must have the same length");
                __acc_left.zip(__acc_right)
            }
        }).into_iter()),
        ("reduce_with", _) => renamed("reduce")?,
        ("flat_map_iter" | "flatten_iter", _) => renamed(name.trim_end_matches("_iter"))?,
        _ => return None,
    })
}

fn names(role: &str, count: usize, span: Span) -> Vec<Ident> {
    Vec::from_iter((0..count).map(|it| format_ident!("__acc_{role}{it}", span = span)))
}

/// The pattern of what `a.zip(b).zip(c)` gives.
fn nested(items: impl IntoIterator<Item = Pat>, span: Span) -> Option<Pat> {
    items
        .into_iter()
        .reduce(|left, right| code!(span, (#left, #right)))
}

/// `izip!(parts)`.
fn side_by_side(parts: &[Expr], span: Span) -> Option<Expr> {
    let ((first, rest), items) = (parts.split_first()?, names("item", parts.len(), span));
    let pattern = nested(items.iter().map(|it| code!(span, #it)), span)?;
    Some(code!(span, (#first).into_iter() #(.zip(#rest))* .map(|#pattern| (#(#items),*))))
}

/// `iproduct!(parts)`.
fn product(parts: &[Expr], span: Span) -> Option<Expr> {
    let [items, all] = ["item", "all"].map(|role| names(role, parts.len(), span));
    let mut stream = quote_spanned!(span=> (#(#items.clone(),)*));
    for (depth, item) in items.iter().enumerate().rev() {
        let adaptor = Ident::new(
            if depth + 1 == parts.len() {
                "map"
            } else {
                "flat_map"
            },
            span,
        );
        let (own, later) = (&all[depth], &all[depth + 1..]);
        stream = quote_spanned!(span=> {
            #(let #later = #later.clone();)*
            #own.clone().#adaptor(move |#item| #stream)
        });
    }
    (!parts.is_empty()).then(
        || code!(span, (match (#((#parts).into_iter(),)*) { (#(#all,)*) => #stream }).into_iter()),
    )
}

/// The macros of itertools.
fn of_macro(call: &syn::Macro) -> Option<Expr> {
    let parts = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
    let (parts, span) = (
        Vec::from_iter(parts.ok()?),
        generated_at(Extent::of(&call.path).last),
    );
    if links::is_macro(call, "izip") {
        return side_by_side(&parts, span);
    }
    links::is_macro(call, "iproduct").then(|| product(&parts, span))?
}

/// `Array::zeros(shape)` or `ones`, whose element then has a type that the kernel can ask for.
fn of_constructor(call: &syn::ExprCall) -> Option<Expr> {
    let (Expr::Path(callee), [shape]) = (&*call.func, &Vec::from_iter(&call.args)[..]) else {
        return None;
    };
    let mut callee = callee.clone();
    let mut segments = callee.path.segments.iter_mut().rev();
    let (name, owner) = (
        &mut segments.next()?.ident,
        segments.next()?.ident.to_string(),
    );
    let span = generated_at(name.span());
    let element = match name.to_string().as_str() {
        _ if owner.trim_end_matches(|it: char| it.is_ascii_digit()) != "Array" => return None,
        "zeros" => quote_spanned!(span=> Zero::zero()),
        "ones" => quote_spanned!(span=> One::one()),
        _ => return None,
    };
    *name = Ident::new("from_elem", name.span());
    Some(code!(span, #callee(#shape, ::acc::__private::typing::num_traits::#element)))
}

/// The producers of a `Zip`, and whether it is indexed.
fn producers(zip: &Expr) -> Option<(Vec<&Expr>, bool)> {
    match unwrapped(zip) {
        Expr::MethodCall(and) if and.method == "and" => {
            let (mut all, is_indexed) = producers(&and.receiver)?;
            all.push(and.args.first()?);
            Some((all, is_indexed))
        }
        Expr::Call(start) if zip::is_start(start) => Some((
            vec![start.args.first()?],
            links::function(start)? == "indexed",
        )),
        _ => None,
    }
}

/// A `Zip` of arrays and views, as a `zip` of their elements.
fn of_zip(call: &ExprMethodCall) -> Option<Expr> {
    let (name, span) = (links::name(call), generated_at(call.method.span()));
    let (producers, is_indexed) = producers(&call.receiver)?;
    let (own, all) = (
        usize::from(name == "fold"),
        names("producer", producers.len(), span),
    );
    let (mut function, mut rank) = (None, 1);
    if name != "into_iter" {
        if !["for_each", "all", "any", "fold"].contains(&&*name) || call.args.len() != own + 1 {
            return None;
        }
        let mut closure = closure(call.args.last()?)?.clone();
        let mut params = Vec::from_iter(std::mem::take(&mut closure.inputs));
        let items = params.split_off(own.min(params.len())).into_iter();
        let items = Vec::from_iter(items.map(|param| match param {
            Pat::Type(typed) => *typed.pat,
            other => other,
        }));
        if let (Some(Pat::Tuple(indices)), true) = (items.first(), is_indexed) {
            rank = indices.elems.len();
        }
        closure.inputs = params
            .into_iter()
            .chain([code!(span, (#(#items,)*))])
            .collect();
        function = Some(closure);
    }
    // Lanes and windows tell only their number.
    let is_array =
        |it: &Expr| !matches!(unwrapped(it), Expr::MethodCall(it) if links::is_source(it));
    let arrays = Vec::from_iter(
        all.iter()
            .zip(&producers)
            .filter(|it| is_array(it.1))
            .map(|it| it.0),
    );
    let mismatch = "Zip: Producer dimension mismatch";
    let mut checks = quote!();
    if let Some((first, rest)) = arrays.split_first() {
        checks = quote_spanned!(span=>
            let __acc_dim = #first.dim();
            #(assert!(__acc_dim == #rest.dim(), #mismatch);)*
        );
    }
    let ((first, rest), items) = (all.split_first()?, names("item", all.len(), span));
    checks.extend(quote_spanned!(span=> #(let #all = #all.into_iter();)*));
    if arrays.len() < all.len() {
        checks.extend(quote_spanned!(span=> #(assert!(#first.len() == #rest.len(), #mismatch);)*));
    }
    let pattern = nested(items.iter().map(|it| code!(span, #it)), span)?;
    let indices = (0..rank).map(|axis| {
        let (own, inner) = (
            syn::Index::from(axis),
            (axis + 1..rank).map(syn::Index::from),
        );
        quote_spanned!(span=> __acc_at #(/ __acc_dim.#inner)* % __acc_dim.#own)
    });
    let tuples = match (is_indexed, rank) {
        (false, _) => quote_spanned!(span=> map(|#pattern| (#(#items,)*))),
        (true, 1) => {
            quote_spanned!(span=> enumerate().map(|(__acc_at, #pattern)| (__acc_at, #(#items),*)))
        }
        (true, _) => {
            quote_spanned!(span=> enumerate().map(move |(__acc_at, #pattern)| ((#(#indices),*), #(#items),*)))
        }
    };
    // A `match` keeps the producers' temporaries to the end of the statement.
    let stream = quote_spanned!(span=> (match (#(#producers,)*) { (#(#all,)*) => { #checks #first #(.zip(#rest))* .#tuples } }));
    let (method, start) = (
        Ident::new(&name, call.method.span()),
        call.args.iter().take(own),
    );
    Some(code!(span, #stream.#method(#(#start,)* #function)))
}
