//! Checks each loop that has a directive, outermost first.

use super::text::Source;
use super::{Diagnostic, reduction, shape, walk};
use crate::ir::{Expr, ExprKind, For, Mode, Note, Reduction};

/// What the checks have to say.
#[derive(Default)]
pub struct Report {
    pub errors: Vec<Diagnostic>,
    pub notes: Vec<Note>,
}

/// Checks and completes the loops in `expr`, which lies in loops that have the reductions `outer`.
pub fn complete(expr: &mut Expr, outer: &[Reduction], source: Source<'_>, report: &mut Report) {
    let ExprKind::For(each) = &mut expr.kind else {
        return walk::children_mut(expr, &mut |child| complete(child, outer, source, report));
    };
    complete(&mut each.iterator, outer, source, report);
    match complete_one(each, outer, source, report) {
        Some(within) => complete(&mut each.body, &within, source, report),
        None => complete(&mut each.body, outer, source, report),
    }
}

/// Returns the reductions that inner loops inherit, if the loop has a directive.
fn complete_one(
    each: &mut For,
    outer: &[Reduction],
    source: Source<'_>,
    report: &mut Report,
) -> Option<Vec<Reduction>> {
    reduction::inherit(each, outer);
    let directive = each.directive.as_mut()?;
    let mut clauses = std::mem::take(&mut directive.reductions);
    if directive.mode == Mode::Auto {
        directive.mode = Mode::Seq;
    }
    if directive.mode == Mode::Seq {
        clauses.extend_from_slice(outer);
        return Some(clauses);
    }
    report.errors.extend(shape::check(each, source));
    let survey = reduction::survey(each, &clauses, source);
    each.directive.as_mut()?.reductions = survey.reductions.clone();
    reduction::rewrite_elementwise(each, source);
    report.errors.extend(survey.errors);
    Some(survey.reductions)
}
