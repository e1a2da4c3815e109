//! Calls from an offload function that pass resident arrays.
//!
//! **Lending.** A function's signature is the user's, so links cannot be arguments. They travel in
//! a thread-local [`loan`] that the callee's first statement takes. The caller must know before the
//! call whether that will happen, since for plain code it has to download. So each offload function
//! registers itself, and [`callees`] finds it by the `type_name` of what is called.
//!
//! That names a function exactly. A method is known only by its name and its receiver's type, so
//! it is `#[track_caller]`, and takes a loan only from the call that granted it: not one that was
//! meant for a plain namesake which calls it in turn. A call whose method rustc may have found
//! elsewhere, in a trait or behind a `Box`, is therefore *tried* first. It moves its arrays as for
//! plain code and lends all the same, and the call site remembers whether the loan was taken.
//!
//! **Shared references.** Nothing may write what a `&T` parameter points at while its function
//! runs. So the caller downloads that first, unless the callee is known not to read it on the host.

use super::callees::{self, CallSite, Callee, Found, Parameter, ParameterKind, Target};
use super::copies::HostAccess;
use super::links::{Intent, Tie};
use super::offer::{Form, Offer};
use super::referent::Holder;
use super::swap::swap;
use super::uses::{Step, Use};
use super::{interception, loan, type_names};
use crate::trace::{self, Cause, Reason};
use smallvec::SmallVec;
use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::panic::Location;

/// What the syntax shows of a method call.
pub struct Method<'a> {
    /// Its name.
    pub name: &'static str,
    /// The `type_name`s of the types that the caller knows only by their traits.
    pub type_parameters: &'a [&'static str],
}

/// What is known of the callee.
#[derive(Clone, Copy)]
enum Verdict {
    Plain,
    Swap,
    Offload(&'static Callee),
    /// It may be this offload function.
    Untried(Found),
}

/// What is left to do after the call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    None,
    EndInterception,
    EndLoan,
    EndBlame,
}

/// One call. Generated code names the callee, offers each operand as it is evaluated, says
/// [`ready`](Self::ready) after the last that can run other code, calls, and then finishes.
pub struct Call<'a> {
    site: &'static CallSite,
    offers: RefCell<SmallVec<[Offer<'a>; 3]>>,
    target: Cell<Option<Target>>,
    location: Cell<Option<&'static Location<'static>>>,
    verdict: Cell<Option<Verdict>>,
    duty: Cell<Duty>,
}

impl<'a> Call<'a> {
    /// A call that stands at `site`.
    #[inline]
    pub fn new(site: &'static CallSite) -> Self {
        Self {
            site,
            offers: RefCell::new(SmallVec::new()),
            target: Cell::new(None),
            location: Cell::new(None),
            verdict: Cell::new(None),
            duty: Cell::new(Duty::None),
        }
    }

    /// Names the callee.
    #[inline]
    pub fn function<F>(&self, function: F) -> F {
        self.target.set(Some(Target::Function(type_name::<F>())));
        function
    }

    /// Says that the callee is no offload function, or cannot be known as one.
    #[inline]
    pub fn plain(&self) {
        self.target.set(Some(Target::Plain));
    }

    /// Names the callee, and offers its receiver. The call of this has the span of the user's.
    #[inline]
    #[track_caller]
    pub fn method(&self, receiver: Use<'a>, method: &Method<'_>) {
        if let Some(referent) = receiver.seen() {
            self.name_method(
                referent.type_name,
                referent.holder == Holder::Shared,
                method,
            );
        }
        self.offer(
            0,
            receiver,
            Intent::Write,
            Form {
                is_borrow: true,
                is_alone: true,
            },
        );
    }

    /// Names the callee, a method of a temporary or of an item.
    #[inline]
    #[track_caller]
    pub fn method_of<R>(&self, receiver: R, method: &Method<'_>) -> R {
        self.name_method(type_name::<R>(), false, method);
        receiver
    }

