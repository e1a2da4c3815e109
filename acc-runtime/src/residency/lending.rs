//! Calls from an offload function that pass resident arrays.
//!
//! If the callee is an offload function, the links travel in a thread-local token that its first
//! statement takes. `mem::swap` exchanges the books. Any other call is host use.

use super::callees::{self, Callee, Parameter, Target};
use super::links::{Access, Link, Links};
use super::mirror::Mirror;
use super::part::{Layout, Part};
use super::ranges::Addresses;
use crate::managed::Managed;
use crate::site::Site;
use smallvec::SmallVec;
use std::any::type_name;
use std::cell::{Cell, RefCell};

/// What a reference points at.
#[derive(Clone, Copy)]
pub struct Referent {
    address: usize,
    /// Unknown for a place that is passed as it is, which may or may not hold a reference.
    bytes: Option<usize>,
    type_name: &'static str,
    pub(super) mutable: bool,
}

impl Referent {
    /// What a shared reference points at.
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self {
            bytes: Some(size_of_val(value)),
            ..Self::at(value)
        }
    }

    /// What a mutable reference points at. Exposing it tells the optimiser that a hook may write it.
    #[inline]
    pub fn of_mut<T: ?Sized>(value: &mut T) -> Self {
        Self {
            bytes: Some(size_of_val(value)),
            mutable: true,
            ..Self::at(std::ptr::from_mut(value))
        }
    }

    /// A place that need not be aligned.
    #[inline]
    pub fn at<T: ?Sized>(place: *const T) -> Self {
        Self {
            address: place.expose_provenance(),
            bytes: None,
            type_name: type_name::<T>(),
            mutable: false,
        }
    }

    pub(super) fn addresses(self) -> Addresses {
        self.address..self.address + self.bytes.unwrap_or(0)
    }

    fn pointee(self) -> &'static str {
        callees::without_pointers(self.type_name)
    }

    #[inline]
    fn is_managed(self) -> bool {
        let managed = type_name::<Managed<()>>().trim_end_matches("()>");
        self.type_name.len() > managed.len() && self.pointee().starts_with(managed)
    }
}

/// An argument that leads to device copies.
struct Offer<'a> {
    position: usize,
    links: Option<&'a Links>,
    path: &'static str,
    /// What a plain function may do to it.
    access: Access,
    referent: Referent,
    /// What its index names, if it has one.
    part: Option<Part>,
    /// The link to the contents of a `Managed`, once it has been dereferenced for the callee.
    contents: Option<Link>,
}

struct Lent {
    position: usize,
    link: Link,
    /// The argument is a range of the array.
    ranged: bool,
    argument: Referent,
}

/// The links that an offload function receives.
pub struct Loan {
    site: Site,
    lent: Vec<Lent>,
}

