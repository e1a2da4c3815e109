//! Walks device code, and tells for each expression how its context uses it.

use super::places::{is_place, parenthesise};
use super::roots::{Captured, Ends, Holding, Root};
use super::{Source, arrays, runtime};
use crate::tagged::{self, Untag};
use crate::tokens::assertion_failed;
use acc_kernels::analysis::walk;
use acc_kernels::ir::{self, Body, ExprKind, Origin, Site, library};
use quote::{format_ident, quote, quote_spanned};
use std::collections::{HashMap, HashSet};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprCall, ExprMethodCall, Ident, Pat};

/// What the code belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It stands inside an `unsafe` block.
    Region,
    Routine,
}

/// Turns tagged syntax into Rust.
pub struct Rewriter<'a> {
    pub body: &'a Body,
    pub source: &'a Source<'a>,
    pub purpose: Purpose,
    /// The loops that have a directive.
    pub loops: HashMap<Site, &'a ir::For>,
    pub atomics: HashMap<Site, &'a ir::Atomic>,
    pub joined: Vec<super::joins::Joined>,
    /// The `Vec`s that the nest pushes to, and the variable that takes the items of each.
    pub sinks: Vec<(ir::Place, Ident)>,
    array_maps: HashSet<Site>,
    pub hoistable: HashSet<Site>,
    /// The elements that a user's `index_mut` may give.
    pub mutably_indexed: HashSet<Site>,
    pub captures: Vec<Captured<'a>>,
    /// The captures, and then the copies in scope, innermost last.
    pub roots: Vec<Root>,
    /// A `Variant` is in scope.
    pub has_variant: bool,
    /// Some check depends on it.
    pub hoists: bool,
    /// Some inner loop's order depends on it.
    pub reorders_inner: bool,
    names: usize,
}

/// The variable that holds the `CpuRun`.
pub fn run() -> Ident {
    format_ident!("__acc_cpu_run")
}

/// The variable that holds the `Variant`.
pub fn variant() -> Ident {
    format_ident!("__acc_variant")
}

impl<'a> Rewriter<'a> {
    pub fn new(body: &'a Body, source: &'a Source<'a>, purpose: Purpose) -> Self {
        let mut this = Self {
            body,
            source,
            purpose,
            loops: HashMap::new(),
            atomics: HashMap::new(),
            joined: Vec::new(),
            sinks: Vec::new(),
            array_maps: arrays::maps(&body.code),
            hoistable: HashSet::new(),
            mutably_indexed: HashSet::new(),
            captures: Vec::new(),
            roots: Vec::new(),
            has_variant: false,
            hoists: false,
            reorders_inner: false,
            names: 0,
        };
        walk::descendants(&body.code, &mut |expr| match &expr.kind {
            ExprKind::For(each) if each.directive.is_some() => {
                this.loops.insert(expr.site, each);
            }
            ExprKind::Atomic(atomic) => _ = this.atomics.insert(expr.site, atomic),
            ExprKind::Index {
                hoistable, callee, ..
            } => {
                this.hoistable.extend(hoistable.then_some(expr.site));
                this.mutably_indexed
                    .extend(callee.filter(|it| it.writes).map(|_| expr.site));
            }
            _ => {}
        });
        this
    }

    pub fn is_region(&self) -> bool {
        self.purpose == Purpose::Region
    }

    /// A name that no other variable has.
    pub fn fresh(&mut self, role: &str) -> Ident {
        self.names += 1;
        format_ident!("__acc_{role}_{}", self.names)
    }

    /// Rewrites the left of an `=`, and collects the flags of the peaks that it assigns.
    fn assignee(&mut self, expr: &mut Expr, won: &mut Vec<Ident>) {
        let parts: Vec<&mut Expr> = match expr {
            Expr::Tuple(tuple) => tuple.elems.iter_mut().collect(),
            Expr::Array(array) => array.elems.iter_mut().collect(),
            Expr::Call(call) => call.args.iter_mut().collect(),
            Expr::Struct(record) => record.fields.iter_mut().map(|it| &mut it.expr).collect(),
            _ => {
                if let Some(rooted) = self.project(expr).filter(|it| it.is_whole()) {
                    self.may_replace(&rooted.root);
                    won.extend(rooted.root.won);
                }
                return;
            }
        };
        parts.into_iter().for_each(|part| self.assignee(part, won));
    }

