//! One use of a place by the host code of an offload function.
//!
//! Generated code begins with the variable and its fields, follows each index for as long as the
//! indexing is the library's, looks at the place that it has come to, and says what happens there.

use super::copies::{Bytes, HostAccess};
use super::interception;
use super::links::{Anchor, Intent, Link, LinkList, Links, Tie, path_below};
use super::mirror::Mirror;
use super::part::{is_library_index, is_range};
use super::ranges::{Addresses, EVERYTHING};
use super::referent::{Contents, Family, Holder, Referent};
use crate::trace::{Cause, Expression, Reason};

/// A place on its way to being used.
pub struct Use<'l> {
    pub(super) links: Option<&'l Links>,
    /// The fields before the first index.
    pub(super) path: &'static str,
    pub(super) expression: &'static Expression,
    /// The place, or the array at which the indexing stopped being the library's.
    pub(super) referent: Option<Referent>,
    pub(super) step: Step,
    /// The array that ranges have taken a part of.
    pub(super) array: Addresses,
    /// The mirror of a `Managed` that has been indexed on the way.
    pub(super) owner: Option<Mirror>,
    /// A `Deref` has led to the place, so it may be only a part of what its path names.
    is_behind_pointer: bool,
}

/// What the last index was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    None,
    Element,
    Range,
    /// The user's own `Index`, which may do anything with the container.
    Unknown,
}

impl<'l> Use<'l> {
    #[inline]
    pub(super) fn new(
        links: Option<&'l Links>,
        path: &'static str,
        expression: &'static Expression,
    ) -> Self {
        Self {
            links,
            path,
            expression,
            referent: None,
            step: Step::None,
            array: 0..0,
            owner: None,
            is_behind_pointer: false,
        }
    }

    /// Whether the place may lead to a mirror. If not, it is worth a look only for a `Managed`.
    #[inline]
    pub fn is_linked(&self) -> bool {
        (self.links)
            .is_some_and(|links| links.list.borrow().iter().any(|it| it.concerns(self.path)))
    }

    /// Follows `container[index]`, and says whether generated code may evaluate that.
    #[inline]
    pub fn index<I>(&mut self, container: Referent, _index: &I) -> bool {
        let Some(elements) = container
            .elements
            .as_ref()
            .filter(|_| is_library_index::<I>())
        else {
            (self.referent, self.step) = (Some(container), Step::Unknown);
            return false;
        };
        if self.step != Step::Range || !is_range::<I>() {
            self.array = elements.bytes.hull.clone();
        }
        self.step = if is_range::<I>() {
            Step::Range
        } else {
            Step::Element
        };
        self.owner = self.owner.take().or(container.owner);
        if let Some(owner) = &self.owner {
            interception::request(owner);
        }
        true
    }

    /// Notes that the place ends in a `*` that may be the user's `Deref`.
    #[inline]
    pub fn behind_pointer(mut self) -> Self {
        self.is_behind_pointer = true;
        self
    }

    /// Notes what the place is.
    #[inline]
    pub fn is(&mut self, referent: Referent) -> bool {
        self.referent = Some(referent);
        true
    }

    /// Whether a method call on the place is the library's. Each family in `has` has the method.
    /// Those in `inherent` have it where lookup starts; on the others, it must not have been `found`
    /// there.
    #[inline]
    pub fn is_library(&self, has: &[Family], inherent: &[Family], found: bool) -> bool {
        let family = (self.seen()).and_then(|it| it.family().or_else(|| it.optional_family()));
        family.is_some_and(|it| has.contains(&it) && (!found || inherent.contains(&it)))
    }

    /// Prepares for host code.
    #[inline]
    pub fn touch(self, access: Intent) {
        if self.links.is_some() {
            self.use_on_host(access, None);
        }
    }

    /// Prepares for an accessor, which reads only the place's own bytes.
    pub fn touch_fields(self) {
        if let (Some(links), Some(value)) = (self.links, self.seen()) {
            let (own, cause) = (
                Bytes::run(value.place.clone()),
                self.expression.cause(Reason::Read),
            );
            links.each(self.path, |link| {
                link.use_bytes(&own, HostAccess::Read, cause)
            });
        }
    }

    /// Notes that the place will be indexed where no hook can follow.
    #[inline]
    pub fn is_indexed(&mut self) {
        self.step = Step::Unknown;
    }

    /// Prepares for a closure that borrows the place.
    #[inline]
    pub fn touch_in_closure(self, access: Intent) {
        if self.links.is_some() {
            self.use_on_host(access, Some(self.expression.cause(Reason::Hidden)));
        }
    }

    /// Follows an assignment to the place, whose old bytes no longer matter.
    #[inline]
    pub fn overwritten(self) {
        if let (Some(links), Some(value)) =
            (self.links, self.seen().filter(|it| !it.is_reference()))
        {
            links.each(self.path, |link| link.mirror.discard(&value.place));
        }
    }

