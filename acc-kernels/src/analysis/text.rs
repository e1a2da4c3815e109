//! Spells parts of the tree as the user wrote them, for messages.

use super::walk;
use crate::ir::{
    BinaryOp, Expr, ExprKind, For, Literal, Place, Position, Reduction, ReductionOp, Site, UnaryOp,
    Var, VarId,
};

/// A body's names and lines.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub vars: &'a [Var],
    pub positions: &'a [Position],
    pub spellings: &'a [u64],
    /// Two spare variables, for the parameters of an [`Atomic::operator`](crate::ir::Atomic).
    pub operands: [VarId; 2],
}

impl Source<'_> {
    pub fn line(self, site: Site) -> u32 {
        self.positions
            .get(site.index())
            .map_or(0, |position| position.line)
    }

    pub fn place(self, place: &Place) -> String {
        let mut text = self.vars[place.var.index()].name.clone();
        for field in &place.fields {
            text = format!("{text}.{field}");
        }
        text
    }

    /// Such as "loop over `i` and `j`".
    pub fn nest(self, outermost: &For) -> String {
        let mut names = Vec::new();
        for each in walk::nest(outermost) {
            walk::bindings(&each.pat, &mut |var| {
                // The macro makes variables of its own, which mean nothing to the user.
                let name =
                    Some(&self.vars[var.index()].name).filter(|it| !it.starts_with("__acc_"));
                names.extend(name.map(|name| format!("`{name}`")));
            });
        }
        if names.is_empty() {
            "loop".into()
        } else {
            format!("loop over {}", list(&names))
        }
    }

    /// Long or deep parts become `..`.
    pub fn expr(self, expr: &Expr) -> String {
        self.nested(expr, 0, 8)
    }

    fn nested(self, expr: &Expr, tightness: u8, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return "..".into();
        };
        let at = |expr: &Expr, tightness| self.nested(expr, tightness, depth);
        let all = |items: &[Expr]| {
            items
                .iter()
                .map(|item| at(item, 0))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (text, own) = match &expr.kind {
            ExprKind::Literal(Literal::Bool(value)) => (value.to_string(), POSTFIX),
            ExprKind::Literal(Literal::Integer { value, .. }) => (value.to_string(), POSTFIX),
            ExprKind::Literal(Literal::Float { digits, .. }) => (digits.clone(), POSTFIX),
            ExprKind::Var(var) => (self.vars[var.index()].name.clone(), POSTFIX),
            ExprKind::Constant { name, .. } | ExprKind::Global { name, .. } => {
                (name.clone(), POSTFIX)
            }
            ExprKind::Field { base, name } => (format!("{}.{name}", at(base, POSTFIX)), POSTFIX),
            ExprKind::Index { base, index, .. } => {
                (format!("{}[{}]", at(base, POSTFIX), at(index, 0)), POSTFIX)
            }
            ExprKind::Borrow { place, .. } if matches!(place.kind, ExprKind::Global { .. }) => {
                (at(place, 0), POSTFIX)
            }
            ExprKind::Borrow { mutable, place } => {
                let sign = if *mutable { "&mut " } else { "&" };
                (format!("{sign}{}", at(place, PREFIX)), PREFIX)
            }
            ExprKind::Deref(inner) => (format!("*{}", at(inner, PREFIX)), PREFIX),
            ExprKind::Unary { op, operand, .. } => {
                let sign = if *op == UnaryOp::Neg { '-' } else { '!' };
                (format!("{sign}{}", at(operand, PREFIX)), PREFIX)
            }
            ExprKind::Binary {
                op, left, right, ..
            } => {
                let (sign, own) = operator(*op);
                (
                    format!("{} {sign} {}", at(left, own), at(right, own + 1)),
                    own,
                )
            }
            ExprKind::Cast { value, .. } => (format!("{} as _", at(value, CAST)), CAST),
            ExprKind::Tuple(items) => (format!("({})", all(items)), POSTFIX),
            ExprKind::Array(items) => (format!("[{}]", all(items)), POSTFIX),
            ExprKind::Range {
                start,
                end,
                inclusive,
            } => {
                let bound = |bound: &Option<Box<Expr>>| bound.as_ref().map(|bound| at(bound, 1));
                let dots = if *inclusive { "..=" } else { ".." };
                let (start, end) = (
                    bound(start).unwrap_or_default(),
                    bound(end).unwrap_or_default(),
                );
                (format!("{start}{dots}{end}"), 0)
            }
            ExprKind::Call { name, args, .. } => (format!("{name}({})", all(args)), POSTFIX),
            ExprKind::CallValue { callee, args } => {
                (format!("{}({})", at(callee, POSTFIX), all(args)), POSTFIX)
            }
            ExprKind::Method {
                name,
                receiver,
                args,
                ..
            } => (
                format!("{}.{name}({})", at(receiver, POSTFIX), all(args)),
                POSTFIX,
            ),
            _ => ("..".into(), POSTFIX),
        };
        if own < tightness {
            format!("({text})")
        } else {
            text
        }
    }
}

const CAST: u8 = 10;
const PREFIX: u8 = 11;
const POSTFIX: u8 = 12;

/// An operator's spelling, and how tightly it binds.
fn operator(op: BinaryOp) -> (&'static str, u8) {
    match op {
        BinaryOp::Or => ("||", 1),
        BinaryOp::And => ("&&", 2),
        BinaryOp::Eq => ("==", 3),
        BinaryOp::Ne => ("!=", 3),
        BinaryOp::Lt => ("<", 3),
        BinaryOp::Le => ("<=", 3),
        BinaryOp::Gt => (">", 3),
        BinaryOp::Ge => (">=", 3),
        BinaryOp::BitOr => ("|", 4),
        BinaryOp::BitXor => ("^", 5),
        BinaryOp::BitAnd => ("&", 6),
        BinaryOp::Shl => ("<<", 7),
        BinaryOp::Shr => (">>", 7),
        BinaryOp::Add => ("+", 8),
        BinaryOp::Sub => ("-", 8),
        BinaryOp::Mul => ("*", 9),
        BinaryOp::Div => ("/", 9),
        BinaryOp::Rem => ("%", 9),
    }
}

/// Such as `reduction(+: total)`.
pub fn clause(op: ReductionOp, name: &str) -> String {
    format!("`reduction({}: {name})`", reduction_operator(op))
}

/// `reduction` as the user wrote it, for the place `name`.
pub fn written_clause(reduction: &Reduction, name: &str) -> String {
    let keyword = if reduction.scans { "scan" } else { "reduction" };
    let op = (reduction.merger.as_deref()).unwrap_or(reduction_operator(reduction.op));
    format!("`{keyword}({op}: {name})`")
}

pub fn reduction_operator(op: ReductionOp) -> &'static str {
    match op {
        ReductionOp::Add => "+",
        ReductionOp::Mul => "*",
        ReductionOp::Max | ReductionOp::MaxOrNan => "max",
        ReductionOp::Min | ReductionOp::MinOrNan => "min",
        ReductionOp::BitAnd => "&",
        ReductionOp::BitOr => "|",
        ReductionOp::BitXor => "^",
        ReductionOp::And => "&&",
        ReductionOp::Or => "||",
        ReductionOp::MaxLoc => "maxloc",
        ReductionOp::MinLoc => "minloc",
        ReductionOp::Merge => "merge",
        ReductionOp::Push => "push",
    }
}

/// Such as "a, b and c".
pub fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}
