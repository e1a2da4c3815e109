//! Choices among resident arrays that no variable takes: arguments and receivers.

use super::carry::{Sink, Slot};
use super::emit;
use super::walk::Walker;
use crate::names::unwrapped;
use crate::tokens::mentions;
use quote::quote;
use syn::Expr;
use syn::visit_mut::VisitMut;

/// Whether `expr` is such as `[&mut u, &mut v][k]`.
pub fn picks_from_a_list(expr: &Expr) -> bool {
    let Expr::Index(element) = unwrapped(expr) else {
        return false;
    };
    let is_borrow = |it: &Expr| matches!(it, Expr::Reference(_));
    matches!(unwrapped(&element.expr), Expr::Array(list) if list.elems.iter().all(is_borrow))
        && !matches!(unwrapped(&element.index), Expr::Range(_))
}

impl Walker<'_> {
    /// Whether `expr` is an `if`, a `match` or a struct literal that may borrow a resident array.
    pub fn is_choice(&self, expr: &Expr) -> bool {
        let is_linked =
            |name: &syn::Ident| (self.names.get(name)).is_some_and(|it| self.links(it).is_some());
        matches!(
            unwrapped(expr),
            Expr::If(_) | Expr::Match(_) | Expr::Struct(_)
        ) && mentions(expr, is_linked)
    }

    /// A call outlives the variables of a block, so this follows only choices between plain values.
    pub fn carry_choice_of_argument(&mut self, expr: &mut Expr, slot: &Slot, sink: &mut Sink) {
        match expr {
            Expr::If(branch)
                if !super::walk::binds(&branch.cond)
                    && matches!(branch.then_branch.stmts[..], [syn::Stmt::Expr(_, None)]) =>
            {
                self.visit_expr_mut(&mut branch.cond);
                let otherwise = branch.else_branch.iter_mut().map(|(_, it)| &mut **it);
                for value in only_value(&mut branch.then_branch)
                    .into_iter()
                    .chain(otherwise)
                {
                    self.carry(value, slot, sink);
                }
            }
            Expr::Match(choice) if choice.arms.iter().all(|arm| arm.attrs.is_empty()) => {
                let patterns: Vec<_> = choice.arms.iter().map(|arm| &arm.pat).collect();
                let matched = self.scrutinee(&mut choice.expr, &patterns, false);
                for arm in &mut choice.arms {
                    self.scoped(|this| {
                        this.declare_bindings(&arm.pat, false);
                        arm.guard.iter_mut().for_each(|(_, it)| this.condition(it));
                        this.carry(&mut arm.body, slot, sink);
                    });
                    arm.comma.get_or_insert_default();
                }
                if let Some(prefix) = matched.prefix {
                    emit::wrap(expr, |it| quote!(match #prefix { _ => #it }));
                }
            }
            Expr::Block(syn::ExprBlock {
                label: None, block, ..
            }) if block.stmts.len() == 1 => match only_value(block) {
                Some(value) => self.carry(value, slot, sink),
                None => self.visit_block_mut(block),
            },
            _ => self.visit_expr_mut(expr),
        }
    }
}

fn only_value(block: &mut syn::Block) -> Option<&mut Expr> {
    match &mut block.stmts[..] {
        [syn::Stmt::Expr(value, None)] => Some(value),
        _ => None,
    }
}
