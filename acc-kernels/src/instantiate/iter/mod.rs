//! Iterators, which become loops where they are consumed.
//!
//! Most are [`Counted`]: a length, and a formula for the item at each position. Those give counted
//! loops with affine addresses, and only they can head a parallel loop. The rest push their items
//! through adaptors whose state lies in cells.

mod adaptors;
mod collect;
mod consumers;
mod counted;
mod drive;

pub use counted::{Counted, Source, index_pattern};

use super::cells::Need;
use super::number::Num;
use super::value::{Place, Sort, Val, ViewKind};
use super::{Eval, Evaluator};
use crate::typed::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub enum Iter {
    Counted(Counted),
    /// The items of `source` between two positions that are kept in cells, so that several
    /// consumers can take turns.
    Cursor {
        source: Source,
        front: Place,
        back: Place,
        reversed: bool,
    },
    Adapted(Box<Iter>, Adaptor),
    Chain(Box<Iter>, Box<Iter>),
    Zip(Box<Iter>, Box<Iter>),
    Cycle(Counted),
    Successors {
        next: Place,
        successor: Val,
    },
}

/// Each [`Val`] is a closure, and each [`Place`] a cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Adaptor {
    Copied,
    Map(Val),
    Inspect(Val),
    Filter(Val),
    FilterMap(Val),
    MapWhile(Val),
    Flatten {
        reversed: bool,
    },
    TakeWhile {
        predicate: Val,
        is_done: Place,
    },
    SkipWhile {
        predicate: Val,
        is_done: Place,
    },
    Scan {
        step: Val,
        state: Place,
    },
    Enumerate {
        count: Place,
    },
    Take {
        left: Place,
    },
    /// Drops `left` items, and `gap` more after each one that it yields.
    Skip {
        left: Place,
        gap: Num,
    },
}

impl Iter {
    /// Visits the scalars in which two iterators that meet at a join may differ.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Num)) {
        if let Self::Counted(counted) = self {
            counted.source.visit(visit);
            visit(&mut counted.len);
        }
    }

    fn adapted(self, adaptor: Adaptor) -> Self {
        Self::Adapted(self.into(), adaptor)
    }

    /// Whether taking items from a copy of it also takes them from it.
    fn is_shared(&self) -> bool {
        match self {
            Self::Counted(_) | Self::Cycle(_) | Self::Adapted(_, Adaptor::Flatten { .. }) => false,
            Self::Cursor { .. } | Self::Successors { .. } => true,
            Self::Adapted(inner, _) => inner.is_shared(),
            Self::Chain(first, second) | Self::Zip(first, second) => {
                first.is_shared() && second.is_shared()
            }
        }
    }
}

impl Evaluator<'_> {
    /// `IntoIterator::into_iter`.
    pub fn iterate(&self, value: Val) -> Eval<Iter> {
        Ok(match value {
            Val::Iter(iter) => *iter,
            _ if let Some(iter) = self.user_iterator(&value)? => iter,
            Val::Ref(place) => self.iterate_borrowed(&self.target(&place)?.place)?,
            Val::View(view) => {
                let by_value = view.kind != ViewKind::Strided;
                self.elements(view, by_value)
            }
            Val::Optional { present, payload } => {
                let (item, len) = match payload {
                    Some(item) => (*item, self.cast(present, Scalar::U64)),
                    None => (Val::UNIT, Num::size(0)),
                };
                Iter::Counted(Counted {
                    source: Source::Repeat(self.temporary(item)?),
                    len,
                })
            }
            _ if let Some([value, _]) = super::variants::sides(&value) => self.iterate(value)?,
            _ if let Some(bounds) = self.bounds(&value)? => Iter::Counted(self.integers(&bounds)?),
            _ => self.elements(self.view_of(value)?, true),
        })
    }

    /// `(&place).into_iter()`.
    pub fn iterate_borrowed(&self, place: &Place) -> Eval<Iter> {
        if self.presence(place)?.is_some() {
            return self.iterate(self.option_as_ref(place)?);
        }
        if let Some(items) = self.call_stand_in("iter", &[Val::Ref(place.clone())], None, None)? {
            return self.iterate(items);
        }
        let is_iterator =
            |part: &Val| matches!(part, Val::Iter(_) | Val::Compound(Sort::Range { .. }, _));
        match place {
            Place::Cell(id, path) if self.inspect(*id, path, is_iterator)? => {
                let iter = self.iterate(self.read(place)?)?;
                if !iter.is_shared() {
                    self.demand(*id, Need::Iteration)?;
                }
                Ok(iter)
            }
            _ => Ok(self.elements(self.view(place)?, false)),
        }
    }

    /// The same iterator, made to remember how far it has got.
    pub fn resumable(&self, iter: Iter) -> Eval<Iter> {
        let inside = |inner: Box<Iter>| self.resumable(*inner).map(Box::new);
        Ok(match iter {
            Iter::Counted(Counted { source, len }) => Iter::Cursor {
                source,
                front: self.state_cell(Num::size(0).into())?,
                back: self.state_cell(len.into())?,
                reversed: false,
            },
            Iter::Cycle(_) | Iter::Adapted(_, Adaptor::Flatten { .. }) => {
                return self.refuse("`cycle`, `flatten` and `flat_map` must be consumed in one go");
            }
            Iter::Adapted(inner, adaptor) => Iter::Adapted(inside(inner)?, adaptor),
            Iter::Chain(first, second) => Iter::Chain(inside(first)?, inside(second)?),
            Iter::Zip(first, second) => Iter::Zip(inside(first)?, inside(second)?),
            Iter::Cursor { .. } | Iter::Successors { .. } => iter,
        })
    }
}
