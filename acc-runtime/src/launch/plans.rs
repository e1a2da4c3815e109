//! Remembers the facts of a kernel's recent launches, so that a repeated launch proves nothing.

use super::arguments::Arguments;
use super::kernel::with_deep_stack;
use crate::device::{self, Device, Instance, LaunchSizes, Plan};
use crate::mutex::lock;
use acc_kernels::facts::{self, LaunchValues};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, OnceLock};

/// Enough for the levels of a multigrid cycle, or the stages of a transform.
const REMEMBERED: usize = 64;

/// The largest table whose contents a launch compares with those of its plan.
const STEERING_BYTES: usize = 4096;

/// A kernel with more registers than this may nest deeply enough to need a stack of its own.
const SMALL_KERNEL: usize = 400;

/// Most recently used first.
#[derive(Default)]
pub(super) struct Plans(Mutex<Vec<Remembered>>);

struct Remembered {
    device: &'static dyn Device,
    numbers: Vec<u128>,
    contents: Vec<Option<Vec<u8>>>,
    plan: Arc<Plan>,
}

impl Plans {
    /// `misaligned` lists the buffers whose device address is no multiple of 16.
    pub(super) fn get(
        &self,
        instance: &Arc<Instance>,
        device: &'static dyn Device,
        sizes: LaunchSizes,
        params: &[u128],
        arguments: &Arguments<'_>,
        misaligned: &[usize],
    ) -> Arc<Plan> {
        let steering = params
            .iter()
            .zip(&instance.summary.steering_params)
            .filter(|(_, steers)| **steers);
        let mut numbers: SmallVec<[u128; 24]> = SmallVec::new();
        steering.for_each(|(bits, _)| numbers.push(*bits));
        let mut contents: SmallVec<[Option<&[u8]>; 8]> = SmallVec::new();
        for ((argument, inline), usage) in
            arguments.buffers(instance).zip(&instance.summary.buffers)
        {
            numbers.push((argument.len() as u128) << 1 | u128::from(inline));
            let shown = usage.steers && argument.is_dense() && argument.len() <= STEERING_BYTES;
            contents.push(shown.then(|| argument.bytes()));
        }
        for position in misaligned {
            numbers.push(*position as u128);
        }
        {
            let mut recent = lock(&self.0);
            let found = recent.iter().position(|it| {
                it.numbers == *numbers
                    && it.plan.sizes == sizes
                    && device::same(it.device, device)
                    && it
                        .contents
                        .iter()
                        .map(Option::as_deref)
                        .eq(contents.iter().copied())
            });
            if let Some(position) = found {
                if position > 0 {
                    recent[..=position].rotate_right(1);
                }
                return recent[0].plan.clone();
            }
        }
        let buffer_bytes: Vec<usize> = arguments
            .buffers(instance)
            .map(|(it, _)| it.len())
            .collect();
        let (kernel, values) = (
            &instance.kernel,
            LaunchValues {
                params,
                buffer_bytes: &buffer_bytes,
                contents: &contents,
            },
        );
        let establish = || facts::establish(kernel, values);
        let facts = if kernel.registers.len() > SMALL_KERNEL {
            with_deep_stack(establish)
        } else {
            establish()
        };
        let plan = Arc::new(Plan {
            instance: instance.clone(),
            facts,
            sizes,
            prepared: OnceLock::new(),
        });
        let contents = contents
            .iter()
            .map(|bytes| bytes.map(<[u8]>::to_vec))
            .collect();
        let mut recent = lock(&self.0);
        recent.truncate(REMEMBERED - 1);
        recent.insert(
            0,
            Remembered {
                device,
                numbers: numbers.to_vec(),
                contents,
                plan: plan.clone(),
            },
        );
        plan
    }
}
