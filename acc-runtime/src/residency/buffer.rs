//! Device memory that stands for a run of host addresses, and the copies between the two.

use super::ranges::{self, Addresses};
use crate::device::{Allocation, Device, Queue, StagedDownload};
use crate::site::Site;
use crate::trace::{self, Direction, Transfer};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;

/// What devices align allocations to.
const ALIGNMENT: usize = 256;

/// Who causes a transfer.
#[derive(Clone, Copy)]
pub(super) struct Cause<'a> {
    pub(super) variable: &'a str,
    pub(super) site: Site,
    /// The array stays on the device between launches.
    pub(super) resident: bool,
}

#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) device: &'static dyn Device,
    pub(super) allocation: Arc<dyn Allocation>,
    pub(super) host: Addresses,
}

impl Buffer {
    /// Memory for `wanted`, in which the array that starts at `array` is aligned as an allocation.
    ///
    /// # Panics
    /// If the device has no room.
    pub(super) fn new(
        device: &'static dyn Device,
        wanted: Addresses,
        array: usize,
        cause: Cause<'_>,
    ) -> Self {
        let host = wanted.start - wanted.start.saturating_sub(array) % ALIGNMENT..wanted.end;
        let allocation = device.allocate(host.len()).unwrap_or_else(|error| {
            panic!(
                "acc: {}: out of memory on the `{}` device: `{}` needs {} bytes, and {} bytes are \
                 free\nhelp: keep fewer arrays on the device at once, or work on one range at a \
                 time, as in `copy({2}[lo..hi])`",
                cause.site,
                device.kind(),
                cause.variable,
                host.len(),
                error.free_bytes
            )
        });
        Self {
            device,
            allocation: allocation.into(),
            host,
        }
    }

    /// The device address that stands for `host`, which need not lie in the buffer.
    pub(super) fn address_of(&self, host: usize) -> u64 {
        let offset = host.wrapping_sub(self.host.start) as u64;
        self.allocation.address().wrapping_add(offset)
    }

    /// # Safety
    /// `run` is readable, and its provenance is exposed.
    pub(super) unsafe fn upload(&self, queue: &dyn Queue, run: &Addresses, cause: Cause<'_>) {
        let (from, to) = (with_exposed_provenance(run.start), self.locate(run));
        // SAFETY: the caller vouches for the host's side, and `locate` for the device's.
        let copy = || unsafe { queue.upload(from, to, run.len()) };
        trace::transfer(self.transfer(Direction::Upload, run, cause), copy);
    }

    /// # Safety
    /// `run` is writable, its provenance is exposed, and no other thread uses it.
    pub(super) unsafe fn download(&self, queue: &dyn Queue, run: &Addresses, cause: Cause<'_>) {
        let (from, to) = (self.locate(run), with_exposed_provenance_mut(run.start));
        // SAFETY: the caller vouches for the host's side, and `locate` for the device's.
        let copy = || unsafe { queue.download(from, to, run.len()) };
        trace::transfer(self.transfer(Direction::Download, run, cause), copy);
    }

    /// # Safety
    /// The buffer lives until `queue` has done the copy.
    pub(super) unsafe fn start_download(
        &self,
        queue: &dyn Queue,
        run: &Addresses,
        cause: Cause<'_>,
    ) -> Box<dyn StagedDownload> {
        let from = self.locate(run);
        // SAFETY: `locate` checked the bounds, and the caller keeps the buffer.
        let copy = || unsafe { queue.start_download(from, run.len()) };
        trace::transfer(self.transfer(Direction::Download, run, cause), copy)
    }

    fn locate(&self, run: &Addresses) -> u64 {
        assert!(ranges::covers(&self.host, run), "copy outside its buffer");
        self.address_of(run.start)
    }

    fn transfer<'a>(&self, direction: Direction, run: &Addresses, by: Cause<'a>) -> Transfer<'a> {
        Transfer {
            direction,
            variable: by.variable,
            site: by.site,
            bytes: run.len(),
            resident: by.resident,
            device: self.device,
        }
    }
}
