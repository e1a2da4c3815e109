//! The rows of a long list of plain arrays, which are remembered from one launch to the next.
//!
//! A launch then only compares each row's address and length, and builds nothing.

use super::{Leaves, Mode, Node};
use crate::reflect::column::{Run, Scattered};
use crate::reflect::structure::Target;
use acc_kernels::typed::{Tree, Ty};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Fewer rows are soon walked, and more would hold too much memory.
const REMEMBERED_ROWS: RangeInclusive<usize> = 64..=1 << 18;
const MOST_TABLES: usize = 8;

thread_local! {
    /// The latest first.
    static TABLES: RefCell<VecDeque<Rc<Scattered<'static>>>> = const { RefCell::new(VecDeque::new()) };
}

/// Whether the rows that the pointers in `runs` lead to are such a table.
pub(super) fn is_table(runs: &[Run<'_>]) -> bool {
    matches!(runs, [list] if list.owner.is_none() && !list.address.is_null() && REMEMBERED_ROWS.contains(&list.count))
}

impl<'a> Leaves<'a> {
    /// # Safety
    /// `follow` may be called on each item of `runs`, and gives a slice of `element` with no owner.
    pub(super) unsafe fn table(
        &mut self,
        element: &Ty,
        follow: unsafe fn(*mut u8, bool) -> Target,
        runs: &[Run<'a>],
    ) -> Node {
        let stride = element.size();
        let rows = || {
            runs[0].each().map(|item| {
                // SAFETY: the caller's promise.
                let Target {
                    address,
                    len,
                    writable,
                    ..
                } = unsafe { follow(item.address, item.writable) };
                Run {
                    address,
                    count: len,
                    stride,
                    len,
                    writable,
                    owner: None,
                }
            })
        };
        let is_same = |known: &Rc<Scattered<'_>>| {
            let agrees = |(old, new): (&Run<'_>, Run<'_>)| {
                // The old pointer stands for the new one from now on.
                let address = new.address.expose_provenance();
                (old.address.addr(), old.count, old.writable) == (address, new.count, new.writable)
            };
            (known.element_bytes, known.runs.len()) == (stride, runs[0].count)
                && known.runs.iter().zip(rows()).all(agrees)
        };
        let new = || Rc::new(Scattered::new(rows().collect(), stride));
        let remembered = TABLES.try_with(|tables| {
            let tables = &mut *tables.borrow_mut();
            let known = tables.iter().position(is_same);
            let table = known.and_then(|it| tables.remove(it)).unwrap_or_else(new);
            tables.truncate(MOST_TABLES - 1);
            tables.push_front(table.clone());
            table
        });
        let table = remembered.unwrap_or_else(|_| new());

        let (bounds, _) = self.rows_of(&table.runs, table.is_even);
        self.form.push(0);
        let elements = self.scattered(table, element, Mode::Packed);
        self.node(|| {
            Some(Tree::List {
                rows: bounds,
                elements: elements?,
            })
        })
    }
}
