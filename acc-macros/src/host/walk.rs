//! Walks host code in order, keeping its scopes, and puts the hooks where they must run.
//!
//! A hook cannot wrap a place without changing what it is, so the hooks for whole places go before
//! the *unit* that names them: a statement, a loop condition, a `match` arm, the right side of `&&`.
//! They run again after any part of the unit that may have run a kernel.

use super::Launch;
use super::closures::Closure;
use super::emit::{self, Access, Runtime};
use super::parameters::Function;
use super::regions::{OpenClause, Renaming};
use super::variables::{Bindings, Variable};
use crate::directive::{DefaultData, Directive, Kind};
use crate::errors::Errors;
use crate::names::{Names, unwrapped};
use crate::tokens;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use std::rc::Rc;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, Ident, Stmt, parse_quote};

/// What must precede one unit.
#[derive(Default)]
pub struct Unit {
    /// Declarations that its rewritten calls and closures use.
    pub setup: TokenStream,
    pub hooks: TokenStream,
    /// The closure that repeats the hooks, if anything calls it.
    again: Option<Ident>,
}

pub struct Walker<'a> {
    pub function: Function,
    pub launches: &'a [Launch],
    pub errors: &'a mut Errors,
    pub names: Names<Rc<Variable>>,
    /// The variables in scope, shadowed ones too.
    pub declared: Vec<Rc<Variable>>,
    /// The units that enclose this code, outermost first; and likewise below.
    pub units: Vec<Unit>,
    pub closures: Vec<Closure>,
    pub clauses: Vec<OpenClause>,
    pub renamings: Vec<Renaming>,
    pub default: Option<DefaultData>,
    /// The bodies of the function's own `macro_rules!`, which may name its variables.
    pub local_macros: TokenStream,
    /// Counts the launches, and the calls that may launch.
    pub activity: usize,
    /// Counts the closures that took links along, and so may launch when anything calls them.
    pub sharing_closures: usize,
    generated: usize,
}

impl<'a> Walker<'a> {
    pub fn new(function: Function, launches: &'a [Launch], errors: &'a mut Errors) -> Self {
        Self {
            function,
            launches,
            errors,
            names: Names::default(),
            declared: Vec::new(),
            units: Vec::new(),
            closures: Vec::new(),
            clauses: Vec::new(),
            renamings: Vec::new(),
            default: None,
            local_macros: TokenStream::new(),
            activity: 0,
            sharing_closures: 0,
            generated: 0,
        }
    }

    pub fn fresh(&mut self, role: &str) -> Ident {
        self.generated += 1;
        format_ident!("__acc_{role}{}", self.generated, span = Span::mixed_site())
    }

    pub fn scoped<R>(&mut self, walk: impl FnOnce(&mut Self) -> R) -> R {
        let (mark, count) = (self.names.mark(), self.declared.len());
        let result = walk(self);
        self.names.leave(mark);
        self.declared.truncate(count);
        result
    }

