//! The mirrors that one variable of an offload function leads to.
//!
//! A path names fields below the variable, each with a dot after it: `"grid.rho."`, or `""` for the
//! variable itself. One place is then part of another if its path starts with the other's.

use super::copies::{Bytes, HostAccess};
use super::mirror::Mirror;
use super::ranges::{self, Addresses};
use super::referent::{Contents, Holder, Referent};
use super::uses::Use;
use crate::site::Site;
use crate::trace::{Cause, Expression, Reason};
use std::any::TypeId;
use std::cell::RefCell;

/// What follows `start` in `path`. Most paths are empty, and those skip the call to `memcmp`.
#[inline]
pub(super) fn path_below<'p>(path: &'p str, start: &str) -> Option<&'p str> {
    if start.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(start)
    }
}

#[inline]
fn is_within(path: &str, start: &str) -> bool {
    path_below(path, start).is_some()
}

/// What host code may do to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// It reads through it.
    Read,
    /// It takes its value, which is a read or a move as the type has it.
    Value,
    /// It reorders the elements, and does not look into them.
    Reorder,
    /// Anything at all.
    Write,
}

/// How a variable is known to stand to a mirror.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tie {
    /// The mirror was made for this variable.
    Own,
    /// The variable is a reference to something that the mirror stands for.
    Borrowed,
    /// The variable may hold, somewhere, a reference to the link's anchor.
    Possible,
}

/// What was borrowed. It cannot move while the borrow lasts, so its address identifies it.
#[derive(Clone, Default)]
pub(super) struct Anchor {
    pub(super) place: Addresses,
    pub(super) type_id: Option<TypeId>,
    pub(super) elements: Addresses,
    /// Set if whoever has the reference may reallocate the elements: the mirror's generation when
    /// they were seen.
    generation: Option<usize>,
}

impl Anchor {
    pub(super) fn of(referent: &Referent) -> Self {
        Self {
            place: referent.place.clone(),
            type_id: Some(referent.type_id),
            elements: referent
                .elements
                .as_ref()
                .map_or(0..0, |it| it.bytes.hull.clone()),
            generation: None,
        }
    }

    pub(super) fn is(&self, referent: &Referent) -> bool {
        !self.place.is_empty()
            && self.place == referent.place
            && self.type_id == Some(referent.type_id)
    }
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) mirror: Mirror,
    pub(super) tie: Tie,
    /// The mirror stands for what lies at and below this path, from the variable or the anchor.
    pub(super) path: &'static str,
    /// That is `path`, or its start if a user's `Deref` on the way gives the arrays other names.
    pub(super) reach: &'static str,
    /// It stands for nothing else.
    pub(super) is_whole: bool,
    pub(super) anchor: Anchor,
    /// The plain data that a slice or a view is confined to.
    pub(super) window: Option<Bytes>,
    /// The array that the anchor's elements are a part of.
    pub(super) array: Addresses,
    /// It came through a shared reference.
    pub(super) shared: bool,
    /// A `&T` parameter points at the window, so nothing may be downloaded there.
    pub(super) frozen: bool,
}

impl Link {
    pub(super) fn own(mirror: Mirror, path: &'static str, reach: &'static str) -> Self {
        Self {
            mirror,
            tie: Tie::Own,
            path,
            reach,
            is_whole: true,
            anchor: Anchor::default(),
            window: None,
            array: 0..0,
            shared: false,
            frozen: false,
        }
    }

    /// Whether the place `path` may lead to the mirror.
    #[inline]
    pub(super) fn concerns(&self, path: &str) -> bool {
        self.tie == Tie::Possible || is_within(path, self.reach) || is_within(self.reach, path)
    }

    /// Whether the mirror surely stands for all of the place `path`, and for `below` that.
    #[inline]
    pub(super) fn covers(&self, path: &str, below: &str) -> bool {
        let is_above = match path_below(self.path, path) {
            Some(rest) => is_within(below, rest),
            None => is_within(path, self.path),
        };
        is_above && self.tie != Tie::Possible && !self.mirror.is_closed()
    }

    /// Whether `run` is a part of what was borrowed.
    pub(super) fn anchor_contains(&self, run: &Addresses) -> bool {
        let Anchor {
            place,
            elements,
            generation,
            ..
        } = &self.anchor;
        let are_current = generation.is_none_or(|it| it == self.mirror.generation());
        !run.is_empty()
            && (ranges::covers(place, run) || are_current && ranges::covers(elements, run))
    }

