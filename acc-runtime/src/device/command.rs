//! A launch that borrows nothing, so that a queue can keep it for later.

use super::Plan;
use crate::site::Site;
use smallvec::SmallVec;
use std::sync::Arc;

/// The bytes of a GPU's widest load.
const WIDEST_ACCESS: u64 = 16;

/// A plan, bound to one launch's values and memory. A nest has at least one iteration.
#[derive(Clone)]
pub(crate) struct Command {
    /// The directive.
    pub(crate) site: Site,
    pub(crate) plan: Arc<Plan>,
    /// A rough count of the statements that it executes.
    pub(crate) work: u64,
    /// The user has asked for it to overlap with the host.
    pub(crate) is_async: bool,
    /// Neither its plan nor a launch before it shows that it passes its checks.
    pub(crate) may_panic: bool,
    /// The bits of each of the kernel's parameters.
    pub(crate) params: SmallVec<[u128; 16]>,
    pub(crate) buffers: SmallVec<[Binding; 8]>,
}

/// What a command holds of a buffer.
#[derive(Clone, PartialEq)]
pub(crate) enum Binding {
    /// The address of its byte 0, which itself need not be allocated, and its size.
    Device { address: u64, bytes: usize },
    /// A copy of a small read-only value.
    Inline(Box<[u8]>),
}

/// What the launches of one plan have in common about a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Its address is a multiple of [`WIDEST_ACCESS`].
    Aligned,
    Misaligned,
    /// This many bytes travel with the parameters.
    Inline(usize),
}

impl Binding {
    pub(crate) fn address(&self) -> Option<u64> {
        match self {
            Self::Device { address, .. } => Some(*address),
            Self::Inline(_) => None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Device { bytes, .. } => *bytes,
            Self::Inline(bytes) => bytes.len(),
        }
    }

    /// Whether the two may share a byte of the device's memory.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.address()
            .zip(other.address())
            .is_some_and(|(own, others)| {
                own.wrapping_sub(others) < other.len() as u64
                    || others.wrapping_sub(own) < self.len() as u64
            })
    }

    pub(crate) fn placement(&self) -> Placement {
        match self {
            Self::Device { address, .. } if address % WIDEST_ACCESS == 0 => Placement::Aligned,
            Self::Device { .. } => Placement::Misaligned,
            Self::Inline(bytes) => Placement::Inline(bytes.len()),
        }
    }
}

/// Where a kernel finds a buffer.
#[derive(Clone, Copy)]
pub(crate) enum BufferArgument<'a> {
    /// The address of its byte 0, which itself need not be allocated.
    Device(u64),
    /// A small read-only value that travels with the parameters: at most 2 KiB for one kernel.
    Inline(&'a [u8]),
}

/// A command, as the code that schedules and describes kernels sees it.
pub(crate) struct Job<'a> {
    pub(crate) plan: &'a Plan,
    /// The bits of each of the kernel's parameters.
    pub(crate) params: &'a [u128],
    pub(crate) buffers: &'a [BufferArgument<'a>],
}

impl Command {
    #[inline]
    pub(crate) fn with_job<R>(&self, look: impl FnOnce(&Job<'_>) -> R) -> R {
        let mut buffers: SmallVec<[_; 16]> = SmallVec::new();
        buffers.extend(self.buffers.iter().map(|binding| match binding {
            Binding::Device { address, .. } => BufferArgument::Device(*address),
            Binding::Inline(bytes) => BufferArgument::Inline(bytes),
        }));
        look(&Job {
            plan: &self.plan,
            params: &self.params,
            buffers: &buffers,
        })
    }
}