    fn method_call(&mut self, call: &mut ExprMethodCall) {
        let (name, ends) = (call.method.to_string(), Ends::of(&call.receiver));
        let receiver = &mut *call.receiver;
        if name == "into_iter" {
            self.visit_expr_mut(receiver);
        } else if matches!(name.as_str(), "len" | "is_empty" | "swap") {
            if let Some(rooted) = self.project(receiver)
                && rooted.root.access == Holding::Write
            {
                let (cpu, name) = (runtime(), rooted.name());
                let whole = quote!(#cpu::Whole::new(&raw mut #receiver, #name));
                *receiver = Expr::Verbatim(quote_spanned!(ends.first=> (#whole)));
            }
        } else if let Some(rooted) = self.project(receiver)
            && rooted.is_whole()
            && !library::is_supported(&name)
        {
            self.may_replace(&rooted.root);
        }
        parenthesise(receiver, ends.first);
        call.args.iter_mut().for_each(|it| self.visit_expr_mut(it));
    }

    /// Rewrites the value that `patterns` match.
    fn scrutinee<'p>(&mut self, value: &mut Expr, patterns: impl IntoIterator<Item = &'p Pat>) {
        struct Borrows(bool);
        impl Visit<'_> for Borrows {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0 |= binding.by_ref.is_some();
                visit::visit_pat_ident(self, binding);
            }
        }
        let mut borrows = Borrows(false);
        let mut takes_apart = true;
        for pattern in patterns {
            borrows.visit_pat(pattern);
            takes_apart &= !binds_whole(pattern);
        }
        // What is taken apart is not copied, and so need not be `Clone`.
        match borrows.0 || takes_apart {
            true => self.inspect(value),
            false => self.visit_expr_mut(value),
        }
    }

    /// Rewrites the arguments of `assert!` or its kin, or `vec!`.
    fn macro_call(&mut self, call: &mut ExprCall, name: &str) {
        if let ("assert" | "debug_assert", 1, Some(opened)) =
            (name, call.args.len(), tagged::opened_macro(call))
        {
            // Its own message would quote the rewritten condition.
            let mut condition = call.args[0].clone();
            Untag.visit_expr_mut(&mut condition);
            let message = assertion_failed(opened, &condition);
            call.args.push(Expr::Verbatim(quote!("{}", #message)));
        }
        for argument in &mut call.args {
            match argument {
                Expr::Assign(named) => {
                    Untag.visit_expr_mut(&mut named.left);
                    self.inspect(&mut named.right);
                    tagged::take_site(argument);
                }
                _ if name == "vec" => self.visit_expr_mut(argument),
                _ => self.inspect(argument),
            }
        }
    }

    /// A `move` closure takes the values that changing places have now, not pointers to them.
    fn move_closure(&mut self, expr: &mut Expr) {
        struct Mentions<'r, 'a>(&'r Rewriter<'a>, Vec<Root>);
        impl Visit<'_> for Mentions<'_, '_> {
            fn visit_expr(&mut self, expr: &Expr) {
                let Self(rewriter, found) = self;
                let Some(place) = rewriter.named_place(expr) else {
                    return visit::visit_expr(self, expr);
                };
                let origin = rewriter.body.vars[place.var.index()].origin;
                let root = rewriter.root_of(&place).filter(|root| {
                    !matches!(root.access, Holding::Read | Holding::Moved)
                        && origin != Origin::OuterMutableReference
                        && found.iter().all(|known| known.place != root.place)
                });
                found.extend(root.cloned());
            }
        }
        let mut mentions = Mentions(self, Vec::new());
        mentions.visit_expr(expr);
        let (Mentions(_, changing), depth) = (mentions, self.roots.len());
        let mut copies = Vec::new();
        for root in changing {
            let value = self.whole_value(&root, Ends::generated());
            let mut copy = self.copy_of(&root.place, Holding::Moved);
            copy.like = None;
            let ident = &copy.ident;
            copies.push(quote!(#[allow(unused_mut)] let mut #ident = #value;));
            self.roots.push(copy);
        }
        visit_mut::visit_expr_mut(self, expr);
        self.roots.truncate(depth);
        if !copies.is_empty() {
            *expr = Expr::Verbatim(quote!(({ #(#copies)* #expr })));
        }
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if is_place(expr) {
            return self.read_place(expr);
        }
        let site = tagged::take_site(expr);
        let update = |site| {
            self.seeded_update(expr, site)
                .or_else(|| self.push(expr, site))
        };
        if let Some(update) = site.and_then(update) {
            return *expr = update;
        }
        match expr {
            Expr::Assign(assign) => {
                let mut won = Vec::new();
                self.visit_expr_mut(&mut assign.right);
                self.assignee(&mut assign.left, &mut won);
                Untag.visit_expr_mut(&mut assign.left);
                if !won.is_empty() {
                    *expr = Expr::Verbatim(quote!(({ #expr; #(#won = true;)* })));
                }
            }
            Expr::Binary(binary) if crate::lower::assigns(&binary.op) => {
                self.project(&mut binary.left);
                self.visit_expr_mut(&mut binary.right);
            }
            Expr::Binary(binary) if is_comparison(binary.op) => {
                self.inspect(&mut binary.left);
                self.compare_with(&mut binary.right);
            }
            Expr::Reference(borrow) => {
                if let Some(rooted) = self.project(&mut borrow.expr)
                    && rooted.is_whole()
                    && borrow.mutability.is_some()
                {
                    self.may_replace(&rooted.root);
                }
            }
            Expr::MethodCall(call) => {
                self.method_call(call);
                if site.is_some_and(|site| self.array_maps.contains(&site)) {
                    arrays::inline_map(&mut call.receiver);
                }
            }
            Expr::Let(test) => {
                self.visit_pat_mut(&mut test.pat);
                self.scrutinee(&mut test.expr, [&*test.pat]);
            }
            Expr::Match(choice) => {
                self.scrutinee(&mut choice.expr, choice.arms.iter().map(|arm| &arm.pat));
                choice.arms.iter_mut().for_each(|it| self.visit_arm_mut(it));
            }
            Expr::Closure(closure) if closure.capture.is_some() && !self.roots.is_empty() => {
                self.move_closure(expr);
            }
            Expr::ForLoop(_) => match site.and_then(|site| self.loops.get(&site)) {
                Some(each) => self.directed_loop(expr, each),
                None => visit_mut::visit_expr_mut(self, expr),
            },
            Expr::Call(call) => {
                let opened = tagged::opened_macro(call).and_then(|it| it.path.segments.last());
                match opened.map(|segment| segment.ident.to_string()) {
                    Some(name) if name == tagged::ATOMIC => *expr = self.atomic(call, site),
                    Some(name) => {
                        self.macro_call(call, &name);
                        match tagged::printing(&name) {
                            Some((stream, ends_line)) => {
                                *expr = super::output::print(call, stream, ends_line)
                            }
                            None => tagged::close_macro(expr),
                        }
                    }
                    None => {
                        visit_mut::visit_expr_call_mut(self, call);
                        arrays::inline_from_fn(&mut call.func);
                    }
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.visit_pat_mut(&mut local.pat);
        if let Some(init) = &mut local.init {
            self.scrutinee(&mut init.expr, [&local.pat]);
            if let Some((_, otherwise)) = &mut init.diverge {
                self.visit_expr_mut(otherwise);
            }
        }
    }

    /// Lowering spelt out the shorthand `S { x }`, and clippy would blame the user for that.
    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        if let (syn::Member::Named(name), Expr::Path(value)) = (&mut field.member, &field.expr)
            && let Some(variable) = value.path.get_ident().filter(|it| *it == name)
        {
            // The variable's own token keeps its hygiene.
            *name = variable.clone();
            field.colon_token = None;
        }
    }
}

/// Whether `pattern` may give the value itself to a variable, or coerce it.
fn binds_whole(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(binding) => binding.ident != "None",
        Pat::Or(either) => either.cases.iter().any(binds_whole),
        Pat::Paren(inner) => binds_whole(&inner.pat),
        _ => matches!(pattern, Pat::Type(_)),
    }
}

fn is_comparison(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}
