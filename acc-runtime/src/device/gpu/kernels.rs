//! From a plan to compiled code, by way of a schedule.

use super::race::{Next, Race, Trial};
use super::{Driver, Shared, cache};
use crate::device::{
    BufferArgument, DeviceError, DeviceKind, Instance, Job, KernelPanic, settings,
};
use crate::mutex::lock;
use crate::stack::with_deep_stack;
use crate::trace;
use acc_kernels::cuda::{self, Layout, MOST_RESULTS, Source};
use acc_kernels::gpu::{
    self, Arrival, Assumptions, Family, Geometry, Module, Request, Schedule, Variant,
};
use acc_kernels::typed::Location;
use std::any::Any;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// CUDA's limit on a kernel's parameters, from version 12.1 on.
const MOST_PARAMETER_BYTES: usize = 32_764;

/// One variant of a kernel, on one device.
pub(super) struct Compiled<D: Driver> {
    device: usize,
    variant: Variant,
    module: Module,
    pub(super) layout: Layout,
    pub(super) function: D::Function,
    /// What a fault record calls it.
    pub(super) number: u64,
}

/// One launch's code and numbers.
pub(super) struct Ready<D: Driver> {
    pub(super) compiled: Arc<Compiled<D>>,
    pub(super) geometry: Geometry,
    /// Set where this launch should run alone, and its time be reported.
    pub(super) trial: Option<Trial>,
    plan: Arc<gpu::Plan>,
    position: usize,
}

impl<D: Driver> Ready<D> {
    fn schedule(&self) -> &Schedule {
        &self.compiled.variant.schedule
    }

    /// Whether both deal out iterations, and combine partial results, in the same order.
    pub(super) fn reduces_like(&self, other: &Self) -> bool {
        self.schedule().reduces_like(other.schedule())
            && self.geometry.blocks == other.geometry.blocks
    }

    pub(super) fn describe(&self) -> Vec<String> {
        (self.plan).describe(self.position, &self.compiled.module, &self.geometry)
    }
}

/// The ways to run some of a plan's launches.
struct Choice<D: Driver> {
    plan: Arc<gpu::Plan>,
    like: Option<Schedule>,
    /// For each candidate.
    compiled: Vec<Option<Arc<Compiled<D>>>>,
    /// The candidate that runs, unless the race says otherwise.
    position: usize,
    race: Option<Arc<Race>>,
    /// The last launch, and its parameters.
    last: Option<Arc<Ready<D>>>,
    params: Vec<u128>,
}

type Choices<D> = Mutex<Vec<Choice<D>>>;

/// What `ACC_SCHEDULE` asks for.
#[derive(Clone, Copy, PartialEq)]
enum Forced {
    /// The best candidate of this family.
    Best(Family),
    /// The candidate at this position, counted round and round.
    Position(usize),
    /// Every candidate is timed, whatever its order of reduction.
    All,
}

fn forced() -> Result<Option<Forced>, DeviceError> {
    let named = Family::ALL.map(|it| (format!("{it:?}").to_lowercase(), Forced::Best(it)));
    let named: Vec<_> = named
        .into_iter()
        .chain([("all".to_owned(), Forced::All)])
        .collect();
    let parse = |text: String| {
        let found = named
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(&text))
            .map(|it| it.1);
        found.or(text.parse().ok().map(Forced::Position)).ok_or_else(|| {
            let names: Vec<&str> = named.iter().map(|it| &*it.0).collect();
            let names = names.join(", ");
            DeviceError(format!("ACC_SCHEDULE={text} is no schedule: set it to a whole number or one of {names}, or unset it"))
        })
    };
    settings::text("ACC_SCHEDULE").map(parse).transpose()
}

pub(super) fn message(location: Location, text: &str) -> KernelPanic {
    let (file, at) = (location.file, location.position);
    KernelPanic(format!("{file}:{}:{}: {text}", at.line, at.column))
}

