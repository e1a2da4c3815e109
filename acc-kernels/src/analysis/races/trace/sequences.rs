//! Ranges, and the iterators over ranges and slices.

use super::Tracer;
use super::loops::ENDLESS;
use super::value::{Int, Items, Location, Sequence, Step, Taint, Value};
use crate::ir::{BinaryOp, Expr, Site};
use std::rc::Rc;

fn sequence<'a>(trips: Option<Int>, items: Items<'a>) -> Rc<Sequence<'a>> {
    Rc::new(Sequence { trips, items })
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn range(
        &mut self,
        start: Option<&'a Expr>,
        end: Option<&'a Expr>,
        inclusive: bool,
    ) -> Value<'a> {
        let start = start.map_or(Int::constant(0), |start| self.integer(start));
        let end = end.map(|end| {
            let end = self.integer(end);
            self.compute(BinaryOp::Add, end, Int::constant(inclusive.into()))
        });
        Value::Range { start, end }
    }

    /// What a `for` makes of `value`.
    pub(super) fn sequence(&mut self, value: Value<'a>, site: Site) -> Rc<Sequence<'a>> {
        match value {
            Value::Sequence(sequence) => sequence,
            Value::Range { start, end } => {
                let trips = end.map(|end| self.compute(BinaryOp::Sub, end, start));
                sequence(trips, Items::From(start))
            }
            Value::Ref(location) => {
                sequence(Some(self.length(&location)), Items::Elements(location))
            }
            Value::Items(items) => sequence(
                Some(Int::constant(items.len() as i128)),
                Items::Listed(items),
            ),
            // An array or a shared slice from outside, or an element of one.
            Value::Int(int) => {
                let trips = self.guess(Taint::default(), site);
                sequence(Some(trips), Items::Unknown(int.taint.looked_up()))
            }
            _ => {
                let trips = self.int(&self.anything(site));
                sequence(Some(trips), Items::Unknown(self.taint(&value).obscured()))
            }
        }
    }

    pub(super) fn item(&mut self, sequence: &Sequence<'a>, at: Int, expr: &'a Expr) -> Value<'a> {
        match &sequence.items {
            Items::From(start) => Value::Int(self.compute(BinaryOp::Add, *start, at)),
            Items::Elements(of) => Value::Ref(self.narrow(of.clone(), Step::Index(at))),
            Items::Listed(items) => {
                let mut items = items.iter().enumerate().rev();
                let last = items
                    .next()
                    .map_or(self.anything(expr.site), |(_, item)| item.clone());
                items.fold(last, |rest, (position, item)| {
                    let is_this = self.compare(BinaryOp::Eq, at, Int::constant(position as i128));
                    self.blend(is_this, item, &rest, expr.site)
                })
            }
            Items::Windows { of, stride, length } => {
                let start = self.compute(BinaryOp::Mul, at, *stride);
                let length = Some(*length);
                Value::Ref(self.narrow(of.clone(), Step::Window { start, length }))
            }
            Items::Picked { of, first, stride } => {
                let moved = self.compute(BinaryOp::Mul, at, *stride);
                let at = self.compute(BinaryOp::Add, *first, moved);
                self.item(of, at, expr)
            }
            Items::Pairs(left, right) => {
                Value::Items([self.item(left, at, expr), self.item(right, at, expr)].into())
            }
            Items::Copied(of) => {
                let item = self.item(of, at, expr);
                self.copy(item, expr)
            }
            Items::Mapped(of, function) => {
                let item = self.item(of, at, expr);
                self.invoke(function, vec![item], expr)
            }
            Items::Unknown(taint) if taint.opaque => Value::Unknown(*taint | at.taint, expr.site),
            Items::Unknown(taint) => Value::Unknown(*taint | at.taint.looked_up(), expr.site),
        }
    }

    /// A method that iterates over a slice.
    pub(super) fn iterate(
        &mut self,
        name: &str,
        of: &Location<'a>,
        args: &[Value<'a>],
    ) -> Option<Value<'a>> {
        let (one, mut of) = (Int::constant(1), of.clone());
        of.exclusive |= name.ends_with("_mut");
        let (trips, items) = match (name.strip_suffix("_mut").unwrap_or(name), args) {
            ("iter" | "into_iter", []) => (self.length(&of), Items::Elements(of)),
            (name @ ("chunks" | "chunks_exact" | "windows"), [length]) => {
                let (all, length) = (self.length(&of), self.int(length));
                let stride = if name == "windows" { one } else { length };
                let spare = self.compute(BinaryOp::Sub, all, length);
                let further = self.compute(BinaryOp::Div, spare, stride);
                let trips = self.compute(BinaryOp::Add, further, one);
                (trips, Items::Windows { of, stride, length })
            }
            _ => return None,
        };
        Some(Value::Sequence(sequence(Some(trips), items)))
    }

    /// A method of an iterator.
    pub(super) fn adapt(
        &mut self,
        name: &str,
        of: Rc<Sequence<'a>>,
        args: &[Value<'a>],
        expr: &'a Expr,
    ) -> Value<'a> {
        let [zero, one] = [0, 1].map(Int::constant);
        let picked = |of, first, stride| Items::Picked { of, first, stride };
        let (trips, items) = match (name, args, of.trips) {
            ("into_iter" | "clone", [], _) => return Value::Sequence(of),
            ("len", [], Some(trips)) => return Value::Int(trips),
            ("rev", [], Some(trips)) => {
                let last = self.compute(BinaryOp::Sub, trips, one);
                (Some(trips), picked(of, last, Int::constant(-1)))
            }
            ("step_by", [stride], trips) => {
                let stride = self.int(stride);
                let trips = trips.map(|trips| self.div_ceil(trips, stride));
                (trips, picked(of, zero, stride))
            }
            ("skip", [first], trips) => {
                let first = self.int(first);
                let trips = trips.map(|trips| self.compute(BinaryOp::Sub, trips, first));
                (trips, picked(of, first, one))
            }
            ("take", [most], trips) => {
                let most = self.int(most);
                (self.shorter(trips, Some(most)), picked(of, zero, one))
            }
            ("enumerate", [], trips) => {
                (trips, Items::Pairs(sequence(None, Items::From(zero)), of))
            }
            ("zip", [other], trips) => {
                let other = self.sequence(other.clone(), expr.site);
                (self.shorter(trips, other.trips), Items::Pairs(of, other))
            }
            ("copied" | "cloned", [], trips) => (trips, Items::Copied(of)),
            ("map", [function], trips) => (trips, Items::Mapped(of, function.clone())),
            _ => return self.consume(name, &of, args, expr),
        };
        Value::Sequence(sequence(trips, items))
    }

    fn shorter(&mut self, a: Option<Int>, b: Option<Int>) -> Option<Int> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.least(a, b)),
            _ => a.or(b),
        }
    }

    fn consume(
        &mut self,
        name: &str,
        of: &Sequence<'a>,
        args: &[Value<'a>],
        expr: &'a Expr,
    ) -> Value<'a> {
        let visits_all = matches!(
            name,
            "sum" | "product" | "fold" | "rfold" | "for_each" | "min" | "max" | "filter"
        );
        let trips = of.trips.unwrap_or(Int::constant(ENDLESS));
        let mut taint = self.lost();
        self.repeat(trips, !visits_all, |this, counter| {
            let takes_first = visits_all || matches!(name, "any" | "all" | "position" | "find");
            let at = match takes_first {
                true => counter,
                false => this.int(&this.anything(expr.site)),
            };
            let item = this.item(of, at, expr);
            let result = match args.last() {
                Some(function @ Value::Closure(_)) => this.invoke(function, vec![item], expr),
                _ => this.copy(item, expr),
            };
            taint.data |= this.taint(&result).data;
        });
        Value::Unknown(taint, expr.site)
    }
}
