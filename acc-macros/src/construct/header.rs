//! Moves to the host whatever a parallel nest's headers must evaluate exactly once.

use super::{Walker, survey};
use crate::directive::place_path;
use crate::known::Known;
use crate::lower::Extent;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::scope::bound;
use crate::tokens;
use crate::tokens::mentions;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Stmt};

/// The methods whose receiver is an iterator.
const ADAPTERS: [&str; 8] = [
    "rev",
    "step_by",
    "skip",
    "take",
    "zip",
    "enumerate",
    "copied",
    "cloned",
];

/// The methods that make an iterator of a container.
const SOURCES: &str =
    "iter into_iter chunks chunks_exact windows indexed_iter outer_iter rows columns";

fn is_source_method(name: &str) -> bool {
    let shared_name = name.trim_end_matches("_mut");
    SOURCES.split(' ').any(|source| source == shared_name)
}

/// Whether `expr` is such as `a.rows()`.
fn is_source(expr: &Expr) -> bool {
    matches!(expr, Expr::MethodCall(call) if is_source_method(&call.method.to_string()))
}

/// Whether `expr` is such as `lists[k]` or `levels[k].u`.
fn is_element(expr: &Expr) -> bool {
    match expr {
        Expr::Index(it) => !matches!(*it.index, Expr::Range(_)),
        Expr::Field(it) => is_element(&it.base),
        _ => false,
    }
}

