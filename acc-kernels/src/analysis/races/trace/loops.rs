//! Follows one iteration of each loop, which stands for all.

use super::changes::{Change, while_parts};
use super::patterns::Subject;
use super::value::{Int, Taint, Value};
use super::{Frame, Point, Tracer, loop_at};
use crate::analysis::walk;
use crate::dependence::Term;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Private, Site, VarId};

/// The trip count of a loop that nothing bounds.
pub const ENDLESS: i128 = 1 << 40;

impl<'a> Tracer<'a, '_> {
    /// Follows `body` for a new counter, which stays below `trips`. If the loop `may_stop` sooner,
    /// only its first iteration is followed.
    pub(super) fn repeat(&mut self, trips: Int, may_stop: bool, body: impl FnOnce(&mut Self, Int)) {
        let (entry, depth) = (self.point, self.counters.len());
        let is_whole = !may_stop && !trips.taint.opaque;
        let is_ragged = trips.taint.data || trips.as_literal() == Some(ENDLESS);
        let trips = match trips.taint.opaque {
            true => Int::constant(1),
            false if may_stop => self.least(trips, Int::constant(1)),
            false => trips,
        };
        let counter = self.trace.terms.counter(&mut self.point.path, trips.form);
        let (frame, first) = (self.trace.frames.len(), self.trace.accesses.len());
        self.trace.frames.push(Frame {
            entry,
            depth,
            counter,
            trips,
            is_whole,
            is_ragged,
            indices: Vec::new(),
            accesses: first..first,
        });
        self.point.frame = Some(frame);
        self.counters.push(counter);
        let taint = Taint {
            loops: loop_at(depth),
            counted: loop_at(depth),
            ..Taint::default()
        };
        body(self, Int::new(counter, taint));
        self.counters.pop();
        self.trace.frames[frame].accesses.end = self.trace.accesses.len();
        self.point = entry;
    }

    pub(super) fn for_loop(&mut self, each: &'a For) -> Value<'a> {
        let iterator = self.eval(&each.iterator);
        let sequence = self.sequence(iterator, each.iterator.site);
        let scope = &self.changes.scopes[&each.label];
        let mut trips = sequence.trips.unwrap_or(Int::constant(ENDLESS));
        if each.directive.is_some() && trips.taint.opaque {
            trips = Int::constant(2);
        }
        let may_stop = scope.exits > 0 || scope.escapes;
        let privates = (each.directive.as_ref()).map_or(&[][..], |it| &it.privates);
        let entry = self.point;
        self.trace
            .frame_of
            .entry(each.label)
            .or_insert(self.trace.frames.len());
        self.repeat(trips, may_stop, |this, counter| {
            this.advance(each.label, counter, privates);
            for Private { place, .. } in privates {
                let owner = this.counters.len();
                this.privates
                    .entry(place.var)
                    .or_default()
                    .push((place, owner));
            }
            let item = this.item(&sequence, counter, &each.iterator);
            this.bind(&each.pat, Subject::of(item, &each.iterator));
            walk::bindings(&each.pat, &mut |var| this.note_index(var));
            this.discard(&each.body);
            for private in privates {
                this.privates.entry(private.place.var).or_default().pop();
            }
        });
        self.leave(each.label, entry, each.body.site)
    }

    fn note_index(&mut self, var: VarId) {
        if let (Some(Value::Int(index)), Some(frame)) =
            (&self.values[var.index()], self.point.frame)
            && index.taint.counted != 0
        {
            self.trace.frames[frame].indices.push((var, *index));
        }
    }

    pub(super) fn bare_loop(&mut self, label: Label, body: &'a Expr) -> Value<'a> {
        let scope = &self.changes.scopes[&label];
        let steps = |side: &Expr| {
            matches!(side.kind, ExprKind::Var(var)
                if matches!(scope.changed.get(&var), Some(Change::Steps(..))))
        };
        // A bound on a variable that steps holds for all earlier iterations if it holds for this.
        let counts = while_parts(body).is_some_and(|(condition, _)| {
            use BinaryOp::*;
            matches!(&condition.kind, ExprKind::Binary { op: Lt | Le | Gt | Ge, left, right, .. }
                if steps(left) || steps(right))
        });
        let entry = self.point;
        let runs_on = counts && scope.exits == 1 && !scope.escapes;
        self.repeat(Int::constant(ENDLESS), !runs_on, |this, counter| {
            if runs_on {
                this.advance(label, counter, &[]);
            }
            this.discard(body);
        });
        self.leave(label, entry, body.site)
    }

    /// Gives the variables that a loop changes their values at the start of iteration `counter`.
    fn advance(&mut self, label: Label, counter: Int, privates: &[Private]) {
        for (&var, &change) in &self.changes.scopes[&label].changed {
            if privates.iter().any(|private| private.place.var == var) {
                continue;
            }
            match (change, self.values[var.index()].clone()) {
                (Change::Steps(op, amount), Some(Value::Int(first))) => {
                    let amount = self.integer(amount);
                    let moved = match amount.taint.counted & counter.taint.counted {
                        0 => self.compute(BinaryOp::Mul, amount, counter),
                        _ => Int::new(Term::ZERO, self.lost()),
                    };
                    let value = self.compute(op, first, moved);
                    self.set(var, Some(Value::Int(value)));
                }
                _ => self.forget(var, change),
            }
        }
    }

    fn forget(&mut self, var: VarId, change: Change<'a>) {
        let taint = match (change, &self.values[var.index()]) {
            (Change::Part, None | Some(Value::Ref(_))) => return,
            (_, Some(value)) => self.taint(value) | self.lost(),
            (_, None) => self.lost(),
        };
        self.set(var, Some(Value::Unknown(taint, Site(0))));
    }

    /// Goes on after a loop or a labelled block.
    pub(super) fn leave(&mut self, label: Label, entry: Point, site: Site) -> Value<'a> {
        let scope = &self.changes.scopes[&label];
        self.point = entry;
        if scope.escapes {
            let stays = self.truth(&self.anything(site));
            self.assume(stays);
        }
        for (&var, &change) in &scope.changed {
            match &self.values[var.index()] {
                // It was last looked up, as when a loop follows links.
                Some(Value::Int(last)) if last.taint == last.taint.looked_up() => {
                    self.set(var, Some(Value::Unknown(self.lost().looked_up(), site)));
                }
                _ => self.forget(var, change),
            }
        }
        self.anything(site)
    }
}
