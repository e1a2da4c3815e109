//! The end of the process: the last of the devices' work, the profile, and the exit status.

use super::profile;
use std::ffi::c_int;

// SAFETY: this is the C standard's declaration, and any function may be registered.
unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

pub(super) fn print_profile_at_exit() {
    extern "C" fn print() {
        profile::print();
    }
    atexit(print);
}

#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) use devices::{before_exit, report_unseen_panic};

#[cfg(any(feature = "cuda", feature = "emulator"))]
mod devices {
    use super::{atexit, profile};
    use crate::mutex::lock;
    use crate::trace::{is_timing, say};
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

    /// The status of a Rust program that has panicked.
    const PANICKED: i32 = 101;

    static LAST_ACTS: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());
    static PROCESS: AtomicU32 = AtomicU32::new(0);
    static FAILED: AtomicBool = AtomicBool::new(false);

    /// Runs `act` when the process ends, before the profile is printed and before the exit
    /// handlers of the libraries that have been started so far.
    pub(crate) fn before_exit(act: impl FnOnce() + Send + 'static) {
        // Handlers run in the opposite order to their registration.
        is_timing();
        PROCESS.store(std::process::id(), Relaxed);
        lock(&LAST_ACTS).push(Box::new(act));
        atexit(finish);
    }

    /// Prints the panic of a kernel that nothing can wait for any more, and makes the process end
    /// as one that has panicked.
    pub(crate) fn report_unseen_panic(message: &str) {
        FAILED.store(true, Relaxed);
        say(format_args!(
            "acc: a kernel panicked, and nothing waited for it:\n{message}"
        ));
    }

    extern "C" fn finish() {
        // A child of `fork` has the parent's handlers, but not its work. A panic's hook that exits
        // may have been called with a queue locked.
        if PROCESS.load(Relaxed) != std::process::id() || std::thread::panicking() {
            return;
        }
        let acts = std::mem::take(&mut *lock(&LAST_ACTS));
        acts.into_iter().for_each(|act| act());
        if FAILED.load(Relaxed) {
            if is_timing() {
                profile::print();
            }
            // SAFETY: null names every stream. `exit` may not be called twice, but `_exit` may.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(PANICKED);
            }
        }
    }
}
