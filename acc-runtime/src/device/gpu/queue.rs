//! A queue of a GPU, which puts launches off for as long as that may gain time.
//!
//! A launch is put off if the host needs neither its outcome nor results. Anything else that the queue is asked
//! to do flushes it first, and the [`watcher`] does so if nothing is asked in time.

use super::backlog::Backlog;
use super::fusion::{self, Group, Member};
use super::watcher::{self, Deadline, Watched};
use super::{Driver, Shared, Stream};
use crate::device::{Command, KernelPanic, Queue, Rows, StagedDownload, raise};
use crate::mutex::lock;
use crate::trace;
use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A host that stays away for this long after a launch has work of its own to overlap with it.
const PAUSE: Duration = Duration::from_micros(200);
/// A kernel that has been followed by this many pauses in a row is not put off.
const PAUSES: u8 = 2;

/// An `async` launch of more statements than this is meant to overlap, and starts at once.
const LONG_WORK: u64 = 1 << 26;

/// How much of a fill is uploaded. The rest is copied from that.
const PATTERN_BYTES: usize = 64 << 10;

pub(super) struct GpuQueue<D: Driver>(Arc<Inner<D>>);

/// What the watcher shares.
struct Inner<D: Driver> {
    device: &'static Shared<D>,
    /// Dropped before `state`, whose handle is then the last.
    stream: Arc<D::Stream>,
    state: Mutex<State<D>>,
    deadline: Deadline,
}

struct State<D: Driver> {
    /// The latest launches, and when the first of them came.
    group: Group<D>,
    group_began: Instant,
    backlog: Backlog<D>,
    /// How many pieces of foreign code hold the stream.
    loans: usize,
    pauses: Pauses,
}

/// Learns after which kernels the host goes away.
#[derive(Default)]
struct Pauses {
    /// For each kernel's number that has been launched, how often in a row.
    counts: Vec<Option<u8>>,
    /// The last launch and when the host left it, until the host comes back.
    last: Option<(usize, Instant)>,
}

impl Pauses {
    fn host_is_back(&mut self, now: impl FnOnce() -> Instant) {
        if let Some((kernel, left)) = self.last.take() {
            let count = self.counts[kernel].get_or_insert(0);
            *count = if now() - left > PAUSE {
                count.saturating_add(1)
            } else {
                0
            };
        }
    }

    /// How many of the last launches of `kernel` were followed by a pause, unless this is its first.
    fn after(&mut self, kernel: usize) -> Option<u8> {
        self.counts.resize(self.counts.len().max(kernel + 1), None);
        let count = self.counts[kernel];
        self.counts[kernel].get_or_insert(0);
        count
    }
}

impl<D: Driver> GpuQueue<D> {
    pub(super) fn new(device: &'static Shared<D>, label: String) -> Self {
        let stream = Arc::new(device.driver.new_stream());
        let state = State {
            group: Group::new(device),
            group_began: Instant::now(),
            backlog: Backlog::new(device, stream.clone(), label),
            loans: 0,
            pauses: Pauses::default(),
        };
        let inner = Arc::new(Inner {
            device,
            stream,
            state: Mutex::new(state),
            deadline: Deadline::default(),
        });
        watcher::add(inner.clone());
        Self(inner)
    }

    /// Gives nothing where the device must not be touched, and a panic is already unwinding.
    fn state(&self) -> Option<MutexGuard<'_, State<D>>> {
        self.state_at(Instant::now)
    }

    fn state_at(&self, now: impl FnOnce() -> Instant) -> Option<MutexGuard<'_, State<D>>> {
        if let Err(why) = D::is_usable() {
            raise(Some(KernelPanic(format!("acc: {why}"))));
            return None;
        }
        let mut state = lock(&self.0.state);
        state.pauses.host_is_back(now);
        Some(state)
    }

    /// The stream, once it has all that was put off.
    fn flushed(&self) -> &D::Stream {
        if let Some(mut state) = self.state() {
            self.0.flush(&mut state);
        }
        &self.0.stream
    }

    /// As [`Self::flushed`], for a copy to these bytes.
    fn writing(&self, address: u64, bytes: usize) -> &D::Stream {
        self.0.device.precedents.note_write(address, bytes);
        self.flushed()
    }

    fn same_kind(other: &dyn Queue) -> Option<&Self> {
        (other as &dyn Any).downcast_ref()
    }
}

