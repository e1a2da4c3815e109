//! Walks the untyped tree.

use crate::ir::{Expr, ExprKind, For, MessagePart, Pat, Slot, Stmt, VarId};

macro_rules! children {
    ($expr:ident, $visit:ident, $($mutable:tt)?) => {
        match & $($mutable)? $expr.kind {
            ExprKind::Literal(_)
            | ExprKind::Var(_)
            | ExprKind::Constant { .. }
            | ExprKind::Global { .. }
            | ExprKind::Function(_)
            | ExprKind::Absent(_)
            | ExprKind::Continue(_)
            | ExprKind::DebugAssertions => {}
            ExprKind::Field { base: only, .. }
            | ExprKind::Deref(only)
            | ExprKind::Borrow { place: only, .. }
            | ExprKind::Unary { operand: only, .. }
            | ExprKind::Cast { value: only, .. }
            | ExprKind::Repeat { value: only, .. }
            | ExprKind::Present(only)
            | ExprKind::Closure { body: only, .. }
            | ExprKind::Matches { value: only, .. }
            | ExprKind::Loop { body: only, .. }
            | ExprKind::Try(only, _) => $visit(only),
            ExprKind::Index { base: first, index: second, .. }
            | ExprKind::Binary { left: first, right: second, .. }
            | ExprKind::Assign { value: first, place: second }
            | ExprKind::CompoundAssign { value: first, place: second, .. }
            | ExprKind::Scratch { value: first, len: second } => {
                $visit(first);
                $visit(second);
            }
            ExprKind::Tuple(items) | ExprKind::Array(items) | ExprKind::Call { args: items, .. } => {
                for item in items {
                    $visit(item);
                }
            }
            ExprKind::Struct { fields, rest, .. } => {
                for field in fields {
                    $visit(& $($mutable)? field.value);
                }
                if let Some(rest) = rest {
                    $visit(rest);
                }
            }
            ExprKind::Range { start, end, .. } => {
                for bound in [start, end].into_iter().flatten() {
                    $visit(bound);
                }
            }
            ExprKind::CallValue { callee: first, args }
            | ExprKind::Method { receiver: first, args, .. } => {
                $visit(first);
                for arg in args {
                    $visit(arg);
                }
            }
            ExprKind::Block { stmts, tail, .. } => {
                for stmt in stmts {
                    match stmt {
                        Stmt::Let { value, otherwise, .. } => {
                            for part in [value, otherwise].into_iter().flatten() {
                                $visit(part);
                            }
                        }
                        Stmt::Expr(expr) => $visit(expr),
                    }
                }
                if let Some(tail) = tail {
                    $visit(tail);
                }
            }
            ExprKind::If { condition, then, otherwise } => {
                $visit(condition);
                $visit(then);
                if let Some(otherwise) = otherwise {
                    $visit(otherwise);
                }
            }
            ExprKind::Match { value, arms } => {
                $visit(value);
                for arm in arms {
                    if let Some(guard) = & $($mutable)? arm.guard {
                        $visit(guard);
                    }
                    $visit(& $($mutable)? arm.body);
                }
            }
            ExprKind::For(each) => {
                $visit(& $($mutable)? each.iterator);
                $visit(& $($mutable)? each.body);
            }
            ExprKind::Break { value, .. } | ExprKind::Return(value) => {
                if let Some(value) = value {
                    $visit(value);
                }
            }
            ExprKind::Panic(parts) | ExprKind::Print(_, parts) => {
                for part in parts {
                    if let MessagePart::Value { value, sizes, .. } = part {
                        $visit(value);
                        for size in sizes {
                            $visit(size);
                        }
                    }
                }
            }
            ExprKind::Atomic(atomic) => {
                if let Some(operand) = & $($mutable)? atomic.operand {
                    $visit(operand);
                }
                $visit(& $($mutable)? atomic.place);
                if let Some(operator) = & $($mutable)? atomic.operator {
                    $visit(operator);
                }
            }
        }
    };
}

/// Visits the direct subexpressions in the order of evaluation, but not the constants in patterns.
pub fn children<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    children!(expr, visit,);
}

/// As [`children`], to change them.
pub fn children_mut(expr: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    children!(expr, visit, mut);
}

