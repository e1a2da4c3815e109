//! Finds the memory that an expression names, and records its reads and writes.

use super::arithmetic::ELEMENT;
use super::symbols::Meaning;
use super::value::{Int, Location, Root, Step, Value};
use super::{Manner, TracedAccess, Tracer};
use crate::dependence::{AccessKind, Term};
use crate::ir::{BinaryOp, Expr, ExprKind, Origin, Site, Var};
use std::hash::{DefaultHasher, Hash, Hasher};

impl<'a> Location<'a> {
    /// Such as `grid.rho`: the part before the first index.
    pub fn name(&self, vars: &[Var]) -> String {
        let root = match self.root {
            Root::Var(var) => &vars[var.index()].name,
            Root::Global(_, name) | Root::Constant(name) => name,
        };
        let parts: Vec<&str> = [root].into_iter().chain(self.fields()).collect();
        parts.join(".")
    }

    /// Its steps, whichever elements they go through.
    fn shape(&self) -> Vec<Step> {
        let general = |step: &Step| match step {
            Step::Field(_) => step.clone(),
            _ => Step::Rows,
        };
        self.steps.iter().map(general).collect()
    }
}

impl<'a> Tracer<'a, '_> {
    /// A reference to the place that `expr` is, or its value if it is none.
    pub(super) fn locate(&mut self, expr: &'a Expr) -> Value<'a> {
        let root = match &expr.kind {
            ExprKind::Var(var) => Root::Var(*var),
            ExprKind::Global { global, name } => Root::Global(*global, name),
            ExprKind::Constant { name, .. } => Root::Constant(name),
            ExprKind::Deref(inner) => return self.referent(inner),
            ExprKind::Field { base, name } => {
                let base = self.referent(base);
                return self.part(base, Step::Field(name.as_str().into()), expr.site);
            }
            ExprKind::Index { base, index, .. } => {
                // No library takes a reference as an index, so a type has been misjudged.
                let is_misjudged = matches!(index.kind, ExprKind::Var(var)
                    if matches!(self.values[var.index()], Some(Value::Ref(_))));
                let (base, mut index) = (self.referent(base), self.operand(index));
                if is_misjudged {
                    index = self.anything(expr.site);
                }
                return self.index(base, &index, expr.site);
            }
            _ => return self.eval(expr),
        };
        let mut location = Location::new(root);
        location.exclusive = matches!(root, Root::Var(var)
            if self.vars[var.index()].origin == Origin::OuterMutableReference);
        Value::Ref(location)
    }

    /// As [`locate`](Self::locate), but through the reference that the place holds, if any.
    pub(super) fn referent(&mut self, expr: &'a Expr) -> Value<'a> {
        let value = self.locate(expr);
        self.follow(value, expr.site)
    }

    pub(super) fn follow(&mut self, value: Value<'a>, site: Site) -> Value<'a> {
        match &value {
            Value::Ref(location) => match self.stored(location, site) {
                Some(target @ Value::Ref(_)) => target,
                _ => value,
            },
            _ => value,
        }
    }

    pub(super) fn borrow(&mut self, place: &'a Expr, mutable: bool) -> Value<'a> {
        let mut value = self.referent(place);
        if let Value::Ref(location) = &mut value {
            location.exclusive = mutable;
            if mutable {
                self.offer(location, place);
            }
        }
        value
    }

    /// Notes that `location` may be written from here on in ways that are not followed.
    pub(super) fn offer(&mut self, location: &Location<'a>, expr: &'a Expr) {
        self.record(AccessKind::Write, Manner::Offered, location, expr);
    }

    pub(super) fn index(&mut self, base: Value<'a>, index: &Value<'a>, site: Site) -> Value<'a> {
        match index {
            Value::Items(axes) => axes.iter().fold(base, |base, axis| {
                let step = Step::Index(self.int(axis));
                self.part(base, step, site)
            }),
            Value::Range { start, end } => {
                let length = end.map(|end| self.compute(BinaryOp::Sub, end, *start));
                let start = *start;
                self.part(base, Step::Window { start, length }, site)
            }
            _ => {
                let step = Step::Index(self.int(index));
                self.part(base, step, site)
            }
        }
    }

    pub(super) fn part(&mut self, whole: Value<'a>, step: Step, site: Site) -> Value<'a> {
        let Value::Ref(location) = whole else {
            return self.project(&whole, &step, site);
        };
        Value::Ref(self.narrow(location, step))
    }

    pub(super) fn narrow(&mut self, mut location: Location<'a>, mut step: Step) -> Location<'a> {
        if let [.., rows @ Step::Rows, _] = location.steps.as_mut_slice()
            && matches!(step, Step::Index(_))
        {
            *rows = step;
            return location;
        }
        if let Some(&Step::Window { start, length }) = location.steps.last() {
            location.steps.pop();
            if let Step::Window {
                start: skipped,
                length: own @ None,
            } = &mut step
            {
                *own = length.map(|length| self.compute(BinaryOp::Sub, length, *skipped));
            }
            let covered = match step {
                Step::Window { length, .. } => length,
                _ => Some(Int::constant(1)),
            };
            if let Step::Index(offset) | Step::Window { start: offset, .. } = &mut step {
                // What lies outside the window is a panic, and no race.
                match (length, covered) {
                    (Some(length), Some(covered)) if !(length.taint | covered.taint).opaque => {
                        let end = self.compute(BinaryOp::Add, *offset, covered);
                        let terms = &mut self.trace.terms;
                        for (low, high) in [(Term::ZERO, offset.form), (end.form, length.form)] {
                            let holds = terms.le(low, high);
                            location.checked = terms.and(location.checked, holds);
                        }
                        if offset.taint.data {
                            offset.taint |= length.taint;
                        }
                        // The launch test takes on the rows that offsets give.
                        offset.taint.opaque |= end.taint.opaque || length.taint.data;
                    }
                    (Some(_), _) => offset.taint.opaque = true,
                    (None, _) => {}
                }
                *offset = self.compute(BinaryOp::Add, start, *offset);
            }
        }
        location.steps.push(step);
        location
    }

    /// A part of a value that is not in memory.
    fn project(&self, whole: &Value<'a>, step: &Step, site: Site) -> Value<'a> {
        let position = match step {
            Step::Field(name) => name.parse::<usize>().ok(),
            Step::Index(index) => index.as_literal().and_then(|it| it.try_into().ok()),
            _ => None,
        };
        if let Value::Items(items) = whole
            && let Some(item) = position.and_then(|position| items.get(position))
        {
            return item.clone();
        }
        let (own, address) = (self.taint(whole), step.taint());
        let taint = match whole {
            Value::Int(_) if !address.is_invariant() => (own | address).looked_up(),
            _ if own.data && own.counted == 0 => own | address.looked_up(),
            _ => own | address,
        };
        Value::Unknown(taint, site)
    }

    pub(super) fn length(&mut self, location: &Location<'a>) -> Int {
        if let Some((&Step::Window { start, length }, before)) = location.steps.split_last() {
            return length.unwrap_or_else(|| {
                let mut whole = location.clone();
                whole.steps = before.to_vec();
                // The array is taken to be as long as its indices need, in every sample.
                let all = Int::new(self.length(&whole).form, whole.taint());
                self.compute(BinaryOp::Sub, all, start)
            });
        }
        match self.held(location) {
            Some(Value::Items(items)) if location.steps.is_empty() => {
                Int::constant(items.len() as i128)
            }
            _ => {
                let vars = self.vars;
                let name = || (!location.is_indexed()).then(|| location.name(vars) + ".len()");
                self.symbol(Meaning::Length(location.root, location.shape()), name)
            }
        }
    }

    /// The value of the variable that `location` is part of, unless it comes from outside.
    pub(super) fn held(&self, location: &Location<'a>) -> Option<Value<'a>> {
        let Root::Var(var) = location.root else {
            return None;
        };
        match &self.values[var.index()] {
            Some(value @ Value::Ref(_)) => Some(value.clone()),
            Some(_) if self.changes.volatile.contains(&var) => Some(self.anything(Site(0))),
            None if self.private_owner(location).is_some() => Some(self.anything(Site(0))),
            value => value.clone(),
        }
    }

    fn stored(&self, location: &Location<'a>, site: Site) -> Option<Value<'a>> {
        let steps = location.steps.iter();
        let whole = self.held(location)?;
        Some(steps.fold(whole, |whole, step| self.project(&whole, step, site)))
    }

    fn private_owner(&self, location: &Location<'a>) -> Option<usize> {
        let Root::Var(var) = location.root else {
            return None;
        };
        let privates = self.privates.get(&var)?.iter();
        let mut holding = privates.filter(|(place, _)| location.lies_in(place));
        holding.next_back().map(|(_, owner)| *owner)
    }

    pub(super) fn record(
        &mut self,
        kind: AccessKind,
        manner: Manner,
        location: &Location<'a>,
        expr: &'a Expr,
    ) {
        let declared = match location.root {
            Root::Var(var) => self.declared_at[var.index()],
            Root::Global(..) => 0,
            Root::Constant(_) => return,
        };
        self.trace.accesses.push(TracedAccess {
            kind,
            manner,
            location: location.clone(),
            expr,
            point: self.point,
            owner: self.private_owner(location).unwrap_or(declared),
        });
    }

    /// What `location` holds, without recording a read.
    pub(super) fn contents(&mut self, location: &Location<'a>, site: Site) -> Value<'a> {
        if let Some(value) = self.stored(location, site) {
            return value;
        }
        let address = location.taint();
        if address.is_invariant() && address.is_literal() {
            let meaning = Meaning::Contents(location.root, location.steps.clone());
            let vars = self.vars;
            let name = || (!location.is_indexed()).then(|| location.name(vars));
            return Value::Int(self.symbol(meaning, name));
        }
        // The launch test can read a constant table.
        if address.is_invariant() || matches!(location.root, Root::Constant(_)) {
            return Value::Unknown(address, site);
        }
        let indices = location.steps.iter().filter_map(|step| match step {
            Step::Index(index) => Some(index.form),
            _ => None,
        });
        let mut name = DefaultHasher::new();
        (location.root, location.shape()).hash(&mut name);
        let indices: Vec<Term> = indices.collect();
        let term = self.trace.terms.function(name.finish(), &indices, ELEMENT);
        let mut element = Int::new(term, address.looked_up());
        element.size = 1;
        Value::Int(element)
    }

    /// Evaluates a place expression.
    pub(super) fn read(&mut self, expr: &'a Expr) -> Value<'a> {
        match self.locate(expr) {
            Value::Ref(location) if location.exclusive && matches!(expr.kind, ExprKind::Var(_)) => {
                Value::Ref(location)
            }
            Value::Ref(location) => self.load(&location, expr),
            value => value,
        }
    }

    pub(super) fn load(&mut self, location: &Location<'a>, expr: &'a Expr) -> Value<'a> {
        self.record(AccessKind::Read, Manner::Direct, location, expr);
        self.contents(location, expr.site)
    }

    /// The value that `value` refers to, or itself.
    pub(super) fn copy(&mut self, value: Value<'a>, expr: &'a Expr) -> Value<'a> {
        match value {
            Value::Ref(location) => self.load(&location, expr),
            value => value,
        }
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        place: &'a Expr,
        value: &'a Expr,
    ) -> Value<'a> {
        let mut new = self.eval(value);
        if let Value::Ref(location) = self.locate(place) {
            let mut manner = Manner::Direct;
            if let Some(op) = op {
                let (amount, old) = (self.copy(new, value), self.load(&location, place));
                (new, manner) = (self.apply(op, &old, &amount, place.site), Manner::Update);
            }
            self.record(AccessKind::Write, manner, &location, place);
            match location.root {
                Root::Var(var) if location.steps.is_empty() => self.set(var, Some(new)),
                _ => self.overwrite(&location, &new),
            }
        }
        Value::Items([].into())
    }

    /// Forgets the value of the variable that `location` is part of.
    pub(super) fn overwrite(&mut self, location: &Location<'a>, with: &Value<'a>) {
        if let Root::Var(var) = location.root
            && let Some(old) = &self.values[var.index()]
        {
            let taint = self.taint(old) | self.taint(with) | self.lost();
            self.set(var, Some(Value::Unknown(taint, Site(0))));
        }
    }

    pub(super) fn atomic(&mut self, place: &'a Expr, reads: bool) -> Value<'a> {
        let result = Value::Unknown(self.lost().looked_up(), place.site);
        if let Value::Ref(location) = self.locate(place) {
            let kind = match reads {
                true => AccessKind::AtomicRead,
                false => AccessKind::AtomicWrite,
            };
            self.record(kind, Manner::Direct, &location, place);
            self.overwrite(&location, &result);
        }
        result
    }
}
