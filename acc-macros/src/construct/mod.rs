//! The first pass over an offload function: makes launches of its compute directives.

mod chain;
mod closures;
pub mod collapse;
mod deferred;
mod discarded;
mod header;
mod inference;
mod launch;
mod queries;
mod region;
pub mod whole;

pub use chain::make_routine_sequential;

use crate::directive::{Directive, Kind};
use crate::errors::Errors;
use crate::host::{self, Launch};
use crate::lower::Extent;
use crate::scope::{Scope, macro_arguments};
use crate::tagged;
use discarded::Discarded;
use quote::ToTokens;
use std::rc::Rc;
use syn::punctuated::Punctuated;
use syn::token::Comma;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Signature, Stmt};

pub use queries::strip_directives;

/// Turns on the directives in a function. `owner` is its `impl` block, where that is known.
pub fn expand_function(
    signature: &mut Signature,
    body: &mut Block,
    owner: Option<&syn::ItemImpl>,
    errors: &mut Errors,
) {
    let tokens = body.to_token_stream();
    if let Some((position, statement)) = inference::early_return(body) {
        body.stmts.insert(position, statement);
    }
    let mut walker = Walker {
        function: &signature.ident,
        scope: Scope::of_function(signature),
        tokens,
        changes: queries::changes(body),
        discarded: Discarded::default(),
        region: None,
        pending: None,
        let_type: None,
        launches: Vec::new(),
        last_parallel_launch: None,
        temporaries: 0,
        errors,
    };
    walker.visit_block_mut(body);
    let launches = walker.launches;
    host::expand_function(signature, body, owner, launches, errors);
}

/// Moves `attribute`, which stood on a function, to the one `for` at the top of its body, or
/// else to the one statement there that holds a chain.
pub fn move_to_only_loop(
    attribute: syn::Attribute,
    name: &Ident,
    body: &mut Block,
    errors: &mut Errors,
) {
    let has_loop = (body.stmts.iter()).any(|it| matches!(it, Stmt::Expr(Expr::ForLoop(_), _)));
    let mut chains = body
        .stmts
        .iter_mut()
        .filter(|it| !has_loop && chain::holds_a_chain(it));
    if let (Some(only), None) = (chains.next(), chains.next())
        && let Some(attributes) = chain::attributes_of(only)
    {
        return attributes.push(attribute);
    }
    let mut loops = body
        .stmts
        .iter_mut()
        .filter_map(|statement| match statement {
            Stmt::Expr(Expr::ForLoop(each), _) => Some(each),
            _ => None,
        });
    let help = "put `#[acc::offload]` on the function, and `#[acc::parallel_loop]` on each loop";
    match (loops.next(), loops.next()) {
        (Some(only), None) => only.attrs.push(attribute),
        (None, _) => errors.report(
            name,
            format!("`{name}` has no `for` loop, nor just one chain, at the top of its body"),
            help,
        ),
        (_, Some(second)) => {
            errors.report(
                second.for_token,
                format!("`{name}` has more than one top-level `for` loop"),
                help,
            );
        }
    }
}

/// Walks host code.
struct Walker<'a> {
    function: &'a Ident,
    scope: Scope,
    /// The body as it was written.
    tokens: proc_macro2::TokenStream,
    /// Every place where the function may change a variable.
    changes: Vec<Ident>,
    discarded: Discarded,
    /// The compute region whose host statements these are.
    region: Option<Rc<region::Region>>,
    /// The directive of the statement that is being visited, if that is no loop.
    pending: Option<chain::Pending>,
    /// The type, or `_`, of the `let` whose value is about to be visited.
    let_type: Option<syn::Type>,
    launches: Vec<Launch>,
    last_parallel_launch: Option<usize>,
    temporaries: usize,
    errors: &'a mut Errors,
}

fn is_ours(kind: Kind) -> bool {
    kind.is_compute() || matches!(kind, Kind::ForLoop | Kind::Atomic)
}

fn repeats(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Closure(_)
    )
}