    #[inline]
    #[track_caller]
    fn name_method(&self, receiver: &'static str, is_shared: bool, method: &Method<'_>) {
        let pointee = type_names::without_pointers;
        self.location.set(Some(Location::caller()));
        self.target.set(Some(Target::Method {
            receiver,
            name: method.name,
            is_shared,
            is_opaque: method
                .type_parameters
                .iter()
                .any(|it| pointee(it) == pointee(receiver)),
        }));
    }

    /// Says that the operand at `position` is, or borrows, a place to which plain
    /// code would make `access`.
    #[inline]
    pub fn offer(&self, position: usize, it: Use<'a>, access: Intent, form: Form) {
        if it.is_linked() || it.owner.is_some() {
            self.add(Offer {
                position,
                it,
                access,
                form,
            });
        }
    }

    /// As [`Self::offer`], for an argument that [`Self::close`] follows, and that may be a `Managed`.
    #[inline]
    pub fn open(&self, position: usize, it: Use<'a>, access: Intent, form: Form) {
        let is_managed = it
            .seen()
            .is_some_and(|it| type_names::is_managed(it.type_name));
        if !is_managed && it.owner.is_none() {
            return self.offer(position, it, access, form);
        }
        let is_lent = matches!(self.verdict(false), Verdict::Offload(callee) if callee.parameter(position).is_some());
        match (&it.owner, it.step) {
            (None, _) if is_lent => interception::request_next(),
            (Some(owner), Step::Range) if is_lent => interception::request(owner),
            _ => return,
        }
        self.duty.set(Duty::EndInterception);
        self.offers.borrow_mut().push(Offer {
            position,
            it,
            access,
            form,
        });
    }

    /// Wraps an argument that was opened, so that it is coerced inside.
    #[inline]
    pub fn close<O, T>(&self, _opened: O, argument: T) -> T {
        if self.duty.replace(Duty::None) == Duty::EndInterception
            && let (Some(caught), Some(offer)) =
                (interception::end(), self.offers.borrow_mut().last_mut())
        {
            offer.it.owner = Some(caught);
        }
        argument
    }

    /// The operand is about to be evaluated, and a value is copied at once.
    fn add(&self, offer: Offer<'a>) {
        if offer.it.managed().is_some() {
            return;
        }
        let mut is_idle = true;
        if let Some(links) = offer.it.links {
            links.each(offer.it.path, |link| {
                // A trial would make a holder forget where its arrays lie.
                is_idle &= link.tie != Tie::Possible && !link.mirror.minds(HostAccess::Free)
            });
        }
        let is_kept = match self.verdict(is_idle) {
            Verdict::Offload(callee) => offer.is_lendable(callee),
            Verdict::Swap => true,
            Verdict::Plain | Verdict::Untried(_) => false,
        };
        if !is_kept {
            offer.it.use_on_host(offer.access, self.blame());
        }
        self.offers.borrow_mut().push(offer);
    }

    /// Notes that the call is the library's `copy_from_slice`, which [`Use::copy_from`] does with no
    /// download to its source.
    #[inline]
    pub fn is_copy(&self) {
        static COPY: Callee = Callee {
            inner_item: || "",
            tracks_caller: false,
            parameters: &[Parameter {
                position: 1,
                kind: ParameterKind::Elements,
                reads: &[],
                passes: &[],
            }],
        };
        self.site.resolve(&COPY);
    }

    /// Lends or transfers, once nothing else will run before the call.
    #[inline]
    pub fn ready(&self) {
        if !self.offers.borrow().is_empty() {
            self.settle(&self.offers.borrow());
        }
    }

    /// Follows the call.
    ///
    /// # Panics
    /// If the callee was taken for an offload function of the same name, and so saw stale values.
    #[inline]
    pub fn finish(&self) {
        assert!(
            self.duty.get() == Duty::None || self.do_duty(),
            "acc: {}: `{}` was taken for an `#[acc::offload]` function of the same name and type, \
             so its arguments were left on the device\nhelp: rename one of the two, or put \
             `#[acc::offload]` on both",
            self.site.expression.site,
            self.site.expression.text
        );
    }

