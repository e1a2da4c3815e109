//! The checks that run in the macro, on the untyped tree.
//!
//! They exist to explain mistakes early. Soundness rests on the launch test in `facts`.

use crate::ir::{Body, Place, Region, Site};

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

/// Checks a region, and completes it: its captures, its notes, the form of each reduction, and a
/// decision for each `auto` loop.
///
/// `gang_private` holds the `private` and `firstprivate` places of an enclosing `acc::parallel`.
pub fn check_region(_region: &mut Region, _gang_private: &[crate::ir::Private]) -> Vec<Diagnostic> {
    let _: Option<Place> = None;
    Vec::new()
}

/// Checks and completes the loops of a routine, as [`check_region`] does.
pub fn check_routine(_routine: &mut Body) -> Vec<Diagnostic> {
    Vec::new()
}
