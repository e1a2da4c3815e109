//! The device copies that one variable of an offload function leads to, and the hooks that host
//! code calls before it uses that variable.
//!
//! A path names fields below the variable, each with a dot after it: `"grid.rho."`, or `""` for the
//! variable itself. One place is then part of another if its path starts with the other's.

use super::mirror::Mirror;
use super::part::{Layout, Part};
use super::ranges::Addresses;
use super::referent::Referent;
use crate::site::Site;
use smallvec::SmallVec;
use std::cell::{Cell, Ref, RefCell};

/// What host code may do to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It asks for a length, or only borrows.
    Shape,
    /// It reads elements.
    Read,
    /// Anything at all.
    Write,
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) path: &'static str,
    /// The mirror stands for anything whose path starts with this. That is `path`, unless a user's
    /// `Deref` on the way gives the array other names.
    pub(super) reach: &'static str,
    pub(super) mirror: Mirror,
    /// The part of the mirror's array that the place is, if not all.
    pub(super) window: Option<Addresses>,
    /// It came with a reference, and not from a data region on this variable.
    pub(super) borrowed: bool,
    /// That reference is shared.
    pub(super) shared: bool,
    /// It came with an `ndarray` view, whose axes need not stay the array's.
    pub(super) viewed: bool,
}

impl Link {
    #[inline]
    pub(super) fn concerns(&self, path: &str) -> bool {
        path.starts_with(self.reach) || self.reach.starts_with(path)
    }

    /// Whether `path` is this array, so that its methods and indexing are known.
    pub(super) fn is_array_at(&self, path: &str) -> bool {
        self.mirror.layout() != Layout::Value && self.path == path
    }

    /// Whether `path` is this array, and `[lo..hi]` of it is a slice.
    pub(super) fn has_ranges_at(&self, path: &str) -> bool {
        self.mirror.layout().has_ranges() && self.path == path
    }

    pub(super) fn use_on_host(&self, part: &Part, access: Access, site: Site) {
        if access != Access::Shape {
            let writes = access == Access::Write && !self.shared;
            (self.mirror).use_on_host(part, self.window.as_ref(), writes, site);
        }
    }

    /// The link as seen through a reference to the place `path`, if it lies at or below that.
    pub(super) fn borrow(&self, path: &str, shared: bool) -> Option<Self> {
        Some(Self {
            path: self.path.strip_prefix(path)?,
            reach: self.reach.strip_prefix(path).unwrap_or_default(),
            borrowed: true,
            shared: shared || self.shared,
            ..self.clone()
        })
    }
}

/// The links of one variable.
#[derive(Default)]
pub struct Links {
    pub(super) list: RefCell<SmallVec<[Link; 1]>>,
    /// What the variable referred to when it got its borrowed links, if it may be given another
    /// reference.
    pub(super) referent: Cell<Option<Referent>>,
    /// The variable's own address.
    variable: usize,
}

/// A copy of a variable's links that a closure may take to any thread.
pub struct SharedLinks {
    list: SmallVec<[Link; 1]>,
    variable: usize,
}

impl SharedLinks {
    /// The links for one run of the closure.
    pub fn open(&self) -> Links {
        Links {
            list: RefCell::new(self.list.clone()),
            referent: Cell::new(None),
            variable: self.variable,
        }
    }
}

impl Links {
    /// For a closure that uses the variable, which is not rebindable.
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

    fn each(&self, path: &str, visit: impl FnMut(&Link)) {
        let list = self.list.borrow();
        list.iter().filter(|it| it.concerns(path)).for_each(visit);
    }

