//! What a trace knows of a value.

use crate::dependence::{Condition, Term};
use crate::ir::{Expr, Place, Site, Slot, VarId};
use std::ops::{BitOr, BitOrAssign};
use std::rc::Rc;

/// A set of [symbols](super::Symbols), one bit each.
pub type SymbolSet = u128;
/// A set of open loops, one bit for each depth.
pub type LoopSet = u64;

/// What a value depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint {
    /// The symbols that it grows with.
    pub rising: SymbolSet,
    /// The symbols that were subtracted from it, or that divide it.
    pub falling: SymbolSet,
    /// The loops in which it varies.
    pub loops: LoopSet,
    /// Those whose counters it is computed from, and not merely looked up by.
    pub counted: LoopSet,
    /// It comes from an array's contents, which the launch test cannot see either.
    pub data: bool,
    /// It comes from code that only the launch test can follow.
    pub opaque: bool,
}

impl Taint {
    pub fn symbols(self) -> SymbolSet {
        self.rising | self.falling
    }

    pub fn inverted(self) -> Self {
        Self {
            rising: self.falling,
            falling: self.rising,
            ..self
        }
    }

    /// Whether the value is the same throughout a launch.
    pub fn is_invariant(self) -> bool {
        self.loops == 0 && !self.data && !self.opaque
    }

    /// Whether the value follows from the source text and the counters alone.
    pub fn is_literal(self) -> bool {
        self.symbols() == 0 && !self.data && !self.opaque
    }

    /// The taint of what is found at an address with this taint.
    pub fn looked_up(self) -> Self {
        Self {
            loops: self.loops,
            data: true,
            ..Self::default()
        }
    }

    pub fn obscured(self) -> Self {
        Self {
            opaque: true,
            ..self
        }
    }
}

impl BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            rising: self.rising | other.rising,
            falling: self.falling | other.falling,
            loops: self.loops | other.loops,
            counted: self.counted | other.counted,
            data: self.data || other.data,
            opaque: self.opaque || other.opaque,
        }
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// A term or a condition, which means nothing if its taint is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Known<T> {
    pub form: T,
    pub taint: Taint,
    /// How many operations made it. Large ones are forgotten, which keeps a trace linear.
    pub size: u32,
}

/// A number. Types are not known, so a float that no literal gives away is one too.
pub type Int = Known<Term>;
pub type Truth = Known<Condition>;

impl<T> Known<T> {
    pub fn new(form: T, taint: Taint) -> Self {
        Self {
            form,
            taint,
            size: 0,
        }
    }
}

impl Int {
    pub fn constant(value: i128) -> Self {
        Self::new(Term::constant(value), Taint::default())
    }

    /// Its value, if that is the same for all values of the symbols.
    pub fn as_literal(self) -> Option<i128> {
        self.form.as_constant().filter(|_| self.taint.is_literal())
    }
}

impl Truth {
    pub fn constant(holds: bool) -> Self {
        Self::new(Condition::constant(holds), Taint::default())
    }

    pub fn negated(self) -> Self {
        Self {
            form: !self.form,
            ..self
        }
    }
}

#[derive(Clone)]
pub enum Value<'a> {
    Int(Int),
    Truth(Truth),
    /// The result of the expression at this site.
    Unknown(Taint, Site),
    /// A tuple or an array.
    Items(Rc<[Value<'a>]>),
    Ref(Location<'a>),
    Range {
        start: Int,
        end: Option<Int>,
    },
    Sequence(Rc<Sequence<'a>>),
    Closure(&'a Expr),
}

/// An iterator.
pub struct Sequence<'a> {
    /// Absent if it never ends.
    pub trips: Option<Int>,
    pub items: Items<'a>,
}

/// How to get item `t` of a sequence.
pub enum Items<'a> {
    From(Int),
    Elements(Location<'a>),
    /// Those of an array literal.
    Listed(Rc<[Value<'a>]>),
    Windows {
        of: Location<'a>,
        stride: Int,
        length: Int,
    },
    /// Item `first + t * stride` of another.
    Picked {
        of: Rc<Sequence<'a>>,
        first: Int,
        stride: Int,
    },
    Pairs(Rc<Sequence<'a>>, Rc<Sequence<'a>>),
    Copied(Rc<Sequence<'a>>),
    Mapped(Rc<Sequence<'a>>, Value<'a>),
    Unknown(Taint),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root<'a> {
    Var(VarId),
    Global(Slot, &'a str),
    Constant(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(Rc<str>),
    Index(Int),
    /// A sub-slice; only ever the last step.
    Window {
        start: Int,
        length: Option<Int>,
    },
    /// The rows of a column.
    Rows,
}

impl Step {
    pub fn taint(&self) -> Taint {
        match self {
            Self::Field(_) | Self::Rows => Taint::default(),
            Self::Index(index) => index.taint,
            Self::Window { start, length } => {
                start.taint | length.map(|length| length.taint).unwrap_or_default()
            }
        }
    }

    pub fn is_field(&self) -> bool {
        matches!(self, Self::Field(_))
    }
}

/// A part of a variable's memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location<'a> {
    pub root: Root<'a>,
    pub steps: Vec<Step>,
    /// What the bounds checks on the way here say of indices that come from data.
    pub checked: Condition,
    /// It may have been reached through a `&mut`.
    pub exclusive: bool,
}

impl<'a> Location<'a> {
    pub fn new(root: Root<'a>) -> Self {
        Self {
            root,
            steps: Vec::new(),
            checked: Condition::TRUE,
            exclusive: false,
        }
    }

    pub fn taint(&self) -> Taint {
        let steps = self.steps.iter();
        steps.fold(Taint::default(), |all, step| all | step.taint())
    }

    /// The fields before the first index.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map_while(|step| match step {
            Step::Field(name) => Some(&**name),
            _ => None,
        })
    }

    pub fn is_indexed(&self) -> bool {
        !self.steps.iter().all(Step::is_field)
    }

    /// The part before the first index, unless it is in a global.
    pub fn place(&self) -> Option<Place> {
        let Root::Var(var) = self.root else {
            return None;
        };
        let fields = self.fields().map(String::from).collect();
        Some(Place { var, fields })
    }

    pub fn shares_place(&self, other: &Self) -> bool {
        self.root == other.root && self.fields().eq(other.fields())
    }

    pub fn lies_in(&self, place: &Place) -> bool {
        let mut fields = self.fields();
        self.root == Root::Var(place.var)
            && (place.fields.iter()).all(|field| fields.next() == Some(field))
    }
}