    /// Walks one unit, and returns the statements that must precede it.
    pub fn unit(&mut self, walk: impl FnOnce(&mut Self)) -> TokenStream {
        self.units.push(Unit::default());
        walk(self);
        let Unit {
            setup,
            hooks,
            again,
        } = self.units.pop().unwrap_or_default();
        match again {
            Some(again) => quote!(#setup let #again = || { #hooks }; #again();),
            None => quote!(#setup #hooks),
        }
    }

    pub fn set_up(&mut self, statements: TokenStream) {
        if let Some(unit) = self.units.last_mut() {
            unit.setup.extend(statements);
        }
    }

    /// Walks an expression that is a unit, and whose temporaries end with it.
    pub fn own_unit(&mut self, expr: &mut Expr) {
        let before = self.unit(|this| this.matched(expr, false));
        if !before.is_empty() {
            let value = unwrapped(expr);
            *expr = block(quote!(#before #value));
        }
    }

    /// Walks an expression after which nothing of the current unit runs.
    pub fn whole_unit(&mut self, expr: &mut Expr) {
        if let Some(directives) = self.take_regions(expr) {
            return self.regions(directives, expr);
        }
        match expr {
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr),
            Expr::Macro(call) => {
                if let Some(expansion) = self.macro_call(&mut call.mac) {
                    let attributes = &call.attrs;
                    *expr = Expr::Verbatim(quote!(#(#attributes)* #expansion));
                }
            }
            Expr::While(_) => self.while_loop(expr),
            Expr::If(branch) => self.branch(branch),
            Expr::Match(choice) => self.choice(choice),
            Expr::ForLoop(each) => {
                self.visit_attributes_mut(&mut each.attrs);
                self.visit_expr_mut(&mut each.expr);
                self.scoped(|this| {
                    this.declare_items(&each.pat, &each.expr);
                    this.visit_block_mut(&mut each.body);
                });
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// Walks an operand, and repeats the unit's hooks after it if it may run a kernel.
    fn operand(&mut self, expr: &mut Expr) {
        let before = (self.activity, self.sharing_closures);
        let was_call = matches!(expr, Expr::Call(_) | Expr::MethodCall(_));
        self.whole_unit(expr);
        // The operands of a plain call have repeated the hooks themselves.
        let is_plain = was_call && !matches!(expr, Expr::Verbatim(_));
        if self.sharing_closures != before.1 || self.activity != before.0 && !is_plain {
            self.repeat_hooks_after(expr, was_call);
        }
    }

    /// The expected type coerces a block's value, and so must reach it, but only guides a call's.
    fn repeat_hooks_after(&mut self, expr: &mut Expr, is_call: bool) {
        let fresh = self.fresh("hooks");
        if let Some(unit) = self.units.last_mut() {
            let again = unit.again.get_or_insert(fresh);
            emit::wrap(expr, |it| match is_call {
                true => emit::between(&quote!(()), it, &quote!(#again())),
                false => quote!(#Runtime::first(#it, #[allow(unreachable_code)] #again())),
            });
        }
    }

    /// Walks the value of a `let` or the like, which is all of its unit.
    pub fn matched(&mut self, value: &mut Expr, borrows_mutably: bool) {
        match value {
            _ if borrows_mutably => self.use_place(value, Access::Write),
            _ if runs_statements(value) => self.whole_unit(value),
            _ => self.visit_expr_mut(value),
        }
    }

    fn branch(&mut self, branch: &mut syn::ExprIf) {
        self.visit_attributes_mut(&mut branch.attrs);
        self.scoped(|this| {
            this.visit_expr_mut(&mut branch.cond);
            this.visit_block_mut(&mut branch.then_branch);
        });
        if let Some((_, otherwise)) = &mut branch.else_branch {
            self.own_unit(otherwise);
        }
    }

    fn choice(&mut self, choice: &mut syn::ExprMatch) {
        self.visit_attributes_mut(&mut choice.attrs);
        let borrows = |arm: &syn::Arm| Bindings::of(&arm.pat).borrow_mutably();
        self.matched(&mut choice.expr, choice.arms.iter().any(borrows));
        for arm in &mut choice.arms {
            self.scoped(|this| {
                this.declare_bindings(&arm.pat, false);
                if let Some((_, guard)) = &mut arm.guard {
                    this.condition(guard);
                }
                this.own_unit(&mut arm.body);
                arm.comma.get_or_insert_default();
            });
        }
    }

    /// Walks a condition that may not be evaluated. One that binds names cannot become a block.
    fn condition(&mut self, condition: &mut Expr) {
        match binds(condition) {
            true => self.visit_expr_mut(condition),
            false => self.own_unit(condition),
        }
    }

    fn while_loop(&mut self, expr: &mut Expr) {
        let Expr::While(repeat) = expr else { return };
        self.visit_attributes_mut(&mut repeat.attrs);
        let before = self.scoped(|this| {
            let before = this.unit(|this| this.condition(&mut repeat.cond));
            this.visit_block_mut(&mut repeat.body);
            before
        });
        if !before.is_empty() {
            let syn::ExprWhile {
                attrs,
                label,
                cond,
                body,
                ..
            } = repeat;
            let keyword = syn::Token![if](repeat.while_token.span);
            let test = quote!(#keyword #cond #body else { break });
            *expr = Expr::Verbatim(quote!(#(#attrs)* #label loop { #before #test }));
        }
    }

    /// Walks a statement, and returns the statements that must follow it.
    fn statement(&mut self, statement: &mut Stmt) -> TokenStream {
        match statement {
            Stmt::Local(local) => return self.local(local),
            Stmt::Item(syn::Item::Macro(definition)) => {
                self.local_macros.extend(definition.mac.tokens.clone());
            }
            Stmt::Item(_) => {}
            Stmt::Expr(expr, _) => self.matched(expr, false),
            Stmt::Macro(call) => {
                self.visit_attributes_mut(&mut call.attrs);
                if let Some(expansion) = self.macro_call(&mut call.mac) {
                    let attributes = &call.attrs;
                    let expansion = Expr::Verbatim(quote!(#(#attributes)* #expansion));
                    *statement = Stmt::Expr(expansion, call.semi_token);
                } else {
                    self.note_possible_declarations(&call.mac);
                }
            }
        }
        TokenStream::new()
    }

    fn local(&mut self, local: &mut syn::Local) -> TokenStream {
        self.visit_attributes_mut(&mut local.attrs);
        if let Some(aliases) = self.aliases(local) {
            return aliases;
        }
        let value = local.init.as_ref().map(|init| outline(&init.expr));
        if let Some(init) = &mut local.init {
            match &mut *init.expr {
                Expr::Closure(closure) => self.closure(closure, true),
                value => self.matched(value, Bindings::of(&local.pat).borrow_mutably()),
            }
            if let Some((_, otherwise)) = &mut init.diverge {
                self.whole_unit(otherwise);
                self.declare_bindings(&local.pat, false);
                return TokenStream::new();
            }
        }
        self.declare_pattern(&local.pat, None, value.as_ref());
        TokenStream::new()
    }
}

/// A copy of as much of `value` as tells its type, before it is rewritten.
fn outline(value: &Expr) -> Expr {
    match runs_statements(value) && !matches!(value, Expr::Macro(_)) {
        true => Expr::Verbatim(TokenStream::new()),
        false => value.clone(),
    }
}

pub fn block(statements: TokenStream) -> Expr {
    let mut block: syn::ExprBlock = parse_quote!({});
    block.block.stmts.push(tokens::opaque(statements));
    Expr::Block(block)
}

/// Whether a kernel may run as a direct part of `expr`.
fn runs_statements(expr: &Expr) -> bool {
    use Expr::{Block, Call, ForLoop, If, Loop, Macro, Match, MethodCall, Unsafe, While};
    matches!(
        expr,
        Block(_)
            | Call(_)
            | ForLoop(_)
            | If(_)
            | Loop(_)
            | Macro(_)
            | Match(_)
            | MethodCall(_)
            | Unsafe(_)
            | While(_)
    )
}

fn binds(condition: &Expr) -> bool {
    match unwrapped(condition) {
        Expr::Let(_) => true,
        Expr::Binary(both) => binds(&both.left) || binds(&both.right),
        _ => false,
    }
}

impl VisitMut for Walker<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| {
            for mut statement in std::mem::take(&mut block.stmts) {
                let mut after = TokenStream::new();
                let before = this.unit(|this| after = this.statement(&mut statement));
                let generated =
                    |code: TokenStream| (!code.is_empty()).then(|| tokens::opaque(code));
                block.stmts.extend(generated(before));
                block.stmts.push(statement);
                block.stmts.extend(generated(after));
            }
        });
    }

    /// Walks an expression whose value is used.
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            _ if runs_statements(expr) => self.operand(expr),
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => self.use_value(expr),
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => self.use_value(expr),
            Expr::Reference(borrow) => {
                self.use_place(
                    &mut borrow.expr,
                    Access::of_borrow(borrow.mutability.is_some()),
                );
            }
            Expr::RawAddr(borrow) => self.use_place(&mut borrow.expr, Access::Write),
            Expr::Assign(_) => self.assignment(expr),
            Expr::Binary(pair) => self.binary(pair),
            Expr::Let(test) => {
                match Bindings::of(&test.pat).borrow_mutably() {
                    true => self.use_place(&mut test.expr, Access::Write),
                    false => self.visit_expr_mut(&mut test.expr),
                }
                self.declare_bindings(&test.pat, false);
            }
            Expr::Closure(closure) => self.closure(closure, false),
            Expr::Async(task) => self.async_block(task),
            Expr::Const(_) => {}
            Expr::Verbatim(tokens) => self.opaque_tokens(tokens),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// Region directives are gone by now from wherever they may stand.
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        let is_region = |kind| matches!(kind, Kind::Data | Kind::HostData);
        for directive in Directive::take(attributes, is_region, self.errors) {
            let name = directive.kind.name();
            self.errors.report(
                Ident::new(name, directive.span),
                format!("`acc::{name}` stands on a block or a loop"),
                "put braces around the statements that the region covers",
            );
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

impl Walker<'_> {
    fn binary(&mut self, pair: &mut syn::ExprBinary) {
        use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
        self.visit_attributes_mut(&mut pair.attrs);
        match pair.op {
            And(_) | Or(_) => {
                self.visit_expr_mut(&mut pair.left);
                let before = self.activity;
                self.condition(&mut pair.right);
                if self.activity != before && !binds(&pair.right) {
                    self.repeat_hooks_after(&mut pair.right, true);
                }
            }
            Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) => {
                self.use_place(&mut pair.left, Access::Read);
                self.use_place(&mut pair.right, Access::Read);
            }
            op if quote!(#op).to_string().ends_with('=') => {
                self.use_place(&mut pair.left, Access::Write);
                self.visit_expr_mut(&mut pair.right);
            }
            _ => {
                self.visit_expr_mut(&mut pair.left);
                self.visit_expr_mut(&mut pair.right);
            }
        }
    }
}