    /// The hooks for as long as no region adds a link.
    #[inline]
    pub fn hooks(&self) -> Hooks<'_> {
        Hooks((!self.is_empty()).then_some(self))
    }

    /// Notes where the variable itself lies.
    #[inline]
    pub fn beside<T>(mut self, variable: *const T) -> Self {
        self.variable = variable.addr();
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

    pub(super) fn touch(&self, path: &str, access: Access, site: Site) {
        self.each(path, |link| link.use_on_host(&Part::Whole, access, site));
    }

    pub(super) fn method(&self, path: &str, access: Access, site: Site) {
        self.use_part(path, &Part::Whole, access, Access::Write, site);
    }

    pub(super) fn index(&self, path: &str, access: Access, site: Site, part: Option<Part>) {
        let otherwise = match access {
            Access::Read => Access::Read,
            Access::Shape | Access::Write => Access::Write,
        };
        self.use_part(path, &part.unwrap_or(Part::ALL), access, otherwise, site);
    }

    /// Makes `access` to `part` of an array at `path`, and `otherwise` to all of anything else.
    fn use_part(&self, path: &str, part: &Part, access: Access, otherwise: Access, site: Site) {
        self.each(path, |link| match link.is_array_at(path) {
            true => link.use_on_host(part, access, site),
            false => link.use_on_host(&Part::Whole, otherwise, site),
        });
    }

    /// The links of a new reference to the place `path`, or if `ranged` to a range of it.
    #[inline]
    pub fn alias(&self, path: &str, to: Referent, ranged: bool, site: Site) -> Self {
        let alias = Self::default();
        if self.is_empty() {
            return alias;
        }
        self.each(path, |link| match link.borrow(path, !to.mutable) {
            Some(mut borrowed) if !ranged || link.has_ranges_at(path) => {
                borrowed.window = ranged.then(|| to.addresses()).or(borrowed.window);
                alias.list.borrow_mut().push(borrowed);
            }
            _ if to.mutable => link.use_on_host(&Part::Whole, Access::Write, site),
            _ => link.use_on_host(&Part::Whole, Access::Read, site),
        });
        alias
    }

    /// Notes that the variable, which refers to `referent`, may be given another reference.
    #[inline]
    pub fn rebindable(self, referent: Referent) -> Self {
        self.referent.set(Some(referent));
        self
    }

    /// Drops the links that came with a reference that the variable no longer holds. The
    /// assignment counted as a write, so they have nothing to transfer.
    #[inline]
    pub fn verify(&self, now: Referent) -> &Self {
        if (self.referent.get()).is_some_and(|then| then.addresses() != now.addresses()) {
            self.list.borrow_mut().retain(|link| !link.borrowed);
        }
        self
    }

    /// The link that covers all of the place `path`.
    #[inline]
    pub(super) fn covering(&self, path: &str) -> Option<Ref<'_, Link>> {
        let covers = |link: &&Link| path.starts_with(link.path);
        Ref::filter_map(self.list.borrow(), |list| list.iter().find(covers)).ok()
    }

    /// The device copy of a place that a kernel captures. A kernel that reaches resident arrays in
    /// any other way, such as through the struct around them, gets them from the host.
    #[inline]
    pub fn find(&self, path: &str, site: Site) -> Found<'_> {
        let link = self.covering(path);
        if link.is_none() && !self.is_empty() {
            self.touch(path, Access::Write, site);
        }
        let exact =
            |link: &Ref<'_, Link>| link.path == path && link.window.is_none() && !link.viewed;
        Found {
            is_whole: link.as_ref().is_some_and(exact),
            link,
        }
    }
}

/// What host code calls before it uses a variable. With nothing resident it is a constant `None`,
/// which the optimiser takes out of loops.
#[derive(Clone, Copy)]
pub struct Hooks<'a>(Option<&'a Links>);

impl Hooks<'_> {
    /// Before host code uses all of a place.
    #[inline]
    pub fn touch(self, path: &str, access: Access, site: Site) {
        if let Some(links) = self.0 {
            links.touch(path, access, site);
        }
    }

    /// Before a method call that makes this `access` if its receiver is an array.
    #[inline]
    pub fn method(self, path: &str, access: Access, site: Site) {
        if let Some(links) = self.0 {
            links.method(path, access, site);
        }
    }

    /// Before host code uses `place[index]`.
    #[inline]
    pub fn index<I>(self, path: &str, access: Access, site: Site, index: I) -> I {
        if let Some(links) = self.0 {
            links.index(path, access, site, Part::of_index(&index));
        }
        index
    }
}

/// Keeps a [`Home`] alive.
#[derive(Default)]
pub struct Found<'a> {
    link: Option<Ref<'a, Link>>,
    /// The place is all of the mirror's array.
    is_whole: bool,
}

impl Found<'_> {
    /// What a launch needs.
    #[inline]
    pub fn home(&self) -> Home<'_> {
        Home(Some(self))
    }
}

/// What the enclosing function knows about a place's device copy.
#[derive(Clone, Copy)]
pub struct Home<'a>(Option<&'a Found<'a>>);

impl<'a> Home<'a> {
    /// A place that no data region or loan covers.
    pub const UNTRACKED: Self = Self(None);

    pub(super) fn mirror(self) -> Option<&'a Mirror> {
        Some(&self.0?.link.as_ref()?.mirror)
    }

    pub(super) fn window(self) -> Option<&'a Addresses> {
        self.0?.link.as_ref()?.window.as_ref()
    }

    pub(super) fn is_whole(self) -> bool {
        self.0.is_some_and(|found| found.is_whole)
    }
}
