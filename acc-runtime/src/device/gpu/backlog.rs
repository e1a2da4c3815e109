//! The launches that a queue has taken, from their commands to the stream.
//!
//! They wait in a [`Batch`], which goes to the stream as a graph if it has come before.
//!
//! Nothing here fails by panicking, since the watcher's thread runs it too. A failure is kept until
//! the next wait.

use super::batch::{Batch, Line};
use super::clock::Clock;
use super::graphs::Graphs;
use super::kernels::{Ready, message};
use super::mailbox::Mailbox;
use super::pool::Block;
use super::precedents::QueueKey;
use super::{Driver, Shared, Stream};
use crate::device::{Command, KernelPanic, OutOfMemory};
use crate::mutex::lock;
use crate::site::Site;
use crate::trace;
use acc_kernels::cuda::{CONTROL_BYTES, Environment};
use acc_kernels::typed::Kernel;
use std::ops::Range;
use std::sync::Arc;

/// A larger workspace goes back to the pool whenever the queue is drained.
const KEPT_WORKSPACE_BYTES: usize = 1 << 20;

pub(super) struct Backlog<D: Driver> {
    device: &'static Shared<D>,
    /// Dropped before the memory below, and waits for the work that uses it.
    stream: Arc<D::Stream>,
    /// What the trace says of the queue.
    label: String,
    batch: Batch<D>,
    graphs: Graphs<D>,
    clock: Clock<D>,
    /// Made by the first launch.
    mailbox: Option<Mailbox>,
    /// Kernels run one after another, so they can all use the same.
    workspace: Option<Block>,
    /// A kernel that may panic has been taken since the last wait.
    is_doubtful: bool,
    /// The driver has refused some work since the last wait.
    failure: Option<KernelPanic>,
}

impl<D: Driver> Backlog<D> {
    pub(super) fn new(device: &'static Shared<D>, stream: Arc<D::Stream>, label: String) -> Self {
        Self {
            device,
            stream,
            label,
            batch: Batch::default(),
            graphs: Graphs::default(),
            clock: Clock::default(),
            mailbox: None,
            workspace: None,
            is_doubtful: false,
            failure: None,
        }
    }

    /// Whether a wait could find a panic.
    pub(super) fn may_have_failed(&self) -> bool {
        self.is_doubtful || self.failure.is_some()
    }

    /// Finds the memory that a launch needs besides its buffers. A failure keeps what there was.
    pub(super) fn make_room(
        &mut self,
        kernel: &Kernel,
        ready: &Ready<D>,
    ) -> Result<(), KernelPanic> {
        let (driver, bytes) = (&self.device.driver, ready.geometry.workspace_bytes as usize);
        if self.mailbox.is_none() {
            let made = Mailbox::new(driver, &*self.stream);
            self.mailbox = Some(made.map_err(|it| no_room(kernel, CONTROL_BYTES, &it))?);
        }
        if self.workspace.as_ref().map_or(0, |it| it.bytes) < bytes {
            let larger = driver.memory().take(bytes);
            let larger = larger.map_err(|it| no_room(kernel, bytes, &it))?;
            self.give_up_workspace()?;
            self.workspace = Some(larger);
        }
        Ok(())
    }

    /// Room must then be made anew for any launch that has not been pushed.
    pub(super) fn give_up_workspace(&mut self) -> Result<(), KernelPanic> {
        if self.workspace.is_some() {
            self.send();
            self.stream.synchronize()?;
            self.workspace = None;
        }
        Ok(())
    }

    /// Adds a launch for which room has been made since the last wait. `lines` gives the directives
    /// that it carries out, each with its work.
    ///
    /// # Safety
    /// As for [`Queue::submit`](crate::device::Queue::submit), and `ready` is the command's.
    pub(super) unsafe fn push(
        &mut self,
        command: &Command,
        ready: &Arc<Ready<D>>,
        lines: impl Iterator<Item = (Site, u64)> + Clone,
    ) {
        let cleared_bytes = ready.geometry.cleared_bytes as usize;
        let goes_alone =
            ready.trial.is_some() || ready.geometry.is_cooperative || cleared_bytes > 0;
        if goes_alone || self.batch.ends_before(ready) {
            self.send();
        }
        if !trace::is_off() {
            let total: f64 = lines.clone().map(|(_, work)| work.max(1) as f64).sum();
            let launch = self.batch.len();
            self.batch.lines.extend(lines.map(|(site, work)| Line {
                launch,
                site,
                share: work.max(1) as f64 / total,
            }));
        }
        let (control, report) = self.mailbox().addresses();
        let environment = Environment {
            control,
            report,
            workspace: self.workspace.as_ref().map_or(0, |it| it.address),
            kernel: ready.compiled.number,
            stack_bytes: self.device.driver.stack_bytes(),
        };
        if cleared_bytes > 0 {
            // SAFETY: room has been made for the workspace, and the earlier launches have been sent.
            unsafe {
                self.stream
                    .set_bytes(environment.workspace, cleared_bytes, 0)
            };
        }
        self.batch.push(command, ready, &environment);
        self.is_doubtful |= command.may_panic;
        if goes_alone {
            self.send_alone(0, ready.trial.as_ref().map(|_| ready.clone()));
            self.batch.clear();
        }
    }

