//! Tells a chain from other code, and says what to write for a link that no loop can spell.
//!
//! A *stream* is a source with any adaptors. A *chain* is a stream and one more call, its end.

use super::{whole, zip};
use crate::construct::queries::FEW_ITERATIONS;
use crate::errors::error;
use crate::known::Known;
use crate::names::{as_ident, unwrapped};
use crate::scope::{Declared, Scope};
use acc_kernels::ir::library::{self, Owner, Role};
use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall};

/// The adaptors that say only how rayon shares out the items.
pub const SCHEDULING: [&str; 4] = [
    "with_min_len",
    "with_max_len",
    "by_uniform_blocks",
    "by_exponential_blocks",
];

/// The name of the method, or of its sequential twin if it is rayon's.
pub fn name(call: &ExprMethodCall) -> String {
    let name = call.method.to_string();
    match name.as_str() {
        "into_par_iter" | "par_bridge" => "into_iter",
        _ => name.strip_prefix("par_").unwrap_or(&name),
    }
    .to_owned()
}

pub fn is_source(call: &ExprMethodCall) -> bool {
    library::role(&name(call)) == Some(Role::Source)
}

/// The calls of `a.b().c()`, last first.
pub fn spine(last: &ExprMethodCall) -> impl Iterator<Item = &ExprMethodCall> {
    std::iter::successors(Some(last), |call| match unwrapped(&call.receiver) {
        Expr::MethodCall(earlier) => Some(earlier),
        _ => None,
    })
}

pub fn is_rayon_s(call: &ExprMethodCall) -> bool {
    call.method != name(call)
}

/// Whether `call` is a link of one of rayon's chains.
pub fn is_of_rayon(call: &ExprMethodCall) -> bool {
    spine(call).any(is_rayon_s)
}

pub fn is_link(call: &ExprMethodCall) -> bool {
    is_source(call) || is_adaptor(call)
}

/// Whether nothing says that `collect` makes anything but a `Vec`.
pub fn is_into_vec(collect: &ExprMethodCall) -> bool {
    let first = collect.turbofish.iter().flat_map(|it| &it.args).next();
    first.is_none_or(|it| {
        matches!(it, syn::GenericArgument::Type(syn::Type::Path(ty))
        if ty.path.segments.last().is_some_and(|it| it.ident == "Vec"))
    })
}

fn is_adaptor(call: &ExprMethodCall) -> bool {
    match call.method.to_string().as_str() {
        "map" | "filter" | "filter_map" | "zip_eq" | "and" | "and_broadcast" => true,
        "flat_map" | "flatten" | "cartesian_product" => true,
        "fold" | "fold_with" | "map_init" | "flat_map_iter" | "flatten_iter" => is_of_rayon(call),
        name if SCHEDULING.contains(&name) => is_of_rayon(call),
        name => library::role(name) == Some(Role::Adaptor),
    }
}

/// The last word of the path that `call` calls.
pub fn function(call: &syn::ExprCall) -> Option<String> {
    match &*call.func {
        Expr::Path(callee) => Some(callee.path.segments.last()?.ident.to_string()),
        _ => None,
    }
}

/// The macros that spell a chain, each with its crate.
pub const MACROS: [(&str, &str); 4] = [
    ("izip", "itertools"),
    ("iproduct", "itertools"),
    ("azip", "ndarray"),
    ("par_azip", "ndarray"),
];

/// Whether `call` is that one of [`MACROS`]. `rivals` confirms it where the name stands alone.
pub fn is_macro(call: &syn::Macro, name: &str) -> bool {
    let path = &call.path.segments;
    let is_its_crate = |it: &(&str, &str)| it.0 == name && path[0].ident == it.1;
    path.last().is_some_and(|it| it.ident == name)
        && (path.len() == 1 || MACROS.iter().any(is_its_crate))
}

pub fn is_stream(expr: &Expr, scope: &Scope) -> bool {
    match unwrapped(expr) {
        Expr::Range(_) => true,
        Expr::Path(_) => scope.known(unwrapped(expr)) == Known::Range,
        Expr::Macro(call) => is_macro(&call.mac, "izip") || is_macro(&call.mac, "iproduct"),
        Expr::Call(call) => {
            zip::is_start(call)
                || call.args.len() == 2 && function(call).is_some_and(|it| it == "zip")
        }
        Expr::MethodCall(call) if call.method == "clone" => {
            scope.known(&call.receiver) == Known::Range
        }
        Expr::MethodCall(call) => {
            is_source(call) || is_adaptor(call) && is_stream(&call.receiver, scope)
        }
        _ => false,
    }
}

