//! Data regions, `present`, `update!`, `enter_data!` and `exit_data!`.

use super::callees::{Callee, Parameter, Registered};
use super::links::{Access, Link, Links};
use super::loan::Loan;
use super::mirror::Mirror;
use super::part::{Layout, Part};
use super::pending::Work;
use super::ranges::{Addresses, EVERYTHING};
use super::referent::Referent;
use crate::device;
use crate::global::{Global, GlobalRef};
use crate::managed::Managed;
use crate::queues::{self, QueueId};
use crate::reflect::{ByteSpan, Geometry, Holds, HoldsMut, Storage};
use crate::site::Site;
use acc_kernels::typed::Shape;
use std::marker::PhantomData;

/// One place in a directive.
pub struct Named<'l> {
    /// As the user wrote it.
    pub name: &'static str,
    /// The links of its variable, if that has any.
    pub links: Option<&'l Links>,
    /// Its path below the variable.
    pub path: &'static str,
    /// The range after it.
    pub part: Part,
    /// The directive.
    pub site: Site,
}

/// The storage that a directive names.
pub struct Place<'a> {
    pub(super) span: ByteSpan,
    pub(super) geometry: Geometry,
    shape: fn() -> Shape,
    pub(super) owner: Option<&'a Mirror>,
}

/// What a statement directive does to a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// `update!(device(..))` and `enter_data!(copyin(..))`.
    Upload,
    /// `update!(host(..))`.
    Download,
    /// `enter_data!(create(..))`.
    Create,
    /// `exit_data!(copyout(..))`.
    CopyOut,
    /// `exit_data!(delete(..))`.
    Delete,
}

impl<'a> Place<'a> {
    /// Finds the storage in `place`, without reading it.
    pub fn of<S: Storage + ?Sized, Via, P: Holds<S, Via> + ?Sized>(place: &'a P) -> Self {
        let reached = place.reach();
        Self {
            span: reached.span,
            // SAFETY: the storage is borrowed, and its geometry lies apart from its elements.
            geometry: unsafe { &*reached.storage }.geometry(),
            shape: S::shape,
            owner: reached.owner,
        }
    }

    fn addresses(&self) -> Addresses {
        let start = self.span.address.expose_provenance();
        start..start + self.span.bytes
    }

    /// The addresses that the directive names. A range of an `ndarray` names all of it.
    ///
    /// # Panics
    /// If its range is out of bounds.
    pub(super) fn select(&self, named: &Named<'_>) -> Addresses {
        let (all, stride) = (self.addresses(), self.span.element_bytes);
        let Part::Elements(start, end) = named.part else {
            return all;
        };
        if stride == 0 || Layout::of(&(self.shape)()) == Layout::Strided {
            return all;
        }
        named.part.within(&all, stride).unwrap_or_else(|| {
            let length = all.len() / stride;
            panic!(
                "acc: {}: the range {start}..{} is out of bounds for `{}`, whose length is {length}",
                named.site,
                end.unwrap_or(length),
                named.name
            )
        })
    }

    fn is_present(&self, links: Option<&Links>, path: &str) -> bool {
        self.span.bytes == 0
            || self.owner.map_or_else(
                || links.is_some_and(|links| links.covering(path).is_some()),
                Mirror::is_present,
            )
    }

    /// The `present` clause.
    ///
    /// # Panics
    /// If the place is not on the device.
    pub fn require_present(&self, named: &Named<'_>) {
        if self.select(named).is_empty() || self.is_present(named.links, named.path) {
            return;
        }
        let Named { name, site, .. } = named;
        let help = match self.owner {
            Some(_) => {
                format!("`exit_data!` has removed it: write `acc::enter_data!(copyin({name}))`")
            }
            None => format!(
                "put `#[acc::data(copy({name}))]` around this code or around a call that leads \
                 here. If a caller has such a region, every function in between needs \
                 `#[acc::offload]`, and must pass the array straight on"
            ),
        };
        panic!("acc: {site}: `{name}` is not present on the device\nhelp: {help}");
    }

