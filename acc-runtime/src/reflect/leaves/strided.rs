//! The leaves of `ndarray` arrays and of nalgebra's dynamic matrices.

use super::{ByteSpan, Geometry, Leaves, Mode, Node, Run, Structure, items};
use acc_kernels::typed::{Shape, Tree};
use std::borrow::Cow;

type Measure = unsafe fn(*mut u8, bool) -> (ByteSpan, Geometry);

impl<'a> Leaves<'a> {
    pub(super) fn strided(&mut self, shape: &Shape, measure: Measure, runs: &[Run<'a>]) -> Node {
        let measure = |item: Run<'a>| match item.address.is_null() {
            true => (ByteSpan::EMPTY, Geometry::default()),
            // SAFETY: the item is such an array, and is borrowed as it says.
            false => unsafe { measure(item.address, item.writable) },
        };
        let mut shape = Cow::Borrowed(shape);
        if matches!(
            *shape,
            Shape::Strided {
                rank: Geometry::ANY_RANK,
                ..
            }
        ) && let Shape::Strided { rank, .. } = shape.to_mut()
        {
            let mut ranks = items(runs)
                .filter(|it| !it.address.is_null())
                .map(|it| measure(it).1.rank);
            let first = ranks.next().unwrap_or(1);
            *rank = if ranks.all(|it| it == first) {
                first
            } else {
                *rank
            };
            self.form.push(*rank);
            if *rank == Geometry::ANY_RANK {
                let (name, is_inert) = ("ArrayD, among others with more or fewer axes", false);
                return self.node(|| Some(Tree::Opaque { name, is_inert }));
            }
        }
        self.apart(runs, || Shape::clone(&shape), measure)
    }

    /// Arrays in a long list. Those that have one axis and no gaps are packed as `Vec`s are.
    pub(super) fn vectors(&mut self, shape: &Shape, measure: Measure, runs: &[Run<'a>]) -> Node {
        let row = |item: Run<'a>| {
            if item.address.is_null() {
                return Some(Run { len: 0, ..item });
            }
            // SAFETY: the item is such an array, and is borrowed as it says.
            let (span, geometry) = unsafe { measure(item.address, item.writable) };
            let (address, len) = (span.address, geometry.extents[0]);
            (len < 2 || geometry.strides[0] == 1).then_some(Run {
                address,
                len,
                ..item
            })
        };
        let rows: Option<Vec<_>> = items(runs).map(row).collect();
        self.form.push(rows.is_some().into());
        let (
            Shape::Strided {
                element,
                rank: 1,
                within,
            },
            Some(rows),
        ) = (shape, rows)
        else {
            let (name, is_inert) = (
                "ndarray with gaps or several axes, in a list of more than 16",
                false,
            );
            return self.node(|| Some(Tree::Opaque { name, is_inert }));
        };
        self.pointers += 1;
        let rows = self.list(
            &Structure::Plain(element.clone()),
            element.size(),
            None,
            &rows,
            Mode::Packed,
        );
        self.pointers -= 1;
        self.node(|| {
            Some(Tree::Vectors {
                rows: rows?,
                within: *within,
            })
        })
    }
}
