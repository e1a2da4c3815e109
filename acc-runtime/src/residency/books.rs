//! Which bytes of one resident array are fresh on which side.
//!
//! The books hold host addresses and no borrow. They are sound because of one rule: **host code
//! reports each use of the array first**, through the hooks that `#[acc::offload]` inserts or the
//! `Deref` of an owner. A use that could move or free the array counts as a write of all of it,
//! which empties the books. So every address in `stale` is live, and was borrowed mutably by the
//! launch that made it stale.

use super::buffer::{Buffer, Cause};
use super::part::Part;
use super::pending::{Pending, Work};
use super::ranges::{self, AddressSet, Addresses, EVERYTHING};
use crate::device::{self, Device, KernelPanic, Queue, StagedDownload};
use crate::queues;
use crate::reflect::Geometry;
use crate::site::Site;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

/// How many single elements host code may move between two launches before the whole array moves:
/// a transfer of one element costs as much as one of some hundred kilobytes.
const SINGLE_ELEMENTS: u32 = 32;

#[derive(Default)]
pub(super) struct Books {
    /// The array's name in traces.
    pub(super) name: String,
    buffer: Option<Buffer>,
    /// What the buffer holds current values of.
    fresh: AddressSet,
    /// The part of `fresh` that is newer than the host's values.
    stale: AddressSet,
    /// Parts of `stale` that are on their way to the host.
    staged: Vec<(Addresses, Box<dyn StagedDownload>)>,
    pending: Pending,
    /// The whole array, unless host code may have moved it since.
    extent: Option<Addresses>,
    /// The size of an element, if `a[i]` and `a[lo..hi]` count elements from the start.
    pub(super) stride: Option<usize>,
    /// The axes that go with the extent, if there are several.
    axes: Option<Box<Geometry>>,
    /// What the data clauses name, and so what is worth allocating.
    named: Addresses,
    single_elements: u32,
}

impl Books {
    /// Whether a read by the host must look at the books.
    pub(super) fn host_is_behind(&self) -> bool {
        !self.stale.is_empty()
    }

    /// Whether a write by the host must look at the books.
    pub(super) fn device_has_values(&self) -> bool {
        !self.fresh.is_empty()
    }

    pub(super) fn knows_extent(&self) -> bool {
        self.extent.is_some()
    }

    pub(super) fn take_panic(&mut self) -> Option<KernelPanic> {
        self.pending.panic.take()
    }

    /// Says where the whole array now lies.
    ///
    /// # Panics
    /// If it has moved while the device held newer values, against the module's rule.
    pub(super) fn set_extent(&mut self, extent: &Addresses, geometry: &Geometry, site: Site) {
        if self.extent.as_ref() == Some(extent) {
            return;
        }
        self.axes = (geometry.rank > 1).then(|| Box::new(*geometry));
        if self.extent.replace(extent.clone()).is_some() {
            let lost = self.host_is_behind();
            self.release();
            assert!(
                !lost,
                "acc: {site}: `{}` was moved under another name while the device held newer \
                 values\nhelp: inside a data region, reach an array by the name in its clause",
                self.name
            );
        }
    }

    pub(super) fn expect(&mut self, named: &Addresses) {
        self.named = ranges::hull(&self.named, named);
    }

    /// The addresses of `part` of the array, or of a `window` on it.
    pub(super) fn locate(&self, part: &Part, window: Option<&Addresses>) -> Option<Addresses> {
        match (part, &self.extent) {
            (Part::Whole, _) => Some(window.cloned().unwrap_or(EVERYTHING)),
            (Part::At(index), Some(extent)) => index.within(extent, self.axes.as_deref()?),
            (_, Some(extent)) => part.within(window.unwrap_or(extent), self.stride?),
            (_, None) => None,
        }
    }

    /// Prepares for host code that reads `part` and, if `writes`, changes it.
    pub(super) fn use_on_host(
        &mut self,
        part: &Part,
        window: Option<&Addresses>,
        writes: bool,
        site: Site,
    ) {
        let all = || window.cloned().unwrap_or(EVERYTHING);
        let mut run = self.locate(part, window).unwrap_or_else(all);
        let affected = if writes { &self.fresh } else { &self.stale };
        if matches!(part, Part::Element(_) | Part::At(_)) && affected.within(&run).next().is_some()
        {
            self.single_elements += 1;
            if self.single_elements > SINGLE_ELEMENTS {
                run = all();
            }
        }
        self.fetch(&run, site);
        if writes {
            self.fresh.remove(&run);
            if matches!(part, Part::Whole) && window.is_none() {
                self.extent = None;
            }
        }
    }

    /// Makes the host's values of `run` current.
    pub(super) fn fetch(&mut self, run: &Addresses, site: Site) {
        let Some(buffer) = &self.buffer else { return };
        let wanted = |(staged, _): &mut (Addresses, _)| ranges::overlap(staged, run);
        for (staged, copy) in self.staged.extract_if(.., wanted) {
            self.pending.finish_doubtful_writes(&staged);
            // SAFETY: what is staged is stale, and so writable by the module's rule.
            unsafe { copy.deliver(with_exposed_provenance_mut(staged.start)) };
            self.stale.remove(&staged);
        }
        for piece in self.stale.within(run) {
            self.pending.finish_writes(&piece);
            let queue = queues::get(buffer.device, None);
            // SAFETY: what is stale is writable by the module's rule, and nobody reads it yet.
            unsafe { buffer.download(&*queue, &piece, cause(&self.name, site)) };
        }
        self.stale.remove(run);
    }

