//! The methods of `Result`.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Val};
use crate::instantiate::variants::{self, err, ok, sides};
use crate::instantiate::{Eval, Evaluator, Stop};

impl Evaluator<'_> {
    /// `match result { Ok(x) => ok(x), Err(e) => err(e) }`.
    pub fn match_result(
        &self,
        result: &Val,
        ok: impl FnOnce(Val) -> Eval<Val>,
        err: impl FnOnce(Val) -> Eval<Val>,
    ) -> Eval<Val> {
        let Some([value, error]) = sides(result) else {
            return self.unexpected();
        };
        match (value.children(), error.children()) {
            (_, [error]) => self.match_option(value.clone(), ok, || err(error.clone())),
            ([value], _) => ok(value.clone()),
            _ => Err(Stop::Diverged),
        }
    }

    /// `option.ok_or(error)`.
    pub fn ok_or(&self, option: Val, error: Val) -> Eval<Val> {
        let Val::Optional { present, payload } = option else {
            return self.unexpected();
        };
        let payloads = [payload.map(|it| *it), Some(error)];
        Ok(variants::result([present, self.not(present)], payloads))
    }

    pub(super) fn result_method(
        &self,
        call: &Call<'_>,
        place: &Place,
        result: Val,
        args: &[Val],
    ) -> Eval<Val> {
        let Some([value, error]) = sides(&result) else {
            return self.unexpected();
        };
        let on_value = |call: &Call<'_>, args| self.option_method(call, place, value.clone(), args);
        let no = |_| Ok(Num::from(false).into());
        match (call.name, args) {
            ("is_ok" | "is_err", []) if let Val::Optional { present, .. } = value => {
                Ok(if call.name == "is_ok" {
                    present
                } else {
                    self.not(present)
                }
                .into())
            }
            ("is_ok_and", [test]) => self.match_result(&result, |x| self.apply(test, x), no),
            ("is_err_and", [test]) => self.match_result(&result, no, |e| self.apply(test, e)),
            ("ok", []) => Ok(value),
            ("err", []) => Ok(error),
            ("unwrap" | "expect", _) => self.expect(
                value,
                message!["called `Result::unwrap()` on an `Err` value"],
            ),
            ("unwrap_err", []) => self.expect(
                error,
                message!["called `Result::unwrap_err()` on an `Ok` value"],
            ),
            ("unwrap_or" | "unwrap_or_default" | "map_or" | "into_iter", _) => on_value(call, args),
            ("unwrap_or_else", [cure]) => self.match_result(&result, Ok, |e| self.apply(cure, e)),
            ("map_or_else", [cure, map]) => {
                self.match_result(&result, |x| self.apply(map, x), |e| self.apply(cure, e))
            }
            ("map", [map]) => {
                self.match_result(&result, |x| self.apply(map, x).map(ok), |e| Ok(err(e)))
            }
            ("map_err", [map]) => {
                self.match_result(&result, |x| Ok(ok(x)), |e| self.apply(map, e).map(err))
            }
            ("and", [next]) => self.match_result(&result, |_| Ok(next.clone()), |e| Ok(err(e))),
            ("and_then", [next]) => {
                self.match_result(&result, |x| self.apply(next, x), |e| Ok(err(e)))
            }
            ("or", [other]) => self.match_result(&result, |x| Ok(ok(x)), |_| Ok(other.clone())),
            ("or_else", [other]) => {
                self.match_result(&result, |x| Ok(ok(x)), |e| self.apply(other, e))
            }
            ("copied" | "cloned", []) => {
                self.match_result(&result, |x| self.copied(x).map(ok), |e| Ok(err(e)))
            }
            ("as_ref" | "as_mut", []) => {
                let side = |number| {
                    let (is_it, fields) = self.variant_in(place, number)?;
                    let field = (is_it != false.into()).then(|| self.child(&fields, 0));
                    Ok((is_it, field.transpose()?.map(Val::Ref)))
                };
                let ((is_ok, value), (is_err, error)) = (side(0)?, side(1)?);
                Ok(variants::result([is_ok, is_err], [value, error]))
            }
            _ => self.common_method(call, result, args),
        }
    }
}
