//! The parts of a capture that is a [`Tree`].
//!
//! An item is a [`Memory`] of type [`Ty::Item`] whose address is its number. A list is then a
//! [`View`] like any other, so indexing, slicing and iterators need not know of trees. Only where an
//! item is used is it *opened*, to the row, value or reference that it stands for.

use super::layout::sort_of;
use super::number::Num;
use super::value::{Home, Memory, Place, Val, View, ViewKind};
use super::{Eval, Evaluator};
use crate::typed::{InputId, Rows, Scalar, Tree, Ty};
use std::sync::Arc;

/// Item `number` of `tree`.
pub fn item(tree: &Arc<Tree>, number: Num) -> Memory {
    Memory {
        address: number,
        ty: Ty::Item(tree.clone()),
        home: Home::Shared,
    }
}

/// How many items one of the trees of a [`Tree::Either`] has room for.
const ITEMS_EACH: usize = 1 << 48;

fn alternatives(ty: &Ty) -> Option<&[Arc<Tree>]> {
    match ty {
        Ty::Item(tree) if let Tree::Either(trees) = &**tree => Some(trees),
        Ty::Item(tree) => Some(std::slice::from_ref(tree)),
        _ => None,
    }
}

/// The type that has the items of both, and keeps the numbers of the first's.
pub fn united(first: &Ty, second: &Ty) -> Option<Ty> {
    let mut trees = alternatives(first)?.to_vec();
    for tree in alternatives(second)? {
        if !trees.contains(tree) {
            trees.push(tree.clone());
        }
    }
    Some(Ty::Item(Tree::Either(trees).into()))
}

/// Whether a value of `tree` leads to nodes, of which a kernel can make no copy.
pub fn is_link(tree: &Tree) -> bool {
    match tree {
        Tree::Either(trees) => trees.iter().any(|tree| is_link(tree)),
        _ => matches!(tree, Tree::Link { .. }),
    }
}

/// Whether following a reference in `value` may read the bounds of a row.
pub fn refers_to_item(value: &Val) -> bool {
    matches!(value, Val::Ref(Place::Memory(memory)) if matches!(memory.ty, Ty::Item(_)))
        || value.children().iter().any(refers_to_item)
}

