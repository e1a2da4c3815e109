//! Nests under `collapse` that are not tight or not rectangular.
//!
//! A launch covers a box of iterations, so such a nest is rewritten in one of three ways:
//!
//! - `let`s that only compute sink into the inner loop, which leaves the nest tight;
//! - the nest is split, and the inner loops share the lanes of the outer ones' gang;
//! - where the order of the iterations counts, as with `push`, the inner loop is padded to its
//!   greatest length, so that it stays one iteration for each pass of the body.

use super::Walker;
use super::queries::{self, is_pure};
use crate::directive::{Directive, Kind};
use crate::errors::Errors;
use crate::names::unwrapped;
use crate::scope::{Scope, bound};
use crate::tokens::{any_word, generated_at, mentions};
use acc_kernels::ir::library::{self, Role};
use acc_kernels::ir::{Levels, Mode, Origin};
use quote::{format_ident, quote};
use syn::{Expr, ExprForLoop, Ident, Stmt};

/// Makes the nest that `directive` covers tight and rectangular. `host` is the scope of a
/// launch's own nest, and the host must run the statements that this returns before it.
pub fn square(
    outer: &mut ExprForLoop,
    directive: &mut Directive,
    host: Option<&Scope>,
) -> Vec<Stmt> {
    let Some(collapse) = directive.collapse.clone().filter(|it| it.is_written) else {
        return Vec::new();
    };
    let is_ordered =
        directive.reductions.iter().any(|it| it.scans) || any_word(&outer.body, |it| it == "push");
    let (mut each, mut around) = (outer, Around::default());
    for depth in 1..collapse.depth {
        around.enter(each);
        let statements = &mut each.body.stmts;
        let Some(position) =
            inner_loop(statements).filter(|_| collapse.force || statements.len() == 1)
        else {
            break;
        };
        let (between, [Stmt::Expr(Expr::ForLoop(inner), _), after @ ..]) =
            statements.split_at_mut(position)
        else {
            break;
        };
        if inner.attrs.iter().any(|it| Kind::of(it).is_some()) {
            break;
        }
        let sinks = after.is_empty() && around.may_sink(between, inner, host);
        let declared = |name: &Ident| around.has(name) || lets(between).any(|it| it == name);
        let varies = mentions(&inner.expr, declared)
            || calls_for_an_array(&inner.expr)
            || host.is_none() && !is_pure(&inner.expr);
        let pads = is_ordered && host.is_some() && depth + 1 == collapse.depth;
        if !sinks || varies && !(pads && around.is_repeatable && is_pure(&inner.expr)) {
            split(inner, directive, depth, is_ordered);
            break;
        }
        let before = varies.then(|| pad(inner, between, &around));
        inner.body.stmts.splice(..0, between.to_vec());
        statements.drain(..position);
        if let Some(before) = before {
            return before;
        }
        let Some(Stmt::Expr(Expr::ForLoop(inner), _)) = statements.first_mut() else {
            break;
        };
        each = inner;
    }
    Vec::new()
}

/// Where the last loop stands among `statements`.
fn inner_loop(statements: &[Stmt]) -> Option<usize> {
    statements
        .iter()
        .rposition(|it| matches!(it, Stmt::Expr(Expr::ForLoop(_), _)))
}

/// The innermost of the `depth` loops that a directive on `outer` covers, before or after [`square`].
pub(super) fn innermost(outer: &mut ExprForLoop, depth: u32) -> Option<&mut ExprForLoop> {
    (1..depth).try_fold(outer, |each, _| {
        let position = inner_loop(&each.body.stmts)?;
        match &mut each.body.stmts[position] {
            Stmt::Expr(Expr::ForLoop(inner), _) => Some(inner),
            _ => None,
        }
    })
}

