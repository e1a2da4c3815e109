//! Rust's integer operations as terms. Each result is right wherever the given path holds.

use super::atom::Kind;
use super::{Interval, Path, Term, Terms};
use crate::ir::Scalar;

/// A mask with more runs of ones than this is not worth its quotients.
const MOST_MASK_RUNS: u32 = 8;
/// A 64-bit value that wraps more often than this is a hash, and no index.
const MOST_WRAPS: i128 = 4;
/// How many nested `^` are looked into for their lowest bit.
const PARITY_DEPTH: u32 = 3;
/// Reversing a longer number is not worth a quotient for each bit.
const MOST_REVERSED_BITS: u32 = 30;

/// The names of the [`Terms::function`]s made here; a client's own are small numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opaque {
    And = 1 << 30,
    Or,
    Xor,
    Quotient,
    Remainder,
    Wrap,
}

impl Terms {
    /// The simplest term that equals `term` modulo `2^bits`, for `bits <= 64`.
    pub fn reduce(&mut self, term: Term, bits: u32) -> Term {
        let modulus = 1i128 << bits;
        let nearest = |value: i128| (value.wrapping_add(modulus / 2) & (modulus - 1)) - modulus / 2;
        let mut sum = Term::constant(nearest(term.constant));
        for &(id, coefficient) in self.parts(term.shape).clone().iter() {
            let inner = match self.atom(id).kind {
                Kind::Remainder(dividend, divisor) if divisor % modulus == 0 => dividend,
                _ => self.atom(id).term,
            };
            sum = self.add_multiple(sum, inner, nearest(coefficient * term.scale));
        }
        sum.constant = nearest(sum.constant);
        sum
    }

    /// The value of the integer type `ty` that has the low bits of `term`: Rust's `as`.
    pub fn wrap(&mut self, path: &mut Path, term: Term, ty: Scalar) -> Term {
        let range = Interval::of(ty);
        let fits = |bounds: Interval| bounds.is_finite() && range.covers(bounds);
        if fits(self.range(term)) || fits(self.bounds(*path, term)) {
            return term;
        }
        if ty.bits() > 64 {
            return self.unknown(range);
        }
        if self.is_parametric() {
            let inside = self.within(term, range);
            if self.suppose(*path, inside) {
                *path = self.learn(*path, inside);
                return term;
            }
        }
        let modulus = 1i128 << ty.bits();
        let term = self.reduce(term, ty.bits());
        let shifted = self.offset(term, -range.low);
        let wraps = self.bounds(*path, shifted).divided(modulus);
        if let Some(count) = wraps.as_point() {
            return self.add_multiple(term, Term::constant(count), -modulus);
        }
        if wraps.width() <= MOST_WRAPS {
            let inside = self.within(term, range);
            if self.parts(term.shape).len() > 1 && self.proves(*path, inside) {
                *path = self.learn(*path, inside);
                return term;
            }
        } else if ty.bits() == 64 || !wraps.is_finite() {
            return self.function(Opaque::Wrap as u64, &[term], range);
        }
        let rest = self.mod_floor(shifted, modulus);
        self.offset(rest, range.low)
    }

    /// `term` without the wrapping of which `path` tells how often it happened, as after a check
    /// on the result.
    pub fn unwrap(&mut self, path: &mut Path, mut term: Term) -> Term {
        let scale = term.scale;
        for &(id, coefficient) in self.parts(term.shape).clone().iter() {
            let Kind::Remainder(dividend, modulus @ 256..) = self.atom(id).kind else {
                continue;
            };
            let wrapped = self.atom(id).term;
            let known = self.bounds(*path, wrapped);
            let removed = self.bounds(*path, dividend).plus(known.scaled(-1));
            if let Some(count) = removed.unscaled(modulus).as_point() {
                let plain = self.add_multiple(dividend, Term::constant(count), -modulus);
                if !known.covers(self.bounds(*path, plain)) {
                    self.learn_bounds(path, plain, known);
                }
                let change = self.sub(plain, wrapped);
                term = self.add_multiple(term, change, coefficient * scale);
            }
        }
        term
    }

    fn is_at_least(&mut self, path: Path, term: Term, low: i128) -> bool {
        let condition = self.le(Term::constant(low), term);
        self.proves(path, condition)
    }