    /// Says whether all is well.
    fn do_duty(&self) -> bool {
        match self.duty.replace(Duty::None) {
            Duty::None => {}
            Duty::EndInterception => drop(interception::end()),
            Duty::EndBlame => trace::leave_plain_call(),
            Duty::EndLoan => match (loan::end(), self.verdict.get(), self.target.get()) {
                (is_taken, Some(Verdict::Untried(_)), Some(target)) => {
                    self.site.remember(target, self.location.get(), is_taken);
                }
                (true, ..) => {}
                (false, ..) => {
                    // The callee may have freed the arrays.
                    for offer in self.offers.borrow().iter() {
                        (offer.it.lend(false).iter())
                            .for_each(|it| it.mirror.clear(self.cause(Reason::PlainCall)));
                    }
                    return false;
                }
            },
        }
        true
    }

    /// A method that rustc is all but sure to have chosen is tried too, for as long as each operand
    /// `is_idle`, with nothing on the device: that trial costs nothing.
    fn verdict(&self, is_idle: bool) -> Verdict {
        let verdict = match self.verdict.get().unwrap_or_else(|| self.look_up()) {
            Verdict::Untried(found) if found.is_sure && !(is_idle && self.is_traceable()) => {
                self.site.resolve(found.callee);
                Verdict::Offload(found.callee)
            }
            verdict => verdict,
        };
        self.verdict.set(Some(verdict));
        verdict
    }

    fn look_up(&self) -> Verdict {
        let Some(target) = self.target.get().filter(|_| loan::is_possible()) else {
            return Verdict::Plain;
        };
        match (target, callees::find(target)) {
            (Target::Function(name), None) if name.starts_with("core::mem::swap<") => Verdict::Swap,
            (_, None) => Verdict::Plain,
            (Target::Function(_), Some(found)) => {
                if found.is_sure {
                    self.site.resolve(found.callee);
                }
                Verdict::Offload(found.callee)
            }
            (_, Some(found)) if found.is_sure && self.site.is_resolved() => {
                Verdict::Offload(found.callee)
            }
            (_, Some(found)) => match self.site.recall(target) {
                Some(true) => Verdict::Offload(found.callee),
                None if found.callee.tracks_caller => Verdict::Untried(found),
                _ => Verdict::Plain,
            },
        }
    }

    /// Inside a macro's expansion, all calls have the location of the invocation.
    fn is_traceable(&self) -> bool {
        self.location
            .get()
            .is_some_and(|it| it.line() == self.site.expression.site.line)
    }

    fn cause(&self, reason: Reason) -> Cause {
        self.site.expression.cause(reason)
    }

    /// What the profile blames for the transfers of an operand, if not the operand itself.
    fn blame(&self) -> Option<Cause> {
        let is_library = self.target.get().is_none_or(Target::is_library);
        (!is_library).then(|| self.cause(Reason::PlainCall))
    }

    fn settle(&self, offers: &[Offer<'_>]) {
        let (callee, is_trial) = match (self.verdict(true), offers) {
            (Verdict::Offload(callee), _) => (callee, false),
            (Verdict::Untried(found), _) => (found.callee, true),
            (Verdict::Swap, [first, second])
                if first.form.is_alone
                    && second.form.is_alone
                    && swap(first.side(), second.side(), self.cause(Reason::Write)) =>
            {
                return;
            }
            _ => {
                // A later operand may have uploaded what an earlier one lets the callee write.
                offers
                    .iter()
                    .for_each(|offer| offer.use_on_host(self.blame()));
                if self.blame().is_some_and(trace::enter_plain_call) {
                    self.duty.set(Duty::EndBlame);
                }
                return;
            }
        };
        let mut lent = loan::Lent::reused();
        for offer in offers {
            let parameter = callee
                .parameter(offer.position)
                .filter(|_| offer.is_lendable(callee));
            if let Some(parameter) = parameter {
                let cause = self.cause(Reason::SharedParameter);
                offer.lend_to(&mut lent.links, (callee, parameter), cause);
                lent.positions.resize(lent.links.len(), offer.position);
            }
            if parameter.is_none() || is_trial {
                offer.use_on_host(None);
            }
        }
        loan::grant(callee, self.location.get(), self.cause(Reason::Write), lent);
        self.duty.set(Duty::EndLoan);
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.duty.get() != Duty::None {
            self.do_duty();
        }
    }
}
