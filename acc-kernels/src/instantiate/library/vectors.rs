//! The methods that change the length of a `Vec` that the kernel has made.
//!
//! Such a `Vec` never moves. Its local [grows](Local::grows): the launch gives it room for all
//! that it can see being stored there.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::cells::CellId;
use crate::instantiate::layout::{private, size};
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Val, View, ViewKind};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{Local, Ty};

/// The part of a cell that holds a `Vec`.
pub struct Vector(CellId, Vec<usize>);

fn is_own(value: &Val) -> bool {
    matches!(value, Val::View(it) if matches!(it.kind, ViewKind::Vector { .. }) && !it.is_ndarray())
}

impl Evaluator<'_> {
    pub fn empty_vector(&self, element: &Ty) -> Val {
        Val::View(self.allocate_vector(private(element), Num::size(0)))
    }

    /// The `Vec` of the kernel's own that `place` is or refers to.
    pub fn own_vector(&self, place: &Place) -> Eval<Option<Vector>> {
        if let Place::Cell(id, path) = self.settled(place)?
            && self.inspect(id, &path, is_own)?
        {
            return Ok(Some(Vector(id, path)));
        }
        (self.pointee(place)?).map_or(Ok(None), |next| self.own_vector(&next))
    }

    fn contents(&self, Vector(id, path): &Vector) -> Eval<View> {
        self.view(&Place::Cell(*id, path.clone()))
    }

    fn set_len(&self, Vector(id, path): &Vector, len: Num) -> Eval<Val> {
        self.prepare_write(*id)?;
        if let Val::View(room) = self.inspect(*id, path, Val::clone)? {
            self.set(room.len(), len);
        }
        Ok(Val::UNIT)
    }

    pub fn push_to(&self, vector: &Vector, item: &Val, name: Option<&str>) -> Eval<()> {
        let view = self.contents(vector)?;
        let most = Local::MOST_GROWN_BYTES / size(&view.first.ty).max(1);
        let name = name.map_or("this `Vec`".into(), |it| format!("`{it}`"));
        let problem = format!("{name} has grown past {most} elements, the most that a GPU allows");
        self.check_limit(self.lt(view.len(), Num::size(most)), problem)?;
        self.grown.borrow_mut().push(view.first.ty.clone());
        self.store(&self.element(&view, view.len()), item)?;
        self.set_len(vector, self.add(view.len(), Num::size(1)))
            .map(drop)
    }

    /// `Vec`s of one type may meet in a variable, so if one of them grows, any may.
    pub fn mark_growing_locals(&self) {
        for (local, element) in &*self.vectors.borrow() {
            self.kernel.borrow_mut().locals[local.index()].grows =
                self.grown.borrow().contains(element);
        }
    }

    pub fn resizing_method(&self, call: &Call<'_>, vector: &Vector, args: &[Val]) -> Eval<Val> {
        let (view, zero) = (self.contents(vector)?, Num::size(0));
        let (len, push) = (view.len(), |item: &Val| {
            self.push_to(vector, item, call.subject.as_deref())
        });
        let take_last = || {
            let last = self.sub(len, Num::size(1));
            self.set_len(vector, last)?;
            self.load(&self.element(&view, last))
        };
        match (call.name, args) {
            ("push", [item]) => push(item).map(|()| Val::UNIT),
            ("extend" | "extend_from_slice", [items]) => {
                let items = self.iterate(items.clone())?;
                self.drive(&items, &mut |item| push(&item))?;
                Ok(Val::UNIT)
            }
            ("pop", []) => self.branch(
                self.ne(len, zero),
                || take_last().map(Val::some),
                || Ok(Val::none()),
            ),
            ("clear", []) => self.set_len(vector, zero),
            ("truncate", [most]) => self.set_len(vector, self.min(len, self.scalar(most.clone())?)),
            ("resize", [wanted, item]) => {
                let wanted = self.scalar(wanted.clone())?;
                self.repeat(self.excess(wanted, len), |_| push(item))?;
                self.set_len(vector, wanted)
            }
            ("swap_remove", [index]) => {
                let index = self.scalar(index.clone())?;
                let message = message![
                    "swap_remove index (is ",
                    index,
                    ") should be < len (is ",
                    len,
                    ")"
                ];
                self.require(call, self.lt(index, len), message)?;
                let slot = self.element(&view, index);
                let removed = self.load(&slot)?;
                self.store(&slot, &take_last()?).map(|()| removed)
            }
            _ => self.unknown(call),
        }
    }
}
