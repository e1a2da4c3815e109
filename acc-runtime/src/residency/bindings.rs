//! Gives one launch its arrays on the device.

use super::buffer::{Buffer, Cause};
use super::links::Home;
use super::mirror::{Mirror, raise};
use super::part::Part;
use super::pending::Work;
use super::ranges::{Addresses, shifted};
use crate::device::{Device, Queue};
use crate::queues::{self, QueueId};
use crate::reflect::Geometry;
use crate::site::Site;
use crate::trace;
use acc_kernels::facts::Footprint;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::Arc;

/// An array as a kernel captures it: one run of host bytes.
#[derive(Clone, Copy)]
pub(crate) struct HostArray<'a> {
    /// The place, as the user wrote it.
    pub(crate) name: &'a str,
    /// Writable if the kernel may write it. For an owned array it may be stale.
    pub(crate) address: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) geometry: &'a Geometry,
    pub(crate) home: Home<'a>,
    /// Set for the contents of a `Managed` or a global, and then `home` does not matter.
    pub(crate) owner: Option<&'a Mirror>,
}

impl<'a> HostArray<'a> {
    /// Whether a data region, a loan or an owner keeps it on the device between launches.
    pub(crate) fn is_resident(&self) -> bool {
        self.mirror().is_some()
    }

    /// Makes the host's bytes fresh, for host code that reads them and, if `writes`, changes them.
    pub(crate) fn use_on_host(&self, writes: bool, site: Site) {
        let window = self.home.window().filter(|_| self.owner.is_none());
        if let Some(mirror) = self.mirror() {
            mirror.use_on_host(&Part::ALL, window, writes, site);
        }
    }

    fn mirror(&self) -> Option<&'a Mirror> {
        self.owner.or(self.home.mirror())
    }
}

/// The arrays of one launch. It does not allocate when they are all resident and fresh.
pub(crate) struct Bindings<'a> {
    device: &'static dyn Device,
    queue: Arc<dyn Queue>,
    is_async: bool,
    site: Site,
    bound: SmallVec<[Bound<'a>; 8]>,
    /// Until the launch has been accounted for.
    trace: Option<trace::Launch>,
}

struct Bound<'a> {
    buffer: Buffer,
    work: Work,
    overwritten: Addresses,
    keeper: Keeper<'a>,
}

/// Who has charge of a buffer once the launch has ended.
enum Keeper<'a> {
    Mirror(Cow<'a, Mirror>),
    /// The copy of the array of this name serves one launch alone.
    Nobody(Box<str>),
}

impl<'a> Bindings<'a> {
    /// `queue` is the value of the `async` clause, if there is one.
    #[inline(always)]
    pub(crate) fn new(device: &'static dyn Device, queue: Option<QueueId>, site: Site) -> Self {
        Self {
            device,
            queue: queues::get(device, queue),
            is_async: queue.is_some(),
            site,
            bound: SmallVec::new(),
            trace: Some(trace::Launch::begin(device, queue, site)),
        }
    }

    /// For work that the user queues, which is no launch of ours.
    pub(super) fn for_foreign_work(device: &'static dyn Device, site: Site) -> Self {
        let mut bindings = Self::new(device, None, site);
        bindings.trace = None;
        bindings
    }

