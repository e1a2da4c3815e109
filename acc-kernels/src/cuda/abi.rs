//! The bytes that the host and a kernel exchange.

use super::spelling::type_name;
use crate::gpu::{Arrival, Module, TICKETS};
use crate::typed::{Kernel, Location, MOST_FAULT_VALUES};
use std::ops::Range;

pub(super) const LOCKS: usize = 1024;

/// The most results that a kernel can have.
pub const MOST_RESULTS: usize = 1000;

/// The size of the device memory that a queue's kernels coordinate through. It starts as zeros.
pub const CONTROL_BYTES: usize = 4 * (1 + LOCKS + TICKETS as usize);

/// What a queue's kernels tell the host: `acc_report` in the support code.
#[repr(C)]
pub struct Report {
    /// The first fault.
    pub fault: FaultRecord,
    /// The low bytes of each hold a result of the last kernel that had any.
    pub results: [u128; MOST_RESULTS],
}

/// A kernel's panic.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FaultRecord {
    /// The [`Environment::kernel`] of the launch, or 0 if nothing has failed.
    pub kernel: u64,
    /// One of [`Kernel::faults`], or past those, a function for which the stack had no room.
    fault: u64,
    values: [u128; MOST_FAULT_VALUES],
}

impl FaultRecord {
    /// Where `kernel` panicked, and its message.
    pub fn explain(&self, kernel: &Kernel) -> (Location, String) {
        let Some(fault) = kernel.faults.get(self.fault as usize) else {
            let function = &kernel.functions[self.fault as usize - kernel.faults.len()];
            let message = format!(
                "`{}` recurses too deeply for a GPU thread's stack of {} bytes: \
                 set ACC_STACK_BYTES higher, or write it as a loop",
                function.name, self.values[0]
            );
            return (function.location, message);
        };
        (fault.location, fault.text(&self.values))
    }
}

/// What a launch gets from its queue.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// The device address of [`CONTROL_BYTES`].
    pub control: u64,
    /// The device address of a [`Report`].
    pub report: u64,
    /// The device address of the schedule's workspace.
    pub workspace: u64,
    /// Identifies the kernel in a [`FaultRecord`]; not 0.
    pub kernel: u64,
    /// The bytes of stack that recursion may use.
    pub stack_bytes: u64,
}

const ENVIRONMENT: [&str; 5] = [
    "acc_control* control;",
    "acc_report* report;",
    "ptr workspace;",
    "u64 kernel;",
    "u64 stack_bytes;",
];

/// Where each value lies in a kernel's parameters: a struct, then the address of each buffer that
/// is not inline.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The size of the parameters.
    pub bytes: usize,
    /// For each of the kernel's parameters, the place of its low bytes.
    pub params: Vec<Range<usize>>,
    /// For each buffer, the offset of its address or, if it is inline, of its bytes.
    pub buffers: Vec<usize>,
}

impl Layout {
    /// Also gives the struct's members.
    pub(super) fn new(module: &Module) -> (Self, Vec<String>) {
        let kernel = &module.kernel;
        let mut members = ENVIRONMENT.map(str::to_owned).to_vec();
        members.extend((0..module.settings.len()).map(|it| format!("u64 setting{it};")));
        let mut end = 8 * members.len();
        let mut place = |bytes: usize, align: usize| {
            end = end.next_multiple_of(align) + bytes;
            end - bytes..end
        };
        let mut params = Vec::new();
        for (index, param) in kernel.params.iter().enumerate() {
            let ty = kernel.registers[param.register.index()].ty;
            members.push(format!("{} param{index};", type_name(ty)));
            params.push(place(ty.size(), ty.size()));
        }
        let mut buffers = vec![0; module.passing.len()];
        for (index, passing) in module.passing.iter().enumerate() {
            if let Arrival::Inline(bytes) = passing.arrival {
                let bytes = bytes.max(1);
                members.push(format!("alignas(16) char buffer{index}[{bytes}];"));
                buffers[index] = place(bytes, 16).start;
            }
        }
        place(0, 16);
        for (index, passing) in module.passing.iter().enumerate() {
            if !matches!(passing.arrival, Arrival::Inline(_)) {
                buffers[index] = place(8, 8).start;
            }
        }
        let bytes = end;
        let layout = Self {
            bytes,
            params,
            buffers,
        };
        (layout, members)
    }

    /// Writes the values that are not the user's.
    pub fn write_header(to: &mut [u8], environment: &Environment, settings: &[u64]) {
        let Environment {
            control,
            report,
            workspace,
            kernel,
            stack_bytes,
        } = *environment;
        let own: [u64; ENVIRONMENT.len()] = [control, report, workspace, kernel, stack_bytes];
        for (to, value) in to.chunks_exact_mut(8).zip(own.iter().chain(settings)) {
            to.copy_from_slice(&value.to_le_bytes());
        }
    }
}