impl<D: Driver> Inner<D> {
    fn flush(&self, state: &mut State<D>) {
        state.group.close(&mut state.backlog);
        state.backlog.send();
        self.deadline.clear();
    }

    /// Flushes without compiling anything, at a point that the next run may not have.
    fn flush_apart(&self, state: &mut State<D>) {
        state.group.close_apart(&mut state.backlog);
        state.backlog.send_early();
        self.deadline.clear();
    }

    /// # Safety
    /// As for [`Group::add`].
    unsafe fn add(&self, state: &mut State<D>, member: Member<D>, now: Instant) {
        let waiting = state.backlog.len();
        // SAFETY: the contract is the same.
        if unsafe { state.group.add(member, &mut state.backlog) } {
            let closed_group_began = std::mem::replace(&mut state.group_began, now);
            // The launches from before that group have gone.
            if waiting > 0 && state.backlog.len() == 1 {
                self.deadline.clear();
                self.deadline.set(closed_group_began);
            }
        }
    }
}

impl<D: Driver> Watched for Inner<D> {
    fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    fn try_flush(&self) {
        if let Some(mut state) = crate::mutex::try_lock(&self.state) {
            self.flush_apart(&mut state);
        }
    }

    fn close(&self) {
        let mut state = lock(&self.state);
        self.flush_apart(&mut state);
        if (state.backlog.may_have_failed() || trace::is_timing())
            && let Err(KernelPanic(message)) = state.backlog.drain()
        {
            trace::report_unseen_panic(&message);
        }
    }
}

impl<D: Driver> Drop for GpuQueue<D> {
    fn drop(&mut self) {
        // In a child of `fork`, the watcher's handle keeps everything from being freed.
        if D::is_usable().is_ok() {
            self.0.close();
            watcher::remove(&*self.0);
        }
    }
}

