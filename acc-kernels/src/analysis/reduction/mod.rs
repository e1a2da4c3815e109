//! Checks that a loop uses each reduction's place only to update it, and records how.

mod idiom;
mod misuse;
mod push;
mod rewrite;
mod running;
mod same;
mod update;
mod winner;

pub use idiom::{Idiom, idiom};
pub use push::pushes;

use super::text::{self, Source};
use super::uses::{self, Effect, Use};
use super::{Diagnostic, walk};
use crate::ir::{
    Expr, ExprKind, For, Mode, Place, Reduction, ReductionForm, ReductionOp, Site, Slot, Var,
    VarId, library,
};
use misuse::{misuse, spelling};
use running::Running;
use std::collections::{HashMap, HashSet};
use update::Update;
use winner::Winner;

/// What a loop's body does with the places of some reductions.
pub struct Recognised {
    /// The reductions that the body updates, with their forms.
    pub reductions: Vec<Reduction>,
    pub errors: Vec<Diagnostic>,
    /// Other places that those errors are about.
    pub blamed: Vec<Place>,
    /// The expressions that use a running value, or something made from one.
    pub running: HashSet<Site>,
}

/// Finds the forms of `clauses` in the body of `each`.
pub fn recognise(each: &For, clauses: &[Reduction], source: Source<'_>) -> Recognised {
    let mut recogniser = Recogniser {
        source,
        clauses,
        by_var: HashMap::new(),
        updates: clauses.iter().map(|_| Vec::new()).collect(),
        combiners: clauses.iter().map(|it| it.form.combiners.clone()).collect(),
        winners: clauses.iter().map(|_| Vec::new()).collect(),
        others: Vec::new(),
        errors: Vec::new(),
        blamed: Vec::new(),
    };
    for (position, clause) in clauses.iter().enumerate() {
        recogniser
            .by_var
            .entry(clause.place.var)
            .or_default()
            .push(position);
    }
    if !clauses.is_empty() {
        recogniser.scan(&each.body);
    }
    let mut reductions = Vec::new();
    for position in 0..clauses.len() {
        recogniser.plain_form(position, &mut reductions);
        recogniser.located_form(position, each, &mut reductions);
    }
    recogniser.check_other_uses(&mut reductions);
    note_measures(each, &mut reductions);
    Recognised {
        running: recogniser.follow_scans(each, &reductions),
        reductions,
        errors: recogniser.errors,
        blamed: recogniser.blamed,
    }
}

fn note_measures(each: &For, reductions: &mut [Reduction]) {
    walk::descendants(&each.body, &mut |expr| {
        let ExprKind::Method {
            callee,
            name,
            receiver,
            ..
        } = &expr.kind
        else {
            return;
        };
        let mut receiver = &**receiver;
        while let ExprKind::Borrow { place, .. } = &receiver.kind {
            receiver = place;
        }
        let Some((measured, false)) = uses::root(receiver).filter(|_| library::tells_shape(name))
        else {
            return;
        };
        for Reduction { place, form, .. } in reductions.iter_mut().filter(|it| !it.form.is_read) {
            if form
                .companions
                .iter()
                .chain([&*place])
                .any(|it| uses::overlaps(it, &measured))
            {
                form.measures.push(*callee);
            }
        }
    });
}

/// Rewrites the updates of those reductions of a loop that [need it](Reduction::is_rewritten).
pub fn rewrite_updates(each: &mut For, source: Source<'_>) {
    let reductions = each.directive.iter().flat_map(|it| &it.reductions);
    let rewritten: Vec<_> = reductions.filter(|it| it.is_rewritten()).cloned().collect();
    if !rewritten.is_empty() {
        rewrite::rewrite(&mut each.body, &rewritten, source);
    }
}