    /// `a / b` and `a % b`, rounding towards zero, where `b` is not 0.
    pub fn div_rem(&mut self, path: &mut Path, a: Term, b: Term) -> (Term, Term) {
        let is_natural = self.is_at_least(*path, a, 0);
        match b
            .as_constant()
            .and_then(|b| Some((b.checked_abs()?, b.signum())))
        {
            Some((size @ 1.., sign)) => {
                let (quotient, remainder) = if is_natural {
                    self.div_mod_floor(path, a, size)
                } else {
                    self.signed_div_rem(path, a, size)
                };
                (self.scale(quotient, sign), remainder)
            }
            _ if is_natural && self.is_at_least(*path, b, 0) => {
                let quotient = self.ratio(a, b);
                let whole = self.mul(quotient, b);
                let rest = self.sub(a, whole);
                // An atom of its own, so that sums of it have quick bounds.
                let most = self.bounds(*path, b).plus(Interval::point(-1)).high;
                let range = Interval::new(0, most.min(self.bounds(*path, a).high));
                let remainder = self.function(Opaque::Remainder as u64, &[a, b], range);
                let facts = [self.eq(remainder, rest), self.lt(remainder, b)];
                let facts = self.all(facts);
                *path = self.learn(*path, facts);
                (quotient, remainder)
            }
            _ => {
                let [a_range, b_range] = [a, b].map(|term| {
                    let bounds = self.bounds(*path, term);
                    bounds.hull(bounds.scaled(-1))
                });
                (
                    self.function(Opaque::Quotient as u64, &[a, b], a_range),
                    self.function(Opaque::Remainder as u64, &[a, b], a_range.meet(b_range)),
                )
            }
        }
    }

    fn div_mod_floor(&mut self, path: &mut Path, a: Term, divisor: i128) -> (Term, Term) {
        let bounds = self.bounds(*path, a).divided(divisor);
        if let Some(quotient) = bounds.as_point() {
            let quotient = Term::constant(quotient);
            return (quotient, self.add_multiple(a, quotient, -divisor));
        }
        let quotient = self.div_floor(a, divisor);
        self.learn_bounds(path, quotient, bounds);
        let a = if divisor == 2 {
            self.with_sums_for_xors(a, PARITY_DEPTH)
        } else {
            a
        };
        (quotient, self.mod_floor(a, divisor))
    }

    /// A term of the same parity: `(i ^ j) & 1` colours a chequerboard as `(i + j) % 2` does.
    fn with_sums_for_xors(&mut self, mut term: Term, depth: u32) -> Term {
        for (summand, coefficient) in self.summands(term) {
            if let Some(id) = self.sole_atom(summand).filter(|_| depth > 0)
                && let Kind::Function(name, ref inputs, _) = self.atom(id).kind
                && let (true, &[a, b]) = (name == Opaque::Xor as u64, &inputs[..])
            {
                let sum = self.add(a, b);
                let sum = self.with_sums_for_xors(sum, depth - 1);
                let change = self.sub(sum, summand);
                term = self.add_multiple(term, change, coefficient);
            }
        }
        term
    }

    fn signed_div_rem(&mut self, path: &mut Path, a: Term, divisor: i128) -> (Term, Term) {
        let is_natural = self.le(Term::ZERO, a);
        let raised = self.offset(a, divisor - 1);
        let (down, above) = self.div_mod_floor(path, a, divisor);
        let (up, below) = self.div_mod_floor(path, raised, divisor);
        let below = self.offset(below, 1 - divisor);
        (
            self.select(is_natural, down, up),
            self.select(is_natural, above, below),
        )
    }

    /// `a & b`, in two's complement.
    pub fn bit_and(&mut self, path: &mut Path, a: Term, b: Term) -> Term {
        let masked = match (a.as_constant(), b.as_constant()) {
            (Some(a), Some(b)) => Some(Term::constant(a & b)),
            (Some(mask), _) => self.mask(path, b, mask),
            (_, Some(mask)) => self.mask(path, a, mask),
            _ => (a == b).then_some(a),
        };
        if let Some(masked) = masked {
            return masked;
        }
        let [a_range, b_range] = [a, b].map(|term| self.bounds(*path, term));
        if lies_below_bits_of(a_range, b) || lies_below_bits_of(b_range, a) {
            return Term::ZERO;
        }
        let range = match (a_range.low >= 0, b_range.low >= 0) {
            (true, true) => Interval::new(0, a_range.high.min(b_range.high)),
            (true, false) => Interval::new(0, a_range.high),
            (false, true) => Interval::new(0, b_range.high),
            (false, false) => bit_hull(a_range.hull(b_range)),
        };
        self.function(Opaque::And as u64, &[a, b], range)
    }

