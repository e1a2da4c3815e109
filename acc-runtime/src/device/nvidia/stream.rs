//! A CUDA stream.

use super::driver::{Event, require};
use super::transfer::Staging;
use super::{Function, Nvidia};
use crate::device::StagedDownload;
use crate::device::gpu::Stream;
use cust::sys::{self, CUresult};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

pub(super) struct CudaStream {
    pub(super) device: &'static Nvidia,
    raw: sys::CUstream,
    /// The buffers of uploads that may not have ended, oldest first.
    pub(super) uploads: Mutex<VecDeque<Staging>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for CudaStream {}
// SAFETY: as above.
unsafe impl Sync for CudaStream {}

impl CudaStream {
    pub(super) fn new(device: &'static Nvidia) -> Self {
        device.context.enter();
        let mut raw = null_mut();
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the context is current, and the handle goes to a valid place.
        require("make a stream", unsafe {
            sys::cuStreamCreate(&raw mut raw, flags)
        });
        let uploads = Mutex::default();
        Self {
            device,
            raw,
            uploads,
        }
    }

    /// Makes the stream's context current, and gives its handle.
    pub(super) fn enter(&self) -> sys::CUstream {
        self.device.context.enter();
        self.raw
    }

    /// The end of the work that is queued now.
    pub(super) fn mark(&self) -> Event {
        // SAFETY: the stream is live, and was made in this context.
        unsafe { Event::after(self.raw, self.device.context) }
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

    unsafe fn zero(&self, at: u64, bytes: usize) {
        // SAFETY: the caller vouches for the memory.
        require("clear memory", unsafe {
            sys::cuMemsetD8Async(at, 0, bytes, self.enter())
        });
    }

    unsafe fn launch(&self, function: Function, blocks: u32, threads: u32, params: &[u8]) {
        // `CU_LAUNCH_PARAM_*` in cuda.h, which are macros and so not in the bindings.
        const END: usize = 0;
        const BUFFER_POINTER: usize = 1;
        const BUFFER_SIZE: usize = 2;
        let mut size = params.len();
        let mut extra: [*mut c_void; 5] = [
            BUFFER_POINTER as _,
            params.as_ptr() as _,
            BUFFER_SIZE as _,
            (&raw mut size).cast(),
            END as _,
        ];
        let (stream, extra) = (self.enter(), extra.as_mut_ptr());
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        let launch = || unsafe {
            sys::cuLaunchKernel(
                function.0,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                null_mut(),
                extra,
            )
        };
        let mut result = launch();
        // The first kernel with a large frame makes the driver allocate every thread's stack.
        if result == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            self.device.memory.shrink(0);
            result = launch();
        }
        require("launch a kernel", result);
    }

    fn wait_for(&self, other: &Self) {
        let event = other.mark();
        // SAFETY: both handles are live.
        require("order two queues", unsafe {
            sys::cuStreamWaitEvent(self.enter(), event.enter(), 0)
        });
    }

    fn synchronize(&self) {
        // SAFETY: the stream is live.
        require("finish a queue's work", unsafe {
            sys::cuStreamSynchronize(self.enter())
        });
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live. Any other failure shows at the next wait.
        unsafe { sys::cuStreamQuery(self.enter()) != CUresult::CUDA_ERROR_NOT_READY }
    }

    fn handle(&self) -> usize {
        self.enter() as usize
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
    }
}
