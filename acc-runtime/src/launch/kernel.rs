//! One launch, in three stages.
//!
//! 1. **Plan** finds what is known to hold at the launch's values. It changes nothing.
//! 2. **Bind** makes the arrays current on the device, and gives a [`Command`] that borrows nothing.
//! 3. **Submit** hands that to a queue, which may put it off. A CPU device runs the user's own Rust
//!    instead, at once.

use super::arguments::Arguments;
use super::outlets::Outlets;
use super::plans::Planner;
use super::{CpuRun, Input, offsets, report};
use crate::cpu::Growing;
use crate::device::{
    self, Binding, Command, CpuThreads, Device, LaunchSizes, Placement, Plan, Plans,
};
use crate::queues::{Label, QueueId};
use crate::residency::{Bindings, raise};
use crate::site::Site;
use crate::trace;
use crate::typing::Description;
use acc_kernels::ir::Mode;
use smallvec::{SmallVec, smallvec};
use std::sync::OnceLock;

pub(super) use super::translation::Translation;

const VARIES: &str = "a function such as `default` has not given the same value each time: \
                      compute it before the loop";

/// The clauses of a launch.
#[derive(Clone, Copy)]
pub struct LaunchOptions {
    /// The sizes that the user asked for.
    pub sizes: LaunchSizes,
    /// `async`.
    pub queue: Option<QueueId>,
    /// `if`.
    pub offload: bool,
    /// The directive is a `parallel` block, whose user expects more than one thread.
    pub is_parallel_block: bool,
}

/// The value of `num_gangs`, `num_workers` or `vector_length`. One below 1 leaves the choice open.
pub fn launch_size(size: impl TryInto<usize>) -> Option<usize> {
    size.try_into().ok().filter(|size| *size > 0)
}

/// A directive's kernel, for one choice of the function's type parameters.
pub struct SiteKernel {
    site: Site,
    contract: bool,
    description: Description,
    translation: OnceLock<Translation>,
    plans: Plans,
    reported: report::Once,
}

/// The user's own Rust, ready for one launch.
struct HostCode<'a> {
    site: Site,
    translation: &'a Translation,
    trips: &'a [usize],
    /// A rough count of the statements that it executes, if there is a kernel to tell.
    work: u64,
    code: &'a mut dyn FnMut(CpuRun<'_>),
}

impl SiteKernel {
    pub(super) fn new(site: Site, contract: bool, description: Description) -> Self {
        Self {
            site,
            contract,
            description,
            translation: OnceLock::new(),
            plans: Plans::default(),
            reported: report::Once::default(),
        }
    }

