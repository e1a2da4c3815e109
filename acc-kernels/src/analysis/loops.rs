//! Checks each loop that has a directive, outermost first, and decides the `auto` ones.

use super::races::{self, Race, Races};
use super::text::{self, Source};
use super::{Diagnostic, reduction, shape, uses, walk};
use crate::ir::{Expr, ExprKind, For, Label, Mode, Note, Place, Private, Reduction};

/// Checks and completes the loops of one body.
pub struct Checker<'a> {
    pub source: Source<'a>,
    pub races: Races<'a>,
    /// The private places of the `acc::parallel` block around the body.
    pub gang_private: &'a [Private],
    /// The private places of the loops around the current one.
    pub outer_private: Vec<Private>,
    /// The loop that the body launches.
    pub construct: Option<Label>,
    pub errors: Vec<Diagnostic>,
    pub notes: Vec<Note>,
}

impl<'a> Checker<'a> {
    /// `expr` lies in loops that have the reductions `outer`.
    pub fn complete(&mut self, expr: &mut Expr, outer: &[Reduction]) {
        let ExprKind::For(each) = &mut expr.kind else {
            return walk::children_mut(expr, &mut |child| self.complete(child, outer));
        };
        self.complete(&mut each.iterator, outer);
        match self.complete_one(each, outer) {
            Some(within) => {
                let known = self.outer_private.len();
                let own = each.directive.iter().flat_map(|it| &it.privates);
                self.outer_private.extend(own.cloned());
                self.complete(&mut each.body, &within);
                self.outer_private.truncate(known);
            }
            None => self.complete(&mut each.body, outer),
        }
    }

    /// Returns the reductions that inner loops inherit, if the loop has a directive.
    fn complete_one(&mut self, each: &mut For, outer: &[Reduction]) -> Option<Vec<Reduction>> {
        reduction::inherit(each, outer, self.source.vars);
        let mut clauses = std::mem::take(&mut each.directive.as_mut()?.reductions);
        (self.errors).extend(races::read_before_write(&mut self.races, each, self.source));
        let privates = each.directive.iter().flat_map(|it| &it.privates);
        (self.errors).extend(privates.filter_map(|it| used_whole(&each.body, it, self.source)));
        if self.construct == Some(each.label) && each.directive.as_ref()?.mode != Mode::Seq {
            let (pushes, repeated) = reduction::pushes(each, self.source);
            clauses.extend(pushes);
            self.errors.extend(repeated);
        }
        if each.directive.as_ref()?.mode == Mode::Auto {
            self.decide(each, &mut clauses);
        }
        if each.directive.as_ref()?.mode == Mode::Seq {
            clauses.extend_from_slice(outer);
            return Some(clauses);
        }
        let faults = self.shape_faults(each);
        self.errors.extend(faults);
        let recognised = reduction::recognise(each, &clauses, self.source);
        self.errors.extend(recognised.errors);
        let exempt = [
            reduced(&clauses),
            reduced(&recognised.reductions),
            recognised.blamed,
        ]
        .concat();
        for race in self.races.find(each, &exempt) {
            // Only the launch test knows which elements a running count hands to each iteration.
            if !recognised.running.contains(&race.write.expr.site) {
                self.report(&race, each);
            }
        }
        each.directive.as_mut()?.reductions = recognised.reductions.clone();
        reduction::rewrite_updates(each, self.source);
        Some(recognised.reductions)
    }

    /// What keeps a loop from being parallel, whatever it accesses.
    fn shape_faults(&mut self, each: &For) -> Vec<Diagnostic> {
        let scratch = races::varying_scratch(&mut self.races, each, self.source);
        [shape::check(each, self.source), scratch].concat()
    }

