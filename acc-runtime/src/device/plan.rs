//! A kernel, and what is known of its launches before any is bound to memory.

use crate::stack::within_stack;
use acc_kernels::facts::{self, CheckedInputs, Facts, Summary};
use acc_kernels::typed::{Kernel, Operand, Rounding};
use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

/// One instantiation of a region.
pub(crate) struct Instance {
    pub(crate) kernel: Kernel,
    pub(crate) summary: Summary,
    /// What the region's clauses allow.
    pub(crate) rounding: Rounding,
    /// The position among the parameters of each trip count of the nest.
    pub(crate) trips: Vec<usize>,
    /// Why no GPU can run it, at any values.
    pub(crate) obstacle: Option<String>,
    /// The devices' compiled variants.
    pub(crate) variants: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// An instance at one value of its key parameters, on one device, with its buffers placed one way.
/// Launches reuse it while those stay the same.
pub(crate) struct Plan {
    pub(crate) instance: Arc<Instance>,
    pub(crate) facts: Facts,
    pub(crate) sizes: LaunchSizes,
    /// The device's schedule and code for this plan.
    pub(crate) prepared: OnceLock<Box<dyn Any + Send + Sync>>,
    /// For each of the facts' offsets, the device copy that passed its test last.
    pub(crate) passed_offsets: Mutex<Vec<Option<Edition>>>,
    checked_inputs: OnceLock<Option<CheckedInputs>>,
}

/// Some bytes of a device copy, by a number that no other values have had.
#[derive(PartialEq, Eq)]
pub(crate) struct Edition(pub(crate) u64, pub(crate) std::ops::Range<usize>);

/// The values of `num_gangs`, `num_workers` and `vector_length`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSizes {
    /// `num_gangs`.
    pub gangs: Option<usize>,
    /// `num_workers`.
    pub workers: Option<usize>,
    /// `vector_length`.
    pub vector: Option<usize>,
}

impl Instance {
    pub(crate) fn new(kernel: Kernel, rounding: Rounding) -> Self {
        let loops = kernel.nest.iter().flat_map(|nest| &nest.loops);
        let position = |trips| {
            kernel
                .params
                .iter()
                .position(|it| Operand::Reg(it.register) == trips)
        };
        Self {
            trips: loops.filter_map(|it| position(it.trips)).collect(),
            summary: facts::summarize(&kernel),
            #[cfg(any(feature = "cuda", feature = "emulator"))]
            obstacle: acc_kernels::gpu::scan_obstacle(&kernel),
            #[cfg(not(any(feature = "cuda", feature = "emulator")))]
            obstacle: None,
            kernel,
            rounding,
            variants: Mutex::default(),
        }
    }
}

impl Plan {
    pub(crate) fn new(instance: Arc<Instance>, facts: Facts, sizes: LaunchSizes) -> Self {
        Self {
            instance,
            facts,
            sizes,
            prepared: OnceLock::new(),
            passed_offsets: Mutex::default(),
            checked_inputs: OnceLock::new(),
        }
    }

    /// All that decides whether a launch panics, if that can be told.
    pub(crate) fn checked_inputs(&self) -> Option<&CheckedInputs> {
        let Instance {
            kernel, summary, ..
        } = &*self.instance;
        let find = || {
            within_stack(kernel, || {
                CheckedInputs::of(kernel, summary, &self.facts.proven)
            })
        };
        self.checked_inputs.get_or_init(find).as_ref()
    }

    /// Whether a launch can panic on a GPU, where recursion can also run out of stack.
    pub(crate) fn may_panic(&self) -> bool {
        !self.instance.kernel.functions.is_empty() || self.facts.proven.contains(&false)
    }
}
