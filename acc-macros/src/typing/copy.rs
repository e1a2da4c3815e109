//! Makes the copy of the code that rustc types.

use super::parts::{Around, anchor};
use super::{Edit, Tie};
use crate::lower::Extent;
use crate::names::is_capitalised;
use crate::tagged;
use crate::tokens::{generated_at, postfix};
use acc_kernels::ir::{Site, Yields};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashMap;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

pub(super) fn make(
    code: &mut syn::Block,
    edits: &HashMap<Site, Vec<Edit>>,
    extents: &[Extent],
    around: HashMap<Site, Around>,
    is_generic: bool,
) {
    Copier {
        edits,
        extents,
        around,
        is_generic,
    }
    .visit_block_mut(code);
}

/// A reference to the constant `value`, which `tie` learns to evaluate.
pub(super) fn constant(tie: Tie, value: &TokenStream, is_generic: bool) -> TokenStream {
    let span = generated_at(Extent::of(value).last);
    let put = syn::Ident::new(if is_generic { "pass" } else { "put" }, span);
    quote_spanned!(span=> #tie.constant(move |__acc_sink| __acc_sink.#put(&#value)))
}

struct Copier<'a> {
    edits: &'a HashMap<Site, Vec<Edit>>,
    extents: &'a [Extent],
    around: HashMap<Site, Around>,
    is_generic: bool,
}

impl VisitMut for Copier<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let site = tagged::take_site(expr);
        visit_mut::visit_expr_mut(self, expr);
        let edits = site.and_then(|site| self.edits.get(&site));
        let edits = edits.map_or(&[][..], Vec::as_slice);
        if !matches!(edits.first(), Some(Edit::Atomic(..))) {
            tagged::close_macro(expr);
        }
        for (edit, site) in edits.iter().zip(site.iter().cycle()) {
            apply(*edit, expr, self.extents[site.index()], self.is_generic);
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let count = block.stmts.len();
        let verbatim = |tokens| Stmt::Expr(Expr::Verbatim(tokens), None);
        for (position, mut statement) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            let around = anchor(&statement).and_then(|site| self.around.remove(&site));
            self.visit_stmt_mut(&mut statement);
            // A block or an `if` that was wrapped is no longer a statement by itself.
            if let Stmt::Expr(Expr::Verbatim(_) | Expr::Unary(_) | Expr::Field(_), semicolon) =
                &mut statement
                && position + 1 < count
            {
                semicolon.get_or_insert_default();
            }
            match around {
                Some(Around { before, after }) => {
                    block
                        .stmts
                        .extend([verbatim(before), statement, verbatim(after)])
                }
                None => block.stmts.push(statement),
            }
        }
    }

    /// A closure is borrow-checked apart from the code around it.
    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        visit_mut::visit_expr_closure_mut(self, closure);
        let body = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ ::acc::__private::typing::diverge(); #body }));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        ExplicitBindings.visit_pat_mut(&mut arm.pat);
        visit_mut::visit_arm_mut(self, arm);
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        ExplicitBindings.visit_pat_mut(&mut test.pat);
        visit_mut::visit_expr_let_mut(self, test);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Writes `name @ _` for each name that lowering took for a new variable, which is an error if it
/// is a lower-case constant.
struct ExplicitBindings;

impl VisitMut for ExplicitBindings {
    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        visit_mut::visit_pat_ident_mut(self, name);
        if name.subpat.is_none() && !is_capitalised(&name.ident) {
            name.subpat = Some((Default::default(), syn::parse_quote!(_)));
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        if field.colon_token.is_some() {
            self.visit_pat_mut(&mut field.pat);
        }
    }
}

/// The result keeps the expression's own extent, so that rustc words a mistake in it as in the
/// user's copy, and prints it once.
fn apply(edit: Edit, expr: &mut Expr, at: Extent, is_generic: bool) {
    let call = |method: &str, arguments: TokenStream| {
        let method = syn::Ident::new(method, at.first);
        let function = quote_spanned!(at.first=> ::acc::__private::typing::Slot::#method);
        quote_spanned!(at.last=> #function(#arguments))
    };
    let behind = |reference: TokenStream| {
        Expr::Unary(syn::ExprUnary {
            attrs: Vec::new(),
            op: syn::UnOp::Deref(syn::Token![*](at.first)),
            expr: Box::new(Expr::Verbatim(reference)),
        })
    };
    *expr = match (edit, &mut *expr) {
        (Edit::Value(tie), _) => Expr::Verbatim(call("is", quote!(#tie, #expr))),
        (Edit::Place(tie), original) => {
            let has_operator = matches!(
                original,
                Expr::Unary(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Reference(_)
            );
            let borrowed = Expr::Reference(syn::ExprReference {
                attrs: Vec::new(),
                and_token: Default::default(),
                mutability: None,
                expr: Box::new(std::mem::replace(expr, Expr::PLACEHOLDER)),
            });
            match has_operator {
                true => behind(call("of", quote!(#tie, #borrowed))),
                false => postfix(Expr::Verbatim(call("at", quote!(#tie, #borrowed))), at.last),
            }
        }
        (Edit::Constant(tie), _) => behind(constant(tie, &expr.to_token_stream(), is_generic)),
        (Edit::Callee(tie), Expr::Call(call)) => {
            let name = Extent::of(&call.func);
            return apply(Edit::Value(tie), &mut call.func, name, is_generic);
        }
        (Edit::Constructor, Expr::Call(call)) => {
            let name = &call.func;
            Expr::Verbatim(
                quote!(({ let __acc_made = #call; if let #name(..) = __acc_made {} __acc_made })),
            )
        }
        (Edit::Conversion(tie), Expr::Try(tried)) => {
            let (operand, mark) = (&tried.expr, tried.question_token);
            let returns = quote!(if false { return #tie.returned(&__acc_tried) });
            Expr::Verbatim(
                quote!((match #operand { __acc_tried => { #returns __acc_tried } }) #mark),
            )
        }
        (Edit::Atomic(yields), Expr::Call(call)) => Expr::Verbatim(atomic(yields, call)),
        _ => return,
    };
}

fn atomic(yields: Yields, call: &syn::ExprCall) -> TokenStream {
    let [place, operand, operator] = [0, 1, 2].map(|position| call.args.get(position));
    let update = operand.map(|operand| match operator {
        Some(_) => quote!(*__acc_place = ::acc::__private::cpu::atomic::apply(*__acc_place, #operand, #operator);),
        None => quote!(*__acc_place = #operand;),
    });
    let value = (yields != Yields::Nothing).then(|| quote!(*__acc_place));
    quote!(({ let __acc_place = &mut #place; #update #value }))
}