impl<D: Driver> Shared<D> {
    /// `like` is a launch over the same nest, whose order of reduction this one should follow.
    pub(super) fn ready(
        &self,
        job: &Job<'_>,
        like: Option<&Ready<D>>,
    ) -> Result<Arc<Ready<D>>, KernelPanic> {
        let (instance, like) = (&job.plan.instance, like.map(Ready::schedule));
        let choices = (job.plan.prepared).get_or_init(|| Box::new(Choices::<D>::default()));
        let choices = &mut *lock(
            choices
                .downcast_ref::<Choices<D>>()
                .expect("a plan belongs to one device"),
        );
        let suits = |it: &Choice<D>| it.plan.admits(job.params) && it.like.as_ref() == like;
        let found = match choices.iter().position(suits) {
            Some(found) => found,
            None => {
                choices.push(self.choose(job, like)?);
                choices.len() - 1
            }
        };
        let choice = &mut choices[found];
        let key = &instance.summary.key_params;
        if let (Some(last), None) = (&choice.last, &choice.race)
            && (0..key.len()).all(|k| !key[k] || choice.params[k] == job.params[k])
        {
            return Ok(Arc::clone(last));
        }
        let trial = self.run_race(job, choice);
        let position = trial.as_ref().map_or(choice.position, |it| it.position);
        if choice.compiled[position].is_none() {
            let mut failures = self.compile_all(instance, choice, &[position]);
            failures
                .pop()
                .map_or(Ok(()), |it| Err(message(instance.kernel.location, &it.1.0)))?;
        }
        let compiled = choice.compiled[position]
            .clone()
            .expect("it has been compiled");
        let ready = Arc::new(Ready {
            geometry: compiled.module.geometry(job.params, job.plan.sizes.gangs),
            compiled,
            plan: Arc::clone(&choice.plan),
            position,
            trial,
        });
        choice.params.clear();
        choice.params.extend_from_slice(job.params);
        choice.last = choice.race.is_none().then(|| Arc::clone(&ready));
        Ok(ready)
    }

    #[cold]
    fn choose(&self, job: &Job<'_>, like: Option<&Schedule>) -> Result<Choice<D>, KernelPanic> {
        let (instance, sizes) = (&job.plan.instance, job.plan.sizes);
        let forced = forced().map_err(|error| message(instance.kernel.location, &error.0))?;
        let arrivals = job.buffers.iter().map(|buffer| match *buffer {
            BufferArgument::Device(address) => Arrival::Device {
                aligned: address % 16 == 0,
            },
            BufferArgument::Inline(bytes) => Arrival::Inline(bytes.len()),
        });
        let request = Request {
            kernel: &instance.kernel,
            summary: &instance.summary,
            facts: &job.plan.facts,
            params: job.params,
            buffers: &arrivals.collect::<Vec<_>>(),
            rounding: instance.rounding,
            gangs: sizes.gangs,
            workers: sizes.workers,
            vector: sizes.vector,
            target: self.driver.machine(),
            is_exhaustive: forced
                .is_some_and(|it| it != Forced::All && it != Forced::Best(Family::Literal)),
            like,
        };
        let mut kept = lock(&instance.variants);
        let mut earlier: Vec<&Assumptions> = Vec::new();
        for compiled in self.own(&kept) {
            let assumptions = &compiled.variant.assumptions;
            earlier.extend((!earlier.contains(&assumptions)).then_some(assumptions));
        }
        let plan = with_deep_stack(|| gpu::plan(&request, &earlier, &mut |_, _| {}));
        let plan = plan.map_err(|error| message(error.location, &error.reason))?;
        let count = plan.candidates.len();
        let race = match forced {
            Some(Forced::All) => self.race(job, &plan, (0..count).collect(), &mut kept),
            None if D::KIND != DeviceKind::Emulator => {
                let worthy = (0..count).filter(|&it| plan.candidates[it].is_worth_a_trial);
                self.race(job, &plan, worthy.collect(), &mut kept)
            }
            _ => None,
        };
        Ok(Choice {
            position: match forced {
                Some(Forced::Best(family)) => plan.best_of(family),
                Some(Forced::Position(position)) => position % count,
                _ => 0,
            },
            plan: Arc::new(plan),
            like: like.cloned(),
            compiled: vec![None; count],
            race,
            last: None,
            params: Vec::new(),
        })
    }