impl Evaluator<'_> {
    pub fn leaf(&self, input: InputId) -> Eval<Place> {
        let inputs = self.globals.borrow();
        let found = inputs.iter().find(|(id, _)| *id == input);
        found.map_or_else(|| self.unexpected(), |(_, place)| Ok(place.clone()))
    }

    /// What `memory` stands for. A struct or an enum stays an item, so that references to two can meet.
    pub fn opened(&self, memory: Memory) -> Eval<Place> {
        let Ty::Item(tree) = &memory.ty else {
            return Ok(Place::Memory(memory));
        };
        let number = memory.address;
        if number.ty == Scalar::Pointer {
            return self.refuse("a kernel cannot copy a list of arrays: borrow it");
        }
        match &*tree.merged() {
            Tree::Record { .. } | Tree::Opaque { .. } => Ok(Place::Memory(memory.clone())),
            Tree::Link {
                numbers,
                set,
                nodes,
            } => {
                let node = self.scalar(self.load(&item(numbers, number))?)?;
                self.node_sets
                    .borrow_mut()
                    .extend(nodes.clone().map(|nodes| (*set, nodes)));
                let nodes = self.node_sets.borrow().get(set).cloned();
                nodes.map_or_else(
                    || self.unexpected(),
                    |nodes| self.opened(item(&nodes, node)),
                )
            }
            Tree::Either(trees) => self.either(trees, number),
            Tree::Inputs(inputs) => self.one_of(inputs, number),
            Tree::Column(input) => Ok(Place::Memory(self.entry(*input, number)?)),
            Tree::List { rows, elements } => self.row(*rows, elements, number).map(Place::View),
            Tree::Vectors { rows, within } => {
                let row = self.view(&self.opened(item(rows, number))?)?;
                let len = row.len();
                Ok(self.strided(self.row_major(row, &[len]), *within))
            }
            Tree::Reference(target) => Ok(self.fixed(Val::Ref(self.opened(item(target, number))?))),
            Tree::Variants {
                ty: Ty::Variants(_),
                ..
            } => Ok(Place::Memory(memory.clone())),
            Tree::Variants {
                which, variants, ..
            } => {
                let is_some = self.is_numbered(which, number, 1)?;
                let payload = Val::Stored(item(&variants[1][0], number));
                Ok(self.fixed(Val::optional(is_some, payload)))
            }
        }
    }

    fn is_numbered(&self, which: &Arc<Tree>, number: Num, variant: usize) -> Eval<Num> {
        let which = self.scalar(self.load(&item(which, number))?)?;
        Ok(self.eq(which, Num::size(variant)))
    }

    /// Whether item `number` of an enum's tree is this variant, and where its fields then lie.
    pub fn variant_of_item(&self, tree: &Tree, number: Num, variant: usize) -> Eval<(Num, Memory)> {
        let Tree::Variants {
            ty: Ty::Variants(sum),
            which,
            variants,
        } = &*tree.merged()
        else {
            return self.unexpected();
        };
        let fields = Tree::Record {
            record: sum.variants[variant].fields.clone(),
            fields: variants[variant].clone(),
            drops: false,
        };
        Ok((
            self.is_numbered(which, number, variant)?,
            item(&fields.into(), number),
        ))
    }

    /// The address that `memory` has among the values of type `wanted`, if it is one of them.
    pub fn address_as(&self, memory: &Memory, wanted: &Ty) -> Option<Num> {
        if memory.ty == *wanted {
            return Some(memory.address);
        }
        let (trees, wanted) = (alternatives(&memory.ty)?, alternatives(wanted)?);
        let start = |tree| {
            Some(Num::size(
                ITEMS_EACH * wanted.iter().position(|it| it == tree)?,
            ))
        };
        if let [only] = trees {
            return Some(self.add(start(only)?, memory.address));
        }
        let (which, number) = self.split(memory.address);
        let mut each = trees.iter().enumerate();
        let start = each.try_fold(Num::size(0), |other, (position, tree)| {
            Some(self.select(self.eq(which, Num::size(position)), start(tree)?, other))
        });
        Some(self.add(start?, number))
    }

    fn split(&self, number: Num) -> (Num, Num) {
        let each = Num::size(ITEMS_EACH);
        (self.div(number, each), self.rem(number, each))
    }

    fn either(&self, trees: &[Arc<Tree>], number: Num) -> Eval<Place> {
        if let Some(opaque) = trees.iter().find(|it| matches!(***it, Tree::Opaque { .. })) {
            return Ok(Place::Memory(item(opaque, number)));
        }
        let (which, number) = self.split(number);
        match self.reference_among(trees, 0, which, number)? {
            Val::Ref(place) => Ok(place),
            _ => self.unexpected(),
        }
    }

    /// Item `number` of the tree `which`, which is not before `first`.
    fn reference_among(
        &self,
        trees: &[Arc<Tree>],
        first: usize,
        which: Num,
        number: Num,
    ) -> Eval<Val> {
        let is_it = match first + 1 < trees.len() {
            true => self.eq(which, Num::size(first)),
            false => true.into(),
        };
        let this = || self.opened(item(&trees[first], number)).map(Val::Ref);
        self.branch(is_it, this, || {
            self.reference_among(trees, first + 1, which, number)
        })
    }

    /// A place that holds `value`, and that nothing can assign.
    pub fn fixed(&self, value: Val) -> Place {
        let id = self.unset_cell(None, None);
        let mut cell = self.cell(id);
        (cell.value, cell.assignable) = (Some(value), false);
        Place::Cell(id, Vec::new())
    }

    fn entry(&self, input: InputId, number: Num) -> Eval<Memory> {
        Ok(self.element(&self.view(&self.leaf(input)?)?, number))
    }

    fn one_of(&self, inputs: &[InputId], number: Num) -> Eval<Place> {
        let Some((&last, others)) = inputs.split_last() else {
            return self.unexpected();
        };
        if others.is_empty() {
            return self.settled(&self.leaf(last)?);
        }
        let view = |input| match self.leaf(input)? {
            // It is another crate's value, around a view.
            wrapped @ Place::Cell(..) => self.read(&wrapped),
            other => self.view(&other).map(Val::View),
        };
        let mut chosen = view(last)?;
        for (position, &input) in others.iter().enumerate().rev() {
            let is_it = self.eq(number, Num::size(position));
            let mut leaves = view(input)?.leaves().into_iter();
            chosen = chosen
                .map_leaves(|later| self.select(is_it, leaves.next().unwrap_or(later), later));
        }
        match chosen {
            Val::Compound(..) => Ok(self.fixed(chosen)),
            _ => self.place_of(chosen),
        }
    }

    fn row(&self, rows: Rows, elements: &Arc<Tree>, number: Num) -> Eval<View> {
        let even = |len| (self.mul(number, len), len);
        let (start, len) = match rows {
            Rows::Fixed(len) => even(Num::size(len)),
            Rows::Even(input) => even(self.length(&self.leaf(input)?)?),
            Rows::Ragged(input) => {
                for buffer in &mut self.kernel.borrow_mut().buffers {
                    buffer.ascends |= buffer.input == input;
                }
                let bound = |at| Ok(self.load_scalar(self.entry(input, at)?.address, Scalar::U64));
                let start = bound(number)?;
                (
                    start,
                    self.sub(bound(self.add(number, Num::size(1)))?, start),
                )
            }
        };
        let first = match **elements {
            Tree::Column(input) => self.entry(input, start)?,
            _ => item(elements, start),
        };
        let mut row = View::slice(first, len);
        if let Rows::Fixed(len) = rows {
            row.kind = ViewKind::Array(len);
        }
        Ok(row)
    }

    /// The value of an item. Its arrays are still the capture's.
    pub fn load_item(&self, memory: &Memory, tree: &Tree) -> Eval<Val> {
        match &*tree.merged() {
            Tree::Record { drops: true, .. } => {
                self.refuse("a kernel cannot copy a struct that has a `Drop`: borrow it")
            }
            Tree::Record { record, fields, .. } => Ok(Val::Compound(
                sort_of(record),
                self.load_children(memory, fields.len())?,
            )),
            Tree::Variants {
                ty: Ty::Variants(sum),
                ..
            } => self.load_variants(memory, sum),
            _ if is_link(tree) => Ok(Val::Stored(memory.clone())),
            Tree::Opaque { is_inert: true, .. } => Ok(Val::Stored(memory.clone())),
            Tree::Opaque { name, .. } => self.refuse(format!(
                "a kernel cannot copy a struct that holds a `{name}`: borrow it"
            )),
            _ => self.read(&self.opened(memory.clone())?),
        }
    }

    /// Refuses the field `name` if kernels cannot look into it.
    pub fn expect_visible(&self, field: &Place, name: &str) -> Eval<()> {
        match field {
            Place::Memory(Memory {
                ty: Ty::Item(tree), ..
            }) if let Tree::Opaque { name: ty, .. } = **tree => self.refuse(format!(
                "a kernel cannot use the field `{name}`, whose type is `{ty}`: \
                     derive `acc::DeviceData` for that type, or copy what it needs into a `Vec`"
            )),
            _ => Ok(()),
        }
    }
}
