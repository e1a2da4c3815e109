//! The first stage of a launch: from its arguments to a plan.

use super::arguments::Arguments;
use crate::device::{Binding, Device, Instance, LaunchSizes, Placement, Plan, PlanRequest, Plans};
use acc_kernels::facts::LaunchValues;
use smallvec::SmallVec;
use std::sync::Arc;

/// The largest table whose contents a launch compares with those of its plan.
const KEY_BYTES: usize = 4096;

/// What stays the same while one launch looks for its plan.
pub(super) struct Planner<'a> {
    pub(super) plans: &'a Plans,
    pub(super) instance: &'a Arc<Instance>,
    pub(super) device: &'static dyn Device,
    pub(super) sizes: LaunchSizes,
}

impl Planner<'_> {
    /// A buffer that is not in `bound` yet counts as aligned.
    pub(super) fn plan(
        &self,
        params: &[u128],
        arguments: &Arguments<'_>,
        bound: &[Binding],
    ) -> Arc<Plan> {
        let mut buffer_bytes: SmallVec<[usize; 16]> = SmallVec::new();
        let mut contents: SmallVec<[Option<&[u8]>; 16]> = SmallVec::new();
        let mut placements: SmallVec<[Placement; 16]> = SmallVec::new();
        let usages = &self.instance.summary.buffers;
        for ((argument, inline), usage) in arguments.buffers(self.instance).zip(usages) {
            buffer_bytes.push(argument.len());
            let shown = usage.is_key && argument.is_dense() && argument.len() <= KEY_BYTES;
            contents.push(shown.then(|| argument.bytes()));
            placements.push(match bound.get(placements.len()) {
                Some(binding) => binding.placement(),
                None if inline => Placement::Inline(argument.len()),
                None => Placement::Aligned,
            });
        }
        self.plans.get(&PlanRequest {
            instance: self.instance,
            device: (self.device.kind(), self.device.number()),
            sizes: self.sizes,
            placements: &placements,
            values: LaunchValues {
                params,
                buffer_bytes: &buffer_bytes,
                contents: &contents,
            },
        })
    }
}
