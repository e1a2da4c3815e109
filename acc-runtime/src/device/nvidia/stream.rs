//! A CUDA stream.

use super::Nvidia;
use super::driver::Event;
use super::failure::{self, output};
use super::kernel::CudaGraph;
use super::sys::{self, KernelNode, Status};
use super::transfer::Staging;
use crate::device::gpu::{Grid, Launch, Stream};
use crate::device::{KernelPanic, Rows, StagedDownload};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Past this, what polling saves no longer counts, and the driver waits as the user has set it to.
const LONGEST_POLL: Duration = Duration::from_micros(500);

pub(super) struct CudaStream {
    pub(super) device: &'static Nvidia,
    raw: sys::Stream,
    /// The buffers of uploads that may not have ended, oldest first.
    pub(super) uploads: Mutex<VecDeque<Staging>>,
}

impl CudaStream {
    pub(super) fn new(device: &'static Nvidia) -> Self {
        device.context.enter();
        // SAFETY: the context is current, and the call writes the handle.
        let raw = unsafe { output(|it| sys::cuStreamCreate(it, sys::STREAM_NON_BLOCKING)) };
        let raw = raw.inspect_err(|it| it.require("make a stream"));
        Self {
            device,
            raw: raw.unwrap_or_default(),
            uploads: Mutex::default(),
        }
    }

    /// Makes the stream's context current, and gives its handle.
    pub(super) fn enter(&self) -> sys::Stream {
        self.device.context.enter();
        self.raw
    }

    /// The end of the work that is queued now. It gives nothing only during a panic or at exit.
    pub(super) fn mark(&self) -> Option<Event> {
        self.mark_on(self.raw)
    }

    /// `stream` is this one, or a default stream.
    fn mark_on(&self, stream: sys::Stream) -> Option<Event> {
        // SAFETY: the stream is live, and belongs to this context.
        let event = unsafe { Event::after(stream, self.device.context, sys::EVENT_DISABLE_TIMING) };
        event.inspect_err(|it| it.require("record an event")).ok()
    }

    fn wait_for_event(&self, event: Option<Event>) {
        if let Some(event) = event {
            // SAFETY: both handles are live.
            unsafe { sys::cuStreamWaitEvent(self.enter(), event.handle(), 0) }
                .require("order two queues");
        }
    }

    /// The first kernel with a large frame makes the driver allocate every thread's stack.
    fn start(&self, launch: impl Fn() -> Status) -> Result<(), KernelPanic> {
        let mut status = launch();
        if status == Status::OUT_OF_MEMORY {
            self.device.memory.shrink(0);
            status = launch();
        }
        status.or_fail("launch a kernel")
    }

    /// Launches as many of the blocks as can run at once, which may be fewer than the GPU seems to
    /// hold where it is shared. One block needs no such promise from the driver.
    ///
    /// # Safety
    /// As for [`Stream::launch`], and the stream's context is current.
    unsafe fn launch_together(&self, launch: &Launch<'_, Nvidia>, node: &KernelNode<'_>) -> Status {
        let Grid {
            blocks,
            threads,
            shared_bytes,
            ..
        } = launch.grid;
        let (record, addresses) = launch
            .params
            .split_at(launch.params.len() - 8 * launch.addresses);
        let each = [record].into_iter().chain(addresses.chunks(8));
        let each: Vec<_> = each.map(<[u8]>::as_ptr).collect();
        // SAFETY: the function is never unloaded, and the call writes the number.
        let on_each_processor = unsafe {
            output(|it| {
                let shared_bytes = shared_bytes as usize;
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    it,
                    node.function,
                    threads as i32,
                    shared_bytes,
                )
            })
        };
        let resident =
            on_each_processor.unwrap_or(0) as u32 * self.device.card.target.processors as u32;
        let mut blocks = blocks.min(resident);
        while blocks > 1 {
            // SAFETY: the caller vouches for the parameters, and `each` points at every one.
            let status = unsafe {
                sys::cuLaunchCooperativeKernel(
                    node.function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    self.raw,
                    each.as_ptr(),
                )
            };
            match status {
                Status::COOPERATIVE_LAUNCH_TOO_LARGE | Status::NOT_SUPPORTED => blocks /= 2,
                _ => return status,
            }
        }
        // SAFETY: the contract is the same.
        unsafe { self.launch_blocks(node, 1) }
    }

    /// # Safety
    /// As for [`Self::launch_together`].
    unsafe fn launch_blocks(&self, node: &KernelNode<'_>, blocks: u32) -> Status {
        let KernelNode {
            function,
            block: [threads, ..],
            shared_bytes,
            each_param,
            extra,
            ..
        } = *node;
        // SAFETY: the caller vouches for the parameters, which the driver copies at once.
        unsafe {
            sys::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                self.raw,
                each_param,
                extra,
            )
        }
    }
}