    /// A statement directive. An array that is not resident is already where it should be.
    pub fn perform(&self, operation: Operation, named: &Named<'_>, queue: Option<QueueId>) {
        let (run, site) = (self.select(named), named.site);
        let link = named.links.and_then(|links| links.covering(named.path));
        let Some(mirror) = self.owner.or(link.as_ref().map(|link| &link.mirror)) else {
            return;
        };
        match (operation, queue) {
            (Operation::Upload | Operation::Create, _) => {
                mirror.set_present(true);
                self.send(mirror, operation, named, queue);
            }
            (Operation::Download, None) => mirror.edit(|books| books.fetch(&run, site)),
            (Operation::Download, Some(queue)) => {
                mirror.edit(|books| books.start_fetch(&run, queue, site));
            }
            (Operation::CopyOut | Operation::Delete, _) => {
                close(
                    mirror,
                    (operation == Operation::Delete).then_some(&named.part),
                    site,
                );
            }
        }
    }

    fn send(&self, to: &Mirror, operation: Operation, named: &Named<'_>, queue: Option<QueueId>) {
        let run = self.select(named);
        if run.is_empty() || !self.span.dense {
            return;
        }
        let device = device::current();
        let on = (device, &queues::get(device, queue));
        let (array, work) = (self.addresses(), Work::reading(&run));
        let skipped = if operation == Operation::Create {
            run
        } else {
            0..0
        };
        // SAFETY: the run lies in the array, which `self` borrows and `addresses` exposed.
        to.edit_as(named.name, |books| unsafe {
            books.prepare(on, &array, &work, &skipped, named.site);
        });
    }
}

/// Takes an array off the device, copying back what is newer there apart from `discarded`.
fn close(mirror: &Mirror, discarded: Option<&Part>, site: Site) {
    mirror.set_present(false);
    mirror.edit(|books| {
        if let Some(run) = discarded.and_then(|part| books.locate(part, None)) {
            books.discard(&run);
        }
        books.fetch(&EVERYTHING, site);
        books.release();
    });
}

/// Keeps one place on the device until it is dropped.
pub struct Region<'l> {
    links: &'l Links,
    mirror: Mirror,
    /// What a `create` clause names.
    discarded: Option<Part>,
    site: Site,
}

impl<'l> Region<'l> {
    /// Enters a data clause, unless the place is resident already. `reach` is the part of its path
    /// that comes before any `Deref` of the user's. Transfers wait until a kernel needs them, except
    /// that an `async` region starts its uploads, on `upload_queue`.
    pub fn enter(
        place: &Place<'_>,
        named: &Named<'l>,
        reach: &'static str,
        discards: bool,
        upload_queue: Option<QueueId>,
    ) -> Option<Self> {
        let (links, path, site) = (named.links?, named.path, named.site);
        let run = place.select(named);
        let mut region = None;
        if let Some(mirror) = place.owner {
            mirror.set_present(true);
        } else if let Some(outer) = links.covering(path) {
            outer.mirror.edit(|books| books.expect(&run));
        } else if links
            .list
            .borrow()
            .iter()
            .any(|it| it.path.starts_with(path))
        {
            // A field of this struct is resident on its own, and no byte may have two copies.
            links.touch(path, Access::Write, site);
        } else {
            let layout = Layout::of(&(place.shape)());
            let mirror = Mirror::new(Some(named.name), layout, place.span.element_bytes);
            mirror.edit(|books| {
                books.set_extent(&place.addresses(), &place.geometry, site);
                books.expect(&run);
            });
            links.list.borrow_mut().push(Link {
                path,
                reach,
                mirror: mirror.clone(),
                window: None,
                borrowed: false,
                shared: false,
                viewed: false,
            });
            region = Some(Self {
                links,
                mirror,
                discarded: discards.then(|| named.part.clone()),
                site,
            });
        }
        if upload_queue.is_some() {
            place.perform(Operation::Upload, named, upload_queue);
        }
        region
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        (self.links.list.borrow_mut()).retain(|link| !link.mirror.is(&self.mirror));
        close(&self.mirror, self.discarded.as_ref(), self.site);
    }
}

