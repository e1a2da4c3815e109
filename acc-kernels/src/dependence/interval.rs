//! Closed ranges of integers, whose ends may be infinite.

use crate::ir::Scalar;

/// The integers from `low` to `high`. `i128::MIN` as `low` and `i128::MAX` as `high` mean no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
}

impl Interval {
    /// Every integer.
    pub const ALL: Self = Self::new(i128::MIN, i128::MAX);

    /// No integer.
    pub const EMPTY: Self = Self::new(i128::MAX, i128::MIN);

    /// `low..=high`.
    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// One integer.
    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// `low..`.
    pub const fn at_least(low: i128) -> Self {
        Self::new(low, i128::MAX)
    }

    /// `..=high`.
    pub const fn at_most(high: i128) -> Self {
        Self::new(i128::MIN, high)
    }

    /// The values of `bool` or of an integer type; the far ends of a 128-bit type are left open.
    pub fn of(ty: Scalar) -> Self {
        match ty {
            Scalar::Bool => Self::new(0, 1),
            Scalar::I128 => Self::ALL,
            Scalar::U128 => Self::at_least(0),
            _ if ty.is_signed() => Self::new(-(1 << (ty.bits() - 1)), (1 << (ty.bits() - 1)) - 1),
            _ => Self::new(0, (1 << ty.bits()) - 1),
        }
    }

    /// Whether it holds nothing.
    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// Whether both ends are bounded.
    pub fn is_finite(self) -> bool {
        self.low != i128::MIN && self.high != i128::MAX
    }

    /// Its only value, if it has just one.
    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high && self.is_finite()).then_some(self.low)
    }

    /// `high - low`, or `i128::MAX` if that is more.
    pub fn width(self) -> i128 {
        if self.is_finite() {
            self.high.saturating_sub(self.low)
        } else {
            i128::MAX
        }
    }

    /// Whether `other` lies inside it.
    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// What both hold.
    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// The least interval that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn ends(self) -> (Option<i128>, Option<i128>) {
        (
            (self.low != i128::MIN).then_some(self.low),
            (self.high != i128::MAX).then_some(self.high),
        )
    }

    fn from_ends(low: Option<i128>, high: Option<i128>) -> Self {
        Self::new(low.unwrap_or(i128::MIN), high.unwrap_or(i128::MAX))
    }

    /// Covers every sum.
    pub fn plus(self, other: Self) -> Self {
        self.plus_multiple(other, 1)
    }

    /// Covers every multiple by `factor`.
    pub fn scaled(self, factor: i128) -> Self {
        Self { low: 0, high: 0 }.plus_multiple(self, factor)
    }

    /// Covers every `x + y * factor`, for `x` in it and `y` in `other`.
    // Searches spend most of their time here, also in debug builds: hence no closure or `?`.
    pub(super) fn plus_multiple(self, other: Self, factor: i128) -> Self {
        let (low, high, has_low, has_high) = match factor {
            0 => return self,
            1.. => (
                other.low,
                other.high,
                other.low != i128::MIN,
                other.high != i128::MAX,
            ),
            _ => (
                other.high,
                other.low,
                other.high != i128::MAX,
                other.low != i128::MIN,
            ),
        };
        Self {
            low: moved_end(self.low, has_low, low, factor, i128::MIN),
            high: moved_end(self.high, has_high, high, factor, i128::MAX),
        }
    }

    /// Covers every product.
    pub fn times(self, other: Self) -> Self {
        if other.is_finite() {
            self.scaled(other.low).hull(self.scaled(other.high))
        } else if self.is_finite() {
            other.times(self)
        } else {
            Self::ALL
        }
    }

    /// Covers every quotient by a positive `divisor`, rounded down.
    pub fn divided(self, divisor: i128) -> Self {
        let (low, high) = self.ends();
        let divide = |end: Option<i128>| Some(end?.div_euclid(divisor));
        Self::from_ends(divide(low), divide(high))
    }

    /// The integers whose multiple by `factor`, which is not 0, lies in it.
    pub(super) fn unscaled(self, factor: i128) -> Self {
        if factor == 1 {
            return self;
        }
        let (low, high) = self.scaled(factor.signum()).ends();
        let size = factor.abs();
        Self::from_ends(
            low.map(|low| -(-low).div_euclid(size)),
            high.map(|high| high.div_euclid(size)),
        )
    }
}

/// `end + by * factor`, or `open` if that is unbounded or too large.
fn moved_end(end: i128, is_bounded: bool, by: i128, factor: i128, open: i128) -> i128 {
    if is_bounded
        && end != open
        && let (product, false) = by.overflowing_mul(factor)
        && let (sum, false) = end.overflowing_add(product)
    {
        sum
    } else {
        open
    }
}

/// The greatest common divisor of two numbers above `i128::MIN`.
pub(super) fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a }
}
