//! The leaves of enums. Every item has a place in every variant, so that it keeps its number.

use super::{Leaves, Mode, Node, Run, Structure, all, items};
use crate::reflect::structure::Open;
use acc_kernels::typed::{Tree, Ty};
use std::ptr;

impl<'a> Leaves<'a> {
    pub(super) fn variants(
        &mut self,
        ty: &Ty,
        variants: &[Vec<Structure>],
        open: Open,
        runs: &[Run<'a>],
        mode: Mode,
    ) -> Node {
        let absent = |item| Run {
            address: ptr::null_mut(),
            ..item
        };
        let blank: Vec<_> = items(runs).map(absent).collect();
        let mut fields: Vec<_> = variants
            .iter()
            .map(|it| vec![blank.clone(); it.len()])
            .collect();
        let mut numbers = vec![0; blank.len()];
        for (position, item) in items(runs)
            .enumerate()
            .filter(|(_, it)| !it.address.is_null())
        {
            // SAFETY: the item is such an enum.
            unsafe {
                numbers[position] = (open.which)(item.address);
                let mut columns = fields[numbers[position]].iter_mut();
                (open.fields)(item.address, &mut |at| {
                    let field = item.shifted(at.addr() - item.address.addr());
                    columns
                        .next()
                        .into_iter()
                        .for_each(|it| it[position] = field);
                });
            }
        }
        let which = self.numbers(&numbers, mode);
        let variants = all(variants.iter().zip(&fields).map(|(structures, fields)| {
            let fields = all(structures
                .iter()
                .zip(fields)
                .map(|(it, runs)| self.walk(it, runs, mode)));
            self.described.is_some().then_some(fields)
        }));
        self.node(|| {
            Some(Tree::Variants {
                ty: ty.clone(),
                which: which?,
                variants,
            })
        })
    }
}
