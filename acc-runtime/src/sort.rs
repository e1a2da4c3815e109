//! The host's part of a sort under `kernels`.

use crate::device::{self, CpuThreads};
use crate::managed::Managed;
use crate::reflect::DeviceType;
use crate::residency::addresses_of;
use crate::site::Site;
use crate::trace::Cause;
use acc_kernels::typed::Ty;
pub use num_traits::AsPrimitive;
use rayon::slice::ParallelSliceMut;

/// Whether the current device is one of the CPU's.
pub fn is_on_cpu() -> bool {
    device::current().shares_host_memory()
}

/// Whether `K` is a signed integer.
pub fn is_signed<K: DeviceType>() -> bool {
    matches!(K::kernel_type(), Ty::Scalar(it) if it.is_signed())
}

/// Sorts on as many threads as the current device allows. Items that are `alike_if_equal` need no
/// stable sort.
pub fn on_cpu<T: Ord + Send>(items: &mut [T], alike_if_equal: bool) {
    let mut sort = |is_parallel: bool| match (
        is_parallel && rayon::current_num_threads() > 1,
        alike_if_equal,
    ) {
        (true, true) => items.par_sort_unstable(),
        (true, false) => items.par_sort(),
        (false, true) => items.sort_unstable(),
        (false, false) => items.sort(),
    };
    // A worker that waits for rayon runs other jobs meanwhile, which the caller does not expect.
    match device::current().cpu_threads() {
        Some(CpuThreads::InOrder) => sort(false),
        _ if rayon::current_thread_index().is_some() => sort(false),
        Some(CpuThreads::Parallel(Some(pool))) => pool.install(|| sort(true)),
        _ => sort(true),
    }
}

/// Makes one array from another on the host. A CPU device traces no transfer, as a GPU needs none.
#[track_caller]
pub fn on_host<T: DeviceType, R: DeviceType>(
    array: Managed<Vec<T>>,
    make: impl FnOnce(Vec<T>) -> Vec<R>,
) -> Managed<Vec<R>> {
    if !is_on_cpu() {
        return Managed::new(make(array.into_inner()));
    }
    array.parts().1.clear(Cause::requested(Site::caller()));
    // SAFETY: the device shares the host's memory.
    unsafe { already_on_device(make(array.into_inner())) }
}

/// An array on the device, whose elements kernels write before anything reads them.
#[track_caller]
pub fn scratch<T: DeviceType>(len: usize) -> Managed<Vec<T>> {
    // SAFETY: only the sort calls this, and it keeps to that rule.
    unsafe { already_on_device(unwritten(len)) }
}

/// # Safety
/// As for [`Mirror::assume_on_device`](crate::residency::Mirror::assume_on_device).
#[track_caller]
unsafe fn already_on_device<T: DeviceType>(elements: Vec<T>) -> Managed<Vec<T>> {
    let addresses = addresses_of(&elements[..]);
    let array = Managed::new(elements);
    if !addresses.is_empty() {
        // SAFETY: they are the array's elements, and the caller vouches for the rest.
        unsafe {
            array
                .parts()
                .1
                .assume_on_device(&addresses, "sorted", Site::caller())
        };
    }
    array
}

/// Elements that take no memory on the host until they are written there. Zeroing a few megabytes
/// of the heap would take as long as a pass of the sort.
#[expect(clippy::uninit_vec)]
fn unwritten<T: DeviceType>(len: usize) -> Vec<T> {
    let mut elements = Vec::with_capacity(len);
    // SAFETY: there is room, `T` has no destructor, and the sort writes each element before it reads it.
    unsafe { elements.set_len(len) };
    elements
}
