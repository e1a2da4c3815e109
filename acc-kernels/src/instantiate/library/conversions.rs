//! `From`, `TryFrom`, the casts of `num-traits`, and numbers as bits and bytes.

use super::Call;
use crate::instantiate::expr::scalar_type;
use crate::instantiate::layout::sort_of;
use crate::instantiate::number::{Num, mask, signed, unsigned};
use crate::instantiate::value::{Place, Sort, Val, ViewKind};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{Math, RecordKind, Scalar, Ty};

/// The type that a `ToPrimitive` method converts to.
fn primitive(method: &str) -> Option<Scalar> {
    Some(match method {
        "to_f32" => Scalar::F32,
        "to_f64" => Scalar::F64,
        "to_i8" => Scalar::I8,
        "to_i16" => Scalar::I16,
        "to_u8" => Scalar::U8,
        "to_u16" => Scalar::U16,
        "to_i32" => Scalar::I32,
        "to_i64" | "to_isize" => Scalar::I64,
        "to_u32" => Scalar::U32,
        "to_u64" | "to_usize" => Scalar::U64,
        _ => return None,
    })
}

impl Evaluator<'_> {
    /// A method or function that has one argument and converts it.
    pub(super) fn convert(&self, call: &Call<'_>, value: Val) -> Eval<Val> {
        let number = || self.scalar(value.clone());
        let array = |bytes: Vec<Num>| {
            Val::Compound(Sort::Array, bytes.into_iter().map(Val::from).collect())
        };
        Ok(match (call.name, call.result.and_then(scalar_type)) {
            ("to_bits" | "cast_unsigned", _) => {
                self.bitcast(number()?, unsigned(number()?.ty)).into()
            }
            ("cast_signed", _) => self.cast(number()?, signed(number()?.ty)).into(),
            ("from_bits", Some(ty)) => self.bitcast(number()?, ty).into(),
            ("to_le_bytes" | "to_ne_bytes", _) => array(self.bytes(number()?)),
            ("to_be_bytes", _) => array(self.bytes(number()?).into_iter().rev().collect()),
            ("from_le_bytes" | "from_ne_bytes", Some(ty)) => self
                .join_bytes(self.plain(value)?.leaves().into_iter(), ty)
                .into(),
            ("from_be_bytes", Some(ty)) => self
                .join_bytes(self.plain(value)?.leaves().into_iter().rev(), ty)
                .into(),
            (name, _) if let Some(ty) = primitive(name) => self.checked_cast(number()?, ty),
            _ => match call.result {
                Some(Ty::Optional(optional)) => self.try_convert(call, value, &optional.payload)?,
                Some(Ty::Variants(sum)) if sum.is_result => {
                    let converted = &sum.variants[0].fields.fields[0].ty;
                    self.ok_or(self.try_convert(call, value, converted)?, Val::UNIT)?
                }
                Some(ty) => self.convert_to(call, value, ty)?,
                None => return self.unknown(call),
            },
        })
    }

    fn convert_to(&self, call: &Call<'_>, value: Val, to: &Ty) -> Eval<Val> {
        if matches!(to, Ty::Reference(_)) {
            return Ok(value);
        }
        Ok(match (self.plain(value)?, to) {
            (Val::Scalar(number), Ty::Scalar(ty)) => self.cast(number, *ty).into(),
            (Val::Scalar(number), Ty::Char) => self.cast(number, Scalar::U32).into(),
            (Val::Compound(Sort::Tuple | Sort::Array, parts), Ty::Array(..)) => {
                Val::Compound(Sort::Array, parts)
            }
            (Val::Compound(sort, parts), Ty::Record(record))
                if sort == sort_of(record)
                    || (&sort, &record.kind) == (&Sort::Array, &RecordKind::Tuple) =>
            {
                Val::Compound(sort_of(record), parts)
            }
            _ => return self.unknown(call),
        })
    }

    fn try_convert(&self, call: &Call<'_>, value: Val, to: &Ty) -> Eval<Val> {
        let (array, by_reference) = match to {
            Ty::Reference(target) => (&**target, true),
            _ => (to, false),
        };
        if let Ty::Array(_, len) = *array {
            let mut view = self.view_of(value)?;
            let fits = self.eq(view.len(), Num::size(len));
            view = self.subslice(&view, Num::size(0), Num::size(len));
            view.kind = ViewKind::Array(len);
            let array = Place::View(view);
            let convert = || match by_reference {
                true => Ok(Val::some(Val::Ref(array))),
                false => self.read(&array).map(Val::some),
            };
            return self.branch(fits, convert, || Ok(Val::none()));
        }
        match (self.plain(value)?, to) {
            (Val::Scalar(number), Ty::Scalar(ty)) => Ok(self.checked_cast(number, *ty)),
            (Val::Scalar(number), Ty::Char) => {
                let code = self.cast(number, Scalar::U32);
                let is_surrogate = self.within(code, code.like(0xD800), code.like(0xDFFF));
                let is_in_range = self.le(code, code.like(u32::from(char::MAX).into()));
                Ok(Val::optional(
                    self.and(is_in_range, self.not(is_surrogate)),
                    code,
                ))
            }
            _ => self.unknown(call),
        }
    }

    /// `Some(x as to)` if `to` has room for `x`, whose fraction does not count.
    fn checked_cast(&self, x: Num, to: Scalar) -> Val {
        let value_bits = |ty: Scalar| mask(ty).count_ones() - u32::from(ty.is_signed());
        let fits = if to.is_float() {
            true.into()
        } else if x.ty.is_float() {
            let whole = self.math(Math::Trunc, [x]);
            let end = Num::float(x.ty, 2f64.powi(value_bits(to) as i32));
            self.and(
                self.le(self.cast(Num::least(to), x.ty), whole),
                self.lt(whole, end),
            )
        } else {
            let is_narrower = value_bits(to) < value_bits(x.ty);
            let low = match to.is_signed() && x.ty.is_signed() {
                true if !is_narrower => Num::least(x.ty),
                true => self.cast(Num::least(to), x.ty),
                false => x.like(0),
            };
            let high = self.cast(Num::greatest(if is_narrower { to } else { x.ty }), x.ty);
            self.within(x, low, high)
        };
        let converted = if to == Scalar::Bool {
            self.ne(x, x.like(0))
        } else {
            self.cast(x, to)
        };
        Val::optional(fits, converted)
    }

    /// The bytes of `x`, the lowest first.
    pub(super) fn bytes(&self, x: Num) -> Vec<Num> {
        let bits = self.bitcast(x, unsigned(x.ty));
        let byte = |k| {
            self.cast(
                self.shr(bits, Num::of(Scalar::U32, 8 * k as i128)),
                Scalar::U8,
            )
        };
        (0..x.ty.size()).map(byte).collect()
    }

    /// The inverse of [`Self::bytes`].
    pub(super) fn join_bytes(&self, bytes: impl Iterator<Item = Num>, ty: Scalar) -> Num {
        let zero = Num::of(unsigned(ty), 0);
        let placed = |(byte, k): (Num, i128)| {
            self.shl(self.cast(byte, zero.ty), Num::of(Scalar::U32, 8 * k))
        };
        self.bitcast(
            bytes
                .zip(0..)
                .map(placed)
                .fold(zero, |bits, byte| self.or(bits, byte)),
            ty,
        )
    }
}
