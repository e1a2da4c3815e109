//! One array on the device: which of its bytes are current on which side.
//!
//! A copy holds host addresses and no borrow. By the rule of [`super`] they are live, and each
//! stale one was borrowed mutably by the launch that made it stale.

use super::buffer::{Buffer, Label};
use super::pending::{Pending, Work};
use super::placement::Placement;
use super::ranges::{self, EVERYTHING, Offsets, RangeSet};
use crate::device::{self, Device, Edition, KernelPanic, Queue, StagedDownload};
use crate::queues::{self, QueueId};
use crate::site::Site;
use crate::trace::{Cause, Direction};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How many single elements host code may move between two launches before the whole array moves:
/// a transfer of one element costs as much as one of some hundred kilobytes.
const SINGLE_ELEMENTS: u32 = 32;

/// Where work is about to run, and for which line.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) device: &'static dyn Device,
    pub(super) queue: &'a Arc<dyn Queue>,
    pub(super) site: Site,
}

pub(super) struct DeviceCopy {
    /// The array's name in traces.
    pub(super) name: String,
    pub(super) placement: Placement,
    buffer: Option<Buffer>,
    /// What the buffer holds current values of.
    fresh: RangeSet,
    /// The part of `fresh` that is newer than the host's values.
    stale: RangeSet,
    /// Parts of `stale` that are on their way to the host.
    staged: Vec<(Offsets, Box<dyn StagedDownload>)>,
    pending: Pending,
    /// What the data clauses name, and so what is worth allocating.
    named: Offsets,
    single_elements: u32,
    /// Names the buffer's present values, once that has been asked for.
    edition: Option<u64>,
}

impl DeviceCopy {
    pub(super) fn new(name: &str, placement: Placement, named: Offsets) -> Self {
        Self {
            name: name.to_owned(),
            placement,
            buffer: None,
            fresh: RangeSet::default(),
            stale: RangeSet::default(),
            staged: Vec::new(),
            pending: Pending::default(),
            named,
            single_elements: 0,
            edition: None,
        }
    }

    #[inline]
    pub(super) fn host_is_behind(&self) -> bool {
        !self.stale.is_empty()
    }

    #[inline]
    pub(super) fn device_has_values(&self) -> bool {
        !self.fresh.is_empty()
    }

    /// Whether it lies in a device's own memory.
    pub(super) fn is_elsewhere(&self) -> bool {
        (self.buffer.as_ref()).is_some_and(|it| !it.device.shares_host_memory())
    }

    pub(super) fn is_stale(&self, piece: &Offsets) -> bool {
        self.stale.within(piece).next().is_some()
    }

    /// Nothing unless the device has the current values of `piece`.
    pub(super) fn edition(&mut self, piece: Offsets) -> Option<Edition> {
        static EDITIONS: AtomicU64 = AtomicU64::new(0);
        self.fresh.missing(&piece).next().is_none().then_some(())?;
        let number = self
            .edition
            .get_or_insert_with(|| EDITIONS.fetch_add(1, Ordering::Relaxed));
        Some(Edition(*number, piece))
    }

    #[inline]
    pub(super) fn take_panic(&mut self) -> Option<KernelPanic> {
        self.pending.panic.take()
    }

    /// Counts a use of one element, and says whether there have been too many.
    pub(super) fn is_one_too_many(&mut self, element: &Offsets, writes: bool) -> bool {
        let affected = if writes { &self.fresh } else { &self.stale };
        let moves = affected.within(element).next().is_some();
        self.single_elements += u32::from(moves);
        moves && self.single_elements > SINGLE_ELEMENTS
    }

    /// Makes the host's values of `pieces`, which ascend, current.
    pub(super) fn fetch(&mut self, pieces: &[Offsets], cause: Cause) {
        let (Some(buffer), [first, ..], [.., last]) = (&self.buffer, pieces, pieces) else {
            return;
        };
        let hull = first.start..last.end;
        let is_wanted = |(staged, _): &mut (Offsets, _)| ranges::overlap(staged, &hull);
        for (staged, copy) in self.staged.extract_if(.., is_wanted) {
            self.pending.finish_doubtful_writes(&staged);
            // SAFETY: what is staged is stale, and so writable by the module's rule.
            unsafe { buffer.deliver(copy, &self.placement, &staged) };
            self.stale.remove(&staged);
        }
        let stale = Vec::from_iter(pieces.iter().flat_map(|it| self.stale.within(it)));
        let ([first, ..], [.., last]) = (&stale[..], &stale[..]) else {
            return;
        };
        self.pending.finish_writes(&(first.start..last.end));
        let (queue, label) = (
            queues::get(buffer.device, None),
            self.label(cause.site, cause),
        );
        // SAFETY: what is stale is writable by the module's rule, and nobody reads it yet.
        unsafe {
            buffer.transfer(
                Direction::Download,
                &*queue,
                (&self.placement, &stale),
                label,
            )
        };
        self.stale.remove_all(&stale);
    }

