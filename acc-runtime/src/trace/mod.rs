//! `ACC_NOTIFY` and `ACC_TIME`: what launched and what moved.

mod profile;

use crate::device::{Device, settings};
use crate::queues::QueueId;
use crate::site::Site;
use std::cell::Cell;
use std::fmt;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

struct Switches {
    launches: bool,
    transfers: bool,
    profile: bool,
}

/// Whether neither launches nor transfers are reported or timed.
pub(crate) fn is_off() -> bool {
    let switches = switches();
    !(switches.launches || switches.transfers || switches.profile)
}

/// # Panics
/// If a variable is malformed.
fn switches() -> &'static Switches {
    static SWITCHES: LazyLock<Result<Switches, String>> = LazyLock::new(|| {
        let read = |variable, meaning| {
            let number = settings::number(variable, 0, meaning);
            number.map(|n| n.unwrap_or(0)).map_err(|e| e.to_string())
        };
        let notify = read(
            "ACC_NOTIFY",
            "1 for launches, 2 for transfers or 3 for both",
        )?;
        let profile = read("ACC_TIME", "1 for a profile at exit")? != 0;
        if profile {
            profile::print_at_exit();
        }
        Ok(Switches {
            launches: notify & 1 != 0,
            transfers: notify & 2 != 0,
            profile,
        })
    });
    (SWITCHES.as_ref()).unwrap_or_else(|error| panic!("acc: {error}"))
}

/// Writes whole lines at once, so that those of threads and MPI ranks do not mix.
fn say(text: fmt::Arguments<'_>) {
    // A closed stderr is no reason to stop the program.
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// The time that this thread has spent on what is not a kernel.
#[derive(Clone, Copy)]
struct Overheads {
    compiling: Duration,
    copying: Duration,
}

thread_local! {
    static OVERHEADS: Cell<Overheads> = const {
        Cell::new(Overheads { compiling: Duration::ZERO, copying: Duration::ZERO })
    };
}

/// Charges the time that it took to compile or load a kernel to this thread's launch.
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) fn compiled(time: Duration) {
    OVERHEADS.with(|spent| {
        spent.update(|spent| Overheads {
            compiling: spent.compiling + time,
            ..spent
        });
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

pub(crate) struct Transfer<'a> {
    pub(crate) direction: Direction,
    pub(crate) variable: &'a str,
    pub(crate) site: Site,
    pub(crate) bytes: usize,
    /// The array stays on the device between launches.
    pub(crate) resident: bool,
    pub(crate) device: &'static dyn Device,
}

/// Reports the transfer that `copy` makes.
pub(crate) fn transfer<R>(transfer: Transfer<'_>, copy: impl FnOnce() -> R) -> R {
    if switches().transfers {
        let verb = match transfer.direction {
            Direction::Upload => "upload",
            Direction::Download => "download",
        };
        say(format_args!(
            "acc: {verb} {} variable={} bytes={} device={}",
            transfer.site,
            transfer.variable,
            transfer.bytes,
            transfer.device.kind()
        ));
    }
    if !switches().profile {
        return copy();
    }
    let start = Instant::now();
    let result = copy();
    let time = start.elapsed();
    OVERHEADS.with(|spent| {
        spent.update(|spent| Overheads {
            copying: spent.copying + time,
            ..spent
        });
    });
    profile::add_transfer(&transfer, time);
    result
}

/// A launch that has yet to be reported.
pub(crate) struct Launch {
    device: &'static dyn Device,
    queue: Option<QueueId>,
    site: Site,
    start: Option<(Instant, Overheads)>,
}

impl Launch {
    pub(crate) fn begin(device: &'static dyn Device, queue: Option<QueueId>, site: Site) -> Self {
        Self {
            device,
            queue,
            site,
            start: (switches().profile).then(|| (Instant::now(), OVERHEADS.get())),
        }
    }

    /// `wait` waits for the kernel. Only a profile needs that.
    pub(crate) fn end(self, wait: impl FnOnce()) {
        if switches().launches {
            let (site, device) = (self.site, self.device.kind());
            let queue = self.queue.map(|queue| format!(" queue={queue}"));
            let queue = queue.unwrap_or_default();
            say(format_args!("acc: launch {site} device={device}{queue}"));
        }
        if let Some((start, before)) = self.start {
            wait();
            let (elapsed, after) = (start.elapsed(), OVERHEADS.get());
            let compiling = after.compiling - before.compiling;
            let kernel = elapsed.saturating_sub(compiling + (after.copying - before.copying));
            profile::add_launch(self.site, kernel, compiling);
        }
    }
}
