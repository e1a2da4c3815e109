//! Recognises an expression that the user wrote twice.

use crate::analysis::text::Source;
use crate::analysis::walk;
use crate::ir::{Expr, ExprKind, Literal};

impl Source<'_> {
    /// Whether two expressions are spelt alike, and made only of parts that compute a value.
    pub fn same(self, one: &Expr, other: &Expr) -> bool {
        let (one, other) = (walk::sole(one), walk::sole(other));
        let spelling = |expr: &Expr| self.spellings.get(expr.site.index());
        if !same_head(&one.kind, &other.kind) || spelling(one) != spelling(other) {
            return false;
        }
        let (mut ones, mut others) = (Vec::new(), Vec::new());
        walk::children(one, &mut |child| ones.push(child));
        walk::children(other, &mut |child| others.push(child));
        ones.len() == others.len() && ones.into_iter().zip(others).all(|(a, b)| self.same(a, b))
    }

    /// As [`Self::same`], whatever is dereferenced or borrowed on the outside.
    pub fn same_value(self, one: &Expr, other: &Expr) -> bool {
        self.same(unreferenced(one), unreferenced(other))
    }
}

fn unreferenced(expr: &Expr) -> &Expr {
    match &walk::sole(expr).kind {
        ExprKind::Deref(inner)
        | ExprKind::Borrow {
            mutable: false,
            place: inner,
        } => unreferenced(inner),
        _ => expr,
    }
}

fn same_head(one: &ExprKind, other: &ExprKind) -> bool {
    use ExprKind::*;
    match (one, other) {
        (Literal(a), Literal(b)) => same_literal(a, b),
        (Var(a), Var(b)) => a == b,
        (Global { global: a, .. }, Global { global: b, .. }) => a == b,
        (Constant { name: a, .. }, Constant { name: b, .. })
        | (Field { name: a, .. }, Field { name: b, .. })
        | (Call { name: a, .. }, Call { name: b, .. })
        | (Method { name: a, .. }, Method { name: b, .. }) => a == b,
        (Unary { op: a, .. }, Unary { op: b, .. }) => a == b,
        (Binary { op: a, .. }, Binary { op: b, .. }) => a == b,
        (
            Range {
                start: a,
                inclusive: p,
                ..
            },
            Range {
                start: b,
                inclusive: q,
                ..
            },
        ) => a.is_some() == b.is_some() && p == q,
        (Index { .. }, Index { .. })
        | (Deref(_), Deref(_))
        | (Borrow { mutable: false, .. }, Borrow { mutable: false, .. })
        | (Cast { .. }, Cast { .. })
        | (Tuple(_), Tuple(_))
        | (Array(_), Array(_))
        | (If { .. }, If { .. })
        | (CallValue { .. }, CallValue { .. }) => true,
        _ => false,
    }
}

fn same_literal(one: &Literal, other: &Literal) -> bool {
    match (one, other) {
        (Literal::Integer { value: a, .. }, Literal::Integer { value: b, .. }) => a == b,
        (Literal::Float { digits: a, .. }, Literal::Float { digits: b, .. }) => a == b,
        _ => one == other,
    }
}
