//! Calls from an offload function that pass resident arrays.
//!
//! If the callee is an offload function, the links travel in a thread-local token that its first
//! statement takes. `mem::swap` exchanges the books. Any other call is host use.

use super::callees::{self, Callee, Target};
use super::links::{Access, Links};
use super::loan;
use super::mirror::Mirror;
use super::offer::{Offer, swap};
use super::part::Part;
use super::referent::Referent;
use crate::site::Site;
use smallvec::SmallVec;
use std::any::type_name;
use std::cell::{Cell, OnceCell, RefCell};

thread_local! {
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

/// One call. Generated code makes its offers, names the callee, evaluates the arguments, says
/// [`ready`](Self::ready) after the last that can run other code, calls, and then finishes.
pub struct Call<'a> {
    site: Site,
    offers: RefCell<SmallVec<[Offer<'a>; 4]>>,
    target: Cell<Option<Target>>,
    /// The offload function that the target is, once that has been looked up.
    callee: OnceCell<Option<&'static Callee>>,
    /// The token or the interception is this call's to clear.
    unfinished: Cell<bool>,
}

impl<'a> Call<'a> {
    /// A call that stands at `site`.
    #[inline]
    pub fn new(site: Site) -> Self {
        Self {
            site,
            offers: RefCell::new(SmallVec::new()),
            callee: OnceCell::new(),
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
        let is_managed = may_be_managed && referent.is_managed();
        if links.is_some() || is_managed {
            self.offers.borrow_mut().push(Offer {
                position,
                links,
                path,
                access,
                referent,
                is_managed,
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
        let is_managed = |it: &Offer<'_>| it.position == position && it.is_managed;
        if offers.iter().any(is_managed) && self.takes_loan(position) {
            self.unfinished.set(true);
            INTERCEPTING.set(true);
        }
    }

    /// Comes before `a.view()`, which may also be a struct's own method and read its fields.
    #[inline]
    pub fn open_view(&self, position: usize) {
        for offer in self
            .offers
            .borrow()
            .iter()
            .filter(|it| it.position == position)
        {
            if let Some(links) = offer.links {
                links.method(offer.path, Access::Shape, self.site);
            }
        }
        self.open(position);
    }

    /// Wraps the index of an argument such as `&a[lo..hi]`, in place of [`Self::open`].
    #[inline]
    pub fn index<I>(&self, position: usize, index: I) -> I {
        let part = Part::of_index(&index);
        let mut offers = self.offers.borrow_mut();
        let Some(at) = offers.iter().position(|it| it.position == position) else {
            return index;
        };
        if matches!(part, Some(Part::Elements(..))) && self.takes_loan(position) {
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
                offer.contents = mirror;
            }
        }
        argument
    }

    /// Lends or transfers, once nothing else will run before the call.
    #[inline]
    pub fn ready<T>(&self, value: T) -> T {
        if !self.offers.borrow().is_empty() {
            self.settle(&mut self.offers.borrow_mut());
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
            && let Some(lent) = loan::recall()
        {
            lent.iter().for_each(|it| it.link.mirror.release());
            panic!(
                "acc: {}: this call was taken for an `#[acc::offload]` function of the same name \
                 and type, so its arguments were left on the device\nhelp: rename one of the two, \
                 or put `#[acc::offload]` on both",
                self.site
            );
        }
    }

    fn callee(&self) -> Option<&'static Callee> {
        let find = || callees::find(self.target.get()?).filter(|_| loan::is_possible());
        *self.callee.get_or_init(find)
    }

    fn takes_loan(&self, position: usize) -> bool {
        self.callee()
            .is_some_and(|it| it.parameter(position).is_some())
    }

    fn settle(&self, offers: &mut [Offer<'_>]) {
        if let Some(callee) = self.callee() {
            self.unfinished.set(loan::grant(callee, self.site, |lent| {
                for offer in offers {
                    match callee.parameter(offer.position) {
                        Some(parameter) => offer.lend(parameter, self.site, lent),
                        None => offer.use_on_host(self.site),
                    }
                }
            }));
            return;
        }
        let is_swap = matches!(self.target.get(), Some(Target::Function(name)) if name.starts_with("core::mem::swap<"));
        if !matches!(offers, [first, second] if is_swap && swap(first, second, self.site)) {
            offers.iter().for_each(|offer| offer.use_on_host(self.site));
        }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.unfinished.get() {
            INTERCEPTING.set(false);
            drop((INTERCEPTED.try_with(Cell::take), loan::recall()));
        }
    }
}
