//! The parts of a capture that is a [`Tree`].
//!
//! An item is a [`Memory`] of type [`Ty::Item`] whose address is its number. A list is then a
//! [`View`] like any other, so indexing, slicing and iterators need not know of trees. Only where an
//! item is used is it *opened*, to the row, value or reference that it stands for.

use super::layout::sort_of;
use super::number::Num;
use super::value::{Home, Memory, Place, Val, View, ViewKind};
use super::variants::variant_sort;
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

/// Whether following a reference in `value` may read the bounds of a row.
pub fn refers_to_item(value: &Val) -> bool {
    matches!(value, Val::Ref(Place::Memory(memory)) if matches!(memory.ty, Ty::Item(_)))
        || value.children().iter().any(refers_to_item)
}

impl Evaluator<'_> {
    fn leaf(&self, input: InputId) -> Eval<Place> {
        let inputs = self.globals.borrow();
        let found = inputs.iter().find(|(id, _)| *id == input);
        found.map_or_else(|| self.unexpected(), |(_, place)| Ok(place.clone()))
    }

    /// What `memory` stands for. A struct stays an item, so that references to two can meet.
    pub fn opened(&self, memory: Memory) -> Eval<Place> {
        let Ty::Item(tree) = &memory.ty else {
            return Ok(Place::Memory(memory));
        };
        let number = memory.address;
        if number.ty == Scalar::Pointer {
            return self.refuse("a kernel cannot copy a list of arrays: borrow it");
        }
        let part = |tree: &Arc<Tree>| Val::Stored(item(tree, number));
        match &**tree {
            Tree::Record { .. } | Tree::Opaque { .. } => Ok(Place::Memory(memory)),
            Tree::Inputs(inputs) => self.one_of(inputs, number),
            Tree::Column(input) => Ok(Place::Memory(self.entry(*input, number)?)),
            Tree::List { rows, elements } => self.row(*rows, elements, number).map(Place::View),
            Tree::Reference(target) => Ok(self.fixed(Val::Ref(self.opened(item(target, number))?))),
            Tree::Variants {
                ty,
                which,
                variants,
            } => {
                let which = self.scalar(self.load(&item(which, number))?)?;
                let is = |variant| self.eq(which, Num::size(variant));
                Ok(self.fixed(match ty {
                    Ty::Variants(sum) => {
                        let each = sum.variants.iter().zip(variants).enumerate();
                        let each = each.map(|(k, (variant, fields))| {
                            let fields = fields.iter().map(part).collect();
                            Val::optional(is(k), Val::Compound(sort_of(&variant.fields), fields))
                        });
                        Val::Compound(variant_sort(sum), each.collect())
                    }
                    _ => Val::optional(is(1), part(&variants[1][0])),
                }))
            }
        }
    }

    /// A place that holds `value`, and that nothing can assign.
    fn fixed(&self, value: Val) -> Place {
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
        let view = |input| self.view(&self.leaf(input)?).map(Val::View);
        let mut chosen = view(last)?;
        for (position, &input) in others.iter().enumerate().rev() {
            let is_it = self.eq(number, Num::size(position));
            let mut leaves = view(input)?.leaves().into_iter();
            chosen = chosen
                .map_leaves(|later| self.select(is_it, leaves.next().unwrap_or(later), later));
        }
        self.place_of(chosen)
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
        match tree {
            Tree::Record { drops: true, .. } => {
                self.refuse("a kernel cannot copy a struct that has a `Drop`: borrow it")
            }
            Tree::Record { record, fields, .. } => Ok(Val::Compound(
                sort_of(record),
                self.load_children(memory, fields.len())?,
            )),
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