    /// Whether all that `referent` leads to in this mirror lies in its own bytes or elements.
    pub(super) fn sees_plain(&self, referent: &Referent) -> bool {
        let hull = referent.bytes().hull;
        match referent.contents {
            Contents::Plain => true,
            // What a kernel reaches from this mirror's place through `&`, it cannot write.
            Contents::Copy if self.tie != Tie::Possible => true,
            _ if hull.is_empty() => referent.elements.is_some(),
            _ => self.mirror.covers(&hull),
        }
    }

    /// Prepares for host code that may use all that the link leads to.
    pub(super) fn use_all(&self, writes: bool, cause: Cause) {
        match (&self.window, writes) {
            (_, false) => self.use_bytes(
                self.window.as_ref().unwrap_or(&Bytes::ALL),
                HostAccess::Read,
                cause,
            ),
            (Some(window), true) => self.use_bytes(window, HostAccess::Write, cause),
            (None, true) => self.use_bytes(&Bytes::ALL, HostAccess::Free, cause),
        }
    }

    /// # Panics
    /// If that would download behind a `&T`, which the call that lent it has failed to foresee.
    pub(super) fn use_bytes(&self, bytes: &Bytes, access: HostAccess, cause: Cause) {
        assert!(
            !(self.frozen && self.mirror.is_stale(&bytes.hull)),
            "acc: {}: host code reads `{}` through a shared reference, while the device has newer \
             values\nhelp: put `acc::update!(host(..))` before the call that leads here",
            cause.site,
            cause.text
        );
        let access = if self.shared {
            HostAccess::Read
        } else {
            access
        };
        if access == HostAccess::Free {
            self.mirror.next_generation();
        }
        self.mirror.use_on_host(bytes, access, cause);
    }

    /// Makes a link that was carried to a variable the link of `value`, which that holds. Says
    /// whether `value` may have a part in the mirror.
    fn narrow(&mut self, value: &Referent) -> bool {
        let hull = value.bytes().hull;
        let is_inside = self.anchor_contains(&hull) || self.anchor_contains(&value.place);
        if !value.is_reference() {
            self.tie = Tie::Possible;
            self.keep();
            return value.contents != Contents::Plain;
        } else if self.anchor.is(value) {
            self.tie = Tie::Borrowed;
        } else if self.path.is_empty() && (is_inside || self.tie == Tie::Borrowed) {
            (self.tie, self.is_whole) = (Tie::Borrowed, false);
        } else {
            self.tie = Tie::Possible;
            self.keep();
            return true;
        }
        let is_part = value.elements.is_some() && ranges::covers(&self.array, &hull);
        if !is_part {
            self.array = 0..0;
        }
        if !value.owns_elements() && self.sees_plain(value) {
            self.window = Some(value.bytes());
        }
        self.shared |= value.holder == Holder::Shared;
        self.anchor = Anchor::of(value);
        self.keep();
        true
    }

    /// For a variable that may reallocate the anchor's elements before they are looked for.
    fn keep(&mut self) {
        if !self.shared && self.window.is_none() && self.anchor.place != self.anchor.elements {
            self.anchor
                .generation
                .get_or_insert(self.mirror.generation());
        }
    }
}

/// On the heap, since a link is large and a list moves several times in each call.
pub(super) type LinkList = Vec<Link>;

/// The links of one variable.
#[derive(Default)]
pub struct Links {
    pub(super) list: RefCell<LinkList>,
    /// The mirrors of an owner that was moved into the variable, and where that happened.
    pub(super) adopted: Option<Box<Adopted>>,
    /// The variable's own address.
    variable: usize,
    /// It is `mut`, so it may come to hold another reference.
    is_mutable: bool,
}

/// Mirrors that end with a variable, as a region's do with its block.
pub(super) struct Adopted(pub(super) Vec<Mirror>, pub(super) Site);

impl Drop for Adopted {
    fn drop(&mut self) {
        self.0.iter().for_each(|mirror| mirror.close(self.1));
    }
}

/// A copy of a variable's links that a closure may take to any thread.
pub struct SharedLinks {
    list: LinkList,
    variable: usize,
}

impl SharedLinks {
    /// The links for one run of the closure.
    pub fn open(&self) -> Links {
        Links {
            list: RefCell::new(self.list.clone()),
            variable: self.variable,
            ..Links::default()
        }
    }
}

impl Links {
    /// For a variable that has no value yet, and will be assigned a reference.
    pub fn awaited() -> Self {
        Self {
            is_mutable: true,
            ..Self::default()
        }
    }

