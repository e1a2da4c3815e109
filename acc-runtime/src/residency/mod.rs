//! Which side holds the fresh copy of each array, and the transfers that follow from that.

use crate::device::{Device, Queue};
use crate::site::Site;
use acc_kernels::facts::Footprint;
use std::sync::Arc;

/// What the enclosing function knows about a place's device copy.
#[derive(Clone, Copy)]
pub struct Home<'a>(std::marker::PhantomData<&'a ()>);

impl Home<'_> {
    /// A place that no data region or loan covers.
    pub const UNTRACKED: Self = Self(std::marker::PhantomData);
}

/// The device copy of a `Managed` value or a global.
pub struct Mirror;

/// An array as a kernel captures it: one run of host bytes.
#[derive(Clone, Copy)]
pub(crate) struct HostArray<'a> {
    /// The place, as the user wrote it.
    pub(crate) name: &'a str,
    /// Writable if the kernel may write it. For an owned array it may be stale.
    pub(crate) address: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) home: Home<'a>,
    /// Set for the contents of a `Managed` or a global, and then `home` does not matter.
    pub(crate) owner: Option<&'a Mirror>,
}

impl HostArray<'_> {
    /// Whether a data region, a loan or an owner keeps it on the device between launches.
    pub(crate) fn is_resident(&self) -> bool {
        unimplemented!()
    }

    /// Makes the host's bytes fresh, for host code that reads them and, if `writes`, changes them.
    pub(crate) fn use_on_host(&self, _writes: bool, _site: Site) {
        unimplemented!()
    }
}

/// The arrays of one launch. It does not allocate when they are all resident and fresh.
pub(crate) struct Bindings;

impl Bindings {
    /// `queue` is the value of the `async` clause, if there is one.
    pub(crate) fn new(_device: &'static dyn Device, _queue: Option<QueueId>, _site: Site) -> Self {
        unimplemented!()
    }

    /// The queue to launch on.
    pub(crate) fn queue(&self) -> &Arc<dyn Queue> {
        unimplemented!()
    }

    /// Makes the footprint fresh on the device, in order with other queues, and gives the device
    /// address of the array's byte 0.
    ///
    /// # Safety
    /// The array stays borrowed, mutably if it is written, until [`Self::finish`] returns.
    pub(crate) unsafe fn bind(&mut self, _array: HostArray<'_>, _footprint: &Footprint) -> u64 {
        unimplemented!()
    }

    /// Ends a launch: records what it wrote and copies back what is not resident. It waits if it
    /// copied, or if the kernel `may_panic` and is not `async`, and then raises the kernel's panic.
    /// Dropping the bindings instead, as a panic does, keeps the books sound.
    pub(crate) fn finish(self, _may_panic: bool) {
        unimplemented!()
    }
}

/// The number of an `async` queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QueueId(i128);