    /// Notes that host code may change `pieces`, which have been fetched.
    pub(super) fn invalidate(&mut self, pieces: &[Offsets]) {
        self.fresh.remove_all(pieces);
    }

    /// Starts to fetch `wanted` on `queue`.
    pub(super) fn start_fetch(&mut self, wanted: &Offsets, queue: QueueId, cause: Cause) {
        let Some(buffer) = &self.buffer else { return };
        let queue = queues::get(buffer.device, Some(queue));
        let mut on_its_way = RangeSet::default();
        (self.staged.iter()).for_each(|(staged, _)| on_its_way.insert(staged));
        for stale in self.stale.within(wanted) {
            for piece in on_its_way.missing(&stale) {
                self.pending.order(&queue, &Work::reading(&piece));
                let label = self.label(cause.site, cause);
                // SAFETY: the copy is recorded, and the buffer is freed only after all that is.
                let copy = unsafe { buffer.start_download(&*queue, &piece, label) };
                self.pending.record(&queue, Work::reading(&piece));
                self.staged.push((piece, copy));
            }
        }
    }

    /// Downloads the newer values of `piece` to `address`, which stands for its start, and leaves
    /// the array as it is.
    ///
    /// # Safety
    /// `address` is writable for the length of `piece`, and its provenance is exposed.
    pub(super) unsafe fn fetch_to(&mut self, piece: &Offsets, address: usize, cause: Cause) {
        let Some(buffer) = self.buffer.clone() else {
            return;
        };
        self.pending.finish_writes(piece);
        let from_start = |stale| ranges::shifted(&stale, piece.start.wrapping_neg());
        let stale = Vec::from_iter(self.stale.within(piece).map(from_start));
        let to = Placement::of_array(address..address + piece.len());
        let (queue, label) = (
            queues::get(buffer.device, None),
            self.label(cause.site, cause),
        );
        let buffer = buffer.starting_at(piece.start);
        // SAFETY: the caller vouches for the addresses.
        unsafe { buffer.transfer(Direction::Download, &*queue, (&to, &stale), label) };
    }

    /// Gives up the device's values of `piece`, newer or not.
    pub(super) fn discard(&mut self, piece: &Offsets) {
        self.pending.finish_doubtful_writes(piece);
        self.stale.remove(piece);
        self.fresh.remove(piece);
        (self.staged).retain(|(staged, _)| !ranges::overlap(staged, piece));
    }

    /// Gives up the device's values and its memory, once queued work has ended.
    pub(super) fn release(&mut self) {
        self.pending.finish_all();
        self.discard(&EVERYTHING);
        self.buffer = None;
    }

    /// Its buffer, if preparing and recording `work` would change nothing, as in a time loop.
    #[inline]
    pub(super) fn steady_buffer(&self, queue: &Arc<dyn Queue>, work: &Work) -> Option<&Buffer> {
        let keeps_values = work.written.is_empty()
            || self.stale.simply_covers(&work.written)
                && self.staged.is_empty()
                && self.edition.is_none();
        let is_steady = keeps_values
            && self.single_elements == 0
            && self.fresh.simply_covers(&work.touched)
            && self.pending.covers(queue, work);
        self.buffer.as_ref().filter(|_| is_steady)
    }

    /// Makes room for `work`, uploads what it needs apart from `overwritten`, and orders the queue
    /// after conflicting work. `cause` is why the device lacks values.
    ///
    /// # Safety
    /// The host's bytes of `work.touched` are readable.
    #[inline]
    pub(super) unsafe fn prepare(
        &mut self,
        on: Target<'_>,
        work: &Work,
        overwritten: &Offsets,
        cause: Cause,
    ) -> Buffer {
        let fits = |buffer: &&Buffer| {
            device::same(buffer.device, on.device) && ranges::covers(&buffer.offsets, &work.touched)
        };
        let buffer = match self.buffer.as_ref().filter(fits) {
            Some(buffer) => buffer.clone(),
            None => self.make_room(on, &work.touched),
        };
        self.single_elements = 0;
        self.pending.order(on.queue, work);
        if self.fresh.simply_covers(&work.touched) {
            return buffer;
        }
        self.edition = None;
        for needed in work.touched_except(overwritten) {
            let missing = Vec::from_iter(self.fresh.missing(&needed));
            if let ([first, ..], [.., last]) = (&missing[..], &missing[..]) {
                let upload = Work::writing(&(first.start..last.end));
                self.pending.order(on.queue, &upload);
                let (host, label) = ((&self.placement, &missing[..]), self.label(on.site, cause));
                // SAFETY: the caller vouches for the host's bytes.
                unsafe { buffer.transfer(Direction::Upload, &**on.queue, host, label) };
                self.pending.record(on.queue, upload);
            }
            self.fresh.insert(&needed);
        }
        buffer
    }

