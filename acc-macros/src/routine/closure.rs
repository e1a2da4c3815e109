//! `#[acc::routine]` on a closure in an offload function.
//!
//! The closure is made to capture one tuple of all that it uses, so that a kernel which is handed
//! it can capture that tuple. Its routine takes the tuple, and gives the closure again.

use crate::errors::Errors;
use crate::lower::{self, Construct, Owner};
use crate::scope::Scope;
use crate::tagged::{self, Untag};
use crate::tokens::{allow_all, each_ident, mentions};
use crate::{cpu, names};
use acc_kernels::analysis;
use acc_kernels::ir::{self, Origin};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Ident, Signature, Stmt, Type};

/// The parameters that are functions, each with its bound: `Fn`, `FnMut` or `FnOnce`.
pub fn function_parameters(signature: &Signature) -> Vec<(Ident, Ident)> {
    fn bound_in(syntax: &impl ToTokens) -> Option<Ident> {
        let mut found = None;
        each_ident(syntax.to_token_stream(), &mut |word| {
            if word == "Fn" || word == "FnMut" || word == "FnOnce" {
                found.get_or_insert(word);
            }
        });
        found
    }
    fn bound_of(ty: &Type, generics: &syn::Generics) -> Option<Ident> {
        let name = match ty {
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. }) => {
                return bound_of(elem, generics);
            }
            Type::ImplTrait(_) | Type::TraitObject(_) => return bound_in(ty),
            Type::Path(it) => it.path.get_ident()?,
            _ => return None,
        };
        let stated = generics
            .where_clause
            .iter()
            .flat_map(|it| &it.predicates)
            .filter_map(|it| match it {
                syn::WherePredicate::Type(it) if mentions(&it.bounded_ty, |word| word == name) => {
                    Some(&it.bounds)
                }
                _ => None,
            });
        let inline = generics
            .type_params()
            .filter(|it| it.ident == *name)
            .map(|it| &it.bounds);
        inline.chain(stated).find_map(bound_in)
    }
    let params = signature.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(param) if let syn::Pat::Ident(name) = &*param.pat => Some((
            name.ident.clone(),
            bound_of(&param.ty, &signature.generics)?,
        )),
        _ => None,
    });
    params.collect()
}

