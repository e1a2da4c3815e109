//! The methods that run an iterator.

use super::{Adaptor, Counted, Iter, Source};
use crate::instantiate::library::{Call, Receiver, blank};
use crate::instantiate::number::Num;
use crate::instantiate::value::Val;
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{BinaryOp, Ty};

/// The methods that take `&mut self`, and leave the rest of the items.
const LEAVES_ITEMS: [&str; 12] = [
    "by_ref",
    "next",
    "next_back",
    "nth",
    "nth_back",
    "any",
    "all",
    "find",
    "rfind",
    "find_map",
    "position",
    "rposition",
];

impl Evaluator<'_> {
    /// A method of the iterator or range in `receiver`.
    pub fn iterator_method(&self, call: &Call<'_>, receiver: &Receiver, args: &[Val]) -> Eval<Val> {
        let own = || self.iterate(self.read(&receiver.place)?);
        let iter = match call.name {
            "len" => return Ok(self.remaining(&own()?)?.len.into()),
            "remainder" | "into_remainder" => return self.remainder(call, &own()?),
            "clone" => return Ok(Iter::Counted(self.remaining(&own()?)?).into()),
            _ if receiver.is_temporary => own()?,
            name if receiver.borrowed || LEAVES_ITEMS.contains(&name) => {
                self.iterate_borrowed(&receiver.place)?
            }
            _ => own()?,
        };
        match self.adapt(call.name, iter.clone(), args)? {
            Some(adapted) => Ok(adapted.into()),
            None => self.consume(call, iter, args),
        }
    }

    /// What `chunks_exact` leaves out.
    fn remainder(&self, call: &Call<'_>, iter: &Iter) -> Eval<Val> {
        let (Iter::Counted(Counted { source, .. }) | Iter::Cursor { source, .. }) = iter else {
            return self.unknown(call);
        };
        let Source::Chunks { view, size, .. } = source else {
            return self.unknown(call);
        };
        let rest = self.rem(view.len(), *size);
        Ok(self
            .subslice(view, self.sub(view.len(), rest), rest)
            .reference())
    }

    fn consume(&self, call: &Call<'_>, iter: Iter, args: &[Val]) -> Eval<Val> {
        let combine = |by: &Val, left, right| self.call(by, vec![left, right]);
        let holds = |predicate: &Val, item| self.scalar(self.apply(predicate, item)?);
        match (call.name, args) {
            ("next", []) => self.next(&iter),
            ("next_back", []) => self.next(&self.reversed(iter)?),
            ("nth", [count]) => self.next(&self.skip(iter, self.scalar(count.clone())?)?),
            ("nth_back", [count]) => {
                self.next(&self.skip(self.reversed(iter)?, self.scalar(count.clone())?)?)
            }
            ("collect", []) if let Some(Ty::Slice(element)) = call.result => {
                self.collect(&iter, element).map(Val::View)
            }
            ("last", []) => match &iter {
                Iter::Counted(all) if !all.source.has_effects() => self.next(&self.reversed(iter)?),
                _ => self.reduce(&iter, Ok, |_, item| Ok(item)),
            },
            ("count", []) => match &iter {
                Iter::Counted(all) if !all.source.has_effects() => Ok(all.len.into()),
                _ => self.fold(&iter, Num::size(0).into(), |count, _| {
                    Ok(self.add(self.scalar(count)?, Num::size(1)).into())
                }),
            },
            ("sum", []) => self.total(call, &iter, BinaryOp::Add),
            ("product", []) => self.total(call, &iter, BinaryOp::Mul),
            ("fold", [start, by]) => self.fold(&iter, start.clone(), |a, b| combine(by, a, b)),
            ("rfold", [start, by]) => self.fold(&self.reversed(iter)?, start.clone(), |a, b| {
                combine(by, a, b)
            }),
            ("reduce", [by]) => self.reduce(&iter, Ok, |a, b| combine(by, a, b)),
            ("for_each", [action]) => {
                self.drive(&iter, &mut |item| self.apply(action, item).map(drop))?;
                Ok(Val::UNIT)
            }
            ("any", [predicate]) => Ok(self.any(&iter, |item| holds(predicate, item))?.into()),
            ("all", [predicate]) => {
                let fails = self.any(&iter, |item| Ok(self.not(holds(predicate, item)?)))?;
                Ok(self.not(fails).into())
            }
            ("find", [predicate]) => self.next(&iter.adapted(Adaptor::Filter(predicate.clone()))),
            ("rfind", [predicate]) => self.next(
                &self
                    .reversed(iter)?
                    .adapted(Adaptor::Filter(predicate.clone())),
            ),
            ("find_map", [map]) => self.next(&iter.adapted(Adaptor::FilterMap(map.clone()))),
            ("position", [predicate]) => self.position(iter, predicate),
            ("rposition", [predicate]) => {
                let last = self.sub(self.remaining(&iter)?.len, Num::size(1));
                let from_end = self.position(self.reversed(iter)?, predicate)?;
                self.and_then_option(from_end, |at| {
                    Ok(Val::some(self.sub(last, self.scalar(at)?)))
                })
            }
            ("min" | "max", []) => {
                self.extreme(call, &iter, |a, b| self.order(a.clone(), b.clone()))
            }
            ("min_by" | "max_by", [order]) => self.extreme(call, &iter, |a, b| {
                self.scalar(combine(
                    order,
                    self.lend(a.clone())?,
                    self.lend(b.clone())?,
                )?)
            }),
            ("min_by_key" | "max_by_key", [key]) => self.extreme_by_key(call, &iter, key),
            _ => self.unknown(call),
        }
    }

    pub fn fold(&self, iter: &Iter, start: Val, step: impl Fn(Val, Val) -> Eval<Val>) -> Eval<Val> {
        let state = self.state_cell(start)?;
        self.drive(iter, &mut |item| {
            self.write(&state, &step(self.read(&state)?, item)?)
        })?;
        self.read(&state)
    }

    /// Folds the `prepare`d items from the first on, into an `Option`.
    fn reduce(
        &self,
        iter: &Iter,
        prepare: impl Fn(Val) -> Eval<Val>,
        step: impl Fn(Val, Val) -> Eval<Val>,
    ) -> Eval<Val> {
        let is_set = self.state_cell(Num::from(false).into())?;
        let state = self.join_cell();
        let mut has_items = false;
        self.drive(iter, &mut |item| {
            let item = prepare(item)?;
            has_items = true;
            let start = || {
                self.write(&is_set, &Num::from(true).into())?;
                self.write(&state, &item).map(|()| Val::UNIT)
            };
            let go_on = || {
                self.write(&state, &step(self.read(&state)?, item.clone())?)
                    .map(|()| Val::UNIT)
            };
            self.branch(self.not(self.read_scalar(&is_set)?), start, go_on)
                .map(drop)
        })?;
        match has_items {
            true => Ok(Val::optional(
                self.read_scalar(&is_set)?,
                self.read(&state)?,
            )),
            false => Ok(Val::none()),
        }
    }

    fn total(&self, call: &Call<'_>, iter: &Iter, op: BinaryOp) -> Eval<Val> {
        let identity = if op == BinaryOp::Add { "zero" } else { "one" };
        let start = match (call.result.and_then(blank), op) {
            (Some(Val::Scalar(zero)), BinaryOp::Add) if zero.ty.is_float() => self.neg(zero).into(),
            (Some(Val::Scalar(zero)), _) => zero.like((op == BinaryOp::Mul).into()).into(),
            (Some(blank), _) if let Some(start) = self.constant_like(identity, &blank)? => start,
            _ => return self.refuse(format!("`{}` takes numbers: use `fold`", call.name)),
        };
        self.fold(iter, start, |total, item| self.arithmetic(op, total, item))
    }

    pub fn any(&self, iter: &Iter, holds: impl Fn(Val) -> Eval<Num>) -> Eval<Num> {
        self.scalar(self.escapable(|found| {
            self.drive(iter, &mut |item| {
                self.when(holds(item)?, || self.leave(found, &Num::from(true).into()))
            })?;
            Ok(Num::from(false).into())
        })?)
    }

    fn position(&self, iter: Iter, predicate: &Val) -> Eval<Val> {
        let Some(numbered) = self.adapt("enumerate", iter, &[])? else {
            return self.unexpected();
        };
        self.escapable(|found| {
            self.drive(&numbered, &mut |pair| {
                let [at, item] = pair.children() else {
                    return self.unexpected();
                };
                let holds = self.scalar(self.apply(predicate, item.clone())?)?;
                self.when(holds, || self.leave(found, &Val::some(at.clone())))
            })?;
            Ok(Val::none())
        })
    }

    /// The better of two items. Of equal ones, `min` keeps the first and `max` the last.
    fn better(&self, call: &Call<'_>, order: Num, earlier: Val, later: Val) -> Eval<Val> {
        let is_greater = self.eq(order, order.like(1));
        match call.name.starts_with("max") {
            true => self.choose(is_greater, earlier, later),
            false => self.choose(is_greater, later, earlier),
        }
    }

    fn extreme(
        &self,
        call: &Call<'_>,
        iter: &Iter,
        order: impl Fn(&Val, &Val) -> Eval<Num>,
    ) -> Eval<Val> {
        self.reduce(iter, Ok, |a, b| self.better(call, order(&a, &b)?, a, b))
    }

    fn extreme_by_key(&self, call: &Call<'_>, iter: &Iter, key: &Val) -> Eval<Val> {
        let keyed = |item: Val| {
            Ok(Val::pair(
                self.plain(self.apply(key, self.lend(item.clone())?)?)?,
                item,
            ))
        };
        let best = self.reduce(iter, keyed, |a, b| {
            let order = self.order(a.children()[0].clone(), b.children()[0].clone())?;
            self.better(call, order, a, b)
        })?;
        self.and_then_option(best, |pair| Ok(Val::some(pair.children()[1].clone())))
    }
}