/// Gives an inner loop the reductions of the loops around it. [`recognise`] drops those that it does
/// not update.
pub fn inherit(each: &mut For, outer: &[Reduction], vars: &[Var]) {
    let Some(directive) = &mut each.directive else {
        return;
    };
    for reduction in outer {
        let shares = |place: &Place| uses::overlaps(place, &reduction.place);
        if directive
            .privates
            .iter()
            .any(|private| shares(&private.place))
            || reduction.op == ReductionOp::Push
        {
            continue;
        }
        if reduction.form.is_read {
            let mut is_used = false;
            uses::each(&each.body, vars, &mut |used| is_used |= shares(&used.place));
            // The running value passes through the loop's iterations one by one.
            directive.mode = if is_used { Mode::Seq } else { directive.mode };
            continue;
        }
        match directive
            .reductions
            .iter_mut()
            .find(|own| shares(&own.place))
        {
            Some(own) => {
                own.form.subtracts |= reduction.form.subtracts;
                own.form.combiners.extend(&reduction.form.combiners);
            }
            None if directive.mode == Mode::Seq => {}
            None => directive.reductions.push(reduction.clone()),
        }
    }
}

struct Recogniser<'a, 's> {
    source: Source<'s>,
    clauses: &'s [Reduction],
    by_var: HashMap<VarId, Vec<usize>>,
    updates: Vec<Vec<(Site, Update<'a>)>>,
    combiners: Vec<Vec<Slot>>,
    winners: Vec<Vec<(Site, Winner<'a>)>>,
    /// Every use that is not an update.
    others: Vec<Use<'a>>,
    errors: Vec<Diagnostic>,
    blamed: Vec<Place>,
}

fn is_located(op: ReductionOp) -> bool {
    matches!(op, ReductionOp::MaxLoc | ReductionOp::MinLoc)
}

impl<'a> Recogniser<'a, '_> {
    fn clause_of(&self, place: &Place) -> Option<usize> {
        let positions = self.by_var.get(&place.var)?;
        positions
            .iter()
            .copied()
            .find(|&at| uses::contains(&self.clauses[at].place, place))
    }

    fn scan(&mut self, expr: &'a Expr) {
        let (mut others, vars) = (Vec::new(), self.source.vars);
        uses::each_unclaimed(expr, vars, &mut |inner| self.claim(inner), &mut |used| {
            others.push(used)
        });
        self.others.append(&mut others);
    }

    /// The update that `expr` is, and the position of its clause.
    fn update(&self, expr: &'a Expr) -> Option<(usize, Update<'a>)> {
        let mut mergers = self.clauses.iter().enumerate();
        let merged = mergers.find_map(|(position, clause)| {
            let update = update::recognise_merge(expr, clause.merger.as_ref()?, self.source)?;
            (self.clause_of(&update.place) == Some(position)).then_some((position, update))
        });
        merged.or_else(|| {
            let update = update::recognise(expr, self.source)?;
            Some((self.clause_of(&update.place)?, update))
        })
    }

    fn claim(&mut self, expr: &'a Expr) -> bool {
        let located = |place: &Place| {
            let clause = self.clause_of(place).map(|at| &self.clauses[at]);
            clause.is_some_and(|clause| is_located(clause.op) && clause.place == *place)
        };
        let inputs;
        if let Some(winner) = winner::recognise(expr, &located, self.source)
            && let Some(position) = self.clause_of(&winner.peak)
        {
            inputs = winner.inputs.clone();
            if !winner.faults.is_empty() {
                uses::each(expr, self.source.vars, &mut |used| {
                    self.blamed
                        .extend((used.effect == Effect::Write).then_some(used.place));
                });
            }
            self.winners[position].push((expr.site, winner));
        } else if let Some((position, update)) = self.update(expr) {
            inputs = update.inputs();
            self.combiners[position].extend(update::combiners(expr, &update.place, self.source));
            self.updates[position].push((update.target.site, update));
        } else if let Some(winner) =
            winner::recognise(expr, &|it| self.clause_of(it).is_some(), self.source)
            && let Some((companion, site)) = winner.companions.first()
        {
            let (peak, companion) = (
                self.source.place(&winner.peak),
                self.source.place(companion),
            );
            let headline = format!(
                "`{companion}` is assigned whenever `{peak}` is beaten, but only `{peak}` is reduced"
            );
            let help = format!(
                "write {}, and `{companion}` travels with the winner",
                text::clause(winner.op, &peak)
            );
            self.errors.push(Diagnostic::new(*site, headline, help));
            self.blamed
                .extend(winner.companions.into_iter().map(|it| it.0));
            inputs = Vec::new();
        } else {
            return false;
        }
        inputs.into_iter().for_each(|input| self.scan(input));
        true
    }

    fn mismatch(&mut self, site: Site, clause: &Reduction, found: ReductionOp) {
        let name = self.source.place(&clause.place);
        let (written, needed) = (
            text::written_clause(clause, &name),
            text::written_clause(
                &Reduction {
                    op: found,
                    merger: None,
                    ..clause.clone()
                },
                &name,
            ),
        );
        let error = Diagnostic::new(
            site,
            format!("this update of `{name}` does not match {written}"),
            format!(
                "write {needed} if every update is of this kind, else {}",
                spelling(clause, &name)
            ),
        );
        self.errors
            .push(error.because("partial results are combined with the clause's operator"));
    }

    fn plain_form(&mut self, position: usize, reductions: &mut Vec<Reduction>) {
        let clause = &self.clauses[position];
        let updates = std::mem::take(&mut self.updates[position]);
        let mut places: Vec<&Place> = Vec::new();
        let mut form = ReductionForm {
            subtracts: clause.form.subtracts,
            is_certain: clause.form.is_certain,
            is_inferred: clause.form.is_inferred,
            is_simple: true,
            combiners: std::mem::take(&mut self.combiners[position]),
            ..Default::default()
        };
        let keeps_nan = |op| matches!(op, ReductionOp::MaxOrNan | ReductionOp::MinOrNan);
        let with_nan = updates
            .iter()
            .find(|(_, it)| keeps_nan(it.op) && it.suits(clause.op));
        let op = with_nan.map_or(clause.op, |(_, update)| update.op);
        for (site, update) in &updates {
            if !update.suits(clause.op) {
                self.mismatch(*site, clause, update.op);
            } else if !update.suits(op) {
                let name = self.source.place(&clause.place);
                let headline =
                    format!("another update lets a NaN win `{name}`, and this one does not");
                let help = spelling(
                    &Reduction {
                        op,
                        ..clause.clone()
                    },
                    &name,
                );
                self.errors.push(Diagnostic::new(*site, headline, help));
            }
            form.is_simple &= update.sole_operand().is_some();
            form.subtracts |= update.wraps();
            form.elementwise |= update.indexed || clause.form.elementwise;
            if !places.contains(&&update.place) {
                form.elementwise |= places
                    .iter()
                    .any(|place| uses::overlaps(place, &update.place));
                places.push(&update.place);
            }
        }
        if form.elementwise {
            places = vec![&clause.place];
        }
        // Where the body updates a struct field by field, each field is a reduction.
        for place in places {
            reductions.push(Reduction {
                op,
                place: place.clone(),
                form: form.clone(),
                ..clause.clone()
            });
        }
    }

    fn located_form(&mut self, position: usize, each: &For, reductions: &mut Vec<Reduction>) {
        let clause = &self.clauses[position];
        let mut winners = std::mem::take(&mut self.winners[position]);
        for (site, winner) in &mut winners {
            self.errors.append(&mut winner.faults);
            if winner.op != clause.op {
                self.mismatch(*site, clause, winner.op);
            }
        }
        let Some(((first_site, first), rest)) = winners.split_first() else {
            return;
        };
        let name = self.source.place(&clause.place);
        let mut companions: Vec<Place> = first
            .companions
            .iter()
            .map(|(place, _)| place.clone())
            .collect();
        for (site, other) in rest {
            let alike = other.keeps_last == first.keeps_last
                && other.companions.len() == companions.len()
                && other
                    .companions
                    .iter()
                    .all(|(place, _)| companions.contains(place));
            if !alike {
                let line = self.source.line(*first_site);
                self.errors.push(Diagnostic::new(
                    *site,
                    format!("this `if` updates `{name}` differently from the one on line {line}"),
                    "use the same comparison in each, and assign the same variables",
                ));
            }
        }
        let mut per_iteration = HashSet::new();
        walk::bindings(&each.pat, &mut |var| _ = per_iteration.insert(var));
        walk::declarations(&each.body, &mut |var| _ = per_iteration.insert(var));
        let privates = each
            .directive
            .iter()
            .flat_map(|directive| &directive.privates);
        for (place, site) in &first.companions {
            let private = per_iteration.contains(&place.var)
                || privates
                    .clone()
                    .any(|private| uses::overlaps(&private.place, place));
            let taken = self.clause_of(place).is_some()
                || reductions
                    .iter()
                    .flat_map(|it| &it.form.companions)
                    .any(|it| uses::overlaps(it, place));
            if private || taken {
                companions.retain(|it| it != place);
                self.blamed.push(place.clone());
                let companion = self.source.place(place);
                let why = if private {
                    "is private to the iteration"
                } else {
                    "is part of another reduction"
                };
                let error = Diagnostic::new(
                    *site,
                    format!("`{companion}` cannot travel with the winner of `{name}`"),
                    "in this `if`, assign only outer variables that the loop uses nowhere else",
                );
                self.errors
                    .push(error.because(format!("`{companion}` {why}")));
            }
        }
        let form = ReductionForm {
            keeps_last: first.keeps_last,
            companions,
            ..Default::default()
        };
        reductions.push(Reduction {
            form,
            ..clause.clone()
        });
    }

    fn check_other_uses(&mut self, reductions: &mut [Reduction]) {
        for scan in reductions.iter_mut().filter(|it| it.scans) {
            let reads = |used: &Use<'_>| {
                used.effect < Effect::Write && uses::overlaps(&used.place, &scan.place)
            };
            let count = self.others.len();
            self.others.retain(|used| !reads(used));
            scan.form.is_read = self.others.len() < count;
        }
        let mut guarded: HashMap<VarId, Vec<(&Place, &Reduction)>> = HashMap::new();
        for reduction in &*reductions {
            for place in [&reduction.place]
                .into_iter()
                .chain(&reduction.form.companions)
            {
                guarded
                    .entry(place.var)
                    .or_default()
                    .push((place, reduction));
            }
        }
        let mut reported = HashSet::new();
        // Writes come first: `s = s * 2 + x` is a bad update, more than a bad read.
        self.others.sort_by_key(|used| used.effect != Effect::Write);
        for used in &self.others {
            let candidates = guarded.get(&used.place.var).into_iter().flatten().copied();
            // Only `push` changes a length, and that of a struct is the user's own code.
            let mut candidates = candidates.filter(|(place, reduction)| {
                used.effect != Effect::Shape
                    || reduction.op == ReductionOp::Push
                    || !uses::contains(place, &used.place)
            });
            let clause = self.clause_of(&used.place).map(|at| &self.clauses[at]);
            let found = candidates
                .find(|(place, _)| uses::overlaps(place, &used.place))
                .or_else(|| {
                    clause
                        .filter(|_| used.effect == Effect::Write)
                        .map(|it| (&it.place, it))
                });
            if let Some((place, reduction)) = found
                && reported.insert(place)
            {
                self.errors
                    .push(misuse(used, place, reduction, self.source));
            }
        }
    }