impl Walker<'_> {
    /// Visits a copy of `expr` with `visit`. If that finds errors, it leaves no trace but gives them.
    fn attempt(
        &mut self,
        expr: &Expr,
        visit: impl FnOnce(&mut Self, &mut Expr),
    ) -> Result<Expr, Errors> {
        let (launches, last_parallel) = (self.launches.len(), self.last_parallel_launch);
        let (outer_errors, mut copy) = (std::mem::take(self.errors), expr.clone());
        visit(self, &mut copy);
        let errors = std::mem::replace(self.errors, outer_errors);
        if errors.count() == 0 {
            return Ok(copy);
        }
        self.launches.truncate(launches);
        self.last_parallel_launch = last_parallel;
        Err(errors)
    }

    /// A new variable of the host code, for a value that comes from `at`.
    fn temporary(&mut self, role: &str, at: proc_macro2::Span) -> Ident {
        self.temporaries += 1;
        let span = crate::tokens::generated_at(at);
        quote::format_ident!("__acc_{role}{}", self.temporaries, span = span)
    }

    /// Visits a statement that the host evaluates for a launch, whatever chains it holds.
    fn on_host(&mut self, mut statement: Stmt) -> Stmt {
        let around = (self.region.take(), self.pending.take());
        self.visit_stmt_mut(&mut statement);
        (self.region, self.pending) = around;
        statement
    }

    fn take_directive(&mut self, attributes: &mut Vec<syn::Attribute>) -> Option<Directive> {
        let mut found = Directive::take(attributes, is_ours, self.errors).into_iter();
        let first = found.next()?;
        // As in OpenACC, `parallel` may stand right above `for_loop`.
        found.try_fold(first, |first, second| {
            if first.kind.is_compute()
                && first.kind != Kind::ParallelLoop
                && second.kind == Kind::ForLoop
            {
                return Some(first.combined_with(second));
            }
            let problem = format!(
                "`acc::{}` is a second directive on one statement",
                second.kind.name()
            );
            self.errors.report(
                Extent::of_span(second.span),
                problem,
                "put all the clauses in one directive",
            );
            Some(first)
        })
    }

    fn misplaced(&mut self, directive: &Directive) {
        let (name, stands_on) = (
            directive.kind.name(),
            match directive.kind {
                Kind::ParallelLoop | Kind::ForLoop => "a `for` loop or an iterator chain",
                Kind::Kernels => "a block, a loop or an iterator chain",
                Kind::Atomic => "a statement inside a kernel",
                _ => "a block",
            },
        );
        let help = match directive.kind {
            Kind::Parallel => {
                "write `acc::parallel_loop` on a loop, or put `{ .. }` around the code"
            }
            Kind::Serial | Kind::Kernels => "put `{ .. }` around the code",
            Kind::Atomic => "remove it: this statement runs once, on the host",
            _ => "move it to the loop; a `while` must become a `for` over a range",
        };
        let at = Extent::of_span(directive.span);
        self.errors
            .report(at, format!("`acc::{name}` stands on {stands_on}"), help);
    }

    /// Visits an expression whose directive has been taken off it.
    fn directed(&mut self, expr: &mut Expr, directive: Option<Directive>) {
        match (directive, self.region.clone()) {
            (Some(directive), _)
                if directive
                    .collapse
                    .as_ref()
                    .is_some_and(|it| it.constant.is_some()) =>
            {
                self.at_each_depth(expr, &directive);
            }
            (Some(directive), None) if directive.kind.is_compute() => self.compute(expr, directive),
            (directive, Some(region)) => self.within_region(expr, directive, &region),
            (Some(directive), None) if directive.kind == Kind::ForLoop => {
                let help =
                    "write `acc::parallel_loop`, or put the loop in an `acc::parallel` block";
                self.errors.report(
                    Extent::of_span(directive.span),
                    "`acc::for_loop` stands outside any region",
                    help,
                );
                strip_directives(expr);
            }
            (directive, None) => {
                directive.inspect(|directive| self.misplaced(directive));
                self.host_expr(expr);
            }
        }
    }

    /// Visits an expression that has no directive left.
    fn host_expr(&mut self, expr: &mut Expr) {
        if self.discarded.visit(expr, &self.scope, self.errors) {
            return;
        }
        let (mark, is_routine) = (self.scope.mark(), self.is_marked_closure(expr));
        match expr {
            Expr::Let(test) => {
                // Its variables stay in scope for the rest of the condition and the branch.
                self.visit_expr_mut(&mut test.expr);
                return self.scope.declare_refutable(&test.pat);
            }
            Expr::If(branch) => {
                self.visit_expr_mut(&mut branch.cond);
                let before = self.discarded.clone();
                self.visit_block_mut(&mut branch.then_branch);
                self.scope.leave(mark);
                let after = std::mem::replace(&mut self.discarded, before);
                if let Some((_, otherwise)) = &mut branch.else_branch {
                    self.visit_expr_mut(otherwise);
                }
                self.discarded.merge(after);
            }
            Expr::Match(choice) => {
                self.visit_expr_mut(&mut choice.expr);
                let (before, mut after) = (self.discarded.clone(), Discarded::default());
                for arm in &mut choice.arms {
                    self.discarded = before.clone();
                    self.scope.declare_refutable(&arm.pat);
                    self.visit_arm_mut(arm);
                    self.scope.leave(mark);
                    after.merge(std::mem::take(&mut self.discarded));
                }
                self.discarded = after;
            }
            Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                self.scope.declare_item(&each.pat, &each.expr);
                self.visit_block_mut(&mut each.body);
            }
            Expr::Closure(closure) if is_routine => {
                *expr = crate::routine::closure(closure, self.function, &self.scope, self.errors);
            }
            Expr::Closure(closure) => {
                closure
                    .inputs
                    .iter()
                    .for_each(|param| self.scope.declare(param, None, None));
                // A kernel may make it again, so `kernels` looks for no loops in it.
                let has_directive =
                    queries::holds_directive(&Stmt::Expr((*closure.body).clone(), None));
                let region = self.region.take_if(|_| !has_directive);
                self.visit_expr_mut(&mut closure.body);
                self.region = self.region.take().or(region);
            }
            Expr::Unsafe(block) => {
                let was_unsafe = std::mem::replace(&mut self.scope.is_unsafe, true);
                self.visit_block_mut(&mut block.block);
                self.scope.is_unsafe = was_unsafe;
            }
            Expr::Assign(assignment) => {
                self.visit_expr_mut(&mut assignment.right);
                self.discarded.assign(&assignment.left, &self.scope);
                self.visit_expr_mut(&mut assignment.left);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.scope.leave(mark);
    }
}