/// The stream whose items `expr` only lists, as `a.chunks_mut(n).collect()` does for rayon.
pub fn listed<'a>(expr: &'a Expr, scope: &Scope) -> Option<&'a Expr> {
    let Expr::MethodCall(call) = unwrapped(expr) else {
        return None;
    };
    let is_plain = spine(call)
        .skip(1)
        .all(|it| is_source(it) || library::role(&name(it)) == Some(Role::Adaptor));
    let is_vec = call
        .turbofish
        .as_ref()
        .is_none_or(|it| crate::tokens::mentions(it, |word| word == "Vec"));
    let runs_code = crate::tokens::any_word(&call.receiver, |word| {
        word == "map" || word == "filter" || word == "filter_map"
    });
    let lists = call.method == "collect"
        && is_plain
        && is_vec
        && !runs_code
        && is_stream(&call.receiver, scope);
    lists.then_some(&*call.receiver)
}

/// The chain or the whole-array statement that `expr` is or stands for.
pub fn chain(expr: &Expr, scope: &Scope) -> Option<ExprMethodCall> {
    match expr {
        Expr::Macro(call) => zip::of_azip(&call.mac),
        Expr::MethodCall(call) => {
            let asks = ["len", "is_empty", "contains", "clone"].contains(&&*name(call));
            let ends = is_stream(&call.receiver, scope) && !is_stream(expr, scope) && !asks;
            (ends || whole::is_statement(call, scope)).then(|| call.clone())
        }
        _ => None,
    }
}

/// Makes a chain of the stream in `v.extend(stream)` or `Array::from_iter(stream)`.
pub fn collect_argument(expr: &mut Expr, scope: &Scope) {
    let argument = match expr {
        Expr::MethodCall(call) if name(call) == "extend" => call.args.first_mut(),
        Expr::Call(call) if function(call).is_some_and(|it| it == "from_iter") => {
            call.args.first_mut()
        }
        _ => None,
    };
    if let Some(stream @ Expr::MethodCall(_)) = argument
        && is_stream(stream, scope)
        && crate::tokens::any_word(stream, |word| word.to_string().contains("map"))
    {
        let span = crate::tokens::generated_at(crate::lower::Extent::of(stream).last);
        *stream = syn::parse_quote_spanned!(span=> #stream.collect::<::std::vec::Vec<_>>());
    }
}

pub fn arguments(chain: &ExprMethodCall) -> Vec<Expr> {
    spine(chain).flat_map(|call| call.args.clone()).collect()
}

/// Whether the chain is over a few numbers, such as the three axes.
pub fn is_short(chain: &ExprMethodCall) -> bool {
    let first = spine(chain).last().map(|call| unwrapped(&call.receiver));
    match first {
        Some(Expr::Array(_)) => true,
        Some(Expr::Range(syn::ExprRange { end: Some(end), .. })) => matches!(&**end,
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(end), .. })
                if end.base10_parse().is_ok_and(|end: u64| end <= FEW_ITERATIONS)),
        _ => false,
    }
}

/// Whether the chain is visibly over a map or the like.
pub fn is_of_collection(chain: &ExprMethodCall, scope: &Scope) -> bool {
    let first = spine(chain)
        .last()
        .and_then(|call| as_ident(&call.receiver));
    (first.and_then(|name| scope.get(name))).is_some_and(|it| it.declared == Declared::Collection)
}

/// Whether `wanted` holds for some expression in `code`.
fn any(code: impl FnOnce(&mut dyn for<'s> Visit<'s>), wanted: impl Fn(&Expr) -> bool) -> bool {
    struct Finder<F>(F, bool);
    impl<F: Fn(&Expr) -> bool> Visit<'_> for Finder<F> {
        fn visit_expr(&mut self, expr: &Expr) {
            self.1 = self.1 || self.0(expr);
            visit::visit_expr(self, expr);
        }

        fn visit_stmt_macro(&mut self, it: &syn::StmtMacro) {
            self.1 |= zip::is_azip(&it.mac);
        }

        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut finder = Finder(wanted, false);
    code(&mut finder);
    finder.1
}