    fn mask(&mut self, path: &mut Path, a: Term, mask: i128) -> Option<Term> {
        let bounds = self.bounds(*path, a);
        if mask < 0 {
            let cleared = self.mask(path, a, !mask)?;
            let kept = self.sub(a, cleared);
            return Some(kept);
        }
        let reach = bit_hull(bounds);
        let mut mask = if reach.low >= 0 {
            mask & reach.high
        } else {
            mask
        };
        if mask >> 64 != 0 || (mask ^ (mask << 1)).count_ones() > 2 * MOST_MASK_RUNS {
            return None;
        }
        let mut sum = Term::ZERO;
        while mask != 0 {
            let start = mask.trailing_zeros();
            let length = (mask >> start).trailing_ones();
            let (high, _) = self.div_mod_floor(path, a, 1 << start);
            let (_, run) = self.div_mod_floor(path, high, 1 << length);
            sum = self.add_multiple(sum, run, 1 << start);
            mask &= -1 << (start + length);
        }
        Some(sum)
    }

    /// `a | b`, in two's complement.
    pub fn bit_or(&mut self, path: &mut Path, a: Term, b: Term) -> Term {
        self.sum_less_shared_bits(path, a, b, Opaque::Or)
    }

    /// `a ^ b`, in two's complement.
    pub fn bit_xor(&mut self, path: &mut Path, a: Term, b: Term) -> Term {
        self.sum_less_shared_bits(path, a, b, Opaque::Xor)
    }

    fn sum_less_shared_bits(&mut self, path: &mut Path, a: Term, b: Term, op: Opaque) -> Term {
        let range = bit_hull(self.bounds(*path, a).hull(self.bounds(*path, b)));
        let shared = self.bit_and(path, a, b);
        let is_opaque = |id| matches!(self.atom(id).kind, Kind::Function(..));
        if self.sole_atom(shared).is_some_and(is_opaque) {
            // A sum would grow with each round of a hash, and tell nothing.
            return self.function(op as u64, &[a, b], range);
        }
        let sum = self.add(a, b);
        let result = self.add_multiple(sum, shared, if op == Opaque::Xor { -2 } else { -1 });
        self.learn_bounds(path, result, range);
        result
    }

    /// The lowest `bits` bits of `a` in reverse order, if `a` is known to have few.
    pub fn reverse_bits(&mut self, path: &mut Path, a: Term, bits: u32) -> Option<Term> {
        let bounds = self.bounds(*path, a);
        if bits > 64 || bounds.low < 0 || bounds.high >> MOST_REVERSED_BITS != 0 {
            return None;
        }
        let (mut rest, mut sum) = (a, Term::ZERO);
        for position in 0..128 - bounds.high.leading_zeros().min(128) {
            let (half, bit) = self.div_mod_floor(path, rest, 2);
            sum = self.add_multiple(sum, bit, 1 << bits.checked_sub(position + 1)?);
            rest = half;
        }
        Some(sum)
    }

    /// `2^amount`, for an `amount` below `bits`.
    pub fn power_of_two(&mut self, path: Path, amount: Term, bits: u32) -> Term {
        let bounds = self.bounds(path, amount);
        let bounds = bounds.meet(Interval::new(0, i128::from(bits) - 1));
        if bounds.is_empty() || bounds.high > 100 {
            return self.unknown(Interval::at_least(1));
        }
        let powers = (bounds.low..=bounds.high).map(|power| Term::constant(1 << power));
        let index = self.offset(amount, -bounds.low);
        self.lookup(index, &powers.collect::<Vec<_>>())
    }

    /// `a >> amount`, for an `amount` below `bits`.
    pub fn shift_right(&mut self, path: &mut Path, a: Term, amount: Term, bits: u32) -> Term {
        let power = self.power_of_two(*path, amount, bits);
        let bounds = self.bounds(*path, a);
        match power.as_constant() {
            Some(divisor) => self.div_mod_floor(path, a, divisor).0,
            None if bounds.low >= 0 => self.ratio(a, power),
            None => self.unknown(bounds.hull(Interval::point(0))),
        }
    }
}

/// Whether every value in `range` fits under the lowest bit that `term` can have.
fn lies_below_bits_of(range: Interval, term: Term) -> bool {
    let zeros = (term.scale | term.constant).trailing_zeros().min(126);
    range.low >= 0 && range.high < 1 << zeros
}

/// The values with no more significant bits than those in `range`.
fn bit_hull(range: Interval) -> Interval {
    let widest = range.high.max(!range.low).max(0);
    let high = i128::MAX >> (widest.leading_zeros() - 1).min(127);
    Interval::new(if range.low < 0 { !high } else { 0 }, high)
}