    /// This device's among an instance's compiled variants.
    fn own<'a>(
        &self,
        kept: &'a [Box<dyn Any + Send>],
    ) -> impl Iterator<Item = &'a Arc<Compiled<D>>> {
        let (all, device) = (
            kept.iter()
                .filter_map(|it| it.downcast_ref::<Arc<Compiled<D>>>()),
            self.driver.number(),
        );
        all.filter(move |it| it.device == device)
    }

    /// The race between these candidates, which plans of about the same size share.
    fn race(
        &self,
        job: &Job<'_>,
        plan: &gpu::Plan,
        positions: Vec<usize>,
        kept: &mut Vec<Box<dyn Any + Send>>,
    ) -> Option<Arc<Race>> {
        (positions.len() > 1).then_some(())?;
        let variants: Vec<_> = positions
            .iter()
            .map(|&it| (it, &plan.candidates[it].variant))
            .collect();
        let (version, gpu, size) = (
            env!("CARGO_PKG_VERSION"),
            self.driver.properties().name,
            job.plan.facts.work.max(1).ilog2(),
        );
        let key = format!(
            "{version} {gpu} {size} {variants:?}\n{}",
            job.plan.instance.kernel
        );
        let known = kept
            .iter()
            .filter_map(|it| it.downcast_ref::<Arc<Race>>())
            .find(|it| it.key == key);
        Some(known.cloned().unwrap_or_else(|| {
            let race = Arc::new(Race::new(key, &positions, plan.depends_on_data()));
            kept.push(Box::new(Arc::clone(&race)));
            race
        }))
    }

    /// Takes the race a step further. It starts only once a launch has been repeated.
    fn run_race(&self, job: &Job<'_>, choice: &mut Choice<D>) -> Option<Trial> {
        let (instance, race) = (&job.plan.instance, Arc::clone(choice.race.as_ref()?));
        if let Some(winner) = race.outcome() {
            (choice.position, choice.race) = (winner, None);
            return None;
        }
        let contenders = race.contenders();
        (contenders.is_empty() || choice.compiled.iter().any(Option::is_some)).then_some(())?;
        for (position, _) in self.compile_all(instance, choice, &contenders) {
            race.withdraw(position);
        }
        let unit = 1u64 << job.plan.facts.work.max(1).ilog2();
        let scale = unit as f64 / instance.summary.work.at(job.params).max(1) as f64;
        match race.next(scale) {
            Next::Trial(trial) => return Some(trial),
            Next::Leader(position) => choice.position = position,
            Next::Winner(position, times) => {
                choice.position = position;
                report(job, choice, &times, scale);
            }
        }
        None
    }

    /// Compiles the candidates at `positions`, side by side, and gives those that fail.
    fn compile_all(
        &self,
        instance: &Arc<Instance>,
        choice: &mut Choice<D>,
        positions: &[usize],
    ) -> Vec<(usize, DeviceError)> {
        // Held while compiling, so that threads which need the same variant compile it once.
        let mut kept = lock(&instance.variants);
        let plan = &*choice.plan;
        let mut missing = positions.to_vec();
        missing.retain(|&position| {
            let (compiled, variant) = (
                &mut choice.compiled[position],
                &plan.candidates[position].variant,
            );
            *compiled = compiled
                .take()
                .or_else(|| self.own(&kept).find(|it| it.variant == *variant).cloned());
            compiled.is_none()
        });
        let Some((&first, others)) = missing.split_first() else {
            return Vec::new();
        };
        let start = Instant::now();
        let compile = |position: usize| with_deep_stack(|| self.compile(instance, plan, position));
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let others: Vec<_> = others
                .iter()
                .map(|&it| scope.spawn(move || compile(it)))
                .collect();
            let joined = others.into_iter().map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            [compile(first)].into_iter().chain(joined).collect()
        });
        trace::compiled(start.elapsed());
        let mut failures = Vec::new();
        for (position, outcome) in missing.into_iter().zip(outcomes) {
            match outcome.map(Arc::new) {
                Ok(compiled) => kept.push(Box::new(Arc::clone(
                    choice.compiled[position].insert(compiled),
                ))),
                Err(error) => failures.push((position, error)),
            }
        }
        failures
    }

    fn compile(
        &self,
        instance: &Arc<Instance>,
        plan: &gpu::Plan,
        position: usize,
    ) -> Result<Compiled<D>, DeviceError> {
        let mut module = plan.lower(position, &mut |_, _| {});
        let source = cuda::print(&module);
        if source.layout.bytes > MOST_PARAMETER_BYTES
            || instance.kernel.results.len() > MOST_RESULTS
        {
            let text = "this loop uses more scalars than a GPU kernel can take: put some in arrays";
            return Err(DeviceError(text.to_owned()));
        }
        dump(&source, "cu", || {
            (source.support() + &source.for_reader()).into_bytes()
        })?;
        dump(&source, "ir", || {
            passes(instance, plan, position).into_bytes()
        })?;
        let function = self.driver.compile(&source, instance)?;
        module.discard_code();
        let mut instances = lock(&self.instances);
        instances.push(Arc::clone(instance));
        Ok(Compiled {
            device: self.driver.number(),
            variant: plan.candidates[position].variant.clone(),
            module,
            layout: source.layout,
            function,
            number: instances.len() as u64,
        })
    }
}

