//! The checks that run in the macro, on the untyped tree.
//!
//! They exist to explain mistakes early. Soundness rests on the launch test in `facts`.

mod captures;
mod hoist;
mod loops;
mod races;
mod reduction;
mod shape;
mod text;
mod uses;

pub use uses::{has_effects, root};

pub use crate::ir::walk;

use crate::ir::{Body, ExprKind, Note, Origin, Private, Region, Site, Var, VarId};
use loops::Checker;
use races::Races;
use std::collections::HashSet;
use text::Source;

/// A compile error.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// What the error points at.
    pub site: Site,
    /// What is wrong.
    pub headline: String,
    /// Why, one line each.
    pub details: Vec<String>,
    /// What to write instead.
    pub help: String,
}

impl Diagnostic {
    fn new(site: Site, headline: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            site,
            headline: headline.into(),
            details: Vec::new(),
            help: help.into(),
        }
    }

    fn because(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }
}

/// Checks a region, and completes it: its captures, its notes, the form of each reduction, and a
/// decision for each `auto` loop.
///
/// `gang_private` holds the `private` and `firstprivate` places of an enclosing `acc::parallel`.
/// Those that the iterations of a gang loop would race on become that loop's own.
pub fn check_region(region: &mut Region, gang_private: &[Private]) -> Vec<Diagnostic> {
    let (errors, notes) = check(&mut region.body, gang_private);
    hoist::mark(&mut region.body);
    region.captures = captures::find(&region.body);
    region.notes.extend(notes);
    errors
}

/// Checks and completes the loops of a routine, as [`check_region`] does.
pub fn check_routine(routine: &mut Body) -> Vec<Diagnostic> {
    let mut has_directive = false;
    walk::descendants(&routine.code, &mut |expr| {
        has_directive |= matches!(&expr.kind, ExprKind::For(each) if each.directive.is_some());
    });
    match has_directive {
        true => check(routine, &[]).0,
        false => {
            routine.spellings.clear();
            Vec::new()
        }
    }
}

fn check(body: &mut Body, gang_private: &[Private]) -> (Vec<Diagnostic>, Vec<Note>) {
    let operands = ["old", "operand"].map(|name| {
        body.vars.push(Var {
            name: name.into(),
            mutable: name == "old",
            origin: Origin::Local,
        });
        VarId(body.vars.len() as u32 - 1)
    });
    let written = body.clone();
    body.spellings.clear();
    let mut checker = Checker {
        source: Source {
            vars: &written.vars,
            positions: &written.positions,
            spellings: &written.spellings,
            operands,
        },
        races: Races::of(&written),
        gang_private,
        outer_private: Vec::new(),
        construct: walk::construct(&written.code).map(|each| each.label),
        errors: Vec::new(),
        notes: Vec::new(),
    };
    let source = checker.source;
    (checker.errors).extend(
        gang_private
            .iter()
            .filter_map(|it| loops::used_whole(&written.code, it, source)),
    );
    checker.complete(&mut body.code, &[]);
    // A mistake in an inner loop is one in each loop around it too.
    let mut sites = HashSet::new();
    checker.errors.retain(|error| sites.insert(error.site));
    (checker.errors, checker.notes)
}
