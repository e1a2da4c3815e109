//! Moves to the host whatever a parallel nest's headers must evaluate exactly once.

use super::{Walker, queries};
use crate::directive::place_path;
use crate::known::Known;
use crate::lower::Extent;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::scope::bound;
use crate::tokens;
use crate::tokens::mentions;
use acc_kernels::ir::Origin;
use acc_kernels::ir::library::{self, Owner, Role};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Ident, Stmt};

/// The role of a variable from [`Walker::lend`].
const LENT: &str = "lent";

pub(super) fn is_lent(expr: &Expr) -> bool {
    as_ident(expr).is_some_and(|it| it.to_string().starts_with(&format!("__acc_{LENT}")))
}

fn is_source_method(name: &str) -> bool {
    library::role(name) == Some(Role::Source)
}

/// Whether `expr` is such as `a.rows()`.
fn is_source(expr: &Expr) -> bool {
    matches!(expr, Expr::MethodCall(call) if is_source_method(&call.method.to_string()))
}

fn is_constructor(callee: &Expr) -> bool {
    matches!(callee, Expr::Path(it) if it.path.segments.last().is_some_and(|it| is_capitalised(&it.ident)))
}

/// Whether `expr` is such as `lists[k]` or `levels[k].u`.
fn is_element(expr: &Expr) -> bool {
    match expr {
        Expr::Index(it) => !matches!(*it.index, Expr::Range(_)),
        Expr::Field(it) => is_element(&it.base),
        _ => false,
    }
}

