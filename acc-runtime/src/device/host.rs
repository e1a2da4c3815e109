//! The `host` and `multicore` devices, which run the user's own Rust on the host's own memory.

use super::{
    Allocation, Command, CpuThreads, Device, DeviceError, DeviceKind, DeviceProperties, Job,
    KernelPanic, OutOfMemory, Queue, Rows, StagedDownload, settings,
};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, LazyLock};

/// A CPU device. It is its own queue, since it does all work at once.
#[derive(Clone, Copy)]
pub(super) struct Cpu(CpuThreads<'static>);

pub(super) static IN_ORDER: Cpu = Cpu(CpuThreads::InOrder);

pub(super) fn requested_cores() -> Result<Option<usize>, DeviceError> {
    settings::number("ACC_NUM_CORES", 1, "the number of threads")
}

pub(super) fn multicore() -> Result<&'static dyn Device, DeviceError> {
    static MULTICORE: LazyLock<Result<Cpu, DeviceError>> = LazyLock::new(|| {
        let pool = requested_cores()?.map(own_pool).transpose()?;
        Ok(Cpu(CpuThreads::Parallel(pool)))
    });
    match &*MULTICORE {
        Ok(device) => Ok(device),
        Err(error) => Err(error.clone()),
    }
}

fn own_pool(threads: usize) -> Result<&'static ThreadPool, DeviceError> {
    /// Far above any machine, and low enough that a typing mistake cannot exhaust the system.
    const MOST: usize = 4096;
    let failed = |why: String| DeviceError(format!("ACC_NUM_CORES={threads}: {why}: lower it"));
    if threads > MOST {
        return Err(failed(format!("at most {MOST} threads are supported")));
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(crate::stack::WORKER_STACK_BYTES)
        .thread_name(|index| format!("acc-{index}"))
        .build()
        .map_err(|error| failed(format!("the threads could not start ({error})")))?;
    Ok(Box::leak(Box::new(pool)))
}

impl Cpu {
    fn threads(&self) -> usize {
        match self.0 {
            CpuThreads::InOrder => 1,
            CpuThreads::Parallel(Some(pool)) => pool.current_num_threads(),
            CpuThreads::Parallel(None) => rayon::current_num_threads(),
        }
    }
}

impl Device for Cpu {
    fn kind(&self) -> DeviceKind {
        match self.0 {
            CpuThreads::InOrder => DeviceKind::Host,
            CpuThreads::Parallel(_) => DeviceKind::Multicore,
        }
    }

    fn number(&self) -> usize {
        0
    }

    fn properties(&self) -> DeviceProperties {
        let name = match self.0 {
            CpuThreads::InOrder => "the CPU, in order",
            CpuThreads::Parallel(_) => "the CPU's cores",
        };
        DeviceProperties {
            name: name.to_owned(),
            processors: self.threads(),
            memory: None,
            free_memory: None,
            compiler: None,
        }
    }

    fn describe(&self, job: &Job<'_>) -> Vec<String> {
        let Some(nest) = &job.plan.instance.kernel.nest else {
            return vec!["runs once, on the calling thread".to_owned()];
        };
        let line = nest.parallel.location.position.line;
        vec![match self.0 {
            CpuThreads::InOrder => format!("loop at line {line}: in order, on the calling thread"),
            CpuThreads::Parallel(_) => format!(
                "loop at line {line}: in chunks on up to {} threads, its inner loops in order",
                self.threads()
            ),
        }]
    }

    fn cpu_threads(&self) -> Option<CpuThreads<'static>> {
        Some(self.0)
    }

    fn allocate(&self, _bytes: usize) -> Result<Box<dyn Allocation>, OutOfMemory> {
        Ok(Box::new(Nothing))
    }

    fn new_queue(&self, _label: String) -> Arc<dyn Queue> {
        Arc::new(*self)
    }
}

/// Stands for memory and copies that a CPU device does not need.
struct Nothing;

impl Allocation for Nothing {
    fn address(&self) -> u64 {
        0
    }
}

impl StagedDownload for Nothing {
    unsafe fn deliver(self: Box<Self>, _to: *mut u8) {}
}

impl Queue for Cpu {
    unsafe fn upload(&self, _from: *const u8, _to: u64, _bytes: usize) {}

    unsafe fn download(&self, _from: u64, _to: *mut u8, _bytes: usize) {}

    unsafe fn start_download(&self, _from: u64, _bytes: usize) -> Box<dyn StagedDownload> {
        Box::new(Nothing)
    }

    unsafe fn upload_rows(&self, _from: *const u8, _to: u64, _rows: Rows) {}

    unsafe fn download_rows(&self, _from: u64, _to: *mut u8, _rows: Rows) {}

    unsafe fn copy(&self, _from: u64, _to: u64, _bytes: usize) {}

    unsafe fn copy_rows(&self, _from: u64, _rows: Rows, _to: u64, _to_pitch: usize) {}

    unsafe fn fill(&self, _at: u64, _count: usize, _element: &[u8]) {}

    unsafe fn copy_from_peer(&self, _: &dyn Queue, _from: u64, _to: u64, _bytes: usize) -> bool {
        false
    }

    unsafe fn submit(&self, _: Box<Command>, _: &mut [u128]) -> Result<(), KernelPanic> {
        unreachable!("a CPU device runs the user's own Rust")
    }

    fn wait_for(&self, _other: &dyn Queue) {}

    fn finish(&self) -> Result<(), KernelPanic> {
        Ok(())
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn stream(&self) -> usize {
        0
    }

    fn follow_foreign_work(&self) {}
}
