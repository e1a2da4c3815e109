//! Blocks, statements, branches, loops and the directives on them.

use super::expr::Expect;
use super::{Extent, Lowering};
use crate::directive::{Collapse, Directive, Kind, place_path, place_text};
use crate::known::Known;
use crate::names::is_capitalised;
use crate::{tagged, tokens};
use acc_kernels::ir::{
    Expr, ExprKind, For, Label, LoopDirective, Mode, Place, Private, Reduction, ReductionForm,
    Site, Stmt,
};
use syn::{Expr as Syntax, Lifetime};

/// What `break` and `continue` may name.
pub(super) struct Target {
    label: Label,
    name: Option<Lifetime>,
    is_loop: bool,
}

impl Lowering<'_> {
    /// Removes the directives on an expression, and gives the one that belongs there.
    pub(super) fn take_directives(&mut self, syntax: &mut Syntax) -> Option<Directive> {
        let is_loop = matches!(syntax, Syntax::ForLoop(_));
        let attributes = tagged::attributes_mut(first_operand(syntax))?;
        let offered = crate::construct::whole::take_decided(attributes, self.offered_loops);
        let found = Directive::take(attributes, |_| true, self.errors);
        let mut kept = self.construct_directive.take_if(|_| is_loop).or(offered);
        self.construct_directive = None;
        for directive in found {
            let (at, name) = (Extent::of_span(directive.span), directive.kind.name());
            match directive.kind {
                Kind::ForLoop if !is_loop => {
                    let help = "move it to a `for` loop, or remove it";
                    self.refuse(at, "`acc::for_loop` stands on a `for` loop", help);
                }
                Kind::ForLoop | Kind::Atomic if kept.is_some() => {
                    let problem = format!("`acc::{name}` is a second directive on one statement");
                    self.refuse(at, problem, "put all the clauses in one directive");
                }
                Kind::ForLoop | Kind::Atomic => kept = Some(directive),
                kind => {
                    let inside = if self.in_routine {
                        "a routine"
                    } else {
                        "a kernel"
                    };
                    let help = match kind.is_compute() {
                        true => "write `acc::for_loop` on an inner loop",
                        false => "move it out, around the directive that starts the kernel",
                    };
                    self.refuse(
                        at,
                        format!("`acc::{name}` cannot stand inside {inside}"),
                        help,
                    );
                }
            }
        }
        kept
    }

    pub(super) fn block(&mut self, block: &mut syn::Block, name: Option<Lifetime>) -> Expr {
        let kind = self.labelled_block(block, name, Expect::Nothing);
        self.node(kind, Extent::of_span(block.brace_token.span.join()))
    }

    pub(super) fn labelled_block(
        &mut self,
        block: &mut syn::Block,
        name: Option<Lifetime>,
        expect: Expect,
    ) -> ExprKind {
        let label = name.is_some().then(|| self.enter(name, false));
        let (mark, items) = (self.locals.mark(), self.local_items.len());
        for statement in &block.stmts {
            if let syn::Stmt::Item(item) = statement {
                declared_names(item, &mut self.local_items);
            }
        }
        let outer = (self.local_items.len() > items).then(|| self.out.typing.enter_items());
        block.stmts.iter_mut().for_each(open_statement);
        let (stmts, tail) = match &mut block.stmts[..] {
            [before @ .., syn::Stmt::Expr(tail, None)] => (
                self.statements(before),
                Some(Box::new(self.expecting(tail, expect))),
            ),
            all => (self.statements(all), None),
        };
        if let Some(outer) = outer {
            self.out.typing.leave_items(outer, &block.stmts);
        }
        self.locals.leave(mark);
        self.local_items.truncate(items);
        if label.is_some() {
            self.targets.pop();
        }
        ExprKind::Block { label, stmts, tail }
    }

    fn statements(&mut self, all: &mut [syn::Stmt]) -> Vec<Stmt> {
        let (mut lowered, mut open) = (Vec::new(), None);
        for position in 0..all.len() {
            if self.out.typing.part_is_full() {
                if let Some((first, outer)) = open.take() {
                    self.out.typing.close_part(outer, &all[first..position]);
                }
                open = Some((position, self.out.typing.open_part()));
            }
            lowered.extend(self.statement(&mut all[position]));
        }
        if let Some((first, outer)) = open {
            self.out.typing.close_part(outer, &all[first..]);
        }
        lowered
    }

    pub(super) fn statement(&mut self, statement: &mut syn::Stmt) -> Option<Stmt> {
        match statement {
            syn::Stmt::Expr(value, _) => Some(Stmt::Expr(self.expr(value))),
            syn::Stmt::Local(local) => {
                let lowered = self.local(local);
                self.confirm_local(local, &lowered);
                Some(lowered)
            }
            syn::Stmt::Item(_) | syn::Stmt::Macro(_) => None,
        }
    }

    fn local(&mut self, local: &mut syn::Local) -> Stmt {
        let mut atomic = false;
        for directive in Directive::take(&mut local.attrs, |_| true, self.errors) {
            atomic = directive.is_atomic() && local.init.is_some();
            if !atomic {
                let problem = format!(
                    "`acc::{}` cannot stand on this `let`",
                    directive.kind.name()
                );
                self.refuse(Extent::of_span(directive.span), problem, "remove it");
            }
        }
        let Some(init) = &mut local.init else {
            let pat = self.irrefutable(&mut local.pat, Known::Unknown);
            return Stmt::Let {
                pat,
                value: None,
                otherwise: None,
            };
        };
        let value = Some(match atomic {
            true => self.atomic_read(&mut init.expr),
            false if let syn::Pat::Type(typed) = &local.pat => {
                self.expecting(&mut init.expr, Expect::of_type(&typed.ty))
            }
            false => self.expr(&mut init.expr),
        });
        let otherwise = init.diverge.as_mut().map(|(_, block)| self.expr(block));
        let pat = match otherwise {
            Some(_) => self.refutable(&mut local.pat),
            None => self.irrefutable(&mut local.pat, self.known(&init.expr)),
        };
        Stmt::Let {
            pat,
            value,
            otherwise,
        }
    }

    pub(super) fn control(&mut self, syntax: &mut Syntax) -> ExprKind {
        let mark = self.locals.mark();
        let kind = match syntax {
            Syntax::Let(it) => {
                // Its variables stay in scope for the rest of the condition and the branch.
                let value = self.boxed(&mut it.expr);
                return ExprKind::Matches {
                    pat: self.refutable(&mut it.pat),
                    value,
                };
            }
            Syntax::Loop(it) => {
                let label = self.enter(name_of(&it.label), true);
                let body = Box::new(self.block(&mut it.body, None));
                self.targets.pop();
                ExprKind::Loop { label, body }
            }
            Syntax::While(it) => self.while_loop(it),
            Syntax::Closure(it) => self.closure(it),
            Syntax::Break(it) => {
                let value = it.expr.as_mut().map(|value| self.boxed(value));
                match self.target(&it.label) {
                    Some(label) => ExprKind::Break { label, value },
                    None => self.refuse_exit("break", Extent::of(&it.break_token)),
                }
            }
            Syntax::Continue(it) => match self.target(&it.label) {
                Some(label) => ExprKind::Continue(label),
                None => self.refuse_exit("continue", Extent::of(&it.continue_token)),
            },
            Syntax::Return(it) => ExprKind::Return(it.expr.as_mut().map(|value| self.boxed(value))),
            Syntax::Unsafe(it) if super::libraries::has_call(&it.block) => self.unsafe_block(it),
            Syntax::Unsafe(it) => self.refuse_unsafe(it),
            Syntax::Async(_) | Syntax::Await(_) => {
                let help = "put the clause `async` on the directive";
                self.refuse(syntax, "a kernel cannot use futures", help)
            }
            _ => {
                let help = "compute it before the loop";
                self.refuse(syntax, "a kernel cannot use this expression", help)
            }
        };
        self.locals.leave(mark);
        kind
    }

    fn refuse_exit(&mut self, keyword: &str, at: Extent) -> ExprKind {
        let help = "set a flag under `reduction(||: flag)`, and test it after the loop";
        self.refuse(
            at,
            format!("`{keyword}` cannot leave a parallel loop"),
            help,
        )
    }

    fn refuse_unsafe(&mut self, block: &syn::ExprUnsafe) -> ExprKind {
        let mut statics = Vec::new();
        tokens::each_ident(quote::quote!(#block), &mut |name| {
            if is_capitalised(&name) && !name.to_string().contains(char::is_lowercase) {
                statics.push(name);
            }
        });
        let help = match statics.first() {
            Some(name) => format!(
                "if `{name}` is a `static mut`, make it an `acc::Global` under `#[acc::declare(create)]`"
            ),
            None => "index with `[]`: acc removes the checks that it can prove".to_owned(),
        };
        self.refuse(block, "a kernel cannot use `unsafe`", help)
    }

    fn closure(&mut self, closure: &mut syn::ExprClosure) -> ExprKind {
        let outside = std::mem::take(&mut self.targets);
        let params = closure.inputs.iter_mut();
        let params = params
            .map(|param| self.irrefutable(param, Known::Unknown))
            .collect();
        let body = self.boxed(&mut closure.body);
        self.targets = outside;
        let by_move = closure.capture.is_some();
        ExprKind::Closure {
            by_move,
            params,
            body,
        }
    }

    fn enter(&mut self, name: Option<Lifetime>, is_loop: bool) -> Label {
        let label = Label(self.labels);
        self.labels += 1;
        self.targets.push(Target {
            label,
            name,
            is_loop,
        });
        label
    }

    fn target(&self, name: &Option<Lifetime>) -> Option<Label> {
        let found = self.targets.iter().rfind(|target| match name {
            Some(_) => target.name == *name,
            None => target.is_loop,
        });
        found.map(|target| target.label)
    }

    fn while_loop(&mut self, syntax: &mut syn::ExprWhile) -> ExprKind {
        let label = self.enter(name_of(&syntax.label), true);
        let condition = self.boxed(&mut syntax.cond);
        let then = Box::new(self.block(&mut syntax.body, None));
        self.targets.pop();
        let at = condition.site;
        let otherwise = Some(Box::new(
            self.beside(at, ExprKind::Break { label, value: None }),
        ));
        let body = Box::new(self.beside(
            at,
            ExprKind::If {
                condition,
                then,
                otherwise,
            },
        ));
        ExprKind::Loop { label, body }
    }

    pub(super) fn for_loop(
        &mut self,
        syntax: &mut syn::ExprForLoop,
        mut directive: Option<Directive>,
    ) -> ExprKind {
        if let Some(directive) = &mut directive {
            crate::construct::collapse::square(syntax, directive, None);
        }
        if let Some(&Collapse { depth, span, .. }) =
            directive.as_ref().and_then(|it| it.collapse.as_ref())
        {
            let found = drop_semicolons(syntax, depth);
            if found < depth {
                let problem = format!(
                    "`collapse` or `tile` covers {depth} loops, but the nest has {found}\n\
                     each loop must be alone in the body of the one around it, with no directive"
                );
                let help = "write `collapse(force: n)` to allow statements between the loops, or cover fewer";
                self.refuse(Extent::of_span(span), problem, help);
            }
        }
        let directive = directive.map(|directive| self.loop_directive(&directive));
        let iterator = self.expr(&mut syntax.expr);
        let parallel = u32::from(directive.as_ref().is_some_and(|it| it.mode != Mode::Seq));
        self.parallel_depth += parallel;
        let (mark, label) = (self.locals.mark(), self.enter(name_of(&syntax.label), true));
        let pat = self.irrefutable(&mut syntax.pat, self.known(&syntax.expr).item());
        let body = self.block(&mut syntax.body, None);
        self.targets.pop();
        self.locals.leave(mark);
        self.parallel_depth -= parallel;
        ExprKind::For(Box::new(For {
            label,
            pat,
            iterator,
            body,
            directive,
        }))
    }

    fn loop_directive(&mut self, directive: &Directive) -> LoopDirective {
        let reductions = directive.reductions.iter().filter_map(|item| {
            let (place, site) = self.clause_place(&item.place)?;
            Some(Reduction {
                op: item.op,
                merger: item.merger.clone(),
                scans: item.scans,
                place,
                site,
                form: ReductionForm {
                    is_inferred: item.is_inferred,
                    ..Default::default()
                },
            })
        });
        LoopDirective {
            reductions: reductions.collect(),
            site: self.site(Extent::of_span(directive.span)),
            mode: directive.mode.unwrap_or(Mode::Parallel),
            levels: directive.levels,
            fast_math: directive.fast_math,
            collapse: directive.depth(),
            tile: (directive.tile.iter())
                .map(|size| quote::quote!(#size).to_string().parse().unwrap_or(16))
                .collect(),
            tile_sizes: directive.tile.iter().map(|it| self.tile_size(it)).collect(),
            privates: self.privates(directive),
        }
    }

    fn tile_size(&mut self, size: &Syntax) -> Expr {
        let mut variable = None;
        tokens::each_ident(quote::quote!(#size), &mut |name| {
            if self.locals.get(&name).is_some() || self.outer.get(&name).is_some() {
                variable = Some(name);
            }
        });
        let kind = match variable {
            Some(name) => {
                let problem = format!("a tile's size is a constant, but `{name}` is a variable");
                self.refuse(name, problem, "make it a `const`, or write `*`")
            }
            None => self.constant(&quote::quote!(((#size) as u32)), "tile".to_owned()),
        };
        self.node(kind, Extent::of(size))
    }

    pub(super) fn privates(&mut self, directive: &Directive) -> Vec<Private> {
        let privates = directive.privates.iter().filter_map(|item| {
            let (place, site) = self.clause_place(&item.place)?;
            Some(Private {
                place,
                first: item.first,
                site,
            })
        });
        privates.collect()
    }

    fn clause_place(&mut self, syntax: &Syntax) -> Option<(Place, Site)> {
        let (root, fields) = place_path(syntax)?;
        let Some(var) = root.get_ident().and_then(|name| self.variable(name)) else {
            let problem = format!("`{}` is not a variable here", place_text(syntax));
            let help = "name a variable from before the loop: a `let` inside it is private already";
            self.refuse(syntax, problem, help);
            return None;
        };
        Some((Place { var, fields }, self.site(Extent::of(syntax))))
    }
}

/// What holds the attributes of a statement such as `x += 1;`.
fn first_operand(syntax: &mut Syntax) -> &mut Syntax {
    let assigns = matches!(syntax, Syntax::Binary(it) if super::assigns(&it.op));
    match (syntax, assigns) {
        (Syntax::Assign(syn::ExprAssign { left, .. }), _)
        | (Syntax::Binary(syn::ExprBinary { left, .. }), true) => left,
        (whole, _) => whole,
    }
}

fn name_of(label: &Option<syn::Label>) -> Option<Lifetime> {
    label.as_ref().map(|label| label.name.clone())
}

/// Makes each loop of a collapsed nest the tail of the one around it, and counts the loops.
fn drop_semicolons(outer: &mut syn::ExprForLoop, depth: u32) -> u32 {
    match (depth, &mut outer.body.stmts[..]) {
        (2.., [syn::Stmt::Expr(Syntax::ForLoop(inner), semicolon)])
            if !inner.attrs.iter().any(|it| {
                it.path()
                    .segments
                    .first()
                    .is_some_and(|it| it.ident == "acc")
            }) =>
        {
            *semicolon = None;
            1 + drop_semicolons(inner, depth - 1)
        }
        _ => 1,
    }
}

/// Makes a macro statement an expression like any other.
fn open_statement(statement: &mut syn::Stmt) {
    if let syn::Stmt::Macro(it) = statement {
        let (attrs, mac) = (std::mem::take(&mut it.attrs), it.mac.clone());
        *statement = syn::Stmt::Expr(Syntax::Macro(syn::ExprMacro { attrs, mac }), it.semi_token);
    }
}

fn declared_names(item: &syn::Item, names: &mut Vec<String>) {
    fn imported(tree: &syn::UseTree, names: &mut Vec<String>) {
        match tree {
            syn::UseTree::Path(it) => imported(&it.tree, names),
            syn::UseTree::Name(it) => names.push(it.ident.to_string()),
            syn::UseTree::Rename(it) => names.push(it.rename.to_string()),
            syn::UseTree::Glob(_) => names.push("*".to_owned()),
            syn::UseTree::Group(it) => it.items.iter().for_each(|tree| imported(tree, names)),
        }
    }
    let name = match item {
        syn::Item::Use(it) => return imported(&it.tree, names),
        syn::Item::Const(it) => &it.ident,
        syn::Item::Static(it) => &it.ident,
        syn::Item::Fn(it) => &it.sig.ident,
        syn::Item::Struct(it) => &it.ident,
        syn::Item::Enum(it) => &it.ident,
        syn::Item::Type(it) => &it.ident,
        syn::Item::Mod(it) => &it.ident,
        _ => return,
    };
    names.push(name.to_string());
}
