//! The methods of `ndarray` that make views. Those that compute are stand-ins.
//!
//! An array that a kernel makes is a `Vec` whose axes have strides, in row-major order.

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::indexing::Bounds;
use crate::instantiate::iter::{Counted, Iter, Source, index_pattern};
use crate::instantiate::layout::private;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Axis, Place, Sort, Val, View, ViewKind};
use crate::instantiate::{Eval, Evaluator};
use crate::typed::{Scalar, Ty};

impl View {
    /// Whether Rust knows it as an `ndarray` array or view.
    pub fn is_ndarray(&self) -> bool {
        self.kind == ViewKind::Strided || self.axes.iter().any(|axis| axis.stride.is_some())
    }

    fn with_axes(&self, axes: Vec<Axis>) -> Self {
        Self {
            first: self.first.clone(),
            axes,
            kind: ViewKind::Strided,
        }
    }
}

fn counted(source: Source, len: Num) -> Val {
    Iter::Counted(Counted { source, len }).into()
}

impl Axis {
    pub(super) fn step(self) -> Num {
        self.stride.unwrap_or(Num::of(Scalar::I64, 1))
    }
}

impl Evaluator<'_> {
    pub(super) fn ndarray_method(&self, call: &Call<'_>, view: &View, args: &[Val]) -> Eval<Val> {
        let view = &view.with_axes(view.axes.clone());
        let extents: Vec<Num> = view.axes.iter().map(|axis| axis.extent).collect();
        let split = |axis: usize| self.split_axis(call, view, Num::size(axis));
        let split_at = |axis: &Val| self.split_axis(call, view, self.axis_number(axis)?);
        let lanes = |(outer, lane)| self.lanes(outer, vec![lane]);
        let subviews =
            |(inner, axis): (View, _)| self.lanes(view.with_axes(vec![axis]), inner.axes);
        let index_axis = |(rest, axis): (View, Axis), index: &Val| {
            let index = self.scalar(index.clone())?;
            self.require_below(call, index, axis.extent)?;
            let first = self.advance(&rest.first, axis, index);
            Ok(Val::View(View { first, ..rest }))
        };
        Ok(
            match (call.name.trim_end_matches("_mut"), args, &extents[..]) {
                ("dim", [], [_, ..]) => index_pattern(extents),
                ("shape", [], _) => self.lend(Val::Compound(
                    Sort::Array,
                    extents.into_iter().map(Val::from).collect(),
                ))?,
                ("nrows", [], &[extent, _]) | ("ncols", [], &[_, extent]) => extent.into(),
                ("len_of", [axis], [_, ..]) => split_at(axis)?.1.extent.into(),
                ("ndim", [], _) => Num::size(extents.len()).into(),
                ("len", [], _) => self.element_count(view).into(),
                ("is_empty", [], _) => self.eq(self.element_count(view), Num::size(0)).into(),
                ("get", [index], _) => self.get(&Place::View(view.clone()), index.clone())?,
                ("row", [index], [_, _]) => index_axis(split(0)?, index)?,
                ("column", [index], [_, _]) => index_axis(split(1)?, index)?,
                ("index_axis", [axis, index], [_, ..]) => index_axis(split_at(axis)?, index)?,
                ("slice", [items], _) => Val::View(self.sliced(call, view, items.clone())?),
                ("diag", [], &[rows, columns]) => Val::View(view.with_axes(vec![Axis {
                    extent: self.min(rows, columns),
                    stride: Some(self.add(view.axes[0].step(), view.axes[1].step())),
                }])),
                ("into_scalar", [], []) => Val::Ref(Place::Memory(view.first.clone())),
                ("view", [], _) => Val::View(view.clone()),
                ("t", [], _) => {
                    Val::View(view.with_axes(view.axes.iter().rev().copied().collect()))
                }
                ("sum", [], _) => self.ndarray_sum(view)?,
                ("dot", [other], _) => {
                    self.ndarray_dot(call, view, &self.view_of(other.clone())?)?
                }
                ("swap", [first, second], _) => {
                    self.swap_elements(call, view, first, second)?;
                    Val::UNIT
                }
                ("iter" | "into_iter", [], _) => self.elements(view.clone(), false).into(),
                ("indexed_iter", [], [_, ..]) => {
                    counted(Source::Indexed(view.clone()), self.element_count(view))
                }
                ("rows", [], [_, ..]) => lanes(split(extents.len() - 1)?),
                ("columns", [], [_, ..]) => lanes(split(0)?),
                ("lanes", [axis], [_, ..]) => lanes(split_at(axis)?),
                ("outer_iter", [], [_, ..]) => subviews(split(0)?),
                ("axis_iter", [axis], [_, ..]) => subviews(split_at(axis)?),
                ("windows" | "exact_chunks", [shape], _) => {
                    self.blocks(call, view, shape.clone())?
                }
                ("axis_chunks_iter", [axis, size], _) => self.slabs(
                    call,
                    view,
                    self.axis_number(axis)?,
                    self.scalar(size.clone())?,
                )?,
                _ => return self.unknown(call),
            },
        )
    }

    /// The value of the constructor `name`, if there is one for these arguments.
    pub(super) fn new_ndarray(&self, name: &str, args: &[Val]) -> Eval<Option<View>> {
        let (extents, items) = match (name, args) {
            ("from_elem" | "from_shape_fn", [shape, item]) => {
                let extents = self.plain(shape.clone())?.leaves();
                let make = |position| match name {
                    "from_elem" => Ok(item.clone()),
                    _ => self.apply(item, self.indices_at(position, &extents)),
                };
                let count = extents
                    .iter()
                    .fold(Num::size(1), |all, &it| self.mul(all, it));
                let mut element = None;
                // This block is thrown away.
                self.block(|| {
                    self.storable(&make(self.fresh(Scalar::U64, None))?)
                        .map(|ty| element = Some(ty))
                })?;
                let Some(element) = element else {
                    return Ok(None);
                };
                let items = self.allocate_vector(private(&element), count);
                self.repeat(count, |at| {
                    self.store(&self.element(&items, at), &make(at)?)
                })?;
                (extents, items)
            }
            ("from", [slice @ Val::Ref(_)]) => {
                let slice = self.view_of(slice.clone())?;
                if slice.is_ndarray() || matches!(slice.first.ty, Ty::Array(..)) {
                    return Ok(None);
                }
                (vec![slice.len()], slice.with_axes(slice.axes.clone()))
            }
            ("from_vec" | "from" | "from_iter" | "arr1", [items]) => {
                if matches!(items, Val::View(it) if it.is_ndarray()) && name == "from" {
                    return Ok(None);
                }
                let items = match self.iterate(items.clone())? {
                    items if name == "arr1" => self.adapt("copied", items, &[])?,
                    items => Some(items),
                };
                let Some(items) = items else { return Ok(None) };
                let items = self.collect(&items, &self.item_type(&items)?)?;
                if matches!(items.first.ty, Ty::Array(..)) {
                    return Ok(None);
                }
                (vec![items.len()], items)
            }
            _ => return Ok(None),
        };
        Ok(Some(self.row_major(items, &extents)))
    }

    fn indices_at(&self, mut position: Num, extents: &[Num]) -> Val {
        let mut indices = Vec::new();
        for &extent in extents.iter().skip(1).rev() {
            indices.insert(0, self.rem(position, extent));
            position = self.div(position, extent);
        }
        indices.insert(0, position);
        index_pattern(indices)
    }

    /// The new array of this shape whose elements are `items`.
    pub fn row_major(&self, items: View, extents: &[Num]) -> View {
        let (mut axes, mut stride) = (Vec::new(), Num::of(Scalar::I64, 1));
        for &extent in extents.iter().rev() {
            axes.insert(
                0,
                Axis {
                    extent,
                    stride: Some(stride),
                },
            );
            stride = self.mul(stride, self.cast(extent, Scalar::I64));
        }
        View { axes, ..items }
    }

    /// The axes of the result of an operator.
    pub(super) fn common_axes(&self, left: &View, right: &View) -> Vec<Axis> {
        let (long, short) = match left.axes.len() < right.axes.len() {
            true => (right, left),
            false => (left, right),
        };
        let mut axes = long.axes.clone();
        for (axis, other) in axes.iter_mut().rev().zip(short.axes.iter().rev()) {
            axis.extent = self.select(
                self.eq(axis.extent, Num::size(1)),
                other.extent,
                axis.extent,
            );
        }
        axes
    }

    fn axis_number(&self, axis: &Val) -> Eval<Num> {
        match self.plain(axis.clone())?.children() {
            [Val::Scalar(number)] => Ok(*number),
            _ => self.unexpected(),
        }
    }

    fn require_below(&self, call: &Call<'_>, index: Num, extent: Num) -> Eval<()> {
        let message = message![
            "ndarray: index ",
            index,
            " is out of bounds for an axis of length ",
            extent
        ];
        self.require(call, self.lt(index, extent), message)
    }

    /// `view` without the axis of this number, and that axis.
    fn split_axis(&self, call: &Call<'_>, view: &View, number: Num) -> Eval<(View, Axis)> {
        let rank = Num::size(view.axes.len());
        let message = message!["ndarray: there is no axis ", number, " among ", rank];
        self.require(call, self.lt(number, rank), message)?;
        let (mut taken, mut rest) = (view.axes[0], Vec::new());
        for (position, pair) in view.axes.windows(2).enumerate() {
            let is_later = self.lt(Num::size(position), number);
            let pick = |then: Axis, otherwise: Axis| Axis {
                extent: self.select(is_later, then.extent, otherwise.extent),
                stride: Some(self.select(is_later, then.step(), otherwise.step())),
            };
            taken = pick(pair[1], taken);
            rest.push(pick(pair[0], pair[1]));
        }
        Ok((view.with_axes(rest), taken))
    }

    /// A view with the axes `lane` from each element of `outer`.
    fn lanes(&self, outer: View, lane: Vec<Axis>) -> Val {
        let len = self.element_count(&outer);
        counted(Source::Lanes { outer, lane }, len)
    }

    /// `windows` or `exact_chunks`.
    fn blocks(&self, call: &Call<'_>, view: &View, shape: Val) -> Eval<Val> {
        let sizes = self.plain(shape)?.leaves();
        if sizes.len() != view.axes.len() {
            return self.unexpected();
        }
        let (mut outer, mut block) = (Vec::new(), Vec::new());
        for (&axis, size) in view.axes.iter().zip(sizes) {
            self.require_size(call, size)?;
            outer.push(match call.name {
                "windows" => Axis {
                    extent: self.excess(axis.extent, self.sub(size, Num::size(1))),
                    ..axis
                },
                _ => Axis {
                    extent: self.div(axis.extent, size),
                    stride: Some(self.mul(axis.step(), self.cast(size, Scalar::I64))),
                },
            });
            block.push(Axis {
                extent: size,
                ..axis
            });
        }
        Ok(self.lanes(view.with_axes(outer), block))
    }

    fn require_size(&self, call: &Call<'_>, size: Num) -> Eval<()> {
        let message = message!["ndarray: the size for `", call.name, "` must not be zero"];
        self.require(call, self.ne(size, Num::size(0)), message)
    }

    /// `axis_chunks_iter`.
    fn slabs(&self, call: &Call<'_>, view: &View, axis: Num, size: Num) -> Eval<Val> {
        let Some(axis) = axis
            .known()
            .map(|it| it as usize)
            .filter(|&it| it < view.axes.len())
        else {
            return self.refuse(format!(
                "`{}` needs a constant axis, as in `Axis(0)`",
                call.name
            ));
        };
        self.require_size(call, size)?;
        let (len, view) = (self.groups(view.axes[axis].extent, size), view.clone());
        Ok(counted(Source::Slabs { view, axis, size }, len))
    }

    /// `view.slice(s![..])`, whose items arrive as a tuple.
    fn sliced(&self, call: &Call<'_>, view: &View, items: Val) -> Eval<View> {
        let items = self.plain(items)?;
        if !matches!(&items, Val::Compound(Sort::Tuple, all) if all.len() == view.axes.len()) {
            return self.refuse("write the `s![..]` in the loop, with one item for each axis");
        }
        let mut part = view.with_axes(Vec::new());
        for (item, &axis) in items.children().iter().zip(&view.axes) {
            let start = match self.bounds(item)? {
                Some(bounds) => {
                    let (start, extent) = self.range_on(call, &bounds, axis.extent)?;
                    part.axes.push(Axis { extent, ..axis });
                    start
                }
                None => {
                    let index = self.position_on(self.scalar(item.clone())?, axis.extent);
                    self.require_below(call, index, axis.extent)?;
                    index
                }
            };
            part.first = self.advance(&part.first, axis, start);
        }
        Ok(part)
    }

    /// A negative index counts from the end.
    fn position_on(&self, index: Num, extent: Num) -> Num {
        let position = self.cast(index, Scalar::U64);
        match index.ty.is_signed() {
            true => self.select(
                self.lt(index, index.like(0)),
                self.add(position, extent),
                position,
            ),
            false => position,
        }
    }

    /// The start and the length of a range.
    fn range_on(&self, call: &Call<'_>, bounds: &Bounds, extent: Num) -> Eval<(Num, Num)> {
        let start = bounds
            .start
            .map_or(Num::size(0), |it| self.position_on(it, extent));
        let past = |end| {
            self.add(
                self.position_on(end, extent),
                Num::size(bounds.inclusive.into()),
            )
        };
        let end = bounds.end.map_or(extent, past);
        for bound in [start, end] {
            let message = message![
                "ndarray: the slice bound ",
                bound,
                " is past an axis of length ",
                extent
            ];
            self.require(call, self.le(bound, extent), message)?;
        }
        Ok((start, self.excess(end, start)))
    }

    /// `view`, repeated along the axes that it lacks or that have one element, to fit `axes`.
    pub(super) fn broadcast(&self, view: &View, axes: &[Axis]) -> Eval<View> {
        let Some(missing) = axes.len().checked_sub(view.axes.len()) else {
            return self.unexpected();
        };
        let still = Num::of(Scalar::I64, 0);
        let lacking = Axis {
            extent: Num::size(1),
            stride: Some(still),
        };
        let own = std::iter::repeat_n(lacking, missing).chain(view.axes.iter().copied());
        let subject = self.stand_in_caller().and_then(|caller| caller.subject);
        let fit = |(own, wanted): (Axis, &Axis)| {
            let is_equal = self.eq(own.extent, wanted.extent);
            let message = message![
                "ndarray: could not broadcast an axis of length ",
                own.extent,
                " to ",
                wanted.extent
            ];
            let fits = self.or(is_equal, self.eq(own.extent, Num::size(1)));
            self.check_access(fits, message, subject.as_deref(), false)?;
            Ok(Axis {
                extent: wanted.extent,
                stride: Some(self.select(is_equal, own.step(), still)),
            })
        };
        Ok(view.with_axes(own.zip(axes).map(fit).collect::<Eval<_>>()?))
    }
}