/// Visits `expr` and everything in it, parents first.
pub fn descendants<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    visit(expr);
    children(expr, &mut |child| descendants(child, visit));
}

/// What `expr` resolves to, if it is a call or a binary operator that may be the user's own.
pub fn callee(expr: &Expr) -> Option<Slot> {
    match &expr.kind {
        ExprKind::Call { callee, .. } | ExprKind::Method { callee, .. } => Some(*callee),
        ExprKind::Binary { callee, .. } | ExprKind::CompoundAssign { callee, .. } => *callee,
        _ => None,
    }
}

/// Visits the direct subpatterns.
pub fn subpatterns<'a>(pat: &'a Pat, visit: &mut dyn FnMut(&'a Pat)) {
    match pat {
        Pat::Bind { inner, .. } => inner.as_deref().into_iter().for_each(visit),
        Pat::Reference(inner) | Pat::Present(inner) | Pat::Variant { fields: inner, .. } => {
            visit(inner)
        }
        Pat::Tuple(pats) | Pat::TupleStruct(pats) | Pat::Slice(pats) | Pat::Or(pats) => {
            pats.iter().for_each(visit);
        }
        Pat::Struct(fields) => fields.iter().for_each(|field| visit(&field.pat)),
        Pat::Wild | Pat::Rest | Pat::Absent | Pat::Equals(_) | Pat::Range { .. } => {}
    }
}

/// Whether `pat` has a `ref mut`.
pub fn borrows_mutably(pat: &Pat) -> bool {
    let mut borrows = matches!(
        pat,
        Pat::Bind {
            mode: super::BindingMode::RefMut,
            ..
        }
    );
    subpatterns(pat, &mut |inner| borrows |= borrows_mutably(inner));
    borrows
}

/// Whether a pattern is `..` or `name @ ..`.
pub fn is_rest(pat: &Pat) -> bool {
    match pat {
        Pat::Bind {
            inner: Some(inner), ..
        } => is_rest(inner),
        _ => matches!(pat, Pat::Rest),
    }
}

/// Visits the variables that a pattern binds.
pub fn bindings(pat: &Pat, visit: &mut dyn FnMut(VarId)) {
    if let Pat::Bind { var, .. } = pat {
        visit(*var);
    }
    subpatterns(pat, &mut |inner| bindings(inner, visit));
}

/// Visits every variable that is declared in `expr`.
pub fn declarations(expr: &Expr, visit: &mut dyn FnMut(VarId)) {
    descendants(expr, &mut |expr| match &expr.kind {
        ExprKind::Closure { params, .. } => params.iter().for_each(|pat| bindings(pat, visit)),
        ExprKind::Matches { pat, .. } => bindings(pat, visit),
        ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| bindings(&arm.pat, visit)),
        ExprKind::For(each) => bindings(&each.pat, visit),
        ExprKind::Block { stmts, .. } => {
            for stmt in stmts {
                if let Stmt::Let { pat, .. } = stmt {
                    bindings(pat, visit);
                }
            }
        }
        _ => {}
    });
}

/// The expression that a block holds, if it holds just one.
pub fn sole(expr: &Expr) -> &Expr {
    let ExprKind::Block {
        label: None,
        stmts,
        tail,
    } = &expr.kind
    else {
        return expr;
    };
    match (stmts.as_slice(), tail) {
        ([], Some(only)) => sole(only),
        ([Stmt::Expr(only)], None) => sole(only),
        _ => expr,
    }
}

/// The loops that share a loop's directive, outermost first.
pub fn nest(outermost: &For) -> Vec<&For> {
    let depth = outermost
        .directive
        .as_ref()
        .map_or(1, |directive| directive.collapse);
    let mut loops = vec![outermost];
    let mut last = outermost;
    while loops.len() < depth as usize
        && let ExprKind::For(inner) = &sole(&last.body).kind
    {
        last = inner;
        loops.push(last);
    }
    loops
}

/// The loop that ends a region's block.
pub fn construct(code: &Expr) -> Option<&For> {
    match &code.kind {
        ExprKind::For(each) => Some(each),
        ExprKind::Block {
            tail: Some(tail), ..
        } => match &tail.kind {
            ExprKind::For(each) => Some(each),
            _ => None,
        },
        _ => None,
    }
}
