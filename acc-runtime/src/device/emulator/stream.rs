//! The emulator's streams, which put work off for as long as they may.

use super::Emulator;
use super::fibers::{Function, Processor};
use crate::device::gpu::{Graph, Grid, Launch, Stamp, Stream};
use crate::device::{KernelPanic, StagedDownload};
use crate::mutex::lock;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// More work than this is not put off, which bounds the memory that it holds.
const MOST_WAITING: u64 = 64;

/// Whoever does work holds this, so only one thing happens on the device at a time.
static PROCESSOR: Mutex<Processor> = Mutex::new(Processor::new());

/// Host data, whose padding may be uninitialised.
type Bytes = Vec<MaybeUninit<u8>>;
type Work = Box<dyn FnOnce(&mut Processor) + Send>;

#[derive(Default)]
pub(super) struct LazyStream(Arc<Mutex<Backlog>>);

#[derive(Default)]
struct Backlog {
    waiting: VecDeque<Work>,
    started: u64,
}

/// A point in a stream's work.
struct Mark {
    backlog: Arc<Mutex<Backlog>>,
    position: u64,
}

impl Mark {
    fn reach(&self, processor: &mut Processor) {
        while let Some(work) = self.next() {
            work(processor);
        }
    }

    fn next(&self) -> Option<Work> {
        let mut backlog = lock(&self.backlog);
        (backlog.started < self.position).then_some(())?;
        backlog.started += 1;
        backlog.waiting.pop_front()
    }
}

impl LazyStream {
    fn end(&self) -> Mark {
        let backlog = lock(&self.0);
        Mark {
            backlog: Arc::clone(&self.0),
            position: backlog.started + backlog.waiting.len() as u64,
        }
    }

    fn push(&self, work: impl FnOnce(&mut Processor) + Send + 'static) {
        lock(&self.0).waiting.push_back(Box::new(work));
        let mut overdue = self.end();
        overdue.position = overdue.position.saturating_sub(MOST_WAITING);
        overdue.reach(&mut lock(&PROCESSOR));
    }
}

/// # Safety
/// `from` is readable for `bytes`.
unsafe fn read(from: *const u8, bytes: usize) -> Bytes {
    // SAFETY: the caller vouches for the memory, and any bytes are valid at this type.
    unsafe { std::slice::from_raw_parts(from.cast(), bytes) }.to_vec()
}

impl Stream<Emulator> for LazyStream {
    unsafe fn upload(&self, from: *const u8, to: u64, bytes: usize) {
        // SAFETY: the caller vouches for `from`.
        let data = unsafe { read(from, bytes) };
        // SAFETY: `to` has room, and its allocation outlives queued work.
        self.push(move |_| unsafe { data.as_ptr().copy_to(to as *mut _, bytes) });
    }

    unsafe fn download(&self, from: u64, to: *mut u8, bytes: usize) {
        let mut processor = lock(&PROCESSOR);
        self.end().reach(&mut processor);
        // SAFETY: the caller vouches for both, and holding the processor keeps kernels away.
        unsafe { to.copy_from(from as *const u8, bytes) };
    }

    unsafe fn start_download(&self, from: u64, bytes: usize) -> Box<dyn StagedDownload> {
        let data = Arc::new(Mutex::new(Bytes::new()));
        let staging = Arc::clone(&data);
        // SAFETY: the allocation holds these bytes and outlives the copy.
        self.push(move |_| *lock(&staging) = unsafe { read(from as *const u8, bytes) });
        let copied = self.end();
        Box::new(Download { copied, data })
    }

