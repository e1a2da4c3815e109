//! The `if` of a `maxloc` or `minloc`, and the rules for what travels with its winner.

use super::update::Contest;
use crate::analysis::text::Source;
use crate::analysis::{Diagnostic, uses, walk};
use crate::ir::{Expr, ExprKind, Pat, Place, ReductionOp, Site, Stmt, VarId};

/// An `if q > peak { peak = q; .. }`.
pub struct Winner<'a> {
    pub peak: Place,
    pub op: ReductionOp,
    pub keeps_last: bool,
    /// The other places that the branch assigns.
    pub companions: Vec<(Place, Site)>,
    /// The subexpressions that must use neither the peak nor a companion.
    pub inputs: Vec<&'a Expr>,
    /// The rules that the `if` breaks.
    pub faults: Vec<Diagnostic>,
}

/// Recognises an `if` that compares with a place for which `is_peak` holds.
pub fn recognise<'a>(
    expr: &'a Expr,
    is_peak: &dyn Fn(&Place) -> bool,
    source: Source<'_>,
) -> Option<Winner<'a>> {
    let ExprKind::If {
        condition,
        then,
        otherwise,
    } = &expr.kind
    else {
        return None;
    };
    let is_holder =
        |side: &Expr| uses::root(side).is_some_and(|(it, indexed)| !indexed && is_peak(&it));
    let contest = Contest::find(condition, &is_holder)?;
    let (peak, _) = uses::root(contest.holder)?;
    let mut branch = Branch {
        source,
        name: source.place(&peak),
        challenger: contest.challenger,
        temporaries: Vec::new(),
        takes_peak: false,
        winner: Winner {
            peak,
            op: contest.located(),
            keeps_last: contest.ties,
            companions: Vec::new(),
            inputs: contest.guards,
            faults: Vec::new(),
        },
    };
    branch.effect(then);
    if !branch.takes_peak {
        return None;
    }
    branch.winner.inputs.push(contest.challenger);
    if uses::has_effects(condition, source.vars) {
        let headline = format!("the comparison with `{}` has a side effect", branch.name);
        branch.fault(
            condition.site,
            headline,
            "compute the value with a `let` before the `if`",
        );
    }
    if let Some(otherwise) = otherwise {
        let headline = format!("the `if` that updates `{}` has an `else`", branch.name);
        branch.fault(
            otherwise.site,
            headline,
            "write the `else` part as a statement of its own",
        );
        branch.winner.inputs.push(otherwise);
    }
    Some(branch.winner)
}

struct Branch<'a, 's> {
    source: Source<'s>,
    name: String,
    challenger: &'a Expr,
    /// The variables that the branch declares, with their values where those are plain.
    temporaries: Vec<(VarId, Option<&'a Expr>)>,
    takes_peak: bool,
    winner: Winner<'a>,
}

impl<'a> Branch<'a, '_> {
    fn fault(&mut self, site: Site, headline: String, help: &str) {
        let why = format!(
            "which iterations beat `{}` on the way depends on their order",
            self.name
        );
        self.winner
            .faults
            .push(Diagnostic::new(site, headline, help).because(why));
    }

    fn effect(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Block { stmts, tail, .. } => {
                for stmt in stmts {
                    match stmt {
                        Stmt::Expr(expr) => self.effect(expr),
                        Stmt::Let {
                            pat,
                            value,
                            otherwise,
                        } => {
                            self.declare(pat, value.as_ref());
                            [value, otherwise]
                                .into_iter()
                                .flatten()
                                .for_each(|it| self.value(it));
                        }
                    }
                }
                tail.iter().for_each(|tail| self.effect(tail));
            }
            ExprKind::Tuple(items) if items.is_empty() => {}
            ExprKind::Assign { place, value } => {
                self.value(value);
                self.assignment(place, value);
            }
            ExprKind::CompoundAssign { place, .. } => {
                let (target, peak) = (self.source.expr(place), &self.name);
                let headline = format!("`{target}` is updated each time that `{peak}` is beaten");
                let help = format!(
                    "only plain assignments travel with the winner; compute `{target}` in a `seq` loop"
                );
                self.fault(place.site, headline, &help);
            }
            _ => {
                let mut assigned = String::new();
                uses::each(expr, self.source.vars, &mut |used| {
                    if used.effect == uses::Effect::Write && assigned.is_empty() {
                        assigned = format!(", here to `{}`", self.source.place(&used.place));
                    }
                });
                let headline = format!(
                    "the `if` that updates `{}` may hold only unconditional assignments{assigned}",
                    self.name
                );
                let help = "assign each companion once, as in `at = if c { i } else { j };`, and do other work after the loop";
                self.fault(expr.site, headline, help);
            }
        }
    }

    fn declare(&mut self, pat: &Pat, value: Option<&'a Expr>) {
        match (pat, value.map(|value| &value.kind)) {
            (
                Pat::Bind {
                    var, inner: None, ..
                },
                _,
            ) => self.temporaries.push((*var, value)),
            (Pat::Tuple(pats), Some(ExprKind::Tuple(items))) if pats.len() == items.len() => {
                pats.iter()
                    .zip(items)
                    .for_each(|(pat, item)| self.declare(pat, Some(item)));
            }
            _ => walk::bindings(pat, &mut |var| self.temporaries.push((var, None))),
        }
    }

    fn value(&mut self, value: &'a Expr) {
        if uses::has_effects(value, self.source.vars) {
            let headline = format!("a side effect in the `if` that updates `{}`", self.name);
            self.fault(
                value.site,
                headline,
                "compute the value with a `let` before the `if`",
            );
        }
        self.winner.inputs.push(value);
    }

    fn assignment(&mut self, target: &'a Expr, value: &'a Expr) {
        match uses::root(target) {
            Some((place, false)) if place == self.winner.peak => {
                self.takes_peak = true;
                if !self.source.same_value(self.resolve(value), self.challenger)
                    && !self.source.same_value(value, self.challenger)
                {
                    let challenger = self.source.expr(self.challenger);
                    let headline = format!("`{}` is not given the value that beat it", self.name);
                    let help = format!(
                        "write `{} = {challenger};`, with a `let` before the `if` if the value is long",
                        self.name
                    );
                    self.fault(value.site, headline, &help);
                }
            }
            Some((place, false)) if self.temporaries.iter().all(|(var, _)| *var != place.var) => {
                if self
                    .winner
                    .companions
                    .iter()
                    .all(|(known, _)| *known != place)
                {
                    self.winner.companions.push((place, target.site));
                }
            }
            _ => {
                let target_text = self.source.expr(target);
                let headline = format!(
                    "`{target_text}` cannot travel with the winner of `{}`",
                    self.name
                );
                let help = "assign whole outer variables, as in `at = [i, j];`, and store them after the loop";
                self.fault(target.site, headline, help);
            }
        }
    }

    /// Looks through the temporaries of `(peak, at) = (q, i)`.
    fn resolve(&self, value: &'a Expr) -> &'a Expr {
        let ExprKind::Var(var) = value.kind else {
            return value;
        };
        let known = self
            .temporaries
            .iter()
            .find(|(temporary, _)| *temporary == var);
        known.and_then(|(_, value)| *value).unwrap_or(value)
    }
}
