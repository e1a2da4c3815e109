//! Device memory that stands for bytes of the host, and the transfers between the two.

use super::placement::Placement;
use super::ranges::{self, Addresses, Offsets};
use crate::device::{Allocation, Device, Queue, Rows, StagedDownload};
use crate::site::Site;
use crate::trace::{self, Cause, Direction, Transfer};
use std::mem::MaybeUninit;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;

/// What devices align allocations to.
const ALIGNMENT: usize = 256;

/// The most bytes of separate rows that are gathered for one transfer.
const STAGING_BYTES: usize = 8 << 20;

/// What the trace says of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Label<'a> {
    pub(super) variable: &'a str,
    pub(super) site: Site,
    pub(super) cause: Cause,
}

/// Memory for some offsets of a [`Placement`].
#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) device: &'static dyn Device,
    allocation: Arc<dyn Allocation>,
    /// The device address that stands for offset 0.
    origin: u64,
    pub(super) offsets: Offsets,
}

impl Buffer {
    /// Memory for `wanted`, in which offset 0 is aligned as an allocation.
    ///
    /// # Panics
    /// If the device has no room.
    pub(super) fn new(
        device: &'static dyn Device,
        wanted: Offsets,
        name: &str,
        site: Site,
    ) -> Self {
        let offsets = wanted.start - wanted.start % ALIGNMENT..wanted.end;
        let allocation = device.allocate(offsets.len()).unwrap_or_else(|error| {
            panic!(
                "acc: {site}: out of memory on the `{}` device: `{name}` needs {} bytes, and {} \
                 bytes are free\nhelp: keep fewer arrays on the device at once, or work on one \
                 range at a time, as in `copy({name}[lo..hi])`",
                device.kind(),
                offsets.len(),
                error.free_bytes
            )
        });
        Self {
            device,
            origin: allocation.address().wrapping_sub(offsets.start as u64),
            allocation: allocation.into(),
            offsets,
        }
    }

