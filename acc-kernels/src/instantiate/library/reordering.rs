//! The methods that move the elements of a slice about.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Val, View};
use crate::instantiate::{Eval, Evaluator};

impl Evaluator<'_> {
    pub(super) fn reordering_method(&self, call: &Call<'_>, view: &View, args: &[Val]) -> Eval<()> {
        let len = view.len();
        let element = |view, index| Place::Memory(self.element(view, index));
        match (call.name, args) {
            ("swap", [first, second]) => self.swap_elements(call, view, first, second),
            ("swap_with_slice", [other]) => {
                let other = self.view_of(other.clone())?;
                self.require_same_length(call, view, &other)?;
                self.repeat(len, |at| {
                    self.swap(&element(view, at), &element(&other, at))
                        .map(drop)
                })
            }
            ("reverse", []) => self.reverse(view),
            (name @ ("rotate_left" | "rotate_right"), [by]) => {
                let by = self.scalar(by.clone())?;
                let (argument, front) = match name {
                    "rotate_left" => ("mid", by),
                    _ => ("k", self.sub(len, by)),
                };
                let message = message!["assertion failed: ", argument, " <= self.len()"];
                self.require(call, self.le(by, len), message)?;
                self.reverse(&self.subslice(view, Num::size(0), front))?;
                self.reverse(&self.subslice(view, front, self.sub(len, front)))?;
                self.reverse(view)
            }
            ("copy_within", [range, to]) => {
                self.copy_within(call, view, range, self.scalar(to.clone())?)
            }
            _ => self.unknown(call),
        }
    }

    pub(super) fn swap_elements(
        &self,
        call: &Call<'_>,
        view: &View,
        first: &Val,
        second: &Val,
    ) -> Eval<()> {
        let place = Place::View(view.clone());
        let element = |index: &Val| {
            self.index(&place, index.clone(), &mut |holds, message| {
                self.require(call, holds, message)
            })
        };
        self.swap(&element(first)?, &element(second)?).map(drop)
    }

    fn reverse(&self, view: &View) -> Eval<()> {
        let last = self.sub(view.len(), Num::size(1));
        let element = |index| Place::Memory(self.element(view, index));
        self.repeat(self.div(view.len(), Num::size(2)), |at| {
            self.swap(&element(at), &element(self.sub(last, at)))
                .map(drop)
        })
    }

    fn copy_within(&self, call: &Call<'_>, view: &View, range: &Val, to: Num) -> Eval<()> {
        let Some(bounds) = self.bounds(range)? else {
            return self.unexpected();
        };
        let source = self.index_range(view, &bounds, &mut |holds, message| {
            self.require(call, holds, message)
        })?;
        let count = source.len();
        let fits = self.le(to, self.sub(view.len(), count));
        self.require(call, fits, message!["dest is out of bounds"])?;
        let destination = self.subslice(view, to, count);
        let goes_down = self.le(to, bounds.start.unwrap_or(Num::size(0)));
        self.when(goes_down, || self.copy_elements(&destination, &source))?;
        self.when(self.not(goes_down), || {
            self.repeat(count, |done| {
                let at = self.sub(self.sub(count, Num::size(1)), done);
                self.store(
                    &self.element(&destination, at),
                    &self.load(&self.element(&source, at))?,
                )
            })
        })
    }
}
