//! Iterator chains and whole-array statements, as the loops that they spell.
//!
//! This is a rewrite of syntax, made before anything else looks at the code, so a chain gets every
//! check and optimisation that a `for` loop gets:
//!
//! ```text
//! a.par_iter().map(|x| x * x).sum()
//!
//! if false { a.par_iter().map(|x| x * x).sum() } else {
//!     let mut sum = /* the empty sum */;
//!     #[acc::parallel_loop(reduction(+: sum))]
//!     for x in a.iter() { sum = sum + x * x; }
//!     sum
//! }
//! ```
//!
//! The dead branch gives the result its type, keeps the user's imports in use, and is what lints
//! see. Closures are inlined, so the analysis reads a chain's body as it reads a loop's.

mod closures;
mod ends;
mod extremes;
mod folds;
mod for_loops;
mod inner;
mod links;
mod nests;
mod parts;
mod references;
mod rivals;
mod sort;
mod stream;
mod variables;
mod whole;
mod zip;

use super::region::block_of;
use super::{Walker, strip_directives};
use crate::directive::{Directive, Kind};
use crate::lower::Extent;
use crate::tagged;
use crate::tokens::{allow_all, generated_at, opaque};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, Ident, Stmt};

pub(super) use for_loops::open_for_loop;
pub use inner::{make_routine_sequential, make_sequential};
pub(super) use links::{holds_a_chain, leaves_kernel_rust};
pub(super) use rivals::confirm_sources;
pub(super) use variables::inline_sources;

/// A directive that waits for the chains of its statement.
pub(super) struct Pending {
    directive: Directive,
    is_used: bool,
}

/// Writes out one chain.
struct Speller<'w, 'a> {
    walker: &'w mut Walker<'a>,
    /// Host statements for before the loop, already visited.
    before: Vec<Stmt>,
    /// The reductions that the loop needs.
    clauses: TokenStream,
    /// Their operators are read off a sequential `fold`, which need not be free of its order.
    infers_operators: bool,
    /// How many loops are collapsed.
    depth: usize,
    /// The arguments of all the chain's calls.
    arguments: Vec<Expr>,
    /// The variable whose type is that of the chain's value.
    outcome: Ident,
    /// For generated code, at the chain's end.
    span: Span,
}

/// A chain's loop, and the host's expression for its value after that.
struct Spelt {
    each: Expr,
    value: Expr,
}

/// Parses generated syntax at the speller's span.
macro_rules! code {
    ($speller:expr, $($tokens:tt)*) => {{
        let span = $speller.span;
        syn::parse_quote_spanned!(span=> $($tokens)*)
    }};
}
use code;

impl Speller<'_, '_> {
    fn fresh(&mut self, role: &str) -> Ident {
        self.walker.temporary(role, self.span)
    }

    fn on_host(&mut self, statement: Stmt) {
        self.before.push(self.walker.on_host(statement));
    }

