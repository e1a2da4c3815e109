//! Lowers Rust's syntax to the IR, and [tags](crate::tagged) the syntax on the way.

mod atomic;
mod branches;
mod calls;
mod capitals;
mod coercions;
mod control;
mod expr;
mod extent;
mod libraries;
mod literal;
mod macros;
mod message;
mod paths;
mod pattern;
mod results;
mod spelling;

pub use expr::assigns;
pub use extent::Extent;
pub use macros::repeated_element;

use crate::directive::Directive;
use crate::errors::Errors;
use crate::host::Uses;
use crate::known::Known;
use crate::names::{Names, unwrapped};
use crate::scope::{Binding, Scope};
use crate::tagged;
use crate::typing::Typing;
use acc_kernels::analysis::Diagnostic;
use acc_kernels::ir::{
    Body, Expr, ExprKind, Origin, Pat, Private, Receiver, Site, Slot, Stmt, Var, VarId,
};
use quote::ToTokens;
use std::collections::HashMap;
use std::fmt::Display;
use std::rc::Rc;
use syn::Ident;
use syn::ext::IdentExt;

/// What lowering learns beside the IR.
#[derive(Default)]
pub struct Lowered {
    /// Where each site lies.
    pub extents: Vec<Extent>,
    /// The variable that each path names.
    pub var_at: HashMap<Site, VarId>,
    /// The name of each variable.
    pub idents: Vec<Ident>,
    pub typing: Typing,
    pub uses: Uses,
}

impl Lowered {
    pub fn source(&self) -> crate::cpu::Source<'_> {
        crate::cpu::Source {
            var_at: &self.var_at,
            idents: &self.idents,
        }
    }

    pub fn report(&self, diagnostics: Vec<Diagnostic>, errors: &mut Errors) {
        for diagnostic in diagnostics {
            let lines = std::iter::once(diagnostic.headline).chain(diagnostic.details);
            let problem = lines.collect::<Vec<_>>().join("\n");
            let extent = self.extents[diagnostic.site.index()];
            errors.report(extent, problem, diagnostic.help);
        }
    }
}

/// What a region takes from the construct around it.
pub struct Construct<'a> {
    pub function: &'a Ident,
    /// The directive of the loop that is the code's tail.
    pub directive: Option<&'a Directive>,
    /// An enclosing `acc::parallel`.
    pub gang: Option<&'a Directive>,
    /// For the offer of a whole region, the directives of the loops among its own statements.
    pub offered_loops: Option<Vec<Directive>>,
}

/// Lowers a region's `code`. The list holds the private places of its `acc::parallel`.
pub fn region(
    code: &mut syn::Block,
    construct: &Construct<'_>,
    outer: &Scope,
    errors: &mut Errors,
) -> (Body, Vec<Private>, Lowered) {
    capitals::mark_variables(code);
    let mut lowering = Lowering::new(outer, errors);
    lowering.out.typing.tentative = construct.offered_loops.is_some();
    lowering.out.typing.is_generic = lowering.out.typing.tentative;
    lowering.offered_loops = construct.offered_loops.as_deref().unwrap_or_default();
    let (last, before) = match code.stmts.split_last_mut() {
        Some((syn::Stmt::Expr(last, _), before)) => (Some(last), before),
        _ => (None, &mut [][..]),
    };
    let gang_private = construct.gang.map(|gang| lowering.privates(gang));
    let stmts = before.iter_mut().filter_map(|it| lowering.statement(it));
    let stmts: Vec<Stmt> = stmts.collect();
    lowering.construct_directive = construct.directive.cloned();
    let tail = last.map(|last| Box::new(lowering.expr(last)));
    let extent = Extent::of_span(code.brace_token.span.join());
    let label = None;
    let code = lowering.node(ExprKind::Block { label, stmts, tail }, extent);
    let (body, lowered) = lowering.finish(construct.function, Vec::new(), None, code);
    (body, gang_private.unwrap_or_default(), lowered)
}

/// The `impl` block or the trait around a routine.
pub struct Owner<'a> {
    /// Its type, where that is known.
    pub ty: Option<&'a syn::Type>,
    /// It may have type parameters.
    pub is_generic: bool,
}

/// Lowers a routine.
pub fn routine(
    signature: &syn::Signature,
    code: &mut syn::Block,
    owner: Option<&Owner<'_>>,
    errors: &mut Errors,
) -> (Body, Lowered) {
    capitals::mark_variables(code);
    let mut outer = Scope::default();
    outer.is_unsafe = signature.unsafety.is_some();
    let mut lowering = Lowering::new(&outer, errors);
    lowering.in_routine = true;
    lowering.out.typing.is_generic = owner.is_some_and(|it| it.is_generic)
        || signature.generics.type_params().next().is_some()
        || crate::tokens::mentions(&signature.inputs, |word| word == "impl");
    lowering.returns_reference = matches!(&signature.output, syn::ReturnType::Type(_, ty) if coercions::may_be_reference(ty));
    let self_is = owner.and_then(|it| it.ty);
    let mut receiver = None;
    let mut params = Vec::new();
    for input in &signature.inputs {
        params.push(match input {
            syn::FnArg::Typed(param) => {
                lowering.refuse_type(&param.ty);
                lowering.irrefutable(&mut (*param.pat).clone(), Known::of_type(&param.ty))
            }
            syn::FnArg::Receiver(this) => {
                let by_value = this.reference.is_none() && this.colon_token.is_none();
                let ty = self_is.filter(|_| by_value).unwrap_or(&this.ty);
                receiver = Some(match ty {
                    syn::Type::Reference(it) if it.mutability.is_some() => Receiver::Mutable,
                    syn::Type::Reference(_) => Receiver::Shared,
                    _ => Receiver::Value,
                });
                let mutable = this.reference.is_none() && this.mutability.is_some();
                let known = self_is.map_or(Known::Unknown, Known::of_type);
                pattern::bind(lowering.declare(&this.self_token.into(), mutable, known))
            }
        });
    }
    let code = lowering.block(code, None);
    lowering.coerce_result(&code);
    lowering.finish(&signature.ident, params, receiver, code)
}

