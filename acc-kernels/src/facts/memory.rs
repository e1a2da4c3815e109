//! Loads, stores, atomics and calls: what they touch, and what memory is then known to hold.

use super::flow::space_number;
use super::state::Cell;
use super::symbolic::{Pointer, Symbolic, decode};
use super::walk::{Reached, Walk};
use crate::dependence::{Access, AccessKind, Condition, Interval, Term};
use crate::typed::{Block, Function, Operand, Reg, Scalar, Space};

/// How many scalars of one space are remembered.
const MOST_CELLS: usize = 96;
/// Of more entries than this, a load at a varying index knows only the least and the greatest.
const MOST_CASES: usize = 64;
/// Of more entries than this it knows nothing.
const MOST_SCANNED: i128 = 4096;
/// No space is this large.
const WHOLE_SPACE: Term = Term::constant(1 << 63);

impl<'a> Walk<'a> {
    /// The spaces that `address` may point into, each with the condition that it does.
    fn targets(&mut self, address: Operand, pointer: Pointer) -> Vec<(Space, Condition)> {
        let spaces = self.flow.origins.of(address);
        if self.records && self.flow.origins.is_untraced(address) {
            self.untraced.get_or_insert(self.location);
        }
        if let [space] = *spaces {
            return vec![(space, Condition::TRUE)];
        }
        let targets = spaces.iter().filter_map(|&space| {
            let number = Term::constant(space_number(self.kernel, space) as i128);
            let points_there = self.terms.eq(pointer.space, number);
            (self.decide(points_there) != Some(false)).then_some((space, points_there))
        });
        targets.collect()
    }

    /// Records an access, and gives its offset and the spaces that it may be in.
    fn access(&mut self, kind: AccessKind, address: Operand, bytes: usize) -> (Term, Vec<Space>) {
        let pointer = self.pointer(address);
        let (offset, length) = (pointer.offset, Term::constant(bytes as i128));
        let targets = self.targets(address, pointer);
        for &(space, points_there) in &targets {
            let path = self.terms.assume(self.path, points_there);
            let access = Access {
                kind,
                offset,
                length,
                path,
            };
            self.touch(space, access, pointer.items, true);
            if let (Space::Local(local), true) = (space, kind.writes()) {
                let end = self.terms.add(offset, length);
                self.grow(local, end);
            }
        }
        (offset, targets.iter().map(|target| target.0).collect())
    }

    pub(super) fn load(&mut self, address: Operand, ty: Scalar) -> Symbolic {
        let (offset, spaces) = self.access(AccessKind::Read, address, ty.size());
        let [space] = spaces[..] else {
            return Symbolic::any(&mut self.terms, ty);
        };
        if self.is_constant(space) {
            return self.load_constant(space, offset, ty);
        }
        if let Some(value) = self.cell(space, offset, ty) {
            return value;
        }
        if ty.is_integer() && !self.state.cells(space).is_empty() {
            let entry = |walk: &Self, at: i128| match walk.cell(space, Term::constant(at), ty)? {
                Symbolic::Integer(term) => Some(term),
                _ => None,
            };
            if let Some(term) = self.choose_entry(offset, Interval::at_least(0), entry) {
                return Symbolic::Integer(term);
            }
        }
        let value = Symbolic::any(&mut self.terms, ty);
        self.remember(space, Cell { offset, ty, value }, |_| true);
        value
    }

    /// Whether nothing changes `space` during the launch.
    pub(super) fn is_constant(&self, space: Space) -> bool {
        match space {
            Space::Buffer(buffer) => !self.flow.summary.buffers[buffer.index()].written,
            Space::Local(_) => false,
            Space::Table(_) => true,
        }
    }

    fn cell(&self, space: Space, offset: Term, ty: Scalar) -> Option<Symbolic> {
        let mut cells = self.state.cells(space).iter();
        let cell = cells.find(|cell| cell.offset == offset && cell.ty == ty)?;
        Some(cell.value)
    }

