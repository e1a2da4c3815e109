//! Lets a `Managed` be dereferenced with no transfer, when the result takes a link along.
//!
//! The deref may be a coercion that no generated code can name, so the request travels in a
//! thread-local. It holds for one deref, which follows at once.

use super::mirror::Mirror;
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    None,
    /// For whichever owner comes next, because the place that is borrowed is known to be one.
    Next,
    /// For the owner of the mirror with this identity.
    Of(usize),
}

thread_local! {
    static REQUEST: Cell<Request> = const { Cell::new(Request::None) };
    static CAUGHT: Cell<Option<Mirror>> = const { Cell::new(None) };
}

pub(super) fn request(mirror: &Mirror) {
    REQUEST.set(Request::Of(mirror.identity()));
}

pub(super) fn request_next() {
    REQUEST.set(Request::Next);
}

/// Withdraws the request, and gives the mirror that [`request_next`] has caught.
pub(super) fn end() -> Option<Mirror> {
    REQUEST.set(Request::None);
    CAUGHT.try_with(Cell::take).ok().flatten()
}

/// Says whether the owner of `mirror` need not transfer.
#[inline]
pub(crate) fn intercept(mirror: &Mirror) -> bool {
    let is_meant = match REQUEST.get() {
        Request::None => return false,
        Request::Next => (CAUGHT.try_with(|it| it.set(Some(mirror.clone())))).is_ok(),
        Request::Of(identity) => identity == mirror.identity(),
    };
    if is_meant {
        REQUEST.set(Request::None);
    }
    is_meant
}
