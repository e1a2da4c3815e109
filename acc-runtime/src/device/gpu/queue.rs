//! Launches kernels on a stream, and collects their results and faults.

use super::kernels::message;
use super::pool::Block;
use super::{Driver, Shared, Stream};
use crate::device::{BufferArgument, Job, KernelPanic, OutOfMemory, Queue, StagedDownload};
use crate::mutex::lock;
use acc_kernels::cuda::{CONTROL_BYTES, Environment, FaultRecord, Layout, Report};
use acc_kernels::typed::Kernel;
use std::any::Any;
use std::sync::Mutex;

/// A larger workspace goes back to the pool whenever the queue is drained.
const KEPT_WORKSPACE_BYTES: usize = 1 << 20;

pub(super) struct GpuQueue<D: Driver> {
    device: &'static Shared<D>,
    /// Dropped before `state`, which waits for the work that uses the state's memory.
    stream: D::Stream,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Made by the first launch.
    mailbox: Option<Mailbox>,
    /// Kernels run one after another, so they can all use the same.
    workspace: Option<Block>,
    /// Kept so that a launch does not allocate.
    params: Vec<u8>,
}

struct Mailbox {
    control: Block,
    report: Block,
}

impl Mailbox {
    /// Its contents may be touched only while the stream is idle.
    fn report(&self) -> *mut Report {
        self.report.address as *mut Report
    }
}

impl<D: Driver> GpuQueue<D> {
    pub(super) fn new(device: &'static Shared<D>) -> Self {
        Self {
            device,
            stream: device.driver.new_stream(),
            state: Mutex::default(),
        }
    }

    fn new_mailbox(&self) -> Result<Mailbox, OutOfMemory> {
        let mailbox = Mailbox {
            control: self.device.driver.memory().take(CONTROL_BYTES)?,
            report: self.device.driver.host_memory().take(size_of::<Report>())?,
        };
        // SAFETY: no kernel has been given this mailbox.
        unsafe { self.clear(&mailbox) };
        Ok(mailbox)
    }

    /// # Safety
    /// No queued kernel uses `mailbox`, and it outlives the stream's work.
    unsafe fn clear(&self, mailbox: &Mailbox) {
        // SAFETY: each block is as large as what is written to it, and the caller vouches for the
        // rest.
        unsafe {
            (*mailbox.report()).fault = FaultRecord::default();
            self.stream.zero(mailbox.control.address, CONTROL_BYTES);
        }
    }

    /// The address of a workspace of at least `bytes`.
    fn workspace(&self, state: &mut State, bytes: usize) -> Result<u64, OutOfMemory> {
        if state.workspace.as_ref().map_or(0, |it| it.bytes) < bytes {
            if state.workspace.is_some() {
                self.stream.synchronize();
                state.workspace = None;
            }
            state.workspace = Some(self.device.driver.memory().take(bytes)?);
        }
        Ok(state.workspace.as_ref().map_or(0, |it| it.address))
    }

    /// Waits for the queued work, and takes its first fault.
    fn drain(&self, state: &mut State) -> Result<(), KernelPanic> {
        self.stream.synchronize();
        (state.workspace).take_if(|it| it.bytes > KEPT_WORKSPACE_BYTES);
        let Some(mailbox) = &state.mailbox else {
            return Ok(());
        };
        // SAFETY: the stream is idle, and holding the state keeps new launches out.
        let fault = unsafe { (*mailbox.report()).fault };
        if fault.kernel == 0 {
            return Ok(());
        }
        // SAFETY: as above, and the mailbox lives as long as the queue.
        unsafe { self.clear(mailbox) };
        let instances = lock(&self.device.instances);
        let (location, text) = fault.explain(&instances[fault.kernel as usize - 1].kernel);
        Err(message(location, &text))
    }
}

