//! A `fold` or `reduce` of accumulators that own arrays, where no `reduction` will do.
//!
//! As in rayon, each run of items updates an accumulator of its own, in any way it likes. The host
//! makes these *parts* before the loop, and merges them in order after it.

use super::closures::closure;
use super::ends::tail;
use super::folds::{Accumulators, owns_array};
use super::stream::Stream;
use super::{Speller, Spelt, code, links, runtime};
use crate::construct::queries::is_pure;
use crate::names::{as_ident, unwrapped};
use crate::tokens::{any_word, mentions};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprMethodCall, Ident, Pat, Stmt};

/// The `fold` or `reduce` in which `end`'s accumulators start, and the calls after it, last first.
fn folding(end: &ExprMethodCall) -> Option<(&ExprMethodCall, Vec<&ExprMethodCall>)> {
    let calls = Vec::from_iter(links::spine(end));
    let at = 1 + calls[1..]
        .iter()
        .take_while(|it| it.method == "map")
        .count();
    let is_fold = |it: &&ExprMethodCall| it.method == "fold" && it.args.len() == 2;
    match (&*end.method.to_string(), end.args.len()) {
        ("reduce", 2) | ("reduce_with" | "collect", _) if calls.get(at).is_some_and(is_fold) => {
            Some((calls[at], calls[..at].into()))
        }
        ("reduce", 2) | ("reduce_with", 1) | ("par_fold", 3) => Some((end, vec![end])),
        _ => None,
    }
}

/// Whether to spell a chain in parts, in the order to try.
pub fn ways(end: &ExprMethodCall) -> &'static [bool] {
    let Some((fold, later)) = folding(end) else {
        return &[false];
    };
    let is_rows = match fold.method == "reduce_with" {
        true => {
            mentions(&fold.receiver, |it| it == "vec") && any_word(&fold.args, |it| it == "zip")
        }
        false => starts_empty(&fold.args[0]),
    };
    let start = match closure(&fold.args[0]) {
        _ if is_rows => return &[true, false],
        Some(identity) if identity.inputs.is_empty() => unwrapped(&identity.body),
        _ => return &[false],
    };
    let is_flat = |it: &Expr| match unwrapped(it) {
        Expr::Macro(it) => is_of_numbers(&it.mac),
        other => !owns_array(other),
    };
    let (is_flat, is_sized) = match start {
        Expr::Tuple(parts) => (parts.elems.iter().all(is_flat), false),
        Expr::Call(call) => (false, call.args.iter().any(is_size)),
        Expr::MethodCall(call) => (false, call.method == "clone"),
        other => (is_flat(other), false),
    };
    let is_merged_at_once = matches!(later[..], [only] if only.args.len() > 1);
    match owns_array(start) {
        true if is_flat && is_merged_at_once && updates(fold) => &[false, true],
        true => &[true, false],
        // What is made from a size probably owns an array.
        false if is_sized && fold.method != "reduce" => &[true, false],
        false => &[false],
    }
}

fn starts_empty(identity: &Expr) -> bool {
    match closure(identity).map_or(identity, |it| unwrapped(&it.body)) {
        Expr::Macro(it) => links::is_macro(&it.mac, "vec") && it.mac.tokens.is_empty(),
        Expr::Call(call) => starts_empty(&call.func),
        Expr::Path(it) => it
            .path
            .segments
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|it| it.ident == "Vec"),
        _ => false,
    }
}

fn is_size(argument: &Expr) -> bool {
    crate::directive::place_path(argument).is_some() && !is_constant(argument)
        || any_word(argument, |word| word == "len")
}

fn is_constant(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(it) if it.path.segments.last().is_some_and(|it| crate::names::is_capitalised(&it.ident)))
}

/// Whether a `vec!` repeats what looks like a number, which a `reduction` can add.
fn is_of_numbers(call: &syn::Macro) -> bool {
    crate::lower::repeated_element(call).is_some_and(|(it, _)| match it {
        Expr::Call(it) => links::function(&it).is_some_and(|name| name == "zero"),
        it => matches!(it, Expr::Lit(_)) || is_pure(&it) && as_ident(&it).is_some(),
    })
}

fn updates(fold: &ExprMethodCall) -> bool {
    fold.args
        .get(1)
        .and_then(Accumulators::of)
        .is_some_and(|it| {
            it.names
                .iter()
                .zip(&it.values)
                .any(|(name, value)| as_ident(value) == Some(name))
        })
}

/// Makes each use of some variables go through them, as references. It notes a use that cannot.
struct Borrowed<'a>(&'a [Ident], bool);

impl Borrowed<'_> {
    /// Visits the scope of `patterns`, which may hide some of the variables.
    fn within<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        visit: impl FnOnce(&mut Borrowed<'_>),
    ) {
        let hiding = Vec::from_iter(patterns.into_iter().flat_map(crate::scope::bound));
        let mut names = self.0.to_vec();
        names.retain(|name| hiding.iter().all(|it| it.ident != *name));
        let mut inner = Borrowed(&names, self.1);
        visit(&mut inner);
        self.1 = inner.1;
    }
}