pub fn holds_a_chain(statement: &syn::Stmt) -> bool {
    let scope = Scope::default();
    any(
        |it| it.visit_stmt(statement),
        |it| chain(it, &scope).is_some(),
    )
}

/// Whether `block` has a chain that only the host can start.
pub fn leaves_kernel_rust(block: &syn::Block) -> bool {
    let is_host_s = |expr: &Expr| match expr {
        Expr::MethodCall(call) => is_rayon_s(call) || call.method == "collect",
        Expr::Call(call) => zip::is_start(call),
        _ => false,
    };
    any(|it| it.visit_block(block), is_host_s)
}

const SOURCES: &str = "start from an integer range, from `iter`, `iter_mut`, `chunks` or `windows` \
    of an array or their rayon twins, or from ndarray's `Zip`; `collect` other items into a `Vec` first";

/// The error for an iterator in `expr` that lacks a source or an end.
pub fn incomplete(expr: &Expr) -> Option<syn::Error> {
    struct Finder(Option<syn::Error>);
    impl Visit<'_> for Finder {
        fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
            let name = name(call);
            let is_link = library::has(Owner::Iterator, &name) || name == "collect";
            if self.0.is_none() && spine(call).any(is_source) {
                let help = "end it in `for_each`, `collect`, `sum` or the like, in this statement";
                self.0 = Some(error(&call.method, "this parallel chain has no end", help));
            }
            self.visit_expr(&call.receiver);
            if self.0.is_none() && is_link && name != "len" {
                self.0 = Some(no_source(&call.receiver));
            }
        }

        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
    }
    if let Expr::MethodCall(call) = expr
        && whole::is_statement(call, &Scope::default())
    {
        let problem = format!(
            "acc cannot make a loop of `{}` on your own type",
            call.method
        );
        let help =
            "call it on the array inside, as in `field.cells` or, with a `Deref`, `(*field)`";
        return Some(error(&call.method, problem, help));
    }
    let mut finder = Finder(None);
    finder.visit_expr(expr);
    finder.0
}

pub fn no_source(start: &Expr) -> syn::Error {
    let problem =
        |name: &dyn std::fmt::Display| format!("a parallel chain cannot start from `{name}`");
    match unwrapped(start) {
        Expr::MethodCall(call) => error(&call.method, problem(&call.method), SOURCES),
        Expr::Call(call) => error(
            &call.func,
            problem(&function(call).unwrap_or_default()),
            SOURCES,
        ),
        other => error(
            other,
            problem(&crate::directive::place_text(other)),
            SOURCES,
        ),
    }
}

/// The error for an adaptor or an end that no parallel loop spells.
pub fn unsupported(call: &ExprMethodCall) -> syn::Error {
    let name = call.method.to_string();
    let help = match name.as_str() {
        "fold" | "rfold" | "reduce" | "try_fold" | "try_reduce" => {
            "write `map` and then `sum`, `max_by` or rayon's `reduce`, or a `for` loop with a `reduction`"
        }
        "scan" => "write a `for` loop with the clause `scan(+: total)`",
        "take_while" | "skip_while" | "map_while" => {
            "write `filter` if every item may be tested, or find the bound first and `take` or `skip`"
        }
        "find" | "find_map" | "position" | "next" | "nth" => {
            "write `enumerate`, `filter` and `min_by_key` on the index, or `any`"
        }
        "last" | "rfind" | "rposition" => {
            "write `enumerate`, `filter` and `max_by_key` on the index"
        }
        "chain" | "interleave" | "cycle" => {
            "give each part a chain of its own, or `map` over a range"
        }
        "for_each_with" | "map_with" => {
            "write `for_each` or `map`, and make the state inside the closure; `acc::Rng::new(seed, i)` gives random numbers"
        }
        "try_for_each" | "while_some" => "write `all` or `any`, and act on the result afterwards",
        "partition" | "partition_map" => "write `filter` and `collect` for each part",
        "inspect" | "update" => "do it in the closure of a `map`",
        _ => {
            "use `map`, `filter`, `filter_map` and the adaptors of a loop's header, and end in `for_each`, \
             `collect`, `sum`, `product`, `count`, `any`, `all`, `min`, `max` or rayon's `reduce`"
        }
    };
    error(
        &call.method,
        format!("a parallel chain cannot use `{name}`"),
        help,
    )
}
