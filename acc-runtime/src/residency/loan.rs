//! The links on their way from a call to the first statements of an offload function.

use super::callees::Callee;
use super::links::{Access, Link, Links};
use super::part::Part;
use super::referent::Referent;
use crate::site::Site;
use std::cell::{Cell, RefCell};

pub(super) struct Lent {
    pub(super) position: usize,
    pub(super) link: Link,
    /// The argument is a range of the array.
    pub(super) ranged: bool,
    /// The `type_name` of the argument.
    pub(super) argument: &'static str,
}

thread_local! {
    /// Who may take the links, and the call. Set from the end of its arguments until the callee starts.
    static TOKEN: Cell<Option<(&'static Callee, Site)>> = const { Cell::new(None) };
    /// Kept between calls, so that lending does not allocate.
    static LENT: RefCell<Vec<Lent>> = const { RefCell::new(Vec::new()) };
}

/// Lends `callee` what `fill` adds, and says whether that is anything.
///
/// # Panics
/// If the thread's locals have been destroyed.
pub(super) fn grant(
    callee: &'static Callee,
    site: Site,
    fill: impl FnOnce(&mut Vec<Lent>),
) -> bool {
    let is_any = LENT.with_borrow_mut(|lent| {
        lent.clear();
        fill(lent);
        !lent.is_empty()
    });
    TOKEN.set(is_any.then_some((callee, site)));
    is_any
}

/// Whether this thread can still lend: the destructor of a user's thread-local may run too late.
pub(super) fn is_possible() -> bool {
    LENT.try_with(|_| ()).is_ok()
}

/// Takes back a loan that nobody has taken.
#[inline]
pub(super) fn recall() -> Option<Vec<Lent>> {
    TOKEN.take().map(|_| LENT.take())
}

/// The right to the links that the caller has lent.
pub struct Loan(Site);

impl Loan {
    /// Takes what the caller of `callee` has lent to it.
    #[inline]
    pub fn take(callee: &'static Callee) -> Option<Self> {
        let (_, site) = TOKEN
            .get()
            .filter(|(meant, _)| std::ptr::eq(*meant, callee))?;
        TOKEN.set(None);
        Some(Self(site))
    }

    /// The links of the parameter at `position`.
    #[inline(always)]
    pub fn links(loan: &Option<Self>, position: usize, parameter: Referent) -> Links {
        let links = Links::default();
        if let Some(loan) = loan {
            LENT.with_borrow_mut(|lent| loan.claim(lent, position, parameter, &links));
        }
        links
    }

    fn claim(&self, all: &mut Vec<Lent>, position: usize, parameter: Referent, links: &Links) {
        while let Some(at) = all.iter().position(|it| it.position == position) {
            let Lent {
                mut link,
                ranged,
                argument,
                ..
            } = all.swap_remove(at);
            link.viewed |= parameter.is_view;
            if ranged {
                link.window = Some(parameter.addresses());
            }
            // A user's `Deref` may have turned the argument into something with other fields.
            if link.is_array_at("")
                || super::callees::without_pointers(argument) == parameter.pointee()
            {
                links.list.borrow_mut().push(link);
            } else {
                link.use_on_host(&Part::Whole, Access::Write, self.0);
            }
        }
    }
}