    /// The bytes of `space`, if they are known.
    pub(super) fn contents(&self, space: Space) -> Option<&'a [u8]> {
        match space {
            Space::Table(table) => Some(&self.kernel.tables[table.index()][..]),
            Space::Buffer(buffer) if self.flow.summary.buffers[buffer.index()].is_key => {
                self.values.contents.get(buffer.index()).copied().flatten()
            }
            _ => None,
        }
    }

    fn load_constant(&mut self, space: Space, offset: Term, ty: Scalar) -> Symbolic {
        if !ty.is_integer() && ty != Scalar::Bool {
            let age = self.terms.age(offset);
            return Symbolic::unknown(&mut self.terms, ty, age);
        }
        let name = (space_number(self.kernel, space) as u64 + 1) << 32 | ty as u64;
        if let Some((range, ascends)) = self.premise(space, ty) {
            return Symbolic::Integer(match ascends {
                true => self.terms.ascending_function(name, offset, range),
                false => self.terms.function(name, &[offset], range),
            });
        }
        let known = self.contents(space).and_then(|bytes| {
            let inside = Interval::new(0, bytes.len() as i128 - ty.size() as i128);
            self.choose_entry(offset, inside, |_, at| {
                let mut bits = [0; 16];
                bits[..ty.size()].copy_from_slice(&bytes[at as usize..][..ty.size()]);
                decode(ty, u128::from_le_bytes(bits)).map(Term::constant)
            })
        });
        let term = known.unwrap_or_else(|| self.terms.function(name, &[offset], Interval::of(ty)));
        Symbolic::of_term(&mut self.terms, ty, term)
    }

    /// The entry at `offset`, which lies in `inside`, if `entry` knows all that it may be.
    fn choose_entry(
        &mut self,
        offset: Term,
        inside: Interval,
        entry: impl Fn(&Self, i128) -> Option<Term>,
    ) -> Option<Term> {
        let ((varying, start), step) = (offset.split_constant(), offset.granularity().max(1));
        let reach = self.bounds(offset).meet(inside);
        if reach.is_empty() || reach.width() / step > MOST_SCANNED {
            return None;
        }
        let first = -(start - reach.low).div_euclid(step);
        let indices = first..=(reach.high - start).div_euclid(step);
        self.fuel = self.fuel.checked_sub((reach.width() / step) as u64 / 8)?;
        let entries = indices.map(|index| entry(self, start + index * step));
        let entries = entries.collect::<Option<Vec<_>>>()?;
        if entries.len() > MOST_CASES {
            let ranges = entries.iter().map(|&entry| self.terms.range(entry));
            let range = ranges.reduce(Interval::hull)?;
            let ages = entries
                .iter()
                .chain([&offset])
                .map(|&at| self.terms.age(at));
            return Some(self.terms.unknown_aged(range, ages.max()?));
        }
        let index = self.terms.div_floor(varying, step);
        let index = self.terms.offset(index, -first);
        Some(self.terms.lookup(index, &entries))
    }

    /// Keeps the cells of `space` that pass `keep`, and adds `cell` if it can be of use.
    fn remember(&mut self, space: Space, cell: Cell, keep: impl Fn(&Cell) -> bool) {
        if self.flow.decides_from(self.kernel, space) {
            let mut cells: Vec<_> = self
                .state
                .cells(space)
                .iter()
                .copied()
                .filter(keep)
                .collect();
            if !cell.ty.is_float() && cells.len() < MOST_CELLS {
                cells.push(cell);
            }
            self.state.set_cells(space, cells.into());
        }
    }

    pub(super) fn store(&mut self, address: Operand, value: Operand) {
        let (ty, value) = (self.operand_ty(value), self.read(value));
        let (offset, spaces) = self.access(AccessKind::Write, address, ty.size());
        let [space] = spaces[..] else {
            return self.forget_memory(&spaces);
        };
        let (varying, start) = offset.split_constant();
        self.remember(space, Cell { offset, ty, value }, |other| {
            let (other_varying, other_start) = other.offset.split_constant();
            other_varying == varying
                && (other_start >= start + ty.size() as i128
                    || start >= other_start + other.ty.size() as i128)
        });
    }

    fn forget_memory(&mut self, spaces: &[Space]) {
        for &space in spaces {
            self.state.forget_cells(space);
        }
    }

    /// An atomic access, after which nothing is known of the spaces that it gives.
    pub(super) fn indivisible(
        &mut self,
        kind: AccessKind,
        address: Operand,
        bytes: usize,
        reduces: bool,
    ) -> Vec<Space> {
        let first = self.touches.as_ref().map_or(0, Vec::len);
        let (_, spaces) = self.access(kind, address, bytes);
        for touch in self
            .touches
            .iter_mut()
            .flat_map(|touches| &mut touches[first..])
        {
            touch.reduces = reduces;
        }
        self.forget_memory(&spaces);
        spaces
    }

    pub(super) fn exclusive(
        &mut self,
        address: Operand,
        bytes: usize,
        reduces: bool,
        body: &'a Block,
    ) -> Reached {
        let stores = self.effects(body).written().next().is_some();
        let kind = match stores {
            true => AccessKind::AtomicWrite,
            false => AccessKind::AtomicRead,
        };
        let spaces = self.indivisible(kind, address, bytes, reduces);
        let touches = self.touches.take();
        let reached = self.block(body);
        self.touches = touches;
        self.forget_memory(&spaces);
        reached
    }

    /// A call may use all that its references cover, and all of the globals that it names.
    pub(super) fn call(&mut self, function: &Function, args: &[Operand], results: &[Reg]) {
        let effects = self.effects(&function.body);
        let mut extents = Vec::new();
        for (position, &arg) in args.iter().enumerate() {
            if self.operand_ty(arg) != Scalar::Pointer {
                continue;
            }
            let pointer = self.pointer(arg);
            let borrow = function.borrows.iter().find(|at| at.address == position);
            let (offset, length) = borrow.map_or((Term::ZERO, WHOLE_SPACE), |borrow| {
                let count = borrow.count.map_or(Term::ONE, |at| self.integer(args[at]));
                (pointer.offset, self.terms.scale(count, borrow.size.into()))
            });
            let targets = self.targets(arg, pointer).into_iter();
            let items = borrow.map_or(0, |_| pointer.items);
            extents.extend(targets.map(|(space, there)| (space, there, offset, length, items)));
        }
        let used = effects.touched();
        let unbounded =
            used.filter(|space| effects.loads_pointers || effects.named.contains(space));
        let unbounded = unbounded.filter(|&space| effects.shares(space));
        extents.extend(unbounded.map(|space| (space, Condition::TRUE, Term::ZERO, WHOLE_SPACE, 0)));

        let mut age = self.age_of(args);
        for (space, points_there, offset, length, items) in extents {
            if !self.is_constant(space) {
                age = self.terms.now();
            }
            let path = self.terms.assume(self.path, points_there);
            for kind in effects.uses_of(space) {
                let access = Access {
                    kind,
                    offset,
                    length,
                    path,
                };
                self.touch(space, access, items, false);
            }
        }
        for space in effects.written() {
            self.state.forget_cells(space);
        }
        for &result in results {
            let ty = self.ty(result);
            let value = Symbolic::unknown(&mut self.terms, ty, age);
            self.assign(result, value);
        }
    }
}
