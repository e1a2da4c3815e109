//! Compute regions. Unless the device takes [all of one](super::whole), the host runs its own
//! statements, and each parallel loop is a launch.

use super::launch::Kernel;
use super::whole::Decision;
use super::{Walker, chain, queries, strip_directives};
use crate::directive::{Collapse, Directive, Kind, Queue, place_text};
use crate::lower::Extent;
use crate::tagged;
use crate::tokens;
use crate::tokens::{generated_at, mentions};
use acc_kernels::ir::{Mode, Position};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

/// What a region's launches share.
pub(super) struct Region {
    /// Its clauses, whose expressions are host variables by now.
    pub(super) directive: Directive,
    /// Why the enclosing loops run in order, on the host.
    pub(super) host_loops: RefCell<Vec<(Position, String)>>,
    /// How each loop among its own statements runs. A later entry overrides an earlier one.
    pub(super) decisions: RefCell<Vec<Decision>>,
    /// The directives of those loops, just before all of it is lowered as one kernel.
    pub(super) offered_loops: Cell<Option<Vec<Directive>>>,
}

impl Region {
    fn decide(&self, each: &Expr, directive: Directive) {
        if let Expr::ForLoop(each) = each {
            self.decisions
                .borrow_mut()
                .push(Decision::new(each, directive));
        }
    }
}

