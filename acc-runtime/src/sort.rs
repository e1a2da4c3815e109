//! The host's part of a sort under `kernels`.

use crate::device::{self, CpuThreads};
use crate::reflect::DeviceType;
use acc_kernels::typed::Ty;
pub use num_traits::AsPrimitive;
use rayon::slice::ParallelSliceMut;
use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};

/// Whether the current device is one of the CPU's.
pub fn is_on_cpu() -> bool {
    device::current().shares_host_memory()
}

/// Whether `K` is a signed integer.
pub fn is_signed<K: DeviceType>() -> bool {
    matches!(K::kernel_type(), Ty::Scalar(it) if it.is_signed())
}

/// A stable sort, on as many threads as the current device allows.
pub fn on_cpu<T: Ord + Send>(items: &mut [T]) {
    // A worker that waits for rayon runs other jobs meanwhile, which the caller does not expect.
    match device::current().cpu_threads() {
        Some(CpuThreads::InOrder) => items.sort(),
        _ if rayon::current_thread_index().is_some() => items.sort(),
        Some(CpuThreads::Parallel(Some(pool))) => pool.install(|| items.par_sort()),
        _ => items.par_sort(),
    }
}

/// Elements that the caller writes before it reads them. Until then they take no memory on the host.
pub fn unwritten<T: DeviceType>(len: usize) -> Vec<T> {
    let layout = Layout::array::<T>(len).expect("no larger than an array that exists");
    let mut elements = Vec::new();
    if layout.size() > 0 {
        // SAFETY: the size is not zero.
        let first = unsafe { alloc_zeroed(layout) };
        if first.is_null() {
            handle_alloc_error(layout);
        }
        // SAFETY: the memory has the layout of that capacity.
        elements = unsafe { Vec::from_raw_parts(first.cast(), 0, len) };
    }
    // SAFETY: there is room, `T` has no destructor, and only the sort calls this.
    unsafe { elements.set_len(len) };
    elements
}