impl VisitMut for Walker<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let mark = self.scope.mark();
        chain::inline_sources(block);
        self.host_statements(block);
        self.scope.leave(mark);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let directive = tagged::attributes_mut(expr).and_then(|it| self.take_directive(it));
        match directive {
            Some(directive) if chain::open_for_loop(expr, &directive, &self.scope) => {
                let span = directive.span;
                self.chains_in(expr, directive);
                // Like the loop, a block needs no semicolon.
                let statement = Stmt::Expr(expr.clone(), Some(Default::default()));
                *expr = region::block_of(vec![statement], span).into();
            }
            Some(directive) if chain::awaits_chains(&directive, expr) => {
                self.chains_in(expr, directive)
            }
            None if self.chain(expr) => {}
            None if !repeats(expr) => self.directed(expr, None),
            // A directive is not for the chains inside a loop or a closure.
            _ => {
                let pending = self.pending.take();
                self.directed(expr, directive);
                self.pending = pending;
            }
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        chain::gather_directives(statement);
        visit_mut::visit_stmt_mut(self, statement);
    }

    /// The directives that are left stand on a `let`, a macro or an arm.
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        if let Some(directive) = self.take_directive(attributes)
            && (directive.kind != Kind::Atomic || self.region.is_none())
        {
            self.misplaced(&directive);
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.let_type = match &local.pat {
            syn::Pat::Type(typed) => Some((*typed.ty).clone()),
            _ => Some(syn::parse_quote!(_)),
        };
        visit_mut::visit_local_mut(self, local);
        self.let_type = None;
        match &local.init {
            Some(init) if init.diverge.is_some() => self.scope.declare_refutable(&local.pat),
            Some(init) => self.scope.declare(&local.pat, None, Some(&init.expr)),
            None => self.scope.declare_deferred(&local.pat),
        }
    }

    /// A macro stays as it is, but its arguments may read what has been discarded, or mark a closure.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if crate::tokens::mentions(&call.tokens, |word| word == "routine")
            && let Ok(mut arguments) =
                call.parse_body_with(Punctuated::<Expr, Comma>::parse_terminated)
        {
            arguments.iter_mut().for_each(|it| self.visit_expr_mut(it));
            return call.tokens = arguments.into_token_stream();
        }
        if self.discarded.is_empty() {
            return;
        }
        for argument in macro_arguments(call).unwrap_or_default() {
            self.on_host(Stmt::Expr(argument, None));
        }
    }

    /// A nested function is part of the function around it, unless it has a directive of its own.
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Fn(nested) = item
            && nested
                .attrs
                .iter()
                .all(|attribute| Kind::of(attribute).is_none())
            && queries::has_directive(&nested.block, |_| true)
        {
            expand_function(&mut nested.sig, &mut nested.block, None, self.errors);
        }
    }
}
