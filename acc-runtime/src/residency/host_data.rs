//! `host_data(use_device(..))`: resident arrays for code that acc did not compile.

use super::bindings::{Bindings, HostArray};
use super::directives::{Named, Place};
use super::home::{Found, Home};
use crate::device;
use crate::queues::QueueId;
use crate::reflect::{ByteSpan, DeviceType, Holds, HoldsMut, Storage};
use acc_kernels::facts::Footprint;
use std::ffi::c_void;
use std::marker::PhantomData;

/// Storage that is one run of elements.
#[diagnostic::on_unimplemented(message = "`use_device` needs an array, not `{Self}`")]
pub trait Elements: Storage {
    /// The type of an element.
    type Element;
}

impl<T: DeviceType> Elements for [T] {
    type Element = T;
}

impl<T: DeviceType> Elements for Vec<T> {
    type Element = T;
}

impl<T: DeviceType, const N: usize> Elements for [T; N] {
    type Element = T;
}

#[cfg(feature = "ndarray")]
impl<A, S: ndarray::RawData<Elem = A>, D> Elements for ndarray::ArrayBase<S, D, A>
where
    Self: Storage,
{
    type Element = A;
}

/// An array's elements on the device: what its name means inside
/// `#[acc::host_data(use_device(..))]`.
///
/// They are current when the block starts; with `async`, only for work on
/// [`raw_stream`](Self::raw_stream). When the block ends, an array that could be borrowed mutably
/// counts as written. Later kernels come after work on that stream and on the default streams. Work
/// on any other stream must have ended by then.
pub struct DeviceSlice<'a, T> {
    address: u64,
    len: usize,
    stream: *mut c_void,
    /// Until the block ends.
    bindings: Option<Bindings<'static>>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> DeviceSlice<'_, T> {
    /// The address of the first element: a CUDA device pointer on `nvidia`, and one that host code
    /// may follow on `host` and `multicore`.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The `CUstream` on which acc queues this thread's work, or that of the `async` clause; null on any other device.
    pub fn raw_stream(&self) -> *mut c_void {
        self.stream
    }
}

#[cfg(feature = "cuda")]
impl<T> DeviceSlice<'_, T> {
    /// [`address`](Self::address), as a kernel argument for `cust`.
    pub fn as_device_ptr(&self) -> cust::memory::DevicePointer<T>
    where
        T: cust::memory::DeviceCopy,
    {
        cust::memory::DevicePointer::from_raw(self.address)
    }

    /// The stream on which acc queues this thread's work, if the device is a GPU. That GPU's
    /// context is current on the thread.
    pub fn stream(&self) -> Option<&cust::stream::Stream> {
        const {
            assert!(size_of::<cust::stream::Stream>() == size_of::<usize>());
            assert!(align_of::<cust::stream::Stream>() == align_of::<usize>());
        }
        // SAFETY: `cust` cannot adopt a stream, but its `Stream` is the handle and nothing else.
        // The bindings keep the stream alive, and nothing destroys it through a shared reference.
        (!self.stream.is_null()).then(|| unsafe { &*(&raw const self.stream).cast() })
    }
}

impl<T> Drop for DeviceSlice<'_, T> {
    fn drop(&mut self) {
        if let Some(mut bindings) = self.bindings.take() {
            bindings.queue().follow_foreign_work();
            bindings.finish(false);
        }
    }
}

/// The clauses of a `host_data` directive, apart from its places.
#[derive(Clone, Copy)]
pub struct HostData {
    /// `async`, which skips the wait.
    pub queue: Option<QueueId>,
    /// `if_present`: an array that is not on the device gives its host address.
    pub if_present: bool,
}

impl HostData {
    /// `use_device` of a place that cannot be written.
    pub fn use_device<'a, S: Elements + ?Sized, Via, P: Holds<S, Via> + ?Sized>(
        self,
        place: &'a P,
        named: &Named<'_>,
    ) -> DeviceSlice<'a, S::Element> {
        let storage = Place::of(place);
        // SAFETY: the result borrows the place.
        unsafe { self.bind(&storage, storage.span, false, named) }
    }

    /// `use_device` of a place that foreign code may write.
    pub fn use_device_mut<'a, S: Elements + ?Sized, Via, P>(
        self,
        place: &'a mut P,
        named: &Named<'_>,
    ) -> DeviceSlice<'a, S::Element>
    where
        P: Holds<S, Via> + HoldsMut<S, Via> + ?Sized,
    {
        let span = place.reach_mut().span;
        // SAFETY: the result borrows the place mutably.
        unsafe { self.bind(&Place::of(place), span, true, named) }
    }

    /// # Safety
    /// `span` is the place's, and stays borrowed for `'a`, mutably if `writes`.
    unsafe fn bind<'a, T>(
        self,
        place: &Place<'_>,
        span: ByteSpan,
        writes: bool,
        named: &Named<'_>,
    ) -> DeviceSlice<'a, T> {
        let Named { name, site, .. } = *named;
        assert!(
            span.dense,
            "acc: {site}: `use_device` needs the elements of `{name}` to lie in one run"
        );
        let (run, start) = (place.select(named), span.address.expose_provenance());
        let mut slice = DeviceSlice {
            address: run.start as u64,
            len: run.len().checked_div(size_of::<T>()).unwrap_or(0),
            stream: std::ptr::null_mut(),
            bindings: None,
            borrow: PhantomData,
        };
        let found = named.links.map(|links| links.find(named.path));
        let array = HostArray {
            name,
            address: span.address,
            bytes: span.bytes,
            home: found.as_ref().map_or(Home::UNTRACKED, Found::home),
            owner: place.owner,
        };
        if self.if_present && !place.is_present(named.links, named.path) {
            array.use_on_host(writes, site);
            return slice;
        }
        place.require_present(named);
        let touched = run.start - start..run.end - start;
        let footprint = Footprint {
            written: if writes { touched.clone() } else { 0..0 },
            touched,
            overwritten: 0..0,
        };
        let device = device::current();
        let mut bindings = Bindings::new(device, self.queue, site);
        // SAFETY: the bindings are finished within `'a`.
        let on_device = unsafe { bindings.bind(array, &footprint) };
        if self.queue.is_none() {
            device::raise(bindings.queue().finish().err());
        }
        if !device.shares_host_memory() {
            slice.address = on_device.wrapping_add(footprint.touched.start as u64);
        }
        slice.stream = std::ptr::with_exposed_provenance_mut(bindings.queue().stream());
        slice.bindings = Some(bindings.into_owned());
        slice
    }
}
