//! The methods of `bool` and `Ordering`, and the ASCII methods of `char` and `u8`.

use super::{Call, comparison};
use crate::instantiate::builder::message;
use crate::instantiate::number::Num;
use crate::instantiate::value::Val;
use crate::instantiate::{Eval, Evaluator};
use std::ops::RangeInclusive;

const DIGITS: RangeInclusive<u8> = b'0'..=b'9';
const UPPERCASE: RangeInclusive<u8> = b'A'..=b'Z';
const LOWERCASE: RangeInclusive<u8> = b'a'..=b'z';

/// The characters for which the predicate `name` holds.
fn class(name: &str) -> Option<Vec<RangeInclusive<u8>>> {
    Some(match name.strip_prefix("is_ascii")? {
        "" => vec![0..=127],
        "_digit" => vec![DIGITS],
        "_hexdigit" => vec![DIGITS, b'A'..=b'F', b'a'..=b'f'],
        "_alphabetic" => vec![UPPERCASE, LOWERCASE],
        "_alphanumeric" => vec![DIGITS, UPPERCASE, LOWERCASE],
        "_lowercase" => vec![LOWERCASE],
        "_uppercase" => vec![UPPERCASE],
        "_whitespace" => vec![b'\t'..=b'\n', 12..=b'\r', b' '..=b' '],
        "_punctuation" => vec![b'!'..=b'/', b':'..=b'@', b'['..=b'`', b'{'..=b'~'],
        "_graphic" => vec![b'!'..=b'~'],
        "_control" => vec![0..=31, 127..=127],
        _ => return None,
    })
}

impl Evaluator<'_> {
    fn is_among(&self, x: Num, range: RangeInclusive<u8>) -> Num {
        self.within(
            x,
            x.like((*range.start()).into()),
            x.like((*range.end()).into()),
        )
    }

    /// `x`, in the other case if it is among `letters`.
    fn flip_case(&self, x: Num, letters: RangeInclusive<u8>) -> Num {
        self.select(
            self.is_among(x, letters),
            self.xor(x, x.like((b'a' ^ b'A').into())),
            x,
        )
    }

    pub(super) fn character_method(&self, call: &Call<'_>, x: Num, args: &[Val]) -> Eval<Val> {
        let lowercase = |x| self.flip_case(x, UPPERCASE);
        Ok(match (call.name, &self.scalars(args)?[..]) {
            (name, []) if let Some(ranges) = class(name) => {
                let tests = ranges.into_iter().map(|range| self.is_among(x, range));
                tests
                    .fold(Num::from(false), |any, one| self.or(any, one))
                    .into()
            }
            ("to_ascii_lowercase", []) => lowercase(x).into(),
            ("to_ascii_uppercase", []) => self.flip_case(x, LOWERCASE).into(),
            ("eq_ignore_ascii_case", &[y]) => self.eq(lowercase(x), lowercase(y)).into(),
            ("to_digit" | "is_digit", &[radix]) => {
                let message = message![
                    "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive"
                ];
                self.check(self.within(radix, radix.like(2), radix.like(36)), message)?;
                let letter = self.sub(lowercase(x), x.like((b'a' - 10).into()));
                let letter = self.select(self.is_among(lowercase(x), LOWERCASE), letter, radix);
                let decimal = self.sub(x, x.like(b'0'.into()));
                let digit = self.select(self.is_among(x, DIGITS), decimal, letter);
                match call.name {
                    "is_digit" => self.lt(digit, radix).into(),
                    _ => Val::optional(self.lt(digit, radix), digit),
                }
            }
            _ => return self.common_method(call, x.into(), args),
        })
    }

    pub(super) fn bool_method(&self, call: &Call<'_>, flag: Num, args: &[Val]) -> Eval<Val> {
        match (call.name, args) {
            ("then", [make]) => self.branch(
                flag,
                || self.call(make, Vec::new()).map(Val::some),
                || Ok(Val::none()),
            ),
            ("then_some", [value]) => Ok(Val::optional(flag, value.clone())),
            _ => self.common_method(call, flag.into(), args),
        }
    }

    /// A method of an enum, of which only `Ordering` has any of its own.
    pub(super) fn ordering_method(
        &self,
        call: &Call<'_>,
        order: Num,
        value: Val,
        args: &[Val],
    ) -> Eval<Val> {
        let is_tie = || self.eq(order, order.like(0));
        match (call.name, args) {
            (name, []) if let Some(op) = name.strip_prefix("is_").and_then(comparison) => {
                Ok(self.order_is(op, order).into())
            }
            ("reverse", []) => Ok(Val::ordering(self.neg(order))),
            ("then", [next]) => self.choose(is_tie(), next.clone(), value),
            ("then_with", [next]) => {
                self.branch(is_tie(), || self.call(next, Vec::new()), || Ok(value))
            }
            _ => self.common_method(call, value, args),
        }
    }
}
