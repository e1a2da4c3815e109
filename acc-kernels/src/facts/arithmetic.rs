//! The symbolic result of each [`Value`].

use super::effects::operands;
use super::flow::space_number;
use super::symbolic::{MODEST, Pointer, Symbolic};
use super::walk::Walk;
use crate::dependence::{Age, Condition, Interval, Term};
use crate::typed::{BinaryOp, Operand, Scalar, UnaryOp, Value};

impl Walk<'_> {
    pub(super) fn evaluate(&mut self, value: &Value, ty: Scalar) -> Symbolic {
        self.understand(value, ty).unwrap_or_else(|| {
            let age = self.age_of(&operands(value));
            Symbolic::unknown(&mut self.terms, ty, age)
        })
    }

    /// The result, unless nothing is known of it but what it is computed from.
    fn understand(&mut self, value: &Value, ty: Scalar) -> Option<Symbolic> {
        Some(match *value {
            Value::Copy(operand) => self.read(operand),
            Value::Load(address) => self.load(address, ty),
            Value::Address(space) => Symbolic::Pointer(Pointer {
                space: Term::constant(space_number(self.kernel, space) as i128),
                offset: Term::ZERO,
                items: 0,
            }),
            Value::Offset {
                base,
                index,
                stride,
            } => {
                let (base, index) = (self.pointer(base), self.integer(index));
                let offset = self.terms.add_multiple(base.offset, index, stride.into());
                Symbolic::Pointer(Pointer { offset, ..base })
            }
            Value::Select {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.condition(condition);
                let (then, otherwise) = (self.read(then), self.read(otherwise));
                self.choose(condition, then, otherwise)
            }
            _ if ty.is_float() || ty == Scalar::Pointer => return None,
            Value::Math(..) => return None,
            Value::Cast(operand) | Value::Bitcast(operand) => {
                let term = match self.read(operand) {
                    Symbolic::Integer(_) | Symbolic::Bool(_) => self.integer(operand),
                    _ => return None,
                };
                let term = self.terms.wrap(&mut self.path, term, ty);
                Symbolic::of_term(&mut self.terms, ty, term)
            }
            Value::Unary(op, operand) => match self.read(operand) {
                Symbolic::Bool(condition) if op == UnaryOp::Not => Symbolic::Bool(!condition),
                Symbolic::Integer(term) => {
                    Symbolic::Integer(self.unary(op, term, self.operand_ty(operand))?)
                }
                _ => return None,
            },
            Value::Binary(op, left, right) => match (self.read(left), self.read(right)) {
                (Symbolic::Bool(a), Symbolic::Bool(b)) => Symbolic::Bool(self.logical(op, a, b)?),
                (Symbolic::Integer(a), Symbolic::Integer(b)) => self.binary(op, a, b, ty),
                _ => return None,
            },
            Value::Overflows(op, left, right) => {
                let (a, b) = (self.integer(left), self.integer(right));
                let (exact, ty) = (self.exact(op, a, b), self.operand_ty(left));
                if ty.bits() > 64 && !MODEST.covers(self.bounds(exact)) {
                    return None;
                }
                Symbolic::Bool(!self.terms.within(exact, Interval::of(ty)))
            }
        })
    }

    fn choose(&mut self, condition: Condition, then: Symbolic, otherwise: Symbolic) -> Symbolic {
        match self.decide(condition) {
            Some(true) => then,
            Some(false) => otherwise,
            None => {
                let before = self.path;
                let [then, otherwise] =
                    [(condition, then), (!condition, otherwise)].map(|(guard, arm)| {
                        self.path = self.terms.assume(before, guard);
                        self.unwrapped(arm)
                    });
                self.path = before;
                then.or_else(otherwise, condition, &mut self.terms, &mut self.path)
            }
        }
    }

    fn unary(&mut self, op: UnaryOp, term: Term, ty: Scalar) -> Option<Term> {
        let negated = self.terms.scale(term, -1);
        let unused = 128 - ty.bits();
        let bits = term.as_constant().map(|value| (value as u128) << unused);
        let count = match op {
            UnaryOp::Prefix => return Some(term),
            UnaryOp::Neg => return Some(self.terms.wrap(&mut self.path, negated, ty)),
            UnaryOp::Not => {
                let complement = self.terms.offset(negated, -1);
                return Some(self.terms.wrap(&mut self.path, complement, ty));
            }
            UnaryOp::ReverseBits => {
                let reversed = self.terms.reverse_bits(&mut self.path, term, ty.bits())?;
                return Some(self.terms.wrap(&mut self.path, reversed, ty));
            }
            UnaryOp::CountOnes => bits.map(u128::count_ones),
            UnaryOp::LeadingZeros => bits.map(u128::leading_zeros),
            UnaryOp::TrailingZeros => bits.map(|bits| bits.trailing_zeros() - unused),
        };
        Some(match count {
            Some(count) => Term::constant(count.min(ty.bits()).into()),
            None => {
                let range = Interval::new(0, ty.bits().into());
                self.terms.unknown_aged(range, self.terms.age(term))
            }
        })
    }

    fn logical(&mut self, op: BinaryOp, a: Condition, b: Condition) -> Option<Condition> {
        Some(match op {
            BinaryOp::BitAnd | BinaryOp::Min => self.terms.and(a, b),
            BinaryOp::BitOr | BinaryOp::Max => self.terms.or(a, b),
            BinaryOp::BitXor | BinaryOp::Ne => self.terms.either(a, !b, b),
            BinaryOp::Eq => self.terms.either(a, b, !b),
            BinaryOp::Lt => self.terms.and(!a, b),
            BinaryOp::Le => self.terms.or(!a, b),
            _ => return None,
        })
    }

    /// The result of `Add`, `Sub` or `Mul` before it wraps.
    fn exact(&mut self, op: BinaryOp, a: Term, b: Term) -> Term {
        match op {
            BinaryOp::Add => self.terms.add(a, b),
            BinaryOp::Sub => {
                let difference = self.terms.sub(a, b);
                self.terms.fold_remainder(difference)
            }
            _ => {
                let product = self.terms.mul(a, b);
                if a.as_constant().or(b.as_constant()).is_none() {
                    let bounds = self.bounds(a).times(self.bounds(b));
                    self.terms.learn_bounds(&mut self.path, product, bounds);
                }
                product
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Term, b: Term, ty: Scalar) -> Symbolic {
        let (terms, path) = (&mut self.terms, &mut self.path);
        Symbolic::Integer(match op {
            BinaryOp::Eq => return Symbolic::Bool(terms.eq(a, b)),
            BinaryOp::Ne => return Symbolic::Bool(!terms.eq(a, b)),
            BinaryOp::Lt => return Symbolic::Bool(terms.lt(a, b)),
            BinaryOp::Le => return Symbolic::Bool(terms.le(a, b)),
            BinaryOp::Min | BinaryOp::Max => {
                let first = match op {
                    BinaryOp::Min => terms.le(a, b),
                    _ => terms.le(b, a),
                };
                return self.choose(first, Symbolic::Integer(a), Symbolic::Integer(b));
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                let exact = self.exact(op, a, b);
                self.terms.wrap(&mut self.path, exact, ty)
            }
            BinaryOp::Shl => {
                let power = terms.power_of_two(*path, b, ty.bits());
                return self.binary(BinaryOp::Mul, a, power, ty);
            }
            BinaryOp::Div => terms.div_rem(path, a, b).0,
            BinaryOp::Rem => terms.div_rem(path, a, b).1,
            BinaryOp::BitAnd => terms.bit_and(path, a, b),
            BinaryOp::BitOr => terms.bit_or(path, a, b),
            BinaryOp::BitXor => terms.bit_xor(path, a, b),
            BinaryOp::Shr => terms.shift_right(path, a, b, ty.bits()),
        })
    }

    pub(super) fn pointer(&mut self, operand: Operand) -> Pointer {
        match self.read(operand) {
            Symbolic::Pointer(pointer) => pointer,
            _ => Pointer {
                space: self.terms.unknown(Interval::ALL),
                offset: self.terms.unknown(Interval::ALL),
                items: 0,
            },
        }
    }

    /// The age of the most recent of `operands`.
    pub(super) fn age_of(&mut self, operands: &[Operand]) -> Age {
        let ages = operands.iter().map(|&at| self.read(at).age(&self.terms));
        ages.max().unwrap_or_default()
    }
}
