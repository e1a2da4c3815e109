//! Where an expression starts and ends, found without printing it.

use super::Lowering;
use crate::tagged;
use acc_kernels::ir::Position;
use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::Expr;
use syn::spanned::Spanned;

/// The first and last tokens of a piece of source. As tokens, it makes an error cover that piece.
#[derive(Clone, Copy)]
pub struct Extent {
    pub first: Span,
    pub last: Span,
}

impl Extent {
    pub fn of_span(span: Span) -> Self {
        Self {
            first: span,
            last: span,
        }
    }

    pub fn of(syntax: &impl ToTokens) -> Self {
        let mut spans = syntax.to_token_stream().into_iter().map(|it| it.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        let last = spans.last().unwrap_or(first);
        Self { first, last }
    }

    pub(super) fn position(&self) -> Position {
        let start = self.first.start();
        Position {
            line: start.line as u32,
            column: start.column as u32 + 1,
        }
    }
}

impl ToTokens for Extent {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for span in [self.first, self.last] {
            Ident::new("_", span).to_tokens(tokens);
        }
    }
}

impl Lowering<'_> {
    /// The extent of an expression whose operands have been lowered. That of a loop or a branch is
    /// its header.
    pub(super) fn extent(&self, expr: &Expr) -> Extent {
        if let Some(site) = tagged::site(expr) {
            return self.out.extents[site.index()];
        }
        let first = |operand: &Expr| self.extent(operand).first;
        let last = |operand: &Expr| self.extent(operand).last;
        let last_or = |operand: &Option<Box<Expr>>, span| operand.as_deref().map_or(span, last);
        let whole = |span: Span| (span, span);
        let (first, last) = match expr {
            Expr::Array(it) => whole(it.bracket_token.span.join()),
            Expr::Repeat(it) => whole(it.bracket_token.span.join()),
            Expr::Tuple(it) => whole(it.paren_token.span.join()),
            Expr::Paren(it) => whole(it.paren_token.span.join()),
            Expr::Group(it) => return self.extent(&it.expr),
            Expr::Block(it) => whole(it.block.brace_token.span.join()),
            Expr::Assign(it) => (first(&it.left), last(&it.right)),
            Expr::Binary(it) => (first(&it.left), last(&it.right)),
            Expr::Unary(it) => (it.op.span(), last(&it.expr)),
            Expr::Reference(it) => (it.and_token.span, last(&it.expr)),
            Expr::Cast(it) => (first(&it.expr), Extent::of(&it.ty).last),
            Expr::Field(it) => (first(&it.base), it.member.span()),
            Expr::Index(it) => (first(&it.expr), it.bracket_token.span.join()),
            Expr::Call(it) => (first(&it.func), it.paren_token.span.join()),
            Expr::MethodCall(it) => (first(&it.receiver), it.paren_token.span.join()),
            Expr::Try(it) => (first(&it.expr), it.question_token.span),
            Expr::Struct(it) => (Extent::of(&it.path).first, it.brace_token.span.join()),
            Expr::Closure(it) => (it.or1_token.span, it.or2_token.span),
            Expr::If(it) => (it.if_token.span, last(&it.cond)),
            Expr::Let(it) => (it.let_token.span, last(&it.expr)),
            Expr::Match(it) => (it.match_token.span, last(&it.expr)),
            Expr::While(it) => (it.while_token.span, last(&it.cond)),
            Expr::ForLoop(it) => (it.for_token.span, last(&it.expr)),
            Expr::Loop(it) => whole(it.loop_token.span),
            Expr::Break(it) => (it.break_token.span, last_or(&it.expr, it.break_token.span)),
            Expr::Return(it) => (
                it.return_token.span,
                last_or(&it.expr, it.return_token.span),
            ),
            Expr::Range(it) => {
                let dots = it.limits.span();
                (
                    it.start.as_deref().map_or(dots, first),
                    last_or(&it.end, dots),
                )
            }
            _ => return Extent::of(expr),
        };
        Extent { first, last }
    }
}