/// Up to two iterations of a hoisted `header`, or else just two.
fn sample(header: &Expr) -> Expr {
    match unwrapped(header) {
        Expr::MethodCall(call) if call.method == "rev" || call.method == "step_by" => {
            sample(&call.receiver)
        }
        // Literals alone would not get the type that they have in the loop.
        range @ Expr::Range(_) if mentions(range, |_| true) => {
            syn::parse_quote!(::core::iter::Iterator::take(#range, 2))
        }
        _ => syn::parse_quote!(0..2),
    }
}

struct Hoister<'w, 'a> {
    walker: &'w mut Walker<'a>,
    /// The variables of the loops around this one, which the host does not have.
    indices: Vec<Ident>,
    /// What the nest assigns. Empty for the outermost header, which is evaluated once anyway.
    assigned: Vec<Expr>,
    /// For each loop around this one, a header of up to two iterations that is empty if its own is.
    samples: Vec<Expr>,
    lets: Vec<Stmt>,
}

impl Walker<'_> {
    /// Gives the host's `let`s, whose variables are in scope from then on.
    pub(super) fn hoist_headers(&mut self, outer: &mut syn::ExprForLoop, depth: u32) -> Vec<Stmt> {
        let mut hoister = Hoister {
            walker: self,
            indices: Vec::new(),
            assigned: Vec::new(),
            samples: Vec::new(),
            lets: Vec::new(),
        };
        for level in 0..survey::nest(outer, depth).len() {
            if let Some(each) = survey::nested_mut(outer, level) {
                hoister.iterator(&mut each.expr);
                hoister.samples.push(sample(&each.expr));
                if level == 0 && depth > 1 {
                    hoister.assigned = survey::assigned(&each.body);
                }
                hoister
                    .indices
                    .extend(bound(&each.pat).iter().map(|it| it.ident.clone()));
            }
        }
        hoister.lets
    }
}

impl Hoister<'_, '_> {
    fn iterator(&mut self, expr: &mut Expr) {
        if let Some(range) = self.range_variable(expr) {
            *expr = syn::parse_quote_spanned!(range.span()=> (#range.start..#range.end));
        }
        match expr {
            Expr::Paren(inner) => self.iterator(&mut inner.expr),
            Expr::Group(inner) => self.iterator(&mut inner.expr),
            Expr::Range(range) => self.bounds(range),
            Expr::Reference(it) if is_element(&it.expr) => {
                self.hoist(expr, quote::quote!(), quote::quote!())
            }
            Expr::Reference(it) => self.container(&mut it.expr, it.mutability.is_some()),
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let converts = name == "into_iter" && is_source(&call.receiver);
                if ADAPTERS.contains(&&*name) || converts {
                    self.iterator(&mut call.receiver);
                } else if is_source_method(&name) {
                    self.container(&mut call.receiver, name.ends_with("_mut"));
                } else {
                    return self.view(expr, &name);
                }
                for arg in &mut call.args {
                    if name == "zip" {
                        self.iterator(arg)
                    } else {
                        self.number(arg)
                    }
                }
            }
            _ => {}
        }
    }

    /// A header that ends in a view of its data, such as `a.row(j)`, goes over that view.
    fn view(&mut self, expr: &mut Expr, method: &str) {
        const VIEWS: &str =
            "slice row column view t index_axis diag as_slice as_mut_slice as_flattened as_bytes";
        let shared_name = method.trim_end_matches("_mut");
        if VIEWS.split(' ').any(|view| view == shared_name) {
            let over = if method.contains("_mut") {
                "iter_mut"
            } else {
                "iter"
            };
            let over = Ident::new(over, Extent::of(expr).last);
            *expr = syn::parse_quote_spanned!(over.span()=> #expr.#over());
            self.iterator(expr);
        }
    }

    /// The variable in `for i in range` or `for i in range.clone()`.
    fn range_variable(&self, expr: &Expr) -> Option<Ident> {
        let variable = match expr {
            Expr::MethodCall(call) if call.method == "clone" => &call.receiver,
            _ => expr,
        };
        let is_range = self.walker.scope.known(variable) == Known::Range;
        as_ident(variable).filter(|_| is_range).cloned()
    }

    fn bounds(&mut self, range: &mut syn::ExprRange) {
        for bound in [&mut range.start, &mut range.end].into_iter().flatten() {
            self.number(bound);
        }
    }

    fn container(&mut self, expr: &mut Expr, mutable: bool) {
        let mutability = mutable.then(<syn::Token![mut]>::default);
        match expr {
            Expr::Paren(inner) => self.container(&mut inner.expr, mutable),
            Expr::Range(range) => self.bounds(range),
            Expr::Index(part) if matches!(*part.index, Expr::Range(_)) => {
                self.container(&mut part.expr, mutable);
                self.iterator(&mut part.index);
            }
            Expr::MethodCall(call) if call.method == "read" || call.method == "write" => {}
            Expr::Array(_) => {}
            _ if place_path(expr).is_some() => {}
            Expr::MethodCall(_) | Expr::Call(_) => {
                self.hoist(expr, quote::quote!(#mutability), quote::quote!())
            }
            _ => self.hoist(expr, quote::quote!(), quote::quote!(&#mutability)),
        }
    }

    fn number(&mut self, expr: &mut Expr) {
        match expr {
            // Arithmetic may panic, so it waits until the loops around it have an iteration.
            Expr::Binary(operation) => {
                self.number(&mut operation.left);
                self.number(&mut operation.right);
            }
            Expr::Paren(inner) => self.number(&mut inner.expr),
            // The analysis reports a bound that the nest changes.
            _ if self.is_repeatable(expr) || survey::reads(expr, &self.assigned) => {}
            _ if self.samples.is_empty() || place_path(expr).is_some() => {
                self.hoist(expr, quote::quote!(), quote::quote!())
            }
            _ => self.inner_bound(expr),
        }
    }

    /// Hoists a number that may panic or have effects, as in `0..rows[0].len()`.
    fn inner_bound(&mut self, expr: &mut Expr) {
        let (count, at) = (self.lets.len(), Extent::of(expr).first);
        let text = quote::quote!(#expr).to_string().replace(' ', "");
        self.hoist(expr, quote::quote!(), quote::quote!());
        let Some(Stmt::Local(syn::Local {
            init: Some(init), ..
        })) = self.lets.get_mut(count)
        else {
            return;
        };
        let (value, site) = (&init.expr, tokens::site(at));
        let bound = self.walker.temporary("bound", at);
        let see =
            quote::quote!(::acc::__private::InnerBound::see(&mut #bound, #value, #text, #site););
        let samples = self.samples.iter();
        let nest = samples.rfold(
            see,
            |inner, sample| quote::quote!(for _ in #sample { #inner }),
        );
        *init.expr = syn::parse_quote!({
            let mut #bound = ::acc::__private::InnerBound::UNSEEN;
            #nest
            ::acc::__private::InnerBound::value(#bound)
        });
    }

    /// Whether `expr` has the same value wherever and whenever the launch evaluates it. Left in
    /// the header, it tells the analysis how the bounds relate to the indices.
    fn is_repeatable(&self, expr: &Expr) -> bool {
        let scope = &self.walker.scope;
        match unwrapped(expr) {
            Expr::Lit(_) => true,
            Expr::Path(path) => match as_ident(expr).and_then(|name| scope.get(name)) {
                Some(binding) => {
                    !binding.mutable && binding.origin == acc_kernels::ir::Origin::Outer
                }
                None => path
                    .path
                    .segments
                    .last()
                    .is_some_and(|it| is_capitalised(&it.ident)),
            },
            Expr::Binary(it) => self.is_repeatable(&it.left) && self.is_repeatable(&it.right),
            Expr::Unary(it) => matches!(it.op, syn::UnOp::Neg(_)) && self.is_repeatable(&it.expr),
            Expr::Cast(it) => self.is_repeatable(&it.expr),
            Expr::MethodCall(call) => {
                call.method == "len"
                    && as_ident(&call.receiver).is_some()
                    && matches!(
                        scope.known(&call.receiver),
                        Known::Numbers(1) | Known::Elements
                    )
            }
            _ => false,
        }
    }

    fn hoist(
        &mut self,
        expr: &mut Expr,
        binding: proc_macro2::TokenStream,
        borrow: proc_macro2::TokenStream,
    ) {
        // The analysis reports a header that depends on an outer index.
        if mentions(expr, |name| self.indices.contains(name)) {
            return;
        }
        let name = self.walker.temporary("header", Extent::of(expr).first);
        let value = std::mem::replace(expr, syn::parse_quote!(#name));
        let mut statement = syn::parse_quote!(let #binding #name = #borrow #value;);
        self.walker.visit_stmt_mut(&mut statement);
        self.lets.push(statement);
    }
}
