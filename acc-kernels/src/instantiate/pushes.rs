//! `v.push(x)` in a parallel nest. An item's place is the count of those before it, which a scan gives.

use super::layout::size;
use super::number::Num;
use super::scope::path_of;
use super::value::{Memory, Val, View};
use super::{Eval, Evaluator};
use crate::ir::{self, Atomic, LoopDirective, ReductionOp};
use crate::typed::{Outlet, Reduction, Scalar, UnaryOp};

/// The new end of a `Vec`.
#[derive(Clone)]
pub struct Tail<'p> {
    place: &'p ir::Place,
    header: Num,
    items: View,
    /// Absent where every iteration pushes.
    count: Option<Count>,
}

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
                Some(buffer) if size(&own.ty) > 0 => buffer.outlet = Some(outlet),
                _ => return self.refuse(format!("a kernel cannot push to `{name}`")),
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
            });
        }
        Ok(())
    }

    /// Runs one iteration of the nest. The last one says how much has been pushed.
    pub fn with_tails(&self, is_last: Num, iteration: impl FnOnce() -> Eval<()>) -> Eval<()> {
        let tails = self.tails.borrow().clone();
        let mut counted = tails.iter().filter_map(|it| Some((it, it.count?)));
        for (_, Count { total, running }) in counted.clone() {
            self.set(running, self.unary(UnaryOp::Prefix, total));
        }
        iteration()?;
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
        let index = tail.count.map_or(position, |it| self.copy(it.running));
        self.store(&self.element(&tail.items, index), item)?;
        for counter in tail.count.into_iter().flat_map(|it| [it.running, it.total]) {
            self.set(counter, self.add(counter, Num::size(1)));
        }
        Ok(Val::UNIT)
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