/// One iteration of a hoisted `header`, or none if it visibly has none.
fn sample(header: &Expr) -> Expr {
    match unwrapped(header) {
        Expr::MethodCall(call) if call.method == "rev" || call.method == "step_by" => {
            sample(&call.receiver)
        }
        // Literals alone would not get the type that they have in the loop.
        range @ Expr::Range(_) if mentions(range, |_| true) => {
            syn::parse_quote!(::core::iter::Iterator::take(#range, 1))
        }
        _ => syn::parse_quote!(0..1),
    }
}

/// A number in an inner header that may panic or have effects, as in `0..rows[0].len()`.
struct InnerBound {
    /// How many loops lie around its header.
    level: usize,
    name: Ident,
    value: Expr,
}

struct Hoister<'w, 'a> {
    walker: &'w mut Walker<'a>,
    /// The variables of the loops around this one, which the host does not have.
    indices: Vec<Ident>,
    /// What the nest assigns. Empty for the outermost header, which is evaluated once anyway.
    assigned: Vec<Expr>,
    /// The hoisted headers of the loops around this one.
    headers: Vec<Expr>,
    /// The body may write through the items.
    may_lend: bool,
    bounds: Vec<InnerBound>,
    lets: Vec<Stmt>,
}

impl<'a> Walker<'a> {
    fn hoister(&mut self) -> Hoister<'_, 'a> {
        Hoister {
            walker: self,
            indices: Vec::new(),
            assigned: Vec::new(),
            headers: Vec::new(),
            may_lend: false,
            bounds: Vec::new(),
            lets: Vec::new(),
        }
    }

    /// Gives the host's `let`s, whose variables are in scope from then on.
    pub(super) fn hoist_header(&mut self, header: &mut Expr) -> Vec<Stmt> {
        let mut hoister = self.hoister();
        hoister.iterator(header);
        hoister.lets
    }

    /// Whether `expr` is a place of which nothing tells how its elements are borrowed.
    pub(super) fn may_be_lent(&self, expr: &Expr) -> bool {
        let variable = as_ident(expr).map(|name| self.scope.get(name));
        place_path(expr).is_some()
            && self.scope.known(expr) == Known::Unknown
            && variable.is_none_or(|it| it.is_some_and(|it| it.origin == Origin::Outer))
    }

    /// A variable for a container that a loop takes by value, and that may be a `&mut` or a
    /// mutable view. The host must run the statement.
    pub(super) fn lend(&mut self, container: &Expr) -> (Ident, Stmt) {
        let name = self.temporary(LENT, Extent::of(container).first);
        let statement = self.on_host(syn::parse_quote!(let mut #name = #container;));
        self.scope.declare_lent(&name);
        (name, statement)
    }

    /// As [`Self::hoist_header`], for the `depth` outer loops of a nest.
    pub(super) fn hoist_headers(&mut self, outer: &mut syn::ExprForLoop, depth: u32) -> Vec<Stmt> {
        let mut hoister = self.hoister();
        for level in 0..queries::nest(outer, depth).len() {
            if let Some(each) = queries::nested_mut(outer, level) {
                let changed = queries::changes(&each.body);
                hoister.may_lend = depth == 1
                    && bound(&each.pat)
                        .iter()
                        .any(|it| changed.contains(&it.ident));
                hoister.iterator(&mut each.expr);
                hoister.headers.push((*each.expr).clone());
                if level == 0 && depth > 1 {
                    hoister.assigned = queries::assigned(&each.body);
                }
                hoister
                    .indices
                    .extend(bound(&each.pat).iter().map(|it| it.ident.clone()));
            }
        }
        hoister.evaluate_inner_bounds();
        hoister.lets
    }
}

impl Hoister<'_, '_> {
    fn iterator(&mut self, expr: &mut Expr) {
        if let Some(range) = self.range_variable(expr) {
            // The type is known only by its name.
            let is_std_s = quote_spanned!(range.span()=> let _: &::core::ops::Range<_> = &#range;);
            self.lets.push(tokens::opaque(is_std_s));
            *expr = syn::parse_quote_spanned!(range.span()=> (#range.start..#range.end));
        }
        match expr {
            Expr::Paren(inner) => self.iterator(&mut inner.expr),
            Expr::Group(inner) => self.iterator(&mut inner.expr),
            Expr::Range(range) => self.bounds(range),
            Expr::Reference(it) if is_element(&it.expr) => self.hoist(expr, quote!(), quote!()),
            Expr::Reference(it) => self.container(&mut it.expr, it.mutability.is_some()),
            // The host counts a range that a field holds, so it needs the current one.
            Expr::MethodCall(call)
                if call.method == "clone"
                    && place_path(&call.receiver).is_some()
                    && !mentions(&call.receiver, |name| self.indices.contains(name)) =>
            {
                let place = &call.receiver;
                let statement = syn::parse_quote!(::core::hint::black_box(&#place););
                self.lets.push(self.walker.on_host(statement));
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let converts = name == "into_iter"
                    && (is_source(&call.receiver)
                        || matches!(unwrapped(&call.receiver), Expr::Reference(_)));
                if library::role(&name) == Some(Role::Adaptor) || converts {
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
            _ if self.may_lend && self.walker.may_be_lent(expr) => {
                let (name, statement) = self.walker.lend(expr);
                self.lets.push(statement);
                *expr = syn::parse_quote!(#name);
            }
            _ => {}
        }
    }

    /// A header that ends in a view of its data, such as `a.row(j)`, goes over that view.
    fn view(&mut self, expr: &mut Expr, method: &str) {
        let is_optional = library::has(Owner::Slice, method) && !method.starts_with("as_");
        if library::role(method) == Some(Role::View) && !is_optional || method == "as_bytes" {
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
                self.keep_owners(expr);
                self.hoist(expr, quote!(#mutability), quote!())
            }
            _ => self.hoist(expr, quote!(), quote!(&#mutability)),
        }
    }

    /// Names each temporary of which `view` is a view, so that it lasts as it does in a header.
    fn keep_owners(&mut self, view: &mut Expr) {
        let Expr::MethodCall(call) = view else { return };
        let name = call.method.to_string();
        let is_view = library::role(&name) == Some(Role::View) || name == "broadcast";
        if is_view || name == "unwrap" || name == "expect" {
            self.keep_owners(&mut call.receiver);
        }
        let is_temporary = match &*call.receiver {
            Expr::MethodCall(owner) => owner.method != "read" && owner.method != "write",
            owner => matches!(owner, Expr::Call(_)),
        };
        if is_view && is_temporary {
            let mutability = library::changes_receiver(&name).then(|| quote!(mut));
            self.hoist(&mut call.receiver, quote!(#mutability), quote!());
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
            Expr::Tuple(parts) => parts.elems.iter_mut().for_each(|it| self.number(it)),
            Expr::Array(parts) => parts.elems.iter_mut().for_each(|it| self.number(it)),
            // A constructor, such as `Axis(k)`.
            Expr::Call(call) if is_constructor(&call.func) => {
                call.args.iter_mut().for_each(|it| self.number(it));
            }
            // The analysis reports a bound that the nest changes.
            _ if self.is_repeatable(expr) || queries::reads(expr, &self.assigned) => {}
            _ if self.headers.is_empty() || place_path(expr).is_some() => {
                self.hoist(expr, quote!(), quote!())
            }
            _ => self.inner_bound(expr),
        }
    }

    fn inner_bound(&mut self, expr: &mut Expr) {
        // The analysis reports a header that depends on an outer index.
        if mentions(expr, |name| self.indices.contains(name)) {
            return;
        }
        let name = self.walker.temporary("header", Extent::of(expr).first);
        let value = std::mem::replace(expr, syn::parse_quote!(#name));
        let level = self.headers.len();
        self.bounds.push(InnerBound { level, name, value });
    }

    /// The host runs the loops around the inner bounds. If any of those may have an effect, it
    /// runs every iteration, and requires the same values in each.
    fn evaluate_inner_bounds(&mut self) {
        let Some(depth) = self.bounds.last().map(|it| it.level) else {
            return;
        };
        let runtime = quote!(::acc::__private::InnerBound);
        let is_pure = self.bounds.iter().all(|it| queries::is_pure(&it.value));
        let seen = |bound: &InnerBound| format_ident!("{}_seen", bound.name);
        let mut nest = quote!();
        for (outer, header) in self.headers[..depth].iter().enumerate().rev() {
            let header = if is_pure {
                sample(header)
            } else {
                header.clone()
            };
            let bounds = self.bounds.iter().filter(|it| it.level == outer + 1);
            let lets = bounds.map(|bound @ InnerBound { name, value, .. }| {
                let (seen, text) = (seen(bound), quote!(#value).to_string().replace(' ', ""));
                let site = tokens::site(Extent::of(value).first);
                quote!(let #name = #runtime::see(&mut #seen, #value, #text, #site);)
            });
            nest = quote!(for _ in #header { #(#lets)* #nest });
        }
        let names = self.bounds.iter().map(|it| &it.name);
        let seen: Vec<_> = self.bounds.iter().map(seen).collect();
        let statement = syn::parse_quote!(let (#(#names,)*) = {
            #(let mut #seen = #runtime::UNSEEN;)*
            #nest
            (#(#runtime::value(#seen),)*)
        };);
        self.lets.push(self.walker.on_host(statement));
    }

    /// Whether `expr` has the same value wherever and whenever the launch evaluates it. Left in
    /// the header, it tells the analysis how the bounds relate to the indices.
    fn is_repeatable(&self, expr: &Expr) -> bool {
        let scope = &self.walker.scope;
        match unwrapped(expr) {
            Expr::Lit(_) => true,
            Expr::Path(path) => match as_ident(expr).and_then(|name| scope.get(name)) {
                Some(binding) => !binding.mutable && binding.origin == Origin::Outer,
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
        let statement = syn::parse_quote!(let #binding #name = #borrow #value;);
        self.lets.push(self.walker.on_host(statement));
    }
}
