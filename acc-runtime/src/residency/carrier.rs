//! Takes links from the places in an expression to the variables that its value is bound to.
//!
//! The expression only borrows, chooses, lists and moves, so it reads no element. Each place that
//! it evaluates puts its links here, and each new variable keeps those that its address fits.

use super::copies::{Bytes, Copies, HostAccess};
use super::interception;
use super::links::{Adopted, Anchor, Intent, Link, Links, Tie};
use super::mirror::{Clause, Mirror};
use super::referent::{Contents, Referent};
use super::uses::{Step, Use};
use crate::trace::{Cause, Expression, Reason};
use smallvec::SmallVec;
use std::cell::RefCell;

/// A position in the tuples of a value or a pattern.
#[derive(Clone, Copy)]
pub struct Slot {
    /// The position at each level, with a dot after it.
    pub path: &'static str,
    /// It is all that stands there, and not one of an array's elements or the like.
    pub is_alone: bool,
}

/// The links of one expression.
#[derive(Default)]
pub struct Carrier {
    borrowed: RefCell<SmallVec<[(Slot, Link); 2]>>,
    moved: RefCell<Vec<(Slot, Moved)>>,
}

/// The copies of an owner that is between two places. Dropping them loses nothing, since that
/// happens only when a panic drops the owner too.
pub(super) struct Moved {
    /// Where they lie below the owner.
    pub(super) path: &'static str,
    pub(super) copies: Copies,
}

impl Carrier {
    /// `&place` or `&mut place`.
    #[inline]
    pub fn borrow(&self, slot: Slot, it: Use<'_>, mutable: bool) {
        if it.links.is_some() || it.owner.is_some() {
            self.add_borrow(slot, &it, mutable);
        }
    }

    fn add_borrow(&self, slot: Slot, it: &Use<'_>, mutable: bool) {
        // A pattern may read one value, as `Some(x)` does.
        let is_one_value =
            |it: &Referent| it.elements.is_none() && it.contents != Contents::Unknown;
        if it.seen().is_none_or(is_one_value) && it.step != Step::None || it.referent.is_none() {
            return it.use_on_host(if mutable { Intent::Write } else { Intent::Read }, None);
        }
        if let Some(value) = it
            .seen()
            .filter(|it| it.elements.is_none() && it.contents == Contents::Plain)
        {
            let own = Bytes::run(value.place.clone());
            let cause = it.expression.cause(Reason::Read);
            it.lend(true)
                .iter()
                .for_each(|link| link.use_bytes(&own, HostAccess::Read, cause));
        }
        if let Some(owner) = &it.owner {
            interception::request(owner);
        }
        self.add(slot, it.lend(!mutable));
    }

    fn add(&self, slot: Slot, links: impl IntoIterator<Item = Link>) {
        (self.borrowed.borrow_mut()).extend(links.into_iter().map(|link| (slot, link)));
    }

    /// A method of the library that gives a part or a view of the place.
    #[inline]
    pub fn part(&self, slot: Slot, it: Use<'_>, mutable: bool) {
        if it.links.is_some() || it.managed().is_some() {
            self.add_part(slot, it, mutable);
        }
    }

    fn add_part(&self, slot: Slot, mut it: Use<'_>, mutable: bool) {
        it.owner = it.managed().cloned();
        if let Some(owner) = &it.owner {
            interception::request(owner);
        }
        let mut links = it.lend(!mutable);
        for link in links.iter_mut().filter(|link| link.tie == Tie::Borrowed) {
            if let Some(whole) = it.seen().filter(|whole| link.sees_plain(whole)) {
                link.window = Some(whole.bytes());
            }
            // No part can reallocate the array.
            link.anchor.place = link.anchor.elements.clone();
            (link.anchor.type_id, link.is_whole) = (None, false);
        }
        self.add(slot, links);
    }

