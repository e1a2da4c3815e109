//! Loads, stores and copies of whole values.

use super::cells::Level;
use super::layout::{self, is_large_array, size, sort_of};
use super::number::{Num, integer_type};
use super::trees::item;
use super::value::{Axis, Home, Memory, Place, Sort, Val, View, ViewKind};
use super::{Eval, Evaluator};
use crate::typed::{
    Local, LocalId, Niche, Optional, Scalar, Space, Stmt, TableId, Tree, Ty, Value,
};

impl Evaluator<'_> {
    pub fn address_of(&self, space: Space) -> Num {
        self.compute(Scalar::Pointer, Value::Address(space))
    }

    /// Makes room for `count` values of `ty`, for as long as the code at `level` needs it.
    pub fn allocate(&self, level: Level, name: Option<&str>, ty: Ty, count: Num) -> Memory {
        let local = LocalId(self.kernel.borrow().locals.len() as u32);
        let record = Local {
            name: name.map(Into::into),
            location: self.location(),
            grows: false,
        };
        self.kernel.borrow_mut().locals.push(record);
        let bytes = self.mul(count, Num::size(size(&ty))).operand;
        let address = self.fresh(Scalar::Pointer, name);
        self.local_addresses.borrow_mut().push(address.operand);
        self.push_at(level.block, Stmt::Allocate { local, bytes });
        if let Some(to) = address.register() {
            let value = Value::Address(Space::Local(local));
            self.push_at(level.block, Stmt::Assign { to, value });
        }
        Memory {
            address,
            ty,
            home: Home::Private(level.parallel),
        }
    }

    /// Gives `name` to the local that starts at `memory`, unless that has one.
    pub fn name_local(&self, memory: &Memory, name: &str) {
        let addresses = self.local_addresses.borrow();
        if let Some(local) = addresses
            .iter()
            .rposition(|&at| at == memory.address.operand)
        {
            self.kernel.borrow_mut().locals[local]
                .name
                .get_or_insert_with(|| name.into());
        }
    }

    /// Makes room for one `ty`, here.
    pub fn allocate_one(&self, ty: &Ty) -> Memory {
        self.allocate(self.level(), None, layout::private(ty), Num::size(1))
    }

    /// A `Vec` of `len` elements that are not yet set.
    pub fn allocate_vector(&self, element: Ty, len: Num) -> View {
        let level = self.level();
        let local = LocalId(self.kernel.borrow().locals.len() as u32);
        self.vectors.borrow_mut().push((local, element.clone()));
        let first = self.allocate(level, None, element, len);
        View {
            kind: ViewKind::Vector { loops: level.loops },
            ..View::slice(first, len)
        }
    }

    /// Constant memory that holds `bytes`.
    pub fn table(&self, ty: Ty, bytes: &[u8]) -> Memory {
        let id = {
            let tables = &mut self.kernel.borrow_mut().tables;
            tables
                .iter()
                .position(|table| table == bytes)
                .unwrap_or_else(|| {
                    tables.push(bytes.into());
                    tables.len() - 1
                })
        };
        let address = self.address_of(Space::Table(TableId(id as u32)));
        Memory {
            address,
            ty,
            home: Home::Frozen,
        }
    }

    /// The type in which `value` is stored.
    pub fn storable(&self, value: &Val) -> Eval<Ty> {
        layout::type_of(value).ok_or_else(|| {
            self.demand_addresses(value);
            self.refusal("this value would have to lie in memory, which only plain data can")
        })
    }

    fn part(&self, memory: &Memory, offset: usize, ty: &Ty) -> Memory {
        let address = self.offset(memory.address, Num::size(offset), 1);
        Memory {
            address,
            ty: ty.clone(),
            home: memory.home,
        }
    }

    /// The field, element or payload of `memory` that has this child number.
    pub fn memory_child(&self, memory: &Memory, child: usize) -> Eval<Memory> {
        match &memory.ty {
            Ty::Record(record) if child < record.fields.len() => {
                let field = &record.fields[child];
                Ok(self.part(memory, field.offset, &field.ty))
            }
            Ty::Array(element, _) => {
                let address = self.offset(memory.address, Num::size(child), size(element));
                Ok(Memory {
                    address,
                    ty: Ty::clone(element),
                    home: memory.home,
                })
            }
            Ty::Optional(optional) => {
                Ok(self.part(memory, self.payload_offset(optional)?, &optional.payload))
            }
            Ty::Item(tree) if let Tree::Record { fields, .. } = &*tree.merged() => {
                Ok(item(&fields[child], memory.address))
            }
            _ => self.unexpected(),
        }
    }

    fn payload_offset(&self, optional: &Optional) -> Eval<usize> {
        optional
            .payload_offset
            .or(optional.niche.map(|_| 0))
            .ok_or_else(|| self.refusal("Rust does not say how this `Option` lies in memory"))
    }

    fn tag_type(&self, optional: &Optional) -> Eval<Scalar> {
        Ok(integer_type(
            8 * self.payload_offset(optional)?.min(16) as u32,
            false,
        ))
    }

    /// `first` moved `index` steps along `axis`.
    pub fn advance(&self, first: &Memory, axis: Axis, index: Num) -> Memory {
        let steps = match axis.stride {
            Some(stride) => self.mul(self.cast(index, Scalar::I64), stride),
            None => index,
        };
        Memory {
            address: self.offset(first.address, steps, size(&first.ty)),
            ..first.clone()
        }
    }

    /// Element number `index` of a view with one axis, unchecked.
    pub fn element(&self, view: &View, index: Num) -> Memory {
        let along = |&axis| self.advance(&view.first, axis, index);
        view.axes.first().map_or_else(|| view.first.clone(), along)
    }

    /// `len` elements of a slice from `start` on, unchecked.
    pub fn subslice(&self, view: &View, start: Num, len: Num) -> View {
        View::slice(self.element(view, start), len)
    }

    pub fn load_scalar(&self, address: Num, ty: Scalar) -> Num {
        self.compute(ty, Value::Load(address.operand))
    }

    pub fn store_scalar(&self, address: Num, value: Num) {
        self.push(Stmt::Store {
            address: address.operand,
            value: value.operand,
        });
    }

    /// Whether the `Option` in `memory` is `Some`.
    pub fn load_presence(&self, memory: &Memory, optional: &Optional) -> Eval<Num> {
        if let Some(niche) = optional.niche {
            let held = self.load_scalar(self.niche_address(memory, niche), niche.none.ty);
            return Ok(self.ne(held, niche.none.into()));
        }
        let tag = self.load_scalar(memory.address, self.tag_type(optional)?);
        Ok(self.ne(tag, tag.like(0)))
    }

    fn store_presence(&self, memory: &Memory, optional: &Optional, present: Num) -> Eval<()> {
        let Some(niche) = optional.niche else {
            self.store_scalar(memory.address, self.cast(present, self.tag_type(optional)?));
            return Ok(());
        };
        self.when(self.not(present), || {
            self.store_scalar(self.niche_address(memory, niche), niche.none.into());
            Ok(())
        })
    }

    fn niche_address(&self, memory: &Memory, niche: Niche) -> Num {
        self.offset(memory.address, Num::size(niche.offset), 1)
    }

    pub fn load(&self, memory: &Memory) -> Eval<Val> {
        let scalar = |ty| self.load_scalar(memory.address, ty);
        Ok(match &memory.ty {
            Ty::Scalar(ty) => scalar(*ty).into(),
            Ty::Char => scalar(Scalar::U32).into(),
            Ty::Enum(ty, identity) => Val::Enum(scalar(*ty), *identity),
            Ty::Record(record) => Val::Compound(
                sort_of(record),
                self.load_children(memory, record.fields.len())?,
            ),
            ty if is_large_array(ty) && memory.home == Home::Frozen => Val::Stored(memory.clone()),
            ty if is_large_array(ty) => {
                let copy = self.allocate_one(ty);
                self.copy_memory(&copy, memory)?;
                Val::Stored(copy)
            }
            Ty::Array(_, len) => Val::Compound(Sort::Array, self.load_children(memory, *len)?),
            Ty::Optional(optional) => self.load_if(
                self.load_presence(memory, optional)?,
                &self.memory_child(memory, 0)?,
            )?,
            Ty::Variants(sum) => self.load_variants(memory, sum)?,
            Ty::Item(tree) => self.load_item(memory, tree)?,
            Ty::Opaque(name) => return self.refuse(format!("a kernel cannot hold a `{name}`")),
            Ty::Reference(target) => {
                let pointee = match &**target {
                    Ty::Slice(element) => element,
                    _ => target,
                };
                let address = scalar(match **pointee {
                    Ty::Item(_) => Scalar::U64,
                    _ => Scalar::Pointer,
                });
                let at = |ty: &Ty| Memory {
                    address,
                    ty: ty.clone(),
                    home: Home::Shared,
                };
                match &**target {
                    Ty::Slice(element) => {
                        let len = self.load_scalar(self.second_word(memory), Scalar::U64);
                        View::slice(at(element), len).reference()
                    }
                    target => Val::Ref(Place::Memory(at(target))),
                }
            }
            Ty::Slice(_) => {
                let ty = Ty::Reference(memory.ty.clone().into());
                Val::View(self.view_of(self.load(&Memory { ty, ..*memory })?)?)
            }
        })
    }

    /// The `Option` of what lies in `memory` if it is `present`. Other bytes may be no `bool`.
    pub fn load_if(&self, present: Num, memory: &Memory) -> Eval<Val> {
        let payload = match layout::zeroed(&memory.ty) {
            Some(blank)
                if blank.is_plain()
                    && layout::contains(&memory.ty, |ty| *ty == Ty::Scalar(Scalar::Bool)) =>
            {
                self.branch(present, || self.load(memory), || Ok(blank))
            }
            _ => self.load(memory),
        };
        Ok(Val::optional(present, payload?))
    }

    fn second_word(&self, memory: &Memory) -> Num {
        self.offset(memory.address, Num::size(1), Scalar::Pointer.size())
    }

    pub fn load_children(&self, memory: &Memory, count: usize) -> Eval<Vec<Val>> {
        (0..count)
            .map(|child| self.load(&self.memory_child(memory, child)?))
            .collect()
    }

    /// Refuses a write to memory that the launch does not have for writing.
    pub fn expect_writable(&self, memory: &Memory) -> Eval<()> {
        let has_prologue = !self.program.region.spans_device;
        let in_prologue =
            has_prologue && memory.home == Home::Private(0) && self.level().parallel > 0;
        match memory.home == Home::Frozen || in_prologue {
            true => self.refuse("this changes a value that the loop was only seen to read"),
            false => Ok(()),
        }
    }

    pub fn store(&self, memory: &Memory, value: &Val) -> Eval<()> {
        self.expect_writable(memory)?;
        (self.shared_stores).update(|count| count + usize::from(memory.home == Home::Shared));
        if memory.home == Home::Shared && matches!(value, Val::Scalar(it) if it.known().is_none()) {
            self.has_stored.set(true);
        }
        match (&memory.ty, value) {
            (Ty::Item(_) | Ty::Slice(_), _) => {
                return self.refuse(
                    "a kernel cannot replace or copy what owns an array: assign its elements",
                );
            }
            (_, Val::Stored(source)) if source.address == memory.address => {}
            (_, Val::Stored(source)) => self.copy_memory(memory, source)?,
            (Ty::Reference(target), _) => self.store_reference(memory, target, value)?,
            (_, Val::Ref(place)) => self.store(memory, &self.read(place)?)?,
            (Ty::Char, Val::Scalar(num)) => self.store_scalar(memory.address, *num),
            (Ty::Scalar(ty) | Ty::Enum(ty, _), Val::Scalar(num) | Val::Enum(num, _))
                if *ty == num.ty =>
            {
                self.store_scalar(memory.address, *num);
            }
            (Ty::Record(_) | Ty::Array(..), Val::Compound(_, parts)) => {
                for (child, part) in parts.iter().enumerate() {
                    self.store(&self.memory_child(memory, child)?, part)?;
                }
            }
            (Ty::Variants(sum), Val::Compound(_, variants)) => {
                self.store_variants(memory, sum, variants)?;
            }
            (Ty::Optional(optional), Val::Optional { present, payload }) => {
                self.store_presence(memory, optional, *present)?;
                if let Some(payload) = payload {
                    self.when(*present, || {
                        self.store(&self.memory_child(memory, 0)?, payload)
                    })?;
                }
            }
            _ => return self.unexpected(),
        }
        Ok(())
    }

    fn store_reference(&self, memory: &Memory, target: &Ty, value: &Val) -> Eval<()> {
        let Val::Ref(place) = value else {
            return self.unexpected();
        };
        let (pointee, expected) = match target {
            Ty::Slice(element) => {
                let view = self.view(place)?;
                self.store_scalar(self.second_word(memory), view.len());
                (view.first, &**element)
            }
            _ => (self.memory_of(place)?, target),
        };
        let Some(address) = self.address_as(&pointee, expected) else {
            return self.refuse("these references point to values that are laid out differently");
        };
        self.store_scalar(memory.address, address);
        Ok(())
    }

    fn copy_memory(&self, to: &Memory, from: &Memory) -> Eval<()> {
        match (View::of_array(to), View::of_array(from)) {
            (Some(to), Some(from)) => self.copy_elements(&to, &from),
            _ => self.store(to, &self.load(from)?),
        }
    }

    /// Copies between two slices of one length, from the front.
    pub fn copy_elements(&self, to: &View, from: &View) -> Eval<()> {
        self.repeat(to.len(), |index| {
            self.copy_memory(&self.element(to, index), &self.element(from, index))
        })
    }

    /// Sets every element of a slice.
    pub fn fill(&self, view: &View, value: &Val) -> Eval<()> {
        self.repeat(view.len(), |index| {
            self.store(&self.element(view, index), value)
        })
    }

    /// `vec![row; count]`. The rows share one piece of memory, and none can be replaced.
    pub fn vector_of_rows(&self, row: &View, count: Num) -> Eval<Val> {
        let (element, len) = (layout::private(&row.first.ty), row.len());
        let row_type = Ty::Slice(element.clone().into());
        let all = self.allocate_vector(element, self.mul(count, len));
        let rows = self.allocate_vector(row_type.clone(), count);
        self.repeat(count, |number| {
            let copy = self.subslice(&all, self.mul(number, len), len);
            self.copy_elements(&copy, row)?;
            self.store_reference(&self.element(&rows, number), &row_type, &copy.reference())
        })?;
        Ok(Val::View(rows))
    }

    /// A new `Vec` with the elements of a slice.
    pub fn to_vector(&self, view: &View) -> Eval<Val> {
        if view.kind == ViewKind::Strided {
            return self.refuse("a kernel cannot `clone` this `ndarray`: write `to_owned`");
        }
        let all = View::slice(view.first.clone(), self.element_count(view));
        let copy = self.allocate_vector(layout::private(&view.first.ty), all.len());
        self.copy_elements(&copy, &all)?;
        let axes = view.axes.clone();
        Ok(Val::View(View { axes, ..copy }))
    }
}