    /// Reports the updates that depend on a running value, and gives all that does.
    fn follow_scans(&mut self, each: &'a For, reductions: &[Reduction]) -> HashSet<Site> {
        let scans = || reductions.iter().filter(|it| it.form.is_read);
        let mut dependent = HashSet::new();
        if scans().next().is_none() {
            return dependent;
        }
        let inputs_of = |expr| {
            let (position, update) = self.update(expr)?;
            self.clauses[position]
                .scans
                .then(|| (update.place.clone(), update.inputs()))
        };
        let scanned = scans().map(|it| &it.place).collect();
        let running = Running::follow(each, scanned, &inputs_of, self.source.vars);
        walk::descendants(&each.body, &mut |expr| {
            if uses::root(expr).is_some() && running.reaches(expr) {
                dependent.insert(expr.site);
            }
        });
        let errors = running.feedback.iter().map(|(site, place)| {
            let name = self.source.place(place);
            let headline =
                format!("this update of `{name}` depends on a running value of the `scan`");
            let help =
                "mark the loop `seq`, or compute what is combined from the loop's other data";
            Diagnostic::new(*site, headline, help)
                .because("the running values come from combining all the updates first")
        });
        let errors: Vec<_> = errors.collect();
        self.errors.extend(errors);
        dependent
    }
}