thread_local! {
    /// Set from the end of a call's arguments until the first statement of its callee.
    static TOKEN: Cell<Option<(&'static Callee, Loan)>> = const { Cell::new(None) };
    /// Whether the next `Managed` to be dereferenced is an argument of an offload function.
    static INTERCEPTING: Cell<bool> = const { Cell::new(false) };
    static INTERCEPTED: Cell<Option<Mirror>> = const { Cell::new(None) };
}

/// Says whether the owner of `mirror` is being lent, and so need not transfer.
#[inline]
pub(crate) fn intercept(mirror: &Mirror) -> bool {
    INTERCEPTING.get()
        && INTERCEPTING.replace(false)
        && (INTERCEPTED.try_with(|slot| slot.set(Some(mirror.clone())))).is_ok()
}

fn take_token() -> Option<(&'static Callee, Loan)> {
    TOKEN.try_with(Cell::take).ok().flatten()
}

impl Loan {
    /// Takes what the caller of `callee` has lent to it.
    #[inline]
    pub fn take(callee: &'static Callee) -> Option<Self> {
        let (meant, loan) = take_token()?;
        if std::ptr::eq(meant, callee) {
            return Some(loan);
        }
        TOKEN.set(Some((meant, loan)));
        None
    }

    /// The links of the parameter at `position`.
    #[inline]
    pub fn links(loan: &Option<Self>, position: usize, parameter: Referent) -> Links {
        let links = Links::default();
        if let Some(loan) = loan {
            loan.claim(position, parameter, &mut links.list.borrow_mut());
        }
        links
    }

    fn claim(&self, position: usize, parameter: Referent, links: &mut Vec<Link>) {
        for lent in self.lent.iter().filter(|it| it.position == position) {
            let mut link = lent.link.clone();
            link.window = lent.ranged.then(|| parameter.addresses()).or(link.window);
            // A user's `Deref` may have turned the argument into something with other fields.
            if link.is_array_at("") || lent.argument.pointee() == parameter.pointee() {
                links.push(link);
            } else {
                link.use_on_host(&Part::Whole, Access::Write, self.site);
            }
        }
    }
}

/// One call. Generated code makes its offers, names the callee, evaluates the arguments, says
/// [`ready`](Self::ready) after the last that can run other code, calls, and then finishes.
pub struct Call<'a> {
    site: Site,
    offers: RefCell<SmallVec<[Offer<'a>; 4]>>,
    target: Cell<Option<Target>>,
    /// The token or the interception is this call's to clear.
    unfinished: Cell<bool>,
}

impl<'a> Call<'a> {
    /// A call that stands at `site`.
    #[inline]
    pub fn new(site: Site) -> Self {
        Self {
            site,
            offers: RefCell::default(),
            target: Cell::new(None),
            unfinished: Cell::new(false),
        }
    }

    /// Says that the argument at `position` is, or borrows, the place `path` of a variable.
    #[inline]
    pub fn offer(
        &self,
        position: usize,
        links: Option<&'a Links>,
        path: &'static str,
        access: Access,
        referent: Referent,
        may_be_managed: bool,
    ) {
        let concerned = |links: &&Links| links.list.borrow().iter().any(|it| it.concerns(path));
        let links = links.filter(concerned);
        if links.is_some() || may_be_managed && referent.is_managed() {
            self.offers.borrow_mut().push(Offer {
                position,
                links,
                path,
                access,
                referent,
                part: None,
                contents: None,
            });
        }
    }

    /// Names the callee.
    #[inline]
    pub fn function<F>(&self, function: F) -> F {
        self.target.set(Some(Target::Function(type_name::<F>())));
        function
    }

    /// Names the callee. `parameters` are the `type_name`s of the caller's type parameters.
    #[inline]
    pub fn method(&self, receiver: Referent, name: &'static str, parameters: &[&'static str]) {
        let is_receiver = |it: &&'static str| callees::without_pointers(it) == receiver.pointee();
        self.target.set(Some(Target::Method {
            receiver: receiver.type_name,
            name,
            is_opaque: parameters.iter().any(is_receiver),
        }));
    }

    /// Names the callee, a method of a temporary.
    #[inline]
    pub fn method_of<R>(&self, receiver: R, name: &'static str, parameters: &[&'static str]) -> R {
        self.method(Referent::at(&raw const receiver), name, parameters);
        receiver
    }

    /// Comes just before an argument is borrowed and coerced, if it may be a `Managed`.
    #[inline]
    pub fn open(&self, position: usize) {
        let offers = self.offers.borrow();
        let is_managed = |it: &Offer<'_>| it.position == position && it.referent.is_managed();
        if offers.iter().any(is_managed) && self.parameter(position).is_some() {
            self.unfinished.set(true);
            INTERCEPTING.set(true);
        }
    }

    /// Wraps the index of an argument such as `&a[lo..hi]`, in place of [`Self::open`].
    #[inline]
    pub fn index<I>(&self, position: usize, index: I) -> I {
        let part = Part::of_index(&index);
        let mut offers = self.offers.borrow_mut();
        let Some(at) = offers.iter().position(|it| it.position == position) else {
            return index;
        };
        if matches!(part, Some(Part::Elements(..))) && self.parameter(position).is_some() {
            offers[at].part.clone_from(&part);
            drop(offers);
            self.open(position);
            return index;
        }
        let offer = offers.remove(at);
        if let Some(links) = offer.links {
            links.index(offer.path, offer.access, self.site, part);
        }
        index
    }

    /// Opens an argument whose type shows only once it is evaluated, such as `&levels[k].u`. The
    /// tuple keeps it from being coerced before this has seen it.
    #[inline]
    pub fn inspect<T>(&self, position: usize, argument: T) -> (T,) {
        let referent = Referent::at(&raw const argument);
        self.offer(position, None, "", Access::Write, referent, true);
        self.open(position);
        (argument,)
    }

    /// Wraps an argument that was opened.
    #[inline]
    pub fn close<T>(&self, position: usize, _opened: (), argument: T) -> T {
        if self.unfinished.replace(false) {
            INTERCEPTING.set(false);
            let mirror = INTERCEPTED.try_with(Cell::take).ok().flatten();
            let mut offers = self.offers.borrow_mut();
            if let Some(offer) = offers.iter_mut().rfind(|it| it.position == position) {
                offer.contents = mirror.map(Link::to_contents);
            }
        }
        argument
    }

    /// Lends or transfers, once nothing else will run before the call.
    #[inline]
    pub fn ready<T>(&self, value: T) -> T {
        if !self.offers.borrow().is_empty() {
            self.settle(&self.offers.take());
        }
        value
    }

    /// Follows the call.
    ///
    /// # Panics
    /// If the callee was taken for an offload function of the same name, and so saw stale values.
    #[inline]
    pub fn finish(&self) {
        if self.unfinished.replace(false)
            && let Some((_, loan)) = take_token()
        {
            loan.lent.iter().for_each(|it| it.link.mirror.release());
            panic!(
                "acc: {}: this call was taken for an `#[acc::offload]` function of the same name \
                 and type, so its arguments were left on the device\nhelp: rename one of the two, \
                 or put `#[acc::offload]` on both",
                self.site
            );
        }
    }

    fn parameter(&self, position: usize) -> Option<&'static Parameter> {
        callees::find(self.target.get()?)?.parameter(position)
    }

    fn settle(&self, offers: &[Offer<'_>]) {
        let is_swap = |target| matches!(target, Target::Function(name) if name.starts_with("core::mem::swap<"));
        if let [first, second] = offers
            && self.target.get().is_some_and(is_swap)
            && swap(first, second, self.site)
        {
            return;
        }
        let callee = self.target.get().and_then(callees::find);
        let mut lent = Vec::new();
        for offer in offers {
            match callee.and_then(|callee| callee.parameter(offer.position)) {
                Some(parameter) => offer.lend(parameter, self.site, &mut lent),
                None => offer.use_on_host(self.site),
            }
        }
        if let Some(callee) = callee.filter(|_| !lent.is_empty()) {
            let site = self.site;
            TOKEN.set(Some((callee, Loan { site, lent })));
            self.unfinished.set(true);
        }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.unfinished.get() {
            INTERCEPTING.set(false);
            drop((INTERCEPTED.try_with(Cell::take), take_token()));
        }
    }
}