    fn report(&mut self, race: &Race<'a>, each: &mut For) {
        let mut errors = races::explain(race, each, self.source);
        let holds = |it: &&Private| {
            race.place()
                .is_some_and(|own| uses::contains(&it.place, &own))
        };
        let mut around = self.outer_private.iter().rev().chain(self.gang_private);
        if let Some(private) = around.find(holds)
            && let Some(directive) = &mut each.directive
        {
            let levels = directive.levels;
            if self.construct == Some(each.label) && levels.gang && !levels.worker && !levels.vector
            {
                // A gang runs one iteration at a time, so its copy is the iteration's.
                if directive
                    .privates
                    .iter()
                    .all(|it| it.place != private.place)
                {
                    directive.privates.push(private.clone());
                }
                return;
            }
            let name = self.source.place(&private.place);
            let clause = if private.first {
                "firstprivate"
            } else {
                "private"
            };
            errors[0].details.push(format!(
                "`{clause}({name})` outside this loop makes one copy for each gang, which its lanes share"
            ));
            errors[0].help = format!(
                "move `{clause}({name})` to this loop's `#[acc::for_loop]`, which gives each iteration a copy"
            );
        }
        self.errors.append(&mut errors);
    }

    /// Leaves an `auto` loop parallel and adds the reductions that it needs, or makes it `seq`.
    fn decide(&mut self, each: &mut For, clauses: &mut Vec<Reduction>) {
        let nest = self.source.nest(each);
        let verdict = self.missing_reductions(each, clauses);
        let Some(directive) = &mut each.directive else {
            return;
        };
        let text = match verdict {
            Ok(found) if found.is_empty() => {
                format!("the {nest} is parallel, if the launch test holds")
            }
            Ok(found) => {
                let spell = |it: &Reduction| text::clause(it.op, &self.source.place(&it.place));
                let list = text::list(&found.iter().map(spell).collect::<Vec<_>>());
                clauses.extend(found);
                format!("the {nest} is parallel with {list}, if the launch test holds")
            }
            Err(obstacle) => {
                directive.mode = Mode::Seq;
                let reasons = [
                    vec![obstacle.headline.replace("parallel loop", "loop")],
                    obstacle.details,
                ];
                format!("the {nest} stays in order: {}", reasons.concat().join("; "))
            }
        };
        let site = directive.site;
        self.notes.push(Note { site, text });
    }

    /// What makes a loop parallel, or why nothing does.
    fn missing_reductions(
        &mut self,
        each: &For,
        clauses: &[Reduction],
    ) -> Result<Vec<Reduction>, Diagnostic> {
        self.shape_faults(each)
            .into_iter()
            .next()
            .map_or(Ok(()), Err)?;
        let mut all = clauses.to_vec();
        loop {
            let recognised = reduction::recognise(each, &all, self.source);
            recognised.errors.into_iter().next().map_or(Ok(()), Err)?;
            let exempt = [reduced(&all), reduced(&recognised.reductions)].concat();
            let (races, known) = (self.races.find(each, &exempt), all.len());
            if races.is_empty() {
                return Ok(all.split_off(clauses.len()));
            }
            for race in races {
                let scalar = race.place().filter(|_| !race.write.location.is_indexed());
                let idiom =
                    |it: Place| reduction::idiom(each, &it, self.source).reduction(&it, each);
                let found = scalar.and_then(idiom).filter(|_| known < MOST_REDUCTIONS);
                match found.filter(|it| all[..known].iter().all(|old| old.place != it.place)) {
                    Some(found) if all.iter().any(|it| it.place == found.place) => {}
                    Some(found) => all.push(found),
                    None => return Err(races::explain(&race, each, self.source).remove(0)),
                }
            }
        }
    }
}

/// The error for a use in `code` of a struct of which only a field is `private`.
pub fn used_whole(code: &Expr, private: &Private, source: Source<'_>) -> Option<Diagnostic> {
    let mut found = None;
    uses::each(code, source.vars, &mut |used| {
        if used.place != private.place && uses::contains(&used.place, &private.place) {
            found.get_or_insert(used);
        }
    });
    let used = found?;
    let (whole, part) = (source.place(&used.place), source.place(&private.place));
    let error = Diagnostic::new(
        used.expr.site,
        format!("`{whole}` is used whole, but only `{part}` is private"),
        format!("pass the fields that this needs, or make a variable of `{part}` inside the loop"),
    );
    Some(error.because(format!(
        "through `{whole}`, the iteration would not see its own copy"
    )))
}

/// An `auto` loop that needs more stays in order.
const MOST_REDUCTIONS: usize = 64;

/// The places of some reductions, and their companions.
fn reduced(reductions: &[Reduction]) -> Vec<Place> {
    let places = |it: &Reduction| [std::slice::from_ref(&it.place), &it.form.companions].concat();
    reductions.iter().flat_map(places).collect()
}
