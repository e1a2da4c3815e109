//! Iterators whose items follow from their positions.

use super::Iter;
use crate::instantiate::builder::message;
use crate::instantiate::indexing::Bounds;
use crate::instantiate::number::{Num, integer_type, unsigned};
use crate::instantiate::value::{Axis, Memory, Place, Sort, Val, View, ViewKind};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::Scalar;

/// The first `len` items of `source`.
#[derive(Clone, Debug, PartialEq)]
pub struct Counted {
    pub source: Source,
    pub len: Num,
}

impl Counted {
    /// The length of an iterator that has no end: no loop gets that far.
    pub fn endless() -> Num {
        Num::greatest(Scalar::U64)
    }
}

/// A formula for the item at each position.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `start..`; one that the user left open may overflow.
    Integers {
        start: Num,
        is_open: bool,
    },
    /// References to the elements, in row-major order.
    Elements(View),
    /// Those, each after its indices.
    Indexed(View),
    /// A view with the axes `lane` from each element of `outer`.
    Lanes {
        outer: View,
        lane: Vec<Axis>,
    },
    /// The last one may be short, unless they are `exact`.
    Chunks {
        view: View,
        size: Num,
        exact: bool,
    },
    ChunksFromEnd {
        view: View,
        size: Num,
    },
    Windows {
        view: View,
        size: Num,
    },
    /// The parts of an `ndarray` along one axis. The last one may be short.
    Slabs {
        view: View,
        axis: usize,
        size: Num,
    },
    Repeat(Place),
    /// What a closure gives, each time anew.
    Calls(Val),
    /// The items at `first`, `first + step` and so on.
    Forward {
        inner: Box<Source>,
        first: Num,
        step: Num,
    },
    /// The items at `last`, `last - 1` and so on.
    Backward {
        inner: Box<Source>,
        last: Num,
    },
    Zip(Box<Source>, Box<Source>),
    Enumerate(Box<Source>),
    Copied(Box<Source>),
    Map(Box<Source>, Val),
}

impl Source {
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Num)) {
        match self {
            Self::Integers { start, .. } => visit(start),
            Self::Elements(view) | Self::Indexed(view) => view.visit(visit),
            Self::Chunks { view, size, .. }
            | Self::ChunksFromEnd { view, size }
            | Self::Slabs { view, size, .. }
            | Self::Windows { view, size } => {
                view.visit(visit);
                visit(size);
            }
            Self::Lanes { .. } | Self::Repeat(_) | Self::Calls(_) => {}
            Self::Forward { inner, first, step } => {
                inner.visit(visit);
                visit(first);
                visit(step);
            }
            Self::Backward { inner, last } => {
                inner.visit(visit);
                visit(last);
            }
            Self::Zip(first, second) => {
                first.visit(visit);
                second.visit(visit);
            }
            Self::Enumerate(inner) | Self::Copied(inner) | Self::Map(inner, _) => {
                inner.visit(visit)
            }
        }
    }

    /// Whether an item runs the user's code, which Rust does also for the items that it skips.
    pub fn has_effects(&self) -> bool {
        match self {
            Self::Map(..) | Self::Calls(_) => true,
            Self::Zip(first, second) => first.has_effects() || second.has_effects(),
            Self::Forward { inner, .. }
            | Self::Backward { inner, .. }
            | Self::Enumerate(inner)
            | Self::Copied(inner) => inner.has_effects(),
            _ => false,
        }
    }
}

/// Arithmetic on positions in this type does not wrap for any item of type `ty`.
fn widened(ty: Scalar) -> Scalar {
    integer_type(ty.bits().max(64), ty.is_signed())
}