/// What stands for `syntax`, which is in `function`.
pub fn closure(syntax: &ExprClosure, function: &Ident, scope: &Scope, errors: &mut Errors) -> Expr {
    let earlier = errors.count();
    let (mut code, captures) = with_one_capture(syntax, function, scope, errors);
    if errors.count() > earlier {
        return syntax.clone().into();
    }
    let mut signature: Signature = syn::parse_quote!(fn closure(__acc_captures: _));
    signature.ident = function.clone();
    let owner = Owner {
        ty: None,
        is_generic: true,
    };
    let (mut ir, lowered) = lower::routine(&signature, &mut code, Some(&owner), errors);
    lowered.report(analysis::check_routine(&mut ir), errors);
    let Some(Stmt::Expr(Expr::Closure(mut real), _)) =
        cpu::expand_routine(&ir, code.clone(), &lowered.source())
            .stmts
            .pop()
    else {
        return syntax.clone().into();
    };
    let body = &real.body;
    *real.body = Expr::Verbatim(quote!({ let __acc_captures = &__acc_captures; #body }));
    let types: Vec<_> = (0..syntax.inputs.len())
        .map(|n| format_ident!("A{n}"))
        .collect();
    let maker = lowered.typing.describe(
        &ir::encode(&ir),
        function.span(),
        &lowered.extents,
        code,
        |Block { stmts, .. }| {
            quote!(|| {
                fn alike<#(#types,)* R>(
                    _: __acc::Slot<impl ::core::ops::FnOnce(#(#types),*) -> R>,
                    _: impl ::core::ops::FnOnce(#(#types),*) -> R,
                ) {}
                __acc::diverge();
                let __acc_captures = &__acc_captured.never();
                alike(__acc_closure, #(#stmts)*)
            })
        },
    );
    let allow = allow_all();
    // The closure comes first, so that the callee gives its parameters their types, and its own
    // type is known by the time that the rest is checked.
    let made = Expr::Verbatim(quote!({
        let __acc_captured = ::acc::__private::typing::Slot::new();
        __acc_captured.of(&__acc_captures);
        let __acc_closure = ::acc::__private::typing::Slot::new();
        let mut __acc_is_entered = false;
        loop {
            if __acc_is_entered {
                break #real;
            }
            #allow
            {
                use ::acc::__private::typing::Resolve as _;
                if false {
                    break __acc_closure.never();
                }
                if !__acc_closure.is_marked() {
                    (&&&&__acc_captured).__acc_resolve();
                    unsafe { __acc_closure.mark(__acc_captured, #maker) };
                }
                __acc_is_entered = true;
            }
        }
    }));
    // Taking the captures is host code like any other.
    let mut block: syn::ExprBlock = syn::parse_quote!({ let __acc_captures = (#(#captures,)*); });
    block.block.stmts.push(Stmt::Expr(made, None));
    block.into()
}

/// Whether [`closure`] made `expr`.
pub fn stands_for_closure(expr: &Expr) -> bool {
    matches!(expr, Expr::Block(it) if matches!(it.block.stmts.first(),
        Some(Stmt::Local(first)) if mentions(&first.pat, |name| name == "__acc_captures")))
}

/// A block that gives the closure, with each outer place as a field of `__acc_captures`, and the
/// values of those fields.
fn with_one_capture(
    syntax: &ExprClosure,
    function: &Ident,
    scope: &Scope,
    errors: &mut Errors,
) -> (Block, Vec<TokenStream>) {
    let by_move = ExprClosure {
        capture: Some(Default::default()),
        ..syntax.clone()
    };
    let mut code: Block = syn::parse_quote!({});
    code.stmts.push(Stmt::Expr(by_move.into(), None));
    let construct = Construct {
        function,
        directive: None,
        gang: None,
        offered_loops: None,
    };
    let (body, _, lowered) = lower::region(&mut code, &construct, scope, errors);
    let origin =
        |expr: &Expr| Some(body.vars[lowered.var_at.get(&tagged::site(expr)?)?.index()].origin);
    let mut gather = Gather {
        origin: &origin,
        moves: syntax.capture.is_some(),
        captures: Vec::new(),
    };
    gather.visit_block_mut(&mut code);
    Untag.visit_block_mut(&mut code);
    (syn::parse_quote!(#code), gather.captures)
}

struct Gather<'a> {
    origin: &'a dyn Fn(&Expr) -> Option<Origin>,
    moves: bool,
    captures: Vec<TokenStream>,
}

impl VisitMut for Gather<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let mut root = &*expr;
        while let Expr::Field(field) = root {
            root = names::unwrapped(&field.base);
        }
        let Some(origin) = (self.origin)(root).filter(|it| *it != Origin::Local) else {
            return visit_mut::visit_expr_mut(self, expr);
        };
        // As in Rust, `move` takes no field out from behind a reference.
        let is_borrowed = !self.moves || origin != Origin::Outer && !std::ptr::eq(root, expr);
        Untag.visit_expr_mut(expr);
        let value = if is_borrowed {
            quote!(&#expr)
        } else {
            expr.to_token_stream()
        };
        let position = self
            .captures
            .iter()
            .position(|it| it.to_string() == value.to_string());
        let field = syn::Index::from(position.unwrap_or(self.captures.len()));
        self.captures.extend(position.is_none().then_some(value));
        *expr = match is_borrowed {
            true => syn::parse_quote!((*__acc_captures.#field)),
            false => syn::parse_quote!(__acc_captures.#field),
        };
    }
}
