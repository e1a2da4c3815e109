//! One launch, from its captures to its results.

use super::arguments::Arguments;
use super::plans::Plans;
use super::{CpuRun, Input, report};
use crate::device::{self, BufferArgument, CpuThreads, Device, Instance, Job, LaunchSizes, Plan};
use crate::global::LockedGlobal;
use crate::queues::QueueId;
use crate::residency::{Bindings, raise};
use crate::site::Site;
use crate::typing::{Described, Description, NamedGlobal};
use acc_kernels::instantiate::{Untranslatable, instantiate};
use acc_kernels::ir::Mode;
use acc_kernels::{facts, typed};
use smallvec::{SmallVec, smallvec};
use std::sync::{Arc, Mutex, OnceLock};

/// The kernel compiler recurses as deep as the user's code nests. Untouched stack costs nothing.
const COMPILER_STACK_BYTES: usize = 512 << 20;

/// The clauses of a launch.
#[derive(Clone, Copy)]
pub struct LaunchOptions {
    /// The sizes that the user asked for.
    pub sizes: LaunchSizes,
    /// `async`.
    pub queue: Option<QueueId>,
    /// `if`.
    pub offload: bool,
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

/// What the first launch makes of a region.
pub(super) struct Translation {
    pub(super) instance: Result<Arc<Instance>, Untranslatable>,
    /// The captures, then the globals.
    pub(super) inputs: Vec<typed::Input>,
    pub(super) notes: Vec<report::Note>,
    globals: Vec<NamedGlobal>,
    /// For each input, whether the kernel writes it.
    writes: Vec<bool>,
    overflow_checks: bool,
}

/// A launch on its way.
struct Run<'a> {
    site: Site,
    translation: &'a Translation,
    trips: &'a [usize],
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

