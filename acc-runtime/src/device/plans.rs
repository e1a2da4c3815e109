//! Remembers the plans of a kernel's recent launches, so that a repeated launch proves nothing.

use super::{DeviceKind, Instance, LaunchSizes, Placement, Plan};
use crate::mutex::lock;
use crate::stack::within_stack;
use acc_kernels::facts::{LaunchValues, Proofs};
use std::sync::{Arc, Mutex};

/// How many combinations of a device, launch sizes and alignments are remembered.
const MOST_WAYS: usize = 32;

/// A launch that needs a plan.
pub(crate) struct PlanRequest<'a> {
    pub(crate) instance: &'a Arc<Instance>,
    /// The device's kind and number.
    pub(crate) device: (DeviceKind, usize),
    pub(crate) sizes: LaunchSizes,
    pub(crate) placements: &'a [Placement],
    pub(crate) values: LaunchValues<'a>,
}

/// The plans of one instance, for each way of launching it, the latest first.
#[derive(Default)]
pub(crate) struct Plans(Mutex<Vec<Way>>);

struct Way {
    device: (DeviceKind, usize),
    sizes: LaunchSizes,
    placements: Vec<Placement>,
    plans: Proofs<Arc<Plan>>,
}

impl Way {
    fn serves(&self, request: &PlanRequest<'_>) -> bool {
        (self.device, self.sizes) == (request.device, request.sizes)
            && self.placements == request.placements
    }
}

impl Plans {
    pub(crate) fn get(&self, request: &PlanRequest<'_>) -> Arc<Plan> {
        self.find(request).unwrap_or_else(|| self.prove(request))
    }

    pub(crate) fn find(&self, request: &PlanRequest<'_>) -> Option<Arc<Plan>> {
        let mut ways = lock(&self.0);
        let way = ways.iter_mut().find(|it| it.serves(request))?;
        let summary = &request.instance.summary;
        way.plans.find(summary, request.values).cloned()
    }

    #[cold]
    pub(crate) fn prove(&self, request: &PlanRequest<'_>) -> Arc<Plan> {
        let mut ways = lock(&self.0);
        let position = ways.iter().position(|it| it.serves(request));
        if position.is_none() {
            ways.truncate(MOST_WAYS - 1);
            let way = Way {
                device: request.device,
                sizes: request.sizes,
                placements: request.placements.to_vec(),
                plans: Proofs::default(),
            };
            ways.insert(0, way);
        }
        let (plans, instance) = (&mut ways[position.unwrap_or(0)].plans, request.instance);
        within_stack(&instance.kernel, || {
            let plan = |facts| Arc::new(Plan::new(instance.clone(), facts, request.sizes));
            (plans.prove(&instance.kernel, &instance.summary, request.values, plan)).clone()
        })
    }
}