    /// Starts to fetch `run` on `queue`.
    pub(super) fn start_fetch(&mut self, run: &Addresses, queue: queues::QueueId, site: Site) {
        let Some(buffer) = &self.buffer else { return };
        let queue = queues::get(buffer.device, Some(queue));
        let mut on_its_way = AddressSet::default();
        (self.staged.iter()).for_each(|(staged, _)| on_its_way.insert(staged));
        for stale in self.stale.within(run) {
            for piece in on_its_way.missing(&stale) {
                self.pending.order(&queue, &Work::reading(&piece));
                // SAFETY: the copy is recorded, and the buffer is freed only after all that is.
                let copy =
                    unsafe { buffer.start_download(&*queue, &piece, cause(&self.name, site)) };
                self.pending.record(&queue, Work::reading(&piece));
                self.staged.push((piece, copy));
            }
        }
    }

    /// Gives up the device's values of `run`, newer or not.
    pub(super) fn discard(&mut self, run: &Addresses) {
        self.pending.finish_doubtful_writes(run);
        self.stale.remove(run);
        self.fresh.remove(run);
        (self.staged).retain(|(staged, _)| !ranges::overlap(staged, run));
    }

    /// Gives up the device's values and its memory, once queued work has ended.
    pub(super) fn release(&mut self) {
        self.pending.finish_all();
        self.discard(&EVERYTHING);
        self.buffer = None;
    }

    /// Makes room for `work` on `array`, uploads what it needs apart from `overwritten`, and orders
    /// `queue` after conflicting work.
    ///
    /// # Safety
    /// `work.touched` lies in `array`, which is readable and whose provenance is exposed.
    pub(super) unsafe fn prepare(
        &mut self,
        (device, queue): (&'static dyn Device, &Arc<dyn Queue>),
        array: &Addresses,
        work: &Work,
        overwritten: &Addresses,
        site: Site,
    ) -> Buffer {
        let buffer = self.make_room(device, array, &work.touched, site);
        self.single_elements = 0;
        self.pending.order(queue, work);
        if self.fresh.simply_covers(&work.touched) {
            return buffer;
        }
        for needed in work.touched_except(overwritten) {
            for piece in self.fresh.missing(&needed) {
                self.pending.order(queue, &Work::writing(&piece));
                // SAFETY: the piece lies in the array.
                unsafe { buffer.upload(&**queue, &piece, cause(&self.name, site)) };
                self.pending.record(queue, Work::writing(&piece));
            }
            self.fresh.insert(&needed);
        }
        buffer
    }

    /// Records a launch on `buffer` that has defined `overwritten`. Says whether that is still the
    /// array's buffer: another thread that reads the array may have replaced it.
    pub(super) fn record(
        &mut self,
        buffer: &Buffer,
        queue: &Arc<dyn Queue>,
        work: &Work,
        overwritten: &Addresses,
    ) -> bool {
        let own = self.buffer.as_ref();
        if !own.is_some_and(|own| Arc::ptr_eq(&own.allocation, &buffer.allocation)) {
            return false;
        }
        self.fresh.insert(overwritten);
        for written in self.fresh.within(&work.written) {
            self.stale.insert(&written);
        }
        (self.staged).retain(|(staged, _)| !ranges::overlap(staged, &work.written));
        self.pending.record(queue, work.clone());
        true
    }

    /// Follows the bytes of `from` to the address `to`, if the array is among them.
    pub(super) fn follow_move(&mut self, from: &Addresses, to: usize) {
        let by = to.wrapping_sub(from.start);
        for run in self.extent.iter_mut().chain([&mut self.named]) {
            if ranges::overlap(from, run) {
                *run = ranges::shifted(run, by);
            }
        }
        if self.fresh.within(from).next().is_none() {
            return;
        }
        if let Some(buffer) = &mut self.buffer {
            buffer.host = ranges::shifted(&buffer.host, by);
        }
        self.fresh.shift(by);
        self.stale.shift(by);
        self.pending.shift(by);
        for (staged, _) in &mut self.staged {
            *staged = ranges::shifted(staged, by);
        }
    }

    fn make_room(
        &mut self,
        device: &'static dyn Device,
        array: &Addresses,
        needed: &Addresses,
        site: Site,
    ) -> Buffer {
        let fits = |buffer: &&Buffer| {
            device::same(buffer.device, device) && ranges::covers(&buffer.host, needed)
        };
        if let Some(buffer) = self.buffer.as_ref().filter(fits) {
            return buffer.clone();
        }
        let whole = self
            .extent
            .as_ref()
            .filter(|whole| ranges::covers(whole, array));
        let whole = whole.unwrap_or(array).clone();
        let wanted = match &self.buffer {
            Some(outgrown) if self.device_has_values() => ranges::hull(&outgrown.host, &whole),
            None if ranges::covers(&self.named, needed) => self.named.clone(),
            None if !self.named.is_empty() && ranges::covers(&whole, &self.named) => {
                ranges::hull(&self.named, needed)
            }
            _ => whole.clone(),
        };
        self.fetch(&EVERYTHING, site);
        self.release();
        let buffer = Buffer::new(device, wanted, whole.start, cause(&self.name, site));
        self.buffer.insert(buffer).clone()
    }
}

fn cause(variable: &str, site: Site) -> Cause<'_> {
    Cause {
        variable,
        site,
        resident: true,
    }
}
