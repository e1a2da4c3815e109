//! Data regions, `present`, `update!`, `enter_data!` and `exit_data!`.

use super::callees::{Callee, Parameter, ParameterKind, Registered};
use super::copies::{Bytes, HostAccess};
use super::device_copy::Target;
use super::home::resolve;
use super::links::{Link, Links};
use super::loan::Loan;
use super::mirror::{Clause, Mirror, Wanted};
use super::part::Part;
use super::ranges::{self, Addresses, EVERYTHING};
use super::referent::{Holder, Referent};
use crate::device;
use crate::queues::{self, QueueId};
use crate::reflect::{ByteSpan, Holds, Leaves, Reached, Root, Storage, Structure};
use crate::site::Site;
use crate::trace::Cause;
use acc_kernels::facts::Footprint;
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
    shape: fn() -> Shape,
    /// What it takes to find the arrays of a struct or a list.
    tree: Option<(fn() -> Structure, Root)>,
    pub(super) owner: Option<&'a Mirror>,
}

/// What a statement directive does to a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// `update!(device(..))`.
    Upload,
    /// `enter_data!(copyin(..))`.
    CopyIn,
    /// `update!(host(..))`.
    Download,
    /// `enter_data!(create(..))`.
    Create,
    /// `exit_data!(copyout(..))`.
    CopyOut {
        /// It ends every `enter_data!` that is open.
        finalize: bool,
    },
    /// `exit_data!(delete(..))`.
    Delete {
        /// It ends every `enter_data!` that is open.
        finalize: bool,
    },
}

impl<'a> Place<'a> {
    /// Finds the storage in `place`, without reading it.
    pub fn of<S: Storage + ?Sized, Via, P: Holds<S, Via> + ?Sized>(place: &'a P) -> Self {
        Self::reached(place.reach())
    }

    /// The same, for storage that has been found.
    pub fn reached<S: ?Sized>(reached: Reached<'a, S>) -> Self {
        // SAFETY: the storage is borrowed, and its geometry lies apart from its elements.
        let root = reached.root(&(reached.geometry)(unsafe { &*reached.storage }));
        Self {
            tree: Some((reached.structure, root)),
            span: reached.span,
            shape: reached.shape,
            owner: Mirror::of(reached.owner),
        }
    }

    /// One array or value, which has a mirror of its own.
    pub(crate) fn of_owner(span: ByteSpan, shape: fn() -> Shape, owner: &'a Mirror) -> Self {
        Self {
            span,
            shape,
            tree: None,
            owner: Some(owner),
        }
    }

    fn addresses(&self) -> Addresses {
        let start = self.span.address.expose_provenance();
        start..start + self.span.bytes
    }

    /// Whether it is one array or one plain value, and not something that holds arrays.
    fn is_flat(&self) -> bool {
        !matches!((self.shape)(), Shape::Tree { .. })
    }