    /// The same memory, for a placement that starts at `offset` of this one.
    pub(super) fn starting_at(self, offset: usize) -> Self {
        let Offsets { start, end } = self.offsets;
        Self {
            origin: self.address_of(offset),
            offsets: start.saturating_sub(offset)..end.saturating_sub(offset),
            ..self
        }
    }

    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }

    /// The device address that stands for `offset`, which need not lie in the buffer.
    #[inline]
    pub(super) fn address_of(&self, offset: usize) -> u64 {
        self.origin.wrapping_add(offset as u64)
    }

    /// The device address of `piece`.
    pub(super) fn locate(&self, piece: &Offsets) -> u64 {
        assert!(
            ranges::covers(&self.offsets, piece),
            "copy outside its buffer"
        );
        self.address_of(piece.start)
    }

    /// Copies `pieces`, which ascend. Evenly spaced ones, such as a column's, go in one transfer.
    ///
    /// # Safety
    /// Their host addresses are readable, and for a download writable and used by no other thread.
    /// Their provenance is exposed.
    pub(super) unsafe fn transfer(
        &self,
        direction: Direction,
        queue: &dyn Queue,
        (host, mut pieces): (&Placement, &[Offsets]),
        label: Label<'_>,
    ) {
        while let [piece, ..] = pieces {
            let mut rows = evenly_spaced(pieces);
            if host.array().is_none() {
                rows.count = 1;
            }
            let device = self.locate(&(piece.start..pieces[rows.count - 1].end));
            pieces = &pieces[rows.count..];
            let report = self.report(direction, rows.width * rows.count, label);
            let mut runs = host.addresses(piece);
            // SAFETY: the caller vouches for the host's side, and `locate` for the device's.
            trace::transfer(report, || unsafe {
                match (runs.next(), runs.next()) {
                    (Some(only), None) => copy_rows(direction, queue, only.start, device, rows),
                    _ => self.copy_through_staging(direction, queue, host, piece),
                }
            });
        }
    }

    /// # Safety
    /// As for [`Self::transfer`].
    unsafe fn copy_through_staging(
        &self,
        direction: Direction,
        queue: &dyn Queue,
        host: &Placement,
        piece: &Offsets,
    ) {
        if self.device.shares_host_memory() {
            return;
        }
        let mut staging = Box::<[u8]>::new_uninit_slice(piece.len().min(STAGING_BYTES));
        for start in piece.clone().step_by(STAGING_BYTES) {
            let batch = start..piece.end.min(start + STAGING_BYTES);
            let (at, device) = (staging.as_mut_ptr().cast(), self.address_of(start));
            // SAFETY: the batch fits the staging area, and the caller vouches for the rest.
            unsafe {
                if direction == Direction::Download {
                    queue.download(device, at, batch.len());
                    scatter(&staging, host.addresses(&batch));
                    continue;
                }
                host.addresses(&batch).fold(at, |at: *mut u8, run| {
                    copy_nonoverlapping(with_exposed_provenance(run.start), at, run.len());
                    at.add(run.len())
                });
                queue.upload(at, device, batch.len());
            }
        }
    }

    /// # Safety
    /// The buffer lives until `queue` has done the copy.
    pub(super) unsafe fn start_download(
        &self,
        queue: &dyn Queue,
        piece: &Offsets,
        label: Label<'_>,
    ) -> Box<dyn StagedDownload> {
        let from = self.locate(piece);
        // SAFETY: `locate` checked the bounds, and the caller keeps the buffer.
        let copy = || unsafe { queue.start_download(from, piece.len()) };
        trace::transfer(self.report(Direction::Download, piece.len(), label), copy)
    }

    /// Ends what [`Self::start_download`] began.
    ///
    /// # Safety
    /// As for a download by [`Self::transfer`].
    pub(super) unsafe fn deliver(
        &self,
        staged: Box<dyn StagedDownload>,
        host: &Placement,
        piece: &Offsets,
    ) {
        if let Some(array) = host.array() {
            // SAFETY: the caller vouches for it.
            unsafe { staged.deliver(with_exposed_provenance_mut(array.start + piece.start)) };
        } else if !self.device.shares_host_memory() {
            let mut staging = Box::<[u8]>::new_uninit_slice(piece.len());
            // SAFETY: the piece fits the staging area, and the caller vouches for its addresses.
            unsafe {
                staged.deliver(staging.as_mut_ptr().cast());
                scatter(&staging, host.addresses(piece));
            }
        }
    }

    fn report<'a>(&self, direction: Direction, bytes: usize, label: Label<'a>) -> Transfer<'a> {
        Transfer {
            direction,
            variable: label.variable,
            site: label.site,
            bytes,
            cause: label.cause,
            device: self.device.kind(),
        }
    }
}

/// The first of `pieces`, and those that follow it with its width and at one pitch.
fn evenly_spaced(pieces: &[Offsets]) -> Rows {
    let width = pieces[0].len();
    let pitch = pieces
        .get(1)
        .map_or(width, |next| next.start - pieces[0].start);
    let follows = |pair: &&[Offsets]| pair[1] == ranges::shifted(&pair[0], pitch);
    Rows {
        width,
        pitch,
        count: 1 + pieces.windows(2).take_while(follows).count(),
    }
}

/// # Safety
/// As for the queue's own methods, and the provenance of `host` is exposed.
unsafe fn copy_rows(direction: Direction, queue: &dyn Queue, host: usize, device: u64, rows: Rows) {
    let host = with_exposed_provenance_mut(host);
    // SAFETY: the caller vouches for both sides.
    unsafe {
        match (direction, rows.count) {
            (Direction::Upload, 1) => queue.upload(host, device, rows.width),
            (Direction::Upload, _) => queue.upload_rows(host, device, rows),
            (Direction::Download, 1) => queue.download(device, host, rows.width),
            (Direction::Download, _) => queue.download_rows(device, host, rows),
        }
    }
}

/// # Safety
/// The runs are writable, and their provenance is exposed.
unsafe fn scatter(mut from: &[MaybeUninit<u8>], runs: impl Iterator<Item = Addresses>) {
    for run in runs {
        let bytes;
        (bytes, from) = from.split_at(run.len());
        // SAFETY: the caller vouches for the run.
        unsafe {
            copy_nonoverlapping(
                bytes.as_ptr(),
                with_exposed_provenance_mut(run.start),
                run.len(),
            )
        };
    }
}