    /// A new variable of the host.
    fn variable(&mut self, role: &str, value: impl ToTokens) -> Ident {
        let name = self.fresh(role);
        self.on_host(code!(self, let #name = #value;));
        name
    }

    /// A new variable of the host that the loop changes.
    fn accumulator(&mut self, role: &str, value: impl ToTokens) -> Ident {
        let name = self.fresh(role);
        self.on_host(code!(self, let mut #name = #value;));
        name
    }

    /// Host statements that touch no array's elements, and so must cause no transfer.
    fn unhooked(&mut self, statements: TokenStream) {
        self.before.push(opaque(statements));
    }

    /// Dead code that gives `like`, an `Outcome`, the type that `value` has in the loop over `stream`.
    fn infer(&mut self, like: &Ident, stream: &stream::Stream, value: &TokenStream) {
        let mut typed = self.each(stream, vec![code!(self, #like.of(#value);)]);
        strip_directives(&mut typed);
        self.unhooked(quote!(if false { #typed; loop {} }));
    }

    /// Makes `header` fit to be evaluated more than once.
    fn hoist(&mut self, header: &mut Expr) {
        let lets = self.walker.hoist_header(header);
        self.before.extend(lets);
    }
}

/// The module that the generated code calls.
fn runtime() -> TokenStream {
    quote!(::acc::__private::chain)
}

/// The array at `place`, of which only the shape may be used. Unlike `Deref`, this fetches nothing.
fn outline(place: &Expr) -> TokenStream {
    quote!(::acc::__private::Naming::of(&#place).capture(::acc::bounds::Readable::read(&#place)).get())
}

/// Whether `directive` is meant for chains in `expr`, and not for `expr` as a loop or a block.
pub(super) fn awaits_chains(directive: &Directive, expr: &Expr) -> bool {
    let is_construct = matches!(
        expr,
        Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Block(_)
    );
    takes_chains(directive.kind) && !is_construct
}

fn takes_chains(kind: Kind) -> bool {
    matches!(kind, Kind::ParallelLoop | Kind::Kernels | Kind::ForLoop)
}

/// Moves a statement's directives to the whole of the expression that gives its value.
pub(super) fn gather_directives(statement: &mut Stmt) {
    let is_ours = |it: &mut Attribute| Kind::of(it).is_some_and(takes_chains);
    let take = |attributes: &mut Vec<_>| Vec::from_iter(attributes.extract_if(.., is_ours));
    zip::open_azip(statement);
    let (directives, value) = match statement {
        Stmt::Local(syn::Local {
            attrs,
            init: Some(init),
            ..
        }) if !matches!(*init.expr, Expr::Block(_)) => (take(attrs), &mut *init.expr),
        Stmt::Expr(value, _) => {
            let attributes = tagged::attributes_mut(first_operand(value));
            (attributes.map(take).unwrap_or_default(), value)
        }
        _ => return,
    };
    if let Some(attributes) = tagged::attributes_mut(value) {
        attributes.extend(directives);
    }
}

/// Where the parser puts the attributes of `statement`.
pub(super) fn attributes_of(statement: &mut Stmt) -> Option<&mut Vec<Attribute>> {
    match statement {
        Stmt::Local(it) => Some(&mut it.attrs),
        Stmt::Macro(it) => Some(&mut it.attrs),
        Stmt::Expr(value, _) => tagged::attributes_mut(first_operand(value)),
        Stmt::Item(_) => None,
    }
}

/// What the parser gives the attributes of a statement such as `x = y;`.
fn first_operand(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Assign(syn::ExprAssign { left, .. })
        | Expr::Binary(syn::ExprBinary { left, .. })
        | Expr::Cast(syn::ExprCast { expr: left, .. }) => first_operand(left),
        _ => expr,
    }
}

impl Walker<'_> {
    /// Visits `expr`, and gives `directive` to each chain in it.
    pub(super) fn chains_in(&mut self, expr: &mut Expr, directive: Directive) {
        if directive.kind == Kind::Kernels && sort::is_sort(expr) {
            let statement = Stmt::Expr(expr.clone(), Some(Default::default()));
            *expr = block_of(vec![statement], directive.span).into();
            return self.directed(expr, Some(directive));
        }
        let is_used = false;
        let outer = self.pending.replace(Pending { directive, is_used });
        self.visit_expr_mut(expr);
        let pending = std::mem::replace(&mut self.pending, outer);
        if let Some(Pending { directive, .. }) = pending.filter(|it| !it.is_used) {
            match links::incomplete(expr) {
                Some(error) => self.errors.push(error),
                None => self.misplaced(&directive),
            }
        }
    }

    /// Replaces `expr` with its loop if it is a chain under a directive, and says whether it did.
    pub(super) fn chain(&mut self, expr: &mut Expr) -> bool {
        let let_type = self.let_type.take();
        let in_kernels =
            (self.region.as_ref()).is_some_and(|it| it.directive.kind == Kind::Kernels);
        if self.pending.is_none() && !in_kernels {
            return false;
        }
        if in_kernels && self.sort(expr) {
            return true;
        }
        links::collect_argument(expr, &self.scope);
        zip::open_from_shape_fn(expr);
        let Some(mut chain) = links::chain(expr, &self.scope) else {
            return false;
        };
        if let (None, Some(ty)) = (&chain.turbofish, let_type) {
            chain.turbofish = Some(syn::parse_quote!(::<#ty>));
        }
        if let Some(Pending { directive, .. }) = self.pending.take() {
            self.replace(expr, &chain, directive.clone());
            let is_used = true;
            self.pending = Some(Pending { directive, is_used });
            return true;
        }
        if links::is_short(&chain) || links::is_of_collection(&chain, &self.scope) {
            return false;
        }
        // Under `kernels`, a chain that can be no kernel stays host code.
        let directive = Directive::bare(Kind::ForLoop, Extent::of(expr).first);
        let spelt = self.attempt(expr, |this, copy| this.replace(copy, &chain, directive));
        spelt.map(|spelt| *expr = spelt).is_ok()
    }

    fn replace(&mut self, expr: &mut Expr, chain: &syn::ExprMethodCall, directive: Directive) {
        let ways = parts::ways(chain);
        for &in_parts in ways.iter().filter(|_| ways.len() > 1) {
            let spelt = self.attempt(expr, |this, copy| {
                this.replace_as(copy, chain, directive.clone(), in_parts)
            });
            if let Ok(spelt) = spelt {
                return *expr = spelt;
            }
        }
        self.replace_as(expr, chain, directive, false);
    }

    fn replace_as(
        &mut self,
        expr: &mut Expr,
        chain: &syn::ExprMethodCall,
        directive: Directive,
        in_parts: bool,
    ) {
        if let Err(error) = self.spell(expr, chain, directive, in_parts) {
            self.errors.push(error);
            strip_directives(expr);
        }
    }

    /// Replaces `expr`, which means `chain`, with its loop. The end's type argument is what is
    /// written of the type of its value.
    fn spell(
        &mut self,
        expr: &mut Expr,
        chain: &syn::ExprMethodCall,
        mut directive: Directive,
        in_parts: bool,
    ) -> syn::Result<()> {
        let (mark, span) = (self.scope.mark(), generated_at(chain.method.span()));
        let outcome = self.temporary("outcome", span);
        let mut speller = Speller {
            walker: self,
            before: Vec::new(),
            clauses: TokenStream::new(),
            infers_operators: false,
            depth: 1,
            arguments: links::arguments(chain),
            outcome: outcome.clone(),
            span,
        };
        let spelt = match in_parts {
            true => speller.in_parts(chain),
            false => speller.end(chain),
        };
        let (mut statements, mut clauses) = (speller.before, speller.clauses);
        let (infers_operators, written) = (speller.infers_operators, directive.reductions.len());
        if speller.depth > 1 {
            let depth = syn::Index::from(speller.depth);
            clauses.extend(quote!(collapse(#depth),));
        }
        let spelt = spelt.map(|Spelt { mut each, value }| {
            directive.add_clauses(clauses, self.errors);
            for added in &mut directive.reductions[written..] {
                added.is_inferred = infers_operators;
            }
            self.directed(&mut each, Some(directive));
            statements.push(Stmt::Expr(each, Some(Default::default())));
            statements.push(self.on_host(Stmt::Expr(value, None)));
        });
        self.scope.leave(mark);
        spelt?;

        let attributes = tagged::attributes_mut(expr).map(std::mem::take);
        strip_directives(expr);
        confirm_sources(expr);
        let mut live = block_of(statements, span);
        live.attrs = Attribute::parse_outer.parse2(allow_all())?;
        let mut choice: syn::ExprIf = syn::parse_quote_spanned!(span=> if false {});
        let dead = opaque(quote::quote_spanned!(span=> #outcome.of(#expr)));
        choice.then_branch.stmts.push(dead);
        let otherwise = block_of(vec![Stmt::Expr(live.into(), None)], span);
        choice.else_branch = Some((syn::Token![else](span), Box::new(otherwise.into())));
        let chain = runtime();
        let declaration = opaque(quote!(let #outcome = #chain::Outcome::INFERRED;));
        let whole = block_of(vec![declaration, Stmt::Expr(choice.into(), None)], span);
        *expr = Expr::Paren(syn::ExprParen {
            attrs: attributes.unwrap_or_default(),
            paren_token: syn::token::Paren(span),
            expr: Box::new(whole.into()),
        });
        Ok(())
    }
}
