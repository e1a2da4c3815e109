//! `v.push(x)` in a parallel nest. An item's place is the count of those before it, which a scan gives.

use super::layout::{size, zeroed};
use super::messages::HEAD_BYTES;
use super::number::Num;
use super::scope::path_of;
use super::value::{Memory, Place, Val, View, ViewKind};
use super::{Eval, Evaluator};
use crate::ir::{self, Atomic, LoopDirective, ReductionOp, Usage};
use crate::typed::{Outlet, Reduction, Rows, Scalar, Tree, Ty, UnaryOp};

/// The new end of a `Vec`.
#[derive(Clone)]
pub struct Tail<'p> {
    place: &'p ir::Place,
    header: Num,
    items: View,
    /// Absent where every iteration pushes.
    count: Option<Count>,
    /// Whether the iteration has pushed, and what, if the item is stored only at its end.
    waiting: Option<Place>,
    /// Its items are `Vec`s, and `items` tells only the type of their elements.
    holds_rows: bool,
}

const ONLY_PLAIN_DATA: &str =
    "a kernel can collect, push or give as an error only plain data, or a `Vec` of that";

#[derive(Clone, Copy)]
struct Count {
    /// The accumulator of the scan.
    total: Num,
    /// Its sequential value.
    running: Num,
}

impl<'p> Evaluator<'p> {
    /// Makes an outlet of each `Vec` that the nest pushes to.
    pub fn open_tails(&self, directive: &'p LoopDirective) -> Eval<()> {
        for clause in directive
            .reductions
            .iter()
            .filter(|it| it.op == ReductionOp::Push)
        {
            let name = self.path_name(&clause.place);
            let own = self
                .view(&self.target(&self.resolve(&clause.place)?)?.place)?
                .first;
            if let Ty::Item(tree) = &own.ty {
                self.open_rows(&clause.place, tree)?;
                continue;
            }
            let outlet = Outlet::Items {
                bytes: size(&own.ty),
                is_full: clause.form.is_certain,
            };
            match self
                .kernel
                .borrow_mut()
                .buffers
                .iter_mut()
                .find(|it| it.name == name)
            {
                // Any other input is a leaf of a tree, such as a list of `Box`es.
                Some(buffer)
                    if size(&own.ty) > 0
                        && buffer.input.index() < self.program.region.captures.len() =>
                {
                    buffer.outlet = Some(outlet)
                }
                _ => return self.refuse(ONLY_PLAIN_DATA),
            }
            let first = Memory {
                address: self.offset(own.address, Num::size(Outlet::HEADER_BYTES), 1),
                ..own
            };
            let count = (!clause.form.is_certain).then(|| Count {
                total: self.copy(Num::size(0)),
                running: self.fresh(Scalar::U64, None),
            });
            self.tails.borrow_mut().push(Tail {
                place: &clause.place,
                header: own.address,
                items: View::slice(first, Num::size(0)),
                count,
                waiting: None,
                holds_rows: false,
            });
        }
        Ok(())
    }

    /// Makes an outlet of the buffer that has the elements of the rows `tree`.
    fn open_rows(&self, place: &'p ir::Place, tree: &Tree) -> Eval<()> {
        let name = self.path_name(place);
        let input = match tree {
            Tree::List {
                rows: Rows::Even(_) | Rows::Ragged(_),
                elements,
            } if let Tree::Column(input) = **elements => Some(input),
            Tree::Inputs(inputs) => inputs.first().copied(),
            _ => None,
        };
        let elements = input.map(|it| self.view(&self.leaf(it)?)).transpose()?;
        let Some(View { first, .. }) = elements.filter(|it| it.kind == ViewKind::Slice) else {
            return self.refuse(ONLY_PLAIN_DATA);
        };
        for buffer in &mut self.kernel.borrow_mut().buffers {
            if Some(buffer.input) == input {
                buffer.name.clone_from(&name);
                buffer.outlet = Some(Outlet::Rows {
                    bytes: size(&first.ty),
                });
            }
        }
        self.tails.borrow_mut().push(Tail {
            place,
            header: first.address,
            items: View::slice(first, Num::size(0)),
            count: None,
            waiting: None,
            holds_rows: true,
        });
        Ok(())
    }

