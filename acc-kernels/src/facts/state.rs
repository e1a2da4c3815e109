//! The values of registers and memory at a point, and how two ways to a point merge.
//!
//! A branch changes the one state in place and is then undone, so it costs only what it changes.

use super::symbolic::Symbolic;
use crate::dependence::{Condition, Path, Term, Terms};
use crate::typed::{Reg, Scalar, Space};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A register has `value` if `set` holds, and else anything.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Binding {
    pub(super) set: Condition,
    pub(super) value: Symbolic,
}

/// A scalar that memory is known to hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cell {
    pub(super) offset: Term,
    pub(super) ty: Scalar,
    pub(super) value: Symbolic,
}

type Cells = Rc<[Cell]>;

/// What an assignment replaced.
enum Undo {
    Register(Reg, Option<Binding>),
    Memory(Space, Cells),
}

/// A point in the history of a [`State`].
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

/// One way to a point: what holds there, and what has changed since a [`Mark`].
pub(super) struct Arrival {
    pub(super) path: Path,
    registers: FxHashMap<Reg, Option<Binding>>,
    memory: FxHashMap<Space, Cells>,
}

pub(super) struct State {
    registers: Vec<Option<Binding>>,
    memory: FxHashMap<Space, Cells>,
    history: Vec<Undo>,
}

impl State {
    pub(super) fn new(registers: usize) -> Self {
        Self {
            registers: vec![None; registers],
            memory: FxHashMap::default(),
            history: Vec::new(),
        }
    }

    pub(super) fn binding(&self, register: Reg) -> Option<Binding> {
        self.registers[register.index()]
    }

    fn bind(&mut self, register: Reg, binding: Option<Binding>) {
        let old = std::mem::replace(&mut self.registers[register.index()], binding);
        self.history.push(Undo::Register(register, old));
    }

    pub(super) fn set(&mut self, register: Reg, value: Symbolic) {
        let set = Condition::TRUE;
        self.bind(register, Some(Binding { set, value }));
    }

    pub(super) fn forget(&mut self, register: Reg) {
        if self.binding(register).is_some() {
            self.bind(register, None);
        }
    }

    pub(super) fn cells(&self, space: Space) -> &[Cell] {
        self.memory.get(&space).map_or(&[], |cells| cells)
    }

    pub(super) fn set_cells(&mut self, space: Space, cells: Cells) {
        let old = self.memory.insert(space, cells).unwrap_or_default();
        self.history.push(Undo::Memory(space, old));
    }

    pub(super) fn forget_cells(&mut self, space: Space) {
        if !self.cells(space).is_empty() {
            self.set_cells(space, Cells::default());
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.history.len())
    }

    pub(super) fn undo(&mut self, mark: Mark) {
        for undo in self.history.drain(mark.0..).rev() {
            match undo {
                Undo::Register(register, old) => self.registers[register.index()] = old,
                Undo::Memory(space, old) => drop(self.memory.insert(space, old)),
            }
        }
    }

    /// The present, as it differs from `mark`.
    pub(super) fn arrival(&self, mark: Mark, path: Path) -> Arrival {
        let (mut registers, mut memory) = (FxHashMap::default(), FxHashMap::default());
        for undo in &self.history[mark.0..] {
            match *undo {
                Undo::Register(at, _) => drop(registers.insert(at, self.binding(at))),
                Undo::Memory(space, _) => drop(memory.insert(space, self.memory[&space].clone())),
            }
        }
        Arrival {
            path,
            registers,
            memory,
        }
    }

    /// Makes `arrival` the present, from its mark.
    pub(super) fn resume(&mut self, arrival: Arrival) -> Path {
        for (register, binding) in arrival.registers {
            self.bind(register, binding);
        }
        for (space, cells) in arrival.memory {
            self.set_cells(space, cells);
        }
        arrival.path
    }

    /// `first` if `condition` holds, else `second`; the present must be their mark.
    pub(super) fn merge(
        &self,
        terms: &mut Terms,
        condition: Condition,
        [first, second]: [Arrival; 2],
        mut path: Path,
    ) -> Arrival {
        let mut registers = FxHashMap::default();
        for &register in first.registers.keys().chain(second.registers.keys()) {
            registers.entry(register).or_insert_with(|| {
                let of = |side: &Arrival| side.registers.get(&register).copied();
                let sides =
                    [&first, &second].map(|side| of(side).unwrap_or(self.binding(register)));
                let [a, b] = sides.map(|side| side.map_or(Condition::FALSE, |side| side.set));
                let value = match sides {
                    [Some(a), Some(b)] => a.value.or_else(b.value, condition, terms, &mut path),
                    [a, b] => a.or(b)?.value,
                };
                let set = terms.either(condition, a, b);
                Some(Binding { set, value })
            });
        }
        let mut memory = FxHashMap::default();
        for &space in first.memory.keys().chain(second.memory.keys()) {
            memory.entry(space).or_insert_with(|| {
                let [ours, theirs] = [&first, &second].map(|side| {
                    side.memory
                        .get(&space)
                        .map_or(self.cells(space), |cells| cells)
                });
                let shared = ours.iter().filter_map(|&cell| {
                    let same = |other: &&Cell| (other.offset, other.ty) == (cell.offset, cell.ty);
                    let other = theirs.iter().find(same)?.value;
                    let value = cell.value.or_else(other, condition, terms, &mut path);
                    Some(Cell { value, ..cell })
                });
                shared.collect()
            });
        }
        Arrival {
            path,
            registers,
            memory,
        }
    }
}