impl VisitMut for Borrowed<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match as_ident(expr) {
            Some(name) if self.0.contains(name) => {
                *expr = syn::parse_quote_spanned!(name.span()=> (*#name))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_expr_assign_mut(&mut self, it: &mut syn::ExprAssign) {
        self.1 |= self.0.len() == 1 && as_ident(&it.left) == self.0.first();
        visit_mut::visit_expr_assign_mut(self, it);
    }

    fn visit_expr_for_loop_mut(&mut self, it: &mut syn::ExprForLoop) {
        self.visit_expr_mut(&mut it.expr);
        self.within([&*it.pat], |this| this.visit_block_mut(&mut it.body));
    }

    fn visit_expr_closure_mut(&mut self, it: &mut syn::ExprClosure) {
        self.within(&it.inputs, |this| this.visit_expr_mut(&mut it.body));
    }

    fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
        self.1 |= self.0.contains(&it.ident);
    }
}

fn without_borrow(expr: &Expr) -> &Expr {
    match unwrapped(expr) {
        Expr::Reference(it) => &it.expr,
        other => other,
    }
}

impl Speller<'_, '_> {
    /// The chain that ends in `end`, for which [`ways`] has offered this.
    pub(super) fn in_parts(&mut self, end: &ExprMethodCall) -> syn::Result<Spelt> {
        let (fold, later) = folding(end).ok_or_else(|| links::unsupported(end))?;
        let (mut stream, spread) = (self.stream(&fold.receiver)?, fold.method == "par_fold");
        // Each item is then a part.
        let rows = quote!(::std::vec::Vec::new());
        let Spelt { each, value } = match Vec::from_iter(&fold.args)[..] {
            [identity, function, ..] if starts_empty(identity) => {
                if fold.method != "reduce" {
                    self.fold_each(&mut stream, identity, function, spread);
                }
                self.collect(&stream, rows)
            }
            [identity, function, ..]
                if let Some(spelt) = self.fold_parts(&stream, identity, function, spread) =>
            {
                spelt
            }
            [identity, _]
                if fold.method == "reduce"
                    && closure(identity).is_some_and(|it| matches!(*it.body, Expr::Macro(_))) =>
            {
                self.collect(&stream, rows)
            }
            [_] => self.collect(&stream, rows),
            _ => return Err(links::unsupported(fold)),
        };
        let mut value: Expr = code!(self, #value.into_iter());
        for call in later.into_iter().rev() {
            let (method, turbofish, args) = (&call.method, &call.turbofish, &call.args);
            value = match &*links::name(call) {
                "reduce" | "fold" => {
                    let (start, merge) = (self.call(&args[0], Vec::new()), args.last());
                    let outcome = &self.outcome;
                    code!(self, #value.fold(#outcome.of(#start), #merge))
                }
                "reduce_with" => code!(self, #value.reduce(#args)),
                _ => code!(self, #value.#method #turbofish(#args)),
            };
        }
        Ok(Spelt { each, value })
    }

    /// The loop whose value is the `Vec` of parts, if `function` updates its accumulator in place.
    fn fold_parts(
        &mut self,
        stream: &Stream,
        identity: &Expr,
        function: &Expr,
        spread: bool,
    ) -> Option<Spelt> {
        let Accumulators {
            names,
            values,
            ty,
            mut function,
        } = Accumulators::of(function)?;
        let start = self.call(identity, Vec::new());
        let starts = match unwrapped(&start) {
            Expr::Tuple(parts) if names.len() > 1 => Vec::from_iter(&parts.elems),
            whole => vec![whole; names.len()],
        };
        let mut updates: Vec<Stmt> = Vec::new();
        for (at, ((name, value), start)) in names.iter().zip(&values).zip(starts).enumerate() {
            let is_ndarray = mentions(start, |it| it.to_string().starts_with("Array"));
            let is_read_later = values[at + 1..]
                .iter()
                .any(|it| mentions(it, |word| word == name));
            match unwrapped(value) {
                value if as_ident(value) == Some(name) => {}
                _ if is_read_later => return None,
                Expr::Binary(sum)
                    if is_ndarray
                        && matches!(sum.op, BinOp::Add(_))
                        && as_ident(without_borrow(&sum.left)) == Some(name) =>
                {
                    let term = without_borrow(&sum.right);
                    updates.push(code!(self, #name += &(#term);));
                }
                _ if names.len() > 1 && !owns_array(start) => {
                    updates.push(code!(self, #name = #value;))
                }
                _ => return None,
            }
        }
        *tail(&mut function.body)? = code!(self, { #(#updates)* });
        let mut borrowed = Borrowed(&names, false);
        borrowed.visit_expr_mut(&mut function.body);
        if borrowed.1 {
            return None;
        }
        function.inputs.insert(0, code!(self, (#(#names),*)));

        let [count, parts, share, at, part] =
            ["count", "parts", "share", "at", "part"].map(|role| self.fresh(role));
        let (mut stream, chain) = (stream.clone(), runtime());
        let whole = stream.outer.first().map_or(&stream.header, |it| &it.1);
        self.unhooked(quote!(let #count = #whole.count();));
        let ty = ty.unwrap_or_else(|| code!(self, _));
        self.on_host(code!(self, let mut #parts = #chain::parts::<#ty>(#count, #identity);));
        self.on_host(code!(self, let #share = #count.div_ceil(#parts.len());));
        let args = [vec![code!(self, &mut *#part)], stream.arguments(spread)].concat();
        let body = self.apply(&mut stream, &function.into(), args);
        let whole = stream
            .outer
            .first_mut()
            .map_or(&mut stream.header, |it| &mut it.1);
        *whole = code!(self, #whole.skip(#at * #share).take(#share));
        let run = self.spelt(&stream, body, &parts).each;
        self.depth = 1;
        let pattern: Pat = code!(self, (#at, #part));
        Some(Spelt {
            each: code!(self, for #pattern in #parts.iter_mut().enumerate() { #run }),
            value: code!(self, #parts),
        })
    }
}