    fn push_row(&self, tail: &Tail<'_>, position: Num, row: &Val) -> Eval<Val> {
        // The launch tells from the locals how much room the rows may need.
        let Val::View(
            row @ View {
                kind: ViewKind::Vector { .. },
                ..
            },
        ) = row
        else {
            return self.refuse("a kernel can push only a row that it has made: `clone` it");
        };
        let bytes = self.mul(row.len(), Num::size(size(&tail.items.first.ty)));
        let bytes = self.with_head(bytes);
        let start = self.count(tail.header, 0, bytes);
        let room = self.offset(tail.header, Num::size(1), size_of::<u64>());
        let fits = self.le(self.add(start, bytes), self.load_scalar(room, Scalar::U64));
        self.when(fits, || {
            let at = |skipped| self.offset(tail.header, self.add(start, Num::size(skipped)), 1);
            self.store_head(at(Outlet::HEADER_BYTES), [position, row.len()]);
            let first = Memory {
                address: at(Outlet::HEADER_BYTES + HEAD_BYTES),
                ..tail.items.first.clone()
            };
            self.copy_elements(&View::slice(first, row.len()), row)
        })?;
        Ok(Val::UNIT)
    }

    /// Runs one iteration of the nest. The last one says how much has been pushed.
    pub fn with_tails(&self, is_last: Num, iteration: impl FnOnce() -> Eval<()>) -> Eval<()> {
        // What comes after the scan may not decide a push by what it writes, so then the push waits.
        let mut captures = self.program.region.captures.iter();
        let waits = captures.any(|it| matches!(it.usage, Usage::Written | Usage::MaybeWritten));
        let mut tails = self.tails.borrow().clone();
        for tail in tails.iter_mut().filter(|it| waits && it.count.is_some()) {
            let blank = zeroed(&tail.items.first.ty).filter(Val::is_plain);
            let nothing = blank.map(|it| self.state_cell(Val::pair(Num::from(false), it)));
            tail.waiting = nothing.transpose()?;
        }
        self.tails.replace(tails.clone());
        let mut counted = tails.iter().filter_map(|it| Some((it, it.count?)));
        let scan = |is_late: bool| {
            for (_, count) in counted
                .clone()
                .filter(|it| it.0.waiting.is_some() == is_late)
            {
                self.set(count.running, self.unary(UnaryOp::Prefix, count.total));
            }
        };
        scan(false);
        iteration()?;
        scan(true);
        for (tail, waiting) in tails
            .iter()
            .filter_map(|it| Some((it, it.waiting.as_ref()?)))
        {
            let is_pushed = self.read_scalar(&self.child(waiting, 0)?)?;
            let item = self.read(&self.child(waiting, 1)?)?;
            self.when(is_pushed, || self.store_item(tail, Num::size(0), &item))?;
        }
        counted.try_for_each(|(tail, count)| {
            self.when(is_last, || {
                let bytes = self.mul(count.running, Num::size(size(&tail.items.first.ty)));
                self.store_scalar(tail.header, bytes);
                Ok(())
            })
        })
    }

    pub fn push_expr(&self, atomic: &Atomic, item: &Val) -> Eval<Val> {
        let path = path_of(&atomic.place).filter(|_| self.scope.borrow().routine.is_none());
        let tail = self
            .tails
            .borrow()
            .iter()
            .find(|it| Some(it.place) == path.as_ref())
            .cloned();
        let (Some(tail), Some(position)) = (tail, self.position.get()) else {
            return self.refuse(
                "a kernel can push only to a `Vec` that its outermost parallel loop shares",
            );
        };
        if tail.holds_rows {
            return self.push_row(&tail, position, item);
        }
        match &tail.waiting {
            Some(waiting) => self.write(waiting, &Val::pair(Num::from(true), item.clone()))?,
            None => self.store_item(&tail, position, item)?,
        }
        Ok(Val::UNIT)
    }

    /// `position` is the item's where every iteration pushes.
    fn store_item(&self, tail: &Tail<'_>, position: Num, item: &Val) -> Eval<()> {
        let index = tail.count.map_or(position, |it| self.copy(it.running));
        self.store(&self.element(&tail.items, index), item)?;
        for counter in tail.count.into_iter().flat_map(|it| [it.running, it.total]) {
            self.set(counter, self.add(counter, Num::size(1)));
        }
        Ok(())
    }

    /// The scans that count the items.
    pub fn tail_counts(&self) -> Eval<Vec<Reduction>> {
        let tails = self.tails.borrow().clone();
        let counted = tails
            .iter()
            .filter_map(|it| Some((it.place, it.count?.total)));
        let reductions = counted.map(|(place, total)| {
            let incoming = self.fresh(Scalar::U64, None);
            let (combine, _) = self.block(|| {
                self.set(total, self.add(total, incoming));
                Ok(())
            })?;
            Ok(Reduction {
                name: self.path_name(place),
                accumulators: Vec::from_iter(total.register()),
                identity: vec![Num::size(0).operand],
                incoming: Vec::from_iter(incoming.register()),
                combine,
                ordered: true,
                is_own: false,
            })
        });
        reductions.collect()
    }
}