    unsafe fn copy(&self, _source: &Self, from: u64, to: u64, bytes: usize) {
        // SAFETY: both runs lie in allocations that outlive the work.
        self.push(move |_| unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) });
    }

    unsafe fn set_bytes(&self, at: u64, bytes: usize, value: u8) {
        // SAFETY: the allocation holds these bytes and outlives the work.
        self.push(move |_| unsafe { (at as *mut u8).write_bytes(value, bytes) });
    }

    unsafe fn launch(&self, launch: Launch<'_, Emulator>) -> Result<(), KernelPanic> {
        let node = Node::new(launch);
        // SAFETY: the caller vouches for the parameters and for the memory that they name.
        self.push(move |processor| unsafe { node.run(processor) });
        Ok(())
    }

    unsafe fn replay(&self, graph: &Recording) -> Result<(), KernelPanic> {
        let nodes = graph.0.clone();
        // SAFETY: as in `launch`.
        self.push(move |processor| nodes.iter().for_each(|it| unsafe { it.run(processor) }));
        Ok(())
    }

    fn stamp(&self) -> Moment {
        let moment = Moment::default();
        let reached = moment.clone();
        self.push(move |_| _ = reached.0.set(Instant::now()));
        moment
    }

    fn wait_for(&self, other: &Self) {
        let mark = other.end();
        self.push(move |processor| mark.reach(processor));
    }

    fn wait_for_default_streams(&self) {}

    fn synchronize(&self) -> Result<(), KernelPanic> {
        self.is_idle();
        Ok(())
    }

    fn poll(&self, arrived: impl Fn() -> bool) -> bool {
        // Looking first shows a result that is taken for new before its kernel has run.
        let mut processor = lock(&PROCESSOR);
        if !arrived() {
            self.end().reach(&mut processor);
        }
        arrived()
    }

    /// Does the work, or a program that polls would never see it done.
    fn is_idle(&self) -> bool {
        self.end().reach(&mut lock(&PROCESSOR));
        true
    }

    fn handle(&self) -> usize {
        0
    }
}

impl Drop for LazyStream {
    fn drop(&mut self) {
        self.is_idle();
    }
}

/// A launch that owns its parameters.
#[derive(Clone)]
struct Node {
    function: Function,
    grid: Grid,
    params: Arc<[u128]>,
}

impl Node {
    fn new(launch: Launch<'_, Emulator>) -> Self {
        let words = launch.params.chunks(16).map(|bytes| {
            let mut word = [0; 16];
            word[..bytes.len()].copy_from_slice(bytes);
            u128::from_ne_bytes(word)
        });
        Self {
            function: launch.function,
            grid: launch.grid,
            params: words.collect(),
        }
    }

    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn run(&self, processor: &mut Processor) {
        // SAFETY: the contract is the same.
        unsafe { processor.run(self.function, self.grid, &self.params) }
    }
}

/// The emulator's graph.
pub(super) struct Recording(Vec<Node>);

impl Graph<Emulator> for Recording {
    fn new<'a>(_: &Emulator, launches: impl Iterator<Item = Launch<'a, Emulator>>) -> Option<Self> {
        Some(Self(launches.map(Node::new).collect()))
    }

    /// It keeps the node's function, as a driver may.
    fn update(&mut self, position: usize, launch: Launch<'_, Emulator>) -> bool {
        let function = self.0[position].function;
        self.0[position] = Node::new(Launch { function, ..launch });
        true
    }
}

/// When a stream reached some point, once it has.
#[derive(Clone, Default)]
pub(super) struct Moment(Arc<OnceLock<Instant>>);

impl Stamp for Moment {
    fn since(&self, earlier: &Self) -> Option<Duration> {
        Some(*self.0.get()? - *earlier.0.get()?)
    }
}

struct Download {
    copied: Mark,
    data: Arc<Mutex<Bytes>>,
}

impl StagedDownload for Download {
    unsafe fn deliver(self: Box<Self>, to: *mut u8) {
        self.copied.reach(&mut lock(&PROCESSOR));
        let data = lock(&self.data);
        // SAFETY: `to` has room for the bytes that were asked for.
        unsafe { data.as_ptr().copy_to(to.cast(), data.len()) };
    }
}
