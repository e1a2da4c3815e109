//! Finds each use of a variable, and what the syntax shows it to do.

use super::walk;
use crate::ir::{AtomicOp, Expr, ExprKind, Origin, Pat, Place, Stmt, Var, VarId, library};

/// What a use does to its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Asks for a length, which no kernel changes.
    Shape,
    Read,
    /// Hands mutable data to code whose signature the macro cannot see.
    MaybeWrite,
    Write,
}

/// A variable with the fields and indices that follow it.
pub struct Use<'a> {
    /// The part before the first index.
    pub place: Place,
    /// Whether an index follows, or the place is iterated over.
    pub indexed: bool,
    pub effect: Effect,
    pub expr: &'a Expr,
}

/// The place that an expression starts from, and whether it goes on to index it.
pub fn root(expr: &Expr) -> Option<(Place, bool)> {
    match &expr.kind {
        ExprKind::Var(var) => Some((
            Place {
                var: *var,
                fields: Vec::new(),
            },
            false,
        )),
        ExprKind::Deref(inner) => root(inner),
        ExprKind::Index { base, .. } => root(base).map(|(place, _)| (place, true)),
        ExprKind::Field { base, name } => root(base).map(|(mut place, indexed)| {
            if !indexed {
                place.fields.push(name.clone());
            }
            (place, indexed)
        }),
        _ => None,
    }
}

/// Visits the index expressions along a path.
pub fn indices<'a>(path: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    match &path.kind {
        ExprKind::Deref(base) | ExprKind::Field { base, .. } => indices(base, visit),
        ExprKind::Index { base, index, .. } => {
            indices(base, visit);
            visit(index);
        }
        _ => {}
    }
}

/// Whether `inner` is `outer` or a field of it.
pub fn contains(outer: &Place, inner: &Place) -> bool {
    outer.var == inner.var && inner.fields.starts_with(&outer.fields)
}

pub fn overlaps(one: &Place, other: &Place) -> bool {
    contains(one, other) || contains(other, one)
}

/// Visits the uses in `expr`.
pub fn each<'a>(expr: &'a Expr, vars: &[Var], visit: &mut dyn FnMut(Use<'a>)) {
    each_unclaimed(expr, vars, &mut |_| false, visit);
}

/// Visits the uses in `expr`, but for those in the subexpressions for which `claim` is true.
pub fn each_unclaimed<'a>(
    expr: &'a Expr,
    vars: &[Var],
    claim: &mut dyn FnMut(&'a Expr) -> bool,
    visit: &mut dyn FnMut(Use<'a>),
) {
    Finder { vars, claim, visit }.expr(expr, Context::Operand, false);
}

/// Whether `expr` visibly writes any part of `place`.
pub fn writes(expr: &Expr, place: &Place, vars: &[Var]) -> bool {
    let mut found = false;
    each(expr, vars, &mut |used| {
        found |= used.effect == Effect::Write && overlaps(&used.place, place);
    });
    found
}

/// Whether evaluating `expr` visibly changes something outside it, or jumps.
pub fn has_effects(expr: &Expr, vars: &[Var]) -> bool {
    let mut own: Vec<VarId> = Vec::new();
    walk::declarations(expr, &mut |var| own.push(var));
    let mut found = false;
    each(expr, vars, &mut |used| {
        let writes = used.effect == Effect::Write
            || used.effect == Effect::MaybeWrite
                && !used.indexed
                && vars[used.place.var.index()].origin == Origin::Local;
        found |= writes && !own.contains(&used.place.var);
    });
    walk::descendants(expr, &mut |inner| {
        found |= match &inner.kind {
            ExprKind::Break { .. } | ExprKind::Continue(_) | ExprKind::Return(_) => true,
            ExprKind::Assign { place, .. } | ExprKind::CompoundAssign { place, .. } => {
                root(place).is_none()
            }
            ExprKind::Try(..) | ExprKind::Atomic(_) => true,
            _ => false,
        };
    });
    found
}

/// What surrounds an expression.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Operand,
    Discarded,
    /// Bound or passed on, which reborrows a `&mut`.
    Moved,
    /// Iterated over, which writes through a `&mut` if anything does.
    Iterated,
    Measured,
    /// The receiver of a method that may take `&mut self`.
    Receiver,
    /// The receiver of a method that does, unless it is a user's of the same name.
    Mutated,
    Assigned,
}

struct Finder<'a, 'f> {
    vars: &'f [Var],
    claim: &'f mut dyn FnMut(&'a Expr) -> bool,
    visit: &'f mut dyn FnMut(Use<'a>),
}

