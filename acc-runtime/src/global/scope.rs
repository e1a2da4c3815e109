//! Tells a global that it is being used from inside a kernel.

use std::cell::Cell;

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread runs a kernel whose launch has locked every global that it reaches.
#[inline]
pub(crate) fn in_kernel() -> bool {
    IN_KERNEL.get()
}

/// Sets [`in_kernel`] until it is dropped.
pub(crate) struct KernelScope(bool);

impl KernelScope {
    #[inline]
    pub(crate) fn enter(holds_globals: bool) -> Self {
        Self(IN_KERNEL.replace(holds_globals))
    }
}

impl Drop for KernelScope {
    #[inline]
    fn drop(&mut self) {
        IN_KERNEL.set(self.0);
    }
}
