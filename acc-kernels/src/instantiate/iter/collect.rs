//! `collect`, into memory of the iteration's own.

use super::{Adaptor, Counted, Iter};
use crate::instantiate::layout;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Val, View};
use crate::instantiate::{Eval, Evaluator, Stop};
use crate::typed::Ty;

impl Evaluator<'_> {
    /// The most items that `iter` can give.
    fn most_items(&self, iter: &Iter) -> Eval<Num> {
        Ok(match iter {
            Iter::Counted(_) | Iter::Cursor { .. } => self.remaining(iter)?.len,
            Iter::Adapted(inner, Adaptor::Take { left }) => {
                self.min(self.most_items(inner)?, self.read_scalar(left)?)
            }
            Iter::Adapted(_, Adaptor::Flatten { .. })
            | Iter::Cycle(_)
            | Iter::Successors { .. } => Counted::endless(),
            Iter::Adapted(inner, _) => self.most_items(inner)?,
            Iter::Zip(first, second) => self.min(self.most_items(first)?, self.most_items(second)?),
            Iter::Chain(first, second) => match (self.most_items(first)?, self.most_items(second)?)
            {
                (first, second) if [first, second].contains(&Counted::endless()) => {
                    Counted::endless()
                }
                (first, second) => self.add(first, second),
            },
        })
    }

    /// The type of the items, from a loop that is then thrown away.
    pub fn item_type(&self, iter: &Iter) -> Eval<Ty> {
        let mut ty = None;
        self.block(|| {
            self.drive(iter, &mut |item| {
                ty = Some(self.storable(&item)?);
                Err(Stop::Diverged)
            })
        })?;
        ty.map_or_else(|| self.unexpected(), Ok)
    }

    /// A new `Vec` of the items.
    pub fn collect(&self, iter: &Iter, element: &Ty) -> Eval<View> {
        let room = self.most_items(iter)?;
        if room == Counted::endless() {
            let place = self.state_cell(self.empty_vector(element))?;
            let Some(vector) = self.own_vector(&place)? else {
                return self.unexpected();
            };
            self.drive(iter, &mut |item| self.push_to(&vector, &item, None))?;
            return self.view(&place);
        }
        let mut vector = self.allocate_vector(layout::private(element), room);
        let store = |at, item: &Val| self.store(&self.element(&vector, at), item);
        if let Iter::Counted(Counted { source, .. }) = iter {
            self.repeat(room, |at| store(at, &self.item(source, at)?))?;
            return Ok(vector);
        }
        let count = self.state_cell(Num::size(0).into())?;
        self.drive(iter, &mut |item| store(self.bump(&count, 1)?, &item))?;
        vector.axes[0].extent = self.read_scalar(&count)?;
        Ok(vector)
    }
}