    /// The place itself, if it has been reached.
    #[inline]
    pub(super) fn seen(&self) -> Option<&Referent> {
        self.referent
            .as_ref()
            .filter(|_| self.step != Step::Unknown)
    }

    /// The mirror of the `Managed` that the place is, or is a part of.
    pub(super) fn managed(&self) -> Option<&Mirror> {
        self.owner.as_ref().or(self.seen()?.owner.as_ref())
    }

    /// `blamed` replaces this use as the cause. A `Managed` looks after itself.
    pub(super) fn use_on_host(&self, access: Intent, blamed: Option<Cause>) {
        let Some(links) = self.links.filter(|_| self.managed().is_none()) else {
            return;
        };
        let cause = |writes| {
            let reason = if writes { Reason::Write } else { Reason::Read };
            blamed.unwrap_or(self.expression.cause(reason))
        };
        let Some(referent) = &self.referent else {
            return links.touch(self.path, access, cause(access != Intent::Read));
        };
        links.each(self.path, |link| {
            let is_harmless = referent.contents == Contents::Plain && !referent.owns_elements();
            if is_harmless && !link.mirror.minds(HostAccess::Write) {
                return;
            }
            let writes = referent.holder != Holder::Shared
                && match access {
                    Intent::Read => false,
                    Intent::Value if self.step == Step::Unknown => link.tie == Tie::Possible,
                    Intent::Value => {
                        referent.is_reference()
                            || referent.needs_drop
                            || referent.contents == Contents::Unknown
                    }
                    Intent::Reorder | Intent::Write => true,
                };
            if access != Intent::Reorder && !link.sees_plain(referent) {
                return link.use_all(writes, cause(writes));
            }
            let access = match writes {
                false => HostAccess::Read,
                true if access != Intent::Reorder && referent.owns_elements() => HostAccess::Free,
                true => HostAccess::Write,
            };
            let is_element = self.step == Step::Element && !referent.owns_elements();
            let all = || {
                link.window
                    .as_ref()
                    .map_or(EVERYTHING, |it| it.hull.clone())
            };
            let bytes = Bytes {
                element_of: is_element.then(|| super::ranges::common(&self.array, &all())),
                ..referent.bytes()
            };
            link.use_bytes(&bytes, access, cause(writes));
        });
    }

    /// Notes that the variable itself is borrowed mutably, so it may be given another reference.
    #[inline]
    pub fn may_be_rebound(&self) {
        if let Some(links) = self.links {
            links.doubt();
        }
    }

    /// The links for a reference to the place, which must have been reached.
    pub(super) fn lend(&self, shared: bool) -> LinkList {
        let mut lent = LinkList::new();
        self.lend_to(&mut lent, shared);
        lent
    }

    /// As [`Self::lend`], onto the end of `lent`.
    pub(super) fn lend_to(&self, lent: &mut LinkList, shared: bool) {
        let Some(referent) = self.seen() else {
            return;
        };
        let anchor = Anchor::of(referent);
        let array = match self.step {
            Step::Range => self.array.clone(),
            _ if referent.elements.as_ref().is_some_and(|it| it.are_dense) => {
                anchor.elements.clone()
            }
            _ => 0..0,
        };
        let mut add = |link: Link| {
            let link = lent.push_mut(link);
            self.borrow(link, &anchor, &array);
            link.shared |= shared || referent.holder == Holder::Shared;
        };
        if let Some(owner) = &self.owner {
            add(Link::own(owner.clone(), "", ""));
        } else if let Some(links) = self.links.filter(|_| referent.owner.is_none()) {
            links.each(self.path, |link| add(link.clone()));
        }
    }

    /// `link` as a reference to this place sees it.
    pub(super) fn borrowed(&self, link: &Link, anchor: &Anchor, array: &Addresses) -> Link {
        let mut new = link.clone();
        self.borrow(&mut new, anchor, array);
        new
    }

    #[inline]
    fn borrow(&self, link: &mut Link, anchor: &Anchor, array: &Addresses) {
        if link.tie == Tie::Possible {
            return;
        }
        let below = path_below(link.path, self.path).filter(|_| self.step == Step::None);
        (link.tie, link.anchor) = (Tie::Borrowed, anchor.clone());
        link.is_whole &= !self.is_behind_pointer;
        if let Some(below) = below {
            (link.path, link.reach) =
                (below, path_below(link.reach, self.path).unwrap_or_default());
        } else if self.path.starts_with(link.path) {
            (link.path, link.reach, link.is_whole) = ("", "", false);
        } else {
            // Only a user's `Deref` leads from here to the mirror.
            (link.tie, link.anchor) = (Tie::Possible, Anchor::default());
        }
        let is_part = self.path.is_empty() && self.step != Step::Element && link.window.is_some();
        if !is_part || link.array.is_empty() {
            link.array = array.clone();
        }
    }
}
