//! `sum` and `dot` of `ndarray`, which add in that crate's order so that they round alike.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::iter::{Counted, Iter, Source};
use crate::instantiate::layout::zeroed;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Axis, Val, View};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::BinaryOp;

/// How many partial sums `ndarray` keeps over adjacent elements.
const LANES: usize = 8;

/// The term of a sum at some position.
type Terms<'a> = &'a dyn Fn(Num) -> Eval<Val>;

impl Evaluator<'_> {
    pub(super) fn ndarray_sum(&self, view: &View) -> Eval<Val> {
        let (Some(zero), Some((&lane, outer))) = (zeroed(&view.first.ty), view.axes.split_last())
        else {
            return self.unexpected();
        };
        let whole = || {
            let lowest = view.axes.iter().fold(view.first.clone(), |first, &axis| {
                let descends = self.lt(axis.step(), axis.step().like(0));
                let last = self.excess(axis.extent, Num::size(1));
                self.advance(&first, axis, self.select(descends, last, Num::size(0)))
            });
            let all = View::slice(lowest, self.element_count(view));
            self.add_up(&zero, all.len(), true.into(), &|at| {
                self.load(&self.element(&all, at))
            })
        };
        let by_rows = || {
            let rows = self.elements(
                View {
                    axes: outer.into(),
                    ..view.clone()
                },
                false,
            );
            self.fold(&rows, zero.clone(), |sum, start| {
                let start = self.memory_of(&self.place_of(start)?)?;
                let element = |at| self.load(&self.advance(&start, lane, at));
                let row = self.add_up(&zero, lane.extent, self.is_adjacent(lane), &element)?;
                self.arithmetic(BinaryOp::Add, sum, row)
            })
        };
        self.branch(self.is_dense(view), whole, by_rows)
    }

    pub(super) fn ndarray_dot(&self, call: &Call<'_>, left: &View, right: &View) -> Eval<Val> {
        if let (&[rows, lane], [_], vector) | ([_], &[lane, rows], vector) = (
            &left.axes[..],
            &right.axes[..],
            [right, left][left.axes.len() % 2],
        ) {
            let matrix = if left.axes.len() == 2 { left } else { right };
            let product = self.allocate_vector(matrix.first.ty.clone(), rows.extent);
            self.repeat(rows.extent, |at| {
                let (first, axes) = (self.advance(&matrix.first, rows, at), vec![lane]);
                let row = View {
                    first,
                    axes,
                    kind: matrix.kind,
                };
                self.store(
                    &self.element(&product, at),
                    &self.ndarray_dot(call, &row, vector)?,
                )
            })?;
            return Ok(Val::View(self.row_major(product, &[rows.extent])));
        }
        let (Some(zero), &[first], &[second]) =
            (zeroed(&left.first.ty), &left.axes[..], &right.axes[..])
        else {
            return self.refuse("a kernel cannot multiply two matrices with `dot`: take a `row` or a `column` of one");
        };
        let message = message![
            "ndarray: `dot` of the lengths ",
            first.extent,
            " and ",
            second.extent
        ];
        self.require(call, self.eq(first.extent, second.extent), message)?;
        let product = |at| {
            let factor = |view| self.load(&self.element(view, at));
            self.arithmetic(BinaryOp::Mul, factor(left)?, factor(right)?)
        };
        let in_lanes = self.and(self.is_adjacent(first), self.is_adjacent(second));
        self.add_up(&zero, first.extent, in_lanes, &product)
    }

    fn is_adjacent(&self, axis: Axis) -> Num {
        self.eq(axis.step(), axis.step().like(1))
    }

    /// Whether the elements fill a block of memory, in any order of the axes.
    fn is_dense(&self, view: &View) -> Num {
        let steps: Vec<Num> = view
            .axes
            .iter()
            .map(|&axis| self.magnitude(axis.step()))
            .collect();
        let axes = || view.axes.iter().zip(&steps).enumerate();
        axes().fold(true.into(), |is_dense, (number, (axis, &step))| {
            let inside = axes().fold(Num::size(1), |count, (other, (inner, &inner_step))| {
                let is_inner = match other < number {
                    true => self.le(inner_step, step),
                    false => self.lt(inner_step, step),
                };
                self.mul(count, self.select(is_inner, inner.extent, Num::size(1)))
            });
            self.and(
                is_dense,
                self.or(self.le(axis.extent, Num::size(1)), self.eq(step, inside)),
            )
        })
    }

    /// The sum of `len` terms, in order or else `in_lanes`.
    fn add_up(&self, zero: &Val, len: Num, in_lanes: Num, term: Terms<'_>) -> Eval<Val> {
        let plus = |left, right| self.arithmetic(BinaryOp::Add, left, right);
        let rounds = self.select(in_lanes, self.div(len, Num::size(LANES)), Num::size(0));
        let lanes = (0..LANES)
            .map(|_| self.state_cell(zero.clone()))
            .collect::<Eval<Vec<_>>>()?;
        self.repeat(rounds, |round| {
            lanes.iter().enumerate().try_for_each(|(number, lane)| {
                let at = self.add(self.mul(round, Num::size(LANES)), Num::size(number));
                self.write(lane, &plus(self.read(lane)?, term(at)?)?)
            })
        })?;
        let (low, high) = lanes.split_at(LANES / 2);
        let sum = low
            .iter()
            .zip(high)
            .try_fold(zero.clone(), |sum, (low, high)| {
                plus(sum, plus(self.read(low)?, self.read(high)?)?)
            })?;
        let start = self.mul(rounds, Num::size(LANES));
        let source = Source::Integers {
            start,
            is_open: false,
        };
        let rest = Iter::Counted(Counted {
            source,
            len: self.sub(len, start),
        });
        self.fold(&rest, sum, |sum, at| plus(sum, term(self.scalar(at)?)?))
    }
}