    /// Records work on `buffer` that has defined `overwritten`. Says whether that is still the
    /// array's buffer: another thread that reads the array may have replaced it.
    #[inline]
    pub(super) fn record(
        &mut self,
        buffer: &Buffer,
        queue: &Arc<dyn Queue>,
        work: &Work,
        overwritten: &Offsets,
    ) -> bool {
        if !self.buffer.as_ref().is_some_and(|own| own.is(buffer)) {
            return false;
        }
        self.edition.take_if(|_| !work.written.is_empty());
        self.fresh.insert(overwritten);
        if !self.stale.simply_covers(&work.written) {
            for written in self.fresh.within(&work.written) {
                self.stale.insert(&written);
            }
        }
        (self.staged).retain(|(staged, _)| !ranges::overlap(staged, &work.written));
        self.pending.record(queue, work.clone());
        true
    }

    /// A second copy with the same values on the device, for the array at `placement`.
    pub(super) fn duplicate(&mut self, placement: Placement, site: Site) -> Self {
        let mut second = Self::new(&self.name, placement, 0..0);
        if let Some(from) = self.buffer.clone() {
            let queue = queues::get(from.device, None);
            let to = Buffer::new(from.device, from.offsets.clone(), &self.name, site);
            self.copy_fresh_values(&queue, &from, &to);
            second.pending.record(&queue, Work::writing(&to.offsets));
            (second.fresh, second.stale) = (self.fresh.clone(), self.stale.clone());
            second.buffer = Some(to);
        }
        second
    }

    /// Queues a copy between two buffers of one device, which both cover what is fresh.
    fn copy_fresh_values(&mut self, queue: &Arc<dyn Queue>, from: &Buffer, to: &Buffer) {
        let (Some(hull), work) = (self.fresh.hull(), Work::reading(&from.offsets)) else {
            return;
        };
        self.pending.order(queue, &work);
        // SAFETY: `locate` checks the bounds, and each owner waits for recorded work before it frees.
        unsafe { queue.copy(from.locate(&hull), to.locate(&hull), hull.len()) };
        self.pending.record(queue, work);
    }

    /// Replaces the buffer by one on the target that covers `needed`, and takes the values along.
    #[cold]
    fn make_room(&mut self, on: Target<'_>, needed: &Offsets) -> Buffer {
        let is_unused = !self.device_has_values();
        let wanted = match &self.buffer {
            None if !self.named.is_empty() => ranges::hull(&self.named, needed),
            _ => 0..self.placement.len(),
        };
        let shares = |it: &Buffer| it.device.shares_host_memory() || on.device.shares_host_memory();
        let is_other = |it: &Buffer| !device::same(it.device, on.device);
        if is_unused
            || self
                .buffer
                .as_ref()
                .is_some_and(|it| is_other(it) && shares(it))
        {
            self.leave_device(on.site);
        }
        let new = Buffer::new(on.device, wanted, &self.name, on.site);
        if let (Some(old), Some(fresh)) = (self.buffer.clone(), self.fresh.hull()) {
            self.pending.finish_all();
            self.staged.clear();
            let (source, from, to) = (
                queues::get(old.device, None),
                old.locate(&fresh),
                new.locate(&fresh),
            );
            if !is_other(&old) {
                self.copy_fresh_values(on.queue, &old, &new);
                self.pending.finish_all();
            // SAFETY: `locate` checked the bounds, and the call waits for the copy.
            } else if !unsafe { on.queue.copy_from_peer(&*source, from, to, fresh.len()) } {
                self.leave_device(on.site);
            }
        }
        self.buffer.insert(new).clone()
    }

    fn leave_device(&mut self, site: Site) {
        self.fetch(&[EVERYTHING], Cause::requested(site));
        self.release();
    }

    fn label(&self, site: Site, cause: Cause) -> Label<'_> {
        Label {
            variable: &self.name,
            site,
            cause,
        }
    }
}

impl Drop for DeviceCopy {
    /// No memory returns to the pool while queued work uses it.
    fn drop(&mut self) {
        self.pending.finish_all();
    }
}
