//! The places where rustc may call the user's `Deref` or `Clone` with no call in the source.
//!
//! A reference is coerced only where its surroundings expect a type. There, this asks what it
//! points to afterwards, and the evaluator compares that with what it has.

use super::Lowering;
use crate::known::{Known, primitive};
use crate::names::unwrapped;
use crate::typing::{Edit, Tie};
use acc_kernels::ir::{Expr, ExprKind, Origin, Site, Stmt, walk};
use syn::Expr as Syntax;

/// Whether a type that is written so may be, or hold, a reference.
pub(super) fn may_be_reference(ty: &syn::Type) -> bool {
    primitive(ty).is_none() && !matches!(ty, syn::Type::Path(it) if it.path.is_ident("Self"))
}

impl Lowering<'_> {
    /// Whether the value of `expr` may be a reference to the user's type.
    fn may_lead_to_deref(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        let may_be_reference = matches!(
            expr.kind,
            Borrow { .. }
                | Var(_)
                | Field { .. }
                | Index { .. }
                | Deref(_)
                | Call { .. }
                | Method { .. }
                | CallValue { .. }
                | Try(..)
        ) || is_expect(expr);
        may_be_reference && self.known_at[expr.site.index()] == Known::Unknown
    }

    /// Notes that `expr`, whose type after any coercion is tied, stands where a type is expected.
    pub(super) fn coerce_tied(&mut self, expr: &Expr, tie: Tie) {
        match self.may_lead_to_deref(expr) {
            true => self
                .confirmations
                .push((expr.site, self.out.typing.referent(tie))),
            false => self.coerce(expr),
        }
    }

    /// Notes that `expr` stands where a type is expected. That passes on to its parts.
    pub(super) fn coerce(&mut self, expr: &Expr) {
        match &expr.kind {
            _ if self.may_lead_to_deref(expr) => {
                let tie = self.out.typing.tie();
                self.out.typing.edit(expr.site, Edit::Value(tie));
                self.coerce_tied(expr, tie);
            }
            ExprKind::Block {
                tail: Some(inner), ..
            }
            | ExprKind::Present(inner) => self.coerce(inner),
            ExprKind::If {
                then,
                otherwise: Some(otherwise),
                ..
            } => {
                self.coerce(then);
                self.coerce(otherwise);
            }
            ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| self.coerce(&arm.body)),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => {
                parts
                    .iter()
                    .filter(|it| is_named_or_borrowed(it))
                    .for_each(|it| self.coerce(it));
            }
            _ => {}
        }
    }

    pub(super) fn coerce_result(&mut self, value: &Expr) {
        if self.returns_reference {
            self.coerce(value);
        }
    }

    /// Notes what the node `kind`, which `syntax` has become at `site`, asks of its operands.
    pub(super) fn confirm(&mut self, syntax: &Syntax, kind: &ExprKind, site: Site) {
        match (kind, syntax) {
            (ExprKind::Return(Some(value)), _) => self.coerce_result(value),
            (ExprKind::Assign { place, value }, _)
                if matches!(place.kind, ExprKind::Var(_)) && is_named_or_borrowed(value) =>
            {
                self.coerce(value);
            }
            (ExprKind::Struct { fields, .. }, _) => {
                let values = fields.iter().map(|field| &field.value);
                values
                    .filter(|it| is_named_or_borrowed(it))
                    .for_each(|it| self.coerce(it));
            }
            (ExprKind::CallValue { args, .. }, _) => args.iter().for_each(|it| self.coerce(it)),
            (ExprKind::Closure { body, .. }, Syntax::Closure(closure)) if matches!(&closure.output, syn::ReturnType::Type(_, ty) if may_be_reference(ty)) =>
            {
                self.coerce(body);
            }
            (ExprKind::Array(_) | ExprKind::If { .. } | ExprKind::Match { .. }, _) => {
                self.unify(kind, site)
            }
            (ExprKind::Scratch { value, .. }, _)
                if self.known_at[value.site.index()] == Known::Unknown =>
            {
                self.confirmations
                    .push((site, self.out.typing.copies(value.site)));
            }
            (ExprKind::Deref(operand), Syntax::Unary(_))
                if self.known_at[operand.site.index()] == Known::Unknown =>
            {
                self.confirmations
                    .push((site, self.out.typing.dereferenced(operand.site)));
            }
            // A capture is named by its fields alone, as if each `*` between them changed nothing.
            (ExprKind::Field { base, .. }, Syntax::Field(field))
                if let (ExprKind::Deref(operand), Syntax::Unary(star)) =
                    (&base.kind, unwrapped(&field.base))
                    && self.is_captured(operand) =>
            {
                self.out
                    .typing
                    .require_pointer(operand.site, super::Extent::of(&star.op).first);
            }
            _ => {}
        }
    }

    /// Notes the coercion of a `let` whose type is written.
    pub(super) fn confirm_local(&mut self, syntax: &syn::Local, lowered: &Stmt) {
        if let (
            syn::Pat::Type(typed),
            Stmt::Let {
                value: Some(value), ..
            },
        ) = (&syntax.pat, lowered)
            && may_be_reference(&typed.ty)
        {
            self.coerce(value);
        }
    }

    /// Later branches and elements are coerced to the type of the earlier, with none expected.
    fn unify(&mut self, kind: &ExprKind, site: Site) {
        let (parts, is_array): (Vec<&Expr>, _) = match kind {
            ExprKind::Array(parts) => (parts.iter().collect(), true),
            ExprKind::If {
                then,
                otherwise: Some(otherwise),
                ..
            } => (vec![then, otherwise], false),
            ExprKind::Match { arms, .. } => (arms.iter().map(|arm| &arm.body).collect(), false),
            _ => return,
        };
        let values: Vec<_> = parts.into_iter().map(value_of).collect();
        if values
            .iter()
            .any(|it| matches!(it.kind, ExprKind::Borrow { .. }) && self.may_lead_to_deref(it))
        {
            let slot = self.out.typing.common_referent(site, is_array);
            self.confirmations
                .extend(values.iter().map(|it| (it.site, slot)));
        }
    }

    pub(super) fn is_captured(&self, place: &Expr) -> bool {
        match &walk::sole(place).kind {
            ExprKind::Var(var) => self.vars[var.index()].origin != Origin::Local,
            ExprKind::Field { base, .. } | ExprKind::Deref(base) => self.is_captured(base),
            _ => false,
        }
    }
}

/// Whether `expr` is such a `match` as `expect` becomes, whose arms have no syntax to tie.
fn is_expect(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Match { arms, .. } if matches!(&arms[..], [value, absent]
        if matches!((&value.body.kind, &absent.body.kind), (ExprKind::Var(_), ExprKind::Panic(_)))))
}

fn is_named_or_borrowed(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Var(_) | ExprKind::Borrow { .. })
}

/// The expression that gives a block its value.
fn value_of(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block {
            tail: Some(tail), ..
        } => value_of(tail),
        _ => expr,
    }
}