impl<D: Driver> Queue for GpuQueue<D> {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.writing(to, bytes).upload(from, to, bytes) }
    }

    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize) {
        // SAFETY: the contract is the same.
        unsafe { self.flushed().download(from, to, bytes) }
    }

    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload> {
        // SAFETY: the contract is the same.
        unsafe { self.flushed().start_download(from, bytes) }
    }

    unsafe fn upload_rows(&self, from: *const u8, to: u64, rows: Rows) {
        // SAFETY: the contract is the same.
        unsafe { self.writing(to, rows.span()).upload_rows(from, to, rows) }
    }

    unsafe fn download_rows(&self, from: u64, to: *mut u8, rows: Rows) {
        // SAFETY: the contract is the same.
        unsafe { self.flushed().download_rows(from, to, rows) }
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) {
        let stream = self.writing(to, bytes);
        // SAFETY: the contract is the same.
        unsafe { stream.copy(stream, from, to, bytes) }
    }

    unsafe fn copy_rows(&self, from: u64, rows: Rows, to: u64, to_pitch: usize) {
        let target = Rows {
            pitch: to_pitch,
            ..rows
        };
        let stream = self.writing(to, target.span());
        // SAFETY: the contract is the same.
        unsafe {
            if !stream.copy_rows_at_once(from, rows, to, to_pitch) {
                for (source, at) in rows.starts().zip(target.starts()) {
                    stream.copy(stream, from + source as u64, to + at as u64, rows.width);
                }
            }
        }
    }

    unsafe fn fill(&self, at: u64, count: usize, element: &[u8]) {
        let bytes = count * element.len();
        let stream = self.writing(at, bytes);
        if bytes == 0 {
            return;
        }
        // SAFETY: all that is written lies in what the caller vouches for, and each copy reads
        // only what lies before its target.
        unsafe {
            if element.iter().all(|byte| *byte == element[0]) {
                return stream.set_bytes(at, bytes, element[0]);
            }
            let pattern = element.repeat(count.min(PATTERN_BYTES.div_ceil(element.len())));
            stream.upload(pattern.as_ptr(), at, pattern.len());
            let mut done = pattern.len();
            while done < bytes {
                stream.copy(stream, at, at + done as u64, done.min(bytes - done));
                done *= 2;
            }
        }
    }

    unsafe fn copy_from_peer(&self, source: &dyn Queue, from: u64, to: u64, bytes: usize) -> bool {
        let Some(source) = Self::same_kind(source) else {
            return false;
        };
        let (source, stream) = (source.flushed(), self.writing(to, bytes));
        stream.wait_for(source);
        // SAFETY: the contract is the same.
        unsafe { stream.copy(source, from, to, bytes) };
        raise(stream.synchronize().err());
        true
    }

    unsafe fn submit(
        &self,
        command: Box<Command>,
        results: &mut [u128],
    ) -> Result<(), KernelPanic> {
        // Compiling can take long, and the watcher must get at the queue meanwhile.
        let ready = command.with_job(|job| self.0.device.ready(job, None));
        trace::charge_compiling(command.site);
        let ready = ready?;
        let now = Instant::now();
        let Some(mut state) = self.state_at(|| now) else {
            return Ok(());
        };
        let (state, plan) = (&mut *state, command.plan.clone());
        let (kernel, number) = (&plan.instance.kernel, ready.compiled.number as usize);
        let (is_async, pauses) = (command.is_async, state.pauses.after(number));
        let can_wait = pauses.is_some_and(|it| it < PAUSES)
            && results.is_empty()
            && state.loans == 0
            && (is_async || !command.may_panic)
            && !(is_async && command.work > LONG_WORK);
        if pauses.is_none() {
            fusion::explain_wait(&command);
            // What runs once is not worth joining.
            self.0.flush(state);
        }
        if state.backlog.make_room(kernel, &ready).is_err() {
            self.0.flush_apart(state);
            state.backlog.give_up_workspace()?;
            state.backlog.make_room(kernel, &ready)?;
        }
        // SAFETY: each earlier launch that had results has been waited for.
        let can_poll = unsafe { state.backlog.mailbox().expect_results(kernel) };
        self.0.device.precedents.note(&command, state.backlog.key());
        if state.loans > 0 {
            self.0.device.precedents.strike_out(|_| true);
        }
        // SAFETY: the caller vouches for the command.
        unsafe { self.0.add(state, Member { command, ready }, now) };
        if can_wait && self.0.deadline.set(now) {
            state.pauses.last = Some((number, now));
            return Ok(());
        }
        self.0.flush(state);
        if results.is_empty() {
            state.pauses.last = Some((number, Instant::now()));
            return Ok(());
        }
        let backlog = &mut state.backlog;
        let needs_wait = is_async || backlog.may_have_failed() || backlog.holds_much_memory();
        if needs_wait || !can_poll || !self.0.stream.poll(|| backlog.mailbox().has_results(kernel))
        {
            backlog.drain()?;
        }
        // SAFETY: the results have come, or the stream is idle.
        unsafe { backlog.mailbox().read_results(kernel, results) };
        Ok(())
    }

    fn wait_for(&self, other: &dyn Queue) {
        let other = Self::same_kind(other).expect("a queue of the same device");
        self.flushed().wait_for(other.flushed());
    }

    fn finish(&self) -> Result<(), KernelPanic> {
        self.state().map_or(Ok(()), |mut state| {
            self.0.flush(&mut state);
            state.backlog.drain()
        })
    }

    fn is_idle(&self) -> bool {
        self.flushed().is_idle()
    }

    fn stream(&self) -> usize {
        if let Some(mut state) = self.state() {
            state.loans += 1;
            self.0.device.precedents.strike_out(|_| true);
        }
        self.flushed().handle()
    }

    fn follow_foreign_work(&self) {
        if let Some(mut state) = self.state() {
            state.loans = state.loans.saturating_sub(1);
            self.0.device.precedents.strike_out(|_| true);
            self.0.stream.wait_for_default_streams();
        }
    }
}