struct Lowering<'a> {
    outer: &'a Scope,
    errors: &'a mut Errors,
    out: Lowered,
    vars: Vec<Var>,
    about_var: Vec<AboutVar>,
    locals: Names<VarId>,
    captured: Vec<(Rc<Binding>, VarId)>,
    /// What the expression at each site is.
    known_at: Vec<Known>,
    spellings: Vec<u64>,
    targets: Vec<control::Target>,
    labels: u32,
    /// How many parallel loops lie around the code being lowered.
    parallel_depth: u32,
    /// The items that the enclosing blocks declare; `*` stands for a glob import.
    local_items: Vec<String>,
    /// Waits for the construct's own loop.
    construct_directive: Option<Directive>,
    offered_loops: &'a [Directive],
    in_routine: bool,
    /// The routine may give a reference, to which rustc may coerce another.
    returns_reference: bool,
    confirmations: Vec<(Site, Slot)>,
}

#[derive(Clone, Copy)]
struct AboutVar {
    known: Known,
    parallel_depth: u32,
}

impl<'a> Lowering<'a> {
    fn new(outer: &'a Scope, errors: &'a mut Errors) -> Self {
        Self {
            outer,
            errors,
            out: Lowered::default(),
            vars: Vec::new(),
            about_var: Vec::new(),
            locals: Names::default(),
            captured: Vec::new(),
            known_at: Vec::new(),
            spellings: Vec::new(),
            targets: Vec::new(),
            labels: 0,
            parallel_depth: 0,
            local_items: Vec::new(),
            construct_directive: None,
            offered_loops: &[],
            in_routine: false,
            returns_reference: false,
            confirmations: Vec::new(),
        }
    }

    fn finish(
        mut self,
        name: &Ident,
        params: Vec<Pat>,
        receiver: Option<Receiver>,
        code: Expr,
    ) -> (Body, Lowered) {
        self.confirmations.sort();
        let body = Body {
            confirmations: self.confirmations,
            name: name.unraw().to_string(),
            vars: self.vars,
            positions: self.out.extents.iter().map(Extent::position).collect(),
            spellings: self.spellings,
            params,
            receiver,
            code,
        };
        (body, self.out)
    }

    fn site(&mut self, extent: Extent) -> Site {
        self.out.extents.push(extent);
        self.known_at.push(Known::Unknown);
        self.spellings.push(0);
        Site(self.known_at.len() as u32 - 1)
    }

    fn node(&mut self, kind: ExprKind, extent: Extent) -> Expr {
        let site = self.site(extent);
        Expr { kind, site }
    }

    /// What an expression that has been lowered is.
    fn known(&self, expr: &syn::Expr) -> Known {
        tagged::site(unwrapped(expr)).map_or(Known::Unknown, |site| self.known_at[site.index()])
    }

    /// Reports a construct that kernels may not contain, and gives a stand-in for it.
    fn refuse(&mut self, at: impl ToTokens, problem: impl Display, help: impl Display) -> ExprKind {
        self.errors.report(at, problem, help);
        ExprKind::Tuple(Vec::new())
    }

    fn refuse_type(&mut self, ty: &syn::Type) {
        if crate::tokens::mentions(ty, |word| word == "dyn") {
            let help = "take a type parameter or `impl Trait`, or `match` on an enum";
            self.refuse(ty, "a kernel cannot use `dyn`", help);
        }
    }

    fn new_var(&mut self, ident: &Ident, mutable: bool, origin: Origin, known: Known) -> VarId {
        self.vars.push(Var {
            name: ident.unraw().to_string(),
            mutable,
            origin,
        });
        let inside = origin == Origin::Local;
        self.about_var.push(AboutVar {
            known,
            parallel_depth: if inside { self.parallel_depth } else { 0 },
        });
        self.out.idents.push(ident.clone());
        VarId(self.vars.len() as u32 - 1)
    }

    fn declare(&mut self, ident: &Ident, mutable: bool, known: Known) -> VarId {
        let var = self.new_var(ident, mutable, Origin::Local, known);
        self.locals.declare(ident, var);
        var
    }

    /// A variable that the user's code cannot name.
    fn temporary(&mut self, name: &str, at: Extent) -> VarId {
        self.new_var(
            &Ident::new(name, at.first),
            false,
            Origin::Local,
            Known::Unknown,
        )
    }

    fn variable(&mut self, ident: &Ident) -> Option<VarId> {
        let local = match self.outer.exactly(ident) {
            Some(_) => self.locals.exactly(ident),
            None => self.locals.get(ident),
        };
        if let Some(var) = local {
            return Some(*var);
        }
        if self.local_items.contains(&ident.to_string()) {
            return None;
        }
        let binding = self.outer.get(ident)?;
        let earlier = self.captured.iter().find(|(it, _)| Rc::ptr_eq(it, binding));
        Some(earlier.map(|(_, var)| *var).unwrap_or_else(|| {
            let var = self.new_var(ident, binding.mutable, binding.origin, binding.known);
            self.captured.push((binding.clone(), var));
            var
        }))
    }
}