impl Stream<Nvidia> for CudaStream {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.upload_in_pieces(from, to, bytes) }
    }

    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.download_in_pieces(from, to, bytes) }
    }

    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload> {
        // SAFETY: the contract is the same.
        unsafe { self.download_later(from, bytes) }
    }

    unsafe fn upload_rows(&self, from: *const u8, to: u64, rows: Rows) {
        // SAFETY: the contract is the same.
        unsafe { self.upload_packed(from, to, rows) }
    }

    unsafe fn download_rows(&self, from: u64, to: *mut u8, rows: Rows) {
        // SAFETY: the contract is the same.
        unsafe { self.download_packed(from, to, rows) }
    }

    unsafe fn copy(&self, source: &Self, from: u64, to: u64, bytes: usize) {
        let (own, peer, stream) = (self.device.context, source.device.context, self.enter());
        // SAFETY: the caller vouches for both runs, and contexts are retained for ever.
        let status = unsafe {
            if own == peer {
                sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
            } else {
                // Where this is refused, the driver copies through the host's memory.
                sys::cuCtxEnablePeerAccess(peer, 0);
                sys::cuMemcpyPeerAsync(to, own, from, peer, bytes, stream)
            }
        };
        status.require("copy an array");
    }

    unsafe fn copy_rows_at_once(&self, from: u64, rows: Rows, to: u64, to_pitch: usize) -> bool {
        let copy = sys::Copy2d {
            from: sys::Side::new(from, rows.pitch),
            to: sys::Side::new(to, to_pitch),
            width: rows.width,
            height: rows.count,
        };
        // SAFETY: the caller vouches for the rows. A pitch that the driver refuses copies nothing.
        unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.enter()) == sys::Status::SUCCESS }
    }

    unsafe fn set_bytes(&self, at: u64, bytes: usize, value: u8) {
        // SAFETY: the caller vouches for the memory.
        unsafe { sys::cuMemsetD8Async(at, value, bytes, self.enter()) }.require("fill memory");
    }

    unsafe fn launch(&self, launch: Launch<'_, Nvidia>) -> Result<(), KernelPanic> {
        let stream = self.enter();
        failure::note_launches(stream, &[launch.function.location]);
        // SAFETY: the contract is the same, and the context is current.
        let start = |node: &KernelNode<'_>| unsafe {
            match launch.grid.is_cooperative {
                true => self.launch_together(&launch, node),
                false => self.launch_blocks(node, launch.grid.blocks),
            }
        };
        launch.with_node(|node| self.start(|| start(node)))
    }

    unsafe fn replay(&self, graph: &CudaGraph) -> Result<(), KernelPanic> {
        let stream = self.enter();
        failure::note_launches(stream, &graph.loops);
        // SAFETY: the caller vouches for the graph's launches.
        self.start(|| unsafe { sys::cuGraphLaunch(graph.executable, stream) })
    }

    fn stamp(&self) -> Option<Event> {
        // SAFETY: the stream is live, and was made in this context.
        unsafe { Event::after(self.raw, self.device.context, 0) }.ok()
    }

    fn wait_for(&self, other: &Self) {
        self.wait_for_event(other.mark());
    }

    fn wait_for_default_streams(&self) {
        for stream in [sys::STREAM_LEGACY, sys::STREAM_PER_THREAD] {
            self.wait_for_event(self.mark_on(stream));
        }
    }

    fn synchronize(&self) -> Result<(), KernelPanic> {
        // SAFETY: the stream is live.
        unsafe { sys::cuStreamSynchronize(self.enter()) }.or_fail("finish a queue's work")?;
        failure::note_idle(self.raw);
        Ok(())
    }

    fn poll(&self, arrived: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        while !arrived() {
            if start.elapsed() > LONGEST_POLL {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live. Any other failure shows at the next wait.
        unsafe { sys::cuStreamQuery(self.enter()) != Status::NOT_READY }
    }

    fn handle(&self) -> usize {
        self.enter().0
    }
}

impl Drop for CudaStream {
    /// A failure here has nobody to go to, and this may be a thread's last act.
    fn drop(&mut self) {
        // SAFETY: the stream is live until the second call.
        unsafe {
            sys::cuStreamSynchronize(self.enter());
            sys::cuStreamDestroy_v2(self.raw);
        }
        failure::note_idle(self.raw);
    }
}
