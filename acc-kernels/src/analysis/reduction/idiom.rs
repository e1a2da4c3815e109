//! Tells from a loop's body which reduction, if any, a variable is missing.

use super::update::{self, Contest};
use super::{recognise, winner};
use crate::analysis::text::Source;
use crate::analysis::uses::{self, Effect};
use crate::analysis::walk;
use crate::ir::{Expr, ExprKind, For, Place, Reduction, ReductionForm, ReductionOp};

/// What a loop does with a place that it writes.
pub enum Idiom {
    /// Only updates that this operator combines.
    Reduces(ReductionOp),
    /// It is the peak or a companion of a `maxloc` or `minloc`.
    Wins {
        op: ReductionOp,
        peak: Place,
    },
    /// Updates, and reads of the running value that a `scan` allows.
    Runs(ReductionOp),
    /// Updates, and other reads of the running value.
    ReadsUpdates(ReductionOp),
    /// It is compared as the peak of this reduction would be, but not assigned so.
    Compares(ReductionOp),
    /// Its first use is an assignment.
    Overwrites,
    Other,
}

impl Idiom {
    /// The reduction that covers `place`.
    pub fn reduction(&self, place: &Place, each: &For) -> Option<Reduction> {
        match self {
            Self::Reduces(op) => Some(clause(*op, place, each)),
            Self::Wins { op, peak } => Some(clause(*op, peak, each)),
            _ => None,
        }
    }
}

fn clause(op: ReductionOp, place: &Place, each: &For) -> Reduction {
    Reduction {
        op,
        place: place.clone(),
        site: each.directive.as_ref().map_or(each.body.site, |it| it.site),
        merger: None,
        scans: false,
        form: ReductionForm {
            is_inferred: true,
            ..Default::default()
        },
    }
}

pub fn idiom(each: &For, place: &Place, source: Source<'_>) -> Idiom {
    let (mut updates, mut wins, mut compares) = (None, None, None);
    let is_place = |side: &Expr| uses::root(side).is_some_and(|it| it == (place.clone(), false));
    walk::descendants(&each.body, &mut |expr| {
        if let Some(update) = update::recognise(expr, source).filter(|it| it.place == *place) {
            updates.get_or_insert(update.op);
        }
        let ExprKind::If {
            condition, then, ..
        } = &expr.kind
        else {
            return;
        };
        if let Some(contest) = Contest::find(condition, &is_place) {
            compares.get_or_insert(contest.located());
        }
        let is_assigned = |peak: &Place| uses::writes(then, peak, source.vars);
        if let Some(winner) = winner::recognise(expr, &is_assigned, source)
            && !winner.companions.is_empty()
            && (winner.peak == *place || winner.companions.iter().any(|it| it.0 == *place))
        {
            wins.get_or_insert((winner.op, winner.peak));
        }
    });
    let fits = |op, place| {
        recognise(each, &[clause(op, place, each)], source)
            .errors
            .is_empty()
    };
    let scans = |op| {
        let scan = Reduction {
            scans: true,
            ..clause(op, place, each)
        };
        recognise(each, &[scan], source).errors.is_empty()
    };
    match (wins, updates, compares) {
        (Some((op, peak)), ..) => Idiom::Wins { op, peak },
        (_, Some(op), _) if fits(op, place) => Idiom::Reduces(op),
        _ if is_assigned_first(each, place, source) => Idiom::Overwrites,
        (_, Some(op), _) if scans(op) => Idiom::Runs(op),
        (_, Some(op), None) if op == ReductionOp::Add => Idiom::ReadsUpdates(op),
        (.., Some(op)) => Idiom::Compares(op),
        _ => Idiom::Other,
    }
}

fn is_assigned_first(each: &For, place: &Place, source: Source<'_>) -> bool {
    let (mut first, mut assigned) = (None, false);
    uses::each(&each.body, source.vars, &mut |used| {
        if used.effect != Effect::Shape && uses::overlaps(&used.place, place) {
            first.get_or_insert(used.expr);
        }
    });
    walk::descendants(&each.body, &mut |expr| {
        if let (ExprKind::Assign { place, .. }, Some(first)) = (&expr.kind, first) {
            assigned |= std::ptr::eq(&**place, first);
        }
    });
    assigned
}
