//! Marks the memory that a parallel loop's header lends to one iteration alone.

use super::Evaluator;
use super::iter::Source;
use super::value::{Home, Memory, Place, Val, View};
use crate::typed::{Reg, Ty};

impl Evaluator<'_> {
    /// Gives each chunk, row or record in `item` a pointer register of its own, and lists those.
    pub fn mark_items(&self, source: &Source, item: &mut Val, marked: &mut Vec<Reg>) {
        match (source, item) {
            (Source::Forward { inner, .. } | Source::Backward { inner, .. }, item) => {
                self.mark_items(inner, item, marked);
            }
            (Source::Zip(first, second), Val::Compound(_, pair)) => {
                self.mark_items(first, &mut pair[0], marked);
                self.mark_items(second, &mut pair[1], marked);
            }
            (Source::Enumerate(inner), Val::Compound(_, pair)) => {
                self.mark_items(inner, &mut pair[1], marked);
            }
            (Source::Indexed(_), Val::Compound(_, pair)) => self.mark(&mut pair[1], marked),
            (
                Source::Elements(_)
                | Source::Lanes { .. }
                | Source::Chunks { .. }
                | Source::ChunksFromEnd { .. },
                item,
            ) => self.mark(item, marked),
            _ => {}
        }
    }

    fn mark(&self, item: &mut Val, marked: &mut Vec<Reg>) {
        let start = match item {
            Val::View(View { first, .. }) | Val::Ref(Place::View(View { first, .. })) => first,
            Val::Ref(Place::Memory(Memory {
                ty: Ty::Scalar(_), ..
            })) => return,
            Val::Ref(Place::Memory(memory)) => memory,
            _ => return,
        };
        if start.home != Home::Frozen {
            start.address = self.copy(start.address);
            marked.extend(start.address.register());
        }
    }
}
