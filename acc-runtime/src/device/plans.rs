//! Remembers the plans of a kernel's recent launches, so that a repeated launch proves nothing.

use super::{DeviceKind, Instance, LaunchSizes, Placement, Plan};
use crate::mutex::lock;
use crate::stack::with_deep_stack;
use acc_kernels::facts::{self, LaunchValues};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};

/// Enough for the levels of a multigrid cycle, or the stages of a transform.
const REMEMBERED: usize = 64;

/// A kernel with more registers than this may nest deeply enough to need a stack of its own.
const SMALL_KERNEL: usize = 400;

/// A launch that needs a plan.
pub(crate) struct PlanRequest<'a> {
    pub(crate) instance: &'a Arc<Instance>,
    /// The device's kind and number.
    pub(crate) device: (DeviceKind, usize),
    pub(crate) sizes: LaunchSizes,
    pub(crate) placements: &'a [Placement],
    pub(crate) values: LaunchValues<'a>,
}

/// The plans of one instance, the most recently used first.
#[derive(Default)]
pub(crate) struct Plans(Mutex<Vec<Remembered>>);

struct Remembered {
    device: (DeviceKind, usize),
    placements: Vec<Placement>,
    numbers: Vec<u128>,
    contents: Vec<Option<Vec<u8>>>,
    plan: Arc<Plan>,
}

impl PlanRequest<'_> {
    fn numbers(&self) -> SmallVec<[u128; 24]> {
        let params = self.values.params.iter();
        let steering = params.zip(&self.instance.summary.steering_params);
        let steering = steering.filter_map(|(bits, steers)| steers.then_some(*bits));
        let sizes = self.values.buffer_bytes.iter().map(|bytes| *bytes as u128);
        steering.chain(sizes).collect()
    }
}

impl Plans {
    pub(crate) fn get(&self, request: &PlanRequest<'_>) -> Arc<Plan> {
        self.find(request).unwrap_or_else(|| self.prove(request))
    }

    pub(crate) fn find(&self, request: &PlanRequest<'_>) -> Option<Arc<Plan>> {
        let (numbers, mut recent) = (request.numbers(), lock(&self.0));
        let position = recent.iter().position(|it| {
            let contents = it.contents.iter().map(Option::as_deref);
            it.numbers == *numbers
                && (it.device, it.plan.sizes) == (request.device, request.sizes)
                && it.placements == request.placements
                && contents.eq(request.values.contents.iter().copied())
        })?;
        recent[..=position].rotate_right(1);
        Some(recent[0].plan.clone())
    }

    #[cold]
    pub(crate) fn prove(&self, request: &PlanRequest<'_>) -> Arc<Plan> {
        let (kernel, values) = (&request.instance.kernel, request.values);
        let establish = || facts::establish(kernel, values);
        let facts = match kernel.registers.len() > SMALL_KERNEL {
            true => with_deep_stack(establish),
            false => establish(),
        };
        let plan = Arc::new(Plan::new(request.instance.clone(), facts, request.sizes));
        let contents = values.contents.iter().map(|it| it.map(<[u8]>::to_vec));
        let remembered = Remembered {
            device: request.device,
            placements: request.placements.to_vec(),
            numbers: request.numbers().to_vec(),
            contents: contents.collect(),
            plan: plan.clone(),
        };
        let mut recent = lock(&self.0);
        recent.truncate(REMEMBERED - 1);
        recent.insert(0, remembered);
        plan
    }
}
