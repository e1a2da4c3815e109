//! Numbers that the host works out for each launch, so that one compiled kernel serves many sizes.

/// A number that depends on a launch's parameters. Arithmetic saturates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The same at every launch.
    Number(u64),
    /// This parameter of the kernel.
    Param(usize),
    /// The value of `num_gangs`.
    Gangs,
    /// An operation on two others.
    Apply(Operation, Box<[Formula; 2]>),
}

/// The operation of a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of `u64`'s methods")]
pub enum Operation {
    Add,
    Mul,
    DivCeil,
    Min,
    Max,
    /// `a + ceil(log2(b))`.
    AddLog,
    /// `ceil(2^a / b)`.
    PowerOver,
    /// `a`, rounded up to `b` significant bits.
    RoundUp,
}

impl Operation {
    fn apply(self, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.saturating_add(b),
            Self::Mul => a.saturating_mul(b),
            Self::DivCeil if b.is_power_of_two() => a.saturating_add(b - 1) >> b.ilog2(),
            Self::DivCeil => a.div_ceil(b.max(1)),
            Self::RoundUp => {
                a.next_multiple_of(1 << u64::from(64 - a.leading_zeros()).saturating_sub(b))
            }
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::AddLog => a + u64::from(64 - b.saturating_sub(1).leading_zeros()),
            Self::PowerOver => (1u64 << a.min(63)).div_ceil(b.max(1)),
        }
    }
}

impl From<u64> for Formula {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl Formula {
    /// Its value at a launch.
    pub fn at(&self, params: &[u128], gangs: u64) -> u64 {
        match self {
            Self::Number(number) => *number,
            Self::Param(index) => params[*index] as u64,
            Self::Gangs => gangs,
            Self::Apply(op, pair) => op.apply(pair[0].at(params, gangs), pair[1].at(params, gangs)),
        }
    }

    pub(crate) fn number(&self) -> Option<u64> {
        match *self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn with(&self, op: Operation, other: impl Into<Self>) -> Self {
        use Operation::{Add, DivCeil, Mul};
        match (op, self, other.into()) {
            (_, &Self::Number(a), Self::Number(b)) => Self::Number(op.apply(a, b)),
            (Add, same, Self::Number(0)) | (Mul | DivCeil, same, Self::Number(1)) => same.clone(),
            (Add, Self::Number(0), same) | (Mul, Self::Number(1), same) => same,
            (_, a, b) => Self::Apply(op, Box::new([a.clone(), b])),
        }
    }

    pub(crate) fn plus(&self, other: impl Into<Self>) -> Self {
        self.with(Operation::Add, other)
    }

    pub(crate) fn times(&self, other: impl Into<Self>) -> Self {
        self.with(Operation::Mul, other)
    }

    pub(crate) fn div_ceil(&self, other: impl Into<Self>) -> Self {
        self.with(Operation::DivCeil, other)
    }

    pub(crate) fn product(factors: impl IntoIterator<Item = Self>) -> Self {
        (factors.into_iter()).fold(Self::Number(1), |all, one| all.times(one))
    }
}
