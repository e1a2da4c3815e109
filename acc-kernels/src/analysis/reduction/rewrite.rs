//! Rewrites the updates of a reduction as atomic accesses, which name the place and the operand.

use super::update::{self, Step, Update};
use crate::analysis::text::Source;
use crate::analysis::{uses, walk};
use crate::ir::{Atomic, BinaryOp, Expr, ExprKind, Reduction, Stmt, Yields};

/// Rewrites each update in `expr` of a part of the place of one of `reductions`.
pub fn rewrite(expr: &mut Expr, reductions: &[Reduction], source: Source<'_>) {
    let update = reductions.iter().find_map(|reduction| {
        let update = match &reduction.merger {
            Some(merger) => update::recognise_merge(expr, merger, source),
            None => update::recognise(expr, source),
        };
        update.filter(|update| uses::contains(&reduction.place, &update.place))
    });
    if let Some(update) = update.filter(|_| !matches!(expr.kind, ExprKind::Atomic(_))) {
        let operator = operator(expr, &update, source);
        *expr = atomically(&update, operator, expr);
    }
    walk::children_mut(expr, &mut |child| rewrite(child, reductions, source));
}

/// The closure that does to its two parameters what `written` does to its target and operand.
fn operator(written: &Expr, update: &Update<'_>, source: Source<'_>) -> Option<Expr> {
    fn substitute(expr: &mut Expr, update: &Update<'_>, operand: &Expr, source: Source<'_>) {
        let [old, other] = source.operands;
        if update.guards.iter().any(|guard| guard.site == expr.site) {
            expr.kind = ExprKind::Literal(crate::ir::Literal::Bool(true));
        } else if expr.site == update.target.site || source.same(expr, update.target) {
            expr.kind = ExprKind::Var(old);
        } else if expr.site == operand.site || source.same(expr, operand) {
            expr.kind = ExprKind::Var(other);
        } else {
            walk::children_mut(expr, &mut |child| {
                substitute(child, update, operand, source)
            });
        }
    }
    let (operand, mut code) = (update.sole_operand()?, written.clone());
    substitute(&mut code, update, operand, source);
    Some(Atomic::operator_from(code, source.operands))
}

fn atomically(update: &Update<'_>, operator: Option<Expr>, written: &Expr) -> Expr {
    let site = written.site;
    let node = |kind| Expr { kind, site };
    let primitive = |op, left: Expr, right: &Expr| {
        node(ExprKind::Binary {
            op,
            left: Box::new(left),
            right: Box::new(right.clone()),
            callee: None,
        })
    };
    let atomic = |step: &Step<'_>| {
        let operand = match step.times {
            Some(factor) => primitive(BinaryOp::Mul, step.operand.clone(), factor),
            None => step.operand.clone(),
        };
        node(ExprKind::Atomic(Box::new(Atomic {
            place: update.target.clone(),
            op: step.op,
            operand: Some(operand),
            operator: operator.clone(),
            yields: Yields::Nothing,
            reduces: true,
        })))
    };
    let block = || {
        let stmts = update
            .steps
            .iter()
            .map(|step| Stmt::Expr(atomic(step)))
            .collect();
        node(ExprKind::Block {
            label: None,
            stmts,
            tail: None,
        })
    };
    match (update.guards.split_first(), update.steps.as_slice()) {
        (None, [only]) => atomic(only),
        (None, _) => block(),
        (Some((first, rest)), _) => {
            let both = |all, guard: &&Expr| primitive(BinaryOp::And, all, guard);
            let condition = Box::new(rest.iter().fold((*first).clone(), both));
            node(ExprKind::If {
                condition,
                then: Box::new(block()),
                otherwise: None,
            })
        }
    }
}
