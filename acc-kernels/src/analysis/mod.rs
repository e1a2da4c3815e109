//! The checks that run in the macro, on the untyped tree.
//!
//! They exist to explain mistakes early. Soundness rests on the launch test in `facts`.

mod captures;
mod loops;
mod reduction;
mod shape;
mod text;
mod uses;
pub mod walk;

use crate::ir::{Body, Private, Region, Site};
use loops::Report;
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
pub fn check_region(region: &mut Region, gang_private: &[Private]) -> Vec<Diagnostic> {
    let report = check(&mut region.body, gang_private);
    region.captures = captures::find(&region.body);
    region.notes.extend(report.notes);
    report.errors
}

/// Checks and completes the loops of a routine, as [`check_region`] does.
pub fn check_routine(routine: &mut Body) -> Vec<Diagnostic> {
    check(routine, &[]).errors
}

fn check(body: &mut Body, _gang_private: &[Private]) -> Report {
    let source = Source {
        vars: &body.vars,
        positions: &body.positions,
    };
    let mut report = Report::default();
    loops::complete(&mut body.code, &[], source, &mut report);
    // A mistake in an inner loop is one in each loop around it too.
    let mut sites = HashSet::new();
    report.errors.retain(|error| sites.insert(error.site));
    report
}
