//! `if` and `match`.

use super::expr::{Expect, Pending};
use super::{Extent, Lowering};
use crate::directive::Directive;
use crate::typing::Edit;
use acc_kernels::ir::{Arm, ExprKind};
use syn::Expr as Syntax;

/// Whether `expr` is a number, or a block that ends in one.
fn is_literal(expr: &Syntax) -> bool {
    match expr {
        Syntax::Lit(it) => matches!(it.lit, syn::Lit::Int(_) | syn::Lit::Float(_)),
        Syntax::Unary(it) => is_literal(&it.expr),
        Syntax::Block(it) => ends_in_literal(&it.block),
        _ => false,
    }
}

fn ends_in_literal(block: &syn::Block) -> bool {
    matches!(block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if is_literal(tail))
}

impl Lowering<'_> {
    pub(super) fn if_else(
        &mut self,
        branch: &mut syn::ExprIf,
        expect: Expect,
        pending: &mut Pending,
    ) -> ExprKind {
        let has_literal = branch.else_branch.as_ref().is_some_and(|(_, otherwise)| {
            ends_in_literal(&branch.then_branch) || is_literal(otherwise)
        });
        let expect = self.of_branches(expect, has_literal, pending);
        let mark = self.locals.mark();
        let condition = self.boxed(&mut branch.cond);
        let then = self.labelled_block(&mut branch.then_branch, None, expect);
        let then = self.node(
            then,
            Extent::of_span(branch.then_branch.brace_token.span.join()),
        );
        self.locals.leave(mark);
        let otherwise = branch.else_branch.as_mut();
        ExprKind::If {
            condition,
            then: Box::new(then),
            otherwise: otherwise.map(|(_, it)| Box::new(self.expecting(it, expect))),
        }
    }

    pub(super) fn choice(
        &mut self,
        choice: &mut syn::ExprMatch,
        expect: Expect,
        pending: &mut Pending,
    ) -> ExprKind {
        let has_literal = choice.arms.iter().any(|arm| is_literal(&arm.body));
        let expect = self.of_branches(expect, has_literal, pending);
        let value = self.boxed(&mut choice.expr);
        let enums = super::pattern::enums_in(&choice.arms);
        let arms = choice
            .arms
            .iter_mut()
            .map(|arm| self.arm(arm, expect, &enums));
        ExprKind::Match {
            value,
            arms: arms.collect(),
        }
    }

    /// A branch that is a literal takes the type of the whole, and so stays as the user wrote it.
    fn of_branches(&mut self, whole: Expect, has_literal: bool, pending: &mut Pending) -> Expect {
        match whole {
            Expect::Scalar(_) | Expect::Like(_) => whole,
            Expect::Nothing if has_literal => {
                let tie = self.out.typing.tie();
                pending.edits.push(Edit::Value(tie));
                Expect::Like(tie)
            }
            _ => Expect::Nothing,
        }
    }

    fn arm(&mut self, arm: &mut syn::Arm, expect: Expect, enums: &[String]) -> Arm {
        let mark = self.locals.mark();
        for directive in Directive::take(&mut arm.attrs, |_| true, self.errors) {
            let problem = format!("`acc::{}` cannot stand on an arm", directive.kind.name());
            self.refuse(
                Extent::of_span(directive.span),
                problem,
                "move it into a block in the arm",
            );
        }
        let pat = self.refutable_among(&mut arm.pat, enums);
        let guard = arm.guard.as_mut().map(|(_, guard)| self.expr(guard));
        let body = self.expecting(&mut arm.body, expect);
        // The arm's block may become an expression that needs one.
        arm.comma.get_or_insert_default();
        self.locals.leave(mark);
        Arm { pat, guard, body }
    }
}
