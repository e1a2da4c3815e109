//! Walks host code in order, keeping its scopes, and puts each hook at the point of its use.
//!
//! The variables that generated code needs are declared before the *unit* that uses them: a
//! statement, a loop's condition, a `match` arm or a closure's body.

use super::Launch;
use super::assign::is_compound;
use super::closures::{Closure, Standing};
use super::control::Value;
use super::emit::{self, Intent};
use super::parameters::Function;
use super::places::is_place;
use super::regions::{OpenClause, Renaming};
use super::variables::Variable;
use crate::directive::{DefaultData, Directive, Kind};
use crate::errors::Errors;
use crate::names::{Names, unwrapped};
use crate::{tagged, tokens};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::HashSet;
use std::rc::Rc;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Block, Expr, Ident, Item, Pat, Stmt, parse_quote};

/// A function or an import that a block declares.
pub struct LocalItem {
    pub name: Ident,
    /// It is a function with no directive.
    pub is_plain: bool,
}

pub struct Walker<'a> {
    pub function: Function,
    pub launches: &'a [Launch],
    pub errors: &'a mut Errors,
    pub names: Names<Rc<Variable>>,
    /// The variables in scope, shadowed ones too.
    pub declared: Vec<Rc<Variable>>,
    /// The statements for before each unit that encloses this code, outermost first; and likewise below.
    units: Vec<Vec<TokenStream>>,
    pub closures: Vec<Closure>,
    pub clauses: Vec<OpenClause>,
    pub renamings: Vec<Renaming>,
    pub items: Vec<LocalItem>,
    pub default: Option<DefaultData>,
    /// The bodies of the function's own `macro_rules!`, which may name its variables.
    pub local_macros: TokenStream,
    /// The words in all the function's macros that acc does not know.
    pub macro_words: HashSet<String>,
    /// The names that are assigned a borrow somewhere in the function.
    pub given_borrows: HashSet<String>,
    pub generated: usize,
}