    /// For a closure that uses the variable, and gives it no other reference.
    pub fn share(&self) -> SharedLinks {
        SharedLinks {
            list: self.list.borrow().clone(),
            variable: self.variable,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.list.borrow().is_empty()
    }

    #[inline]
    pub(super) fn each(&self, path: &str, visit: impl FnMut(&Link)) {
        let list = self.list.borrow();
        list.iter().filter(|it| it.concerns(path)).for_each(visit);
    }

    /// Adds the links that `carried` make for a reference or other holder of references. A region
    /// on the variable comes after them: it is not the outermost.
    pub(super) fn borrow_from<'a>(
        &self,
        carried: impl Iterator<Item = &'a Link>,
        value: &Referent,
        cause: Cause,
    ) {
        let runs_code = value
            .elements
            .as_ref()
            .map_or(value.needs_drop, |it| it.needs_drop);
        if runs_code && !value.is_reference() {
            // Its destructor is host code that no hook precedes.
            return carried.for_each(|link| link.use_all(true, cause));
        }
        let mut new = LinkList::with_capacity(carried.size_hint().1.unwrap_or(0).min(1));
        for link in carried {
            if !new.push_mut(link.clone()).narrow(value) {
                new.pop();
            }
        }
        if new.len() > 1
            && new
                .iter()
                .any(|it| it.tie == Tie::Borrowed && it.window.is_some())
        {
            let hull = value.bytes().hull;
            new.retain(|it| it.tie == Tie::Borrowed || it.mirror.covers(&hull));
        }
        let mut list = self.list.borrow_mut();
        if list.is_empty() && matches!(&new[..], [only] if !only.mirror.is_closed()) {
            *list = new;
            return;
        }
        for link in new {
            let is_same = |it: &Link| {
                it.mirror.is(&link.mirror)
                    && (it.tie, it.path) == (link.tie, link.path)
                    && it.anchor.place == link.anchor.place
                    && it.anchor.elements == link.anchor.elements
            };
            if !link.mirror.is_closed() && !list.iter().any(is_same) {
                list.insert(0, link);
            }
        }
    }

    /// Notes that code which cannot be seen may give the variable another reference.
    pub(super) fn doubt(&self) {
        for link in self.list.borrow_mut().iter_mut() {
            if self.is_mutable && link.tie == Tie::Borrowed {
                link.tie = Tie::Possible;
            }
        }
    }

    /// The hooks for as long as no region adds a link.
    #[inline]
    pub fn hooks(&self) -> Hooks<'_> {
        Hooks((self.is_mutable || !self.is_empty()).then_some(self))
    }

    /// Notes where the variable itself lies, and whether it is `mut`.
    #[inline]
    pub fn beside<T>(mut self, variable: *const T, is_mutable: bool) -> Self {
        (self.variable, self.is_mutable) = (variable.addr(), is_mutable);
        self
    }

    /// Checks that a name still means that variable, after a macro that may have declared another.
    ///
    /// # Panics
    /// If it does not, while anything is resident.
    pub fn check<T>(&self, variable: *const T, name: &str, site: Site) -> &Self {
        assert!(
            self.is_empty() || self.variable == variable.addr(),
            "acc: {site}: a macro has declared a variable `{name}` that hides a resident one\n\
             help: give one of them another name"
        );
        self
    }

    pub(super) fn touch(&self, path: &str, access: Intent, cause: Cause) {
        // An element that is taken by value may be a `&mut`.
        let writes = |link: &Link| match access {
            Intent::Read => false,
            Intent::Value => link.tie == Tie::Possible,
            Intent::Reorder | Intent::Write => true,
        };
        self.each(path, |link| link.use_all(writes(link), cause));
        if access == Intent::Write && path.is_empty() {
            self.doubt();
        }
    }
}

/// What host code calls before it uses a variable. With nothing resident it is a constant `None`,
/// which the optimiser takes out of loops.
#[derive(Clone, Copy)]
pub struct Hooks<'a>(Option<&'a Links>);

impl<'a> Hooks<'a> {
    /// For a variable with no links, which may still be or hold a `Managed`.
    pub const NONE: Self = Self(None);

    /// Begins a use of the place `path`, which the macro can look at.
    #[inline]
    pub fn at(self, path: &'static str, expression: &'static Expression) -> Use<'a> {
        Use::new(self.0, path, expression)
    }

    /// Before code that uses the place `path` where no hook can look: in a macro or a closure.
    #[inline]
    pub fn touch(self, path: &str, access: Intent, expression: &'static Expression) {
        if let Some(links) = self.0 {
            links.touch(path, access, expression.cause(Reason::Hidden));
        }
    }

    /// Before an assignment drops the value of the place `path`, which may have been moved out.
    #[inline]
    pub fn drop_value(self, path: &str, expression: &'static Expression) {
        let Some(links) = self.0 else { return };
        links.each(path, |link| {
            if link.tie == Tie::Own || !path.is_empty() {
                link.use_all(true, expression.cause(Reason::Write));
            }
        });
    }
}