    pub(super) fn translation(&self, captures: &[Input<'_>]) -> &Translation {
        let translate = || Translation::new(&self.description, captures, self.contract);
        self.translation.get_or_init(translate)
    }

    /// Runs the kernel on the current device. `code` is the user's own Rust.
    pub fn launch(
        &self,
        captures: &[Input<'_>],
        trips: &[usize],
        options: LaunchOptions,
        code: &mut dyn FnMut(CpuRun<'_>),
    ) {
        let (site, device) = (self.site, device::current());
        let label = Label(device, options.queue);
        if trips.contains(&0) {
            return trace::on_cpu(site, &label, || ());
        }
        let translation = self.translation(captures);
        let mut host_code = HostCode {
            site,
            translation,
            trips,
            work: 0,
            code,
        };
        let instance = match &translation.instance {
            Ok(instance) if options.offload && translation.assumptions.hold() => instance,
            refusal => {
                if options.offload {
                    let why = refusal
                        .as_ref()
                        .map_or_else(report::untranslatable, |_| VARIES.into());
                    self.reported.in_order(site, translation, &why, true);
                }
                let mut arguments = Arguments::new(translation);
                arguments.fill(site, captures, &[]);
                return host_code.run_in_order(&arguments, None);
            }
        };
        let mut locked = SmallVec::new();
        if translation.has_globals() {
            locked = translation.lock_globals(site);
        }
        let mut arguments = Arguments::new(translation);
        arguments.fill(site, captures, &locked);
        arguments.add_log(site);

        let params = arguments.params(&instance.kernel, trips);
        let planner = Planner {
            plans: &self.plans,
            instance,
            device,
            sizes: options.sizes,
        };
        let plan = planner.plan(&params, &arguments, &[]);
        host_code.work = instance.summary.work.at(&params);
        let bad_offsets = || {
            Some((
                offsets::test(&plan, &params, &arguments).err()?,
                warns(&plan),
            ))
        };
        let declined = (plan.facts.against_spanning.as_ref()).filter(|_| translation.is_offer);
        let declined = declined.map(|why| (why.clone(), false));
        if let Some((why, warns)) = declined
            .or_else(|| obstacle(&plan, device))
            .or_else(bad_offsets)
        {
            self.reported.in_order(site, translation, &why, warns);
            return host_code.run_in_order(&arguments, Some(&plan));
        }
        self.reported.inner_loops(site, &plan);
        if options.is_parallel_block && instance.kernel.nest.is_none() {
            self.reported.one_thread(site, instance, &params);
        }
        let threads = device.cpu_threads();
        if let (Some(audit), Some(_)) = (&translation.audit, threads) {
            audit.run(&instance.kernel, &params, &arguments);
        }
        // With no device copy to track and nobody to tell, a short loop on the CPU skips the bindings.
        if let (Some(threads), None) = (threads, options.queue)
            && !arguments.any_resident()
            && trace::is_off()
        {
            return host_code.run(threads, Some(&plan));
        }

        arguments.prepare(&plan, &params, threads.is_some());
        let mut bindings = Bindings::new(device, options.queue, site);
        let mut command = Command {
            site,
            work: host_code.work,
            plan: plan.clone(),
            is_async: options.queue.is_some(),
            may_panic: plan.may_panic(),
            params,
            buffers: SmallVec::new(),
        };
        let outlets = Outlets::new(&plan, trips, device, site);
        bind(&mut command, &arguments, &outlets, &mut bindings);
        let is_misaligned = |it: &Binding| it.placement() == Placement::Misaligned;
        if threads.is_none() && command.buffers.iter().any(is_misaligned) {
            command.plan = planner.plan(&command.params, &arguments, &command.buffers);
        }
        self.reported.decisions(site, translation, device, &command);

        if let Some(threads) = threads {
            trace::on_cpu(site, &label, || host_code.run(threads, Some(&command.plan)));
            return bindings.finish(false);
        }
        let may_panic = command.may_panic && !device.has_passed(&command);
        command.may_panic = may_panic;
        let mut results: SmallVec<[u128; 4]> = smallvec![0; instance.kernel.results.len()];
        // SAFETY: the plan is for these parameters, and residency keeps the footprints alive until
        // the queue has finished.
        let outcome = unsafe { bindings.queue().submit(Box::new(command), &mut results) };
        raise(outlets.print(&**bindings.queue(), outcome).err());
        if outlets.has_items() {
            host_code.append(&|tail| outlets.append(&**bindings.queue(), tail));
        }
        bindings.finish(may_panic);
        arguments.deliver(&plan, &results);
    }
}

impl<'a> HostCode<'a> {
    /// Without a plan nothing is proven, and no global is locked.
    fn run(&mut self, threads: CpuThreads<'_>, plan: Option<&Plan>) {
        let run = self.terms(threads, plan);
        (self.code)(run);
    }

    /// Runs no iteration, but shows `append` each `Vec` that the nest pushes to.
    fn append(&mut self, append: &dyn Fn(&dyn Growing)) {
        let run = CpuRun {
            append: Some(append),
            ..self.terms(CpuThreads::InOrder, None)
        };
        (self.code)(run);
    }

    fn terms<'r>(&self, threads: CpuThreads<'r>, plan: Option<&'r Plan>) -> CpuRun<'r>
    where
        'a: 'r,
    {
        let checks_proven = plan.is_some_and(|plan| {
            let mut faults = plan.instance.kernel.faults.iter().zip(&plan.facts.proven);
            self.translation.assumptions.is_empty()
                && faults.all(|(fault, proven)| *proven || !fault.hoistable)
        });
        CpuRun {
            threads,
            checks_proven,
            work: self.work,
            trips: self.trips,
            overflow_checks: self.translation.overflow_checks,
            holds_globals: plan.is_some(),
            writes_globals: plan.is_none() || self.translation.writes_globals(),
            writes: &self.translation.writes,
            keeps_roots: true,
            site: self.site,
            kernel: plan.map(|plan| &plan.instance.kernel),
            append: None,
        }
    }

    #[cold]
    fn run_in_order(&mut self, arguments: &Arguments<'_>, plan: Option<&Plan>) {
        if self.translation.is_offer {
            return self.run(CpuThreads::InOrder, None);
        }
        arguments.use_on_host();
        let label = Label(device::in_order(), None);
        trace::on_cpu(self.site, &label, || self.run(CpuThreads::InOrder, plan));
    }
}

/// Why the launch must run in order on the CPU, and whether that deserves a warning.
fn obstacle(plan: &Plan, device: &dyn Device) -> Option<(String, bool)> {
    let kernel = &plan.instance.kernel;
    if let Some(nest) = &kernel.nest
        && let Some(found) = plan
            .facts
            .dependent
            .iter()
            .find(|it| it.location == nest.parallel.location)
    {
        return Some((found.reason.clone(), warns(plan)));
    }
    if let (Some(why), false) = (&plan.instance.obstacle, device.shares_host_memory()) {
        return Some((why.clone(), warns(plan)));
    }
    let unbounded = plan.facts.local_bytes.iter().position(Option::is_none);
    let local = &kernel.locals[unbounded.filter(|_| !device.shares_host_memory())?];
    Some((report::unbounded(local), true))
}

/// Whether the user has said that the nest is parallel.
fn warns(plan: &Plan) -> bool {
    (plan.instance.kernel.nest.iter()).any(|nest| nest.parallel.mode != Mode::Auto)
}

/// Gives `command` its buffers.
fn bind<'a>(
    command: &mut Command,
    arguments: &'a Arguments<'_>,
    outlets: &Outlets<'_>,
    bindings: &mut Bindings<'a>,
) {
    let plan = &*command.plan;
    let buffers = arguments.buffers(&plan.instance);
    for (buffer, (argument, inline)) in buffers.enumerate() {
        let footprint = &(plan.facts).footprint(buffer, &command.params, argument.len());
        command.buffers.push(match inline {
            _ if let Some(new) = outlets.bind(command.buffers.len(), bindings) => new,
            true => Binding::Inline(argument.bytes().into()),
            false => Binding::Device {
                // SAFETY: the launch borrows each argument, mutably if it is written, until it
                // finishes.
                address: unsafe { argument.bind(bindings, footprint) },
                bytes: argument.len(),
            },
        });
    }
}