impl Link {
    fn to_contents(mirror: Mirror) -> Self {
        Self {
            path: "",
            reach: "",
            mirror,
            window: None,
            borrowed: true,
            shared: false,
        }
    }
}

impl Offer<'_> {
    fn concerned(&self) -> SmallVec<[Link; 2]> {
        let list = self.links.map(|links| links.list.borrow());
        let links = list.iter().flat_map(|list| list.iter());
        links.filter(|it| it.concerns(self.path)).cloned().collect()
    }

    fn use_on_host(&self, site: Site) {
        match self.links {
            // A receiver's access is what the method's name suggests of an array.
            Some(links) if self.referent.bytes.is_none() => {
                links.method(self.path, self.access, site)
            }
            Some(links) => links.touch(self.path, self.access, site),
            None => {}
        }
    }

    fn lend(&self, parameter: &Parameter, site: Site, lent: &mut Vec<Lent>) {
        let shared = !parameter.mutable;
        let access = if shared { Access::Read } else { Access::Write };
        let contents = self.contents.iter().map(|link| (link, ""));
        let concerned = self.concerned();
        for (link, path) in concerned.iter().map(|it| (it, self.path)).chain(contents) {
            let lendable = |_: &Link| self.part.is_none() || link.has_ranges_at(path);
            let Some(borrowed) = link.borrow(path, shared).filter(lendable) else {
                link.use_on_host(&Part::Whole, access, site);
                continue;
            };
            // The callee's hooks must not write what its shared reference points at.
            let is_pointed_at = borrowed.path.is_empty()
                || matches!(link.mirror.layout(), Layout::Value | Layout::Fixed);
            if shared && is_pointed_at && parameter.is_read_on_host(borrowed.path) {
                link.use_on_host(self.part.as_ref().unwrap_or(&Part::Whole), access, site);
            }
            lent.push(Lent {
                position: self.position,
                link: borrowed,
                ranged: self.part.is_some(),
                argument: self.referent,
            });
        }
    }

    /// The variable itself is swapped, and with it a reference that brought links.
    fn is_rebound(&self) -> bool {
        self.path.is_empty()
            && self.referent.type_name.starts_with('&')
            && self.concerned().iter().any(|link| link.borrowed)
    }
}

/// Prepares for `mem::swap`, and says whether it could.
fn swap(first: &Offer<'_>, second: &Offer<'_>, site: Site) -> bool {
    let (Some(ours), Some(theirs)) = (first.links, second.links) else {
        return false;
    };
    if first.referent.bytes.is_none() || second.referent.bytes.is_none() {
        return false;
    }
    let (mut here, mut there) = (first.concerned(), second.concerned());
    if first.is_rebound() || second.is_rebound() {
        let only_borrowed = here.iter().chain(&there).all(|link| link.borrowed);
        let exchange = only_borrowed && first.is_rebound() && second.is_rebound();
        if exchange {
            ours.list.swap(&theirs.list);
            ours.referent.swap(&theirs.referent);
        }
        return exchange;
    }
    here.retain(|link| {
        let field = link.path.strip_prefix(first.path);
        let is_twin =
            |other: &Link| field.is_some() && other.path.strip_prefix(second.path) == field;
        let twin = there.iter().position(is_twin).map(|at| there.remove(at));
        if let Some(twin) = &twin {
            let (here, there) = (first.referent.addresses(), second.referent.addresses());
            link.mirror.swap(&here, &twin.mirror, &there);
        }
        twin.is_none()
    });
    for link in here.iter().chain(&there) {
        link.use_on_host(&Part::Whole, Access::Write, site);
    }
    true
}
