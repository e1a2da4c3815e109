//! Variables, temporaries and the values that meet where control flow joins.
//!
//! A cell starts out as cheap as it can be: the very operands of its value. A use that needs more,
//! such as an assignment or an address, records a [`Need`], and the translation starts again.

use super::layout::{self, MOST_LEAVES};
use super::number::Num;
use super::reductions::Partial;
use super::trees::{refers_to_item, united};
use super::value::{Home, Memory, Place, Sort, Val, View, ViewKind};
use super::{Eval, Evaluator};
use crate::ir::{Site, VarId};
use crate::typed::{InputId, RoutineId};

/// An index into the evaluator's cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellId(usize);

/// What a cell is known by from one attempt at the translation to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellKey {
    Var(Option<RoutineId>, VarId),
    Temporary(Option<RoutineId>, Site),
    Input(InputId),
}

/// What some use requires of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Assignment,
    /// The arrays in it have addresses.
    Arrays,
    /// All of it has an address.
    Address,
    /// It is an iterator that is consumed in several goes.
    Iteration,
    /// It is an accumulator that has no identity, or memory that no hardware atomic may update.
    OwnOperator,
}

/// How deep in the kernel something is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    /// The number of the open block.
    pub block: usize,
    pub loops: u32,
    pub parallel: u32,
}

#[derive(Clone)]
pub struct Cell {
    pub key: Option<CellKey>,
    pub name: Option<String>,
    pub level: Level,
    /// Absent until it is first set.
    pub value: Option<Val>,
    /// Its leaves are registers of its own.
    pub assignable: bool,
    /// Code relies on its shape, which can therefore no longer grow.
    pub was_read: bool,
    /// The reduction whose accumulator it is.
    pub partial: Option<Partial>,
}

