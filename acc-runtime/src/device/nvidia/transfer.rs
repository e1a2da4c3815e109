//! Copies between ordinary host memory and the GPU, through pinned buffers.
//!
//! The bus is several times as fast as one core can copy, so a large array goes in pieces, with
//! several threads that each fill one buffer while another of theirs is on the bus.

use super::driver::Event;
use super::stream::CudaStream;
use super::sys::{self, Copy2d, Side};
use crate::device::gpu::Stream;
use crate::device::gpu::pool::Block;
use crate::device::{Rows, StagedDownload, raise};
use crate::mutex::lock;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

const PIECE_BYTES: usize = 2 << 20;

/// A thread is worth starting only for this many pieces.
const PIECES_PER_THREAD: usize = 4;
const MOST_THREADS: usize = 8;

/// The uploads that a stream can have queued before the host waits for the first.
const MOST_UPLOADS: usize = 16;

/// A pinned buffer and the copy that uses it. Dropping it waits for that copy.
pub(super) struct Staging {
    buffer: Block,
    bytes: usize,
    /// Absent if the driver has failed.
    copied: Option<Event>,
}

impl Drop for Staging {
    fn drop(&mut self) {
        // After a failure the GPU touches no memory.
        self.copied.as_ref().map(Event::wait);
    }
}

impl StagedDownload for Staging {
    unsafe fn deliver(self: Box<Self>, to: *mut u8) {
        if let Some(copied) = &self.copied {
            copied.wait().require("finish a copy");
        }
        // SAFETY: the buffer is filled, and the caller vouches for `to`.
        unsafe { to.copy_from_nonoverlapping(self.buffer.address as *const u8, self.bytes) };
    }
}

/// A download for which no memory could be pinned, and which is therefore done already.
struct Unpinned(Box<[MaybeUninit<u8>]>);

impl StagedDownload for Unpinned {
    unsafe fn deliver(self: Box<Self>, to: *mut u8) {
        // SAFETY: the caller vouches for `to`.
        unsafe { to.copy_from_nonoverlapping(self.0.as_ptr().cast(), self.0.len()) };
    }
}

fn pieces(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let starts = bytes.clone().step_by(PIECE_BYTES);
    starts.map(move |start| start..bytes.end.min(start + PIECE_BYTES))
}

/// Shares `bytes` out among threads, this one included.
fn in_parallel(bytes: usize, copy: impl Fn(Range<usize>) + Sync) {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    let worthwhile = bytes / (PIECES_PER_THREAD * PIECE_BYTES);
    if worthwhile < 2 {
        return copy(0..bytes);
    }
    let share = bytes.div_ceil(worthwhile.min(MOST_THREADS).min(*CORES));
    let share = share.next_multiple_of(PIECE_BYTES);
    // Not rayon: a worker that waits there takes other jobs, which may need the locks held now.
    thread::scope(|scope| {
        for start in (share..bytes).step_by(share) {
            let (own, copy) = (start..bytes.min(start + share), &copy);
            let for_thread = own.clone();
            let spawned = thread::Builder::new().spawn_scoped(scope, move || copy(for_thread));
            if spawned.is_err() {
                copy(own);
            }
        }
        copy(0..share.min(bytes));
    });
}

impl CudaStream {
    /// Few sizes, so that buffers are reused.
    fn pinned(&self, bytes: usize) -> Option<Block> {
        let bytes = bytes.max(64 << 10).checked_next_power_of_two()?;
        self.device.pinned.take(bytes).ok()
    }

    /// # Safety
    /// `from` is readable and `to` has room for `bytes`, until the copy ends.
    unsafe fn queue_upload(&self, from: *const u8, to: u64, bytes: usize) {
        // SAFETY: the caller vouches for both.
        let queued = unsafe { sys::cuMemcpyHtoDAsync_v2(to, from, bytes, self.enter()) };
        queued.require("copy to the GPU");
    }

