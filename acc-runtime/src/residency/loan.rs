//! The links on their way from a call to the first statements of an offload function.

use super::callees::Callee;
use super::links::{LinkList, Links, Tie};
use super::referent::{Holder, Referent};
use crate::trace::Cause;
use std::cell::{Cell, RefCell};
use std::panic::Location;

/// Who may take the links.
#[derive(Clone, Copy)]
struct Token {
    callee: &'static Callee,
    /// Where it must have been called from, if it is a method.
    caller: Option<&'static Location<'static>>,
    /// The call.
    cause: Cause,
}

/// The links of one call.
#[derive(Default)]
pub(super) struct Lent {
    pub(super) links: LinkList,
    /// For each, the position of its argument.
    pub(super) positions: Vec<usize>,
}

impl Lent {
    /// Empty, with the room of the last call's.
    pub(super) fn reused() -> Self {
        let mut lent = LOANS.with_borrow_mut(|loans| std::mem::take(&mut loans.lent));
        lent.clear();
        lent
    }

    fn clear(&mut self) {
        self.links.clear();
        self.positions.clear();
    }
}

#[derive(Default)]
struct Loans {
    lent: Lent,
    /// For each call in progress that has lent, whether its callee took the loan.
    taken: Vec<bool>,
}

thread_local! {
    /// Set from the end of a call's arguments until the callee starts.
    static TOKEN: Cell<Option<Token>> = const { Cell::new(None) };
    /// Kept between calls, so that lending does not allocate.
    static LOANS: RefCell<Loans> = RefCell::default();
}

/// Lends `links` to `callee`. [`end`] must follow the call.
///
/// # Panics
/// If the thread's locals have been destroyed.
pub(super) fn grant(
    callee: &'static Callee,
    caller: Option<&'static Location<'static>>,
    cause: Cause,
    links: Lent,
) {
    LOANS.with_borrow_mut(|loans| {
        loans.lent = links;
        loans.taken.push(false);
    });
    TOKEN.set(Some(Token {
        callee,
        caller,
        cause,
    }));
}

/// Says whether the loan was taken.
pub(super) fn end() -> bool {
    TOKEN.set(None);
    LOANS.with_borrow_mut(|loans| {
        loans.lent.clear();
        loans.taken.pop() == Some(true)
    })
}

/// Whether this thread can still lend: the destructor of a user's thread-local may run too late.
pub(super) fn is_possible() -> bool {
    LOANS.try_with(|_| ()).is_ok()
}

/// The right to the links that the caller has lent.
pub struct Loan(Cause);

impl Loan {
    /// Takes what the caller of `callee` has lent to it.
    #[inline]
    #[track_caller]
    pub fn take(callee: &'static Callee) -> Option<Self> {
        let token = TOKEN.get().filter(|it| std::ptr::eq(it.callee, callee))?;
        let caller = Location::caller();
        if token.caller.is_some_and(|it| it != caller) {
            return None;
        }
        TOKEN.set(None);
        LOANS.with_borrow_mut(|loans| loans.taken.last_mut().map(|taken| *taken = true));
        Some(Self(token.cause))
    }

    /// The links of the parameter at `position`.
    #[inline(always)]
    pub fn links(
        loan: &Option<Self>,
        position: usize,
        parameter: impl FnOnce() -> Referent,
    ) -> Links {
        let links = Links::default();
        if let Some(Self(cause)) = loan {
            claim(position, &parameter(), &links, *cause);
        }
        links
    }
}

fn claim(position: usize, parameter: &Referent, links: &Links, cause: Cause) {
    LOANS.with_borrow(|loans| {
        let lent = loans.lent.positions.iter().zip(&loans.lent.links);
        let lent = lent.filter(|(at, _)| **at == position);
        links.borrow_from(lent.map(|(_, link)| link), parameter, cause);
    });
    let elements = parameter.elements.as_ref().map(|it| &it.bytes.hull);
    if parameter.holder == Holder::Shared && elements == Some(&parameter.place) {
        for link in links.list.borrow_mut().iter_mut() {
            link.frozen |= link.tie == Tie::Borrowed && link.window.is_some();
        }
    }
}
