//! Calls of closures, of the library and of routines.

use super::patterns::Subject;
use super::value::{Int, Location, Step, Taint, Value};
use super::{Manner, Tracer};
use crate::analysis::uses;
use crate::dependence::AccessKind;
use crate::ir::{BinaryOp, Expr, ExprKind, Origin, library};

/// How deep closures that call closures are followed.
const DEEPEST_CALL: usize = 8;

struct Argument<'a> {
    value: Value<'a>,
    expr: &'a Expr,
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn call(&mut self, expr: &'a Expr, discarded: bool) -> Value<'a> {
        match &expr.kind {
            ExprKind::Method {
                name,
                receiver,
                args,
                ..
            } => self.method(name, receiver, args, expr, discarded),
            ExprKind::Call { name, args, .. } => {
                let args = self.arguments(args);
                self.routine(name, &args, expr, discarded)
            }
            ExprKind::CallValue { callee, args } => {
                let callee = self.operand(callee);
                let args = args.iter().map(|arg| self.eval(arg)).collect();
                self.invoke(&callee, args, expr)
            }
            _ => self.anything(expr.site),
        }
    }

    fn arguments(&mut self, args: &'a [Expr]) -> Vec<Argument<'a>> {
        let argument = |expr: &'a Expr| {
            // A bare name may be a slice from outside, which the callee reads only in part.
            let value = match uses::root(expr) {
                Some((_, false)) if !matches!(expr.kind, ExprKind::Deref(_)) => self.named(expr),
                _ => self.eval(expr),
            };
            Argument { value, expr }
        };
        args.iter().map(argument).collect()
    }

    fn named(&mut self, expr: &'a Expr) -> Value<'a> {
        match self.locate(expr) {
            Value::Ref(location) if self.held(&location).is_some() => self.load(&location, expr),
            value => value,
        }
    }

    /// Calls a closure. `args` go to its last parameters, so that a `fold` can pass just the item.
    pub(super) fn invoke(
        &mut self,
        callee: &Value<'a>,
        args: Vec<Value<'a>>,
        expr: &'a Expr,
    ) -> Value<'a> {
        let Value::Closure(Expr {
            kind: ExprKind::Closure { params, body, .. },
            ..
        }) = callee
        else {
            return self.anything(expr.site);
        };
        if self.fuel == 0 || self.calls == DEEPEST_CALL {
            return self.anything(expr.site);
        }
        let mut args = args.into_iter().rev();
        for param in params.iter().rev() {
            let value = args.next().unwrap_or(self.anything(expr.site));
            self.bind(param, Subject::of(value, expr));
        }
        let before = self.point;
        self.calls += 1;
        let value = self.eval(body);
        self.calls -= 1;
        let end = std::mem::replace(&mut self.point, before);
        let may_return = end.dead || end.conditions > before.conditions;
        if may_return {
            self.anything(expr.site)
        } else {
            value
        }
    }

    fn method(
        &mut self,
        name: &str,
        receiver: &'a Expr,
        args: &'a [Expr],
        expr: &'a Expr,
        discarded: bool,
    ) -> Value<'a> {
        let mut value = self.referent(receiver);
        if let Value::Ref(location) = &value
            && location.steps.is_empty()
            && let Some(held @ (Value::Sequence(_) | Value::Range { .. })) = self.held(location)
        {
            value = held;
        }
        let mut args = self.arguments(args);
        match value {
            Value::Range { .. } if name == "contains" => {
                return Value::Unknown(self.lost(), expr.site);
            }
            Value::Sequence(_) | Value::Range { .. } => {
                let sequence = self.sequence(value, expr.site);
                let values = match name {
                    "zip" => args.into_iter().map(|arg| arg.value).collect(),
                    _ => self.copies(&args),
                };
                return self.adapt(name, sequence, &values, expr);
            }
            Value::Ref(ref mut location) => {
                if library::changes_receiver(name) {
                    self.offer(location, receiver);
                }
                if let Some(result) = self.slice_method(name, location, &args, expr) {
                    return result;
                }
                let is_view = library::is_supported(name) && !discarded;
                if is_view && (name.ends_with("_mut") || UNMODELLED_VIEWS.contains(&name)) {
                    return self.anything(expr.site);
                }
                // A map's `insert` gets a better error from its type, and a user's `fill` may
                // well choose its part by its arguments.
                let is_library = self.is_std(location) || !self.may_choose(&args);
                if discarded && library::changes_receiver(name) && name != "insert" && is_library {
                    self.record(AccessKind::Write, Manner::Lent, location, expr);
                    self.overwrite(location, &self.anything(expr.site));
                }
                location.exclusive =
                    !library::is_supported(name) || library::changes_receiver(name);
                location.exclusive &= self.may_change(location);
            }
            _ => {}
        }
        let own = Argument {
            value,
            expr: receiver,
        };
        args.insert(0, own);
        let result = self.routine(name, &args, expr, discarded);
        // Only its type tells a field that is a range from a list of indices.
        match name == "clone" && matches!(receiver.kind, crate::ir::ExprKind::Field { .. }) {
            true => Value::Unknown(self.taint(&result).obscured(), expr.site),
            false => result,
        }
    }

    /// Whether `location` is visibly one of std's containers, or a part of one.
    fn is_std(&self, location: &Location<'a>) -> bool {
        matches!(location.steps.last(), Some(Step::Window { .. }))
            || (location.place()).is_some_and(|it| self.changes.std_containers.contains(&it))
    }

    /// Whether a callee can tell one iteration from another by these arguments.
    fn may_choose<'r>(&self, args: impl IntoIterator<Item = &'r Argument<'a>>) -> bool
    where
        'a: 'r,
    {
        (args.into_iter()).any(|arg| !self.taint(&arg.value).is_invariant())
    }

    fn may_change(&self, location: &Location<'a>) -> bool {
        location.place().is_some_and(|place| {
            let var = &self.vars[place.var.index()];
            var.mutable || var.origin == Origin::OuterMutableReference
        })
    }

    fn copies(&mut self, args: &[Argument<'a>]) -> Vec<Value<'a>> {
        let copy = |arg: &Argument<'a>| self.copy(arg.value.clone(), arg.expr);
        args.iter().map(copy).collect()
    }

    /// The methods that pick from a slice, an `Option` of a reference or an `ndarray`.
    fn slice_method(
        &mut self,
        name: &str,
        of: &Location<'a>,
        args: &[Argument<'a>],
        expr: &'a Expr,
    ) -> Option<Value<'a>> {
        let plain = name.strip_suffix("_mut").unwrap_or(name);
        let (zero, whole) = (Int::constant(0), Value::Ref(of.clone()));
        let step = match (plain, args.len()) {
            ("len", 0) if !matches!(self.held(of), Some(Value::Int(_))) => {
                return Some(Value::Int(self.length(of)));
            }
            (_, 0) if library::tells_shape(plain) => {
                return Some(Value::Unknown(Taint::default(), expr.site));
            }
            ("view" | "as_slice" | "as_mut_slice", 0) => return Some(whole),
            ("unwrap", 0) | ("expect", 1) if is_lookup(expr) => return Some(whole),
            ("iter" | "into_iter", 0) | ("chunks" | "chunks_exact" | "windows", 1) => {
                let values = self.copies(args);
                return self.iterate(name, of, &values);
            }
            ("swap", 2) => {
                for index in self.copies(args) {
                    if let Value::Ref(element) = self.index(whole.clone(), &index, expr.site) {
                        let old = self.load(&element, expr);
                        self.record(AccessKind::Write, Manner::Direct, &element, expr);
                        self.overwrite(&element, &old);
                    }
                }
                return Some(self.anything(expr.site));
            }
            ("copy_within", 2) => {
                if let [
                    Value::Range {
                        start,
                        end: Some(end),
                    },
                    to,
                ] = self.copies(args).as_slice()
                {
                    let length = Some(self.compute(BinaryOp::Sub, *end, *start));
                    for (kind, start) in [
                        (AccessKind::Read, *start),
                        (AccessKind::Write, self.int(to)),
                    ] {
                        let part = self.narrow(of.clone(), Step::Window { start, length });
                        self.record(kind, Manner::Direct, &part, expr);
                    }
                }
                return Some(self.anything(expr.site));
            }
            ("get" | "row" | "column" | "split_at", 1) => {
                let index = self.copies(args).remove(0);
                return Some(self.pick(plain, of, &index, expr));
            }
            ("first", 0) => Step::Index(zero),
            ("last", 0) => {
                let length = self.length(of);
                Step::Index(self.compute(BinaryOp::Sub, length, Int::constant(1)))
            }
            _ => return None,
        };
        Some(self.part(whole, step, expr.site))
    }

    fn pick(&mut self, name: &str, of: &Location<'a>, index: &Value<'a>, expr: &Expr) -> Value<'a> {
        let mut whole = of.clone();
        if name == "split_at" {
            let middle = self.int(index);
            let halves =
                [(Int::constant(0), Some(middle)), (middle, None)].map(|(start, length)| {
                    Value::Ref(self.narrow(of.clone(), Step::Window { start, length }))
                });
            return Value::Items(halves.into());
        }
        if name == "column" {
            whole.steps.push(Step::Rows);
        }
        self.index(Value::Ref(whole), index, expr.site)
    }

    /// A callee whose body is not at hand. It reads what it is lent, and writes what is `&mut`.
    fn routine(
        &mut self,
        name: &str,
        args: &[Argument<'a>],
        expr: &'a Expr,
        discarded: bool,
    ) -> Value<'a> {
        let is_exclusive =
            |arg: &&Argument<'a>| matches!(&arg.value, Value::Ref(it) if it.exclusive);
        let taints = args.iter().map(|arg| self.taint(&arg.value));
        let mut taint = taints.fold(Taint::default(), |all, taint| all | taint);
        let is_refused =
            matches!(expr.kind, ExprKind::Method { .. }) && library::advice(name).is_some();
        // A call for its effect alone must write something.
        let must_write = discarded
            && !library::is_supported(name)
            && !is_refused
            && args.iter().filter(is_exclusive).count() == 1;
        let mut values = Vec::new();
        for arg in args {
            values.push(match &arg.value {
                Value::Ref(location) => {
                    let is_lent = matches!(arg.expr.kind, ExprKind::Borrow { mutable: true, .. });
                    let is_bounded = matches!(
                        location.steps.last(),
                        Some(Step::Window {
                            length: Some(_),
                            ..
                        })
                    );
                    let others = args.iter().filter(|other| !std::ptr::eq(*other, arg));
                    let is_whole = is_bounded || location.taint().data || !self.may_choose(others);
                    // A user's type may answer from a field that its elements do not lie in.
                    let may_keep_to_fields = !self.is_std(location) && !library::is_supported(name);
                    let (kind, manner) = match location.exclusive {
                        true if is_whole && (is_lent || must_write) => {
                            (AccessKind::Write, Manner::Lent)
                        }
                        _ if args.len() > 1 || may_keep_to_fields => {
                            (AccessKind::Read, Manner::Indirect)
                        }
                        _ => (AccessKind::Read, Manner::Lent),
                    };
                    if location.exclusive {
                        self.offer(location, arg.expr);
                    }
                    let shown = if kind.writes() { expr } else { arg.expr };
                    self.record(kind, manner, location, shown);
                    let contents = self.contents(location, arg.expr.site);
                    taint |= self.taint(&contents);
                    contents
                }
                closure @ Value::Closure(_) => {
                    let before = self.point;
                    self.point.guard.opaque = true;
                    self.point.conditions += 1;
                    self.invoke(closure, Vec::new(), expr);
                    self.point = before;
                    closure.clone()
                }
                value => value.clone(),
            });
        }
        (self.numeric(name, &values)).unwrap_or(Value::Unknown(taint, expr.site))
    }
}

/// Whether `expr` unwraps the `Option` of an element.
fn is_lookup(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Method { receiver, .. }
        if matches!(receiver.kind, ExprKind::Method { .. }))
}

/// Methods that lend out their receiver, and read none of it themselves.
const UNMODELLED_VIEWS: [&str; 10] = [
    "t",
    "rows",
    "columns",
    "outer_iter",
    "indexed_iter",
    "rchunks",
    "split_first",
    "split_last",
    "as_flattened",
    "as_ref",
];
