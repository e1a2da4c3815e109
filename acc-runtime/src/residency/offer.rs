//! The operands of a call that are resident, and what lending one takes.

use super::callees::{Callee, Parameter, ParameterKind};
use super::copies::{Bytes, HostAccess};
use super::links::{Intent, Link, LinkList, Tie};
use super::referent::{Family, Referent};
use super::swap::Side;
use super::uses::{Step, Use};
use crate::trace::Cause;

/// An operand that leads to a mirror.
pub(super) struct Offer<'a> {
    pub(super) position: usize,
    pub(super) it: Use<'a>,
    /// What plain code may do to it.
    pub(super) access: Intent,
    pub(super) form: Form,
}

/// How an operand stands to a place.
#[derive(Clone, Copy)]
pub struct Form {
    /// It borrows the place, and does not take its value.
    pub is_borrow: bool,
    /// It is all of the argument, and not an element or a field of that.
    pub is_alone: bool,
}

impl<'a> Offer<'a> {
    pub(super) fn side(&self) -> Side<'_, 'a> {
        Side {
            it: &self.it,
            is_borrow: self.form.is_borrow,
        }
    }

    pub(super) fn use_on_host(&self, blamed: Option<Cause>) {
        self.it.use_on_host(self.access, blamed);
        self.note_rebinding();
    }

    /// Whoever gets `&mut variable` may store another reference in it.
    fn note_rebinding(&self) {
        let is_variable = self.it.path.is_empty() && self.it.step == Step::None;
        if is_variable && self.form.is_borrow && self.access == Intent::Write {
            self.it.may_be_rebound();
        }
    }

    /// An owner that is passed by value ends in the callee, where no region would see that.
    pub(super) fn is_lendable(&self, callee: &Callee) -> bool {
        let Some(value) = self
            .it
            .seen()
            .filter(|_| callee.parameter(self.position).is_some())
        else {
            return false;
        };
        if self.form.is_borrow || value.is_reference() || self.it.owner.is_some() {
            return true;
        }
        let mut is_holder = !value.needs_drop;
        if let Some(links) = self.it.links {
            links.each(self.it.path, |link| is_holder &= link.tie == Tie::Possible);
        }
        is_holder
    }

    pub(super) fn lend_to(
        &self,
        lent: &mut LinkList,
        (callee, parameter): (&Callee, &Parameter),
        cause: Cause,
    ) {
        let earlier = lent.len();
        self.it.lend_to(lent, self.access == Intent::Read);
        let links = &mut lent[earlier..];
        self.note_rebinding();
        if let Some(value) = self
            .it
            .seen()
            .filter(|_| parameter.kind != ParameterKind::Exclusive)
        {
            links
                .iter()
                .for_each(|link| self.prepare_shared(link, value, (callee, parameter), cause));
        }
        if !self.form.is_alone {
            links.iter_mut().for_each(|link| link.tie = Tie::Possible);
        }
    }

    /// Downloads what a shared reference in the parameter points at, if the callee may read it.
    fn prepare_shared(
        &self,
        link: &Link,
        value: &Referent,
        (callee, parameter): (&Callee, &Parameter),
        cause: Cause,
    ) {
        let is_in_struct = !self.form.is_alone && parameter.kind == ParameterKind::Struct;
        if is_in_struct || !link.mirror.minds(HostAccess::Read) {
            return;
        }
        let is_read = || {
            callee.reads(
                parameter,
                if link.tie == Tie::Possible {
                    ""
                } else {
                    link.path
                },
            )
        };
        let is_whole_owner = self.it.owner.is_some() && self.it.step == Step::None;
        let is_list = !link.sees_plain(value) && link.tie == Tie::Possible;
        match (value.family(), parameter.kind) {
            (Some(Family::Strided), _) | (Some(Family::Matrix), ParameterKind::Struct) => {}
            (Some(_), ParameterKind::Indirect) if self.form.is_alone => {}
            (Some(_), _) if !is_list && is_read() => {
                link.use_bytes(&value.bytes(), HostAccess::Read, cause)
            }
            (Some(_), _) if !is_list => {}
            (_, ParameterKind::Indirect | ParameterKind::Struct) if !is_whole_owner => {
                link.use_bytes(&Bytes::run(value.place.clone()), HostAccess::Read, cause);
            }
            _ if is_read() => link.use_all(false, cause),
            _ => {}
        }
    }
}