impl Walker<'_> {
    /// Only rustc knows the `N` of `collapse(N)`, so it chooses among a launch for each depth.
    pub(super) fn at_each_depth(&mut self, expr: &mut Expr, directive: &Directive) {
        let mut literal = directive.clone();
        let (Some(collapse), Expr::ForLoop(each)) = (&mut literal.collapse, &*expr) else {
            self.misplaced(directive);
            return queries::strip_directives(expr);
        };
        let (constant, least, span) = (
            collapse.constant.take(),
            collapse.depth,
            generated_at(collapse.span),
        );
        let has_depth = |depth: &u32| innermost(&mut each.clone(), *depth).is_some();
        let (mut launches, mut errors) = (Vec::new(), None::<Errors>);
        let deeper = (least + 1..=MOST_DEPTH).take_while(has_depth);
        for depth in std::iter::once(least).chain(deeper) {
            literal.collapse.iter_mut().for_each(|it| it.depth = depth);
            match self.attempt(expr, |this, copy| {
                this.directed(copy, Some(literal.clone()))
            }) {
                Ok(launch) => launches.push((depth, launch)),
                Err(found) => _ = errors.get_or_insert(found),
            }
        }
        if launches.is_empty() {
            self.errors.append(errors.unwrap_or_default());
            return queries::strip_directives(expr);
        }
        let depth = quote!(if (#constant) as u32 > #least { (#constant) as u32 } else { #least });
        let depths = launches.iter().map(|it| it.0);
        let check = crate::tokens::opaque(quote::quote_spanned!(span=> const {
            ::core::assert!(::core::matches!(#depth, #(#depths)|*),
                "`collapse` cannot cover that many loops here: write the number itself to see why");
        };));
        let mut choice: syn::ExprMatch =
            syn::parse_quote_spanned!(span=> match (#depth) { _ => {} });
        for (depth, launch) in launches {
            let mut arm: syn::Arm = syn::parse_quote_spanned!(span=> #depth => (),);
            *arm.body = launch;
            choice.arms.insert(0, arm);
        }
        *expr = super::region::block_of(vec![check, Stmt::Expr(choice.into(), None)], span).into();
    }
}

/// The most loops that a named constant may collapse.
const MOST_DEPTH: u32 = 6;

/// The loops around the one in question.
struct Around {
    levels: Vec<(syn::Pat, Expr)>,
    /// The host may run their headers once more.
    is_repeatable: bool,
}

impl Default for Around {
    fn default() -> Self {
        Self {
            levels: Vec::new(),
            is_repeatable: true,
        }
    }
}

impl Around {
    fn enter(&mut self, each: &ExprForLoop) {
        self.is_repeatable &= is_pure(&each.expr);
        self.levels
            .push(((*each.pat).clone(), (*each.expr).clone()));
    }

    fn has(&self, name: &Ident) -> bool {
        (self.levels.iter()).any(|(pat, _)| bound(pat).iter().any(|it| it.ident == *name))
    }

    /// Whether `statements` give the same values in each iteration of `inner` as they do before it.
    fn may_sink(&self, statements: &[Stmt], inner: &ExprForLoop, host: Option<&Scope>) -> bool {
        let may_change = |name: &Ident| {
            let is_item = |(pat, header): &(syn::Pat, Expr)| {
                let is_shared = is_pure(header) && !mentions(header, |it| is_mutable(it, host));
                let is_steady = is_shared || matches!(unwrapped(header), Expr::Range(_));
                (bound(pat).iter())
                    .any(|it| it.ident == *name && (it.mutability.is_some() || !is_steady))
            };
            self.levels.iter().any(is_item)
                || is_mutable(name, host)
                || bound(&inner.pat).iter().any(|it| it.ident == *name)
        };
        statements.iter().all(|statement| match statement {
            Stmt::Local(syn::Local {
                init: Some(init), ..
            }) => {
                init.diverge.is_none()
                    && is_pure(&init.expr)
                    && !mentions(statement, |it| it == "mut" || may_change(it))
            }
            _ => false,
        })
    }
}

/// Inside a kernel, any variable may be.
fn is_mutable(name: &Ident, host: Option<&Scope>) -> bool {
    host.is_none_or(|scope| {
        (scope.get(name)).is_some_and(|it| it.mutable || it.origin == Origin::OuterMutableReference)
    })
}

/// The variables that `statements` declare.
fn lets(statements: &[Stmt]) -> impl Iterator<Item = &Ident> {
    let patterns = statements.iter().filter_map(|statement| match statement {
        Stmt::Local(local) => Some(&local.pat),
        _ => None,
    });
    patterns.flat_map(bound).map(|it| &it.ident)
}

/// Whether `header` gets its array from a call, which must be made in each outer iteration.
fn calls_for_an_array(header: &Expr) -> bool {
    match unwrapped(header) {
        Expr::Call(_) => true,
        Expr::Reference(it) => calls_for_an_array(&it.expr),
        Expr::Index(it) => calls_for_an_array(&it.expr),
        Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.first()) {
            ("read" | "write" | "clone", None) => false,
            ("zip", Some(other)) => calls_for_an_array(other) || calls_for_an_array(&call.receiver),
            (name, _) => {
                !matches!(
                    library::role(name),
                    Some(Role::Source | Role::Adaptor | Role::View)
                ) || calls_for_an_array(&call.receiver)
            }
        },
        _ => false,
    }
}

/// Leaves `directive` the `depth` outer loops, and gives `inner` a directive for the rest.
fn split(inner: &mut ExprForLoop, directive: &mut Directive, depth: u32, is_ordered: bool) {
    let Some(collapse) = &mut directive.collapse else {
        return;
    };
    let rest = syn::Index::from((std::mem::replace(&mut collapse.depth, depth) - depth) as usize);
    let Levels {
        gang,
        worker,
        vector,
    } = directive.levels;
    let has_no_lanes_left = vector && !gang && !worker;
    let mode = match directive.mode {
        _ if is_ordered || has_no_lanes_left => quote!(seq),
        Some(Mode::Seq) => quote!(seq),
        Some(Mode::Auto) => quote!(vector, auto),
        Some(Mode::Trusted) => quote!(vector, unsafe(independent)),
        Some(Mode::Parallel) | None => quote!(vector),
    };
    directive.levels.vector = has_no_lanes_left;
    directive.tile.clear();
    let privates = std::mem::take(&mut directive.privates)
        .into_iter()
        .map(|item| {
            let (place, first) = (item.place, if item.first { "first" } else { "" });
            let clause = format_ident!("{first}private");
            quote!(#clause(#place))
        });
    let force = collapse.force.then(|| quote!(force:));
    inner.attrs.push(syn::parse_quote_spanned!(collapse.span=>
        #[acc::for_loop(#mode, collapse(#force #rest), #(#privates),*)]));
}

/// Gives `inner` the greatest length that it has anywhere, which the host finds.
fn pad(inner: &mut ExprForLoop, between: &[Stmt], around: &Around) -> Vec<Stmt> {
    let span = generated_at(inner.for_token.span);
    let [longest, lane] = ["longest", "lane"].map(|it| format_ident!("__acc_{it}", span = span));
    let (pat, header) = (&inner.pat, &inner.expr);
    let measure = quote!(#(#between)* #longest = #longest.max((#header).into_iter().count()););
    let measure = (around.levels.iter()).rfold(
        measure,
        |inner, (pat, header)| quote!(for #pat in #header { #inner }),
    );
    let item = syn::parse_quote_spanned!(span=>
        let ::core::option::Option::Some(#pat) = (#header).into_iter().nth(#lane) else { continue; };);
    inner.body.stmts.insert(0, item);
    (*inner.pat, *inner.expr) = (
        syn::parse_quote!(#lane),
        syn::parse_quote_spanned!(span=> 0..#longest),
    );
    let allow = crate::tokens::allow_all();
    vec![syn::parse_quote_spanned!(span=> #allow let #longest = {
        let mut #longest = 0usize;
        #measure
        #longest
    };)]
}
