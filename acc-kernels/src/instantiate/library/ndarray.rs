//! The methods of `ndarray` arrays and views.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::iter::{Counted, Iter, Source, index_pattern};
use crate::instantiate::number::Num;
use crate::instantiate::value::{Axis, Place, Sort, Val, View};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::Scalar;

/// `view` without the axis of this number, and that axis.
fn split(view: &View, axis: usize) -> (View, Axis) {
    let mut rest = view.clone();
    let axis = rest.axes.remove(axis);
    (rest, axis)
}

impl Evaluator<'_> {
    pub(super) fn ndarray_method(&self, call: &Call<'_>, view: &View, args: &[Val]) -> Eval<Val> {
        let extents: Vec<Num> = view.axes.iter().map(|axis| axis.extent).collect();
        let counted = |source, len| Val::from(Iter::Counted(Counted { source, len }));
        let lanes = |axis| {
            let (outer, lane) = split(view, axis);
            let len = self.element_count(&outer);
            counted(
                Source::Lanes {
                    outer,
                    lane: vec![lane],
                },
                len,
            )
        };
        Ok(
            match (call.name.trim_end_matches("_mut"), args, &extents[..]) {
                ("dim", [], [_, ..]) => index_pattern(extents),
                ("shape", [], _) => self.lend(Val::Compound(
                    Sort::Array,
                    extents.into_iter().map(Val::from).collect(),
                ))?,
                ("nrows", [], &[extent, _]) | ("ncols", [], &[_, extent]) => extent.into(),
                ("ndim", [], _) => Num::size(extents.len()).into(),
                ("len", [], _) => self.element_count(view).into(),
                ("is_empty", [], _) => self.eq(self.element_count(view), Num::size(0)).into(),
                ("get", [index], _) => self.get(&Place::View(view.clone()), index.clone())?,
                ("row", [index], [_, _]) => self.index_axis(call, view, 0, index)?,
                ("column", [index], [_, _]) => self.index_axis(call, view, 1, index)?,
                ("sum", [], _) => self.ndarray_sum(view)?,
                ("dot", [other], _) => {
                    self.ndarray_dot(call, view, &self.view_of(other.clone())?)?
                }
                ("view", [], _) => Val::View(view.clone()),
                ("t", [], _) => Val::View(View {
                    axes: view.axes.iter().rev().copied().collect(),
                    ..view.clone()
                }),
                ("iter" | "into_iter", [], _) => self.elements(view.clone(), false).into(),
                ("indexed_iter", [], [_, ..]) => {
                    counted(Source::Indexed(view.clone()), self.element_count(view))
                }
                ("rows", [], [_, ..]) => lanes(extents.len() - 1),
                ("columns", [], [_, ..]) => lanes(0),
                ("outer_iter", [], &[len, ..]) => {
                    let (inner, axis) = split(view, 0);
                    let outer = View {
                        axes: vec![axis],
                        ..view.clone()
                    };
                    counted(
                        Source::Lanes {
                            outer,
                            lane: inner.axes,
                        },
                        len,
                    )
                }
                ("swap", [first, second], _) => self
                    .swap_elements(call, view, first, second)
                    .map(|()| Val::UNIT)?,
                ("fill", [value], _) => {
                    let set = |at| self.store(&self.locate(view, at).0, value);
                    self.repeat(self.element_count(view), set)
                        .map(|()| Val::UNIT)?
                }
                ("assign", [source], _) => {
                    let source = self.broadcast(call, self.view_of(source.clone())?, &view.axes)?;
                    let copy = |at| {
                        self.store(
                            &self.locate(view, at).0,
                            &self.load(&self.locate(&source, at).0)?,
                        )
                    };
                    self.repeat(self.element_count(view), copy)
                        .map(|()| Val::UNIT)?
                }
                _ => return self.unknown(call),
            },
        )
    }

    fn index_axis(&self, call: &Call<'_>, view: &View, axis: usize, index: &Val) -> Eval<Val> {
        let index = self.scalar(index.clone())?;
        self.require_on_axis(view, axis, index, &mut |holds, message| {
            self.require(call, holds, message)
        })?;
        let (rest, axis) = split(view, axis);
        Ok(Val::View(View {
            first: self.advance(&rest.first, axis, index),
            ..rest
        }))
    }

    /// `view`, repeated along the axes that it lacks or that have one element, to fit `axes`.
    fn broadcast(&self, call: &Call<'_>, view: View, axes: &[Axis]) -> Eval<View> {
        let Some(missing) = axes.len().checked_sub(view.axes.len()) else {
            return self.unexpected();
        };
        let still = Num::of(Scalar::I64, 0);
        let lacking = Axis {
            extent: Num::size(1),
            stride: Some(still),
        };
        let own = std::iter::repeat_n(lacking, missing).chain(view.axes.iter().copied());
        let fit = |(own, wanted): (Axis, &Axis)| {
            let is_equal = self.eq(own.extent, wanted.extent);
            let message = message![
                "ndarray: could not broadcast an axis of length ",
                own.extent,
                " to ",
                wanted.extent
            ];
            self.require(
                call,
                self.or(is_equal, self.eq(own.extent, Num::size(1))),
                message,
            )?;
            let stride = own
                .stride
                .map(|stride| self.select(is_equal, stride, still));
            Ok(Axis {
                extent: wanted.extent,
                stride,
            })
        };
        let axes = own.zip(axes).map(fit).collect::<Eval<_>>()?;
        Ok(View { axes, ..view })
    }
}
