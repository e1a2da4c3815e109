//! What is known of one scalar.

use crate::dependence::{Age, Condition, Interval, Path, Term, Terms};
use crate::typed::{Constant, Scalar};

/// Larger numbers would overflow the arithmetic of terms.
pub(super) const MODEST: Interval = Interval::new(-(1 << 110), 1 << 110);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Symbolic {
    Integer(Term),
    Bool(Condition),
    Pointer(Pointer),
    /// Of a float only this matters: in which loops it can vary.
    Float(Age),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pointer {
    /// The [`space_number`](super::flow::space_number).
    pub(super) space: Term,
    /// In bytes.
    pub(super) offset: Term,
    /// The [`item_bit`](super::flow::Flow::item_bit) of each loop's item that it points into.
    pub(super) items: u64,
}

/// The number that `bits` stand for in the integer type `ty`, unless it is huge.
pub(super) fn decode(ty: Scalar, bits: u128) -> Option<i128> {
    let unused = 128 - ty.bits();
    let value = match ty.is_signed() {
        true => (bits << unused) as i128 >> unused,
        false => i128::try_from(bits).ok()?,
    };
    MODEST.covers(Interval::point(value)).then_some(value)
}

impl Symbolic {
    pub(super) fn constant(terms: &mut Terms, Constant { ty, bits }: Constant) -> Self {
        match (ty, decode(ty, bits)) {
            (Scalar::Bool, _) => Self::Bool(Condition::constant(bits != 0)),
            (_, Some(value)) if ty.is_integer() => Self::Integer(Term::constant(value)),
            _ => Self::unknown(terms, ty, Age::default()),
        }
    }

    /// Any value of `ty` that is computed from values no more recent than `age`.
    pub(super) fn unknown(terms: &mut Terms, ty: Scalar, age: Age) -> Self {
        match ty {
            Scalar::F32 | Scalar::F64 => Self::Float(age),
            Scalar::Pointer => Self::Pointer(Pointer {
                space: terms.unknown_aged(Interval::ALL, age),
                offset: terms.unknown_aged(Interval::ALL, age),
                items: 0,
            }),
            _ => {
                let term = terms.unknown_aged(Interval::of(ty), age);
                Self::of_term(terms, ty, term)
            }
        }
    }

    /// Any value of `ty` at all.
    pub(super) fn any(terms: &mut Terms, ty: Scalar) -> Self {
        Self::unknown(terms, ty, terms.now())
    }

    /// The integer or `bool` with this number.
    pub(super) fn of_term(terms: &mut Terms, ty: Scalar, term: Term) -> Self {
        match ty {
            Scalar::Bool => Self::Bool(terms.le(Term::ONE, term)),
            _ => Self::Integer(term),
        }
    }

    pub(super) fn age(self, terms: &Terms) -> Age {
        match self {
            Self::Integer(term) => terms.age(term),
            Self::Bool(condition) => terms.condition_age(condition),
            Self::Pointer(Pointer { space, offset, .. }) => terms.age(space).max(terms.age(offset)),
            Self::Float(age) => age,
        }
    }

    /// `if condition { self } else { otherwise }`, for two values of one type.
    pub(super) fn or_else(
        self,
        otherwise: Self,
        condition: Condition,
        terms: &mut Terms,
        path: &mut Path,
    ) -> Self {
        let mut select = |terms: &mut Terms, a, b| terms.select_on(path, condition, a, b);
        match (self, otherwise) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(select(terms, a, b)),
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(terms.either(condition, a, b)),
            (Self::Pointer(a), Self::Pointer(b)) => Self::Pointer(Pointer {
                space: select(terms, a.space, b.space),
                offset: select(terms, a.offset, b.offset),
                items: a.items & b.items,
            }),
            _ => {
                let age = self.age(terms).max(otherwise.age(terms));
                Self::Float(age.max(terms.condition_age(condition)))
            }
        }
    }
}