    /// The addresses that the directive names. A range of an `ndarray` or a list names all of it.
    ///
    /// # Panics
    /// If its range is out of bounds.
    pub(super) fn select(&self, named: &Named<'_>) -> Addresses {
        let (all, stride) = (self.addresses(), self.span.element_bytes);
        let Part::Elements(start, end) = named.part else {
            return all;
        };
        if stride == 0 || !matches!((self.shape)(), Shape::Slice(_) | Shape::Value(_)) {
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

    /// The mirror that has charge of the place, and the array that the place is a part of.
    fn mirror(&self, links: Option<&Links>, path: &str) -> Option<(Mirror, Addresses)> {
        let all = self.addresses();
        if let Some(owner) = self.owner {
            return Some((owner.clone(), all));
        }
        let list = links?.list.borrow();
        let link = resolve(&list, (path, ""), &all)?;
        Some((link.mirror.clone(), link.array_around(&all).clone()))
    }

    pub(super) fn is_present(&self, links: Option<&Links>, path: &str) -> bool {
        let has_parts = |links: &Links| links.list.borrow().iter().any(|it| it.concerns(path));
        self.span.bytes == 0
            || self
                .mirror(links, path)
                .is_some_and(|(mirror, _)| mirror.is_present())
            || !self.is_flat() && (links.is_some_and(has_parts) || self.is_all_managed())
    }

    /// Whether each array of a struct or a list is a `Managed` that is present.
    fn is_all_managed(&self) -> bool {
        let (Some((structure, root)), mut leaves) = (self.tree, Leaves::default()) else {
            return false;
        };
        // SAFETY: the structure is the place's own, and `self` borrows that.
        unsafe { leaves.add(&structure(), root, true) };
        let is_present = |owner| Mirror::of(owner).is_some_and(Mirror::is_present);
        leaves.each.iter().all(|leaf| match &leaf.column {
            Some(column) => column.runs().iter().all(|run| is_present(run.owner)),
            None => leaf.is_inline || leaf.span.bytes == 0 || is_present(leaf.owner),
        })
    }

    /// The `no_create` clause: what is resident stays so, and a launch copies anything else.
    ///
    /// # Panics
    /// If its range is out of bounds.
    pub fn check_range(&self, named: &Named<'_>) {
        self.select(named);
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
        let (run, cause) = (self.select(named), Cause::requested(named.site));
        let fetch = |mirror: &Mirror, run: &Addresses| match queue {
            None => mirror.use_on_host(&Bytes::run(run.clone()), HostAccess::Read, cause),
            Some(queue) => mirror.edit(|state| {
                (state.copies).edit_run(run, |copy, piece| copy.start_fetch(piece, queue, cause));
            }),
        };
        if let (Operation::Download, None, Some(links)) = (operation, self.owner, named.links) {
            let is_run = self.is_flat() && self.span.dense;
            return links.each(named.path, |link| match &link.window {
                _ if is_run => fetch(&link.mirror, &run),
                window => fetch(
                    &link.mirror,
                    window.as_ref().map_or(&EVERYTHING, |it| &it.hull),
                ),
            });
        }
        let Some((mirror, array)) = self.mirror(named.links, named.path) else {
            return;
        };
        match operation {
            Operation::Download => fetch(&mirror, if self.span.dense { &run } else { &EVERYTHING }),
            Operation::Upload | Operation::CopyIn | Operation::Create => {
                if operation != Operation::Upload {
                    mirror.enter();
                    mirror.set_present(true);
                }
                if mirror.is_present() {
                    self.send(
                        (&mirror, &array),
                        named,
                        operation != Operation::Create,
                        queue,
                    );
                }
            }
            Operation::CopyOut { finalize } | Operation::Delete { finalize } => {
                if !mirror.exit(finalize) {
                    return;
                }
                if matches!(operation, Operation::Delete { .. }) {
                    mirror.discard(&run);
                }
                mirror.close(named.site);
            }
        }
    }

    /// Allocates what the directive names, and `uploads` it. The arrays of a struct or a list wait
    /// for a kernel, which tells which of them it reaches.
    fn send(
        &self,
        (to, array): (&Mirror, &Addresses),
        named: &Named<'_>,
        uploads: bool,
        queue: Option<QueueId>,
    ) {
        let (all, run) = (self.addresses(), self.select(named));
        if run.is_empty() || !self.span.dense || !self.is_flat() {
            return;
        }
        let touched = ranges::shifted(&run, all.start.wrapping_neg());
        let footprint = Footprint {
            overwritten: if uploads { 0..0 } else { touched.clone() },
            touched,
            written: 0..0,
        };
        let device = device::current();
        let on = Target {
            device,
            queue: &queues::get(device, queue),
            site: named.site,
        };
        // SAFETY: the storage is plain data, which `self` borrows and `addresses` exposed.
        unsafe {
            to.prepare(
                on,
                named.name,
                Wanted::Part {
                    run: &all,
                    of: array,
                },
                &footprint,
            )
        };
    }
}

/// Keeps one place on the device until it is dropped.
pub struct Region<'l> {
    links: &'l Links,
    mirror: Mirror,
    /// What a `create` clause names.
    discarded: Addresses,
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
        let (run, mut region) = (place.select(named), None);
        let mirror = place.mirror(Some(links), path).map(|(mirror, _)| mirror);
        let mirror = mirror.unwrap_or_else(|| {
            let array = place.is_flat().then_some(named.name);
            let mirror = Mirror::of_clause(Clause { array, site });
            (links.list.borrow_mut()).push(Link::own(mirror.clone(), path, reach));
            let discarded = match named.part {
                Part::Whole if discards => EVERYTHING,
                Part::Elements(..) if discards && place.is_flat() => run.clone(),
                _ => 0..0,
            };
            region = Some(Self {
                links,
                mirror: mirror.clone(),
                discarded,
                site,
            });
            mirror
        });
        mirror.set_present(true);
        if place.owner.is_none() && (region.is_some() || !mirror.minds(HostAccess::Free)) {
            mirror.edit(|state| state.named = ranges::hull(&state.named, &run));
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
        if !self.discarded.is_empty() && !self.mirror.edit(|state| state.is_renamed) {
            self.mirror.discard(&self.discarded);
        }
        self.mirror.close(self.site);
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

/// Whether `data` is on the device, as `acc_is_present` says and as `present(data)` requires.
///
/// That holds for an empty array, for a [`Managed`](crate::api::Managed) value until `exit_data!`, and for an array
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
        tracks_caller: false,
        parameters: &[Parameter {
            position: 0,
            kind: ParameterKind::Exclusive,
            reads: &[],
            passes: &[],
        }],
    };
    inventory::submit!(Registered(&THIS));
    let referent = || Referent::of(data).behind::<&P>(Holder::Shared);
    let links = Loan::links(&Loan::take(&THIS), 0, referent);
    Place::of(data).is_present(Some(&links), "")
}
