//! `mem::swap`, which moves no data between host and device.

use super::carrier::Moved;
use super::copies::{Bytes, HostAccess};
use super::links::{Link, LinkList, Tie};
use super::referent::Referent;
use super::uses::{Step, Use};
use crate::trace::Cause;
use smallvec::SmallVec;

/// One of the two arguments.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, 'l> {
    pub(super) it: &'a Use<'l>,
    /// It is `&mut place`, and not a reference that the place holds.
    pub(super) is_borrow: bool,
}

/// Prepares for the swap, and says whether it could.
pub(super) fn swap(first: Side<'_, '_>, second: Side<'_, '_>, cause: Cause) -> bool {
    let (Some(here), Some(there)) = (first.it.seen(), second.it.seen()) else {
        return false;
    };
    let is_reference =
        |side: Side<'_, '_>, value: &Referent| side.is_borrow && value.is_reference();
    if is_reference(first, here) || is_reference(second, there) {
        return first.is_borrow && second.is_borrow && swap_references(first.it, second.it, cause);
    }
    // A reference that is taken by value may point at another reference.
    if [here, there]
        .iter()
        .any(|it| it.type_name.starts_with("&mut &") || it.place.is_empty())
    {
        return false;
    }
    let (ours, theirs) = (first.it.lend(false), second.it.lend(false));
    let leaving = [
        take(&ours, &theirs, (here, there), second.it, cause),
        take(&theirs, &ours, (there, here), first.it, cause),
    ];
    for (moved, to) in leaving.into_iter().zip([second.it, first.it]) {
        moved.into_iter().for_each(|it| it.deliver(to, cause));
    }
    true
}

/// Takes out the copies that change their mirror or their address when `from` moves to `to`. Those
/// that no mirror would receive go to the host.
fn take(
    links: &LinkList,
    others: &LinkList,
    (from, to): (&Referent, &Referent),
    receiver: &Use<'_>,
    cause: Cause,
) -> SmallVec<[Moved; 1]> {
    let mut leaving = SmallVec::new();
    for link in links {
        let encloses = |it: &Link| it.tie == Tie::Borrowed && !it.is_whole && it.path.is_empty();
        let stays = encloses(link)
            && others
                .iter()
                .any(|it| encloses(it) && it.mirror.is(&link.mirror));
        let mut moved = if stays {
            let copies = (link.mirror).edit(|state| state.copies.split_off(&from.place, cause));
            Moved { path: "", copies }
        } else if Moved::can_take(link, from) && Moved::receiver(receiver, link.path).is_some() {
            Moved::take(link, from, cause)
        } else {
            match link.sees_plain(from) {
                true if from.owns_elements() => {
                    link.use_bytes(&from.bytes(), HostAccess::Free, cause)
                }
                true => link.use_bytes(&Bytes::run(from.place.clone()), HostAccess::Write, cause),
                false => link.use_all(true, cause),
            }
            continue;
        };
        moved.copies.follow_move(&from.place, to.place.start, cause);
        leaving.push(moved);
    }
    leaving
}

/// Two variables exchange the references that they hold. A clause stays with its name.
fn swap_references(first: &Use<'_>, second: &Use<'_>, cause: Cause) -> bool {
    let is_variable = |it: &Use<'_>| it.path.is_empty() && it.step == Step::None;
    let (Some(ours), Some(theirs), true) = (
        first.links,
        second.links,
        is_variable(first) && is_variable(second),
    ) else {
        return false;
    };
    if let ([here], [there]) = (&ours.list.borrow()[..], &theirs.list.borrow()[..])
        && [here, there].iter().all(|it| it.tie == Tie::Own)
        && here.path == there.path
    {
        let copies = [there, here].map(|link| link.mirror.take_copies(cause.site));
        for (link, copies) in [here, there].into_iter().zip(copies) {
            link.mirror.edit(|state| state.copies.append(copies, cause));
        }
        return true;
    }
    let carried = [second.lend(false), first.lend(false)];
    for ((links, carried), from) in [ours, theirs].into_iter().zip(carried).zip([second, first]) {
        links.list.borrow_mut().retain(|link| link.tie == Tie::Own);
        links.each("", |link| link.mirror.edit(|state| state.is_renamed = true));
        from.seen()
            .inspect(|value| links.borrow_from(carried.iter(), value, cause));
    }
    true
}