    /// The items that a `for` loop takes from the place. Single values are for host code.
    #[inline]
    pub fn items(&self, slot: Slot, it: Use<'_>, mutable: bool) {
        let is_list = |it: &Referent| it.elements.is_some() && it.contents == Contents::Unknown;
        match it
            .seen()
            .is_some_and(|it| is_list(it) && it.owner.is_none())
        {
            true => self.part(slot, it, mutable),
            false => it.touch(if mutable { Intent::Write } else { Intent::Read }),
        }
    }

    /// A `for` loop over the place itself, which may be a reference to a list or hold references.
    #[inline]
    pub fn items_by_value(&self, slot: Slot, it: Use<'_>) {
        match it
            .seen()
            .and_then(|it| Some((it.is_reference(), it.elements.as_ref()?.needs_drop)))
        {
            Some((true, _)) => self.items(slot, it, true),
            Some((false, false)) => self.value(slot, it, false),
            _ => it.touch(Intent::Value),
        }
    }

    /// A field that a struct pattern borrows. Its variable is all of that place.
    #[inline]
    pub fn field(&self, slot: Slot, it: Use<'_>, mutable: bool) {
        let Some(links) = it.links else { return };
        links.each(it.path, |link| {
            let mut link = it.borrowed(link, &Anchor::default(), &(0..0));
            link.shared |= !mutable;
            self.add(slot, [link]);
        });
    }

    /// The place, taken by value. An owner's copies go along if it `may_move` to one known place.
    #[inline]
    pub fn value(&self, slot: Slot, it: Use<'_>, may_move: bool) {
        if it.links.is_some() {
            self.add_value(slot, &it, may_move);
        }
    }

    fn add_value(&self, slot: Slot, it: &Use<'_>, may_move: bool) {
        let (Some(links), Some(value)) = (it.links, it.seen()) else {
            return it.use_on_host(Intent::Value, None);
        };
        if value.is_reference() {
            links.each(it.path, |link| {
                if link.tie == Tie::Own {
                    link.mirror.edit(|state| state.is_renamed = true);
                }
            });
            return self.add_borrow(slot, it, true);
        }
        let mut is_holder = true;
        links.each(it.path, |link| is_holder &= link.tie == Tie::Possible);
        let moved = (!is_holder && may_move && value.needs_drop).then(|| take_owned(it, value));
        match moved.flatten() {
            Some(moved) => self
                .moved
                .borrow_mut()
                .extend(moved.into_iter().map(|it| (slot, it))),
            None if is_holder => self.add(slot, it.lend(false)),
            None => it.use_on_host(Intent::Value, None),
        }
    }

    /// The links of a new variable, which the pattern binds at `slot`.
    #[inline]
    pub fn bind(
        &self,
        slot: Slot,
        value: impl FnOnce() -> Referent,
        at: &'static Expression,
    ) -> Links {
        let mut links = Links::default();
        if !self.borrowed.borrow().is_empty() || !self.moved.borrow().is_empty() {
            self.lend_to(slot, &links, &value(), at);
            self.adopt(slot, &mut links, at);
        }
        links
    }

    fn adopt(&self, slot: Slot, links: &mut Links, at: &'static Expression) {
        for Moved { path, copies } in self.take_moved(slot) {
            let (array, site) = (None, at.site);
            let mirror = Mirror::of_clause(Clause { array, site });
            mirror.edit(|state| state.copies = copies);
            links
                .list
                .get_mut()
                .push(Link::own(mirror.clone(), path, ""));
            (links
                .adopted
                .get_or_insert_with(|| Box::new(Adopted(Vec::new(), site)))
                .0)
                .push(mirror);
        }
    }

    /// Follows an assignment of what stood at `slot` to the place `to`. If that `is_variable`, it no
    /// longer holds the references that it held.
    #[inline]
    pub fn assign(&self, slot: Slot, to: Use<'_>, is_variable: bool) {
        let Some(links) = to.links else {
            return self.give_up(slot, to.expression.cause(Reason::Write));
        };
        let cause = to.expression.cause(Reason::Write);
        if is_variable {
            links.list.borrow_mut().retain(|link| link.tie == Tie::Own);
        }
        for moved in self.take_moved(slot) {
            moved.deliver(&to, cause);
        }
        match to.seen().filter(|_| is_variable) {
            Some(value) => self.lend_to(slot, links, value, to.expression),
            None => self.give_up(slot, cause),
        }
        to.overwritten();
    }