fn no_room(kernel: &Kernel, bytes: usize, error: &OutOfMemory) -> KernelPanic {
    let names = kernel.locals.iter().filter_map(|it| it.name.as_deref());
    let names: String = names.map(|name| format!(" `{name}`")).collect();
    let text = format!(
        "out of device memory for this loop's private data{names}: {bytes} bytes asked for, \
         {} bytes free",
        error.free_bytes
    );
    message(kernel.location, &text)
}

impl<D: Driver> Queue for GpuQueue<D> {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.stream.upload(from, to, bytes) }
    }

    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.stream.download(from, to, bytes) }
    }

    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload> {
        // SAFETY: the contract is the same.
        unsafe { self.stream.start_download(from, bytes) }
    }

    unsafe fn launch(&self, job: &mut Job<'_>) -> Result<(), KernelPanic> {
        let kernel = &job.plan.instance.kernel;
        let prepared = self.device.prepare(job)?;
        let (schedule, compiled) = (&prepared.schedule, &prepared.compiled);
        let state = &mut *lock(&self.state);
        let bytes = schedule.workspace_bytes as usize;
        let workspace = (self.workspace(state, bytes)).map_err(|it| no_room(kernel, bytes, &it))?;
        let mailbox = match &mut state.mailbox {
            Some(mailbox) => mailbox,
            none => {
                let made = self.new_mailbox();
                none.insert(made.map_err(|it| no_room(kernel, CONTROL_BYTES, &it))?)
            }
        };
        let report = mailbox.report();
        let environment = Environment {
            control: mailbox.control.address,
            report: mailbox.report.address,
            workspace,
            kernel: compiled.number,
            stack_bytes: self.device.driver.stack_bytes(),
        };
        let params = &mut state.params;
        params.resize(compiled.layout.bytes, 0);
        Layout::write_header(params, &environment, &schedule.settings);
        write_values(params, &compiled.layout, job);
        let (blocks, threads) = (schedule.blocks, schedule.variant.block);
        // SAFETY: the parameters follow the function's own layout. The caller vouches for the
        // buffers and the facts, and the state's memory is replaced only when the stream is idle.
        unsafe { (self.stream).launch(compiled.function, blocks, threads, params) };
        if !job.results.is_empty() {
            self.drain(state)?;
        }
        for (index, (to, result)) in job.results.iter_mut().zip(&kernel.results).enumerate() {
            let mut bits = [0; 16];
            let size = kernel.registers[result.register.index()].ty.size();
            // SAFETY: the stream is idle, and the kernel has written these bytes of the report.
            unsafe {
                let from = &raw const (*report).results[index];
                from.cast::<u8>().copy_to(bits.as_mut_ptr(), size);
            }
            *to = u128::from_le_bytes(bits);
        }
        Ok(())
    }

    fn wait_for(&self, other: &dyn Queue) {
        let other: Option<&Self> = (other as &dyn Any).downcast_ref();
        (self.stream).wait_for(&other.expect("a queue of the same device").stream);
    }

    fn finish(&self) -> Result<(), KernelPanic> {
        self.drain(&mut lock(&self.state))
    }

    fn is_idle(&self) -> bool {
        self.stream.is_idle()
    }

    fn stream(&self) -> usize {
        self.stream.handle()
    }
}

/// The copies of 8 bytes are spelt out, because one of unknown length is a call.
fn write_values(params: &mut [u8], layout: &Layout, job: &Job<'_>) {
    for (place, bits) in layout.params.iter().zip(job.params) {
        match <&mut [u8; 8]>::try_from(&mut params[place.clone()]) {
            Ok(word) => *word = (*bits as u64).to_le_bytes(),
            Err(_) => params[place.clone()].copy_from_slice(&bits.to_le_bytes()[..place.len()]),
        }
    }
    for (&at, buffer) in layout.buffers.iter().zip(job.buffers) {
        match buffer {
            BufferArgument::Device(address) => {
                params[at..][..8].copy_from_slice(&address.to_le_bytes())
            }
            BufferArgument::Inline(bytes) => params[at..][..bytes.len()].copy_from_slice(bytes),
        }
    }
}