/// Keeps the borrows in a variable's type alive until a region on it ends. Else the owner of a
/// reference's array could use or free it under its own name, which has no hooks.
pub struct Lifetimes<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Lifetimes<T> {
    /// The variable itself stays free to be moved or assigned.
    pub fn of(_variable: *const T) -> Self {
        Self(PhantomData)
    }
}

impl<T: ?Sized> Drop for Lifetimes<T> {
    fn drop(&mut self) {}
}

/// A place that `enter_data!` and `exit_data!` may name.
#[diagnostic::on_unimplemented(
    message = "`enter_data!` and `exit_data!` apply to `acc::Managed` values and globals, not to `{Self}`",
    label = "this could be moved or freed behind the runtime's back",
    note = "wrap it in `acc::Managed::new(..)`, or keep it on the device with `#[acc::data(..)]` on a block"
)]
pub trait OwnsItsData {
    /// `self`.
    fn checked(&self) -> &Self {
        self
    }
}

impl<C> OwnsItsData for Managed<C> {}

macro_rules! pointers_to_owners {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<P: OwnsItsData + ?Sized> OwnsItsData for $pointer {}
    )*};
}

pointers_to_owners!(&P, &mut P, Box<P>, std::rc::Rc<P>, std::sync::Arc<P>);
pointers_to_owners!(
    std::cell::Ref<'_, P>,
    std::cell::RefMut<'_, P>,
    std::sync::MutexGuard<'_, P>
);

/// A constant or a plain static in a directive, which needs nothing.
pub struct Constant;

impl Constant {
    /// Does nothing.
    pub fn perform(&self, _: Operation, _: &Named<'_>, _: Option<QueueId>) {}
}

/// Tells constants from globals: a `Global`'s own method of this name comes first.
pub trait Static {
    /// What the directive works on.
    fn acc_static(&self) -> Constant {
        Constant
    }
}

impl<T: ?Sized> Static for T {}

impl<T> Global<T> {
    #[doc(hidden)]
    pub fn acc_static<S: Storage + ?Sized, Via>(&'static self) -> GlobalRef
    where
        T: Holds<S, Via> + HoldsMut<S, Via> + Send + Sync,
    {
        GlobalRef::new(self)
    }
}

impl GlobalRef {
    /// A statement directive.
    pub fn perform(&self, operation: Operation, named: &Named<'_>, queue: Option<QueueId>) {
        let locked = self.lock(false, named.name, named.site);
        let place = Place {
            span: locked.span,
            geometry: locked.geometry,
            shape: self.shape,
            owner: Some(locked.mirror()),
        };
        place.perform(operation, named, queue);
    }
}

/// Whether `data` is on the device, as `acc_is_present` says and as `present(data)` requires.
///
/// That holds for an empty array, for a [`Managed`] value until `exit_data!`, and for an array
/// that an `#[acc::offload]` function passes while a data region or its own caller keeps it there.
///
/// ```
/// # use acc_runtime::api as acc;
/// assert!(acc::is_present(&acc::Managed::new(vec![0.0f32; 100])));
/// assert!(!acc::is_present(&vec![0.0f32; 100]));
/// ```
pub fn is_present<S: Storage + ?Sized, Via, P: Holds<S, Via> + ?Sized>(data: &P) -> bool {
    struct Inner;
    static THIS: Callee = Callee {
        inner_item: std::any::type_name::<Inner>,
        parameters: &[Parameter {
            position: 0,
            mutable: false,
            reads: &[],
            passes: &[],
        }],
    };
    inventory::submit!(Registered(&THIS));
    let links = Loan::links(&Loan::take(&THIS), 0, Referent::of(data));
    Place::of(data).is_present(Some(&links), "")
}
