//! Finds a declared global that one side sets and the other reads, with no `update!` and no call
//! between. Names alone do not tell which items are declared, so each candidate becomes a rule.

use super::emit::Runtime;
use super::globals::{self, Rule};
use super::methods::{Effect, Known};
use super::variables::Bindings;
use super::{Launch, macros, regions, statements};
use crate::directive::{DataClause, Directive, Kind, place_path};
use crate::errors::Errors;
use crate::names::{is_capitalised, unwrapped};
use crate::tokens;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::collections::HashSet;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Path, Signature, Stmt};

/// Older changes than this many are forgotten, which keeps the number of rules linear.
const REMEMBERED: usize = 16;

/// A change that the other side has not been told of.
#[derive(Clone)]
struct Change {
    /// Unique, and in the order of the source.
    number: usize,
    source: Source,
    /// The globals that have been updated from its side since.
    updated: Vec<Path>,
}

#[derive(Clone)]
enum Source {
    Host(Path),
    /// Whatever the launch with this number writes.
    Device(usize),
}

struct Flow<'a> {
    launches: &'a [Launch],
    /// Capitalised variables, which only look like globals.
    variables: HashSet<String>,
    changes: Vec<Change>,
    count: usize,
    /// The rules for the current statement.
    rules: TokenStream,
    /// Keeps a loop's second walk from repeating a rule.
    stated: HashSet<(Position, Position)>,
    /// Inside that second walk.
    repeating: bool,
    /// Among a compute region's own statements, where no `update!` can stand.
    in_compute_region: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Position {
    Launch(usize),
    Text(usize, usize),
}

impl Position {
    fn of(path: &Path) -> Self {
        let start = span_of(path).start();
        Self::Text(start.line, start.column)
    }
}

fn span_of(path: &Path) -> Span {
    (path.segments.last()).map_or_else(Span::call_site, |it| it.ident.span())
}

/// The attribute that the first pass puts on the block that a compute region has become.
pub fn compute_region_marker() -> Attribute {
    syn::parse_quote!(#[__acc_compute_region])
}

fn is_marker(attribute: &Attribute) -> bool {
    attribute.path().is_ident("__acc_compute_region")
}

struct Unmark;

impl VisitMut for Unmark {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !is_marker(attribute));
    }
}

/// Inserts the rules into `body`.
pub fn check_updates(signature: &Signature, body: &mut Block, launches: &[Launch]) {
    let mut bindings = Bindings::default();
    bindings.visit_signature(signature);
    bindings.visit_block(body);
    let mut flow = Flow {
        launches,
        variables: bindings.0.iter().map(|it| it.ident.to_string()).collect(),
        changes: Vec::new(),
        count: 0,
        rules: TokenStream::new(),
        stated: HashSet::new(),
        repeating: false,
        in_compute_region: false,
    };
    flow.visit_block_mut(body);
    Unmark.visit_block_mut(body);
}

