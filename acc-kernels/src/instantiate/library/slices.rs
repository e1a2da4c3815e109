//! The methods of slices, arrays and `Vec`s that keep the elements in their order.

use super::{Call, Receiver};
use crate::instantiate::builder::{Part, message};
use crate::instantiate::iter::{Counted, Iter, Source};
use crate::instantiate::layout::{self, MOST_LEAVES};
use crate::instantiate::number::Num;
use crate::instantiate::value::{Memory, Place, Sort, Val, View};
use crate::instantiate::{Eval, Evaluator, Stop};
use crate::ir::BinaryOp;
use crate::typed::{Scalar, Ty};

impl Evaluator<'_> {
    /// Panics with `message` and the name of the call's variable unless `holds`.
    pub(super) fn require(&self, call: &Call<'_>, holds: Num, message: &[Part]) -> Eval<()> {
        self.check_access(holds, message, call.subject.as_deref(), false)
    }

    /// `&place[index]`, as an `Option`.
    pub(super) fn get(&self, place: &Place, index: Val) -> Eval<Val> {
        let mut is_inside = Num::from(true);
        let part = self.index(place, self.plain(index)?, &mut |holds, _| {
            is_inside = self.and(is_inside, holds);
            Ok(())
        })?;
        Ok(Val::optional(is_inside, Val::Ref(part)))
    }

    /// The methods that need no addresses come first, so that small arrays stay in registers.
    pub(super) fn slice_method(
        &self,
        call: &Call<'_>,
        receiver: &Receiver,
        args: &[Val],
    ) -> Eval<Val> {
        let place = &receiver.place;
        let len = self.length(place)?;
        let last = || self.sub(len, Num::size(1)).into();
        match (call.name, args) {
            ("len", []) => Ok(len.into()),
            ("is_empty", []) => Ok(self.eq(len, Num::size(0)).into()),
            ("get" | "get_mut", [index]) => self.get(place, index.clone()),
            ("first" | "first_mut", []) => self.get(place, Num::size(0).into()),
            ("last" | "last_mut", []) => self.get(place, last()),
            ("as_slice" | "as_mut_slice" | "as_ref" | "as_mut", []) => Ok(Val::Ref(place.clone())),
            ("map", [map]) if let Some(len) = len.known() => self
                .array_from_fn(len as usize, |index| {
                    self.apply(map, self.read(&self.element_at(place, index)?)?)
                }),
            ("clone" | "to_owned", []) => self.with_own_arrays(self.read(place)?),
            ("into_iter", []) if !receiver.borrowed => {
                self.iterate(self.read(place)?).map(Val::from)
            }
            (
                "into" | "try_into" | "cmp" | "partial_cmp" | "eq" | "ne" | "lt" | "le" | "gt"
                | "ge",
                _,
            ) => self.common_method(call, Val::Ref(place.clone()), args),
            ("min" | "max", [_]) => self.common_method(call, self.read(place)?, args),
            _ => self.view_method(call, &self.view(place)?, args),
        }
    }

    fn view_method(&self, call: &Call<'_>, view: &View, args: &[Val]) -> Eval<Val> {
        let (len, zero, one) = (view.len(), Num::size(0), Num::size(1));
        let number = |arg: &Val| self.scalar(arg.clone());
        let element = |index| Val::Ref(Place::Memory(self.element(view, index)));
        let part = |start, len| self.subslice(view, start, len);
        let split = |end: Val, start| {
            let others = part(start, self.sub(len, one)).reference();
            Ok(Val::optional(self.ne(len, zero), Val::pair(end, others)))
        };
        let search = |order: &dyn Fn(Val) -> Eval<Num>| {
            let found = self.bisect(view, order)?;
            self.ok_or(found.clone(), found.children()[0].clone())
        };
        let unit = |()| Val::UNIT;
        match (call.name.trim_end_matches("_mut"), args) {
            ("iter" | "into_iter", []) => Ok(self.elements(view.clone(), false).into()),
            ("chunks" | "chunks_exact" | "rchunks" | "windows", [size]) => {
                Ok(Iter::Counted(self.subslices(call, view.clone(), number(size)?)?).into())
            }
            ("split_at", [middle]) => {
                let middle = number(middle)?;
                self.require(call, self.le(middle, len), message!["mid > len"])?;
                let back = part(middle, self.sub(len, middle));
                Ok(Val::pair(part(zero, middle).reference(), back.reference()))
            }
            ("split_first", []) => split(element(zero), one),
            ("split_last", []) => split(element(self.sub(len, one)), zero),
            ("as_flattened", []) if let Some(row) = View::of_array(&view.first) => {
                Ok(View::slice(row.first.clone(), self.mul(len, row.len())).reference())
            }
            ("to_vec", []) => self.to_vector(view),
            ("contains", [wanted]) => {
                let items = self.elements(view.clone(), false);
                Ok(self
                    .any(&items, |item| self.equals(item, wanted.clone()))?
                    .into())
            }
            (name @ ("starts_with" | "ends_with"), [affix]) => {
                let affix = self.view_of(affix.clone())?;
                let start = if name == "starts_with" {
                    zero
                } else {
                    self.sub(len, affix.len())
                };
                let is_equal = || self.same_elements(&affix, &part(start, affix.len()));
                Ok(self.and_then(self.le(affix.len(), len), is_equal)?.into())
            }
            ("is_sorted", []) => {
                let source = Source::Integers {
                    start: zero,
                    is_open: false,
                };
                let positions = Iter::Counted(Counted {
                    source,
                    len: self.excess(len, one),
                });
                let descends = self.any(&positions, |at| {
                    let at = self.scalar(at)?;
                    Ok(self.not(self.compare(
                        BinaryOp::Le,
                        element(at),
                        element(self.add(at, one)),
                    )?))
                })?;
                Ok(self.not(descends).into())
            }
            ("binary_search", [wanted]) => search(&|item| self.order(item, wanted.clone())),
            ("binary_search_by", [order]) => search(&|item| self.scalar(self.apply(order, item)?)),
            ("binary_search_by_key", [wanted, key]) => {
                search(&|item| self.order(self.apply(key, item)?, wanted.clone()))
            }
            ("partition_point", [predicate]) => {
                let sign = |sign| Num::of(Scalar::I8, sign);
                let found = self.bisect(view, |item| {
                    Ok(self.select(
                        self.scalar(self.apply(predicate, item)?)?,
                        sign(-1),
                        sign(1),
                    ))
                })?;
                Ok(found.children()[0].clone())
            }
            ("fill", [value]) => self.fill(view, value).map(unit),
            ("fill_with", [make]) => {
                let set =
                    |index| self.store(&self.element(view, index), &self.call(make, Vec::new())?);
                self.repeat(len, set).map(unit)
            }
            ("copy_from_slice" | "clone_from_slice", [source]) => {
                let source = self.view_of(source.clone())?;
                self.require_same_length(call, view, &source)?;
                self.copy_elements(view, &source).map(unit)
            }
            _ => self.reordering_method(call, view, args).map(unit),
        }
    }

    pub(super) fn require_same_length(&self, call: &Call<'_>, to: &View, from: &View) -> Eval<()> {
        let message = message![
            call.name,
            ": source slice length (",
            from.len(),
            ") does not match destination slice length (",
            to.len(),
            ")"
        ];
        self.require(call, self.eq(from.len(), to.len()), message)
    }

    fn subslices(&self, call: &Call<'_>, view: View, size: Num) -> Eval<Counted> {
        let name = call.name.trim_end_matches("_mut");
        let piece = if name == "windows" { "window" } else { "chunk" };
        self.require(
            call,
            self.ne(size, Num::size(0)),
            message![piece, " size must be non-zero"],
        )?;
        let total = view.len();
        let (len, source) = match name {
            "windows" => (
                self.excess(total, self.sub(size, Num::size(1))),
                Source::Windows { view, size },
            ),
            "chunks" => (
                self.groups(total, size),
                Source::Chunks {
                    view,
                    size,
                    exact: false,
                },
            ),
            "rchunks" => (
                self.groups(total, size),
                Source::ChunksFromEnd { view, size },
            ),
            _ => (
                self.div(total, size),
                Source::Chunks {
                    view,
                    size,
                    exact: true,
                },
            ),
        };
        Ok(Counted { source, len })
    }

    /// `binary_search_by`. Like std's, it finds the last of equal elements.
    fn bisect(&self, view: &View, order: impl Fn(Val) -> Eval<Num>) -> Eval<Val> {
        let (zero, one) = (Num::size(0), Num::size(1));
        let order_at = |index| order(Val::Ref(Place::Memory(self.element(view, index))));
        let (base, size) = (
            self.state_cell(zero.into())?,
            self.state_cell(view.len().into())?,
        );
        let halve = || {
            let (start, len) = (self.read_scalar(&base)?, self.read_scalar(&size)?);
            let half = self.div(len, Num::size(2));
            let middle = self.add(start, half);
            let is_past = self.order_is(BinaryOp::Gt, order_at(middle)?);
            self.write(&base, &self.select(is_past, start, middle).into())?;
            self.write(&size, &self.sub(len, half).into())
        };
        self.repeat_while(|| Ok(self.lt(one, self.read_scalar(&size)?)), halve)?;
        let decide = || {
            let at = self.read_scalar(&base)?;
            let order = order_at(at)?;
            let position = self.select(self.order_is(BinaryOp::Lt, order), self.add(at, one), at);
            Ok(Val::pair(self.order_is(BinaryOp::Eq, order), position))
        };
        let empty = || Ok(Val::pair(Num::from(false), zero));
        let outcome = self
            .branch(self.ne(view.len(), zero), decide, empty)?
            .leaves();
        Ok(Val::optional(outcome[0], outcome[1]))
    }

    pub(super) fn array_from_fn(&self, len: usize, make: impl Fn(Num) -> Eval<Val>) -> Eval<Val> {
        if len <= MOST_LEAVES {
            let items = (0..len).map(|index| make(Num::size(index)));
            return Ok(Val::Compound(Sort::Array, items.collect::<Eval<_>>()?));
        }
        let level = self.level();
        let mut array: Option<Memory> = None;
        self.repeat(Num::size(len), |index| {
            let item = make(index)?;
            let ty = Ty::Array(layout::private(&self.storable(&item)?).into(), len);
            let memory = array.insert(self.allocate(level, None, ty, Num::size(1)));
            self.store(
                &self.element(&self.view(&Place::Memory(memory.clone()))?, index),
                &item,
            )
        })?;
        array.map(Val::Stored).ok_or(Stop::Diverged)
    }
}
