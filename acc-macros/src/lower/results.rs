//! `Ok`, `Err` and `?`.

use super::expr::Pending;
use super::{Lowering, paths};
use crate::typing::Edit;
use acc_kernels::ir::{ExprKind, FieldValue};

impl Lowering<'_> {
    /// `Ok(x)` or `Err(e)`, whose other type may be one that kernels cannot name.
    pub(super) fn result(
        &mut self,
        path: &syn::Path,
        call: &mut syn::ExprCall,
        pending: &mut Pending,
    ) -> ExprKind {
        let name = paths::last_name(path);
        let fields = call.args.iter_mut().map(|value| FieldValue {
            name: "0".to_owned(),
            value: self.expr(value),
        });
        let (fields, tie) = (fields.collect(), self.out.typing.tie());
        pending.edits.extend([Edit::Constructor, Edit::Place(tie)]);
        let ty = self.out.typing.any_type_of(tie);
        ExprKind::Struct {
            ty,
            name,
            fields,
            rest: None,
        }
    }

    pub(super) fn question_mark(
        &mut self,
        syntax: &mut syn::ExprTry,
        pending: &mut Pending,
    ) -> ExprKind {
        let (value, tie) = (self.boxed(&mut syntax.expr), self.out.typing.tie());
        pending.edits.push(Edit::Conversion(tie));
        ExprKind::Try(value, self.out.typing.answer_of(tie))
    }
}
