//! What Rust's values and places become: trees whose shape is known and whose leaves are scalars.

use super::cells::CellId;
use super::closures::ClosureId;
use super::iter::Iter;
use super::number::Num;
use crate::typed::{Foreign, Identity, Record, RoutineId, Scalar, Ty, Variants};
use std::sync::Arc;

/// The value of an expression. No statement changes the registers at its leaves while it is in
/// use, unless it is the content of a cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Val {
    Scalar(Num),
    /// The discriminant of a field-less enum.
    Enum(Num, Identity),
    Compound(Sort, Vec<Val>),
    /// The payload is missing where its type is unknown, and then `present` is never true.
    Optional {
        present: Num,
        payload: Option<Box<Val>>,
    },
    /// `&` and `&mut` alike: rustc has checked the difference.
    Ref(Place),
    /// A `Vec`, or an `ndarray` array or view.
    View(View),
    /// A value that lies in memory to which nothing else refers, or which nothing writes.
    Stored(Memory),
    Closure(ClosureId),
    Function(RoutineId),
    Iter(Box<Iter>),
}

/// What a [`Val::Compound`] is.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    Tuple,
    Array,
    Foreign(&'static Foreign),
    Struct(Arc<Record>),
    /// An enum with values. Its parts are an `Option` of the fields of each variant.
    Variants(Arc<Variants>),
    /// The same for a `Result`, whose type may not be known.
    Result,
    /// Its parts are the bounds that it has.
    Range {
        has_start: bool,
        has_end: bool,
        inclusive: bool,
    },
}

/// Where a value lies.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// The part of a cell's value that these child numbers lead to.
    Cell(CellId, Vec<usize>),
    Memory(Memory),
    View(View),
}

/// One value in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub address: Num,
    pub ty: Ty,
    pub home: Home,
}

/// What is known of the memory that an address points into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// Nothing writes it.
    Frozen,
    /// A buffer that only a reduction's updates touch. If it `wraps`, a partial result may be out
    /// of range when the whole is not.
    Reduced { wraps: bool },
    /// A local that was made inside this many parallel loops.
    Private(u32),
    /// Anything.
    Shared,
}

/// Elements in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// The element whose indices are all 0.
    pub first: Memory,
    pub axes: Vec<Axis>,
    pub kind: ViewKind,
}

/// One dimension of a [`View`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub extent: Num,
    /// In elements, as `I64`. Absent where the elements are adjacent.
    pub stride: Option<Num>,
}

/// What a [`View`] stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ViewKind {
    Slice,
    /// An array of this length, which Rust may have coerced to a slice.
    Array(usize),
    /// A `Vec` that was made inside this many loops.
    Vector {
        loops: u32,
    },
    Strided,
}

impl From<Num> for Val {
    fn from(num: Num) -> Self {
        Self::Scalar(num)
    }
}

impl From<Iter> for Val {
    fn from(iter: Iter) -> Self {
        Self::Iter(Box::new(iter))
    }
}

impl Val {
    pub const UNIT: Self = Self::Compound(Sort::Tuple, Vec::new());

    pub fn pair(first: impl Into<Self>, second: impl Into<Self>) -> Self {
        Self::Compound(Sort::Tuple, vec![first.into(), second.into()])
    }

    pub fn optional(present: Num, payload: impl Into<Self>) -> Self {
        Self::Optional {
            present,
            payload: Some(Box::new(payload.into())),
        }
    }

    pub fn some(payload: impl Into<Self>) -> Self {
        Self::optional(true.into(), payload)
    }

    pub fn none() -> Self {
        Self::Optional {
            present: false.into(),
            payload: None,
        }
    }

    /// An `Ordering`, from -1, 0 or 1.
    pub fn ordering(sign: Num) -> Self {
        Self::Enum(sign, Identity::Ordering)
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Compound(_, parts) => parts,
            Self::Optional {
                payload: Some(payload),
                ..
            } => std::slice::from_ref(payload),
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Compound(_, parts) => parts,
            Self::Optional {
                payload: Some(payload),
                ..
            } => std::slice::from_mut(payload),
            _ => &mut [],
        }
    }

    /// Visits each scalar of the tree, in a fixed order.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Num)) {
        match self {
            Self::Scalar(num) | Self::Enum(num, _) | Self::Optional { present: num, .. } => {
                visit(num);
            }
            Self::Ref(Place::Memory(memory)) | Self::Stored(memory) => visit(&mut memory.address),
            Self::Ref(Place::View(view)) | Self::View(view) => view.visit(visit),
            Self::Iter(iter) => iter.visit(visit),
            Self::Compound(..)
            | Self::Ref(Place::Cell(..))
            | Self::Closure(_)
            | Self::Function(_) => {}
        }
        for child in self.children_mut() {
            child.visit(visit);
        }
    }

    pub fn leaves(&self) -> Vec<Num> {
        let mut leaves = Vec::new();
        self.clone().visit(&mut |num| leaves.push(*num));
        leaves
    }

    pub fn map_leaves(mut self, mut map: impl FnMut(Num) -> Num) -> Self {
        self.visit(&mut |num| *num = map(*num));
        self
    }

    /// Whether the two differ in their leaves' values at most.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let blank = |value: &Self| value.clone().map_leaves(|num| num.like(0));
        blank(self) == blank(other)
    }

    /// Whether it is numbers and nothing else, so that its leaves are all of it.
    pub fn is_plain(&self) -> bool {
        matches!(
            self,
            Self::Scalar(_) | Self::Enum(..) | Self::Compound(..) | Self::Optional { .. }
        ) && self.children().iter().all(Self::is_plain)
    }
}

impl Sort {
    /// The child number of the field `name`.
    pub fn field(&self, name: &str) -> Option<usize> {
        match (self, name) {
            (Self::Tuple, _) => name.parse().ok(),
            (Self::Struct(record), _) => record.fields.iter().position(|field| field.name == name),
            (Self::Foreign(foreign), _) => foreign.fields.iter().position(|field| *field == name),
            (Self::Range { .. }, "start") => Some(0),
            (Self::Range { has_start, .. }, "end") => Some((*has_start).into()),
            _ => None,
        }
    }
}

impl View {
    pub fn slice(first: Memory, len: Num) -> Self {
        Self {
            first,
            axes: vec![Axis {
                extent: len,
                stride: None,
            }],
            kind: ViewKind::Slice,
        }
    }

    /// The elements of `memory`, if it is an array.
    pub fn of_array(memory: &Memory) -> Option<Self> {
        let Ty::Array(element, len) = &memory.ty else {
            return None;
        };
        let first = Memory {
            ty: Ty::clone(element),
            ..*memory
        };
        Some(Self {
            kind: ViewKind::Array(*len),
            ..Self::slice(first, Num::size(*len))
        })
    }

    /// The inverse of [`Self::of_array`].
    pub fn as_array(&self) -> Option<Memory> {
        let ViewKind::Array(len) = self.kind else {
            return None;
        };
        Some(Memory {
            ty: Ty::Array(self.first.ty.clone().into(), len),
            ..self.first
        })
    }

    /// The extent of its first axis.
    pub fn len(&self) -> Num {
        self.axes
            .first()
            .map_or(Num::of(Scalar::U64, 1), |axis| axis.extent)
    }

    pub fn reference(self) -> Val {
        Val::Ref(Place::View(self))
    }

    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Num)) {
        visit(&mut self.first.address);
        for axis in &mut self.axes {
            visit(&mut axis.extent);
            axis.stride.iter_mut().for_each(&mut *visit);
        }
    }
}