impl<'a> Walker<'a> {
    pub fn new(
        function: Function,
        body: &Block,
        launches: &'a [Launch],
        errors: &'a mut Errors,
    ) -> Self {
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
            items: Vec::new(),
            default: None,
            local_macros: TokenStream::new(),
            macro_words: super::macros::words_in_unknown_macros(body),
            given_borrows: super::assign::given_borrows(body),
            generated: 0,
        }
    }

    pub fn fresh(&mut self, role: &str) -> Ident {
        self.generated += 1;
        format_ident!("__acc_{role}{}", self.generated, span = Span::mixed_site())
    }

    pub fn scoped<R>(&mut self, walk: impl FnOnce(&mut Self) -> R) -> R {
        let (mark, count, items) = (self.names.mark(), self.declared.len(), self.items.len());
        let result = walk(self);
        self.names.leave(mark);
        self.declared.truncate(count);
        self.items.truncate(items);
        result
    }

    /// Walks one unit, and returns the statements that must precede it.
    pub fn unit(&mut self, walk: impl FnOnce(&mut Self)) -> Vec<TokenStream> {
        self.units.push(Vec::new());
        walk(self);
        self.units.pop().unwrap_or_default()
    }

    /// Puts one statement before the current unit.
    pub fn set_up(&mut self, statement: TokenStream) {
        if let Some(unit) = self.units.last_mut() {
            unit.push(statement);
        }
    }

    /// Walks an expression that is a unit, and whose temporaries end with it.
    pub fn own_unit(&mut self, expr: &mut Expr, walk: &mut Value<'_, 'a>) {
        let setup = self.unit(|this| walk(this, expr));
        if !setup.is_empty() {
            let value = unwrapped(expr);
            *expr = block(quote!(#(#setup)* #value));
        }
    }

    /// Walks a block, and with `value` the expression at its end.
    pub fn block(&mut self, block: &mut Block, value: &mut Value<'_, 'a>) {
        self.scoped(|this| {
            block.stmts.iter().for_each(|it| this.note_item(it));
            let count = block.stmts.len();
            for (position, mut statement) in
                std::mem::take(&mut block.stmts).into_iter().enumerate()
            {
                let conditions = conditions_of(&mut statement);
                let mut after = TokenStream::new();
                let setup = this.unit(|this| match &mut statement {
                    Stmt::Expr(expr, None) if position + 1 == count => this.attributed(expr, value),
                    statement => after = this.statement(statement),
                });
                let setup = setup.iter().map(|it| quote!(#(#conditions)* #it)).collect();
                let generated =
                    |code: TokenStream| (!code.is_empty()).then(|| tokens::opaque(code));
                block.stmts.extend(generated(setup));
                block.stmts.push(statement);
                block.stmts.extend(generated(after));
            }
        });
    }

    fn note_item(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Item(Item::Fn(function)) => self.items.push(LocalItem {
                name: function.sig.ident.clone(),
                is_plain: function
                    .attrs
                    .iter()
                    .all(|it| it.path().is_ident("doc") || it.path().is_ident("inline")),
            }),
            Stmt::Item(Item::Use(import)) => tokens::each_ident(quote!(#import), &mut |name| {
                self.items.push(LocalItem {
                    name,
                    is_plain: false,
                });
            }),
            _ => {}
        }
    }

    /// Walks the expression of a statement, whose attributes must stay in front.
    fn attributed(&mut self, expr: &mut Expr, walk: &mut Value<'_, 'a>) {
        let has_region = super::regions::region_attributes(expr).is_some();
        let attributes = tagged::attributes_mut(expr)
            .filter(|_| !has_region)
            .map(std::mem::take);
        let mut attributes = attributes.unwrap_or_default();
        self.visit_attributes_mut(&mut attributes);
        walk(self, expr);
        if !attributes.is_empty() {
            *expr = Expr::Verbatim(quote!(#(#attributes)* #expr));
        }
    }

    /// Walks a statement, and returns the statements that must follow it.
    fn statement(&mut self, statement: &mut Stmt) -> TokenStream {
        match statement {
            Stmt::Local(local) => return self.local(local),
            Stmt::Item(Item::Macro(definition)) => {
                self.local_macros.extend(definition.mac.tokens.clone())
            }
            Stmt::Item(_) => {}
            Stmt::Expr(expr, _) => self.attributed(expr, &mut |this, expr| {
                this.name_views(expr);
                this.visit_expr_mut(expr);
            }),
            Stmt::Macro(call) => {
                self.visit_attributes_mut(&mut call.attrs);
                if let Some(expansion) = self.directive_macro(&call.mac) {
                    let attributes = &call.attrs;
                    *statement = Stmt::Expr(
                        Expr::Verbatim(quote!(#(#attributes)* #expansion)),
                        call.semi_token,
                    );
                } else {
                    let hooks = self.macro_call(&mut call.mac);
                    if !hooks.is_empty() {
                        self.set_up(quote!({ #hooks }));
                    }
                    self.note_possible_declarations(&call.mac);
                }
            }
        }
        TokenStream::new()
    }

    fn local(&mut self, local: &mut syn::Local) -> TokenStream {
        self.visit_attributes_mut(&mut local.attrs);
        let Some(init) = &mut local.init else {
            self.declare_pattern(&local.pat, None, None);
            return match local.attrs.iter().any(is_condition) {
                true => TokenStream::new(),
                false => self.await_references(&local.pat),
            };
        };
        let outline = outline(&init.expr);
        if let Expr::Closure(closure) = &mut *init.expr {
            let hooks = self.closure(closure, Standing::Named);
            if !hooks.is_empty() {
                self.set_up(quote!({ #hooks }));
            }
            self.declare_pattern(&local.pat, None, None);
            return TokenStream::new();
        }
        let may_carry = !local.attrs.iter().any(is_condition);
        let mut matched = self.scrutinee(&mut init.expr, &[&local.pat], may_carry);
        match (matched.prefix.take(), &local.pat) {
            (None, _) => {}
            (Some(prefix), Pat::Ident(name)) if name.by_ref.is_none() => {
                emit::precede(&mut init.expr, &prefix)
            }
            (Some(prefix), _) => self.set_up(quote!(let _ = #prefix;)),
        }
        match &mut init.diverge {
            Some((_, otherwise)) => {
                self.visit_expr_mut(otherwise);
                self.declare_bindings(&local.pat, false);
            }
            None => self.declare_pattern(&local.pat, None, Some(&outline)),
        }
        self.bind_pattern(&local.pat, &matched)
    }

    /// Walks the operands of a comparison, which it borrows.
    fn comparison(&mut self, expr: &mut Expr) {
        let Expr::Binary(pair) = expr else { return };
        let left = self.use_place(&mut pair.left, Intent::Read);
        let mut right = self.use_place(&mut pair.right, Intent::Read);
        if !super::arguments::is_inert(&pair.left)
            && left.is_none()
            && let Some(hooks) = right.take()
        {
            emit::follow(&mut pair.left, &hooks);
        }
        if left.is_some() || right.is_some() {
            let hooks = left.into_iter().chain(right);
            emit::precede(expr, &quote!((#(#hooks,)*)));
        }
    }

    fn struct_literal(&mut self, expr: &mut Expr) {
        let Expr::Struct(literal) = expr else { return };
        for field in &mut literal.fields {
            match field.attrs.is_empty() {
                true => self.visit_expr_mut(&mut field.expr),
                false => self.own_unit(&mut field.expr, &mut Self::visit_expr_mut),
            }
            emit::spell_out(field);
        }
        let Some(hooks) = literal
            .rest
            .as_mut()
            .and_then(|rest| self.use_place(rest, Intent::Value))
        else {
            return;
        };
        match literal
            .fields
            .iter_mut()
            .rfind(|it| !super::arguments::is_inert(&it.expr) && it.attrs.is_empty())
        {
            Some(last) => emit::follow_value(&mut last.expr, &hooks),
            None => emit::precede(expr, &hooks),
        }
    }
}

fn is_condition(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg")
}

/// The `cfg` attributes of a statement, which what is declared for it must share.
fn conditions_of(statement: &mut Stmt) -> Vec<Attribute> {
    let attributes = match statement {
        Stmt::Local(local) => Some(&mut local.attrs),
        Stmt::Macro(call) => Some(&mut call.attrs),
        Stmt::Expr(expr, _) => tagged::attributes_mut(expr),
        Stmt::Item(_) => None,
    };
    attributes
        .into_iter()
        .flatten()
        .filter(|it| is_condition(it))
        .map(|it| it.clone())
        .collect()
}

/// A copy of as much of `value` as tells its type, before it is rewritten.
fn outline(value: &Expr) -> Expr {
    match unwrapped(value) {
        Expr::Reference(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Macro(_) => {
            value.clone()
        }
        _ => Expr::PLACEHOLDER,
    }
}

pub fn block(statements: TokenStream) -> Expr {
    let mut block: syn::ExprBlock = parse_quote!({});
    block.block.stmts.push(tokens::opaque(statements));
    Expr::Block(block)
}

/// Whether a condition declares variables.
pub fn binds(condition: &Expr) -> bool {
    match unwrapped(condition) {
        Expr::Let(_) => true,
        Expr::Binary(both) => binds(&both.left) || binds(&both.right),
        _ => false,
    }
}

impl VisitMut for Walker<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.block(block, &mut Self::visit_expr_mut);
    }

    /// Walks an expression whose value is used.
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
        if let Some(directives) = self.take_regions(expr) {
            return self.regions(directives, expr);
        }
        if matches!(expr, Expr::MethodCall(_))
            && self.gives_parts(expr)
            && self.is_worth_a_look(expr)
        {
            return self.with_parts(expr, |this, part| {
                let touch = this.touch(part, Intent::Value);
                quote!(#touch;)
            });
        }
        let prefix = match expr {
            Expr::Call(_) => return self.function_call(expr),
            Expr::MethodCall(_) => return self.method_call(expr, None),
            Expr::If(_) | Expr::Match(_) => return self.choice(expr, &mut Self::visit_expr_mut),
            Expr::While(_) => return self.while_loop(expr),
            Expr::ForLoop(each) => return self.for_loop(each),
            Expr::Let(_) => return self.chained_let(expr),
            Expr::Assign(_) => return self.assignment(expr),
            Expr::Struct(_) => return self.struct_literal(expr),
            Expr::Binary(pair) if is_compound(pair.op) => return self.compound_assignment(expr),
            Expr::Binary(syn::ExprBinary {
                op: Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_),
                ..
            }) => {
                return self.comparison(expr);
            }
            Expr::Const(_) => None,
            Expr::Paren(_) | Expr::Group(_) => return visit_mut::visit_expr_mut(self, expr),
            Expr::Reference(borrow) => self.use_place(
                &mut borrow.expr,
                Intent::of_borrow(borrow.mutability.is_some()),
            ),
            Expr::RawAddr(borrow) => self.use_place(&mut borrow.expr, Intent::Write),
            // The type that is expected of these says nothing of their operand's.
            Expr::Cast(syn::ExprCast { expr: operand, .. })
            | Expr::Unary(syn::ExprUnary {
                op: syn::UnOp::Neg(_) | syn::UnOp::Not(_),
                expr: operand,
                ..
            }) => self.use_place(operand, Intent::Value),
            Expr::Macro(call) => match self.directive_macro(&call.mac) {
                Some(expansion) => return *expr = Expr::Verbatim(expansion),
                None => {
                    let hooks = self.macro_call(&mut call.mac);
                    return emit::open_with(expr, &hooks);
                }
            },
            Expr::Closure(closure) => {
                let hooks = self.closure(closure, Standing::Loose);
                return emit::open_with(expr, &hooks);
            }
            Expr::Async(task) => {
                let hooks = self.async_block(task);
                return emit::open_with(expr, &hooks);
            }
            Expr::Verbatim(tokens) => {
                let hooks = self.opaque_tokens(tokens);
                if !hooks.is_empty() {
                    *expr = block(quote!(#hooks #tokens));
                }
                return;
            }
            _ if is_place(expr) => self.use_place(expr, Intent::Value),
            _ => return visit_mut::visit_expr_mut(self, expr),
        };
        if let Some(prefix) = prefix {
            emit::precede(expr, &prefix);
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