    /// The same bindings, with handles of their own on the mirrors.
    pub(super) fn into_owned(mut self) -> Bindings<'static> {
        let bound = self.bound.drain(..).map(|bound| Bound {
            keeper: match bound.keeper {
                Keeper::Mirror(mirror) => Keeper::Mirror(Cow::Owned(mirror.into_owned())),
                Keeper::Nobody(name) => Keeper::Nobody(name),
            },
            buffer: bound.buffer,
            work: bound.work,
            overwritten: bound.overwritten,
        });
        Bindings {
            device: self.device,
            queue: self.queue.clone(),
            is_async: self.is_async,
            site: self.site,
            bound: bound.collect(),
            trace: self.trace.take(),
        }
    }

    /// The queue to launch on.
    pub(crate) fn queue(&self) -> &Arc<dyn Queue> {
        &self.queue
    }

    /// Makes the footprint fresh on the device, in order with other queues, and gives the device
    /// address of the array's byte 0.
    ///
    /// # Safety
    /// The array stays borrowed, mutably if it is written, until [`Self::finish`] returns.
    pub(crate) unsafe fn bind(&mut self, array: HostArray<'a>, footprint: &Footprint) -> u64 {
        if footprint.touched.is_empty() {
            return 0;
        }
        assert!(footprint.touched.end <= array.bytes, "footprint too long");
        let start = array.address.expose_provenance();
        let overwritten = shifted(&footprint.overwritten, start);
        let work = Work {
            touched: shifted(&footprint.touched, start),
            written: shifted(&footprint.written, start),
            may_panic: false,
        };
        // A panic from here on means that nothing was launched.
        let trace = self.trace.take();
        let (buffer, keeper) = if let Some(mirror) = array.mirror() {
            let (on, whole) = ((self.device, &self.queue), start..start + array.bytes);
            let buffer = mirror.edit_as(array.name, |books| {
                if array.owner.is_some() || array.home.is_whole() {
                    books.set_extent(&whole, array.geometry, self.site);
                }
                // SAFETY: the footprint lies in the array, which is borrowed.
                unsafe { books.prepare(on, &whole, &work, &overwritten, self.site) }
            });
            mirror.set_present(true);
            (buffer, Keeper::Mirror(Cow::Borrowed(mirror)))
        } else {
            let (touched, cause) = (&work.touched, cause(array.name, self.site));
            let buffer = Buffer::new(self.device, touched.clone(), start, cause);
            for piece in work.touched_except(&overwritten) {
                // SAFETY: the footprint lies in the array, which is borrowed.
                unsafe { buffer.upload(&*self.queue, &piece, cause) };
            }
            (buffer, Keeper::Nobody(array.name.into()))
        };
        self.trace = trace;
        let address = buffer.address_of(start);
        self.bound.push(Bound {
            buffer,
            work,
            overwritten,
            keeper,
        });
        address
    }

    /// Ends a launch: records what it wrote and copies back what is not resident. It waits if it
    /// copied, or if the kernel `may_panic` and is not `async`, and then raises the kernel's panic.
    /// Dropping the bindings instead, as a panic does, keeps the books sound.
    pub(crate) fn finish(&mut self, may_panic: bool) {
        let mut panic = None;
        if let Some(trace) = self.trace.take() {
            trace.end(|| panic = self.queue.finish().err());
        }
        let (queue, is_async) = (&self.queue, self.is_async);
        self.bound.retain(|bound| {
            bound.work.may_panic = may_panic && is_async;
            !bound.record(queue, &bound.overwritten)
        });
        if !self.bound.is_empty() || may_panic && !is_async {
            panic = panic.or(self.queue.finish().err());
        }
        for bound in self.bound.drain(..) {
            if !bound.work.written.is_empty() {
                let name = match &bound.keeper {
                    Keeper::Nobody(name) => name,
                    Keeper::Mirror(_) => "",
                };
                let cause = cause(name, self.site);
                // SAFETY: the array is still borrowed mutably.
                unsafe { (bound.buffer).download(&*self.queue, &bound.work.written, cause) };
            }
        }
        raise(panic);
    }
}

fn cause(variable: &str, site: Site) -> Cause<'_> {
    Cause {
        variable,
        site,
        resident: false,
    }
}

impl Bound<'_> {
    /// Says whether a mirror has taken charge of the buffer.
    fn record(&self, queue: &Arc<dyn Queue>, defined: &Addresses) -> bool {
        let Keeper::Mirror(mirror) = &self.keeper else {
            return false;
        };
        mirror.edit(|books| books.record(&self.buffer, queue, &self.work, defined))
    }
}

impl Drop for Bindings<'_> {
    /// The kernel may have run in part or not at all, so it has defined nothing for sure.
    fn drop(&mut self) {
        if let Some(trace) = self.trace.take() {
            trace.end(|| ());
        }
        if !self.bound.is_empty() {
            for bound in &self.bound {
                bound.record(&self.queue, &(0..0));
            }
            raise(self.queue.finish().err());
        }
    }
}
