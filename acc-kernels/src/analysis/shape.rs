//! What a parallel loop's headers and exits must look like.

use super::text::Source;
use super::uses::{self, Effect};
use super::{Diagnostic, walk};
use crate::ir::{Expr, ExprKind, For, Label, Place};
use std::collections::HashSet;

/// Finds the jumps that leave the loop, and the headers whose trip counts are not known at entry.
pub fn check(each: &For, source: Source<'_>) -> Vec<Diagnostic> {
    let nest = walk::nest(each);
    let mut errors = Vec::new();
    let mut exits = Exits {
        source,
        each,
        inside: HashSet::new(),
        errors: &mut errors,
    };
    if let Some(innermost) = nest.last() {
        exits.scan(&innermost.body, innermost.label);
    }
    errors.extend(nest.iter().filter_map(|it| uncountable(&it.iterator)));
    if nest.len() > 1 {
        check_rectangular(&nest, source, &mut errors);
    }
    errors
}

struct Exits<'a> {
    source: Source<'a>,
    each: &'a For,
    inside: HashSet<Label>,
    errors: &'a mut Vec<Diagnostic>,
}

impl Exits<'_> {
    fn scan(&mut self, expr: &Expr, iteration: Label) {
        let jump = match &expr.kind {
            ExprKind::Closure { .. } => return,
            ExprKind::Block {
                label: Some(label), ..
            }
            | ExprKind::Loop { label, .. } => {
                self.inside.insert(*label);
                None
            }
            ExprKind::For(inner) => {
                self.inside.insert(inner.label);
                None
            }
            ExprKind::Break { label, .. } if !self.inside.contains(label) => Some("break"),
            ExprKind::Continue(label) if *label != iteration && !self.inside.contains(label) => {
                Some("continue")
            }
            ExprKind::Return(_) => Some("return"),
            ExprKind::Try(..) => Some("?"),
            _ => None,
        };
        if let Some(jump) = jump {
            let headline = format!(
                "`{jump}` leaves the parallel {}",
                self.source.nest(self.each)
            );
            let help = "set a flag with `reduction(||: found)`, or keep the first index with `reduction(min: at)`, and act on it after the loop";
            let error = Diagnostic::new(expr.site, headline, help);
            self.errors
                .push(error.because("later iterations may already have run"));
        }
        walk::children(expr, &mut |child| self.scan(child, iteration));
    }
}

/// Refuses the iterator adaptors that cannot tell an iteration its item without running the others.
fn uncountable(iterator: &Expr) -> Option<Diagnostic> {
    let ExprKind::Method {
        name,
        receiver,
        args,
        ..
    } = &iterator.kind
    else {
        return None;
    };
    match name.as_str() {
        "zip" => uncountable(receiver).or_else(|| args.iter().find_map(uncountable)),
        "rev" | "step_by" | "enumerate" | "skip" | "take" | "copied" | "cloned" | "into_iter" => {
            uncountable(receiver)
        }
        "filter" | "filter_map" | "map" | "map_while" | "take_while" | "skip_while"
        | "flat_map" | "flatten" | "chain" | "scan" | "cycle" | "peekable" | "inspect" | "fuse"
        | "by_ref" => {
            let help = "loop over a range or a slice, and do this step in the body; a header may use `iter`, `iter_mut`, `zip`, `enumerate`, `rev`, `step_by`, `skip`, `take`, `copied`, `chunks` and `windows`";
            let headline = format!("a parallel loop's header cannot use `{name}`");
            Some(Diagnostic::new(iterator.site, headline, help))
        }
        _ => None,
    }
}

/// The inner headers of a collapsed nest are evaluated once, so nothing in the nest may change them.
fn check_rectangular(nest: &[&For], source: Source<'_>, errors: &mut Vec<Diagnostic>) {
    let mut indices = Vec::new();
    let mut written: HashSet<Place> = HashSet::new();
    uses::each(&nest[0].body, source.vars, &mut |used| {
        if used.effect == Effect::Write {
            written.insert(used.place);
        }
    });
    for (depth, each) in nest.iter().enumerate() {
        let mut error = None;
        uses::each(&each.iterator, source.vars, &mut |used| {
            let name = source.place(&used.place);
            let cause = if indices.contains(&used.place.var) {
                format!("depends on the outer loop's `{name}`")
            } else if depth > 0
                && used.effect != Effect::Shape
                && written
                    .iter()
                    .any(|place| uses::overlaps(place, &used.place))
            {
                format!("uses `{name}`, which the nest changes")
            } else {
                return;
            };
            let help = match depth {
                1 => "remove `collapse` or `tile`; `#[acc::for_loop(vector)]` makes the inner loop parallel too".into(),
                _ => format!("write `collapse = {depth}`; `#[acc::for_loop(vector)]` makes this loop parallel too"),
            };
            let headline = format!("`collapse` needs a rectangular nest, but this header {cause}");
            error.get_or_insert(Diagnostic::new(used.expr.site, headline, help));
        });
        errors.extend(error);
        walk::bindings(&each.pat, &mut |var| indices.push(var));
    }
}