    /// How many launches have not gone to the stream.
    pub(super) fn len(&self) -> usize {
        self.batch.len()
    }

    /// Notes the time at which the launches so far end.
    pub(super) fn stamp(&mut self) -> D::Stamp {
        self.send();
        self.stream.stamp()
    }

    pub(super) fn mailbox(&self) -> &Mailbox {
        (self.mailbox.as_ref()).expect("making room for a launch makes the mailbox")
    }

    /// Hands the batch to the stream, and begins a new one.
    pub(super) fn send(&mut self) {
        self.send_early();
        self.batch.clear();
    }

    /// Hands the stream what the batch has so far.
    pub(super) fn send_early(&mut self) {
        if self.batch.is_empty() {
            return self.clock.collect();
        }
        let (batch, all) = (&self.batch, 0..self.batch.len());
        let can_be_timed = !trace::is_timing() || self.clock.knows(batch);
        match can_be_timed.then(|| self.graphs.get(&self.device.driver, batch)) {
            Some(Some(graph)) if self.failure.is_none() => {
                let (stream, clock) = (&*self.stream, &mut self.clock);
                // SAFETY: the graph holds the batch's launches, for which `push` was vouched.
                let replay = || unsafe { stream.replay(graph) };
                let submission = Submission {
                    batch,
                    launches: all,
                    trial: None,
                };
                self.failure = submission.run(stream, clock, &self.label, replay).err();
            }
            _ => all.for_each(|position| self.send_alone(position, None)),
        }
        self.batch.forget_launches();
        self.clock.collect();
    }

    fn send_alone(&mut self, position: usize, trial: Option<Arc<Ready<D>>>) {
        if self.failure.is_none() {
            let (stream, batch) = (&*self.stream, &self.batch);
            // SAFETY: `push` was vouched for the launch, and the workspace is replaced only when
            // the batch is empty and the stream idle.
            let launch = || unsafe { stream.launch(batch.launch(position)) };
            let submission = Submission {
                batch,
                launches: position..position + 1,
                trial,
            };
            self.failure = submission
                .run(stream, &mut self.clock, &self.label, launch)
                .err();
        }
    }

    /// Waits for all the launches, and takes their first panic.
    pub(super) fn drain(&mut self) -> Result<(), KernelPanic> {
        self.send();
        let outcome = self.wait();
        if std::mem::take(&mut self.is_doubtful) {
            self.device.precedents.settle(self.key(), outcome.is_ok());
        }
        outcome
    }

    pub(super) fn key(&self) -> QueueKey {
        Arc::as_ptr(&self.stream).addr()
    }

    fn wait(&mut self) -> Result<(), KernelPanic> {
        let failure = self.failure.take();
        self.stream.synchronize()?;
        self.clock.collect();
        (self.workspace).take_if(|it| it.bytes > KEPT_WORKSPACE_BYTES);
        // SAFETY: the stream is idle, and the batch empty.
        let fault =
            (self.mailbox.as_ref()).and_then(|it| unsafe { it.take_fault::<D>(&self.stream) });
        let panic = fault.map(|fault| {
            let instances = lock(&self.device.instances);
            let (location, text) = fault.explain(&instances[fault.kernel as usize - 1].kernel);
            message(location, &text)
        });
        panic.or(failure).map_or(Ok(()), Err)
    }

    /// Whether memory is held that a wait would give back.
    pub(super) fn holds_much_memory(&self) -> bool {
        (self.workspace.as_ref()).is_some_and(|it| it.bytes > KEPT_WORKSPACE_BYTES)
    }
}

/// One call to the driver.
struct Submission<'a, D: Driver> {
    batch: &'a Batch<D>,
    launches: Range<usize>,
    trial: Option<Arc<Ready<D>>>,
}

impl<D: Driver> Submission<'_, D> {
    /// Makes the call, and reports it.
    fn run(
        self,
        stream: &D::Stream,
        clock: &mut Clock<D>,
        label: &str,
        call: impl FnOnce() -> Result<(), KernelPanic>,
    ) -> Result<(), KernelPanic> {
        let lines = self.batch.lines.iter();
        let lines = lines.filter(|it| self.launches.contains(&it.launch));
        let _range = trace::submission(lines.map(|it| it.site), &label);
        let start = (trace::is_timing() || self.trial.is_some()).then(|| stream.stamp());
        call()?;
        if let Some(start) = start {
            clock.add(start..stream.stamp(), self.batch, self.launches, self.trial);
        }
        Ok(())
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
