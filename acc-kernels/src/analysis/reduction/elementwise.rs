//! Rewrites the updates of an array reduction as atomic accesses.

use super::update::{self, Step, Update};
use crate::analysis::{uses, walk};
use crate::ir::{Atomic, BinaryOp, Expr, ExprKind, Place, Site, Stmt, Var, Yields};

/// Rewrites each update in `expr` of a part of one of `places`.
pub fn rewrite(expr: &mut Expr, places: &[Place], vars: &[Var]) {
    let reduced = |update: &Update<'_>| places.iter().any(|it| uses::contains(it, &update.place));
    if let Some(update) = update::recognise(expr, vars).filter(reduced) {
        *expr = atomically(&update, expr.site);
    }
    // An `Atomic` is left as it is the second time, so this ends.
    walk::children_mut(expr, &mut |child| rewrite(child, places, vars));
}

fn atomically(update: &Update<'_>, site: Site) -> Expr {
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