impl Walker<'_> {
    pub(super) fn compute(&mut self, expr: &mut Expr, mut directive: Directive) {
        let fits = match (&*expr, directive.kind) {
            (Expr::ForLoop(_), kind) => kind != Kind::Parallel,
            (Expr::Block(_), kind) => kind != Kind::ParallelLoop,
            (Expr::While(_) | Expr::Loop(_), kind) => matches!(kind, Kind::Serial | Kind::Kernels),
            _ => false,
        };
        if !fits {
            self.misplaced(&directive);
            return strip_directives(expr);
        }
        let attributes = tagged::attributes_mut(expr).map(std::mem::take);
        let mark = self.scope.mark();
        let prologue = self.evaluate_clauses(&mut directive);
        let region = Rc::new(Region {
            directive,
            host_loops: RefCell::default(),
            decisions: RefCell::default(),
            offered_loops: Cell::default(),
        });
        self.region = Some(region.clone());
        let (written, first_launch) = (expr.clone(), self.launches.len());
        self.region_body(expr, &region);
        self.region = None;
        if self.errors.count() == 0 {
            self.offer_whole(expr, written, first_launch, &region);
        }
        self.scope.leave(mark);
        self.discarded.add(&region.directive.privates, &self.scope);
        let span = region.directive.span;
        let mut inner = block_of(vec![statement(expr)], span);
        inner.attrs.extend(data_attribute(&region.directive));
        inner.attrs.push(crate::host::compute_region_marker());
        let mut outer = block_of(
            [prologue, vec![Stmt::Expr(inner.into(), None)]].concat(),
            span,
        );
        outer.attrs = attributes.unwrap_or_default();
        *expr = outer.into();
    }

    /// Statements that evaluate each clause's expression once, and that wait as it says.
    fn evaluate_clauses(&mut self, directive: &mut Directive) -> Vec<Stmt> {
        let queue = match &mut directive.queue {
            Some(Queue::Numbered(queue)) => Some(&mut **queue),
            _ => None,
        };
        let sizes = [
            &mut directive.num_gangs,
            &mut directive.num_workers,
            &mut directive.vector_length,
        ];
        let values = directive
            .condition
            .iter_mut()
            .chain(queue)
            .chain(sizes.into_iter().flatten());
        let mut statements: Vec<Stmt> = Vec::new();
        for value in values {
            let name = self.temporary("clause", Extent::of(value).first);
            let value = std::mem::replace(value, syn::parse_quote!(#name));
            let mut statement = syn::parse_quote!(let #name = #value;);
            self.visit_stmt_mut(&mut statement);
            statements.push(statement);
        }
        if let Some(queues) = &directive.waits {
            statements
                .push(syn::parse_quote_spanned!(directive.span=> ::acc::wait!(#(#queues),*);));
        }
        statements
    }

    fn region_body(&mut self, expr: &mut Expr, region: &Region) {
        let directive = &region.directive;
        let first_launch = self.launches.len();
        let whole = expr.clone();
        match (directive.kind, &*expr) {
            (Kind::Serial, _) => return self.in_order(expr, region),
            (_, Expr::ForLoop(_)) => self.region_loop(expr, directive.clone(), region),
            _ => self.host_expr(expr),
        }
        if self.launches.len() == first_launch && self.errors.count() == 0 {
            *expr = whole;
            self.in_order(expr, region);
        }
    }

    /// An expression among a region's own statements.
    pub(super) fn within_region(
        &mut self,
        expr: &mut Expr,
        directive: Option<Directive>,
        region: &Region,
    ) {
        let is_loop = matches!(expr, Expr::ForLoop(_));
        match directive {
            Some(directive) if directive.kind.is_compute() => {
                let problem = format!(
                    "`acc::{}` cannot stand inside another region",
                    directive.kind.name()
                );
                self.errors.report(
                    Extent::of_span(directive.span),
                    problem,
                    "write `acc::for_loop` on an inner loop",
                );
                strip_directives(expr);
            }
            Some(directive) if directive.kind == Kind::ForLoop && !is_loop => {
                self.misplaced(&directive);
                strip_directives(expr);
            }
            Some(directive) if directive.kind == Kind::ForLoop => {
                let directive = inherit_reductions(directive, &region.directive, expr);
                self.region_loop(expr, directive, region);
            }
            None if is_loop && region.directive.kind == Kind::Kernels && !is_short(expr) => {
                let directive = Directive::bare(Kind::ForLoop, Extent::of(expr).first);
                self.region_loop(
                    expr,
                    inherit_reductions(directive, &region.directive, expr),
                    region,
                );
            }
            _ => self.host_expr(expr),
        }
    }

    /// A `for` loop that the host reaches, with its directive.
    fn region_loop(&mut self, expr: &mut Expr, mut directive: Directive, region: &Region) {
        let found_by_us = region.directive.kind == Kind::Kernels;
        let mode = *directive.mode.get_or_insert(if found_by_us {
            Mode::Auto
        } else {
            Mode::Parallel
        });
        let Expr::ForLoop(each) = &*expr else { return };
        let (first_launch, mode_in_order) = (self.launches.len(), Some(Mode::Seq));
        region.decide(
            expr,
            Directive {
                mode: mode_in_order,
                ..directive.clone()
            },
        );
        match mode {
            Mode::Parallel | Mode::Trusted => {
                region.decide(expr, directive.clone());
                let kernel = self.lower(expr, Some(&directive), region);
                self.launch(expr, kernel, region);
            }
            Mode::Auto if !queries::escapes(expr) && !chain::leaves_kernel_rust(&each.body) => {
                self.auto_loop(expr, &directive, region)
            }
            _ if found_by_us || queries::has_parallel_loop(&each.body) => self.host_expr(expr),
            _ => {}
        }
        let untouched =
            self.launches.len() == first_launch && matches!(mode, Mode::Seq | Mode::Auto);
        if untouched && self.errors.count() == 0 {
            self.in_order(expr, region);
        }
        self.discarded.add(&directive.privates, &self.scope);
    }

    /// Runs as much of the nest as it can in parallel; failing that, the loops inside it.
    fn auto_loop(&mut self, expr: &mut Expr, directive: &Directive, region: &Region) {
        let Expr::ForLoop(each) = &*expr else { return };
        let deepest = match directive.collapse {
            Some(_) => 1,
            None => queries::nest(each, 3).len() as u32,
        };
        for depth in (2..=deepest).rev() {
            let collapse = Some(Collapse::new(depth, directive.span));
            let directive = Directive {
                collapse,
                ..directive.clone()
            };
            let kernel = self.lower(expr, Some(&directive), region);
            if kernel.is_parallel() && kernel.is_sound() {
                region.decide(expr, directive);
                return self.launch(expr, kernel, region);
            }
        }
        let kernel = self.lower(expr, Some(directive), region);
        if !kernel.is_parallel() && kernel.is_sound() {
            let (first_launch, mut on_host) = (self.launches.len(), expr.clone());
            let enclosing = region.host_loops.borrow().len();
            region.host_loops.borrow_mut().extend(kernel.notes());
            self.host_expr(&mut on_host);
            region.host_loops.borrow_mut().truncate(enclosing);
            if self
                .last_parallel_launch
                .is_some_and(|last| last >= first_launch)
            {
                *expr = on_host;
                return;
            }
            self.launches.truncate(first_launch);
        } else {
            region.decide(expr, directive.clone());
        }
        self.launch(expr, kernel, region);
    }

    /// Runs `expr` on one thread of the device, or on the host if control can leave it.
    fn in_order(&mut self, expr: &mut Expr, region: &Region) {
        queries::strip_loop_directives(expr, self.errors);
        if queries::escapes(expr) {
            strip_directives(expr);
            let site = tokens::site(region.directive.span);
            let report = syn::parse_quote!(::acc::__private::stays_on_host(#site););
            let statements = vec![report, statement(expr)];
            *expr = block_of(statements, region.directive.span).into();
        } else {
            let kernel: Kernel = self.lower(expr, None, region);
            self.launch(expr, kernel, region);
        }
    }
}

/// A region's reductions apply to each of its loops that names their variables.
fn inherit_reductions(mut directive: Directive, region: &Directive, code: &Expr) -> Directive {
    for item in &region.reductions {
        let name = place_text(&item.place);
        let root = name.split('.').next().unwrap_or_default();
        let privates = directive.privates.iter().map(|it| &it.place);
        let mut named = directive
            .reductions
            .iter()
            .map(|it| &it.place)
            .chain(privates);
        if !named.any(|place| place_text(place) == name) && mentions(code, |word| word == root) {
            directive.reductions.push(item.clone());
        }
    }
    directive
}

/// Whether the loop is over a few iterations, such as the three axes, with no loop inside it.
fn is_short(expr: &Expr) -> bool {
    let Expr::ForLoop(each) = expr else {
        return false;
    };
    let end = match &*each.expr {
        Expr::Range(syn::ExprRange { end: Some(end), .. }) => {
            syn::parse2::<syn::LitInt>(quote!(#end)).ok()
        }
        _ => None,
    };
    end.and_then(|end| end.base10_parse::<u64>().ok())
        .is_some_and(|end| end <= queries::FEW_ITERATIONS)
        && !mentions(&each.body, |word| word == "for")
}

/// The data region that a compute directive implies.
fn data_attribute(directive: &Directive) -> Option<syn::Attribute> {
    let items = &directive.data;
    let condition = directive
        .condition
        .as_ref()
        .map(|condition| quote!(if(#condition),));
    let queue: Option<TokenStream> = directive.queue.as_ref().map(|queue| match queue {
        Queue::Default => quote!(async,),
        Queue::Numbered(queue) => quote!(async(#queue),),
    });
    let clauses = quote_spanned!(directive.span=> acc::data(#condition #queue #(#items),*));
    (!items.is_empty()).then(|| syn::parse_quote_spanned!(directive.span=> #[#clauses]))
}

/// Moves `expr` into a statement.
fn statement(expr: &mut Expr) -> Stmt {
    let semicolon = Some(Default::default());
    Stmt::Expr(std::mem::replace(expr, Expr::PLACEHOLDER), semicolon)
}

pub(super) fn block_of(stmts: Vec<Stmt>, at: Span) -> syn::ExprBlock {
    let brace_token = syn::token::Brace(generated_at(at));
    let block = syn::Block { brace_token, stmts };
    syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block,
    }
}
