//! The CUDA driver's contexts and events.

use super::failure::output;
use super::sys::{self, Context, Status};
use crate::device::gpu::Stamp;
use std::ffi::c_uint;
use std::time::Duration;

impl Context {
    /// A GPU's primary context, which every other user of CUDA in the process shares.
    pub(super) fn primary(device: i32) -> Result<Self, Status> {
        // SAFETY: the call writes the context.
        unsafe { output(|it| sys::cuDevicePrimaryCtxRetain(it, device)) }
    }

    /// Makes it this thread's context. Other code may have changed that since the last call. A
    /// context that cannot be entered fails the call that follows.
    pub(super) fn enter(self) {
        // SAFETY: the context is retained for ever.
        unsafe {
            if output(|it| sys::cuCtxGetCurrent(it)) != Ok(self) {
                sys::cuCtxSetCurrent(self);
            }
        }
    }
}

/// A point in a stream's work.
pub(super) struct Event {
    raw: sys::Event,
    context: Context,
}

impl Event {
    /// The end of the work now on `stream`.
    ///
    /// # Safety
    /// `stream` is live, and belongs to `context`.
    pub(super) unsafe fn after(
        stream: sys::Stream,
        context: Context,
        flags: c_uint,
    ) -> Result<Self, Status> {
        context.enter();
        // SAFETY: the first call writes the handle, and the caller vouches for the rest.
        unsafe {
            let raw = output(|it| sys::cuEventCreate(it, flags))?;
            let event = Self { raw, context };
            sys::cuEventRecord(raw, stream).check().map(|()| event)
        }
    }

    /// Makes the event's context current, and gives its handle.
    fn enter(&self) -> sys::Event {
        self.context.enter();
        self.raw
    }

    pub(super) fn handle(&self) -> sys::Event {
        self.raw
    }

    pub(super) fn has_passed(&self) -> bool {
        // SAFETY: the event is live.
        unsafe { sys::cuEventQuery(self.enter()) != Status::NOT_READY }
    }

    pub(super) fn wait(&self) -> Status {
        // SAFETY: the event is live.
        unsafe { sys::cuEventSynchronize(self.enter()) }
    }
}

/// One that the driver could not make counts as no time.
impl Stamp for Option<Event> {
    fn since(&self, earlier: &Self) -> Option<Duration> {
        let (Some(start), Some(end)) = (earlier, self) else {
            return Some(Duration::ZERO);
        };
        // SAFETY: both events are live, and the call writes the time.
        match unsafe { output(|it| sys::cuEventElapsedTime(it, start.raw, end.enter())) } {
            Err(Status::NOT_READY) => None,
            time => {
                Some(Duration::try_from_secs_f32(time.unwrap_or(0.0) / 1e3).unwrap_or_default())
            }
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event for as long as a stream still waits for it.
        unsafe { sys::cuEventDestroy_v2(self.enter()) };
    }
}
