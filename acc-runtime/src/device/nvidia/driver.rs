//! The CUDA driver's errors, contexts and events.

use cust::sys::{self, CUresult};
use std::ffi::CStr;
use std::fmt;
use std::mem::MaybeUninit;

/// A failure of the driver.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Error(pub(super) CUresult);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: on success the driver gives a static string.
        let name =
            unsafe { output(|it| sys::cuGetErrorName(self.0, it)).map(|it| CStr::from_ptr(it)) };
        match name {
            Ok(name) => f.write_str(&name.to_string_lossy()),
            Err(_) => write!(f, "CUDA error {}", self.0 as u32),
        }
    }
}

pub(super) fn check(result: CUresult) -> Result<(), Error> {
    match result == CUresult::CUDA_SUCCESS {
        true => Ok(()),
        false => Err(Error(result)),
    }
}

/// The value that `call` writes through its pointer.
///
/// # Safety
/// `call` writes it whenever it succeeds.
pub(super) unsafe fn output<T>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T, Error> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: the call has succeeded.
    check(call(value.as_mut_ptr())).map(|()| unsafe { value.assume_init() })
}

/// For a call that fails only when the context is lost or the GPU has no memory left at all. To
/// go on would give wrong values, but during a panic or at exit nobody is left to see them.
#[track_caller]
pub(super) fn require(action: &str, result: CUresult) {
    if let Err(error) = check(result)
        && error.0 != CUresult::CUDA_ERROR_DEINITIALIZED
        && !std::thread::panicking()
    {
        panic!("acc: the NVIDIA driver failed to {action}: {error}");
    }
}

/// A GPU's primary context, which every other user of CUDA in the process shares.
#[derive(Clone, Copy)]
pub(super) struct Context(sys::CUcontext);

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn primary(device: sys::CUdevice) -> Result<Self, Error> {
        // SAFETY: the call writes the context.
        unsafe { output(|it| sys::cuDevicePrimaryCtxRetain(it, device)) }.map(Self)
    }

    /// Makes it this thread's context. Other code may have changed that since the last call.
    pub(super) fn enter(self) {
        // SAFETY: the context is retained for ever.
        unsafe {
            if output(|it| sys::cuCtxGetCurrent(it)) != Ok(self.0) {
                require("select a GPU", sys::cuCtxSetCurrent(self.0));
            }
        }
    }
}

/// A point in a stream's work.
pub(super) struct Event {
    raw: sys::CUevent,
    context: Context,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}

impl Event {
    /// The end of the work now on `stream`.
    ///
    /// # Safety
    /// `stream` is live, and belongs to `context`.
    pub(super) unsafe fn after(stream: sys::CUstream, context: Context) -> Self {
        context.enter();
        let mut raw = std::ptr::null_mut();
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the caller vouches for the stream and the context.
        unsafe {
            require("make an event", sys::cuEventCreate(&raw mut raw, flags));
            require("record an event", sys::cuEventRecord(raw, stream));
        }
        Self { raw, context }
    }

    /// Makes the event's context current, and gives its handle.
    pub(super) fn enter(&self) -> sys::CUevent {
        self.context.enter();
        self.raw
    }

    pub(super) fn has_passed(&self) -> bool {
        // SAFETY: the event is live.
        unsafe { sys::cuEventQuery(self.enter()) != CUresult::CUDA_ERROR_NOT_READY }
    }

    pub(super) fn wait(&self) {
        // SAFETY: the event is live.
        require("finish a copy", unsafe {
            sys::cuEventSynchronize(self.enter())
        });
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event for as long as a stream still waits for it.
        unsafe { sys::cuEventDestroy_v2(self.enter()) };
    }
}
