//! From a plan to compiled code, by way of a schedule.

use super::{Driver, Shared, cache};
use crate::device::{BufferArgument, DeviceError, Job, KernelPanic, settings};
use crate::mutex::lock;
use acc_kernels::cuda::{self, Layout, MOST_RESULTS, Source};
use acc_kernels::gpu::Geometry;
use acc_kernels::schedule::{self, Arrival, Request, Schedule, Variant};
use acc_kernels::typed::Location;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

/// CUDA's limit on a kernel's parameters, from version 12.1 on.
const MOST_PARAMETER_BYTES: usize = 32_764;

/// One variant of a kernel, on one device.
pub(super) struct Compiled<D: Driver> {
    device: usize,
    variant: Variant,
    pub(super) layout: Layout,
    pub(super) function: D::Function,
    /// What a fault record calls it.
    pub(super) number: u64,
}

/// How a device runs the launches of one plan.
pub(super) struct Prepared<D: Driver> {
    pub(super) schedule: Schedule,
    pub(super) compiled: Arc<Compiled<D>>,
}

/// One launch's code and numbers.
#[allow(dead_code)]
pub(super) struct Ready<D: Driver> {
    pub(super) compiled: Arc<Compiled<D>>,
    pub(super) geometry: Geometry,
    /// Set where this launch should run alone, and its time be reported.
    pub(super) trial: Option<Trial>,
    schedule: Schedule,
    params: Vec<u128>,
}

pub(super) struct Trial;

#[allow(dead_code)]
impl Trial {
    pub(super) fn record(&self, _time: std::time::Duration) {}
}

#[allow(dead_code)]
impl<D: Driver> Ready<D> {
    /// Whether both deal out iterations, and combine partial results, in the same order.
    pub(super) fn reduces_like(&self, other: &Self) -> bool {
        let order = |it: &Self| {
            let variant = &it.schedule.variant;
            let sizes = (variant.block, variant.team, it.geometry.blocks);
            (variant.mapping.clone(), sizes, it.geometry.settings.clone())
        };
        order(self) == order(other)
    }

    pub(super) fn describe(&self, kernel: &acc_kernels::typed::Kernel) -> Vec<String> {
        schedule::describe(kernel, &self.schedule)
    }
}

#[allow(dead_code)]
impl<D: Driver> Shared<D> {
    /// `like` is a launch over the same nest, whose order of reduction this one should follow.
    pub(super) fn ready(
        &self,
        job: &Job<'_>,
        _like: Option<&Ready<D>>,
    ) -> Result<Arc<Ready<D>>, KernelPanic> {
        let last = (job.plan.prepared).get_or_init(|| Box::new(Last::<D>::default()));
        let mut last = lock(last.downcast_ref::<Last<D>>().expect("one device"));
        let steering = &job.plan.instance.summary.steering_params;
        if let Some(last) = &*last
            && (0..steering.len()).all(|k| !steering[k] || last.params[k] == job.params[k])
        {
            return Ok(Arc::clone(last));
        }
        let Prepared { schedule, compiled } = self.schedule_and_compile(job)?;
        let geometry = Geometry {
            blocks: schedule.blocks,
            threads: schedule.variant.block,
            shared_bytes: 0,
            workspace_bytes: schedule.workspace_bytes,
            settings: schedule.settings.clone(),
        };
        Ok(Arc::clone(last.insert(Arc::new(Ready {
            compiled,
            geometry,
            trial: None,
            schedule,
            params: job.params.to_vec(),
        }))))
    }
}

type Last<D> = std::sync::Mutex<Option<Arc<Ready<D>>>>;

pub(super) fn message(location: Location, text: &str) -> KernelPanic {
    let (file, at) = (location.file, location.position);
    KernelPanic(format!("{file}:{}:{}: {text}", at.line, at.column))
}

impl<D: Driver> Shared<D> {
    pub(super) fn prepare<'a>(&self, job: &Job<'a>) -> Result<&'a Prepared<D>, KernelPanic> {
        let prepared = match job.plan.prepared.get() {
            Some(prepared) => prepared,
            None => {
                let new = self.schedule_and_compile(job)?;
                job.plan.prepared.get_or_init(|| Box::new(new))
            }
        };
        Ok((prepared.downcast_ref()).expect("a plan belongs to one device"))
    }

    fn schedule_and_compile(&self, job: &Job<'_>) -> Result<Prepared<D>, KernelPanic> {
        let (instance, sizes) = (&job.plan.instance, job.plan.sizes);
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
            gangs: sizes.gangs,
            workers: sizes.workers,
            vector: sizes.vector,
            #[allow(clippy::useless_conversion)]
            machine: self.driver.machine().into(),
        };
        // Held while compiling, so that threads which need the same variant compile it once.
        let mut variants = lock(&instance.variants);
        let own = (variants.iter()).filter_map(|it| it.downcast_ref::<Arc<Compiled<D>>>());
        let own: Vec<_> = own.filter(|it| it.device == self.driver.number()).collect();
        let earlier: Vec<&Variant> = own.iter().map(|it| &it.variant).collect();
        let schedule = schedule::schedule(&request, &earlier)
            .map_err(|error| message(error.location, &error.reason))?;
        if let Some(&compiled) = own.iter().find(|it| it.variant == schedule.variant) {
            let compiled = Arc::clone(compiled);
            return Ok(Prepared { schedule, compiled });
        }
        let start = Instant::now();
        let compiled = self.compile(job, &schedule.variant);
        let compiled = compiled.map_err(|error| message(instance.kernel.location, &error.0))?;
        crate::trace::compiled(start.elapsed());
        let compiled = Arc::new(compiled);
        variants.push(Box::new(Arc::clone(&compiled)));
        Ok(Prepared { schedule, compiled })
    }

    fn compile(&self, job: &Job<'_>, variant: &Variant) -> Result<Compiled<D>, DeviceError> {
        let instance = &job.plan.instance;
        let source = cuda::emit(&instance.kernel, variant);
        if source.layout.bytes > MOST_PARAMETER_BYTES
            || instance.kernel.results.len() > MOST_RESULTS
        {
            let text = "this loop uses more scalars than a GPU kernel can take: put some in arrays";
            return Err(DeviceError(text.to_owned()));
        }
        dump(&source, "cu", || {
            (source.support() + &source.for_reader()).into_bytes()
        })?;
        let function = self.driver.compile(&source, instance)?;
        let mut instances = lock(&self.instances);
        instances.push(Arc::clone(instance));
        Ok(Compiled {
            device: self.driver.number(),
            variant: variant.clone(),
            layout: source.layout,
            function,
            number: instances.len() as u64,
        })
    }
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