impl<'a> Finder<'a, '_> {
    fn expr(&mut self, expr: &'a Expr, context: Context, elements: bool) {
        if (self.claim)(expr) {
            return;
        }
        if let Some((place, indexed)) = root(expr) {
            indices(expr, &mut |index| self.operand(index));
            let effect = self.effect(expr, place.var, indexed, context);
            let indexed = indexed || elements;
            return (self.visit)(Use {
                place,
                indexed,
                effect,
                expr,
            });
        }
        match &expr.kind {
            ExprKind::Deref(base) | ExprKind::Field { base, .. } => {
                self.expr(base, context, elements);
            }
            ExprKind::Index { base, index, .. } => {
                self.expr(base, context, true);
                self.operand(index);
            }
            ExprKind::Borrow {
                mutable: true,
                place,
            } => {
                self.expr(place, Context::Assigned, elements);
            }
            ExprKind::Borrow { place, .. } if context == Context::Measured => {
                self.expr(place, context, elements);
            }
            ExprKind::Borrow { place, .. } => self.expr(place, Context::Operand, elements),
            ExprKind::Assign { place, value } | ExprKind::CompoundAssign { place, value, .. } => {
                self.operand(value);
                self.expr(place, Context::Assigned, false);
            }
            ExprKind::Atomic(atomic) => {
                let inputs = atomic.operand.iter().chain(&atomic.operator);
                inputs.for_each(|input| self.operand(input));
                let reads = atomic.op == AtomicOp::Read;
                let context = if reads {
                    Context::Operand
                } else {
                    Context::Assigned
                };
                self.expr(&atomic.place, context, false);
            }
            ExprKind::Method {
                name,
                receiver,
                args,
                ..
            } => {
                let role = if library::tells_shape(name) && context != Context::Discarded {
                    Context::Measured
                } else if library::surely_changes(name) {
                    Context::Mutated
                } else if name == "into_iter" {
                    Context::Iterated
                } else if context == Context::Discarded || !library::may_only_read(name) {
                    Context::Receiver
                } else {
                    Context::Operand
                };
                self.expr(receiver, role, library::reaches_elements(name));
                for arg in args {
                    match name.as_str() {
                        "zip" | "chain" => self.expr(arg, Context::Iterated, true),
                        "copy_from_slice" => self.expr(arg, Context::Operand, true),
                        _ => self.expr(arg, Context::Moved, false),
                    }
                }
            }
            ExprKind::Call { .. } | ExprKind::CallValue { .. } | ExprKind::Tuple(_) => {
                walk::children(expr, &mut |child| self.expr(child, Context::Moved, false));
            }
            ExprKind::For(each) => {
                self.expr(&each.iterator, Context::Iterated, true);
                self.expr(&each.body, Context::Discarded, false);
            }
            ExprKind::Loop { body, .. } => self.expr(body, Context::Discarded, false),
            ExprKind::Block { stmts, tail, .. } => {
                stmts.iter().for_each(|stmt| self.stmt(stmt));
                tail.iter()
                    .for_each(|tail| self.expr(tail, context, elements));
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.operand(condition);
                let context = if otherwise.is_some() {
                    context
                } else {
                    Context::Discarded
                };
                self.expr(then, context, elements);
                otherwise
                    .iter()
                    .for_each(|branch| self.expr(branch, context, elements));
            }
            ExprKind::Matches { pat, value } => self.expr(value, matched_by(pat), false),
            ExprKind::Match { value, arms } => {
                let borrows = arms
                    .iter()
                    .any(|arm| matched_by(&arm.pat) == Context::Assigned);
                self.expr(
                    value,
                    if borrows {
                        Context::Assigned
                    } else {
                        Context::Moved
                    },
                    false,
                );
                for arm in arms {
                    arm.guard.iter().for_each(|guard| self.operand(guard));
                    self.expr(&arm.body, context, elements);
                }
            }
            _ => walk::children(expr, &mut |child| self.operand(child)),
        }
    }

    fn operand(&mut self, expr: &'a Expr) {
        self.expr(expr, Context::Operand, false);
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Expr(expr) => self.expr(expr, Context::Discarded, false),
            Stmt::Let {
                pat,
                value,
                otherwise,
            } => {
                value
                    .iter()
                    .for_each(|value| self.expr(value, matched_by(pat), false));
                otherwise
                    .iter()
                    .for_each(|otherwise| self.operand(otherwise));
            }
        }
    }

    fn effect(&self, path: &Expr, var: VarId, indexed: bool, context: Context) -> Effect {
        let var = &self.vars[var.index()];
        let exclusive = var.origin == Origin::OuterMutableReference;
        let shared = var.origin == Origin::OuterSharedReference;
        let bare = matches!(path.kind, ExprKind::Var(_));
        match context {
            Context::Assigned => Effect::Write,
            Context::Mutated if !shared => Effect::Write,
            Context::Receiver if exclusive || var.mutable && !shared => Effect::MaybeWrite,
            Context::Moved | Context::Iterated if exclusive && bare => Effect::MaybeWrite,
            // An element's `len` may be a user's method, which reads the element.
            Context::Measured if !indexed => Effect::Shape,
            _ => Effect::Read,
        }
    }
}

fn matched_by(pat: &Pat) -> Context {
    match walk::borrows_mutably(pat) {
        true => Context::Assigned,
        false => Context::Moved,
    }
}
