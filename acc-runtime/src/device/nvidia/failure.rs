//! What to tell the user when the driver fails.
//!
//! The driver reports a kernel's failure at some later call, of any kind. So each launch is noted
//! until its stream has been waited for, and a failure names the loops that were under way.

use super::sys::{self, Status};
use crate::device::{DeviceError, KernelPanic, raise};
use crate::mutex::lock;
use acc_kernels::typed::Location;
use std::ffi::CStr;
use std::fmt::{self, Write};
use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MOST_SUSPECTS: usize = 8;

/// The loops that may still be running, the latest last.
static SUSPECTS: Mutex<Vec<(sys::Stream, Location)>> = Mutex::new(Vec::new());
static HAS_FORKED: AtomicBool = AtomicBool::new(false);

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: on success the driver gives a static string.
        let name =
            unsafe { output(|it| sys::cuGetErrorName(*self, it)).map(|it| CStr::from_ptr(it)) };
        match name {
            Ok(name) => f.write_str(&name.to_string_lossy()),
            Err(_) => write!(f, "CUDA error {}", self.0),
        }
    }
}

impl Status {
    pub(super) fn check(self) -> Result<(), Self> {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }

    /// For a call that fails only when the context is lost or the GPU has no memory left at all.
    /// Once the driver has ended with the process, nobody is left to see a wrong value.
    pub(super) fn or_fail(self, action: &str) -> Result<(), KernelPanic> {
        match self {
            Self::SUCCESS | Self::DEINITIALIZED => Ok(()),
            _ => Err(self.explain(action)),
        }
    }

    /// As [`Self::or_fail`], but panics.
    pub(super) fn require(self, action: &str) {
        raise(self.or_fail(action).err());
    }

    #[cold]
    fn explain(self, action: &str) -> KernelPanic {
        if let Err(why) = refuse_after_fork() {
            return KernelPanic(format!("acc: {why}"));
        }
        let suspects = lock(&SUSPECTS);
        let mut places = suspects
            .iter()
            .rev()
            .map(|(_, it)| format!("{}:{}:{}", it.file, it.position.line, it.position.column));
        let mut text = match places.next() {
            Some(last) => format!(
                "{last}: the GPU failed while this loop was under way: {self}, when asked to {action}"
            ),
            None => format!("acc: the NVIDIA driver failed to {action}: {self}"),
        };
        for place in places {
            _ = write!(
                text,
                "\nnote: the loop at {place} may not have ended either"
            );
        }
        if self == Self::LAUNCH_TIMEOUT {
            text += "\nhelp: a watchdog stops kernels that run for seconds on a GPU with a display: \
                     split the loop into shorter ones, or use another GPU";
        }
        if self.is_sticky() {
            text += "\nnote: the GPU's data is lost, and the process must restart to use it again";
        }
        KernelPanic(text)
    }
}

/// The value that `call` writes through its pointer.
///
/// # Safety
/// `call` writes it whenever it succeeds.
pub(super) unsafe fn output<T>(call: impl FnOnce(*mut T) -> Status) -> Result<T, Status> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: the call has succeeded.
    (call(value.as_mut_ptr()).check()).map(|()| unsafe { value.assume_init() })
}

pub(super) fn note_launches(stream: sys::Stream, loops: &[Location]) {
    let mut suspects = lock(&SUSPECTS);
    for &location in loops {
        suspects.retain(|it| *it != (stream, location));
        if suspects.len() == MOST_SUSPECTS {
            suspects.remove(0);
        }
        suspects.push((stream, location));
    }
}

pub(super) fn note_idle(stream: sys::Stream) {
    lock(&SUSPECTS).retain(|it| it.0 != stream);
}

/// Call it when the driver has started.
pub(super) fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            HAS_FORKED.store(true, Relaxed);
        }
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

#[inline]
pub(super) fn refuse_after_fork() -> Result<(), DeviceError> {
    match HAS_FORKED.load(Relaxed) {
        false => Ok(()),
        true => Err(DeviceError(
            "CUDA cannot be used after `fork` by the child of a process that has started it: fork \
             before the first use of acc, or start the child with `std::process::Command`"
                .to_owned(),
        )),
    }
}