impl Evaluator<'_> {
    /// The items of a range.
    pub fn integers(&self, bounds: &Bounds) -> Eval<Counted> {
        let Some(start) = bounds.start else {
            return self.unexpected();
        };
        let source = Source::Integers {
            start,
            is_open: bounds.end.is_none(),
        };
        let Some(end) = bounds.end else {
            return Ok(Counted {
                source,
                len: Counted::endless(),
            });
        };
        let wide = widened(start.ty);
        let (low, high) = (self.cast(start, wide), self.cast(end, wide));
        let distance = |high| self.cast(self.excess(high, low), unsigned(wide));
        let capped = |distance: Num, most: u64| {
            self.cast(self.min(distance, distance.like(most.into())), Scalar::U64)
        };
        let len = match bounds.inclusive {
            false => capped(distance(high), u64::MAX),
            true if wide != start.ty => capped(distance(self.add(high, high.like(1))), u64::MAX),
            true => {
                let steps = capped(self.cast(self.sub(high, low), unsigned(wide)), u64::MAX - 1);
                self.select(
                    self.le(low, high),
                    self.add(steps, Num::size(1)),
                    Num::size(0),
                )
            }
        };
        Ok(Counted { source, len })
    }

    pub fn element_count(&self, view: &View) -> Num {
        view.axes
            .iter()
            .fold(Num::size(1), |count, axis| self.mul(count, axis.extent))
    }

    /// The elements of `view`, or references to them.
    pub fn elements(&self, view: View, by_value: bool) -> Iter {
        let len = self.element_count(&view);
        let source = Source::Elements(view);
        let source = if by_value {
            Source::Copied(source.into())
        } else {
            source
        };
        Iter::Counted(Counted { source, len })
    }

    /// The element at `position` in row-major order, and its indices.
    pub fn locate(&self, view: &View, position: Num) -> (Memory, Vec<Num>) {
        let extents: Vec<Num> = view.axes.iter().map(|axis| axis.extent).collect();
        let indices = self.unflatten(position, &extents);
        let steps = view.axes.iter().zip(&indices);
        let element = steps.fold(view.first.clone(), |at, (&axis, &index)| {
            self.advance(&at, axis, index)
        });
        (element, indices)
    }

    /// The item at position `at`, which is in range.
    pub fn item(&self, source: &Source, at: Num) -> Eval<Val> {
        Ok(match source {
            Source::Integers { start, is_open } => {
                let wide = widened(start.ty);
                let item = self.add(self.cast(*start, wide), self.cast(at, wide));
                if *is_open && wide != start.ty && self.overflow_checks() {
                    let has_successor = self.lt(item, self.cast(Num::greatest(start.ty), wide));
                    self.check(has_successor, message!["attempt to add with overflow"])?;
                }
                self.cast(item, start.ty).into()
            }
            Source::Elements(view) => Val::Ref(Place::Memory(self.locate(view, at).0)),
            Source::Indexed(view) => {
                let (element, indices) = self.locate(view, at);
                Val::pair(index_pattern(indices), Val::Ref(Place::Memory(element)))
            }
            Source::Lanes { outer, lane } => {
                let first = self.locate(outer, at).0;
                Val::View(View {
                    first,
                    axes: lane.clone(),
                    kind: ViewKind::Strided,
                })
            }
            Source::Chunks { view, size, exact } => {
                let start = self.mul(at, *size);
                let len = if *exact {
                    *size
                } else {
                    self.min(*size, self.sub(view.len(), start))
                };
                self.subslice(view, start, len).reference()
            }
            Source::ChunksFromEnd { view, size } => {
                let end = self.sub(view.len(), self.mul(at, *size));
                let len = self.min(*size, end);
                self.subslice(view, self.sub(end, len), len).reference()
            }
            Source::Windows { view, size } => self.subslice(view, at, *size).reference(),
            Source::Slabs { view, axis, size } => {
                let (mut slab, along, start) =
                    (view.clone(), view.axes[*axis], self.mul(at, *size));
                slab.first = self.advance(&view.first, along, start);
                slab.axes[*axis].extent = self.min(*size, self.sub(along.extent, start));
                Val::View(slab)
            }
            Source::Calls(make) => self.call(make, Vec::new())?,
            Source::Repeat(item) => self.read(item)?,
            Source::Forward { inner, first, step } => {
                self.item(inner, self.add(*first, self.mul(at, *step)))?
            }
            Source::Backward { inner, last } => self.item(inner, self.sub(*last, at))?,
            Source::Zip(first, second) => Val::pair(self.item(first, at)?, self.item(second, at)?),
            Source::Enumerate(inner) => Val::pair(at, self.item(inner, at)?),
            Source::Copied(inner) => self.copied(self.item(inner, at)?)?,
            Source::Map(inner, map) => self.apply(map, self.item(inner, at)?)?,
        })
    }

    /// `count.div_ceil(size)`, for a `size` that is not 0.
    pub fn groups(&self, count: Num, size: Num) -> Num {
        let has_rest = self.ne(self.rem(count, size), count.like(0));
        self.add(self.div(count, size), self.cast(has_rest, count.ty))
    }
}

/// How `ndarray` writes indices and extents: a tuple, or one number alone.
pub fn index_pattern(indices: Vec<Num>) -> Val {
    match indices[..] {
        [only] => only.into(),
        _ => Val::Compound(Sort::Tuple, indices.into_iter().map(Val::from).collect()),
    }
}
