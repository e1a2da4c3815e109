//! Finds the outer places that a region uses.

use super::uses::{self, Effect};
use super::walk;
use crate::ir::{Body, Capture, Expr, ExprKind, Mode, Origin, Place, Site, Usage, Var, VarId};
use std::collections::HashMap;

/// The captures of a region whose reductions are complete, in the order of first use.
pub fn find(body: &Body) -> Vec<Capture> {
    let mut table = Table {
        vars: &body.vars,
        named: Vec::new(),
    };
    table.scan(&body.code, &[]);
    let directive = walk::construct(&body.code).and_then(|each| each.directive.as_ref());
    for reduction in directive
        .filter(|it| it.mode != Mode::Seq)
        .iter()
        .flat_map(|it| &it.reductions)
    {
        for place in [&reduction.place]
            .into_iter()
            .chain(&reduction.form.companions)
        {
            table.name(place, Usage::Reduced, false, reduction.site);
        }
    }
    merge(table.named)
}

struct Table<'a> {
    vars: &'a [Var],
    named: Vec<Capture>,
}

impl Table<'_> {
    fn name(&mut self, place: &Place, usage: Usage, indexed: bool, site: Site) {
        if self.vars[place.var.index()].origin != Origin::Local {
            self.named.push(Capture {
                place: place.clone(),
                usage,
                indexed,
                site,
            });
        }
    }

    fn scan(&mut self, expr: &Expr, private: &[&Place]) {
        let (mut found, mut privatising) = (Vec::new(), Vec::new());
        let mut claim = |inner| match has_privates(inner) {
            true => {
                privatising.push(inner);
                true
            }
            false => false,
        };
        uses::each_unclaimed(expr, self.vars, &mut claim, &mut |used| found.push(used));
        for used in found {
            let usage = match used.effect {
                _ if private
                    .iter()
                    .any(|place| uses::contains(place, &used.place)) =>
                {
                    Usage::Read
                }
                Effect::Shape | Effect::Read => Usage::Read,
                Effect::MaybeWrite => Usage::MaybeWritten,
                Effect::Write => Usage::Written,
            };
            self.name(&used.place, usage, used.indexed, used.expr.site);
        }
        for inner in privatising {
            let ExprKind::For(each) = &inner.kind else {
                continue;
            };
            let mut within = private.to_vec();
            for clause in each
                .directive
                .iter()
                .flat_map(|directive| &directive.privates)
            {
                within.push(&clause.place);
            }
            self.scan_header(&each.iterator, private);
            self.scan(&each.body, &within);
            for clause in each
                .directive
                .iter()
                .flat_map(|directive| &directive.privates)
            {
                self.name(&clause.place, Usage::Read, false, clause.site);
            }
        }
    }

    fn scan_header(&mut self, iterator: &Expr, private: &[&Place]) {
        let first = self.named.len();
        self.scan(iterator, private);
        let iterated = match &iterator.kind {
            ExprKind::Borrow { place, .. } => uses::root(place),
            _ => uses::root(iterator),
        };
        for capture in &mut self.named[first..] {
            if iterated
                .as_ref()
                .is_some_and(|(place, _)| *place == capture.place)
            {
                capture.indexed = true;
                let origin = self.vars[capture.place.var.index()].origin;
                if matches!(iterator.kind, ExprKind::Var(_))
                    && origin == Origin::OuterMutableReference
                {
                    capture.usage = Usage::MaybeWritten;
                }
            }
        }
    }
}

fn has_privates(expr: &Expr) -> bool {
    let ExprKind::For(each) = &expr.kind else {
        return false;
    };
    each.directive
        .as_ref()
        .is_some_and(|directive| !directive.privates.is_empty())
}

/// Joins each use to the shortest named place that contains it.
fn merge(named: Vec<Capture>) -> Vec<Capture> {
    let mut positions: HashMap<(VarId, &[String]), Option<usize>> = named
        .iter()
        .map(|used| ((used.place.var, &used.place.fields[..]), None))
        .collect();
    let mut captures: Vec<Capture> = Vec::new();
    for used in &named {
        let Place { var, fields } = &used.place;
        let prefix = (0..fields.len())
            .map(|length| &fields[..length])
            .find(|prefix| positions.contains_key(&(*var, *prefix)))
            .unwrap_or(fields);
        let whole = prefix.len() == fields.len();
        // A struct is written, not reduced, when one of its fields is reduced.
        let usage = if used.usage == Usage::Reduced && !whole {
            Usage::Written
        } else {
            used.usage
        };
        let position = *positions
            .entry((*var, prefix))
            .or_default()
            .get_or_insert_with(|| {
                let place = Place {
                    var: *var,
                    fields: prefix.to_vec(),
                };
                captures.push(Capture {
                    place,
                    usage,
                    indexed: false,
                    site: used.site,
                });
                captures.len() - 1
            });
        let capture = &mut captures[position];
        capture.indexed |= used.indexed;
        if strength(usage) > strength(capture.usage) {
            if capture.usage != Usage::Written {
                capture.site = used.site;
            }
            capture.usage = usage;
        }
    }
    captures
}

fn strength(usage: Usage) -> u8 {
    match usage {
        Usage::Read => 0,
        Usage::MaybeWritten => 1,
        Usage::Written => 2,
        Usage::Reduced => 3,
    }
}