    /// What stood at `slot` has gone where no link can follow.
    fn give_up(&self, slot: Slot, cause: Cause) {
        self.carried(slot)
            .iter()
            .for_each(|link| link.use_all(true, cause));
        for mut moved in self.take_moved(slot) {
            moved
                .copies
                .use_on_host(&Bytes::ALL, HostAccess::Free, cause);
            super::raise(moved.copies.panic.take());
        }
    }

    fn lend_to(&self, slot: Slot, links: &Links, value: &Referent, at: &'static Expression) {
        let mut carried = self.carried(slot);
        for link in &mut carried {
            // Only a field of a struct pattern comes with no anchor.
            if link.tie == Tie::Borrowed
                && link.anchor.type_id.is_none()
                && link.anchor.place.is_empty()
            {
                link.anchor = Anchor::of(value);
            }
        }
        links.borrow_from(carried.iter(), value, at.cause(Reason::Write));
    }

    fn carried(&self, to: Slot) -> SmallVec<[Link; 2]> {
        let borrowed = self.borrowed.borrow();
        let related = borrowed
            .iter()
            .filter(|(from, _)| from.path.starts_with(to.path) || to.path.starts_with(from.path));
        let carry = |(from, link): &(Slot, Link)| {
            let mut link = link.clone();
            if !(from.is_alone && to.is_alone && from.path == to.path) {
                link.tie = Tie::Possible;
            }
            link
        };
        related.map(carry).collect()
    }

    fn take_moved(&self, slot: Slot) -> Vec<Moved> {
        let mut moved = self.moved.borrow_mut();
        let taken = moved.extract_if(.., |(from, _)| from.path == slot.path);
        taken.map(|(_, moved)| moved).collect()
    }
}

/// Takes the copies of the owner `value` out of their mirrors, if each can be told from the rest.
fn take_owned(it: &Use<'_>, value: &Referent) -> Option<Vec<Moved>> {
    let (links, cause) = (it.lend(false), it.expression.cause(Reason::Write));
    if !links.iter().all(|link| Moved::can_take(link, value)) {
        return None;
    }
    let take = |link: &Link| {
        // What lies in the owner's own bytes gets a new address.
        link.use_bytes(&Bytes::run(value.place.clone()), HostAccess::Write, cause);
        let mut moved = Moved::take(link, value, cause);
        moved.copies.split_off(&value.place, cause);
        moved
    };
    Some(links.iter().map(take).collect())
}

impl Moved {
    /// `link` is as a reference to `owner` sees it.
    pub(super) fn can_take(link: &Link, owner: &Referent) -> bool {
        link.tie == Tie::Borrowed && !link.shared && (link.is_whole || link.sees_plain(owner))
    }

    pub(super) fn take(link: &Link, owner: &Referent, cause: Cause) -> Self {
        link.mirror.next_generation();
        let copies = match link.is_whole {
            true => link.mirror.take_copies(cause.site),
            false => (link.mirror).edit(|state| state.copies.split_off(&owner.bytes().hull, cause)),
        };
        Self {
            path: link.path,
            copies,
        }
    }

    /// The mirror that stands for what lies at `path` below the place `to`.
    pub(super) fn receiver(to: &Use<'_>, path: &str) -> Option<Mirror> {
        let list = to.links?.list.borrow();
        let link = list
            .iter()
            .find(|link| link.covers(to.path, path) && !link.shared);
        link.map(|link| link.mirror.clone())
    }

    /// Hands the copies to the mirror of the place that the owner has moved to, or else to the host.
    pub(super) fn deliver(mut self, to: &Use<'_>, cause: Cause) {
        match Self::receiver(to, self.path) {
            Some(mirror) => mirror.edit(|state| state.copies.append(self.copies, cause)),
            None => {
                self.copies
                    .use_on_host(&Bytes::ALL, HostAccess::Free, cause);
                super::raise(self.copies.panic.take());
            }
        }
    }
}