impl Flow<'_> {
    fn global(&self, expr: &Expr) -> Option<Path> {
        let (path, fields) = place_path(expr)?;
        let is_variable = path
            .get_ident()
            .is_some_and(|it| self.variables.contains(&it.to_string()));
        let is_item = is_capitalised(&path.segments.last()?.ident) && globals::is_importable(path);
        (is_item && fields.is_empty() && !is_variable).then(|| path.clone())
    }

    fn change(&mut self, source: Source) {
        self.count += 1;
        if self.changes.len() == REMEMBERED {
            self.changes.remove(0);
        }
        self.changes.push(Change {
            number: self.count,
            source,
            updated: Vec::new(),
        });
    }

    /// States that the launch does not read, or write, `global` unless that has been `updated`.
    fn state(&mut self, rule: &Rule, launch: usize, global: &Path, writes: bool, updated: &[Path]) {
        let uses = &self.launches[launch].uses;
        let identity = globals::identity(global);
        let updated = updated.iter().map(globals::identity);
        let visited = quote!(&mut #Runtime::rules::Visited::none());
        let is_used = globals::is_used(uses, &identity, &quote!(#writes), &visited);
        let holds = quote!(#identity == 0 #(|| #identity == #updated)* || !#is_used);
        self.rules.extend(rule.unless(&holds));
    }

    fn launch(&mut self, number: usize) {
        let Some(launch) = self.launches.get(number) else {
            return;
        };
        if launch.uses.globals.is_empty() && launch.uses.functions.is_empty() {
            return;
        }
        let line = launch.span.start().line;
        for change in self.changes.clone() {
            if let Source::Host(global) = &change.source
                && self
                    .stated
                    .insert((Position::of(global), Position::Launch(number)))
            {
                let name = globals::path_text(global);
                let rule = Rule {
                    span: span_of(global),
                    problem: format!(
                        "`{name}` is set on the host, and the region at line {line} reads it with no update between"
                    ),
                    label: "the device has not been told of this",
                    help: format!("write `acc::update!(device({name}));` before the region"),
                };
                self.state(&rule, number, global, false, &change.updated);
            }
        }
        self.change(Source::Device(number));
    }

    fn host_read(&mut self, global: &Path) {
        for change in self.changes.clone() {
            if let Source::Device(number) = change.source
                && self
                    .stated
                    .insert((Position::Launch(number), Position::of(global)))
            {
                let (name, line) = (
                    globals::path_text(global),
                    self.launches[number].span.start().line,
                );
                let rule = Rule {
                    span: span_of(global),
                    problem: format!(
                        "the region at line {line} writes `{name}`, and the host reads it with no update between"
                    ),
                    label: "the host has not been told of that",
                    help: format!("write `acc::update!(host({name}));` before this"),
                };
                self.state(&rule, number, global, true, &change.updated);
            }
        }
    }

    /// Notes that `global` has been given the values of the device, or else of the host.
    fn updated(&mut self, global: &Path, from_device: bool) {
        for change in &mut self.changes {
            if matches!(change.source, Source::Device(_)) == from_device {
                change.updated.push(global.clone());
            }
        }
    }

    /// Notes the transfers of the clauses in `directives` that go in one direction.
    fn transfers(&mut self, directives: &[Directive], from_device: bool) {
        use DataClause::{Copy, CopyIn, CopyOut, Delete, Device, Host};
        for item in directives.iter().flat_map(|it| &it.data) {
            let goes_that_way = match from_device {
                true => matches!(item.clause, Copy | CopyOut | Host | Delete),
                false => matches!(item.clause, Copy | CopyIn | Device),
            };
            if let Some(global) = self.global(&item.place).filter(|_| goes_that_way) {
                self.updated(&global, from_device);
            }
        }
    }

    fn macro_call(&mut self, call: &syn::Macro) {
        if let Some(number) = macros::launch_number(call) {
            self.launch(number);
        } else if let Some(kind) = statements::kind_of(call) {
            let tokens = call.tokens.clone();
            let directive = [Directive::parse(
                kind,
                Span::call_site(),
                tokens,
                &mut Errors::default(),
            )];
            self.transfers(&directive, false);
            self.transfers(&directive, true);
        } else if let Some(mut arguments) = macros::arguments(call) {
            arguments.iter_mut().for_each(|it| self.visit_expr_mut(it));
        } else if call
            .path
            .segments
            .last()
            .is_none_or(|it| it.ident != "wait")
        {
            self.changes.clear();
        }
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        let name = call.method.to_string();
        match (self.global(&call.receiver), name.as_str(), call.args.len()) {
            (Some(global), "get" | "read", 0) => self.host_read(&global),
            (Some(global), "set", 1) | (Some(global), "write", 0) => {
                // What the host reads from now on is its own doing.
                self.updated(&global, true);
                self.change(Source::Host(global));
            }
            _ if Known::of(call).is_some_and(|it| it.effect == Effect::Shape) => {}
            _ => self.changes.clear(),
        }
    }

    /// Walks branches of which one runs. A change survives unless some branch deals with it.
    fn branches<'e>(&mut self, branches: impl Iterator<Item = &'e mut Expr>) {
        let (before, newest) = (self.changes.clone(), self.count);
        let (mut kept, mut added) = (before.clone(), Vec::new());
        for branch in branches {
            self.changes.clone_from(&before);
            self.visit_expr_mut(branch);
            let (old, new): (Vec<_>, _) =
                (self.changes.drain(..)).partition(|it| it.number <= newest);
            kept.retain_mut(|change| {
                let after = old.iter().find(|it| it.number == change.number);
                let known = before.iter().find(|it| it.number == change.number);
                let since = known.map_or(0, |it| it.updated.len());
                after
                    .inspect(|it| change.updated.extend_from_slice(&it.updated[since..]))
                    .is_some()
            });
            added.extend(new);
        }
        kept.append(&mut added);
        self.changes = kept.split_off(kept.len().saturating_sub(REMEMBERED));
    }

    /// Walks a loop twice, so that its end meets its start.
    fn repeat(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if !std::mem::replace(&mut self.repeating, true) {
            match expr {
                Expr::ForLoop(each) => self.visit_block_mut(&mut each.body),
                _ => visit_mut::visit_expr_mut(self, expr),
            }
            self.repeating = false;
        }
    }
}

impl VisitMut for Flow<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer_rules = std::mem::take(&mut self.rules);
        let has_items = (block.stmts.iter())
            .any(|it| matches!(it, Stmt::Item(item) if !matches!(item, syn::Item::Verbatim(_))));
        // Its items may give the same paths other meanings.
        let forget = |changes: &mut Vec<_>| changes.retain(|_| !has_items);
        forget(&mut self.changes);
        for mut statement in std::mem::take(&mut block.stmts) {
            self.visit_stmt_mut(&mut statement);
            if !self.rules.is_empty() {
                block
                    .stmts
                    .push(tokens::opaque(std::mem::take(&mut self.rules)));
            }
            block.stmts.push(statement);
        }
        forget(&mut self.changes);
        self.rules = outer_rules;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let mut attributes = regions::region_attributes(expr)
            .cloned()
            .unwrap_or_default();
        let directives = Directive::take(
            &mut attributes,
            |it| it == Kind::Data,
            &mut Errors::default(),
        );
        self.transfers(&directives, false);
        let was_inside = self.in_compute_region;
        self.in_compute_region |= attributes.iter().any(is_marker);
        match expr {
            Expr::MethodCall(_) | Expr::Call(_) if self.in_compute_region => {
                visit_mut::visit_expr_mut(self, expr)
            }
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Call(call) => {
                visit_mut::visit_expr_call_mut(self, call);
                let callee =
                    place_path(unwrapped(&call.func)).and_then(|(path, _)| path.segments.last());
                if !callee.is_some_and(|it| is_capitalised(&it.ident)) {
                    self.changes.clear();
                }
            }
            Expr::If(branch) => {
                self.visit_expr_mut(&mut branch.cond);
                let empty = Block {
                    stmts: Vec::new(),
                    ..branch.then_branch
                };
                let mut then = Expr::Block(syn::ExprBlock {
                    attrs: Vec::new(),
                    label: None,
                    block: std::mem::replace(&mut branch.then_branch, empty),
                });
                let otherwise = branch.else_branch.iter_mut().map(|(_, it)| &mut **it);
                self.branches(std::iter::once(&mut then).chain(otherwise));
                if let Expr::Block(then) = then {
                    branch.then_branch = then.block;
                }
            }
            Expr::Match(choice) => {
                self.visit_expr_mut(&mut choice.expr);
                self.branches(choice.arms.iter_mut().map(|arm| &mut *arm.body));
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.repeat(expr),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                visit_mut::visit_expr_mut(self, expr);
                self.changes.clear();
            }
            Expr::Closure(_) | Expr::Async(_) => {
                let outside = std::mem::take(&mut self.changes);
                visit_mut::visit_expr_mut(self, expr);
                self.changes = outside;
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.in_compute_region = was_inside;
        self.transfers(&directives, true);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.macro_call(call);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
