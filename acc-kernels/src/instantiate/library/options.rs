//! The methods of `Option`.

use super::Call;
use crate::instantiate::builder::{Part, message};
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Sort, Val};
use crate::instantiate::variants::{err, ok};
use crate::instantiate::{Eval, Evaluator, Stop};

impl Evaluator<'_> {
    /// `match option { Some(x) => some(x), None => none() }`.
    pub(super) fn match_option(
        &self,
        option: Val,
        some: impl FnOnce(Val) -> Eval<Val>,
        none: impl FnOnce() -> Eval<Val>,
    ) -> Eval<Val> {
        match option {
            Val::Optional {
                present,
                payload: Some(payload),
            } => self.branch(present, || some(*payload), none),
            Val::Optional { .. } => none(),
            _ => self.unexpected(),
        }
    }

    pub fn unwrap_or(&self, option: Val, otherwise: impl FnOnce() -> Eval<Val>) -> Eval<Val> {
        self.match_option(option, Ok, otherwise)
    }

    pub fn and_then_option(&self, option: Val, next: impl FnOnce(Val) -> Eval<Val>) -> Eval<Val> {
        self.match_option(option, next, || Ok(Val::none()))
    }

    pub fn option_as_ref(&self, place: &Place) -> Eval<Val> {
        match self.presence(place)? {
            Some(present) if present == false.into() => Ok(Val::none()),
            Some(present) => Ok(Val::optional(present, Val::Ref(self.child(place, 0)?))),
            None => self.unexpected(),
        }
    }

    /// The payload of `option`, or else a panic.
    pub fn expect(&self, option: Val, message: &[Part]) -> Eval<Val> {
        let Val::Optional { present, payload } = self.plain(option)? else {
            return self.unexpected();
        };
        self.check(present, message)?;
        payload.map(|payload| *payload).ok_or(Stop::Diverged)
    }

    pub(super) fn option_method(
        &self,
        call: &Call<'_>,
        place: &Place,
        option: Val,
        args: &[Val],
    ) -> Eval<Val> {
        let Val::Optional {
            present,
            ref payload,
        } = option
        else {
            return self.unexpected();
        };
        let make = |closure: &Val| self.call(closure, Vec::new());
        let constant = |flag: bool| move || Ok(Num::from(flag).into());
        match (call.name, args) {
            ("is_some", []) => Ok(present.into()),
            ("is_none", []) => Ok(self.not(present).into()),
            ("is_some_and", [test]) => {
                self.match_option(option, |x| self.apply(test, x), constant(false))
            }
            ("is_none_or", [test]) => {
                self.match_option(option, |x| self.apply(test, x), constant(true))
            }
            ("ok_or", [error]) => self.ok_or(option, error.clone()),
            ("ok_or_else", [error]) => {
                self.match_option(option, |x| Ok(ok(x)), || make(error).map(err))
            }
            ("as_deref" | "as_deref_mut", []) => {
                self.and_then_option(self.option_as_ref(place)?, |payload| {
                    let target = self.place_of(payload)?;
                    match self.compound_in(&target)? {
                        Some((Sort::Struct(_), _))
                            if self.pointee(&self.child(place, 0)?)?.is_none() =>
                        {
                            self.unknown(call)
                        }
                        _ => Ok(Val::some(Val::Ref(target))),
                    }
                })
            }
            ("unwrap" | "expect", _) => self.expect(
                option,
                message!["called `Option::unwrap()` on a `None` value"],
            ),
            ("unwrap_or", [default]) => match payload {
                Some(payload) => self.choose(present, Val::clone(payload), default.clone()),
                None => Ok(default.clone()),
            },
            ("unwrap_or_else", [default]) => self.unwrap_or(option, || make(default)),
            ("unwrap_or_default", []) if let Some(payload) = payload => self.choose(
                present,
                Val::clone(payload),
                self.default_like(Val::clone(payload))?,
            ),
            ("map", [map]) => self.and_then_option(option, |x| self.apply(map, x).map(Val::some)),
            ("map_or", [default, map]) => {
                self.match_option(option, |x| self.apply(map, x), || Ok(default.clone()))
            }
            ("map_or_else", [default, map]) => {
                self.match_option(option, |x| self.apply(map, x), || make(default))
            }
            ("and", [other]) => self.and_then_option(option, |_| Ok(other.clone())),
            ("and_then", [next]) => self.and_then_option(option, |x| self.apply(next, x)),
            ("or", [other]) => self.choose(present, option, other.clone()),
            ("or_else", [other]) => self.branch(present, || Ok(option), || make(other)),
            (
                "xor",
                [
                    other @ Val::Optional {
                        present: other_present,
                        ..
                    },
                ],
            ) => {
                let either = self.choose(present, option, other.clone())?;
                self.choose(self.xor(present, *other_present), either, Val::none())
            }
            ("filter", [predicate]) => self.and_then_option(option, |x| {
                Ok(Val::optional(self.accepts(predicate, &x)?, x))
            }),
            ("zip", [other]) => self.and_then_option(option, |x| {
                self.and_then_option(other.clone(), |y| Ok(Val::some(Val::pair(x, y))))
            }),
            ("flatten", []) => self.and_then_option(option, Ok),
            ("copied" | "cloned", []) => {
                self.and_then_option(option, |x| self.copied(x).map(Val::some))
            }
            ("as_ref" | "as_mut", []) => self.option_as_ref(place),
            ("iter" | "iter_mut", []) => self.iterate_borrowed(place).map(Val::from),
            ("into_iter", []) => self.iterate(option).map(Val::from),
            ("take", []) => self.replace(place, &Val::none()),
            ("replace", [value]) => self.replace(place, &Val::some(value.clone())),
            ("insert", [value]) => self.insert(place, true.into(), || Ok(value.clone())),
            ("get_or_insert", [value]) => {
                self.insert(place, self.not(present), || Ok(value.clone()))
            }
            ("get_or_insert_with", [value]) => {
                self.insert(place, self.not(present), || make(value))
            }
            _ => self.common_method(call, option, args),
        }
    }

    /// Sets the `Option` in `place` if `condition`, and lends out its payload.
    fn insert(
        &self,
        place: &Place,
        condition: Num,
        value: impl FnOnce() -> Eval<Val>,
    ) -> Eval<Val> {
        self.when(condition, || self.write(place, &Val::some(value()?)))?;
        self.child(place, 0).map(Val::Ref)
    }
}
