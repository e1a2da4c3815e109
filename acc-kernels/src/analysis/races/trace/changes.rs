//! Which variables each loop changes, and how.

use crate::analysis::uses::{self, Effect};
use crate::analysis::walk;
use crate::ir::{BinaryOp, Body, Expr, ExprKind, Label, Place, Stmt, Var, VarId};
use std::collections::{BTreeMap, HashMap, HashSet};

/// What all traces of a body need to know ahead.
#[derive(Default)]
pub struct Changes<'a> {
    /// The variables that closures, references or methods change, out of a trace's sight.
    pub volatile: HashSet<VarId>,
    /// The places that are indexed as only std's containers are.
    pub std_containers: HashSet<Place>,
    /// For each loop and labelled block.
    pub scopes: HashMap<Label, Scope<'a>>,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub changed: BTreeMap<VarId, Change<'a>>,
    /// How many jumps end it.
    pub exits: usize,
    /// Some jump goes further than to its end.
    pub escapes: bool,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// An element or a field, or what it refers to.
    Part,
    Whole,
    /// One `+=` or `-=` in every iteration, of an amount that stays the same.
    Steps(BinaryOp, &'a Expr),
}

impl<'a> Changes<'a> {
    pub fn of(body: &'a Body) -> Self {
        let mut changes = Self::default();
        uses::each(&body.code, &body.vars, &mut |used| {
            if used.effect == Effect::MaybeWrite {
                changes.volatile.insert(used.place.var);
            }
        });
        walk::descendants(&body.code, &mut |expr| changes.note(expr, &body.vars));
        changes
    }

    fn note(&mut self, expr: &'a Expr, vars: &[Var]) {
        let (label, body) = match &expr.kind {
            ExprKind::For(each) => (each.label, &each.body),
            ExprKind::Loop { label, body } => (*label, &**body),
            ExprKind::Block {
                label: Some(label), ..
            } => (*label, expr),
            ExprKind::Closure { .. } => return self.volatile.extend(writes(expr, vars).keys()),
            ExprKind::Borrow {
                mutable: true,
                place,
            } => return self.volatile.extend(uses::root(place).map(|it| it.0.var)),
            ExprKind::Index {
                base, callee: None, ..
            } => {
                let whole = uses::root(base).filter(|(_, indexed)| !indexed);
                return self.std_containers.extend(whole.map(|(place, _)| place));
            }
            _ => return,
        };
        self.scopes.insert(label, scope(label, body, vars));
    }
}

/// The writes to the variables that are declared outside `expr`.
fn writes<'a>(expr: &'a Expr, vars: &[Var]) -> BTreeMap<VarId, Vec<&'a Expr>> {
    let mut writes: BTreeMap<VarId, Vec<&Expr>> = BTreeMap::new();
    uses::each(expr, vars, &mut |used| {
        if used.effect == Effect::Write {
            writes.entry(used.place.var).or_default().push(used.expr);
        }
    });
    walk::declarations(expr, &mut |var| _ = writes.remove(&var));
    writes
}

fn scope<'a>(label: Label, body: &'a Expr, vars: &[Var]) -> Scope<'a> {
    let mut scope = Scope::default();
    let (mut inside, mut continues) = (HashSet::from([label]), false);
    let mut assigned = HashSet::new();
    walk::descendants(body, &mut |expr| match &expr.kind {
        ExprKind::For(each) => _ = inside.insert(each.label),
        ExprKind::Loop { label, .. }
        | ExprKind::Block {
            label: Some(label), ..
        } => _ = inside.insert(*label),
        ExprKind::Break { label: target, .. } if *target == label => scope.exits += 1,
        ExprKind::Continue(target) if *target == label => continues = true,
        ExprKind::Break { label, .. } | ExprKind::Continue(label) => {
            scope.escapes |= !inside.contains(label);
        }
        ExprKind::Return(_) | ExprKind::Try(..) => scope.escapes = true,
        ExprKind::Assign { place, .. } | ExprKind::CompoundAssign { place, .. } => {
            if let ExprKind::Var(var) = place.kind {
                assigned.insert(var);
            }
        }
        _ => {}
    });
    let writes = writes(body, vars);
    for &var in writes.keys() {
        let whole = assigned.contains(&var);
        let change = if whole { Change::Whole } else { Change::Part };
        scope.changed.insert(var, change);
    }
    let mut own = HashSet::new();
    walk::declarations(body, &mut |var| _ = own.insert(var));
    let is_steady = |amount: &Expr| match amount.kind {
        ExprKind::Literal(_) | ExprKind::Constant { .. } => true,
        ExprKind::Var(var) => !vars[var.index()].mutable && !own.contains(&var),
        _ => false,
    };
    let repeated = while_parts(body).map_or(body, |(_, repeated)| repeated);
    for statement in statements(repeated).filter(|_| !continues) {
        if let ExprKind::CompoundAssign {
            op: op @ (BinaryOp::Add | BinaryOp::Sub),
            place,
            value,
            ..
        } = &statement.kind
            && let ExprKind::Var(var) = place.kind
            && writes.get(&var).is_some_and(|all| all.len() == 1)
            && is_steady(value)
        {
            scope.changed.insert(var, Change::Steps(*op, value));
        }
    }
    scope
}

/// The condition and the body of a `loop` that was a `while`.
pub fn while_parts(body: &Expr) -> Option<(&Expr, &Expr)> {
    match &walk::sole(body).kind {
        ExprKind::If {
            condition,
            then,
            otherwise: Some(otherwise),
        } if matches!(walk::sole(otherwise).kind, ExprKind::Break { .. }) => {
            Some((condition, then))
        }
        _ => None,
    }
}

fn statements(block: &Expr) -> impl Iterator<Item = &Expr> {
    let (stmts, tail) = match &block.kind {
        ExprKind::Block { stmts, tail, .. } => (stmts.as_slice(), tail.as_deref()),
        _ => (&[][..], None),
    };
    let plain = stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Expr(expr) => Some(expr),
        Stmt::Let { .. } => None,
    });
    plain.chain(tail)
}
