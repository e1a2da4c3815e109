//! Reading, writing and projecting places.
//!
//! Dereferencing what is not a reference gives the thing itself. That covers `Box`, `Managed` and
//! the guards of a `Global`, and makes up for Rust's automatic derefs.

use super::cells::{CellId, Need};
use super::layout::sort_of;
use super::number::Num;
use super::reductions::Partial;
use super::trees::is_link;
use super::value::{Memory, Place, Sort, Val, View};
use super::{Eval, Evaluator};
use crate::typed::{Tree, Ty};

/// A place that is left when all references are followed.
pub struct Target {
    pub place: Place,
    /// Whether there was a reference to follow.
    pub borrowed: bool,
}

fn owns_arrays(value: &Val) -> bool {
    matches!(value, Val::View(_)) || value.children().iter().any(owns_arrays)
}

impl Evaluator<'_> {
    /// Looks at a part of a cell. Its leaves may be registers that are assigned again.
    pub fn inspect<T>(&self, id: CellId, path: &[usize], look: impl FnOnce(&Val) -> T) -> Eval<T> {
        let seen = {
            let mut cell = self.cell(id);
            cell.was_read = true;
            let whole = cell.value.as_ref();
            let part = path
                .iter()
                .fold(whole, |part, &child| part?.children().get(child));
            part.map(look)
        };
        seen.map_or_else(|| self.unexpected(), Ok)
    }

    /// The same place, named as memory if it lies there, and opened if it is an item of a tree.
    pub fn settled(&self, place: &Place) -> Eval<Place> {
        let (id, path) = match place {
            Place::Cell(id, path) if self.cell(*id).value.is_some() => (*id, path),
            Place::Memory(memory) => return self.opened(memory.clone()),
            _ => return Ok(place.clone()),
        };
        let was_read = self.cell(id).was_read;
        let stored = self.inspect(id, path, |part| match part {
            Val::Stored(memory) => Some(memory.clone()),
            _ => None,
        });
        self.cell(id).was_read = was_read;
        stored?.map_or_else(|| Ok(place.clone()), |memory| self.opened(memory))
    }

    /// The place that the reference or `Vec` in `place` leads to.
    pub fn pointee(&self, place: &Place) -> Eval<Option<Place>> {
        let place = self.settled(place)?;
        let leads_on = match &place {
            Place::Cell(id, path) => {
                self.inspect(*id, path, |part| matches!(part, Val::Ref(_) | Val::View(_)))?
            }
            Place::Memory(memory) => matches!(memory.ty, Ty::Reference(_) | Ty::Slice(_)),
            Place::View(_) => false,
        };
        Ok(match leads_on.then(|| self.read(&place)).transpose()? {
            Some(Val::Ref(place)) => Some(place),
            Some(Val::View(view)) => Some(Place::View(view)),
            _ => None,
        })
    }

    pub fn holds_reference(&self, place: &Place) -> Eval<bool> {
        match self.settled(place)? {
            Place::Cell(id, path) => self.inspect(id, &path, |part| matches!(part, Val::Ref(_))),
            Place::Memory(memory) => Ok(matches!(memory.ty, Ty::Reference(_))),
            Place::View(_) => Ok(false),
        }
    }

    /// `*place`.
    pub fn deref(&self, place: Place) -> Eval<Place> {
        Ok(self.pointee(&place)?.unwrap_or(place))
    }

    /// Follows every reference.
    pub fn target(&self, place: &Place) -> Eval<Target> {
        let mut target = Target {
            place: self.settled(place)?,
            borrowed: false,
        };
        loop {
            target.borrowed |= self.holds_reference(&target.place)?;
            match self.pointee(&target.place)? {
                Some(next) => target.place = self.settled(&next)?,
                None => return Ok(target),
            }
        }
    }

    /// `value` without any references around it.
    pub fn plain(&self, value: Val) -> Eval<Val> {
        match value {
            Val::Ref(place) => self.read(&self.target(&place)?.place),
            _ => Ok(value),
        }
    }

    /// `*value`, with a copy of each array that it owns.
    pub fn copied(&self, value: Val) -> Eval<Val> {
        match value {
            Val::Ref(place) => self.with_own_arrays(self.read(&place)?),
            _ => Ok(value),
        }
    }

    pub fn with_own_arrays(&self, mut value: Val) -> Eval<Val> {
        match &value {
            Val::View(view) => return self.to_vector(view),
            Val::Stored(Memory {
                ty: Ty::Item(tree), ..
            }) if is_link(tree) => {
                return self.refuse("a kernel cannot copy a type that holds itself: borrow it");
            }
            Val::Optional { .. } if owns_arrays(&value) => {
                return self.and_then_option(value, |it| self.with_own_arrays(it).map(Val::some));
            }
            _ => {}
        }
        for part in value.children_mut() {
            *part = self.with_own_arrays(std::mem::replace(part, Val::UNIT))?;
        }
        Ok(value)
    }

    /// The number, `bool` or discriminant that `value` is or refers to.
    pub fn scalar(&self, value: Val) -> Eval<Num> {
        match self.plain(value)? {
            Val::Scalar(num) | Val::Enum(num, _) => Ok(num),
            _ => self.unexpected(),
        }
    }

    /// Where `value` points, or else a temporary that holds it.
    pub fn place_of(&self, value: Val) -> Eval<Place> {
        match value {
            Val::Ref(place) => Ok(self.target(&place)?.place),
            Val::View(view) => Ok(Place::View(view)),
            _ => self.settled(&self.temporary(value)?),
        }
    }

    /// `&value`.
    pub fn lend(&self, value: Val) -> Eval<Val> {
        Ok(Val::Ref(self.temporary(value)?))
    }

    pub fn read(&self, place: &Place) -> Eval<Val> {
        match place {
            Place::Cell(id, path) => {
                let part = self.inspect(*id, path, Val::clone)?;
                self.snapshot(*id, part)
            }
            Place::Memory(memory) => self.load(memory),
            Place::View(view) => match view.as_array() {
                Some(array) => self.load(&array),
                None => Ok(Val::View(view.clone())),
            },
        }
    }

    /// A copy of a part of a cell that later writes do not change.
    fn snapshot(&self, id: CellId, mut part: Val) -> Eval<Val> {
        let assignable = self.cell(id).assignable;
        let wraps = matches!(self.cell(id).partial, Some(Partial::Wrapping));
        let copy = |leaf: Num| {
            let copy = if assignable { self.copy(leaf) } else { leaf };
            if wraps {
                self.mark_wrapping(copy);
            }
            copy
        };
        match &mut part {
            Val::Stored(memory) => return self.load(memory),
            Val::Closure(closure) => return self.copy_closure(*closure),
            Val::Optional { present, .. } => *present = copy(*present),
            Val::Compound(..) => {}
            _ => return Ok(part.map_leaves(copy)),
        }
        for child in part.children_mut() {
            *child = self.snapshot(id, std::mem::replace(child, Val::UNIT))?;
        }
        Ok(part)
    }

    /// Makes sure that the code here may assign the registers of a cell.
    pub fn prepare_write(&self, id: CellId) -> Eval<()> {
        let (assignable, level) = {
            let cell = self.cell(id);
            (cell.assignable, cell.level)
        };
        if !assignable {
            self.demand(id, Need::Assignment)?;
        }
        // Iterations share memory, where the launch test sees their writes, but no registers.
        if level.parallel < self.level().parallel {
            self.demand(id, Need::Address)?;
        }
        Ok(())
    }

    pub fn write(&self, place: &Place, value: &Val) -> Eval<()> {
        let (id, path) = match &self.settled(place)? {
            Place::Cell(id, path) => (*id, path.clone()),
            Place::Memory(memory) => return self.store(memory, value),
            Place::View(view) => match view.as_array() {
                Some(array) => return self.store(&array, value),
                None => return self.refuse("a kernel cannot replace a `Vec`: assign its elements"),
            },
        };
        self.prepare_write(id)?;
        let cell = self.cell(id).clone();
        let Some(mut whole) = cell.value.clone() else {
            return self.initialise(id, value, false);
        };
        let part = path
            .iter()
            .try_fold(&mut whole, |part, &k| part.children_mut().get_mut(k));
        let Some(room) = part else {
            return self.unexpected();
        };
        self.transfer(&cell, room, value)?;
        self.cell(id).value = Some(whole);
        self.note_update(cell.partial.as_ref());
        Ok(())
    }

    /// The field, element or payload of `place` that has this child number.
    pub fn child(&self, place: &Place, child: usize) -> Eval<Place> {
        Ok(match self.settled(place)? {
            Place::Cell(id, mut path) => {
                path.push(child);
                Place::Cell(id, path)
            }
            Place::Memory(memory) => Place::Memory(self.memory_child(&memory, child)?),
            Place::View(view) => Place::Memory(self.element(&view, Num::size(child))),
        })
    }

    /// What sort of compound lies in `place`, and how many children it has.
    pub fn compound_in(&self, place: &Place) -> Eval<Option<(Sort, usize)>> {
        Ok(match self.settled(place)? {
            Place::Cell(id, path) => self.inspect(id, &path, |part| match part {
                Val::Compound(sort, parts) => Some((sort.clone(), parts.len())),
                _ => None,
            })?,
            Place::Memory(memory) => match &memory.ty {
                Ty::Record(record) => Some((sort_of(record), record.fields.len())),
                Ty::Array(_, len) => Some((Sort::Array, *len)),
                Ty::Item(tree) if let Tree::Record { record, .. } = &*tree.merged() => {
                    Some((sort_of(record), record.fields.len()))
                }
                _ => None,
            },
            Place::View(_) => None,
        })
    }

    /// `place.name`.
    pub fn field(&self, place: &Place, name: &str) -> Eval<Place> {
        let place = self.target(place)?.place;
        match self
            .compound_in(&place)?
            .and_then(|(sort, _)| sort.field(name))
        {
            Some(child) => {
                let field = self.child(&place, child)?;
                self.expect_visible(&field, name).map(|()| field)
            }
            None if let Some(part) =
                self.foreign_part(&place, &format!(".{name}"), None, None)? =>
            {
                Ok(part)
            }
            None => self.refuse(format!("a kernel cannot see the field `{name}`")),
        }
    }

    /// Whether the `Option` in `place` is `Some`, or nothing if it is no `Option`.
    pub fn presence(&self, place: &Place) -> Eval<Option<Num>> {
        match self.settled(place)? {
            Place::Cell(id, path) => {
                let present = self.inspect(id, &path, |part| match part {
                    Val::Optional { payload: None, .. } => Some(false.into()),
                    Val::Optional { present, .. } => Some(*present),
                    _ => None,
                })?;
                let now = |flag: Num| {
                    if flag.known().is_some() {
                        flag
                    } else {
                        self.copy(flag)
                    }
                };
                Ok(present.map(now))
            }
            Place::Memory(memory) => match &memory.ty {
                Ty::Optional(optional) => self.load_presence(&memory, optional).map(Some),
                _ => Ok(None),
            },
            Place::View(_) => Ok(None),
        }
    }

    /// The memory of `place`.
    pub fn memory_of(&self, place: &Place) -> Eval<Memory> {
        match self.settled(place)? {
            Place::Memory(memory) => Ok(memory),
            Place::View(view) => view.as_array().map_or_else(|| self.unexpected(), Ok),
            Place::Cell(id, _) => {
                let value = self.read(place)?;
                let is_array = matches!(value, Val::Compound(Sort::Array, _));
                self.demand(
                    id,
                    if is_array {
                        Need::Arrays
                    } else {
                        Need::Address
                    },
                )?;
                // This attempt only looks for further needs, so any address will do.
                Ok(self.allocate_one(&self.storable(&value)?))
            }
        }
    }

    /// The elements of the array, slice or `ndarray` that `place` is or refers to.
    pub fn view(&self, place: &Place) -> Eval<View> {
        match self.target(place)?.place {
            Place::View(view) => Ok(view),
            place => View::of_array(&self.memory_of(&place)?).map_or_else(|| self.unexpected(), Ok),
        }
    }

    pub fn view_of(&self, value: Val) -> Eval<View> {
        self.view(&self.place_of(value)?)
    }

    /// The length of the array or slice in `place`, which this does not force into memory.
    pub fn length(&self, place: &Place) -> Eval<Num> {
        match self.compound_in(place)? {
            Some((_, len)) => Ok(Num::size(len)),
            None => Ok(self.view(place)?.len()),
        }
    }

    /// Element number `index` of the array or slice in `place`, unchecked.
    pub fn element_at(&self, place: &Place, index: Num) -> Eval<Place> {
        match (index.known(), self.length(place)?.known()) {
            (Some(index), Some(len)) if index < len => self.child(place, index as usize),
            _ => Ok(Place::Memory(self.element(&self.view(place)?, index))),
        }
    }
}
