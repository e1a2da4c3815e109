//! What acc says: warnings, and for `ACC_NOTIFY` and `ACC_TIME`, what launched and what moved.

mod advice;
mod exit;
#[cfg(any(feature = "cuda", feature = "emulator"))]
mod nvtx;
mod profile;

/// Without a GPU's features there is no way to load a profiler's library.
#[cfg(not(any(feature = "cuda", feature = "emulator")))]
mod nvtx {
    pub(crate) enum Range {}

    impl Range {
        pub(super) fn begin(_: impl FnOnce() -> String) -> Option<Self> {
            None
        }
    }

    pub(super) fn is_attached() -> bool {
        false
    }
}

use crate::kind::DeviceKind;
use crate::settings::{self, DeviceError};
use crate::site::Site;
use std::fmt;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) use exit::{before_exit, report_unseen_panic};

pub use advice::Expression;
pub(crate) use advice::{Cause, Reason, enter_plain_call, leave_plain_call};

struct Switches {
    launches: bool,
    transfers: bool,
    profile: bool,
    info: bool,
    strict: bool,
    any_report: bool,
}

/// Whether nothing is reported or timed.
#[inline]
pub(crate) fn is_off() -> bool {
    !switches().any_report
}

/// Whether `ACC_TIME` is set.
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) fn is_timing() -> bool {
    switches().profile
}

/// Whether `ACC_INFO` is set.
#[inline]
pub(crate) fn wants_info() -> bool {
    switches().info
}

/// # Panics
/// If a variable is malformed.
#[inline]
fn switches() -> &'static Switches {
    static SWITCHES: LazyLock<Result<Switches, DeviceError>> = LazyLock::new(|| {
        let read =
            |variable, meaning| settings::number(variable, 0, meaning).map(|n| n.unwrap_or(0));
        let notify = read(
            "ACC_NOTIFY",
            "1 for launches, 2 for transfers or 3 for both",
        )?;
        let profile = read("ACC_TIME", "1 for a profile at exit")? != 0;
        if profile {
            exit::print_profile_at_exit();
        }
        let info = settings::switch("ACC_INFO", "for the report")?;
        Ok(Switches {
            launches: notify & 1 != 0,
            transfers: notify & 2 != 0,
            profile,
            info,
            strict: settings::switch("ACC_STRICT", "to make each warning a panic")?,
            any_report: notify != 0 || profile || info || nvtx::is_attached(),
        })
    });
    (SWITCHES.as_ref()).unwrap_or_else(|error| panic!("acc: {error}"))
}

/// Whether a warning is a panic. Whoever warns only once must then warn every time.
pub(crate) fn is_strict() -> bool {
    switches().strict
}

/// Prints a warning.
///
/// # Panics
/// Instead, under `ACC_STRICT=1`.
#[cold]
pub(crate) fn warn(text: fmt::Arguments<'_>) {
    assert!(
        !is_strict(),
        "acc: warning: {text}\nnote: ACC_STRICT=1 makes each warning a panic"
    );
    say(format_args!("acc: warning: {text}"));
}

/// Prints a paragraph of `ACC_INFO`'s report.
pub(crate) fn info(site: Site, headline: &str, lines: impl IntoIterator<Item = String>) {
    let lines = lines.into_iter();
    let lines: String = lines.map(|it| format!("\nacc: info:   {it}")).collect();
    say(format_args!("acc: info: {site}: {headline}{lines}"));
}

/// Writes whole lines at once, so that those of threads and MPI ranks do not mix.
fn say(text: fmt::Arguments<'_>) {
    // A closed stderr is no reason to stop the program.
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

#[cfg(any(feature = "cuda", feature = "emulator"))]
thread_local! {
    /// The time that this thread has spent compiling, and that no line has been charged with yet.
    static COMPILING: std::cell::Cell<Duration> = const { std::cell::Cell::new(Duration::ZERO) };
}

/// Notes the time that it took to compile or load a kernel, for [`charge_compiling`].
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) fn compiled(time: Duration) {
    COMPILING.set(COMPILING.get() + time);
}

/// Charges a line with what this thread has compiled since the last call.
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) fn charge_compiling(site: Site) {
    if is_timing() {
        profile::add_compiling(site, COMPILING.take());
    }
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
    pub(crate) cause: Cause,
    pub(crate) device: DeviceKind,
}

/// Reports the transfer that `copy` makes.
pub(crate) fn transfer<R>(transfer: Transfer<'_>, copy: impl FnOnce() -> R) -> R {
    let verb = match transfer.direction {
        Direction::Upload => "upload",
        Direction::Download => "download",
    };
    let _range = nvtx::Range::begin(|| format!("{verb} {} {}", transfer.variable, transfer.site));
    if switches().transfers {
        say(format_args!(
            "acc: {verb} {} variable={} bytes={} device={}",
            transfer.site, transfer.variable, transfer.bytes, transfer.device
        ));
    }
    if !switches().profile {
        return copy();
    }
    let start = Instant::now();
    let result = copy();
    profile::add_transfer(&transfer, start.elapsed());
    result
}

/// Reports one submission to the queue that has this `label`, with the lines that it runs. A
/// profiler sees it until the result is dropped.
pub(crate) fn submission(
    sites: impl IntoIterator<Item = Site>,
    label: &dyn fmt::Display,
) -> Option<nvtx::Range> {
    if !switches().launches && !nvtx::is_attached() {
        return None;
    }
    let mut named = Vec::new();
    for site in sites {
        if !named.contains(&site) {
            named.push(site);
        }
    }
    let sites: String = named.iter().map(|site| format!(" {site}")).collect();
    if switches().launches {
        say(format_args!("acc: launch{sites} {label}"));
    }
    nvtx::Range::begin(|| format!("launch{sites}"))
}

/// Counts a launch of a line that took this long on its device.
pub(crate) fn ran(site: Site, time: Duration) {
    profile::add_launch(site, time);
}

/// Reports the launch that `run` does on the CPU.
#[inline]
pub(crate) fn on_cpu(site: Site, label: &dyn fmt::Display, run: impl FnOnce()) {
    let _range = submission([site], label);
    let start = switches().profile.then(Instant::now);
    run();
    if let Some(start) = start {
        ran(site, start.elapsed());
    }
}