    /// # Safety
    /// `from` is readable and `to` has room for `bytes`, until the copy ends.
    unsafe fn queue_download(&self, from: u64, to: *mut u8, bytes: usize) {
        // SAFETY: the caller vouches for both.
        let queued = unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, bytes, self.enter()) };
        queued.require("copy from the GPU");
    }

    /// # Safety
    /// As for [`Queue::upload`](crate::device::Queue::upload).
    pub(super) unsafe fn upload_in_pieces(&self, from: *const u8, to: u64, bytes: usize) {
        let from = from as usize;
        in_parallel(bytes, |share| {
            let mut own = VecDeque::new();
            for piece in pieces(share) {
                let (from, to) = ((from + piece.start) as *const u8, to + piece.start as u64);
                if own.len() == 2 {
                    own.pop_front();
                }
                // SAFETY: the piece lies within what the caller vouches for.
                own.extend(unsafe { self.upload_piece(from, to, piece.len()) });
            }
            self.keep_uploads(own);
        });
    }

    /// Keeps buffers until their copies have ended.
    fn keep_uploads(&self, new: impl IntoIterator<Item = Staging>) {
        let mut uploads = lock(&self.uploads);
        uploads.extend(new);
        while let Some(oldest) = uploads.front()
            && (uploads.len() > MOST_UPLOADS
                || oldest.copied.as_ref().is_none_or(Event::has_passed))
        {
            uploads.pop_front();
        }
    }

    /// A buffer for rows side by side, if one copy can move them to or from it.
    fn pinned_for(&self, rows: Rows) -> Option<Block> {
        let fits = rows.pitch <= i32::MAX as usize && rows.width < PIECE_BYTES;
        fits.then(|| self.pinned(rows.width * rows.count))?
    }

    /// # Safety
    /// Each side holds the rows, until the copy ends.
    unsafe fn queue_rows(&self, from: Side, to: Side, rows: Rows) {
        let (width, height) = (rows.width, rows.count);
        // SAFETY: the caller vouches for both.
        let queued = unsafe {
            sys::cuMemcpy2DAsync_v2(
                &Copy2d {
                    from,
                    to,
                    width,
                    height,
                },
                self.enter(),
            )
        };
        queued.require("copy rows");
    }

    /// # Safety
    /// As for [`Queue::upload_rows`](crate::device::Queue::upload_rows).
    pub(super) unsafe fn upload_packed(&self, from: *const u8, to: u64, rows: Rows) {
        // SAFETY: the caller vouches for each row. The buffer has room for all, and is kept until
        // the copy ends.
        unsafe {
            let Some(buffer) = self.pinned_for(rows) else {
                return (rows.starts())
                    .for_each(|at| self.upload(from.add(at), to + at as u64, rows.width));
            };
            for (row, start) in rows.starts().enumerate() {
                let packed = (buffer.address as *mut u8).add(row * rows.width);
                from.add(start).copy_to_nonoverlapping(packed, rows.width);
            }
            self.queue_rows(
                Side::new(buffer.address, rows.width),
                Side::new(to, rows.pitch),
                rows,
            );
            let (bytes, copied) = (rows.width * rows.count, self.mark());
            self.keep_uploads([Staging {
                buffer,
                bytes,
                copied,
            }]);
        }
    }

    /// # Safety
    /// As for [`Queue::download_rows`](crate::device::Queue::download_rows).
    pub(super) unsafe fn download_packed(&self, from: u64, to: *mut u8, rows: Rows) {
        // SAFETY: the caller vouches for each row. The buffer has room for all, and is read after
        // the copy has ended.
        unsafe {
            let Some(buffer) = self.pinned_for(rows) else {
                return (rows.starts())
                    .for_each(|at| self.download(from + at as u64, to.add(at), rows.width));
            };
            self.queue_rows(
                Side::new(from, rows.pitch),
                Side::new(buffer.address, rows.width),
                rows,
            );
            raise(self.synchronize().err());
            for (row, start) in rows.starts().enumerate() {
                let packed = (buffer.address as *const u8).add(row * rows.width);
                to.add(start).copy_from_nonoverlapping(packed, rows.width);
            }
        }
    }

    /// # Safety
    /// As for [`Queue::upload`](crate::device::Queue::upload).
    unsafe fn upload_piece(&self, from: *const u8, to: u64, bytes: usize) -> Option<Staging> {
        // SAFETY: the buffer has room and is kept until the copy ends; without one, this waits.
        unsafe {
            let Some(buffer) = self.pinned(bytes) else {
                self.queue_upload(from, to, bytes);
                raise(self.synchronize().err());
                return None;
            };
            from.copy_to_nonoverlapping(buffer.address as *mut u8, bytes);
            self.queue_upload(buffer.address as *const u8, to, bytes);
            let copied = self.mark();
            Some(Staging {
                buffer,
                bytes,
                copied,
            })
        }
    }

    /// # Safety
    /// As for [`Queue::download`](crate::device::Queue::download).
    pub(super) unsafe fn download_in_pieces(&self, from: u64, to: *mut u8, bytes: usize) {
        let to = to as usize;
        in_parallel(bytes, |share| {
            let mut arriving = None;
            for piece in pieces(share).map(Some).chain([None]) {
                // SAFETY: each piece lies within what the caller vouches for.
                unsafe {
                    let next = piece.map(|piece| {
                        let download = self.download_later(from + piece.start as u64, piece.len());
                        (download, (to + piece.start) as *mut u8)
                    });
                    if let Some((download, to)) = std::mem::replace(&mut arriving, next) {
                        download.deliver(to);
                    }
                }
            }
        });
    }

    /// # Safety
    /// As for [`Queue::start_download`](crate::device::Queue::start_download).
    pub(super) unsafe fn download_later(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload> {
        // SAFETY: the buffer has room and is kept until the copy ends; without one, this waits.
        unsafe {
            let Some(buffer) = self.pinned(bytes) else {
                let mut buffer = Box::new_uninit_slice(bytes);
                self.queue_download(from, buffer.as_mut_ptr().cast(), bytes);
                raise(self.synchronize().err());
                return Box::new(Unpinned(buffer));
            };
            self.queue_download(from, buffer.address as *mut u8, bytes);
            let copied = self.mark();
            Box::new(Staging {
                buffer,
                bytes,
                copied,
            })
        }
    }
}
