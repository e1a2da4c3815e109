//! The memory through which a queue's kernels coordinate, and give the host results and faults.

use super::pool::Block;
use super::{Driver, Stream};
use crate::device::OutOfMemory;
use acc_kernels::cuda::{CONTROL_BYTES, FaultRecord, Report};
use acc_kernels::typed::Kernel;
use std::sync::atomic::{Ordering, fence};

/// Stands in a result's place until the kernel stores it. A result with these very bits costs a
/// wait for the stream.
const NOT_YET: u64 = 0x7FF5_C3A9_96E1_5BA7;

pub(super) struct Mailbox {
    control: Block,
    /// In the host's memory.
    report: Block,
}

fn result_sizes(kernel: &Kernel) -> impl Iterator<Item = usize> {
    (kernel.results.iter()).map(|it| kernel.registers[it.register.index()].ty.size())
}

impl Mailbox {
    /// It must outlive the work of `stream`.
    pub(super) fn new<D: Driver>(
        driver: &'static D,
        stream: &D::Stream,
    ) -> Result<Self, OutOfMemory> {
        let mailbox = Self {
            control: driver.memory().take(CONTROL_BYTES)?,
            report: driver.host_memory().take(size_of::<Report>())?,
        };
        // SAFETY: no kernel has been given this mailbox.
        unsafe { mailbox.clear::<D>(stream) };
        Ok(mailbox)
    }

    /// The device addresses of the control words and of the report.
    pub(super) fn addresses(&self) -> (u64, u64) {
        (self.control.address, self.report.address)
    }

    fn report(&self) -> *mut Report {
        self.report.address as *mut Report
    }

    /// # Safety
    /// No queued kernel uses the mailbox.
    unsafe fn clear<D: Driver>(&self, stream: &D::Stream) {
        // SAFETY: each block is as large as what is written to it, and the caller vouches for the
        // rest.
        unsafe {
            (*self.report()).fault = FaultRecord::default();
            stream.set_bytes(self.control.address, CONTROL_BYTES, 0);
        }
    }

    /// The first fault since the last call.
    ///
    /// # Safety
    /// No queued kernel uses the mailbox.
    pub(super) unsafe fn take_fault<D: Driver>(&self, stream: &D::Stream) -> Option<FaultRecord> {
        // SAFETY: the caller's promise.
        unsafe {
            let fault = Some((*self.report()).fault).filter(|it| it.kernel != 0)?;
            self.clear::<D>(stream);
            Some(fault)
        }
    }

    fn slot(&self, result: usize) -> *mut u128 {
        // SAFETY: the block holds a report, and the index is checked.
        unsafe { &raw mut (*self.report()).results[result] }
    }

    /// Marks the places of the results of `kernel`, and says whether [`Self::has_results`] can tell
    /// when they have come. The bus keeps a store of 8 bytes whole, but not a wider one.
    ///
    /// # Safety
    /// No queued kernel has results.
    pub(super) unsafe fn expect_results(&self, kernel: &Kernel) -> bool {
        for result in 0..kernel.results.len() {
            // SAFETY: the slot is aligned, and nothing else writes it.
            unsafe { self.slot(result).cast::<u64>().write_volatile(NOT_YET) };
        }
        result_sizes(kernel).all(|size| size <= size_of::<u64>())
    }

    pub(super) fn has_results(&self, kernel: &Kernel) -> bool {
        // SAFETY: the slot is aligned, and only the device writes it meanwhile, in one store.
        let read = |result| unsafe { self.slot(result).cast::<u64>().read_volatile() };
        (0..kernel.results.len()).all(|result| read(result) != NOT_YET)
    }

    /// # Safety
    /// `kernel` has stored its results.
    pub(super) unsafe fn read_results(&self, kernel: &Kernel, results: &mut [u128]) {
        fence(Ordering::Acquire);
        for (result, (to, size)) in results.iter_mut().zip(result_sizes(kernel)).enumerate() {
            let mut bits = [0; 16];
            // SAFETY: the kernel has written these bytes, and writes them only once.
            unsafe { (self.slot(result).cast::<u8>()).copy_to(bits.as_mut_ptr(), size) };
            *to = u128::from_le_bytes(bits);
        }
    }
}