/// The typed kernel, and what each pass that changes it makes of it.
fn passes(instance: &Instance, plan: &gpu::Plan, position: usize) -> String {
    let mut last = instance.kernel.to_string();
    let mut text = format!("== instantiate\n{last}");
    plan.lower(position, &mut |pass, module| {
        let printed = module.kernel.to_string();
        if printed != last {
            text += &format!("== {pass}\n{printed}");
            last = printed;
        }
    });
    text
}

/// Tells `ACC_INFO` how a race has ended.
fn report<D: Driver>(job: &Job<'_>, choice: &Choice<D>, times: &[(usize, f64)], scale: f64) {
    if times.is_empty() || !trace::wants_info() {
        return;
    }
    let line = |&(position, seconds): &(usize, f64)| {
        let module = &choice.compiled[position].as_ref()?.module;
        let summary = choice.plan.summarise(
            position,
            module,
            &module.geometry(job.params, job.plan.sizes.gangs),
        );
        Some(format!(
            "schedule {position}: {:.3} ms; {summary}",
            1e3 * seconds / scale
        ))
    };
    let Location { file, position } = job.plan.instance.kernel.location;
    let site = crate::site::Site {
        file,
        line: position.line,
    };
    trace::info(
        site,
        &format!("schedule {} is the fastest", choice.position),
        times.iter().filter_map(line),
    );
}

/// Writes a file about `source` to the folder that `ACC_DUMP_CUDA` names, if it is set.
pub(super) fn dump(
    source: &Source,
    extension: &str,
    contents: impl FnOnce() -> Vec<u8>,
) -> Result<(), DeviceError> {
    let Some(folder) = settings::path("ACC_DUMP_CUDA") else {
        return Ok(());
    };
    let variant = cache::digest(source.for_reader().as_bytes()) as u32;
    let name = format!("{}-{variant:08x}.{extension}", source.entry);
    let write = |folder: &Path| {
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join(name), contents())
    };
    write(&folder).map_err(|error| {
        DeviceError(format!(
            "ACC_DUMP_CUDA={}: {error}: name a folder that can be written, or unset it",
            folder.display()
        ))
    })
}