impl Evaluator<'_> {
    pub fn cell(&self, id: CellId) -> std::cell::RefMut<'_, Cell> {
        std::cell::RefMut::map(self.cells.borrow_mut(), |cells| &mut cells[id.0])
    }

    pub fn needs(&self, key: Option<CellKey>, need: Need) -> bool {
        key.is_some_and(|key| self.demands.borrow().contains(&(key, need)))
    }

    /// Asks for another attempt. This one may go on, to find more needs, if the need is new.
    pub fn demand(&self, cell: CellId, need: Need) -> Eval<()> {
        let key = self.cell(cell).key;
        match key {
            Some(key) if !self.granted.contains(&(key, need)) => {
                self.demands.borrow_mut().insert((key, need));
                Ok(())
            }
            _ => self.refuse("this value cannot be changed or referred to here: copy it first"),
        }
    }

    /// Asks for an address for each cell that `value` refers to.
    pub fn demand_addresses(&self, value: &Val) {
        if let Val::Ref(place @ Place::Cell(..)) = value {
            // The caller refuses in any case.
            let _ = self.memory_of(place);
        }
        value
            .children()
            .iter()
            .for_each(|child| self.demand_addresses(child));
    }

    /// A cell that is not set yet.
    pub fn unset_cell(&self, key: Option<CellKey>, name: Option<&str>) -> CellId {
        let (name, level) = (name.map(Into::into), self.level());
        let mut cells = self.cells.borrow_mut();
        let (value, assignable, was_read, partial) = (None, true, false, None);
        cells.push(Cell {
            key,
            name,
            level,
            value,
            assignable,
            was_read,
            partial,
        });
        CellId(cells.len() - 1)
    }

    /// A cell for the values that meet at a join.
    pub fn join_cell(&self) -> Place {
        Place::Cell(self.unset_cell(None, None), Vec::new())
    }

    /// A cell for the state of a library loop.
    pub fn state_cell(&self, value: Val) -> Eval<Place> {
        let cell = self.join_cell();
        self.write(&cell, &value)?;
        Ok(cell)
    }

    pub fn temporary_key(&self) -> CellKey {
        CellKey::Temporary(self.scope.borrow().routine, self.site.get())
    }

    /// Gives the value of the current expression a place.
    pub fn temporary(&self, value: Val) -> Eval<Place> {
        self.declare(self.temporary_key(), None, false, value)
    }

    pub fn declare(
        &self,
        key: CellKey,
        name: Option<&str>,
        mutable: bool,
        value: Val,
    ) -> Eval<Place> {
        let id = self.unset_cell(Some(key), name);
        let place = Place::Cell(id, Vec::new());
        let value = match value {
            Val::Iter(_) | Val::Compound(Sort::Range { .. }, _)
                if self.needs(Some(key), Need::Iteration) =>
            {
                self.resumable(self.iterate(value)?)?.into()
            }
            _ => value,
        };
        if let (Some(name), Val::Stored(memory) | Val::View(View { first: memory, .. })) =
            (name, &value)
        {
            self.name_local(memory, name);
        }
        let seldom_assigned = matches!(value, Val::View(_) | Val::Closure(_) | Val::Iter(_));
        if mutable && !seldom_assigned || self.needs(Some(key), Need::Assignment) {
            self.initialise(id, &value, true)?;
        } else {
            let value = self.with_addresses(key, name, value, true)?;
            let mut cell = self.cell(id);
            (cell.value, cell.assignable) = (Some(value), false);
        }
        Ok(place)
    }

    fn belongs_in_memory(&self, key: Option<CellKey>, value: &Val, is_root: bool) -> bool {
        let is_array = matches!(value, Val::Compound(Sort::Array, _));
        // A temporary's key is shared with others of its expression, which may be references.
        let is_data = !matches!(
            value,
            Val::Ref(_) | Val::View(_) | Val::Closure(_) | Val::Iter(_)
        );
        is_array && self.needs(key, Need::Arrays)
            || is_root && is_data && self.needs(key, Need::Address)
    }

    /// The content of a cell that is never assigned.
    fn with_addresses(
        &self,
        key: CellKey,
        name: Option<&str>,
        mut value: Val,
        is_root: bool,
    ) -> Eval<Val> {
        if matches!(value, Val::Stored(_)) {
            return Ok(value);
        }
        if self.belongs_in_memory(Some(key), &value, is_root) {
            let ty = self.storable(&value)?;
            if let Some(bytes) = layout::encode(&ty, &value) {
                return Ok(Val::Stored(self.table(ty, &bytes)));
            }
            let memory = self.allocate(self.level(), name, ty, Num::size(1));
            self.store(&memory, &value)?;
            return Ok(Val::Stored(memory));
        }
        for child in value.children_mut() {
            *child = self.with_addresses(key, name, std::mem::replace(child, Val::UNIT), false)?;
        }
        Ok(value)
    }

    /// Sets an assignable cell for the first time. It may `adopt` memory that `value` owns.
    pub fn initialise(&self, id: CellId, value: &Val, adopt: bool) -> Eval<()> {
        let cell = self.cell(id).clone();
        let mut room = self.room_for(&cell, value, adopt, true)?;
        self.transfer(&cell, &mut room, value)?;
        self.cell(id).value = Some(room);
        Ok(())
    }

    /// Registers and memory, not yet set, for values like `value`.
    pub fn room_for(&self, cell: &Cell, value: &Val, adopt: bool, is_root: bool) -> Eval<Val> {
        let name = cell.name.as_deref();
        let is_large = matches!(value, Val::Compound(Sort::Array, _))
            && value.is_plain()
            && value.leaves().len() > MOST_LEAVES;
        let anywhere = |mut view: View| {
            view.first.home = Home::Shared;
            view
        };
        let room = match value {
            Val::Stored(memory) if adopt && memory.home != Home::Frozen => return Ok(value.clone()),
            _ if matches!(value, Val::Stored(_))
                || is_large
                || self.belongs_in_memory(cell.key, value, is_root) =>
            {
                let ty = layout::private(&self.storable(value)?);
                return Ok(Val::Stored(self.allocate(
                    cell.level,
                    name,
                    ty,
                    Num::size(1),
                )));
            }
            Val::Compound(sort, parts) => {
                let parts = parts
                    .iter()
                    .map(|part| self.room_for(cell, part, adopt, false));
                return Ok(Val::Compound(sort.clone(), parts.collect::<Eval<_>>()?));
            }
            Val::Optional { present, payload } => {
                let room = |payload: &Val| self.room_for(cell, payload, adopt, false).map(Box::new);
                let payload = payload.as_deref().map(room).transpose()?;
                return Ok(Val::Optional {
                    present: self.fresh(present.ty, name),
                    payload,
                });
            }
            Val::Ref(place) => match self.coerced(place)? {
                Place::Memory(memory) => match View::of_array(&memory) {
                    Some(view) => anywhere(view).reference(),
                    None => Val::Ref(Place::Memory(Memory {
                        home: Home::Shared,
                        ..memory
                    })),
                },
                Place::View(view) => anywhere(view).reference(),
                cell => Val::Ref(cell),
            },
            Val::View(view) => Val::View(anywhere(view.clone())),
            _ => value.clone(),
        };
        Ok(room.map_leaves(|leaf| self.fresh(leaf.ty, name)))
    }

    /// Copies `value` into `room`, a part of `cell`, whose shape may grow to take it.
    pub fn transfer(&self, cell: &Cell, room: &mut Val, value: &Val) -> Eval<()> {
        match (&mut *room, value) {
            (Val::Stored(memory), _) => self.store(memory, value),
            (Val::Ref(_), Val::Ref(place)) => self.transfer_reference(cell, room, place),
            (Val::Ref(Place::View(to)) | Val::View(to), Val::View(from)) => {
                if matches!(from.kind, ViewKind::Vector { loops } if loops > cell.level.loops) {
                    return self
                        .refuse("this `Vec` outlives the loop that makes it: make it before");
                }
                // A row of a table lies between others, and has no room to grow.
                if matches!(to.kind, ViewKind::Vector { .. }) && from.kind == ViewKind::Slice {
                    return self.refuse("a row cannot take the place of a `Vec`: `clone` it");
                }
                self.transfer_view(to, from)
            }
            // Some library methods yield a value where Rust's yield a shared reference to it.
            (_, Val::Ref(place)) => self.transfer(cell, room, &self.read(place)?),
            (Val::Compound(_, parts), Val::Stored(memory)) => {
                let loaded = self.load_children(memory, parts.len())?;
                parts
                    .iter_mut()
                    .zip(&loaded)
                    .try_for_each(|(to, from)| self.transfer(cell, to, from))
            }
            (Val::Compound(_, to), Val::Compound(_, from)) if to.len() == from.len() => to
                .iter_mut()
                .zip(from)
                .try_for_each(|(to, from)| self.transfer(cell, to, from)),
            (
                Val::Optional { present, payload },
                Val::Optional {
                    present: is_some,
                    payload: from,
                },
            ) => {
                self.set(*present, *is_some);
                let Some(from) = from else { return Ok(()) };
                if payload.is_none() && !cell.was_read {
                    *payload = Some(self.room_for(cell, from, false, false)?.into());
                }
                match payload {
                    _ if *is_some == false.into() => Ok(()),
                    Some(to) if from.is_plain() || !holds_memory(to) && !refers_to_item(from) => {
                        self.transfer(cell, to, from)
                    }
                    Some(to) => self.when(*is_some, || self.transfer(cell, to, from)),
                    None => self.refuse("the type of this `Option` is not known where it is read"),
                }
            }
            (room, _) if room.has_shape_of(value) => {
                for (to, from) in room.leaves().into_iter().zip(value.leaves()) {
                    self.set(to, from);
                }
                Ok(())
            }
            _ => self
                .refuse("these values meet in one variable, but a kernel holds them differently"),
        }
    }

    /// The slice that a reference to `place` may have been coerced to, or else `place`.
    pub fn coerced(&self, place: &Place) -> Eval<Place> {
        match self.target(place)?.place {
            Place::View(view) if view.as_array().is_none() => Ok(Place::View(view)),
            _ => self.settled(place),
        }
    }

    fn transfer_reference(&self, cell: &Cell, room: &mut Val, place: &Place) -> Eval<()> {
        let place = self.coerced(place)?;
        match (&mut *room, &place) {
            (Val::Ref(to @ Place::Cell(..)), _) if *to == place => Ok(()),
            (Val::Ref(Place::View(to)), _) => self.transfer_view(to, &self.view(&place)?),
            (Val::Ref(Place::Memory(to)), _) => {
                let from = self.memory_of(&place)?;
                if from.ty != to.ty && !cell.was_read {
                    to.ty = united(&to.ty, &from.ty).unwrap_or(to.ty.clone());
                }
                let Some(address) = self.address_as(&from, &to.ty) else {
                    return self.refuse("these references point to values laid out differently");
                };
                self.set(to.address, address);
                Ok(())
            }
            _ => {
                self.demand_addresses(room);
                self.demand_addresses(&Val::Ref(place));
                self.refuse("these references meet in one variable, but have no addresses")
            }
        }
    }

    fn transfer_view(&self, to: &mut View, from: &View) -> Eval<()> {
        let is_empty = from.len().known() == Some(0);
        if to.first.ty != from.first.ty && !is_empty || to.axes.len() != from.axes.len() {
            return self.refuse("these slices hold values that are laid out differently");
        }
        if matches!(to.kind, ViewKind::Array(_)) && to.kind != from.kind {
            to.kind = ViewKind::Slice;
        }
        self.set(to.first.address, from.first.address);
        for (to, from) in to.axes.iter().zip(&from.axes) {
            self.set(to.extent, from.extent);
            if let (Some(to), Some(from)) = (to.stride, from.stride) {
                self.set(to, from);
            }
        }
        Ok(())
    }
}

/// Whether copying into `room` touches memory.
fn holds_memory(room: &Val) -> bool {
    matches!(room, Val::Stored(_)) || room.children().iter().any(holds_memory)
}
