//! What libraries spell in ways of their own: unchecked indexing, and `ndarray`'s `s!`.

use super::expr::{Expect, Pending};
use super::macros::opened;
use super::{Extent, Lowering};
use crate::names::unwrapped;
use crate::typing::Edit;
use acc_kernels::ir::{Expr, ExprKind};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr as Syntax, ExprMethodCall};

/// The call that `syntax` is, if that is `get_unchecked`, `uget` or their `_mut` forms.
fn unchecked_call(syntax: &Syntax) -> Option<&ExprMethodCall> {
    let Syntax::MethodCall(call) = unwrapped(syntax) else {
        return None;
    };
    let name = call.method.to_string();
    let is_unchecked = matches!(name.trim_end_matches("_mut"), "get_unchecked" | "uget");
    (is_unchecked && call.args.len() == 1).then_some(call)
}

/// Whether a block calls anything. If not, its `unsafe` is for something that no kernel has.
pub(super) fn has_call(block: &syn::Block) -> bool {
    struct Calls(bool);
    impl Visit<'_> for Calls {
        fn visit_expr(&mut self, expr: &Syntax) {
            self.0 |= matches!(expr, Syntax::Call(_) | Syntax::MethodCall(_));
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut calls = Calls(false);
    calls.visit_block(block);
    calls.0
}

impl Lowering<'_> {
    /// Turns `*a.get_unchecked(i)` into `a[i]` for every device, if `syntax` is such.
    pub(super) fn unchecked(&mut self, syntax: &mut Syntax, expect: Expect) -> Option<Expr> {
        let (call, is_place) = match &*syntax {
            Syntax::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => {
                (unchecked_call(&it.expr)?, true)
            }
            Syntax::MethodCall(_) => (unchecked_call(syntax)?, false),
            _ => return None,
        };
        let (base, index, at) = (&call.receiver, &call.args[0], call.method.span());
        let mutable = call.method.to_string().ends_with("_mut");
        let mutability = mutable.then_some(syn::Token![mut](at));
        *syntax = match is_place {
            true => syn::parse_quote_spanned!(at=> #base[#index]),
            false => syn::parse_quote_spanned!(at=> &#mutability #base[#index]),
        };
        let lowered = self.expecting(syntax, expect);
        let element = match &lowered.kind {
            ExprKind::Borrow { place, .. } => place,
            _ => &lowered,
        };
        if let ExprKind::Index { base, .. } = &element.kind {
            let tie = self.out.typing.tie();
            self.out.typing.edit(base.site, Edit::Place(tie));
            self.out.typing.confirm(tie, quote!(is_unchecked), at);
        }
        Some(lowered)
    }

    /// What is unsafe in it either means something checked, or is refused where it stands.
    pub(super) fn unsafe_block(&mut self, syntax: &mut syn::ExprUnsafe) -> ExprKind {
        let kind = self.labelled_block(&mut syntax.block, None, Expect::Nothing);
        let mark = Syntax::Verbatim(quote!(::acc::__private::libraries::was_unchecked();));
        syntax.block.stmts.insert(0, syn::Stmt::Expr(mark, None));
        kind
    }

    /// `s![..]`, as the tuple of its items.
    pub(super) fn slice_info(
        &mut self,
        syntax: &mut Syntax,
        call: &syn::Macro,
        pending: &mut Pending,
    ) -> ExprKind {
        let Ok(mut items) = call.parse_body_with(Punctuated::parse_terminated) else {
            let help = "take that view before the loop, or use `step_by` or `rev` on an iterator";
            return self.refuse(call, "a kernel cannot use `s!` with a step", help);
        };
        let kind = ExprKind::Tuple(self.exprs(&mut items));
        *syntax = opened(call, items);
        let tie = self.out.typing.tie();
        pending.edits.push(Edit::Place(tie));
        self.out
            .typing
            .confirm(tie, quote!(is_slice_info), Extent::of(&call.path).last);
        kind
    }
}