    /// Runs the kernel on the current device. `code` is the user's own Rust.
    pub fn launch(
        &self,
        captures: &[Input<'_>],
        trips: &[usize],
        options: LaunchOptions,
        code: &mut dyn FnMut(CpuRun<'_>),
    ) {
        let (site, device) = (self.site, device::current());
        if trips.contains(&0) {
            return Bindings::new(device, options.queue, site).finish(false);
        }
        let translation = self.translation.get_or_init(|| self.translate(captures));
        let mut run = Run {
            site,
            translation,
            trips,
            code,
        };
        let instance = match &translation.instance {
            Ok(instance) if options.offload => instance,
            refusal => {
                if let (Err(why), true) = (refusal, options.offload) {
                    self.reported
                        .in_order(site, translation, &report::untranslatable(why), true);
                }
                let mut arguments = Arguments::new(translation);
                arguments.fill(site, captures, &[]);
                return run.in_order(&arguments, None);
            }
        };
        let mut locked = SmallVec::new();
        if !translation.globals.is_empty() {
            locked = translation.lock_globals(site);
        }
        let mut arguments = Arguments::new(translation);
        arguments.fill(site, captures, &locked);
        let params = arguments.params(&instance.kernel, trips);
        let plan = self
            .plans
            .get(instance, device, options.sizes, &params, &arguments, &[]);
        if let Some((why, warns)) = obstacle(&plan, device) {
            self.reported.in_order(site, translation, &why, warns);
            return run.in_order(&arguments, Some(&plan));
        }
        self.reported.inner_loops(site, &plan);
        // With no books to keep and nobody to tell, a short loop on the CPU skips the bindings.
        if let (Some(threads), None) = (device.cpu_threads(), options.queue)
            && !arguments.any_resident()
            && crate::trace::is_off()
            && report::is_off()
        {
            return run.on_cpu(threads, Some(&plan));
        }
        let mut bindings = Bindings::new(device, options.queue, site);
        let on_host = device.shares_host_memory();
        let mut results: SmallVec<[u128; 4]> = smallvec![0; instance.kernel.results.len()];
        arguments.prepare(&plan, on_host);
        {
            let mut buffers = SmallVec::new();
            bind(&arguments, &plan, &mut bindings, &mut buffers);
            let realigned;
            let plan = if !on_host && buffers.iter().any(is_misaligned) {
                let misaligned: SmallVec<[usize; 8]> = (0..buffers.len())
                    .filter(|position| is_misaligned(&buffers[*position]))
                    .collect();
                let sizes = options.sizes;
                realigned =
                    (self.plans).get(instance, device, sizes, &params, &arguments, &misaligned);
                &realigned
            } else {
                &plan
            };
            let mut on_cpu = |threads: CpuThreads<'_>| run.on_cpu(threads, Some(plan));
            let mut job = Job {
                plan,
                params: &params,
                buffers: &buffers,
                results: &mut results,
                on_cpu: &mut on_cpu,
            };
            self.reported.decisions(site, translation, device, &job);
            // SAFETY: the plan is for these parameters, and `bindings` keeps its footprints alive.
            raise(unsafe { bindings.queue().launch(&mut job) }.err());
        }
        let recurses = !instance.kernel.functions.is_empty();
        bindings.finish(!on_host && (recurses || plan.facts.proven.contains(&false)));
        if !on_host {
            arguments.deliver(&instance.kernel, &results);
        }
    }

    #[cold]
    fn translate(&self, captures: &[Input<'_>]) -> Translation {
        let described = Described::new(self.description.clone(), captures.len());
        let shapes: Vec<_> = captures
            .iter()
            .map(|it| ((it.shape)(), it.is_reference))
            .collect();
        let contract = self.contract;
        with_deep_stack(move || {
            let globals = described.globals.clone();
            let program = described.program(|position, name| {
                let (shape, behind_reference) = shapes[position].clone();
                typed::Input {
                    name,
                    shape,
                    behind_reference,
                }
            });
            let instance = instantiate(&program).map(|kernel| {
                let summary = facts::summarize(&kernel);
                Arc::new(Instance {
                    kernel,
                    summary,
                    contract,
                    variants: Mutex::default(),
                })
            });
            let mut writes = vec![false; program.inputs.len()];
            for Instance {
                kernel, summary, ..
            } in instance.as_deref().ok().into_iter()
            {
                for (buffer, usage) in kernel.buffers.iter().zip(&summary.buffers) {
                    writes[buffer.input.index()] |= usage.written;
                }
                kernel
                    .results
                    .iter()
                    .for_each(|result| writes[result.input.index()] = true);
            }
            Translation {
                instance,
                notes: report::notes(&program.region),
                overflow_checks: program.context.overflow_checks,
                inputs: program.inputs,
                globals,
                writes,
            }
        })
    }
}

impl Translation {
    pub(super) fn writes(&self, input: usize) -> bool {
        self.writes[input]
    }

    fn first_global(&self) -> usize {
        self.inputs.len() - self.globals.len()
    }

    /// In the order of the inputs, though taken in the one order that all launches share.
    fn lock_globals(&self, site: Site) -> SmallVec<[LockedGlobal; 2]> {
        let mut order: SmallVec<[_; 4]> = self.globals.iter().enumerate().collect();
        order.sort_by_key(|(_, named)| named.global.address());
        let locked = order.into_iter().map(|(position, named)| {
            (
                position,
                named.global.lock(
                    self.writes(self.first_global() + position),
                    named.name,
                    site,
                ),
            )
        });
        let mut locked: SmallVec<[_; 2]> = locked.collect();
        locked.sort_by_key(|(position, _)| *position);
        locked.into_iter().map(|(_, global)| global).collect()
    }
}

impl Run<'_> {
    /// Without a plan nothing is proven, and no global is locked.
    fn on_cpu(&mut self, threads: CpuThreads<'_>, plan: Option<&Plan>) {
        let translation = self.translation;
        let checks_proven = plan.is_some_and(|plan| {
            let mut faults = plan.instance.kernel.faults.iter().zip(&plan.facts.proven);
            faults.all(|(fault, proven)| *proven || !fault.hoistable)
        });
        (self.code)(CpuRun {
            threads,
            checks_proven,
            work: plan.map_or(0, |plan| plan.facts.work),
            trips: self.trips,
            overflow_checks: translation.overflow_checks,
            holds_globals: plan.is_some(),
            writes_globals: plan.is_none()
                || translation.writes[translation.first_global()..].contains(&true),
            site: self.site,
            kernel: plan.map(|plan| &plan.instance.kernel),
        });
    }

    #[cold]
    fn in_order(&mut self, arguments: &Arguments<'_>, plan: Option<&Plan>) {
        arguments.use_on_host();
        let mut bindings = Bindings::new(device::in_order(), None, self.site);
        self.on_cpu(CpuThreads::InOrder, plan);
        bindings.finish(false);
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
        return Some((found.reason.clone(), nest.parallel.mode != Mode::Auto));
    }
    if !device.shares_host_memory() && kernel.reductions().iter().any(|it| it.ordered) {
        return Some((
            "a GPU does not combine partial results in order".to_owned(),
            true,
        ));
    }
    let unbounded = plan.facts.local_bytes.iter().position(Option::is_none);
    let local = &kernel.locals[unbounded.filter(|_| !device.shares_host_memory())?];
    Some((report::unbounded(local), true))
}

fn is_misaligned(buffer: &BufferArgument<'_>) -> bool {
    matches!(buffer, BufferArgument::Device(address) if address % 16 != 0)
}

/// Fills `bound` in place, because returning it would copy all of its room.
fn bind<'a>(
    arguments: &'a Arguments<'_>,
    plan: &Plan,
    bindings: &mut Bindings<'a>,
    bound: &mut SmallVec<[BufferArgument<'a>; 8]>,
) {
    let buffers = arguments.buffers(&plan.instance);
    for ((argument, inline), footprint) in buffers.zip(&plan.facts.footprints) {
        bound.push(match inline {
            true => BufferArgument::Inline(argument.bytes()),
            // SAFETY: the launch borrows each argument, mutably if it is written, until it finishes.
            false => BufferArgument::Device(unsafe { bindings.bind(argument.array(), footprint) }),
        });
    }
}

/// Runs `work` where deep recursion is safe, or here if no thread can start.
pub(super) fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let mut work = Some(work);
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
        thread
            .spawn_scoped(scope, || work.take().map(|work| work()))
            .map(|it| it.join())
    });
    match (outcome, work) {
        (Ok(Ok(Some(result))), _) => result,
        (Ok(Err(panic)), _) => std::panic::resume_unwind(panic),
        (_, work) => work.expect("the work has not run")(),
    }
}
