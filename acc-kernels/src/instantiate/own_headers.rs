//! The headers of a nest that go through the user's routines, such as `iter_mut` or `Deref`.

use super::number::Num;
use super::{Eval, Evaluator};
use crate::ir::{ExprKind, For};
use crate::typed::ParamSource;

impl<'p> Evaluator<'p> {
    /// The host evaluates a header to count its iterations, and so does whoever runs them.
    pub fn expect_no_effect(&self, each: &'p For) -> Eval<()> {
        if !self.has_stored.get() {
            return Ok(());
        }
        self.at(each.iterator.site, || {
            self.fail(
                "a routine in this loop's header changes its data, and would do so more than once: \
                 take the slice with `let` before the loop",
            )
        })
    }

    /// The host counts the iterations before the launch has brought anything up to date, and a
    /// routine in the header may read what a kernel has changed.
    pub fn confirm_trips(&self, each: &'p For, len: Num, trips: Num) -> Eval<()> {
        let is_an_arrays = self.kernel.borrow().params.iter().any(|it| {
            Some(it.register) == len.register() && !matches!(it.source, ParamSource::Field(..))
        });
        if is_an_arrays {
            return Ok(());
        }
        let mut root = &each.iterator;
        while let ExprKind::Method {
            receiver: inner, ..
        }
        | ExprKind::Borrow { place: inner, .. }
        | ExprKind::Deref(inner)
        | ExprKind::Field { base: inner, .. } = &root.kind
        {
            root = inner;
        }
        let name = match root.kind {
            ExprKind::Var(var) => self.source().0.vars[var.index()].name.as_str(),
            _ => "..",
        };
        let problem = format!(
            "the length of this loop hangs on a value that a kernel has changed: \
             put `acc::update!(host({name}));` before it"
        );
        self.at(each.iterator.site, || {
            self.check_hoistable(self.eq(len, trips), &[problem.as_str().into()], true)
        })
    }
}
