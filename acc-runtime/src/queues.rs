//! Each thread's queues, and waiting for them.

use crate::device::{self, Device, DeviceError, DeviceKind, Queue, raise};
use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

/// The name of an `async` queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QueueId(Option<i128>);

/// An integer of any type, as the number of a queue.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the number of a queue",
    label = "not an integer"
)]
pub trait QueueNumber {
    #[doc(hidden)]
    fn widen(self) -> i128;
}

macro_rules! queue_numbers {
    ($($integer:ty),*) => {$(
        impl QueueNumber for $integer {
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}

queue_numbers!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

impl<N: QueueNumber + Copy> QueueNumber for &N {
    fn widen(self) -> i128 {
        N::widen(*self)
    }
}

impl QueueId {
    /// The queue of a bare `async`.
    pub const DEFAULT: Self = Self(None);

    /// The queue of `async(number)`.
    pub fn new(number: impl QueueNumber) -> Self {
        Self(Some(number.widen()))
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(f),
            None => f.write_str("async"),
        }
    }
}

/// What the trace says of a queue.
pub(crate) struct Label(pub(crate) &'static dyn Device, pub(crate) Option<QueueId>);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device={}", self.0.kind())?;
        self.1.map_or(Ok(()), |queue| write!(f, " queue={queue}"))
    }
}

/// Numbers beyond this many share queues, which only orders more: a program that numbers its
/// queues by time step must not open a stream for each.
const MOST_QUEUES: usize = 64;

#[derive(Clone)]
struct Opened {
    device: &'static dyn Device,
    /// `None` for work without `async`.
    id: Option<QueueId>,
    queue: Arc<dyn Queue>,
}

thread_local! {
    /// Queues belong to a thread, so that a kernel's panic surfaces in the thread that launched it.
    static OPENED: RefCell<Vec<Opened>> = const { RefCell::new(Vec::new()) };
}

/// The queue `id` of this thread on `device`.
pub(crate) fn get(device: &'static dyn Device, id: Option<QueueId>) -> Arc<dyn Queue> {
    let find_or_open = |opened: &RefCell<Vec<Opened>>| {
        let opened = &mut *opened.borrow_mut();
        let id = id.map(|id| shared_id(opened, id));
        let same = |it: &&Opened| it.id == id && device::same(it.device, device);
        if let Some(found) = opened.iter().find(same) {
            return found.queue.clone();
        }
        let queue = device.new_queue(Label(device, id).to_string());
        opened.push(Opened {
            device,
            id,
            queue: queue.clone(),
        });
        queue
    };
    // The destructor of a user's thread-local may still need a queue.
    (OPENED.try_with(find_or_open))
        .unwrap_or_else(|_| device.new_queue(Label(device, id).to_string()))
}

/// The queue that does the work of `id`.
fn shared_id(opened: &[Opened], id: QueueId) -> QueueId {
    let first = || opened.iter().filter_map(|it| it.id).take(MOST_QUEUES);
    if opened.len() < MOST_QUEUES || first().any(|known| known == id) {
        return id;
    }
    let position = id.0.unwrap_or(0).rem_euclid(MOST_QUEUES as i128);
    first().nth(position as usize).unwrap_or(id)
}

/// The queues that this thread has used under the name `id`, or under any.
fn used(id: Option<QueueId>) -> Vec<Opened> {
    let select = |opened: &RefCell<Vec<Opened>>| {
        let opened = opened.borrow();
        let id = id.map(|id| shared_id(&opened, id));
        let named = opened.iter().filter(|it| id.is_none() || it.id == id);
        named.cloned().collect()
    };
    OPENED.try_with(select).unwrap_or_default()
}

/// `wait!(id)`, or `wait!()`.
pub fn wait(id: Option<QueueId>) {
    let panics = used(id).into_iter().map(|it| it.queue.finish().err());
    raise(panics.fold(None, Option::or));
}

/// `wait!(id, async(on))`, or `wait!(async(on))`.
pub fn wait_async(id: Option<QueueId>, on: QueueId) {
    let device = device::current();
    let follower = get(device, Some(on));
    for waited in used(id) {
        if !device::same(waited.device, device) {
            raise(waited.queue.finish().err());
        } else if !Arc::ptr_eq(&waited.queue, &follower) {
            follower.wait_for(&*waited.queue);
        }
    }
}

/// Waits until this thread's work on one of `queues` has ended, and gives that queue's position, as
/// `acc_wait_any` does. An empty list gives `None`.
///
/// ```
/// # use acc_runtime::api as acc;
/// assert_eq!(acc::wait_any(&[4, 7]), Some(0), "nothing was queued");
/// ```
///
/// # Panics
/// If a kernel on that queue did.
pub fn wait_any<N: QueueNumber + Copy>(queues: &[N]) -> Option<usize> {
    queues.first()?;
    loop {
        if let Some(position) = queues.iter().position(async_test) {
            wait(Some(QueueId::new(queues[position])));
            return Some(position);
        }
        std::thread::yield_now();
    }
}

/// Starts a device of this kind and makes it this thread's, as `acc_init` does, so that the first
/// region does not pay for that. A thread whose device is of this kind keeps it.
///
/// ```
/// # use acc_runtime::api as acc;
/// acc::init(acc::device_type())?;
/// # Ok::<(), acc::DeviceError>(())
/// ```
///
/// # Errors
/// If this build or this machine has no such device, or no compiler for its kernels.
pub fn init(kind: DeviceKind) -> Result<(), DeviceError> {
    let device = device::select_kind(kind)?;
    get(device, None);
    device.properties().compiler.transpose().map(drop)
}

/// Whether the work that this thread has put on `async(queue)` has ended, as `acc_async_test` says.
///
/// ```
/// # use acc_runtime::api as acc;
/// assert!(acc::async_test(1), "nothing was queued");
/// ```
pub fn async_test(queue: impl QueueNumber) -> bool {
    let queues = used(Some(QueueId::new(queue)));
    queues.iter().all(|it| it.queue.is_idle())
}

/// Whether all the work that this thread has queued has ended, as `acc_async_test_all` says.
pub fn async_test_all() -> bool {
    used(None).iter().all(|it| it.queue.is_idle())
}
